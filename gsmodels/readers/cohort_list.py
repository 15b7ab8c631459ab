"""The file of `--cohorts`: one row a cohort, with its files and the options to read it with."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gsmodels.data.cohort import Cohort, Patients
from gsmodels.data.gene_ids import locate
from gsmodels.data.levels import with_common_levels
from gsmodels.data.scales import detect_scale
from gsmodels.errors import InputError
from gsmodels.readers.clinical.table import load_clinical
from gsmodels.readers.expression.load import Expression
from gsmodels.readers.formats.tables import Table, load_table
from gsmodels.readers.read import read_cohort
from gsmodels.readers.sources import File, open_sources
from gsmodels.text.cells import is_missing, name_key
from gsmodels.text.ledger import Ledger
from gsmodels.text.messages import a_few, quoted

Options = dict[str, Any]  # the keywords of `read_cohort`

POOLED = "pooled"  # what the results call all cohorts together
_FILES = ("expression", "clinical", "gene_map", "genes")
_LISTS = ("event_value", "censored_value", "covariates", "categorical")
_CHOICES = ("scale", "genes_in", "time_unit")
_WORDS = ("dataset", "time", "event", "strata", "group", "cancer")
_DESCRIPTIONS = ("endpoint", "credit")  # of a source of an atlas
_COLUMNS = ("name", *_FILES, *_LISTS, *_CHOICES, *_WORDS, *_DESCRIPTIONS)


def _headings(table: Table) -> list[str]:
    known = {name_key(column): column for column in _COLUMNS}
    for name, key in zip(table.names, table.keys, strict=True):
        if key not in known or table.keys.count(key) > 1:
            raise InputError(
                f"{table.source}: the column {quoted(name)} is "
                f"{'repeated' if key in known else 'no option'}. A list of cohorts takes each of these at "
                f"most once: {', '.join(_COLUMNS)}."
            )
    return [known[key] for key in table.keys]


def _value(option: str, cell: str, folder: Path, place: str) -> Any:
    if option in _FILES:
        path = folder / Path(cell).expanduser()
        if not path.exists():
            path = folder / cell.replace("\\", "/")  # as Windows writes it
        if not path.exists():
            raise InputError(f"{place}: there is no {path}. Give the path from the list's own folder.")
        return path
    if option in _LISTS:
        return tuple(part.strip() for part in cell.replace(";", ",").split(",") if part.strip())
    return cell.lower() if option in _CHOICES else cell


def read_cohort_list(path: File, **defaults: Any) -> dict[str, Options]:
    """Each listed cohort's keywords for `read_cohort`, by name. Only the list itself is read.

    Args:
        path: a table with `name`, `expression`, `clinical` and any reading option, such as `time_unit`.
            Paths start from its own folder.
        defaults: options for the rows that leave them empty.

    Example:
        >>> _ = Path("list.csv").write_text("name,dataset,time_unit\\nbreast,breast-gse7390,\\n")
        >>> read_cohort_list("list.csv", time_unit="days")
        {'breast': {'time_unit': 'days', 'dataset': 'breast-gse7390'}}
    """
    given = {option: value for option, value in defaults.items() if value}
    return {
        name: {option: value for option, value in (given | row).items() if option not in _DESCRIPTIONS}
        for name, row in _rows(path).items()
    }


def descriptions(path: File) -> dict[str, dict[str, str]]:
    """What a list says of each cohort's `endpoint` and `credit`, by name."""
    return {name: {key: row[key] for key in _DESCRIPTIONS if key in row} for name, row in _rows(path).items()}


def _rows(path: File) -> dict[str, Options]:
    table = load_table(Path(path))
    table.require("name", "what to call each cohort")
    headings, cohorts = _headings(table), dict[str, Options]()
    for row in range(len(table)):
        given = {
            option: _value(option, cells[row], Path(path).parent, table.place(row, column))
            for column, (option, cells) in enumerate(zip(headings, table.columns, strict=True))
            if cells[row] and (option == "name" or not is_missing(cells[row]))
        }
        name = given.pop("name", "")
        if not name or name in cohorts or name.casefold() == POOLED:
            raise InputError(
                f"{table.place(row)}: each cohort needs a name of its own, other than {POOLED!r}; "
                f"got {quoted(name)}. Rename it."
            )
        if ("expression" in given) == ("dataset" in given):
            raise InputError(
                f"{table.place(row)}: give {quoted(name)} either an expression file or a dataset."
            )
        cohorts[name] = given
    if not cohorts:
        raise InputError(f"{table.source} lists no cohort. Add a row with name, expression and clinical.")
    return cohorts


@contextmanager
def naming(cohort: str | None) -> Iterator[None]:
    """Say in any refusal which of a list's cohorts it is about."""
    try:
        yield
    except InputError as error:
        if cohort is None:
            raise
        column = " In a list of cohorts, a reading option can be a column." if " --" in str(error) else ""
        raise InputError(f"Cohort {quoted(cohort)}: {error}{column}") from error


def _open(options: Mapping[str, Any], genes: Sequence[str] = ()) -> tuple[Expression, Table | None]:
    files = {key: options.get(key) for key in ("expression", "clinical", "dataset", "gene_map", "genes_in")}
    named = [
        *(options.get(key) for key in ("time", "event", "strata", "group")),
        *options.get("covariates", ()),
    ]
    return open_sources(
        Ledger(), **files, scale=None, model_genes=genes, clinical_columns=[name for name in named if name]
    )


