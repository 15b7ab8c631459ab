"""How well each model ranks the patients, and how the first compares with those that have its covariates."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from gsmodels.registry import CLINICAL_MODEL, NULL_MODEL
from gsmodels.report import style
from gsmodels.report.evidence import holm
from gsmodels.report.parts import File, Finding, Method, Parts, Rank, Table
from gsmodels.report.study import MOST_NAMED, Study
from gsmodels.report.wording import grouped, listing, p_value, with_interval
from gsmodels.scoring.metrics import C_INDEX, INTEGRATED_BRIER, SLOPE
from gsmodels.scoring.scores import Scores
from gsmodels.stats.intervals import Estimate
from gsmodels.text.messages import counted

# Metric -> its heading, its format, and how to read it.
_SCORES = {
    C_INDEX: ("C-index", ".3f", "higher is better"),
    "uno_c_index": ("Uno's C", ".3f", ""),
    INTEGRATED_BRIER: ("Integrated Brier score", ".3f", "lower is better"),
    SLOPE: ("Calibration slope", ".2f", "1 is right"),
}
_MOST_RIVALS = 3


def _draw(one: Scores) -> "style.Figure":
    found = one.estimates
    null = found[NULL_MODEL][INTEGRATED_BRIER].value if NULL_MODEL in found else np.nan
    guides = {C_INDEX: 0.5, INTEGRATED_BRIER: null, SLOPE: 1}
    metrics = [
        m for m in guides if m == C_INDEX or any(np.isfinite(each[m].value) for each in found.values())
    ]
    width = style.WIDTH if len(metrics) > 1 else style.NARROW
    figure, (row,) = style.new_figure(0.75 + 0.25 * len(found), 1, len(metrics), width, sharey=True)
    for axes, metric in zip(row, metrics, strict=True):
        estimates = [each[metric] for each in found.values()]
        style.draw_intervals(axes, range(len(found)), estimates, **style.series(0))
        axes.axvline(guides[metric], **style.GUIDE)
        axes.set(title=_SCORES[metric][0], xlabel=_SCORES[metric][2])
        style.label_rows(axes, list(found))
        # A score with no signal has a slope with a wild interval, which mustn't squeeze the others together.
        values = [1, *(estimate.value for estimate in estimates)]
        axes.set_xlim(*np.clip(axes.get_xlim(), np.nanmin(values) - 2, np.nanmax(values) + 2))
    return figure


def _alike(study: Study, model: str, other: str) -> bool:
    return {*study.roles[model].covariates} == {*study.roles[other].covariates}


def _ranking(study: Study) -> Parts:
    judged = [one for one in study.cohorts if study.judged(one, study.lead)]
    found = {one.name: one.estimates[study.lead][C_INDEX] for one in judged}
    values = listing(with_interval(c_index) + study.where(name) for name, c_index in found.items())
    if len(found) > MOST_NAMED:
        values = "between {:.3f} and {:.3f}".format(*np.quantile([c.value for c in found.values()], [0, 1]))
    if judged:
        strata, role = judged[0].cohort.strata, study.roles[study.lead]
        given = listing([*([counted(role.panel_size, "gene")] if role.panel_size else []), *role.covariates])
        score = f"{'cross-validated ' * (len(judged[0].splits) > 1)}C-index of {study.lead}"
        score += "" if strata is None else f" within each {strata.name}"
        score += f", with {given} in the model," if given else ""
        yield Finding(f"The {score} is {values}, where 0.5 is chance and 1 is perfect.", Rank.RESULT)


def _against(study: Study, rivals: list[str]) -> Iterator[str]:
    """How the lead ranks patients beside the user's other models, a baseline of its size, and the best."""
    lead, outcomes = study.lead, {}
    gains = {name: study.pooled.difference(lead, name, C_INDEX) for name in rivals}
    clear = holm({name: gain.p for name, gain in gains.items()})
    general = holm({name: study.pooled.difference(lead, name, C_INDEX, cautious=True).p for name in rivals})
    tested = [name for name in gains if np.isfinite(gains[name].low)]
    tested.sort(key=lambda n: (study.roles[n].baseline, n != study.cohorts[0].panel_baseline, gains[n].value))
    for name in tested[:_MOST_RIVALS]:
        winner, how = (lead, "better than") if gains[name].value > 0 else (name, "worse than")
        told = name in clear and study.evidence.prognostic(winner)
        only_here = "" if name in general else " in these cohorts, though not shown to be so in others"
        outcomes[name] = f"{how} {{}}{only_here}" if told else f"not clearly {how} {{}}"
    claims, sizes = [], []
    for how, names in grouped(outcomes).items():
        both = {name: [one.name for one in study.scoring(lead, name)] for name in names}
        each = (name + study.where(*at) * (len(at) < len(study.cohorts)) for name, at in both.items())
        claims.append(how.format(listing(each, "or" if how.startswith("not") else "and")))
        sizes += [with_interval(gains[name], "+.3f") for name in names]
    if claims:
        size = f"its {'pooled ' * study.several}C-index differs by {listing(sizes)}"
        yield f"On the same patients, {lead} is {', and is '.join(claims)}: {size}"


