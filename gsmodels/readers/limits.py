"""How much input is accepted. All of TCGA is about 11,000 samples by 60,000 genes."""

from gsmodels.errors import InputError

MAX_GENES = 250_000
MAX_SAMPLES = 100_000
MAX_CELLS = 1_000_000_000
MAX_BYTES = 20_000_000_000  # decompressed
MAX_LINE_CHARACTERS = 16_000_000
MAX_LINES = 2_000_000
MAX_LONG_ROWS = 200_000_000  # of a table with a row for each sample and gene
# These are held as Python text, at some 60 bytes a cell.
MAX_TABLE_CELLS = 20_000_000
MAX_TABLE_CHARACTERS = 200_000_000
MAX_WORKBOOK_BYTES = 1_000_000_000  # decompressed

MIN_PATIENTS = 10


def check_limit(source: object, count: int, limit: int, what: str) -> None:
    if count > limit:
        raise InputError(f"{source} is past the limit of {limit:,} {what}. Use a part of it.")


def check_table(source: object, cells: int, characters: int) -> None:
    """Refuse more text than is safe to hold as Python strings."""
    check_limit(source, cells, MAX_TABLE_CELLS, "cells for a text table")
    check_limit(source, characters, MAX_TABLE_CHARACTERS, "characters for a text table")


def check_shape(source: object, rows: int, columns: int) -> None:
    """Refuse a matrix that is too large whichever way round it is."""
    check_limit(source, max(rows, columns), MAX_GENES, f"genes and {MAX_SAMPLES:,} samples")
    check_limit(source, rows * columns, MAX_CELLS, "values")
