"""report.html: one file that needs nothing else, and runs no script."""

import base64
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from gsmodels.report.analyses import Section
from gsmodels.report.analyses.flow import design
from gsmodels.report.parts import File, Method, Plot
from gsmodels.report.study import Study
from gsmodels.report.style import house_style, save_figure
from gsmodels.report.verdict import Verdict

TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("gsmodels.report", "."),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def _image(plot: Plot, folder: Path) -> dict[str, Any]:
    with house_style():
        figure = plot.draw()
        svg = save_figure(figure, folder / "figures", plot.name)
    return {"data": base64.b64encode(svg).decode(), "inches": figure.get_figwidth()}


def _describe(study: Study, model: str) -> str:
    role = study.roles[model]
    said = role.description + (f", for {role.cancer}" if role.cancer and not role.atlas else "")
    said += "." if study.scoring(model) else ": not scored."
    share = pd.Series([one.results.prior_share(model) for one in study.cohorts]).mean()
    prior = f" Other cohorts' outcomes (the atlas) made up {share:.0%} of its genes' score."
    return said + prior if pd.notna(share) else said


def write_page(
    study: Study, sections: Mapping[str, Section], folder: Path, record: Mapping[str, Any]
) -> None:
    """Write `report.html` in `folder`, and each of its figures under `figures`."""
    shown = {
        link: [p for p in one.parts if not isinstance(p, File | Method)] for link, one in sections.items()
    }
    page = TEMPLATES.get_template("report.html.jinja").render(
        design=design(study),
        verdict=Verdict.of(study, sections.values()),
        sections=[(link, sections[link].title, parts) for link, parts in shown.items() if parts],
        images={plot.name: _image(plot, folder) for one in sections.values() for plot in one.all(Plot)},
        methods=[method.text for one in sections.values() for method in one.all(Method)],
        models={model: _describe(study, model) for model in study.roles},
        record=record,
    )
    (folder / "report.html").write_text(page, encoding="utf-8")
