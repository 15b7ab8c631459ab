"""The table of hazard ratios on awkward cohorts, and its agreement with the other tables."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter

from gsmodels.data.simulate import simulate
from gsmodels.evaluation.external import whole_cohort
from gsmodels.evaluation.splits import make_splits
from gsmodels.scoring.factors import Factors
from gsmodels.scoring.heldout import HeldOut
from gsmodels.scoring.pooled import PooledScores
from gsmodels.scoring.records import Results
from gsmodels.scoring.scores import Scores
from gsmodels.scoring.timeline import make_timeline

TRUTH = simulate(240, 10, planted=2)


def scored(cohort, risks, splits=None, name="cohort", **factors):
    splits, timeline = splits or whole_cohort(cohort), make_timeline(cohort, None, np.inf)
    curves = np.full((len(cohort), len(timeline.grid)), np.nan)
    held_out = {
        model: [HeldOut(risk[s.test], 0 * s.test, curves[s.test]) for s in splits]
        for model, risk in risks.items()
    }
    return Scores(
        cohort, splits, timeline, Results(held_out), name=name, factors=Factors.of(cohort, **factors)
    )


def with_columns(cohort, **columns):
    return replace(cohort, covariates=pd.DataFrame(columns, index=range(len(cohort))))


def test_a_category_in_no_risk_set_changes_nothing():
    stage = np.array(["I", "II"] * 120, dtype=object)
    first = np.arange(240) == 0
    cohort = replace(TRUTH.cohort, time=TRUTH.cohort.time * ~first, event=TRUTH.cohort.event & ~first)
    plain, rare = (
        scored(with_columns(cohort, stage=each), {"m": TRUTH.risk}, adjust="stage").hazard_ratios
        for each in (stage, np.where(first, "IV", stage))
    )
    assert rare["low"].min() > 1
    pd.testing.assert_frame_equal(plain, rare)


def test_only_factors_that_vary_are_named_and_a_missing_estimate_has_its_reason():
    cohort = with_columns(TRUTH.cohort, grade="IV", score=TRUTH.risk)
    found = scored(cohort, {"m": TRUTH.risk}, adjust=["grade", "score"])
    row = found.hazard_ratios.iloc[-1]
    assert (row["adjusted_for"], row["lacks"]) == ("score", "grade")
    assert np.isnan(row["hr"]) and "same clinical factors" in row["reason"]
    assert "the same grade in every patient" in found.factors.notes()[0]
    assert not scored(cohort, {"m": TRUTH.risk}, adjust="grade").hazard_ratios["adjusted"].any()
    assert (
        "infinite"
        in scored(cohort, {"m": -cohort.time - np.arange(240) / 999 + cohort.event / 2})
        .hazard_ratios["reason"]
        .item()
    )


def test_a_grouped_cohorts_standard_error_is_the_robust_one():
    rows = np.r_[0:60, 0:60, 0:30]
    risk = np.random.default_rng(0).normal(size=60)[rows] + np.linspace(0, 1, 150)
    # lifelines' robust variance needs distinct times.
    cohort = replace(
        TRUTH.cohort.take(rows), groups=rows, time=TRUTH.cohort.time[rows] + np.arange(150) / 999
    )
    row = scored(cohort, {"m": risk}).hazard_ratios.iloc[0]
    table = pd.DataFrame({"t": cohort.time, "e": cohort.event, "x": risk / risk.std(ddof=1), "g": rows})
    robust = CoxPHFitter().fit(table, "t", "e", cluster_col="g").summary.iloc[0]
    assert row["se"] == pytest.approx(robust["se(coef)"], rel=1e-3) and row["p"] >= robust["p"]


def test_a_fading_effect_is_seen_through_folds_and_strata():
    rng = np.random.default_rng(0)
    cohort, risk = simulate(400, 5).cohort, rng.normal(size=400)
    early = rng.exponential(1000 * np.exp(-1.3 * risk))
    time = np.where(early < 500, early, 500 + rng.exponential(1000, 400))
    cohort = replace(cohort, time=time, strata=pd.Series(rng.choice(list("abc"), 400)))
    table = scored(cohort, {"m": risk}, make_splits(cohort)).hazard_ratios
    assert table["p_proportional_hazards"].item() < 1e-4


@pytest.mark.parametrize("folds", [False, True])
def test_a_c_index_has_one_value_and_one_interval(folds):
    cohort = replace(TRUTH.cohort, strata=pd.Series(["a", "b"] * 120, name="site"))
    found = scored(cohort, {"m": TRUTH.risk}, make_splits(cohort) if folds else None, subgroups="site")
    metrics = found.metrics.set_index("metric").loc[["c_index", "c_index[a]", "c_index[b]"]]
    np.testing.assert_allclose(
        found.hazard_ratios[["c_index", "c_low", "c_high"]], metrics[["value", "low", "high"]]
    )


def test_pooled_c_indices_differ_by_their_pooled_difference():
    other, parts = TRUTH.risk + np.random.default_rng(0).normal(size=240), np.split(np.arange(240), [30, 90])
    pooled = PooledScores(
        {
            name: scored(TRUTH.cohort.take(rows), {"m": TRUTH.risk[rows], "n": other[rows]}, name=name)
            for name, rows in zip("abc", parts, strict=True)
        }
    )
    first, second = pooled.hazard_ratios.query("cohort == 'pooled'")["c_index"]
    assert pooled.difference("m", "n").value == pytest.approx(first - second)
