"""What `gsmodels reproduce` prints and writes."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from gsmodels.output import Destination
from gsmodels.papers.reproduction import Reproduction
from gsmodels.report import style
from gsmodels.report.folder import ResultsFolder
from gsmodels.report.parts import Table
from gsmodels.report.style import COLOURS, GREY, GUIDE, new_figure, short
from gsmodels.report.wording import MISSING, with_interval
from gsmodels.stats.intervals import Estimate

_ESTIMATE = ["value", "low", "high"]
_PROGNOSIS_COLOURS = {"good": COLOURS[0], "poor": COLOURS[1]}


def comparison_text(reproduction: Reproduction) -> str:
    """Our figures beside the paper's, one block a result."""
    blocks = []
    for result, found in reproduction.comparison.groupby("result", sort=False):
        form = ".0f" if (found["value"] % 1 == 0).all() and found["low"].isna().all() else ".3f"
        rows = [
            [item, with_interval(Estimate(*estimate), form), paper or MISSING]
            for item, paper, *estimate in found[["item", "paper", *_ESTIMATE]].itertuples(index=False)
        ]
        ours = "ours (95% interval)" if found["low"].notna().any() else "ours"
        blocks.append(f"{result}\n" + Table(["", ours, "paper"], rows).text())
    return "\n\n".join(blocks)


def _split_scores(scores: pd.DataFrame, _: Reproduction) -> Figure:
    figure, (row,) = new_figure(2.2, columns=2, sharey=True)
    for axes, (metric, title) in zip(
        row, {"c_index": "C-index", "log_rank_chi": "Log-rank chi"}.items(), strict=True
    ):
        models = scores.dropna(subset=metric).groupby("model", sort=False)[metric]
        for index, (_name, values) in enumerate(models):
            jitter = np.linspace(-0.15, 0.15, len(values))
            axes.plot(
                values, index + jitter, ".", color=GREY if index else COLOURS[0], alpha=0.5, markeredgewidth=0
            )
            look = {
                "widths": 0.55,
                "showfliers": False,
                "manage_ticks": False,
                "medianprops": {"color": "black"},
            }
            axes.boxplot(values, positions=[index], orientation="horizontal", **look)
        axes.set_title(f"{title} in each split")
    style.label_rows(row[0], scores["model"].unique().tolist())
    return figure


def _variants(variants: pd.DataFrame, _: Reproduction) -> Figure:
    groups = variants.groupby("result", sort=False)
    figure, (row,) = new_figure(2.1, columns=len(groups))
    for axes, (result, found) in zip(row, groups, strict=True):
        style.draw_intervals(axes, range(len(found)), found[_ESTIMATE], **style.series(0))
        style.label_rows(axes, found["item"].tolist())
        axes.set_title(result)
    row[0].axvline(0, **GUIDE)
    row[-1].set_ylabel("Members")
    return figure


def _top_genes(genes: pd.DataFrame, _: Reproduction) -> Figure:
    figure, ((axes,),) = new_figure(2.6)
    axes.plot(genes["attention"].to_numpy(), linestyle="", **style.series(0))
    axes.set_xticks(range(len(genes)), map(short, genes["gene"]), rotation=90, size=7)
    axes.set(xlim=(-1, len(genes)), ylabel="Mean attention", title=f"The top {len(genes)} genes")
    axes.grid(axis="x", color="#eceef1", linewidth=0.5)
    return figure


def _coexpression(pairs: pd.DataFrame, reproduction: Reproduction) -> Figure:
    values = reproduction.tables["coexpression_values"]
    genes = pd.Index(values["gene"].unique())
    first, second = genes.get_indexer(pairs["gene_a"]), genes.get_indexer(pairs["gene_b"])
    figure = Figure((style.WIDTH, 4.6), layout="constrained")
    panels = figure.subplot_mosaic("MA\nMB", width_ratios=[2.4, 1])
    matrix, axes = np.full((len(genes), len(genes)), np.nan), panels["M"]
    for group, (rows, columns) in {"poor": (second, first), "good": (first, second)}.items():
        matrix[rows, columns] = pairs[f"r_{group}"]
        found = (pairs[f"q_{group}"] < 0.05).to_numpy()
        axes.plot(
            columns[found],
            rows[found],
            "o",
            color="black",
            markeredgecolor="white",
            markeredgewidth=0.4,
            markersize=3,
        )
    mesh = axes.pcolormesh(range(len(genes)), range(len(genes)), matrix, cmap="RdBu_r", vmin=-1, vmax=1)
    figure.colorbar(mesh, location="bottom", shrink=0.6, aspect=30, label="Pearson's r (dot: q < 0.05)")
    axes.set_xticks(range(len(genes)), map(short, genes), rotation=90)
    style.label_rows(axes, genes.tolist())
    axes.set_title("Poor prognosis below the diagonal, good above")
    axes.tick_params(length=0, labelsize=7)
    axes.spines[:].set_visible(False)
    axes.set(facecolor=GREY, ylim=(len(genes) - 0.5, -0.5))  # the diagonal shows through

    wide = values.pivot(index=["prognosis", "sample"], columns="gene", values="expression")
    examples = {
        "Most correlated": pairs["r_all"].abs().idxmax(),
        "Most unlike between groups": pairs.index[0],
    }
    for axes, (title, row) in zip((panels["A"], panels["B"]), examples.items(), strict=True):
        x, y = pairs["gene_a"][row], pairs["gene_b"][row]
        for group, colour in _PROGNOSIS_COLOURS.items():
            axes.plot(wide.loc[group, x], wide.loc[group, y], "o", color=colour, markersize=2.5, label=group)
        axes.set(xlabel=short(x), ylabel=short(y))
        axes.set_title(title, size=7.5)
    panels["A"].legend(handletextpad=0, borderaxespad=0)
    return figure


# A figure is drawn for each of these tables that a reproduction has.
_FIGURES = {
    "split_scores": _split_scores,
    "variants": _variants,
    "top_genes": _top_genes,
    "coexpression": _coexpression,
}
_TABLES = (*_FIGURES, "coexpression_values", "table_1_splits", "table_2_splits")
REPRODUCTION = ResultsFolder("reproduction.json", ("figures", *(f"{name}.csv" for name in _TABLES)))


def write_reproduction(reproduction: Reproduction, folder: Destination, record: Mapping[str, Any]) -> None:
    tables = {"comparison": reproduction.comparison, **reproduction.tables}
    with (
        REPRODUCTION.writing(folder, tables, {**record, "notes": reproduction.notes}) as staged,
        style.house_style(),
    ):
        for name, draw in _FIGURES.items():
            if name in tables:
                style.save_figure(draw(tables[name], reproduction), staged / "figures", name)
