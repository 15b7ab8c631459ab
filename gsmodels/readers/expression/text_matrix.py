"""Expression tables in text files and workbooks.

A parser that works column by column is slow on 20,000 columns. Here each batch of lines has its labels cut
off and the rest joined, so that Arrow parses one long column whatever the shape.
"""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import islice, repeat
from operator import contains
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gsmodels.arrays import Floats
from gsmodels.data.cohort import Scale
from gsmodels.errors import InputError
from gsmodels.readers import headings, limits
from gsmodels.readers.clinical.outcome_names import outcome_columns
from gsmodels.readers.expression.matrix import Matrix, split_columns
from gsmodels.readers.formats.files import open_lines, plain_name
from gsmodels.readers.formats.grid import Grid, Row, is_filler, split_rows
from gsmodels.readers.formats.tables import Table, series_table
from gsmodels.text.cells import (
    NotANumberError,
    Numbers,
    clean_all,
    is_missing,
    is_number,
    is_text,
    name_key,
    name_keys,
)
from gsmodels.text.ledger import Ledger
from gsmodels.text.messages import quoted

_SERIES_END = "!series_matrix_table_end"
# What quantifiers call the columns of a file with one sample, the one to prefer first.
_MEASURES: dict[str, Scale | None] = {
    **dict.fromkeys(["unstranded", "expectedcount", "rawcount", "numreads", "estcounts"], "counts"),
    **dict.fromkeys(["count", "counts"], "counts"),
    **dict.fromkeys(["tpmunstranded", "tpm", "fpkmunstranded", "fpkm", "normalizedcount"], "tpm"),
    **dict.fromkeys(["fpkmuqunstranded", "strandedfirst", "strandedsecond", "scaledestimate"]),
}


class _Body:
    """Gathers the rows below the header."""

    def __init__(self, grid: Grid, label_at: list[int], value_at: list[int]) -> None:
        self.grid, self.label_at, self.value_at = grid, label_at, value_at
        self.labels: list[list[str]] = [[] for _ in label_at]
        self.line_numbers: list[int] = []
        self.values = bytearray()  # grows in place, where joining batches would double the memory
        self.last_comment = ""
        self._label_characters = 0
        self._numbers = Numbers(semicolons=grid.separator == ";")
        self._last_named = max(at for at, name in enumerate(grid.header) if name)

    def _place(self, line_numbers: Sequence[int]) -> Callable[[int], str]:
        def describe(position: int) -> str:
            row, at = divmod(position, len(self.value_at))
            name = quoted(self.grid.header[self.value_at[at]])
            return f"{self.grid.path}, line {line_numbers[row]}, column {name}"

        return describe

    def _keep(self, line_numbers: Sequence[int], labels: Iterable[Sequence[str]], values: Floats) -> None:
        self.line_numbers += line_numbers
        limits.check_shape(self.grid.path, len(self.line_numbers), len(self.value_at))
        for column, cells in zip(self.labels, labels, strict=True):
            column += clean_all(cells)
            self._label_characters += sum(map(len, cells))
        limits.check_table(self.grid.path, len(self.line_numbers) * len(self.labels), self._label_characters)
        with np.errstate(over="ignore"):  # reported later, as an infinity
            self.values += values.astype(np.float32).data

    def add_rows(self, rows: Iterable[Row]) -> None:
        width = len(self.grid.header)
        kept = []
        for number, cells in rows:
            if is_filler(cells):
                self.last_comment = "".join(cells).strip() or self.last_comment
                continue
            self.grid.check_width((number, cells), at_least=self._last_named + 1 if self.grid.lines else 0)
            kept.append((number, cells + [""] * (width - len(cells))))
        if kept:
            numbers = [number for number, _ in kept]
            texts = [cells[at] for _, cells in kept for at in self.value_at]
            labels = ([cells[at] for _, cells in kept] for at in self.label_at)
            self._keep(numbers, labels, self._numbers.parse(texts, self._place(numbers)))

    def _add_regular(self, first: int, lines: list[str], separator: str) -> bool:
        """Add lines that are all just plain numbers between their labels, or else add nothing."""
        lead, trail = self.value_at[0], len(self.grid.header) - 1 - self.value_at[-1]
        parts = _cut_labels(lines, separator, lead)
        if set(map(len, parts)) != {lead + 1}:
            return False
        *labels, rests = zip(*parts, strict=True)
        if set(map(str.count, rests, repeat(separator))) != {len(self.value_at) + trail - 1}:
            return False
        if trail:
            rests, *after = zip(*(rest.rsplit(separator, trail) for rest in rests), strict=True)
            labels += [tuple(cell.strip(' "') for cell in column) for column in after]
        if not all(map(str.strip, labels[0])) and any(not line.strip(separator + ' "') for line in lines):
            return False
        numbers = range(first, first + len(lines))
        values = self._numbers.plain(separator.join([*rests, ""]), separator, self._place(numbers))
        if values is not None:
            self._keep(numbers, labels, values)
        return values is not None

    def add_lines(self, first: int, lines: list[str], separator: str) -> None:
        if self.value_at[-1] - self.value_at[0] + 1 == len(self.value_at):
            # The last lines of a file are the likeliest to be irregular: an end mark, or empty.
            end = len(lines)
            while end and not lines[end - 1].partition(separator)[2].strip(separator):
                end -= 1
            if self._add_regular(first, lines[:end], separator):
                first, lines = first + end, lines[end:]
        self.add_rows(split_rows(self.grid.path, lines, separator, first))


