import itertools

import keras
import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter
from scipy.special import logsumexp

from gsmodels.losses import CoxPartialLikelihood, MTLRLikelihood, RelativeSurvivalLoss, survival_targets

ROWS = 40
COMPILED = {}  # on JAX, compiling a loss takes far longer than any test of it


def value_and_gradient(loss, y_true, scores):
    scores = keras.ops.convert_to_tensor(np.asarray(scores, "float32"))
    if keras.backend.backend() == "jax":
        import jax

        both = jax.jit(jax.value_and_grad(lambda y, own: loss(y, own), argnums=1))
        value, gradient = COMPILED.setdefault(str(loss.get_config() | {"name": type(loss)}), both)(
            y_true, scores
        )
    elif keras.backend.backend() == "torch":
        value = loss(y_true, scores.requires_grad_())
        value.backward()
        gradient = scores.grad
    else:
        import tensorflow as tf

        with tf.GradientTape() as tape:
            tape.watch(scores)
            value = loss(y_true, scores)
        gradient = tf.convert_to_tensor(tape.gradient(value, scores))
    return float(keras.ops.convert_to_numpy(value)), keras.ops.convert_to_numpy(gradient)


def draw(seed):
    """All five columns, with many ties and some weights of 0."""
    rng = np.random.default_rng(seed)
    time = rng.integers(1, 9, ROWS)
    y = survival_targets(
        time,
        rng.random(ROWS) < 0.7,
        strata=rng.choice(["a", "b", "c"], ROWS),
        weights=rng.choice([0, 0.5, 1, 3], ROWS, p=[0.1, 0.3, 0.3, 0.3]),
        entry=time - rng.integers(1, 9, ROWS),
    )
    return y, rng.normal(size=ROWS)


def reference(y, scores, ties):
    """The textbook sum in float64, one risk set at a time."""
    defaults = np.tile([0, 0, 0, 1, -np.inf], (len(y), 1))
    time, event, stratum, weight, entry = np.hstack([y, defaults[:, y.shape[1] :]]).T
    total = 0
    for when, where in {(t, s) for t, e, s, w in zip(time, event, stratum, weight, strict=True) if e and w}:
        at_risk = (stratum == where) & (time >= when) & (entry < when) & (weight > 0)
        dead = at_risk & (time == when) & (event == 1)
        total -= weight[dead] @ scores[dead]
        for place in range(dead.sum()):
            share = 1 - dead * (place / dead.sum() if ties == "efron" else 0)
            total += weight[dead].mean() * logsumexp(scores[at_risk], b=(weight * share)[at_risk])
    return total / (weight @ event)


@pytest.mark.parametrize("ties", ["efron", "breslow"])
@pytest.mark.parametrize("columns", [2, 3, 4, 5])
def test_cox_values_and_gradients_match_float64_in_any_row_order(ties, columns):
    y, scores = draw(columns)
    y = y[:, :columns]
    steps = 1e-6 * np.eye(ROWS)
    slopes = np.array([reference(y, scores + h, ties) - reference(y, scores - h, ties) for h in steps]) / 2e-6
    for order in (np.arange(ROWS), np.random.default_rng(0).permutation(ROWS)):
        value, gradient = value_and_gradient(CoxPartialLikelihood(ties), y[order], scores[order])
        assert value == pytest.approx(reference(y, scores, ties), abs=1e-5)
        np.testing.assert_allclose(gradient, slopes[order], atol=1e-5)


@pytest.mark.skipif(keras.backend.backend() == "torch", reason="its compiler is not XLA")
@pytest.mark.parametrize("columns", [2, 5])
def test_cox_trains_alike_under_xla_with_a_short_last_batch(columns):
    y, x = draw(0)
    y, expected = y[:, :columns], 1.0
    for rows in (slice(25), slice(25, None)):
        low, high = (reference(y[rows], (expected + step) * x[rows], "efron") for step in (-1e-6, 1e-6))
        expected -= 0.5 * (high - low) / 2e-6
    assert expected < 0.9
    for compiled in (True, False) if keras.backend.backend() == "tensorflow" else (True,):
        model = keras.Sequential([keras.Input((1,)), keras.layers.Dense(1, kernel_initializer="ones")])
        model.compile(keras.optimizers.SGD(0.5), CoxPartialLikelihood(), jit_compile=compiled)
        model.fit(x[:, None], y, batch_size=25, shuffle=False, verbose=0)
        assert model.get_weights()[0].item() == pytest.approx(expected, abs=1e-5)


@pytest.mark.skipif(keras.backend.backend() != "tensorflow", reason="only there is the gradient our own")
@pytest.mark.parametrize("columns", [2, 4])
def test_cox_has_the_right_second_derivative(columns):
    import tensorflow as tf

    y, x = draw(5)
    y = y[:, :columns]

    def curvature(slope):
        with tf.GradientTape() as outer:
            outer.watch(slope)
            with tf.GradientTape() as inner:
                inner.watch(slope)
                value = CoxPartialLikelihood()(y, slope * x.astype("float32"))
            gradient = inner.gradient(value, slope)
        return outer.gradient(gradient, slope)

    low, middle, high = (reference(y, (0.3 + step) * x, "efron") for step in (-1e-3, 0, 1e-3))
    for run in (curvature, tf.function(curvature, autograph=False)):
        assert float(run(tf.constant(0.3))) == pytest.approx((low - 2 * middle + high) / 1e-6, 1e-4)


