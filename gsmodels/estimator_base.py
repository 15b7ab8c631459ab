"""What the scikit-learn estimators share: predictions from a fitted model, in scikit-survival's forms."""

from __future__ import annotations

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.stats import binom
from sklearn.base import BaseEstimator, TransformerMixin

from gsmodels.arrays import Floats
from gsmodels.data.cohort import Patients
from gsmodels.data.frames import outcomes_from
from gsmodels.data.gene_ids import locate
from gsmodels.errors import InputError
from gsmodels.fitted.model import FittedModel
from gsmodels.stats.concordance import harrell_c
from gsmodels.text.messages import a_few

# A model flags at most about this share of new patients from its own population.
_FALSE_ALARMS = 0.05


@dataclass(frozen=True, eq=False)
class Curve:
    """One patient's values `y` at the times `x`. Called with other times, it gives what `predict` would."""

    x: Floats
    y: Floats

    @property
    def domain(self) -> tuple[float, float]:
        return float(self.x[0]), float(self.x[-1])

    def _between(self, times: ArrayLike, hazard: Floats) -> Any:
        return np.interp(np.asarray(times, dtype=np.float32), self.x, hazard, right=np.nan)


def _hazard(survival: Floats) -> Floats:
    return np.asarray(0 - np.log(np.maximum(survival, 1e-38)))


class SurvivalCurve(Curve):
    """The probability of no event by each time."""

    def __call__(self, times: ArrayLike) -> Any:
        return np.exp(-self._between(times, _hazard(self.y)))


class HazardCurve(Curve):
    """The cumulative hazard by each time."""

    def __call__(self, times: ArrayLike) -> Any:
        return self._between(times, self.y)


class SurvivalPredictor(TransformerMixin, BaseEstimator):
    """The methods of an estimator that has a `model_`.

    `X` is a DataFrame or an AnnData, whose genes are matched by name, or an array with the columns of `fit`.
    """

    guard: bool | str
    model_: FittedModel

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def _frame(self, X: Any) -> pd.DataFrame:
        """`X` with the names that the model knows its columns by."""
        raise NotImplementedError

    def _patients(self, X: Any) -> Patients:
        raise NotImplementedError

    def predict(self, X: Any) -> Floats:
        """Risk scores: higher means shorter survival."""
        patients = self._patients(X)
        return np.asarray(self.model_.predict(patients, ()).risk, dtype=np.float64)

    def score(self, X: Any, y: Any) -> float:
        """Harrell's C, within strata where there are any."""
        patients = self._patients(X)
        risk = self.model_.predict(patients, ()).risk
        return harrell_c(*outcomes_from(y, len(patients)), risk, patients.stratum_codes)

    @property
    def unique_times_(self) -> Floats:
        """The times at which the curves are stored."""
        if self.model_.no_curves:
            raise InputError(self.model_.no_curves)
        return np.asarray(self.model_.parts.knots, float)

    def _survival(self, X: Any) -> Floats:
        if self.guard not in ("auto", True, False):
            raise InputError(f'guard must be "auto", True or False, not {self.guard!r}.')
        patients, times = self._patients(X), self.unique_times_
        prediction = self.model_.predict(patients, times)
        assert prediction.in_distribution is not None
        unlike = patients.samples[~prediction.in_distribution]
        by_chance = 2 * len(unlike) < len(patients) and (
            binom.sf(len(unlike) - 1, len(patients), _FALSE_ALARMS) > 0.001
        )
        lifted = not self.guard or (self.guard == "auto" and by_chance)
        if len(unlike) and lifted:
            prediction = replace(self.model_, guard=False).predict(patients, times)
            if self.guard:
                warnings.warn(
                    f"{len(unlike):,} of {len(patients):,} patients ({a_few(unlike)}) are unlike the "
                    "training data. So few are expected by chance, and they have curves; "
                    "guard=True withholds them.",
                    stacklevel=3,
                )
        return np.asarray(prediction.survival, dtype=np.float64)

    def _curves(self, kind: type[Curve], values: Floats) -> Any:
        times = self.unique_times_
        return np.array([kind(times, row) for row in values])

    def predict_survival_function(self, X: Any, return_array: bool = False) -> Any:
        """A `SurvivalCurve` for each patient or, with `return_array`, their values at `unique_times_`."""
        survival = self._survival(X)
        return survival if return_array else self._curves(SurvivalCurve, survival)

    def predict_cumulative_hazard_function(self, X: Any, return_array: bool = False) -> Any:
        """As `predict_survival_function`, for minus the log of survival."""
        hazard = _hazard(self._survival(X))
        return hazard if return_array else self._curves(HazardCurve, hazard)

    def _needed(self) -> list[str]:
        schema = self.model_.schema
        return [*schema.genes, *schema.covariates, *filter(None, [schema.strata_column])]

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        """The names of the columns that `transform` gives."""
        return np.array(self._needed(), dtype=object)

    def transform(self, X: Any) -> Any:
        """The columns that the model needs, as they are in `X`: its panel, covariates and strata.

        They come as an array, or as a DataFrame after `set_output(transform="pandas")`.
        """
        frame, needed = self._frame(X), self._needed()
        columns = locate(needed, frame.columns.tolist())
        if absent := [name for name, column in zip(needed, columns, strict=True) if column < 0]:
            raise InputError(f"X has no column {a_few(absent)}, which the model needs.")
        return frame.iloc[:, columns].to_numpy()
