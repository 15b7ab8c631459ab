"""Finding the table in a text file or a sheet: its separator, its header and its rows."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from gsmodels.errors import InputError
from gsmodels.readers import headings, limits
from gsmodels.readers.formats.files import Lines
from gsmodels.text.cells import clean_all, is_number, name_keys

Row = tuple[int, list[str]]  # a line number and that line's cells

_HEAD_ROWS = 40
_COMMENT = ("#", "!", '"!', "```", "sep=")


def is_filler(cells: list[str]) -> bool:
    """Whether a row is empty, or a comment and nothing else."""
    return not any(map(str.strip, cells[1:])) and (
        not cells or not cells[0].strip() or cells[0].startswith(_COMMENT)
    )


def split_rows(path: Path, lines: Iterable[str], separator: str, first: int) -> Iterator[Row]:
    """The cells of each row, where `first` is the number of the first line."""
    reader = csv.reader((line + "\n" for line in lines), delimiter=separator, skipinitialspace=True)
    number = first
    try:
        for cells in reader:
            spans_lines = first + reader.line_num > number + 1
            if spans_lines and any("\n" in cell and cell.count(separator) >= len(cells) for cell in cells):
                raise csv.Error
            yield number, cells
            number = first + reader.line_num
    except csv.Error as error:
        raise InputError(
            f"{path}, line {number}: a cell runs on, as after a quotation mark that is never closed. "
            "Correct the line."
        ) from error


def _separator(lines: list[str]) -> str:
    """The separator that most of the text has. Long lines weigh more than titles."""
    bare = [re.sub(r'"[^"]*"', "q", line).strip(" ") for line in lines]
    weights: dict[str, Counter[int]] = {separator: Counter() for separator in "\t;, "}
    for line in bare:
        for separator, weight in weights.items():
            if count := line.count(separator):
                weight[count] += len(line)
    common = [separator for separator in weights if 2 * weights[separator].total() > sum(map(len, bare))]
    if common[:2] == [";", ","]:
        return max(";,", key=lambda separator: max(weights[separator].values()))
    return common[0] if common else "\t"


def _has_numbers(cells: list[str]) -> bool:
    return any(map(is_number, cells[1:]))


def _filled(cells: list[str]) -> int:
    return len(cells) - cells.count("")


def _header_place(head: list[Row]) -> int:
    """Which of the first rows names the columns, below any titles, export details and group names."""
    rows = {at: cells for at, (_, cells) in enumerate(head) if any(cells) and not _is_comment(cells)}
    width = max(map(_filled, rows.values()))
    full = [at for at, cells in rows.items() if _filled(cells) >= max(width - 1, min(width, 2))]
    for at in full:
        cells = rows[at]
        numbers = sum(map(is_number, cells[1:10]))
        if headings.ANY_ID.intersection(name_keys(cells[:1] if numbers else cells[:3] + cells[-1:])):
            return at
        if numbers > 1:
            break  # the values have begun
    varied = [at for at, cells in rows.items() if 2 * len(set(cells) - {""}) > width]
    first = min(full + varied)
    if first and _has_numbers(rows[first]):
        # Above the values may be a header that starts with #, or R's one name for one column.
        above = head[first - 1][1]
        if len(above) == width and not any(above[:2]) and above[-1].endswith(" %"):
            return first - 1  # R names only the limits in cbind(coef(fit), confint(fit))
        if _filled(above) >= max(width - 1, 1) and not _has_numbers(above):
            return first - 1 if _is_comment(above) == (_filled(above) > 1) else first
    return first


def _is_comment(cells: list[str]) -> bool:
    return bool(cells) and cells[0].startswith(_COMMENT)


def _lacks_corner(header: list[str], below: list[Row]) -> bool:
    """R's write.table names no column for the row names."""
    longer = [cells for _, cells in below if len(cells) == len(header) + 1]
    unnamed = max(at for at, name in enumerate(header, 1) if name)
    if 2 * len(longer) <= len(below) or not any(cells[unnamed] for cells in longer):
        return False
    ids_come_first = not is_number(longer[0][0]) and is_number(longer[0][1])
    return not (ids_come_first and name_keys(header[:1])[0] in headings.ANY_ID)


