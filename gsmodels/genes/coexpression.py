"""Pairs of genes that are co-expressed in patients who do badly, or well (GAENET, section 3.2)."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import stats

from gsmodels.arrays import Bools, Floats
from gsmodels.data.cohort import Cohort
from gsmodels.errors import InputError
from gsmodels.preprocessing.features import GeneFeatures
from gsmodels.preprocessing.folds import one_of_each_patient
from gsmodels.stats.risk_sets import within_strata

_SMALLEST_GROUP = 5


def prognosis_groups(
    cohort: Cohort, horizon: float | None = None, groups: str = "horizon"
) -> tuple[Bools, Bools]:
    """Who has a poor prognosis, and who a good one.

    `horizon`: dead by the horizon (by default the median time of death) against followed past it. Patients
    censored earlier are in neither. `quartiles`, the paper's: the first and last quarter of the deaths.
    """
    deaths = cohort.time[cohort.event]
    if groups == "quartiles":
        early, late = np.quantile(deaths, [0.25, 0.75])
        return cohort.event & (cohort.time <= early), cohort.event & (cohort.time >= late)
    if groups != "horizon":
        raise InputError(f"Unknown groups {groups!r}. Choose from: horizon, quartiles.")
    horizon = float(np.median(deaths)) if horizon is None else horizon
    poor = cohort.event & (cohort.time <= horizon)
    return poor, ~poor & (cohort.time >= horizon)


def _adjusted(p_values: Floats) -> Floats:
    adjusted, tested = np.full(len(p_values), np.nan), ~np.isnan(p_values)
    adjusted[tested] = stats.false_discovery_control(p_values[tested])
    return adjusted


def _jackknife(values: Floats) -> Floats:
    """The variance of each pair's Fisher's z. Skewed genes have more than normal theory gives them."""
    frame, count, variances = pd.DataFrame(values), len(values), []
    centred = (frame - frame.mean()).fillna(0).to_numpy()
    for gene in range(centred.shape[1] - 1):
        own, others = centred[:, [gene]], centred[:, gene + 1 :]
        shared, first, second = (
            products.sum(axis=0) - products * count / (count - 1)
            for products in (own * others, own**2, others**2)
        )
        r = shared / np.sqrt(np.maximum(first * second, 1e-30))
        variances.append((count - 1) * np.arctanh(r.clip(-1 + 1e-15, 1 - 1e-15)).var(axis=0))
    return np.concatenate(variances)


def coexpression(
    cohort: Cohort, genes: Sequence[str], horizon: float | None = None, groups: str = "horizon"
) -> pd.DataFrame:
    """One row a pair of `genes`: Pearson's r in each group and in both, and a test that the groups differ.

    The columns are `gene_a`, `gene_b`, `n_poor`, `n_good`, then `r_`, `p_` and `q_` for each of `poor`,
    `good` and `all`, and `p_difference` and `q_difference` (Fisher's z). A `q` is Benjamini and Hochberg's
    over the pairs. Each patient counts with one sample.

    Args:
        genes: two or more of the cohort's genes.
        horizon, groups: who has a poor prognosis and who a good one, as in `prognosis_groups`.

    Example:
        >>> cohort = gsmodels.simulate(100, 10).cohort
        >>> len(coexpression(cohort, cohort.genes[:4]))
        6
    """
    counted = np.isin(np.arange(len(cohort)), one_of_each_patient(cohort))
    poor, good = (members & counted for members in prognosis_groups(cohort, horizon, groups))
    if min(poor.sum(), good.sum()) < _SMALLEST_GROUP:
        raise InputError(
            f"Co-expression needs {_SMALLEST_GROUP} patients in each group, and there are {poor.sum()} "
            f"with a poor prognosis and {good.sum()} with a good one. Choose another --horizon."
        )
    names = np.array(genes, dtype=object)
    columns = pd.Index(cohort.genes).get_indexer(names)
    if (columns < 0).any() or len(names) < 2:
        raise InputError(
            f"Co-expression needs two or more of the cohort's genes. Absent: {names[columns < 0][:5]}."
        )
    features = GeneFeatures.learn(cohort).transform(cohort.expression)[:, columns]
    # Differences between strata would pass for co-expression.
    features = within_strata(features.astype(np.float64), cohort.stratum_codes)
    features[np.isnan(cohort.expression[:, columns])] = np.nan

    pairs = np.triu_indices(len(names), 1)
    table = pd.DataFrame({"gene_a": names[pairs[0]], "gene_b": names[pairs[1]]})
    table["n_poor"], table["n_good"] = poor.sum(), good.sum()
    fisher = {}
    for group, rows in {"poor": poor, "good": good, "all": poor | good}.items():
        r = pd.DataFrame(features[rows]).corr(min_periods=4).to_numpy()[pairs].clip(-1 + 1e-15, 1 - 1e-15)
        present = (~np.isnan(features[rows])).astype(np.float64)
        n = np.maximum((present.T @ present)[pairs], 4)
        p = 2 * stats.t.sf(np.abs(r) * np.sqrt((n - 2) / (1 - r**2)), n - 2)
        table[f"r_{group}"], table[f"p_{group}"], table[f"q_{group}"] = r, p, _adjusted(p)
        fisher[group] = np.arctanh(r), np.maximum(_jackknife(features[rows]), 1 / (n - 3))
    z = (fisher["poor"][0] - fisher["good"][0]) / np.sqrt(fisher["poor"][1] + fisher["good"][1])
    table["p_difference"] = 2 * stats.norm.sf(np.abs(z))
    table["q_difference"] = _adjusted(table["p_difference"].to_numpy())
    return table.sort_values("p_difference", kind="stable", ignore_index=True)
