from pathlib import Path
from typing import Any

import click

from .input_options import TIMES, patient_options
from .outputs import named_files

HARMONIZE = click.option(
    "--harmonize",
    is_flag=True,
    help="Scale each gene within the given samples, for another platform. Risks then only rank them.",
)


@click.command("predict")
@click.argument("model", type=click.Path(path_type=Path))
@click.option(
    "--times", type=TIMES, help="Times for survival, in the training data's unit.  [default: the model's]"
)
@HARMONIZE
@click.option(
    "--out", type=click.Path(dir_okay=False, path_type=Path), required=True, help="CSV file to write."
)
@patient_options
def command(
    model: Path, times: tuple[float, ...] | None, harmonize: bool, out: Path, patient_source: dict[str, Any]
) -> None:
    """Predict risk and survival for new patients.

    MODEL is a folder that fit wrote, the name of a pretrained model, or a signature's file or folder.
    """
    from gsmodels.console import say
    from gsmodels.errors import InputError
    from gsmodels.fitted.opening import load
    from gsmodels.output import check_not_an_input, write_csv

    if times is not None and harmonize:
        raise InputError("--harmonize gives risks alone, so there is no survival at --times. Leave one out.")
    fitted = load(model)
    check_not_an_input(out, *named_files(), *fitted.files, *patient_source.values())
    if fitted.no_curves:
        fitted.check_times(times)
    fitted, patients = fitted.prepare(patient_source.pop("expression"), harmonize=harmonize, **patient_source)
    say(*patients.notes)
    prediction = fitted.predict(patients, times)
    write_csv(prediction.table(), out)
    say(*prediction.notes(), f"Wrote {len(patients):,} predictions to {out}.")
