from typing import Any

import keras
import numpy as np
from keras import ops

from gsmodels.layers.base import Shape, Tensor, check_count, fresh_initializer, register

_SMALL_MATRIX = 2**15


@register
class EnsembleDense(keras.layers.Layer):
    """The dense layers of all an ensemble's members, as one product.

    Args:
        units: each member's width.
        members: how many independent layers.
        activation, use_bias, kernel_initializer, bias_initializer, kernel_constraint: as in `Dense`. The
            kernel is `[features, members * units]`, so an initialiser should scale by its fan-in alone.

    Shapes: `[batch, features]`, which all members share, or `[batch, members, features]` in;
    `[batch, members, units]` out.

    Example:
        >>> hidden = EnsembleDense(16, members=10, activation="relu")(keras.Input((20_000,)))
        >>> risks = EnsembleDense(1, members=10)(hidden)
    """

    def __init__(
        self,
        units: int,
        members: int,
        *,
        activation: Any = None,
        use_bias: bool = True,
        kernel_initializer: Any = "lecun_uniform",
        bias_initializer: Any = "zeros",
        kernel_constraint: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.units = check_count("units", units)
        self.members = check_count("members", members)
        self.activation = keras.activations.get(activation)
        self.use_bias = use_bias
        self.kernel_initializer = fresh_initializer(kernel_initializer)
        self.bias_initializer = fresh_initializer(bias_initializer)
        self.kernel_constraint = keras.constraints.get(kernel_constraint)

    def build(self, input_shape: Shape) -> None:
        if tuple(input_shape[1:-1]) not in ((), (self.members,)):
            raise ValueError(
                f"Inputs must be [batch, features] or [batch, {self.members}, features]. "
                f"Received: shape={input_shape}"
            )
        self.kernel = self.add_weight(
            (input_shape[-1], self.members * self.units),
            self.kernel_initializer,
            constraint=self.kernel_constraint,
            name="kernel",
        )
        if self.use_bias:
            self.bias = self.add_weight((self.members, self.units), self.bias_initializer, name="bias")

    def call(self, inputs: Tensor) -> Tensor:
        each = (-1, self.members, self.units)
        if len(inputs.shape) == 2:
            outputs = ops.reshape(ops.matmul(inputs, self.kernel), each)
        elif self.members**2 * inputs.shape[-1] * self.units <= _SMALL_MATRIX:
            # One block-diagonal product wastes arithmetic, yet costs less than many tiny ones.
            own = np.eye(self.members).repeat(self.units, axis=1)[:, None].astype(np.float32)
            diagonal = ops.reshape(ops.cast(own, inputs.dtype) * self.kernel, (-1, self.members * self.units))
            flat = ops.reshape(inputs, (-1, self.members * inputs.shape[-1]))
            outputs = ops.reshape(ops.matmul(flat, diagonal), each)
        else:
            outputs = ops.einsum("bmi,imo->bmo", inputs, ops.reshape(self.kernel, each))
        return self.activation(outputs + self.bias if self.use_bias else outputs)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (input_shape[0], self.members, self.units)

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            "units": self.units,
            "members": self.members,
            "activation": keras.activations.serialize(self.activation),
            "use_bias": self.use_bias,
            "kernel_initializer": keras.initializers.serialize(self.kernel_initializer),
            "bias_initializer": keras.initializers.serialize(self.bias_initializer),
            "kernel_constraint": keras.constraints.serialize(self.kernel_constraint),
        }
