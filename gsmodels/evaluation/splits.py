"""Which patients are held out when."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from gsmodels.data.cohort import Cohort
from gsmodels.errors import InputError
from gsmodels.overlap.replicates import independent_groups
from gsmodels.preprocessing.folds import assign_folds
from gsmodels.readers.formats.tables import Table, load_table
from gsmodels.scoring.records import Split
from gsmodels.text.cells import is_missing
from gsmodels.text.messages import a_few

COLUMNS = ["sample", "repeat", "fold"]


def derived_seed(seed: int, *place: int) -> int:
    """A seed for one part of a run, unrelated to the other parts' and to any other run's."""
    return int(np.random.SeedSequence(seed, spawn_key=place).generate_state(1)[0] >> 2)


def make_splits(cohort: Cohort, folds: int = 5, repeats: int = 3, seed: int = 0) -> list[Split]:
    """Repeated folds that balance events and strata and keep a group's samples together."""
    if folds < 2 or repeats < 1:
        raise InputError(f"Cross-validation needs at least 2 folds and 1 repeat, not {folds} and {repeats}.")
    splits = []
    for repeat in range(repeats):
        held = assign_folds(cohort, folds, derived_seed(seed, repeat))
        splits += [
            Split(repeat, fold, np.flatnonzero(held != fold), np.flatnonzero(held == fold))
            for fold in range(folds)
        ]
    return splits


def holdout_splits(cohort: Cohort, parts: int, repeats: int, seed: int, *, set_aside: int = 0) -> list[Split]:
    """Independent random splits that test on one of `parts` and keep `set_aside` more out of training."""
    held = [assign_folds(cohort, parts, derived_seed(seed, repeat)) for repeat in range(repeats)]
    return [
        Split(repeat, 0, np.flatnonzero(part > set_aside), np.flatnonzero(part == 0))
        for repeat, part in enumerate(held)
    ]


def _refuse_rows(source: Table, rows: pd.DataFrame, problem: str) -> None:
    if len(rows):
        raise InputError(f"{source.place(rows.index[0])}: sample {rows['sample'].iloc[0]!r} {problem}")


def _labels(source: Table, table: pd.DataFrame, name: str) -> pd.Series:
    """A column of whole numbers, however they are written, or else of names."""
    column = table[name]
    blank = column.map(is_missing).astype(bool) | column.str.fullmatch(r"#[A-Z/0]+[!?]")  # or Excel's error
    _refuse_rows(source, table[blank], f"has no {name}. Fill it in, or delete the row to only train on it.")
    numbers = pd.to_numeric(column.str.replace(",", "."), errors="coerce")
    whole = (numbers % 1 == 0) & (numbers.abs() < 1e9)
    # Folds may be sites, some of whose codes are numbers.
    if name == "repeat" and whole.any():
        _refuse_rows(source, table[~whole], "has a repeat that is not a whole number. Correct it.")
    return numbers.astype(int) if whole.all() else column


def read_splits(path: Path, cohort: Cohort) -> tuple[list[Split], list[str]]:
    """The splits in a table of `sample`, `repeat` and `fold`, and notes on what didn't match the cohort.

    A sample that a repeat doesn't list is only trained on in that repeat.
    """
    source = load_table(path)
    needed = f"splits need {', '.join(COLUMNS)}"
    table = pd.DataFrame(
        {name: source.columns[source.require(name, needed)] for name in COLUMNS}, dtype=object
    )
    _refuse_rows(source, table[table["sample"] == ""], "is an empty name. Fill it in, or delete the row.")
    table = table.assign(**{name: _labels(source, table, name) for name in COLUMNS[1:]}).drop_duplicates()
    twice = table[table.duplicated(["sample", "repeat"])]
    _refuse_rows(source, twice, "is in two folds of one repeat. Give it one fold in each repeat.")

    table["row"] = pd.Index(cohort.samples).get_indexer(table["sample"])
    strangers = table.loc[table["row"] < 0, "sample"].unique()
    table = table[table["row"] >= 0]
    if table.empty:
        raise InputError(
            f"{path} names none of the cohort's samples, such as {cohort.samples[0]!r}. Use its names."
        )
    notes = []
    if len(strangers):
        notes.append(
            f"Ignored {len(strangers)} samples of {path.name} not in the cohort, such as {strangers[0]}."
        )
    if untested := len(cohort) - table["row"].nunique():
        notes.append(f"{untested} samples are not in {path.name}: they are trained on and never tested.")

    splits = []
    for (repeat, fold), rows in table.groupby(["repeat", "fold"]):
        test = np.sort(rows["row"].to_numpy())
        train = np.setdiff1d(np.arange(len(cohort)), test)
        if not len(train):
            raise InputError(
                f"{path}: repeat {repeat} has every sample in fold {fold}. Leave some to train on."
            )
        if cohort.groups is not None:
            parted = pd.Series(cohort.groups[rows["row"]]).isin(cohort.groups[train]).to_numpy()
            problem = "is tested while another of its group is trained on. Put them in one fold."
            _refuse_rows(source, rows[parted], problem)
        splits.append(Split(repeat, fold, train, test))
    return splits, notes


def without_twins(splits: Sequence[Split], cohort: Cohort) -> tuple[list[Split], list[str]]:
    """The user's splits without training on any tested sample's likely replicate, and a note if one did."""
    groups = independent_groups(cohort)
    kept = [
        replace(split, train=split.train[~np.isin(groups[split.train], groups[split.test])])
        for split in splits
    ]
    twins = {row for old, new in zip(splits, kept, strict=True) for row in np.setdiff1d(old.train, new.train)}
    if not all(len(split.train) for split in kept):
        raise InputError(
            "Every training sample of a fold is a replicate of one that it tests. Use other splits."
        )
    note = (
        f"The splits part likely replicates ({a_few(cohort.samples[sorted(twins)])}). Each is kept out of "
        "the training of the fold that tests its twin."
    )
    return kept, [note] if twins else []
