"""The C-index in each stratum."""

from functools import partial

import numpy as np

from gsmodels.report import style
from gsmodels.report.parts import Parts, Table
from gsmodels.report.study import Study
from gsmodels.report.wording import with_interval
from gsmodels.scoring.metrics import C_INDEX, in_stratum
from gsmodels.scoring.scores import Scores


def _draw(one: Scores, models: list[str], labels: dict[str, str]) -> "style.Figure":
    figure, ((axes,),) = style.new_figure(0.9 + (0.12 + 0.07 * len(models)) * len(labels), width=5.5)
    for place, model in enumerate(models):
        rows = np.arange(len(labels)) + 0.7 * (place - (len(models) - 1) / 2) / len(models)
        estimates = [one.estimates[model][metric] for metric in labels]
        style.draw_intervals(axes, rows, estimates, label=style.short(model), **style.series(place))
    axes.axvline(0.5, **style.GUIDE)
    axes.axhspan(len(labels) - 2.5, len(labels), color="#f3f4f6", zorder=-1)
    axes.set_xlabel("C-index")
    style.label_rows(axes, list(labels.values()))
    style.legend_below(figure, axes)
    return figure


def analyse(study: Study) -> Parts:
    for one in study.cohorts:
        if (strata := one.cohort.strata) is None or not (models := study.featured(one)):
            continue
        labels = {in_stratum(name): name for name in one.scorer.stratum_names}
        members = [*(one.scorer.strata == code for code in range(len(labels))), *[one.scorer.strata >= 0] * 2]
        labels |= {C_INDEX: "Within strata", "c_index_pooled": "Across strata"}
        title = f"C-index by {strata.name}"
        caption = f"Across strata it also rewards knowing {strata.name} alone. Within strata it doesn't."
        yield study.plot(one, "strata", partial(_draw, one, models, labels), title, caption)
        rows = [
            [label, f"{inside.sum():,}", f"{one.cohort.event[inside].sum():,}"]
            + [with_interval(one.estimates[model][metric]) for model in models]
            for (metric, label), inside in zip(labels.items(), members, strict=True)
        ]
        yield Table(["Stratum", "Samples", "Events", *models], rows, caption=title + study.where(one.name))
