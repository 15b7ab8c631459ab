"""The fit loop, on whichever back end KERAS_BACKEND names."""

from dataclasses import replace
from itertools import chain

import keras
import numpy as np
import pytest

import gsmodels
from gsmodels.data.simulate import simulate
from gsmodels.engine.loop import Monitor, engine_for, train
from gsmodels.engine.step import Replica
from gsmodels.errors import TrainingError
from gsmodels.models import AutoRecipe, GAENETRecipe, NMTLRRecipe
from gsmodels.models.parts import build_network
from gsmodels.models.recipe import Recipe
from gsmodels.parallel import Workers
from gsmodels.preprocessing.features import GeneFeatures
from gsmodels.stats.concordance import harrell_c

TRUTH = simulate(300, 20, planted=3, effect=0.9)
COHORT = TRUTH.cohort
X = GeneFeatures.learn(COHORT).transform(COHORT.expression)
PLAIN = AutoRecipe(epochs=3, batches=1, members=2, dropout=0.0)
ON_TENSORFLOW = keras.backend.backend() == "tensorflow"


def replica(recipe, rows, seed=0, x=X):
    inputs = {"genes": x} | (
        {"strata": np.ones((len(x), 1), "float32")} if isinstance(recipe, NMTLRRecipe) else {}
    )
    return Replica(inputs, rows, recipe.targets(COHORT.time[rows], COHORT.event[rows], None), seed)


def engine(recipe, precision="float32"):
    return engine_for(recipe, 20, 0, 1, precision)


def assert_close(first, second, tolerance=0.0):
    for one, other in zip(first, second, strict=True):
        np.testing.assert_allclose(np.asarray(one), np.asarray(other), atol=tolerance, rtol=0)


def test_updates_are_those_of_keras_adam():
    own = replica(PLAIN, np.arange(128))
    (weights,), _ = train(engine(PLAIN), [own])
    network = PLAIN.build(20)
    network.set_weights([np.asarray(weight) for weight in engine(PLAIN).step.start(own)[0]])
    oracle = keras.Model(network.input["genes"], network.output["y_pred"])
    oracle.compile(keras.optimizers.Adam(PLAIN.learning_rate), PLAIN.loss())
    oracle.fit(X[:128], own.targets, batch_size=128, epochs=3, verbose=0)
    # Centred, since a Cox loss leaves the outputs' origin to rounding noise.
    ours, theirs = engine(PLAIN).explain(weights, own.inputs)["risk"], np.asarray(oracle(X))
    assert ours.std() > 0.005
    assert_close([ours - ours.mean(axis=0)], [theirs - theirs.mean(axis=0)], 1e-3 * ours.std() + 1e-4)


class Regularized(Recipe):
    def build(self, genes, covariates=0, strata=1, dtype="float32"):
        penalties = {"kernel_regularizer": keras.regularizers.L2(0.5), "activity_regularizer": "l2"}
        hidden = keras.layers.Dense(
            4, use_bias=False, kernel_constraint=keras.constraints.MaxNorm(0.7), **penalties
        )
        normalization = keras.layers.BatchNormalization(momentum=0.5, center=False)
        return keras.Sequential([hidden, normalization, keras.layers.Dense(1, use_bias=False)])


def test_regularisers_constraints_and_moving_averages_are_those_of_keras_fit():
    recipe = Regularized(epochs=6, batches=1, learning_rate=0.02)
    data, shared = replica(recipe, np.arange(128)), engine(recipe)
    (variables,), _ = train(shared, [data])
    network = build_network(recipe, 20, 0, 1)
    theirs = [*network.trainable_variables, *network.non_trainable_variables]
    for variable, value in zip(theirs, chain(*shared.step.start(data)), strict=True):
        variable.assign(value)
    oracle = keras.Model(network.input["genes"], network.output["y_pred"])
    oracle.compile(keras.optimizers.Adam(recipe.learning_rate), recipe.loss())
    oracle.fit(X[:128], data.targets, batch_size=128, epochs=6, verbose=0)
    assert_close(variables, theirs, 1e-3)
    assert_close([shared.explain(variables, data.inputs)["risk"]], [oracle(X)], 1e-2)


def test_a_replica_depends_on_its_own_patients_genes_and_seed_alone():
    recipe = GAENETRecipe(epochs=2, members=2, blocks=1)
    own = replica(recipe, np.arange(128), seed=1)
    others = [replica(recipe, np.arange(100, 228), 2, X[:, ::-1].copy()), replica(recipe, np.arange(128), 3)]
    (first, _), _ = train(engine(recipe), [own, others[0]])
    (second, reseeded), _ = train(engine(recipe), [own, others[1]])
    assert_close(first, second)
    assert not np.allclose(first[0], reseeded[0])


def test_folds_share_one_compiled_epoch(monkeypatch):
    shared = engine(PLAIN)
    train(shared, [replica(PLAIN, np.arange(128))])
    monkeypatch.setattr(shared.step, "scaled_loss", lambda *_: pytest.fail("traced again"))
    rows, x = (np.arange(5, 122), X[:290]) if ON_TENSORFLOW else (np.arange(5, 133), X[:290])
    (weights,), epochs = train(engine(PLAIN), [replica(PLAIN, rows, seed=7, x=x)])
    assert epochs == 3
    assert np.asarray(weights[0]).any()


