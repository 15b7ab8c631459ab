"""Cross-validation of networks and baselines on the same folds."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from gsmodels.data.cohort import Cohort
from gsmodels.errors import InputError, TrainingError
from gsmodels.evaluation.gene_lists import with_hazard_ratios, without_choosers
from gsmodels.evaluation.learners import Learner, check_names, choose_learners, unchecked_sources
from gsmodels.evaluation.results import Evaluation
from gsmodels.evaluation.runner import Runner
from gsmodels.evaluation.selection import PANEL_SIZES, gene_tables, panel_curve, refit_on_halves
from gsmodels.evaluation.splits import make_splits, read_splits, without_twins
from gsmodels.fitted.options import FEWEST_RANKED_GENES, FitOptions
from gsmodels.fitted.stand_ins import z_scores
from gsmodels.overlap.replicates import with_replicates
from gsmodels.readers.cohort_list import check_found
from gsmodels.registry import DEFAULT_MODEL, NETWORKS
from gsmodels.scoring.factors import Factors, as_names
from gsmodels.scoring.heldout import HeldOut
from gsmodels.scoring.records import Results, Split
from gsmodels.scoring.timeline import Timeline, make_timeline
from gsmodels.stats.concordance import harrell_c

if TYPE_CHECKING:
    from gsmodels.models import Recipe

_EXTENDED_RESAMPLES = 10


def plan_times(cohort: Cohort, splits: Sequence[Split], times: Sequence[float] | None = None) -> Timeline:
    """The timeline that every split's training patients support, once the splits are known to be usable."""
    timeline = make_timeline(cohort, times, min(cohort.time[split.train].max() for split in splits))
    strata, comparable = cohort.stratum_codes, False
    for split in splits:
        if not cohort.event[split.train].any():
            raise InputError(
                f"Repeat {split.repeat}, fold {split.fold} leaves no event to train on. Use other splits."
            )
        rows = split.test
        comparable |= np.isfinite(
            harrell_c(cohort.time[rows], cohort.event[rows], np.zeros(len(rows)), strata[rows])
        )
    if not comparable:
        raise InputError(
            "No test fold holds an event and a patient followed for longer. Use fewer, larger folds."
        )
    return timeline


def _unseen_notes(cohort: Cohort, splits: Sequence[Split]) -> list[str]:
    categories = cohort.covariates.select_dtypes(exclude="number").items()
    columns = [(column, "it counts as missing there") for _, column in categories]
    if cohort.strata is not None:
        columns.append(
            (cohort.strata, "its patients are ranked as in the largest stratum there, and get no curve")
        )
    notes = []
    for column, remedy in columns:
        unseen = set().union(*(set(column.dropna()) - set(column.iloc[split.train]) for split in splits))
        if unseen:
            notes.append(f"Some training folds lack {column.name} {', '.join(sorted(unseen))}: {remedy}.")
    return notes


def check_results(results: Results) -> None:
    """A run goes on without a failed model, unless no network is left, or nothing at all."""
    networks = [name for name, role in results.roles.items() if not role.baseline]
    if not results.held_out.keys() & set(networks or results.roles):
        raise TrainingError(" ".join(results.notes()))


def check_options(
    models: Sequence[str | Learner | Recipe], options: FitOptions, cohort: Cohort, sizes: Sequence[int] = ()
) -> Cohort:
    """Refuse what can't be fitted. Returns the cohort without any patients that `options.source` has seen."""
    check_names(models)
    cohort.check("The cohort")
    if (largest := max([options.panel_size or 0, *sizes])) > len(cohort.genes):
        raise InputError(
            f"A panel of {largest} genes can't be drawn from {len(cohort.genes)}. Ask for a smaller one."
        )
    for model in models:
        if not isinstance(model, Learner) and (not isinstance(model, str) or model in NETWORKS):
            cohort = replace(options, model=model).usable(cohort)
    return cohort


def _name(model: str | Learner | Recipe, options: FitOptions) -> str:
    if isinstance(model, Learner):
        return model.name
    return model if isinstance(model, str) else replace(options, model=model).name


