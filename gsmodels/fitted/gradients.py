"""Integrated gradients of a network's risk, for both `gsmodels explain` and the SavedModel.

The path runs from a patient at the training mean to the patient in hand, in the model's features: ranks and
clipping, which come before those, have no useful gradient. See Sundararajan, Taly and Yan, ICML 2017.
"""

from collections.abc import Callable

import keras
import numpy as np
from keras import ops

from gsmodels.fitted.network import run_network
from gsmodels.layers.base import Tensor

STEPS = 64  # a network's risk can rise in steep steps along the path, which fewer points straddle


def _gradient(risk: Callable[[Tensor], Tensor], values: Tensor) -> Tensor:
    if keras.backend.backend() == "jax":
        import jax

        return jax.grad(lambda x: risk(x).sum())(values)
    import tensorflow as tf

    with tf.GradientTape() as tape:
        tape.watch(values)
        result = risk(values)
    return tape.gradient(result, values, unconnected_gradients="zero")


def integrated_gradients(
    network: keras.Model, genes: Tensor, covariates: Tensor, stratum: Tensor, steps: int = STEPS
) -> Tensor:
    """`[batch, genes + covariate features]` parts of the members' mean risk, less that of a mean patient.

    Args:
        covariates: their features, or None.
        steps: points of Gauss-Legendre quadrature along the path. What they leave unexplained is shared among
            the inputs in proportion to their contributions.
    """
    width = genes.shape[1]
    values = ops.concatenate([genes] if covariates is None else [genes, covariates], axis=1)
    nodes, weights = (ops.array(part, "float32") for part in np.polynomial.legendre.leggauss(steps))

    def risk(values: Tensor) -> Tensor:
        return ops.mean(run_network(network, values[:, :width], values[:, width:], stratum)["risk"], axis=1)

    def add_step(step: Tensor, total: Tensor) -> Tensor:
        return total + weights[step] / 2 * _gradient(risk, (nodes[step] + 1) / 2 * values)

    parts = values * ops.fori_loop(0, steps, add_step, 0 * values)
    size, gap = ops.abs(parts), risk(values) - risk(0 * values) - ops.sum(parts, axis=1)
    return parts + size * (gap / (ops.sum(size, axis=1) + 1e-30))[:, None]
