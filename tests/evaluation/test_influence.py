"""One test set's intervals: against the jackknife by deletion."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from gsmodels.data.simulate import simulate
from gsmodels.evaluation.random_sets import first_components
from gsmodels.scoring.metrics import Scorer
from gsmodels.scoring.records import Split
from gsmodels.scoring.tested import Tested
from gsmodels.scoring.timeline import make_timeline
from gsmodels.stats.concordance import pairs_of_each, roc_curve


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
    whole = scorer.measure(Tested.of(cohort, [Split(0, 0, rows[:0], rows)]), truth.risk, survival)
    others = [np.delete(rows, row) for row in rows]
    tested = Tested.of(cohort, [Split(0, 0, np.setdiff1d(rows, kept), kept) for kept in others])
    without = scorer.measure(tested, truth.risk[tested.rows], survival[tested.rows])
    assert len(whole) == 12
    for metric, (value, influence, _) in whole.items():
        changes = value - without[metric].values
        assert np.linalg.norm(influence - changes) < 0.12 * np.linalg.norm(influence), metric


def test_the_area_under_the_roc_curve_is_the_auc():
    truth = simulate(200, 5, planted=2)
    cohort, risk, timeline = truth.cohort, truth.risk.round(1), make_timeline(truth.cohort, [700], np.inf)
    scorer = Scorer(cohort, timeline)
    false, true = roc_curve(cohort.time, cohort.event, risk, 700, scorer.event_weights)
    auc = scorer.score(np.arange(200), risk, truth.survival(timeline.grid))["auc_700"]
    assert np.trapezoid(true, false) == pytest.approx(auc)


def test_a_random_sets_score_is_its_first_principal_component():
    genes = simulate(80, 12, block_size=8, planted=1).cohort.expression
    genes = genes - genes.mean(axis=0)
    expected = np.linalg.svd(genes)[0][:, 0]
    assert abs(np.corrcoef(first_components(genes.T[None])[0], expected)[0, 1]) > 0.9999