def test_cox_takes_times_below_one_and_entries_below_zero():
    y, scores = draw(6)
    y[:, [0, 4]] = (y[:, [0, 4]] - 1) / 16
    assert (y[:, 4] < 0).any()
    assert (y[:, 0] == 0).any()
    value, _ = value_and_gradient(CoxPartialLikelihood(), y, scores)
    assert value == pytest.approx(reference(y, scores, "efron"), 1e-5)


@pytest.mark.parametrize("seed", range(10))
def test_cox_matches_float64_on_random_batches(seed):
    y, scores = draw(100 + seed)
    value, _ = value_and_gradient(CoxPartialLikelihood(), y, 2 * scores)
    assert value == pytest.approx(reference(y, 2 * scores, "efron"), 1e-4)


@pytest.mark.filterwarnings("ignore::lifelines.exceptions.StatisticalWarning")
def test_cox_is_at_its_minimum_where_lifelines_stops():
    y, x = draw(7)
    y = y[:, :4]
    y[:, 3] += 0.5
    frame = pd.DataFrame(y, columns=["time", "event", "stratum", "weight"], dtype=float).assign(x=x)
    fitted = CoxPHFitter().fit(frame, "time", "event", strata="stratum", weights_col="weight")
    value, gradient = value_and_gradient(CoxPartialLikelihood(), y, x * fitted.params_["x"])
    assert value == pytest.approx(-fitted.log_likelihood_ / (y[:, 1] @ y[:, 3]), abs=1e-5)
    assert gradient @ x == pytest.approx(0, abs=1e-4)


@pytest.mark.parametrize("columns", [2, 4, 5])
@pytest.mark.parametrize("size", [300, 1e4, 1e30])
def test_cox_survives_extreme_scores(columns, size):
    y, scores = draw(3)
    value, gradient = value_and_gradient(CoxPartialLikelihood(), y[:, :columns], size * scores)
    assert np.isfinite(value)
    assert np.isfinite(gradient).all()
    if columns < 5:
        assert value == pytest.approx(reference(y[:, :columns], size * scores, "efron"), rel=1e-4)


@pytest.mark.parametrize("gap", [100, 290, 310, 800])
@pytest.mark.parametrize("columns", [2, 4])
def test_cox_gradients_hold_where_late_risk_sets_are_far_below_the_early_ones(columns, gap):
    y, scores = draw(4)
    y = y[:, :columns]
    scores = (scores - gap * (y[:, 0] > 4)).astype("float32").astype(float)
    steps = 1e-5 * np.eye(ROWS)
    slopes = [(reference(y, scores + h, "efron") - reference(y, scores - h, "efron")) / 2e-5 for h in steps]
    value, gradient = value_and_gradient(CoxPartialLikelihood(), y, scores)
    assert value == pytest.approx(reference(y, scores, "efron"), abs=1e-4)
    np.testing.assert_allclose(gradient, slopes, atol=1e-4)


@pytest.mark.parametrize("columns", [2, 5])
def test_cox_is_zero_without_events(columns):
    y, scores = draw(0)
    y[:, 1] = 0
    value, gradient = value_and_gradient(CoxPartialLikelihood(), y[:, :columns], scores)
    assert value == 0
    assert not gradient.any()


def test_cox_averages_members():
    y, scores = draw(0)
    both, _ = value_and_gradient(CoxPartialLikelihood(), y, np.column_stack([scores, -scores]))
    assert both == pytest.approx((reference(y, scores, "efron") + reference(y, -scores, "efron")) / 2, 1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_mtlr_matches_a_sum_over_every_status_sequence(seed):
    y, _ = draw(seed)
    edges = [2, 3.5, 6]
    logits = np.random.default_rng(seed).normal(size=(ROWS, 3))
    # Dead or not by each edge; nobody comes back to life.
    sequences = [s for s in itertools.product((0, 1), repeat=3) if list(s) == sorted(s)]
    total = 0
    for (time, event), own in zip(y[:, :2], logits, strict=True):
        known = [int(time <= edge) if event else 0 if edge <= time else None for edge in edges]
        mass = {s: np.exp(own @ s) for s in sequences}
        agrees = [m for s, m in mass.items() if all(k in (None, v) for k, v in zip(known, s, strict=True))]
        total -= np.log(sum(agrees) / sum(mass.values()))
    value, gradient = value_and_gradient(MTLRLikelihood(edges), y[:, :2], logits)
    assert value == pytest.approx(total / ROWS, abs=1e-5)
    assert np.isfinite(gradient).all()
    assert np.isfinite(value_and_gradient(MTLRLikelihood(edges), y[:, :2], logits * 1e4)[0])


def test_relative_survival_is_equation_9():
    y, scores = draw(0)
    log_time = np.log(y[:, 0])
    expected = -(log_time - log_time.mean()) @ (scores - scores.mean()) / ROWS
    assert float(RelativeSurvivalLoss()(y[:, :2], scores)) == pytest.approx(expected, abs=1e-6)
    at_zero = RelativeSurvivalLoss()([[0, 1], [4, 1]], [0.0, 1.0])
    assert float(at_zero) == pytest.approx(-np.log(2) / 4, abs=1e-6)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: survival_targets([-1], [1]), "0 or more"),
        (lambda: survival_targets([1, 2], [1, 2]), "0 or 1"),
        (lambda: survival_targets([1], [1], entry=[1]), "before"),
        (lambda: CoxPartialLikelihood("exact"), "ties='exact'"),
        (lambda: MTLRLikelihood([2, 1]), "increasing"),
        (lambda: MTLRLikelihood([1, 2])([[1, 1]], [[0.0]]), "2 bin edges"),
    ],
)
def test_bad_arguments_are_refused(make, message):
    with pytest.raises(ValueError, match=message):
        make()
