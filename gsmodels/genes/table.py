"""The table that `gsmodels genes` writes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from gsmodels.arrays import Floats, Ints, Names

_TOP_GENES = 50


def top_genes(scores: Floats) -> Ints:
    """What `selected` means without a panel: the 50 best genes, or the best tenth of fewer than 500."""
    return np.argsort(-scores, kind="stable")[: min(_TOP_GENES, -(-len(scores) // 10))]


def significant(values: Floats) -> Floats:
    """Five digits, which is more than any of these numbers is known to."""
    unit = 10.0 ** (4 - np.floor(np.log10(np.abs(values, dtype=np.float64) + 1e-17)))
    return np.asarray(np.round(values * unit) / unit)


def gene_table(
    genes: Names,
    scores: Floats,
    effects: Floats,
    selected: Ints,
    resampled: Sequence[Ints],
    extras: Mapping[str, Any],
) -> pd.DataFrame:
    """One row a gene, best first. `resampled` has the genes that each resample selected."""
    table = pd.DataFrame(
        {
            "gene": genes,
            "score": significant(scores),
            "direction": np.array(["protective", "", "risk"], dtype=object)[np.sign(effects).astype(int) + 1],
            "selected": np.isin(np.arange(len(genes)), selected),
            "effect": significant(effects),
        }
    )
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
