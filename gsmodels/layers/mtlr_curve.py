from typing import Any

import keras
from keras import ops

from gsmodels.layers.base import Shape, Tensor, register
from gsmodels.losses.mtlr import interval_scores


@register
class MTLRCurve(keras.layers.Layer):
    """Turns the logits that `MTLRLikelihood` trains into the cumulative hazard at each bin edge.

    Survival is `exp(-hazard)`. The result is float32 under any precision policy.

    Shapes: `[..., edges]` in and out.

    Example:
        >>> survival = ops.exp(-MTLRCurve()(keras.Input((10,))))
    """

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**{**kwargs, "dtype": "float32"})

    def call(self, inputs: Tensor) -> Tensor:
        masses = ops.softmax(interval_scores(inputs))
        dead = ops.cumsum(masses, axis=-1)[..., :-1]
        alive = ops.flip(ops.cumsum(ops.flip(masses, -1), axis=-1), -1)[..., 1:]
        # As odds, so that neither end of the curve loses its precision to 1 - x.
        return ops.softplus(ops.log(dead + 1e-12) - ops.log(alive + 1e-12))

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return input_shape