def _panels(evaluation: Evaluation, genes: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """For each model that is held to a panel, the z-scores of the genes that it lists most often."""
    cohort, roles = evaluation.cohort, evaluation.results.roles
    listed = {
        str(name): rows["gene"].head(size)
        for name, rows in genes.groupby("model", sort=False)
        if (size := roles[str(name)].panel_size)
    }
    scores = pd.DataFrame(z_scores(cohort), columns=cohort.genes) if listed else pd.DataFrame()
    return {name: scores[scores.columns.intersection(panel)] for name, panel in listed.items()}


def cross_validate(
    cohort: Cohort,
    models: Sequence[str | Learner | Recipe] = (DEFAULT_MODEL,),
    options: FitOptions | None = None,
    *,
    baselines: str = "yardsticks",
    folds: int = 5,
    repeats: int = 3,
    splits: Path | Sequence[Split] | None = None,
    times: Sequence[float] | None = None,
    extended: bool = False,
    panel_sizes: Sequence[int] = (),
    adjust: Sequence[str] = (),
    subgroups: Sequence[str] = (),
    clinical: pd.DataFrame | None = None,
    runner: Runner | None = None,
) -> Evaluation:
    """Fit every model on each training fold and score it on the patients held out.

    Args:
        models: names of networks and baselines, or recipes or learners of your own.
        options: for the networks named; its `model` is ignored. `seed` also draws the folds, and `resamples`
            refits on that many halves of the cohort to measure the genes' stability.
        baselines: what runs beside the models: `yardsticks`, `all` or `none`.
        splits: a file or a list, in place of `folds` and `repeats`.
        extended: measure stability on halves and draw the panel-size curve, with default settings.
        panel_sizes: draw the panel-size curve at these sizes.
        adjust, subgroups: columns to adjust the hazard ratios for, and to divide the patients by. They
            are always adjusted for the covariates, which shows what the score adds to those.
        clinical: indexed by sample, with any of those columns that aren't covariates. No model sees it.
        runner: where the fits run.

    Example:
        >>> evaluation = cross_validate(gsmodels.simulate(150, 20).cohort, ["ridge-cox"], repeats=1)
        >>> bool(evaluation.estimate("ridge-cox", "c_index").low > 0.5)
        True
    """
    options, runner, notes = options or FitOptions(), runner or Runner(), list[str]()
    offered, declared = cohort, check_options(models, options, without_choosers(cohort), panel_sizes)
    cohort = with_replicates(declared)
    given = list(cohort.covariates.dropna(axis="columns", how="all"))
    factors = Factors.of(cohort, [*as_names(adjust), *given], subgroups, clinical)
    check_found(factors.adjust, list(factors.table), "--adjust")
    check_found(factors.subgroups, list(factors.table), "--subgroups")
    notes += cohort.notes_since(offered)
    if isinstance(splits, Sequence) and len(cohort) < len(offered):
        raise InputError(
            "The splits hold patients that the source was trained on, or who chose the gene list. Leave them "
            "out first; `options.usable(cohort)` leaves out the source's."
        )
    if isinstance(splits, Path):
        splits, unmatched = read_splits(splits, declared)
        notes += unmatched
    if splits:
        splits, parted = without_twins(splits, declared)
        notes += parted
    splits = splits or make_splits(cohort, folds, repeats, options.seed)
    timeline = plan_times(cohort, splits, times)
    learners = choose_learners(models, baselines, settled := options.settled_for(cohort), cohort)
    notes += unchecked_sources(learners, settled, cohort)

    results = runner.run(cohort, learners, splits, timeline.grid, options.seed)
    check_results(results)
    notes += [*timeline.notes(), *_unseen_notes(cohort, splits), *factors.notes(), *results.notes()]
    evaluation = Evaluation(cohort, splits, timeline, results, options.seed, factors=factors)

    named = [learner for learner in learners if learner.name in {_name(model, options) for model in models}]
    halves: dict[str, list[HeldOut]] = {}
    if resamples := options.resamples or _EXTENDED_RESAMPLES * extended:
        halves, problems = refit_on_halves(evaluation, named, resamples, runner)
        notes += problems
    extras = gene_tables(evaluation, halves)
    if "genes" in extras:
        extras["genes"] = with_hazard_ratios(extras["genes"], cohort)
        evaluation = replace(evaluation, panels=_panels(evaluation, extras["genes"]))
    if extended and not panel_sizes:
        least = FEWEST_RANKED_GENES if options.normalize == "rank" else 1
        panel_sizes = [size for size in PANEL_SIZES if least <= size < len(cohort.genes)]
    if panel_sizes:
        curve, problems = panel_curve(evaluation, named, sorted(set(panel_sizes)), runner)
        notes += problems
        if len(curve):
            extras["panel_curve"] = curve
    return replace(evaluation, notes=notes, extras=extras)
