"""The report's sections. To add one, write a file whose `analyse` yields its parts, and list it here."""

from dataclasses import dataclass
from typing import TypeVar

from gsmodels.report.analyses import (
    calibration,
    cohorts,
    comparison,
    decisions,
    flow,
    genes,
    hazards,
    panel_size,
    risk_groups,
    roc,
    strata,
    subgroups,
)
from gsmodels.report.parts import Part
from gsmodels.report.study import Study

# The section's link -> its heading and its analysis, in the order of the page.
_ANALYSES = {
    "flow": ("Patient flow", flow.analyse),
    "cohort": ("Patients", cohorts.analyse),
    "comparison": ("Model comparison", comparison.analyse),
    "hazards": ("Hazard ratios", hazards.analyse),
    "groups": ("Risk groups", risk_groups.analyse),
    "roc": ("ROC curves", roc.analyse),
    "calibration": ("Calibration", calibration.analyse),
    "decisions": ("Decision curves", decisions.analyse),
    "subgroups": ("Subgroups", subgroups.analyse),
    "strata": ("Results by stratum", strata.analyse),
    "genes": ("Genes", genes.analyse),
    "panels": ("Panel size", panel_size.analyse),
}
Kind = TypeVar("Kind")


@dataclass(frozen=True)
class Section:
    title: str
    parts: list[Part]

    def all(self, kind: type[Kind]) -> list[Kind]:
        return [part for part in self.parts if isinstance(part, kind)]


def sections(study: Study) -> dict[str, Section]:
    return {
        link: Section(title, [part for part in analyse(study) if part])
        for link, (title, analyse) in _ANALYSES.items()
    }
