"""From a cohort to a fitted model."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import fields, replace
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
import pandas as pd

from gsmodels.arrays import Floats, Ints
from gsmodels.console import progress_bar, quiet_libraries
from gsmodels.data.cohort import Cohort
from gsmodels.data.schema import InputSchema
from gsmodels.errors import InputError
from gsmodels.genes.panels import stand_ins
from gsmodels.genes.table import gene_table, top_genes
from gsmodels.training.calibration import Calibration, calibrate
from gsmodels.training.features import GeneFeatures
from gsmodels.training.folds import assign_folds
from gsmodels.training.options import NETWORKS, FitOptions
from gsmodels.training.prediction import default_times
from gsmodels.training.task import Task

with quiet_libraries():
    from gsmodels.models import Recipe
    from gsmodels.training.assembly import assemble
    from gsmodels.training.crossfit import CrossFit, crossfit
    from gsmodels.training.fitted import FittedModel
    from gsmodels.training.loop import device_name, resolve_precision
    from gsmodels.training.selection import FirstStage

Advance = Callable[[float], None]


def recipe_for(options: FitOptions) -> Recipe:
    module, attribute, _ = NETWORKS[options.model]
    recipe: Recipe = getattr(import_module(f"gsmodels.models.{module}"), attribute)[options.recipe]
    known = [field.name for field in fields(recipe)]
    if unknown := [name for name in options.settings if name not in known]:
        raise InputError(f"{options.model} has no setting {unknown[0]!r}. Choose from: {', '.join(known)}.")
    return replace(recipe, **options.settings)


def fit(cohort: Cohort, options: FitOptions | None = None, *, progress: bool = False) -> FittedModel:
    """Fit a model. Everything that it learns, it learns from `cohort`."""
    options = options or FitOptions()
    return fit_panels(cohort, options, [options.panel_size], progress=progress)[0]


def fit_panels(
    cohort: Cohort, options: FitOptions, sizes: Sequence[int | None], *, progress: bool = False
) -> list[FittedModel]:
    """A model for each panel size, from one selection stage. None is the model's own choice of genes."""
    options.check_against(len(cohort.genes))
    recipe = recipe_for(options)
    task = Task(cohort, recipe.inner_folds, options.seed, options.precision)
    has_panel = [size is not None or recipe.selects_genes for size in sizes]
    largest = max(size or 0 for size in sizes)
    description = f"Fitting {options.model} on the {device_name()} in {resolve_precision(options.precision)}"
    with progress_bar(description, 1 + sum(has_panel) + options.resamples, show=progress) as advance:
        first = FirstStage.run(task, recipe, largest, advance)
        nested = first.rankings(largest) if largest else []
        chosen = [
            [genes[:size] for genes in nested] if size else first.rankings(None) if panel else None
            for size, panel in zip(sizes, has_panel, strict=True)
        ]
        resampled = _resampled(
            task, recipe, [own and len(own[-1]) for own in chosen], options.resamples, advance
        )
        return [
            _finish(first, panels, replace(options, panel_size=size), own, advance)
            for size, panels, own in zip(sizes, chosen, resampled, strict=True)
        ]


