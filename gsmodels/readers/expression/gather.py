"""Copying the chosen samples into one tidy matrix, with one column a gene."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gsmodels.arrays import Floats, Ints, Names
from gsmodels.data.cohort import Scale
from gsmodels.data.scales import LINEAR, batches
from gsmodels.errors import InputError
from gsmodels.text.cells import id_keys
from gsmodels.text.ledger import Ledger
from gsmodels.text.messages import counted


def canonical_order(names: Sequence[str], indices: Sequence[int]) -> list[int]:
    """The indices sorted by name, in an order that letter case and punctuation don't change."""
    columns = {"key": id_keys(names), "name": names}
    order = pc.sort_indices(pa.table(columns).take(indices), [(name, "ascending") for name in columns])
    return list(np.take(indices, order).tolist())


def gather(values: Floats, rows: Ints, columns: Ints) -> Floats:
    """`values[rows][:, columns]` in C order, with no copy between."""
    gathered = np.empty((len(rows), len(columns)), np.float32)
    target = gathered
    if values.strides[0] < values.strides[1]:
        values, target, rows, columns = values.T, gathered.T, columns, rows
    for start in range(0, len(rows), 64):
        target[start : start + 64] = values[rows[start : start + 64]].take(columns, axis=1)
    return gathered


def _floor(values: Floats) -> Floats:
    """Each patient's lowest value, `[patients, 1]`, if it is 0 or is shared by three genes; else NaN."""
    lowest = np.fmin.reduce(values, axis=1, keepdims=True)
    return np.where((lowest == 0) | ((values == lowest).sum(axis=1, keepdims=True) > 2), lowest, np.nan)


def merge_duplicates(genes: Names, values: Floats, scale: Scale, ledger: Ledger) -> tuple[Names, Floats]:
    """Add up a gene's neighbouring columns on a linear scale, and average them on any other.

    Keeping the highest row instead would make a patient's values depend on the others in the file. On a log
    scale, an entry at the patient's floor means "not detected", and is left out of the average: annotations
    have copies of genes, such as those on the Y chromosome's pseudoautosomal region, that never get a read.
    """
    starts = np.flatnonzero(np.r_[True, genes[1:] != genes[:-1]])
    if len(starts) == len(genes):
        return genes, values
    sizes = np.diff(starts, append=len(genes))
    repeated, columns = sizes > 1, np.flatnonzero(np.repeat(sizes > 1, sizes))
    groups = np.cumsum(sizes[repeated]) - sizes[repeated]
    merged = values.take(starts, axis=1)
    for rows in batches(values):
        part = values[rows].take(columns, axis=1).astype(np.float64)
        floor = np.full((len(part), 1), np.nan) if scale != "log" else _floor(values[rows])
        undetected = np.logical_or.reduceat(part == floor, groups, axis=1)
        part[part == floor] = np.nan
        total = np.add.reduceat(np.nan_to_num(part), groups, axis=1)
        present = np.add.reduceat(~np.isnan(part), groups, axis=1, dtype=np.int64)
        combined = total if scale in LINEAR else total / np.maximum(present, 1)
        merged[rows, repeated] = np.where(present > 0, combined, np.where(undetected, floor, np.nan))
    rule = "Added up" if scale in LINEAR else "Averaged"
    ledger.note_each(rule + " the duplicate entries of {}", "gene", genes[starts[repeated]])
    return genes[starts], merged


def drop_empty_genes(source: str, genes: Names, values: Floats, ledger: Ledger) -> tuple[Names, Floats]:
    empty = np.isnan(np.fmax.reduce(values, axis=0))
    if empty.all():
        raise InputError(f"{source} has no gene with a value for these samples. Check the file.")
    ledger.note_each("Left out {} without any value", "gene", genes[empty])
    return (genes[~empty], values.compress(~empty, axis=1)) if empty.any() else (genes, values)


def note_missing(values: Floats, ledger: Ledger) -> None:
    """Count the gaps. A gene that is absent altogether has a note of its own."""
    missing = sum(np.count_nonzero(np.isnan(values[rows])) for rows in batches(values))
    if missing := missing and missing - len(values) * np.isnan(np.fmax.reduce(values, axis=0)).sum():
        ledger.note(
            f"{counted(int(missing), 'missing expression value')} ({missing / values.size:.2%}): "
            "the model puts the gene's training mean in their place."
        )