def _rivals(study: Study) -> Parts:
    lead, evidence, shown = study.lead, study.evidence, {}
    others = [name for name in study.models if name not in (lead, CLINICAL_MODEL)]
    alike = [name for name in others if _alike(study, lead, name)]
    said = [*_against(study, [n for n in alike if any(study.judged(one, lead, n) for one in study.cohorts)])]
    for name in (name for name in others if not study.roles[name].baseline or not evidence.prognostic(lead)):
        where = [one.name for one in study.cohorts if evidence.decisive(name, one.name) in evidence.shown]
        shown[name] = study.places(where) if where else ""
    said += [f"{listing(m)} {'are' if m[1:] else 'is'} prognostic in {w}" for w, m in grouped(shown).items()]
    if said:
        yield Finding(f"{'; '.join(said)}.", Rank.COMPARISON)
    if unlike := [name for name in others if name not in alike]:
        yield Finding(f"{lead} is not compared with {listing(unlike, 'or')}, since their covariates differ.")


def _differences(study: Study) -> Table:
    rows, names = [], [*study.models, *[NULL_MODEL] * (not study.several)]
    for place, model in enumerate(study.models):
        for other in names[place + 1 :] if not place or not study.roles[model].baseline else ():
            if study.scoring(model, other) and (
                other in (CLINICAL_MODEL, NULL_MODEL) or _alike(study, model, other)
            ):
                rows.append(row := {"Model": model, "Minus": other})
                for metric in [C_INDEX] if study.several else [C_INDEX, INTEGRATED_BRIER]:
                    gain, name = study.pooled.difference(model, other, metric), _SCORES[metric][0]
                    row |= {name: with_interval(gain, "+.3f"), f"{name}, p": p_value(gain.p)}
    return Table.of("Differences on the same patients" + ", pooled" * study.several, rows, labels=2)


def analyse(study: Study) -> Parts:
    first = study.cohorts[0]
    yield from _ranking(study)
    yield from _rivals(study)
    if not study.several:
        caption = "Bars are 95% intervals. A dashed line marks no information, or the right slope."
        yield study.plot(first, "comparison", partial(_draw, first), "Held-out scores", caption)
    rows = [
        study.labels(model, cohort)
        | {name: with_interval(found.get(m, Estimate()), form) for m, (name, form, _) in _SCORES.items()}
        for model in [*study.models, *[NULL_MODEL] * (not study.several)]
        for cohort, found in study.estimates(model).items()
    ]
    within = " within strata" * any(one.cohort.strata is not None for one in study.cohorts)
    yield Table.of(f"Held-out scores{within} (95% intervals)", rows, labels=2)
    yield _differences(study)
    ends = listing(dict.fromkeys(study.moment(one, one.timeline.span[1]) for one in study.cohorts), "or")
    folded = " Scores were averaged over the folds, and intervals widened for the patients that folds share."
    strata = listing(study.strata(*study.cohorts), "or")
    yield Method(
        "The C-index is Harrell's: of two patients, how often the one with the earlier event has the higher "
        f"risk. Tied risks count a half. Uno's C and the integrated Brier score run up to {ends}. They and "
        "the AUC are weighted by the inverse Kaplan-Meier probability of staying uncensored. Intervals and "
        f"paired differences use the infinitesimal jackknife.{folded * (len(first.splits) > 1)}"
        + f" The C-index compares only patients of the same {strata}." * bool(strata)
        + " A pooled difference is said to hold beyond these cohorts only by Hartung and Knapp's test."
        * study.several
    )
    yield from study.file("metrics", lambda one: one.metrics)
    yield from study.file("fold_metrics", lambda one: None if one.external else one.fold_metrics)
    yield File("comparisons", study.comparisons)
