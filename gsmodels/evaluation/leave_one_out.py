"""Training on all cohorts but one, and scoring on that one, for each in turn."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from gsmodels.baselines.cox import ridge_cox
from gsmodels.data.cohort import Cohort
from gsmodels.errors import InputError
from gsmodels.evaluation.crossval import check_options, check_results
from gsmodels.evaluation.external import own_curve, whole_cohort
from gsmodels.evaluation.gene_lists import without_choosers
from gsmodels.evaluation.learners import Learner, choose_learners, unchecked_sources
from gsmodels.evaluation.recalibrated import recalibrated
from gsmodels.evaluation.results import Evaluation, Validation
from gsmodels.evaluation.runner import Runner
from gsmodels.evaluation.validation import check_factors
from gsmodels.fitted.options import FitOptions
from gsmodels.preprocessing.pooling import pool
from gsmodels.readers.cohort_list import check_found, naming
from gsmodels.registry import DEFAULT_MODEL, NULL_MODEL
from gsmodels.scoring.factors import Factors, as_names
from gsmodels.scoring.records import Split
from gsmodels.scoring.timeline import make_timeline
from gsmodels.training.pooled import usable_pool


def _learners(
    models: Sequence[str | Learner], baselines: str, options: FitOptions, joined: Cohort
) -> list[Learner]:
    """As `fit_cohorts` would fit them."""
    chosen = [one for one in choose_learners(models, baselines, options, joined) if one.name != NULL_MODEL]
    shared = partial(ridge_cox, stratum_effects=False)
    return [replace(one, fit=shared) if one.fit is ridge_cox else one for one in chosen]


def leave_one_cohort_out(
    cohorts: Mapping[str, Cohort],
    models: Sequence[str | Learner] = (DEFAULT_MODEL,),
    options: FitOptions | None = None,
    *,
    baselines: str = "yardsticks",
    covariates: Sequence[str] | None = None,
    adjust: Sequence[str] = (),
    subgroups: Sequence[str] = (),
    times: Sequence[float] | None = None,
    runner: Runner | None = None,
) -> Validation:
    """Estimate how a model from `fit_cohorts` would rank the patients of a further cohort.

    The cohort that is left out is scaled gene by gene, without its outcomes, as `harmonized` would scale it.
    It has no baseline hazard in the model, so its curves are scored only after a recalibration.

    Args:
        cohorts: two or more, by name, as `read_cohorts` gives them.
        models, options, baselines, runner: as for `cross_validate`.
        covariates: those of the cohorts' covariates that the models use. The default is all of them.
        adjust, subgroups: covariates to adjust the hazard ratios for, and to divide the patients by.
        times: when to score, in each cohort's own unit.

    Example:
        >>> cohort = gsmodels.simulate(200, 20).cohort
        >>> halves = {"one": cohort.take(np.arange(100)), "two": cohort.take(np.arange(100, 200))}
        >>> leave_one_cohort_out(halves, ["ridge-cox"], baselines="none").hazard_ratios["cohort"].tolist()
        ['one', 'two', 'pooled']
    """
    options, runner = replace(options or FitOptions(), shared_effects=True), runner or Runner()
    if len(cohorts) < 2:
        raise InputError("Leaving out one cohort at a time needs two or more. Add another to the list.")
    check_factors(cohorts, adjust, subgroups)
    cohorts = {name: without_choosers(cohort) for name, cohort in cohorts.items()}
    whole = usable_pool(cohorts, replace(options, recipe="default"))
    cohorts = whole.parts
    check_options(models, options, whole.cohort)
    used = list(whole.cohort.covariates if covariates is None else as_names(covariates))
    check_found(used, list(whole.cohort.covariates), "--covariates")
    timelines = {}
    for name, cohort in cohorts.items():
        with naming(name):
            timelines[name] = make_timeline(cohort, times, np.inf)

    # Pooling rescales the cohorts, so the atlas looks for its patients among them first.
    options, evaluations = options.settled_for(*cohorts.values()), {}
    for name, cohort in cohorts.items():
        joined = pool(
            {key: other for key, other in cohorts.items() if key != name} | {name: cohort}, checked=True
        ).cohort
        joined, trained = replace(joined, covariates=joined.covariates[used]), len(joined) - len(cohort)
        split = Split(0, name, np.arange(trained), np.arange(trained, len(joined)))
        learners = _learners(models, baselines, options, joined)
        timeline = timelines[name]
        results = runner.run(joined, learners, [split], timeline.grid, options.seed, f"Leaving out {name}")
        check_results(results)
        factors = Factors.of(cohort, [*as_names(adjust), *used], subgroups)
        evaluation = Evaluation(
            cohort,
            whole_cohort(cohort),
            timeline,
            own_curve(cohort, timeline, results),
            options.seed,
            [
                *unchecked_sources(learners, options, cohort, joined),
                *results.notes(),
                *timeline.notes(),
                *factors.notes(),
            ],
            name=name,
            factors=factors,
            harmonized=True,
        )
        evaluations[name] = replace(evaluation, recalibrated=recalibrated(evaluation))
    return Validation(evaluations, left_out=True)
