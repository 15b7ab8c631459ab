"""Time-dependent ROC curves, and the areas under them."""

from functools import partial

from gsmodels.report import style
from gsmodels.report.parts import Parts, Table
from gsmodels.report.study import MOST_NAMED, Study
from gsmodels.report.wording import with_interval
from gsmodels.scoring.metrics import at_time
from gsmodels.scoring.scores import Scores
from gsmodels.stats.concordance import roc_curve


def _draw(study: Study, one: Scores, models: list[str]) -> "style.Figure":
    times = study.times(one)
    figure, panels = style.square_panels(
        list(times), len(models), "1 \N{MINUS SIGN} specificity", "Sensitivity"
    )
    for index, name in enumerate(models):
        part, look = one.risks(name), style.curve(index)
        time, event = one.cohort.time[part.rows], one.cohort.event[part.rows]
        for axes, at in zip(panels, times.values(), strict=True):
            curve = roc_curve(time, event, part.risk, at, one.scorer.event_weights[part.rows])
            axes.plot(*curve, label=style.short(name), clip_on=False, **look)
            if len(models) <= MOST_NAMED and (area := one.estimates[name][at_time("auc", at)].value) >= 0:
                height = 0.03 + 0.075 * (len(models) - 1 - index)
                axes.text(0.98, height, f"AUC {area:.3f}", color=look["color"], ha="right", size=7.5)
    for axes in panels:
        axes.axline((0, 0), slope=1, **style.GUIDE)
        axes.set(xlim=(0, 1), ylim=(0, 1), xticks=[0, 0.5, 1], yticks=[0, 0.5, 1])
    style.legend_below(figure, panels[0])
    return figure


def analyse(study: Study) -> Parts:
    for one in study.cohorts:
        if models := study.featured(one):
            draw = partial(_draw, study, one, models)
            yield study.plot(one, "roc", draw, "ROC curves for an event by each time", study.drawn_from)
    rows = (
        study.labels(model, one.name)
        | {"At": study.moment(one, time), "AUC": with_interval(one.estimates[model][at_time("auc", time)])}
        for model in study.models
        for one in study.scoring(model)
        for time in one.timeline.scored
    )
    yield Table.of("Areas under the curves (95% intervals)", rows, labels=3, folded=True)
