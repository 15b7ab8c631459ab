"""From a cohort to a fitted model."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import fields, replace
from functools import partial
from importlib import import_module
from typing import Any, cast

import numpy as np

from gsmodels.arrays import Ints
from gsmodels.console import progress_bar, quiet_libraries
from gsmodels.data.cohort import Cohort
from gsmodels.data.order import in_content_order
from gsmodels.errors import InputError
from gsmodels.fitted.model import FittedModel
from gsmodels.fitted.options import FitOptions
from gsmodels.genes.table import top_genes
from gsmodels.models import Recipe
from gsmodels.parallel import Mode, Workers, blas_limit
from gsmodels.preprocessing.folded import FoldedCohort
from gsmodels.preprocessing.folds import assign_folds
from gsmodels.registry import DEFAULT_MODEL, LINEAR_MODELS, NETWORKS
from gsmodels.training.crossfit import BaselineRecipe, learns_from_elsewhere
from gsmodels.training.finishing import finish
from gsmodels.training.selection import FirstStage


def recipe_for(options: FitOptions) -> Recipe:
    recipe = options.model
    if recipe in LINEAR_MODELS:
        recipe = BaselineRecipe(
            baseline=recipe, panel_size=options.panel_size, standardize=recipe == "coxnet"
        )
    if isinstance(recipe, str):
        if recipe not in NETWORKS:
            raise InputError(
                f"{recipe} was fitted from a `Recipe` of your own. Give that as the model again."
            )
        module, attribute, _ = NETWORKS[recipe]
        with nullcontext() if recipe == DEFAULT_MODEL else quiet_libraries():  # the others load Keras
            recipes = getattr(import_module(f"gsmodels.models.{module}"), attribute)
        recipe = cast(Recipe, recipes[options.recipe])
    known = [field.name for field in fields(recipe)]
    if unknown := [name for name in options.settings if name not in known]:
        raise InputError(f"{options.name} has no setting {unknown[0]!r}. Choose from: {', '.join(known)}.")
    # A list, as JSON gives back, would make the recipe unhashable.
    settings: dict[str, Any] = {
        name: tuple(value) if isinstance(value, list) else value for name, value in options.settings.items()
    }
    recipe = replace(recipe, **settings)
    return replace(recipe, stratum_effects=False) if options.shared_effects else recipe


def uses_atlas(options: FitOptions) -> bool:
    return options.model not in LINEAR_MODELS and learns_from_elsewhere(recipe_for(options))


def _folded(cohort: Cohort, options: FitOptions) -> tuple[FoldedCohort, Recipe]:
    recipe, device, precision = recipe_for(options), "cpu", "float32"
    if recipe.has_network or options.device == "gpu":
        with quiet_libraries():
            from gsmodels.engine.loop import resolve_hardware
        resolved = resolve_hardware(options.device, options.precision)  # refuses a GPU that is not there
        device, precision = resolved if recipe.has_network else (device, precision)
    return FoldedCohort(cohort, recipe.inner_folds, options.seed, precision, device, options.source), recipe


def parallel_mode(options: FitOptions) -> Mode:
    """It also loads Keras where the fits need it, before their threads race to."""
    if not recipe_for(options).has_network:
        return "threads"
    with quiet_libraries():
        from gsmodels.engine.loop import batches_fits
    return "batched" if batches_fits(options.device) else "threads"


def fit(
    cohort: Cohort,
    options: FitOptions | str | None = None,
    *,
    progress: bool = False,
    workers: Workers | None = None,
) -> FittedModel:
    """Fit a model to a cohort.

    Args:
        cohort: from `read_cohort`.
        options: or a model's name. The default is `auto`, which starts from the atlas.
        progress: show a progress bar on standard error.
        workers: where any resamples run.

    Example:
        >>> cohort = gsmodels.simulate(200, 20, planted=2, effect=1).cohort
        >>> model = fit(cohort, FitOptions("ridge-cox"))
        >>> model.predict(cohort, times=[365]).survival.shape
        (200, 1)
    """
    options = FitOptions(options) if isinstance(options, str) else options or FitOptions()
    cohort.check("The cohort")
    return train_panels(cohort, options, [options.panel_size], progress=progress, workers=workers)[0]


def train_panels(
    cohort: Cohort,
    options: FitOptions,
    sizes: Sequence[int | None],
    *,
    progress: bool = False,
    workers: Workers | None = None,
    held_out: bool = False,
) -> list[FittedModel]:
    """A model for each panel size, from one selection stage. None is the model's own choice of genes.

    With `held_out` they have no checks, intervals or summaries, and serve only to score a test fold.
    """
    cohort = in_content_order(options.usable(cohort))
    options = options.settled_for(cohort, uses_atlas=uses_atlas(options))
    if options.model in LINEAR_MODELS:
        return [
            _baseline(cohort, replace(options, panel_size=size, prior="none"), held_out) for size in sizes
        ]
    folded, recipe = _folded(cohort, options)
    has_panel = [size is not None or recipe.selects_genes for size in sizes]
    largest = max(size or 0 for size in sizes)
    description = (
        f"Fitting {options.name}"
        + f" on the {folded.device.upper()} in {folded.precision}" * recipe.has_network
    )
    with (
        progress_bar(description, 1 + sum(has_panel) + options.resamples, show=progress) as advance,
        blas_limit(cohort),
    ):
        first = FirstStage.run(folded, recipe, options, largest, advance)
        nested = first.rankings(largest) if largest else []
        chosen = [
            [genes[:size] for genes in nested] if size else first.rankings(None) if panel else None
            for size, panel in zip(sizes, has_panel, strict=True)
        ]
        lengths = [len(panels[-1]) if panels else 0 for panels in chosen]
        select = partial(_select_in_half, options, lengths)
        halves = {}
        for number, selections in (workers or Workers()).map(
            select, range(options.resamples), cohort, parallel_mode(options)
        ):
            halves[number] = selections
            advance(1)
        resampled = [[halves[number][index] for number in sorted(halves)] for index in range(len(sizes))]
        return [
            finish(first, panels, replace(options, panel_size=size), of_halves, advance, held_out=held_out)
            for size, panels, of_halves in zip(sizes, chosen, resampled, strict=True)
        ]


def _baseline(cohort: Cohort, options: FitOptions, held_out: bool) -> FittedModel:
    """Its own penalty chooses any panel, so there is no second stage."""
    with blas_limit(cohort):
        first = FirstStage.run(*_folded(cohort, options), options, 0, lambda _: None)
        return finish(first, None, options, [], lambda _: None, held_out=held_out)


def _select_in_half(options: FitOptions, sizes: list[int], resample: int, cohort: Cohort) -> list[Ints]:
    """For each panel size (0 without a panel), the genes selected in a random half of the patients."""
    # Halves come in complementary pairs, so that every patient is used equally.
    halves = assign_folds(cohort, 2, options.seed + 1 + resample // 2)
    half = cohort.take(np.flatnonzero(halves == resample % 2))
    folded, recipe = _folded(half, replace(options, seed=options.seed + 1 + resample))
    stage = FirstStage.run(folded, recipe, options, 0, lambda _: None)
    ranking = stage.rankings(max(sizes))[-1] if any(sizes) else np.array([], dtype=int)
    return [ranking[:size] if size else top_genes(stage.fit.attributions[-1].size) for size in sizes]
