"""A linear model as it is written down: the tables of a signature file, or of the folder around it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from gsmodels.arrays import Floats
from gsmodels.data.cohort import Scale
from gsmodels.data.origin import Origin
from gsmodels.fitted.formula_checks import Checks
from gsmodels.fitted.formula_curves import Curves

# The optional columns that say how a value is logged, and the tables of `log_expression` that they hold.
LOG_COLUMNS = {
    "library_weight": "library_weights",
    "library_count": "library_counts",
    "rank_value": "rank_reference",
}
COVARIATE_COLUMNS = ["covariate", "level", "coefficient", "center", "low", "high", "least", "most"]
MOMENTS = ["training_mean", "training_sd", "low", "high"]
GENES_PER_OUTLIER = 50  # one value far out of range is tolerated for every so many genes


@dataclass(frozen=True, eq=False, kw_only=True)
class Formula:
    """Risk is the sum of coefficient x (logged value, held between low and high, less center).

    A signature file holds `table` alone. The folder that `gsmodels signature` writes holds the rest as well.

    Attributes:
        table: `gene`, `coefficient` and, optionally, `center`, `low`, `high`, `training_mean`, `training_sd`
            and the columns of `LOG_COLUMNS` or `DEPTH_COLUMNS`.
        scale: that of the training values. Without one, values on any scale are logged as they need.
        standardized: the coefficients are for genes that are standardised within the cohort.
        covariates: one row for a numeric covariate, and one for each level of a categorical one.
        strata: the strata of `strata_column`; empty without any.
        intercepts: one a stratum.
        by_stratum: `[strata, genes]` coefficients, where they differ between strata.
        library: for a panel's counts, the genes that tell a library's size.
        cohorts: summaries of cohorts behind the model that `table` doesn't describe.
        about: facts about the model behind the formula, such as their `correlation`.
        notes: what anyone who applies it should be told.
    """

    table: pd.DataFrame
    scale: Scale | None = None
    standardized: bool = False
    covariates: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=COVARIATE_COLUMNS))
    strata_column: str | None = None
    strata: tuple[str, ...] = ()
    intercepts: Floats = field(default_factory=lambda: np.zeros(1))
    by_stratum: Floats | None = None
    library: pd.DataFrame | None = None
    cohorts: pd.DataFrame | None = None
    curves: Curves | None = None
    checks: Checks | None = None
    default_times: tuple[float, ...] = ()
    time_unit: str | None = None
    follow_up: float = 0.0
    origin: Origin = field(default_factory=Origin)
    about: Mapping[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    def column(self, name: str, default: float | Floats = np.nan) -> Floats:
        """An optional column of `table`, with `default` where it is empty or absent."""
        values = self.table[name].to_numpy(float) if name in self.table else np.full(len(self.table), np.nan)
        return np.where(np.isnan(values), default, values)

    @property
    def coefficients(self) -> Floats:
        """`[strata, genes]`, or one row where the strata share them."""
        return self.column("coefficient")[None] if self.by_stratum is None else self.by_stratum

    @property
    def means(self) -> Floats:
        """The value that stands for a missing one; NaN where the formula has none."""
        return self.column("training_mean", self.column("center", 0 if self.standardized else np.nan))

    @property
    def weights(self) -> Floats:
        """How far each gene moves the risk."""
        return np.asarray(np.abs(self.coefficients).mean(axis=0) * self.column("training_sd", 1))

    @property
    def log_tables(self) -> dict[str, Floats]:
        return {table: self.column(name) for name, table in LOG_COLUMNS.items() if name in self.table}

    @property
    def limits(self) -> tuple[Floats, Floats]:
        """The logged values beyond which a gene is far outside its training range."""
        low, high = self.column("low", -np.inf), self.column("high", np.inf)
        margin = np.where(self.weights > 0, np.maximum((high - low) / 2, 1), np.inf)
        return low - margin, high + margin
