"""What every public layer and loss promises. Runs on whichever back end KERAS_BACKEND names."""

import subprocess
import sys
from pathlib import Path

import keras
import numpy as np
import pytest

from gsmodels import layers, losses

FEATURES = 6
# Name -> (constructor, input shape without the batch, output shape without the batch)
LAYERS = {
    "GeneAttention": (
        lambda **kw: layers.GeneAttention(3, use_bias=True, output_initializer="he_normal", **kw),
        (FEATURES,),
        (FEATURES,),
    ),
    "EnsembleDense": (lambda **kw: layers.EnsembleDense(4, 3, activation="tanh", **kw), (FEATURES,), (3, 4)),
    "EnsembleDense/members": (lambda **kw: layers.EnsembleDense(4, 3, **kw), (3, FEATURES), (3, 4)),
    "ResidualLNBlock": (lambda **kw: layers.ResidualLNBlock(5, 0.3, **kw), (FEATURES,), (FEATURES,)),
    "ResidualLNBlock/members": (lambda **kw: layers.ResidualLNBlock(**kw), (3, FEATURES), (3, FEATURES)),
    "GeneRemoval": (lambda **kw: layers.GeneRemoval(0.05, rescale=True, **kw), (FEATURES,), (FEATURES,)),
    "SparseGate": (lambda **kw: layers.SparseGate(0.2, 0.01, **kw), (FEATURES,), (FEATURES,)),
    "MTLRCurve": (lambda **kw: layers.MTLRCurve(**kw), (FEATURES,), (FEATURES,)),
}
# Name -> (constructor, width of y_pred)
LOSSES = {
    "CoxPartialLikelihood": (lambda: losses.CoxPartialLikelihood("breslow"), 1),
    "MTLRLikelihood": (lambda: losses.MTLRLikelihood([1000, 3000, 5000]), 3),
    "RelativeSurvivalLoss": (losses.RelativeSurvivalLoss, 1),
}
MIXED = ["mixed_bfloat16", "mixed_float16"]


def array(tensor):
    return keras.ops.convert_to_numpy(keras.ops.cast(tensor, "float32"))


def inputs_for(shape, rows=32):
    return np.random.default_rng(0).normal(size=(rows, *shape)).astype("float32")


def targets(rows=32):
    rng = np.random.default_rng(1)
    return losses.survival_targets(7000 - rng.permutation(rows) * 199, rng.random(rows) < 0.7)


def test_every_public_class_is_covered():
    assert {name.split("/")[0] for name in LAYERS} == set(layers.__all__)
    assert set(LOSSES) == {name for name in losses.__all__ if name[0].isupper()}


@pytest.mark.parametrize("name", LAYERS)
def test_layer_shapes_config_and_independent_rows(name):
    make, shape, expected = LAYERS[name]
    layer, x = make(), inputs_for(shape)
    assert layer(keras.Input(shape)).shape == (None, *expected)
    y = array(layer(x))
    assert y.shape == (len(x), *expected)
    np.testing.assert_allclose(array(layer(x[:1])), y[:1], atol=1e-5)

    clone = keras.saving.deserialize_keras_object(keras.saving.serialize_keras_object(layer))
    assert clone.get_config() == layer.get_config()
    clone(x)
    clone.set_weights(layer.get_weights())
    np.testing.assert_array_equal(array(clone(x)), y)


@pytest.mark.parametrize("policy", MIXED)
@pytest.mark.parametrize("name", LAYERS)
def test_layer_in_mixed_precision(name, policy):
    make, shape, _ = LAYERS[name]
    keras.utils.set_random_seed(0)
    full, mixed, x = make(), make(dtype=policy), inputs_for(shape)
    expected = array(full(x))
    mixed(x)
    mixed.set_weights(full.get_weights())
    result = mixed(x)
    wanted = "float32" if name == "MTLRCurve" else policy.removeprefix("mixed_")
    assert keras.backend.standardize_dtype(result.dtype) == wanted
    assert all(weight.dtype == "float32" for weight in mixed.trainable_weights)
    assert np.abs(array(result) - expected).mean() < 0.02


