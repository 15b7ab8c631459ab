"""The test patients of all the splits together, and how a mean over them gets its interval."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from gsmodels.arrays import Bools, Floats, Ints
from gsmodels.data.cohort import Cohort
from gsmodels.scoring.records import Split
from gsmodels.stats.concordance import pairs_of_each, ratio
from gsmodels.stats.groups import Groups, summing
from gsmodels.stats.intervals import Resampling


class Measured(NamedTuple):
    """A score in each split, NaN where it is undefined.

    Attributes:
        influence: the derivative of a split's score by each of its patients' weights. The sum of their
            squares is the score's variance (the infinitesimal jackknife).
        freedom: of that variance. What limits the precision of a survival study is its events.
    """

    values: Floats
    influence: Floats
    freedom: float

    def minus(self, other: Measured) -> Measured:
        """The difference, paired by patient."""
        freedom = min(self.freedom, other.freedom)
        return Measured(self.values - other.values, self.influence - other.influence, freedom)


@dataclass(frozen=True, eq=False)
class Tested:
    """One entry for each time that a sample is tested, split after split.

    Attributes:
        rows: its position in the cohort.
        split, repeat: codes from 0.
    """

    __test__ = False  # for pytest

    cohort: Cohort
    rows: Ints
    split: Ints
    repeat: Ints
    splits: int
    resampling: Resampling

    @classmethod
    def of(cls, cohort: Cohort, splits: Sequence[Split]) -> Self:
        tested, trained = np.zeros((2, len(splits), len(cohort)), dtype=bool)
        for index, one in enumerate(splits):
            tested[index, one.test], trained[index, one.train] = True, True
        repeat, labels = pd.Index([one.repeat for one in splits]).factorize()
        split = np.arange(len(splits)).repeat([len(one.test) for one in splits])
        rows, resampling = (
            np.concatenate([one.test for one in splits]),
            Resampling.of(tested, trained, len(labels)),
        )
        return cls(cohort, rows, split, repeat[split], len(splits), resampling)

    def among(self, kept: Bools) -> Self:
        return replace(self, rows=self.rows[kept], split=self.split[kept], repeat=self.repeat[kept])

    @cached_property
    def time(self) -> Floats:
        return self.cohort.time[self.rows]

    @cached_property
    def event(self) -> Bools:
        return self.cohort.event[self.rows]

    @cached_property
    def strata(self) -> Ints:
        """Codes of the split and stratum, within which patients are compared."""
        return self.cohort.stratum_codes[self.rows] * self.splits + self.split

    @cached_property
    def patients(self) -> Ints:
        """Codes that the samples of one group share."""
        groups = self.cohort.groups
        return self.rows if groups is None else pd.factorize(groups)[0][self.rows]

    @cached_property
    def _groups(self) -> Groups:
        return Groups(self.patients * self.splits + self.split)

    def count(self, members: Bools) -> int:
        """The number of unrelated patients among these entries."""
        return len(np.unique(self.patients[members]))

    def mean(self, totals: Floats, counts: Floats, freedom: float) -> Measured:
        """The sum of `totals` over that of `counts` in each split, for one column or for several."""
        by_split = summing(self.split, self.splits)
        sizes = by_split @ counts
        values = ratio(by_split @ totals, sizes)
        # A fold's own score would hide the variance of a fold with one or two events.
        overall = ratio(np.nansum(values, axis=0), np.isfinite(values).sum(axis=0))
        return Measured(values, ratio(totals - overall * counts, sizes[self.split]), freedom)

    def share_of_pairs(self, right: Floats, pairs: Floats, freedom: float) -> Measured:
        """From `pairs_of_each`, which counts every pair twice."""
        found = self.mean(right, pairs, freedom)
        return found._replace(influence=2 * found.influence)

    def concordance(self, risk: Floats) -> Measured:
        """Harrell's C."""
        counts = pairs_of_each(self.time, self.event, risk, self.strata)
        return self.share_of_pairs(*counts, self.count(self.event) - 1)

    def summary(self, measured: Measured) -> tuple[float, float, float]:
        """The mean over the splits where the score is defined, its variance, and the degrees of freedom."""
        defined = measured.values[np.isfinite(measured.values)]
        if not len(defined):
            return np.nan, np.nan, np.nan
        each = np.nansum(self._groups.sums(measured.influence) ** 2) / len(defined)
        return float(defined.mean()), float(each * self.resampling.share(len(defined))), measured.freedom
