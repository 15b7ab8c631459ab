"""The report's tables, as text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gsmodels.data.cohort import Cohort
from gsmodels.data.time_units import DAYS_IN
from gsmodels.registry import NULL_MODEL
from gsmodels.report.wording import MISSING, moment, number, p_value, with_interval
from gsmodels.scoring.metrics import C_INDEX, INTEGRATED_BRIER, SLOPE, at_time, in_stratum
from gsmodels.scoring.scores import Scores
from gsmodels.stats.curves import KaplanMeier
from gsmodels.stats.intervals import Estimate

_GENES_SHOWN = 20
_CATEGORIES_SHOWN = 40
_METRIC_NAMES = {C_INDEX: "C-index", INTEGRATED_BRIER: "Integrated Brier score"}
# Column -> heading and number format.
_GENE_COLUMNS = {
    "model": ("Model", ""),
    "gene": ("Gene", ""),
    "direction": ("Direction", ""),
    "hazard_ratio": ("Own hazard ratio", ".2f"),
    "coefficient": ("Coefficient", ".3g"),
    "score": ("Score", ".3g"),
    "attention": ("Attention", ".3f"),
    "fold_frequency": ("In folds", ".0%"),
    "half_frequency": ("In halves", ".0%"),
    "selection_frequency": ("In resamples", ".0%"),
    "mean_rank": ("Mean rank", ".1f"),
    "genes": ("Genes listed", ".0f"),
    "between_folds": ("Overlap between folds", ".2f"),
    "between_halves": ("Overlap between halves", ".2f"),
    "chance": ("Overlap by chance", ".3f"),
}


@dataclass(frozen=True)
class Table:
    """`labels` is the number of leading columns that hold words."""

    header: list[str]
    rows: list[list[str]]
    labels: int = 1

    def trimmed(self) -> "Table":
        """Without the columns that are empty in every row."""
        kept = [
            at for at in range(len(self.header)) if any(row[at] not in ("", MISSING) for row in self.rows)
        ]
        rows = [[row[at] for at in kept] for row in self.rows]
        return Table([self.header[at] for at in kept], rows, sum(at < self.labels for at in kept))

    def text(self) -> str:
        """Aligned columns for a terminal."""
        lines = [self.header, *self.rows]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def _share(count: int, total: int) -> str:
    return f"{count:,} ({count / total:.0%})"


def _describe(column: pd.Series) -> Iterator[tuple[str, str]]:
    if pd.api.types.is_numeric_dtype(column):
        median, low, high = (
            number(value, ".4g") for value in column.astype(float).quantile([0.5, 0.25, 0.75])
        )
        yield f"{column.name}, median (quartiles)", f"{median} ({low} to {high})"
    else:
        for category, count in column.value_counts().head(_CATEGORIES_SHOWN).items():
            yield f"{column.name}: {category}", _share(count, len(column))
    if column.isna().any():
        yield f"{column.name}: missing", _share(column.isna().sum(), len(column))


def _characteristics(cohort: Cohort) -> dict[str, str]:
    def median(curve: KaplanMeier) -> str:
        if not np.isfinite(time := curve.median()):
            return "not reached"
        if cohort.time_unit is None:
            return f"{time:.4g}"
        return f"{time * DAYS_IN[cohort.time_unit] / DAYS_IN['months']:.1f} months"

    return {
        "Samples": f"{len(cohort):,}",
        "Unrelated patients or groups": "" if cohort.groups is None else f"{len(set(cohort.groups)):,}",
        "Events": _share(int(cohort.event.sum()), len(cohort)),
        "Median follow-up (reverse Kaplan-Meier)": median(
            KaplanMeier.of_censoring(cohort.time, cohort.event)
        ),
        "Median survival": median(KaplanMeier.of_survival(cohort.time, cohort.event)),
        "Genes": f"{len(cohort.genes):,}",
        "Scale of the values": cohort.scale,
    }


def cohort_table(evaluations: Sequence[Scores]) -> Table:
    """A column for each cohort, and a row for each characteristic that any of them has."""
    cells = [_characteristics(evaluation.cohort) for evaluation in evaluations]
    labels = [label for label in cells[0] if any(column[label] for column in cells)]
    clinical = [dict(one.cohort.covariates.items()) | dict(one.factors.table.items()) for one in evaluations]
    for name in dict.fromkeys(name for columns in clinical for name in columns):
        described = [dict(_describe(columns[name])) if name in columns else {} for columns in clinical]
        rows = sorted(set().union(*described), key=lambda label: (label.endswith(": missing"), label))
        for column, found in zip(cells, described, strict=True):
            column |= dict.fromkeys(rows, "" if found else "not recorded") | found
        labels += rows
    rows_of_cells = [[label, *(column[label] or MISSING for column in cells)] for label in labels]
    return Table(["Characteristic", *(evaluation.name for evaluation in evaluations)], rows_of_cells)


def _by_model(evaluation: Scores, columns: dict[str, tuple[str, str]]) -> Table:
    rows = [
        [name, *(with_interval(found[metric], form) for metric, (_, form) in columns.items())]
        for name, found in evaluation.estimates.items()
    ]
    return Table(["Model", *(heading for heading, _ in columns.values())], rows)


def model_table(evaluation: Scores) -> Table:
    within = "" if evaluation.cohort.strata is None else " within strata"
    columns = {C_INDEX: (f"C-index{within}", ".3f"), "uno_c_index": ("Uno's C", ".3f")}
    columns |= {
        INTEGRATED_BRIER: (_METRIC_NAMES[INTEGRATED_BRIER], ".3f"),
        SLOPE: ("Calibration slope", ".2f"),
    }
    return _by_model(evaluation, columns).trimmed()


def time_table(evaluation: Scores) -> Table:
    metrics = {"auc": "AUC", "brier": "Brier score", "calibration_gap": "Predicted minus observed survival"}
    rows = [
        [
            name,
            moment(time, evaluation.cohort),
            *(with_interval(found[at_time(metric, time)]) for metric in metrics),
        ]
        for name, found in evaluation.estimates.items()
        for time in evaluation.timeline.scored
        if name != NULL_MODEL or np.isfinite(found[INTEGRATED_BRIER].value)
    ]
    return Table(["Model", "At", *metrics.values()], rows, labels=2).trimmed()


def difference_table(evaluation: Scores, against: str) -> Table:
    found = evaluation.comparisons
    found = found[(found["against"] == against) & (found["model"] != NULL_MODEL)]
    references = found.groupby("metric", sort=False)["reference"].first()
    header = [
        text
        for metric, name in references.items()
        for text in (f"{_METRIC_NAMES[metric]} minus {name}'s", "p")
    ]
    rows = []
    for model, differences in found.groupby("model", sort=False):
        values = differences.set_index("metric").reindex(references.index)[list(Estimate._fields)]
        estimates = [Estimate(*row) for row in values.to_numpy(float)]
        rows.append(
            [str(model), *(text for e in estimates for text in (with_interval(e, "+.3f"), p_value(e.p)))]
        )
    return Table(["Model", *header], rows)


def group_table(evaluation: Scores) -> Table:
    rows = [
        [name, cut_points(evaluation, name), with_interval(ratio, ".2f"), p_value(ratio.p)]
        for name, found in evaluation.estimates.items()
        if np.isfinite((ratio := found["hazard_ratio"]).value)
    ]
    return Table(["Model", "Groups", "Hazard ratio, high to low risk", "p"], rows, labels=2)


def cut_points(evaluation: Scores, model: str) -> str:
    return "This cohort's own thirds" if evaluation.own_thirds(model) else "Thirds of the training patients"


def recalibration_table(evaluation: Scores) -> Table:
    header = ["Model", "Integrated Brier score", "Minus Kaplan-Meier's", "Calibration slope"]
    if (after := evaluation.recalibrated) is None:
        return Table(header, [])
    rows = [
        [
            name,
            with_interval(found[INTEGRATED_BRIER]),
            with_interval(after.difference(name, NULL_MODEL, INTEGRATED_BRIER), "+.3f"),
            with_interval(found[SLOPE], ".2f"),
        ]
        for name, found in after.estimates.items()
        if name != NULL_MODEL
    ]
    return Table(header, rows)


def stratum_table(evaluation: Scores, models: list[str]) -> Table:
    cohort, codes = evaluation.cohort, evaluation.scorer.strata
    parts = [
        (name, in_stratum(name), codes == code) for code, name in enumerate(evaluation.scorer.stratum_names)
    ]
    parts += [("Within strata", C_INDEX, codes >= 0), ("Pooled", "c_index_pooled", codes >= 0)]
    rows = [
        [label, f"{members.sum():,}", f"{cohort.event[members].sum():,}"]
        + [with_interval(evaluation.estimates[model][metric], ".2f") for model in models]
        for label, metric, members in parts
    ]
    return Table(["Stratum", "Samples", "Events", *models], rows)


def gene_table(frame: pd.DataFrame) -> Table:
    """The first rows of a table of genes or of their stability, with the columns that it has values in."""
    shown = {
        name: look for name, look in _GENE_COLUMNS.items() if name in frame and frame[name].notna().any()
    }
    rows = [
        [number(row[name], form) if form else str(row[name]) or MISSING for name, (_, form) in shown.items()]
        for row in frame.head(_GENES_SHOWN).to_dict("records")
    ]
    return Table(
        [heading for heading, _ in shown.values()], rows, labels=sum(not form for _, form in shown.values())
    )


def panel_table(curve: pd.DataFrame) -> Table:
    rows = [
        [
            str(model),
            str(size),
            *(with_interval(Estimate(*row)) for row in pair[["value", "low", "high"]].to_numpy()),
        ]
        for (model, size), pair in curve.groupby(["model", "size"], sort=False)
    ]
    return Table(["Model", "Genes", "Selected genes", "Random genes"], rows)