def _resampled(
    task: Task, recipe: Recipe, sizes: list[Any], count: int, advance: Advance
) -> list[list[Ints]]:
    """For each panel size (None without a panel), the genes selected in `count` random halves."""
    selections: list[list[Ints]] = [[] for _ in sizes]
    largest = max(size or 0 for size in sizes)
    for resample in range(count):
        # Halves come in complementary pairs, so that every patient is used equally.
        halves = assign_folds(task.cohort, 2, task.seed + 1 + resample // 2)
        half = task.cohort.take(np.flatnonzero(halves == resample % 2))
        stage = FirstStage.run(replace(task, cohort=half, seed=task.seed + 1 + resample), recipe, 0, advance)
        ranking = stage.rankings(largest)[-1] if largest else np.array([], dtype=int)
        for own, size in zip(selections, sizes, strict=True):
            own.append(ranking[:size] if size else top_genes(stage.fit.attributions[-1].size))
    return selections


def _second_stage(first: FirstStage, panels: list[Ints], advance: Advance) -> tuple[CrossFit, GeneFeatures]:
    """Retrain each model on its own panel, normalised from that panel alone, as in prediction."""
    recipe = first.fit.recipe.on_panel()
    cohorts = [first.task.cohort.take_genes(panel) for panel in panels]
    if cohorts[0].scale == "counts" and len(panels[0]) < 2:
        raise InputError(
            "One gene's counts cannot be normalised for library size. Use a larger --panel-size."
        )
    features = [GeneFeatures.learn(cohort, standardize=recipe.standardize) for cohort in cohorts]
    matrix = np.hstack(
        [own.transform(cohort.expression) for own, cohort in zip(features, cohorts, strict=True)]
    )
    spread = np.concatenate([own.spread for own in features])
    blocks = np.split(np.arange(matrix.shape[1]), len(panels))
    fitted = crossfit(first.task, recipe, matrix, spread, advance, blocks)
    own = blocks[-1]
    last = fitted.attributions[-1]
    attribution = replace(last, size=last.size[own], trend=last.trend[own])
    return replace(fitted, columns=np.arange(len(own)), attributions=[attribution]), features[-1]


def _calibration(task: Task, fitted: CrossFit) -> tuple[Calibration, Ints | None]:
    """The calibration, and for a network that draws its own curve, which of its outputs are at the knots."""
    cohort, knots, places = task.cohort, None, None
    edges = None if task.inner_folds else fitted.recipe.bin_edges(cohort.time, cohort.event)
    if edges is not None:
        knots = np.unique(np.r_[0, edges].astype(np.float32))
        places = np.searchsorted(edges.astype(np.float32), knots[1:], "right") - 1
    intervals = find_spec("tensorflow") is not None
    scores = task.held_out(fitted.scores)
    return calibrate(scores, cohort.time, cohort.event, task.strata, intervals=intervals, knots=knots), places


def _finish(
    first: FirstStage, panels: list[Ints] | None, options: FitOptions, resampled: list[Ints], advance: Advance
) -> FittedModel:
    task, genes = first.task, first.task.cohort.genes
    if panels is None:
        fitted, features, cohort, used = first.fit, first.features, task.cohort, np.arange(len(genes))
        selections = [top_genes(attribution.size) for attribution in fitted.attributions]
    else:
        selections = [np.sort(panel) for panel in panels]
        fitted, features = _second_stage(first, selections, advance)
        cohort, used = task.cohort.take_genes(selections[-1]), selections[-1]
    calibration, own_curve = _calibration(task, fitted)

    def of_all_genes(values: Floats, places: Ints = used) -> Floats:
        spread_out = np.zeros(len(genes), dtype=np.float32)
        spread_out[places] = values
        return spread_out

    extras: dict[str, Any] = {}
    if fitted.attention is not None:
        kept = features.spread[fitted.columns] > 0
        extras["attention"] = of_all_genes(fitted.attention * kept, used[fitted.columns])
    if panels is not None:
        names = stand_ins(first.matrix, first.features.spread, genes.tolist(), used)
        extras["stand_ins"] = pd.Series(names, used).reindex(range(len(genes)), fill_value="")
    attribution = fitted.attributions[-1]
    scores = of_all_genes(attribution.size * calibration.tables["slope"])
    table = gene_table(
        genes, scores, of_all_genes(attribution.trend), selections[-1], resampled or selections[:-1], extras
    )
    return FittedModel(
        keras_model=assemble(cohort, features, task.encoder, fitted, calibration, own_curve),
        schema=InputSchema.learn(cohort),
        options=options,
        gene_table=table,
        knots=calibration.knots,
        default_times=default_times(cohort),
        notes=_notes(first, fitted, panels),
    )


def _notes(first: FirstStage, fitted: CrossFit, panels: list[Ints] | None) -> tuple[str, ...]:
    recipe, cohort, notes = fitted.recipe, first.task.cohort, []
    if dropped := int((first.features.spread == 0).sum()):
        zeros = f" or are 0 in over {recipe.max_zero_share:.0%} of the patients" * (recipe.max_zero_share < 1)
        notes.append(f"Left out {dropped:,} genes that hardly vary{zeros}.")
    if recipe.deaths_only:
        notes.append(
            f"The network trained on the {cohort.event.sum():,} patients with an event, and left out "
            f"{(~cohort.event).sum():,} censored patients, as the paper does."
        )
    if panels is not None:
        notes.append(f"Selected a panel of {len(panels[-1])} genes, which are all that the model needs.")
    if recipe.inner_folds:
        notes.append(f"Stopped after epoch {fitted.epochs}, chosen on {recipe.inner_folds} inner folds.")
    else:
        notes.append("This recipe has no out-of-fold scores, so its survival curves are overconfident.")
    return tuple(notes)
