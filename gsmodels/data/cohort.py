"""Patients' measurements and follow-up, checked once and then trusted everywhere."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, Self, get_args

import numpy as np
import pandas as pd

from gsmodels.arrays import Bools, Floats, Ints, Names
from gsmodels.data import checks
from gsmodels.data.background import Background, evenly_spaced
from gsmodels.data.cycle_thresholds import check_not_cycles
from gsmodels.data.dates import check_not_dates
from gsmodels.data.origin import Origin
from gsmodels.data.time_units import DAYS_IN
from gsmodels.errors import InputError
from gsmodels.reference.cancers import cancer_name
from gsmodels.stats.library_size import depth
from gsmodels.text.display import Displayed
from gsmodels.text.messages import a_few, counted, quoted

Scale = Literal["counts", "tpm", "log", "zscore"]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Patients(Displayed):
    """What a model predicts from. Lists and whole numbers are converted, and anything amiss is refused.

    Attributes:
        expression: float32 `[samples, genes]` on `scale`, as in the file; NaN where missing.
        covariates: one row a sample. A column is float (numeric) or object (categorical); NaN is missing.
        strata: each sample's stratum as text. The series is named after its clinical column.
        notes: what the reader found, dropped and decided, as sentences for the user.
        background: the whole table, once `take_genes` has left out part of it. It is forgotten if
            `expression` is replaced by other values.
        converted: the file held another scale than `scale`.

    Example:
        >>> len(Patients(samples=["a"], genes=["TP53", "EGFR"], expression=[[7.1, 9.4]]))
        1
    """

    samples: Names
    genes: Names
    expression: Floats
    scale: Scale = "log"
    covariates: pd.DataFrame = field(default_factory=pd.DataFrame)
    strata: pd.Series | None = None
    notes: tuple[str, ...] = ()
    background: Background | None = field(default=None, repr=False)
    converted: bool = False

    def __post_init__(self) -> None:
        if self.scale not in get_args(Scale):
            raise InputError(
                f"`scale` must be one of {', '.join(get_args(Scale))}; got {quoted(self.scale)}."
            )
        samples, genes = checks.labels("samples", self.samples), checks.gene_names(self.genes)
        expression = checks.expression(self.expression, samples, genes)
        vars(self).update(
            samples=samples,
            genes=genes,
            expression=expression,
            covariates=checks.covariates(self.covariates, samples),
            strata=None if self.strata is None else checks.strata(self.strata, samples),
            background=self.background if self.background and self.background.describes(expression) else None,
        )

    def _display(self) -> tuple[list[str], pd.DataFrame]:
        sizes = f"{counted(len(self), 'sample')} and {counted(len(self.genes), 'gene')}"
        table = pd.concat([pd.Series(self.samples, name="sample"), self.covariates, self.strata], axis=1)
        clinical = [f"Clinical columns: {a_few(table.columns[1:], 8)}"] * (table.shape[1] > 1)
        return [f"{type(self).__name__}: {sizes}, on the scale {self.scale}", *clinical], table.head()

    def __len__(self) -> int:
        return len(self.samples)

    def check(self, source: str) -> None:
        """Refuse what the readers would, in patients that a program put together."""
        check_not_cycles(source, self.expression)
        self.check_not_negative(source)

    def check_not_negative(self, source: str) -> None:
        if self.scale in ("counts", "tpm") and np.fmin.reduce(self.expression, axis=None, initial=0) < 0:
            raise InputError(
                f"{source} has negative values, which {self.scale} cannot be. Set them to 0 or, if they "
                'are logged, give scale="log".'
            )

    def notes_since(self, earlier: Patients) -> tuple[str, ...]:
        """What was noted on the way from `earlier` to these patients."""
        return tuple(note for note in self.notes if note not in earlier.notes)

    @property
    def stratum_codes(self) -> Ints:
        """Each sample's index among the sorted strata; all 0 without strata."""
        if self.strata is None:
            return np.zeros(len(self), dtype=np.int64)
        return np.unique(self.strata.to_numpy(), return_inverse=True)[1]

    @property
    def stratum_names(self) -> tuple[str, ...]:
        """The sorted strata; none without any."""
        return () if self.strata is None else tuple(sorted(self.strata.unique()))

    def stratum_indices(self, strata: Sequence[str]) -> Ints:
        """Each sample's index among a model's `strata`; all 0 without any."""
        if self.strata is None or not len(strata):
            return np.zeros(len(self), dtype=np.int32)
        return np.asarray(pd.Index(strata).get_indexer(self.strata), dtype=np.int32)

    def take(self, rows: Ints) -> Self:
        """The patients at these positions."""
        return replace(self, **self._at(rows))

    def _at(self, rows: Ints) -> dict[str, Any]:
        return {
            "samples": self.samples[rows],
            "expression": self.expression[rows],
            "covariates": self.covariates.iloc[rows].reset_index(drop=True),
            "strata": None if self.strata is None else self.strata.iloc[rows].reset_index(drop=True),
            "background": None if self.background is None else self.background.take(rows),
        }

    def take_genes(self, columns: Ints) -> Self:
        """The same patients with only the genes at these positions.

        If a tenth or more are left out, they remain as `background`, and counts are divided by the library
        size that all the genes give. A few genes that rise together would take their signal for depth.
        """
        kept = self.background.columns[columns] if self.background else np.arange(len(self.genes))[columns]
        whole = self.background or Background.of(self.genes, self.expression, kept)
        taken = replace(self, genes=self.genes[columns], expression=self.expression.take(columns, axis=1))
        if len(kept) > 0.9 * len(whole.genes):
            return replace(taken, background=None)
        return replace(taken, background=replace(whole, columns=kept)).at_common_depth()

    def at_common_depth(self) -> Self:
        """Counts divided by the library size of their `background`; any other values as they are."""
        whole = self.background
        if self.scale != "counts" or whole is None or whole.sizes is not None:
            return self
        counts = whole.at(evenly_spaced(len(whole.genes)))
        roots = np.nansum(np.sqrt(np.maximum(counts, 0)), axis=0) / np.maximum(
            (counts == counts).sum(axis=0), 1
        )
        sizes = depth(np, counts, roots).astype(np.float32)
        return replace(self, expression=self.expression / sizes, background=replace(whole, sizes=sizes))

    @property
    def library_sizes(self) -> Floats | None:
        """What the counts in `expression` have been divided by, `[samples, 1]`, if by anything."""
        return None if self.background is None else self.background.sizes


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Cohort(Patients):
    """Patients with follow-up.

    Attributes:
        time: float64 follow-up in `time_unit` (None where the file doesn't say).
        event: True for an observed event, False for censoring.
        groups: samples with the same label stay on one side of every split, as replicates do without one.
        flow: (step, samples) pairs: how many were read, then how many each reason dropped.
        cautions: what anyone who uses a model of this cohort's curves must be told.
        origin: the name of the data and, where they are known, its cancer, platform and units.
        cancer: its name in the atlas, where a named data set or a list of cohorts gave one.
        reserved: the cohorts that its model is meant to be validated on, which no source may have seen.
        gene_lists: the files that its genes were limited to. Its model inherits the patients behind them.
    """

    time: Floats
    event: Bools
    groups: Names | None = None
    time_unit: str | None = None
    flow: tuple[tuple[str, int], ...] = ()
    cautions: tuple[str, ...] = ()
    origin: Origin = field(default_factory=Origin)
    cancer: str | None = None
    reserved: tuple[Patients, ...] = field(default=(), repr=False)
    gene_lists: tuple[Path, ...] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        time, event = checks.follow_up(self.time, self.event, self.samples)
        vars(self).update(time=time, event=event, cancer=cancer_name(self.cancer or "") or None)
        if self.groups is not None:
            vars(self)["groups"] = checks.labels(
                "groups", checks.one_each("groups", self.groups, self.samples)
            )
        if self.time_unit not in (None, *DAYS_IN):
            raise InputError(
                f"`time_unit` must be one of {', '.join(DAYS_IN)}; got {quoted(self.time_unit)}."
            )

    def check(self, source: str) -> None:
        super().check(source)
        check_not_dates(f"{source}'s time", map(str, self.time))

    def _display(self) -> tuple[list[str], pd.DataFrame]:
        lines, table = super()._display()
        longest = f"{self.time.max(initial=0):g} {self.time_unit or 'units of time'}"
        lines.insert(1, f"{counted(int(self.event.sum()), 'event')}, with follow-up of up to {longest}")
        return lines, table.assign(time=self.time[: len(table)], event=self.event[: len(table)])

    def _at(self, rows: Ints) -> dict[str, Any]:
        groups = None if self.groups is None else self.groups[rows]
        return super()._at(rows) | {"time": self.time[rows], "event": self.event[rows], "groups": groups}
