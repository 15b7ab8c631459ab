"""The simple models that a network has to beat, each tuned and calibrated on its training patients."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from gsmodels.arrays import Floats, Ints
from gsmodels.calibration.curves import Calibration, calibrate
from gsmodels.calibration.prediction import Prediction
from gsmodels.data.cohort import Cohort, Patients
from gsmodels.data.schema import InputSchema
from gsmodels.errors import InputError
from gsmodels.preprocessing.features import CovariateEncoder, GeneFeatures
from gsmodels.preprocessing.folds import assign_folds
from gsmodels.stats.curves import KaplanMeier
from gsmodels.stats.ridge import fit_ridge_cox

_INNER_FOLDS = 5


class NotApplicableError(InputError):
    """A model has nothing to work with in this cohort."""


def inner_folds(train: Cohort, seed: int) -> Ints:
    return assign_folds(train, _INNER_FOLDS, seed)


@dataclass(frozen=True, eq=False)
class Inputs:
    """Turns patients into features as their training patients were."""

    schema: InputSchema
    encoder: CovariateEncoder
    features: GeneFeatures | None

    @classmethod
    def learn(cls, train: Cohort, *, genes: bool = True, standardize: bool = False) -> Self:
        features = GeneFeatures.learn(train, standardize=standardize) if genes else None
        return cls(InputSchema.learn(train), CovariateEncoder.learn(train.covariates), features)

    def genes(self, patients: Patients) -> Floats:
        if self.features is None:
            return np.empty((len(patients), 0), dtype=np.float32)
        return self.features.transform(self.schema.match_genes(patients).expression)

    def covariates(self, patients: Patients) -> Floats:
        return self.encoder.transform(patients.covariates)

    def strata(self, patients: Patients) -> Ints:
        if patients.strata is None or not self.schema.strata:
            return np.zeros(len(patients), dtype=np.int64)
        return np.asarray(pd.Index(self.schema.strata).get_indexer(patients.strata))

    def clinical(self, patients: Patients) -> Floats:
        """Covariates and stratum indicators, for a method that has no strata of its own."""
        indicators = self.strata(patients)[:, None] == np.arange(len(self.schema.strata))
        return np.hstack([self.covariates(patients), indicators], dtype=np.float32)


class LinearWeights(NamedTuple):
    """The `[genes, strata or 1]` and covariate weights, and the `[patients, fold models]` scores."""

    genes: Floats
    covariates: Floats
    fold_scores: Floats


@dataclass(frozen=True, eq=False)
class Baseline:
    """A score, with the curves and risk groups that its out-of-fold values support."""

    inputs: Inputs
    score: Callable[[Patients], Floats]
    calibration: Calibration
    gene_table: pd.DataFrame | None = None
    linear: LinearWeights | None = None

    @classmethod
    def calibrated(
        cls, inputs: Inputs, score: Callable[[Patients], Floats], out_of_fold: Floats, train: Cohort
    ) -> Self:
        return cls(inputs, score, calibrate(out_of_fold, train.time, train.event, inputs.strata(train)))

    def predict(self, patients: Patients, times: Sequence[float] | Floats) -> Prediction:
        return self.calibration.predict(
            patients.samples, self.score(patients), self.inputs.strata(patients), times
        )


@dataclass(frozen=True, eq=False)
class StratumCurves:
    """The same Kaplan-Meier curve, and the same risk, for everyone in a stratum."""

    constant: Baseline
    curves: list[KaplanMeier]

    def predict(self, patients: Patients, times: Sequence[float] | Floats) -> Prediction:
        prediction = self.constant.predict(patients, times)
        curves = np.array([curve.at(prediction.times) for curve in self.curves])
        survival = curves[self.constant.inputs.strata(patients)]
        return replace(prediction, survival=np.where(np.isnan(prediction.survival), np.nan, survival))


def kaplan_meier(train: Cohort, seed: int = 0) -> StratumCurves:
    inputs = Inputs.learn(train, genes=False)
    constant = Baseline.calibrated(
        inputs, lambda patients: np.zeros(len(patients)), np.zeros(len(train)), train
    )
    members = inputs.strata(train) == np.unique(inputs.strata(train))[:, None]
    return StratumCurves(constant, [KaplanMeier.of_survival(train.time[m], train.event[m]) for m in members])


def _penalised_cox(
    train: Cohort,
    seed: int,
    inputs: Inputs,
    columns: Callable[[Patients], tuple[Floats, Floats]],
    stratum_effects: bool = True,
) -> Baseline:
    """`columns` gives the features whose penalty is tuned, then those with a light one."""
    model = fit_ridge_cox(
        *columns(train),
        train.time,
        train.event,
        inputs.strata(train),
        inner_folds(train, seed),
        stratum_effects=stratum_effects,
    )
    baseline = Baseline.calibrated(
        inputs,
        lambda patients: model.score(*columns(patients), inputs.strata(patients)),
        model.out_of_fold,
        train,
    )
    weights = model.gene_weights[..., -1], model.covariate_weights[:, -1]
    return replace(baseline, linear=LinearWeights(*weights, model.scores[:, :-1]))


def ridge_cox(train: Cohort, seed: int = 0, stratum_effects: bool = True) -> Baseline:
    inputs = Inputs.learn(train)
    return _penalised_cox(
        train, seed, inputs, lambda p: (inputs.genes(p), inputs.covariates(p)), stratum_effects
    )


def clinical_cox(train: Cohort, seed: int = 0) -> Baseline:
    inputs = Inputs.learn(train, genes=False)
    if not inputs.covariates(train).any():
        raise NotApplicableError("It needs a clinical column that varies; name one with --covariates.")
    return replace(
        _penalised_cox(train, seed, inputs, lambda p: (inputs.covariates(p), inputs.genes(p))), linear=None
    )
