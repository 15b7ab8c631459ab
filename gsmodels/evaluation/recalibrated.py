"""How good a model's curves would be in another cohort once recalibrated there, by cross-validation."""

from dataclasses import replace

import numpy as np

from gsmodels.arrays import Floats, Ints
from gsmodels.calibration.curves import calibrate
from gsmodels.fitted.recalibration import FEWEST_EVENTS
from gsmodels.preprocessing.folds import assign_folds
from gsmodels.registry import NULL_MODEL
from gsmodels.scoring.heldout import HeldOut
from gsmodels.scoring.records import Results, Role
from gsmodels.scoring.scores import Scores
from gsmodels.stats.curves import KaplanMeier

FOLDS = 5


def _out_of_fold(evaluation: Scores, risk: Floats | None, folds: Ints) -> Floats:
    """Each patient's curve from the other folds' outcomes; without a `risk`, their Kaplan-Meier curve."""
    cohort, grid, strata = evaluation.cohort, evaluation.timeline.grid, evaluation.scorer.strata
    survival = np.full((len(cohort), len(grid)), np.nan, dtype=np.float32)
    for fold in range(FOLDS):
        train = folds != fold
        seen, codes = np.unique(strata[train], return_inverse=True)
        test = ~train & np.isin(strata, seen)
        if risk is None:
            for code in seen:
                rows = train & (strata == code)
                curve = KaplanMeier.of_survival(cohort.time[rows], cohort.event[rows])
                survival[test & (strata == code)] = curve.at(grid)
        elif cohort.event[train].any():
            calibration = calibrate(risk[train], cohort.time[train], cohort.event[train], codes, evidence=1)
            tested = cohort.samples[test], risk[test], np.searchsorted(seen, strata[test])
            survival[test] = calibration.predict(*tested, grid).survival
    return survival


def recalibrated(evaluation: Scores) -> Scores | None:
    """The models whose curves don't carry over, with the slope and baseline hazard refitted in five folds.

    None if there is no such model, or if the cohort has too few events to recalibrate on.
    """
    cohort, results = evaluation.cohort, evaluation.results
    names = [name for name in results.held_out if name != NULL_MODEL and not evaluation.carries_over(name)]
    unrelated = len(cohort if cohort.groups is None else set(cohort.groups))
    if not names or cohort.event.sum() < FEWEST_EVENTS or unrelated < FOLDS:
        return None
    folds = assign_folds(cohort, FOLDS, evaluation.seed)
    held_out = {
        name: [replace(fold, survival=_out_of_fold(evaluation, fold.risk.astype(float), folds))]
        for name in names
        for fold in results.held_out[name]
    }
    null = HeldOut(np.zeros(len(cohort)), np.full(len(cohort), -1), _out_of_fold(evaluation, None, folds))
    roles = {name: results.roles[name] for name in names} | {NULL_MODEL: Role(True, "The other folds' curve")}
    results = Results(held_out | {NULL_MODEL: [null]}, {}, roles)
    return Scores(cohort, evaluation.splits, evaluation.timeline, results, evaluation.seed)
