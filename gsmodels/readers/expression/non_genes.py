"""Finding the columns that stand among the genes and are none: endpoints, scores, flags and row numbers.

A column is judged by its name, beside the gene dictionary and the other names; by its values, beside the
genes'; and by how closely it follows the outcome.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gsmodels.arrays import Bools, Floats, Ints, Names
from gsmodels.data.gene_ids import locate
from gsmodels.errors import InputError
from gsmodels.readers.expression.load import Expression
from gsmodels.readers.expression.other_rows import leave_out_calls
from gsmodels.reference.dictionary import approved_symbols, are_aliases
from gsmodels.text.cells import substitute
from gsmodels.text.ledger import Ledger
from gsmodels.text.messages import a_few, counted

_FAMILY = 20  # this many names that differ only in their digits are a platform's ids
_FEW = 20  # more strange names than this between the genes are a platform's or a species' own
_WIDE = 1000  # a table of all genes has some with strange names, such as Y_RNA
_ROWS = 64  # enough patients to tell what kind of values a column holds
# No gene's correlation with follow-up comes near the first. The second is a copy of the outcome.
_IMPLAUSIBLE, _COPY = 0.8, 0.97
_WORDS = re.compile(r"[^\W\d_]{2}[ _][^\W\d_]{2}")
_PLAIN_WORDS = r"^(?:[A-Z]?[a-z]{3,}|[A-Za-z]{2,}(?:[ _.][A-Za-z]{2,})+)$"
_SERIAL = re.compile(r"\d{3}")
_UPPER_CASE = 1


@dataclass(frozen=True)
class _Names:
    """What the names say of each column.

    Attributes:
        known: the dictionary has it, in the table's own letter case.
        recognised: known, or one of a family of ids such as `ILMN_1343291`.
        doubtful: an alias without a digit, which may as well be a clinical abbreviation.
        strange: unlike the recognised names.
        outside: before the first recognised name, or after the last.
    """

    known: Bools
    recognised: Bools
    doubtful: Bools
    strange: Bools
    outside: Bools


def _in_family(names: list[str]) -> Bools:
    stems = substitute(names, lambda text: re.sub(r"\d+", "#", text))
    sizes, least = Counter(stems), min(_FAMILY, max(2, len(names) / 4))
    return np.array(["#" in stem and sizes[stem] >= least for stem in stems])


def _contain(names: list[str], pattern: str) -> Bools:
    return np.asarray(pc.match_substring_regex(pa.array(names), pattern))


def _cases(names: list[str]) -> Ints:
    """1 for upper case, 2 for lower case and 3 for both. The `orf` of C1orf43 doesn't count."""
    names = substitute(names, lambda text: text.replace("orf", ""))
    return np.maximum(_contain(names, "[A-Z]") + 2 * _contain(names, "[a-z]"), _UPPER_CASE)


def _judge_names(names: list[str]) -> _Names:
    # In upper case, the symbols of other mammals are mostly human ones too.
    upper = substitute(names, str.upper)
    symbols = np.array(approved_symbols(upper, any_species=True), dtype=object)
    listed = pd.notna(symbols)
    family, cases = _in_family(names), _cases(names)
    digits = _contain(names, r"\d")
    alias = np.array(are_aliases(upper))
    # A `rank` or an `ALB` among thousands of probes is not the gene of that name.
    if (family & ~listed).sum() > 4 * listed.sum():
        listed &= digits
    candidates = (listed & ~alias) | family
    if not candidates.any():
        return _Names(*np.zeros((5, len(names)), dtype=bool))
    usual = np.bincount(cases[candidates]).argmax()
    known = listed & ~alias & ((cases == usual) | (symbols == np.array(names, dtype=object)))
    recognised = known | family
    first, last = np.flatnonzero(recognised)[[0, -1]]
    outside = (np.arange(len(names)) < first) | (np.arange(len(names)) > last)
    # The dictionary has every human symbol without a digit, and most of another species'.
    complete = usual == _UPPER_CASE or 2 * known.sum() < recognised.sum()
    strange = np.zeros(len(names), dtype=bool)
    for at in np.flatnonzero(~recognised):
        worded = bool(_WORDS.search(names[at])) and not _SERIAL.search(names[at])
        other_case = cases[at] != usual and not _SERIAL.search(names[at])
        bare = not (digits[at] or listed[at]) and (outside[at] or complete)
        strange[at] = worded or other_case or bare
    return _Names(known, recognised, listed & ~recognised & ~digits, strange, outside)


