"""GMT files, for `--gene-sets`."""

import csv
from itertools import chain
from pathlib import Path

from gsmodels.data.gene_ids import plain_ids, undo_dates
from gsmodels.errors import InputError
from gsmodels.readers.formats.files import format_of, open_lines, plain_name
from gsmodels.reference.gene_sets import GeneSet
from gsmodels.text.cells import clean_all
from gsmodels.text.messages import quoted

_LAYOUT = "A GMT file has one set a line: its name, a description, then its genes, with tabs between them."


def _rows(path: Path) -> list[tuple[int, list[str]]]:
    """Each line's number and cells. A file that a spreadsheet saved may have commas or semicolons."""
    if format_of(path) != "text":
        raise InputError(f"{path} is not a text file. {_LAYOUT}")
    with open_lines(path) as blocks:
        lines = [
            (number, line)
            for number, line in enumerate(chain.from_iterable(blocks), 1)
            if line.strip(" \t,;") and not line.lstrip(' "').startswith("#") and not line.startswith("sep=")
        ]
    separator = max("\t,;", key=lambda mark: sum(line.count(mark) for _, line in lines))
    try:
        return [(number, clean_all(next(csv.reader([line], delimiter=separator)))) for number, line in lines]
    except csv.Error as error:
        raise InputError(f"{path} cannot be read ({error}). {_LAYOUT}") from error


def read_gene_sets(path: str | Path) -> tuple[GeneSet, ...]:
    """The sets of a GMT file, which may be compressed. Their collection is the file's name.

    Args:
        path: one set a line: its name, a description, then its genes, with tabs between them.

    Example:
        >>> _ = Path("mine.gmt").write_text("growth\\tfrom a paper\\tMKI67\\tTOP2A\\n")
        >>> read_gene_sets("mine.gmt")
        (GeneSet(name='growth', collection='mine', genes=('MKI67', 'TOP2A')),)
    """
    path = Path(path)
    sets: dict[str, GeneSet] = {}
    for number, (name, *cells) in _rows(path):
        genes = tuple(dict.fromkeys(filter(None, undo_dates(plain_ids(cells[1:] or [""]))[0])))
        if not (name and genes):
            raise InputError(f"{path}, line {number} has no {'genes' if name else 'name'}. {_LAYOUT}")
        if set(sets.setdefault(name, GeneSet(name, plain_name(path).stem, genes)).genes) != set(genes):
            raise InputError(f"{path}, line {number}: an earlier set is called {quoted(name)}. Rename one.")
    if not sets:
        raise InputError(f"{path} has no gene sets. {_LAYOUT}")
    return tuple(sets.values())
