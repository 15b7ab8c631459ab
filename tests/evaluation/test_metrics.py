"""Our metrics against scikit-survival's and lifelines', on data with ties and times of 0."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter, KaplanMeierFitter
from lifelines.statistics import logrank_test
from lifelines.utils import concordance_index
from scipy import stats
from sksurv import metrics as oracle
from sksurv.util import Surv

from gsmodels.data.simulate import simulate
from gsmodels.errors import InputError
from gsmodels.scoring.metrics import Scorer
from gsmodels.scoring.timeline import make_timeline
from gsmodels.stats.concordance import concordant_pairs, harrell_c
from gsmodels.stats.curves import KaplanMeier
from gsmodels.stats.hazards import cox_coefficient, log_rank_z

SEEDS = pytest.mark.parametrize("seed", range(6))


def tied(seed, patients=160, apart=0):
    """A simulation in whole multiples of 100 days, with rounded risks and three strata."""
    truth = simulate(patients, 10, seed=seed)
    # Censorings come just after the events of their day, where scikit-survival's weights are right.
    time = truth.cohort.time // 100 * 100 + apart * ~truth.cohort.event
    cohort = replace(truth.cohort, time=time, event=truth.cohort.event & (time < time.max() - apart))
    return truth, cohort, truth.risk.round(1), np.random.default_rng(seed).integers(3, size=patients)


def cox(time, event, values, strata):
    table = pd.DataFrame({"time": time, "event": event, "x": values, "stratum": strata})
    options = {"precision": 1e-12, "r_precision": 1e-15}
    model = CoxPHFitter().fit(table, "time", "event", strata=["stratum"], fit_options=options)
    return model.params_["x"], model.standard_errors_["x"] ** 2


@SEEDS
def test_harrell_c_matches_both_libraries(seed):
    _, cohort, risk, _ = tied(seed)
    ours = harrell_c(cohort.time, cohort.event, risk)
    assert ours == pytest.approx(
        oracle.concordance_index_censored(cohort.event, cohort.time, risk)[0], abs=1e-12
    )
    assert ours == pytest.approx(concordance_index(cohort.time, -risk, cohort.event), abs=1e-12)


@pytest.mark.parametrize("seed", range(40))
def test_pairs_within_strata_match_a_brute_force_count(seed):
    rng = np.random.default_rng(seed)
    size = rng.integers(1, 40)
    time, risk, strata = (rng.integers(rng.integers(1, 12), size=size) for _ in range(3))
    event = rng.random(size) < rng.random()
    later = (time > time[:, None]) | ((time == time[:, None]) & ~event)
    comparable = event[:, None] & later & (strata == strata[:, None])
    right, pairs = concordant_pairs(time * 1.0, event, risk * 1.0, strata)
    np.testing.assert_array_equal(pairs, comparable.sum(axis=1))
    np.testing.assert_array_equal(right, (comparable * (np.sign(risk[:, None] - risk) + 1) / 2).sum(axis=1))


def test_c_index_is_undefined_without_pairs_or_with_a_missing_risk():
    time, event = np.array([1.0, 2, 3]), np.array([True, True, False])
    assert np.isnan(harrell_c(time, event & False, time))
    assert np.isnan(harrell_c(time, event, np.array([1, np.nan, 0])))
    assert np.isnan(harrell_c(time[:0], event[:0], time[:0]))


@SEEDS
def test_censoring_weighted_metrics_match_scikit_survival(seed):
    truth, cohort, risk, _ = tied(seed, apart=1)
    timeline = make_timeline(cohort, [200, 700, 1500], np.inf)
    rows = np.arange(0, len(cohort), 2)
    survival = truth.survival(timeline.grid)[rows] ** 1.5
    ours = Scorer(cohort, timeline).score(rows, risk[rows], survival)

    everyone = Surv.from_arrays(cohort.event, cohort.time)
    sets = everyone, everyone[rows]
    expected = {
        "uno_c_index": oracle.concordance_index_ipcw(*sets, risk[rows], tau=1500)[0],
        "integrated_brier": oracle.integrated_brier_score(*sets, survival, timeline.grid),
        "calibration_slope": cox(cohort.time[rows], cohort.event[rows], np.log(-np.log(survival[:, -1])), 0)[
            0
        ],
    }
    aucs = oracle.cumulative_dynamic_auc(*sets, risk[rows], timeline.times)[0]
    briers = oracle.brier_score(*sets, survival[:, timeline.indices(timeline.times)], timeline.times)[1]
    for time, auc, brier in zip((200, 700, 1500), aucs, briers, strict=True):
        expected |= {f"auc_{time}": auc, f"brier_{time}": brier}
    assert {name: ours[name] for name in expected} == pytest.approx(expected, abs=1e-6)


def test_strata_are_scored_within_each_and_pooled():
    truth, cohort, risk, codes = tied(0, apart=1)
    cohort = replace(cohort, strata=pd.Series(np.array(["b", "a", "c"])[codes], name="type"))
    timeline, rows = make_timeline(cohort, [700], np.inf), np.arange(len(cohort))
    survival, risk = truth.survival(timeline.grid), risk + 10 * codes
    ours = Scorer(cohort, timeline).score(rows, risk, survival)

    counts, brier = np.zeros(3), 0
    for name in "abc":
        members = (cohort.strata == name).to_numpy()
        c_index, *pairs, _ = oracle.concordance_index_censored(
            cohort.event[members], cohort.time[members], risk[members]
        )
        assert ours[f"c_index[{name}]"] == pytest.approx(c_index)
        counts += pairs
        outcome = Surv.from_arrays(cohort.event[members], cohort.time[members])
        brier += members.mean() * oracle.brier_score(outcome, outcome, survival[members, -1], 700)[1][0]
    assert ours["c_index"] == pytest.approx((counts[0] + counts[2] / 2) / counts.sum())
    assert ours["c_index_pooled"] == pytest.approx(concordance_index(cohort.time, -risk, cohort.event))
    assert ours["brier_700"] == pytest.approx(brier)


@SEEDS
def test_cox_coefficient_and_log_rank_match_lifelines(seed):
    _, cohort, risk, strata = tied(seed)
    time, event, high = cohort.time, cohort.event, risk > 0
    for values in (risk * 50, high * 1.0):
        assert cox_coefficient(time, event, values, strata) == pytest.approx(
            cox(time, event, values, strata), abs=1e-6
        )
    expected = logrank_test(time[high], time[~high], event[high], event[~high]).test_statistic
    assert log_rank_z(time, event, high, strata * 0) == pytest.approx(np.sqrt(expected), abs=1e-6)


def test_stratified_log_rank_is_the_cox_score_test():
    time, event = np.arange(6.0), np.ones(6, dtype=bool)
    member, strata = np.array([1, 0, 0, 0, 1, 1], dtype=bool), np.array([0, 0, 0, 1, 1, 1])
    # Observed less expected is 2/3 in one stratum and -2/3 in the other.
    assert log_rank_z(time, event, member, strata) == pytest.approx(0)
    assert log_rank_z(time, event, member ^ (strata == 1), strata) == pytest.approx((4 / 3) / np.sqrt(4 / 9))


def test_a_perfect_separation_has_no_hazard_ratio():
    time, event, strata = np.arange(20.0), np.ones(20, dtype=bool), np.zeros(20, dtype=int)
    assert np.isnan(cox_coefficient(time, event, (time < 10) * 1.0, strata)[0])


@SEEDS
def test_kaplan_meier_and_its_interval_match_lifelines(seed):
    _, cohort, _, _ = tied(seed)
    theirs, ours = (
        KaplanMeierFitter().fit(cohort.time, cohort.event),
        KaplanMeier.of_survival(cohort.time, cohort.event),
    )
    np.testing.assert_allclose(ours.at(theirs.timeline), theirs.survival_function_.iloc[:, 0], atol=1e-9)
    inside = theirs.timeline[ours.at(theirs.timeline) < 1]
    expected = theirs.confidence_interval_.loc[inside]
    np.testing.assert_allclose(np.transpose(ours.interval(inside)), expected, atol=1e-9)
    before = stats.binomtest(len(cohort), len(cohort)).proportion_ci()
    assert np.ravel(ours.interval(np.array([-1.0]))) == pytest.approx(before)
    assert ours.median() == theirs.median_survival_time_
    assert np.isnan(ours.at(np.array([1e6]))[0])


def test_true_curves_are_calibrated_and_sharpened_ones_are_not():
    truth = simulate(6000, 10, effect=0.4)
    timeline, rows = make_timeline(truth.cohort, None, np.inf), np.arange(6000)
    scorer, survival = Scorer(truth.cohort, timeline), truth.survival(timeline.grid)
    right = scorer.score(rows, truth.risk, survival)
    sharp = scorer.score(rows, truth.risk, replace(truth, risk=2 * truth.risk).survival(timeline.grid))
    assert (right["calibration_slope"], sharp["calibration_slope"]) == pytest.approx((1, 0.5), abs=0.05)
    assert abs(right["calibration_gap_1095"]) < 0.02
    assert right["integrated_brier"] < sharp["integrated_brier"]


def test_net_benefit_without_censoring_is_the_textbook_count():
    truth = simulate(200, 10)
    cohort = replace(truth.cohort, event=np.ones(200, dtype=bool))
    timeline = make_timeline(cohort, [600], np.inf)
    survival = truth.survival(timeline.grid)
    treated, died = 1 - survival[:, -1] > 0.25, cohort.time <= 600
    benefit = Scorer(cohort, timeline).status(np.arange(200), survival).net_benefit(-1, np.array([0.25]))
    assert benefit[0] == pytest.approx((treated & died).mean() - (treated & ~died).mean() / 3)


def test_times_follow_the_unit_and_the_follow_up():
    cohort = simulate(200, 10).cohort
    assert make_timeline(cohort, None, np.inf).times.tolist() == [365, 1095, 1825]
    assert make_timeline(cohort, None, 1500).times.tolist() == [365, 1095]
    assert (
        make_timeline(replace(cohort, time=cohort.time / 1e4, time_unit=None), None, np.inf).times.max() < 0.2
    )
    timeline = make_timeline(cohort, [9000, 365], 3000)
    assert timeline.span == (0, 365) and "9000" in timeline.notes()[0]
    with pytest.raises(InputError, match=r"--times .* below 3000 days"):
        make_timeline(cohort, [9000], 3000)
