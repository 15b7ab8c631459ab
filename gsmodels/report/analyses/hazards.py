"""The hazard ratio for one standard deviation of risk, and whether the risk adds to the clinical factors."""

from functools import partial

import numpy as np

from gsmodels.readers.cohort_list import POOLED
from gsmodels.registry import CLINICAL_MODEL
from gsmodels.report.evidence import METHOD, cautious_p, holm
from gsmodels.report.forest import forest
from gsmodels.report.parts import File, Finding, Method, Parts, Plot, Rank, Table
from gsmodels.report.study import MOST_NAMED, Study
from gsmodels.report.wording import (
    Row,
    counts,
    grouped,
    hazard_ratio,
    listing,
    number,
    p_value,
    with_interval,
)
from gsmodels.scoring.metrics import C_INDEX
from gsmodels.stats.groups import Groups
from gsmodels.stats.intervals import Estimate

_WIDEST = 10  # an interval's upper end over its lower, beyond which the verdict doesn't quote the estimate
_MOST_LEFT_OUT = 0.1  # the share of patients that may lack a factor before the verdict counts them


def _quoted(row: Row) -> str:
    return hazard_ratio(row) if row["high"] < _WIDEST * row["low"] else "too uncertain to quote"


def _gain(study: Study, row: Row) -> Estimate:
    """What the risk adds to the factors' C-index: held out, where a model of those factors was scored."""
    both = [one for one in study.scoring(row["model"], CLINICAL_MODEL) if one.name == row["cohort"]]
    if both and {*study.roles[row["model"]].covariates} == {*row["adjusted_for"].split(", ")}:
        return both[0].difference(row["model"], CLINICAL_MODEL, C_INDEX)
    return Estimate(row["c_added"], row["c_added_low"], row["c_added_high"])


def _complete_cases(study: Study, rows: dict[str, Row]) -> str:
    """The end of a sentence on adjusted rows, where they leave out many patients."""
    everyone = {name: study.evidence.rows[study.lead, name, False]["patients"] for name in rows}
    few = listing(
        f"{row['patients']:,} of {everyone[name]:,}{study.where(name)}"
        for name, row in rows.items()
        if row["patients"] < (1 - _MOST_LEFT_OUT) * everyone[name]
    )
    return f"; this rests on the patients who have every factor, only {few}" if few else ""


def _result(study: Study) -> Parts:
    evidence, lead = study.evidence, study.lead
    adjusted = any(key[::2] == (lead, True) for key in evidence.judged)
    rows = {key[1]: row for key, row in evidence.judged.items() if key[::2] == (lead, adjusted)}
    shown = [name for name in rows if (lead, name, adjusted) in evidence.shown]
    pooled = rows.pop(POOLED, None)
    if not rows or lead == CLINICAL_MODEL:
        return
    quoted = {study.where(name): row for name, row in rows.items() if len(rows) <= MOST_NAMED}
    quoted |= {" when pooled": pooled} if pooled and (POOLED in shown or not quoted) else {}
    ratios = listing(_quoted(row) + where for where, row in quoted.items())
    said = f"hazard ratio for one standard deviation of its risk is {ratios}"
    if near := [row["cohort"] for row in quoted.values() if row["low"] > 1 and row["cohort"] not in shown]:
        said += f", which{study.where(*near)} does not pass the verdict's stricter test"
    if not adjusted:
        why = "could not be tested" if study.cohorts[0].factors.adjust else "was not tested (see --adjust)"
        yield Finding(f"The {said}; whether {lead} adds to clinical factors {why}.", Rank.RESULT)
        return
    verbs = dict.fromkeys(shown, "adds to") | dict.fromkeys(
        evidence.reversed, "runs backwards after adjustment for"
    )
    claims = {
        name: f"{verbs.get(name, 'is not shown to add to')} {listing(evidence.factors(lead, name))}"
        for name in sorted(rows, key=lambda name: name not in shown)
    }
    each = [text + study.where(*names) for text, names in grouped(claims).items()]
    each = ["adds to the clinical factors in the cohorts taken together"] * (POOLED in shown) + each
    if shown and not study.several and np.isfinite((gain := _gain(study, rows[shown[0]])).low):
        unclear = "though the gain over their C-index, a less sensitive test, is not clear, at"
        said += f", {'and it raises their C-index by' if gain.low > 0 else unclear} "
        said += with_interval(gain, "+.3f")
    yield Finding(
        f"{lead} {', and '.join(each)}: the adjusted {said}{_complete_cases(study, rows)}.", Rank.RESULT
    )


def _unusable(study: Study) -> Parts:
    """The factors, and the lead's own covariates, that a cohort lacks or that don't vary in it."""
    faults, covariates = dict[tuple[str, str], list[str]](), study.roles[study.lead].covariates
    for one in study.scoring(study.lead):
        row = study.evidence.rows.get((study.lead, one.name, True), {"adjusted_for": ""})
        columns = dict(one.cohort.covariates.items()) | dict(one.factors.table.items())
        disjoint = (
            one.factors.adjusted_for if one.factors.adjusted_for and not one.factors.design()[1].any() else []
        )
        if disjoint:
            faults.setdefault((listing(disjoint), "are never recorded for the same patient{}"), []).append(
                one.name
            )
        for name in dict.fromkeys([*one.factors.adjust, *covariates]):
            if name not in columns or columns[name].isna().all():
                fault = "is missing for everyone{}" + ", so the model takes its average" * (
                    name in covariates
                )
                faults.setdefault((name, fault), []).append(one.name)
            elif name in one.factors.adjust and name not in [*disjoint, *row["adjusted_for"].split(", ")]:
                faults.setdefault((name, "does not vary among the patients compared{}"), []).append(one.name)
    if faults and study.lead != CLINICAL_MODEL:
        each = (f"{name} {fault.format(study.where(*where))}" for (name, fault), where in faults.items())
        yield Finding(f"Of the clinical factors, {'; '.join(each)}.", Rank.CAVEAT)


