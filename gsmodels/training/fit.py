"""From a cohort to a fitted model."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import fields, replace
from importlib import import_module
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from gsmodels.arrays import Ints
from gsmodels.console import progress_bar, quiet_libraries
from gsmodels.data.cohort import Cohort
from gsmodels.errors import InputError
from gsmodels.genes.table import top_genes
from gsmodels.training.folds import assign_folds
from gsmodels.training.options import NETWORKS, FitOptions
from gsmodels.training.task import Task

with quiet_libraries():
    from gsmodels.models import Recipe
    from gsmodels.training.finishing import Advance, finish
    from gsmodels.training.fitted import FittedModel
    from gsmodels.training.loop import resolve_hardware
    from gsmodels.training.selection import FirstStage

_LARGE_CELLS = 20_000_000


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
    cohort = options.usable(cohort)
    recipe = recipe_for(options)
    device, precision = resolve_hardware(options.device, options.precision)
    rank = options.normalize == "rank"
    task = Task(cohort, recipe.inner_folds, options.seed, precision, device, rank, options.source)
    has_panel = [size is not None or recipe.selects_genes for size in sizes]
    largest = max(size or 0 for size in sizes)
    description = f"Fitting {options.model} on the {device.upper()} in {precision}"
    with (
        progress_bar(description, 1 + sum(has_panel) + options.resamples, show=progress) as advance,
        # On small products a second BLAS thread gains little, and on a busy machine it loses a lot.
        threadpool_limits(1 if cohort.expression.size < _LARGE_CELLS else None, "blas"),
    ):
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
            finish(first, panels, replace(options, panel_size=size), own, advance)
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
