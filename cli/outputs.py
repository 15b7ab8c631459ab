"""Where the running command writes, and what it must not write over."""

import os
from collections.abc import Iterable
from pathlib import Path

import click

from gsmodels.output import Output


def named_files() -> list[Path]:
    """Every file that an argument or option names, but for the outputs."""
    given = [
        value for name, value in click.get_current_context().params.items() if name not in ("out", "plot")
    ]
    values = (each for value in given for each in (value if isinstance(value, tuple | list) else [value]))
    return [Path(value) for value in values if isinstance(value, str | Path) and os.path.isfile(value)]  # noqa: PTH113


def reserve(folder: Path, overwrite: bool, also_read: Iterable[object] = ()) -> Output:
    """The command's output folder, which no other run can take until the command ends."""
    inputs = (*named_files(), *(path for path in also_read if isinstance(path, Path)))
    return click.get_current_context().with_resource(Output(folder, inputs, overwrite).reserved())
