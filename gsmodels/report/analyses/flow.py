"""The design, which patients were scored, and which models and cohorts dropped out."""

import re
from collections import Counter

from gsmodels.readers.cohort_list import POOLED
from gsmodels.report.evidence import FEWEST_EVENTS
from gsmodels.report.parts import File, Finding, Method, Notes, Parts, Rank, Table
from gsmodels.report.study import Study
from gsmodels.report.wording import grouped, listing
from gsmodels.scoring.records import splits_table
from gsmodels.scoring.scores import Scores
from gsmodels.text.messages import counted

_KEPT, _TESTED = "Samples analysed", "Scored by a model that was not trained on them"


def _size(one: Scores) -> str:
    cohort = one.cohort
    samples = f"{len(cohort):,} samples"
    if cohort.groups is None or (patients := len(set(cohort.groups))) == len(cohort):
        return f"{samples}, {counted(cohort.event.sum(), 'event')}"
    events = len(set(cohort.groups[cohort.event]))
    return f"{samples} of {patients:,} unrelated patients, {counted(events, 'event')}"


def design(study: Study) -> str:
    """Such as `5-fold cross-validation, repeated 3 times, in lgg (509 samples, 125 events)`."""
    first = study.cohorts[0]
    folds, repeats = max(map(len, first.repeats)), len(first.repeats)
    how = f"{folds}-fold cross-validation" if folds > 1 else "a split into training and test patients"
    how += f", repeated {repeats} times," * (repeats > 1)
    if study.external:
        how = "leave-one-cohort-out cross-validation" if study.pooled.left_out else "external validation"
    sizes = (f"{study.places([one.name])} ({_size(one)})" for one in study.cohorts)
    return f"{how} in {listing(sizes)}"


def _method(study: Study) -> str:
    first, models = study.cohorts[0], study.models or [study.lead]
    said = [f"We scored {listing(models)} by {design(study)}."]
    for covariates, names in grouped(
        {name: listing(study.roles[name].covariates) for name in models}
    ).items():
        said.append(f"The covariates of {listing(names)} were {covariates}.")
    if study.pooled.left_out:
        said.append(
            "For each cohort in turn, every model was trained on the others, each with its own baseline "
            "hazard. Filtering, the choice of genes and tuning were learnt from those training cohorts."
        )
    elif study.external:
        said.append("No weight was changed. Patients whom any model was known to have seen were left out.")
    else:
        genes = counted(len(first.cohort.genes), "gene")
        choice = "" if first.gene_list else ", any choice among them"
        said.append(
            f"All models had the same splits. The weights of the {genes}{choice}, "
            "scaling, tuning, calibration and cut-points were learnt from each split's training patients."
        )
        said += ["Related samples stayed on one side of each split."] * (first.cohort.groups is not None)
    if any(one.cohort.groups is not None for one in study.cohorts):
        said.append("Every test and interval counts related samples as one patient.")
    said += ["A patient who was recognised in two cohorts counted in the first."] * study.several
    said += ["Each gene was scaled within the cohort being scored, without any outcome."] * first.harmonized
    return " ".join(said)


def _dropped(study: Study) -> dict[str, dict[str, str]]:
    """For each cohort, why each model has no result there."""
    found = {name: dict(reasons) for name, reasons in study.pooled.failures.items()}
    for one in study.cohorts:
        found[one.name] = {name: text.partition(". ")[2] for name, text in one.results.failures.items()}
    for (model, cohort, adjusted), row in study.evidence.rows.items():
        wanted = cohort in found and (model == study.lead or not study.roles[model].baseline)
        if wanted and (model, cohort, adjusted) not in study.evidence.judged and model not in found[cohort]:
            reason = row["reason"] or "its hazard ratio cannot be tested"
            if row["events"] < FEWEST_EVENTS:
                reason = f"{counted(row['events'], 'event')}, too few to judge"
                if row["low"] > 0 and (model, POOLED, adjusted) in study.evidence.rows:
                    reason += " alone, though they count in the pooled result"
            found[cohort][model + " after adjustment" * adjusted] = reason
    return found


def _clause(reason: str) -> str:
    """A message's first sentence, without the remedy that follows it."""
    first = re.split(r"\.(?: (?=[A-Z])|$)", " ".join(reason.split()))[0]
    return first[0].lower() + first[1:] if first.partition(" ")[0].istitle() else first


def _steps(one: Scores) -> dict[str, int]:
    steps = Counter(dict(one.cohort.flow[:1]))
    for step, count in one.cohort.flow[1:]:
        steps[step] -= count
    return {**steps, _KEPT: len(one.cohort), _TESTED: len(set().union(*(split.test for split in one.splits)))}


def analyse(study: Study) -> Parts:
    yield Method(_method(study))
    dropped = _dropped(study)
    clauses = [
        f"{listing(models, 'or')}{f' in {cohort}' * (len(dropped) > 1)} ({reason})"
        for cohort, reasons in dropped.items()
        for reason, models in grouped({model: _clause(reason) for model, reason in reasons.items()}).items()
    ]
    if clauses:
        yield Finding(f"There is no result for {', nor for '.join(clauses)}.", Rank.CAVEAT)
    if unknown := [name for name in study.models if not study.roles[name].lists_patients]:
        yield Finding(
            f"The patients behind {listing(unknown)} are not all recorded, so the result is held out only if "
            "none of these patients helped to choose the genes or their weights.",
            Rank.CAVEAT if study.lead in unknown else Rank.DETAIL,
        )
    if lists := listing(dict.fromkeys(one.gene_list for one in study.cohorts if one.gene_list)):
        limited = f"The genes were limited to those of {lists}"
        yield Finding(
            f"{limited}; if these patients' outcomes helped to choose them, every score is too high.",
            Rank.CAVEAT,
        )
        yield Method(f"{limited}, made before the cross-validation by a method that gsmodels doesn't know.")

    flows = [_steps(one) for one in study.cohorts]
    steps = sorted({step: None for flow in flows for step in flow}, key=lambda step: step in (_KEPT, _TESTED))
    rows = [[step, *(f"{flow.get(step, 0):,}" for flow in flows)] for step in steps]
    yield Table(["Step", *study.pooled.evaluations], rows, caption="From the files to the scores")
    for one in study.cohorts:
        yield from (Finding(f"{one.name}: " * study.several + note) for note in one.notes)
        yield Notes(f"How {study.places([one.name])} was read", one.cohort.notes)
    yield from map(Finding, study.pooled.notes)
    yield from study.file("predictions", lambda one: one.predictions)
    yield from study.file("models", lambda one: one.results.table())
    if not study.external:
        yield File("splits", splits_table(study.cohorts[0].splits, study.cohorts[0].cohort))
