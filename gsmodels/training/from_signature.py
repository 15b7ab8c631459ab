"""A signature as a fitted model, to recalibrate or to export."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from gsmodels.arrays import Floats
from gsmodels.console import quiet_libraries
from gsmodels.data.cohort import Cohort
from gsmodels.data.gene_ids import locate
from gsmodels.data.profile import Profile
from gsmodels.data.schema import InputSchema
from gsmodels.errors import InputError
from gsmodels.fitted.options import CUSTOM, FitOptions
from gsmodels.fitted.recalibration import local_cohort, recalibrate
from gsmodels.fitted.signature import LOG_COLUMNS, Signature
from gsmodels.overlap.unseen import without_known
from gsmodels.preprocessing.features import CovariateEncoder, GeneFeatures
from gsmodels.registry import PRIOR_MODEL

if TYPE_CHECKING:
    from gsmodels.fitted.model import FittedModel

_UNBOUNDED = 1e30


def check_is_a_file(signature: Signature) -> None:
    """Refuse the whole folder that `gsmodels signature` wrote, whose curves and checks would be lost."""
    if signature.curves is not None:
        raise InputError(
            f"{signature.name} is a model's formula with its curves. Give that model itself or, for the "
            "genes' terms alone, the signature.csv in this folder."
        )


def _plain_schema(signature: Signature) -> InputSchema:
    """The signature's genes and scale, as a model's folder can store them."""
    schema = signature.schema
    typical, spread = schema.profile.typical, schema.profile.spread
    profile = Profile(signature.scale or "log", typical, spread, -_UNBOUNDED, 0.0, False)
    return InputSchema(genes=schema.genes, profile=profile, follow_up=1.0, background=schema.background)


def _assembled(signature: Signature, deviations: Floats) -> FittedModel:
    """The signature's risk, in logged values that vary by these `deviations`, with no curves."""
    with quiet_libraries():
        from gsmodels.fitted.assembly import ModelParts
        from gsmodels.fitted.model import FittedModel
        from gsmodels.models.parts import no_network

    schema, coefficients = _plain_schema(signature), signature.column("coefficient")
    centre, sizes = np.nan_to_num(signature.means), np.abs(coefficients) * deviations
    genes: dict[str, Any] = {
        "low": signature.column("low", -_UNBOUNDED),
        "high": signature.column("high", _UNBOUNDED),
        "centre": centre,
        "gain": np.ones(len(centre)),
        "precision": np.divide(1, deviations, out=np.zeros(len(centre)), where=deviations > 0),
        "importance": sizes / (sizes.sum() + 1e-30),
        "most_strange": 0.0,
        "most_missing": 0.0,
        "columns": np.zeros(1),
    }
    genes |= {key: signature.column(name) for name, key in LOG_COLUMNS.items() if name in signature.table}
    bias = signature.intercepts + coefficients @ (centre - signature.column("center", 0))
    blend = {"member_means": np.zeros((1, 1)), "network_weight": 0.0, "gene_weights": coefficients[:, None]}
    calibration: dict[str, Any] = {"slope": 1.0, "slope_variance": 0.0, "follow_up": -np.ones(1)}
    calibration |= dict.fromkeys(("centre", "offset"), np.zeros(1))
    calibration |= dict.fromkeys(("cuts", "baseline", "baseline_variance", "covariance"), np.zeros((1, 2)))
    parts = ModelParts(
        scale=schema.scale,
        genes=genes,
        encoder=CovariateEncoder({}),
        stratified=False,
        network=no_network(1),
        blend=blend | {"covariate_weights": np.zeros(0), "bias": bias},
        calibration=calibration,
        library=schema.library,
    )
    return FittedModel(
        keras_model=parts.assemble(),
        schema=schema,
        options=FitOptions(
            model=PRIOR_MODEL if signature.standardized else "signature", recipe=CUSTOM, prior="none"
        ),
        gene_table=replace(signature, table=signature.table.assign(training_sd=deviations)).gene_table,
        knots=np.array([0, 1], dtype=np.float32),
        default_times=(),
        known=signature.known,
    )


def as_fitted(signature: Signature) -> FittedModel:
    """A signature file as a Keras model, for `gsmodels.export`. It gives the same risks, and no survival.

    It takes values on the signature's `input_scale` or, without one, logged values.

    Example:
        >>> signature = Signature.of_table(pd.DataFrame({"gene": ["G1", "G2"], "coefficient": [0.5, -1]}))
        >>> patients = gsmodels.simulate(5, 10).cohort
        >>> np.allclose(as_fitted(signature).predict(patients).risk, signature.predict(patients).risk)
        True
    """
    check_is_a_file(signature)
    return _assembled(signature, signature.column("training_sd", 1))


def for_recalibration(signature: Signature, cohort: Cohort) -> tuple[Signature, Cohort]:
    """The signature's genes that the cohort has, and the patients to use. Refuses without loading Keras."""
    check_is_a_file(signature)
    cohort = without_known(cohort, signature.known, signature.name)
    signature.schema.match_genes(cohort)  # refuses a cohort with too few of the genes
    found = locate(signature.schema.genes.tolist(), cohort.genes.tolist()) >= 0
    if not found.all():
        note = (
            f"The cohort has {found.sum():,} of the signature's {len(found):,} genes; the model uses those."
        )
        cohort = replace(cohort, notes=(*cohort.notes, note))
    present = replace(signature, table=signature.table[found].reset_index(drop=True))
    return present, local_cohort(_plain_schema(present), (), cohort)


def recalibrate_signature(signature: Signature, cohort: Cohort) -> FittedModel:
    """A fitted model with the signature's genes and coefficients, and curves from these patients.

    Where the signature says how far its genes varied in training, each is scaled to that. Otherwise the
    coefficients apply to the cohort's own logged values.

    Args:
        signature: from a signature file.
        cohort: patients that it has not seen, with at least 10 events, on any scale.

    Example:
        >>> truth = gsmodels.simulate(100, 10, planted=1)
        >>> signature = Signature.of_table(pd.DataFrame({"gene": truth.planted[0], "coefficient": [1.0]}))
        >>> recalibrate_signature(signature, truth.cohort).predict(truth.cohort, [365]).survival.shape
        (100, 1)
    """
    signature, cohort = for_recalibration(signature, cohort)
    gain = GeneFeatures.learn(cohort, standardize=True).tables["gain"]
    local = 1.0 if signature.standardized else np.divide(1, gain, out=np.zeros(len(gain)), where=gain > 0)
    return recalibrate(_assembled(signature, signature.column("training_sd", local)), cohort)
