"""Putting a cohort from another platform on a model's scale, gene by gene, without its outcomes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from gsmodels.arrays import Floats
from gsmodels.calibration.prediction import Prediction
from gsmodels.data.cohort import Patients
from gsmodels.errors import InputError
from gsmodels.fitted.parts import LOG_TABLES
from gsmodels.fitted.stand_ins import FEWEST_PATIENTS, GeneMatch, P, match_with_stand_ins, training_logs
from gsmodels.text.messages import counted

if TYPE_CHECKING:
    from gsmodels.fitted.model import FittedModel

_NO_CURVES = "With --harmonize there is no survival or risk group. `gsmodels recalibrate` fits those."


def check_enough_patients(patients: Patients) -> None:
    """Refuse a cohort that is too small to be scaled by its own means and deviations."""
    if len(patients) < FEWEST_PATIENTS:
        raise InputError(
            f"--harmonize scales each gene within the cohort, which takes at least {FEWEST_PATIENTS} "
            f"patients; there are {counted(len(patients), 'sample')}. Add patients from the same platform, "
            "or leave out --harmonize."
        )


def _for_logged_values(model: FittedModel) -> FittedModel:
    """The same risk, from values that are logged already, with no checks and no curves."""
    parts, schema = model.parts.without_checks(), model.schema
    parts = replace(
        parts,
        scale="log",
        genes={name: table for name, table in parts.genes.items() if name not in LOG_TABLES},
        library={},
        calibration=parts.calibration | {"follow_up": np.full_like(parts.calibration["follow_up"], -1)},
    )
    profile = replace(schema.profile, scale="log")
    schema = replace(schema, profile=profile, background=None, scale_free=None, without_mean=())
    return replace(model, parts=parts, schema=schema, no_curves=_NO_CURVES)


def harmonized(model: FittedModel, patients: P, match: GeneMatch | None = None) -> tuple[FittedModel, P]:
    """The patients with each gene at its training mean and deviation, and the model that ranks them.

    This erases any real difference from the training cohort along with the platform's, so curves and risk
    groups would mean nothing. An absent panel gene is predicted from its stand-ins.

    Args:
        patients: at least 20, on their own scale and with all their genes.
        match: from `match_with_stand_ins`, if already computed.
    """
    check_enough_patients(patients)
    match, ranking = match or match_with_stand_ins(model, patients), _for_logged_values(model)
    note = f"Scaled each gene within these {len(patients):,} samples, so a risk only ranks them."
    scaled = replace(
        patients,
        genes=model.schema.genes,
        expression=training_logs(model, match.scores),
        scale="log",
        notes=(*patients.notes, *match.notes, note),
        background=None,
    )
    return ranking, ranking.schema.conform(scaled)


def predict_harmonized(
    model: FittedModel, patients: Patients, times: Sequence[float] | Floats | None = None
) -> Prediction:
    """The same as `model.predict(patients, times, harmonize=True)`."""
    return model.predict(patients, times, harmonize=True)
