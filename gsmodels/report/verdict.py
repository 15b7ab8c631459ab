"""What an evaluation shows, in plain words. A difference is called clear when its 95% interval excludes 0."""

from dataclasses import dataclass

import numpy as np

from gsmodels.registry import CLINICAL_MODEL, NULL_MODEL, PRIOR_MODEL
from gsmodels.report import findings
from gsmodels.report.wording import moment, with_interval
from gsmodels.scoring.metrics import C_INDEX, INTEGRATED_BRIER, SLOPE
from gsmodels.scoring.scores import Scores

_FEW_SPLITS = 5


@dataclass(frozen=True)
class Verdict:
    headline: str
    findings: list[str]

    def text(self) -> str:
        return "\n".join([self.headline, *(f"- {line}" for line in self.findings)])


def leading_model(evaluation: Scores) -> str:
    """The model that the report is about: the best network, or the best baseline where there is none."""
    best = evaluation.best(C_INDEX, baseline=False) or evaluation.best(C_INDEX, baseline=True)
    return best or next(iter(evaluation.estimates))


def _rival(evaluation: Scores, model: str) -> str | None:
    best = evaluation.best(C_INDEX, baseline=True)
    return None if best in (model, NULL_MODEL) else best


def _headline(evaluation: Scores, model: str) -> str:
    rival = _rival(evaluation, model)
    if evaluation.external and evaluation.estimates[model][C_INDEX].high < 0.5:
        return f"{model} ranks these patients backwards: those at higher risk live longer."
    if not any(evaluation.estimates[name][C_INDEX].low > 0.5 for name in (model, rival or model)):
        who = f"{model} doesn't rank these" if evaluation.external else "No model ranks"
        return f"{who} patients clearly better than chance."
    if rival is None:
        if evaluation.worst_gap(model) is not None:
            return (
                f"{model} ranks patients better than chance, but its survival probabilities don't hold here."
            )
        return f"{model} ranks patients better than chance."
    gain = evaluation.difference(model, rival, C_INDEX)
    if gain.low > 0:
        return f"{model} ranks patients better than the best baseline, {rival}."
    if gain.high < 0:
        return f"The simpler model wins: {rival} ranks patients better than {model}."
    if gain.value <= 0:
        return f"The simpler {rival} scores at least as high as {model}, with no clear difference."
    return f"{model} is not clearly better than the simpler {rival}."


def _ranking(evaluation: Scores, model: str) -> list[str]:
    c_index, strata = evaluation.estimates[model][C_INDEX], evaluation.cohort.strata
    if not np.isfinite(c_index.value):
        return ["No patient outlived another's event, so the ranking can't be scored."]
    pair = "two held-out patients" + ("" if strata is None else f" of the same {strata.name}")
    found = [
        f"Of {pair}, {model} gives the higher risk to the one with the earlier event {c_index.value:.0%} of "
        f"the time, where chance gives 50%: a C-index of {with_interval(c_index, label='95% interval ')}."
    ]
    if rival := _rival(evaluation, model):
        gain = with_interval(evaluation.difference(model, rival, C_INDEX), "+.3f")
        found.append(
            f"The best baseline, {rival}, scores {evaluation.estimates[rival][C_INDEX].value:.3f}. On the "
            f"same patients, {model} differs from it by {gain}."
        )
    if CLINICAL_MODEL in evaluation.estimates and model not in (CLINICAL_MODEL, NULL_MODEL):
        added = evaluation.difference(model, CLINICAL_MODEL, C_INDEX)
        effect = "add to" if added.low > 0 else "take away from" if added.high < 0 else "add nothing clear to"
        found.append(
            f"The genes {effect} the clinical model: the C-index changes by {with_interval(added, '+.3f')}."
        )
    return found


