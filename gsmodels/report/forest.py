"""Forest plots of the hazard ratio for one standard deviation of risk."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from gsmodels.readers.cohort_list import POOLED
from gsmodels.report.style import COLOURS, GREY, GUIDE, WIDTH, place_axes, short
from gsmodels.report.wording import MISSING, hazard_ratio, with_interval
from gsmodels.scoring.hazard_ratios import ALL

_LINE = 0.17  # inches
_LEFT = 2.45
_TICKS = (0.125, 0.25, 0.5, 1, 2, 4, 8, 16)
MOST_LINES = 80
Line = tuple[str, pd.DataFrame | None]  # a heading, or a label and its rows


def _draw_estimate(axes: Any, line: int, row: Any, colour: str) -> None:
    value, low, high = np.log(hazard_ratio(row)[:3])
    if row["cohort"] == POOLED:
        axes.fill([low, value, high, value], line + np.array([0, 0.36, 0, -0.36]), color=colour, linewidth=0)
    else:
        axes.plot([low, high], [line, line], color=colour, linewidth=0.9)
        axes.plot(value, line, "s", color=colour, markersize=np.clip(0.8 / row["se"], 2.5, 6))


def _forest(lines: list[Line], table: pd.DataFrame) -> Figure | None:
    if (table := table[table["hr"].notna()]).empty:
        return None
    kinds = sorted(table["adjusted"].unique())
    height, each = _LINE * len(lines), (WIDTH - _LEFT) / len(kinds)
    figure = Figure((WIDTH, height + 0.85))
    limits = np.log(np.clip([min(table["low"].min(), 0.6), max(table["high"].max(), 2.1)], 0.12, 17))

    def write(left: float, line: float, text: str, **look: Any) -> None:
        top = (0.35 + _LINE * (line + 0.5)) / figure.get_figheight()
        figure.text(left / WIDTH, 1 - top, text, **{"va": "center", "size": 7, **look})

    write(_LEFT - 0.1, -1.2, "Patients (events)", ha="right", color=GREY)
    for line, (label, rows) in enumerate(lines):
        if rows is None:
            write(0.08, line, label, weight="bold", size=8)
        else:
            write(0.18, line, label, style="italic" if rows["cohort"].iloc[0] == POOLED else "normal")
            counts = f"{rows['patients'].iloc[0]:,} ({rows['events'].iloc[0]:,})"
            write(_LEFT - 0.1, line, counts, ha="right", color=GREY)
    for column, adjusted in enumerate(kinds):
        left = _LEFT + column * each
        axes = place_axes(figure, left, 0.35, each - 1.2, height)
        write(left, -1.2, "Adjusted" if adjusted else "Unadjusted", weight="bold", size=8)
        write(left + each - 1.15, -1.2, "HR (95% interval)", color=GREY)
        for line, (_, rows) in enumerate(lines):
            if rows is None:
                continue
            found = rows[(rows["adjusted"] == adjusted) & rows["hr"].notna()].to_dict("records")
            text = with_interval(hazard_ratio(found[0]), ".2f") if found else MISSING
            write(left + each - 1.15, line, text + ("*" if found and found[0]["lacks"] else ""))
            for row in found:
                _draw_estimate(axes, line, row, COLOURS[column])
        ticks = [tick for tick in _TICKS if limits[0] <= np.log(tick) <= limits[1]]
        ticks = ticks[ticks.index(1) % 2 :: 2] if len(ticks) > 5 and len(kinds) > 1 else ticks
        axes.set_xticks(np.log(ticks), [f"{tick:g}" for tick in ticks], size=7)
        axes.set(xlim=limits + np.array([-0.05, 0.05]), ylim=(len(lines) - 0.5, -0.5), yticks=[])
        axes.set_xlabel("HR per SD of risk", size=7.5)
        axes.spines["left"].set_visible(False)
        axes.axvline(0, **GUIDE)
    if table["lacks"].any():
        write(0.08, len(lines) + 1.6, "* Adjusted for only some of the factors.", color=GREY)
    return figure


def cohort_forest(table: pd.DataFrame) -> Figure | None:
    """From `hazard_ratios`: each model in each cohort, and pooled."""
    table, lines = table[table["subgroup"] == ALL], list[Line]()
    for model, of_model in table.groupby("model", sort=False):
        if table["cohort"].nunique() == 1:
            lines.append((short(str(model)), of_model))
            continue
        lines.append((short(str(model)), None))
        for cohort, rows in of_model.groupby("cohort", sort=False):
            lines.append(("Pooled, random effects" if cohort == POOLED else short(str(cohort)), rows))
    return _forest(lines, table)


def subgroup_forest(table: pd.DataFrame) -> Figure | None:
    """From `hazard_ratios`: each model's subgroups in each cohort, for as many models as fit."""
    lines, shown = list[Line](), []
    for model, of_model in table.groupby("model", sort=False):
        more: list[Line] = []
        for cohort, of_cohort in of_model.groupby("cohort", sort=False):
            if (of_cohort["subgroup"] != ALL).any():
                where = f", {short(str(cohort))}" if table["cohort"].nunique() > 1 else ""
                more.append((short(str(model)) + where, None))
                for label, rows in of_cohort.groupby("subgroup", sort=False):
                    more.append(("All patients" if label == ALL else short(str(label)), rows))
        if more and (not lines or len(lines + more) <= MOST_LINES):
            lines += more
            shown.append(model)
    return _forest(lines, table[table["model"].isin(shown)])
