"""Clinical columns as covariates, strata and groups."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from gsmodels.arrays import Names
from gsmodels.data.levels import Levels, as_levels, as_numbers, known_levels, respelling_notes, spellings
from gsmodels.errors import InputError
from gsmodels.readers import headings
from gsmodels.readers.clinical.matching import Cells, Records
from gsmodels.text.cells import is_number, level_key
from gsmodels.text.ledger import Ledger
from gsmodels.text.messages import a_few, counted, quoted

MAX_LEVELS = 50


def categories(cells: Cells) -> Names:
    """Each cell in its category's commonest spelling; NaN where missing."""
    uses = Counter(filter(None, cells.texts))
    level = spellings(sorted(uses, key=lambda text: (-uses[text], text)))
    return np.array([level.get(text, np.nan) for text in cells.texts], dtype=object)


def _is_numeric(cells: Cells) -> bool:
    """A few codes with an `X` among them are categories. Ages with a `>89` are numbers, one of them bad."""
    distinct = set(cells.texts) - {""}
    numbers = sum(map(is_number, distinct))
    return numbers == len(distinct) or numbers > max(5, len(distinct) / 2)


def learn_covariates(
    records: Records, columns: Mapping[str, int], categorical: Collection[str], ledger: Ledger
) -> pd.DataFrame:
    """Each column as numbers or as categories, whichever it holds. Those in `categorical` are categories."""
    found: dict[str, Names] = {}
    described = []
    for name, at in columns.items():
        cells, where = records.column(at), f"{records.table.source}, column {quoted(name)}"
        if not any(cells.texts):
            raise InputError(f"{where} is empty for these samples. Leave it out of --covariates.")
        if name not in categorical and _is_numeric(cells):
            found[name], kind = cells.numbers(), "numeric"
        else:
            found[name] = categories(cells)
            levels = sorted(set(found[name][pd.notna(found[name])]))
            if len(levels) > min(MAX_LEVELS, max(10, len(cells.texts) // 2)):
                raise InputError(
                    f"{where} has {len(levels):,} categories ({a_few(levels)}), too many to learn from. "
                    "Merge them, or leave the column out of --covariates."
                )
            kind = a_few(levels, 6)
            ledger.notes += respelling_notes(name, cells.texts, found[name])
        missing = cells.texts.count("")
        described.append(f"{name} ({kind}{f'; {missing:,} missing' if missing else ''})")
    if described:
        ledger.note(f"Clinical columns: {', '.join(described)}.")
    return pd.DataFrame(found)


def known_covariates(
    records: Records, kinds: Mapping[str, Levels | None], ledger: Ledger, *, unseen_as_missing: bool
) -> pd.DataFrame:
    """A fitted model's covariates, in its types."""
    found: dict[str, Names] = {}
    for name, levels in kinds.items():
        at = records.table.require(name, "the model uses it as a covariate")
        cells = records.column(at, keep=levels or ())
        if levels is None:
            found[name] = as_numbers(cells.texts, cells.place, semicolons=cells.semicolons)
        else:
            if unseen_as_missing:
                unseen = set(cells.texts) - {"", *known_levels(cells.texts, levels)}
                ledger.note_each("Counted {} that the model has not seen as missing", "category name", unseen)
                cells = replace(cells, texts=["" if text in unseen else text for text in cells.texts])
            found[name] = as_levels(cells.texts, levels, "category", cells.place)
        ledger.notes += respelling_notes(name, cells.texts, found[name])
        if missing := cells.texts.count(""):
            ledger.note(f"The covariate {name} is missing for {counted(missing, 'sample')}.")
    return pd.DataFrame(found)


def read_groups(records: Records, name: str | None, ledger: Ledger) -> Names | None:
    """Labels of related samples: the named column's or, unasked, those of a patient column with repeats."""
    table = records.table
    at = table.first_of(headings.PATIENT) if name is None else table.require(name, "--group")
    if at is None:
        return None
    texts = replace(records, rows=[rows[:1] for rows in records.rows]).column(at).texts
    labels = [
        f"sample {sample}" if not text else level_key(text)
        for text, sample in zip(texts, records.samples, strict=True)
    ]
    count = len(set(labels))
    # A `case` column with two or three values is no column of patients.
    if name is None and not max(4, len(labels) / 20) < count < len(labels):
        return None
    ledger.note(f"Samples with the same {quoted(table.names[at])} share a fold: {counted(count, 'group')}.")
    return np.array(labels, dtype=object)