def _row_numbers(values: Floats) -> Bools:
    """The columns that hold each of a run of whole numbers once, in any order."""
    found = np.zeros(values.shape[1], dtype=bool)
    whole = np.flatnonzero((values[:8] == np.rint(values[:8])).all(axis=0))
    for at in whole[np.ptp(values[:, whole], axis=0) == len(values) - 1] if len(values) >= 10 else ():
        found[at] = (np.diff(np.sort(values[:, at])) == 1).all()
    return found


def _unlike_genes(values: Floats, names: _Names) -> Bools:
    """The columns whose values the genes beside them could not have."""
    genes = names.recognised if names.recognised.any() else np.ones_like(names.recognised)
    majority = 0.75 if names.recognised.any() else 0.5
    low, high = np.fmin.reduce(values, axis=0), np.fmax.reduce(values, axis=0)
    missing = np.isnan(values)
    whole = ((values == np.rint(values)) | missing).all(axis=0)
    two_valued = ((values == low) | (values == high) | missing).all(axis=0) & (low < high)
    odd = np.zeros(len(genes), dtype=bool)
    if (~whole[genes]).mean() > majority:
        odd |= whole & (low < high)
    elif whole[genes].all():
        odd |= ~whole
    if not (low[genes] < 0).any():
        odd |= low < 0
    if (high[genes] < 30).mean() > majority:  # logs
        odd |= 2 * (values > 30).sum(axis=0) > len(values)
    floor, ceiling = np.fmin.reduce(low[genes]), np.fmax.reduce(high[genes])
    margin = (ceiling - floor) / 5
    odd |= names.doubtful & ((low < floor - margin) | (high > ceiling + margin))
    # A faint gene may hold only 0 and 1 too, but then the table has other faint genes.
    flags = two_valued & whole & (high <= 2)
    others = genes & ~flags
    if others.any() and (low[others] > 2).all():
        return np.asarray(flags | (odd & ~names.recognised))
    return np.asarray(odd & ~names.recognised)


def _tie(values: Floats, time: Floats, event: Bools) -> Floats:
    """Each column's strongest correlation with the time, its log, its rank or the event."""
    targets = np.column_stack([time, np.log1p(time), pd.Series(time).rank(), event])

    def unit(columns: Floats) -> Floats:
        centred = columns - columns.mean(axis=0)
        if len(gaps := np.flatnonzero(np.isnan(centred[0]))):
            part = np.ma.masked_invalid(columns[:, gaps])
            centred[:, gaps] = (part - part.mean(axis=0)).filled(0)
        return np.asarray(centred / np.maximum(np.sqrt(np.einsum("ij,ij->j", centred, centred)), 1e-3))

    return np.asarray(np.abs(unit(targets).T.astype(np.float32) @ unit(values)).max(axis=0))


def _beyond_chance(correlation: float, patients: int) -> float:
    """The larger of `correlation` and what one column in a billion reaches by chance (Fisher's z of 6)."""
    return max(correlation, float(np.tanh(6 / np.sqrt(max(patients - 3, 1)))))


def _may_hold_others(expression: Expression) -> bool:
    """A plain matrix of genes needs no closer look, which would load the dictionary."""
    if expression.mixed:
        return True
    # Clinical columns that were pasted on stand at either end.
    ends = [next(filter(None, side), "") for side in (expression.genes, reversed(expression.genes))]
    return bool(_contain(ends, _PLAIN_WORDS).any())


