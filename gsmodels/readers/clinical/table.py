"""Opening a clinical table as one row a sample or patient, however its source lays it out."""

import re
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

from gsmodels.readers.clinical.outcome_names import outcome_columns
from gsmodels.readers.formats.opening import Source, path_of
from gsmodels.readers.formats.tables import Table, load_table
from gsmodels.text.cells import name_keys
from gsmodels.text.ledger import Ledger
from gsmodels.text.messages import quoted

_CBIOPORTAL = re.compile(r"(?<=clinical_)(?:patient|sample)")


def _transposed(table: Table) -> Table:
    def describe(row: int, column: int | None) -> str:
        return table.place(column - 1, row + 1) if column else f"{table.source}, column {row + 2}"

    columns = [table.names[1:], *map(list, zip(*table.columns[1:], strict=True))]
    return Table(table.source, ["id", *table.columns[0]], columns, None, table.semicolons, describe)


def _has_patients_in_columns(table: Table, wanted: Collection[str]) -> bool:
    keys = set(name_keys(list(wanted)))

    def names_facts(names: list[str]) -> bool:
        return len(outcome_columns(names)) > 1 or not keys.isdisjoint(name_keys(names))

    first = table.columns[0]
    if len(table.names) < 2 or names_facts(table.names) or 2 * len(set(first)) <= len(first):
        return False
    return names_facts(first)


def _joined(patients: Table, samples: Table) -> Table:
    """A row for each sample, with its patient's columns. A patient without a sample keeps a row."""
    rows_of = defaultdict(list)
    for row, patient in enumerate(samples.columns[samples.keys.index("patientid")]):
        rows_of[patient].append(row)
    ids = patients.columns[patients.keys.index("patientid")]
    pairs = [(row, other) for row, patient in enumerate(ids) for other in rows_of.get(patient, [-1])]
    added = [at for at, key in enumerate(samples.keys) if key not in patients.keys]
    columns = [[column[row] for row, _ in pairs] for column in patients.columns]
    columns += [[samples.columns[at][row] if row >= 0 else "" for _, row in pairs] for at in added]

    def describe(row: int, column: int | None) -> str:
        if column is None or column < len(patients.names):
            return patients.place(pairs[row][0], column)
        return samples.place(pairs[row][1], added[column - len(patients.names)])

    names = patients.names + [samples.names[at] for at in added]
    return Table(patients.source, names, columns, None, patients.semicolons, describe)


def _with_other_half(table: Table, path: Path, ledger: Ledger) -> Table:
    """cBioPortal keeps the follow-up in a file of patients, and their samples' ids in a second file."""
    name = _CBIOPORTAL.sub(lambda half: "sample" if half[0] == "patient" else "patient", path.name)
    if name == path.name or "patientid" not in table.keys or not path.with_name(name).is_file():
        return table
    if "sampleid" in table.keys and outcome_columns(table.names):
        return table
    other = load_table(path.with_name(name))
    patients, samples = (other, table) if "sampleid" in table.keys else (table, other)
    if "patientid" not in other.keys or "sampleid" not in samples.keys or "sampleid" in patients.keys:
        return table
    ledger.note(f"Joined samples to patients with {quoted(name)}.")
    return _joined(patients, samples)


def load_clinical(source: Source, wanted: Collection[str], ledger: Ledger) -> Table:
    """The clinical table. `wanted` has the columns that the options or the model name."""
    table = load_table(source)
    if _has_patients_in_columns(table, wanted):
        ledger.note("The clinical table has its patients in columns.")
        return _transposed(table)
    path = path_of(source)
    return _with_other_half(table, path, ledger) if path else table
