"""The first stage of a fit: a model on all genes, and the genes that it and its fold models select."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from gsmodels.arrays import Floats, Ints
from gsmodels.blend.prior import GenePrior, PriorUnusableError
from gsmodels.blend.terms import GeneMatrix
from gsmodels.console import Advance
from gsmodels.errors import InputError, TrainingError
from gsmodels.fitted.options import FitOptions
from gsmodels.genes.panels import LARGEST_AUTOMATIC_PANEL, Evidence, choose_size, rank_genes
from gsmodels.genes.screening import screen
from gsmodels.models import Recipe
from gsmodels.preprocessing.features import GeneFeatures
from gsmodels.preprocessing.folded import FoldedCohort
from gsmodels.training.crossfit import CrossFit, crossfit, learns_from_elsewhere


def _prior(
    folded: FoldedCohort, recipe: Recipe, options: FitOptions, spread: Floats
) -> tuple[GenePrior | None, list[str]]:
    """The prior where it applies, and what to say of it."""
    if options.prior == "none" or not learns_from_elsewhere(recipe):
        return None, []
    try:
        prior = GenePrior.of(options.atlas, folded.cohort, spread, options.cancer, options.prior_without)
    except PriorUnusableError as reason:
        return None, [f"The atlas was not used: {reason}."]
    return prior, [prior.note()]


@dataclass(frozen=True, eq=False)
class FirstStage:
    folded: FoldedCohort
    features: GeneFeatures
    fit: CrossFit
    notes: list[str]

    @classmethod
    def run(
        cls, folded: FoldedCohort, recipe: Recipe, options: FitOptions, size: int, advance: Advance
    ) -> FirstStage:
        """`size` is the largest panel that will be asked for."""
        cohort, rank = folded.cohort, options.normalize == "rank"
        features = GeneFeatures.learn(
            cohort, standardize=recipe.standardize, max_zero_share=recipe.max_zero_share, rank=rank
        )
        spread = features.spread
        if size > (usable := int((spread > 0).sum())):
            raise InputError(
                f"--panel-size is {size}, but only {usable} genes are usable. Choose a smaller one."
            )
        borrowed = None
        if folded.source is not None:
            if not learns_from_elsewhere(recipe):
                raise InputError(
                    f"{options.name} cannot borrow from another model. Use --model auto with --from."
                )
            unit = features.tables["gain"] if folded.source.per_unit else spread
            borrowed = folded.source.effects_of(cohort.genes) / np.where(spread > 0, unit, np.inf)
        prior, notes = _prior(folded, recipe, options, spread)
        values = features.transform(cohort.expression)
        trained = (folded.folds[:, None] != np.arange(len(folded.rows))).astype(np.float64)
        covariances = folded.sets.residuals(0 * trained, trained).T.astype(np.float32) @ values
        candidates = screen(np.abs(covariances), spread, recipe.max_genes)
        genes = GeneMatrix(
            values, spread, candidates, prior=prior, borrowed=borrowed, stratum_effects=recipe.stratum_effects
        )
        return cls(folded, features, crossfit(folded, recipe, genes, advance), notes)

    def _gates(self, model: int) -> Floats:
        """The size of each gene's gate; 0 for one that the network doesn't see, or if it has no gate."""
        gates, networks = np.zeros(len(self.features.spread)), self.fit.networks
        if networks and networks.gates:
            gates[self.fit.genes.candidates[model]] = np.abs(networks.gates[model])
        return gates * (self.features.spread > 0)

    def _evidence(self, model: int) -> Evidence:
        fit, prior = self.fit, self.fit.genes.prior
        return Evidence(
            rows=self.folded.rows[model],
            risk=fit.scores[:, model],
            interacting=fit.interacting(model),
            sparse_share=fit.shares.get("sparse", 0.0),
            prior_variances=prior.variances if prior else np.ones(len(fit.genes.spread)),
            prior_risk=fit.genes.values @ prior.start if prior else np.zeros(len(fit.scores)),
            prior_share=fit.shares.get("prior", 0.0),
            eligible=(self._gates(model) if fit.recipe.selects_genes else fit.genes.spread) > 0,
        )

    def rankings(self, size: int | None) -> list[Ints]:
        """Each model's best `size` genes, best first. Without a size, as many as the data support."""
        if not self.folded.inner_folds:
            return [self._by_weight(size)]
        evidence = [self._evidence(model) for model in range(len(self.folded.rows))]
        longest = size or int(np.clip(evidence[-1].eligible.sum(), 1, LARGEST_AUTOMATIC_PANEL))
        genes = self.fit.genes
        ranked = [rank_genes(self.folded, genes.values, genes.spread, each, longest) for each in evidence]
        size = size or choose_size([explained for _, explained in ranked])
        return [ranking[:size] for ranking, _ in ranked]

    def _by_weight(self, size: int | None) -> Ints:
        """The papers' rule: the genes whose gate is not zero, or those with the largest attributions."""
        gates = self._gates(-1)
        size = size or int(np.count_nonzero(gates))
        if not size:
            raise TrainingError(
                "The L1 penalty closed every gate. Give a --panel-size, or use --recipe default."
            )
        return np.lexsort((-self.fit.attributions[-1].size, -gates, self.features.spread == 0))[:size]

    def closed_gates(self, panel: Ints) -> int:
        """How many of the final model's `panel` had to be taken from behind closed gates."""
        return int((self._gates(-1)[panel] == 0).sum()) if self.fit.recipe.selects_genes else 0