def leave_out_non_genes(
    expression: Expression,
    indices: list[int],
    time: Floats,
    event: Bools,
    declared: Sequence[str] | None,
    ledger: Ledger,
) -> None:
    """Blank the names of the columns that are no genes, or stop where the evidence leaves it open.

    Args:
        expression: the file's values, whose `genes` are changed.
        indices: the patients' rows, with their `time` and `event`.
        declared: the genes of `--genes` or of a fitted model, which always stay.
    """
    if _may_hold_others(expression):
        _leave_out_clinical(expression, indices, time, event, declared, ledger)
    stop = declared is None and not expression.mixed
    leave_out_calls(expression.source, expression.genes, expression.values, declared or (), ledger, stop=stop)


def _leave_out_clinical(
    expression: Expression,
    indices: list[int],
    time: Floats,
    event: Bools,
    declared: Sequence[str] | None,
    ledger: Ledger,
) -> None:
    columns = np.flatnonzero(np.array(expression.genes, dtype=object) != "")
    names = list(filter(None, expression.genes))
    if len(names) < 2:
        return
    said = _judge_names(names)
    rows = np.unique(np.linspace(0, len(indices) - 1, _ROWS).astype(int))
    values = expression.values[np.take(indices, rows)].take(columns, axis=1)
    tie = _tie(values, time[rows], event[rows])
    close = np.flatnonzero(tie > _IMPLAUSIBLE - 0.2)
    tie[close] = _tie(expression.values[np.ix_(np.array(indices), columns[close])], time, event)

    between = said.strange & ~said.outside
    narrow = expression.mixed and len(names) <= _WIDE and between.sum() <= _FEW
    by_values = _unlike_genes(values, said) | _row_numbers(expression.values)[columns]
    worded = said.strange & _contain(names, _PLAIN_WORDS)
    by_name = said.strange & (said.outside | narrow)
    if expression.mixed and worded.sum() <= _FEW:
        by_name |= worded
    tied = tie > _beyond_chance(_IMPLAUSIBLE, len(indices))
    if not expression.mixed:
        by_values, by_name, tied = by_values & worded, by_name & worded, tied & said.strange
    reasons = {
        "tied to the outcome too closely for a gene": tied & ~said.recognised,
        "with values unlike the genes'": by_values,
        "not named like a gene": by_name,
    }
    free = np.ones(len(names), dtype=bool)
    if declared is None:
        copies = (tie > _beyond_chance(_COPY, len(indices))) & said.recognised & ~by_values
        guessed = by_name & ~by_values & ~tied
        _stop_in_doubt(expression.source, np.array(names, dtype=object), copies, guessed, said.recognised)
    else:
        distinct = list(dict.fromkeys(names))
        kept = {distinct[at] for at in locate(declared, distinct).tolist() if at >= 0}
        free = np.array([name not in kept for name in names])
    for reason, found in reasons.items():
        if left_out := np.flatnonzero(found & free).tolist():
            found_in = counted(len(left_out), expression.genes_in.removesuffix("s"))
            listed = a_few((names[at] for at in left_out), 30)
            ledger.note(f"Left out {found_in} {reason} ({listed}); --genes overrides.")
            for at in left_out:
                expression.genes[columns[at]] = ""
        free &= ~found


def _stop_in_doubt(source: str, names: Names, copies: Bools, guessed: Bools, recognised: Bools) -> None:
    if copies.any():
        raise InputError(
            f"{source}: {a_few(names[copies])} is named like a gene, but is all but a copy of the outcome. "
            "Delete it, or list the genes to use with --genes."
        )
    if guessed.sum() > recognised.sum():
        raise InputError(
            f"{source}: it is unclear which columns are genes. {a_few(names[recognised])} look like genes, "
            f"but most do not ({a_few(names[guessed], 8)}). List the genes with --genes, or delete the rest."
        )
