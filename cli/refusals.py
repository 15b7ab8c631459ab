"""Refusing an option that `fit` or `evaluate` would ignore."""

from collections.abc import Collection
from typing import Any

import click
from click.core import ParameterSource

# Values that ask for nothing, or for what happens anyway.
_HARMLESS = {
    "recipe": "default",
    "normalize": "none",
    "device": "cpu",
    "precision": "float32",
    "resamples": 0,
    "prior": "none",
}


def refuse(names: Collection[str], reason: str) -> None:
    """Stop if the user gave any of these options."""
    ctx = click.get_current_context()
    for param in ctx.command.params:
        if param.name in names and ctx.get_parameter_source(param.name) is not ParameterSource.DEFAULT:
            if param.name in _HARMLESS and ctx.params[param.name] in (_HARMLESS[param.name], "auto"):
                continue
            raise click.UsageError(f"{param.opts[0]} {reason}. Leave out {param.opts[0]}.")


def refuse_beside_list() -> None:
    refuse({"expression", "clinical", "dataset"}, "gives one cohort, and --cohorts lists them all")


def refuse_network_options(*, hardware: bool = True) -> None:
    refuse(
        {"recipe", *(("device", "precision") if hardware else ())}, "is for networks, and --model names none"
    )


def refuse_unused_prior(fit_settings: dict[str, Any]) -> None:
    if fit_settings.get("prior") == "none":
        refuse({"prior_without"}, "leaves sources out of the atlas, and --prior none turns it off")


def refuse_unseen_as_missing() -> None:
    refuse({"unseen_as_missing"}, "is for a fitted MODEL's categories, and there is none")
