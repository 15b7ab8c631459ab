"""`gsmodels signature`: its tables against `predict`, and what they do and don't say."""

import re
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import gsmodels
from gsmodels import InputError
from gsmodels.fitted.signature_of import signature_of
from gsmodels.output import unescape_cell
from gsmodels.report.nomogram import scales
from gsmodels.stats.concordance import harrell_c

LINEAR = ["log", "tpm", "zscore", "ranks", "counts", "counts-panel", "clinical", "sparse"]


def table(folder, name):
    return pd.read_csv(folder / f"{name}.csv", converters={"gene": unescape_cell})


def logged_by_hand(folder, genes, patient):
    values = patient[genes.index]
    if "rank_value" in genes:
        order = genes.assign(value=values).dropna(subset="value").sort_values(["value", "rank_value"])
        return pd.Series(np.sort(order["rank_value"]), order.index).reindex(genes.index)
    if "library_weight" in genes:
        weights = genes["library_weight"][values.notna()]
        values = values / ((weights * values).sum() / (weights * genes["library_count"]).sum())
    if "depth_root" in genes:
        roots = table(folder, "library_genes").set_index("gene")["root"]
        counts = patient[roots.index].dropna()
        values = values / (np.sqrt(counts).sum() / roots[counts.index].sum()) ** 2
    scale = genes["input_scale"].iloc[0]
    return values if scale == "log" else np.arcsinh(values) if scale == "zscore" else np.log2(1 + values)


def by_hand(folder, patients, row, time):
    """Risk, group and survival, following the folder's README with nothing but its tables."""
    genes = table(folder, "signature").set_index("gene")
    stratum = "all" if patients.strata is None else patients.strata[row]
    if (folder / "stratum_coefficients.csv").exists():
        own = table(folder, "stratum_coefficients").set_index(["stratum", "gene"])["coefficient"][stratum]
        genes["coefficient"] = own
    logged = logged_by_hand(folder, genes, pd.Series(patients.expression[row].astype(float), patients.genes))
    held = logged.fillna(genes["training_mean"]).clip(genes["low"], genes["high"])
    group = table(folder, "risk_groups").set_index("stratum").loc[stratum]
    risk = genes["coefficient"] @ (held - genes["center"]) + group["intercept"]
    for term in table(folder, "covariates").itertuples() if len(patients.covariates.columns) else ():
        value = patients.covariates[term.covariate][row]
        if pd.isna(term.level) and pd.notna(value):
            risk += term.coefficient * (np.clip(value, term.low, term.high) - term.center)
        elif value == term.level:
            risk += term.coefficient
    name = (
        "high"
        if risk > group["high_above"]
        else "intermediate"
        if risk > group["intermediate_above"]
        else "low"
    )
    baseline = table(folder, "baseline_survival").set_index(["stratum", "time"])["survival"][stratum, time]
    return risk, name, baseline ** np.exp(risk)


@pytest.mark.parametrize("kind", LINEAR)
def test_a_linear_formula_by_hand_is_the_model(case, kind):
    made = case(kind)
    assert "formula is exact" in made.said
    expected = replace(made.model, guard=False).predict(made.new, [365])
    risk, group, survival = zip(*(by_hand(made.folder, made.new, row, 365) for row in range(10)), strict=True)
    np.testing.assert_allclose(risk, expected.risk[:10], atol=2e-5)
    np.testing.assert_allclose(survival, expected.survival[:10, 0], atol=2e-5)
    assert list(group) == expected.risk_group[:10].tolist()

    opened = gsmodels.load(made.folder).predict(made.new, [365])
    shown = opened.in_distribution
    assert shown.mean() > 0.9
    np.testing.assert_allclose(opened.risk, expected.risk, atol=2e-5)
    np.testing.assert_allclose(opened.survival[shown], expected.survival[shown], atol=2e-5)


@pytest.mark.parametrize("kind", ["log", "ranks", "counts", "counts-panel", "sparse"])
def test_the_signature_file_alone_gives_the_risks_and_no_curves(run, case, kind, tmp_path):
    made = case(kind)
    copy = shutil.copy(made.folder / "signature.csv", tmp_path / "sent.csv")
    run("predict", copy, *made.files[:2], "--out", tmp_path / "out.csv")
    found = pd.read_csv(tmp_path / "out.csv")
    own_genes = replace(made.model.schema.match_genes(made.new), background=None)
    np.testing.assert_allclose(found["risk"], made.model.predict(own_genes).risk, atol=2e-5)
    assert list(found.columns) == ["sample", "risk", "risk_group"]
    assert found["risk_group"].isna().all()


def test_a_sparse_signature_lists_only_its_genes_and_checks_their_correlations(case):
    made = case("sparse")
    genes = table(made.folder, "signature")
    assert len(genes) <= 20
    assert (genes["coefficient"] != 0).all()
    assert set(table(made.folder, "checks")["gene"]) == set(genes["gene"])