@pytest.mark.parametrize("name", LOSSES)
def test_loss_is_a_float32_scalar_and_keeps_its_config(name):
    make, width = LOSSES[name]
    loss, y, scores = make(), targets(), inputs_for((width,))
    value = loss(y, scores)
    assert tuple(value.shape) == ()
    clone = keras.saving.deserialize_keras_object(keras.saving.serialize_keras_object(loss))
    assert array(clone(y, scores)) == array(value)
    assert np.isnan(array(loss(y, scores * np.nan)))
    with pytest.raises(ValueError, match="time and event"):
        loss(y[:, 0], scores)


@pytest.mark.parametrize("policy", MIXED)
@pytest.mark.parametrize("name", LOSSES)
def test_loss_keeps_times_exact_in_mixed_precision(name, policy):
    make, width = LOSSES[name]
    y = targets()
    y[:, 0] = 4990 + np.arange(len(y))  # half precision would tie these
    scores = keras.ops.cast(inputs_for((width,)), policy.removeprefix("mixed_"))
    expected = array(make()(y, array(scores)))
    keras.config.set_dtype_policy(policy)
    try:
        value = make()(y, scores)
    finally:
        keras.config.set_dtype_policy("float32")
    assert keras.backend.standardize_dtype(value.dtype) == "float32"
    assert array(value) == expected


@pytest.mark.parametrize("name", LOSSES)
def test_sample_weight_zero_removes_a_patient(name):
    make, width = LOSSES[name]
    y, scores = targets(), inputs_for((width,))
    weights = (np.arange(len(y)) % 3 > 0).astype("float32")
    kept = weights > 0
    np.testing.assert_allclose(
        array(make()(y, scores, weights)), array(make()(y[kept], scores[kept])), atol=1e-5
    )


LOAD = """
import os, sys, pathlib
if os.environ.get("KERAS_BACKEND", "tensorflow") != "tensorflow":
    sys.modules["tensorflow"] = None
import numpy as np, keras, gsmodels.layers
paths = sorted(pathlib.Path(sys.argv[1]).glob("*.keras"))
for path in paths:
    model, saved = keras.saving.load_model(path), np.load(path.with_suffix(".npz"))
    outputs = model(saved["x"])
    np.testing.assert_allclose(keras.ops.convert_to_numpy(outputs), saved["outputs"], atol=1e-6)
    loss = keras.ops.convert_to_numpy(model.loss(saved["y"], outputs))
    np.testing.assert_allclose(loss, saved["loss"], 1e-5)
print(len(paths))
"""


def test_train_save_and_load_in_a_fresh_process(tmp_path):
    keras.utils.set_random_seed(0)
    for place, (make_layer, shape, _) in enumerate(LAYERS.values()):
        make_loss, width = list(LOSSES.values())[place % len(LOSSES)]
        model = keras.Sequential(
            [keras.Input(shape), make_layer(), keras.layers.Flatten(), keras.layers.Dense(width)]
        )
        model.compile(keras.optimizers.Adam(0.01), make_loss())
        x, y = inputs_for(shape), targets()
        before = array(model.loss(y, model(x)))
        model.fit(np.concatenate([x] * 15), np.concatenate([y] * 15), batch_size=32, shuffle=False, verbose=0)
        after = array(model.loss(y, model(x)))
        assert after < before
        model.save(tmp_path / f"{place}.keras")
        np.savez(tmp_path / f"{place}.npz", x=x, y=y, outputs=array(model(x)), loss=after)
    loaded = subprocess.run(
        [sys.executable, "-c", LOAD, tmp_path], capture_output=True, text=True, cwd=tmp_path
    )
    assert loaded.stdout.strip() == str(len(LAYERS)), loaded.stderr


@pytest.mark.parametrize("backend", ["jax", "torch"])
def test_layers_and_losses_on_another_back_end(backend, on_back_end):
    tests = Path(__file__).parents[1]
    on_back_end(backend, tests / "layers", tests / "losses")
