"""From the first stage of a fit to its model: retraining on a panel, the gene table, and the checks."""

from __future__ import annotations

from dataclasses import dataclass, replace
from importlib.util import find_spec
from typing import Any

import numpy as np
import pandas as pd

from gsmodels.arrays import Floats, Ints
from gsmodels.blend.terms import GeneMatrix
from gsmodels.calibration.curves import small_strata_notes
from gsmodels.console import Advance
from gsmodels.data.cohort import Cohort
from gsmodels.errors import InputError, TrainingError
from gsmodels.fitted.building import calibrated_model, with_checks
from gsmodels.fitted.list_origin import seen_by_list
from gsmodels.fitted.model import FittedModel
from gsmodels.fitted.network import Network
from gsmodels.fitted.options import FitOptions
from gsmodels.genes.panels import stand_ins
from gsmodels.genes.pathways import GeneAssociations
from gsmodels.genes.table import gene_table, top_genes
from gsmodels.overlap.known_patients import KnownPatients
from gsmodels.overlap.prior_patients import PriorPatients
from gsmodels.overlap.records import Seen
from gsmodels.overlap.replicates import replicate_notes
from gsmodels.preprocessing.features import GeneFeatures
from gsmodels.training.crossfit import CrossFit, crossfit
from gsmodels.training.notes import fit_notes
from gsmodels.training.selection import FirstStage
from gsmodels.training.summaries import summarize


@dataclass(frozen=True, eq=False)
class _LastStage:
    """The fit that gives the model.

    Attributes:
        cohort: the patients, with the genes that the model needs.
        genes: for each fold model and the final one, the indices of its genes among all of the file's.
        columns: the same genes among the features of `fit`.
    """

    fit: CrossFit
    cohort: Cohort
    features: GeneFeatures
    genes: list[Ints]
    columns: list[Ints]
    is_panel: bool

    def among_all(self, values: Floats, model: int = -1) -> Floats:
        """Values of a model's genes, spread out to all of the file's, with 0 for the others."""
        spread_out = np.zeros(len(self.fit.folded.cohort.genes), dtype=np.float32)
        spread_out[self.genes[model]] = values
        return spread_out


def _on_panels(first: FirstStage, panels: list[Ints], rank: bool, advance: Advance) -> _LastStage:
    """Retrain each fold model on its own panel, normalised as it will be in prediction."""
    recipe, panels = first.fit.recipe.on_panel(), [np.sort(panel) for panel in panels]
    cohorts = [first.folded.cohort.take_genes(panel) for panel in panels]
    if cohorts[0].scale == "counts" and len(panels[0]) < 2:
        raise InputError(
            "One gene's counts cannot be normalised for library size. Use a larger --panel-size."
        )
    features = [GeneFeatures.learn(cohort, standardize=recipe.standardize, rank=rank) for cohort in cohorts]
    values = np.hstack(
        [each.transform(cohort.expression) for each, cohort in zip(features, cohorts, strict=True)]
    )
    genes = GeneMatrix(
        values,
        np.concatenate([each.spread for each in features]),
        [*np.arange(values.shape[1]).reshape(len(panels), -1)],
        is_panel=True,
        full_scores=first.fit.scores,
        stratum_effects=recipe.stratum_effects,
    )
    fit = crossfit(first.folded, recipe, genes, advance)
    return _LastStage(fit, cohorts[-1], features[-1], panels, genes.candidates, is_panel=True)


def _as_fitted(first: FirstStage, *, sparse: bool) -> _LastStage:
    """A `sparse` model needs only the genes that it gives a weight."""
    fit, cohort = first.fit, first.folded.cohort
    if not sparse:
        every: list[Ints] = [np.arange(len(cohort.genes))] * len(fit.attributions)
        return _LastStage(fit, cohort, first.features, every, every, is_panel=False)
    used: list[Ints] = [np.flatnonzero(attribution.size) for attribution in fit.attributions]
    if not len(used[-1]):
        raise TrainingError("coxnet gave no gene a weight. Give a --panel-size, or use --model ridge-cox.")
    cohort = cohort.take_genes(used[-1])
    return _LastStage(fit, cohort, GeneFeatures.learn(cohort, standardize=True), used, used, is_panel=True)


