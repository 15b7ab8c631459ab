"""Whose outcomes chose the genes of a list."""

from pathlib import Path

from gsmodels.errors import InputError
from gsmodels.fitted.folder import GENES, METADATA
from gsmodels.fitted.opening import load
from gsmodels.overlap.records import Seen
from gsmodels.readers.formats.tables import load_table


def seen_by_list(path: Path) -> Seen:
    """The patients behind a signature, or behind the gene table in a model's folder. Others don't tell."""
    folder = path.resolve().parent
    try:
        if path.resolve().name == GENES and (folder / METADATA).is_file():
            return load(folder).seen
        if load_table(path).find("coefficient") is not None:
            return load(path).seen
    except InputError:  # some other program's
        pass
    return Seen(complete=False)
