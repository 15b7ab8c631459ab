"""Pooling one estimate from each of several cohorts, with a random effect for the cohort."""

from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from gsmodels.arrays import Floats
from gsmodels.stats.intervals import Estimate, wald
from gsmodels.stats.risk_sets import OUT_OF_FOLD_EVIDENCE


class Pooled(NamedTuple):
    """A random-effects estimate.

    Attributes:
        estimate: the mean effect in these cohorts, with a normal interval, as from metafor's `rma`.
        cautious: the mean effect in all such cohorts, with Hartung and Knapp's interval, which allows for
            `tau2` being estimated from few. It is never the narrower of the two: metafor's `test="adhoc"`.
        tau2: the variance of the true effects between cohorts.
        i2: the share of the estimates' variance that is due to it.
        q, q_p: Cochran's statistic for heterogeneity, and its p-value.
    """

    estimate: Estimate
    cautious: Estimate
    tau2: float
    i2: float
    q: float
    q_p: float


def random_effects(
    values: Floats, variances: Floats, weights: Floats | None = None, *, cross_trained: bool = False
) -> Pooled:
    """Pool two or more estimates, by restricted maximum likelihood (REML).

    Args:
        values: on a scale where they are about normal, such as log hazard ratios.
        variances: their squared standard errors.
        weights: of the cohorts. The default is their precision.
        cross_trained: each estimate is of a model that was trained on the other cohorts. Two cohorts that
            agree by chance then confirm each other's models, which can double the mean's sampling variance.

    Example:
        >>> pooled = random_effects(np.array([0.2, 0.8]), np.array([0.04, 0.04]))
        >>> round(pooled.estimate.value, 2), round(pooled.tau2, 2)
        (0.5, 0.14)
    """
    freedom = len(values) - 1

    def fit(tau2: Floats | float) -> tuple[Floats, Floats]:
        precisions = 1 / np.add.outer(tau2, variances)
        mean = (precisions @ values / precisions.sum(axis=-1))[..., None]
        return precisions, (precisions * (values - mean) ** 2).sum(axis=-1)

    def deviance(tau2: Floats | float) -> Floats:
        precisions, squares = fit(tau2)
        return np.asarray(np.log(precisions.sum(axis=-1)) - np.log(precisions).sum(axis=-1) + squares)

    # The likelihood can have a second peak, so a grid finds the best one first.
    grid = np.linspace(0, np.ptp(values) + 1e-6, 101) ** 2
    best = int(np.argmin(deviance(grid)))
    bounds = grid[max(best - 1, 0)], grid[min(best + 1, 100)]
    peak = optimize.minimize_scalar(deviance, bounds=bounds, options={"xatol": 1e-10}).x
    tau2 = float(peak) if deviance(peak) < deviance(0.0) else 0.0

    (fixed, q), (precisions, squares) = fit(0.0), fit(tau2)
    shares = precisions / precisions.sum() if weights is None else weights / weights.sum()
    evidence = OUT_OF_FOLD_EVIDENCE if cross_trained else 1
    mean, variance = float(shares @ values), float(shares**2 @ (variances / evidence + tau2))
    typical_variance = freedom * fixed.sum() / (fixed.sum() ** 2 - (fixed**2).sum())
    return Pooled(
        wald(mean, variance),
        wald(mean, max(float(squares) / freedom, 1) * variance, freedom),
        tau2,
        float(tau2 / (tau2 + typical_variance)),
        float(q),
        float(special.chdtrc(freedom, q)),
    )
