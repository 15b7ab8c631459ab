from pathlib import Path
from typing import Any

import click

from .input_options import cohort_options
from .outputs import named_files


@click.command("genes")
@click.argument("model", type=click.Path(path_type=Path))
@click.option(
    "--out", type=click.Path(dir_okay=False, path_type=Path), required=True, help="CSV file to write."
)
@click.option(
    "--table",
    type=click.Choice(["genes", "pathways", "patients", "strata", "coexpression"], case_sensitive=False),
    default="genes",
    help="genes: all genes, best first. pathways: gene sets that go with survival. patients: each patient's "
    "gene importances. strata: the genes that are important for most of each stratum. coexpression: pairs of "
    "top genes by prognosis. The last three need data.",
)
@click.option(
    "--top",
    type=click.IntRange(1),
    help="Keep only the best so many genes, or pathways.  [default: all; 20 for coexpression]",
)
@click.option(
    "--gene-sets",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="GMT file of the pathways to test.  [default: the hallmark and Reactome sets]",
)
@click.option(
    "--horizon",
    type=click.FloatRange(min=0),
    help="Co-expression compares those dead and alive at this time.  [default: the median time of death]",
)
@click.option("--quartiles", is_flag=True, help="Compare the first and last quarter of the deaths instead.")
@cohort_options
def command(model: Path, out: Path, table: str, cohort_source: dict[str, Any], **options: Any) -> None:
    """List the genes or pathways that matter to a model."""
    from gsmodels.console import say
    from gsmodels.fitted.opening import load
    from gsmodels.fitted.queries import query
    from gsmodels.output import check_not_an_input, write_csv

    fitted = load(model)
    check_not_an_input(out, *named_files(), *fitted.files, *cohort_source.values())
    result = query(fitted, table, cohort_source, **options)
    write_csv(result, out)
    say(f"Wrote {len(result):,} rows to {out}.")
