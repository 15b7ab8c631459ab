"""Models on several cohorts, against lifelines and planted truth. None of this needs Keras."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter
from scipy import stats

from gsmodels.baselines.cox import ridge_cox
from gsmodels.data.simulate import simulate
from gsmodels.errors import InputError
from gsmodels.evaluation.crossval import cross_validate
from gsmodels.evaluation.external import evaluate_model
from gsmodels.evaluation.learners import Learner
from gsmodels.evaluation.validation import validate
from gsmodels.overlap.known_patients import KnownPatients
from gsmodels.report.folder import write_validation
from gsmodels.report.verdict import verdict
from gsmodels.stats.meta_analysis import random_effects
from gsmodels.stats.regression import CoxRegression


def fitted_on(train, genes):
    """Ridge Cox on some genes, with a record of its training patients."""
    panel = replace(train.take_genes(np.isin(train.genes, genes).nonzero()[0]), covariates=pd.DataFrame())
    return replace(ridge_cox(panel), known=(KnownPatients.learn(train),))


@pytest.fixture(scope="module")
def truth():
    truth, rng = simulate(800, 60, planted=4), np.random.default_rng(0)
    age = (60 + 5 * truth.risk + rng.normal(0, 9, 800)).round()
    age[::17] = np.nan
    grade = np.array(["I", "II", "III"], dtype=object)[
        np.digitize(truth.risk + rng.normal(size=800), [-1, 1])
    ]
    covariates = pd.DataFrame({"age": age, "grade": grade, "oracle": truth.risk})
    return replace(
        truth, cohort=replace(truth.cohort, covariates=covariates, time=truth.cohort.time // 20 * 20)
    )


@pytest.fixture(scope="module")
def parts(truth):
    train, *others = (truth.cohort.take(rows) for rows in np.split(np.arange(800), [300, 500, 650]))
    return train, dict(zip("abc", others, strict=True))


@pytest.fixture(scope="module")
def models(truth, parts):
    noise = np.setdiff1d(truth.cohort.genes, truth.planted)[:4]
    return {"good": fitted_on(parts[0], truth.planted[0]), "noise": fitted_on(parts[0], noise)}


@pytest.fixture(scope="module")
def validation(parts, models):
    a, b, c = parts[1].values()
    cohorts = {
        "a": a,
        "b <i>": replace(b, covariates=b.covariates[["grade"]], time=b.time / 7, time_unit="weeks"),
        "c": replace(c, covariates=pd.DataFrame(), time=c.time / 4),
    }
    return validate(models, cohorts, adjust=["age", "grade"], subgroups=["grade"], times=[365])


def frame(model, cohort):
    risk = model.predict(cohort, [1]).risk.astype(float)
    return cohort.covariates.assign(risk=risk / risk.std(ddof=1), time=cohort.time, event=cohort.event)


def cox(table, formula, **options):
    return CoxPHFitter().fit(table, "time", "event", formula=formula, **options)


def ratio_of(fit):
    columns = ["exp(coef)", "exp(coef) lower 95%", "exp(coef) upper 95%", "p"]
    return pytest.approx(fit.summary.loc["risk", columns].tolist(), rel=2e-3)


def test_hazard_ratios_and_tests_agree_with_lifelines(validation, parts, models):
    rows = validation.hazard_ratios.query("model == 'good' and cohort == 'a'").set_index(
        ["subgroup", "adjusted"]
    )
    table, ratio = frame(models["good"], parts[1]["a"]), ["hr", "low", "high", "p"]
    assert rows.loc[("all", False), ratio].tolist() == ratio_of(cox(table, "risk"))
    assert rows.loc[("grade=II", False), ratio].tolist() == ratio_of(
        cox(table.query("grade == 'II'"), "risk")
    )

    complete, adjusted = table.dropna(), rows.loc["all", True]
    both, clinical = cox(complete, "age + grade + risk"), cox(complete, "age + grade")
    assert adjusted[ratio].tolist() == ratio_of(both) and adjusted["patients"] == len(complete)
    chi_square = 2 * (both.log_likelihood_ - clinical.log_likelihood_) * (1 - 5 / complete["event"].sum())
    assert adjusted["p_likelihood_ratio"] == pytest.approx(stats.chi2.sf(chi_square, 1), rel=1e-3)
    assert adjusted["c_added"] == pytest.approx(
        both.concordance_index_ - clinical.concordance_index_, abs=1e-4
    )
    variables = np.c_[pd.get_dummies(complete["grade"]), complete[["age", "risk"]]]
    outcomes = complete["time"].to_numpy(), complete["event"].to_numpy(), np.zeros(len(complete), int)
    expected = CoxRegression(*outcomes).fit(variables).proportional_hazards().p
    assert adjusted["p_proportional_hazards"] == pytest.approx(expected, rel=1e-3)

    table = table.assign(
        two=table.eval("risk * (grade == 'II')"), three=table.eval("risk * (grade == 'III')")
    )
    fits = [
        cox(table, formula, strata=["grade"]).log_likelihood_ for formula in ("risk", "risk + two + three")
    ]
    expected = stats.chi2.sf(2 * (fits[1] - fits[0]) * (1 - 4 / table["event"].sum()), 2)
    assert rows.loc[("grade=I", False), "p_interaction"] == pytest.approx(expected, rel=1e-3)


def test_a_cohort_is_adjusted_for_what_it_has(validation):
    rows = validation.hazard_ratios.query("model == 'good' and subgroup == 'all' and adjusted")
    assert rows["cohort"].tolist() == ["a", "b <i>", "pooled"]
    assert rows["lacks"].tolist() == ["", "age", "age"]
    pooled = random_effects(np.log(rows["hr"].to_numpy()[:2]), rows["se"].to_numpy()[:2] ** 2)
    assert rows[["hr", "low", "high"]].iloc[-1].tolist() == pytest.approx(pooled.estimate.exp()[:3])
    assert validation.difference("good", "noise").low > 0.1


def test_the_verdict_rests_on_the_adjusted_result(parts, models):
    said = verdict(evaluate_model(models["good"], parts[1]["a"], adjust=["oracle"]))
    assert said.headline == "model is prognostic in this cohort, but not shown to add to oracle."
    with pytest.raises(InputError, match="--adjust names 'stage'"):
        validate(models, parts[1], adjust=["stage"])


def test_curves_that_do_not_carry_over_are_recalibrated_out_of_fold(validation):
    shortened = validation.evaluations["c"]
    assert shortened.estimates["good"]["calibration_gap_365"].low > 0.15
    assert abs(shortened.recalibrated.estimates["good"]["calibration_gap_365"].value) < 0.04
    assert shortened.recalibrated.difference("good", "kaplan-meier", "integrated_brier").high < 0
    assert abs(validation.evaluations["b <i>"].estimates["good"]["calibration_gap_365"].value) < 0.08


def test_only_the_planted_panel_beats_random_gene_sets(validation):
    p = pd.concat(one.extras["random_sets"] for one in validation.evaluations.values()).groupby("model")["p"]
    assert p.max()["good"] < 0.01 and p.min()["noise"] > 0.1


def test_without_the_models_groups_the_cohorts_own_thirds_are_used(parts, models):
    cohort = parts[1]["a"]
    evaluation = evaluate_model(
        models["good"], replace(cohort, expression=cohort.expression / 2), harmonize=True
    )
    assert evaluation.own_thirds("model") and set(evaluation.predictions["risk_group"]) == {""}
    table = frame(models["good"], cohort).assign(
        third=pd.qcut(evaluation.predictions["risk"], 3, labels=False)
    )
    expected = cox(table.query("third != 1").eval("risk = third / 2"), "risk")
    assert list(evaluation.estimates["model"]["hazard_ratio"]) == ratio_of(expected)


def test_no_patient_counts_twice_or_for_a_model_that_saw_them(truth, parts, models):
    train, cohorts = parts
    again = replace(truth.cohort.take(np.arange(450, 650)), samples=train.samples[:200])
    found = validate(models, {"train": train, "a": cohorts["a"], "again": again})
    assert {name: len(one.cohort) for name, one in found.evaluations.items()} == {"a": 200, "again": 150}
    assert found.notes[0].startswith("good was not scored in train")
    with pytest.raises(InputError, match="good can't be scored"):
        validate(models, train)


def test_an_interaction_and_a_fading_effect_are_found(truth, models):
    cohort, rng = truth.cohort.take(np.arange(300, 800)), np.random.default_rng(1)
    mixed = np.where(np.arange(500) % 2, np.arange(500), rng.permutation(500))
    arms = pd.DataFrame({"arm": np.arange(500) % 2.0})
    split = replace(cohort, time=cohort.time[mixed], event=cohort.event[mixed], covariates=arms)
    assert (
        "differs between subgroups"
        in verdict(evaluate_model(models["good"], split, subgroups=["arm"])).text()
    )
    late = np.flatnonzero(cohort.time > 300)
    order = np.arange(500)
    order[late] = rng.permutation(late)
    fading = replace(cohort, time=cohort.time[order], event=cohort.event[order])
    assert "changes with time" in verdict(evaluate_model(models["good"], fading)).text()


def test_cross_validation_adjusts_for_columns_that_no_model_sees(truth):
    cohort = truth.cohort.take(np.arange(300))
    clinical, bare = (
        cohort.covariates.set_axis(cohort.samples)[::-1],
        replace(cohort, covariates=pd.DataFrame()),
    )
    mine = Learner("mine", lambda train, seed: replace(fitted_on(train, truth.planted[0]), prior_share=0.25))
    plan = {"baselines": "none", "folds": 3, "repeats": 1, "adjust": ["grade"], "subgroups": ["age"]}
    evaluation = cross_validate(bare, [mine], clinical=clinical, **plan)
    table = evaluation.predictions.join(
        clinical.assign(time=cohort.time[::-1], event=cohort.event[::-1]), "sample"
    )
    table["risk"] /= table.groupby("fold")["risk"].transform("std")
    rows = evaluation.hazard_ratios.query("adjusted")
    assert rows["hr"].iloc[0] == pytest.approx(
        cox(table.drop(columns="age"), "grade + risk", strata=["fold"]).hazard_ratios_["risk"], rel=1e-3
    )
    assert rows["subgroup"].tolist() == ["all", "age<=60", "age>60"]
    assert evaluation.results.table()["prior_share"].item() == 0.25


def test_the_folder_has_every_cohorts_tables_and_figures(validation, tmp_path):
    write_validation(validation, tmp_path / "out")
    table = pd.read_csv(tmp_path / "out/hazard_ratios.csv")
    assert list(table)[:8] == ["model", "cohort", "subgroup", "adjusted", "hr", "low", "high", "p"]
    assert list(pd.read_csv(tmp_path / "out/cohorts.csv")) == ["Characteristic", "a", "b <i>", "c"]
    assert pd.read_csv(tmp_path / "out/predictions.csv").groupby(["model", "cohort"]).size().sum() == 1000
    figures = {path.stem for path in tmp_path.glob("out/figures/*.pdf")}
    assert {"forest", "subgroups", "2-b-i-kaplan_meier", "3-c-recalibration", "1-a-heat_map"} <= figures
    page = (tmp_path / "out/report.html").read_text()
    assert "<i>" not in page and ">nan<" not in page and "not recorded" in page
