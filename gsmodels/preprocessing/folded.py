"""What the stages of one fit share."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gsmodels.arrays import Floats, Ints
from gsmodels.data.background import evenly_spaced
from gsmodels.data.cohort import Cohort
from gsmodels.errors import InputError
from gsmodels.overlap.replicates import independent_groups
from gsmodels.preprocessing.features import CovariateEncoder
from gsmodels.preprocessing.folds import assign_folds
from gsmodels.preprocessing.source import Source
from gsmodels.stats.groups import Groups
from gsmodels.stats.risk_sets import RiskSets

_EXPLAINED_PATIENTS = 1000


@dataclass(frozen=True, eq=False)
class FoldedCohort:
    """A cohort as every stage of one fit sees it. Models are numbered by the fold they leave out; the last
    leaves out none, and is the only one where `inner_folds` is 0."""

    cohort: Cohort
    inner_folds: int
    seed: int
    precision: str
    device: str = "auto"
    source: Source | None = None

    @cached_property
    def folds(self) -> Ints:
        if not self.inner_folds:
            return np.full(len(self.cohort), -1)
        return assign_folds(self.cohort, self.inner_folds, self.seed)

    @cached_property
    def rows(self) -> list[Ints]:
        rows: list[Ints] = [np.flatnonzero(self.folds != model) for model in range(self.inner_folds + 1)]
        if min(self.cohort.event[trained].sum() for trained in rows) < 2:
            raise InputError(f"{self.cohort.event.sum()} events are too few to fit a model. Add patients.")
        if not self.cohort.time.any():
            raise InputError("Every patient has time 0, so there is no follow-up. Check the --time column.")
        return rows

    @cached_property
    def strata(self) -> Ints:
        return self.cohort.stratum_codes

    @cached_property
    def sets(self) -> RiskSets:
        return RiskSets(self.cohort.time, self.cohort.event, self.strata)

    @cached_property
    def groups(self) -> Groups:
        return Groups(independent_groups(self.cohort))

    @cached_property
    def encoder(self) -> CovariateEncoder:
        return CovariateEncoder.learn(self.cohort.covariates)

    @cached_property
    def covariates(self) -> Floats:
        return self.encoder.transform(self.cohort.covariates)

    @cached_property
    def explained_rows(self) -> Ints:
        """The patients over whom genes' attributions are averaged."""
        return evenly_spaced(len(self.cohort), _EXPLAINED_PATIENTS)

    def held_out(self, scores: Floats) -> Floats:
        """Each patient's entry of `[patients, models]` from the model that left them out, else the last."""
        return scores[np.arange(len(scores)), self.folds]
