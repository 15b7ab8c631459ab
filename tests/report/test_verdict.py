"""The verdict and the sections behind it, for models whose worth was planted."""

import re
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_rgb
from scipy import stats

import gsmodels
from gsmodels.baselines.cox import ridge_cox
from gsmodels.calibration.prediction import Prediction
from gsmodels.data.simulate import simulate
from gsmodels.evaluation.crossval import cross_validate
from gsmodels.evaluation.external import evaluate_model
from gsmodels.evaluation.learners import Learner
from gsmodels.evaluation.leave_one_out import leave_one_cohort_out
from gsmodels.evaluation.reading import cohort_name
from gsmodels.evaluation.validation import validate
from gsmodels.report import style
from gsmodels.report.analyses import sections
from gsmodels.report.analyses.flow import design
from gsmodels.report.evidence import Evidence, holm
from gsmodels.report.folder import summary_text
from gsmodels.report.parts import Method, Plot, Table
from gsmodels.report.study import Study
from gsmodels.report.verdict import verdict
from gsmodels.training.fit import train_panels


@dataclass
class Gene:
    """The risk is one gene's value. In `patients`, gene 0 sets the hazard, and these curves are then true."""

    index: int

    def predict(self, patients, times):
        risk, times = patients.expression[:, self.index].astype(float) - 8, np.asarray(times, float)
        survival = np.exp(-np.exp(risk)[:, None] * times / 1000)
        groups = np.array(["low", "intermediate", "high"], object)[np.digitize(risk, [-0.43, 0.43])]
        return Prediction(patients.samples, risk, groups, times, survival, survival, survival)


def patients(count, effect, seed, factors=("age", "grade"), **constants):
    rng, cohort = np.random.default_rng(seed), simulate(count, 8, effect=0, seed=seed).cohort
    genes = rng.normal(size=(count, 8))
    time, end = 1000 * rng.exponential(np.exp(-effect * genes[:, 0])), rng.uniform(1000, 4000, count)
    columns = {"age": rng.normal(60, 9, count), "grade": rng.choice(["II", "III"], count).astype(object)}
    covariates = pd.DataFrame({name: columns[name] for name in factors}, range(count)).assign(**constants)
    outcomes = {"time": np.minimum(time, end), "event": time < end, "time_unit": "days"}
    return replace(cohort, expression=np.float32(genes + 8), covariates=covariates, **outcomes)


def parts(result, kind):
    return [part for section in sections(Study(result)).values() for part in section.all(kind)]


@pytest.fixture(scope="module")
def three():
    """The score works in one cohort of three. The others have one grade, or no age."""
    cohorts = {
        "a": patients(120, 1, 1),
        "b": patients(50, 0, 2, (), grade="IV"),
        "c": patients(50, 0, 3, ["grade"]),
    }
    cohorts["c"] = replace(cohorts["c"], time=cohorts["c"].time / 150, time_unit="months")
    return validate({"mine": Gene(0), "twin": Gene(0), "<b>": Gene(1)}, cohorts, adjust=["age", "grade"])


def test_the_headline_says_where_and_names_only_the_adjustments_made(three):
    said = verdict(three)
    assert (
        said.headline == "mine is prognostic in a, after adjustment for age and grade; not shown in b or c."
    )
    assert "mine adds to age and grade in a, and is not shown to add to grade in c:" in said.text()
    assert "age is missing for everyone in b and c; grade does not vary" in said.text()
    assert "twin is prognostic in a" in said.text()
    assert len(said.findings) == 5 and not any(re.search(r"\. ", line) for line in said.findings)


def test_one_quantity_has_one_value_and_one_interval(three):
    cells = {cell for table in parts(three, Table) for row in table.rows for cell in row}
    quoted = re.findall(r"[-+]?\d\.\d+ \(\S+ to \S+\)", summary_text(three))
    assert len(quoted) > 20 and set(quoted) <= cells
    pooled = three.hazard_ratios.query("cohort == 'pooled' and not adjusted").set_index("model")["c_index"]
    assert three.difference("mine", "<b>").value == pytest.approx(pooled["mine"] - pooled["<b>"])


