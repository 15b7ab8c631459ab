"""Whether a sample is like a signature's training patients: its model's checks, on the signature's genes."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from gsmodels.arrays import Floats, Ints
from gsmodels.stats.distances import prefixed

LIMITS = ("deviation_limit", "missing_limit", "distance_limit")
CHECK_COLUMNS = ("mean", "precision", "largest", "expected")
FACTOR, DIRECTION = "factor_", "direction_"


def _allowance(kept: int, total: int) -> float:
    """How much wider a limit on a mean of squares must be for fewer genes: three standard errors."""
    return float(1 + 3 * (np.sqrt(2 / max(kept, 1)) - np.sqrt(2 / max(total, 1))))


@dataclass(frozen=True, eq=False)
class Checks:
    """The calculator's script makes the same checks.

    Attributes:
        columns: the indices of the signature's genes whose correlations are known.
        table: for each of those genes, `CHECK_COLUMNS`, its loading on each factor, and its weight in each
            direction, along which the limit is 1. See `stats.distances`.
        limits: on the mean squared z-score, the share of the weight that is missing, and the Mahalanobis
            distance over the expected one.
    """

    columns: Ints
    table: pd.DataFrame
    limits: dict[str, float]

    @classmethod
    def of(cls, tables: Mapping[str, Any], kept: Ints) -> Checks:
        """From the tables of a model's `genes` layer, of whose genes the signature has those at `kept`."""
        varied = tables["precision"] > 0
        deviation = float(tables["most_strange"]) * _allowance(varied[kept].sum(), varied.sum())
        limits = {"deviation_limit": deviation, "missing_limit": float(tables["most_missing"])}
        if not (own := prefixed(tables, "own")):
            empty = pd.DataFrame(columns=list(CHECK_COLUMNS), dtype=float)
            return cls(kept[:0], empty, limits | {"distance_limit": 1.0})
        columns = pd.Index(kept).get_indexer(own["columns"].astype(int))
        values = own["centre"], own["precision"], own["largest"], own["expected"]
        table = pd.DataFrame(dict(zip(CHECK_COLUMNS, values, strict=True)))
        for prefix, block in (
            (FACTOR, own["loadings"]),
            (DIRECTION, own["directions"] / own["direction_limits"]),
        ):
            table = table.join(pd.DataFrame(block).rename(columns=lambda n: n + 1).add_prefix(prefix))
        limits["distance_limit"] = float(own["limit"]) * _allowance((columns >= 0).sum(), len(columns))
        return cls(columns[columns >= 0], table[columns >= 0].astype(float).reset_index(drop=True), limits)

    @property
    def loadings(self) -> Floats:
        return np.asarray(self.table.filter(like=FACTOR).to_numpy(float))

    @property
    def directions(self) -> Floats:
        return np.asarray(self.table.filter(like=DIRECTION).to_numpy(float))

    def tables(self) -> dict[str, Any]:
        """Undo `of`."""
        tables = {
            "most_strange": self.limits["deviation_limit"],
            "most_missing": self.limits["missing_limit"],
        }
        if not len(self.columns):
            return tables
        mean, precision, largest, expected = self.table[list(CHECK_COLUMNS)].to_numpy().T
        own = {"centre": mean, "precision": precision, "largest": largest, "expected": expected, "fewest": 0}
        own |= {"columns": self.columns, "loadings": self.loadings, "limit": self.limits["distance_limit"]}
        own |= {"directions": self.directions, "direction_limits": np.ones(self.directions.shape[1])}
        return tables | {f"own_{name}": table for name, table in own.items()}

    def to_table(self) -> pd.DataFrame:
        """The form in a model's folder."""
        return self.table.assign(column=self.columns, **self.limits).astype(np.float32)

    @classmethod
    def from_table(cls, table: pd.DataFrame, kept: Ints) -> Checks:
        """Undo `to_table`, whose columns index a model's genes, for a signature of those at `kept`."""
        columns = pd.Index(kept).get_indexer(table["column"].astype(int))
        return cls.stored(columns, table, table.iloc[0].to_dict())

    @classmethod
    def stored(cls, columns: Ints, table: pd.DataFrame, limits: Mapping[str, Any]) -> Checks:
        """From what a folder holds. Version 0.2 had one direction, with the same limit either way."""
        if "shift_weight" in table:
            shift = table["shift_weight"] / float(limits["shift_limit"])
            table = table.assign(**{f"{DIRECTION}1": shift, f"{DIRECTION}2": -shift})
        names = [*CHECK_COLUMNS, *(name for name in table if name.startswith((FACTOR, DIRECTION)))]
        return cls(columns, table[names].astype(float), {name: float(limits[name]) for name in LIMITS})