@dataclass
class Grid:
    """An open table, to be read once through `rows` or, for a text file, `blocks`.

    Attributes:
        preamble: the rows above the header.
        head: the first rows below it, cleaned, for telling what the columns hold.
        blocks: the lines below the header, each batch with the number of its first line.
    """

    path: Path
    preamble: list[Row]
    header_line: int
    header: list[str]
    head: list[Row]
    rows: Iterator[Row]
    separator: str | None = None
    blocks: Iterator[tuple[int, list[str]]] | None = None
    lines: Lines | None = None

    def check_width(self, row: Row, *, at_least: int) -> None:
        number, cells = row
        width = len(self.header)
        if len(cells) < at_least or any(map(str.strip, cells[width:])):
            cause = "Is the file cut off?" if len(cells) < width else "Is a separator inside a cell?"
            raise InputError(
                f"{self.path}, line {number}: {len(cells):,} cells where the header (line "
                f"{self.header_line}) has {width:,}. {cause} Correct the line or save the file again."
            )


def _lay_out(path: Path, head: list[Row], rest: Iterator[Row]) -> Grid:
    head = [(number, clean_all(cells)) for number, cells in head]
    if not any(any(cells) and not _is_comment(cells) for _, cells in head):
        raise InputError(f"{path} is empty: it holds no table. Save or download it again.")
    at = _header_place(head)
    number, header = head[at]
    below = [row for row in head[at + 1 :] if not is_filler(row[1])]
    header = [""] * _lacks_corner(header, below) + header
    return Grid(path, head[:at], number, header, below, chain(head[at + 1 :], rest))


def _read_head(path: Path, blocks: Iterator[list[str]]) -> tuple[list[str], list[int]]:
    """The first blocks' lines, and the indices among them of the lines to judge the layout by."""
    read: list[str] = []
    content: list[int] = []
    weight = last_count = 0
    for block in blocks:
        for at, line in enumerate(block, len(read)):
            if weight >= _HEAD_ROWS:
                break
            if not line.strip(' \t,;"'):
                continue
            count = sum(map(line.count, "\t;,"))
            if not line.startswith(_COMMENT) or 0 < last_count <= count:  # a row's id may be #1
                content.append(at)
                last_count = count
                weight += min(1 + len(line) // 500, _HEAD_ROWS // 4)  # a few long lines say enough
        read += block
        limits.check_limit(path, sum(map(len, read)), 5 * limits.MAX_LINE_CHARACTERS, "characters of heading")
        if weight >= _HEAD_ROWS:
            break
    return read, content


def text_grid(path: Path, lines: Lines) -> Grid:
    blocks = iter(lines)
    read, content = _read_head(path, blocks)
    separator = _separator([read[at] for at in content])
    end = content[-1] + 1 if content else 0
    for at in content:
        limits.check_shape(path, 1, read[at].count(separator) - 100)
    # A comment's quotation marks need not pair up.
    top = [line.replace('"', "") if line.count('"') % 2 and line[0] in "#!" else line for line in read[:end]]
    grid = _lay_out(path, list(split_rows(path, top, separator, 1)), iter(()))

    def numbered(start: int) -> Iterator[tuple[int, list[str]]]:
        yield start, read[start - 1 :]
        for block in blocks:
            yield lines.count - len(block) + 1, block

    start = next(grid.rows, (max(end, grid.header_line) + 1, []))[0]
    grid.separator, grid.lines, grid.blocks = separator, lines, numbered(start)
    grid.rows = split_rows(path, chain.from_iterable(block for _, block in grid.blocks), separator, start)
    return grid


def sheet_grid(path: Path, rows: Iterator[Row]) -> Grid:
    return _lay_out(path, list(islice(rows, _HEAD_ROWS)), rows)
