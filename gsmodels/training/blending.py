"""Weights for the paths of a model, from their out-of-fold scores."""

from itertools import product

import numpy as np

from gsmodels.arrays import Floats
from gsmodels.training.risk_sets import RiskSets

_STEPS = 10
_EVIDENCE = 0.5


def blend_weights(out_of_fold: Floats, sets: RiskSets) -> Floats:
    """A weight for each column: the posterior mean of the shares, from a prior that favours equal ones.

    The best blend of a few hundred outcomes is mostly noise, so only strong evidence moves it far.
    """
    paths = out_of_fold.shape[1]
    shares = (
        np.array([mix for mix in product(range(_STEPS + 1), repeat=paths) if sum(mix) == _STEPS]) / _STEPS
    )
    spread = out_of_fold.std(axis=0)
    weights = shares / np.where(spread > 1e-9, spread, np.inf)
    log_posterior = _EVIDENCE * sets.best_log_likelihood(out_of_fold @ weights.T)
    log_posterior += np.log(shares + 0.05).sum(axis=1)
    posterior = np.exp(log_posterior - log_posterior.max())
    return np.asarray(posterior @ weights / posterior.sum())
