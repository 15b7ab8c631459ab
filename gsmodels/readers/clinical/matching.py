"""Choosing samples, and finding their rows in the clinical table."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gsmodels.arrays import Floats
from gsmodels.data.specimens import TUMOURS, Specimen, from_barcode
from gsmodels.errors import InputError
from gsmodels.readers.clinical.ids import id_columns, patient_keys
from gsmodels.readers.expression.load import Expression
from gsmodels.readers.formats.tables import Table
from gsmodels.text.cells import Numbers, id_keys, is_error, is_missing, level_key, missing_among
from gsmodels.text.ledger import Ledger
from gsmodels.text.messages import a_few, counted, quoted


def usable_samples(expression: Expression, ledger: Ledger) -> list[int]:
    """The indices of the samples, without normal tissue and with each id once."""
    samples, values = expression.samples, expression.values
    normal = {at for at, found in enumerate(expression.specimens) if found and not found.is_tumour}
    ledger.drop("normal tissue or a control", (samples[at] for at in normal))
    kept: dict[str, int] = {}
    repeats = []
    for at, sample in enumerate(samples):
        if not sample or at in normal or kept.setdefault(sample, at) == at:
            continue
        repeats.append(sample)
        first = kept[sample]
        if expression.specimens[at]:
            # Aliquots share an id that was cut short. Their order in the file must not decide.
            kept[sample] = max(first, at, key=lambda n: np.nansum(values[n], dtype=np.float64))
        elif not np.array_equal(values[first], values[at], equal_nan=True):
            raise InputError(
                f"{expression.source} has the sample {quoted(sample)} twice, with different values. "
                "Rename or delete one."
            )
    ledger.drop("a repeat of the same id", repeats)
    if not kept:
        raise InputError(f"{expression.source} has no tumour samples, only {a_few(samples)}. Check the file.")
    return list(kept.values())


def one_tumour_each(expression: Expression, indices: list[int], ledger: Ledger) -> list[int]:
    """Keep each patient's most primary tumour; of equals, the first id in alphabetical order."""
    keys = id_keys(expression.samples)
    tumours = [(found.rank, keys[at], at, found) for at in indices if (found := expression.specimens[at])]
    chosen: dict[str, Specimen] = {}
    spare = set()
    for _, _, at, specimen in sorted(tumours):
        if specimen.patient in chosen:
            spare.add(at)
        chosen.setdefault(specimen.patient, specimen)
    ledger.drop("a further tumour sample of the same patient", (expression.samples[at] for at in spare))
    kinds = Counter(TUMOURS[specimen.code] for specimen in chosen.values() if specimen.code)
    if set(kinds) - {"primary"}:
        ledger.note(f"Tumours kept: {'; '.join(f'{count:,} {kind}' for kind, count in kinds.items())}.")
    return [at for at in indices if at not in spare]


def _rows_by_id(ids: list[str], samples: list[str], specimens: list[Specimen | None]) -> list[list[int]]:
    """Each sample's rows: those with its id, else another spelling of it, else its patient's."""
    exact, spelt, patients = defaultdict(list), defaultdict(list), defaultdict(list)
    present = set(samples)
    keys, sample_keys = id_keys(ids), id_keys(samples)
    for row, name in enumerate(ids):
        exact[name].append(row)
        if name not in present:
            spelt[keys[row]].append(row)
    if any(specimens):
        for row, key in enumerate(patient_keys(ids)):
            patients[key].append(row)
    unmatched = Counter(key for key, sample in zip(sample_keys, samples, strict=True) if sample not in exact)

    def rows_of(sample: str, key: str, specimen: Specimen | None) -> list[int]:
        if sample in exact:
            return exact[sample]
        if unmatched[key] == 1 and len({ids[row] for row in spelt.get(key, ())}) == 1:
            return spelt[key]
        if specimen is None:
            return []
        rows = patients.get(patient_keys([specimen.patient])[0], [])
        return [row for row in rows if from_barcode(ids[row]) == specimen] or rows

    return list(map(rows_of, samples, sample_keys, specimens))


@dataclass(frozen=True)
class Cells:
    """One clinical column's text for each sample, "" where missing. `place` describes a sample's cell."""

    texts: list[str]
    place: Callable[[int], str]
    semicolons: bool

    def numbers(self) -> Floats:
        return Numbers(semicolons=self.semicolons).finite(self.texts, self.place)


