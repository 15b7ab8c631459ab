"""What every model, network or baseline, gives back."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
import pandas as pd

from gsmodels.arrays import Bools, Floats, Names
from gsmodels.data.cohort import Cohort, Patients
from gsmodels.data.time_units import DAYS_IN
from gsmodels.output import atomic_folder, write_csv
from gsmodels.text.display import Displayed
from gsmodels.text.messages import counted

RISK_GROUPS = ("low", "intermediate", "high")


def survival_column(time: float) -> str:
    return f"survival_{time:.10g}"


def default_times(cohort: Cohort) -> tuple[float, ...]:
    """1, 3 and 5 years where the unit is known and follow-up is long enough; else event quartiles."""
    if cohort.time_unit:
        years = [round(count * 365 / DAYS_IN[cohort.time_unit]) for count in (1, 3, 5)]
        if years[1] <= cohort.time.max():
            return tuple(float(time) for time in years if time <= cohort.time.max())
    quartiles = np.quantile(cohort.time[cohort.event], [0.25, 0.5, 0.75])
    return tuple(dict.fromkeys(float(f"{time:.2g}") for time in quartiles))


@dataclass(frozen=True, eq=False, repr=False)
class Prediction(Displayed):
    """Higher `risk` means shorter survival.

    Attributes:
        risk_group: one of `RISK_GROUPS` for each sample; empty where it is withheld.
        survival: `[samples, times]`; NaN past the follow-up of the training patients in that stratum.
        low, high: a 90% interval for the survival among patients with this score.
        in_distribution: whether each sample is like the training data, where the model can tell.
        reasons: sentences on values that are withheld for a known cause.
        no_curves: why there are risks alone, if so.
    """

    samples: Names
    risk: Floats
    risk_group: Names
    times: Floats
    survival: Floats
    low: Floats
    high: Floats
    in_distribution: Bools | None = None
    reasons: tuple[str, ...] = ()
    no_curves: str = ""

    def notes(self) -> list[str]:
        """Why any values are withheld."""
        if self.no_curves:
            return [*self.reasons, self.no_curves]
        notes, shown = [], self.risk_group != ""
        if not shown.all():
            notes.append(
                f"{(~shown).sum():,} of {len(shown):,} samples are unlike the training data, or lack "
                "too many of the model's genes. They have a risk for ranking, but no survival or risk group."
            )
        notes += self.reasons
        if (late := np.isnan(self.survival[shown]).any(axis=0)).any():
            listed = ", ".join(f"{time:.10g}" for time in self.times[late])
            notes.append(f"Survival is left empty where the time is past the training follow-up: {listed}.")
        return notes

    def table(self) -> pd.DataFrame:
        """The table that `gsmodels predict` writes."""
        columns = {"sample": self.samples, "risk": self.risk, "risk_group": self.risk_group}
        if self.in_distribution is not None:
            columns["in_distribution"] = self.in_distribution
        for index, time in enumerate(self.times):
            for suffix, values in (("", self.survival), ("_low", self.low), ("_high", self.high)):
                columns[survival_column(time) + suffix] = values[:, index]
        return pd.DataFrame(columns)

    def _display(self) -> tuple[list[str], pd.DataFrame]:
        curves = f"{(self.risk_group != '').sum():,} with a risk group and survival"
        return [f"Prediction: {counted(len(self.samples), 'sample')}, {curves}", *self.notes()], self.table()[
            :10
        ]

    def save(self, folder: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write `table()` to `predictions.csv` in this folder."""
        with atomic_folder(Path(folder), overwrite=overwrite) as staged:
            write_csv(self.table(), staged / "predictions.csv")


class Predictor(Protocol):
    def predict(self, patients: Patients, times: Sequence[float] | Floats) -> Prediction: ...
