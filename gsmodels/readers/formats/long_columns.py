"""Some columns of a table with millions of rows: ids as codes, and one column of numbers."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from gsmodels.arrays import Floats, Ints
from gsmodels.readers import limits
from gsmodels.readers.formats.columns import Columns, cell_texts
from gsmodels.readers.formats.files import decompressed
from gsmodels.readers.formats.grid import Grid, is_filler
from gsmodels.readers.formats.opening import open_source
from gsmodels.text.cells import Numbers, clean_all
from gsmodels.text.messages import quoted

_HEAD_ROWS = 40
_BATCH_ROWS = 100_000


@dataclass(frozen=True, eq=False)
class LongColumns:
    """The rows of a long table.

    Attributes:
        ids: by column, each row's code and each code's text, in order of first appearance.
        place: where a row stands.
    """

    source: str
    ids: dict[int, tuple[Ints, list[str]]]
    values: Floats
    place: Callable[[int], str]

    def text(self, column: int, rows: Sequence[int] | Ints) -> list[str]:
        codes, texts = self.ids[column]
        return [texts[code] for code in codes[rows]]


def first_cells(opened: Grid | Columns) -> list[list[str]]:
    """Each column's first cells."""
    if isinstance(opened, Grid):
        return [
            [cells[at] for _, cells in opened.head if at < len(cells)] for at in range(len(opened.header))
        ]
    return [cell_texts(opened.series(at, _HEAD_ROWS)) for at in range(len(opened.names))]


def _coded(column: pd.Series) -> tuple[Ints, list[str]]:
    codes, distinct = pd.factorize(column, use_na_sentinel=False)
    merged, texts = pd.factorize(pd.Index(cell_texts(distinct), dtype=object))  # cleaning may make two one
    return merged[codes], texts.tolist()


def _parsed_batches(grid: Grid, columns: list[int]) -> Iterator[tuple[Ints, list[pa.Array]]]:
    """Line numbers and cells from Arrow's parser, which fails on any line of another width."""
    names, line = [str(at) for at in range(len(grid.header))], grid.head[0][0]
    wanted = [names[at] for at in columns]
    with decompressed(grid.path) as (_, content):
        for batch in arrow_csv.open_csv(
            content,
            arrow_csv.ReadOptions(use_threads=False, skip_rows=line - 1, column_names=names),
            arrow_csv.ParseOptions(delimiter=grid.separator, ignore_empty_lines=False),
            arrow_csv.ConvertOptions(include_columns=wanted, column_types=dict.fromkeys(wanted, pa.string())),
        ):
            yield np.arange(line, line + len(batch)), batch.columns
            line += len(batch)


def _row_batches(grid: Grid, columns: list[int]) -> Iterator[tuple[Ints, list[pa.Array]]]:
    """The same, row by row, for a sheet or an irregular file. `grid` itself stays unread."""
    with open_source(grid.path, "expression") as again:
        assert isinstance(again, Grid)
        rows = (row for row in again.rows if not is_filler(row[1]))
        while batch := list(islice(rows, _BATCH_ROWS)):
            for row in batch:
                again.check_width(row, at_least=max(columns) + 1 if again.lines else 0)
            cells = ([row[at] if at < len(row) else "" for _, row in batch] for at in columns)
            yield np.array([line for line, _ in batch]), [pa.array(clean_all(part)) for part in cells]


def _from_batches(
    grid: Grid, batches: Iterator[tuple[Ints, list[pa.Array]]], ids: list[int], value: int
) -> LongColumns:
    numbers, rows = Numbers(semicolons=grid.separator == ";"), 0
    lines, values, coded = [], [], []
    for numbered, arrays in batches:
        filled = np.logical_or.reduce([np.asarray(pc.binary_length(array)) > 0 for array in arrays])
        *labels, cells = arrays if filled.all() else (array.filter(filled) for array in arrays)
        lines.append(numbered[filled].astype(np.int32))

        def place(row: int) -> str:
            return f"{grid.path}, line {lines[-1][row]}, column {quoted(grid.header[value])}"

        joined = pc.binary_join(pa.ListArray.from_arrays([0, len(cells)], cells), "\n")[0].as_py()
        parsed = numbers.plain(joined + "\n", "\n", place)
        if parsed is None or len(parsed) != len(cells):
            parsed = numbers.parse(cells.to_pylist(), place)
        with np.errstate(over="ignore"):  # reported later, as an infinity
            values.append(parsed.astype(np.float32))
        coded.append([array.dictionary_encode() for array in labels])
        rows += len(cells)
        limits.check_limit(grid.path, rows, limits.MAX_LONG_ROWS, "rows for a long table")
    columns = (pa.chunked_array(parts).to_pandas() for parts in zip(*coded, strict=True))
    every_line = np.concatenate(lines)
    return LongColumns(
        str(grid.path),
        dict(zip(ids, map(_coded, columns), strict=True)),
        np.concatenate(values),
        lambda row: f"{grid.path}, line {every_line[row]}",
    )


def read_long_columns(opened: Grid | Columns, ids: list[int], value: int) -> LongColumns:
    """The columns at `ids` and the numbers at `value`."""
    if isinstance(opened, Grid):
        if opened.separator not in (None, " "):
            with suppress(pa.ArrowInvalid):
                return _from_batches(opened, _parsed_batches(opened, [*ids, value]), ids, value)
        return _from_batches(opened, _row_batches(opened, [*ids, value]), ids, value)
    limits.check_limit(opened.source, opened.rows, limits.MAX_LONG_ROWS, "rows for a long table")

    def place(row: int) -> str:
        return f"{opened.source}, row {row + 1}"

    if opened.is_numeric(value):
        values = opened.numbers([value])[0]
    else:
        values = Numbers().parse(opened.texts(value), place)
    return LongColumns(opened.source, {at: _coded(opened.series(at)) for at in ids}, values, place)
