"""Figures of survival and expression by predicted risk. Each gives None where it has nothing to show.

A validation draws dozens of these panels, so they are placed by hand, in inches: matplotlib's own layout
takes longer than the drawing.
"""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import offset_copy

from gsmodels.arrays import Bools, Floats
from gsmodels.calibration.prediction import RISK_GROUPS
from gsmodels.data.background import evenly_spaced
from gsmodels.report.figures import featured
from gsmodels.report.style import COLOURS, GREY, WIDTH, place_axes, short
from gsmodels.report.tables import cut_points
from gsmodels.report.wording import p_text, time_axis, with_interval
from gsmodels.scoring.scores import Scores
from gsmodels.stats.curves import KaplanMeier

_GROUP_COLOURS = (COLOURS[0], GREY, COLOURS[1])
_MOST_STEPS = 600  # more can't be told apart, and would only make the file large
_MOST_GENES, MOST_HEAT_MAPS = 50, 3


def _thinned(times: Floats) -> Floats:
    return times[evenly_spaced(len(times), _MOST_STEPS)]


def _draw_curve(axes: Any, time: Floats, event: Bools, colour: str) -> None:
    curve = KaplanMeier.of_survival(time, event)
    steps = np.r_[-1e-9, _thinned(curve.times[curve.events > 0]), curve.times[-1]]
    axes.step(steps, curve.at(steps), where="post", color=colour)
    axes.fill_between(steps, *curve.interval(steps), step="post", color=colour, alpha=0.11, linewidth=0)
    censored = _thinned(np.unique(time[~event]))
    axes.plot(censored, curve.at(censored), "|", color=colour, markersize=4, markeredgewidth=0.6)


def _draw_groups(axes: Any, evaluation: Scores, model: str, *, first_in_row: bool) -> None:
    cohort, (rows, _, groups, _) = evaluation.cohort, evaluation.pooled(model)
    end = float(np.quantile(cohort.time[rows], 0.98) or cohort.time.max())
    factor, unit = time_axis(cohort, end)
    time, event, end = cohort.time[rows] * factor, cohort.event[rows], end * factor
    ticks = MaxNLocator(5, steps=[1, 3, 6, 10] if unit == "Months" else [1, 2, 5, 10]).tick_values(0, end)
    ticks = [tick for tick in ticks if 0 <= tick <= end]

    def write(text: str, x: float, y: float, right: float, up: float, **look: Any) -> None:
        """At a time `x` and the bottom or top of the axes, moved by some points."""
        at = offset_copy(axes.get_xaxis_transform(), axes.figure, right, up, "points")
        axes.text(x, y, text, transform=at, **{"size": 7, "va": "top", **look})

    start = -0.04 * end
    for index, (label, colour) in enumerate(zip(RISK_GROUPS, _GROUP_COLOURS, strict=True)):
        members, depth = groups == index, -40 - 9.5 * index
        if members.any():
            _draw_curve(axes, time[members], event[members], colour)
        for tick in ticks:
            write(str((time[members] >= tick).sum()), tick, 0, 0, depth, ha="center", color=colour)
        if first_in_row:
            write(f"{label.capitalize()} risk", start, 0, -8, depth, ha="right", color=colour)
    write("Number at risk", start, 0, -3, -30)
    axes.set_title(short(model), y=1, pad=24)
    write(cut_points(evaluation, model), start, 1, 0, 20, color=GREY)
    if np.isfinite((ratio := evaluation.estimates[model]["hazard_ratio"]).value):
        write(f"HR {with_interval(ratio, '.2f')}, {p_text(ratio.p)}", start, 1, 0, 10.5)
    axes.set(xlim=(start, 1.03 * end), ylim=(0, 1.02), xticks=ticks, yticks=[0, 0.5, 1], xlabel=unit)
    axes.set_ylabel("Survival probability" if first_in_row else "")


