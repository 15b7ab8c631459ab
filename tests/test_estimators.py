import pickle

import keras
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sksurv.metrics import concordance_index_censored
from sksurv.util import Surv

import gsmodels
from gsmodels.callbacks import ConcordanceIndex

TRUTH = gsmodels.simulate(200, 30, planted=3, effect=1)
X = pd.DataFrame(TRUTH.cohort.expression, TRUTH.cohort.samples, TRUTH.cohort.genes)
Y = Surv.from_arrays(TRUTH.cohort.event, TRUTH.cohort.time)


@pytest.mark.parametrize("name", ["Auto", "GAENET", "SparseNMTLR", "GIL"])
def test_conventions(name):
    estimator = getattr(gsmodels, name)(panel_size=3)
    with pytest.raises(NotFittedError):
        estimator.predict(X)
    assert clone(estimator).get_params() == estimator.get_params()
    risk = estimator.fit(X, Y).predict(X)
    assert estimator.feature_names_in_.tolist() == X.columns.tolist()
    assert set(X.columns[estimator.get_support()]) == set(TRUTH.planted[0])
    assert estimator.score(X, Y) == pytest.approx(concordance_index_censored(Y["event"], Y["time"], risk)[0])
    np.testing.assert_array_equal(
        estimator.predict(X.iloc[:, estimator.get_support(indices=True)[::-1]]), risk
    )
    np.testing.assert_array_equal(estimator.predict(X.to_numpy()), risk)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(estimator)).predict(X), risk)

    curves = estimator.predict_survival_function(X[:3])
    expected = estimator.model_.predict(TRUTH.cohort, [123, 900]).survival[:3]
    np.testing.assert_allclose([curve([123, 900]) for curve in curves], expected, atol=1e-5)
    np.testing.assert_array_equal(
        curves[1].y, estimator.predict_survival_function(X[:3], return_array=True)[1]
    )


def test_the_command_line_fits_the_same_model(run, write_cohort, tmp_path):
    run("fit", *write_cohort(TRUTH.cohort, tmp_path), "--seed", 5, "--out", tmp_path / "model")
    expected = gsmodels.load(tmp_path / "model").predict(TRUTH.cohort).risk
    np.testing.assert_allclose(gsmodels.Auto(random_state=5).fit(X, Y).predict(X), expected, atol=1e-5)


def test_pipelines_searches_and_parallel_jobs():
    search = GridSearchCV(
        make_pipeline(StandardScaler(), gsmodels.Auto()), {"auto__panel_size": [1, 3]}, cv=2
    )
    assert search.fit(X, Y).best_params_ == {"auto__panel_size": 3}
    serial, parallel = (cross_val_score(gsmodels.Auto(), X, Y, cv=2, n_jobs=jobs) for jobs in (1, 2))
    assert serial.min() > 0.75
    np.testing.assert_allclose(parallel, serial, atol=2e-3)


def test_covariates_and_strata_are_columns_of_x():
    frame = X.iloc[:, :5].assign(
        marker=TRUTH.risk, grade=pd.Categorical(["a", "b", None, "a"] * 50), site=[1, 2] * 100
    )
    estimator = gsmodels.Auto(covariates=["marker", "grade"], strata="site").fit(frame, Y)
    assert np.corrcoef(estimator.predict(frame), TRUTH.risk)[0, 1] > 0.95
    rare = frame.assign(grade=pd.Categorical(["c", *frame["grade"][1:]]))
    estimator.fit(rare[1:], Y[1:])
    assert estimator.predict(rare[:1]) == estimator.predict(rare[:1].assign(grade=np.nan))
    with pytest.raises(ValueError, match="category 'd'"):
        estimator.predict(rare[:1].assign(grade="d"))
    with pytest.raises(ValueError, match="'grade' are not numbers"):
        gsmodels.Auto().fit(frame, Y)


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [(X, Y["time"], "structured array"), (X, Y[:5], "each row"), (X * np.inf, Y, "infinite")],
    ids=["times alone", "lengths", "infinity"],
)
def test_bad_arrays_are_refused(x, y, message):
    with pytest.raises(ValueError, match=message):
        gsmodels.Auto().fit(x, y)


def test_the_callback_scores_the_whole_validation_set():
    x, y = (X - X.mean()).to_numpy(), gsmodels.losses.survival_targets(Y["time"], Y["event"])
    model = keras.Sequential([keras.Input((30,)), keras.layers.Dense(1)])
    model.compile("adam", gsmodels.losses.CoxPartialLikelihood())
    history = model.fit(x[:100], y[:100], epochs=2, verbose=0, callbacks=[ConcordanceIndex(x[100:], y[100:])])
    expected = concordance_index_censored(
        Y["event"][100:], Y["time"][100:], np.asarray(model(x[100:]))[:, 0]
    )[0]
    assert history.history["val_concordance"][-1] == pytest.approx(expected)
