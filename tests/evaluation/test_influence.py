"""One test set's intervals: against the jackknife by deletion, and by their coverage."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from gsmodels.data.simulate import simulate
from gsmodels.evaluation.random_sets import first_components
from gsmodels.scoring.metrics import Scorer
from gsmodels.scoring.timeline import make_timeline
from gsmodels.stats.concordance import dynamic_auc, harrell_c, pair_influence, pairs_of_each, roc_curve
from gsmodels.stats.intervals import share_interval


@pytest.mark.parametrize("seed", range(3))
def test_each_patients_pairs_match_a_count_of_all_pairs(seed):
    rng = np.random.default_rng(seed)
    time, risk, strata = (
        rng.integers(8, size=60) * 1.0,
        rng.integers(9, size=60) * 1.0,
        rng.integers(3, size=60),
    )
    event, weights = rng.random(60) < 0.5, rng.random(60)
    later = (time[:, None] < time) | ((time[:, None] == time) & ~event)
    pairs = (later & event[:, None] & (strata[:, None] == strata)) * weights[:, None]
    right = pairs * (1 + np.sign(risk[:, None] - risk)) / 2
    expected = [part.sum(axis=0) + part.sum(axis=1) for part in (right, pairs)]
    np.testing.assert_allclose(pairs_of_each(time, event, risk, strata, weights), expected, atol=1e-12)


def test_every_metrics_influence_is_what_deleting_a_patient_does():
    truth = simulate(160, 10, planted=2)
    cohort = replace(truth.cohort, strata=pd.Series(["a", "b"] * 80))
    timeline = make_timeline(cohort, [365, 1000], np.inf)
    scorer, rows, survival = Scorer(cohort, timeline), np.arange(160), truth.survival(timeline.grid)
    whole = pd.Series(scorer.score(rows, truth.risk, survival))
    others = [np.delete(rows, row) for row in rows]
    changes = whole - pd.DataFrame(scorer.score(kept, truth.risk[kept], survival[kept]) for kept in others)
    influences = scorer.influences(rows, truth.risk, survival)
    assert set(influences) == set(whole.index)
    for metric, influence in influences.items():
        assert np.linalg.norm(influence - changes[metric]) < 0.12 * np.linalg.norm(influence), metric


def test_the_interval_of_a_small_cohorts_c_index_covers_the_truth():
    truth = simulate(24_000, 4, planted=2)
    time, event, covered = truth.cohort.time, truth.cohort.event, []
    expected = harrell_c(time, event, truth.risk)
    for rows in np.arange(24_000).reshape(-1, 40):
        data = time[rows], event[rows], truth.risk[rows]
        influence = pair_influence(*pairs_of_each(*data))
        found = share_interval(harrell_c(*data), influence @ influence, event[rows].sum() - 1)
        covered.append(found.low < expected < found.high)
    assert 0.92 < np.mean(covered) < 0.98


def test_the_area_under_the_roc_curve_is_the_auc():
    truth = simulate(200, 5, planted=2)
    data = truth.cohort.time, truth.cohort.event, truth.risk.round(1), 700, np.linspace(1, 2, 200)
    false, true = roc_curve(*data)
    assert np.trapezoid(true, false) == pytest.approx(dynamic_auc(*data))


def test_a_random_sets_score_is_its_first_principal_component():
    genes = simulate(80, 12, block_size=8, planted=1).cohort.expression
    genes = genes - genes.mean(axis=0)
    expected = np.linalg.svd(genes)[0][:, 0]
    assert abs(np.corrcoef(first_components(genes.T[None])[0], expected)[0, 1]) > 0.9999
