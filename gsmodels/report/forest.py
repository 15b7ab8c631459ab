"""Forest plots of the hazard ratio for one standard deviation of risk, narrow enough to read on a phone."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np

from gsmodels.readers.cohort_list import POOLED
from gsmodels.report import style
from gsmodels.report.wording import Row, counts, hazard_ratio

_LINE, _TOP, _LETTER = 0.17, 0.3, 0.058  # inches
_TICKS = (0.125, 0.25, 0.5, 1, 2, 4, 8, 16)


def forest(estimates: Sequence[tuple[str, str, Row]]) -> "style.Figure":
    """From rows of `hazard_ratios`, each after its heading, which may be empty, and its label."""
    lines: list[tuple[str, Row | None]] = []
    for heading, under in groupby(estimates, lambda estimate: estimate[0]):
        lines += [*[(heading, None)] * bool(heading), *((style.short(label), row) for _, label, row in under)]
    left = 0.75 + _LETTER * max(len(label) for label, row in lines if row)
    width, colour = max(style.NARROW, left + 2.15), style.COLOURS[estimates[0][2]["adjusted"]]
    figure = style.blank_figure(width, _LINE * len(lines) + _TOP + 0.45)
    axes = style.place_axes(figure, left, _TOP, width - left - 1.15, _LINE * len(lines))

    def write(x: float, line: float, text: str, **look: str) -> None:
        y = 1 - (_TOP + _LINE * (line + 0.5)) / figure.get_figheight()
        figure.text(x / width, y, text, look, va="center", size=7.2)

    write(left - 0.05, -1.1, "Patients (events)", ha="right", color=style.GREY)
    write(width - 1.1, -1.1, "HR (95% interval)", color=style.GREY)
    ends = [0.6, 2.1]
    for line, (label, row) in enumerate(lines):
        write(0.04, line, label, weight="normal" if row else "bold")
        if row:
            write(left - 0.05, line, counts(row), ha="right", color=style.GREY)
            write(width - 1.1, line, hazard_ratio(row))
            ends += [row["low"], row["high"]]
            value, low, high = np.log(np.clip([row["hr"], row["low"], row["high"]], 1e-3, 1e3))
            if row["cohort"] == POOLED:
                axes.fill([low, value, high, value], line + np.array([0, 0.36, 0, -0.36]), color=colour, lw=0)
            else:
                axes.plot([low, value, high], [line] * 3, "-s", markevery=[1], color=colour, lw=0.9, ms=3.5)
    limits = np.clip([np.nanmin(ends), np.nanmax(ends)], 0.12, 17)
    ticks = [tick for tick in _TICKS if limits[0] <= tick <= limits[1]]
    ticks = ticks[ticks.index(1) % 2 :: 2] if len(ticks) > 4 else ticks
    axes.set_xticks(np.log(ticks), [f"{tick:g}" for tick in ticks], size=7.2)
    axes.set(xlim=np.log(limits * [0.95, 1.05]), ylim=(len(lines) - 0.5, -0.5), yticks=[])
    axes.set_xlabel(f"{'Adjusted ' * estimates[0][2]['adjusted']}HR for one SD of risk", size=7.5)
    axes.spines["left"].set_visible(False)
    axes.axvline(0, **style.GUIDE)
    return figure
