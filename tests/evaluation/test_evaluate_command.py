import json
import shlex
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from lifelines.utils import concordance_index

import gsmodels
from gsmodels.data.simulate import simulate
from gsmodels.evaluation import runner
from gsmodels.evaluation.crossval import cross_validate
from gsmodels.fitted.options import FitOptions
from gsmodels.registry import BASELINES, NETWORKS

QUICK = ["--model", "coxnet", "--folds", 3, "--repeats", 1, "--no-report"]


@pytest.fixture(scope="module")
def cohort():
    cohort = simulate(240, 20, planted=3, effect=0.8).cohort
    covariates = pd.DataFrame(
        {"age": np.arange(240.0) % 47, "site": ["x", "y", "y"] * 79 + ["rare", "x", "y"]}
    )
    return replace(
        cohort, covariates=covariates, strata=pd.Series(["a", "b"] * 119 + ["a", "lone"], name="type")
    )


@pytest.fixture(scope="module")
def files(cohort, write_cohort, tmp_path_factory):
    return write_cohort(cohort, tmp_path_factory.mktemp("my cohort"))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def c_indices(folder):
    return pd.read_csv(folder / "metrics.csv").query("metric == 'c_index'").set_index("model")["value"]


def test_a_network_beside_every_baseline_with_covariates_and_strata(run, files, tmp_path):
    plan = [
        "--covariates",
        "age,site",
        "--strata",
        "type",
        "--baselines",
        "all",
        "--folds",
        2,
        "--repeats",
        1,
    ]
    result = run(
        "evaluate", *files, "--model", "gaenet", *plan, "--times", "365,1e5", "--out", tmp_path / "out"
    )
    scores = c_indices(tmp_path / "out")
    assert list(scores.index) == [
        "gaenet",
        *(name for name in BASELINES if name != "pancancer"),
    ]  # no real genes
    assert (scores.drop(["kaplan-meier", "clinical-cox"]) > 0.62).all()
    assert list(pd.read_csv(tmp_path / "out/metrics.csv")) == ["model", "metric", "value", "low", "high"]
    predictions = pd.read_csv(tmp_path / "out/predictions.csv")
    assert len(predictions) == 240 * len(scores) and predictions["survival_100000"].isna().all()
    assert "gaenet adds to age and site" in result.stdout
    assert "Results by stratum" in (tmp_path / "out/report.html").read_text()
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_every_network_selects_its_panel_inside_the_fold():
    noise = simulate(200, 300, effect=0).cohort
    names = [name for name in NETWORKS if name not in BASELINES]
    evaluation = cross_validate(noise, names, FitOptions(panel_size=5), baselines="none", folds=3, repeats=1)
    for name in names:
        assert evaluation.estimate(name, "c_index").value == pytest.approx(0.5, abs=0.09)
        assert [len(fold.genes) for fold in evaluation.results.held_out[name]] == [5] * 3


def test_a_networks_panel_curve_beats_random_genes():
    cohort = simulate(240, 60, planted=3, effect=0.8).cohort
    evaluation = cross_validate(
        cohort, ["sparse-nmtlr"], baselines="none", folds=2, repeats=1, panel_sizes=[3]
    )
    curve = evaluation.extras["panel_curve"].set_index("panel")["value"]
    assert curve["selected"] > curve["random"] + 0.1


def test_a_fitted_model_on_another_cohort(run, write_cohort, tmp_path):
    cohort = simulate(360, 20, planted=3, effect=0.8).cohort
    model, other = gsmodels.fit(cohort.take(np.arange(240))), cohort.take(np.arange(240, 360))
    model.save(tmp_path / "model")
    files = write_cohort(replace(other, time=other.time / 4), tmp_path)
    result = run("evaluate", tmp_path / "model", *files, "--time-unit", "days", "--out", tmp_path / "out")
    expected = concordance_index(other.time, -model.predict(other).risk, other.event)
    assert c_indices(tmp_path / "out")[model.options.model] == pytest.approx(expected)
    assert "survival probabilities of model don't hold" in result.stdout
    assert "The leading genes of" in (tmp_path / "out/report.html").read_text()

    # Its own training patients count neither in its scores nor in those of a model that borrows from it.
    files = [*write_cohort(cohort, tmp_path), "--no-report", "--out", tmp_path / "out", "--overwrite"]
    for plan in [tmp_path / "model"], ["--from", tmp_path / "model", "--folds", 2, "--repeats", 1]:
        assert "Left out 240 samples" in run("evaluate", *plan, *files).stderr
        assert set(pd.read_csv(tmp_path / "out/predictions.csv")["sample"]) == set(other.samples)


