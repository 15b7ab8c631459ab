"""Weights for the paths of a model, from their out-of-fold scores."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from gsmodels.arrays import Floats
from gsmodels.training.risk_sets import OUT_OF_FOLD_EVIDENCE, RiskSets

_STEPS = 10


def blend_weights(out_of_fold: Floats, sets: RiskSets, prior: Sequence[float]) -> Floats:
    """A weight for each column: the posterior mean of their shares, from a Dirichlet `prior`.

    The best blend of a few hundred outcomes is mostly noise, so only strong evidence moves it far.
    """
    mixes = product(range(_STEPS + 1), repeat=len(prior))
    shares = np.array([mix for mix in mixes if sum(mix) == _STEPS]) / _STEPS
    spread = out_of_fold.std(axis=0)
    # A path that is nearly empty out of fold must not be scaled up to match the others.
    weights = shares / np.maximum(spread, spread.max() / 4 + 1e-9)
    log_posterior = OUT_OF_FOLD_EVIDENCE * sets.best_log_likelihood(out_of_fold @ weights.T)
    log_posterior += np.log(shares + 0.02) @ (np.array(prior) - 1)
    posterior = np.exp(log_posterior - log_posterior.max())
    return np.asarray(posterior @ weights / posterior.sum())
