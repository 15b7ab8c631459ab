"""Rows of an Excel workbook."""

import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from gsmodels.errors import InputError
from gsmodels.readers import limits
from gsmodels.readers.formats.files import reading, unpacked
from gsmodels.text.cells import as_text
from gsmodels.text.messages import a_few


def _rows(sheet: Any) -> Iterator[tuple[int, list[str]]]:
    sheet.reset_dimensions()  # some writers state a wrong size, which would cut the table short
    for number, row in enumerate(sheet.iter_rows(values_only=True), 1):
        yield number, [as_text(value) for value in row]


def _holds_table(sheet: Any) -> bool:
    return sum(sum(map(bool, cells)) > 1 for _, cells in islice(_rows(sheet), 30)) > 1


def _choose_sheet(path: Path, book: Any, title: str) -> Any:
    visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    tables = visible if len(visible) == 1 else list(filter(_holds_table, visible)) or visible[:1]
    named = [sheet for sheet in tables if re.search(title, sheet.title, re.IGNORECASE)]
    if len(named or tables) != 1:
        raise InputError(
            f"{path} has tables on several sheets ({a_few(sheet.title for sheet in tables)}). "
            "Save the one to read as a file of its own."
        )
    return (named or tables)[0]


@contextmanager
def workbook_rows(path: Path, title: str) -> Iterator[Iterator[tuple[int, list[str]]]]:
    """Numbered rows of text from the one sheet with a table, or else the one whose name matches `title`."""
    import openpyxl

    with (
        unpacked(path, limits.MAX_WORKBOOK_BYTES) as stream,
        reading(path, KeyError, SyntaxError, ValueError),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions
        size = sum(member.file_size for member in zipfile.ZipFile(stream).infolist())
        limits.check_limit(path, size, limits.MAX_WORKBOOK_BYTES, "bytes decompressed for a workbook")
        with closing(openpyxl.load_workbook(stream, read_only=True, data_only=True)) as book:
            yield _rows(_choose_sheet(path, book, title))
