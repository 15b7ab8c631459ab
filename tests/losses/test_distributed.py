import subprocess
import sys

import keras
import pytest

# Logical devices can only be set up before TensorFlow starts, hence a process of its own.
SCRIPT = """
import numpy as np, tensorflow as tf, keras
from gsmodels import losses
cpu = tf.config.list_physical_devices("CPU")[0]
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
rng = np.random.default_rng(0)
x = rng.normal(size=(32, 4)).astype("float32")
y = losses.survival_targets(rng.integers(1, 9, 32), rng.random(32) < 0.7, strata=rng.integers(2, size=32))
mirrored = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])
cox, mtlr = losses.CoxPartialLikelihood(), losses.MTLRLikelihood([2, 5])
for loss, width, columns in (cox, 1, 2), (cox, 1, 3), (mtlr, 2, 3), (losses.RelativeSurvivalLoss(), 1, 3):
    results = []
    for strategy in (tf.distribute.get_strategy(), mirrored):
        with strategy.scope():
            model = keras.Sequential([keras.layers.Dense(width, kernel_initializer="ones")])
            model.build((None, 4))
            model.compile(keras.optimizers.SGD(1.0), loss)
        value = model.fit(x, y[:, :columns], batch_size=32, verbose=0).history["loss"][0]
        results.append(np.r_[value, 1 - model.get_weights()[0].ravel()])  # one step of size 1 is the gradient
    assert np.abs(results[0][1:]).max() > 0.005
    np.testing.assert_allclose(*results, atol=1e-5)
print("equal")
"""


@pytest.mark.skipif(keras.backend.backend() != "tensorflow", reason="tf.distribute is TensorFlow's")
def test_losses_and_gradients_on_two_replicas_are_those_of_one_device(tmp_path):
    result = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True, cwd=tmp_path)
    assert result.stdout.strip() == "equal", result.stderr[-3000:]
