"""Patients' measurements and follow-up, checked once and then trusted everywhere."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Literal, Self

import numpy as np
import pandas as pd

from gsmodels.arrays import Bools, Floats, Ints, Names

Scale = Literal["counts", "tpm", "log", "zscore"]


@dataclass(frozen=True, kw_only=True, eq=False)
class Patients:
    """What a model predicts from.

    Attributes:
        expression: float32 `[samples, genes]` on `scale`, as in the file; NaN where missing.
        covariates: one row a sample. A column is float (numeric) or object (categorical); NaN is missing.
        strata: each sample's stratum as text. The series is named after its clinical column.
        notes: what the reader found, dropped and decided, as sentences for the user.
    """

    samples: Names
    genes: Names
    expression: Floats
    scale: Scale = "log"
    covariates: pd.DataFrame = field(default_factory=pd.DataFrame)
    strata: pd.Series | None = None
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.covariates.columns.empty:
            object.__setattr__(self, "covariates", pd.DataFrame(index=range(len(self))))

    def __len__(self) -> int:
        return len(self.samples)

    @property
    def stratum_codes(self) -> Ints:
        """Each sample's place among the sorted strata; all 0 without strata."""
        if self.strata is None:
            return np.zeros(len(self), dtype=np.int64)
        return np.unique(self.strata.to_numpy(), return_inverse=True)[1]

    def take(self, rows: Ints) -> Self:
        """The patients at these positions."""
        return replace(
            self,
            samples=self.samples[rows],
            expression=self.expression[rows],
            covariates=self.covariates.iloc[rows].reset_index(drop=True),
            strata=None if self.strata is None else self.strata.iloc[rows].reset_index(drop=True),
        )

    def take_genes(self, columns: Ints) -> Self:
        """The same patients with only the genes at these positions."""
        return replace(self, genes=self.genes[columns], expression=self.expression.take(columns, axis=1))


@dataclass(frozen=True, kw_only=True, eq=False)
class Cohort(Patients):
    """Patients with follow-up.

    Attributes:
        time: float64 follow-up in `time_unit` (None where the file doesn't say).
        event: True for an observed event, False for censoring.
        groups: samples with the same label stay on one side of every split.
        flow: (step, samples) pairs: how many were read, then how many each reason dropped.
    """

    time: Floats
    event: Bools
    groups: Names | None = None
    time_unit: str | None = None
    flow: tuple[tuple[str, int], ...] = ()

    def take(self, rows: Ints) -> Self:
        groups = None if self.groups is None else self.groups[rows]
        return replace(super().take(rows), time=self.time[rows], event=self.event[rows], groups=groups)
