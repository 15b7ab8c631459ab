"""`gsmodels explain`, against closed forms and finite differences."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import gsmodels
from gsmodels.fitted.explanation import explain
from gsmodels.output import unescape_cell
from gsmodels.report.waterfall import steps

FORMAT_1 = Path(__file__).parents[1] / "formats" / "1"


def read(path):
    return pd.read_csv(path, converters={"feature": unescape_cell})


@pytest.mark.parametrize("kind", ["clinical", "counts-panel", "ranks", "network"])
def test_contributions_add_up_to_the_risk(run, case, kind, tmp_path):
    made = case(kind)
    run("explain", made.home / "model", *made.files, "--out", tmp_path / "out.csv")
    table = read(tmp_path / "out.csv")
    assert list(table.columns) == ["sample", "feature", "contribution"]
    assert set(table["feature"]) == {"(baseline)", *made.model.schema.genes, *made.model.schema.covariates}
    totals = table.groupby("sample")["contribution"].sum()[made.new.samples]
    np.testing.assert_allclose(totals, made.model.predict(made.new).risk, atol=2e-5)


@pytest.mark.parametrize("name", ["gaenet", "gil-ranks", "sparse-nmtlr-paper"])
def test_format_1_networks_are_explained(name):
    model = gsmodels.load(FORMAT_1 / name)
    patients = gsmodels.read_patients(model.schema, FORMAT_1 / "expression.csv", FORMAT_1 / "clinical.csv")
    np.testing.assert_allclose(explain(model, patients).risk, model.predict(patients).risk, atol=2e-5)


def test_a_linear_model_and_its_formula_give_each_terms_closed_form(case):
    made = case("clinical")
    signature = gsmodels.load(made.folder)
    ours, theirs = (
        explain(model, made.new).table().set_index(["sample", "feature"])["contribution"].sort_index()
        for model in (made.model, signature)
    )
    pd.testing.assert_series_equal(ours, theirs, atol=1e-5)
    age = signature.formula.covariates.iloc[0]
    expected = age["coefficient"] * (made.new.covariates["age"][3] - age["center"])
    assert ours[made.new.samples[3], "age"] == pytest.approx(expected, abs=1e-5)


def test_a_networks_contributions_are_integrated_gradients(case):
    """The oracle walks the path in small steps through `predict`, moving one gene at a time.

    This barely trained network's risk rises in steep steps, where 16 points err by 18%.
    """
    made = case("network")
    model, tables, points = made.model, made.model.parts.genes, 30
    patient = made.new.take(np.array([5]))
    patient = replace(patient, covariates=patient.covariates.mask(np.ones((1, 2), bool)))
    change = np.clip(patient.expression[0], tables["low"], tables["high"]) - tables["centre"]
    shares = (np.arange(points) + 0.5)[:, None, None] / points
    many = patient.take(np.zeros(points * len(change), int))
    ahead, behind = (
        model.predict(replace(many, expression=np.concatenate(tables["centre"] + change * path))).risk
        for path in (shares + np.eye(len(change)) * step / points for step in (0.5, -0.5))
    )
    expected = (ahead - behind).reshape(points, -1).sum(axis=0)
    np.testing.assert_allclose(
        explain(model, patient).of_genes[0], expected, atol=0.05 * np.abs(expected).max()
    )


def test_the_saved_model_explains_as_the_command_does(case, tmp_path):
    import tensorflow as tf

    from gsmodels.serving.request import request_arrays

    made = case("network")
    loaded = tf.saved_model.load(str(gsmodels.export(made.model, tmp_path)))
    arrays = request_arrays(made.model.schema, made.new)
    served = loaded.signatures["explain"](**{name: tf.constant(x) for name, x in arrays.items()})
    ours = explain(made.model, made.new)
    np.testing.assert_allclose(served["attribution"], ours.of_genes, atol=1e-5)
    np.testing.assert_allclose(served["covariate_attribution"], ours.of_covariates, atol=1e-5)
    np.testing.assert_allclose(served["baseline"], ours.baseline, atol=1e-5)
    few = loaded.signatures["explain"](**{name: tf.constant(x[3:5]) for name, x in arrays.items()})
    np.testing.assert_allclose(few["attribution"], ours.of_genes[3:5], atol=1e-5)


def test_top_samples_and_plot(run, case, tmp_path):
    made, out = case("clinical"), tmp_path / "out.csv"
    command = "explain", made.home / "model", *made.files, "--out", out
    run(*command, "--top", 3, "--samples", "S210,S203", "--plot")
    table, whole = read(out), explain(made.model, made.new)
    assert table["sample"].tolist() == ["S210"] * 7 + ["S203"] * 7
    largest = whole.genes[np.argsort(-np.abs(whole.of_genes[9]))[:3]]
    assert table["feature"][:7].tolist() == ["(baseline)", "age", "site", *largest, "(other genes)"]
    assert table["contribution"][:7].sum() == pytest.approx(whole.risk[9], abs=1e-5)
    assert b"/Count 2" in out.with_suffix(".pdf").read_bytes()
    assert whole.baseline[9] + steps(whole, made.new, 9)[1].sum() == pytest.approx(whole.risk[9], abs=1e-5)

    run(*command, "--samples", "S210", "--plot", tmp_path / "one.svg")
    assert all(text in (tmp_path / "one.svg").read_text() for text in ("S210", "age = ", "90% interval"))
    assert "--samples" in run(*command, "--plot", tmp_path / "all.png", ok=False).stderr
    assert "'nobody'" in run(*command, "--samples", "nobody", ok=False).stderr
