"""The options that shape a fit, shared by `fit` and `evaluate`."""

import os
from pathlib import Path
from typing import Any

import click

from gsmodels.fitted.options import DEVICES, NORMALIZATIONS, PRECISIONS, PRIORS, RECIPES

from .input_options import Command, bundle_options, comma_list


def _read_source(ctx: click.Context, param: click.Parameter, model: str | None) -> Any:
    import gsmodels

    return model and gsmodels.read_source(model)


def _prior(ctx: click.Context, param: click.Parameter, prior: str) -> str | Path:
    return prior.lower() if prior.lower() in PRIORS else Path(prior)


def _hide_gpus(ctx: click.Context, param: click.Parameter, device: str) -> str:
    """TensorFlow and JAX take most of a card's memory at their first use of it, even just to predict."""
    if device == "cpu":
        os.environ.update(CUDA_VISIBLE_DEVICES="-1", JAX_PLATFORMS="cpu")
    return device


_OPTIONS: dict[str, dict[str, Any]] = {
    "recipe": {
        "type": click.Choice(RECIPES, case_sensitive=False),
        "default": "default",
        "help": "Our training recipe, or the paper's as written.",
    },
    "panel_size": {"type": click.IntRange(min=1), "metavar": "K", "help": "Use exactly K genes."},
    "seed": {"type": click.IntRange(min=0), "default": 0, "metavar": "N", "help": "Seed of all randomness."},
    "resamples": {
        "type": click.IntRange(min=0),
        "default": 0,
        "metavar": "N",
        "help": "Measure each gene's selection frequency on N random halves, in place of the inner folds.",
    },
    "cancer": {
        "metavar": "NAME",
        "help": "Start from what is known of this cancer, such as ovary or OV; see `gsmodels list`.",
    },
    "prior": {
        "metavar": "pancancer|none|FILE",
        "default": "pancancer",
        "callback": _prior,
        "help": "Start from the built-in atlas, or not; or add to it a file that `gsmodels atlas` wrote.",
    },
    "prior_without": {
        "metavar": "A,B",
        "multiple": True,
        "callback": comma_list(),
        "help": "Sources or cancers to leave out of the atlas besides the cohort's own.",
    },
    "source": {
        "flag": "--from",
        "metavar": "MODEL",
        "callback": _read_source,
        "help": "Borrow the genes' effects from a fitted or pretrained model, as far as they help.",
    },
    "normalize": {
        "type": click.Choice(NORMALIZATIONS, case_sensitive=False),
        "default": "none",
        "help": "rank uses each sample's own ranking of the genes, which carries across platforms.",
    },
    "device": {
        "type": click.Choice(DEVICES, case_sensitive=False),
        "default": "auto",
        "callback": _hide_gpus,
        "help": "auto is a GPU where there is one.",
    },
    "precision": {
        "type": click.Choice(PRECISIONS, case_sensitive=False),
        "default": "auto",
        "help": "auto is mixed_float16 on a GPU and float32 on a CPU.",
    },
}


def fit_options(command: Command) -> Command:
    """Hand the command `fit_settings`, the keywords for `FitOptions` other than `model`."""
    return bundle_options(command, "fit_settings", _OPTIONS)
