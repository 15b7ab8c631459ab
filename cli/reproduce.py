from pathlib import Path
from typing import Any

import click

from .input_options import cohort_options, comma_list
from .outputs import reserve
from .run_options import RecordedCommand, run_options

_SEED = click.option("--seed", type=click.IntRange(0), default=0, help="Seed of the splits and the fits.")


@click.group("reproduce", short_help="Run a paper's protocol, and print our figures beside the paper's.")
def command() -> None:
    """Run a paper's protocol on a cohort, and print our figures beside the paper's.

    An interrupted run resumes from its finished splits when the same command is run again.
    """


def _reproduce(
    protocol: Any,
    *,
    cohort_source: dict[str, Any],
    seed: int,
    jobs: int | None,
    dask: str | None,
    out: Path,
    overwrite: bool,
    panel_size: int | None = None,
    **plan: Any,
) -> None:
    from gsmodels.console import say
    from gsmodels.evaluation.runner import Runner
    from gsmodels.fitted.options import FitOptions
    from gsmodels.papers.report import REPRODUCTION, comparison_text, write_reproduction
    from gsmodels.readers.read import read_cohort
    from gsmodels.report.folder import run_record

    with REPRODUCTION.resumable(output := reserve(out, overwrite)) as checkpoints:
        cohort = read_cohort(**cohort_source)
        say(*cohort.notes)
        options = FitOptions(seed=seed, panel_size=panel_size)
        runner = Runner(jobs, dask, checkpoints, progress=True)
        reproduction = protocol(cohort, options, runner=runner, **plan)
        line = click.get_current_context().meta["command"]
        write_reproduction(
            reproduction, output, run_record({"the cohort": cohort}, seed, line, cohort_source.values())
        )
    say(*reproduction.notes, f"Wrote {out}.")
    click.echo(comparison_text(reproduction))


@command.command(
    "gaenet", cls=RecordedCommand, short_help="GAENET's comparison, ablations, ensembles and genes."
)
@cohort_options
@click.option("--repeats", type=click.IntRange(2), default=30, help="Random 80/20 splits.")
@click.option(
    "--ablation-repeats",
    type=click.IntRange(2),
    help="How many of them the ablations and ensemble sizes use.  [default: all]",
)
@click.option(
    "--ensemble-sizes",
    metavar="N,N",
    multiple=True,
    default=["2,3,5"],
    callback=comma_list(click.IntRange(1)),
    help="Sizes to try beside 1 and 10.",
)
@_SEED
@run_options
def gaenet(**arguments: Any) -> None:
    """GAENET against ridge, SVM, forest and Coxnet on the deaths; its ablations, ensemble sizes and genes."""
    if (arguments["ablation_repeats"] or 0) > arguments["repeats"]:
        raise click.UsageError("--ablation-repeats takes some of the --repeats, so it cannot be larger.")

    from gsmodels.papers.gaenet import reproduce_gaenet

    _reproduce(reproduce_gaenet, **arguments)


@command.command(
    "gene-selection", cls=RecordedCommand, short_help="Tables I and II: sparse-NMTLR and GIL by cancer type."
)
@cohort_options
@click.option("--repeats", type=click.IntRange(2), default=5, help="Random 75/12.5/12.5 splits.")
@click.option("--panel-size", type=click.IntRange(1), help="Genes selected for Table I.  [default: 164]")
@_SEED
@run_options
def gene_selection(cohort_source: dict[str, Any], **arguments: Any) -> None:
    """Tables I and II, on the cancer types present.

    --strata names the column of cancer types, by default cancer_type. --covariates names the clinical
    features of Table II.
    """
    from gsmodels.papers.selection import reproduce_selection

    source = cohort_source | {"strata": cohort_source["strata"] or "cancer_type"}
    _reproduce(reproduce_selection, cohort_source=source, **arguments)
