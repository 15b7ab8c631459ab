"""The pretrained models, and folders in every format that has been written."""

import json
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

import gsmodels
from gsmodels import zoo
from gsmodels.fitted.folder import FORMAT_VERSION
from gsmodels.saved_models.build import MODELS

FORMATS = Path(__file__).parent / "formats"
RELEASED = ["blca-auto", "lgg-auto", "lgg-gaenet", "lgg-gil", "lgg-sparse-nmtlr"]
NAMES = [name for name in zoo.pretrained() if name != "pancancer"]


def test_the_zoo_is_listed(run):
    assert {*RELEASED, "brca-auto", "blca-panel"} <= set(NAMES) <= set(MODELS)
    listed = run("list").stdout
    assert all(name in listed for name in (*NAMES, "pancancer", "sparse-nmtlr", "coxnet", "breast-gse7390"))


def test_the_zoo_leaves_the_wheel_under_25_mb():
    files = [path for name in NAMES for path in zoo.locate(name).rglob("*") if path.is_file()]
    assert sum(len(zlib.compress(path.read_bytes())) for path in files) < 20e6


def test_the_ready_saved_model_is_the_panel_model(run, tmp_path):
    name = "lgg-sparse-nmtlr"
    run("export", name, "--out", tmp_path)
    values = tf.constant(gsmodels.load(name).schema.profile.typical[None], tf.float32)
    models = [
        tf.saved_model.load(str(folder / "1")) for folder in (tmp_path, zoo.locate(name) / "serving" / name)
    ]
    fresh, shipped = (model.signatures["serving_default"](expression=values) for model in models)
    assert values.shape == (1, 20)
    np.testing.assert_allclose(shipped["survival"], fresh["survival"], atol=1e-6, equal_nan=False)


def test_a_glioma_model_ranks_a_microarray_cohort_but_gives_it_no_curves(run, real_data, tmp_path):
    def files(cohort):
        return (
            "--expression",
            real_data / cohort / "expression.tsv.gz",
            "--clinical",
            real_data / cohort / "clinical.csv",
        )

    run("evaluate", "lgg-auto", *files("glioma-freije"), "--out", tmp_path / "scores")
    metrics = (
        pd.read_csv(tmp_path / "scores" / "metrics.csv").query("model == 'auto'").set_index("metric")["value"]
    )
    assert metrics["c_index"] > 0.6
    assert "integrated_brier" not in metrics
    for name in ("lgg-auto", "lgg-sparse-nmtlr"):
        run("predict", name, *files("glioma-freije")[:2], "--out", tmp_path / "predicted.csv")
        assert not pd.read_csv(tmp_path / "predicted.csv")["in_distribution"].any()
    assert (
        "was trained on"
        in run("evaluate", "lgg-auto", *files("tcga-lgg"), "--out", tmp_path / "x", ok=False).stderr
    )


def test_the_current_format_has_fixtures():
    assert any((FORMATS / str(FORMAT_VERSION)).glob("*/model.keras"))


@pytest.mark.parametrize(
    "folder",
    sorted(path.parent for path in FORMATS.glob("*/*/model.keras")),
    ids=lambda p: f"{p.parent.name}-{p.name}",
)
def test_every_format_still_predicts_the_same_and_exports(run, folder, tmp_path):
    inputs = "--expression", folder.parent / "expression.csv", "--clinical", folder.parent / "clinical.csv"
    run("predict", folder, *inputs, "--out", tmp_path / "predicted.csv")
    expected = pd.read_csv(folder / "predicted.csv")
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "predicted.csv"), expected, atol=1e-5)

    run("export", folder, "--out", tmp_path / "served")
    request = json.loads(run("request", folder, *inputs).stdout)
    served = tf.saved_model.load(str(tmp_path / "served/1"))
    signature = served.signatures[request["signature_name"]]
    rows = request["instances"]
    answer = signature(**{name: tf.constant([row[name] for row in rows]) for name in rows[0]})
    np.testing.assert_allclose(answer["risk"], expected["risk"], atol=1e-4)
