"""The models' genes: which the cohorts lack, how steady they are, and a panel against random gene sets."""

from functools import partial
from typing import Any

import numpy as np

from gsmodels.report import style
from gsmodels.report.evidence import holm
from gsmodels.report.parts import Finding, Method, Parts, Rank, Table
from gsmodels.report.study import Study
from gsmodels.report.wording import Row, listing, number
from gsmodels.scoring.scores import Scores
from gsmodels.text.messages import counted

_GENES_LISTED, _GENES_DRAWN, _MOST_HEAT_MAPS = 20, 50, 3
# Column -> heading and number format.
_COLUMNS = {
    "gene": ("Gene", ""),
    "direction": ("Direction", ""),
    "absent_genes": ("Absent from the panel", ""),
    "hazard_ratio": ("Own hazard ratio", ".2f"),
    "coefficient": ("Coefficient", ".3g"),
    "score": ("Score", ".3g"),
    "attention": ("Attention", ".3f"),
    "fold_frequency": ("In folds", ".0%"),
    "half_frequency": ("In halves", ".0%"),
    "selection_frequency": ("In resamples", ".0%"),
    "mean_rank": ("Mean rank", ".1f"),
    "genes": ("Genes", ",.0f"),
    "absent": ("Absent", ",.0f"),
    "from_stand_ins": ("Estimated from other genes", ",.0f"),
    "between_folds": ("Overlap between folds", ".2f"),
    "between_halves": ("Overlap between halves", ".2f"),
    "chance": ("Overlap by chance", ".3f"),
    "random_median": ("Random sets' median C-index", ".3f"),
    "random_95th": ("95th percentile", ".3f"),
    "among_sets": ("The panel's rank", ",.0f"),
}


def _rows(study: Study, name: str) -> list[Row]:
    tables = (one.extras[name].assign(cohort=one.name) for one in study.cohorts if name in one.extras)
    return [row for table in tables for row in table.to_dict("records")]


def _table(study: Study, caption: str, rows: list[Row], *, of_one_model: bool = False) -> Table:
    columns = {name: look for name, look in _COLUMNS.items() if any(name in row for row in rows)}
    cells = (
        study.labels(*(("", "") if of_one_model else (row["model"], row["cohort"])))
        | {
            head: number(row.get(name, np.nan), form) if form else str(row[name])
            for name, (head, form) in columns.items()
        }
        for row in rows
    )
    return Table.of(caption, cells, 2 + sum(not form for _, form in columns.values()), folded=of_one_model)


def _draw_panel(figure: "style.Figure", top: float, one: Scores, model: str, genes: int) -> Any:
    from matplotlib.colors import ListedColormap

    part, groups = one.risks(model), one.pooled(model)[2]
    order = np.argsort(part.risk, kind="stable")
    scores = one.panels[model].to_numpy()[part.rows[order]]
    trend = part.risk[order] @ np.nan_to_num(scores)
    shown = sorted(np.argsort(-np.abs(trend), kind="stable")[:genes], key=lambda gene: -trend[gene])
    strip = style.place_axes(figure, 1.1, top + 0.3, style.WIDTH - 1.95, 0.26)
    events = np.where(one.cohort.event[part.rows[order]], 3, -1)
    bands = np.ma.masked_less([groups[order], events], 0)
    strip.imshow(
        bands,
        cmap=ListedColormap([*style.GROUP_COLOURS, "black"]),
        vmin=0,
        vmax=3,
        aspect="auto",
        interpolation="none",
    )
    strip.set_title(f"The genes of {style.short(model)} in {style.short(one.name)}", y=1, pad=5)
    axes = style.place_axes(figure, 1.1, top + 0.6, style.WIDTH - 1.95, 0.13 * genes)
    smooth = "none" if len(order) <= style.MOST_STEPS else "antialiased"
    image = axes.imshow(
        scores[:, shown].T, cmap="RdBu_r", vmin=-2.5, vmax=2.5, aspect="auto", interpolation=smooth
    )
    axes.set_xlabel("Patients, from the lowest predicted risk to the highest")
    axes.xaxis.set_label_coords(0.5, -0.06 / (0.13 * genes))
    for target, labels in (strip, ["Risk group", "Event"]), (axes, one.panels[model].columns[shown]):
        target.set(xticks=[], frame_on=False)
        target.set_yticks(range(len(labels)), [style.short(str(label))[:16] for label in labels], size=7.2)
        target.tick_params(length=0)
    return image


