from typing import Any

import keras
from keras import ops

from gsmodels.layers.base import Shape, Tensor, register


@register
class GeneRemoval(keras.layers.Layer):
    """Turns a patient's gene scores `v` into importances, `relu(softmax(v) - alpha)`.

    Args:
        alpha: the share below which a gene is removed. By default it is half an equal share, `0.5 / genes`.
            It must be under `1 / genes`, or equal scores would close every gate with no gradient to open it.
        rescale: divide by `1 / genes - alpha`, so that equal scores give 1 however many genes there are.

    Shapes: `[batch, genes]` in and out.

    Example:
        >>> genes = keras.Input((746,))
        >>> kept = genes * GeneRemoval(rescale=True)(keras.layers.Dense(746)(genes))
    """

    def __init__(self, alpha: float | None = None, *, rescale: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if alpha is not None and not 0 <= alpha < 1:
            raise ValueError(f"`alpha` must be from 0 to below 1 / genes. Received: alpha={alpha!r}")
        self.alpha = alpha
        self.rescale = rescale

    def build(self, input_shape: Shape) -> None:
        share = 1 / input_shape[-1]
        self._threshold = share / 2 if self.alpha is None else self.alpha
        if self._threshold >= share:
            raise ValueError(
                f"`alpha` must be below 1 / genes = {share:.3g}, or every gate starts closed. "
                f"Received: alpha={self.alpha!r}"
            )
        self._gain = 1 / (share - self._threshold) if self.rescale else 1.0

    def call(self, inputs: Tensor) -> Tensor:
        # In float32, since a share of 1 / 50,000 is past half precision.
        scores = ops.cast(inputs, "float32")
        shares = ops.softmax(scores) if scores.shape[-1] > 1 else 1 + 0 * scores
        return ops.cast(ops.relu(shares - self._threshold) * self._gain, self.compute_dtype)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return input_shape

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "alpha": self.alpha, "rescale": self.rescale}
