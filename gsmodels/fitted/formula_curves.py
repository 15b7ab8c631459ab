"""A signature's baseline survival and cut-points, on the scale of its risk."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from gsmodels.arrays import Floats

_MOST_TIMES = 80
_AT = "hazard_at_"


def _round_times(longest: float) -> Floats:
    """Evenly spaced round times from 0 to at most `longest`."""
    steps = np.array([1, 2, 2.5, 5, 10]) * 10 ** np.floor(np.log10(longest / _MOST_TIMES))
    step = steps[steps * _MOST_TIMES >= longest * (1 - 1e-9)][0]
    return np.asarray((step * np.arange(longest // step + 1)).round(10))


@dataclass(frozen=True, eq=False)
class Curves:
    """Survival at a time is `exp(-hazard * exp(risk))`.

    Attributes:
        times: ascending, from 0.
        hazard: `[strata, times]`, the cumulative hazard at a risk of 0; NaN past a stratum's follow-up.
        cuts: `[strata, 2]`, the risks above which a patient is in the intermediate and the high group.
    """

    times: Floats
    hazard: Floats
    cuts: Floats

    @classmethod
    def of(cls, calibration: Mapping[str, Any], knots: Floats) -> Curves:
        """From the tables of a calibration."""
        tables = {name: np.asarray(table, dtype=np.float64) for name, table in calibration.items()}
        offset = tables["offset"][:, None]
        hazard = np.where(knots <= tables["follow_up"][:, None], tables["baseline"] / np.exp(offset), np.nan)
        return cls(knots.astype(np.float64), hazard, tables["slope"] * tables["cuts"] + offset)

    @classmethod
    def absent(cls, strata: int) -> Curves:
        return cls(np.array([0.0, 1.0]), np.full((strata, 2), np.nan), np.zeros((strata, 2)))

    def calibration(self) -> dict[str, Any]:
        """Undo `of`, for a score that is the risk itself. There are no intervals."""
        zeros, unknown = np.zeros(len(self.cuts)), np.full(self.hazard.shape, np.nan)
        return {
            **{"slope": 1.0, "centre": zeros, "offset": zeros, "cuts": self.cuts},
            **{"slope_variance": np.nan, "baseline_variance": unknown, "covariance": unknown},
            "baseline": np.nan_to_num(np.fmax.accumulate(self.hazard, axis=1)),
            "follow_up": np.where(np.isnan(self.hazard), -1, self.times).max(axis=1),
        }

    def hazard_at(self, times: Sequence[float] | Floats) -> Floats:
        """`[strata, times]`, interpolated."""
        return np.array([np.interp(times, self.times, row, right=np.nan) for row in self.hazard])

    def rounded(self, times: Sequence[float]) -> Curves:
        """The curves at `times` and on a grid of round times, which reveals no patient's own."""
        grid = np.union1d(_round_times(self.times[-1]), times)
        return replace(self, times=grid, hazard=self.hazard_at(grid))

    def to_table(self) -> pd.DataFrame:
        """One row a stratum: its two cuts, then its hazard under each time."""
        names = ["lower_cut", "upper_cut", *(f"{_AT}{time!r}" for time in self.times.tolist())]
        return pd.DataFrame(np.hstack([self.cuts, self.hazard]).astype(np.float32), columns=names)

    @classmethod
    def from_table(cls, table: pd.DataFrame) -> Curves:
        """Undo `to_table`. Other columns are ignored."""
        names = [name for name in table.columns if name.startswith(_AT)]
        times = np.array([float(name.removeprefix(_AT)) for name in names])
        return cls(times, table[names].to_numpy(float), table[["lower_cut", "upper_cut"]].to_numpy(float))