def _draw(one: Scores, sizes: dict[str, int]) -> "style.Figure":
    """Of a large panel, the genes that follow the risk most closely."""
    tops = np.cumsum([0, *(0.95 + 0.13 * size for size in sizes.values())])
    figure = style.blank_figure(style.WIDTH, max(tops[-1], 1.4))
    images = [_draw_panel(figure, top, one, *panel) for top, panel in zip(tops, sizes.items(), strict=False)]
    bar = figure.colorbar(
        images[0], style.place_axes(figure, style.WIDTH - 0.7, 0.3, 0.1, 0.9), ticks=[-2, 0, 2]
    )
    bar.ax.set_title("z-score", y=1, size=7.2, weight="normal")
    return figure


def _findings(study: Study, coverage: list[Row], random: list[Row]) -> Parts:
    lacking = [row for row in coverage if row["model"] == study.lead and row["absent_genes"]]
    if lacking:
        each = listing(f"{study.places([row['cohort']])} lacks {row['absent']}" for row in lacking)
        yield Finding(f"Of the {counted(lacking[0]['genes'], 'gene')} of {study.lead}, {each}.", Rank.CAVEAT)
    if p := {row["cohort"]: row["p"] for row in random if row["model"] == study.lead}:
        how, where = ("ranks", study.where(*holm(p))) if holm(p) else ("does not clearly rank", "")
        said = f"{study.lead} {how} patients better than random gene sets of its size{where}."
        yield Finding(said, study.if_prognostic(Rank.DETAIL))


def analyse(study: Study) -> Parts:
    coverage, random, stability = (
        _rows(study, name) for name in ("gene_coverage", "random_sets", "gene_stability")
    )
    yield from _findings(study, coverage, random)
    if stability:
        yield Finding(
            "Training folds share most of their patients, so their overlap flatters a gene list; disjoint "
            "halves (--extended) show what a second study would find again."
        )
    yield _table(study, "The models' genes in the data", coverage)
    yield _table(
        study,
        "Each panel among random gene sets of its size",
        [{**r} | {"among_sets": r["rank"]} for r in random],
    )
    yield _table(
        study, "Stability of the gene lists, from 0 (no gene shared) to 1 (the same list)", stability
    )
    for one in study.cohorts:
        sizes = {
            model: min(genes.shape[1], _GENES_DRAWN) for model, genes in one.panels.items() if genes.size
        }
        if sizes := dict(list(sizes.items())[:_MOST_HEAT_MAPS]):
            title = "The panel's measured genes" if study.external else "The genes most often selected"
            caption = "Above them are the risk group (blue low, grey intermediate, orange high) and events."
            yield study.plot(one, "heat_map", partial(_draw, one, sizes), title, caption)
    listed = {(row["model"], row["gene"]): row for row in _rows(study, "genes")}
    for model in study.models:
        genes = [row for row in listed.values() if row["model"] == model][:_GENES_LISTED]
        caption = f"The leading genes of {model}, {'in training' if study.external else 'over the folds'}"
        yield _table(study, caption, genes, of_one_model=True)
    for name in "genes", "gene_stability", "gene_coverage", "random_sets":
        yield from study.file(name)

    if stability:
        yield Method(
            "Each fit lists its panel or up to 50 top genes, and overlap is the mean Jaccard index of two "
            "lists. A gene's own hazard ratio is from the patients it was selected on, so is too far from 1."
        )
    if any(row["from_stand_ins"] for row in coverage):
        yield Method("An absent panel gene was estimated from the genes most correlated with it in training.")
    if random:
        yield Method(
            f"Each of {random[0]['sets']:,} random sets of expressed genes was scored by its first principal "
            "component, in whichever direction ranked better. The panel was scored by its model, without "
            "covariates. At most 1,000 patients were compared."
        )
