"""What a result shows, in plain words: a headline about the first model, and at most five sentences."""

from collections.abc import Iterable
from dataclasses import dataclass

from gsmodels.readers.cohort_list import POOLED
from gsmodels.report.analyses import Section, sections
from gsmodels.report.parts import Finding, Rank
from gsmodels.report.study import Result, Study
from gsmodels.report.wording import grouped, listing

_MOST_FINDINGS = 5


@dataclass(frozen=True)
class Verdict:
    headline: str
    findings: list[str]

    @classmethod
    def of(cls, study: Study, found: Iterable[Section]) -> "Verdict":
        findings = [part for section in found for part in section.all(Finding)]
        ranked = sorted((one for one in findings if one.rank < Rank.SECTION_ONLY), key=lambda one: one.rank)
        return cls(_headline(study), [finding.text for finding in ranked[:_MOST_FINDINGS]])

    def text(self) -> str:
        return "\n".join([self.headline, *(f"- {line}" for line in self.findings)])


def _claim(study: Study, cohort: str) -> str:
    """What is shown in one cohort, as the words that follow its name; nothing if nothing is."""
    evidence, adjusted = study.evidence, (study.lead, cohort, True)
    factors = listing(evidence.factors(study.lead, cohort))
    if cohort == POOLED and factors and evidence.rows[adjusted]["lacks"]:
        factors = "the factors that each records"
    if adjusted in evidence.shown:
        return f", after adjustment for {factors}"
    if (study.lead, cohort, False) not in evidence.shown:
        return ""
    if cohort in evidence.reversed:
        return f", but its effect reverses after adjustment for {factors}"
    if factors:
        return f", but not shown to add to {factors}"
    return ", without adjustment" if study.cohorts[0].factors.adjust else " "


def _backwards(study: Study, cohort: str) -> str:
    """As `_claim`, for a risk that runs the wrong way."""
    evidence = study.evidence
    factors = listing(evidence.factors(study.lead, cohort))
    if cohort in evidence.backwards:
        return " before adjustment" if factors and cohort not in evidence.reversed else " "
    unsaid = cohort in evidence.reversed and not _claim(study, cohort)
    return f" after adjustment for {factors}" if unsaid else ""


def _headline(study: Study) -> str:
    evidence, lead = study.evidence, study.lead
    names = [*study.pooled.evaluations, *study.pooled.failures]
    claims = {name: _claim(study, name) for name in names}
    clauses = [f"prognostic in {study.places(where)}{how.rstrip()}" for how, where in grouped(claims).items()]
    backwards = {name: _backwards(study, name) for name in names}
    rest = [name for name in names if not claims[name] and not backwards[name]]
    tested = [name for name in rest if (lead, name, False) in evidence.judged]
    if together := tested and _claim(study, POOLED):
        count = evidence.rows[lead, POOLED, (lead, POOLED, True) in evidence.shown]["cohorts"]
        clauses.insert(0, f"prognostic in {count} cohorts taken together{together.rstrip()}")
    if each := [f"in {study.places(where)}{how.rstrip()}" for how, where in grouped(backwards).items()]:
        clauses.append(f"backwards {', and '.join(each)}, where a higher risk means a later event")
    if tested:
        what = "" if evidence.prognostic(lead) else " to be prognostic"
        clauses.append(f"not shown{what} in {study.places(tested, 'or')}{' alone' if together else ''}")
    if untested := [name for name in rest if name not in tested]:
        clauses.append(f"not tested in {study.places(untested, 'or')}")
    return f"{lead} is {'; '.join(clauses)}."


def verdict(result: Result) -> Verdict:
    study = Study(result)
    return Verdict.of(study, sections(study).values())
