"""A weighted sum of components. It is `auto`'s score, and without a network a named model's teacher."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gsmodels.arrays import Floats
from gsmodels.blend.imitation import Imitation
from gsmodels.blend.ridge import Ridge
from gsmodels.blend.sparse import StrongEffects
from gsmodels.blend.terms import Component, GeneMatrix, Products, Terms
from gsmodels.preprocessing.folded import FoldedCohort

LINEAR_COMPONENTS: tuple[Component, ...] = (Ridge(), Imitation(), StrongEffects())


@dataclass(frozen=True, eq=False)
class WeightedSum:
    """The fitted components and their weights, by name."""

    folded: FoldedCohort
    terms: dict[str, Terms] = field(default_factory=dict)
    weights: dict[str, float] = field(default_factory=dict)

    @classmethod
    def fit(cls, folded: FoldedCohort, genes: GeneMatrix, components: Sequence[Component]) -> WeightedSum:
        blend = cls(folded)
        for component in components:
            if (terms := component.fit(folded, genes)) is None:
                continue
            old, new = 0.0, 1.0
            if blend.terms:
                held_out = folded.held_out(blend.total("scores")), folded.held_out(terms.scores)
                old, new = component.prior_share.posterior_weights(*held_out, folded.sets)
            weights = {name: old * weight for name, weight in blend.weights.items()}
            blend = cls(folded, blend.terms | {component.name: terms}, weights | {component.name: new})
        return blend

    def total(self, part: str) -> Any:
        """The weighted sum of one array of `Terms`; None where no component has it."""
        arrays = [(self.weights[name], getattr(terms, part)) for name, terms in self.terms.items()]
        weighted = [weight * array for weight, array in arrays if array is not None]
        return sum(weighted[1:], weighted[0]) if weighted else None

    def products(self, model: int) -> list[Products]:
        """A fold model's interactions, with their component's weight multiplied in."""
        found = [(self.weights[name], t.products[model]) for name, t in self.terms.items() if t.products]
        return [each._replace(weights=weight * each.weights) for weight, each in found if len(each.pairs)]

    def shares(self) -> dict[str, float]:
        """Each component's part in the spread that the genes give to the out-of-fold scores."""
        parts = {}
        for name, terms in self.terms.items():
            for part, scores in (
                terms.elsewhere | {name: terms.scores - sum(terms.elsewhere.values())}
            ).items():
                parts[part] = self.weights[name] * self._spread_of_genes(scores)
        return {name: part / (sum(parts.values()) or 1) for name, part in parts.items()}

    def _spread_of_genes(self, scores: Floats) -> float:
        """The deviation of the out-of-fold scores, minus what the covariates explain of them."""
        held_out, covariates = self.folded.held_out(scores), self.folded.covariates
        return float((held_out - covariates @ np.linalg.lstsq(covariates, held_out, rcond=1e-5)[0]).std())
