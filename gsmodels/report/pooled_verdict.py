"""What several models show in several cohorts, in plain words."""

from typing import Any

import numpy as np

from gsmodels.readers.cohort_list import POOLED
from gsmodels.registry import PRIOR_MODEL
from gsmodels.report import findings
from gsmodels.report.verdict import Verdict
from gsmodels.report.wording import listing, p_text, with_interval
from gsmodels.scoring.hazard_ratios import ALL
from gsmodels.scoring.pooled import PooledScores
from gsmodels.stats.intervals import Estimate
from gsmodels.text.messages import counted


def _where(validation: PooledScores, row: Any) -> str:
    if row["cohort"] == POOLED:
        return f" across {row['cohorts']} cohorts"
    return f" in {row['cohort']}" if len(validation.evaluations) > 1 else ""


def _headline(validation: PooledScores, rows: list[Any]) -> str:
    """`rows` has each model's decisive row, the strongest first."""
    if len(rows) == 1:
        return findings.headline(rows[0], _where(validation, rows[0]))
    clear = [row["model"] for row in rows if row["low"] > 1]
    if not clear:
        claim = (
            f"{'neither model' if len(rows) == 2 else f'none of {len(rows)} models'} is clearly prognostic"
        )
    elif len(clear) == 1:
        claim = f"of {len(rows)} models only {clear[0]} is clearly prognostic"
    else:
        claim = f"{len(clear)} of {len(rows)} models are clearly prognostic"
    indices = {_where(validation, row) for row in rows}
    claim += indices.pop() if len(indices) == 1 else ""
    if not (adjusted := [row for row in rows if row["adjusted"]]):
        return f"{claim[0].upper()}{claim[1:]}."
    partly = len(adjusted) < len(rows) or any(row["cohort"] == POOLED and row["lacks"] for row in adjusted)
    return f"After adjustment for {findings.factors_of(adjusted[0])}{' where recorded' * partly}, {claim}."


def _pooled(validation: PooledScores, row: Any) -> list[str]:
    """The leading model's hazard ratios."""
    table, model = validation.hazard_ratios, row["model"]
    table = table[table["model"] == model]
    if len(validation.evaluations) == 1:
        return [f"The strongest result is that of {model}.", *findings.hazard_ratios(table)]
    found = []
    for adjusted, rows in table[(table["subgroup"] == ALL) & table["hr"].notna()].groupby("adjusted"):
        last, each = rows.iloc[-1], rows[rows["cohort"] != POOLED]
        partly = " where recorded" if last["cohort"] == POOLED and last["lacks"] else ""
        start = f"Adjusted for {findings.factors_of(last)}{partly}, the" if adjusted else "Unadjusted, the"
        found.append(
            f"{start} hazard ratio for one standard deviation of {model}'s risk{_where(validation, last)} is "
            f"{findings.ratio_text(last)}."
        )
        if last["cohort"] != POOLED:
            continue
        found[-1] += (
            f" It runs from {each['hr'].min():.2f} to {each['hr'].max():.2f}, and is clearly above 1 in "
            f"{counted(int((each['low'] > 1).sum()), 'cohort')}; I\N{SUPERSCRIPT TWO} is {last['i2']:.0%} "
            f"(heterogeneity, {p_text(last['p_heterogeneity'])})."
        )
        if np.isfinite(last["c_index"]):
            found[-1] += (
                f" The pooled C-index is {with_interval(Estimate(*last[['c_index', 'c_low', 'c_high']]))}."
            )
    if row["cohort"] == POOLED and row["low"] > 1 >= row["hartung_knapp_low"]:
        found.append(
            f"So few cohorts say little about how the effect varies. Hartung and Knapp's interval allows for "
            f"that, and includes 1: {row['hartung_knapp_low']:.2f} to {row['hartung_knapp_high']:.2f}."
        )
    for name in validation.evaluations:
        found += findings.cautions(table[table["cohort"] == name], f" in {name}")
    return found


def _lacking(validation: PooledScores) -> list[str]:
    each = [
        f"{name} lacks {listing(lacking)}"
        + ("" if one.factors.present(one.factors.adjust) else ", and has no adjusted result")
        for name, one in validation.evaluations.items()
        if (lacking := one.factors.lacking(one.factors.adjust))
    ]
    return [f"A cohort is adjusted for the factors that it has: {'; '.join(each)}."] if each else []


def _rivals(validation: PooledScores, model: str) -> list[str]:
    gains = {name: validation.difference(model, name) for name in validation.models if name != model}
    found, prior = [], gains.pop(PRIOR_MODEL, None)
    if gains := {name: gain for name, gain in gains.items() if np.isfinite(gain.value)}:
        rival = min(gains, key=lambda name: gains[name].value)
        found.append(
            f"On the same patients, the C-index of {model} differs from that of {rival}"
            f"{', the best of the others,' * (len(gains) > 1)} by {with_interval(gains[rival], '+.3f')}. No "
            "interval here is adjusted for the number of models."
        )
    if prior:
        table = validation.hazard_ratios.query("model == @PRIOR_MODEL and subgroup == @ALL")
        found += findings.against_prior(model, prior, table["c_index"].dropna().iloc[-1])
    return found


def _curves(validation: PooledScores, model: str) -> list[str]:
    scored = {name: one for name, one in validation.evaluations.items() if model in one.scores}
    if any(one.harmonized for one in scored.values()):
        return ["Each gene was scaled within each cohort, so the models rank patients but give no curves."]
    if off := [name for name, one in scored.items() if not one.carries_over(model)]:
        return [f"The survival curves of {model} don't carry over to {listing(off)} without a recalibration."]
    return [f"The survival curves of {model} show no clear miscalibration."]


def pooled_verdict(validation: PooledScores) -> Verdict:
    """The headline rests on each model's pooled hazard ratio, adjusted where there is one."""
    evaluations = list(validation.evaluations.values())
    baselines = {name for one in evaluations for name, role in one.results.roles.items() if role.baseline}
    models = [name for name in validation.models if name not in baselines] or validation.models
    rows = [
        row for name in models if (row := findings.decisive_row(validation.hazard_ratios, name)) is not None
    ]
    if not rows:
        return Verdict("No hazard ratio can be estimated from these patients.", [])
    rows.sort(key=lambda row: (not row["adjusted"], row["low"] <= 1, -row["hr"]))
    model = rows[0]["model"]
    lines = [*_pooled(validation, rows[0]), *_lacking(validation), *_rivals(validation, model)]
    lines += [*findings.prior_share(model, evaluations), *_curves(validation, model)]
    for name in models:
        if any(name in one.panels for one in evaluations):
            lines += [" ".join(findings.panel(name, evaluations))]
    return Verdict(_headline(validation, rows), lines)
