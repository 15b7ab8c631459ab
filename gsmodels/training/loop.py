"""The one fit loop."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from importlib import import_module
from typing import Any

import keras
import numpy as np

from gsmodels.arrays import Floats, Ints
from gsmodels.errors import InputError, TrainingError
from gsmodels.models import Recipe
from gsmodels.training.step import Replica, Run, Step, Weights

_building = threading.Lock()


def _backend() -> Any:
    name = keras.backend.backend()
    if name not in ("tensorflow", "jax"):
        raise InputError(f"Training runs on TensorFlow or JAX, not {name}. Set KERAS_BACKEND=tensorflow.")
    return import_module(f"gsmodels.training.engine_{name}")


def resolve_hardware(device: str, precision: str) -> tuple[str, str]:
    """What `auto` means here. On a GPU it is float16 with loss scaling, which every card has."""
    if device != "cpu" and _backend().has_gpu():
        return "gpu", "mixed_float16" if precision == "auto" else precision
    if device == "gpu":
        raise InputError(
            'No GPU was found. Install the CUDA libraries with pip install ".[cuda]", or use --device cpu.'
        )
    return "cpu", "float32" if precision == "auto" else precision


@lru_cache(maxsize=16)
def _cached_engine(recipe: Recipe, shape: tuple[int, int, int], device: str, precision: str) -> Any:
    return _backend().Engine(Step(recipe, recipe.build(*shape, precision), precision), device)


def engine_for(
    recipe: Recipe, genes: int, covariates: int, strata: int, precision: str, device: str = "auto"
) -> Any:
    """The compiled engine of a network of this shape, shared by every fold and seed in the process."""
    with _building:
        return _cached_engine(recipe, (genes, covariates, strata), *resolve_hardware(device, precision))


@dataclass(frozen=True, eq=False)
class Monitor:
    """Held-out rows for each of the first replicas, and a score of their risks to maximise."""

    rows: Sequence[Ints]
    score: Callable[[list[Floats]], float]


def _steps_an_epoch(recipe: Recipe, patients: int) -> int:
    steps = max(recipe.batches, -(-patients // (recipe.max_batch_size or patients)))
    return max(min(steps, patients // 4), 1)


def train(
    engine: Any,
    replicas: Sequence[Replica],
    monitor: Monitor | None = None,
    advance: Callable[[float], None] = lambda _: None,
) -> tuple[list[Weights], int]:
    """Train the replicas in step. Returns their weights at the monitor's best epoch (or the last), and it.

    `advance` is told of progress in shares that add up to 1.
    """
    recipe = engine.step.recipe
    run: Run = engine.start(replicas)
    shufflers = [np.random.default_rng([replica.seed, 1]) for replica in replicas]
    sizes = [len(replica.rows) for replica in replicas]
    # The same for every replica, so that an epoch means the same to each.
    steps = _steps_an_epoch(recipe, min(sizes))
    best_score, best_epoch, best_weights = -np.inf, 0, None
    for epoch in range(1, recipe.epochs + 1):
        orders = (rng.permutation(size) for rng, size in zip(shufflers, sizes, strict=True))
        losses = run.train([order[len(order) % steps :].reshape(steps, -1) for order in orders])
        if not np.isfinite(losses).all():
            raise TrainingError(_diverged(epoch))
        advance(1 / recipe.epochs)
        if monitor is None:
            continue
        if (score := monitor.score(run.risks(monitor.rows))) > best_score:
            best_score, best_epoch, best_weights = score, epoch, run.weights()
        elif epoch - best_epoch >= recipe.patience:
            break
    advance(1 - epoch / recipe.epochs)
    weights = best_weights or run.weights()
    if not all(np.isfinite(weight).all() for own in weights for weight in own):
        raise TrainingError(_diverged(epoch))
    return weights, best_epoch or epoch


def _diverged(epoch: int) -> str:
    return (
        f"The loss stopped being finite in epoch {epoch}. Check that --scale matches the expression values, "
        "try --precision float32, or lower the recipe's learning_rate."
    )
