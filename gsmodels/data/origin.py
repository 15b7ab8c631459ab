"""What is known of the data behind a model, for whoever has to supply the same kind of values."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import pandas as pd

from gsmodels.arrays import Floats, Names
from gsmodels.data.specimens import from_barcode
from gsmodels.data.time_units import follow_up
from gsmodels.reference.cancers import study_of_site
from gsmodels.reference.tcga import TCGA_COHORTS

EXPRESSION = "genes"  # the key of the expression values among the `units`
_AGES = ("age", "age_at_initial_pathologic_diagnosis")
_OLDEST = 120


def two_digits(value: float) -> float:
    """Rounded so far that it is no one patient's value."""
    return float(f"{value:.2g}")


def tcga_cancer(code: str) -> str:
    return f"{TCGA_COHORTS[code]} (TCGA-{code})"


def _cancer_by_barcode(samples: Sequence[str]) -> str:
    """Empty unless nine in ten samples have a barcode that tells their cancer."""
    patients = (specimen.patient for sample in samples if (specimen := from_barcode(sample)))
    sites = (patient.split("-")[1] for patient in patients if patient.startswith("TCGA-"))
    codes = Counter(filter(None, map(study_of_site().get, sites)))
    if codes.total() < 0.9 * len(samples):
        return ""
    return ", ".join(tcga_cancer(code) for code, _ in codes.most_common())


@dataclass(frozen=True, kw_only=True)
class Origin:
    """The patients behind a model's scaling and curves. Whatever is not known is left empty.

    Attributes:
        data: the name of their file or data set, without a path.
        first_cancer: in a recalibrated model, the cancer for which its weights were fitted.
        units: of the expression values, under `EXPRESSION`, and of numeric covariates.
        usual: the range of each numeric covariate, without the lowest and highest 2%.
        followed: by stratum, the time at which one in ten were still followed.
    """

    data: str = ""
    patients: int = 0
    cancer: str = ""
    first_cancer: str = ""
    platform: str = ""
    units: dict[str, str] = field(default_factory=dict)
    usual: dict[str, list[float]] = field(default_factory=dict)
    followed: dict[str, float] = field(default_factory=dict)

    def completed(
        self, samples: Names, covariates: pd.DataFrame, time: Floats, strata: pd.Series | None
    ) -> Self:
        """With what the patients themselves tell."""
        of_tcga = _cancer_by_barcode(samples.tolist())
        numbers = covariates.select_dtypes("number").dropna(axis=1, how="all").astype(float)
        usual = {str(name): [*map(two_digits, numbers[name].quantile([0.02, 0.98]))] for name in numbers}
        # TCGA's patients are adults, so such an age cannot be in months or days.
        ages = (name for name in usual if of_tcga and name.lower() in _AGES)
        times = {} if strata is None else dict(iter(pd.Series(time).groupby(strata.to_numpy())))
        return replace(
            self,
            data="" if any(len(name) > 2 and name in self.data for name in samples) else self.data,
            patients=len(samples),
            cancer=self.cancer or of_tcga,
            units={name: "years" for name in ages if 10 < usual[name][0] < usual[name][1] < _OLDEST}
            | self.units,
            usual=usual,
            followed={str(name): two_digits(follow_up(own.to_numpy())) for name, own in times.items()},
        )

    def after(self, earlier: Origin) -> Self:
        """The origin of a model that is recalibrated on these patients. Its covariates keep their units."""
        kept = {name: unit for name, unit in earlier.units.items() if name != EXPRESSION}
        return replace(self, first_cancer=earlier.first_cancer or earlier.cancer, units=kept | self.units)
