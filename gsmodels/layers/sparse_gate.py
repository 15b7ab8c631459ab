from typing import Any

import keras
from keras import ops

from gsmodels.layers.base import Shape, Tensor, fresh_initializer, register


class ProximalL1(keras.constraints.Constraint):
    """The proximal step of an L1 penalty: shrink towards 0, and stop there."""

    def __init__(self, threshold: float) -> None:
        self.threshold = threshold

    def __call__(self, weights: Tensor) -> Tensor:
        return ops.sign(weights) * ops.relu(ops.abs(weights) - self.threshold)


@register
class SparseGate(keras.layers.Layer):
    """Multiplies each gene by a weight of its own, under an L1 penalty that gives exact zeros.

    A penalty in the loss only makes weights hover near 0. This one is a proximal step, which any Keras
    optimiser applies as a constraint after each update. Bound the next layer too, for instance with
    `kernel_constraint=keras.constraints.MaxNorm(1, axis=1)`, or it will grow to undo a shrunken gate.

    Args:
        l1: the penalty. Adam divides a gradient by its noise, so there it is the signal-to-noise ratio that
            keeps a gate open: 0.1 to 0.7 are useful, and 1 closes every gate.
        step_size: the optimiser's learning rate.
        gate_initializer: for the weights, `layer.gate`.

    Shapes: `[batch, genes]` in and out.

    Example:
        >>> gated = SparseGate(l1=0.3, step_size=0.01)(keras.Input((746,)))
    """

    def __init__(
        self, l1: float = 0.3, step_size: float = 1e-3, *, gate_initializer: Any = "ones", **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        if not l1 >= 0:
            raise ValueError(f"`l1` must be 0 or more. Received: l1={l1!r}")
        if not step_size > 0:
            raise ValueError(f"`step_size` must be positive. Received: step_size={step_size!r}")
        self.l1 = l1
        self.step_size = step_size
        self.gate_initializer = fresh_initializer(gate_initializer)

    def build(self, input_shape: Shape) -> None:
        penalty = ProximalL1(self.l1 * self.step_size)
        self.gate = self.add_weight(
            (input_shape[-1],), self.gate_initializer, constraint=penalty, name="gate"
        )

    def call(self, inputs: Tensor) -> Tensor:
        return inputs * self.gate

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return input_shape

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            "l1": self.l1,
            "step_size": self.step_size,
            "gate_initializer": keras.initializers.serialize(self.gate_initializer),
        }
