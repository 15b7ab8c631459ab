"""95% intervals, including those that allow for the same patients being used again and again."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self, TypeVar

import numpy as np
from scipy import special

from gsmodels.arrays import Bools, Floats

Z95 = 1.959963984540054
Number = TypeVar("Number", float, Floats)


class Estimate(NamedTuple):
    """A value, its 95% interval, and the two-sided p-value of its being 0."""

    value: float = np.nan
    low: float = np.nan
    high: float = np.nan
    p: float = np.nan

    def exp(self) -> "Estimate":
        """A log ratio as a ratio; `p` is then that of its being 1."""
        return Estimate(*np.exp(np.minimum(self[:3], 700)))._replace(p=self.p)


def wald(value: float, variance: float, freedom: float = np.inf) -> Estimate:
    """The normal interval or, with finite degrees of `freedom`, Student's.

    Example:
        >>> [round(float(part), 2) for part in wald(1.0, 0.25)]
        [1.0, 0.02, 1.98, 0.05]
    """
    if not np.isfinite(variance) or freedom < 1 or (variance == 0 and value != 0):
        return Estimate(value)
    error = np.sqrt(variance)
    half = special.stdtrit(freedom, 0.975) * error
    p = 2 * special.stdtr(freedom, -abs(value) / error) if error > 0 else 1.0
    return Estimate(value, value - half, value + half, p)


def implied_variance(low: Number, high: Number) -> Number:
    """The variance of a normal estimate whose 95% interval is this wide."""
    return ((high - low) / (2 * Z95)) ** 2


def share_interval(value: float, variance: float, freedom: float = np.inf) -> Estimate:
    """An interval for a share, such as a C-index. It is symmetric in log odds, so it stays within 0 and 1.

    A share of exactly 0 or 1 has none: its patients don't vary, though others would.
    """
    if not 0 < value < 1:
        return Estimate(value)
    if variance == 0:
        return Estimate(value, value, value)
    log_odds = wald(float(special.logit(value)), variance / (value * (1 - value)) ** 2, freedom)
    return Estimate(value, *special.expit(log_odds[1:3]))


class ChiSquare(NamedTuple):
    """A test's statistic and degrees of freedom, and those of its variance where that was estimated."""

    statistic: float = np.nan
    terms: float = np.nan
    freedom: float = np.inf

    @property
    def p(self) -> float:
        if np.isinf(self.freedom):
            return float(special.chdtrc(self.terms, self.statistic))
        return float(special.fdtrc(self.terms, self.freedom, self.statistic / self.terms))


@dataclass(frozen=True)
class Resampling:
    """How far the scores of several splits of the same patients repeat each other.

    Attributes:
        correlation: the mean correlation of two splits' scores; 0 where there is only one test set.
        folds: splits in one repeat.
    """

    correlation: float
    folds: float = 1

    @classmethod
    def of(cls, tested: Bools, trained: Bools, repeats: int) -> Self:
        """From each split's patients, `[splits, patients]`, at the worse of two extremes.

        If training changes nothing, two scores share their test patients. If the models learn only noise, a
        score is a sum over pairs of a test and a training patient, and two scores share such pairs in either
        role. That doubles the variance of a cross-validation, whose folds train each other's models.
        """
        if (count := len(tested)) == 1:
            return cls(0)
        test, train = tested.astype(np.float32), trained.astype(np.float32)
        patients, crossed = test @ test.T, test @ train.T
        pairs = patients * (train @ train.T) + crossed * crossed.T
        shares = [shared / np.sqrt(np.outer(*[shared.diagonal()] * 2)) for shared in (patients, pairs)]
        total = max(float(share.sum(dtype=np.float64)) for share in shares)
        return cls((total - count) / (count * (count - 1)), count / repeats)

    def share(self, splits: float) -> float:
        """The variance of the mean of so many splits' scores, over that of one."""
        return 1 / splits + (1 - 1 / splits) * self.correlation

    def inflation(self, repeats: int) -> float:
        """The variance of a mean of one statistic a repeat, over the nominal variance of one of them."""
        return self.folds * self.share(self.folds * repeats)

    def mean(self, scores: Floats) -> Estimate:
        """Summarise one score a split by their spread, as Nadeau and Bengio (2003) do. NaN is left out."""
        defined = scores[np.isfinite(scores)]
        if len(defined) < 2 or self.correlation > 1 - 1e-6:
            return Estimate(float(defined.mean())) if len(defined) else Estimate()
        variance = defined.var(ddof=1) / (1 - self.correlation) * self.share(len(defined))
        return wald(float(defined.mean()), float(variance), len(defined) - 1)

    def combine(self, values: Floats, variances: Floats) -> tuple[float, float]:
        """The mean of one normal statistic a repeat, each from all of its folds, and that mean's variance."""
        defined = np.isfinite(values) & np.isfinite(variances)
        if not defined.any():
            return np.nan, np.nan
        return float(values[defined].mean()), float(variances[defined].mean() * self.inflation(defined.sum()))

    def pooled(self, values: Floats, variances: Floats, freedom: float = np.inf) -> Estimate:
        """`combine`, as an interval."""
        return wald(*self.combine(values, variances), freedom)


def mean_test(tests: Sequence[ChiSquare], inflation: float = 1) -> ChiSquare:
    """One test from one a repeat. A mean of chi-squares has a shorter tail than they have."""
    if not (defined := [test for test in tests if np.isfinite(test.statistic)]):
        return ChiSquare()
    statistics, terms, freedoms = np.array(defined).T
    return ChiSquare(statistics.mean() / max(inflation, 1), terms.max(), freedoms.min())
