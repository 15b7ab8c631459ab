"""How much a new component counts beside the blend so far, judged on out-of-fold scores."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from gsmodels.arrays import Floats
from gsmodels.stats.risk_sets import OUT_OF_FOLD_EVIDENCE, RiskSets


@dataclass(frozen=True)
class BetaShare:
    """A beta prior on the new component's share of the spread, with pseudo-counts for it and for the others.

    The best blend of a few hundred outcomes is mostly noise, so only strong evidence moves the share far.
    """

    new: float
    others: float

    def posterior_weights(self, blend: Floats, new: Floats, sets: RiskSets) -> tuple[float, float]:
        """The weights of the two out-of-fold scores."""
        scores, share = np.column_stack([blend, new]), np.linspace(0, 1, 11)
        shares, spread = np.column_stack([1 - share, share]), scores.std(axis=0)
        # A component that is nearly empty out of fold must not be scaled up to match the others.
        weights = shares / np.maximum(spread, spread.max() / 4 + 1e-9)
        log_posterior = OUT_OF_FOLD_EVIDENCE * sets.best_log_likelihood(scores @ weights.T)
        log_posterior += np.log(shares + 0.02) @ [self.others - 1, self.new - 1]
        of_blend, of_new = softmax(log_posterior) @ weights
        return float(of_blend), float(of_new)
