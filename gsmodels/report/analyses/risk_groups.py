"""Kaplan-Meier curves of the groups at low, intermediate and high predicted risk."""

from functools import partial
from typing import Any

import numpy as np

from gsmodels.arrays import Floats, Ints
from gsmodels.calibration.prediction import RISK_GROUPS
from gsmodels.data.background import evenly_spaced
from gsmodels.report import style
from gsmodels.report.parts import Method, Parts, Table
from gsmodels.report.study import Study
from gsmodels.report.wording import p_text, p_value, with_interval
from gsmodels.scoring.scores import Scores
from gsmodels.stats.curves import KaplanMeier


def _cut_points(one: Scores, model: str) -> str:
    return "This cohort's own thirds" if one.own_thirds(model) else "Thirds of the training patients"


def _thinned(times: Floats) -> Floats:
    return times[evenly_spaced(len(times), style.MOST_STEPS)]


def _draw_curve(axes: Any, one: Scores, rows: Ints, factor: float, colour: str) -> None:
    time, event = one.cohort.time[rows], one.cohort.event[rows]
    curve, censored = KaplanMeier.of_survival(time, event), _thinned(np.unique(time[~event]))
    steps = np.r_[-1e-9, _thinned(curve.times[curve.events > 0]), curve.times[-1]]
    axes.step(steps * factor, curve.at(steps), where="post", color=colour)
    axes.fill_between(steps * factor, *one.band(rows, steps), step="post", color=colour, alpha=0.11, lw=0)
    axes.plot(censored * factor, curve.at(censored), "|", color=colour, markersize=4, markeredgewidth=0.6)


def _draw_groups(axes: Any, study: Study, one: Scores, model: str, *, first_in_row: bool) -> None:
    (rows, _, groups, _), (factor, unit) = one.pooled(model), study.time_axis(one)
    time = one.cohort.time[rows] * factor
    end = float(np.quantile(time, 0.98) or time.max())
    axes.locator_params(axis="x", nbins=5, steps=[1, 3, 6, 10] if unit == "months" else [1, 2, 5, 10])
    ticks = [tick for tick in axes.xaxis.get_major_locator().tick_values(0, end) if 0 <= tick <= end]
    start, (across, down) = -0.04 * end, axes.bbox.size * 72 / axes.figure.dpi

    def write(text: str, x: float, up: float, **look: Any) -> None:
        """At a time `x`, some points above the bottom of the axes."""
        axes.text(x, up / down, text, transform=axes.get_xaxis_transform(), size=7.2, va="top", **look)

    for index, (label, colour) in enumerate(zip(RISK_GROUPS, style.GROUP_COLOURS, strict=True)):
        members, depth = groups == index, -40 - 9.5 * index
        if members.any():
            _draw_curve(axes, one, rows[members], factor, colour)
        for tick in ticks:
            write(str((time[members] >= tick).sum()), tick, depth, ha="center", color=colour)
        if first_in_row:
            write(f"{label.capitalize()} risk", start - 8 * end / across, depth, ha="right", color=colour)
    write("Number at risk", start, -30)
    axes.set_title(style.short(model), y=1, pad=24)
    write(_cut_points(one, model), start, down + 20, color=style.GREY)
    if np.isfinite((ratio := one.estimates[model]["hazard_ratio"]).p):
        write(f"HR {with_interval(ratio, '.2f')}, {p_text(ratio.p)}", start, down + 10.5)
    axes.set(xlim=(start, 1.03 * end), ylim=(0, 1.02), xticks=ticks, yticks=[0, 0.5, 1])
    axes.set(xlabel=unit.capitalize(), ylabel="Survival probability" * first_in_row)


def _draw(study: Study, one: Scores, models: list[str]) -> "style.Figure":
    columns = 2 if len(models) == 4 else min(len(models), 3)
    width, height, left, gap = style.WIDTH if columns > 1 else style.NARROW, 1.7, 1.05, 0.36
    figure = style.blank_figure(width, 0.3 + (height + 1.58) * -(-len(models) // columns))
    title = f"Survival by predicted risk in {style.short(study.places([one.name]))}"
    figure.text(0.1 / width, 1 - 0.2 / figure.get_figheight(), title, weight="bold", size=9)
    each = (width - left - 0.12 - gap * (columns - 1)) / columns
    for index, model in enumerate(models):
        row, column = divmod(index, columns)
        axes = style.place_axes(
            figure, left + column * (each + gap), 0.85 + row * (height + 1.58), each, height
        )
        _draw_groups(axes, study, one, model, first_in_row=not column)
    return figure


def analyse(study: Study) -> Parts:
    caption = "Bands are 95% intervals, and ticks mark censoring. HR compares high risk with low. "
    for one in study.cohorts:
        if models := [name for name in study.featured(one) if (one.pooled(name)[2] >= 0).any()]:
            draw = partial(_draw, study, one, models)
            yield study.plot(one, "kaplan_meier", draw, "Kaplan-Meier curves", caption + study.drawn_from)
    rows = (
        study.labels(model, one.name)
        | {
            "Groups": _cut_points(one, model),
            "Hazard ratio": with_interval(ratio, ".2f"),
            "p": p_value(ratio.p),
        }
        for model in study.models
        for one in study.scoring(model)
        for ratio in [one.estimates[model]["hazard_ratio"]]
    )
    yield Table.of("The high-risk group against the low", rows, labels=3, folded=True)
    yield Method("Risk groups are thirds of the training patients; no other cut-point was tried.")
    if any(one.own_thirds(model) for model in study.models for one in study.scoring(model)):
        yield Method(
            "Where a model withheld its groups from over a tenth of a cohort, or put under a tenth in its "
            "lowest or highest, they are that cohort's own thirds."
        )
