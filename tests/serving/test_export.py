"""The export against what TF-Serving asks of a SavedModel."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path
from urllib.request import urlopen

import numpy as np
import pytest
import tensorflow as tf
from google.protobuf import text_format
from tensorflow.core.protobuf import saved_model_pb2
from tensorflow_serving.apis import prediction_log_pb2
from tensorflow_serving.config import model_server_config_pb2

import gsmodels
from gsmodels.errors import GsmodelsError
from gsmodels.serving.request import request_arrays, request_body

ONE = pytest.mark.parametrize("exported", ["clinical sparse-nmtlr panel"], indirect=True)


def assert_answers(answers, expected):
    for name in ("risk", "survival", "in_distribution"):
        np.testing.assert_allclose(
            np.array(answers[name], float), getattr(expected, name), rtol=1e-5, atol=1e-5
        )


def tensors(exported):
    return {
        name: tf.constant(x) for name, x in request_arrays(exported.model.schema, exported.patients).items()
    }


def test_signatures_agree_with_predict(exported):
    loaded, model = tf.saved_model.load(str(exported.folder)), exported.model
    answers = loaded.signatures["serving_default"](**tensors(exported))
    assert_answers(answers, exported.expected)
    assert not answers["in_distribution"][0]
    assert np.isnan(answers["survival"][0]).all()
    assert np.isfinite(answers["survival"][1:]).mean() > 0.8

    described = loaded.signatures["describe"]()
    genes = [gene.decode() for gene in described["genes"].numpy()]
    assert genes == model.schema.genes.tolist()
    assert described["times"].numpy().tolist() == exported.expected.times.tolist()
    assert json.loads((exported.folder / "assets.extra" / "describe.json").read_text())["genes"] == genes

    explained = loaded.signatures["explain"](**tensors(exported))
    ranked = model.gene_table["gene"][:4]
    assert genes[np.abs(explained["attribution"][1:]).mean(axis=0).argmax()] in set(ranked)
    if model.options.model in ("gaenet", "gil"):
        expected = model.importances(exported.patients).reindex(columns=genes, fill_value=0)
        np.testing.assert_allclose(explained["importance"], expected, atol=1e-5)


def test_the_graph_keeps_to_what_stock_serving_runs(exported):
    (graph,) = saved_model_pb2.SavedModel.FromString(
        (exported.folder / "saved_model.pb").read_bytes()
    ).meta_graphs
    assert graph.meta_info_def.tags == ["serve"]
    functions = graph.graph_def.library.function
    nodes = [*graph.graph_def.node, *(node for function in functions for node in function.node_def)]
    assert not [node.op for node in nodes if "Xla" in node.op or "PyFunc" in node.op]
    assert not [
        own for own in (*nodes, *functions) if "_XlaMustCompile" in own.attr and own.attr["_XlaMustCompile"].b
    ]
    types = {attribute.type for node in nodes for attribute in node.attr.values()}
    assert not types & {tf.float16.as_datatype_enum, tf.bfloat16.as_datatype_enum}
    for name in ("serving_default", "explain"):
        signature = graph.signature_def[name]
        for tensor in (*signature.inputs.values(), *signature.outputs.values()):
            assert tensor.tensor_shape.dim[0].size == -1


@ONE
def test_warm_up_requests_and_the_config_file(exported):
    loaded = tf.saved_model.load(str(exported.folder))
    records = tf.data.TFRecordDataset(str(exported.folder / "assets.extra" / "tf_serving_warmup_requests"))
    requests = [prediction_log_pb2.PredictionLog.FromString(r.numpy()).predict_log.request for r in records]
    assert [request.model_spec.signature_name for request in requests] == ["serving_default", "explain"]
    for request in requests:
        inputs = {name: tf.constant(tf.make_ndarray(proto)) for name, proto in request.inputs.items()}
        answers = loaded.signatures[request.model_spec.signature_name](**inputs)
        assert all(np.isfinite(answer).all() for answer in answers.values())
    text = (exported.folder.parent / "models.config").read_text()
    (config,) = text_format.Parse(text, model_server_config_pb2.ModelServerConfig()).model_config_list.config
    assert (config.name, config.base_path) == ("my_model", "/models/my_model")


@ONE
def test_an_unknown_category_is_an_error(exported):
    serve = tf.saved_model.load(str(exported.folder)).signatures["serving_default"]
    for name, value in (("grade", "IV"), ("site", "")):
        with pytest.raises(tf.errors.InvalidArgumentError, match=f"Unknown value for {name}"):
            serve(**tensors(exported) | {name: tf.constant([value] * 20)})


@ONE
def test_versions_count_up_and_a_failed_check_publishes_nothing(exported, tmp_path, monkeypatch):
    (tmp_path / "9").mkdir()
    assert gsmodels.export(exported.model, tmp_path) == tmp_path / "10"
    monkeypatch.setattr("gsmodels.serving.signatures.survival_at", lambda _, hazard, *__: hazard[:, :1])
    with pytest.raises(GsmodelsError, match="survival differs"):
        gsmodels.export(exported.model, tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["10", "9", "models.config"]


BARE = """
import json, sys
sys.modules["gsmodels"] = sys.modules["keras"] = sys.modules["tf_keras"] = None
import tensorflow as tf
body, loaded = json.load(sys.stdin), tf.saved_model.load(sys.argv[1])
inputs = {name: tf.constant([row[name] for row in body["instances"]]) for name in body["instances"][0]}
answers = loaded.signatures[body["signature_name"]](**inputs)
print(json.dumps({name: x.numpy().tolist() for name, x in answers.items()}))
"""


@ONE
def test_a_printed_request_is_answered_without_keras_or_gsmodels(exported, run, write_cohort, tmp_path):
    exported.model.save(tmp_path / "model")
    shuffled = exported.patients.take_genes(np.arange(30)[::-1])
    body = run("request", tmp_path / "model", *write_cohort(shuffled, tmp_path)).stdout
    assert "null" not in body
    assert list(json.loads(body)["instances"][0]) == ["expression", "Age__years_", "grade", "site"]
    command = [sys.executable, "-c", BARE, exported.folder]
    result = subprocess.run(command, input=body, capture_output=True, text=True, cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    assert_answers(json.loads(result.stdout), exported.expected)


@pytest.mark.skipif(
    "GSMODELS_LIBTENSORFLOW" not in os.environ, reason="GSMODELS_LIBTENSORFLOW names no libtensorflow.so"
)
def test_an_older_c_runtime_gives_the_same_answers(exported):
    (graph,) = saved_model_pb2.SavedModel.FromString(
        (exported.folder / "saved_model.pb").read_bytes()
    ).meta_graphs
    arrays, loaded = (
        request_arrays(exported.model.schema, exported.patients),
        tf.saved_model.load(str(exported.folder)),
    )
    for name in ("serving_default", "explain"):
        signature = graph.signature_def[name]
        job = {
            "inputs": {tensor.name: arrays[key].tolist() for key, tensor in signature.inputs.items()},
            "outputs": {key: tensor.name for key, tensor in signature.outputs.items()},
        }
        command = [sys.executable, Path(__file__).with_name("c_runtime.py"), exported.folder]
        result = subprocess.run(command, input=json.dumps(job), capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        answers = json.loads(result.stdout)
        for key, expected in loaded.signatures[name](**tensors(exported)).items():
            np.testing.assert_allclose(answers[key], np.ravel(expected), rtol=1e-5, atol=1e-5)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@pytest.mark.skipif(
    shutil.which("tensorflow_model_server") is None, reason="tensorflow_model_server is not on PATH"
)
def test_a_real_server_answers_a_request(exported):
    port = free_port()
    flags = [
        f"--port={free_port()}",
        f"--rest_api_port={port}",
        f"--model_base_path={exported.folder.parent}",
    ]
    body = json.dumps(request_body(exported.model.schema, exported.patients)).encode()
    with subprocess.Popen(["tensorflow_model_server", "--model_name=model", *flags]) as server:
        try:
            for _ in range(60):
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.5)
            with urlopen(f"http://127.0.0.1:{port}/v1/models/model:predict", body, timeout=30) as response:
                rows = json.load(response)["predictions"]
        finally:
            server.terminate()
    assert_answers({name: [row[name] for row in rows] for name in rows[0]}, exported.expected)
