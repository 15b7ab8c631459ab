"""The options that name input files, shared by the commands."""

import functools
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

Command = Callable[..., Any]

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


class _Times(click.ParamType):  # type: ignore[type-arg]
    name = "T1,T2"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if not isinstance(value, str):
            return value
        try:
            times = [float(part) for part in value.split(",")]
        except ValueError:
            self.fail(f"{value!r} is not a list of times. Write it like 365,1095.", param, ctx)
        if not all(math.isfinite(time) and time >= 0 for time in times):
            self.fail(f"Times must be finite and not negative; got {value!r}.", param, ctx)
        return tuple(dict.fromkeys(abs(time) for time in times))


TIMES = _Times()


def comma_list(kind: Any = click.STRING) -> Callable[..., tuple[Any, ...]]:
    """A callback for an option that is given several times, or once with commas."""

    def split(ctx: click.Context, param: click.Parameter, lists: tuple[str, ...]) -> tuple[Any, ...]:
        parts = (part.strip() for text in lists for part in text.split(","))
        return tuple(kind(part, param, ctx) for part in parts if part)

    return split


_PATIENT_OPTIONS: dict[str, dict[str, Any]] = {
    "expression": {
        "type": click.Path(exists=True, path_type=Path),
        "help": "Expression table (genes in rows or in columns), .h5ad file or GDC download folder.",
    },
    "clinical": {"type": _FILE, "help": "Clinical table, one row a patient or sample."},
    "scale": {
        "type": click.Choice(["counts", "tpm", "fpkm", "log", "zscore"], case_sensitive=False),
        "help": "Scale of the expression values.  [default: detected, or a fitted model's]",
    },
    "gene_map": {"type": _FILE, "help": "Table that translates gene ids or probes: id, then gene."},
    "genes_in": {
        "type": click.Choice(["rows", "columns"], case_sensitive=False),
        "help": "Where the expression table has its genes.  [default: found from the ids]",
    },
    "unseen_as_missing": {
        "is_flag": True,
        "help": "Count a covariate's category as missing if the fitted model was not trained on it.",
    },
}

_COHORT_OPTIONS: dict[str, dict[str, Any]] = {
    "dataset": {"metavar": "NAME", "help": "A named data set in place of files; see `gsmodels list`."},
    "time": {"metavar": "COL", "help": "Column of follow-up times.  [default: found by name]"},
    "event": {"metavar": "COL", "help": "Column of events.  [default: found by name]"},
    "event_value": {
        "metavar": "VALUE",
        "multiple": True,
        "callback": comma_list(),
        "help": "What marks an event in that column, such as 2.",
    },
    "censored_value": {
        "metavar": "VALUE",
        "multiple": True,
        "callback": comma_list(),
        "help": "A third status to count as censored, such as a death from another cause.",
    },
    "time_unit": {
        "type": click.Choice(["days", "weeks", "months", "years"], case_sensitive=False),
        "help": "Unit of the time column, where its name doesn't say.",
    },
    "covariates": {
        "metavar": "COL,COL",
        "multiple": True,
        "callback": comma_list(),
        "help": "Clinical columns to use beside the genes.",
    },
    "categorical": {
        "metavar": "COL,COL",
        "multiple": True,
        "callback": comma_list(),
        "help": "Covariates whose numbers are codes for categories, such as a hospital's number.",
    },
    "strata": {"metavar": "COL", "help": "Column whose groups each get their own baseline hazard."},
    "group": {"metavar": "COL", "help": "Column whose related samples stay in one fold."},
    "genes": {"type": _FILE, "help": "List of the only genes to use."},
}


def bundle_options(command: Command, keyword: str, options: dict[str, dict[str, Any]]) -> Command:
    """Add the options to a command, which receives their values as one dictionary."""

    @functools.wraps(command)
    def bundled(*args: Any, **given: Any) -> Any:
        source = {name: given.pop(name) for name in options}
        return command(*args, **given, **{keyword: source})

    for name, settings in reversed(options.items()):
        others = {key: value for key, value in settings.items() if key != "flag"}
        click.option(settings.get("flag", "--" + name.replace("_", "-")), name, **others)(bundled)
    return bundled


def patient_options(command: Command) -> Command:
    """Hand the command `patient_source`, the keywords for `read_patients`."""
    required = {"expression": _PATIENT_OPTIONS["expression"] | {"required": True}}
    return bundle_options(command, "patient_source", _PATIENT_OPTIONS | required)


def cohort_options(command: Command) -> Command:
    """Hand the command `cohort_source`, the keywords for `read_cohort` and `read_cohort_for`."""
    return bundle_options(command, "cohort_source", _PATIENT_OPTIONS | _COHORT_OPTIONS)
