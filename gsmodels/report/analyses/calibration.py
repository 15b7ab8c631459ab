"""Whether the predicted survival probabilities hold, as they stand and after a recalibration."""

from collections.abc import Iterator
from functools import partial
from itertools import product

import numpy as np

from gsmodels.registry import NULL_MODEL
from gsmodels.report import style
from gsmodels.report.evidence import holm, p_against
from gsmodels.report.parts import Finding, Method, Parts, Rank, Table
from gsmodels.report.study import Study
from gsmodels.report.wording import grouped, with_interval
from gsmodels.scoring.metrics import INTEGRATED_BRIER, SLOPE, at_time
from gsmodels.scoring.scores import MOST_WITHHELD, Scores
from gsmodels.stats.curves import KaplanMeier

_MOST_GROUPS, _LEAST_IN_A_GROUP = 5, 20


def _points(one: Scores, name: str, time: float) -> Iterator[tuple[float, ...]]:
    """Predicted survival, then observed with its interval, for groups that are formed within each fold."""
    rows, splits, _, survival = one.pooled(name)
    predicted, at = survival[:, np.searchsorted(one.timeline.grid, time)], np.array([time])
    rows, splits, predicted = rows[drawn := np.isfinite(predicted)], splits[drawn], predicted[drawn]
    count = int(np.clip(len(rows) // _LEAST_IN_A_GROUP, 1, _MOST_GROUPS))
    groups = np.zeros(len(rows), dtype=np.int64)
    for fold in splits == np.unique(splits)[:, None]:
        groups[fold] = np.searchsorted(np.sort(predicted[fold]), predicted[fold]) * count // fold.sum()
    for members in groups == np.unique(groups)[:, None]:
        curve = KaplanMeier.of_survival(one.cohort.time[rows[members]], one.cohort.event[rows[members]])
        yield predicted[members].mean(), *np.concatenate([curve.at(at), *one.band(rows[members], at)])


def _draw(study: Study, one: Scores, models: dict[str, int]) -> "style.Figure":
    times = study.times(one)
    figure, panels = style.square_panels(list(times), len(models), "Predicted survival", "Observed survival")
    for axes, time in zip(panels, times.values(), strict=True):
        for name, place in models.items():
            predicted, observed, low, high = np.reshape(list(_points(one, name, time)), (-1, 4)).T
            look = style.series(place) | style.curve(place) | {"fillstyle": "none" if place else "full"}
            axes.vlines(predicted, low, high, alpha=0.6, **style.curve(place) | {"linewidth": 0.7})
            axes.plot(
                predicted, observed, label=style.short(name), clip_on=False, markersize=4 + place, **look
            )
        limits = max(np.floor(10 * np.min(axes.dataLim.min)) / 10, 0) if axes.dataLim.y0 < 1 else 0.9, 1
        axes.axline((0, 0), slope=1, **style.GUIDE)
        ticks = np.arange(1, limits[0] - 0.01, -0.2 if limits[0] < 0.5 else -0.1)
        axes.set(xlim=limits, ylim=limits, xticks=ticks, yticks=ticks)
    style.legend_below(figure, panels[0])
    return figure


def _faults(study: Study, one: Scores) -> Iterator[tuple[str, float]]:
    """The ways in which the lead's curves could be off, each with its p-value. A small gap has no words."""
    found, worst = one.estimates[study.lead], one.worst_gap(study.lead)
    for time in one.timeline.scored:
        gap = found[at_time("calibration_gap", time)]
        fault = f"at {study.moment(one, time)} they are too {'high' if gap.value > 0 else 'low'}, by "
        yield (fault + with_interval(gap, "+.3f")) * int(time == worst), p_against(gap, 0)
    fault = f"they {'over' if found[SLOPE].value < 1 else 'under'}state the differences between patients"
    yield f"{fault}, with a slope of {with_interval(found[SLOPE], '.2f')}", p_against(found[SLOPE], 1)


def _finding(study: Study) -> Parts:
    lead, said = study.lead, {}
    cohorts = [one for one in study.scoring(lead) if study.judged(one, lead)]
    p = {(one.name, at, fault): p for one in cohorts for at, (fault, p) in enumerate(_faults(study, one))}
    faults = {name: fault for name, _, fault in reversed(holm(p)) if fault}
    excess = {
        one.name: one.difference(lead, NULL_MODEL, INTEGRATED_BRIER)
        for one in study.scoring(lead, NULL_MODEL)
    }
    clear = {
        name: "less" if excess[name].value > 0 else "more"
        for name in holm({n: e.p for n, e in excess.items()})
    }
    for one in cohorts:
        if (withheld := np.isnan(one.pooled(lead)[3]).all(axis=1).mean()) > MOST_WITHHELD:
            share = f" from {withheld:.0%} of the patients" * int(withheld < 1)
            said[one.name] = f"are withheld{share}{{}} until the model is recalibrated there"
        elif one.name in faults:
            said[one.name] = "don't hold{}" + ("" if study.several else f": {faults[one.name]}")
        elif one.name in excess:
            how = clear.get(one.name, "not clearly more")
            said[one.name] = f"are {how} accurate{{}} than a Kaplan-Meier curve"
    if clauses := [text.format(f" in {study.places(where)}") for text, where in grouped(said).items()]:
        rank = study.if_prognostic(Rank.CAVEAT if faults else Rank.COMPARISON)
        yield Finding(f"The survival probabilities of {lead} {'; they '.join(clauses)}.", rank)


def _at_times(study: Study, one: Scores) -> Iterator[dict[str, str]]:
    for (model, found), time in product(one.estimates.items(), one.timeline.scored):
        yield study.labels(model, one.name) | {
            "At": study.moment(one, time),
            "Brier score": with_interval(found[at_time("brier", time)]),
            "Predicted minus observed": with_interval(found[at_time("calibration_gap", time)], "+.3f"),
        }


def _recalibrated(study: Study, cohort: str, after: Scores) -> Iterator[dict[str, str]]:
    for model in (name for name in after.estimates if name != NULL_MODEL):
        excess = after.difference(model, NULL_MODEL, INTEGRATED_BRIER)
        yield study.labels(model, cohort) | {
            "Integrated Brier score": with_interval(after.estimates[model][INTEGRATED_BRIER]),
            "Minus Kaplan-Meier's": with_interval(excess, "+.3f"),
            "Calibration slope": with_interval(after.estimates[model][SLOPE], ".2f"),
        }


def analyse(study: Study) -> Parts:
    yield from _finding(study)
    after = {one.name: one.recalibrated for one in study.cohorts if one.recalibrated}
    caption = f"Bars are 95% intervals. Points below the diagonal are too optimistic. {study.drawn_from}"
    for one, name in product(study.cohorts, ["calibration", "recalibration"]):
        scores = one if name == "calibration" else one.recalibrated
        if scores and (models := study.with_curves(one, scores)):
            title = f"Observed against {'predicted' if scores is one else 'recalibrated'} survival"
            yield study.plot(one, name, partial(_draw, study, scores, models), title, caption)
    rows = [row for one in study.cohorts for row in _at_times(study, one)]
    yield Table.of("Accuracy of the survival probabilities at single times", rows, labels=3, folded=True)
    rows = [row for cohort, scores in after.items() for row in _recalibrated(study, cohort, scores)]
    yield Table.of("After a cross-validated recalibration", rows, labels=2)
    kept = {name: s.metrics[s.metrics["metric"].str.contains("brier|calib")] for name, s in after.items()}
    yield from study.file("recalibration", lambda one: kept.get(one.name))
    yield Method("The calibration slope is the Cox coefficient of the log predicted cumulative hazard.")
    if after:
        yield Method(
            "Where over a tenth of a cohort got no curve, or the curves' slope or mean was clearly off, the "
            "slope and baseline hazard were refitted in five folds of it, with the ranking unchanged."
        )
