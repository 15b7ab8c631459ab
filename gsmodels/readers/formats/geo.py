"""The facts about samples that stand above the table of a GEO series matrix."""

import re
from collections import defaultdict

from gsmodels.readers import limits
from gsmodels.readers.formats.grid import Grid
from gsmodels.text.cells import is_missing

_PLAIN = {"!Sample_title": "title", "!Sample_source_name_ch1": "source_name"}
# Brackets may hold a legend, with marks of its own: `status (0: alive; 1: dead): 1`.
_PAIR = re.compile(r"\s*((?:[^:=(]|\([^)]*\))+)[:=](.*)")
_NESTED = re.compile(r"([A-Za-z](?:[^:(]|\([^)]*\))*):(?:\s(.*)|$)")
_BETWEEN_PAIRS = [re.compile(rf"{mark}(?![^(]{{0,100}}\))") for mark in ";,"]


def _pairs(cell: str) -> list[tuple[str, str]]:
    """The `key: value` pairs of a cell, which may list several."""
    for between in _BETWEEN_PAIRS:
        parts = [part for part in between.split(cell) if part.strip()]
        matches = list(filter(None, map(_PAIR.fullmatch, parts)))
        if len(matches) == len(parts) > 1:
            return [(match[1].strip(), match[2].strip()) for match in matches]
    key, colon, value = cell.partition(":")
    match = _PAIR.fullmatch(cell)
    if match and (not colon or match.end(1) > len(key)):
        key, value = match.groups()
    elif not colon:
        return []
    return [(key.strip(), value.strip().removesuffix(";"))]


def _unnested(facts: list[tuple[int, str, str]]) -> list[tuple[int, str, str]]:
    """Read `Clinical info: Follow up status: DEAD` by its inner key."""
    inner = [(sample, _NESTED.fullmatch(value)) for sample, _, value in facts if not is_missing(value)]
    nested = [(sample, match[1].strip(), (match[2] or "").strip()) for sample, match in inner if match]
    repeats = len({sample for sample, _, _ in facts}) < len(facts)
    if repeats and 2 * len(nested) > len(inner):
        return nested
    return nested if len(nested) == len(inner) and len({key for _, key, _ in nested}) == 1 else facts


def series_columns(grid: Grid) -> dict[str, list[str]] | None:
    """Each characteristic's value for each sample, if the file is a series matrix.

    A key that a sample has twice, with different values, gives two columns: `time #1` and `time #2`.
    """
    rows = [cells for _, cells in grid.preamble if cells and cells[0].startswith("!Sample_")]
    if not rows:
        return None
    samples = grid.header[1:]
    by_key = defaultdict(list)
    for tag, *cells in rows:
        for sample, cell in enumerate(cells[: len(samples)]):
            if tag in _PLAIN or tag.startswith("!Sample_characteristics"):
                for key, value in [(_PLAIN[tag], cell)] if tag in _PLAIN else _pairs(cell):
                    by_key[key].append((sample, key, value))
    values: dict[str, list[list[str]]] = defaultdict(lambda: [[] for _ in samples])
    for name, facts in by_key.items():
        for sample, key, value in facts if name in _PLAIN.values() else _unnested(facts):
            values[key][sample].append(value)
            limits.check_table(grid.path, len(values) * len(samples), 0)
    columns = {"geo_accession": samples}
    for key, listed in values.items():
        count = max(map(len, listed)) if any(len(set(values)) > 1 for values in listed) else 1
        for turn in range(count):
            name = key if count == 1 else f"{key} #{turn + 1}"
            columns[name] = [values[turn] if turn < len(values) else "" for values in listed]
    return columns
