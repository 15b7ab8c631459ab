"""The component of a panel that takes its score from the model on all genes."""

from dataclasses import dataclass

import numpy as np

from gsmodels.blend.terms import GeneMatrix, Terms
from gsmodels.blend.weights import BetaShare
from gsmodels.preprocessing.folded import FoldedCohort
from gsmodels.stats.risk_sets import within_strata


@dataclass(frozen=True)
class Imitation:
    """Least squares of the full model's score on a panel. That score is less noisy than the outcomes."""

    name = "imitation"
    prior_share = BetaShare(12, 10)

    def fit(self, folded: FoldedCohort, genes: GeneMatrix) -> Terms | None:
        if genes.full_scores is None:
            return None
        inputs = within_strata(np.hstack([genes.values, folded.covariates], dtype=np.float64), folded.strata)
        weights = np.zeros((inputs.shape[1], len(folded.rows)))
        for model, (panel, rows) in enumerate(zip(genes.candidates, folded.rows, strict=True)):
            columns = np.r_[panel, len(genes.spread) : inputs.shape[1]]
            x = inputs[np.ix_(rows, columns)]
            penalty = np.diag(np.where(columns < len(genes.spread), 0.05 * len(rows), 1.0))
            weights[columns, model] = np.linalg.solve(x.T @ x + penalty, x.T @ genes.full_scores[rows, model])
        return Terms.linear(folded, genes, weights)
