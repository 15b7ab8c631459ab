"""How steady a model's genes are, and what a panel of each size is worth."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd

from gsmodels.calibration.prediction import Predictor
from gsmodels.data.cohort import Cohort
from gsmodels.evaluation.learners import FitPanels, Learner
from gsmodels.evaluation.results import Evaluation
from gsmodels.evaluation.runner import Runner
from gsmodels.evaluation.splits import derived_seed, make_splits
from gsmodels.preprocessing.features import GeneFeatures
from gsmodels.scoring.heldout import HeldOut
from gsmodels.scoring.metrics import C_INDEX

PANEL_SIZES = (5, 10, 20, 50, 100)
_KINDS = ("selected", "random")


def _overlap(fits: Sequence[HeldOut], sets: Sequence[Sequence[int]]) -> float:
    """The mean Jaccard index of the genes of two fits from the same one of `sets`."""
    genes = [set(fit.genes) for fit in fits]
    pairs = [(genes[a], genes[b]) for indices in sets for a, b in combinations(indices, 2)]
    return float(np.mean([len(a & b) / max(len(a | b), 1) for a, b in pairs])) if pairs else np.nan


def _frequencies(fits: Sequence[HeldOut]) -> pd.DataFrame:
    listed = pd.concat(
        pd.DataFrame({"gene": fit.genes, "direction": fit.directions, "rank": np.arange(len(fit.genes)) + 1})
        for fit in fits
        if len(fit.genes)
    )
    votes = listed.value_counts(["gene", "direction"]).reset_index().drop_duplicates("gene").set_index("gene")
    ranks = listed.groupby("gene")["rank"]
    columns = {
        "direction": votes["direction"],
        "fold_frequency": ranks.size() / len(fits),
        "mean_rank": ranks.mean(),
    }
    return pd.DataFrame(columns).sort_values(["fold_frequency", "mean_rank"], ascending=[False, True])


def gene_tables(evaluation: Evaluation, halves: Mapping[str, Sequence[HeldOut]]) -> dict[str, pd.DataFrame]:
    """Each model's genes across the folds, and across `halves`: fits to pairs of disjoint halves."""
    repeats = evaluation.repeats
    between = repeats if max(map(len, repeats)) > 1 else [list(range(len(repeats)))]
    genes, stability = {}, []
    for name, fits in evaluation.results.held_out.items():
        size = np.mean([len(fit.genes) for fit in fits])
        if not size:
            continue
        genes[name] = _frequencies(fits)
        row = {"model": name, "genes": size, "chance": size / (2 * len(evaluation.cohort.genes) - size)}
        row["between_folds"] = _overlap(fits, between)
        if name in halves:
            counts = pd.Series(np.concatenate([fit.genes for fit in halves[name]])).value_counts()
            genes[name]["half_frequency"] = counts.reindex(genes[name].index, fill_value=0) / len(
                halves[name]
            )
            row["between_halves"] = _overlap(
                halves[name], [(p, p + 1) for p in range(0, len(halves[name]), 2)]
            )
        stability.append(row)
    if not genes:
        return {}
    return {
        "genes": pd.concat(genes, names=["model", "gene"]).reset_index(),
        "gene_stability": pd.DataFrame(stability),
    }


def refit_on_halves(
    evaluation: Evaluation, learners: Sequence[Learner], resamples: int, runner: Runner
) -> tuple[dict[str, list[HeldOut]], list[str]]:
    """Fit the learners that list genes to at least `resamples` halves of the cohort, in disjoint pairs."""
    held_out, seed = evaluation.results.held_out, derived_seed(evaluation.seed, 1, 0)
    listing = [one for one in learners if any(len(fit.genes) for fit in held_out.get(one.name, []))]
    splits = make_splits(evaluation.cohort, 2, (resamples + 1) // 2, seed)
    results = runner.run(
        evaluation.cohort, listing, splits, evaluation.timeline.grid, seed, "Refitting on halves"
    )
    return results.held_out, [f"On half of the patients, {note}" for note in results.notes()]


def _fit_curve(
    name: str, fit_panels: FitPanels, sizes: Sequence[int], train: Cohort, seed: int
) -> dict[str, Predictor]:
    # Random genes are drawn from those that are expressed, as anyone choosing an assay would draw them.
    expressed = np.flatnonzero(GeneFeatures.learn(train, max_zero_share=0.5).tables["gain"])
    drawn = np.random.default_rng(seed).permutation(expressed)
    random = [fit_panels(train.take_genes(np.sort(drawn[:k])), seed, [min(k, len(drawn))])[0] for k in sizes]
    return {
        f"{name} {kind} {size}": model
        for kind, models in zip(_KINDS, (fit_panels(train, seed, sizes), random), strict=True)
        for size, model in zip(sizes, models, strict=True)
    }


def panel_curve(
    evaluation: Evaluation, learners: Sequence[Learner], sizes: Sequence[int], runner: Runner
) -> tuple[pd.DataFrame, list[str]]:
    """Held-out C-index by panel size, for genes selected in each training fold and for random ones."""
    curves = [
        replace(learner, fit=partial(_fit_curve, learner.name, learner.fit_panels, tuple(sizes)))
        for learner in learners
        if learner.fit_panels and learner.name in evaluation.results.held_out
    ]
    if not curves:
        return pd.DataFrame(), ["None of the models named selects genes, so there is no panel-size curve."]
    cohort, splits, timeline = evaluation.cohort, evaluation.splits, evaluation.timeline
    results = runner.run(cohort, curves, splits, timeline.grid, evaluation.seed, "Fitting panels")
    panels = Evaluation(cohort, splits, timeline, results, evaluation.seed)
    rows = [
        (curve.name, kind, size, *panels.estimate(f"{curve.name} {kind} {size}", C_INDEX)[:3])
        for curve in curves
        for kind in _KINDS
        for size in sizes
        if curve.name not in results.failures
    ]
    table = pd.DataFrame(rows, columns=["model", "panel", "size", "value", "low", "high"])
    return table, [f"In the panel-size curve, {note}" for note in results.notes()]
