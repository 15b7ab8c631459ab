"""The commands, from files to files."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import gsmodels
from gsmodels.fitted.network import Network

TRUTH = gsmodels.simulate(360, 30, planted=3, effect=1)
TRUTH.cohort.genes[:2] = "=1+1", "TRUE"
TRUTH.cohort.samples[-2:] = "@SUM(A1)", "007"
TRAIN, NEW = TRUTH.cohort.take(np.arange(200)), TRUTH.cohort.take(np.arange(200, 360))


@pytest.fixture(scope="module")
def files(write_cohort, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cohorts")
    return write_cohort(TRAIN, folder / "train"), write_cohort(NEW, folder / "new")


@pytest.fixture(scope="module")
def model(run, files, tmp_path_factory):
    folder = tmp_path_factory.mktemp("fitted") / "model"
    result = run("fit", *files[0], "--model", "gil", "--out", folder)
    assert f"200 patients, {TRAIN.event.sum()} events, 30 genes" in result.stderr
    assert result.stdout == ""
    return folder


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("name", ["gaenet", "sparse-nmtlr", "gil"])
def test_every_command_for_every_model(run, files, tmp_path, name):
    model, table = tmp_path / "model", tmp_path / "table.csv"
    run("fit", *files[0], "--model", name, "--out", model)
    summaries = {"arrays.npz", "likeness.csv", "linear-curves.csv", "linear-weights.csv"}
    summaries |= {"stand-ins.csv"} if name == "sparse-nmtlr" else set()
    assert set(contents(model)) == {
        "model.keras",
        "metadata.json",
        "genes.csv",
        "gsmodels.sha256",
        *summaries,
    }

    run("predict", model, *files[1][:2], "--times", "365,99999", "--out", table)
    predicted = pd.read_csv(table, dtype={"sample": str})
    curves = [f"survival_{time}{end}" for time in (365, 99999) for end in ("", "_low", "_high")]
    assert predicted.columns.tolist() == ["sample", "risk", "risk_group", "in_distribution", *curves]
    assert predicted["sample"].tolist()[-2:] == ["'@SUM(A1)", "007"]
    assert np.corrcoef(predicted["risk"], TRUTH.risk[200:])[0, 1] > 0.95
    assert predicted["survival_99999"].isna().all()

    run("genes", model, "--out", table)
    genes = pd.read_csv(table, keep_default_na=False)
    assert set(genes["gene"][:3]) == set(TRUTH.planted[0])
    assert {"'=1+1", "TRUE"} <= set(genes["gene"])
    assert ("attention" in genes) == (name == "gaenet")

    run("evaluate", model, *files[1], "--no-report", "--out", tmp_path / "scores")
    scored = pd.read_csv(tmp_path / "scores" / "predictions.csv").query("model == @name")
    np.testing.assert_allclose(np.sort(scored["risk"]), np.sort(predicted["risk"]), atol=1e-5)
    run("export", model, "--out", tmp_path / "served")
    assert (tmp_path / "served" / "1" / "saved_model.pb").is_file()


def test_the_bundled_data_set_fits(run, tmp_path):
    assert (
        "198 patients, 51 events, 76 genes"
        in run("fit", "--dataset", "breast-gse7390", "--out", tmp_path).stderr
    )
    assert len(gsmodels.load(tmp_path).gene_table) == 76


def test_a_prediction_does_not_depend_on_the_rest_of_the_file(run, model, write_cohort, tmp_path):
    alone = NEW.take(np.array([7])).take_genes(np.arange(30)[::-1])
    run("predict", model, *write_cohort(alone, tmp_path)[:2], "--out", tmp_path / "one.csv")
    expected = gsmodels.load(model).predict(NEW).table().iloc[[7]].reset_index(drop=True)
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "one.csv"), expected, check_dtype=False, atol=1e-5)


def test_tables_of_patients_strata_and_coexpression(run, model, files, tmp_path):
    out = tmp_path / "table.csv"
    run("genes", model, "--table", "patients", *files[1][:2], "--out", out)
    importances = pd.read_csv(out, index_col="sample")
    assert importances.shape == (160, 30)
    assert set(importances.mean().nlargest(3).index) == set(TRUTH.planted[0])
    run("genes", model, "--table", "strata", *files[1][:2], "--out", out)
    assert set(TRUTH.planted[0]) <= set(pd.read_csv(out)["gene"])
    run("genes", model, "--table", "coexpression", "--top", 5, *files[1], "--out", out)
    assert len(pd.read_csv(out)) == 10
    assert "needs data" in run("genes", model, "--table", "patients", "--out", out, ok=False).stderr


def test_recalibration_brings_the_curves_back_and_training_patients_are_refused(
    run, model, files, write_cohort, tmp_path
):
    other = write_cohort(replace(NEW, expression=NEW.expression * 0.5 - 1), tmp_path / "other")
    out = tmp_path / "predicted.csv"
    assert "160 of 160 samples are unlike" in run("predict", model, *other[:2], "--out", out).stderr
    assert pd.read_csv(out).filter(regex="survival|group").isna().all(axis=None)
    run("recalibrate", model, *other, "--out", tmp_path / "local")
    run("predict", tmp_path / "local", *other[:2], "--times", 500, "--out", out)
    assert pd.read_csv(out)["survival_500"].mean() == pytest.approx(
        TRUTH.survival([500])[200:].mean(), abs=0.07
    )
    for command in (
        ["evaluate", model],
        ["recalibrate", model],
        ["fit", "--from", model],
        ["evaluate", "--from", model],
    ):
        assert "was trained on" in run(*command, *files[0], "--out", tmp_path / "leak", ok=False).stderr
    assert (
        "borrowed from model" in run("fit", "--from", model, *files[1], "--out", tmp_path / "adapted").stderr
    )


def test_nothing_is_overwritten_unasked_or_by_a_failed_run(run, model, files, tmp_path, monkeypatch):
    folder = shutil.copytree(model, tmp_path / "model")
    (folder / "my notes.txt").write_text("keep")
    before = contents(folder)
    assert "--overwrite" in run("fit", *files[0], "--out", folder, ok=False).stderr
    assert "other files" in run("fit", *files[0], "--out", tmp_path, "--overwrite", ok=False).stderr
    assert "is an input" in run("genes", folder, "--out", folder / "genes.csv", ok=False).stderr
    assert "is an input" in run("predict", folder, *files[1][:2], "--out", files[1][1], ok=False).stderr

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("gsmodels.fitted.folder.write_csv", interrupt)
        run("fit", *files[0], "--out", folder, "--overwrite", ok=False)
        run("fit", *files[0], "--out", tmp_path / "new", ok=False)
    assert contents(folder) == before
    assert [path.name for path in tmp_path.iterdir()] == ["model"]

    run("fit", *files[0], "--out", folder, "--overwrite")
    assert gsmodels.load(folder).options.model == "auto"
    assert (folder / "my notes.txt").read_text() == "keep"


@pytest.mark.parametrize("name", ["model.keras", "metadata.json", "genes.csv", "arrays.npz"])
@pytest.mark.parametrize("damage", ["cut", "gone"])
def test_a_damaged_folder_is_named(run, model, files, tmp_path, name, damage):
    path = shutil.copytree(model, tmp_path / "model") / name
    path.unlink() if damage == "gone" else path.write_bytes(path.read_bytes()[:300])
    assert name in run("predict", path.parent, *files[1][:2], "--out", tmp_path / "out.csv", ok=False).stderr
    assert not (tmp_path / "out.csv").exists()


def test_a_newer_format_asks_for_an_upgrade(run, model, tmp_path):
    path = shutil.copytree(model, tmp_path / "model") / "metadata.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format_version": 99}))
    assert "Upgrade gsmodels" in run("export", path.parent, "--out", tmp_path / "served", ok=False).stderr


def test_loading_runs_no_code_from_the_folder(model, tmp_path):
    import keras

    inputs = {"genes": keras.Input((1,), name="genes")}
    with_code = keras.Model(inputs, {"risk": keras.layers.Lambda(lambda x: x, (1,))(inputs["genes"])})
    fitted = gsmodels.load(model)
    blend = {"member_means": [[0]], "network_weight": 1}
    genes = fitted.parts.genes | {"columns": [0]}
    replace(fitted, parts=replace(fitted.parts, network=Network(with_code), blend=blend, genes=genes)).save(
        tmp_path
    )
    with pytest.raises(ValueError, match=r"unsafe|safe_mode"):
        gsmodels.load(tmp_path).keras_model.summary()


REFUSALS = """
import json, sys
from click.testing import CliRunner
from gsmodels.cli.main import main
for code, *arguments in json.loads(sys.argv[1]):
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert min(result.exit_code, 1) == code, (arguments, result.output)
    assert not {"keras", "tensorflow"} & set(sys.modules), arguments
    assert "--help" not in arguments or "numpy" not in sys.modules, arguments
"""


def test_help_refusals_and_gene_tables_come_without_tensorflow(model, files, tmp_path):
    out = ["--out", tmp_path / "out"]
    calls = [
        [0, "--help"],
        [0, "list"],
        [0, "genes", model, "--out", tmp_path / "genes.csv"],
        [0, "request", model, *files[1][:2]],
        [1, "fit", *files[0], "--time", "absent", *out],
        [1, "fit", *files[0], "--panel-size", "31", *out],
        [1, "fit", *files[0], "--out", model],
        [1, "predict", tmp_path, *files[1][:2], *out],
        [1, "predict", model, "--expression", files[1][3], *out],
        [1, "evaluate", model, *files[0], *out],
        [1, "evaluate", *files[0], "--recipe", "paper", *out],
        [1, "export", tmp_path, *out],
        [1, "export", model, "--times", "99999", *out],
    ]
    command = [sys.executable, "-c", REFUSALS, json.dumps(calls, default=str)]
    result = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert result.returncode == 0, result.stderr