@pytest.mark.parametrize("change", ["shifted", "uncorrelated", "one far value", "half missing"])
def test_the_folder_gives_no_curves_to_samples_unlike_the_training_patients(case, change):
    made = case("log")
    values = made.new.expression.copy()
    if change == "shifted":
        values -= 2
    elif change == "uncorrelated":
        values = np.random.default_rng(0).permuted(values, axis=0)
    elif change == "one far value":
        values[:, 9] = 25
    else:
        values[:, ::2] = np.nan
    prediction = gsmodels.load(made.folder).predict(replace(made.new, expression=values))
    assert np.isnan(prediction.survival).all(axis=1).mean() > 0.8
    assert np.isfinite(prediction.risk).all()


def test_a_networks_formula_is_a_close_linear_score_with_its_figures_stated(case):
    made = case("network")
    about = table(made.folder, "about").set_index("item")["value"]
    ours, theirs = (model.predict(made.new).risk for model in (gsmodels.load(made.folder), made.model))
    within = made.new.stratum_codes == 0
    assert np.corrcoef(ours[within], theirs[within])[0, 1] == pytest.approx(
        float(about["correlation"]), abs=0.03
    )
    outcomes = made.new.time, made.new.event
    assert harrell_c(*outcomes, ours) == pytest.approx(harrell_c(*outcomes, theirs), abs=0.02)
    for text in (made.said, (made.folder / "README.md").read_text()):
        assert all(
            f"{min(float(about[item]), 0.999):.3f}" in text for item in ("correlation", "c_linear", "c_model")
        )
        assert "exact" not in text and "1.000" not in text and "approximates the model" in text
    assert by_hand(made.folder, made.new, 3, 365)[0] == pytest.approx(ours[3], abs=1e-5)


def test_a_strong_interaction_is_refused(run, tmp_path):
    cohort = gsmodels.simulate(400, 12, planted=1, effect=0.3, interaction=1.5).cohort
    gsmodels.fit(cohort, gsmodels.FitOptions(prior="none")).save(tmp_path / "model")
    said = run("signature", tmp_path / "model", "--out", tmp_path / "formula", ok=False).stderr
    assert float(re.search(r"correlates with it at (\S+),", said)[1]) < 0.6
    assert not (tmp_path / "formula").exists()


def test_a_recalibrated_models_formula_is_that_of_the_new_platform(case):
    for kind, tolerance in ("log", 1e-4), ("network", 0.25):
        made = case(kind)
        other = replace(made.new, expression=made.new.expression / 2 + 1)
        model = gsmodels.recalibrate(made.model, other)
        difference = signature_of(model).predict(other).risk - model.predict(other).risk
        assert np.abs(difference).mean() < tolerance


def test_the_worked_example_is_what_predict_gives(case):
    made = case("clinical")
    example = pd.read_csv(made.folder / "example.csv", converters={"term": unescape_cell}, index_col="term")
    patient = replace(
        made.new.take(np.array([0])),
        expression=example["value"][made.new.genes].to_numpy(np.float32)[None],
        covariates=pd.DataFrame(
            {"age": [float(example["value"]["age"])], "site": [example["value"]["site"]]}
        ),
        strata=pd.Series([example["value"]["centre"]], name="centre"),
    )
    expected, guide = made.model.predict(patient), (made.folder / "README.md").read_text()
    assert example["contribution"].sum() == pytest.approx(expected.risk[0], abs=2e-5)
    assert f"= {expected.survival[0, 0]:.3f} |" in guide
    assert not re.search(r"(?<!\\)<", guide)


def test_reading_the_nomogram_gives_the_risk_and_survival(case):
    made = case("counts-panel")
    signature = gsmodels.load(made.folder)
    lines = {line.name: line for line in scales(signature.formula, signature.formula.curves)}

    def read(name, value, inverse=False):
        ends = np.array(lines[name].labels, dtype=float)[[0, -1]], lines[name].ticks[[0, -1]]
        return np.polyval(np.polyfit(*ends[:: -1 if inverse else 1], 1), value)

    held = np.log2(1 + signature.schema.conform(made.new).expression[5]).clip(
        *signature.table[["low", "high"]].to_numpy().T
    )
    total = sum(read(gene, value) for gene, value in zip(signature.schema.genes, held, strict=True))
    place, expected = read("Total points", total), made.model.predict(made.new, [1095])
    assert read("Risk", place, inverse=True) == pytest.approx(expected.risk[5], abs=0.01)
    survival = lines["Survival at 1095 days"]
    order = np.argsort(survival.ticks)
    found = np.interp(place, survival.ticks[order], np.array(survival.labels, dtype=float)[order])
    assert found == pytest.approx(expected.survival[5, 0], abs=0.02)


