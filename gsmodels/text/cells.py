"""What the text in a cell means: a name, a number or nothing."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from datetime import datetime
from functools import cache
from string import ascii_lowercase

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gsmodels.arrays import Floats
from gsmodels.errors import InputError
from gsmodels.output import unescape_cell
from gsmodels.text.messages import quoted

_MISSING = {"", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "-", "--", "'--", ".", "?", "unk"}
_MISSING_WORDS: tuple[str, ...] = (
    "unknown",
    "missing",
    "not known",
    "not reported",
    "not available",
    "not applicable",
)
_MISSING_WORDS += ("not evaluated", "not assessed", "not recorded", "unavailable", "discrepancy", "no data")
_COMMON_MISSING = pa.array(["", "NA", "N/A", "#N/A", "null", "NULL", "None"])
_NUMBER_LIKE = re.compile(r"[-+\u2212]?(?:[\d.,' ]*\d[.,]?(?:e[-+]?\d+)?|inf|infinity)", re.IGNORECASE)
_NUMBER = re.compile(r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|inf|infinity)", re.IGNORECASE)
_ERROR = re.compile(r"#\S+[!?]|#{3,}|Err:\d{3}")
_OTHER_MARK = {".": ",", ",": "."}
_SWAP_MARKS = bytes.maketrans(b".,", b",.")


def clean(text: str) -> str:
    """A cell's text on one line, without the spaces and invisible marks that copying leaves."""
    if not (text.isascii() and text.isprintable()):
        text = re.sub(r"\s", " ", re.sub("[\0\u200b\ufeff]", "", unicodedata.normalize("NFC", text)))
    return unescape_cell(text.strip())


def clean_all(texts: Sequence[str]) -> list[str]:
    joined = "".join(texts)
    if joined.isascii() and joined.isprintable() and "'" not in joined:
        return list(map(str.strip, texts))
    return list(map(clean, texts))


def as_text(value: object) -> str:
    """A workbook's or a data frame's cell as it would be typed."""
    if isinstance(value, float):
        return "" if math.isnan(value) else repr(float(value)).removesuffix(".0")
    if isinstance(value, datetime):
        return value.date().isoformat()
    return "" if value is None else clean(str(value))


@cache
def _missing_words() -> frozenset[str]:
    """The words for a missing value, and all that one slip of the hand makes of them, such as `unknow`."""
    cuts = [(word[:at], word[at:]) for word in _MISSING_WORDS for at in range(len(word) + 1)]
    swapped = (head + tail[1::-1] + tail[2:] for head, tail in cuts)
    changed = (
        head + letter + tail[skip:]
        for head, tail in cuts
        for letter in ("", *ascii_lowercase)
        for skip in (0, 1)
    )
    return frozenset((*swapped, *changed))


def is_missing(text: str) -> bool:
    text = text.casefold()
    if text in _MISSING or text[-1].isdigit():
        return text in _MISSING
    return text.strip("[]().").replace("_", " ") in _missing_words()


def missing_among(texts: Iterable[str]) -> set[str]:
    """Those of a column's texts that stand for no value. Beside a plus, a minus is a marker's status."""
    distinct = set(texts)
    return set(filter(is_missing, distinct)) - ({"-"} if "+" in distinct else set())


def is_missing_gene(text: str) -> bool:
    return is_missing(text) and text.upper() != "UNK"  # a gene's symbol


def is_number(text: str) -> bool:
    """Whether the text is a number in some convention."""
    return _NUMBER_LIKE.fullmatch(text if text.isascii() else _folded(text)) is not None


def is_text(cells: Sequence[str]) -> bool:
    """Whether a column's cells are mostly words."""
    filled = [cell for cell in cells if not is_missing(cell)]
    return 2 * sum(map(is_number, filled)) < len(filled)


def is_error(text: str) -> bool:
    """Whether the text is what a spreadsheet shows for a failed formula, in any language: `#DIV/0!`."""
    return _ERROR.fullmatch(text) is not None


def substitute(names: Sequence[str], rewrite: Callable[[str], str]) -> list[str]:
    """Rewrite all names as one text, a name a line, which is many times faster than one by one."""
    return rewrite("\n".join(names)).split("\n") if len(names) else []


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def name_keys(names: Sequence[str]) -> list[str]:
    """Column names without letter case, spaces and punctuation: `OS.time` and `os_time` are one name."""
    return substitute(names, lambda text: re.sub(r"[^\w\n]", "", _folded(text).replace("_", "")))


def name_key(name: str) -> str:
    return name_keys([clean(name)])[0]


def id_keys(ids: Sequence[str]) -> list[str]:
    """Ids without letter case and what R does to names: `X1.a` for `1-A`."""

    def fold(text: str) -> str:
        dashed = _folded(text).replace(".", "-").replace("_", "-").replace(" ", "-")
        return re.sub(r"\nx(?=\d)", "\n", "\n" + dashed)[1:]

    return substitute(ids, fold)


def level_key(text: str) -> str:
    """What spellings of one category share: `Male` and `male.`, `2` and `2.0`."""
    return re.sub(r"(?<=\d)[.,]0+$|\.$", "", " ".join(_folded(text).split()))


