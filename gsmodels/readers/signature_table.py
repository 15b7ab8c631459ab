"""A table of genes and coefficients: ours, or typed from a paper."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gsmodels.arrays import Floats
from gsmodels.data.scales import DESCRIPTIONS, parse_scale
from gsmodels.errors import InputError
from gsmodels.readers import headings
from gsmodels.readers.formats.r_output import printed_coefficients
from gsmodels.readers.formats.tables import Table, load_table
from gsmodels.readers.signature_columns import (
    COEFFICIENT,
    LAYOUT,
    LOG_RATIO,
    OPTIONAL,
    coefficient_column,
    confidence_limits,
    direction_columns,
    hazard_ratios,
    with_signs,
)
from gsmodels.readers.signature_genes import read_genes
from gsmodels.reference.dictionary import approved_symbols
from gsmodels.text.cells import Numbers, is_missing, is_number, name_key
from gsmodels.text.ledger import Ledger
from gsmodels.text.messages import a_few, quoted

# Each group says how counts are divided by their library's size, or how values are ranked.
_LOGGING = (
    {"library_weight", "library_count"},
    {"depth_root", "depth_log", "depth_slope", "depth_intercept"},
)
_RANK = "rank_value"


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


def _is_numeric(cells: list[str]) -> bool:
    return any(map(is_number, cells)) and all(is_number(cell) or is_missing(cell) for cell in cells)


def _is_first_row(names: list[str]) -> bool:
    """Whether two headings are a gene and its value. Beside a word for the genes, a heading 1 is glmnet's."""
    if not names[0] or name_key(names[0]) in (
        *headings.ANY_ID,
        "variable",
        "term",
        "predictor",
        "covariate",
        "rn",
    ):
        return False
    first, second = approved_symbols(names, any_species=True)
    return any(is_number(name) or name == "." for name in names) or (first == names[0] and second != names[1])


def _one_row_a_gene(table: Table) -> Table:
    """Two columns may come without their names, and the genes may stand in the header."""
    names, across = table.names, [at for at, cells in enumerate(table.columns) if _is_numeric(cells)]
    if len(names) == 2 and _is_first_row(names):
        columns = [[name, *column] for name, column in zip(names, table.columns, strict=True)]
        lines = table.lines and [table.lines[0] - 1, *table.lines]
        return replace(
            table, names=["2", "gene"] if across == [0] else ["gene", "2"], columns=columns, lines=lines
        )
    if len(table) == 1 and len(across := [at for at in across if names[at]]) > 1:
        words = [cells[0] for at, cells in enumerate(table.columns) if at not in across and names[at]]
        if not words and not any(map(COEFFICIENT.fullmatch, table.keys)):
            columns = [[names[at] for at in across], [table.columns[at][0] for at in across]]
            lines = table.lines and table.lines * len(across)
            return replace(table, names=["gene", "x"], columns=columns, lines=lines)
    return table


def _other_numbers(table: Table, column: int) -> dict[str, Floats]:
    """The table's columns of numbers that a signature has no use for, by heading."""
    used = {*map(name_key, OPTIONAL), "centre", table.keys[column]}
    return {
        table.names[at]: pd.to_numeric([cell.replace(",", ".") for cell in cells], errors="coerce")
        for at, cells in enumerate(table.columns)
        if table.keys[at] not in used and _is_numeric(cells)
    }


def _check_not_ratios(table: Table, column: int, values: Floats, ledger: Ledger) -> None:
    """Coefficients lie around 0. Hazard ratios are all positive, and lie around 1."""
    given = values[np.isfinite(values)]
    if LOG_RATIO.fullmatch(table.keys[column]) or len(set(given)) < 2 or (given == np.rint(given)).all():
        return
    if (
        len(limits := confidence_limits(table)) == 2
    ):  # a coefficient lies midway, and a ratio's logarithm does
        low, high = limits
        off_ratio, off_middle = np.abs(values**2 - low * high), np.abs(values**2 - ((low + high) / 2) ** 2)
        if given.min() <= 0 or not (low >= 0).all() or np.nanmedian(off_middle - off_ratio) <= 0:
            return
        raise InputError(
            f"{table.source}: the values are hazard ratios, as their confidence limits show. Give their "
            "natural logarithms, as coef(fit) does."
        )
    if given.min() <= 0 or not 0.7 <= np.median(given) <= 5:
        return
    others = _other_numbers(table, column).values()
    if any(np.allclose(np.exp(values), other, rtol=0.05, equal_nan=True) for other in others):
        return  # their hazard ratios stand beside them
    found = f"all positive and lie around 1 ({given.min():g} to {given.max():g}), as hazard ratios do"
    named = bool(COEFFICIENT.fullmatch(table.keys[column]))
    if given.max() > 1 and (len(given) > 2 or not named):
        raise InputError(
            f"{table.source}: the values are {found}. Used as coefficients, they would make protective genes "
            "raise the risk. Give their natural logarithms. If they are such logarithms already, name the "
            "column log_hr."
        )
    ledger.note(
        f"The signature's coefficients are {found}. If they are those, give their natural logarithms."
    )


