import keras
import numpy as np
import pytest

from gsmodels.losses import CoxPartialLikelihood, MTLRLikelihood, RelativeSurvivalLoss

X = np.random.default_rng(0).normal(size=(9, 2)).astype("float32")
TIME, EVENT = np.arange(1.0, 10), np.arange(9) % 2
LOSSES = [CoxPartialLikelihood, RelativeSurvivalLoss, lambda: MTLRLikelihood([4])]
BACKEND = keras.backend.backend()


def fit(loss, *data, jit_compile=False, **options):
    model = keras.Sequential([keras.Input((2,)), keras.layers.Dense(1)])
    model.compile("sgd", loss, jit_compile=jit_compile)
    return model.fit(*data, verbose=0, shuffle=False, **options).history["loss"][0]


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(
    "columns", [(TIME, EVENT + 1), (EVENT, TIME), (TIME, EVENT / 2), (TIME, -EVENT), (TIME, EVENT * np.nan)]
)
def test_an_event_that_is_not_0_or_1_is_refused(loss, columns):
    with pytest.raises(ValueError, match="must be 0 or 1"):
        loss()(np.column_stack(columns), X[:, :1])


@pytest.mark.parametrize("loss", LOSSES)
def test_training_on_such_events_stops(loss):
    with pytest.raises(Exception, match="must be 0 or 1"):
        fit(loss(), X, np.c_[TIME, EVENT + 1], batch_size=5)


@pytest.mark.skipif(BACKEND == "torch", reason="its compiler is not XLA")
@pytest.mark.parametrize("loss", LOSSES)
def test_compiled_training_on_such_events_gives_nan(loss):
    assert np.isnan(fit(loss(), X, np.c_[TIME, EVENT + 1], jit_compile=True))


@pytest.mark.filterwarnings("ignore:.*Its loss is 0")
@pytest.mark.parametrize("loss", LOSSES[:2])
def test_batches_of_one_are_refused_but_for_an_epochs_last(loss):
    y = np.c_[TIME, EVENT]
    with pytest.raises(ValueError, match="larger batch size"):
        loss()(y[:1], X[:1, :1])
    with pytest.raises(ValueError, match="larger batch size"):
        fit(loss(), X, y, batch_size=1)
    used = loss()
    assert np.isfinite(fit(used, X, y, batch_size=4, jit_compile=BACKEND == "jax"))  # as JAX runs by default
    with pytest.warns(UserWarning, match="batch of one"):
        assert float(used(y[:1], X[:1, :1])) == 0


@pytest.mark.skipif(BACKEND != "tensorflow", reason="tf.data is TensorFlow's")
def test_a_data_set_of_single_patients_is_refused():
    import tensorflow as tf

    with pytest.raises(ValueError, match="batch of one"):
        fit(CoxPartialLikelihood(), tf.data.Dataset.from_tensor_slices((X, np.c_[TIME, EVENT])).batch(1))