@dataclass(frozen=True)
class Records:
    """Samples with their rows of the clinical table. GDC and Xena give a patient several rows."""

    table: Table
    id_column: int
    samples: list[str]
    rows: list[list[int]]

    def take(self, indices: Sequence[int]) -> Records:
        return replace(
            self, samples=[self.samples[at] for at in indices], rows=[self.rows[at] for at in indices]
        )

    def _cells(self, column: int, rows: list[int], samples: list[str], keep: Sequence[str] = ()) -> Cells:
        texts = self.table.columns[column]
        distinct = set(texts)
        missing = missing_among(distinct) - set(keep)

        def place(at: int) -> str:
            return f"{self.table.place(rows[at], column)} (sample {quoted(samples[at])})"

        if errors := set(filter(is_error, distinct)) - missing - set(keep):
            for at in (at for at, row in enumerate(rows) if texts[row] in errors):
                raise InputError(
                    f"{place(at)}: {quoted(texts[rows[at]])} is a spreadsheet's error and no value. "
                    "Correct it, or empty the cell if the value is missing."
                )
        return Cells(
            ["" if texts[row] in missing else texts[row] for row in rows], place, self.table.semicolons
        )

    @cached_property
    def _main_rows(self) -> list[list[int]]:
        """Without GDC's rows for a patient's other diagnoses."""
        if (at := self.table.find("diagnosis_is_primary_disease")) is None:
            return self.rows
        flags = self.table.columns[at]
        return [[row for row in rows if flags[row].lower() == "true"] or rows for rows in self.rows]

    def column(self, column: int, keep: Sequence[str] = ()) -> Cells:
        """The value that each sample's rows agree on. No text in `keep` counts as missing."""
        if all(len(rows) == 1 for rows in self.rows):
            return self._cells(column, [rows[0] for rows in self.rows], self.samples, keep)
        texts, chosen = self.table.columns[column], []
        for sample, rows in zip(self.samples, self._main_rows, strict=True):
            first, *others = (
                rows if len(rows) == 1 else [r for r in rows if not is_missing(texts[r])] or rows[:1]
            )
            for other in others:
                if level_key(texts[other]) != level_key(texts[first]):
                    raise InputError(
                        f"{self.table.place(other)}: {quoted(sample)} is listed again, with "
                        f"{quoted(texts[other])} in column {quoted(self.table.names[column])} where an "
                        f"earlier row has {quoted(texts[first])}. Keep one row for it."
                    )
            chosen.append(first)
        return self._cells(column, chosen, self.samples, keep)

    def largest(self, column: int) -> Cells:
        """The largest number in each sample's rows: the latest of several follow-ups."""
        owners = [sample for sample, rows in zip(self.samples, self.rows, strict=True) for _ in rows]
        every = [row for rows in self.rows for row in rows]
        values = np.nan_to_num(self._cells(column, every, owners).numbers(), nan=-np.inf)
        by_row = dict(zip(every, values, strict=True))
        return self._cells(column, [max(rows, key=by_row.__getitem__) for rows in self.rows], self.samples)


def best_join(expression: Expression, indices: list[int], table: Table) -> Records | None:
    """Match samples to the id column that finds most of them, if any. An unmatched sample has no rows."""
    samples = [expression.samples[at] for at in indices]
    specimens = [expression.specimens[at] for at in indices]
    best, most = None, 0
    for at in id_columns(table):
        rows = _rows_by_id(table.columns[at], samples, specimens)
        if (found := sum(map(bool, rows))) > most:
            best, most = Records(table, at, samples, rows), found
        if most == len(samples):
            break
    return best


def join(expression: Expression, indices: list[int], table: Table) -> Records:
    """The best match of samples to rows, or an error that shows the ids of both sides."""
    if not len(table):
        raise InputError(f"{table.source} has a header but no rows. Save it again.")
    if records := best_join(expression, indices, table):
        return records
    if not (candidates := id_columns(table)):
        raise InputError(f"{table.source} has no column of sample ids. Add one, named sample.")
    raise InputError(
        f"None of the {counted(len(indices), 'sample')} in {expression.source} is in {table.source}. "
        f"The first has ids such as {a_few(expression.samples[at] for at in indices)} (and genes such as "
        f"{a_few(filter(None, expression.genes))}); the second has {a_few(table.columns[candidates[0]])} "
        f"in its column {quoted(table.names[candidates[0]])}. Give both the same ids, or add a column with "
        "the first's ids to the second."
    )
