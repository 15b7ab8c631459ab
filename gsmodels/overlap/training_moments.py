"""Recognising a signature's training cohort, though its file names no patient."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gsmodels.arrays import Bools, Floats, Names
from gsmodels.data.cohort import Patients, Scale
from gsmodels.data.gene_ids import locate
from gsmodels.stats.transforms import log_expression, outlier_bounds

_ARRAYS = ("mean", "sd", "low", "high")
_FEWEST_PATIENTS, _MOST_GENES = 10, 2000
_CHANCE = 1e-4  # of taking an independent cohort of the same population for the training cohort
_SAME_TAIL = 0.04  # deviations; between independent cohorts of 1,000, the median difference is 0.1


def _log_chance(squared_length: float, variances: Floats) -> float:
    """Chernoff's bound on the log chance that a centred normal vector is this short."""
    tilts = np.logspace(-3, 12, 300)[:, None] / variances.sum()
    return float(np.min(tilts[:, 0] * squared_length - np.log1p(2 * tilts * variances).sum(axis=1) / 2))


def _is_training_cohort(scores: Floats, low: Floats, high: Floats) -> bool:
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
    tails = outlier_bounds(scores[:, genes])[1]
    return bool(np.median(np.abs(tails - high[genes])) < _SAME_TAIL * min(len(genes) / 10, 1))


def _listed(values: Floats) -> list[float | None]:
    return [float(value) if np.isfinite(value) else None for value in values]


@dataclass(frozen=True, eq=False)
class TrainingMoments:
    """Summaries of each gene's logged training values. They know the whole cohort again, but no part of it.

    Attributes:
        mean, sd: of the values once they are held between `low` and `high`. A gene with a NaN is ignored.
        log_tables: those of `log_expression`.
    """

    genes: Names
    scale: Scale | None
    mean: Floats
    sd: Floats
    low: Floats
    high: Floats
    log_tables: Mapping[str, Floats] = field(default_factory=dict)

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> TrainingMoments:
        mean, sd, low, high = (np.array(stored[name], dtype=float) for name in _ARRAYS)
        tables = {name: np.array(table, dtype=float) for name, table in stored["log_tables"].items()}
        return cls(np.array(stored["genes"], dtype=object), stored["scale"], mean, sd, low, high, tables)

    def to_json(self) -> dict[str, Any]:
        arrays = zip(_ARRAYS, (self.mean, self.sd, self.low, self.high), strict=True)
        return {
            "genes": self.genes.tolist(),
            "scale": self.scale,
            "log_tables": {name: _listed(table) for name, table in self.log_tables.items()},
        } | {name: _listed(values) for name, values in arrays}

    def recognise(self, patients: Patients) -> Bools:
        columns = locate(self.genes.tolist(), patients.genes.tolist())
        values = np.where(columns < 0, np.nan, patients.expression[:, columns].astype(float))
        with np.errstate(invalid="ignore", divide="ignore"):
            logged = log_expression(np, values, patients.scale, self.log_tables)
        unit = np.where((self.sd > 0) & np.isfinite(self.low + self.high), self.sd, np.nan)
        scores, low, high = ((part - self.mean) / unit for part in (logged, self.low, self.high))
        return np.full(len(patients), _is_training_cohort(scores, low, high))