def _cut_labels(lines: list[str], separator: str, count: int) -> list[list[str]]:
    """Each line's first `count` cells, and then the rest of it. Nothing for a line with stray quotes."""
    if not any(map(contains, lines, repeat('"'))):
        return [line.split(separator, count) for line in lines]
    labels = re.compile(rf'(?:"([^"]*)"|([^"{separator}]*)){separator}' * count)
    return [
        [*(match[at] or match[at + 1] or "" for at in range(1, 2 * count, 2)), line[match.end() :]]
        if (match := labels.match(line))
        else []
        for line in lines
    ]


def _text_columns(rows: list[Row]) -> set[int]:
    """The columns that hold words. Those that begin with two plain numbers need no closer look."""
    odd = set()
    for _, cells in rows[:2]:
        plain = pc.match_substring_regex(pa.array(cells, pa.string()), r"^-?\d+\.?\d*(e-?\d+)?$")
        odd.update(np.flatnonzero(~np.asarray(plain)).tolist())
    return {at for at in odd if is_text([cells[at] for _, cells in rows if at < len(cells)])}


def _is_second_header(cells: list[str], value_at: list[int]) -> bool:
    """Firehose's `signal signal ...`, or a row of units."""
    if value_at[0] < len(cells) and is_number(cells[value_at[0]]):
        return False
    words = [cells[at] for at in value_at if at < len(cells) and not is_missing(cells[at])]
    if not words or any(map(is_number, words)) or any(word.startswith("#") for word in words):
        return False
    return len(words) > 2 or name_key(cells[0]) in headings.ANY_ID | {"", "unit", "units"}


def _supply_header(grid: Grid, sample: str) -> list[Row]:
    """Name the columns of a file without a header, such as HTSeq's. Returns the row that isn't one."""
    corner, names = grid.header[0], list(filter(None, grid.header[1:]))
    if not corner or name_key(corner) in headings.ANY_ID or not names or not all(map(is_number, names)):
        return []
    if names == grid.header[1:2]:
        row, grid.header = (grid.header_line, grid.header), ["gene", sample]
        grid.head.append(row)
        return [row]
    if not all(map(str.isdigit, names)) or len(set(names)) < len(names):
        raise InputError(
            f"{grid.path}, line {grid.header_line}: the first row holds values. "
            "Add a header row that names the samples or genes."
        )
    return []


def _gct_shape(grid: Grid) -> list[int]:
    """The rows and columns that a GCT file declares and, in version 1.3, its counts of annotations."""
    rows = [[cell for cell in cells if cell] for _, cells in grid.preamble if any(cells)]
    if len(rows) < 2 or rows[0] not in (["#1.2"], ["#1.3"]) or not all(map(str.isdecimal, rows[1])):
        return []
    return [*map(int, rows[1]), 0, 0, 0][:4]


