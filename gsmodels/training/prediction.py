"""A fit's predictions for the patients who were held out from it."""

from dataclasses import replace

import numpy as np

from gsmodels.arrays import Floats
from gsmodels.calibration.prediction import Prediction as Prediction
from gsmodels.calibration.prediction import Predictor
from gsmodels.data.cohort import Cohort
from gsmodels.errors import TrainingError


def predict_held_out(model: Predictor, train: Cohort, test: Cohort, grid: Floats) -> Prediction:
    """Predict for everyone, though a rare category or stratum may have fallen wholly in the test fold.

    Such a category counts as missing. Such a stratum is ranked like the largest one, and gets no curve.
    """
    covariates = test.covariates.copy()
    for name in covariates.select_dtypes(exclude="number"):
        covariates.loc[~covariates[name].isin(train.covariates[name]), name] = np.nan
    strata, known = test.strata, np.ones(len(test), dtype=bool)
    if strata is not None and train.strata is not None:
        known = strata.isin(train.strata).to_numpy()
        strata = strata.where(known, train.strata.mode()[0])
    prediction = model.predict(replace(test, covariates=covariates, strata=strata), grid)
    if not np.isfinite(prediction.risk).all():
        raise TrainingError("Some of its predicted risks are not finite.")
    survival = np.where(known[:, None], prediction.survival, np.nan)
    return replace(prediction, risk_group=np.where(known, prediction.risk_group, ""), survival=survival)
