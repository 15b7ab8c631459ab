"""One patient's risk as a waterfall of its largest contributions, beside their survival curve."""

from __future__ import annotations

import hashlib
import os
import re
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure

from gsmodels.arrays import Floats
from gsmodels.calibration.prediction import Prediction
from gsmodels.console import progress_bar
from gsmodels.data.cohort import Patients
from gsmodels.errors import InputError
from gsmodels.fitted.explanation import Explanation
from gsmodels.output import atomic_file
from gsmodels.report.style import COLOURS, GREY, GUIDE, house_style, label_rows, new_figure, short

_SHOWN = 12
_LOWERS, _RAISES = COLOURS[:2]
_SEAL, _BLANK_SEAL = re.compile(rb"gsmodels:[0-9a-f]{64}"), "gsmodels:" + "0" * 64


def _sealed(pdf: bytes, name: str) -> bytes:
    """The PDF with a checksum of its name and contents in its keywords, which any edit invalidates."""
    blank = _SEAL.sub(_BLANK_SEAL.encode(), pdf)
    checksum = hashlib.sha256(os.fsencode(name) + blank).hexdigest()
    return _SEAL.sub(f"gsmodels:{checksum}".encode(), blank)


def _is_as_we_wrote_it(path: Path) -> bool:
    pdf = path.read_bytes() if path.is_file() else b""
    return bool(_SEAL.search(pdf)) and pdf == _sealed(pdf, path.name)


def check_destination(path: Path, patients: int, table: Path, *, named: bool) -> None:
    """Refuse a figure that could not be written, or that would replace the `table`.

    Unless the user `named` the file, it replaces only an earlier run's.
    """
    if path.suffix.lower() not in (".pdf", ".svg", ".png") or path.is_dir():
        raise InputError(f"--plot takes a .pdf, .svg or .png file, and {path} is none.")
    if path.suffix.lower() != ".pdf" and patients > 1:
        raise InputError(
            f"{path} can show one patient, and there are {patients:,}. Choose one with --samples, or name a "
            ".pdf, which has a page for each."
        )
    if path.resolve() == table.resolve():
        raise InputError(f"--plot and --out are both {path}. Give each its own file.")
    if not named and os.path.lexists(path) and not _is_as_we_wrote_it(path):
        raise InputError(
            f"{path} is not as gsmodels wrote it, so it is not replaced. Move it, or name the figure with "
            "--plot FILE."
        )


def curve_times(longest: float) -> Floats:
    """Times at which to draw a whole curve."""
    return np.linspace(0, longest, 200)


def steps(explanation: Explanation, patients: Patients, row: int) -> tuple[list[str], Floats]:
    """The labels and sizes of a patient's largest contributions, then the sum of the others."""
    clinical = patients.covariates.iloc[row]
    described = [
        f"{name} = {'missing' if value != value else f'{value:.4g}' if isinstance(value, float) else value}"
        for name, value in clinical[explanation.covariates].items()
    ]
    names = np.array([*described, *explanation.genes], dtype=object)
    values = np.r_[explanation.of_covariates[row], explanation.of_genes[row]].astype(np.float64)
    order = np.argsort(-np.abs(values), kind="stable")
    if len(order) <= _SHOWN + 1:
        return names[order].tolist(), values[order]
    shown, others = order[:_SHOWN], order[_SHOWN:]
    return [*names[shown], f"{len(others):,} others"], np.r_[values[shown], values[others].sum()]


def _draw_steps(axes: Axes, labels: list[str], sizes: Floats, baseline: float) -> None:
    ends = baseline + np.r_[0, np.cumsum(sizes)]
    rows = np.arange(1, len(sizes) + 1)
    axes.barh(rows, sizes, 0.66, left=ends[:-1], color=np.where(sizes > 0, _RAISES, _LOWERS))
    axes.vlines(ends, np.r_[0, rows], np.r_[rows, len(rows) + 1], color=GREY, linewidth=0.5)
    axes.plot(ends[[0, -1]], [0, len(rows) + 1], "D", color="black")
    texts = [f"{baseline:z.2f}", *(f"{size:+z.3f}" for size in sizes), f"{ends[-1]:z.2f}"]
    for row, (text, right) in enumerate(
        zip(texts, [ends[0], *np.maximum(ends[:-1], ends[1:]), ends[-1]], strict=True)
    ):
        axes.annotate(text, (right, row), (5, 0), textcoords="offset points", va="center", size=7)
    width = max(float(np.ptp(ends)), 1e-3)
    axes.set_xlim(ends.min() - 0.05 * width, ends.max() + 0.22 * width)
    axes.axvline(baseline, **GUIDE)
    label_rows(axes, ["Baseline", *labels, "This patient"])
    axes.set_xlabel("Risk (log hazard ratio)")


def _draw_curve(axes: Axes, prediction: Prediction, row: int, time_unit: str | None) -> None:
    if not np.isfinite(prediction.survival[row]).any():
        unlike = prediction.in_distribution is not None
        why = "this sample is unlike\nthe training patients" if unlike else "these risks\nonly rank patients"
        axes.text(0.5, 0.5, f"No survival curve: {why}.", ha="center", va="center", color=GREY)
        axes.set_axis_off()
        return
    axes.plot(prediction.times, prediction.survival[row], color=COLOURS[0])
    title = "Survival"
    if np.isfinite(prediction.low[row]).any():
        axes.fill_between(prediction.times, prediction.low[row], prediction.high[row], alpha=0.2, linewidth=0)
        title += ", with a 90% interval"
    axes.locator_params(axis="x", nbins=5)
    axes.set(xlim=(0, None), ylim=(0, 1.02), xlabel=(time_unit or "time").capitalize(), title=title)


def waterfall(
    explanation: Explanation, prediction: Prediction, patients: Patients, row: int, time_unit: str | None
) -> Figure:
    """The figure of the patient in this `row`. Draw it inside `house_style`."""
    figure, ((left, right),) = new_figure(3.4, columns=2, width_ratios=[3, 2])
    _draw_steps(left, *steps(explanation, patients, row), float(explanation.baseline[row]))
    group = prediction.risk_group[row]
    left.set_title(short(str(patients.samples[row])) + (f": {group} risk" if group else ""))
    _draw_curve(right, prediction, row, time_unit)
    return figure


def write_waterfalls(
    explanation: Explanation, prediction: Prediction, patients: Patients, path: Path, time_unit: str | None
) -> None:
    """Write a PDF with a page for each patient, or an SVG or PNG of the first."""
    with house_style(), atomic_file(path) as staged:
        if (kind := path.suffix.lower()[1:]) != "pdf":
            waterfall(explanation, prediction, patients, 0, time_unit).savefig(staged, format=kind, dpi=200)
            return
        with (
            PdfPages(staged, metadata={"CreationDate": None, "Keywords": _BLANK_SEAL}) as pages,
            progress_bar("Drawing", len(patients), show=len(patients) > 20) as advance,
        ):
            for row in range(len(patients)):
                pages.savefig(waterfall(explanation, prediction, patients, row, time_unit))
                advance(1)
        staged.write_bytes(_sealed(staged.read_bytes(), path.name))
