"""A table of genes and coefficients: ours, or typed from a paper."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from gsmodels.arrays import Floats
from gsmodels.data.gene_ids import gene_keys, plain_ids, undo_dates
from gsmodels.data.scales import DESCRIPTIONS, parse_scale
from gsmodels.errors import InputError
from gsmodels.readers import headings
from gsmodels.readers.formats.tables import Table
from gsmodels.text.cells import Numbers, is_number, name_key
from gsmodels.text.messages import a_few, quoted

_COEFFICIENT: tuple[str, ...] = (
    "coefficient",
    "coefficients",
    "coef",
    "coefs",
    "coeff",
    "beta",
    "\N{GREEK SMALL LETTER BETA}",
)
_COEFFICIENT += ("loghr", "loghazardratio", "weight", "weights", "s0", "s1")  # glmnet writes s0 or s1
_OPTIONAL = ("center", "low", "high", "training_mean", "training_sd")
# Each group says how counts are divided by their library's size, or how values are ranked.
_LOGGING = (
    {"library_weight", "library_count"},
    {"depth_root", "depth_log", "depth_slope", "depth_intercept"},
)
_RANK = "rank_value"
_LAYOUT = "A signature file has the columns gene and coefficient, and one row a gene."


def numbers(table: Table, column: int, *, complete: bool = False) -> Floats:
    """A column's finite numbers, with NaN for an empty cell unless the column must be `complete`."""
    cells = table.columns[column]
    values = Numbers(semicolons=table.semicolons).parse(cells, lambda row: table.place(row, column))
    if (bad := ~np.isfinite(values) if complete else np.isinf(values)).any():
        row = int(bad.argmax())
        raise InputError(
            f"{table.place(row, column)}: {quoted(cells[row])} is not a finite number. Give one."
        )
    return values


def _with_header(table: Table) -> Table:
    """Two columns may come without their names."""
    if (
        len(table.names) != 2
        or not table.names[0]
        or not (is_number(table.names[1]) or table.names[1] == ".")
    ):
        return table
    columns = [[name, *column] for name, column in zip(table.names, table.columns, strict=True)]
    lines = table.lines and [table.lines[0] - 1, *table.lines]
    return replace(table, names=["gene", "coefficient"], columns=columns, lines=lines)


def _coefficient_column(table: Table) -> int:
    if "coefficient" in table.keys and table.keys.count("coefficient") == 1:
        return table.keys.index("coefficient")
    found = [
        index
        for index, key in enumerate(table.keys)
        if key in _COEFFICIENT
        or (key.endswith(("coefficient", "coef")) and not key.startswith(("exp", "se")))
    ]
    if len(found) > 1:
        raise InputError(
            f"{table.source} has several columns of coefficients ({a_few(table.names[at] for at in found)}). "
            "Name just one of them coefficient."
        )
    if not found:
        remedy = _LAYOUT
        if {"effect", "selected"} <= set(table.keys):
            remedy = "Give the model's folder, or the signature.csv that `gsmodels signature` writes."
        elif {"hr", "hazardratio"} & set(table.keys):
            remedy = "A coefficient is the natural logarithm of a hazard ratio; add a column of those."
        raise InputError(
            f"{table.source} has no column coefficient; it has {a_few(table.names, 8)}. {remedy}"
        )
    return found[0]


def _genes(table: Table, coefficients: int) -> list[str]:
    column = table.first_of(("gene", *headings.SYMBOL, *headings.GENE_ID, "id", "name")) or 0
    if column == coefficients:
        raise InputError(f"{table.source} has no column gene; it has {a_few(table.names, 8)}. {_LAYOUT}")
    genes, seen = undo_dates(plain_ids(table.columns[column]))[0], set()
    for row, (gene, key) in enumerate(zip(genes, gene_keys(genes), strict=True)):
        if not gene:
            cell = quoted(table.columns[column][row])
            raise InputError(f"{table.place(row, column)}: {cell} names no one gene. Type the gene's symbol.")
        # Our own files have the model's genes, which may differ in letter case alone.
        if (name := gene if "inputscale" in table.keys else key) in seen:
            raise InputError(f"{table.place(row, column)}: {quoted(gene)} is listed twice. Keep one row.")
        seen.add(name)
    return genes


def _check_bounds(table: Table, parsed: pd.DataFrame) -> None:
    if "low" not in parsed or "high" not in parsed:
        return
    low, high, coefficient = (parsed[name].to_numpy() for name in ("low", "high", "coefficient"))
    if (low > high).any():
        raise InputError(f"{table.place(int((low > high).argmax()))}: low is above high. Swap them.")
    with np.errstate(all="ignore"):
        ends = (low, high), (np.log(low), np.log(high))
        around = any(
            (np.abs((a + b) / 2 - coefficient) < 0.01 * np.minimum(b - a, 1) + 0.01).all() for a, b in ends
        )
    if around and "center" not in parsed:
        raise InputError(
            f"{table.source}: low and high look like confidence limits, but in a signature file they bound "
            "each gene's logged value. Rename or delete those columns."
        )


def _scale(table: Table, parsed: pd.DataFrame) -> str | None:
    column = table.first_of(["inputscale"])
    named = set() if column is None else {cell.lower() for cell in table.columns[column]} - {""}
    if len(named) > 1 or named - {*DESCRIPTIONS}:
        raise InputError(
            f"{table.source}: input_scale must be one of {', '.join(DESCRIPTIONS)} in every row; it has "
            f"{a_few(sorted(named))}. Correct it, or delete the column."
        )
    scale = parse_scale(min(named, default=None))
    partial = any(group & {*parsed} and (group - {*parsed} or scale != "counts") for group in _LOGGING)
    if partial or (scale == "counts" and not {_RANK}.union(*_LOGGING) & {*parsed}):
        raise InputError(
            f"{table.source} has only some of input_scale and the library_ or depth_ columns, which together "
            "say how counts are logged. Restore them, or delete them all to have counts taken per million."
        )
    return scale


def parse_signature(table: Table) -> dict[str, Any]:
    """The `table`, `scale`, `intercepts` and `notes` of a `Signature`."""
    table = _with_header(table)
    if not len(table):
        raise InputError(f"{table.source} lists no genes. {_LAYOUT}")
    column = _coefficient_column(table)
    table.columns[column] = ["0" if cell == "." else cell for cell in table.columns[column]]  # glmnet's zero
    parsed = pd.DataFrame(
        {"gene": _genes(table, column), "coefficient": numbers(table, column, complete=True)}
    )
    for name in (*_OPTIONAL, _RANK, *sorted(set().union(*_LOGGING))):
        if (index := table.first_of([name_key(name), *["centre"] * (name == "center")])) is not None:
            parsed[name] = numbers(table, index, complete=name not in _OPTIONAL)
    _check_bounds(table, parsed)
    constant = parsed["gene"].str.strip("()").str.lower() == "intercept"
    if not parsed["coefficient"][~constant].any():
        raise InputError(f"{table.source} has no gene with a coefficient other than 0. {_LAYOUT}")
    return {
        "table": parsed[~constant].reset_index(drop=True),
        "scale": _scale(table, parsed),
        "intercepts": np.array([parsed["coefficient"][constant].sum()]),
        "notes": (),
    }
