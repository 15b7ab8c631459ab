"""What the layers share."""

from typing import Any, TypeVar

import keras

Tensor = Any
Shape = tuple[Any, ...]
_Class = TypeVar("_Class", bound=type)


def register(cls: _Class) -> _Class:
    keras.saving.register_keras_serializable(package="gsmodels")(cls)
    return cls


def check_count(name: str, value: int) -> int:
    if isinstance(value, bool) or int(value) != value or value < 1:
        raise ValueError(f"`{name}` must be a positive integer. Received: {name}={value!r}")
    return int(value)


def fresh_initializer(identifier: Any) -> Any:
    """A copy, because an unseeded initialiser that is used twice repeats its values."""
    initializer = keras.initializers.get(identifier)
    return type(initializer).from_config(initializer.get_config())