def _prior(evaluation: Scores, model: str) -> list[str]:
    found = findings.prior_share(model, [evaluation])
    if PRIOR_MODEL in evaluation.estimates and model not in (PRIOR_MODEL, NULL_MODEL):
        alone = evaluation.estimates[PRIOR_MODEL][C_INDEX].value
        found += findings.against_prior(model, evaluation.difference(model, PRIOR_MODEL, C_INDEX), alone)
    return found


def _panel(evaluation: Scores, model: str) -> list[str]:
    roles, peer, rival = evaluation.results.roles, evaluation.panel_baseline, _rival(evaluation, model)
    if not (size := roles[model].panel_size):
        return []
    if evaluation.external:
        return findings.panel(model, [evaluation])
    found = f"{model} needs only {size} genes"
    if rival not in (None, CLINICAL_MODEL, peer):
        found += f", where {rival} uses all {len(evaluation.cohort.genes):,}"
    if peer is None:
        return [f"{found}. For a baseline with as few, add coxnet to --model."]
    if peer != model:
        gain = with_interval(evaluation.difference(model, peer, C_INDEX), "+.3f")
        found += f". From {peer} with as few genes, its C-index differs by {gain}"
    return [f"{found}."]


def _probabilities(evaluation: Scores, model: str) -> list[str]:
    estimates, found = evaluation.estimates[model], []
    brier, slope = estimates[INTEGRATED_BRIER], estimates[SLOPE]
    if model != NULL_MODEL and NULL_MODEL in evaluation.estimates and np.isfinite(brier.value):
        excess = evaluation.difference(model, NULL_MODEL, INTEGRATED_BRIER)
        quality = "more" if excess.high < 0 else "less" if excess.low > 0 else "not clearly more"
        found.append(
            f"The survival curves of {model} are {quality} accurate than a Kaplan-Meier curve that "
            f"ignores its predictors: an integrated Brier score of {brier.value:.3f} against "
            f"{evaluation.estimates[NULL_MODEL][INTEGRATED_BRIER].value:.3f}, where lower is better."
        )
    if (time := evaluation.worst_gap(model)) is not None:
        rows, _, _, survival = evaluation.pooled(model)
        status, place = (
            evaluation.scorer.status(rows, survival),
            np.searchsorted(evaluation.timeline.grid, time),
        )
        found.append(
            f"At {moment(time, evaluation.cohort)} it predicts {status.predicted()[place]:.0%} survival "
            f"where {status.observed()[place]:.0%} is observed. Don't rely on its probabilities here."
        )
    if (after := evaluation.recalibrated) and model in after.estimates:
        found += findings.recalibrated(model, after)
    if slope.high < 1 or slope.low > 1:
        fault = "overstates" if slope.high < 1 else "understates"
        found.append(
            f"It {fault} the differences between patients: a calibration slope of "
            f"{with_interval(slope, '.2f')}, where 1 is right."
        )
    return found


def verdict(evaluation: Scores) -> Verdict:
    """The headline rests on the adjusted hazard ratio where there is one, and otherwise on the C-index."""
    model, table = leading_model(evaluation), evaluation.hazard_ratios
    headline, lines = _headline(evaluation, model), _ranking(evaluation, model)
    if evaluation.external or evaluation.factors.adjust or evaluation.factors.subgroups:
        lines += findings.hazard_ratios(table[table["model"] == model])
    if (row := findings.decisive_row(table, model)) is not None and row["adjusted"]:
        lines = [headline, *lines] if _rival(evaluation, model) else lines
        headline = findings.headline(row)
    lines += [line for part in (_prior, _panel, _probabilities) for line in part(evaluation, model)]
    if evaluation.gene_list:
        lines.append(
            f"The genes were limited to those of {evaluation.gene_list}. If these patients' outcomes helped "
            "to choose them, every score here is too high."
        )
    if 1 < len(evaluation.splits) < _FEW_SPLITS:
        lines.append(f"With only {len(evaluation.splits)} splits the intervals are wide; add --repeats.")
    return Verdict(headline, lines)
