"""Each layer against its formula in NumPy."""

import keras
import numpy as np
import pytest
from scipy.special import expit, softmax

from gsmodels import layers, losses

array = keras.ops.convert_to_numpy


@pytest.fixture
def x():
    return np.random.default_rng(0).normal(size=(7, 12)).astype("float32")


def test_gene_attention_is_equations_3_and_4(x):
    layer = layers.GeneAttention(4, output_initializer="glorot_uniform", return_attention=True)
    attended, attention = layer(x)
    first, second = layer.get_weights()
    expected = expit(np.maximum(x @ first, 0) @ second)
    np.testing.assert_allclose(array(attention), expected, atol=1e-6)
    np.testing.assert_allclose(array(attended), expected * x, atol=1e-6)


def test_attention_starts_equal_for_all_genes(x):
    np.testing.assert_array_equal(array(layers.GeneAttention()(x)), x / 2)


@pytest.mark.parametrize("normalization", [True, False])
@pytest.mark.parametrize("residual", [True, False])
def test_each_member_of_a_block_follows_equations_5_to_7(x, normalization, residual):
    x = x.reshape(7, 2, 6)
    layer = layers.ResidualLNBlock(5, normalization=normalization, residual=residual)
    layer(x)
    rng = np.random.default_rng(1)
    weights = [rng.normal(size=weight.shape) for weight in layer.get_weights()]
    assert len(weights) == 6  # the normalisation has no parameters
    layer.set_weights(weights)
    for member in range(2):
        hidden = x[:, member]
        for kernel, bias in zip(weights[::2], weights[1::2], strict=True):
            hidden = hidden @ np.split(kernel, 2, axis=1)[member] + bias[member]
            if normalization:
                hidden = (hidden - hidden.mean(1, keepdims=True)) / hidden.std(1, keepdims=True)
            hidden = np.maximum(hidden, 0)
        np.testing.assert_allclose(array(layer(x))[:, member], hidden + residual * x[:, member], atol=1e-3)


@pytest.mark.parametrize("members", [2, 40])
def test_small_and_large_ensembles_are_independent_dense_layers(members):
    x = np.random.default_rng(0).normal(size=(3, members, 6)).astype("float32")
    layer = layers.EnsembleDense(5, members, bias_initializer="random_normal")
    result = array(layer(x))
    kernel, bias = layer.get_weights()
    for member, own in enumerate(np.split(kernel, members, axis=1)):
        np.testing.assert_allclose(result[:, member], x[:, member] @ own + bias[member], atol=1e-5)


def test_block_drops_out_only_in_training(x):
    layer = layers.ResidualLNBlock(dropout=0.5)
    np.testing.assert_array_equal(array(layer(x)), array(layer(x)))
    assert not np.allclose(array(layer(x, training=True)), array(layer(x)))


def test_gene_removal_is_the_papers_formula(x):
    np.testing.assert_allclose(
        array(layers.GeneRemoval(0.04)(x)), np.maximum(softmax(x, axis=1) - 0.04, 0), atol=1e-6
    )


@pytest.mark.parametrize("genes", [50, 50_000])
@pytest.mark.parametrize("policy", ["float32", "mixed_float16"])
def test_gene_removal_starts_open_at_any_size(genes, policy):
    gates = layers.GeneRemoval(rescale=True, dtype=policy)(np.zeros((2, genes), "float32"))
    np.testing.assert_allclose(array(gates), 1, atol=2e-3)


def test_mtlr_curve_is_the_tail_of_the_interval_probabilities(x):
    scores = np.array([[row[start:].sum() for start in range(13)] for row in x])
    survival = 1 - softmax(scores.astype(float), axis=1).cumsum(axis=1)[:, :-1]
    np.testing.assert_allclose(np.exp(-array(layers.MTLRCurve()(x))), survival, atol=1e-5)


def test_sparse_gate_gives_exact_zeros_under_plain_fit():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(400, 20)).astype("float32")
    y = losses.survival_targets(rng.exponential(np.exp(-x[:, 3] + x[:, 11])), np.ones(400))
    keras.utils.set_random_seed(0)
    gate = layers.SparseGate(l1=0.4, step_size=0.02)
    bounded = keras.layers.Dense(1, kernel_constraint=keras.constraints.MaxNorm(1, axis=1))
    model = keras.Sequential([keras.Input((20,)), gate, bounded])
    model.compile(keras.optimizers.Adam(0.02), losses.CoxPartialLikelihood())
    model.fit(x, y, batch_size=50, epochs=40, verbose=0)
    open_gates = set(np.flatnonzero(gate.get_weights()[0]))
    assert {3, 11} <= open_gates
    assert len(open_gates) <= 6


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: layers.GeneAttention(0), "units=0"),
        (lambda: layers.EnsembleDense(3, 2.5), "members=2.5"),
        (lambda: layers.EnsembleDense(3, 2)(np.zeros((1, 5, 4))), r"\[batch, 2, features\]"),
        (lambda: layers.ResidualLNBlock(dropout=1), "dropout=1"),
        (lambda: layers.SparseGate(l1=-1), "l1=-1"),
        (lambda: layers.GeneRemoval(0.1)(np.zeros((1, 10))), "every gate starts closed"),
    ],
)
def test_bad_arguments_are_echoed(make, message):
    with pytest.raises(ValueError, match=message):
        make()
