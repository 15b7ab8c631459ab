"""How good a model's curves would be in another cohort once recalibrated there, by cross-validation."""

import numpy as np

from gsmodels.arrays import Floats
from gsmodels.calibration.curves import calibrate
from gsmodels.evaluation.results import Evaluation
from gsmodels.evaluation.splits import make_splits
from gsmodels.fitted.recalibration import FEWEST_EVENTS
from gsmodels.registry import NULL_MODEL
from gsmodels.scoring.heldout import HeldOut
from gsmodels.scoring.records import Results, Role, Split
from gsmodels.scoring.scores import Scores
from gsmodels.stats.curves import KaplanMeier

FOLDS = 5


def _held_out(evaluation: Scores, risk: Floats | None, split: Split) -> HeldOut:
    """The test patients' curves from the others' outcomes; without a `risk`, their Kaplan-Meier curve."""
    cohort, grid, strata = evaluation.cohort, evaluation.timeline.grid, evaluation.scorer.strata
    train, test = split.train, split.test
    survival = np.full((len(test), len(grid)), np.nan, dtype=np.float32)
    seen, codes = np.unique(strata[train], return_inverse=True)
    if risk is None:
        for code in seen:
            rows = train[strata[train] == code]
            survival[strata[test] == code] = KaplanMeier.of_survival(
                cohort.time[rows], cohort.event[rows]
            ).at(grid)
    elif cohort.event[train].any():
        calibration = calibrate(risk[train], cohort.time[train], cohort.event[train], codes, evidence=1)
        rows = test[known := np.isin(strata[test], seen)]
        tested = cohort.samples[rows], risk[rows], np.searchsorted(seen, strata[rows])
        survival[known] = calibration.predict(*tested, grid).survival
    return HeldOut(np.zeros(len(test)) if risk is None else risk[test], np.full(len(test), -1), survival)


def recalibrated(evaluation: Scores) -> Evaluation | None:
    """The models whose curves don't carry over, with the slope and baseline hazard refitted in five folds.

    None if there is no such model, or if the cohort has too few events to recalibrate on.
    """
    cohort, results = evaluation.cohort, evaluation.results
    names = [name for name in results.held_out if name != NULL_MODEL and not evaluation.carries_over(name)]
    unrelated = len(cohort if cohort.groups is None else set(cohort.groups))
    if not names or cohort.event.sum() < FEWEST_EVENTS or unrelated < FOLDS:
        return None
    splits = make_splits(cohort, FOLDS, 1, evaluation.seed)
    risks = {name: results.held_out[name][0].risk.astype(float) for name in names} | {NULL_MODEL: None}
    held_out = {
        name: [_held_out(evaluation, risk, split) for split in splits] for name, risk in risks.items()
    }
    roles = {name: results.roles[name] for name in names} | {NULL_MODEL: Role(True, "The other folds' curve")}
    results = Results(held_out, {}, roles)
    return Evaluation(cohort, splits, evaluation.timeline, results, evaluation.seed)
