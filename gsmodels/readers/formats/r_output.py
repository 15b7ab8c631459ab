"""Coefficients as R prints them: a named vector, glmnet's sparse matrix, or a Cox fit and its summary."""

import re
from itertools import takewhile
from pathlib import Path

from gsmodels.readers.formats.files import first_bytes, format_of
from gsmodels.readers.formats.tables import Table
from gsmodels.text.cells import is_number

_Line = tuple[int, list[str]]  # a line's number and its words

_MOST_BYTES = 1 << 23
_KNITTED = re.compile(r"^(?:##|#>)(?: |$)")
_WORD = re.compile(r"(?:`[^`]*`|\([^()]*\)|\S)+")


def _is_value(word: str) -> bool:
    return word in ("NA", ".") or is_number(word)


def _table(path: Path, header: list[str], rows: list[_Line]) -> Table:
    columns = [[words[at] if at < len(words) else "" for _, words in rows] for at in range(len(header))]
    return Table(str(path), header, columns, [number for number, _ in rows])


def _under(lines: list[_Line]) -> list[_Line]:
    """The rows that come first, each a name and then its numbers."""
    rows = []
    for number, words in takewhile(lambda line: len(line[1]) > 1 and line[1][0] != "exp(-coef)", lines):
        end = next((at for at in range(1, len(words)) if _is_value(words[at])), len(words))
        rows.append((number, [" ".join(words[:end]), *words[end:]]))
    return rows


def _named_vector(lines: list[_Line]) -> list[_Line]:
    """Lines of names and lines of numbers, in turn."""
    filled = [line for line in lines if line[1]]
    pairs = list(zip(filled[::2], filled[1::2], strict=False))
    if 2 * len(pairs) < len(filled) or not all(
        len(names) == len(values) and all(map(_is_value, values)) and not any(map(_is_value, names))
        for (_, names), (_, values) in pairs
    ):
        return []
    return [
        (at, list(pair)) for (_, names), (at, values) in pairs for pair in zip(names, values, strict=True)
    ]


def printed_coefficients(path: Path) -> Table | None:
    """The table in a text file of R's printed output; None for any other file."""
    if format_of(path) != "text" or len(data := first_bytes(path, _MOST_BYTES)) == _MOST_BYTES:
        return None
    texts = [_KNITTED.sub("", text) for text in data.decode("utf-8-sig", errors="replace").splitlines()]
    texts = ["" if text.startswith("> ") else text for text in texts]
    if re.search(r'[\t;]|,\S|"', "".join(filter(None, texts[-3:]))):  # the end of a table with separators
        return None
    lines = [(number, _WORD.findall(text)) for number, text in enumerate(texts, 1)]
    for at, (_, words) in enumerate(lines):
        if words[3:5] == ["sparse", "Matrix"] and at + 1 < len(lines):
            return _table(path, ["", *lines[at + 1][1]], _under(lines[at + 2 :]))
        if words[:1] in (["coef"], ["Coef"], ["exp(coef)"]) and texts[at].startswith(" "):
            return _table(path, ["", *words[:2]], _under(lines[at + 1 :]))
    rows = _named_vector(lines)
    return _table(path, ["", "x"], rows) if rows else None
