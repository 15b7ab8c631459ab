"""report.html: one file that needs nothing else, and runs no script."""

import base64
import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from gsmodels.report import figures, forest, hazard_tables, risk_figures, tables
from gsmodels.report.pooled_verdict import pooled_verdict
from gsmodels.report.style import house_style, save_figure
from gsmodels.report.verdict import verdict
from gsmodels.report.wording import listing, moment
from gsmodels.scoring.pooled import PooledScores
from gsmodels.scoring.scores import BEST_BASELINE, CLINICAL, PANEL, PRIOR, Scores

Drawing = Callable[[], Figure | None]

_OF_EVERY_COHORT = {
    "kaplan_meier": risk_figures.kaplan_meier,
    "roc": figures.roc,
    "calibration": figures.calibration,
    "recalibration": figures.recalibration,
    "heat_map": risk_figures.heat_map,
}
_OF_A_LONE_COHORT = {
    "comparison": figures.comparison,
    "decision_curves": figures.decisions,
    "strata": figures.strata,
    "panel_curve": figures.panel_sizes,
}


def _images(drawings: Mapping[str, Drawing], folder: Path, prefix: str = "") -> dict[str, dict[str, Any]]:
    images = {}
    with house_style():
        for name, draw in drawings.items():
            if (figure := draw()) is not None:
                encoded = base64.b64encode(save_figure(figure, folder / "figures", prefix + name)).decode()
                images[name] = {"data": encoded, "width": round(125 * figure.get_figwidth())}
    return images


def _forests(table: pd.DataFrame) -> dict[str, Drawing]:
    return {
        "forest": partial(forest.cohort_forest, table),
        "subgroups": partial(forest.subgroup_forest, table),
    }


def _tables(evaluation: Scores) -> dict[str, Any]:
    extras = evaluation.extras
    against = {"best": BEST_BASELINE, "panel": PANEL, "clinical": CLINICAL, "prior": PRIOR}
    found: dict[str, Any] = {
        "models": tables.model_table(evaluation),
        "times": tables.time_table(evaluation),
        "groups": tables.group_table(evaluation),
        "recalibration": tables.recalibration_table(evaluation),
        **{name: tables.difference_table(evaluation, reference) for name, reference in against.items()},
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


def _shared(evaluations: Sequence[Scores], hazard_ratios: pd.DataFrame) -> dict[str, Any]:
    """What both kinds of page say of their cohorts together."""
    roles = {name: role for one in evaluations for name, role in one.results.roles.items()}
    shares = {
        name: pd.Series([one.results.prior_share(name) for one in evaluations]).mean() for name in roles
    }
    coverage = (one.extras["gene_coverage"] for one in evaluations if "gene_coverage" in one.extras)
    return {
        "cohorts": tables.cohort_table(evaluations),
        "hazards": hazard_tables.hazard_tables(hazard_ratios),
        "panels": hazard_tables.panel_tables(evaluations),
        "roles": roles,
        "scored": {name for one in evaluations for name in one.results.held_out},
        "prior_shares": {name: share for name, share in shares.items() if np.isfinite(share)},
        "factors": evaluations[0].factors,
        "harmonized": evaluations[0].harmonized,
        "recalibrated": any(one.recalibrated for one in evaluations),
        "stand_ins": any(table["from_stand_ins"].any() for table in coverage),
        "tested_hazards": hazard_ratios["p_proportional_hazards"].notna().any(),
    }


def _render(template: str, folder: Path, **values: Any) -> None:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("gsmodels.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"listing": listing, "count": "{:,}".format}
    page = environment.get_template(f"{template}.html.jinja").render(**values)
    (folder / "report.html").write_text(page, encoding="utf-8")


def write_page(evaluation: Scores, folder: Path, record: Mapping[str, Any]) -> None:
    """Write one cohort's `report.html` in `folder`, and each of its figures under `figures`."""
    drawings: dict[str, Drawing] = {
        name: partial(draw, evaluation) for name, draw in (_OF_EVERY_COHORT | _OF_A_LONE_COHORT).items()
    }
    if evaluation.factors.adjust or evaluation.factors.subgroups:
        drawings |= _forests(evaluation.hazard_ratios)
    _render(
        "report",
        folder,
        evaluation=evaluation,
        cohort=evaluation.cohort,
        tested=len(set().union(*(split.test for split in evaluation.splits))),
        verdict=verdict(evaluation),
        images=_images(drawings, folder),
        tables=_tables(evaluation),
        span=[moment(time, evaluation.cohort) for time in evaluation.timeline.span],
        shared=_shared([evaluation], evaluation.hazard_ratios),
        record=record,
    )


def write_validation_page(validation: PooledScores, folder: Path, record: Mapping[str, Any]) -> None:
    """As `write_page`, for several models and cohorts. A cohort's figures start with its number and name."""
    parts = []
    for number, (name, evaluation) in enumerate(validation.evaluations.items(), 1):
        prefix = f"{number}-{re.sub(r'[^A-Za-z0-9]+', '-', name)[:40].strip('-')}-"
        drawings = {figure: partial(draw, evaluation) for figure, draw in _OF_EVERY_COHORT.items()}
        images = _images(drawings, folder, prefix)
        parts.append({"evaluation": evaluation, "images": images, "tables": _tables(evaluation)})
    _render(
        "validation",
        folder,
        validation=validation,
        verdict=pooled_verdict(validation),
        images=_images(_forests(validation.hazard_ratios), folder),
        pairs=hazard_tables.pair_table(validation),
        parts=parts,
        shared=_shared(list(validation.evaluations.values()), validation.hazard_ratios),
        record=record,
    )
