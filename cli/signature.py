from pathlib import Path
from typing import Any

import click

from .input_options import TIMES
from .outputs import reserve


def _units(ctx: click.Context, param: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    units = {name.strip(): unit.strip() for name, _, unit in (text.partition("=") for text in given)}
    if not all(units.values()):
        raise click.BadParameter("write NAME=UNIT, as in age=years.")
    return units


@click.command("signature", short_help="Write a model as a formula, with a nomogram and a calculator.")
@click.argument("model", type=click.Path(path_type=Path))
@click.option(
    "--times", type=TIMES, help="Times for survival, in the training data's unit.  [default: the model's]"
)
@click.option("--cancer", default="", help="The cancer, in words, for the calculator and README.")
@click.option("--platform", default="", help="The platform that measured the genes, likewise.")
@click.option(
    "--unit",
    "units",
    metavar="NAME=UNIT",
    multiple=True,
    callback=_units,
    help="A covariate's unit, as in age=years, or that of all the genes, as in 'genes=log2(1 + TPM)'.",
)
@click.option("--out", type=click.Path(path_type=Path), required=True, help="Folder to write to.")
@click.option("--overwrite", is_flag=True, help="Replace an earlier signature in that folder.")
def command(model: Path, times: tuple[float, ...] | None, out: Path, overwrite: bool, **facts: Any) -> None:
    """Write a model as plain tables, with a nomogram, a worked example and an HTML calculator.

    A linear model's formula is exact. For any other it is the closest linear score, which is refused if it
    is a poor likeness.
    """
    from gsmodels.console import say
    from gsmodels.fitted.opening import load
    from gsmodels.report.signature_folder import check_destination, described, likeness, write_signature

    fitted = load(model)
    check_destination(output := reserve(out, overwrite, fitted.files))
    signature = described(fitted.signature(times), **facts)
    write_signature(signature, output)
    say(*likeness(signature), f"Wrote the signature to {out}. Start with {out / 'README.md'}.")
