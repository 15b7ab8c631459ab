"""The folders that `evaluate` and `reproduce` write."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from gsmodels.data.cohort import Cohort
from gsmodels.output import (
    Destination,
    Output,
    atomic_folder,
    check_output_folder,
    checkpoint_folder,
    remove_checkpoints,
    write_csv,
)
from gsmodels.report.analyses import sections
from gsmodels.report.page import write_page
from gsmodels.report.parts import File, Table
from gsmodels.report.study import Result, Study
from gsmodels.report.verdict import verdict
from gsmodels.report.wording import counts, hazard_ratio, with_interval
from gsmodels.scoring.provenance import cohort_digest, file_digests, versions


@dataclass(frozen=True)
class ResultsFolder:
    """One kind of output folder.

    Attributes:
        record: the JSON file that says how the run came about, and marks the folder as ours.
        optional: what one run may write and the next may not, and so must not outlive it.
    """

    record: str
    optional: tuple[str, ...]

    @contextmanager
    def resumable(self, output: Output) -> Iterator[Path]:
        """Check the folder, and yield a place beside it that keeps checkpoints until the block succeeds."""
        check_output_folder(output, marker=self.record)
        checkpoints = checkpoint_folder(output.folder)
        yield checkpoints
        remove_checkpoints(checkpoints)

    @contextmanager
    def writing(
        self, folder: Destination, tables: Mapping[str, pd.DataFrame], record: Mapping[str, Any]
    ) -> Iterator[Path]:
        """Yield a folder with the tables and the record, which becomes `folder` once the block succeeds."""
        with atomic_folder(folder, owned=self.optional) as staged:
            for name, table in tables.items():
                write_csv(table, staged / f"{name}.csv")
            (staged / self.record).write_text(json.dumps(record, indent=2) + "\n", encoding="utf-8")
            yield staged


_NAMED_BY_KIND = {"metrics", "predictions", "comparisons", "models", "genes"}
_OPTIONAL_TABLES = ("genes", "gene_stability", "panel_curve", "fold_metrics", "splits")
EVALUATION = ResultsFolder(
    "evaluation.json", ("report.html", "figures", *(f"{name}.csv" for name in _OPTIONAL_TABLES))
)


def run_record(
    cohorts: Mapping[str, Cohort], seed: int, command: str, inputs: Iterable[object]
) -> dict[str, Any]:
    """How a run came about. Those of `inputs` that are files are hashed."""
    digests = file_digests(inputs) | {f"{name} as read": cohort_digest(one) for name, one in cohorts.items()}
    return {"command": command, "seed": seed, "versions": versions(), "sha256": digests}


def write_evaluation(
    result: Result,
    folder: Destination,
    *,
    report: bool = True,
    command: str = "",
    inputs: Iterable[object] = (),
    kinds: Mapping[str, str] | None = None,
) -> None:
    """Write a result's tables and, unless `report` is off, `report.html` and its figures.

    Args:
        result: an evaluation, or a validation, whose tables each get a `cohort` column.
        command: how the run came about, for the record.
        inputs: files whose checksums to record.
        kinds: what to call a model in an evaluation's `metrics.csv`, `predictions.csv`, `comparisons.csv`,
            `models.csv` and `genes.csv`, if not by its name.
    """
    study = Study(result)
    found, first = sections(study), study.cohorts[0]
    tables = {file.name: file.table for section in found.values() for file in section.all(File)}
    for name in tables.keys() & _NAMED_BY_KIND if study.lone and kinds else ():
        tables[name] = tables[name].replace({"model": kinds, "reference": kinds})
    cohorts = {"the cohort" if study.lone else one.name: one.cohort for one in study.cohorts}
    spans = {one.name: one.timeline.span for one in study.cohorts}
    notes = [
        note if study.lone else f"{one.name}: {note}"
        for one in study.cohorts
        for note in (*one.cohort.notes, *one.notes)
    ]
    record = run_record(cohorts, first.seed, command, inputs)
    record |= {"brier_range": spans[first.name] if study.lone else spans, "notes": study.pooled.notes + notes}
    with EVALUATION.writing(folder, tables, record) as staged:
        if report:
            write_page(study, found, staged, record)


write_validation = write_evaluation


def main_table(study: Study) -> Table:
    """Each model's C-index and hazard ratios, in each cohort."""
    rows = study.evidence.rows
    cells = (
        study.labels(model, cohort)
        | {
            "Patients (events)": counts(row) * study.several,
            "C-index": with_interval(study.estimates(model)[cohort]["c_index"]),
        }
        | {"Hazard ratio": hazard_ratio(row), "Adjusted": hazard_ratio(rows.get((model, cohort, True)))}
        for (model, cohort, adjusted), row in rows.items()
        if not adjusted
    )
    return Table.of("Hazard ratios are for one standard deviation of risk", cells, labels=2)


def summary_text(result: Result) -> str:
    """The verdict and the main scores, for a terminal."""
    return f"{verdict(result).text()}\n\n{main_table(Study(result)).text()}".rstrip()
