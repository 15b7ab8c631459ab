"""A running log-sum-exp, which `keras.ops` lacks."""

import keras
from keras import ops

from gsmodels.losses.base import Tensor


def running_logsumexp(values: Tensor, segments: Tensor | None) -> Tensor:
    """`log(cumsum(exp(values)))` down `[rows, columns]`, afresh in each of the `segments` (0, 0, 1, 2, ...).

    The result is float64 where the back end has it.
    """
    backend = keras.backend.backend()
    if backend == "jax":
        import jax

        if segments is None:
            return jax.lax.cumlogsumexp(values, axis=0)

        def combine(left: Tensor, right: Tensor) -> Tensor:
            return ops.where(left[1] == right[1], jax.numpy.logaddexp(left[0], right[0]), right[0]), right[1]

        return jax.lax.associative_scan(combine, (values, segments[:, None]))[0]

    if backend == "torch":
        from torch import logcumsumexp as scan
    else:
        import tensorflow as tf

        scan = tf.math.cumulative_logsumexp
    wide = ops.cast(values, "float64")
    if segments is None:
        return scan(wide, 0)
    # Each segment is lifted so far above the one before that what came earlier rounds to nothing.
    height = ops.cast(ops.stop_gradient(ops.max(values) - ops.min(values)) + 60, "float64")
    lift = ops.cast(segments[:, None], "float64") * height
    return scan(wide + lift, 0) - lift