def _check_bounds(table: Table, parsed: pd.DataFrame) -> None:
    """`low` and `high` bound a gene's logged value, but a paper's table has confidence limits under them."""
    if "low" not in parsed or "high" not in parsed:
        return
    low, high, coefficient = (parsed[name].to_numpy() for name in ("low", "high", "coefficient"))
    if (low > high).any():
        raise InputError(f"{table.place(int((low > high).argmax()))}: low is above high. Swap them.")
    if "inputscale" in table.keys:
        return
    ratios = hazard_ratios(table).values()
    with np.errstate(all="ignore"):
        around = [(low <= ratio) & (ratio <= high) for ratio in ratios]
        around += [
            np.abs((a + b) / 2 - coefficient) < 0.01 * np.minimum(b - a, 1) + 0.01
            for a, b in ((low, high), (np.log(low), np.log(high)))
            if "center" not in parsed
        ]
    if any(rows.mean() > 0.5 for rows in around):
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


def load_signature_table(path: Path) -> Table:
    """A signature file's table, or the one in what R printed of a fit."""
    return printed_coefficients(path) or load_table(path, "signature")


def parse_signature(table: Table) -> dict[str, Any]:
    """The `table`, `scale`, `intercepts` and `notes` of a `Signature`."""
    table, ledger = _one_row_a_gene(table), Ledger()
    if not len(table):
        raise InputError(f"{table.source} lists no genes. {LAYOUT}")
    column = coefficient_column(table, ledger)
    directions = {} if "inputscale" in table.keys else direction_columns(table, column)
    others = [[""] * len(table) if at in directions else cells for at, cells in enumerate(table.columns)]
    genes = read_genes(replace(table, columns=others), column, ledger)
    # glmnet prints 0 as a dot. coxph has NA for a redundant term, and genefu for a reference gene.
    unused = np.array(table.columns[column]) == "NA"
    table.columns[column] = [
        "0" if cell in (".", "NA") or not (cell or gene) else cell  # SPSS has an empty row for a factor
        for cell, gene in zip(table.columns[column], genes, strict=True)
    ]
    parsed = pd.DataFrame({"coefficient": numbers(table, column, complete=True)})
    for name in (*OPTIONAL, _RANK, *sorted(set().union(*_LOGGING))):
        if (index := table.first_of([name_key(name), *["centre"] * (name == "center")])) is not None:
            parsed[name] = numbers(table, index, complete=name not in OPTIONAL)
    parsed.insert(0, "gene", genes)
    constant = (parsed["gene"].str.strip("()").str.lower() == "intercept").to_numpy()
    used = ~(constant | unused) & (parsed["gene"] != "").to_numpy()
    if not {"inputscale", "trainingmean"} & set(table.keys):
        _check_not_ratios(table, column, np.where(unused | constant, np.nan, parsed["coefficient"]), ledger)
    parsed["coefficient"] = with_signs(table, parsed["coefficient"].to_numpy(), used, directions, ledger)
    _check_bounds(table, parsed)
    ledger.note_each("Left out {} of the signature without a coefficient", "row", parsed["gene"][unused])
    terms = parsed[used]
    if not terms["coefficient"].any():
        raise InputError(f"{table.source} has no gene with a coefficient other than 0. {LAYOUT}")
    if not terms["gene"].is_unique:  # each probe of a gene takes that gene's value
        repeated = set(terms["gene"][terms["gene"].duplicated()])
        ledger.note_each("Added up the coefficients of {} with several probes", "gene", repeated)
        totals = terms.groupby("gene")["coefficient"].transform("sum")
        terms = terms.assign(coefficient=totals).drop_duplicates("gene")
    return {
        "table": terms.reset_index(drop=True),
        "scale": _scale(table, parsed),
        "intercepts": np.array([parsed["coefficient"][constant].sum()]),
        "notes": tuple(ledger.notes),
    }
