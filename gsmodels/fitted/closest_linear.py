"""The linear score closest to a model's own, and how close it is. No outcome is used to fit it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from gsmodels.arrays import Floats, Ints
from gsmodels.stats.risk_sets import stratum_means, within_strata

_MOST_FREE_GENES = 100
_PATIENTS_PER_FREE_GENE = 4
_PENALTY = 1.0  # for standardised columns: the weight of one patient


@dataclass(frozen=True, eq=False)
class LinearScore:
    """Weights of a model's gene and covariate features, and a constant for each stratum."""

    genes: Floats
    covariates: Floats
    bias: Floats

    def __call__(self, features: Floats, covariates: Floats, strata: Ints) -> Floats:
        return np.asarray(features @ self.genes + covariates @ self.covariates + self.bias[strata])


def closest_linear(
    features: Floats, covariates: Floats, strata: Ints, scores: Floats, slopes: Floats, rows: Ints
) -> LinearScore:
    """Least squares of a model's scores on its features, with more genes than patients if need be.

    For normal features the best linear score has the model's mean gradient as its weights (Stein's lemma).
    So the genes enter along that direction, and those with the steepest slopes each get a free weight too.

    Args:
        features: `[patients, genes]`, centred.
        covariates: `[patients, covariate features]`.
        strata: codes from 0.
        scores: the model's, for every patient.
        slopes: the model's mean gradient in each gene's feature; 0 for a gene that it doesn't use.
        rows: the patients to fit to.

    Example:
        >>> x = np.random.default_rng(0).normal(size=(200, 3))
        >>> one, everyone = np.zeros(200, int), np.arange(200)
        >>> closest_linear(x, x[:, :0], one, x @ [2, -1, 0], np.array([1.0, -1, 0]), everyone).genes.round(1)
        array([ 2., -1.,  0.], dtype=float32)
    """
    count = min(_MOST_FREE_GENES, len(rows) // _PATIENTS_PER_FREE_GENE, int(np.count_nonzero(slopes)))
    free = np.argsort(-np.abs(slopes), kind="stable")[:count]
    slopes = slopes.astype(np.float32)
    columns = np.column_stack([features @ slopes, features[:, free], covariates]).astype(np.float64)
    design = within_strata(columns[rows], strata[rows])
    spread = design.std(axis=0)
    spread[spread < 1e-9] = np.inf
    design /= spread
    penalty = np.r_[1e-6, np.full(count, _PENALTY), np.full(covariates.shape[1], 1e-3)]
    weights = np.linalg.solve(design.T @ design + np.diag(penalty), design.T @ scores[rows]) / spread
    genes = (weights[0] * slopes).astype(np.float32)
    genes[free] += weights[1 : count + 1]
    return LinearScore(genes, weights[count + 1 :], stratum_means(scores - columns @ weights, strata))


def correlation(scores: Floats, others: Floats, strata: Ints) -> float:
    """Pearson's correlation within strata; 0 if either score is constant."""
    first, second = within_strata(np.column_stack([scores, others]).astype(np.float64), strata).T
    return float(first @ second / (np.linalg.norm(first) * np.linalg.norm(second) + 1e-30))
