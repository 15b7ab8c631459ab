"""The held-out C-index by the number of genes in a panel."""

from functools import partial

import pandas as pd

from gsmodels.report import style
from gsmodels.report.parts import Parts, Plot, Table
from gsmodels.report.study import Study
from gsmodels.report.wording import with_interval
from gsmodels.stats.intervals import Estimate

_LOOKS = {"selected": style.series(0), "random": {"color": style.GREY, "marker": "x", "linestyle": ":"}}


def _draw(curve: pd.DataFrame) -> "style.Figure":
    models = list(curve.groupby("model", sort=False))
    width = style.WIDTH if len(models) > 1 else style.NARROW
    figure, (row,) = style.new_figure(2.7, 1, len(models), width, sharey=True)
    for axes, (model, points) in zip(row, models, strict=True):
        for kind, look in _LOOKS.items():
            line = points[points["panel"] == kind]
            axes.fill_between(line["size"], line["low"], line["high"], color=look["color"], alpha=0.13, lw=0)
            axes.plot(line["size"], line["value"], label=f"{kind} genes", **look)
        axes.set(xscale="log", title=style.short(str(model)), xlabel="Genes in the panel")
        axes.set_xticks(line["size"], line["size"])
        axes.minorticks_off()
    row[0].set_ylabel("Held-out C-index")
    style.legend_below(figure, row[0])
    return figure


def analyse(study: Study) -> Parts:
    if (curve := study.cohorts[0].extras.get("panel_curve")) is None:
        return
    caption = (
        "The genes were selected, or drawn at random, inside each training fold. Bands are 95% intervals."
    )
    yield Plot("panel_curve", partial(_draw, curve), "Held-out C-index by panel size.", caption)
    rows = [
        [
            str(model),
            str(size),
            *(with_interval(Estimate(*r)) for r in pair[["value", "low", "high"]].to_numpy()),
        ]
        for (model, size), pair in curve.groupby(["model", "size"], sort=False)
    ]
    yield Table(["Model", "Genes", "Selected genes", "Random genes"], rows, caption="Held-out C-index")
    yield from study.file("panel_curve")
