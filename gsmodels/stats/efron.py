"""The sums of the Cox likelihood with Efron's ties, which every unpenalised Cox fit here is made of."""

from itertools import pairwise

import numpy as np

from gsmodels.arrays import Floats
from gsmodels.stats.groups import summing
from gsmodels.stats.risk_sets import RiskSets


class Efron:
    """Sums over each event's risk set. The j-th of m tied events sees j / m of the tied patients.

    Patients are in their original order, and events in that of `died`.

    Attributes:
        died: the patients with an event, by stratum and then from the latest to the earliest.
        tied: for each event, the number at its time and in its stratum.
    """

    def __init__(self, sets: RiskSets) -> None:
        died = sets.event[:, 0] > 0
        starts = np.zeros(len(died), dtype=bool)
        starts[[rows.start for rows in sets.strata]] = True
        stratum, tie = np.cumsum(starts), np.cumsum(starts | np.append(True, np.diff(sets.time) != 0))
        # A patient joins at the first event that is not later than their own time, if their stratum has one.
        joins = np.searchsorted(tie[died], tie)
        self.died, self._first_tied = sets.order[died], joins[died]
        self.tied = np.bincount(self._first_tied)[self._first_tied]
        events, at_risk = len(self.died), np.append(stratum[died], 0)[joins] == stratum
        # Each patient's bin: the censored who join at an event, those who die at its time, or neither.
        self._bins = np.empty(len(died), dtype=np.int64)
        self._bins[sets.order] = np.where(at_risk, joins + events * died, 2 * events)
        self._gather = summing(self._bins, 2 * events + 1)
        bounds = np.append(np.flatnonzero(np.diff(stratum[died], prepend=0)), events)
        self._strata = [slice(*ends) for ends in pairwise(bounds.tolist())]

    def at_risk(self, values: Floats) -> Floats:
        """`[events, columns]` sums, in float64, of `[patients, columns]` values."""
        binned, events = self._gather @ values, len(self.died)
        sums: Floats = binned[events + self._first_tied] / self.tied[:, None]
        sums += binned[:events]
        for rows in self._strata:
            sums[rows].cumsum(axis=0, out=sums[rows])
        return sums

    def _tie_means(self, values: Floats) -> Floats:
        starts = np.flatnonzero(self._first_tied == np.arange(len(self.died)))
        sums = np.add.reduceat(values, starts).repeat(self.tied[starts], axis=0)
        return np.asarray(sums / self.tied[:, None])

    def exposed(self, values: Floats) -> Floats:
        """For each patient, the sum of `[events, columns]` values over the risk sets that they are in."""
        sums = np.empty(values.shape)
        for rows in self._strata:
            values[rows][::-1].cumsum(axis=0, out=sums[rows][::-1])
        return np.concatenate([sums, self._tie_means(sums), np.zeros((1, values.shape[1]))])[self._bins]

    def score_residuals(self, x: Floats, hazards: Floats, weights: Floats | float = 1.0) -> Floats:
        """Each patient's part in the score of each column of `x`, at these relative `hazards`.

        `weights`, `[events, 1]`, make it the score of an effect that changes with time.
        """
        total = self.at_risk(hazards)
        mean = self.at_risk(hazards * x) / total
        residuals = hazards * (self.exposed(weights * mean / total) - x * self.exposed(weights / total))
        residuals[self.died] += weights * (x[self.died] - self._tie_means(mean))
        return residuals