def test_the_recorded_command_and_the_written_splits_both_repeat_a_run(run, files, tmp_path):
    run(
        "evaluate",
        *files,
        *QUICK,
        "--times",
        "365,700.5",
        "--seed",
        3,
        "--out",
        tmp_path / "a",
        "--overwrite",
    )
    first = contents(tmp_path / "a")
    assert not {"report.html", "figures"} & {path.name for path in (tmp_path / "a").iterdir()}
    run(*shlex.split(json.loads(first["evaluation.json"])["command"])[1:])
    plan = ["--splits", tmp_path / "a/splits.csv", "--times", "365,700.5", "--seed", 3, "--no-report"]
    run("evaluate", *files, "--model", "coxnet", *plan, "--out", tmp_path / "b")
    for name in ("predictions.csv", "metrics.csv"):
        assert first[name] == contents(tmp_path / "a")[name] == contents(tmp_path / "b")[name]


def test_earlier_output_survives_a_refusal_and_an_interruption_then_the_run_resumes(
    run, files, tmp_path, monkeypatch
):
    out = tmp_path / "out"
    run("evaluate", *files, *QUICK[:-1], "--out", out)
    (out / "mine.txt").write_text("kept")
    before, command = contents(out), ["evaluate", *files, *QUICK, "--seed", 1, "--jobs", 1, "--out", out]
    assert "--overwrite" in run(*command, ok=False).stderr

    original = runner.Trial.run
    with monkeypatch.context() as patch:
        patch.setattr(
            runner.Trial,
            "run",
            lambda trial, *patients: (
                sys.exit(1)
                if (trial.learner.name, trial.split.fold) == ("ridge-cox", 2)
                else original(trial, *patients)
            ),
        )
        run(*command, "--overwrite", ok=False)
    assert contents(out) == before
    assert "7 of 9 fits were already finished" in run(*command, "--overwrite").stderr
    assert set(contents(out)) == set(before) - {"report.html"} and not (out / "figures").exists()
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_bad_input_is_refused_before_keras_or_scikit_survival_loads(files, tmp_path):
    (tmp_path / "splits.csv").write_text("sample,fold\nS1,0\n")
    refusals = {
        "Unknown model 'forest'": ["--model", "gaenet,forest"],
        "has no column 'repeat'": ["--splits", tmp_path / "splits.csv"],
        "--folds draws folds": ["--splits", tmp_path / "splits.csv", "--folds", 3],
        "--times needs": ["--times", 1e6],
        "auto comes from no paper": ["--recipe", "paper"],
        "21 genes": ["--panel-size", 21],
        "is not a model": [tmp_path],
        "--model is for cross-validation": [tmp_path, "--model", "gil"],
    }
    commands = {
        text: list(map(str, ["evaluate", *files, *more, "--out", tmp_path / "out"]))
        for text, more in refusals.items()
    }
    script = f"""
import sys
from click.testing import CliRunner
from gsmodels.cli.main import main
import gsmodels.report.page
for text, command in {commands!r}.items():
    result = CliRunner().invoke(main, command, catch_exceptions=False)
    assert result.exit_code and text in result.stderr, result.output
assert not {{"keras", "tensorflow", "sksurv"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True, cwd=tmp_path)
    assert not (tmp_path / "out").exists()


def test_ridge_cox_on_real_ovarian_cancer(run, real_data, tmp_path):
    folder = real_data / "tcga-ov"
    files = ["--expression", folder / "expression.tsv.gz", "--clinical", folder / "clinical.csv"]
    run("evaluate", *files, "--model", "ridge-cox", "--no-report", "--out", tmp_path / "out")
    assert 0.55 < c_indices(tmp_path / "out")["ridge-cox"] < 0.65
