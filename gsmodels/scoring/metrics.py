"""The scores of one model's predictions for held-out patients."""

from dataclasses import dataclass

import numpy as np

from gsmodels.arrays import Bools, Floats, Ints
from gsmodels.data.cohort import Cohort
from gsmodels.scoring.records import Split
from gsmodels.scoring.tested import Measured, Tested
from gsmodels.scoring.timeline import Timeline
from gsmodels.stats.concordance import pairs_of_each, ratio
from gsmodels.stats.curves import KaplanMeier
from gsmodels.stats.groups import Groups
from gsmodels.stats.hazards import cox_coefficient
from gsmodels.stats.intervals import Estimate, wald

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
        self.cohort, self.time, self.event, self.timeline = cohort, cohort.time, cohort.event, timeline
        self.strata = cohort.stratum_codes
        self.stratum_names = [] if cohort.strata is None else np.unique(cohort.strata.to_numpy()).tolist()
        self.event_weights = np.zeros(len(cohort))
        self._grid_weights = np.zeros((self.strata.max() + 1, len(timeline.grid)))
        for code in range(len(self._grid_weights)):
            rows = self.strata == code
            time, event = self.time[rows], self.event[rows]
            uncensored = KaplanMeier.of_censoring(time, event)
            self.event_weights[rows] = np.nan_to_num(ratio(event * 1.0, uncensored.before(time)))
            followed = timeline.grid < time.max()
            self._grid_weights[code, followed] = 1 / uncensored.at(timeline.grid[followed])

    def status(self, rows: Ints, survival: Floats) -> Outcomes:
        """For the patients at `rows`, with a model's `survival` on the timeline's grid."""
        alive = self.time[rows, None] > self.timeline.grid
        grid_weights = self._grid_weights[self.strata[rows]]
        counted = np.isfinite(survival) & (grid_weights > 0) & (self.timeline.grid <= self.timeline.span[1])
        weights = np.where(alive, grid_weights, self.event_weights[rows, None]) * counted
        return Outcomes(alive, weights, counted, np.where(counted, survival, 0))

    def _freedom(self, tested: Tested, at: float) -> int:
        """For a score at one time, which sets the events until then against the patients followed beyond."""
        return min(tested.count(tested.event & (tested.time <= at)), tested.count(tested.time > at)) - 1

    def _ranking(self, tested: Tested, risk: Floats) -> dict[str, Measured]:
        time, event, strata, weights = (
            tested.time,
            tested.event,
            tested.strata,
            self.event_weights[tested.rows],
        )
        right, pairs = pairs_of_each(time, event, risk, strata)
        early, freedom = time < self.timeline.span[1], tested.count(event) - 1
        uno = pairs_of_each(time, event, risk, strata, weights**2 * early)
        found = {
            C_INDEX: tested.share_of_pairs(right, pairs, freedom),
            "uno_c_index": tested.share_of_pairs(*uno, tested.count(event & early) - 1),
        }
        if self.stratum_names:
            found["c_index_pooled"] = tested.share_of_pairs(
                *pairs_of_each(time, event, risk, tested.split), freedom
            )
        for code, name in enumerate(self.stratum_names):
            own = self.strata[tested.rows] == code
            found[in_stratum(name)] = tested.share_of_pairs(
                right * own, pairs * own, tested.count(event & own) - 1
            )
        for at in self.timeline.scored:
            # A patient who was censored by then is put before every case, and so is in no pair.
            case = event & (time <= at)
            counts = pairs_of_each(2.0 * (time > at) + case, case, risk, strata, weights)
            found[at_time("auc", at)] = tested.share_of_pairs(*counts, self._freedom(tested, at))
        return found

    def measure(self, tested: Tested, risk: Floats, survival: Floats) -> dict[str, Measured]:
        """Every metric but the slope. The influences take the censoring weights as known."""
        timeline, status = self.timeline, self.status(tested.rows, survival)
        found, (start, end) = self._ranking(tested, risk), timeline.span
        inside, scored = timeline.grid <= end, timeline.indices(timeline.scored)
        losses = status.weights * (status.alive - status.survival) ** 2
        brier = tested.mean(
            losses, status.counted * 1.0, tested.count(tested.event & (tested.time <= end)) - 1
        )
        areas = np.asarray(np.trapezoid(np.eye(inside.sum()), timeline.grid[inside])) / (end - start)
        found[INTEGRATED_BRIER] = Measured(
            brier.values[:, inside] @ areas, brier.influence[:, inside] @ areas, brier.freedom
        )
        predicted = tested.mean(status.survival[:, scored] * 1.0, status.counted[:, scored] * 1.0, np.inf)
        observed = tested.mean((status.weights * status.alive)[:, scored], status.weights[:, scored], np.inf)
        at_times = {
            "brier": (brier, scored),
            "calibration_gap": (predicted.minus(observed), range(len(scored))),
        }
        for name, (each, columns) in at_times.items():
            for at, column in zip(timeline.scored, columns, strict=True):
                found[at_time(name, at)] = Measured(
                    each.values[:, column], each.influence[:, column].copy(), self._freedom(tested, at)
                )
        return found

    def score(self, rows: Ints, risk: Floats, survival: Floats) -> dict[str, float]:
        """Every metric of one test set; NaN where it is undefined."""
        tested = Tested.of(self.cohort, [Split(0, 0, rows[:0], rows)])
        found = {name: one.values.item() for name, one in self.measure(tested, risk, survival).items()}
        return found | {SLOPE: self.slope(tested, survival)[1].value}

    def slope(self, tested: Tested, survival: Floats) -> tuple[Floats, Estimate]:
        """The Cox coefficient of the log of the mean cumulative hazard: in each split, and over all."""
        status = self.status(tested.rows, survival)
        positive = np.maximum(status.survival, np.finfo(status.survival.dtype).tiny)
        hazard = np.where(status.counted, -np.log(positive, dtype=np.float64), 0)
        predictor = np.log(np.maximum(ratio(hazard.sum(axis=1), status.counted.sum(axis=1)), 1e-7))
        found = []
        for split in range(tested.splits):
            own = (tested.split == split) & np.isfinite(predictor)
            event, groups = tested.event[own], Groups(tested.patients[own])
            found.append(cox_coefficient(tested.time[own], event, predictor[own], tested.strata[own], groups))
        slopes = np.array(found)[:, 0]
        # A small fold's slope can be wild, which the folds' spread shows better than their own variances.
        return slopes, tested.resampling.mean(slopes) if len(found) > 1 else wald(
            *found[0], groups.freedom(event)
        )
