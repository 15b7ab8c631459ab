"""What an analysis yields. The verdict, the page and the folder each take the parts that they can use."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Self

import pandas as pd

from gsmodels.report import style
from gsmodels.report.wording import MISSING

Drawing = Callable[[], "style.Figure"]
Rank = IntEnum("Rank", "RESULT CAVEAT COMPARISON DETAIL SECTION_ONLY")


@dataclass(frozen=True)
class Finding:
    """One sentence, which opens its section. The verdict repeats the five of the highest rank."""

    text: str
    rank: Rank = Rank.SECTION_ONLY


@dataclass(frozen=True)
class Table:
    """Cells of text. The first `labels` columns hold words, and a `folded` table opens on a click."""

    header: list[str]
    rows: list[list[str]]
    labels: int = 1
    caption: str = ""
    folded: bool = False

    @classmethod
    def of(
        cls, caption: str, rows: Iterable[Mapping[str, str]], labels: int = 1, *, folded: bool = False
    ) -> Self:
        """From each row's cells by heading, less the empty columns and the rows with labels alone."""
        kept = [row for row in rows if set(list(row.values())[labels:]) - {"", MISSING}]
        headings = list(kept[0]) if kept else []
        header = [name for name in headings if any(row[name] not in ("", MISSING) for row in kept)]
        cells = [[row[name] or MISSING for name in header] for row in kept]
        return cls(header, cells, len({*header} & {*headings[:labels]}), caption, folded)

    def __bool__(self) -> bool:
        return bool(self.rows)

    def text(self) -> str:
        """Aligned columns for a terminal."""
        lines = [self.header, *self.rows]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


@dataclass(frozen=True)
class Plot:
    """A figure. It is drawn only for the page, and saved as `figures/NAME.pdf` and `.svg`."""

    name: str
    draw: Drawing
    title: str
    caption: str = ""


@dataclass(frozen=True)
class Notes:
    title: str
    lines: Sequence[str]


@dataclass(frozen=True)
class Method:
    """A paragraph for the Methods."""

    text: str


@dataclass(frozen=True, eq=False)
class File:
    """A table to write as `NAME.csv`."""

    name: str
    table: pd.DataFrame


Part = Finding | Table | Plot | Notes | Method | File
Parts = Iterator[Part]
