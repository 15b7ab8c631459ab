"""Long tables, with a row for each sample and gene, as tidyr, pandas' melt and ICGC write them."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gsmodels.arrays import Floats, Ints
from gsmodels.data.cycle_thresholds import check_headings, is_ct_heading
from gsmodels.errors import InputError
from gsmodels.readers import headings, limits
from gsmodels.readers.clinical.outcome_names import outcome_columns
from gsmodels.readers.expression.matrix import Matrix
from gsmodels.readers.formats.columns import Columns
from gsmodels.readers.formats.grid import Grid
from gsmodels.readers.formats.long_columns import LongColumns, first_cells, read_long_columns
from gsmodels.readers.formats.tables import Table
from gsmodels.text.cells import is_missing, is_text, name_keys
from gsmodels.text.ledger import Ledger
from gsmodels.text.messages import a_few, quoted

_MOST_COLUMNS = 40
_SAMPLE = re.compile(r".*(?:sample|specimen|donor|patient|aliquot)(?:id|name|barcode)")
_GENES = (*headings.SYMBOL, *headings.GENE_ID, "target", "targetname", "detector")
# The one to prefer comes first. Expression in any unit is more alike between samples than raw counts are.
_MEASURES = (
    "value|expression|expr|exprs|.*expression(?:value|level)",
    "(?:log2?)?(?:tpm|fpkm|rpkm|cpm|rsem).*|normali[sz]ed.*|abundance|intensity|signal|zscore",
    ".*counts?|(?:num)?reads",
)


@dataclass(frozen=True)
class _Layout:
    """The columns that may name the samples and the genes, and the one with the values.

    Where the headings don't say which is which, the table is long only if its ids turn out to repeat.
    """

    samples: list[int]
    genes: list[int]
    value: int
    headed: bool


def _measure(keys: list[str], numeric: list[int], names: Sequence[str]) -> int | None:
    usual = (at for pattern in _MEASURES for at in numeric if re.fullmatch(pattern, keys[at]))
    cycles = (at for at in numeric if is_ct_heading(names[at]))
    return numeric[0] if len(numeric) == 1 else next(cycles, next(usual, None))


def _layout(source: str, names: Sequence[str], head: list[list[str]], asked: set[int]) -> _Layout | None:
    keys = name_keys(names)
    samples = [at for at, key in enumerate(keys) if key in (*headings.SAMPLE, *headings.PATIENT)]
    samples += [at for at, key in enumerate(keys) if _SAMPLE.fullmatch(key) and at not in samples]
    genes = [at for at, key in enumerate(keys) if key in _GENES]
    rest = [
        at
        for at, key in enumerate(keys)
        if at not in (*samples, *genes, *asked)
        and key not in headings.ANNOTATION
        and not all(map(is_missing, head[at]))
    ]
    words = [at for at in rest if is_text(head[at])]
    numeric = [at for at in rest if at not in words and keys[at]]
    value = _measure(keys, numeric, names)
    if samples and genes:
        if value is None and numeric and any(len(set(head[at])) < len(head[at]) for at in samples[:1]):
            raise InputError(
                f"{source} is a long table, with a row for each sample and gene, and has several columns of "
                f"numbers ({a_few((names[at] for at in numeric), 8)}). Give the one with the expression the "
                "heading 'value'."
            )
        return None if value is None else _Layout(samples, genes, value, headed=True)
    words = [at for at in words if keys[at]] or words
    if len(numeric) != 1 or len(words) != (not samples) + (not genes):
        return None
    return _Layout(samples or words[-1:], genes or words[:1], numeric[0], headed=False)


def _first_rows(codes: Ints) -> Ints:
    """The first row of each code, where codes are numbered as they first appear."""
    return np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))


def _spread(table: LongColumns, sample_at: int, gene_at: int) -> tuple[Floats, Ints]:
    """The values as `[genes, samples]`, and for each gene a row that names it."""
    (samples, sample_ids), (genes, gene_ids) = table.ids[sample_at], table.ids[gene_at]
    limits.check_shape(table.source, len(gene_ids), len(sample_ids))
    cells = genes * len(sample_ids) + samples
    taken = np.zeros(len(gene_ids) * len(sample_ids), dtype=bool)
    taken[cells] = True
    if np.count_nonzero(taken) < len(cells):
        # A gene that every sample lists twice has two rows, as it would in a wide table.
        rows = np.flatnonzero(np.isin(genes, genes[pd.Series(cells).duplicated().to_numpy()]))
        repeat = np.zeros(len(cells), dtype=np.int64)
        repeat[rows] = pd.Series(cells[rows]).groupby(cells[rows]).cumcount()
        genes = pd.factorize(genes + repeat * len(gene_ids))[0]
        uneven = (repeat > 0) & (2 * np.bincount(genes)[genes] <= len(sample_ids))
        for row in np.flatnonzero(uneven)[:1]:
            raise InputError(
                f"{table.place(int(row))}: the sample {quoted(sample_ids[samples[row]])} has a second "
                f"value for {quoted(table.text(gene_at, [row])[0])}. Keep one row for each sample and gene."
            )
    first_rows = _first_rows(genes)
    limits.check_shape(table.source, len(first_rows), len(sample_ids))
    values = np.full((len(first_rows), len(sample_ids)), np.nan, np.float32)
    values[genes, samples] = table.values
    return values, first_rows


def long_matrix(opened: Grid | Columns, clinical: Collection[str], ledger: Ledger) -> Matrix | None:
    """The matrix in a long table; None for any other table, which is then still unread."""
    source, names = (
        (str(opened.path), opened.header) if isinstance(opened, Grid) else (opened.source, opened.names)
    )
    if not 3 <= len(names) <= _MOST_COLUMNS:
        return None
    wanted = set(name_keys(list(clinical)))
    asked = outcome_columns(names) | {at for at, key in enumerate(name_keys(names)) if key and key in wanted}
    if (layout := _layout(source, names, first_cells(opened), asked)) is None:
        return None
    classes = [at for at, key in enumerate(name_keys(names)) if key == "codeclass"]
    table = read_long_columns(
        opened, sorted({*layout.samples, *layout.genes, *asked, *classes}), layout.value
    )
    # Of several ids, the finest tells the rows apart.
    sample_at, gene_at = (
        max(side, key=lambda at: len(table.ids[at][1])) for side in (layout.samples, layout.genes)
    )
    sizes, rows = [len(table.ids[at][1]) for at in (sample_at, gene_at)], len(table.values)
    crossed = sizes[0] * sizes[1] <= 4 * rows
    if (
        not rows
        or (rows == sizes[0] and not crossed)
        or not (layout.headed or (crossed and rows > 1.5 * max(sizes)))
    ):
        return None
    check_headings(source, names[layout.value], ())
    values, first_rows = _spread(table, sample_at, gene_at)
    ledger.note(
        f"Read a long table, with a row for each {quoted(names[sample_at])} and {quoted(names[gene_at])}, "
        f"and the values in {quoted(names[layout.value])}."
    )

    def part(columns: list[int], rows: Ints) -> Table:
        return Table(source, [names[at] for at in columns], [table.text(at, rows) for at in columns])

    own = None
    if asked:
        columns = list(dict.fromkeys([sample_at, *layout.samples, *sorted(asked)]))
        distinct = ~pd.DataFrame({at: table.ids[at][0] for at in columns}).duplicated()
        own = part(columns, np.flatnonzero(distinct))
        own.names[0] = "sample"
    sided = not headings.ANY_ID.isdisjoint(
        set(name_keys([names[sample_at], names[gene_at]])) - {"id", "name"}
    )
    return Matrix(
        values=values,
        columns=table.ids[sample_at][1],
        labels=part([*layout.genes, *classes], first_rows),
        genes_in="rows" if sided or layout.headed or asked else None,
        clinical=own,
    )
