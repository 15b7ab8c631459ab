"""Coefficients as R prints them: a named vector, a matrix, or a Cox fit and its summary."""

import re
from itertools import pairwise, takewhile
from pathlib import Path

from gsmodels.readers.formats.files import first_bytes, format_of
from gsmodels.readers.formats.tables import Table
from gsmodels.text.cells import is_number

_Line = tuple[int, list[str]]  # a line's number and its words

_MOST_BYTES = 1 << 23
_KNITTED = re.compile(r"^(?:##|#>)(?: |$)")
_WORD = re.compile(r"(?:`[^`]*`|\([^()]*\)|\S)+")
_OVER_LIMITS = re.compile(r" .* [\d.]+ % +[\d.]+ %.*")  # the headings of cbind(coef(fit), confint(fit))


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


def _value_ends(text: str) -> set[int]:
    return {word.end() for word in _WORD.finditer(text) if _is_value(word[0])}


def _cut(text: str, ends: list[int]) -> list[str]:
    """R ends a heading where the numbers under it end. So a heading may be empty, or have spaces."""
    return [text[start:end].strip() for start, end in pairwise([0, *ends])]


def _named_vector(texts: list[str]) -> list[_Line]:
    """Lines of names and lines of numbers, in turn."""
    filled = [(number, text.rstrip()) for number, text in enumerate(texts, 1) if text.strip()]
    if len(filled) % 2:
        return []
    rows = []
    for (_, above), (number, text) in zip(filled[::2], filled[1::2], strict=True):
        names, values = _WORD.findall(above), text.split()
        if not all(map(_is_value, values)):
            return []
        if len(names) > len(values):
            above, ends = above.rjust(len(text)), sorted(_value_ends(text))  # a paste may lose its indent
            if len(above) == len(text) and all(above[end] == " " for end in ends[:-1]):
                names = _cut(above, ends)
        if len(names) != len(values) or any(not name or _is_value(name) for name in names):
            return []
        rows += [(number, list(pair)) for pair in zip(names, values, strict=True)]
    return rows


def _matrix(path: Path, texts: list[str], at: int) -> Table | None:
    """The columns of numbers under the headings on this line."""
    below = list(takewhile(_value_ends, texts[at + 1 :]))
    ends = sorted(set.intersection(*map(_value_ends, below))) if below else []
    if not ends:
        return None
    rows = []
    for number, text in enumerate(below, at + 2):
        first, *others = _cut(text, ends)
        name, _, value = first.rpartition(" ")
        rows.append((number, [name.strip(), value, *others]))
    return _table(path, ["", *_cut(texts[at], ends)], rows)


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
        if _OVER_LIMITS.fullmatch(texts[at]):
            return _matrix(path, texts, at)
        if words[:1] in (["coef"], ["Coef"], ["exp(coef)"]) and texts[at].startswith(" "):
            return _table(path, ["", *words[:2]], _under(lines[at + 1 :]))
    rows = _named_vector(texts)
    return _table(path, ["", "x"], rows) if rows else None
