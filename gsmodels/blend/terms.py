"""What a component is given, and what it gives back."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np

from gsmodels.arrays import Floats, Ints
from gsmodels.blend.prior import GenePrior
from gsmodels.blend.weights import BetaShare
from gsmodels.preprocessing.folded import FoldedCohort
from gsmodels.stats.risk_sets import stratum_means


@dataclass(frozen=True, eq=False)
class GeneMatrix:
    """The gene features of one stage of a fit, and what is known of them from elsewhere.

    Attributes:
        values: `[patients, features]`.
        spread: each feature's standard deviation.
        candidates: for each fold model, the features among which it looks for strong effects.
        is_panel: a fold model may use its candidates alone.
        borrowed: each feature's weight in another cohort's model.
        full_scores: for a panel, the `[patients, models]` scores of the model on all genes.
        stratum_effects: whether a stratum may have gene effects of its own.
    """

    values: Floats
    spread: Floats
    candidates: list[Ints]
    is_panel: bool = False
    prior: GenePrior | None = None
    borrowed: Floats | None = None
    full_scores: Floats | None = None
    stratum_effects: bool = True


class Products(NamedTuple):
    """One fold model's interactions: `[terms, 2]` feature indices, their weights and their chi-squares."""

    pairs: Ints
    weights: Floats
    chi_squares: Floats


@dataclass(frozen=True, eq=False)
class Terms:
    """A score with a mean of 0 in each stratum. The last axis has the fold models, then the final one.

    Attributes:
        scores: `[patients, models]`.
        gene_weights: `[features, strata or 1, models]`; None for a network, which has no linear terms.
        covariate_weights: `[covariates, models]`.
        bias: `[strata, models]`.
        elsewhere: the parts of `scores` that are the atlas's (`prior`) and another model's (`borrowed`).
    """

    scores: Floats
    gene_weights: Floats | None = None
    covariate_weights: Floats | None = None
    bias: Floats | None = None
    products: list[Products] = field(default_factory=list)
    elsewhere: dict[str, Floats] = field(default_factory=dict)

    @classmethod
    def linear(cls, folded: FoldedCohort, genes: GeneMatrix, weights: Floats) -> Terms:
        """From `[features + covariates, models]` weights."""
        of_genes, of_covariates = np.split(weights.astype(np.float32), [len(genes.spread)])
        raw = genes.values @ of_genes + folded.covariates @ of_covariates
        bias = -stratum_means(raw, folded.strata)
        return cls(raw + bias[folded.strata], of_genes[:, None], of_covariates, bias)

    def final(self) -> dict[str, Floats]:
        """The linear terms of the model on everyone, as the tables of `blended`."""
        assert self.gene_weights is not None and self.covariate_weights is not None and self.bias is not None
        weights = np.broadcast_to(self.gene_weights[..., -1], (len(self.gene_weights), len(self.bias)))
        return {
            "gene_weights": weights,
            "covariate_weights": self.covariate_weights[:, -1],
            "bias": self.bias[:, -1],
        }


class Component(Protocol):
    """One part of a blend. `prior_share` is what it is expected to add to the components before it."""

    @property
    def name(self) -> str: ...

    @property
    def prior_share(self) -> BetaShare: ...

    def fit(self, folded: FoldedCohort, genes: GeneMatrix) -> Terms | None:
        """None where there is nothing for it to do. No fold model may read its held-out outcomes."""
