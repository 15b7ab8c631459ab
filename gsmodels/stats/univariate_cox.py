"""A Cox model of each gene alone, for all genes at once. Ties follow Efron."""

import numpy as np

from gsmodels.arrays import Floats
from gsmodels.stats.efron import Efron
from gsmodels.stats.groups import UNRELATED, Groups
from gsmodels.stats.risk_sets import RiskSets

_BLOCK_CELLS = 500_000
_NEWTON_STEPS, _SINGLE_PRECISION_STEPS = 25, 5
# Both are changes in the log hazard ratio between the patients with a gene's lowest and highest value.
_LARGEST_STEP, _TOLERANCE = 8.0, 0.01


def _newton(x: Floats, sums: Efron, tolerance: float) -> Floats:
    """The coefficient and standard error of each standardised column of `x`."""
    found = np.full((2, x.shape[1]), np.nan)
    active, beta = np.arange(x.shape[1]), np.zeros(x.shape[1])
    low, high, span = beta - np.inf, beta + np.inf, np.ptp(x, axis=0) + 1e-12
    observed = x[sums.died].sum(axis=0, dtype=np.float64)
    for number in range(_NEWTON_STEPS):
        if number == _SINGLE_PRECISION_STEPS:
            x = x.astype(np.float64)
        weights = np.exp(x * beta.astype(x.dtype))
        total = sums.at_risk(weights)
        mean = sums.at_risk(np.multiply(weights, x, out=weights)) / total
        square = sums.at_risk(np.multiply(weights, x, out=weights)) / total
        score = observed - mean.sum(axis=0)
        information = square.sum(axis=0) - np.einsum("ij,ij->j", mean, mean)
        informative = information > 1e-6 * len(total)
        step = score / np.where(informative, information, np.inf)
        done = np.abs(step) * span < tolerance
        good = done & informative
        found[:, active[good]] = (beta + step)[good], information[good] ** -0.5
        # The likelihood is concave, so the score's sign brackets the maximum.
        low, high = np.where(score > 0, beta, low), np.where(score < 0, beta, high)
        beta = beta + step.clip(-_LARGEST_STEP / span, _LARGEST_STEP / span)
        outside = ~done & ((beta <= low) | (beta >= high))
        beta[outside] = (low[outside] + high[outside]) / 2
        if number == 0:
            # Stands if the likelihood turns out to have no maximum.
            found[0, ~done] = np.copysign(np.inf, score[~done])
        if done.all():
            break
        if done.any():
            x = x.compress(~done, axis=1)
            active, beta, low, high, span, observed = (
                values[~done] for values in (active, beta, low, high, span, observed)
            )
    return found


def univariate_cox(
    features: Floats, sets: RiskSets, groups: Groups = UNRELATED, *, exact: bool = False
) -> tuple[Floats, Floats]:
    """Each column's log hazard ratio for one standard deviation, and its standard error.

    The ratio is NaN for a column that doesn't vary within the risk sets. It is infinite, with no standard
    error, where the likelihood has no maximum: a gene that only censored patients express, for instance.

    Args:
        features: `[patients, genes]`, with no missing value.
        sets: the same patients' outcomes and strata.
        groups: the samples that share a patient, which the errors allow for.
        exact: work to eight digits and not to four, which takes longer.
    """
    sums, width = Efron(sets), max(_BLOCK_CELLS // len(features), 64)
    blocks, precision = [], np.float64 if exact else np.float32
    for start in range(0, features.shape[1], width):
        block = features[:, start : start + width]
        x: Floats = (block - block[:1]).astype(precision, copy=False)  # so that a constant is exactly 0
        x -= x.mean(axis=0)
        x /= np.sqrt(np.einsum("ij,ij->j", x, x) / len(x)) + 1e-30
        blocks.append(found := _newton(x, sums, _TOLERANCE**3 if exact else _TOLERANCE))
        if groups.any:
            hazards = np.exp(x * np.where(np.isfinite(found[1]), found[0], 0))
            found[1] *= np.sqrt(groups.design_effect(found[1] ** -2, sums.score_residuals(x, hazards)))
    coefficients, errors = np.hstack(blocks)
    return coefficients, errors
