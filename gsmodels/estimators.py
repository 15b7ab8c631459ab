"""The models as scikit-learn estimators, with scikit-survival's conventions."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from gsmodels.arrays import Floats
from gsmodels.data.cohort import Cohort, Patients
from gsmodels.data.frames import as_frame, has_names, outcomes_from
from gsmodels.data.scales import parse_scale
from gsmodels.errors import InputError
from gsmodels.estimator_base import SurvivalPredictor
from gsmodels.fitted.model import FittedModel
from gsmodels.fitted.opening import Model, load
from gsmodels.fitted.options import FitOptions
from gsmodels.overlap.unseen import without_known
from gsmodels.readers.frames import cohort_from_frame, patients_from_frame
from gsmodels.stats.concordance import harrell_c
from gsmodels.text.cells import as_text
from gsmodels.training.fit import fit

_IMPORTANCE_PATIENTS = 200


def _listed(labels: Any) -> list[Any]:
    return [] if labels is None else [labels] if isinstance(labels, str | int) else list(labels)


class SurvivalEstimator(SurvivalPredictor):
    """A model to fit. `X` has a row for each patient, and `y` is a structured array of event and time.

    A column of a DataFrame that is evidently no gene, such as an age or a follow-up time, is left out with a
    warning unless it is named in `covariates`, `strata` or `genes`.

    Args:
        recipe: `default`, or `paper` for the method as published.
        panel_size: use exactly this many genes.
        covariates: clinical columns of `X`, or of an AnnData's `obs`.
        strata: a column whose groups each get their own baseline hazard.
        genes: the only genes to use.
        scale: `counts`, `tpm`, `log` or `zscore`; detected by default.
        cancer: the cancer whose sources in the atlas count most.
        prior: `none` turns the atlas off, and a file from `gsmodels atlas` adds its sources.
        normalize: as in `FitOptions`, like `device`, `precision` and `settings`.
        guard: which patients unlike the training data get NaN for a curve. True is each one, as on the
            command line, and False is none. `auto` spares them when `X` has no more than chance would give,
            so that a Brier score can be cross-validated.
        random_state: the seed.

    Attributes:
        model_: the `FittedModel`, to save, explain or export.
        feature_importances_: each column's share of the mean movement of the risk. It is 0 for the strata.

    Example:
        >>> made = gsmodels.simulate(150, 12, planted=2, effect=1.5)
        >>> X = pd.DataFrame(made.cohort.expression, columns=made.cohort.genes)
        >>> y = np.rec.fromarrays([made.cohort.event, made.cohort.time], names="event,time")
        >>> panel = Auto(panel_size=2).fit(X, y)
        >>> set(panel.get_feature_names_out()) == set(made.planted[0])
        True
        >>> panel.transform(X).shape
        (150, 2)
    """

    _model: ClassVar[str]

    def __init__(
        self,
        *,
        recipe: str = "default",
        panel_size: int | None = None,
        covariates: Sequence[str] = (),
        strata: str | None = None,
        genes: Sequence[str] | None = None,
        scale: str | None = None,
        cancer: str | None = None,
        prior: str = "pancancer",
        normalize: str = "none",
        device: str = "auto",
        precision: str = "auto",
        settings: Mapping[str, Any] | None = None,
        guard: bool | str = "auto",
        random_state: Any = 0,
    ) -> None:
        self.recipe = recipe
        self.panel_size = panel_size
        self.covariates = covariates
        self.strata = strata
        self.genes = genes
        self.scale = scale
        self.cancer = cancer
        self.prior = prior
        self.normalize = normalize
        self.device = device
        self.precision = precision
        self.settings = settings
        self.guard = guard
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def _options(self) -> FitOptions:
        is_seed = isinstance(self.random_state, int | np.integer)
        seed = int(self.random_state if is_seed else check_random_state(self.random_state).randint(2**31 - 1))
        same = ("recipe", "panel_size", "cancer", "prior", "normalize", "device", "precision")
        chosen = {name: vars(self)[name] for name in same}
        return FitOptions(self._model, seed=seed, settings=dict(self.settings or {}), **chosen)

    def fit(self, X: Any, y: Any, groups: ArrayLike | None = None) -> Self:
        """Fit the model that the command line would. `groups` keeps related samples in one inner fold."""
        options, covariates, strata = self._options(), _listed(self.covariates), _listed(self.strata)
        given = as_frame(X, [*covariates, *strata])
        named = has_names(given.columns)

        def names(labels: Any) -> list[str]:
            return [as_text(label) if named else f"x{label}" for label in labels]

        frame = given.set_axis(names(given.columns), axis=1)
        if len(frame) == 1:
            raise InputError("X has 1 sample, and a model needs many. Are the patients in its columns?")
        if groups is not None and np.shape(groups) != (len(frame),):
            raise InputError(f"groups needs one label for each of the {len(frame):,} rows of X.")
        cohort = cohort_from_frame(
            frame,
            *outcomes_from(y, len(frame)),
            covariates=names(covariates),
            strata=names(strata)[0] if strata else None,
            groups=None if groups is None else np.asarray(groups).astype(str),
            genes=None if self.genes is None else names(_listed(self.genes)),
            scale=parse_scale(self.scale),
            named=named,
        )
        self.model_ = fit(cohort, options)
        self._labels, self._names, self.n_features_in_ = given.columns, frame.columns, frame.shape[1]
        self.__dict__.pop("feature_names_in_", None)
        if all(isinstance(label, str) for label in given.columns):
            self.feature_names_in_ = given.columns.to_numpy(object)
        # Categories that the columns declare, but that these patients happen to lack, will count as missing.
        self._absent_categories = {
            name: column.cat.categories.difference(column.dropna()).tolist()
            for name, column in frame[names(covariates)].select_dtypes("category").items()
        }
        self.feature_importances_ = self._importances(cohort)
        return self

    def _importances(self, cohort: Cohort) -> Floats:
        moves = self.model_.gene_table.set_index("gene")["score"].reindex(self._names, fill_value=0.0)
        if len(cohort.covariates.columns):
            sample = cohort.take(np.arange(0, len(cohort), -(-len(cohort) // _IMPORTANCE_PATIENTS)))
            risk = self.model_.predict(sample, ()).risk
            for name, column in sample.covariates.items():
                # A missing value counts as the training mean.
                blank = sample.covariates.assign(**{name: column.mask(column.notna())})
                without = self.model_.predict(replace(sample, covariates=blank), ()).risk
                moves[name] = np.abs(risk - without).mean()
        return np.asarray(moves / (moves.sum() or 1), dtype=np.float64)

    def _frame(self, X: Any) -> pd.DataFrame:
        check_is_fitted(self, "model_")
        frame = as_frame(X, [*_listed(self.covariates), *_listed(self.strata)])
        if has_names(self._labels) and has_names(frame.columns):
            return frame.rename(columns=as_text)
        is_frame = isinstance(X, pd.DataFrame)
        if is_frame and not has_names(self._labels) and frame.columns.isin(self._labels).all():
            return frame.set_axis(self._names[self._labels.get_indexer(frame.columns)], axis=1)
        if frame.shape[1] != self.n_features_in_:
            raise InputError(
                f"X has {frame.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )
        return frame.set_axis(self._names, axis=1)

    def _patients(self, X: Any) -> Patients:
        frame, schema = self._frame(X), self.model_.schema
        for name, absent in self._absent_categories.items():
            if absent and name in frame:
                frame = frame.assign(**{name: frame[name].mask(frame[name].isin(absent))})
        return patients_from_frame(frame, schema, schema.scale)

    def _needed(self) -> list[str]:
        return list(self._names[self.get_support()])

    def get_support(self, indices: bool = False) -> Any:
        """Which columns of `X` the model needs: its genes (the panel, if any), covariates and strata."""
        check_is_fitted(self, "model_")
        mask = self._names.isin(super()._needed())
        return np.flatnonzero(mask) if indices else mask


class Auto(SurvivalEstimator):
    """The default model. See `SurvivalEstimator` for the arguments."""

    _model = "auto"


class GAENET(SurvivalEstimator):
    """The gene attention ensemble network. See `SurvivalEstimator` for the arguments."""

    _model = "gaenet"


class SparseNMTLR(SurvivalEstimator):
    """Neural MTLR on a gene panel that it selects. See `SurvivalEstimator` for the arguments."""

    _model = "sparse-nmtlr"


class GIL(SurvivalEstimator):
    """Gene importance learning. See `SurvivalEstimator` for the arguments."""

    _model = "gil"


class Pretrained(SurvivalPredictor):
    """A model that is fitted already, as an estimator. It predicts at once, and `fit` changes nothing.

    Args:
        model: a pretrained model's name, a folder, a signature file, or what `gsmodels.load` returns.
        scale: that of `X`, if it is not the model's.
        guard: as in `SurvivalEstimator`.

    Example:
        >>> panel = Pretrained("lgg-sparse-nmtlr")
        >>> schema = panel.model_.schema
        >>> panel.predict(pd.DataFrame([schema.profile.typical], columns=schema.genes)).shape
        (1,)
    """

    _loaded: tuple[Model, FittedModel] | None = None

    def __init__(self, model: Model, *, scale: str | None = None, guard: bool | str = "auto") -> None:
        self.model = model
        self.scale = scale
        self.guard = guard

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_clone__(self) -> Self:
        """A clone shares the loaded model, which nothing changes."""
        clone = type(self)(**self.get_params(deep=False))
        clone.__dict__.update(self.__dict__)
        return clone

    @property
    def model_(self) -> FittedModel:  # type: ignore[override]
        """The loaded model."""
        if self._loaded is None or self._loaded[0] != self.model:
            self._loaded = self.model, load(self.model)
        return self._loaded[1]

    @property
    def feature_importances_(self) -> Floats:
        """Each gene's share of the genes' scores, in the order of `model_.schema.genes`."""
        scores = self.model_.gene_table.set_index("gene")["score"][self.model_.schema.genes]
        return np.asarray(scores / (scores.sum() or 1), dtype=np.float64)

    def fit(self, X: Any = None, y: Any = None) -> Self:
        """Load the model, and learn nothing."""
        _ = self.model_
        return self

    def _frame(self, X: Any) -> pd.DataFrame:
        schema = self.model_.schema
        frame = as_frame(X, [*schema.covariates, schema.strata_column])
        if not has_names(frame.columns):
            raise InputError("A pretrained model finds its genes by name. Pass a DataFrame or an AnnData.")
        return frame.rename(columns=as_text)

    def _patients(self, X: Any) -> Patients:
        return patients_from_frame(self._frame(X), self.model_.schema, parse_scale(self.scale))

    def score(self, X: Any, y: Any) -> float:
        """Harrell's C on those of these patients that the model has not seen, as `evaluate` gives it."""
        patients = self._patients(X)
        time, event = outcomes_from(y, len(patients))
        cohort = Cohort(**vars(patients), time=time, event=event)
        unseen = without_known(cohort, self.model_.known, "the model")
        for note in unseen.notes_since(cohort):
            warnings.warn(note, stacklevel=2)
        return harrell_c(
            unseen.time, unseen.event, self.model_.predict(unseen, ()).risk, unseen.stratum_codes
        )