def _check_length(path: Path, columns: int) -> None:
    """Count the lines of a file that looks too large, before its values fill the memory."""
    with open_lines(path) as lines:
        rows = -1
        for block in lines:
            rows += sum(len(line) > columns and line[0] not in "#!" for line in block)
            limits.check_shape(path, rows, columns)


def _read_body(grid: Grid, body: _Body, skipped: int) -> None:
    """Read the rows after line `skipped`."""
    columns = len(body.value_at)
    if not (grid.blocks and grid.lines and grid.separator):
        rows = (row for row in grid.rows if row[0] > skipped)
        while batch := list(islice(rows, 1 + 200_000 // columns)):
            body.add_rows(batch)
        return
    counted = False
    for first, lines in grid.blocks:
        if not counted and grid.lines.expected_count * columns > 0.8 * limits.MAX_CELLS:
            _check_length(grid.path, columns)
            counted = True
        start = max(skipped + 1, first)
        body.add_lines(start, lines[start - first :], grid.separator)


def _keep_one_measure(matrix: Matrix, sample: str, scale: Scale | None, ledger: Ledger) -> None:
    """Where the columns are one sample's counts, TPM and so on, keep the one that suits `scale`."""
    keys = name_keys(matrix.columns[:20])
    usable = [key for key, its_scale in _MEASURES.items() if its_scale and key in keys]
    if not usable or not _MEASURES.keys() >= set(keys):
        return
    key = next((key for key in usable if _MEASURES[key] == scale), usable[0])
    at = keys.index(key)
    ledger.note(f"Read one sample's values from the column {quoted(matrix.columns[at])}.")
    matrix.values, matrix.columns = matrix.values[:, [at]], [sample]
    matrix.genes_in, matrix.scale = "rows", _MEASURES[key]


def grid_matrix(grid: Grid, clinical: Collection[str], scale: Scale | None, ledger: Ledger) -> Matrix:
    path = grid.path
    sample = re.sub(r"(?i)(\.(?:[a-z][a-z_-]*\d?))+$", "", plain_name(path).name) or path.name
    first_rows = _supply_header(grid, sample)
    series, gct = series_table(grid), _gct_shape(grid)
    if not grid.head:
        advice = "Download the series' supplementary file of counts." if series else "Save it again."
        raise InputError(f"{path} has a header but no rows of expression values. {advice}")
    skipped = grid.header_line
    if gct:
        limits.check_shape(path, gct[0], gct[1])
        clinical, skipped = grid.header[: 1 + gct[2]], skipped + gct[3]
    head = [row for row in grid.head if row[0] > skipped] or first_rows
    label_at, value_at = split_columns(path, grid.header, _text_columns(head).__contains__, clinical)
    if len(head) > 1 and _is_second_header(head[0][1], value_at):
        skipped = head[0][0]
        ledger.note(f"Skipped line {skipped} of {path.name}, a second header row.")
    body = _Body(grid, label_at, value_at)
    body.add_rows(first_rows)
    names = [grid.header[at] for at in label_at]
    try:
        _read_body(grid, body, skipped)
    except NotANumberError as error:
        if not outcome_columns(names):
            raise
        raise InputError(f"{error} If the column is no gene, delete it.") from error

    values = np.frombuffer(body.values, np.float32).reshape(-1, len(value_at))
    if gct and len(values) < gct[0]:
        raise InputError(
            f"{path} has {len(values):,} rows, but its line 2 promises {gct[0]:,}. "
            "Download it again if it is cut off, or correct that line."
        )
    if series and body.last_comment != _SERIES_END:
        raise InputError(f"{path} is cut off: it doesn't end with {_SERIES_END}. Download it again.")
    matrix = Matrix(
        values=values,
        columns=[grid.header[at] for at in value_at],
        labels=Table(str(path), names, body.labels, body.line_numbers, grid.separator == ";"),
        genes_in="rows" if gct or series or first_rows else None,
        clinical=series,
    )
    _keep_one_measure(matrix, sample, scale, ledger)
    return matrix
