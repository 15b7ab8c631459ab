from pathlib import Path

import click

from .input_options import TIMES


@click.command("export")
@click.argument("model", type=click.Path(path_type=Path))
@click.option(
    "--times", type=TIMES, help="Times for survival, in the training data's unit.  [default: the model's]"
)
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    required=True,
    help="TF-Serving model folder. Each export adds the next version: 1, 2, ...",
)
def command(model: Path, times: tuple[float, ...] | None, out: Path) -> None:
    """Export a fitted model or a signature file as a SavedModel for TF-Serving."""
    import gsmodels
    from gsmodels.console import quiet_libraries, say

    fitted = gsmodels.load(model)
    fitted.check_times(times)
    say(*fitted.cautions)
    if fitted.no_curves:
        say(f"The SavedModel takes {fitted.schema.input_values}, and gives risks but no survival.")
    with quiet_libraries():
        export = gsmodels.export
    say(f"Wrote the SavedModel to {export(fitted, out, times)}.")
