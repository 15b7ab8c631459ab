"""The scores of one model's predictions for one set of held-out patients."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gsmodels.arrays import Bools, Floats, Ints
from gsmodels.data.cohort import Cohort
from gsmodels.scoring.timeline import Timeline
from gsmodels.stats.concordance import concordant_pairs, dynamic_auc, pair_influence, pairs_of_each, ratio
from gsmodels.stats.curves import KaplanMeier
from gsmodels.stats.hazards import cox_coefficient, cox_influence

C_INDEX, INTEGRATED_BRIER, SLOPE = "c_index", "integrated_brier", "calibration_slope"


def at_time(metric: str, time: float) -> str:
    return f"{metric}_{time:.10g}"


def in_stratum(stratum: str) -> str:
    return f"{C_INDEX}[{stratum}]"


def bounds(metric: str) -> tuple[float, float]:
    """The values that a metric can take."""
    return (-np.inf, np.inf) if metric.startswith("calibration") else (0, 1)


@dataclass(frozen=True, eq=False)
class Outcomes:
    """What is known of patients at some times. Each array is `[patients, times]`.

    Attributes:
        weights: 1 over the chance of staying uncensored that long; 0 for a patient who was censored earlier.
        counted: the model gave a survival probability, and the patient's stratum is followed beyond the time.
        survival: the model's probability; 0 where not counted.
    """

    alive: Bools
    weights: Floats
    counted: Bools
    survival: Floats

    def brier(self) -> Floats:
        return ratio((self.weights * (self.alive - self.survival) ** 2).sum(axis=0), self.counted.sum(axis=0))

    def predicted(self) -> Floats:
        return ratio(self.survival.sum(axis=0), self.counted.sum(axis=0))

    def observed(self) -> Floats:
        return ratio((self.weights * self.alive).sum(axis=0), self.weights.sum(axis=0))

    def net_benefit(self, position: int, thresholds: Floats) -> Floats:
        """The gain for each patient from treating those whose chance of the event is above each threshold."""
        treated = 1 - self.survival[:, position] > thresholds[:, None]
        weights, alive = self.weights[:, position], self.alive[:, position]
        benefit = treated @ (weights * ~alive) - treated @ (weights * alive) * thresholds / (1 - thresholds)
        return ratio(benefit, weights.sum())


class Scorer:
    """Scores predictions for any of a cohort's patients.

    The censoring distribution is estimated once for each stratum from the whole cohort. No model sees it,
    and it reaches as far as any test patient's follow-up.
    """

    def __init__(self, cohort: Cohort, timeline: Timeline) -> None:
        self.time, self.event, self.timeline = cohort.time, cohort.event, timeline
        self.strata = cohort.stratum_codes
        self.stratum_names = [] if cohort.strata is None else np.unique(cohort.strata.to_numpy()).tolist()
        self.event_weights = np.zeros(len(cohort))
        self._grid_weights = np.zeros((self.strata.max() + 1, len(timeline.grid)))
        for code in range(len(self._grid_weights)):
            rows = self.strata == code
            time, event = self.time[rows], self.event[rows]
            uncensored = KaplanMeier.of_censoring(time, event)
            self.event_weights[rows] = np.nan_to_num(ratio(event * 1.0, uncensored.at(time)))
            followed = timeline.grid < time.max()
            self._grid_weights[code, followed] = 1 / uncensored.at(timeline.grid[followed])

    def status(self, rows: Ints, survival: Floats) -> Outcomes:
        """For the patients at `rows`, with a model's `survival` on the timeline's grid."""
        alive = self.time[rows, None] > self.timeline.grid
        grid_weights = self._grid_weights[self.strata[rows]]
        counted = np.isfinite(survival) & (grid_weights > 0) & (self.timeline.grid <= self.timeline.span[1])
        weights = np.where(alive, grid_weights, self.event_weights[rows, None]) * counted
        return Outcomes(alive, weights, counted, np.where(counted, survival, 0))

    def _ranking(self, rows: Ints, risk: Floats) -> dict[str, float]:
        time, event, strata = self.time[rows], self.event[rows], self.strata[rows]
        weights = self.event_weights[rows]
        right, pairs = concordant_pairs(time, event, risk, strata)
        uno = weights**2 * (time < self.timeline.span[1])
        scores = {C_INDEX: ratio(right.sum(), pairs.sum()), "uno_c_index": ratio(right @ uno, pairs @ uno)}
        if count := len(self.stratum_names):
            scores["c_index_pooled"] = ratio(*(part.sum() for part in concordant_pairs(time, event, risk)))
            each = ratio(np.bincount(strata, right, count), np.bincount(strata, pairs, count))  # type: ignore[arg-type]
            scores |= zip(map(in_stratum, self.stratum_names), each, strict=True)
        aucs = {
            at_time("auc", t): dynamic_auc(time, event, risk, t, weights, strata)
            for t in self.timeline.scored
        }
        return {name: float(value) for name, value in scores.items()} | aucs

    def _slope_data(self, rows: Ints, status: Outcomes) -> tuple[Floats, Bools, Floats, Ints]:
        """For the patients with a curve: time, event, the log of the mean cumulative hazard, and stratum."""
        positive = np.maximum(status.survival, np.finfo(status.survival.dtype).tiny)
        hazard = np.where(status.counted, -np.log(positive, dtype=np.float64), 0)
        has_curve = status.counted.any(axis=1)
        mean_hazard = ratio(hazard.sum(axis=1), status.counted.sum(axis=1))[has_curve]
        rows, predictor = rows[has_curve], np.log(np.maximum(mean_hazard, 1e-7))
        return self.time[rows], self.event[rows], predictor, self.strata[rows]

    def score(self, rows: Ints, risk: Floats, survival: Floats) -> dict[str, float]:
        """Every metric that one test set gives; NaN where it is undefined."""
        timeline, status = self.timeline, self.status(rows, survival)
        (start, end), brier = timeline.span, status.brier()
        inside, indices = timeline.grid <= end, timeline.indices(timeline.scored)
        scores = self._ranking(rows, risk)
        scores[INTEGRATED_BRIER] = float(np.trapezoid(brier[inside], timeline.grid[inside]) / (end - start))
        scores[SLOPE] = cox_coefficient(*self._slope_data(rows, status))[0]
        for name, values in {
            "brier": brier,
            "calibration_gap": status.predicted() - status.observed(),
        }.items():
            scores |= {
                at_time(name, timeline.grid[position]): float(values[position]) for position in indices
            }
        return scores

    def _ranking_influences(self, rows: Ints, risk: Floats) -> Iterator[tuple[str, Floats]]:
        time, event, strata = self.time[rows], self.event[rows], self.strata[rows]
        weights = self.event_weights[rows]
        right, pairs = pairs_of_each(time, event, risk, strata)
        yield C_INDEX, pair_influence(right, pairs)
        uno = weights**2 * (time < self.timeline.span[1])
        yield "uno_c_index", pair_influence(*pairs_of_each(time, event, risk, strata, uno))
        if self.stratum_names:
            yield "c_index_pooled", pair_influence(*pairs_of_each(time, event, risk))
        for code, name in enumerate(self.stratum_names):
            yield in_stratum(name), pair_influence(right * (strata == code), pairs * (strata == code))
        for at in self.timeline.scored:
            # A patient who was censored by then is put before every case, and so is in no pair.
            case = event & (time <= at)
            order = 2.0 * (time > at) + case
            yield at_time("auc", at), pair_influence(*pairs_of_each(order, case, risk, strata, weights))

    def influences(self, rows: Ints, risk: Floats, survival: Floats) -> dict[str, Floats]:
        """For each metric of `score`, its derivative by each patient's weight.

        The censoring weights are taken as known. The sum of the squares is the metric's variance in one test
        set (the infinitesimal jackknife), and two models' influences subtract to give a paired difference's.
        """
        timeline, status = self.timeline, self.status(rows, survival)
        found = dict(self._ranking_influences(rows, risk))
        counted, (start, end) = status.counted.sum(axis=0), timeline.span
        losses = status.weights * (status.alive - status.survival) ** 2
        brier = ratio(losses - status.brier() * status.counted, counted)
        gap = ratio(status.survival - status.predicted() * status.counted, counted)
        gap -= ratio(status.weights * (status.alive - status.observed()), status.weights.sum(axis=0))
        inside = timeline.grid <= end
        found[INTEGRATED_BRIER] = np.asarray(np.trapezoid(brier[:, inside], timeline.grid[inside])) / (
            end - start
        )
        found[SLOPE] = np.zeros(len(rows))
        found[SLOPE][status.counted.any(axis=1)] = cox_influence(*self._slope_data(rows, status))
        for name, values in {"brier": brier, "calibration_gap": gap}.items():
            found |= {at_time(name, at): values[:, timeline.indices(at)].copy() for at in timeline.scored}
        return found