def _fading(study: Study) -> Parts:
    evidence = study.evidence
    rows = {one.name: evidence.judged.get(evidence.decisive(study.lead, one.name)) for one in study.cohorts}
    if where := holm({name: row["p_proportional_hazards"] for name, row in rows.items() if row}):
        said = f"The effect of {study.lead} changes with time{study.where(*where)}"
        yield Finding(f"{said}, so its hazard ratio is an average.", study.if_prognostic(Rank.DETAIL))


def _tables(study: Study) -> Parts:
    alone, adjusted, pooled = (list[dict[str, str]]() for _ in range(3))
    for row in study.evidence.rows.values():
        labels = study.labels(row["model"], row["cohort"]) | {"Adjusted for": row["adjusted_for"]}
        if row["cohort"] == POOLED and row["lacks"]:
            labels["Adjusted for"] = "what each cohort has"
        cells = {"Patients (events)": counts(row), "Hazard ratio": hazard_ratio(row), "p": p_value(row["p"])}
        if row["adjusted"]:
            cells["Likelihood ratio, p"] = p_value(row["p_likelihood_ratio"])
            cells["C-index added"] = with_interval(_gain(study, row), "+.3f")
        cells["Proportional hazards, p"] = p_value(row["p_proportional_hazards"])
        (adjusted if row["adjusted"] else alone).append(labels | cells)
        if row["cohort"] == POOLED:
            spread = {
                "Cohorts": str(row["cohorts"]),
                "τ²": number(row["tau2"]),
                "I²": number(row["i2"], ".0%"),
            }
            tests = {"Cochran's Q, p": row["p_heterogeneity"], "Hartung and Knapp, p": cautious_p(row)}
            pooled.append(labels | spread | {name: p_value(p) for name, p in tests.items()})
    yield Table.of("For one standard deviation of risk, unadjusted", alone, labels=3)
    yield Table.of("Adjusted for clinical factors", adjusted, labels=3)
    yield Table.of("How far the cohorts agree", pooled, labels=3, folded=True)


def analyse(study: Study) -> Parts:
    yield from _result(study)
    yield from _unusable(study)
    yield from _fading(study)
    table, evidence, factors = study.hazard_ratios, study.evidence, study.cohorts[0].factors
    pooled = {key: row for key, row in evidence.judged.items() if key[:2] == (study.lead, POOLED)}
    if any(row["low"] > 1 and key not in evidence.shown for key, row in pooled.items()):
        yield Finding(
            f"A pooled interval of {study.lead} excludes 1, but it takes the variation between cohorts as "
            "known; the verdict's test, which does not, is not passed."
        )
    if (not study.lone or factors.adjust or factors.subgroups) and evidence.judged:
        lines = [
            (row["model"] * study.several, row["cohort"] if study.several else row["model"], row)
            for row in evidence.rows.values()
        ]
        for name, adjusted in {"forest": False, "forest_adjusted": True}.items():
            if chosen := [line for line in lines if line[2]["adjusted"] == adjusted]:
                title = f"{'Adjusted' if adjusted else 'Unadjusted'} hazard ratios (HR), with 95% intervals."
                yield Plot(
                    name, partial(forest, chosen), title, "Above 1, a higher risk means an earlier event."
                )
    yield from _tables(study)
    yield File("hazard_ratios", table.assign(adjusted=table["adjusted"].map({True: "true", False: "false"})))

    folds = ["fold"] * (len(study.cohorts[0].splits) > 1)
    strata = {one.name: listing([*study.strata(one), *folds]) for one in study.cohorts}
    by = [f"by {names}{study.where(*where)}" for names, where in grouped(strata).items()]
    yield Method(
        "Hazard ratios are for one standard deviation of risk among the patients scored, from Cox models "
        "with Efron's ties and Wald intervals. Proportional hazards were tested as by R's cox.zph."
        + f" The Cox models were stratified {', and '.join(by)}." * bool(by)
        + " Risks were standardised within each fold." * bool(folds)
    )
    if any(Groups(one.cohort.groups).any for one in study.cohorts):
        yield Method("Variances and tests are cluster-robust where a patient has several samples.")
    used = {one.name: listing(evidence.factors(study.lead, one.name)) for one in study.cohorts}
    if each := [names + study.where(*where) for names, where in grouped(used).items()]:
        yield Method(
            f"Adjusted models add {', and '.join(each)}, and use the patients who have those values. A "
            "number enters as a linear term, and a category as indicators. The likelihood-ratio test and the "
            "added C-index compare that model with one of the factors alone. Unless those factors are the "
            "covariates of a cross-validation, both are fitted to the patients that they score, so the added "
            "C-index is a little too high. The likelihood-ratio statistic was multiplied by "
            "1 - (terms + 1) / events, since it is too large where events are few."
        )
    if study.several:
        yield Method(
            "Log hazard ratios were pooled by a random-effects model (REML, normal interval). A model is "
            "called prognostic in the cohorts together only by Hartung and Knapp's test (metafor's adhoc)."
            + " The sampling variance was doubled, as the cohorts trained each other's models."
            * study.pooled.left_out
        )
    yield Method(METHOD)
