"""Cox regression on a few variables, as R's `coxph` does it, and the tests that go with a fit."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gsmodels.arrays import Bools, Floats, Ints
from gsmodels.stats.curves import KaplanMeier
from gsmodels.stats.efron import Efron
from gsmodels.stats.groups import Groups
from gsmodels.stats.intervals import ChiSquare, Estimate, wald
from gsmodels.stats.risk_sets import RiskSets

_MOST_STEPS = 100
_CONVERGED = 1e-9  # twice the gain in log likelihood that a further step promises
_REDUNDANT = 1e-10  # of a standardised variable's information, for each event
# An infinite coefficient shows as a last step that still moves some patients' log hazard ratio, or as a
# variance so many times that at the start.
_STILL_MOVING, _FLATTENED = 0.01, 1e7


def _inverse(information: Floats) -> Floats:
    """Finite even where a coefficient that runs to infinity has left next to no information."""
    sizes, axes = np.linalg.eigh(information)
    return np.asarray(axes / np.maximum(sizes, 1e-13) @ axes.T)


def _whitened(residuals: Floats, precision: Floats) -> Floats:
    """Columns whose sums have a variance of 1, where the sums of `residuals` have this `precision`."""
    sizes, axes = np.linalg.eigh(precision)
    return np.asarray(residuals @ (axes * np.sqrt(np.abs(sizes))))


class _Likelihood:
    """The log partial likelihood of standardised variables `x` at `beta`, with its derivatives."""

    def __init__(self, sums: Efron, x: Floats, beta: Floats) -> None:
        self.sums, self.x, self.beta = sums, x, beta
        logs = x @ beta
        logs -= logs.max()
        self.hazards = np.exp(np.maximum(logs, -600))[:, None]
        both = sums.at_risk(np.hstack([self.hazards, self.hazards * x]))
        self._total, self._mean = both[:, :1], both[:, 1:] / both[:, :1]
        self.value = float(logs[sums.died].sum() - np.log(self._total).sum())
        self.schoenfeld = x[sums.died] - self._mean

    def information(self, weights: Floats | float = 1.0) -> Floats:
        """The sum of the variables' covariances in the risk sets, at `[events, 1]` weights."""
        expected = self.hazards * self.sums.exposed(weights / self._total)
        return np.asarray(self.x.T @ (expected * self.x) - self._mean.T @ (weights * self._mean))


def _independent(information: Floats, events: int) -> Bools:
    """The variables that vary within the risk sets in a way that those before them don't."""
    rest, kept = information.copy(), np.zeros(len(information), dtype=bool)
    for column in range(len(rest)):
        if rest[column, column] > _REDUNDANT * events:
            kept[column] = True
            rest -= np.outer(rest[column], rest[column]) / rest[column, column]
    return kept


def _maximum(at: _Likelihood, information: Floats) -> tuple[_Likelihood, Floats, Floats]:
    """Newton's method with step halving. Also gives the inverse information there, and the step still due."""
    for _ in range(_MOST_STEPS):
        inverse, score = _inverse(information), at.schoenfeld.sum(axis=0)
        if score @ (step := inverse @ score) < _CONVERGED:
            break
        shorter = (_Likelihood(at.sums, at.x, at.beta + step / 2**halvings) for halvings in range(30))
        if (better := next((one for one in shorter if one.value > at.value), None)) is None:
            break
        at, information = better, better.information()
    return at, inverse, step


def _standardized(variables: Floats) -> tuple[Floats, Floats]:
    x = np.asarray(variables, dtype=np.float64)
    x = x - x[:1]  # so that a constant is exactly 0
    x -= x.mean(axis=0)
    units = np.sqrt((x * x).mean(axis=0)) + 1e-300
    return x / units, units


class CoxRegression:
    """Some patients' outcomes, to fit Cox models to: with Efron's ties, and a baseline for each stratum.

    Args:
        groups: codes that the samples of one patient share. They make every variance and test robust.

    Example:
        >>> regression = CoxRegression(np.arange(6.0), np.ones(6, bool), np.zeros(6, int))
        >>> regression.fit(np.array([[5.0], [2], [4], [3], [0], [1]])).coefficients.round(2)
        array([0.77])
    """

    def __init__(self, time: Floats, event: Bools, strata: Ints, groups: Ints | None = None) -> None:
        self.time, self.event, self.groups = time, event, Groups(groups)
        self.sums = Efron(RiskSets(time, event, strata))

    def fit(self, variables: Floats) -> CoxFit:
        """Fit `[patients, variables]`, which have no missing value. It always gives a fit."""
        x, units = _standardized(variables)
        start = _Likelihood(self.sums, x, np.zeros(len(units)))
        information = start.information()
        kept = _independent(information, len(self.sums.died))
        if not kept.all():
            start = _Likelihood(self.sums, x[:, kept], start.beta[kept])
        at, inverse, step = _maximum(start, information := information[kept][:, kept])
        coefficients = np.full(len(units), np.nan)
        unbounded = np.abs(step) * np.ptp(at.x, axis=0) > _STILL_MOVING
        unbounded |= inverse.diagonal() > _FLATTENED * _inverse(information).diagonal()
        coefficients[kept] = np.where(unbounded, np.copysign(np.inf, at.beta), at.beta + step) / units[kept]
        return CoxFit(self, coefficients, at, inverse, units[kept])