def test_the_folder_holds_nothing_of_any_one_patient(case):
    made = case("clinical")
    text = " ".join(path.read_text() for path in made.folder.iterdir() if path.suffix != ".pdf")
    assert not set(re.findall(r"\w+", text)) & set(made.train.samples)
    assert not any(sketch["codes"][:20] in text for sketch in made.model.known[-1].to_json()["sketches"])
    times = set(table(made.folder, "baseline_survival")["time"]) - set(made.model.default_times)
    assert all(time % 25 == 0 for time in times)


def test_its_training_patients_are_not_scored_as_held_out(run, case, write_cohort, tmp_path):
    made = case("log")
    copy = shutil.copy(made.folder / "signature.csv", tmp_path / "sent.csv")
    options = "--no-report", "--overwrite", "--out", tmp_path / "scores"
    renamed = replace(made.train, samples=made.train.samples + "x")
    part = write_cohort(renamed.take(np.arange(60)), tmp_path / "part")
    assert (
        "was trained on" in run("evaluate", made.folder / "signature.csv", *part, *options, ok=False).stderr
    )
    whole = write_cohort(renamed, tmp_path / "whole")
    assert "was trained on" in run("evaluate", copy, *whole, *options, ok=False).stderr
    assert "held out only if" in run("evaluate", copy, *part, *options).stderr


def test_a_cohort_that_was_given_the_training_means_is_not_taken_for_the_training_cohort(case, tmp_path):
    made = case("log")
    (record,) = gsmodels.load(shutil.copy(made.folder / "signature.csv", tmp_path / "sent.csv")).known
    new, train = np.nan_to_num(made.new.expression[2:]), made.train.expression
    corrected = (new - new.mean(axis=0)) / new.std(axis=0) * train.std(axis=0) + train.mean(axis=0)
    assert not record.recognise(replace(made.new.take(np.arange(2, 100)), expression=corrected)).any()
    assert record.recognise(made.train).all()


def test_options_that_would_be_ignored_and_damaged_folders_are_refused(run, case, tmp_path):
    made, out = case("clinical"), ("--out", tmp_path / "out")
    model = made.home / "model"
    assert "--scale" in run("signature", model, "--scale", "log", *out, ok=False).stderr
    assert "outside the training follow-up" in run("signature", model, "--times", 1e6, *out, ok=False).stderr
    assert "without curves" in run("signature", made.folder / "signature.csv", *out, ok=False).stderr
    assert "--overwrite" in run("signature", model, "--out", made.folder, ok=False).stderr
    copy = shutil.copytree(made.folder, tmp_path / "copy")
    assert "terms alone" in run("predict", copy / "signature.csv", *made.files[:2], *out).stderr
    (copy / "covariates.csv").unlink()
    assert "covariates.csv is missing" in run("predict", copy, *made.files, *out, ok=False).stderr


def test_an_estimator_can_lift_a_formulas_guard(case):
    made = case("log")
    shifted = pd.DataFrame(made.new.expression - 2, columns=made.new.genes)
    for guard in True, False:
        curves = gsmodels.Pretrained(made.folder, guard=guard).predict_survival_function(shifted, True)
        assert (np.isnan(curves).all(axis=1).mean() > 0.8) == guard


def test_a_formula_written_from_python_finds_its_model_and_ignores_a_changed_table(case, tmp_path):
    made = case("log")
    signature = gsmodels.load(made.home / "model").signature()
    changed = signature.table
    changed["coefficient"] *= 2
    gsmodels.write_signature(signature, tmp_path / "formula")
    formula = gsmodels.load(tmp_path / "formula")
    np.testing.assert_allclose(formula.predict(made.new).risk, made.model.predict(made.new).risk, atol=2e-5)
    gsmodels.write_signature(formula, tmp_path / "again")
    with pytest.raises(InputError, match="was trained on"):
        gsmodels.evaluate_model(formula, made.train.take(np.arange(60)))


@pytest.mark.parametrize("pooled", [False, True])
def test_a_copied_formula_knows_every_cohort_behind_it(case, tmp_path, pooled):
    made = case("log")
    first, second = made.train.take(np.arange(100)), made.train.take(np.arange(100, 200))
    second = replace(second, expression=second.expression / 2 + 1)
    if pooled:
        model = gsmodels.fit_cohorts({"a": first, "b": second}, gsmodels.FitOptions("ridge-cox"))
    else:
        model = gsmodels.recalibrate(gsmodels.fit(first, "ridge-cox"), second)
    gsmodels.write_signature(model, tmp_path / "formula")
    records = gsmodels.load(tmp_path / "formula").known
    found = [any(record.recognise(each).all() for record in records) for each in (first, second, made.new)]
    assert found == [True, True, False]
