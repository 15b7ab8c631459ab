"""One look for every figure, at a journal's full width."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

# matplotlib is slow to import, and a verdict alone doesn't need it.
if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure as Figure

WIDTH, NARROW = 7.1, 3.5  # inches: a journal's page and column, 180 and 89 mm
# Okabe and Ito's colours, which stay distinct under colour blindness.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
MARKERS = "osD^v<"
GREY = "#6b7280"
GUIDE: dict[str, Any] = {"color": "#9ca3af", "linewidth": 0.7, "linestyle": "--", "zorder": 0}
GROUP_COLOURS = (COLOURS[0], GREY, COLOURS[1])
MOST_STEPS = 600  # more can't be told apart, and would only make the file large
_LEGEND_COLUMN = 1.6  # inches
_LONGEST_LABEL = 28

_STYLE: dict[Any, Any] = {
    "font.size": 8,
    "axes.titlesize": 8.5,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "lines.linewidth": 1.2,
    "lines.markersize": 4,
    "legend.frameon": False,
    "text.parse_math": False,  # names come from users' files
    "pdf.fonttype": 42,
    "svg.fonttype": "none",
    "svg.hashsalt": "gsmodels",
}


@contextmanager
def house_style() -> Iterator[None]:
    """Draw and save figures inside this, whatever the user's matplotlibrc says."""
    import matplotlib

    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_STYLE)
        # The SVG keeps text as text, so a browser finds the characters that our font lacks.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


def blank_figure(width: float, height: float, **options: Any) -> Figure:
    from matplotlib.figure import Figure

    return Figure((width, height), **options)


def new_figure(
    height: float, rows: int = 1, columns: int = 1, width: float = WIDTH, **grid: Any
) -> tuple[Figure, Any]:
    """A figure and its `[rows, columns]` array of axes."""
    figure = blank_figure(width, height, layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **grid)


def place_axes(figure: Figure, left: float, top: float, width: float, height: float) -> Any:
    """Axes at a position in inches from the figure's top left corner."""
    across, down = figure.get_size_inches()
    axes = figure.add_axes((left / across, 1 - (top + height) / down, width / across, height / down))
    # Fixed positions spare matplotlib from measuring every tick label, again and again.
    axes.xaxis.set_label_coords(0.5, -0.25 / height)
    axes.yaxis.set_label_coords(-0.4 / width, 0.5)
    return axes


def square_panels(titles: Sequence[str], legend: int, xlabel: str, ylabel: str) -> tuple[Figure, list[Any]]:
    """A row of up to three panels, above room for a `legend` of so many entries."""
    width = (NARROW, 4.9, WIDTH)[len(titles) - 1]
    figure = blank_figure(width, 2.65 + 0.18 * -(-legend // int(width / _LEGEND_COLUMN)))
    left = (width - 2.3 * len(titles)) / 2 + 0.45
    panels = [place_axes(figure, left + 2.3 * index, 0.28, 1.8, 1.8) for index in range(len(titles))]
    for axes, title in zip(panels, titles, strict=True):
        axes.set_title(title, y=1)
        axes.set(xlabel=xlabel, ylabel=ylabel * (axes is panels[0]))
    return figure, panels


def curve(place: int) -> dict[str, Any]:
    """The line of one of several models. Each has shorter dashes than the last, so none hides another."""
    dash = (3.6, 2.4, 1.5, 0.8)[(place - 1) % 4]
    dashes = (0, (dash, 5 - dash)) if place else "-"
    return {"color": series(place)["color"], "linestyle": dashes, "linewidth": 1.1}


def series(place: int) -> dict[str, Any]:
    """The colour and marker of one of several models."""
    return {"color": COLOURS[place % len(COLOURS)], "marker": MARKERS[place % len(MARKERS)]}


def short(label: str) -> str:
    text = "".join(character if character.isprintable() else " " for character in label)
    return text if len(text) <= _LONGEST_LABEL else text[: _LONGEST_LABEL - 1] + "\N{HORIZONTAL ELLIPSIS}"


def label_rows(axes: Axes, labels: Sequence[str]) -> None:
    """Name the rows 0, 1, ... from the top."""
    axes.set_yticks(range(len(labels)), [short(label) for label in labels])
    axes.set_ylim(len(labels) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)


def draw_intervals(axes: Axes, rows: Any, estimates: Any, **look: Any) -> None:
    """A point and a horizontal line for each (value, low, high)."""
    value, low, high = np.array(estimates, dtype=float).T[:3]
    axes.hlines(rows, low, high, color=look["color"], linewidth=1)
    axes.plot(value, rows, linestyle="", **look)
    axes.locator_params(axis="x", steps=[1, 2, 5, 10])


def legend_below(figure: Figure, axes: Axes) -> None:
    handles, labels = axes.get_legend_handles_labels()
    if handles:
        where: Any = "outside lower center" if figure.get_layout_engine() else "lower center"
        figure.legend(
            handles, labels, loc=where, ncols=min(len(labels), int(figure.get_figwidth() / _LEGEND_COLUMN))
        )


def save_figure(figure: Figure, folder: Path, name: str) -> bytes:
    """Write the figure as PDF and SVG, and return the SVG."""
    folder.mkdir(exist_ok=True)
    figure.savefig(folder / f"{name}.pdf", metadata={"CreationDate": None})
    figure.set_layout_engine(None)  # laying out is most of the time, and it is done
    figure.savefig(folder / f"{name}.svg", metadata={"Date": None})
    return (folder / f"{name}.svg").read_bytes()
