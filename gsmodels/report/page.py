"""report.html: one file that needs nothing else, and runs no script."""

import base64
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2

from gsmodels.evaluation.summary import BEST_BASELINE, BOOTSTRAPS, CLINICAL, PANEL, Evaluation
from gsmodels.report import figures, tables
from gsmodels.report.style import house_style, save_figure
from gsmodels.report.verdict import verdict
from gsmodels.report.wording import moment

_FIGURES = {
    "comparison": figures.comparison,
    "kaplan_meier": figures.kaplan_meier,
    "calibration": figures.calibration,
    "decision_curves": figures.decisions,
    "strata": figures.strata,
    "panel_curve": figures.panel_sizes,
}


def _images(evaluation: Evaluation, folder: Path) -> dict[str, dict[str, Any]]:
    images = {}
    with house_style():
        for name, draw in _FIGURES.items():
            if (figure := draw(evaluation)) is not None:
                encoded = base64.b64encode(save_figure(figure, folder, name)).decode()
                images[name] = {"data": encoded, "width": round(125 * figure.get_figwidth())}
    return images


def _tables(evaluation: Evaluation) -> dict[str, Any]:
    extras = evaluation.extras
    found: dict[str, Any] = {
        "cohort": tables.cohort_table(evaluation.cohort),
        "models": tables.model_table(evaluation),
        "times": tables.time_table(evaluation),
        "best": tables.difference_table(evaluation, BEST_BASELINE),
        "panel": tables.difference_table(evaluation, PANEL),
        "clinical": tables.difference_table(evaluation, CLINICAL),
        "groups": tables.group_table(evaluation),
    }
    if evaluation.cohort.strata is not None:
        found["strata"] = tables.stratum_table(evaluation, figures.featured(evaluation))
    if "genes" in extras:
        by_model = extras["genes"].groupby("model", sort=False)
        found["genes"] = {name: tables.gene_table(genes.drop(columns="model")) for name, genes in by_model}
    if "gene_stability" in extras:
        found["stability"] = tables.gene_table(extras["gene_stability"])
    if "panel_curve" in extras:
        found["panels"] = tables.panel_table(extras["panel_curve"])
    return found


def write_page(evaluation: Evaluation, folder: Path, record: Mapping[str, Any]) -> None:
    """Write `report.html` in `folder`, and each of its figures under `figures`."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("gsmodels.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = environment.get_template("report.html.jinja").render(
        evaluation=evaluation,
        cohort=evaluation.cohort,
        tested=len(set().union(*(split.test for split in evaluation.splits))),
        verdict=verdict(evaluation),
        images=_images(evaluation, folder / "figures"),
        tables=_tables(evaluation),
        span=[moment(time, evaluation.cohort) for time in evaluation.timeline.span],
        bootstraps=BOOTSTRAPS,
        record=record,
    )
    (folder / "report.html").write_text(page, encoding="utf-8")
