"""A table of genes and coefficients from a paper, and the pretrained signature, as models."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import gsmodels
from gsmodels.reference.gene_sets import shipped_gene_sets

TRUTH = gsmodels.simulate(160, 120, planted=3, effect=0.8, seed=1)
NAMES = dict(zip(TRUTH.planted[0], ["TP53", "ERBB2", "EGFR"], strict=True))
OTHERS = zip(TRUTH.cohort.genes, shipped_gene_sets()[0].genes, strict=False)
COHORT = replace(TRUTH.cohort, genes=np.array([NAMES.get(*names) for names in OTHERS], dtype=object))
LOGS = pd.DataFrame(COHORT.expression, columns=COHORT.genes)
RISK = LOGS[["TP53", "ERBB2", "EGFR"]].to_numpy() @ [0.8, -0.7, 0.9]
PLAIN = "gene,coefficient\nTP53,0.8\nERBB2,-0.7\nEGFR,0.9\n"


@pytest.fixture(scope="module")
def files(write_cohort, tmp_path_factory):
    return write_cohort(COHORT, tmp_path_factory.mktemp("cohort"))


@pytest.fixture
def paper(tmp_path):
    (tmp_path / "paper.csv").write_text(PLAIN)
    return tmp_path / "paper.csv"


@pytest.fixture
def risks(run, files, paper, tmp_path):
    def predict(text, *options, data=files[:2], ok=True):
        paper.write_text(text, encoding="utf-8")
        result = run("predict", paper, *data, *options, "--out", tmp_path / "out.csv", ok=ok)
        return pd.read_csv(tmp_path / "out.csv")["risk"] if ok else result.stderr

    return predict


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        "\ufeffGene symbol;Name;Coef\r\ntp53;p53;0,8\r\nHER2;neu;\u22120,7\r\nEGFR;;0,9\r\n",
        "beta\tgene\tHR\n0.8\tENSG00000141510.18\t2.2\n-0.7\tENSG00000141736\t0.5\n0.9\tENSG00000146648\t2.5\n",
        "entrez_id,coefficient\n7157,0.8\n2064,-0.7\n1956,0.9\n",
        "TP53 0.8\nERBB2 -0.7\nEGFR 0.9\n",
        '"","s1"\n"(Intercept)",.\n"TP53",0.8\n"MYC",.\n"ERBB2",-0.7\n"EGFR",0.9\n',
    ],
)
def test_any_spelling_of_a_table_gives_its_sum(risks, text):
    np.testing.assert_allclose(risks(text), RISK, atol=1e-5)


def test_values_are_held_between_low_and_high_and_centred(risks):
    found = risks("gene,coefficient,center,low,high\nTP53,2,8,7.5,9\nEGFR,-1,,,8\n")
    np.testing.assert_allclose(
        found, 2 * (LOGS["TP53"].clip(7.5, 9) - 8) - LOGS["EGFR"].clip(None, 8), atol=1e-5
    )


def test_unlogged_values_are_logged_and_counts_taken_per_million(risks, write_cohort, tmp_path):
    def data(values):
        return write_cohort(replace(COHORT, expression=values), tmp_path / "data")[:2]

    linear = np.exp2(COHORT.expression.astype(float)) - 1
    np.testing.assert_allclose(risks(PLAIN, data=data(linear)), RISK, atol=1e-4)
    counts = pd.DataFrame(linear.round() * np.arange(1, 161)[:, None], columns=COHORT.genes)
    per_million = np.log2(1 + 1e6 * counts[["TP53", "ERBB2", "EGFR"]].div(counts.sum(axis=1), axis=0))
    np.testing.assert_allclose(
        risks(PLAIN, data=data(counts.to_numpy())), per_million @ [0.8, -0.7, 0.9], atol=1e-4
    )
    assert "cannot be logged" in risks(PLAIN, "--scale", "log", data=data(linear), ok=False)


def test_a_gap_without_a_center_is_refused_and_with_one_adds_nothing(risks, write_cohort, tmp_path):
    values = LOGS.copy()
    values.loc[4, "EGFR"] = np.nan
    data = write_cohort(replace(COHORT, expression=values.to_numpy()), tmp_path / "data")[:2]
    assert "'EGFR' has no value for 1 sample ('S5')" in risks(PLAIN, data=data, ok=False)
    found = risks("gene,coefficient,center\nTP53,1,8\nEGFR,1,8\n", data=data)
    assert found[4] == pytest.approx(LOGS["TP53"][4] - 8, abs=1e-5)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("gene,HR\nTP53,2.2\nEGFR,0.5\n", "logarithm of a hazard ratio"),
        ("gene,coefficient\nTP53,0.8\nEGFR,\n", "line 3, column 'coefficient'"),
        ("gene,coefficient\nTP53,0.8\nEGFR,inf\n", "not a finite number"),
        ("gene,coefficient\nTP53,0.8\ntp53,0.1\n", "listed twice"),
        ("gene,coef,beta\nTP53,0.8,1\nEGFR,0.1,2\n", "several columns"),
        ("gene,coefficient\nTP53,0\nEGFR,0\n", "other than 0"),
        ("gene,coefficient,low,high\nTP53,0.8,1.49,3.32\nEGFR,-0.2,0.61,1.1\n", "confidence limits"),
        ("gene,coefficient,low,high\nTP53,0.8,9,7\n", "low is above high"),
        ("gene,coefficient,input_scale\nTP53,0.8,counts\n", "how counts are logged"),
        ("gene,coefficient\nTP53,0.1\nMKI67,0.8\n", "under half of its weight"),
    ],
)
def test_a_table_that_could_mislead_is_refused(risks, text, message):
    assert message in risks(text, ok=False)


def test_harmonizing_applies_the_coefficients_to_z_scores(risks, write_cohort, tmp_path):
    data = write_cohort(replace(COHORT, expression=COHORT.expression / 3 - 1), tmp_path / "data")[:2]
    scores = ((LOGS - LOGS.mean()) / LOGS.std(ddof=0))[["TP53", "ERBB2", "EGFR"]] @ [0.8, -0.7, 0.9]
    assert np.abs(risks(PLAIN, "--harmonize", data=data) - scores).median() < 0.03
    assert "no survival at --times" in risks(PLAIN, "--harmonize", "--times", 365, ok=False)
    assert "no survival at --times" in risks(PLAIN, "--times", 365, ok=False)


def test_harmonizing_a_fitted_model_restores_its_risks_and_gives_no_curves(run, case, write_cohort, tmp_path):
    made = case("clinical")
    other = write_cohort(replace(made.new, expression=np.exp2(made.new.expression / 2 + 3)), tmp_path)
    run("predict", made.home / "model", *other, "--harmonize", "--out", tmp_path / "out.csv")
    found = pd.read_csv(tmp_path / "out.csv")
    assert np.corrcoef(found["risk"], made.model.predict(made.new).risk)[0, 1] > 0.98
    assert found.filter(regex="survival|group").isna().all(axis=None)


def test_predicting_imports_no_tensorflow(files, paper, tmp_path):
    script = "import sys; from gsmodels.cli.main import main; main(sys.argv[1:], standalone_mode=False); "
    script += "sys.exit(bool({'keras', 'tensorflow'} & {*sys.modules}))"
    arguments = "predict", paper, *files[:2], "--out", tmp_path / "out.csv"
    subprocess.run([sys.executable, "-P", "-c", script, *map(str, arguments)], check=True)


def test_two_signatures_are_compared_on_the_same_patients(run, files, paper, tmp_path):
    from lifelines.utils import concordance_index

    (tmp_path / "weak.csv").write_text("gene,coefficient\nTP53,1\n")
    run("evaluate", paper, tmp_path / "weak.csv", *files, "--no-report", "--out", tmp_path / "scores")
    scores = (
        pd.read_csv(tmp_path / "scores/metrics.csv").query("metric == 'c_index'").set_index("model")["value"]
    )
    assert scores["paper.csv"] == pytest.approx(concordance_index(COHORT.time, -RISK, COHORT.event), abs=1e-3)
    assert scores["paper.csv"] > scores["weak.csv"] + 0.05


def test_recalibration_gives_curves_and_keeps_the_formula(run, files, paper, tmp_path):
    paper.write_text(PLAIN + "MKI67,0.1\n")
    run("recalibrate", paper, *files, "--out", tmp_path / "model")
    prediction = gsmodels.load(tmp_path / "model").predict(COHORT, [1000])
    assert np.nanmean(np.abs(prediction.survival - TRUTH.survival([1000]))) < 0.07
    run("signature", tmp_path / "model", "--out", tmp_path / "formula")
    found = pd.read_csv(tmp_path / "formula/signature.csv", index_col="gene")["coefficient"]
    np.testing.assert_allclose(found[["ERBB2", "EGFR"]] / found["TP53"], [-0.7 / 0.8, 0.9 / 0.8], rtol=1e-4)
    paper.write_text("gene,coefficient\nTP53,-1\n")
    assert "backwards" in run("recalibrate", paper, *files, "--out", tmp_path / "no", ok=False).stderr


def test_an_export_serves_the_same_risks_and_no_survival(run, paper, tmp_path):
    import tensorflow as tf

    run("export", paper, "--out", tmp_path / "served")
    loaded = tf.saved_model.load(str(tmp_path / "served/1"))
    served = loaded.signatures["serving_default"](expression=LOGS[["TP53", "ERBB2", "EGFR"]].to_numpy())
    np.testing.assert_allclose(served["risk"], RISK, atol=1e-5)
    assert served["survival"].shape == (160, 0)


def test_a_fit_borrows_from_a_signature_and_saves(case, tmp_path):
    made = case("log")
    (tmp_path / "sent.csv").write_bytes((made.folder / "signature.csv").read_bytes())
    options = gsmodels.FitOptions(source=gsmodels.read_source(tmp_path / "sent.csv"), prior="none")
    gsmodels.fit(made.new, options).save(tmp_path / "model")
    models = (
        made.model,
        gsmodels.load(tmp_path / "model"),
        gsmodels.fit(made.new, replace(options, source=None)),
    )
    _, borrowing, alone = np.corrcoef([model.predict(made.train).risk for model in models])[0]
    assert borrowing > alone + 0.01
    with pytest.raises(ValueError, match="was trained on"):
        gsmodels.fit(made.train, options)


def test_pancancer_ranks_a_harmonized_cohort_and_leaves_out_its_sources(run, write_cohort, tmp_path):
    weights = gsmodels.load("pancancer").table.iloc[::20]
    cohort = replace(gsmodels.simulate(40, len(weights)).cohort, genes=weights["gene"].to_numpy(object))
    cohort.expression[:20] += 0.5 * np.sign(weights["coefficient"].to_numpy(np.float32))
    files, out = write_cohort(cohort, tmp_path), ("--out", tmp_path / "out.csv")
    assert "Add --harmonize" in run("predict", "pancancer", *files[:2], *out, ok=False).stderr
    run("predict", "pancancer", *files[:2], "--harmonize", *out)
    risk = pd.read_csv(out[1])["risk"]
    assert risk[:20].min() > risk[20:].max()
    local = write_cohort(replace(cohort, time=1000.0 - 20 * risk.rank().to_numpy()), tmp_path / "local")
    run("recalibrate", "pancancer", *local, "--out", tmp_path / "model")
    barcodes = np.array([f"TCGA-CS-{4000 + n}-01" for n in range(40)], dtype=object)
    files = write_cohort(replace(cohort, samples=barcodes), tmp_path)
    scored = run("evaluate", "pancancer", *files, "--no-report", "--out", tmp_path / "scores")
    assert "Left LGG out of pancancer" in scored.stderr
    tcga = replace(gsmodels.simulate(40, len(weights), seed=1).cohort, genes=cohort.genes, samples=barcodes)
    assert any(record.recognise(tcga).all() for record in gsmodels.load(tmp_path / "model").known)
