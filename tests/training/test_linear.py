"""The NumPy side of a fit, against scikit-survival, lifelines and planted truth."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.linear_model.coxph import BreslowEstimator
from sksurv.util import Surv

from gsmodels.blend.sparse import forward_selection
from gsmodels.blend.weights import BetaShare
from gsmodels.calibration.curves import calibrate
from gsmodels.data.simulate import simulate
from gsmodels.preprocessing.features import CovariateEncoder, GeneFeatures
from gsmodels.preprocessing.folds import assign_folds
from gsmodels.stats import ridge
from gsmodels.stats.risk_sets import RiskSets


def features_of(cohort, **options):
    return GeneFeatures.learn(cohort, **options).transform(cohort.expression)


@pytest.mark.parametrize("genes", [10, 150])
def test_ridge_matches_scikit_survival_in_every_fold(genes):
    cohort = simulate(90, genes).cohort
    time = np.ceil(cohort.time / 100)
    x, folds = features_of(cohort), assign_folds(cohort, 3, 0)
    fitted = ridge.fit_ridge_cox(x, x[:, :0], time, cohort.event, cohort.stratum_codes, folds, penalty=30)
    for model in range(4):
        rows = folds != model
        oracle = CoxPHSurvivalAnalysis(alpha=30).fit(
            x[rows].astype(float), Surv.from_arrays(cohort.event[rows], time[rows])
        )
        np.testing.assert_allclose(fitted.gene_weights[:, 0, model], oracle.coef_, atol=2e-4)


def test_stratified_covariate_effects_match_lifelines(monkeypatch):
    monkeypatch.setattr(ridge, "COVARIATE_PENALTY", 1e-9)
    cohort = simulate(120, 5, planted=2).cohort
    x, strata = features_of(cohort), np.arange(120) % 3
    time = (cohort.time + np.linspace(0, 0.5, 120)) * (1 + strata)
    fitted = ridge.fit_ridge_cox(x[:, :0], x, time, cohort.event, strata, assign_folds(cohort, 2, 0))
    frame = pd.DataFrame(x, dtype=float).add_prefix("x").assign(time=time, event=cohort.event, stratum=strata)
    oracle = CoxPHFitter().fit(frame, "time", "event", strata="stratum")
    np.testing.assert_allclose(fitted.covariate_weights[:, -1], oracle.params_, atol=1e-3)
    np.testing.assert_allclose(fitted.score(x[:, :0], x, strata), fitted.scores[:, -1], atol=1e-5)


def test_sketched_components_keep_the_scores(monkeypatch):
    cohort = simulate(300, 400, block_size=20).cohort
    x = features_of(cohort)
    arguments = x, x[:, :0], cohort.time, cohort.event, cohort.stratum_codes, assign_folds(cohort, 5, 0)
    exact = ridge.fit_ridge_cox(*arguments)
    monkeypatch.setattr(ridge, "_MAX_RANK", 150)
    sketched = ridge.fit_ridge_cox(*arguments)
    assert np.corrcoef(exact.out_of_fold, sketched.out_of_fold)[0, 1] > 0.98


@pytest.mark.parametrize("rank", [1200, 150])
def test_ridge_ignores_each_stratums_own_level_of_a_gene(monkeypatch, rank):
    monkeypatch.setattr(ridge, "_MAX_RANK", rank)
    cohort, strata = simulate(300, 400, block_size=20).cohort, np.arange(300) % 3
    x, outcomes = features_of(cohort), (cohort.time, cohort.event, strata, assign_folds(cohort, 5, 0))
    shifted = x + np.random.default_rng(0).normal(0, 3, (3, 400)).astype("float32")[strata]
    plain, moved = (ridge.fit_ridge_cox(own, x[:, :0], *outcomes) for own in (x, shifted))
    np.testing.assert_allclose(moved.scores, plain.scores, atol=2e-3)
    np.testing.assert_allclose(
        moved.score(shifted, x[:, :0], strata), plain.score(x, x[:, :0], strata), atol=2e-3
    )


def test_a_stratified_ridge_makes_no_copy_of_a_large_matrix(monkeypatch):
    monkeypatch.setattr(ridge, "_MAX_RANK", 50)
    cohort, strata = simulate(1000, 8000).cohort, np.arange(1000) % 10
    x = features_of(cohort)
    tracemalloc.start()
    ridge.fit_ridge_cox(x, x[:, :0], cohort.time, cohort.event, strata, assign_folds(cohort, 5, 0))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.7 * x.nbytes


def test_forward_selection_finds_planted_effects_and_nothing_in_noise():
    truth = simulate(400, 300, planted=2, effect=0.8, interaction=1.0)
    cohort, rows = truth.cohort, np.arange(400)
    x, strata = features_of(cohort), cohort.stratum_codes
    weights, _, products = forward_selection(
        x, x[:, :0], RiskSets(cohort.time, cohort.event, strata), strata, rows, 300
    )
    assert set(cohort.genes[np.argsort(-np.abs(weights))[:2]]) == set(truth.planted[0])
    assert set(cohort.genes[products.pairs[0]]) == set(truth.interacting)
    weights, _, products = forward_selection(
        x, x[:, :0], RiskSets(cohort.time[::-1], cohort.event[::-1], strata), strata, rows, 300
    )
    assert np.count_nonzero(weights) + len(products.pairs) <= 3


def test_blend_follows_strong_evidence():
    truth = simulate(600, 10)
    sets = RiskSets(truth.cohort.time, truth.cohort.event, truth.cohort.stratum_codes)
    noise = np.random.default_rng(0).normal(size=600) * truth.risk.std()
    weights = BetaShare(0.3, 3).posterior_weights(noise, truth.risk, sets)
    assert weights[1] > 5 * weights[0]


def test_calibration_recovers_the_true_curves_from_an_overconfident_score():
    truth = simulate(4000, 10)
    cohort, times = truth.cohort, np.array([300.0, 1000, 2000])
    scores = 5 * truth.risk + 3
    calibration = calibrate(scores, cohort.time, cohort.event, cohort.stratum_codes)
    prediction = calibration.predict(cohort.samples, scores, cohort.stratum_codes, times)
    assert calibration.tables["slope"] == pytest.approx(0.2, abs=0.01)
    assert np.abs(prediction.survival - truth.survival(times)).mean() < 0.01
    assert pd.Series(prediction.risk_group).value_counts(normalize=True).between(0.33, 0.34).all()

    oracle = BreslowEstimator().fit(prediction.risk.astype(float), cohort.event, cohort.time)
    expected = np.array([curve(times) for curve in oracle.get_survival_function(prediction.risk[:20])])
    np.testing.assert_allclose(prediction.survival[:20], expected, atol=0.01)


@pytest.mark.parametrize("seed", range(5))
def test_curves_are_monotone_bounded_and_end_with_each_stratums_follow_up(seed):
    rng = np.random.default_rng(seed)
    strata = np.arange(60) % 3
    time = rng.integers(0, 20, 60) * (1.0 + strata)
    event = (rng.random(60) < 0.6) & (strata < 2)
    scores, times = rng.normal(size=60), np.linspace(0, 70, 141)
    prediction = calibrate(scores, time, event, strata, intervals=True).predict(strata, scores, strata, times)
    follow_up = pd.Series(time).groupby(strata).transform("max").to_numpy()
    for curve in (prediction.low, prediction.survival, prediction.high):
        np.testing.assert_array_equal(np.isnan(curve), times > follow_up[:, None])
        assert (curve[:, 0] == 1).all()
        assert not (np.diff(curve) > 1e-6).any()
    assert not (prediction.low > prediction.survival + 1e-6).any()
    assert not (prediction.survival > prediction.high + 1e-6).any()
    assert (prediction.low[strata == 2, 40] < 0.99).all()  # no deaths is not certainty


def test_intervals_cover_the_truth_nine_times_in_ten():
    covered, times = [], np.array([400.0, 1200])
    for seed in range(100):
        truth = simulate(200, 5, planted=2, seed=seed)
        cohort = truth.cohort
        calibration = calibrate(
            truth.risk, cohort.time, cohort.event, cohort.stratum_codes, intervals=True, evidence=1
        )
        prediction = calibration.predict(cohort.samples, truth.risk, cohort.stratum_codes, times)
        covered.append((prediction.low <= truth.survival(times)) & (truth.survival(times) <= prediction.high))
    assert 0.85 < np.mean(covered) < 0.95


def test_outliers_missing_values_and_constant_genes():
    cohort = simulate(100, 6).cohort
    clean = features_of(cohort)
    values = cohort.expression.copy()
    values[0, 0], values[1, 1], values[:, 2], values[:, 3] = 1e4, np.nan, 7, np.nan
    features = features_of(replace(cohort, expression=values))
    assert np.abs(features).max() < 6
    assert np.corrcoef(features[1:, 0], clean[1:, 0])[0, 1] > 0.999
    assert features[1, 1] == 0
    assert not features[:, 2:4].any()


def test_counts_do_not_depend_on_library_size_and_ranks_on_any_monotone_change():
    cohort = simulate(50, 40).cohort
    counts = replace(cohort, expression=np.round(2**cohort.expression), scale="counts")
    learnt = GeneFeatures.learn(counts)
    depth = np.linspace(0.1, 20, 50, dtype=np.float32)[:, None]
    np.testing.assert_allclose(
        learnt.transform(counts.expression * depth), learnt.transform(counts.expression), atol=1e-4
    )
    ranked = GeneFeatures.learn(cohort, rank=True)
    np.testing.assert_array_equal(
        ranked.transform(cohort.expression**2 + depth), ranked.transform(cohort.expression)
    )


def test_missing_covariates_count_as_the_training_mean():
    table = pd.DataFrame(
        {"age": [30, 50, np.nan, 70], "grade": ["a", "b", "b", np.nan], "flag": [0, 0, 0, 1.0]}
    )
    features = CovariateEncoder.learn(table).transform(table)
    np.testing.assert_allclose(features[:, 0], np.array([-1, 0, 0, 1]) * 1.5**0.5, atol=1e-6)
    np.testing.assert_allclose(features[:, 1], [2 / 3, -1 / 3, -1 / 3, 0], atol=1e-6)
    assert features[3, 3] > 1


@pytest.mark.parametrize("seed", range(5))
def test_folds_balance_events_keep_groups_and_ignore_row_order(seed):
    cohort = simulate(103, 5, seed=seed).cohort
    folds = assign_folds(cohort, 5, seed)
    assert np.ptp(np.bincount(folds, cohort.event)) <= 1
    order = np.random.default_rng(seed).permutation(103)
    np.testing.assert_array_equal(assign_folds(cohort.take(order), 5, seed), folds[order])
    groups = (np.arange(103) // 3).astype(str)
    assert (
        pd.Series(assign_folds(replace(cohort, groups=groups), 5, seed)).groupby(groups).nunique() == 1
    ).all()
