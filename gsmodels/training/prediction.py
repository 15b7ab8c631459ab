"""What every model, network or baseline, gives back."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import pandas as pd

from gsmodels.arrays import Floats, Names
from gsmodels.data.cohort import Patients

RISK_GROUPS = ("low", "intermediate", "high")


def survival_column(time: float) -> str:
    return f"survival_{time:.10g}"


@dataclass(frozen=True, eq=False)
class Prediction:
    """Higher `risk` means shorter survival.

    Attributes:
        risk_group: one of `RISK_GROUPS` for each sample.
        survival: `[samples, times]`; NaN past the follow-up of the training patients in that stratum.
        low, high: a 90% interval for the survival among patients with this score.
    """

    samples: Names
    risk: Floats
    risk_group: Names
    times: Floats
    survival: Floats
    low: Floats
    high: Floats

    def table(self) -> pd.DataFrame:
        """The table that `gsmodels predict` writes."""
        columns = {"sample": self.samples, "risk": self.risk, "risk_group": self.risk_group}
        for place, time in enumerate(self.times):
            for suffix, values in (("", self.survival), ("_low", self.low), ("_high", self.high)):
                columns[survival_column(time) + suffix] = values[:, place]
        return pd.DataFrame(columns)


class Predictor(Protocol):
    def predict(self, patients: Patients, times: Sequence[float] | Floats) -> Prediction: ...
