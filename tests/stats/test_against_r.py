"""Cox fits, tests and pooling on awkward data, against the values of R's survival and metafor."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from gsmodels.data.cohort import Cohort
from gsmodels.scoring.metrics import Scorer
from gsmodels.scoring.records import Split
from gsmodels.scoring.tested import Tested
from gsmodels.scoring.timeline import make_timeline
from gsmodels.stats.curves import KaplanMeier
from gsmodels.stats.groups import Groups
from gsmodels.stats.hazards import cox_coefficient, log_rank_z
from gsmodels.stats.meta_analysis import random_effects
from gsmodels.stats.regression import CoxRegression

ORACLE = Path(__file__).with_name("oracle")
R = json.loads((ORACLE / "values.json").read_text())
DATA = {name: column.to_numpy() for name, column in pd.read_csv(ORACLE / "patients.csv").items()}
EVENT, ONE = DATA["event"] == 1, 0 * DATA["site"]
INFINITE = {"spared": -np.inf, "doomed": np.inf}


@pytest.mark.parametrize("formula", [name for name in R if "~" in name])
def test_cox_fits_are_coxphs(formula):
    special = {kind: DATA[name] for kind, name in re.findall(r"(\w+)\((\w+)", formula)}
    names = [name for name in formula.split(" ~ ")[1].split(" + ") if "(" not in name]
    regression = CoxRegression(
        special["Surv"] * 1.0, EVENT, special.get("strata", ONE), special.get("cluster")
    )
    fit, theirs = regression.fit(np.column_stack([DATA[name] for name in names])), R[formula]

    # R stops an infinite coefficient at some large value, with a warning.
    expected = [INFINITE.get(name, value) for name, value in zip(names, theirs["coefficients"], strict=True)]
    np.testing.assert_allclose(fit.coefficients, expected, rtol=1e-6)
    finite = np.outer(*[np.isfinite(expected)] * 2)
    covariance = np.where(finite, np.reshape(theirs["covariance"], finite.shape), np.nan)
    np.testing.assert_allclose(fit.covariance, covariance, rtol=1e-4)
    assert fit.log_likelihood == pytest.approx(theirs["log_likelihood"][0], abs=1e-5)
    if "cluster" in special:  # cox.zph ignores them
        assert fit.variance() >= covariance[-1, -1] * (1 - 1e-4)
    else:
        assert fit.proportional_hazards().statistic == pytest.approx(theirs["proportional"][0], rel=1e-3)
    if np.isfinite(expected).all() and "cluster" not in special:
        together = fit.proportional_hazards(range(len(names)))
        assert together.statistic == pytest.approx(theirs["proportional"][1], rel=1e-3)


def test_copies_of_each_patient_add_no_evidence():
    def results(copies):
        rows = np.tile(np.arange(40), copies)
        time, event, x = DATA["time"][rows] * 1.0, EVENT[rows], np.c_[DATA["age"], DATA["risk"]][rows]
        regression = CoxRegression(time, event, ONE[rows], rows)
        fit = regression.fit(x)
        return [
            fit.variance(),
            fit.likelihood_ratio(regression.fit(x[:, :1])).statistic,
            cox_coefficient(time, event, x[:, 1], ONE[rows], Groups(rows))[1],
            log_rank_z(time, event, x[:, 1] > 0, ONE[rows], Groups(rows)),
        ]

    assert results(8) == pytest.approx(results(2), rel=0.1)
    assert results(8) == pytest.approx(results(1), rel=0.35)


def test_data_that_say_nothing_give_no_estimate_and_no_error():
    time, x = np.arange(10.0), np.arange(10.0)[:, None]
    for event, values, expected in (
        (time < 0, x, np.nan),
        (time >= 0, 0 * x + 0.1, np.nan),
        (time >= 0, x, -np.inf),
    ):
        fit = CoxRegression(time, event, np.zeros(10, int)).fit(values)
        np.testing.assert_equal(fit.coefficients, [expected])
        assert np.isnan([*fit.estimate(), fit.proportional_hazards().p]).all()


def test_the_log_rank_test_and_the_grouped_band_are_survivals():
    time, times = DATA["time"] * 1.0, np.array([100.0, 400])
    z = log_rank_z(DATA["years"] * 1.0, EVENT, DATA["risk"] > 0, DATA["site"])
    assert z**2 == pytest.approx(R["others"]["log_rank"][0])
    curve = KaplanMeier.of_survival(time, EVENT)
    band = curve.interval(times, curve.design_effect(time, EVENT, Groups(DATA["patient"]), times))
    assert np.ravel(band) == pytest.approx(R["others"]["band"])


def test_concordance_with_heavy_ties_is_survivals():
    rows, risk = np.arange(60), DATA["risk"]
    cohort = Cohort(
        samples=rows, genes=rows[:1], expression=risk[:, None], time=DATA["years"] * 1.0, event=EVENT
    )
    tested, timeline = Tested.of(cohort, [Split(0, 0, rows[:0], rows)]), make_timeline(cohort, [1.5], np.inf)
    assert tested.summary(tested.concordance(risk))[:2] == pytest.approx(R["others"]["harrell"])
    scores = Scorer(cohort, timeline).score(rows, risk, np.full((60, len(timeline.grid)), 0.5))
    assert scores["uno_c_index"] == pytest.approx(R["others"]["uno"][0])
    observed = KaplanMeier.of_survival(cohort.time, EVENT).at(timeline.times).item()
    assert scores["calibration_gap_1.5"] == pytest.approx(0.5 - observed)


@pytest.mark.parametrize("name", [name for name in R if "cohorts" in name])
def test_pooling_is_metafors(name):
    theirs = {key: np.array(values) for key, values in R[name].items()}
    pooled = random_effects(theirs["values"], theirs["variances"])
    weighted = random_effects(theirs["values"], theirs["variances"], theirs["weights"])
    ours = {"estimate": pooled.estimate, "cautious": pooled.cautious, "weighted": weighted.estimate}
    for key, found in (ours | {"spread": pooled[2:]}).items():
        np.testing.assert_allclose(found, theirs[key], rtol=1e-5, atol=1e-7, err_msg=key)
