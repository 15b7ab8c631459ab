"""The folders that `evaluate` and `reproduce` write."""

import json
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from gsmodels.data.cohort import Cohort
from gsmodels.evaluation.provenance import cohort_digest, file_digests, versions
from gsmodels.evaluation.splits import splits_table
from gsmodels.evaluation.summary import Evaluation
from gsmodels.output import atomic_folder, check_output_folder, write_csv
from gsmodels.report.tables import model_table
from gsmodels.report.verdict import verdict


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
    def resumable(self, folder: Path, *, overwrite: bool) -> Iterator[Path]:
        """Check `folder`, and yield a place beside it that keeps checkpoints until the block succeeds."""
        check_output_folder(folder, overwrite=overwrite, marker=self.record)
        folder = folder.resolve()
        checkpoints = folder.with_name(f".{folder.name}.checkpoints")
        yield checkpoints
        shutil.rmtree(checkpoints, ignore_errors=True)

    @contextmanager
    def writing(
        self, folder: Path, tables: Mapping[str, pd.DataFrame], record: Mapping[str, Any]
    ) -> Iterator[Path]:
        """Yield a folder with the tables and the record, which becomes `folder` once the block succeeds."""
        with atomic_folder(folder, owned=self.optional) as staged:
            for name, table in tables.items():
                write_csv(table, staged / f"{name}.csv")
            (staged / self.record).write_text(json.dumps(record, indent=2) + "\n", encoding="utf-8")
            yield staged


_OPTIONAL_TABLES = ("genes", "gene_stability", "panel_curve", "fold_metrics", "splits")
EVALUATION = ResultsFolder(
    "evaluation.json", ("report.html", "figures", *(f"{name}.csv" for name in _OPTIONAL_TABLES))
)


def run_record(cohort: Cohort, seed: int, command: str, inputs: Iterable[object]) -> dict[str, Any]:
    """How a run came about. Those of `inputs` that are files are hashed."""
    digests = file_digests(inputs) | {"the cohort as read": cohort_digest(cohort)}
    return {"command": command, "seed": seed, "versions": versions(), "sha256": digests}


def write_evaluation(
    evaluation: Evaluation,
    folder: Path,
    *,
    report: bool = True,
    command: str = "",
    inputs: Iterable[object] = (),
) -> None:
    """Write the tables and, unless `report` is off, `report.html` and its figures."""
    tables = {name: getattr(evaluation, name) for name in ("metrics", "predictions", "comparisons")}
    tables |= {"models": evaluation.results.table(), **evaluation.extras}
    if not evaluation.external:
        tables |= {
            "fold_metrics": evaluation.fold_metrics,
            "splits": splits_table(evaluation.splits, evaluation.cohort),
        }
    record = run_record(evaluation.cohort, evaluation.seed, command, inputs)
    record |= {
        "brier_range": evaluation.timeline.span,
        "notes": [*evaluation.cohort.notes, *evaluation.notes],
    }
    with EVALUATION.writing(folder, tables, record) as staged:
        if report:
            from gsmodels.report.page import write_page  # matplotlib is slow to import

            write_page(evaluation, staged, record)


def summary_text(evaluation: Evaluation) -> str:
    """The verdict and the main scores, for a terminal."""
    said = verdict(evaluation)
    return "\n".join(
        [said.headline, *(f"- {line}" for line in said.findings), "", model_table(evaluation).text()]
    )