def _find(pattern: str, mark: str, lines: str) -> re.Match[str] | None:
    """Search for a cell of this pattern, in which M stands for the mark and O for the other one."""
    pattern = pattern.replace("M", re.escape(mark)).replace("O", re.escape(_OTHER_MARK[mark]))
    return re.search(rf'(?m)^[ "]*+[-+]?+{pattern}[ "]*$', lines)


class NotANumberError(InputError):
    """A cell holds text where a number must stand."""


class Numbers:
    """Reads one file's or one column's numbers, and settles their decimal mark on the way.

    Args:
        semicolons: the cells were separated by semicolons, which go with decimal commas.
    """

    def __init__(self, *, semicolons: bool = False) -> None:
        self._semicolons = semicolons
        self._mark: str | None = None
        self._untidy = False  # gaps, quotation marks or spaces were seen, and more will come

    def _settle_mark(self, lines: str, place: Callable[[int], str]) -> None:
        marks = sorted((mark for mark in ".," if mark in lines), key=lines.count, reverse=True)
        for mark in marks:
            if _find(
                r'(?![1-9]\d{0,2}M\d{3}[ "]*$)[\dO \xa0\u202f\']{0,30}M\d+(?:[eE][-+]?\d+)?', mark, lines
            ):
                self._mark = mark
                return
            if _find(r"[1-9]\d{0,2}(?:M\d{3}){2,}", mark, lines):
                self._mark = _OTHER_MARK[mark]
                return
        for mark in marks:
            if doubtful := _find(r"[1-9]\d{0,2}M\d{3}", mark, lines):
                # Beside 883, 1.336 may well be a thousand and more.
                if (mark == "." or self._semicolons) and not _find(r"[1-9]\d\d", mark, lines):
                    self._mark = mark
                    return
                where = place(lines.count("\n", 0, doubtful.start()))
                raise InputError(
                    f"{where}: in {quoted(doubtful[0])} the {mark!r} may mark decimals or thousands. "
                    "Save the numbers with a decimal point and without thousands separators."
                )

    def plain(self, text: str, separator: str, place: Callable[[int], str]) -> Floats | None:
        """Parse cells that each end with `separator`, at full speed; None if any needs a closer look."""
        if self._mark is None and any(mark in text for mark in ".," if mark != separator):
            self._settle_mark(text.replace(separator, "\n"), place)
        if text.startswith('"') and text.endswith(f'"{separator}'):  # every cell in quotation marks
            text = text[1:-2].replace(f'"{separator}"', separator) + separator
        data = text.encode()
        ends = np.flatnonzero(np.frombuffer(data, np.uint8) == ord(separator))
        offsets = np.zeros(len(ends) + 1, np.int32)  # of the cells, once the separators are gone
        np.subtract(ends, np.arange(len(ends)), out=offsets[1:], casting="unsafe")
        data = data.translate(_SWAP_MARKS if self._mark == "," else None, separator.encode())
        cells = pa.StringArray.from_buffers(len(ends), pa.py_buffer(offsets), pa.py_buffer(data))
        if not self._untidy:
            with suppress(pa.ArrowInvalid):
                return np.asarray(cells.cast(pa.float64()))
            self._untidy = True
        cells = pc.ascii_trim(cells, ' "')
        with suppress(pa.ArrowInvalid):
            return np.asarray(pc.if_else(pc.is_in(cells, _COMMON_MISSING), None, cells).cast(pa.float64()))
        return None

    def parse(self, cells: Sequence[str], place: Callable[[int], str]) -> Floats:
        """The cells as float64, NaN where missing. `place` describes a cell, given its position."""
        values = self.plain("\n".join([*cells, ""]), "\n", place)
        if values is not None and len(values) == len(cells):
            return values
        mark = self._mark or "."
        thousands = f"[{_OTHER_MARK[mark]} ']"
        grouped = re.compile(rf"[-+]?[1-9]\d{{0,2}}(?:{thousands}\d{{3}})+(?:[{mark}]\d*)?")
        values = np.full(len(cells), np.nan)
        for position, cell in enumerate(cells):
            text = _folded(cell).strip().replace("\u2212", "-")
            if is_missing(text) or text == "none":
                continue
            if grouped.fullmatch(text):
                text = re.sub(thousands, "", text)
            if _OTHER_MARK[mark] in text or not _NUMBER.fullmatch(text := text.replace(",", ".")):
                like = f" with the decimal mark {mark!r}, like the others" if is_number(cell) else ""
                raise NotANumberError(
                    f"{place(position)}: {quoted(cell)} is not a number{like}. "
                    "Correct it, or empty the cell if the value is missing."
                )
            values[position] = float(text)
        return values

    def finite(self, cells: Sequence[str], place: Callable[[int], str]) -> Floats:
        """As `parse`, for values that cannot be infinite."""
        values = self.parse(cells, place)
        for at in np.flatnonzero(np.isinf(values)):
            raise InputError(f"{place(int(at))}: the value is infinite. Correct it, or empty the cell.")
        return values
