"""The GAENET paper's experiments: random 80/20 splits of the patients who died."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from gsmodels.data.cohort import Cohort
from gsmodels.errors import InputError
from gsmodels.evaluation.crossval import cross_validate
from gsmodels.evaluation.learners import Learner, network
from gsmodels.evaluation.results import Evaluation
from gsmodels.evaluation.runner import Runner
from gsmodels.evaluation.splits import holdout_splits
from gsmodels.fitted.options import FitOptions
from gsmodels.genes.coexpression import coexpression, prognosis_groups
from gsmodels.papers.reproduction import Reproduction, beside_paper
from gsmodels.scoring.metrics import C_INDEX
from gsmodels.stats.hazards import log_rank_z
from gsmodels.stats.intervals import Estimate

_BASELINES = ("ridge", "survival-svm", "rsf", "coxnet")
_MEMBERS, _TOP, _GENE_SEEDS = 10, 50, 5
_LEAST_DEATHS = 25
_ABLATIONS = {"no attention": "attention", "no normalisation": "normalization", "no residuals": "residual"}

# What the paper's text states. The rest of its results are only drawn in its figures.
_PAPER_CHI = {"gaenet": "2.870", "ridge": "2.677"}  # GAENET's is said to be 7.2% above ridge's
_PAPER_ABLATIONS = {
    "no attention": "slightly lower",
    "no normalisation": "slightly lower",
    "no residuals": "-0.0314",
    "no ensemble": "lower",
}
_PAPER_ENSEMBLES = {1: "lowest", 5: "0.7176", 10: "just under 0.7176"}
_PAPER_RANKS = {"HILS1": "1", "DACH1": "2", "GLIS1": "3", "FARP2": "4", "IDH1": "443"}


def _split_scores(evaluation: Evaluation) -> pd.DataFrame:
    """Each split's C-index, and the log-rank chi between test patients above and below the median risk."""
    cohort, scores = evaluation.cohort, evaluation.fold_metrics[["model", "repeat", C_INDEX]]
    chi = [
        log_rank_z(
            cohort.time[rows],
            cohort.event[rows],
            fold.risk > np.median(fold.risk),
            cohort.stratum_codes[rows],
        )
        for folds in evaluation.results.held_out.values()
        for rows, fold in zip((split.test for split in evaluation.splits), folds, strict=True)
    ]
    return scores.assign(log_rank_chi=np.abs(chi))


def _comparison(evaluation: Evaluation, scores: pd.DataFrame) -> list[pd.DataFrame]:
    names = list(evaluation.results.held_out)
    medians = scores.groupby("model")["log_rank_chi"].median()
    gains = {name: evaluation.difference("gaenet", name, C_INDEX) for name in names if name != "gaenet"}
    return [
        beside_paper(
            "Mean C-index",
            {n: evaluation.estimate(n, C_INDEX) for n in names},
            {"gaenet": _PAPER_ENSEMBLES[_MEMBERS]},
        ),
        beside_paper("GAENET's C-index minus the baseline's", gains, dict.fromkeys(gains, "above 0")),
        beside_paper("Median log-rank chi", {name: Estimate(medians[name]) for name in names}, _PAPER_CHI),
    ]


def _ensemble_name(size: int) -> str:
    return {1: "no ensemble", _MEMBERS: "gaenet"}.get(size, f"{size} members")


def _variants(options: FitOptions, sizes: Sequence[int]) -> list[Learner]:
    changes = {name: {setting: False} for name, setting in _ABLATIONS.items()}
    return [
        network(replace(options, settings={**options.settings, **change}), name)
        for name, change in (
            changes | {_ensemble_name(k): {"members": k} for k in sizes if k != _MEMBERS}
        ).items()
    ]


def _ablation(main: Evaluation, variants: Evaluation, sizes: Sequence[int]) -> list[pd.DataFrame]:
    """The variants ran on the main comparison's first splits, and pair with the full model's fits there."""
    full = {"gaenet": main.results.held_out["gaenet"][: len(variants.splits)]}
    both = replace(variants, results=replace(variants.results, held_out=full | variants.results.held_out))
    changes = {
        name: both.difference(name, "gaenet", C_INDEX) for name in _PAPER_ABLATIONS if name in both.scores
    }
    by_size = {
        str(k): both.estimate(_ensemble_name(k), C_INDEX) for k in sizes if _ensemble_name(k) in both.scores
    }
    return [
        beside_paper("Ablation: change in C-index", changes, _PAPER_ABLATIONS),
        beside_paper(
            "C-index by ensemble size", by_size, {str(k): text for k, text in _PAPER_ENSEMBLES.items()}
        ),
    ]


