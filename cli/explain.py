from pathlib import Path
from typing import Any

import click

from .input_options import comma_list, patient_options
from .outputs import named_files
from .predict import HARMONIZE


@click.command("explain", short_help="Split each patient's risk among the genes and covariates.")
@click.argument("model", type=click.Path(path_type=Path))
@click.option(
    "--out", type=click.Path(dir_okay=False, path_type=Path), required=True, help="CSV file to write."
)
@click.option(
    "--top",
    type=click.IntRange(1),
    help="List this many genes for each patient, and add up the others in one row.  [default: all]",
)
@click.option(
    "--samples", metavar="ID,ID", multiple=True, callback=comma_list(), help="Explain only these samples."
)
@click.option(
    "--plot",
    metavar="[FILE]",
    is_flag=False,
    flag_value="",
    help="Draw each patient's waterfall and survival curve: a .pdf with a page each or, for one patient, an "
    ".svg or .png. Without FILE, a PDF named after --out.",
)
@HARMONIZE
@patient_options
def command(
    *,
    model: Path,
    out: Path,
    top: int | None,
    samples: tuple[str, ...],
    plot: str | None,
    harmonize: bool,
    patient_source: dict[str, Any],
) -> None:
    """Write each gene's and covariate's contribution to each patient's risk. They add up to that risk.

    MODEL is a folder that fit wrote, the name of a pretrained model, or a signature's file or folder.
    """
    from gsmodels.console import say
    from gsmodels.fitted.opening import load
    from gsmodels.fitted.queries import select_samples
    from gsmodels.output import check_not_an_input
    from gsmodels.text.messages import counted

    fitted = load(model)
    figure = None if plot is None else Path(plot) if plot else out.with_suffix(".pdf")
    for path in filter(None, (out, figure)):
        check_not_an_input(path, *named_files(), *fitted.files, *patient_source.values())
    fitted, patients = fitted.prepare(patient_source.pop("expression"), harmonize=harmonize, **patient_source)
    patients = select_samples(patients, samples)
    if figure:
        from gsmodels.report import waterfall

        waterfall.check_destination(figure, len(patients), out, named=bool(plot))
    say(*patients.notes, *fitted.cautions)
    explanation = fitted.explain(patients)
    if figure:
        prediction = fitted.predict(patients, waterfall.curve_times(fitted.parts.knots[-1]))
        waterfall.write_waterfalls(explanation, prediction, patients, figure, fitted.schema.time_unit)
    explanation.write(out, top)
    say(f"Explained {counted(len(patients), 'risk')} in {out}{f' and {figure}' if figure else ''}.")
