"""The folders that `evaluate` and `reproduce` write."""

import json
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from gsmodels.data.cohort import Cohort
from gsmodels.output import atomic_folder, check_output_folder, checkpoint_folder, write_csv
from gsmodels.report.hazard_tables import overview_table
from gsmodels.report.pooled_verdict import pooled_verdict
from gsmodels.report.tables import cohort_table, model_table
from gsmodels.report.verdict import verdict
from gsmodels.scoring.pooled import PooledScores
from gsmodels.scoring.provenance import cohort_digest, file_digests, versions
from gsmodels.scoring.records import splits_table
from gsmodels.scoring.scores import Scores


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
        checkpoints = checkpoint_folder(folder)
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


def _tables(evaluation: Scores) -> dict[str, pd.DataFrame]:
    tables = {name: getattr(evaluation, name) for name in ("metrics", "predictions", "comparisons")}
    tables |= {"models": evaluation.results.table(), **evaluation.extras}
    if evaluation.recalibrated:
        metrics = evaluation.recalibrated.metrics
        tables["recalibration"] = metrics[metrics["metric"].str.contains("brier|calibration")]
    return tables


def _shared_tables(hazard_ratios: pd.DataFrame, evaluations: Sequence[Scores]) -> dict[str, pd.DataFrame]:
    cohorts = cohort_table(evaluations)
    adjusted = hazard_ratios["adjusted"].map({True: "true", False: "false"})
    return {
        "hazard_ratios": hazard_ratios.assign(adjusted=adjusted),
        "cohorts": pd.DataFrame(cohorts.rows, columns=cohorts.header),
    }


def write_evaluation(
    evaluation: Scores,
    folder: Path,
    *,
    report: bool = True,
    command: str = "",
    inputs: Iterable[object] = (),
    kinds: Mapping[str, str] | None = None,
) -> None:
    """Write the tables of one cohort and, unless `report` is off, `report.html` and its figures.

    Args:
        command: how the run came about, for the record.
        inputs: files whose checksums to record.
        kinds: what to call a model in `metrics.csv`, `predictions.csv`, `comparisons.csv`, `models.csv` and
            `genes.csv`, if not by its name.
    """
    tables = _tables(evaluation)
    for name in tables.keys() & {"metrics", "predictions", "comparisons", "models", "genes"}:
        tables[name] = tables[name].replace({"model": kinds or {}, "reference": kinds or {}})
    tables |= _shared_tables(evaluation.hazard_ratios, [evaluation])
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
    with EVALUATION.writing(Path(folder), tables, record) as staged:
        if report:
            from gsmodels.report.page import write_page  # matplotlib is slow to import

            write_page(evaluation, staged, record)


def write_validation(
    validation: PooledScores,
    folder: Path,
    *,
    report: bool = True,
    command: str = "",
    inputs: Iterable[object] = (),
) -> None:
    """As `write_evaluation`, for several models and cohorts. Every table gets a `cohort` column."""
    evaluations = validation.evaluations
    each = {cohort: _tables(evaluation) for cohort, evaluation in evaluations.items()}
    tables = {
        name: validation.stacked({cohort: found[name] for cohort, found in each.items() if name in found})
        for name in dict.fromkeys(name for found in each.values() for name in found)
    }
    tables |= {"comparisons": validation.comparisons}
    tables |= _shared_tables(validation.hazard_ratios, list(evaluations.values()))
    digests = {f"{name} as read": cohort_digest(one.cohort) for name, one in evaluations.items()}
    record = {
        "command": command,
        "seed": next(iter(evaluations.values())).seed,
        "versions": versions(),
        "sha256": file_digests(inputs) | digests,
        "brier_range": {name: one.timeline.span for name, one in evaluations.items()},
        "notes": [
            *validation.notes,
            *(
                f"{name}: {note}"
                for name, one in evaluations.items()
                for note in (*one.cohort.notes, *one.notes)
            ),
        ],
    }
    with EVALUATION.writing(Path(folder), tables, record) as staged:
        if report:
            from gsmodels.report.page import write_validation_page

            write_validation_page(validation, staged, record)


def summary_text(result: Scores | PooledScores) -> str:
    """The verdict and the main scores, for a terminal."""
    if isinstance(result, PooledScores):
        return f"{pooled_verdict(result).text()}\n\n{overview_table(result.hazard_ratios).text()}"
    return f"{verdict(result).text()}\n\n{model_table(result).text()}"
