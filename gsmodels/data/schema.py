"""What a model remembers of its input."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from gsmodels.arrays import Names
from gsmodels.data.cohort import Cohort, Patients, Scale

P = TypeVar("P", bound=Patients)


@dataclass(frozen=True, kw_only=True, eq=False)
class InputSchema:
    genes: Names
    scale: Scale
    time_unit: str | None = None
    covariates: dict[str, tuple[str, ...] | None] = field(default_factory=dict)
    strata_column: str | None = None
    strata: tuple[str, ...] = ()

    @classmethod
    def learn(cls, cohort: Cohort) -> InputSchema:
        return cls(
            genes=cohort.genes,
            scale=cohort.scale,
            time_unit=cohort.time_unit,
            covariates={
                str(name): tuple(sorted(column.dropna().unique())) if column.dtype == object else None
                for name, column in cohort.covariates.items()
            },
            strata_column=None if cohort.strata is None else str(cohort.strata.name),
            strata=() if cohort.strata is None else tuple(sorted(cohort.strata.unique())),
        )

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"genes": list(self.genes)}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> InputSchema:
        covariates = {name: levels and tuple(levels) for name, levels in stored["covariates"].items()}
        genes = np.array(stored["genes"], dtype=object)
        return cls(**stored | {"genes": genes, "covariates": covariates, "strata": tuple(stored["strata"])})

    def conform(self, patients: P) -> P:
        if not np.array_equal(patients.genes, self.genes):
            places = pd.Index(patients.genes).get_indexer(self.genes)
            expression = patients.expression.take(places, axis=1)
            expression[:, places < 0] = np.nan
            patients = replace(patients, genes=self.genes, expression=expression)
        return replace(patients, covariates=patients.covariates[list(self.covariates)])