def test_the_report_has_one_unit_of_time(three):
    plots = [plot for plot in parts(three, Plot) if plot.name.endswith("kaplan_meier")]
    assert {plot.draw().axes[0].get_xlabel() for plot in plots} == {"Years"} and len(plots) == 3
    cells = " ".join(cell for table in parts(three, Table) for row in table.rows for cell in row)
    assert set(re.findall("day|month|year", cells + verdict(three).text())) == {"year"}


@pytest.mark.parametrize("name", ["1-a-calibration", "1-a-roc", "1-a-decision_curves"])
def test_a_curve_is_not_hidden_by_its_twin(three, name):
    with style.house_style():
        figure = next(plot for plot in parts(three, Plot) if plot.name == name).draw()
        figure.legends.clear()
        figure.set_dpi(200)
        for text in list(figure.axes[0].texts):
            text.remove()
        (canvas := FigureCanvasAgg(figure)).draw()
    pixels = np.asarray(canvas.buffer_rgba())[:, : canvas.get_width_height()[0] // 3, :3] / 255
    first, second = ((np.abs(pixels - to_rgb(c)).max(axis=2) < 0.15).sum() for c in style.COLOURS[:2])
    assert 0.15 < first / (first + second) < 0.85


def test_a_result_prints_in_a_few_lines_and_shows_names_as_text(three, tmp_path):
    for result in three, three.evaluations["a"]:
        assert len(repr(result)) < 400 and "mine is prognostic in a" in repr(result)
        assert "<td" in result._repr_html_() and "&lt;b&gt;" in result._repr_html_()
    evaluate_model(Gene(0), patients(30, 1, 0), times=[365]).save(str(tmp_path / "out"))
    assert {"report.html", "metrics.csv"} <= {path.name for path in (tmp_path / "out").iterdir()}


def test_the_first_model_leads_though_another_is_better():
    said = verdict(validate({"mine": Gene(1), "pancancer": Gene(0)}, {"a": patients(120, 1, 1)}))
    assert said.headline == "mine is not shown to be prognostic in a."
    assert "mine is worse than pancancer" in said.text() and "pancancer is prognostic in a" in said.text()


@pytest.fixture(scope="module")
def fitted():
    return train_panels(patients(100, 1, 0), gsmodels.FitOptions(model="ridge-cox"), [None], held_out=True)[0]


def test_a_model_that_drops_out_is_named_and_not_called_adjusted(fitted):
    cohorts = {"a": patients(60, 1, 1, ["grade"]), "b": patients(60, 1, 2, (), age=60.0, grade="III")}
    said = verdict(validate({"mine": fitted}, cohorts, adjust=["age", "grade"]))
    assert said.headline == "mine is prognostic in b, without adjustment; not tested in a."
    assert "no result for mine in a (the model needs 'age', which the clinical table lacks)." in said.text()
    assert "adds to clinical factors could not be tested" in said.text()


def test_small_cohorts_can_show_together_what_none_shows_alone():
    cohorts = {f"c{seed}": patients(30, 0.45, seed) for seed in range(8)}
    assert verdict(validate({"mine": Gene(0)}, cohorts)).headline.startswith(
        "mine is prognostic in 8 cohorts taken together;"
    )


def test_a_score_that_runs_backwards_is_said_to():
    assert (
        "model is backwards in this cohort" in verdict(evaluate_model(Gene(0), patients(80, -1, 0))).headline
    )


def test_no_estimate_from_a_handful_of_patients_is_quoted():
    cohort, few = patients(150, 0.5, 4), patients(13, 5, 5)
    merged = {
        key: np.concatenate([getattr(cohort, key)[13:], getattr(few, key)])
        for key in ("expression", "time", "event")
    }
    cohort = replace(cohort, covariates=pd.DataFrame({"stage": [1.0] * 137 + [4.0] * 13}), **merged)
    found = validate({"mine": Gene(0)}, {"a": cohort, "tiny": patients(8, 3, 6)}, subgroups=["stage"])
    assert found.hazard_ratios.query("subgroup == 'stage=4'")["hr"].item() > 10
    said = verdict(found).text()
    assert max(map(float, re.findall(r"\d+\.\d+", said))) < 5
    assert re.search(r"mine in tiny \(\d events, too few to judge alone, though they count", said)


def on_genes(columns, train, seed):
    return ridge_cox(train.take_genes(np.array(columns)), seed)


@pytest.mark.parametrize(
    ("network", "simple", "headline", "comparison"),
    [
        (0, 1, "net is prognostic in this cohort.", "net is better than cox"),
        (1, 0, "net is not shown to be prognostic in this cohort.", "net is worse than cox"),
        (0, 0, "net is prognostic in this cohort.", "net is not clearly worse than cox"),
    ],
)
def test_a_cross_validation_follows_the_planted_truth(network, simple, headline, comparison):
    learners = [
        Learner("net", partial(on_genes, [network])),
        Learner("cox", partial(on_genes, [simple]), True),
    ]
    said = verdict(cross_validate(patients(200, 1, 0, ()), learners, baselines="none", repeats=1))
    assert said.headline == headline and comparison in said.text()


@pytest.mark.parametrize(("gene", "claim"), [(0, "mine adds to age"), (1, "mine is not shown to add to age")])
def test_covariates_and_adjustment_give_one_answer_and_only_like_models_are_compared(gene, claim):
    cohort = patients(250, 1, 0, ["age"])
    cohort = replace(cohort, time=cohort.time * np.exp(-(cohort.covariates["age"].to_numpy() - 60) / 9))
    atlas = Learner("pancancer", lambda *_: Gene(2), True, atlas=True)
    models = [Learner("mine", partial(on_genes, [gene])), atlas]
    plan = {"baselines": "none", "repeats": 1}
    inside = verdict(cross_validate(cohort, [*models, "clinical-cox"], **plan)).text()
    clinical, bare = cohort.covariates.set_axis(cohort.samples), replace(cohort, covariates=pd.DataFrame())
    outside = verdict(cross_validate(bare, models, adjust=["age"], clinical=clinical, **plan)).text()
    assert claim in inside and claim in outside
    assert "pancancer" not in inside and "than pancancer" in outside


def test_the_verdict_says_when_probabilities_do_not_hold():
    cohort = patients(200, 1, 0)
    assert "are more accurate" in verdict(evaluate_model(Gene(0), cohort)).text()
    said = verdict(evaluate_model(Gene(0), replace(cohort, time=cohort.time / 3), times=[365])).text()
    assert "don't hold in this cohort: at 12 months they are too high" in said


def test_holm_stops_at_the_first_test_that_fails():
    assert holm({"a": 0.012, "b": 0.016, "c": 0.03, "d": 0.04}) == ["a", "b"]
    assert holm({"a": 0.012, "b": 0.016, "c": 0.02, "d": 0.04}) == ["a", "b", "c", "d"]


@pytest.mark.parametrize(("models", "cohorts"), [(1, 1), (2, 1), (4, 5)])
def test_on_noise_any_claim_at_all_has_a_chance_of_one_in_twenty(models, cohorts):
    """Independent tests are the worst case. benchmarks/verdict_null.py runs whole evaluations."""
    z, claims = np.random.default_rng(0).normal(size=(3000, models, cohorts, 2)), 0
    blank = dict.fromkeys(["p_likelihood_ratio", "c_low", "c_high"], np.nan) | {
        "subgroup": "all",
        "adjusted_for": "age",
        "events": 50,
    }
    for ratios, p in zip(np.exp(z), 2 * stats.norm.sf(abs(z)), strict=True):
        rows = [
            blank | dict(zip(("model", "cohort", "adjusted"), key, strict=True)) | {"hr": hr, "p": p[key]}
            for key, hr in np.ndenumerate(ratios)
        ]
        evidence = Evidence(rows, 0, external=True)
        claims += bool(evidence.shown or evidence.backwards or evidence.reversed)
    assert 0.035 < claims / len(z) < 0.06


def test_a_panel_is_compared_with_a_baseline_of_its_size():
    others = [Learner(f"all{gene}", lambda *_: Gene(0), True) for gene in range(3)]
    small = Learner("small", lambda *_: Gene(1), True, panel_size=2)
    models = [Learner("net", lambda *_: Gene(0), panel_size=2), *others, small]
    said = verdict(cross_validate(patients(100, 1, 0, ()), models, baselines="none", repeats=1)).text()
    assert "of net, with 2 genes in the model" in said and "net is better than small" in said


def test_a_fitted_model_is_adjusted_for_its_covariates_and_one_that_nobody_has_is_named(fitted):
    said = verdict(evaluate_model(fitted, patients(80, 1, 1, ["age"], grade=None)))
    assert said.headline == "model is prognostic in this cohort, after adjustment for age."
    assert "grade is missing for everyone, so the model takes its average" in said.text()


def test_no_cohort_can_be_mistaken_for_the_pooled_rows():
    assert cohort_name({"expression": "pooled.tsv"}) == "pooled cohort"
    with pytest.raises(gsmodels.InputError, match="'pooled' is for the results of all"):
        validate({"mine": Gene(0)}, {"pooled": patients(30, 1, 0)})


def with_factors(cohort, **columns):
    return replace(cohort, covariates=pd.DataFrame(columns))


def test_without_a_likelihood_ratio_test_there_is_no_adjusted_result():
    noise = np.random.default_rng(0).normal(size=(10, 60))
    cohort = with_factors(patients(60, 0, 0), **{f"x{at}": column for at, column in enumerate(noise)})
    cohort = replace(cohort, event=np.arange(60) < 12)
    found = evaluate_model(Gene(0), cohort, adjust=list(cohort.covariates))
    assert found.hazard_ratios.query("adjusted")["hr"].isna().all()
    assert "after adjustment (12 events, too few to test a model of 11 terms)" in verdict(found).text()
    assert "adds to clinical factors could not be tested" in verdict(found).text()


def test_several_samples_of_a_patient_count_once():
    few, rows = replace(patients(14, 3, 0, ()), event=np.arange(14) < 7), np.arange(14).repeat(4)
    copied = {key: getattr(few, key)[rows] for key in ("expression", "time", "event")}
    found = evaluate_model(Gene(0), replace(patients(56, 0, 0, ()), groups=few.samples[rows], **copied))
    assert found.hazard_ratios[["patients", "events"]].to_numpy().tolist() == [[14, 7]]
    assert verdict(found).headline == "model is not tested in this cohort."
    assert "56 samples of 14 unrelated patients, 7 events" in design(Study(found))


@pytest.mark.parametrize(
    ("count", "limit"), [(2, " in these cohorts, though not shown to be so in others"), (5, "")]
)
def test_a_pooled_difference_holds_elsewhere_only_by_hartung_and_knapp(count, limit):
    found = validate({"mine": Gene(0), "noise": Gene(1)}, {f"c{s}": patients(80, 1, s) for s in range(count)})
    assert f"mine is better than noise{limit}: its pooled" in verdict(found).text()
    plain, cautious = (found.difference("mine", "noise", cautious=flag) for flag in (False, True))
    widening = stats.t.ppf(0.975, count - 1) / stats.norm.ppf(0.975)
    assert cautious.value == plain.value
    assert cautious.high - cautious.low > 0.999 * widening * (plain.high - plain.low)


def test_a_cohort_too_small_to_judge_is_said_to_be_pooled():
    small = replace(patients(40, 1, 2), event=np.arange(40) < 8)
    found = validate({"mine": Gene(0)}, {"a": patients(80, 1, 1), "b": small})
    assert found.hazard_ratios["cohorts"].iloc[-1] == 2
    assert "in b (8 events, too few to judge alone, though they count in the pooled" in verdict(found).text()


@pytest.mark.parametrize(
    ("alone", "given_age", "headline"),
    [
        (1, -1, "prognostic in this cohort, but its effect reverses after adjustment for age."),
        (-1, 1, "after adjustment for age; backwards in this cohort before adjustment, where"),
        (0, -1, "model is backwards in this cohort after adjustment for age, where"),
        (-2, -1, "model is backwards in this cohort, where"),
    ],
)
def test_an_effect_that_changes_sign_with_adjustment_is_said_to(alone, given_age, headline):
    cohort = patients(300, 0, 0)
    gene, other = cohort.expression[:, :2].T.astype(float) - 8
    age = (alone - given_age) * gene + other
    cohort = replace(cohort, time=cohort.time * np.exp(-given_age * gene - age))
    said = verdict(evaluate_model(Gene(0), with_factors(cohort, age=age), adjust=["age"]))
    assert headline in said.headline
    assert ("runs backwards after adjustment for age:" in said.text()) == (given_age < 0)


@pytest.mark.parametrize("kind", ["cross-validated", "left out", "external"])
def test_a_covariates_effect_does_not_pass_for_the_genes(kind):
    cohort = patients(300, 0, 0)
    cohort = replace(cohort, time=cohort.time * np.exp(-(cohort.covariates["age"].to_numpy() - 60) / 6))
    aged = replace(cohort, covariates=cohort.covariates[["age"]])
    plan = {"adjust": ["grade"], "baselines": "none"}
    first, second = np.split(np.arange(300), 2)
    if kind == "cross-validated":
        clinical = cohort.covariates.set_axis(cohort.samples)
        found = cross_validate(aged, ["ridge-cox"], repeats=1, clinical=clinical, **plan)
    elif kind == "left out":
        halves = {"a": cohort.take(first), "b": cohort.take(second)}
        found = leave_one_cohort_out(halves, ["ridge-cox"], covariates=["age"], **plan)
    else:
        model = gsmodels.fit(aged.take(first), gsmodels.FitOptions(model="ridge-cox"))
        found = evaluate_model(model, cohort.take(second), adjust=["grade"])
    assert verdict(found).headline.endswith("but not shown to add to grade and age.")


def test_the_verdict_counts_the_patients_left_after_adjustment():
    cohort = patients(200, 1, 0)
    age = cohort.covariates["age"]
    many, few = (
        verdict(
            evaluate_model(Gene(0), with_factors(cohort, age=age.where(age.index < kept)), adjust="age")
        ).text()
        for kept in (195, 60)
    )
    assert "who have every factor, only 60 of 200." in few and "every factor" not in many


def test_a_factor_that_could_not_be_adjusted_for_is_not_claimed():
    cohort, early = patients(100, 1, 0), np.arange(100) < 10
    cohort = replace(cohort, time=np.where(early, 0.5, cohort.time + 1), event=cohort.event & ~early)
    age = cohort.covariates["age"]
    cohort = with_factors(cohort, site=np.where(early, "v", "u"), age=age.where(early), size=age.mask(early))
    for adjust, why in [
        (["site"], "site does not vary among the patients compared."),
        (["age", "size"], "age and size are never recorded for the same patient."),
    ]:
        found = evaluate_model(Gene(0), cohort, adjust=adjust)
        assert verdict(found).headline == "model is prognostic in this cohort, without adjustment."
        assert f"Of the clinical factors, {why}" in verdict(found).findings
        assert found.hazard_ratios.query("adjusted")["hr"].isna().all()


def test_the_methods_name_the_strata_and_the_few_events_factor():
    cohort = patients(100, 1, 0)
    cohort = replace(cohort, strata=cohort.covariates["grade"], covariates=cohort.covariates[["age"]])
    found = cross_validate(cohort, [Learner("mine", partial(on_genes, [0]))], baselines="none", repeats=1)
    text = " ".join(method.text for method in parts(found, Method))
    assert "stratified by grade and fold" in text and "only patients of the same grade" in text
    assert "1 - (terms + 1) / events" in text


def test_a_model_that_does_not_record_its_patients_is_held_out_only_on_a_condition():
    model = gsmodels.fit(patients(100, 1, 0, ()), gsmodels.FitOptions(model="coxnet", panel_size=1))
    other = replace(patients(100, 1, 1, ()), samples=np.array([f"new{at}" for at in range(100)], object))
    known, unknown = (
        verdict(evaluate_model(replace(model, lists_patients=flag), other)).text() for flag in (True, False)
    )
    assert "held out only if none of these patients" in unknown and "held out only" not in known
    assert "with 1 gene in the model" in known
