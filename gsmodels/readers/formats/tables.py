"""Small tables, held as text so that ids such as `007` and `NA` stay as typed."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from gsmodels.errors import InputError
from gsmodels.readers import limits
from gsmodels.readers.formats.annotated import Annotated
from gsmodels.readers.formats.columns import Columns, FrameColumns
from gsmodels.readers.formats.geo import series_columns
from gsmodels.readers.formats.grid import Grid, is_filler
from gsmodels.readers.formats.opening import Source, open_source
from gsmodels.text.cells import clean_all, name_key, name_keys
from gsmodels.text.messages import a_few, quoted


@dataclass(eq=False)
class Table:
    """Named columns of cleaned text.

    Attributes:
        lines: each row's line in the file, where it has one.
        semicolons: the file's separator was the semicolon.
        describe: where a row or a cell came from, in a table that was rearranged.
    """

    source: str
    names: list[str]
    columns: list[list[str]]
    lines: list[int] | None = None
    semicolons: bool = False
    describe: Callable[[int, int | None], str] | None = None

    @classmethod
    def from_columns(cls, stored: Columns) -> Table:
        """The columns, after the index unless that only counts the rows."""
        limits.check_table(stored.source, stored.rows * len(stored.names), stored.size)
        indices = range(stored.numbered, len(stored.names))
        if not indices:
            raise InputError(f"{stored.source} is empty: it has no columns. Check it.")
        return cls(stored.source, [stored.names[at] for at in indices], list(map(stored.texts, indices)))

    @classmethod
    def from_frame(cls, source: object, frame: pd.DataFrame) -> Table:
        return cls.from_columns(FrameColumns(str(source), frame))

    def __len__(self) -> int:
        return len(self.columns[0])

    @cached_property
    def keys(self) -> list[str]:
        return name_keys(self.names)

    def place(self, row: int, column: int | None = None) -> str:
        if self.describe:
            return self.describe(row, column)
        where = f"{self.source}, line {self.lines[row]}" if self.lines else f"{self.source}, row {row + 1}"
        return where if column is None else f"{where}, column {quoted(self.names[column])}"

    def first_of(self, keys: Iterable[str]) -> int | None:
        """The column with the first of these keys that the table has."""
        return next((self.keys.index(key) for key in keys if key in self.keys), None)

    def find(self, name: str) -> int | None:
        """The column of this name, whatever its letter case and punctuation, or GDC's `table.` before it."""
        key = name_key(name)
        short = name_keys([full.rpartition(".")[2] for full in self.names])
        for wanted, among in (name, self.names), (key, self.keys), (key, short):
            found = [at for at, other in enumerate(among) if other == wanted and other]
            if any(self.columns[at] != self.columns[found[0]] for at in found):
                raise InputError(
                    f"{self.source} has several columns that answer to {quoted(name)} "
                    f"({a_few(self.names[at] for at in found)}). Give the full name, or rename one."
                )
            if found:
                return found[0]
        return None

    def require(self, name: str, purpose: str) -> int:
        if (at := self.find(name)) is None:
            raise InputError(
                f"{self.source} has no column {quoted(name)} ({purpose}). "
                f"Its columns are {a_few(self.names, 30)}."
            )
        return at


def series_table(grid: Grid) -> Table | None:
    """The characteristics of each sample, if the file is a GEO series matrix."""
    columns = series_columns(grid)
    return Table(str(grid.path), list(columns), list(columns.values())) if columns else None


def sample_table(data: Annotated) -> Table:
    return Table.from_frame(data.source, data.samples.rename_axis("sample"))


def _grid_table(grid: Grid) -> Table:
    width = len(grid.header)
    rows, characters = [], 0
    for number, cells in grid.rows:
        characters += len(cells) + len("".join(cells))
        if not is_filler(cells):
            grid.check_width((number, cells), at_least=0)
            rows.append((number, cells[:width]))
        limits.check_table(grid.path, len(rows) * width, characters)
    # Some programs leave off a row's empty last cells. One short row, at the very end, is a cut.
    if grid.separator and len(rows) > 1 and all(len(cells) >= width for _, cells in rows[:-1]):
        grid.check_width(rows[-1], at_least=width)
    columns = [clean_all([cells[at] if at < len(cells) else "" for _, cells in rows]) for at in range(width)]
    used = [at for at in range(width) if grid.header[at] or any(columns[at])]
    names, lines = [grid.header[at] for at in used], [number for number, _ in rows]
    return Table(str(grid.path), names, [columns[at] for at in used], lines, grid.separator == ";")


def load_table(source: Source, role: str = "clinical") -> Table:
    """Read text, a workbook, Parquet, a data frame, an AnnData's `obs` or a GEO series matrix's samples."""
    with open_source(source, role) as opened:
        if isinstance(opened, Grid):
            return series_table(opened) or _grid_table(opened)
        return sample_table(opened) if isinstance(opened, Annotated) else Table.from_columns(opened)
