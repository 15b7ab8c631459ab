"""Finding what stands among the genes and is no expression: a platform's controls, and calls.

A call says whether a gene is mutated, or how many copies it has. A gene with hardly any reads holds 0 and 1
too, so calls are told by how unlikely the table's own faint values make so many whole numbers.
"""

import re
from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gsmodels.arrays import Bools, Floats, Names
from gsmodels.data.scales import spread_rows, whole_share
from gsmodels.errors import InputError
from gsmodels.readers.formats.tables import Table
from gsmodels.text.cells import name_key
from gsmodels.text.ledger import Ledger
from gsmodels.text.messages import a_few, counted

# ERCC's and Lexogen's spike-ins, and the controls of Affymetrix, NanoString and Agilent.
_CONTROL = (
    r"^(?:g?spike[-_. ]?in|ERCC[-_. ]?\d{5}|SIRV\d|AFFX[-_.]|(?:POS|NEG|LIG_POS|LIG_NEG)[-_. ][A-H](?:$|[(.])"
    r"|Neg(?:ative)?[-_. ]?(?:Probe|Control)|GE_BrightCorner|DarkCorner|\(\+\)E1A_|\(-\)3xSLv1)"
)
_CALL = "mut|mutation|mutations|mutated|mutant|cnv|cna|cn|amp|del|gistic|meth|methylation|fusion"
_CALL_NAME = rf".[-_.: ]\(?(?:{_CALL})\)?(?:[-_. ]status)?$|^(?:{_CALL})[_.: ][A-Z]"
_CLASS_COLUMNS = re.compile(r"(?:code|probe|feature|analyte|data|control)?(?:class(?:name)?|types?)")
_OTHER_CLASS = re.compile(
    rf"(?:positive|negative)(?:control)?|control|spikein|ligation|purification|binding|{_CALL}|copynumber"
)
_BY_CHANCE = 1e-3  # that any of a table's genes is taken for calls
_FEWEST_VALUES = 50  # for a whole table to be judged


def _matching(names: Sequence[str], pattern: str) -> Bools:
    return np.asarray(pc.match_substring_regex(pa.array(names, pa.string()), pattern, ignore_case=True))


def find_controls(genes: Sequence[str], labels: Table | None, kept: Collection[str]) -> list[int]:
    """The places of the names that are a control's, or whose class in a column of `labels` is no gene's.

    A model that was fitted with such a row still needs it: those are `kept`.
    """
    found = _matching(genes, _CONTROL)
    for key, cells in zip(labels.keys, labels.columns, strict=True) if labels else ():
        if _CLASS_COLUMNS.fullmatch(key):
            others = {cell for cell in set(cells) if _OTHER_CLASS.fullmatch(name_key(cell))}
            found = found | [cell in others for cell in cells]
    return [at for at in np.flatnonzero(found).tolist() if genes[at] not in kept]


def _small_whole_numbers(values: Floats, most: int) -> Bools:
    """The columns that hold only whole numbers of a call's size, and are not constant."""
    found = np.zeros(values.shape[1], dtype=bool)
    high = np.fmax.reduce(values, axis=0)
    columns = np.flatnonzero((high == np.rint(high)) & (np.abs(high) <= most))
    part = values[:, columns]
    low = np.fmin.reduce(part, axis=0)
    varies = (low < high[columns]) | ((low != 0) & (len(values) < 3))
    found[columns] = ((part == np.rint(part)) | np.isnan(part)).all(axis=0) & varies & (low >= -2)
    return found


def _log_chance(calls: Floats, genes: Floats) -> Floats:
    """For each column of `calls`, the log of the chance that a faint one of `genes` has only whole values."""
    faint = np.abs(genes[(genes != 0) & (np.abs(genes) < 1.5)])
    whole = max(float(np.sum(faint == 1)), 0.1) / max(len(faint), 1)
    chance = np.log(whole) * (np.abs(calls) > 0).sum(axis=0)
    return np.asarray(np.where((calls < 0).any(axis=0) & ~(genes < 0).any(), -np.inf, chance))


def _calls_by_values(source: str, names: Names, values: Floats) -> tuple[Bools, Bools]:
    """The columns that are calls under the name of a gene that is there too; and those that seem to be."""
    named, sample = names != "", spread_rows(values, 30)
    counts = whole_share(sample) == 1
    small = _small_whole_numbers(values, 2 if counts else 8) & named
    certain, likely = np.zeros((2, len(names)), dtype=bool)
    if not small.any():
        return certain, likely
    if (sample[:, named & ~small] == 0).all():
        if counts and values.size >= _FEWEST_VALUES:
            raise InputError(
                f"{source} holds only whole numbers from {np.nanmin(values):g} to {np.nanmax(values):g}, "
                "like mutation or copy-number calls. Give an expression table. A few calls can "
                "be columns of the clinical table, named in --covariates."
            )
        return certain, likely
    chance = np.zeros(len(names))
    chance[small] = _log_chance(values[:, small], sample[:, named & ~small])
    unlikely = chance < np.log(_BY_CHANCE / len(names))
    # Counts are added up, so a faint copy does no harm. Averaged with a log, it would.
    uses = Counter(names)
    twins = [at for at in np.flatnonzero(~small & named) if uses[names[at]] > 1]
    expressed = {names[at] for at in twins if np.mean(np.abs(sample[:, at]) > 2) > 0.5}
    certain = unlikely & np.isin(names, list({names[at] for at in twins}))
    likely = (chance == -np.inf) if counts else unlikely | (small & np.isin(names, list(expressed)))
    return certain, likely & ~certain


def leave_out_calls(
    source: str, genes: list[str], values: Floats, kept: Collection[str], ledger: Ledger, *, stop: bool
) -> None:
    """Blank the names of mutation and copy-number calls or, where they are certain, `stop`.

    Args:
        values: `[samples, genes]`.
        kept: the genes of `--genes` or of a fitted model. They stay, unless a gene has two entries.
    """
    names = np.array(genes, dtype=object)
    certain, likely = _calls_by_values(source, names, values)
    certain = certain | _matching(genes, _CALL_NAME)
    found = np.flatnonzero(certain | likely).tolist()
    others = set(np.delete(names, found)) if found else set()
    found = [at for at in found if genes[at] in others or genes[at] not in kept]
    remedy = "To use such a value, make it a column of the clinical table and name it in --covariates."
    if stop and certain.any():
        raise InputError(
            f"{source} has entries that are no expression, but mutation calls, copy numbers or the like: "
            f"{a_few(names[certain], 8)}. Delete them from this table. {remedy}"
        )
    if found:
        ledger.note(
            f"Left out the values of {counted(len(found), 'name')} that look like mutation or copy-number "
            f"calls, not expression ({a_few(names[found], 8)}). {remedy}"
        )
    for at in found:
        genes[at] = ""
