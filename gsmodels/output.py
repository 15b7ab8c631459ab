"""Writing results so that a failed or interrupted run leaves earlier output as it was."""

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from gsmodels.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

_STAGING = ".gsmodels-"
# What a spreadsheet would run as a formula, and text that already looks like our escape for it.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def check_output_folder(folder: Path, *, overwrite: bool, marker: str) -> None:
    """Refuse a folder with contents, unless `overwrite` is set and its `marker` file shows it is ours."""
    if not folder.exists():
        return
    if not folder.is_dir():
        raise InputError(f"{folder} is a file; the output needs a folder. Choose another --out.")
    if all(entry.name.startswith(_STAGING) for entry in folder.iterdir()):
        return
    if not (folder / marker).is_file():
        raise InputError(f"{folder} holds other files (it has no {marker}). Choose another --out.")
    if not overwrite:
        raise InputError(f"{folder} already exists. Choose another --out, or add --overwrite to replace it.")


def check_not_an_input(output: Path, *inputs: object) -> None:
    """Refuse to write over an input file, or over a file inside an input folder."""
    for source in inputs:
        if isinstance(source, Path) and output.exists() and output.resolve().is_relative_to(source.resolve()):
            raise InputError(f"{output} is an input of this command. Choose another --out.")


@contextmanager
def staging_beside(target: Path) -> Iterator[Path]:
    """Yield a hidden scratch folder from which a rename to `target` is atomic."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=_STAGING) as staging:
        yield Path(staging)


@contextmanager
def atomic_folder(folder: Path, *, owned: tuple[str, ...] = ()) -> Iterator[Path]:
    """Yield an empty folder whose contents become those of `folder` once the block succeeds.

    An existing `folder` stays where it is, as it may be a mount or a working directory, and keeps what a user
    has put there. `owned` names what an earlier run may have written, which goes even if this run lacks it.
    """
    existed = folder.exists()
    with staging_beside(folder / "entry" if existed else folder) as staging:
        new, old = staging / "new", staging / "old"
        new.mkdir()
        old.mkdir()
        yield new
        if not existed:
            new.rename(folder)
            return
        written = sorted(entry.name for entry in new.iterdir())
        moves = [(folder / name, old / name) for name in {*owned, *written} if os.path.lexists(folder / name)]
        moves += [(new / name, folder / name) for name in written]
        with ExitStack() as undo:
            for source, target in moves:
                undo.callback(_move_back, source, target)
                source.rename(target)
            undo.pop_all()


def _move_back(source: Path, target: Path) -> None:
    if not os.path.lexists(source):
        target.rename(source)


@contextmanager
def atomic_file(path: Path) -> Iterator[Path]:
    """Yield a path to write, which takes the place of `path` once the block succeeds."""
    if path.is_dir():
        raise InputError(f"{path} is a folder; the output needs a file name.")
    path = path.resolve()
    with staging_beside(path) as staging:
        yield staging / path.name
        (staging / path.name).replace(path)


def escape_cell(value: object) -> object:
    """Put an apostrophe before text that a spreadsheet would take for a formula."""
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def unescape_cell(text: str) -> str:
    """Undo `escape_cell`."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def csv_text(table: pd.DataFrame) -> str:
    """The table as CSV, without its index, and with names that stay text in a spreadsheet."""
    text_columns = table.select_dtypes(exclude=["number", "bool"]).columns
    safe = table.assign(**{name: table[name].map(escape_cell) for name in text_columns})
    return str(safe.rename(columns=escape_cell).to_csv(index=False, lineterminator="\n"))


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write `csv_text(table)` to `path`, whole or not at all."""
    with atomic_file(path) as staged:
        staged.write_text(csv_text(table), encoding="utf-8")
