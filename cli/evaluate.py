from pathlib import Path
from typing import Any

import click

from gsmodels.registry import ATLAS_SUFFIX, DEFAULT_MODEL, NETWORKS, PRIOR_MODEL

from .fit_options import fit_options
from .input_options import TIMES, cohort_options, comma_list
from .list_options import list_options
from .outputs import reserve
from .refusals import (
    refuse,
    refuse_beside_list,
    refuse_network_options,
    refuse_unseen_as_missing,
    refuse_unused_prior,
)
from .run_options import RecordedCommand, run_options

_OF_FOLDS = {"folds", "repeats", "splits", "extended", "panel_sizes"}
_COLUMNS: dict[str, Any] = {"metavar": "COL,COL", "multiple": True, "callback": comma_list()}


def _refuse_ignored(fitted: tuple[str, ...], fit_settings: dict[str, Any], plan: dict[str, Any]) -> None:
    if plan["cohorts"]:
        refuse_beside_list()
    if fitted:
        refitting = {*_OF_FOLDS, *fit_settings, "models", "baselines", "measured_in", "dask"} - {"seed"}
        refuse(refitting, f"is for cross-validation, and {fitted[0]} is already fitted")
        return
    refuse_unseen_as_missing()
    if plan["cohorts"]:
        refuse(
            {*_OF_FOLDS, "resamples"}, "is for folds of one cohort, and --cohorts leaves out whole cohorts"
        )
    else:
        refuse({"harmonize"}, "scales a new cohort for a fitted MODEL, and cross-validation has neither")
    refuse_unused_prior(fit_settings)
    if plan["splits"]:
        refuse({"folds", "repeats"}, "draws folds, and --splits gives them")
    named, every = set(plan["models"]), plan["baselines"] == "all"
    if not named & set(NETWORKS):
        refuse_network_options(hardware=not every)
        refuse({"source", "normalize"}, "is for networks, and --model names none")
        if plan["baselines"] == "none" and not any(
            n == PRIOR_MODEL or n.endswith(ATLAS_SUFFIX) for n in named
        ):
            refuse({"prior", "prior_without"}, "sets the atlas, which none of these models uses")
    if not named & {*NETWORKS, "coxnet"}:
        selecting = {"extended", "panel_sizes", "resamples", *([] if every else ["panel_size"])}
        refuse(selecting, "is for models that select genes, and --model names none")


@click.command(
    "evaluate", cls=RecordedCommand, short_help="Score models on held-out patients, and write a report."
)
@click.argument("fitted", metavar="[MODEL]...", nargs=-1)
@cohort_options
@list_options
@click.option("--adjust", help="Clinical columns to adjust the hazard ratios for.", **_COLUMNS)
@click.option("--subgroups", help="Clinical columns to divide the patients by.", **_COLUMNS)
@click.option("--harmonize", is_flag=True, help="Scale each gene within the cohort: ranks, but no curves.")
@click.option(
    "--model",
    "models",
    metavar="A,B",
    multiple=True,
    default=[DEFAULT_MODEL],
    callback=comma_list(),
    help="Networks and baselines to cross-validate; see `gsmodels list`.",
)
@click.option(
    "--baselines",
    type=click.Choice(["yardsticks", "all", "none"]),
    default="yardsticks",
    help="What runs beside them. Yardsticks: kaplan-meier, ridge-cox, the atlas's score and, with "
    "covariates, clinical-cox.",
)
@fit_options
@click.option("--folds", type=click.IntRange(2), default=5, help="Folds in a repeat.")
@click.option("--repeats", type=click.IntRange(1), default=3, help="Times to draw the folds.")
@click.option(
    "--splits",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Your own folds: a table of sample, repeat, fold.",
)
@click.option("--times", type=TIMES, help="Times to score.  [default: 1, 3 and 5 years, or event quartiles]")
@click.option("--extended", is_flag=True, help="Refit for the genes' stability and the panel-size curve.")
@click.option(
    "--panel-sizes",
    metavar="K,K",
    multiple=True,
    callback=comma_list(click.IntRange(1)),
    help="Draw the panel-size curve at these sizes.",
)
@click.option("--no-report", is_flag=True, help="Write the tables alone.")
@run_options
@click.pass_context
def command(
    ctx: click.Context,
    /,
    *,
    fitted: tuple[str, ...],
    cohort_source: dict[str, Any],
    fit_settings: dict[str, Any],
    no_report: bool,
    out: Path,
    overwrite: bool,
    **plan: Any,
) -> None:
    """Score each fitted MODEL on other cohorts or, without one, cross-validate the models of --model.

    With --cohorts and no MODEL, each cohort is left out of training in turn. An interrupted cross-validation
    resumes from its finished fits when the same command is run again.
    """
    _refuse_ignored(fitted, fit_settings, plan)

    from gsmodels.console import say
    from gsmodels.evaluation.from_files import Request
    from gsmodels.evaluation.runner import Runner
    from gsmodels.fitted.options import FitOptions
    from gsmodels.report.folder import EVALUATION, summary_text, write_evaluation

    options, workers = FitOptions(**fit_settings), (plan.pop("jobs"), plan.pop("dask"))
    folds = {name: plan.pop(name) for name in _OF_FOLDS}
    request = Request(fitted=fitted, source=cohort_source, folds=folds, **plan)
    inputs = request.inputs()
    output = reserve(out, overwrite, [*inputs, *(options.source.files if options.source else ())])
    with EVALUATION.resumable(output) as checkpoints:
        result = request.run(options, Runner(*workers, checkpoints, progress=True))
        how: dict[str, Any] = {"report": not no_report, "command": ctx.meta["command"], "inputs": inputs}
        write_evaluation(result, output, kinds=request.kinds, **how)
    say(f"Wrote {out if no_report else out / 'report.html'}.")
    click.echo(summary_text(result))