def clinical_columns(options: Mapping[str, Any], wanted: Sequence[str]) -> list[str]:
    """Those of the `wanted` columns in which the cohort's clinical table has any value."""
    if not wanted:
        return []
    clinical = options.get("clinical")
    if clinical and clinical != options.get("expression"):
        table: Table | None = load_clinical(clinical, wanted, Ledger())
    else:
        table = _open({**options, "covariates": wanted})[1]
    if table is None:
        return []
    indices = {name: table.find(name) for name in dict.fromkeys(wanted)}
    return [
        name for name, at in indices.items() if at is not None and not all(map(is_missing, table.columns[at]))
    ]


def covariates_of(options: Mapping[str, Any]) -> list[str]:
    """The columns that reading options give to a model."""
    return list(dict.fromkeys([*(options.get("covariates") or ()), *(options.get("categorical") or ())]))


def with_covariates(options: Options, columns: Sequence[str]) -> Options:
    """The options, changed to read exactly these columns."""
    codes = [name for name in options.get("categorical") or () if name in columns]
    return options | {"covariates": columns, "categorical": codes}


def read_with_columns(options: Options, columns: Sequence[str]) -> Cohort:
    """A cohort with exactly these clinical columns as its covariates, whether a model uses them or not."""
    try:
        return read_cohort(**with_covariates(options, columns))
    except InputError as error:
        if options.get("covariates") or not columns:
            raise
        raise InputError(str(error).replace("--covariates", "--adjust and --subgroups")) from error


def check_found(wanted: Sequence[str], found: Sequence[str], option: str) -> None:
    """Refuse a column that no cohort has, which is more likely a slip than a gap in the data."""
    if lacking := [name for name in wanted if name not in found]:
        raise InputError(
            f"{option} names {a_few(lacking)}, and no clinical table has such a column with any value in it. "
            f"Correct the name, or leave it out of {option}."
        )


def read_cohorts(
    path: File, *, columns: Sequence[str] = (), limit_to: File | None = None, **defaults: Any
) -> dict[str, Cohort]:
    """Read every cohort of a list, each on its own scale and with its own genes.

    Args:
        path: as for `read_cohort_list`.
        columns: clinical columns to read as covariates, in the cohorts that have them.
        limit_to: another list, or the same one. Only the genes that all of its cohorts measure are kept.
        defaults: options of `read_cohort` for the rows that leave them empty. A cohort may lack some of the
            `covariates`.
    """
    cohorts = {}
    listed = read_cohort_list(path, **defaults)
    for name, options in listed.items():
        with naming(name):
            present = clinical_columns(options, [*covariates_of(options), *columns])
            cohorts[name] = read_with_columns(options, present)
    found = [str(column) for cohort in cohorts.values() for column in cohort.covariates]
    check_found([n for options in listed.values() for n in covariates_of(options)], found, "--covariates")
    cohorts = with_common_levels(cohorts)
    if limit_to is None:
        return cohorts
    measured = _measurements(limit_to, next(iter(cohorts.values())).genes.tolist())
    return {name: _limited(cohort, measured) for name, cohort in cohorts.items()}


def _measurements(path: File, like: Sequence[str]) -> dict[str, Patients]:
    """Each listed cohort's samples, with the genes that vary. No clinical table is opened.

    `like` are some genes, which help to tell a table's genes from its samples.
    """
    measured = {}
    for name, options in read_cohort_list(path).items():
        with naming(name):
            table = _open(options | {"clinical": None}, like)[0]
            samples, genes = pd.Series(table.samples, dtype=object), pd.Series(table.genes, dtype=object)
            genes = genes[np.fmax.reduce(table.values, axis=0) > np.fmin.reduce(table.values, axis=0)]
            samples, genes = (names[names != ""].drop_duplicates() for names in (samples, genes))
            values = table.values[np.ix_(samples.index, genes.index)]
            scale = table.scale or detect_scale(values) or "log"
            measured[name] = Patients(
                samples=samples.to_numpy(), genes=genes.to_numpy(), expression=values, scale=scale
            )
    return measured


def _limited(cohort: Cohort, measured: Mapping[str, Patients]) -> Cohort:
    genes, shared = cohort.genes.tolist(), np.ones(len(cohort.genes), dtype=bool)
    for name, patients in measured.items():
        others = patients.genes.tolist()
        shared &= locate(genes, others) >= 0
        if not shared.any():
            raise InputError(
                f"Cohort {quoted(name)} has none of the genes ({a_few(genes)}) that the others share; it has "
                f"{a_few(others)}. Translate its ids with a gene_map column in the list."
            )
    note = f"Kept the {shared.sum():,} of {len(genes):,} genes that are measured in {a_few(measured, 10)}."
    kept = cohort.take_genes(np.flatnonzero(shared))
    return replace(kept, notes=(*cohort.notes, note), reserved=(*cohort.reserved, *measured.values()))


def measured_in(cohort: Cohort, path: File) -> Cohort:
    """The cohort with only the genes that every cohort of a list measures. No outcome of theirs is read.

    A model that is fitted to it uses no source of the atlas that has patients in those cohorts.

    Args:
        cohort: the one to train on.
        path: as for `read_cohort_list`; `clinical` may be empty.
    """
    return _limited(cohort, _measurements(path, cohort.genes.tolist()))