def kaplan_meier(evaluation: Scores) -> Figure | None:
    models = [name for name in featured(evaluation) if (evaluation.pooled(name)[2] >= 0).any()]
    if not models:
        return None
    columns = 2 if len(models) == 4 else min(len(models), 3)
    width, height, left, gap = WIDTH if columns > 1 else 4.4, 1.7 if columns == 3 else 2.0, 1.0, 0.36
    figure = Figure((width, 0.3 + (height + 1.58) * -(-len(models) // columns)))
    title = "Survival by predicted risk" + (f" in {short(evaluation.name)}" * (evaluation.name != "cohort"))
    figure.text(0.1 / width, 1 - 0.2 / figure.get_figheight(), title, weight="bold", size=9.5)
    each = (width - left - 0.12 - gap * (columns - 1)) / columns
    for index, model in enumerate(models):
        row, column = divmod(index, columns)
        axes = place_axes(figure, left + column * (each + gap), 0.85 + row * (height + 1.58), each, height)
        _draw_groups(axes, evaluation, model, first_in_row=not column)
    return figure


def _draw_heat_map(figure: Figure, top: float, evaluation: Scores, model: str, genes: pd.DataFrame) -> Any:
    part, groups = evaluation.risks(model), evaluation.pooled(model)[2]
    order = np.argsort(part.risk, kind="stable")
    scores = genes.to_numpy()[part.rows[order]]
    trend = np.argsort(-(part.risk[order] @ np.nan_to_num(scores)), kind="stable")
    box = {"aspect": "auto", "interpolation": "none" if len(order) <= _MOST_STEPS else "antialiased"}
    width, left = WIDTH - 1.95, 1.1

    strip = place_axes(figure, left, top + 0.3, width, 0.24)
    died = np.where(evaluation.cohort.event[part.rows[order]], 3, np.nan)
    bands = np.array([np.where(groups[order] < 0, np.nan, groups[order]), died])
    colours = ListedColormap([*_GROUP_COLOURS, "black"])
    strip.imshow(bands, cmap=colours, vmin=-0.5, vmax=3.5, aspect="auto", interpolation="none")
    strip.set_title(f"The genes of {short(model)} in {short(evaluation.name)}", y=1, pad=5)

    axes = place_axes(figure, left, top + 0.6, width, 0.12 * len(trend))
    image = axes.imshow(scores[:, trend].T, cmap="RdBu_r", vmin=-2.5, vmax=2.5, **box)
    axes.set_xlabel("Patients, from the lowest predicted risk to the highest")
    axes.xaxis.set_label_coords(0.5, -0.06 / (0.12 * len(trend)))
    for target, labels in (strip, ["Risk group", "Event"]), (axes, genes.columns[trend]):
        target.set(xticks=[], frame_on=False)
        target.set_yticks(range(len(labels)), [short(str(label))[:18] for label in labels], size=6.5)
        target.tick_params(length=0)
    return image


def heat_map(evaluation: Scores) -> Figure | None:
    """The genes of the first few panels. Of a large panel, those that follow the risk most closely."""
    panels = {}
    for model, genes in list(evaluation.panels.items())[:MOST_HEAT_MAPS]:
        part = evaluation.risks(model)
        strength = np.abs(part.risk @ np.nan_to_num(genes.to_numpy()[part.rows]))
        if len(strength):
            panels[model] = genes.iloc[:, np.argsort(-strength, kind="stable")[:_MOST_GENES]]
    if not panels:
        return None
    tops = np.cumsum([0, *(0.95 + 0.12 * genes.shape[1] for genes in panels.values())])
    figure = Figure((WIDTH, max(tops[-1], 1.4)))
    for top, (model, genes) in zip(tops, panels.items(), strict=False):
        image = _draw_heat_map(figure, top, evaluation, model, genes)
    bar = figure.colorbar(image, place_axes(figure, WIDTH - 0.7, 0.3, 0.1, 0.9), ticks=[-2, 0, 2])
    bar.ax.set_title("z-score", y=1, size=7, weight="normal")
    return figure
