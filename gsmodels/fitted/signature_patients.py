"""Recognising a signature's training cohort, though its file names no patient."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from gsmodels.arrays import Bools, Floats
from gsmodels.data.cohort import Patients
from gsmodels.overlap.known_patients import KnownPatients
from gsmodels.preprocessing.features import GeneFeatures

_FEWEST_PATIENTS, _MOST_GENES = 10, 2000
_CHANCE = 1e-4  # of taking an independent cohort of the same population for the training cohort
_SAME_TAIL = 0.04  # deviations; between independent cohorts of 1,000, the median difference is 0.1


def _log_chance(squared_length: float, variances: Floats) -> float:
    """Chernoff's bound on the log chance that a centred normal vector is this short."""
    tilts = np.logspace(-3, 12, 300)[:, None] / variances.sum()
    return float(np.min(tilts[:, 0] * squared_length - np.log1p(2 * tilts * variances).sum(axis=1) / 2))


def is_training_cohort(scores: Floats, low: Floats, high: Floats) -> bool:
    """Whether these patients' means and upper tails are closer to those in training than others' could be.

    Batch correction and z-scoring can give another cohort the same means, but not the same tails.

    Args:
        scores: `[patients, genes]`, standardised by the training mean and deviation; NaN where missing.
        low, high: each gene's outlier bounds in training, standardised likewise.
    """
    varied = np.flatnonzero(np.fmax.reduce(scores, axis=0) > np.fmin.reduce(scores, axis=0))
    if len(scores) < _FEWEST_PATIENTS or not len(varied):
        return False
    genes = varied[:: len(varied) // _MOST_GENES + 1]
    held = np.nan_to_num(np.clip(scores[:, genes], low[genes], high[genes]))
    mean = held.mean(axis=0)
    sample = (held - mean)[:: len(held) // 500 + 1]
    variances = np.linalg.svd(sample, compute_uv=False) ** 2 / len(sample) / len(held)
    if not variances.any() or _log_chance(float(mean @ mean), variances) > np.log(_CHANCE):
        return False
    rows = np.arange(len(scores)).astype(object)
    tails = GeneFeatures.learn(
        Patients(samples=rows, genes=genes.astype(object), expression=scores[:, genes])
    )
    return bool(np.median(np.abs(tails.tables["high"] - high[genes])) < _SAME_TAIL * min(len(genes) / 10, 1))


class UnsavedRecord(KnownPatients):
    """Recognises patients by a function. A model that keeps it saves it as an empty record.

    Args:
        matches: which of some patients are known, or whether all of them are.
    """

    _matches: Callable[[Patients], Bools | bool]

    def __init__(self, matches: Callable[[Patients], Bools | bool]) -> None:
        super().__init__([], [], [], [], 0.0)
        object.__setattr__(self, "_matches", matches)

    def recognise(self, patients: Patients) -> Bools:
        return np.full(len(patients), self._matches(patients))
