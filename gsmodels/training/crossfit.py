"""Fitting a model once without each inner fold, and once on everyone.

The fold models give out-of-fold scores. Each has its own patients, genes, weights and optimiser state, so
none of its parameters has seen the outcome of a patient that it scores.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from gsmodels.arrays import Floats, Ints
from gsmodels.baselines.cox import ridge_cox_terms
from gsmodels.blend.components import LINEAR_COMPONENTS, WeightedSum
from gsmodels.blend.terms import Component, GeneMatrix, Terms
from gsmodels.console import Advance
from gsmodels.errors import InputError
from gsmodels.genes.attribution import Attribution, Attributor
from gsmodels.models import AutoRecipe, Recipe
from gsmodels.preprocessing.folded import FoldedCohort
from gsmodels.training.teaching import Pretraining, pretrainings, taught_genes

if TYPE_CHECKING:
    from gsmodels.training.network import Networks

NETWORK = "network"


@dataclass(frozen=True, kw_only=True)
class BaselineRecipe(AutoRecipe):
    """`ridge-cox` or `coxnet`, as `evaluate` fits them. `panel_size` holds coxnet to so many genes."""

    baseline: str
    panel_size: int | None = None

    def terms(self, folded: FoldedCohort, genes: GeneMatrix) -> Terms:
        if self.baseline == "ridge-cox":
            return ridge_cox_terms(folded, genes)
        from gsmodels.baselines.survival_library import coxnet_panel_terms, coxnet_terms

        size = self.panel_size
        return coxnet_panel_terms(folded, genes, [size])[0] if size else coxnet_terms(folded, genes)


@dataclass(frozen=True, eq=False)
class CrossFit:
    """Every fold model and the final one.

    Attributes:
        model: the components that give the risk. A named model has its network alone.
        teacher: the linear model that a named model's network was pretrained on.
    """

    folded: FoldedCohort
    recipe: Recipe
    genes: GeneMatrix
    model: WeightedSum
    teacher: WeightedSum | None = None

    @property
    def networks(self) -> Networks | None:
        return cast("Networks | None", self.model.terms.get(NETWORK))

    @cached_property
    def scores(self) -> Floats:
        """`[patients, models]`."""
        return np.asarray(self.model.total("scores"))

    @cached_property
    def shares(self) -> dict[str, float]:
        """Of the components of the blend, or of the teacher."""
        return (self.teacher or self.model).shares()

    @cached_property
    def _gene_weights(self) -> Floats:
        """`[features, strata, models]`, of all the linear terms."""
        weights = self.model.total("gene_weights")
        shape = len(self.genes.spread), int(self.folded.strata.max()) + 1, len(self.folded.rows)
        return np.broadcast_to(np.float32(0) if weights is None else weights, shape)

    def interacting(self, model: int) -> Floats:
        """For each feature, the chi-square of any product that it is part of."""
        chi_squares = np.zeros(len(self.genes.spread))
        for products in (self.teacher or self.model).products(model):
            np.maximum.at(chi_squares, products.pairs, products.chi_squares[:, None])
        return chi_squares

    def _attribution(self, model: int, features: Floats, attribute: Attributor) -> Attribution:
        columns = self.genes.candidates[model]
        if self.networks:
            gradient = self.model.weights[NETWORK] * self.networks.gradients[model]
        else:  # only the genes of a product have a gradient that differs between patients
            columns = np.unique(
                [columns[0], *(gene for found in self.model.products(model) for gene in found.pairs.flat)]
            )
            gradient = np.zeros((len(features), len(columns)), dtype=np.float32)
        for products in self.model.products(model):
            for pair, weight in zip(products.pairs, products.weights, strict=True):
                for gene, other in (pair, pair[::-1]):
                    gradient[:, np.searchsorted(columns, gene)] += weight * features[:, other]
        return attribute(self._gene_weights[..., model], columns, gradient)

    @cached_property
    def attributions(self) -> list[Attribution]:
        rows, values = self.folded.explained_rows, self.genes.values
        features = values if len(rows) == len(values) else values[rows]
        attribute = Attributor(features, self.folded.strata[rows])
        return [self._attribution(model, features, attribute) for model in range(len(self.genes.candidates))]

    def blend_tables(self, used: Ints) -> dict[str, Any]:
        """The final model's tables for the `Blend` layer, which is given the features at `used`."""
        model, tables = self.model, dict[str, Any]()
        if self.networks:
            tables = {"member_means": self.networks.member_means, "network_weight": model.weights[NETWORK]}
        if (bias := model.total("bias")) is not None:
            tables["gene_weights"] = self._gene_weights[used, :, -1]
            tables |= {"covariate_weights": model.total("covariate_weights")[:, -1], "bias": bias[:, -1]}
        for products in model.products(-1):
            pairs = np.searchsorted(self.genes.candidates[-1], products.pairs)
            tables |= {"pairs": pairs, "pair_weights": products.weights}
        return tables


def learns_from_elsewhere(recipe: Recipe) -> bool:
    """Whether the prior, or another cohort's model, has a way into this one."""
    return recipe.inner_folds > 0 and (isinstance(recipe, AutoRecipe) or recipe.teacher_epochs > 0)


def _network(recipe: Recipe, advance: Advance, taught: list[Pretraining] | None = None) -> Component:
    from gsmodels.training.network import Network  # loads Keras

    return Network(recipe if taught else replace(recipe, teacher_epochs=0), advance, taught)


def _components(recipe: AutoRecipe, advance: Advance) -> list[Component]:
    known = {component.name: component for component in LINEAR_COMPONENTS}
    names = [name for name in recipe.components if name != "borrowed"]  # `--from` is part of the ridge
    if set(names) - {*known, NETWORK} or not {"ridge", NETWORK, "sparse"} & set(names):
        raise InputError(
            f"auto's components must be among {', '.join(known)}, {NETWORK}, and fit the outcomes."
        )
    if recipe.has_network:
        known[NETWORK] = _network(replace(recipe, components=()), advance)
    else:
        advance(1)
    return [known[name] for name in names]


def crossfit(folded: FoldedCohort, recipe: Recipe, genes: GeneMatrix, advance: Advance) -> CrossFit:
    if isinstance(recipe, BaselineRecipe):
        terms = {recipe.baseline: recipe.terms(folded, genes)}
        advance(1)
        return CrossFit(folded, recipe, genes, WeightedSum(folded, terms, dict.fromkeys(terms, 1.0)))
    if not learns_from_elsewhere(recipe):
        return CrossFit(folded, recipe, genes, WeightedSum.fit(folded, genes, [_network(recipe, advance)]))
    if isinstance(recipe, AutoRecipe):
        return CrossFit(folded, recipe, genes, WeightedSum.fit(folded, genes, _components(recipe, advance)))
    teacher = WeightedSum.fit(folded, genes, LINEAR_COMPONENTS)
    if not genes.is_panel:
        genes = replace(genes, candidates=taught_genes(teacher, genes, recipe.max_genes))
    network = _network(recipe, advance, pretrainings(teacher, genes))
    return CrossFit(folded, recipe, genes, WeightedSum.fit(folded, genes, [network]), teacher)