def test_the_best_epochs_weights_are_kept():
    own, scores = replica(PLAIN, np.arange(128)), iter([1, 2, 3, 0, 0, 9])
    longer = engine(replace(PLAIN, epochs=50, patience=2))
    progress = []
    (kept,), epoch = train(
        longer, [own], Monitor([np.arange(128, 200)], lambda _: next(scores)), progress.append
    )
    assert epoch == 3
    assert sum(progress) == pytest.approx(1)
    assert_close(kept, train(engine(PLAIN), [own])[0][0], 1e-6)


def test_fits_train_as_one_batch_and_each_gets_its_own_result(monkeypatch):
    shared = engine(replace(PLAIN, epochs=6, patience=2))

    def fit(seed, _):
        if seed == 3:
            return "gave up"
        # Each stops at another epoch, and one diverges.
        scores = iter([*range(seed + 1), *[-1] * 9])
        rows, x = np.arange(seed, 128 + seed), X * (np.nan if seed == 2 else 1)
        monitor = Monitor([np.arange(200, 230 + seed)], lambda risks: next(scores) + 0 * risks[0][29 + seed])
        try:
            return train(shared, [replica(PLAIN, rows, 2 * seed + n, x) for n in range(2)], monitor)
        except TrainingError:
            return "diverged"

    alone, start, batches = [fit(seed, None) for seed in range(5)], shared.start, []
    monkeypatch.setattr(shared, "start", lambda replicas: batches.append(len(replicas)) or start(replicas))
    results = dict(Workers(jobs=1).map(fit, range(5), COHORT, "batched"))
    assert batches == [8]
    assert (results[2], results[3]) == ("diverged", "gave up")
    for seed in (0, 1, 4):
        assert results[seed][1] == alone[seed][1] == seed + 1
        for ours, expected in zip(results[seed][0], alone[seed][0], strict=True):
            assert_close(ours[:1], expected[:1], 1e-5)


def test_a_failure_of_the_batch_reaches_every_fit_in_it(monkeypatch):
    def out_of_memory(_):
        raise MemoryError

    def fit(seed, _):
        with pytest.raises(MemoryError):
            train(engine(PLAIN), [replica(PLAIN, np.arange(128), seed)])
        return seed

    monkeypatch.setattr(engine(PLAIN), "start", out_of_memory)
    assert dict(Workers().map(fit, range(3), COHORT, "batched")) == {0: 0, 1: 1, 2: 2}


def test_the_gate_is_constrained_after_every_update():
    recipe = NMTLRRecipe(epochs=8, l1=0.85, gate_start=0.02, members=1)
    (weights,), _ = train(engine(recipe), [replica(recipe, np.arange(300))])
    gate, first_layer = (np.asarray(weight) for weight in weights[:2])
    assert set(TRUTH.planted[0]) <= set(COHORT.genes[gate != 0])
    assert (gate == 0).sum() >= 8
    assert np.linalg.norm(first_layer, axis=1).max() <= 1 + 1e-5


@pytest.mark.parametrize("precision", ["mixed_bfloat16", "mixed_float16"])
def test_mixed_precision_ranks_like_float32(precision):
    recipe = AutoRecipe(epochs=15, members=2, dropout=0.0)
    own, concordances = replica(recipe, np.arange(200)), []
    for policy in ("float32", precision):
        (weights,), _ = train(engine(recipe, policy), [own])
        assert all(np.asarray(weight).dtype == np.float32 for weight in weights)
        risk = engine(recipe, policy).explain(weights, own.inputs)["risk"].mean(axis=1)
        concordances.append(harrell_c(COHORT.time[200:], COHORT.event[200:], risk[200:]))
    assert concordances[0] > 0.7
    assert concordances[1] == pytest.approx(concordances[0], abs=0.005)


def test_a_loss_scale_that_overflows_skips_steps_until_it_fits(monkeypatch):
    scaled = engine(PLAIN, "mixed_float16")
    monkeypatch.setattr(scaled.step, "first_loss_scale", 2.0**40)
    run, batch = scaled.start([replica(PLAIN, np.arange(128))]), np.arange(128)[None]
    start, first_loss = run.weights()[0], run.train([batch])
    assert_close(run.weights()[0], start)
    losses = [run.train([batch]) for _ in range(50)]
    assert losses[-1] < first_loss - 0.02


def test_a_loss_that_is_not_finite_is_an_error_with_a_remedy():
    with pytest.raises(TrainingError, match=r"epoch 1.*--precision float32"):
        train(engine(PLAIN), [replica(PLAIN, np.arange(128), x=X * np.nan)])


@pytest.mark.skipif(ON_TENSORFLOW, reason="the rest of the suite fits on TensorFlow")
def test_a_whole_fit_needs_no_tensorflow():
    cohort = simulate(120, 20, planted=2, effect=1).cohort
    model = gsmodels.fit(cohort, gsmodels.FitOptions("gil", settings={"epochs": 3}))
    assert 0 < model.predict(cohort, [500]).survival.mean() < 1


def test_the_loop_runs_on_jax_without_tensorflow(on_back_end):
    on_back_end("jax", __file__)
