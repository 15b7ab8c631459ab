"""Kaplan-Meier curves of survival and of censoring."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gsmodels.arrays import Bools, Floats
from gsmodels.stats.groups import Groups
from gsmodels.stats.intervals import Z95


@dataclass(frozen=True, eq=False)
class KaplanMeier:
    """A product-limit curve, by the distinct times of follow-up."""

    times: Floats
    at_risk: Floats
    events: Floats

    @classmethod
    def of_survival(cls, time: Floats, event: Bools) -> Self:
        times, place, leaving = np.unique(time, return_inverse=True, return_counts=True)
        return cls(times, np.cumsum(leaving[::-1], dtype=float)[::-1], np.bincount(place, event) * 1.0)

    @classmethod
    def of_censoring(cls, time: Floats, event: Bools) -> Self:
        """The chance of staying uncensored. At a shared time, events come first."""
        curve = cls.of_survival(time, event)
        survivors = curve.at_risk - curve.events
        return cls(curve.times, survivors, survivors - np.append(curve.at_risk[1:], 0))

    def _step(self, values: Floats, initial: float, times: Floats) -> Floats:
        return np.append(initial, values)[np.searchsorted(self.times, times, side="right")]

    def at(self, times: Floats) -> Floats:
        """The curve's value; NaN past the follow-up, unless it has reached 0."""
        value = self._step(np.cumprod(1 - self.events / np.maximum(self.at_risk, 1)), 1, times)
        return np.where((times > self.times[-1]) & (value > 0), np.nan, value)

    def before(self, times: Floats) -> Floats:
        """The curve's value just before each time."""
        return self.at(np.nextafter(times, -np.inf))

    def _greenwood(self) -> tuple[Floats, Floats]:
        """At each time, what one event adds to minus the curve's logarithm, and the variance so far."""
        jump = 1 / np.maximum(self.at_risk - self.events, 1)
        return jump, np.cumsum(jump * self.events / np.maximum(self.at_risk, 1))

    def design_effect(self, time: Floats, event: Bools, groups: Groups, times: Floats) -> Floats:
        """How many times Greenwood's variance the curve has at `times`, if its samples are in `groups`."""
        jump, variance = self._greenwood()
        own = self._step(jump, 0, time)[:, None] * (event[:, None] & (time[:, None] <= times))
        residuals = own - self._step(variance, 0, np.minimum.outer(time, times))
        found = groups.design_effect(self._step(variance, 0, times), residuals)
        # A curve at 0 or 1 has no residuals, and the mean size of a group takes their place.
        return np.where(np.isfinite(found), found, len(time) / groups.count(time == time))

    def interval(self, times: Floats, inflation: Floats | float = 1) -> tuple[Floats, Floats]:
        """Greenwood's 95% interval on the log-log scale, with its variance multiplied by `inflation`.

        While the curve is at 1, or once it is at 0, the interval is the exact binomial one.
        """
        value, variance = self.at(times), self._step(self._greenwood()[1], 0, times) * inflation
        inside = (value > 0) & (value < 1)
        power = np.exp(Z95 * np.sqrt(variance) / -np.log(np.where(inside, value, 0.5)))
        followed = self.at_risk[np.minimum(np.searchsorted(self.times, times), len(self.times) - 1)]
        low = np.where(value == 1, 0.025 ** (inflation / followed), value**power)
        return low, np.where(
            value == 0, 1 - 0.025 ** (inflation / max(self.events.sum(), 1)), value ** (1 / power)
        )

    def median(self) -> float:
        """The first time at which the curve is at or below a half; NaN if it never is."""
        reached = self.times[self.at(self.times) <= 0.5]
        return float(reached[0]) if len(reached) else np.nan
