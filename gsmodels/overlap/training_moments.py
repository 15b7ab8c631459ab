"""Recognising a signature's training cohort, though its file names no patient."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gsmodels.arrays import Bools, Floats, Names
from gsmodels.data.background import evenly_spaced
from gsmodels.data.cohort import Patients, Scale
from gsmodels.data.gene_ids import locate
from gsmodels.data.scales import moments
from gsmodels.overlap.chance import PROOF, surprise
from gsmodels.overlap.sketch import logged
from gsmodels.stats.transforms import log_expression, outlier_bounds

_ARRAYS = ("mean", "sd", "low", "high")
_FEWEST_PATIENTS, _MOST_GENES = 10, 500
_RESAMPLES = 10
_CAUTION = 3  # genes are correlated, and a resample shows the spread of a tail only roughly


def _shape(mean: Floats, sd: Floats, low: Floats, high: Floats) -> Floats:
    """What neither shifting nor stretching a gene changes."""
    return np.ravel(
        np.array([high - mean, sd]) / np.where((high > low) & (high - low < np.inf), high - low, np.nan)
    )


def _shape_of(logs: Floats) -> Floats:
    low, high = outlier_bounds(logs)
    mean, sd = moments(np.clip(logs, low, high))
    return _shape(mean, sd, low, high)


def _has_shape(logs: Floats, recorded: Floats) -> bool:
    """Whether most genes' shapes are closer to those recorded than another such cohort's could be."""
    logs = np.sort(logs, axis=0)
    draws = np.random.default_rng(0).integers(len(logs), size=(_RESAMPLES, len(logs)))
    usual = np.std([_shape_of(logs[rows]) for rows in draws], axis=0)
    ratios = np.abs(_shape_of(logs) - recorded) / np.where(usual > 1e-6, usual, np.nan)
    chances = np.sort(_CAUTION * ratios[np.isfinite(ratios)])
    return bool(surprise(chances, len(chances))[len(chances) // 2 :].max(initial=0) > PROOF)


def _listed(values: Floats) -> list[float | None]:
    return [float(value) if np.isfinite(value) else None for value in values]


@dataclass(frozen=True, eq=False)
class TrainingMoments:
    """Summaries of each gene's logged training values. They know the whole cohort again, but not a part.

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
        kept = np.flatnonzero(columns >= 0)
        if len(patients) < _FEWEST_PATIENTS or not len(kept):
            return np.zeros(len(patients), dtype=bool)
        values = patients.take_genes(columns[kept]).expression.astype(float)
        guesses = [logged(values, patients)]
        if self.scale is not None and patients.scale == self.scale:
            tables = {name: table[kept] for name, table in self.log_tables.items()}
            guesses.append(log_expression(np, values, self.scale, tables))
        few = evenly_spaced(len(kept), _MOST_GENES)
        recorded = _shape(*(part[kept[few]] for part in (self.mean, self.sd, self.low, self.high)))
        return np.full(len(patients), any(_has_shape(logs[:, few], recorded) for logs in guesses))
