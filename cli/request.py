from pathlib import Path
from typing import Any

import click

from .input_options import patient_options


@click.command("request")
@click.argument("model", type=click.Path(path_type=Path))
@click.option(
    "--explain", is_flag=True, help="Ask for each patient's gene importances, in place of survival."
)
@patient_options
def command(model: Path, explain: bool, patient_source: dict[str, Any]) -> None:
    """Print a TF-Serving request body for these patients."""
    import json

    from gsmodels.console import say
    from gsmodels.fitted.opening import load
    from gsmodels.readers.read import read_patients
    from gsmodels.serving.request import request_body, signature_for

    fitted = load(model)
    patients = read_patients(fitted.schema, **patient_source)
    say(*patients.notes, f"The answers will be in this order: {', '.join(patients.samples)}.")
    signature = signature_for(fitted, patients, explain=explain)
    body = request_body(fitted.schema, patients, signature)
    click.echo(json.dumps(body, separators=(",", ":")))
