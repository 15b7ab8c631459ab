import numpy as np
import pytest
from scipy import stats

from gsmodels.data.simulate import simulate
from gsmodels.evaluation.splits import holdout_splits, make_splits
from gsmodels.scoring.tested import Tested
from gsmodels.stats.intervals import Resampling, share_interval

COHORT = simulate(100, 5).cohort


def test_the_spread_of_scores_gives_nadeau_and_bengios_interval():
    scores = np.random.default_rng(0).normal(0.02, 0.05, 15)
    error = np.sqrt((1 / 15 + 1 / 4) * scores.var(ddof=1))
    estimate = Resampling(1 / 5, 5).mean(np.r_[scores, np.nan])
    assert estimate[1:3] == pytest.approx(stats.t.interval(0.95, 14, scores.mean(), error))
    assert estimate.p == pytest.approx(2 * stats.t.sf(abs(scores.mean()) / error, 14))


@pytest.mark.parametrize(
    "splits",
    [
        make_splits(COHORT, 2, 1),
        make_splits(COHORT, 5, 1),
        make_splits(COHORT, 5, 8),
        holdout_splits(COHORT, 5, 9, 0),
    ],
)
def test_the_overlap_of_splits_gives_the_variance_of_a_score_that_learnt_noise(splits):
    noise = np.random.default_rng(0).normal(size=(100, 20_000))
    scores = np.array([noise[one.test].sum(axis=0) * noise[one.train].sum(axis=0) for one in splits])
    share = Tested.of(COHORT, splits).resampling.share(len(splits))
    assert share == pytest.approx(scores.mean(axis=0).var() / scores.var(), rel=0.05)


def test_without_overlap_a_pooled_statistic_has_walds_interval():
    assert Resampling(0).pooled(np.array([1.0]), np.array([4.0]))[1:3] == pytest.approx(
        stats.norm.interval(0.95, 1, 2)
    )


def test_a_perfect_score_or_a_single_event_claims_no_interval():
    assert np.isnan([*share_interval(1, 0)[1:], *share_interval(0.7, 0.01, 0)[1:]]).all()
