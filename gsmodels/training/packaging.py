"""From a finished fit to a `FittedModel`, or to predictions for a held-out fold."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from gsmodels.arrays import Floats
from gsmodels.calibration.curves import small_strata_notes
from gsmodels.calibration.prediction import Prediction, Predictor, default_times
from gsmodels.console import quiet_libraries
from gsmodels.data.cohort import Patients
from gsmodels.data.schema import InputSchema
from gsmodels.fitted.options import FitOptions
from gsmodels.overlap.known_patients import KnownPatients
from gsmodels.overlap.prior_patients import PriorPatients
from gsmodels.overlap.replicates import independent_groups, replicate_notes
from gsmodels.preprocessing.distribution import distribution_tables
from gsmodels.stats.blended import blended
from gsmodels.training.trained import Trained

if TYPE_CHECKING:
    from gsmodels.fitted.model import FittedModel


@dataclass(frozen=True, eq=False)
class Finished:
    """A trained model and what is said of it. `prior_cancers` are those whose patients reached its prior."""

    trained: Trained
    options: FitOptions
    gene_table: pd.DataFrame
    notes: tuple[str, ...]
    summaries: dict[str, pd.DataFrame] = field(default_factory=dict)
    prior_share: float | None = None
    prior_cancers: tuple[str, ...] = ()

    @cached_property
    def schema(self) -> InputSchema:
        return InputSchema.learn(self.trained.cohort)

    def packaged(self) -> FittedModel:
        """With the checks on new patients, as one Keras model."""
        with quiet_libraries():
            from gsmodels.fitted.assembly import ModelParts
            from gsmodels.fitted.model import FittedModel
            from gsmodels.models.parts import no_network

        trained, schema = self.trained, self.schema
        folded, cohort = trained.folded, trained.cohort
        # In-sample scores would give intervals that are narrow and wrong.
        intervals = bool(folded.inner_folds) and find_spec("tensorflow") is not None
        calibration = trained.calibrated(intervals=True) if intervals else trained.calibration
        curves: dict[str, Any] = dict(calibration.tables)
        if trained.bin_edges is not None:
            curves["own_places"] = np.searchsorted(trained.bin_edges, calibration.knots[1:], "right") - 1
        checks = distribution_tables(
            cohort, schema, trained.features, trained.gene_weight, independent_groups(folded.cohort)
        )
        parts = ModelParts(
            scale=cohort.scale,
            genes=trained.features.tables | checks | {"columns": trained.columns},
            encoder=folded.encoder,
            stratified=cohort.strata is not None,
            network=no_network(len(trained.columns)) if trained.network is None else trained.network,
            blend=trained.blend,
            calibration=curves,
            library=schema.library,
        )
        through_prior = [PriorPatients(self.prior_cancers)] if self.prior_cancers else []
        return FittedModel(
            keras_model=parts.assemble(),
            schema=schema,
            options=replace(self.options, source=None),
            known=(
                *through_prior,
                *(folded.source.known if folded.source else ()),
                KnownPatients.learn(cohort),
            ),
            gene_table=self.gene_table,
            knots=calibration.knots,
            default_times=default_times(cohort),
            notes=(
                *self.notes,
                *replicate_notes(folded.cohort),
                *small_strata_notes(schema.strata, calibration),
            ),
            prior_share=self.prior_share,
            summaries=self.summaries,
        )

    def for_held_out(self) -> Predictor:
        """Held-out patients come from the training population, so all of them are scored."""
        draws_own_curves = self.trained.bin_edges is not None
        return replace(self.packaged(), guard=False) if draws_own_curves else self

    def predict(self, patients: Patients, times: Sequence[float] | Floats) -> Prediction:
        """The functions of the packaged model's layers, run in NumPy, without its checks or intervals."""
        trained, patients = self.trained, self.schema.conform(patients)
        strata = np.zeros(len(patients), dtype=np.int64)
        if patients.strata is not None:
            strata = pd.Index(self.schema.strata).get_indexer(patients.strata)
        genes = trained.features.transform(patients.expression)
        seen, covariates = genes[:, trained.columns], trained.folded.encoder.transform(patients.covariates)
        members = np.zeros((len(patients), 1))
        if trained.network is not None:
            one_hot = np.eye(len(trained.blend["member_means"]), dtype=np.float32)[strata]
            inputs = {"genes": seen, "covariates": covariates, "strata": one_hot}
            outputs = trained.network({name: inputs[name] for name in trained.network.input}, training=False)
            members = np.asarray(outputs["risk"])
        score, _ = blended(np, trained.blend, genes, seen, members, strata, covariates)
        return trained.calibration.predict(patients.samples, score, strata, times)
