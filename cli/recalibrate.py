from pathlib import Path
from typing import Any

import click

from .input_options import cohort_options
from .outputs import reserve


@click.command("recalibrate", short_help="Fit a model's curves to another platform.")
@click.argument("model", type=click.Path(path_type=Path))
@click.option(
    "--out", type=click.Path(path_type=Path), required=True, help="Folder to write the new model to."
)
@click.option("--overwrite", is_flag=True, help="Replace an earlier model in that folder.")
@cohort_options
def command(model: Path, out: Path, overwrite: bool, cohort_source: dict[str, Any]) -> None:
    """Fit a model's scaling and curves to another platform, from local patients with follow-up.

    MODEL may also be a signature file, which has no curves until then.
    """
    import gsmodels
    from gsmodels.console import say
    from gsmodels.fitted import folder

    fitted = gsmodels.load(model)
    folder.check_destination(output := reserve(out, overwrite, fitted.files))
    cohort = gsmodels.read_cohort_for(fitted.schema, own_scale=True, **cohort_source)
    say(*cohort.notes, *fitted.cautions)
    recalibrated = gsmodels.recalibrate(fitted, cohort)
    recalibrated.save(output)
    say(*recalibrated.sample_notes, *recalibrated.notes, f"Wrote the model to {out}.")
