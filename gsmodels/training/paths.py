"""The paths beside the network, and their blend with it.

With a few hundred patients a network alone only ties with ridge Cox. So a default recipe's score is a weighted
sum of the network, ridge Cox on all genes, the few effects that are beyond chance, and any borrowed score.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gsmodels.arrays import Floats, Ints
from gsmodels.training.blending import blend_weights
from gsmodels.training.ridge import fit_ridge_cox
from gsmodels.training.risk_sets import stratum_means
from gsmodels.training.sparse_path import SparsePath, fit_sparse_path
from gsmodels.training.task import Task

# Dirichlet weights of the shares. On real cohorts ridge is the hardest to beat.
PRIOR = {"network": 2.0, "ridge": 3.0, "sparse": 0.3, "borrowed": 2.0}


@dataclass(frozen=True, eq=False)
class Design:
    """The gene features of one stage of a fit.

    Attributes:
        spread: each feature's standard deviation.
        genes: each feature's place among the cohort's genes.
        panels: for each model, the only features that it may use.
    """

    matrix: Floats
    spread: Floats
    genes: Ints
    panels: list[Ints] | None = None

    @property
    def allowed(self) -> Any:
        """`[features, models]`, or None where every model may use them all."""
        every = np.arange(len(self.spread))
        return self.panels and np.stack([np.isin(every, own) for own in self.panels], axis=1)


@dataclass(frozen=True, eq=False)
class Paths:
    """The blend of every model, with the weights of the paths multiplied in.

    Attributes:
        weights: by path.
        shares: each path's part in the spread of the out-of-fold scores.
        scores: `[patients, models]`.
        gene_weights: `[features, strata, models]`, of all the linear terms.
        tables: the final model's, for `fitted_layers.Blend`.
    """

    weights: dict[str, float]
    shares: dict[str, float]
    scores: Floats
    gene_weights: Floats
    sparse: list[SparsePath]
    tables: dict[str, Any]


def fit_paths(task: Task, design: Design, columns: list[Ints], network_scores: Floats) -> Paths:
    """`columns` has the features that each model's network saw, among which it looks for strong effects."""
    cohort, strata, allowed = task.cohort, task.strata, design.allowed
    outcomes = cohort.time, cohort.event, strata, task.folds
    ridge = fit_ridge_cox(design.matrix, task.covariates, *outcomes, allowed=allowed, average=True)
    screened = int((design.spread > 0).sum()) if design.panels is None else len(columns[0])
    sparse = [
        fit_sparse_path(
            design.matrix.take(own, axis=1), task.covariates, task.sets, strata, rows, max(screened, 1)
        )
        for own, rows in zip(columns, task.rows, strict=True)
    ]
    scores = {"network": network_scores, "ridge": ridge.scores}
    scores["sparse"] = np.stack([own.scores for own in sparse], axis=1)
    if task.borrowed is not None:
        per_feature = task.borrowed[design.genes] / np.where(design.spread > 0, design.spread, np.inf)
        borrowed = per_feature[:, None] * (np.ones(len(columns)) if allowed is None else allowed)
        raw = design.matrix @ borrowed.astype(np.float32)
        # On the scale of the ridge path, however few of the source's genes are here.
        gain = ridge.scores.std(axis=0) / (raw.std(axis=0) + 1e-12)
        borrowed, raw = borrowed * gain, raw * gain
        borrowed_bias = -stratum_means(raw, strata)
        scores["borrowed"] = raw + borrowed_bias[strata]

    stacked = np.stack(list(scores.values()), axis=2)
    out_of_fold = task.held_out(stacked)
    blend = blend_weights(out_of_fold, task.sets, [PRIOR[name] for name in scores])
    weights = dict(zip(scores, blend.tolist(), strict=True))
    parts = blend * out_of_fold.std(axis=0)

    gene_weights = weights["ridge"] * ridge.gene_weights
    for model, own in enumerate(sparse):
        gene_weights[columns[model], :, model] += weights["sparse"] * own.gene_weights[:, None]
    final = sparse[-1]
    bias = weights["ridge"] * ridge.bias[:, -1] + weights["sparse"] * final.bias
    if task.borrowed is not None:
        gene_weights += weights["borrowed"] * borrowed[:, None]
        bias += weights["borrowed"] * borrowed_bias[:, -1]
    covariate_weights = (
        weights["ridge"] * ridge.covariate_weights[:, -1] + weights["sparse"] * final.covariate_weights
    )
    tables = {
        "network_weight": weights["network"],
        "gene_weights": gene_weights[slice(None) if design.panels is None else design.panels[-1], :, -1],
        "covariate_weights": covariate_weights,
        "bias": bias,
    }
    if len(final.pairs):
        tables |= {"pairs": final.pairs, "pair_weights": weights["sparse"] * final.pair_weights}
    shares = dict(zip(scores, (parts / (parts.sum() + 1e-30)).tolist(), strict=True))
    return Paths(weights, shares, stacked @ blend, gene_weights, sparse, tables)
