"""The report's figures. Each takes an evaluation, and gives None where it has nothing to show."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from gsmodels.registry import CLINICAL_MODEL, NULL_MODEL
from gsmodels.report import style
from gsmodels.report.style import GREY, GUIDE, new_figure, series, short
from gsmodels.report.verdict import leading_model
from gsmodels.report.wording import calendar_moment
from gsmodels.scoring.metrics import C_INDEX, INTEGRATED_BRIER, SLOPE, at_time, in_stratum
from gsmodels.scoring.scores import Scores
from gsmodels.stats.concordance import roc_curve
from gsmodels.stats.curves import KaplanMeier

_CALIBRATION_GROUPS, _LEAST_IN_A_GROUP = 5, 20
MOST_CALIBRATED = 5
_THRESHOLDS = np.linspace(0.01, 0.9, 90)


def featured(evaluation: Scores) -> list[str]:
    """The few models drawn in detail: networks, the best baseline and the clinical model come first."""
    scored = [name for name in evaluation.estimates if name != NULL_MODEL]
    if evaluation.external:
        return scored
    networks = [name for name in scored if not evaluation.results.roles[name].baseline]
    wanted = [
        leading_model(evaluation),
        *networks[:3],
        evaluation.best(C_INDEX, baseline=True),
        CLINICAL_MODEL,
    ]
    chosen = [name for name in dict.fromkeys(wanted) if name in scored]
    return [*chosen, *(name for name in scored if name not in chosen)][: max(len(chosen), 3)]


def comparison(evaluation: Scores) -> Figure:
    names, drawn = list(evaluation.estimates), featured(evaluation)
    null = evaluation.estimate(NULL_MODEL, INTEGRATED_BRIER).value if NULL_MODEL in names else np.nan
    panels = [
        (C_INDEX, "C-index", "higher is better", 0.5),
        (INTEGRATED_BRIER, "Integrated Brier score", "lower is better", null),
        (SLOPE, "Calibration slope", "1 is right", 1),
    ]
    figure, (row,) = new_figure(0.75 + 0.25 * len(names), columns=3, sharey=True)
    for axes, (metric, title, reading, guide) in zip(row, panels, strict=True):
        for position, name in enumerate(names):
            look = series(drawn.index(name)) if name in drawn else {"color": GREY, "marker": "o"}
            style.draw_intervals(axes, [position], [evaluation.estimates[name][metric]], **look)
        axes.axvline(guide, **GUIDE)
        axes.set(title=title, xlabel=reading)
        style.label_rows(axes, names)
    # A score with no signal has a slope with a wild interval, which mustn't squeeze the others together.
    slopes = [1, *(found[SLOPE].value for found in evaluation.estimates.values())]
    row[-1].set_xlim(*np.clip(row[-1].get_xlim(), np.nanmin(slopes) - 2, np.nanmax(slopes) + 2))
    return figure


def _with_curves(evaluation: Scores) -> list[tuple[str, dict[str, Any]]]:
    """The best few of the featured models that draw curves, each with its look."""
    looks = [(name, series(position)) for position, name in enumerate(featured(evaluation))]
    drawn = [(name, look) for name, look in looks if np.isfinite(evaluation.pooled(name)[3]).any()]
    best = sorted(drawn, key=lambda pair: -evaluation.estimates[pair[0]][C_INDEX].value)[:MOST_CALIBRATED]
    return [pair for pair in drawn if pair in best]


def _by_time(evaluation: Scores, legend: int) -> tuple[Figure, list[tuple[Any, int]]]:
    """A panel, and its index on the grid, for each of the first, middle and last times, above a `legend`."""
    scored = evaluation.timeline.scored
    times = np.unique(scored[[0, len(scored) // 2, -1]])
    width = style.WIDTH if len(times) > 2 or legend > 2 else 1.2 + 2.4 * len(times)
    figure = Figure((width, 2.65 + 0.18 * -(-legend // style.LEGEND_COLUMNS)))
    left = (width - 2.3 * len(times)) / 2 + 0.45
    row = [style.place_axes(figure, left + 2.3 * index, 0.28, 1.8, 1.8) for index in range(len(times))]
    for axes, time in zip(row, times, strict=True):
        axes.set_title(f"At {calendar_moment(time, evaluation.cohort)}", y=1)
    return figure, list(zip(row, evaluation.timeline.indices(times), strict=True))


def roc(evaluation: Scores) -> Figure | None:
    if not (models := featured(evaluation)):
        return None
    figure, panels = _by_time(evaluation, len(models))
    cohort, few = evaluation.cohort, len(models) <= MOST_CALIBRATED
    for index, name in enumerate(models):
        part, colour = evaluation.risks(name), series(index)["color"]
        time, event = cohort.time[part.rows], cohort.event[part.rows]
        for axes, position in panels:
            at = evaluation.timeline.grid[position]
            curve = roc_curve(time, event, part.risk, at, evaluation.scorer.event_weights[part.rows])
            dashes = ("-", "--", ":")[index // len(style.COLOURS) % 3]
            axes.plot(*curve, color=colour, linestyle=dashes, linewidth=1, label=short(name), clip_on=False)
            if few and np.isfinite(area := evaluation.estimates[name][at_time("auc", at)].value):
                height = 0.03 + 0.075 * (len(models) - 1 - index)
                axes.text(0.98, height, f"AUC {area:.2f}", color=colour, ha="right", size=7.5)
    for axes, _ in panels:
        axes.axline((0, 0), slope=1, **GUIDE)
        axes.set(xlim=(0, 1), ylim=(0, 1), xticks=[0, 0.5, 1], yticks=[0, 0.5, 1])
        axes.set_xlabel("1 \N{MINUS SIGN} specificity")
    panels[0][0].set_ylabel("Sensitivity")
    style.legend_below(figure, panels[0][0])
    return figure


def _calibration_points(evaluation: Scores, name: str, position: int) -> Iterator[tuple[float, ...]]:
    """Predicted survival, then observed with its interval, for groups that are formed within each fold."""
    rows, splits, _, survival = evaluation.pooled(name)
    drawn = np.isfinite(survival[:, position])
    rows, splits, predicted = rows[drawn], splits[drawn], survival[drawn, position]
    count = int(np.clip(len(rows) // _LEAST_IN_A_GROUP, 1, _CALIBRATION_GROUPS))
    groups = np.zeros(len(rows), dtype=np.int64)
    for members in splits == np.unique(splits)[:, None]:
        groups[members] = (
            np.searchsorted(np.sort(predicted[members]), predicted[members]) * count // members.sum()
        )
    at = evaluation.timeline.grid[[position]]
    for members in groups == np.unique(groups)[:, None]:
        curve = KaplanMeier.of_survival(
            evaluation.cohort.time[rows[members]], evaluation.cohort.event[rows[members]]
        )
        yield predicted[members].mean(), *np.concatenate([curve.at(at), *curve.interval(at)])


def calibration(evaluation: Scores) -> Figure | None:
    if not (models := _with_curves(evaluation)):
        return None
    figure, panels = _by_time(evaluation, len(models))
    for axes, position in panels:
        for name, look in models:
            predicted, observed, low, high = np.reshape(
                list(_calibration_points(evaluation, name, position)), (-1, 4)
            ).T
            axes.vlines(predicted, low, high, color=look["color"], linewidth=0.7, alpha=0.6)
            axes.plot(predicted, observed, label=short(name), linewidth=0.9, clip_on=False, **look)
        limits = max(np.floor(10 * np.min(axes.dataLim.min)) / 10, 0) if axes.dataLim.y0 < 1 else 0.9, 1
        axes.axline((0, 0), slope=1, **GUIDE)
        axes.set(xlim=limits, ylim=limits, xlabel="Predicted survival")
        ticks = np.arange(1, limits[0] - 0.01, -0.2 if limits[0] < 0.5 else -0.1)
        axes.set(xticks=ticks, yticks=ticks)
    panels[0][0].set_ylabel("Observed survival")
    style.legend_below(figure, panels[0][0])
    return figure


def recalibration(evaluation: Scores) -> Figure | None:
    return calibration(evaluation.recalibrated) if evaluation.recalibrated else None


def decisions(evaluation: Scores) -> Figure | None:
    if not (models := _with_curves(evaluation)):
        return None
    figure, panels = _by_time(evaluation, len(models) + 2)
    benefits, indices = {}, [position for _, position in panels]
    for name, _ in models:
        rows = np.concatenate([split.test for split in evaluation.splits])
        survival = np.concatenate([fold.survival for fold in evaluation.results.held_out[name]])
        status = evaluation.scorer.status(rows, survival)
        benefits[name] = {position: status.net_benefit(position, _THRESHOLDS) for position in indices}
    for axes, position in panels:
        for name, look in models:
            axes.plot(_THRESHOLDS, benefits[name][position], color=look["color"], label=short(name))
        share = max(1 - np.nan_to_num(status.observed()[position]), 0.01)
        axes.plot(_THRESHOLDS, (share - _THRESHOLDS) / (1 - _THRESHOLDS), label="treat all", **GUIDE)
        axes.axhline(0, color="black", linewidth=0.6, label="treat none")
        axes.set(
            xlim=(0, min(0.15 + 3 * share, 0.9)), ylim=(-0.15 * share, 1.08 * share), xlabel="Threshold risk"
        )
        axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        axes.locator_params(nbins=5, steps=[1, 2, 5, 10])
    panels[0][0].set_ylabel("Net benefit")
    style.legend_below(figure, panels[0][0])
    return figure


def strata(evaluation: Scores) -> Figure | None:
    names, models = evaluation.scorer.stratum_names, featured(evaluation)
    if not names or not models:
        return None
    metrics = [*map(in_stratum, names), C_INDEX, "c_index_pooled"]
    figure, ((axes,),) = new_figure(0.9 + (0.12 + 0.07 * len(models)) * len(metrics), width=5.5)
    for position, model in enumerate(models):
        rows = np.arange(len(metrics)) + 0.7 * (position - (len(models) - 1) / 2) / len(models)
        estimates = [evaluation.estimates[model][metric] for metric in metrics]
        style.draw_intervals(axes, rows, estimates, label=short(model), **series(position))
    axes.axvline(0.5, **GUIDE)
    axes.axhspan(len(names) - 0.5, len(metrics), color="#f3f4f6", zorder=-1)
    axes.set_xlabel("C-index")
    style.label_rows(axes, [*names, "Within strata", "Pooled"])
    style.legend_below(figure, axes)
    return figure


def panel_sizes(evaluation: Scores) -> Figure | None:
    if (curve := evaluation.extras.get("panel_curve")) is None:
        return None
    models, drawn = list(curve.groupby("model", sort=False)), featured(evaluation)
    figure, (row,) = new_figure(2.7, 1, len(models), style.WIDTH if len(models) > 1 else 4.4, sharey=True)
    for axes, (model, points) in zip(row, models, strict=True):
        own = series(drawn.index(model)) if model in drawn else {"color": "black", "marker": "o"}
        for kind, look in {
            "selected": own,
            "random": {"color": GREY, "marker": "x", "linestyle": ":"},
        }.items():
            line = points[points["panel"] == kind]
            axes.fill_between(
                line["size"], line["low"], line["high"], color=look["color"], alpha=0.13, linewidth=0
            )
            axes.plot(line["size"], line["value"], label=f"{kind} genes", **look)
        axes.set(xscale="log", title=short(str(model)), xlabel="Genes in the panel")
        axes.set_xticks(line["size"], line["size"])
        axes.minorticks_off()
        axes.legend(loc="lower right")
    row[0].set_ylabel("Held-out C-index")
    return figure
