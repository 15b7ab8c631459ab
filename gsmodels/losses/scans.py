"""The two steps of a Cox likelihood that `keras.ops` lacks, or is slow at."""

import keras
from keras import ops

from gsmodels.losses.base import Tensor


def _changes(sorted_values: Tensor) -> Tensor:
    """1 where a value differs from the one before it; 0 in the first row."""
    before = ops.concatenate([sorted_values[:1], sorted_values[:-1]])
    return ops.cast(ops.not_equal(sorted_values, before), "int32")


def _hashed_tie_groups(time: Tensor, stratum: Tensor | None) -> tuple[Tensor, Tensor, Tensor | None]:
    """Hashing first leaves only the distinct values to TensorFlow's slow sort."""
    import tensorflow as tf

    def ranked(values: Tensor) -> tuple[Tensor, Tensor]:
        distinct, places = tf.unique(values)
        distinct, order = tf.math.top_k(distinct, tf.size(distinct))
        return tf.gather(tf.math.invert_permutation(order), places), distinct

    if stratum is None:
        tie, distinct = ranked(time)
        return tie, tf.size(distinct), None
    # Float64 holds both ranks exactly.
    ranks = [tf.cast(ranked(values)[0], tf.float64) for values in (stratum, time)]
    tie, distinct = ranked(-(ranks[0] * 2.0**26 + ranks[1]))
    return tie, tf.size(distinct), tf.cast(-distinct / 2.0**26, tf.int32)


def tie_groups(time: Tensor, stratum: Tensor | None) -> tuple[Tensor, Tensor, Tensor | None]:
    """Number the distinct times of each stratum, stratum by stratum and from the latest to the earliest.

    Returns each row's number, how many numbers there are (some may be unused), and each number's stratum.
    """
    if keras.backend.backend() == "tensorflow":
        import tensorflow as tf

        # XLA, which Keras turns on for a GPU, cannot have sizes that depend on the data.
        if tf.__internal__.get_enclosing_xla_context() is None:
            return _hashed_tie_groups(time, stratum)
    order, count = ops.argsort(-time), ops.shape(time)[0]
    if stratum is not None:
        order = ops.take(order, ops.argsort(ops.take(stratum, order)))
    new_stratum = _changes(ops.take(0 * time if stratum is None else stratum, order))
    tie = ops.cumsum(ops.maximum(_changes(ops.take(time, order)), new_stratum))
    segments = None if stratum is None else ops.cumsum(ops.segment_sum(new_stratum, tie, count))
    return ops.take(tie, ops.argsort(order)), count, segments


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
