"""A signature as a nomogram: each value gives points, and their total gives the risk and survival."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from gsmodels.arrays import Floats
from gsmodels.calibration.prediction import RISK_GROUPS
from gsmodels.fitted.formula import Formula
from gsmodels.fitted.formula_curves import Curves
from gsmodels.report.style import COLOURS, label_rows, new_figure, short

MOST_GENES = 30  # more are drawn as one gene score
_SURVIVALS = np.array([0.5, 0.9, 0.1, 0.7, 0.3, 0.99, 0.01, 0.8, 0.2, 0.95, 0.05, 0.6, 0.4])  # by priority
_TERTILE_GAP = 0.861  # between the tertiles of a standard normal variable
_CHARACTER = 0.95  # the width of one, in points of the top scale


@dataclass(frozen=True)
class Scale:
    """One line of a nomogram. It runs from `start` to `stop` on the top scale, with `labels` at `ticks`."""

    name: str
    start: float
    stop: float
    ticks: Floats
    labels: Sequence[str]


def _round_values(low: float, high: float, length: float) -> Floats:
    """Round values between two, as many as suit a line of this length; the two themselves on a short one."""
    ticks = np.array(MaxNLocator(max(int(length // 7), 1), steps=[1, 2, 5, 10]).tick_values(low, high))
    ticks = ticks[(ticks >= low) & (ticks <= high)]
    if len(ticks) < 2:
        return np.array([low, high])
    return np.asarray(ticks[[0, -1]] if length < 5 else ticks)


def _labels(values: Floats) -> list[str]:
    return [f"{value:z.4g}" if abs(value) < 1e3 else f"{value:.0f}" for value in values.round(10)]


def risk_range(curves: Curves, stratum: int) -> tuple[float, float]:
    """About four deviations either side of the middle risk, going by the tertiles."""
    lower, upper = curves.cuts[stratum]
    reach = 4 * max(upper - lower, 0.05) / _TERTILE_GAP
    return float((lower + upper) / 2 - reach), float((lower + upper) / 2 + reach)


def scales(formula: Formula, curves: Curves, stratum: int = 0) -> list[Scale]:
    """The lines of one stratum's nomogram, from the top."""
    table, intercept = formula.table, formula.intercepts[stratum]
    coefficients = formula.coefficients[0 if formula.by_stratum is None else stratum]
    lowest, highest = risk_range(curves, stratum)
    numeric = [
        (table["gene"][index], coefficients[index], *table.loc[index, ["center", "low", "high"]])
        for index in np.flatnonzero(coefficients)
    ]
    if len(numeric) > MOST_GENES:
        numeric = [("Gene score", 1.0, 0.0, lowest - intercept, highest - intercept)]
    categorical = {}
    for name, rows in formula.covariates.groupby("covariate", sort=False):
        if rows["level"].iloc[0]:
            categorical[str(name)] = rows
        elif rows["coefficient"].iloc[0]:
            numeric.append((name, *rows.iloc[0][["coefficient", "center", "low", "high"]]))
    ends = [slope * (np.array([low, high]) - center) for _, slope, center, low, high in numeric]
    ends += [rows["coefficient"].to_numpy(float) for rows in categorical.values()]
    per_risk = 100 / max(np.ptp(pair) for pair in ends)
    at_no_points = intercept + sum(pair.min() for pair in ends)

    lines = [Scale("Points", 0, 100, np.arange(0.0, 101, 10), _labels(np.arange(0.0, 101, 10)))]
    for (name, slope, center, low, high), pair in zip(numeric, ends, strict=False):
        values = _round_values(low, high, length := per_risk * np.ptp(pair))
        values = values.round(2) if len(values) == 2 and high - low > 0.5 else values
        lines.append(
            Scale(name, 0, length, per_risk * (slope * (values - center) - pair.min()), _labels(values))
        )
    for (name, rows), terms in zip(categorical.items(), ends[len(numeric) :], strict=True):
        points = per_risk * (terms - terms.min())
        lines.append(Scale(name, 0, points.max(), points, [short(level) for level in rows["level"]]))

    # The lower scales show only the totals that patients reach.
    lowest, highest = max(lowest, at_no_points), min(highest, intercept + sum(pair.max() for pair in ends))

    def place(risk: Floats) -> Floats:
        return np.asarray(100 * (risk - lowest) / (highest - lowest))

    totals = _round_values(per_risk * (lowest - at_no_points), per_risk * (highest - at_no_points), 100)
    risks = _round_values(lowest, highest, 100)
    lines.append(Scale("Total points", 0, 100, place(totals / per_risk + at_no_points), _labels(totals)))
    lines.append(Scale("Risk", 0, 100, place(risks), _labels(risks)))
    lines.append(Scale("Risk group", 0, 100, place(curves.cuts[stratum]).clip(0, 100), ()))
    hazards = curves.hazard_at(formula.default_times)[stratum]
    for time, hazard in zip(formula.default_times, hazards, strict=True):
        if hazard > 0:
            ticks = place(np.log(-np.log(_SURVIVALS) / hazard))
            shown = (ticks >= 0) & (ticks <= 100)
            name = f"Survival at {time:g} {formula.time_unit or ''}".strip()
            lines.append(Scale(name, 0, 100, ticks[shown], _labels(_SURVIVALS[shown])))
    return lines


def _draw(axes: Axes, row: int, scale: Scale, colour: str) -> None:
    axes.hlines(row, scale.start, scale.stop, color=colour, linewidth=0.8)
    axes.vlines(scale.ticks, row, row - 0.14, color=colour, linewidth=0.7)
    if not scale.labels:
        edges = np.r_[0, scale.ticks, 100]
        for group, start, stop in zip(RISK_GROUPS, edges, edges[1:], strict=False):
            axes.text((start + stop) / 2, row - 0.1, group, size=6.5, ha="center", va="bottom")
        return
    # A label goes above the line if there is room, else below it, else nowhere.
    taken: dict[str, list[tuple[float, float]]] = {"bottom": [], "top": []}
    for tick, label in zip(scale.ticks, scale.labels, strict=True):
        half = _CHARACTER * (len(label) + 1) / 2
        centre = max(tick, half - 3.5)
        for side, others in taken.items():
            if all(abs(centre - other) > half + width for other, width in others):
                axes.text(
                    centre, row + (0.08 if side == "top" else -0.15), label, size=6.5, ha="center", va=side
                )
                others.append((centre, half))
                break


def nomogram(formula: Formula, curves: Curves, stratum: int = 0) -> Figure:
    """Draw inside `house_style`."""
    lines = scales(formula, curves, stratum)
    figure, ((axes,),) = new_figure(0.6 + 0.33 * len(lines))
    total = max(index for index, line in enumerate(lines) if line.name == "Total points")
    for row, line in enumerate(lines):
        _draw(axes, row, line, COLOURS[0] if row in (0, total) else "black")
    axes.vlines(np.arange(0, 101, 10), 0, total - 0.7, color="#e5e7eb", linewidth=0.5, zorder=0)
    label_rows(axes, [line.name for line in lines])
    axes.set(xlim=(-4, 104), xticks=[], ylim=(len(lines) - 0.5, -0.7), frame_on=False)
    if formula.strata:
        axes.set_title(f"{short(str(formula.strata_column))}: {short(formula.strata[stratum])}")
    genes = "Genes are on the logged scale."
    if lines[1].name == "Gene score":
        genes = "The gene score is the sum of the terms of signature.csv."
    axes.set_xlabel(f"Read each value's points on the top scale, and add them up. {genes}", size=7)
    return figure
