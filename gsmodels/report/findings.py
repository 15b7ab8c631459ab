"""The sentences that a verdict on one cohort shares with a verdict on several."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from gsmodels.readers.cohort_list import POOLED
from gsmodels.registry import NULL_MODEL
from gsmodels.report.wording import hazard_ratio, listing, p_text, with_interval
from gsmodels.scoring.hazard_ratios import ALL
from gsmodels.scoring.metrics import INTEGRATED_BRIER, SLOPE
from gsmodels.scoring.scores import Scores
from gsmodels.stats.intervals import Estimate

_LEVEL = 0.05


def decisive_row(table: pd.DataFrame, model: str) -> Any:
    """The row of `hazard_ratios` that a verdict rests on: adjusted if any is, and then pooled if any is."""
    rows = table[(table["model"] == model) & (table["subgroup"] == ALL) & table["hr"].notna()]
    order = np.lexsort((rows["cohort"] == POOLED, rows["adjusted"]))
    return rows.iloc[order[-1]] if len(rows) else None


def factors_of(row: Any, column: str = "adjusted_for") -> str:
    return listing(row[column].split(", "))


def headline(row: Any, where: str = "") -> str:
    """What one hazard ratio says of its model."""
    if row["low"] > 1:
        claim = "is prognostic"
    else:
        claim = "points the wrong way" if row["high"] < 1 else "is not clearly prognostic"
    if not row["adjusted"]:
        return f"{row['model']} {claim}{where}."
    partly = " where recorded" if row["cohort"] == POOLED and row["lacks"] else ""
    return f"After adjustment for {factors_of(row)}{partly}, {row['model']} {claim}{where}."


def ratio_text(row: Any) -> str:
    return f"{with_interval(hazard_ratio(row), '.2f')}, {p_text(row['p'])}"


def hazard_ratios(rows: pd.DataFrame, where: str = "") -> list[str]:
    """One model's hazard ratios in one cohort, and any test that qualifies them."""
    found = []
    for _, row in rows[rows["subgroup"] == ALL].iterrows():
        if not np.isfinite(row["hr"]):
            kind = "adjusted hazard ratio" if row["adjusted"] else "hazard ratio"
            found.append(
                f"The {kind} of {row['model']}{where} can't be estimated from {row['events']} events."
            )
        elif not row["adjusted"]:
            found.append(
                f"One standard deviation of its risk multiplies the hazard{where} by {ratio_text(row)}."
            )
        else:
            found.append(f"Adjusted for {factors_of(row)}, the hazard ratio{where} is {ratio_text(row)}.")
            if np.isfinite(row["c_added"]):
                gain = with_interval(
                    Estimate(row["c_added"], row["c_added_low"], row["c_added_high"]), "+.3f"
                )
                found[-1] += (
                    " Adding the risk to a Cox model of the factors changes its C-index of "
                    f"{row['c_clinical']:.3f} by {gain}; likelihood-ratio "
                    f"{p_text(row['p_likelihood_ratio'])}."
                )
    return found + cautions(rows, where)


def cautions(rows: pd.DataFrame, where: str = "") -> list[str]:
    """Where one model's effect in one cohort changes with time, or between subgroups."""
    found = []
    rows = rows[rows["adjusted"] == rows.loc[rows["hr"].notna(), "adjusted"].any()]
    for _, row in rows[rows["p_proportional_hazards"] < _LEVEL].iterrows():
        found.append(
            f"The effect of {row['model']}{where} changes with time (test of proportional hazards, "
            f"{p_text(row['p_proportional_hazards'])}), so its hazard ratio is an average."
        )
    for p, levels in rows[(rows["p_interaction"] < _LEVEL) & rows["hr"].notna()].groupby("p_interaction"):
        each = [f"{row['hr']:.2f} for {row['subgroup']}" for _, row in levels.iterrows()]
        found.append(
            f"The hazard ratio of {levels['model'].iloc[0]}{where} differs between subgroups: "
            f"{listing(each)} (interaction, {p_text(p)})."
        )
    return found


def _rows_of(model: str, evaluations: Sequence[Scores], extra: str) -> list[tuple[str, Any]]:
    tables = ((one.name, one.extras[extra]) for one in evaluations if extra in one.extras)
    return [
        (name, row) for name, table in tables for row in table.to_dict("records") if row["model"] == model
    ]


def panel(model: str, evaluations: Sequence[Scores]) -> list[str]:
    """How many of a panel's genes each cohort lacks, and where the panel stands among random gene sets."""
    found, several = [], len(evaluations) > 1
    coverage = _rows_of(model, evaluations, "gene_coverage")
    lacking = [
        f"{name if several else 'this cohort'} lacks {row['absent']}"
        + (f" ({row['from_stand_ins']} predicted from stand-ins)" if row["from_stand_ins"] else "")
        for name, row in coverage
        if row["absent"]
    ]
    if coverage:
        whole = "no cohort lacks any" if several else "this cohort lacks none"
        found.append(f"Of the {coverage[0][1]['genes']} genes of {model}, {listing(lacking) or whole}.")
    if ranks := _rows_of(model, evaluations, "random_sets"):
        each = [f"{row['rank']:.0f}{f' in {name}' * several}" for name, row in ranks]
        clear = sum(row["p"] < _LEVEL for _, row in ranks)
        count = f" in {clear} of {len(ranks)} cohorts" if len(ranks) > 1 and clear else ""
        found.append(
            f"Against {ranks[0][1]['sets']:,.0f} random gene sets of its size, {model} ranks "
            f"{listing(each)}: {'better' if clear else 'not clearly better'} than random genes{count}."
        )
    return found


def prior_share(model: str, evaluations: Sequence[Scores]) -> list[str]:
    shares = [share for one in evaluations if np.isfinite(share := one.results.prior_share(model))]
    if not shares:
        return []
    mean = "" if len(set(shares)) == 1 and evaluations[0].external else " on average"
    return [
        f"{model} used the pan-cancer prior, which comes from other cancers' outcomes. It made up "
        f"{np.mean(shares):.0%} of the genes' score{mean}."
    ]


def against_prior(model: str, gain: Estimate, alone: float) -> list[str]:
    if not np.isfinite(gain.value):
        return []
    claim = "beats" if gain.low > 0 else "falls short of" if gain.high < 0 else "doesn't clearly beat"
    return [
        f"{model} {claim} generic tumour aggressiveness: the pan-cancer score alone has a C-index of "
        f"{alone:.3f}, and {model} differs from it by {with_interval(gain, '+.3f')}."
    ]


def recalibrated(model: str, after: Scores) -> list[str]:
    found = after.estimates[model]
    if not np.isfinite((excess := after.difference(model, NULL_MODEL, INTEGRATED_BRIER)).value):
        return []
    return [
        "It has no curves that carry over to this cohort. Recalibrated here and cross-validated, its curves "
        f"have an integrated Brier score of {found[INTEGRATED_BRIER].value:.3f}, which differs from "
        f"Kaplan-Meier's by {with_interval(excess, '+.3f')}, and a calibration slope of "
        f"{with_interval(found[SLOPE], '.2f')}."
    ]
