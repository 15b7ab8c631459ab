"""Putting a cohort from another platform on a model's scale, gene by gene, without its outcomes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from gsmodels.arrays import Floats
from gsmodels.calibration.prediction import Prediction
from gsmodels.data.cohort import Patients
from gsmodels.errors import InputError
from gsmodels.fitted.stand_ins import FEWEST_PATIENTS, GeneMatch, P, match_with_stand_ins, training_values
from gsmodels.text.messages import counted


def check_enough_patients(patients: Patients) -> None:
    """Refuse a cohort that is too small to be scaled by its own means and deviations."""
    if len(patients) < FEWEST_PATIENTS:
        raise InputError(
            f"--harmonize scales each gene within the cohort, which takes at least {FEWEST_PATIENTS} "
            f"patients; there are {counted(len(patients), 'sample')}. Add patients from the same platform, "
            "or leave out --harmonize."
        )


def harmonized(model: Any, patients: P, match: GeneMatch | None = None) -> P:
    """The patients with each of the model's genes at the mean and deviation that it had in training.

    This erases any real difference from the training cohort along with the platform's. The model can rank
    the result, but its curves and risk groups mean nothing there: see `predict_harmonized`. An absent panel
    gene is predicted from its stand-ins.

    Args:
        model: opened or loaded.
        patients: at least 20, on their own scale and with all their genes.
        match: from `match_with_stand_ins`, if already computed.

    Example:
        >>> from types import SimpleNamespace
        >>> from gsmodels.data.schema import InputSchema
        >>> cohort = gsmodels.simulate(100, 10).cohort
        >>> model = SimpleNamespace(schema=InputSchema.learn(cohort))
        >>> other = replace(cohort, expression=cohort.expression / 2 - 3)
        >>> bool(np.abs(harmonized(model, other).expression - cohort.expression).mean() < 0.1)
        True
    """
    check_enough_patients(patients)
    schema = model.schema
    matched: P = schema.match_genes(patients)  # refuses a cohort with too few of the genes
    match = match or match_with_stand_ins(model, patients)
    note = f"Scaled each gene within these {len(patients):,} samples, so a risk only ranks them."
    genes, values = schema.genes, training_values(model, match.scores)
    if schema.library:  # every sample is now at one depth, which the model reads from these other genes
        usual = np.exp2(schema.background.profile.typical, dtype=np.float32) - 1
        genes = np.r_[genes, schema.background.genes]
        values = np.hstack([values, np.tile(usual, (len(values), 1))])
    notes = (*matched.notes, *match.notes(), note)
    scaled = replace(
        patients, genes=genes, expression=values, scale=schema.scale, notes=notes, background=None
    )
    conformed: P = schema.conform(scaled)
    return conformed


def ranking_only(prediction: Prediction) -> Prediction:
    """The same risks, with no survival, risk group or claim to be in distribution."""
    empty = np.full(prediction.survival.shape, np.nan, dtype=np.float32)
    groups = np.full(len(prediction.samples), "", dtype=object)
    return replace(
        prediction, risk_group=groups, survival=empty, low=empty, high=empty, in_distribution=None, reasons=()
    )


def predict_harmonized(
    model: Any, patients: Patients, times: Sequence[float] | Floats | None = None
) -> Prediction:
    """A loaded model's risks for the `harmonized` patients. There are no curves or risk groups."""
    return ranking_only(model.predict(harmonized(model, patients), times))
