"""The simple models that a network has to beat, each tuned and calibrated on its training patients."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from gsmodels.arrays import Floats
from gsmodels.blend.terms import GeneMatrix, Terms
from gsmodels.calibration.curves import Calibration, calibrate
from gsmodels.calibration.prediction import Prediction
from gsmodels.data.cohort import Cohort, Patients
from gsmodels.errors import InputError
from gsmodels.fitted.building import calibrated_model
from gsmodels.fitted.model import FittedModel
from gsmodels.fitted.options import CUSTOM, FitOptions
from gsmodels.genes.table import gene_table
from gsmodels.preprocessing.features import GeneFeatures
from gsmodels.preprocessing.folded import FoldedCohort
from gsmodels.stats.curves import KaplanMeier
from gsmodels.stats.ridge import fit_ridge_cox

INNER_FOLDS = 5


class NotApplicableError(InputError):
    """A model has nothing to work with in this cohort."""


@dataclass(frozen=True, eq=False)
class Design:
    """A baseline's training patients, with their inner folds and their genes' features."""

    folded: FoldedCohort
    features: GeneFeatures
    genes: GeneMatrix

    @classmethod
    def of(cls, train: Cohort, seed: int, *, standardize: bool = False, folds: int = INNER_FOLDS) -> Self:
        features = GeneFeatures.learn(train, standardize=standardize)
        genes = GeneMatrix(features.transform(train.expression), features.spread, [])
        return cls(FoldedCohort(train, folds, seed, "float32"), features, genes)

    def model(self, name: str, terms: Terms, *, selects: bool = False) -> FittedModel:
        """The linear model with these terms. One that `selects` lists the genes that have a weight."""
        folded, final, options = self.folded, terms.final(), FitOptions(name, CUSTOM)
        model = calibrated_model(folded, folded.cohort, self.features, final, terms.scores, options)
        effects = model.parts.calibration["slope"] * final["gene_weights"].mean(axis=1) * self.features.spread
        selected = np.flatnonzero(effects * selects)
        return replace(
            model, gene_table=gene_table(model.schema.genes, abs(effects), effects, selected, [], {})
        )


def ridge_cox_terms(folded: FoldedCohort, genes: GeneMatrix) -> Terms:
    outcomes = folded.cohort.time, folded.cohort.event, folded.strata
    fitted = fit_ridge_cox(
        genes.values, folded.covariates, *outcomes, folded.folds, stratum_effects=genes.stratum_effects
    )
    return Terms(fitted.scores, fitted.gene_weights, fitted.covariate_weights, fitted.bias)


def ridge_cox(train: Cohort, seed: int = 0, stratum_effects: bool = True) -> FittedModel:
    design = Design.of(train, seed)
    genes = replace(design.genes, stratum_effects=stratum_effects)
    return design.model("ridge-cox", ridge_cox_terms(design.folded, genes))


@dataclass(frozen=True, eq=False)
class Baseline:
    """Any other score, with the curves and risk groups that its out-of-fold values support."""

    score: Callable[[Patients], Floats]
    calibration: Calibration
    strata: tuple[str, ...]

    @classmethod
    def calibrated(cls, score: Callable[[Patients], Floats], out_of_fold: Floats, train: Cohort) -> Self:
        calibration = calibrate(out_of_fold, train.time, train.event, train.stratum_codes)
        return cls(score, calibration, train.stratum_names)

    def predict(self, patients: Patients, times: Sequence[float] | Floats) -> Prediction:
        strata = patients.stratum_indices(self.strata)
        return self.calibration.predict(patients.samples, self.score(patients), strata, times)


@dataclass(frozen=True, eq=False)
class StratumCurves:
    """The same Kaplan-Meier curve, and the same risk, for everyone in a stratum."""

    constant: Baseline
    curves: list[KaplanMeier]

    def predict(self, patients: Patients, times: Sequence[float] | Floats) -> Prediction:
        prediction = self.constant.predict(patients, times)
        curves = np.array([curve.at(prediction.times) for curve in self.curves])
        survival = curves[patients.stratum_indices(self.constant.strata)]
        return replace(prediction, survival=np.where(np.isnan(prediction.survival), np.nan, survival))


def kaplan_meier(train: Cohort, seed: int = 0) -> StratumCurves:
    constant = Baseline.calibrated(lambda patients: np.zeros(len(patients)), np.zeros(len(train)), train)
    members = train.stratum_codes == np.unique(train.stratum_codes)[:, None]
    return StratumCurves(constant, [KaplanMeier.of_survival(train.time[m], train.event[m]) for m in members])


def clinical_cox(train: Cohort, seed: int = 0) -> Baseline:
    """The covariates take the place of the genes, so that their penalty is tuned."""
    folded, strata = FoldedCohort(train, INNER_FOLDS, seed, "float32"), train.stratum_names
    if not (values := folded.covariates).any():
        raise NotApplicableError("It needs a clinical column that varies; name one with --covariates.")
    model = fit_ridge_cox(values, values[:, :0], train.time, train.event, folded.strata, folded.folds)

    def score(patients: Patients) -> Floats:
        values = folded.encoder.transform(patients.covariates)
        return model.score(values, values[:, :0], patients.stratum_indices(strata))

    return Baseline.calibrated(score, model.out_of_fold, train)