@dataclass(frozen=True, eq=False)
class CoxFit:
    """A fitted Cox model. Its methods take variables by their column; the default is the last.

    Attributes:
        coefficients: log hazard ratios. One is NaN if its variable is the same throughout every risk set, or
            follows there from those before it. It is infinite if the likelihood rises without end in its
            direction, as for a category without events; the others then have their limiting values.
    """

    regression: CoxRegression
    coefficients: Floats
    _at: _Likelihood
    _inverse: Floats
    _units: Floats

    @property
    def log_likelihood(self) -> float:
        return self._at.value

    @property
    def terms(self) -> int:
        """The number of variables that were fitted."""
        return len(self._units)

    @property
    def predictor(self) -> Floats:
        """Each patient's log hazard ratio, with any infinite coefficient at a large finite value."""
        return np.asarray((self._at.x * self._at.beta).sum(axis=1))  # equal patients get exactly equal sums

    @property
    def freedom(self) -> float:
        """The degrees of freedom of the variances: infinite without groups."""
        return self.regression.groups.freedom(self.regression.event, self.terms)

    @cached_property
    def _influence(self) -> Floats:
        return self._at.sums.score_residuals(self._at.x, self._at.hazards) @ self._inverse

    @cached_property
    def covariance(self) -> Floats:
        """Of the coefficients; NaN for those that aren't finite. With groups it is the robust one."""
        fitted, finite = ~np.isnan(self.coefficients), np.isfinite(self.coefficients)
        found, groups = self._inverse, self.regression.groups
        if groups.any:
            found = (totals := groups.sums(self._influence)).T @ totals
        covariance = np.zeros((len(fitted), len(fitted)))
        covariance[np.ix_(fitted, fitted)] = found / np.outer(self._units, self._units)
        return np.where(np.outer(finite, finite), covariance, np.nan)

    def _places(self, columns: Sequence[int]) -> Ints:
        """The places among the fitted variables of those of `columns` that were fitted."""
        fitted = ~np.isnan(self.coefficients)
        return np.asarray((np.cumsum(fitted) - 1)[list(columns)][fitted[list(columns)]])

    def _design_effect(self, places: Ints) -> float:
        if not self.regression.groups.any:
            return 1.0
        whitened = _whitened(self._influence[:, places], _inverse(self._inverse[places][:, places]))
        return float(self.regression.groups.design_effect(np.ones(len(places)), whitened).mean())

    def variance(self, column: int = -1) -> float:
        """What a coefficient's interval takes as its variance: with groups, at least the robust one."""
        if not np.isfinite(self.coefficients[column]):
            return np.nan
        (place,) = places = self._places([column])
        return float(self._inverse[place, place] / self._units[place] ** 2 * self._design_effect(places))

    def estimate(self, column: int = -1) -> Estimate:
        """A log hazard ratio, with Wald's interval and test. Everything is NaN if it isn't finite."""
        value = float(self.coefficients[column])
        return wald(value, self.variance(column), self.freedom) if np.isfinite(value) else Estimate()

    def likelihood_ratio(self, smaller: CoxFit) -> ChiSquare:
        """The test against a fit of this one's first variables.

        The plain statistic is too large with few events for each term, so it is multiplied by
        1 - (terms + 1) / events, much as Bartlett corrects it in linear regression. With groups it is divided
        by their design effect, as by Rao and Scott.
        """
        places = self._places(range(len(smaller.coefficients), len(self.coefficients)))
        events = len(self._at.sums.died)
        if not len(places) or events <= self.terms + 1:
            return ChiSquare()
        gain = max(self.log_likelihood - smaller.log_likelihood, 0) * (1 - (self.terms + 1) / events)
        return ChiSquare(2 * gain / self._design_effect(places), len(places), self.freedom)

    def proportional_hazards(self, columns: Sequence[int] = (-1,)) -> ChiSquare:
        """The score test that these variables' effects don't change with time, as by R's `cox.zph`.

        Time is measured by the Kaplan-Meier curve of all the patients, whatever their strata.
        """
        if not np.isfinite(self.coefficients[list(columns)]).any():
            return ChiSquare()
        at, regression, places = self._at, self.regression, self._places(columns)
        curve = KaplanMeier.of_survival(regression.time, regression.event)
        clock = curve.before(regression.time[at.sums.died])[:, None]
        clock -= clock.mean()
        shared = at.information(clock)[:, places]
        explained = self._inverse @ shared
        information = at.information(clock**2)[places][:, places] - shared.T @ explained
        if np.linalg.eigvalsh(information)[0] <= _REDUNDANT * len(clock):  # all the events are at one time
            return ChiSquare()
        inverse, score = _inverse(information), clock[:, 0] @ at.schoenfeld[:, places]
        statistic = float(score @ inverse @ score)
        if regression.groups.any:
            residuals = at.sums.score_residuals(at.x[:, places], at.hazards, clock) - self._influence @ shared
            effects = regression.groups.design_effect(np.ones(len(places)), _whitened(residuals, inverse))
            statistic /= effects.mean()
        return ChiSquare(statistic, len(places), self.freedom)