def _model(last: _LastStage, options: FitOptions, *, intervals: bool) -> FittedModel:
    fit, cohort, folded = last.fit, last.cohort, last.fit.folded
    blend = fit.blend_tables(last.columns[-1])
    takes_genes = fit.networks or "pairs" in blend
    return calibrated_model(
        folded,
        cohort,
        last.features,
        blend,
        fit.scores,
        options,
        network=Network(fit.networks.final()) if fit.networks else None,
        columns=np.searchsorted(last.columns[-1], fit.genes.candidates[-1]) if takes_genes else None,
        bin_edges=None if folded.inner_folds else fit.recipe.bin_edges(cohort.time, cohort.event),
        # In-sample scores would give intervals that are narrow and wrong.
        intervals=intervals and bool(folded.inner_folds) and find_spec("tensorflow") is not None,
    )


def _gene_table(
    first: FirstStage, last: _LastStage, model: FittedModel, resampled: list[Ints], *, held_out: bool
) -> pd.DataFrame:
    fit, spread, columns = last.fit, last.features.spread, last.columns[-1]
    selections = last.genes if last.is_panel else [top_genes(each.size) for each in fit.attributions]
    extras: dict[str, Any] = {}
    if fit.networks and fit.networks.attention is not None:
        attention = np.zeros(len(spread))
        attention[model.parts.network_columns] = fit.networks.attention
        extras["attention"] = last.among_all(attention * (spread > 0)).astype(float).round(7)
    if prior := first.fit.genes.prior:
        extras["prior_score"] = prior.scores.round(2)
    if (table := model.summaries.get("stand-ins")) is not None:
        texts = (table["stand_in"] + table["correlation"].map(" ({:.2f})".format).astype(str)).groupby(
            table["gene"]
        )
        extras["stand_ins"] = (
            texts.agg("; ".join).reindex(first.folded.cohort.genes, fill_value="").to_numpy()
        )
    slope, attribution = model.parts.calibration["slope"], fit.attributions[-1]
    return gene_table(
        first.folded.cohort.genes,
        last.among_all(slope * attribution.size[columns]),
        last.among_all(slope * attribution.trend[columns] / np.where(spread > 0, spread, 1)),
        selections[-1],
        resampled or selections[:-1],
        extras,
        training=(first.fit.genes.values, first.folded.sets),
        groups=first.folded.groups,
        only_selected=held_out,
    )


def finish(
    first: FirstStage,
    panels: list[Ints] | None,
    options: FitOptions,
    resampled: list[Ints],
    advance: Advance,
    *,
    held_out: bool,
) -> FittedModel:
    """With `held_out`, the model has only what it takes to score patients from the training population."""
    folded, every_gene, prior = first.folded, first.fit.genes.values, first.fit.genes.prior
    if panels is None:
        last = _as_fitted(first, sparse=options.model == "coxnet")
    else:
        last = _on_panels(first, panels, options.normalize == "rank", advance)
    model = replace(_model(last, options, intervals=not held_out), prior_share=first.fit.shares.get("prior"))
    if last.is_panel:
        table = stand_ins(every_gene, folded.cohort.genes.tolist(), last.genes[-1])
        model = replace(model, summaries={"stand-ins": table})
    notes = fit_notes(first, last.fit, last.genes[-1] if last.is_panel else None, options)
    table = _gene_table(first, last, model, resampled, held_out=held_out)
    model = replace(model, gene_table=table, notes=notes)
    if held_out:
        return replace(model, guard=False)

    attributions = zip(last.fit.attributions, last.columns, strict=True)
    trends = [last.among_all(each.trend[columns], at) for at, (each, columns) in enumerate(attributions)]
    model = with_checks(model, last.cohort, last.fit.attributions[-1].size[last.columns[-1]])
    summaries = summarize(model, folded, last.cohort, last.fit.scores, every_gene, np.column_stack(trends))
    inherited = [*map(seen_by_list, folded.cohort.gene_lists)]
    if folded.source:
        inherited.append(Seen(folded.source.known, folded.source.lists_patients))
    return replace(
        model,
        known=(
            *([PriorPatients.of(prior.sources)] if prior else ()),
            *(record for seen in inherited for record in seen.records),
            KnownPatients.learn(last.cohort),
        ),
        lists_patients=all(seen.complete for seen in inherited),
        notes=(
            *notes,
            *(options.unchecked_sources(folded.cohort) if prior else ()),
            *small_strata_notes(model.schema.strata, model.parts.calibration["follow_up"]),
        ),
        cautions=folded.cohort.cautions,
        sample_notes=replicate_notes(folded.cohort),
        associations=GeneAssociations.learn(folded.cohort, every_gene, folded.seed).rounded(
            compact=last.is_panel
        ),
        summaries=model.summaries | summaries,
    )
