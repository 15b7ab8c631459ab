"""A signature: a formula from logged expression to risk, which needs neither Keras nor TensorFlow."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gsmodels.arrays import Bools, Floats, Ints, Names
from gsmodels.calibration.prediction import RISK_GROUPS, Prediction
from gsmodels.data.cohort import Patients, Scale
from gsmodels.data.profile import Profile
from gsmodels.data.scales import DESCRIPTIONS
from gsmodels.data.schema import InputSchema
from gsmodels.errors import InputError
from gsmodels.fitted.signature_checks import Checks
from gsmodels.fitted.signature_curves import Curves
from gsmodels.fitted.signature_library import background_of
from gsmodels.fitted.signature_schema import AnyScale, LoggingSchema, SignatureSchema
from gsmodels.genes.table import gene_table
from gsmodels.overlap.training_moments import TrainingMoments
from gsmodels.readers.formats.tables import Table
from gsmodels.readers.signature_table import parse_signature
from gsmodels.stats.transforms import log_expression
from gsmodels.text.messages import a_few, counted, quoted

# The optional columns that say how a value is logged, and the tables of `log_expression` that they hold.
LOG_COLUMNS = {
    "library_weight": "library_weights",
    "library_count": "library_counts",
    "rank_value": "rank_reference",
}
COVARIATE_COLUMNS = ["covariate", "level", "coefficient", "center", "low", "high", "least", "most"]
GENES_PER_OUTLIER = 50  # one value far out of range is tolerated for every so many genes


@dataclass(frozen=True, eq=False)
class Ranking(Prediction):
    """Risks without survival or risk groups, and the `reason`."""

    reason: str = ""

    @classmethod
    def of(cls, samples: Names, risk: Floats, times: Floats, reason: str) -> Ranking:
        empty = np.full((len(samples), len(times)), np.nan)
        return cls(samples, risk, np.full(len(risk), "", object), times, empty, empty, empty, reason=reason)

    def notes(self) -> list[str]:
        return [self.reason]


@dataclass(frozen=True, eq=False, kw_only=True)
class Signature:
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
        notes: what anyone who applies it should be told.
        about: facts about the model behind the signature, such as their `correlation`.
        seen_by_model: that model's records of its training patients, where it is at hand.
    """

    name: str
    table: pd.DataFrame
    scale: Scale | None = None
    standardized: bool = False
    covariates: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=COVARIATE_COLUMNS))
    strata_column: str | None = None
    strata: tuple[str, ...] = ()
    intercepts: Floats = field(default_factory=lambda: np.zeros(1))
    by_stratum: Floats | None = None
    library: pd.DataFrame | None = None
    curves: Curves | None = None
    checks: Checks | None = None
    default_times: tuple[float, ...] = ()
    time_unit: str | None = None
    follow_up: float = np.nan
    about: Mapping[str, Any] = field(default_factory=dict)
    seen_by_model: tuple[Any, ...] = ()
    files: tuple[Path, ...] = ()
    notes: tuple[str, ...] = ()

    @classmethod
    def of_table(cls, table: pd.DataFrame, name: str = "signature") -> Signature:
        """A signature from a data frame with the columns of a signature file.

        Example:
            >>> table = pd.DataFrame({"gene": ["A", "B"], "coefficient": [0.5, -1], "center": [6, 2]})
            >>> genes, values = np.array(["B", "A"]), np.array([[3.0, 10.0]])
            >>> patients = Patients(samples=np.array(["one"]), genes=genes, expression=values)
            >>> Signature.of_table(table).predict(patients).risk
            array([1.])
        """
        return cls(name=name, **parse_signature(Table.from_frame(name, table)))

    def require_curves(self) -> Curves:
        if self.curves is None:
            raise InputError(f"{self.name} has no survival curves. Fit them with `gsmodels recalibrate`.")
        return self.curves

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
        """The value that stands for a missing one; NaN where the signature has none."""
        return self.column("training_mean", self.column("center", 0 if self.standardized else np.nan))

    @property
    def weights(self) -> Floats:
        """How far each gene moves the risk."""
        return np.asarray(np.abs(self.coefficients).mean(axis=0) * self.column("training_sd", 1))

    @property
    def input_values(self) -> str:
        """What the formula takes, in words."""
        return "standardised genes" if self.standardized else DESCRIPTIONS[self.scale or "log"]

    @cached_property
    def schema(self) -> InputSchema:
        """What the readers need to know: `gsmodels.read_patients(signature.schema, ...)`."""
        levels = {
            str(name): None if (rows["level"] == "").all() else tuple(rows["level"])
            for name, rows in self.covariates.groupby("covariate", sort=False)
        }
        parts: dict[str, Any] = {
            "genes": self.table["gene"].to_numpy(object),
            "follow_up": self.follow_up,
            "time_unit": self.time_unit,
            "covariates": levels,
            "strata_column": self.strata_column,
            "strata": self.strata,
            "background": background_of(self.table, self.library),
            "notes": self.notes,
            "unrecorded": None if self.seen_by_model else self.name,
        }
        middle = np.nan_to_num((self.column("low") + self.column("high")) / 2)
        typical, spread = np.where(np.isnan(self.means), middle, self.means), self.column("training_sd", 1)
        if self.scale is None:
            return LoggingSchema(profile=AnyScale.of(typical, spread), weights=self.weights, **parts)
        lowest, highest = float(np.min(typical - 2 * spread)), float(np.max(typical + 3 * spread))
        return SignatureSchema(profile=Profile(self.scale, typical, spread, lowest, highest, False), **parts)

    @cached_property
    def gene_table(self) -> pd.DataFrame:
        """As a model's. An effect is for one deviation of the gene if that is known, else for one unit."""
        effects = self.column("coefficient") * self.column("training_sd", 1)
        return gene_table(self.schema.genes, np.abs(effects), effects, np.flatnonzero(effects), [], {})

    @property
    def known(self) -> tuple[Any, ...]:
        """What can recognise the training patients: the model behind the signature, or else its summaries."""
        if self.seen_by_model or "training_mean" not in self.table:
            return self.seen_by_model
        mean, sd, low, high = (self.column(name) for name in ("training_mean", "training_sd", "low", "high"))
        tables = {table: self.column(name) for name, table in LOG_COLUMNS.items() if name in self.table}
        return (TrainingMoments(self.schema.genes, self.scale, mean, sd, low, high, tables),)

    def logged(self, patients: Patients) -> Floats:
        """The logged values of patients who conform to `schema`."""
        values = patients.expression.astype(np.float64)
        if self.standardized and not (np.nanmedian(np.abs(values)) < 1.2 and np.nanmin(values) < 0):
            raise InputError(
                f"{self.name} is for genes that are standardised within the cohort. Add --harmonize."
            )
        tables = {table: self.column(name) for name, table in LOG_COLUMNS.items() if name in self.table}
        return np.asarray(log_expression(np, values, self.scale or "log", tables))

    def held(self, logged: Floats) -> Floats:
        """The logged values, held between low and high."""
        return np.asarray(np.clip(logged, self.column("low", -np.inf), self.column("high", np.inf)))

    def stratum_indices(self, patients: Patients) -> Ints:
        if patients.strata is None:
            return np.zeros(len(patients), dtype=np.int64)
        return np.asarray(pd.Index(self.strata).get_indexer(patients.strata))

    def _gene_terms(self, patients: Patients, logged: Floats) -> Floats:
        missing = np.isnan(logged)
        # A gene that everyone lacks moves every risk alike. One that some lack would move only theirs.
        uneven = missing & ~missing.all(axis=0) & np.isnan(self.means) & (self.weights > 0)
        if uneven.any():
            column = uneven.any(axis=0).argmax()
            samples = patients.samples[uneven[:, column]]
            raise InputError(
                f"{quoted(patients.genes[column])} has no value for {counted(len(samples), 'sample')} "
                f"({a_few(samples)}), and {self.name} has no center to use instead. Add a `center` column "
                "with each gene's usual logged value, fill the cells in, or use --harmonize."
            )
        distance = np.where(missing, self.means, self.held(logged)) - self.column("center", 0)
        rows = 0 if self.by_stratum is None else self.stratum_indices(patients)
        return np.asarray(np.nan_to_num(distance, copy=False) * self.coefficients[rows])

    def _covariate_terms(self, patients: Patients) -> Floats:
        terms = np.zeros((len(patients), len(self.schema.covariates)))
        for index, (name, rows) in enumerate(self.covariates.groupby("covariate", sort=False)):
            given, first = patients.covariates[name], rows.iloc[0]
            if first["level"]:
                terms[:, index] = given.map(dict(zip(rows["level"], rows["coefficient"], strict=True)))
            else:
                held = given.clip(first["low"], first["high"])
                terms[:, index] = first["coefficient"] * (held - first["center"])
        return np.nan_to_num(terms)

    def terms(self, patients: Patients) -> tuple[Floats, Floats, Floats]:
        """The parts of each patient's risk: `[samples, genes]`, `[samples, covariates]` and intercept."""
        patients = self.schema.conform(patients)
        of_genes = self._gene_terms(patients, self.logged(patients))
        return of_genes, self._covariate_terms(patients), self.intercepts[self.stratum_indices(patients)]

    @property
    def limits(self) -> tuple[Floats, Floats]:
        """The logged values beyond which a gene is far outside its training range."""
        low, high = self.column("low", -np.inf), self.column("high", np.inf)
        margin = np.where(self.weights > 0, np.maximum((high - low) / 2, 1), np.inf)
        return low - margin, high + margin

    def _in_distribution(self, patients: Patients) -> Bools:
        """The calculator's script makes the same checks."""
        logged, (least, most) = self.logged(patients), self.limits
        outliers = ((logged < least) | (logged > most)).sum(axis=1)
        usual = outliers <= np.count_nonzero(self.weights) // GENES_PER_OUTLIER
        if self.checks is not None:
            usual &= self.checks.passed(logged, self.means, self.column("training_sd", 0), self.weights)
        for row in self.covariates[self.covariates["level"] == ""].itertuples():
            given = patients.covariates[row.covariate].to_numpy()
            usual &= ~((given < row.least) | (given > row.most))
        return np.asarray(usual)

    def predict(self, patients: Patients, times: Sequence[float] | Floats | None = None) -> Prediction:
        """Risk and, where the signature has curves, risk group and survival at `times`."""
        patients = self.schema.conform(patients)
        times = np.asarray(self.default_times if times is None else times, dtype=np.float64)
        of_genes, of_covariates, intercepts = self.terms(patients)
        risk = of_genes.sum(axis=1) + of_covariates.sum(axis=1) + intercepts
        if self.curves is None:
            why = "A signature file gives risks alone. `gsmodels recalibrate` fits curves to a local cohort."
            return Ranking.of(patients.samples, risk, times, why)
        strata = self.stratum_indices(patients)
        shown = self._in_distribution(patients) & ~np.isnan(self.curves.hazard[strata, 0])
        survival = np.exp(-self.curves.hazard_at(times)[strata] * np.exp(risk.clip(-30, 30))[:, None])
        groups = np.array(RISK_GROUPS, dtype=object)[(risk[:, None] > self.curves.cuts[strata]).sum(axis=1)]
        survival, groups = np.where(shown[:, None], survival, np.nan), np.where(shown, groups, "")
        no_interval = np.full(survival.shape, np.nan)
        return Prediction(patients.samples, risk, groups, times, survival, no_interval, no_interval, shown)
