"""Cox regression on one variable, and the log-rank test, both within strata."""

import numpy as np

from gsmodels.arrays import Bools, Floats, Ints
from gsmodels.stats.efron import Efron
from gsmodels.stats.groups import UNRELATED, Groups
from gsmodels.stats.risk_sets import RiskSets
from gsmodels.stats.univariate_cox import univariate_cox


def cox_coefficient(
    time: Floats, event: Bools, values: Floats, strata: Ints, groups: Groups = UNRELATED
) -> tuple[float, float]:
    """The log hazard ratio for a unit of `values`, and its variance. NaN where no finite estimate exists."""
    if not event.any() or not np.ptp(values) > 0:
        return np.nan, np.nan
    (coefficient,), (error,) = univariate_cox(
        values[:, None], RiskSets(time, event, strata), groups, exact=True
    )
    return (coefficient / values.std(), (error / values.std()) ** 2) if error > 0 else (np.nan, np.nan)


def log_rank_z(time: Floats, event: Bools, member: Bools, strata: Ints, groups: Groups = UNRELATED) -> float:
    """The signed root of the log-rank chi-square: positive when members have more events than expected."""
    if not event.any():
        return np.nan
    sets = RiskSets(time, event, strata)
    sums, counts = Efron(sets), np.column_stack([np.ones(len(time)), member])
    at_risk, members = sets.total_at_risk(counts[sets.order])[event[sets.order]].T
    share = members / at_risk
    variance = (share * (1 - share) * (at_risk - sums.tied) / np.maximum(at_risk - 1, 1)).sum()
    if groups.any:
        variance *= groups.design_effect(variance, sums.score_residuals(counts[:, 1:], counts[:, :1])[:, 0])
    return float((member[sums.died] - share).sum() / np.sqrt(variance)) if variance > 0 else np.nan
