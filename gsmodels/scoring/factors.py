"""The clinical columns that an evaluation adjusts for, and divides its patients by."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from gsmodels.arrays import Bools, Floats, Ints, Names
from gsmodels.data.cohort import Cohort
from gsmodels.errors import InputError
from gsmodels.text.messages import a_few, quoted

_MOST_CODES = 6  # a numeric column with more values than this is split at its median
_MOST_SUBGROUPS = 20


def as_names(names: str | Sequence[str]) -> tuple[str, ...]:
    """One name or several, without repeats."""
    return tuple(dict.fromkeys([names] if isinstance(names, str) else names))


def _other_values(column: pd.Series) -> Names:
    """A category's values in sorted order, less the commonest."""
    counts = column.value_counts().sort_index(key=lambda values: values.astype(str))
    return np.asarray(counts.index.drop(counts.idxmax()))


@dataclass(frozen=True, eq=False)
class Factors:
    """Clinical columns for one cohort.

    Attributes:
        table: one row a patient, with those of the columns that the cohort has.
        adjust, subgroups: the columns that were asked for, whether the cohort has them or not.
    """

    table: pd.DataFrame = field(default_factory=pd.DataFrame)
    adjust: tuple[str, ...] = ()
    subgroups: tuple[str, ...] = ()

    @classmethod
    def of(
        cls,
        cohort: Cohort,
        adjust: str | Sequence[str] = (),
        subgroups: str | Sequence[str] = (),
        clinical: pd.DataFrame | None = None,
    ) -> Self:
        """Take the columns from the cohort's covariates and strata, or from `clinical`, indexed by sample."""
        columns = dict(cohort.covariates.items())
        if cohort.strata is not None:
            columns.setdefault(cohort.strata.name, cohort.strata)
        if clinical is not None:
            if not clinical.index.is_unique or not clinical.index.isin(cohort.samples).any():
                raise InputError(
                    f"Index `clinical` by sample, with one row each for {a_few(cohort.samples)}."
                )
            columns |= dict(clinical.reindex(cohort.samples).reset_index(drop=True).items())
        adjust, subgroups = as_names(adjust), as_names(subgroups)
        present = [name for name in adjust + subgroups if name in columns and columns[name].notna().any()]
        table = pd.DataFrame({name: columns[name] for name in present}, index=range(len(cohort)))
        factors = cls(table, adjust, subgroups)
        for name in factors.present(subgroups):
            if (count := factors.labels(name).nunique()) > _MOST_SUBGROUPS:
                raise InputError(
                    f"--subgroups {quoted(name)} has {count} values, too many to compare. Merge them into at "
                    f"most {_MOST_SUBGROUPS}, or leave the column out."
                )
        return factors

    def present(self, names: Sequence[str]) -> list[str]:
        return [name for name in names if name in self.table]

    def lacking(self, names: Sequence[str]) -> list[str]:
        return [name for name in names if name not in self.table]

    def varying(self, rows: Ints | Bools) -> list[str]:
        """Of the factors that are adjusted for, those that differ between these patients."""
        return [name for name in self.adjusted_for if self.table[name].iloc[rows].nunique() > 1]

    @cached_property
    def adjusted_for(self) -> list[str]:
        """The factors that the cohort can be adjusted for: those that differ between its patients."""
        return [name for name in self.present(self.adjust) if self.table[name].nunique() > 1]

    def not_adjusted(self) -> list[str]:
        return [name for name in self.adjust if name not in self.adjusted_for]

    def design(self) -> tuple[Floats, Bools]:
        """The variables to adjust for, and the patients who have all of them.

        A number enters linearly, and a category as an indicator for each value but the commonest.
        """
        columns = self.table[self.adjusted_for]
        variables = [
            column.to_numpy(float, na_value=0)
            if pd.api.types.is_numeric_dtype(column)
            else column.to_numpy(object, na_value=None)[:, None] == _other_values(column)
            for _, column in columns.items()
        ]
        return np.column_stack(variables).astype(float), columns.notna().all(axis=1).to_numpy()

    def labels(self, name: str) -> pd.Series:
        """Each patient's subgroup, such as `grade=III` or `age>52`; NaN where the value is missing."""
        column = self.table[name].dropna()
        if not pd.api.types.is_numeric_dtype(column) or column.dtype == bool:
            labels = column.map(lambda value: f"{name}={value}")
        elif column.nunique() <= _MOST_CODES:
            labels = column.map(lambda value: f"{name}={value:g}")
        else:
            median = column.median()
            labels = (column > median).map({False: f"{name}<={median:g}", True: f"{name}>{median:g}"})
        return labels.astype(object).reindex(self.table.index)

    def notes(self) -> list[str]:
        """What the cohort lacks."""
        notes, used, lacking = [], self.adjusted_for, self.lacking(self.adjust)
        constant = [name for name in self.not_adjusted() if name not in lacking]
        gaps = [f"lacks {', '.join(lacking)}"] * bool(lacking)
        gaps += [f"has the same {', '.join(constant)} in every patient"] * bool(constant)
        if gaps:
            result = f"is adjusted for {', '.join(used)} alone" if used else "has no adjusted result"
            notes.append(f"This cohort {' and '.join(gaps)}, so it {result}.")
        if used and (incomplete := int((~self.design()[1]).sum())):
            notes.append(
                f"The adjusted results leave out {incomplete:,} of {len(self.table):,} patients, who have no "
                f"value for {' or '.join(name for name in used if self.table[name].isna().any())}."
            )
        if lacking := self.lacking(self.subgroups):
            notes.append(f"This cohort has no subgroups by {', '.join(lacking)}, which it lacks.")
        return notes
