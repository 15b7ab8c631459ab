"""Decision curves: the net benefit of treating by each model's predicted survival."""

from functools import partial

import numpy as np

from gsmodels.report import style
from gsmodels.report.parts import Parts
from gsmodels.report.study import Study
from gsmodels.scoring.scores import Scores

_THRESHOLDS = np.linspace(0.01, 0.9, 90)


def _draw(study: Study, one: Scores, models: dict[str, int]) -> "style.Figure":
    times, rows = study.times(one), np.concatenate([split.test for split in one.splits])
    figure, panels = style.square_panels(list(times), len(models) + 2, "Threshold risk", "Net benefit")
    curves = {name: np.concatenate([fold.survival for fold in one.results.held_out[name]]) for name in models}
    outcomes = {name: one.scorer.status(rows, survival) for name, survival in curves.items()}
    for axes, at in zip(panels, np.searchsorted(one.timeline.grid, list(times.values())), strict=True):
        for name, status in outcomes.items():
            benefit = status.net_benefit(at, _THRESHOLDS)
            axes.plot(_THRESHOLDS, benefit, label=style.short(name), **style.curve(models[name]))
        share = max(1 - np.nan_to_num(status.observed()[at]), 0.01)
        axes.plot(_THRESHOLDS, (share - _THRESHOLDS) / (1 - _THRESHOLDS), label="treat all", **style.GUIDE)
        axes.axhline(0, color="black", linewidth=0.6, label="treat none", zorder=0)
        axes.set(xlim=(0, min(0.15 + 3 * share, 0.9)), ylim=(-0.15 * share, 1.08 * share))
        axes.xaxis.set_major_formatter("{x:.0%}")
        axes.locator_params(nbins=5, steps=[1, 2, 5, 10])
    style.legend_below(figure, panels[0])
    return figure


def analyse(study: Study) -> Parts:
    caption = (
        "Patients are treated if their predicted chance of the event is above the threshold. A model is of "
        "use where its curve is above both treating all and treating none."
    )
    for one in study.cohorts:
        if models := study.with_curves(one, one):
            draw = partial(_draw, study, one, models)
            yield study.plot(one, "decision_curves", draw, "Net benefit", caption)
