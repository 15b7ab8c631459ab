"""The table that `gsmodels genes` writes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from gsmodels.arrays import Floats, Ints, Names
from gsmodels.stats.groups import UNRELATED, Groups
from gsmodels.stats.intervals import wald
from gsmodels.stats.risk_sets import RiskSets
from gsmodels.stats.univariate_cox import univariate_cox

_TOP_GENES = 50
_LARGEST_LOG_RATIO = 27
HAZARD_STEP = 2e-4  # what a log hazard ratio and its interval are rounded to, so that a folder can pack them


def top_genes(scores: Floats) -> Ints:
    """What `selected` means without a panel: the 50 best genes, or the best tenth of fewer than 500."""
    return np.argsort(-scores, kind="stable")[: min(_TOP_GENES, -(-len(scores) // 10))]


def significant(values: Floats) -> Floats:
    """Five digits, which is more than any of these numbers is known to."""
    unit = 10.0 ** (4 - np.floor(np.log10(np.abs(values, dtype=np.float64) + 1e-17)))
    return np.asarray(np.round(values * unit) / unit)


def hazard_ratio_columns(coefficients: Floats, reach: Floats) -> dict[str, Floats]:
    """The gene table's hazard ratios and their limits, `reach` either side. NaN where they are extreme."""
    middle, reach = (HAZARD_STEP * np.rint(values / HAZARD_STEP) for values in (coefficients, reach))
    logs = {"hazard_ratio": middle, "hazard_ratio_low": middle - reach, "hazard_ratio_high": middle + reach}
    bounded = np.abs(middle) + reach < _LARGEST_LOG_RATIO
    return {name: significant(np.exp(np.where(bounded, values, np.nan))) for name, values in logs.items()}


def own_hazard_ratios(features: Floats, sets: RiskSets, groups: Groups = UNRELATED) -> pd.DataFrame:
    """Each gene's hazard ratio for one standard deviation, in a Cox model of that gene alone.

    Args:
        features: `[patients, genes]`, logged and with no missing value.
        sets: the same patients' outcomes and strata.
        groups: the samples that share a patient, which the intervals allow for.

    Returns:
        `hazard_ratio`, and its 95% Wald interval from `hazard_ratio_low` to `hazard_ratio_high`. They are NaN
        for a constant gene. Where the likelihood has no maximum the ratio is 0 or infinite, with no interval.

    Example:
        >>> sets = RiskSets(np.arange(6.0), np.ones(6, bool), np.zeros(6, int))
        >>> own_hazard_ratios(np.array([[5.0], [2], [4], [3], [0], [1]]), sets).round(1).to_numpy()
        array([[ 3.7,  0.8, 18.2]])
    """
    coefficients, errors = univariate_cox(features, sets, groups)
    event = np.isin(np.arange(len(features)), sets.order[sets.event[:, 0] > 0])
    reach = wald(0, 1, max(groups.freedom(event), 1)).high * errors
    logs = {"": coefficients, "_low": coefficients - reach, "_high": coefficients + reach}
    with np.errstate(over="ignore"):
        return pd.DataFrame({f"hazard_ratio{end}": np.exp(values) for end, values in logs.items()})


def gene_table(
    genes: Names,
    scores: Floats,
    effects: Floats,
    selected: Ints,
    resampled: Sequence[Ints],
    extras: Mapping[str, Any],
    *,
    training: tuple[Floats, RiskSets] | None = None,
    groups: Groups = UNRELATED,
    only_selected: bool = False,
) -> pd.DataFrame:
    """One row a gene, best first.

    Args:
        scores: how far each gene moves the risk; 0 for an unused gene.
        effects: the change in risk for one standard deviation, with the other genes fixed.
        selected: the indices of the panel, or of the top genes.
        resampled: the indices that each resample selected.
        extras: more columns, in the order of `genes`.
        training: the training patients' features of all `genes`, and their risk sets. They give each gene's
            own hazard ratio, which `direction` follows. Without them it can only follow the effect.
        groups: those of the training patients.
        only_selected: save time by giving only the selected genes a hazard ratio and a direction.
    """
    ratios, trend = pd.DataFrame(), effects
    if training is not None:
        features, sets = training
        ratios = own_hazard_ratios(features[:, selected] if only_selected else features, sets, groups)
        ratios = ratios.set_axis(selected).reindex(range(len(genes))) if only_selected else ratios
        trend = ratios["hazard_ratio"].fillna(1).to_numpy() - 1
    signs = np.sign(trend).astype(int) * ((scores != 0) | (effects != 0))
    table = pd.DataFrame(
        {
            "gene": genes,
            "score": significant(scores),
            "direction": np.array(["protective", "", "risk"], dtype=object)[signs + 1],
            "selected": np.isin(np.arange(len(genes)), selected),
            "effect": significant(effects),
        }
    )
    if training is not None:
        with np.errstate(divide="ignore", invalid="ignore"):
            middle, low, high = np.log(ratios.to_numpy().T)
            table = table.assign(**hazard_ratio_columns(middle, (high - low) / 2))
    if resampled:
        counts = np.bincount(np.concatenate(resampled), minlength=len(genes))
        table["selection_frequency"] = counts / len(resampled)
    keys = [key for key in ("selected", "score", "selection_frequency") if key in table]
    return table.assign(**extras).sort_values(keys, ascending=False, kind="stable", ignore_index=True)


def common_genes(importances: pd.DataFrame, strata: Sequence[str]) -> pd.DataFrame:
    """For each stratum, the genes in the top quarter of importances for over half of its patients."""
    # Equal importances share the worst of their ranks, so an untrained or closed gate is never "top".
    in_top = importances.rank(axis=1, ascending=False, method="max") <= max(importances.shape[1] // 4, 1)
    groups = pd.Index(strata, name="stratum")
    table = pd.DataFrame(
        {
            "share_of_patients": in_top.groupby(groups).mean().rename_axis(columns="gene").stack(),
            "mean_importance": importances.groupby(groups).mean().rename_axis(columns="gene").stack(),
        }
    ).reset_index()
    common = table[table["share_of_patients"] > 0.5]
    return common.sort_values(
        list(table.columns.drop("gene")), ascending=[True, False, False], ignore_index=True
    )