def _attention(
    deaths: Cohort, options: FitOptions, progress: bool
) -> tuple[pd.DataFrame, list[pd.DataFrame]]:
    """The top 50 genes of a fit to all the deaths, and how far the ranking depends on that fit's seed."""
    from gsmodels.training.fit import fit

    seeds = range(options.seed, options.seed + _GENE_SEEDS)
    tables = [fit(deaths, replace(options, seed=seed), progress=progress).gene_table for seed in seeds]
    attention = pd.DataFrame(dict(enumerate(table.set_index("gene")["attention"] for table in tables)))
    ranks = attention[attention[0] > 0].rank(ascending=False, method="first")  # a dropped gene has none
    named, listed = ranks.loc[[gene for gene in _PAPER_RANKS if gene in ranks.index]], (ranks <= _TOP) * 1
    pairs = np.triu_indices(_GENE_SEEDS, 1)
    agreement = {
        "Spearman correlation": Estimate(ranks.corr().to_numpy()[pairs].mean()),
        f"genes shared in the top {_TOP}": Estimate((listed.T @ listed).to_numpy()[pairs].mean()),
    }
    results = {
        f"Attention rank among {len(ranks)} genes": named[0],
        f"Median attention rank over {_GENE_SEEDS} seeds": named.median(axis=1),
    }
    rows = [beside_paper(title, dict(found.map(Estimate)), _PAPER_RANKS) for title, found in results.items()]
    top = attention[0].nlargest(_TOP).rename("attention").rename_axis("gene").reset_index()
    return top, [*rows, beside_paper("Agreement of two seeds' attention", agreement, {})]


def _coexpression(deaths: Cohort, genes: list[str]) -> tuple[pd.DataFrame, dict[str, pd.DataFrame]]:
    """Section 3.2's figures for the top genes, and the tables behind them."""
    pairs = coexpression(deaths, genes, groups="quartiles")
    poor, good = prognosis_groups(deaths, groups="quartiles")
    with_first = pairs.loc[pairs["gene_a"] == genes[0], "p_all"]
    findings = {
        "longest survival with a poor prognosis": (deaths.time[poor].max(), "438"),
        "shortest survival with a good prognosis": (deaths.time[good].min(), "1578"),
        "correlated with the top gene, p < 0.05": ((with_first < 0.05).sum(), "17"),
        "correlated with the top gene, p < 0.001": ((with_first < 0.001).sum(), "8"),
        "pairs with p < 0.01 in the poor group only": (
            ((pairs["p_poor"] < 0.01) & (pairs["p_good"] > 0.05)).sum(),
            "5",
        ),
        "pairs that differ between groups, q < 0.05": ((pairs["q_difference"] < 0.05).sum(), ""),
    }
    ours = {item: Estimate(value) for item, (value, _) in findings.items()}
    paper = {item: text for item, (_, text) in findings.items()}
    index = pd.MultiIndex.from_arrays(
        [np.where(poor, "poor", "good"), deaths.samples], names=["prognosis", "sample"]
    )
    expression = deaths.expression[:, pd.Index(deaths.genes).get_indexer(genes)]
    values = pd.DataFrame(expression, index, pd.Index(genes, name="gene"))[poor | good]
    tables = {
        "coexpression": pairs,
        "coexpression_values": values.melt(value_name="expression", ignore_index=False).reset_index(),
    }
    return beside_paper(f"Co-expression of the top {len(genes)} genes", ours, paper), tables


def reproduce_gaenet(
    cohort: Cohort,
    options: FitOptions | None = None,
    *,
    repeats: int = 30,
    ablation_repeats: int | None = None,
    ensemble_sizes: Sequence[int] = (2, 3, 5),
    runner: Runner | None = None,
) -> Reproduction:
    """Compare on `repeats` splits; run the ablations and ensembles on the first `ablation_repeats`."""
    options = replace(options or FitOptions(), model="gaenet", recipe="paper", prior="none")
    deaths = cohort.take(np.flatnonzero(cohort.event & (cohort.time > 0)))
    if len(deaths) < _LEAST_DEATHS:
        raise InputError(
            f"The protocol needs at least {_LEAST_DEATHS} patients with an event; there are {len(deaths)}."
        )
    splits, sizes = holdout_splits(deaths, 5, repeats, options.seed), sorted({1, _MEMBERS, *ensemble_sizes})
    main = cross_validate(
        deaths, ["gaenet", *_BASELINES], options, baselines="none", splits=splits, runner=runner
    )
    variants = cross_validate(
        deaths,
        _variants(options, sizes),
        options,
        baselines="none",
        splits=splits[:ablation_repeats],
        runner=runner,
    )
    top, ranks = _attention(deaths, options, bool(runner and runner.progress))
    scores, ablation = _split_scores(main), pd.concat(_ablation(main, variants, sizes))
    findings, coexpressed = _coexpression(deaths, top["gene"].head(20).tolist())
    notes = [
        f"Kept the {len(deaths)} patients with an event after time 0, as the paper does, and dropped the "
        f"other {len(cohort) - len(deaths)}. The comparison has {len(splits)} random 80/20 splits; the "
        f"ablations and ensemble sizes have the first {len(variants.splits)}.",
        *main.notes,
        *variants.notes,
    ]
    tables = {"split_scores": scores, "variants": ablation, "top_genes": top, **coexpressed}
    return Reproduction(pd.concat([*_comparison(main, scores), ablation, *ranks, findings]), tables, notes)
