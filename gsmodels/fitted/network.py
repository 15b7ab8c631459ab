"""A model's trained network. Keras loads when it is first run."""

from __future__ import annotations

import tempfile
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from gsmodels.console import quiet_libraries
from gsmodels.errors import InputError

if TYPE_CHECKING:
    import keras


def run_network(network: keras.Model, genes: Any, covariates: Any, stratum: Any) -> dict[str, Any]:
    """The network's outputs, as tensors."""
    return dict(network(network_inputs(network, genes, covariates, stratum), training=False))


def network_inputs(network: keras.Model, genes: Any, covariates: Any, stratum: Any) -> dict[str, Any]:
    """Those of these features that the network takes, by name."""
    from keras import ops

    available = {"genes": genes, "covariates": covariates}
    if "strata" in network.input:
        available["strata"] = ops.one_hot(stratum, network.input["strata"].shape[1])
    return {name: available[name] for name in network.input}


class Network:
    """Takes and gives NumPy arrays.

    Args:
        source: a trained network, or the bytes of a `model.keras` that has one.
    """

    def __init__(self, source: keras.Model | bytes) -> None:
        self._source = source

    @cached_property
    def model(self) -> keras.Model:
        if not isinstance(self._source, bytes):
            return self._source
        with quiet_libraries():
            import keras

            import gsmodels.layers  # noqa: F401  (registers them)
        with tempfile.TemporaryDirectory() as scratch:
            (path := Path(scratch, "model.keras")).write_bytes(self._source)
            try:
                return keras.saving.load_model(path, compile=False, safe_mode=True).get_layer("network")
            except (ValueError, TypeError) as error:
                raise InputError(
                    f"The network in model.keras can't be opened ({error}). If it has layers of your own, "
                    "import them first."
                ) from error

    @property
    def has_gate(self) -> bool:
        """Whether it weighs each patient's genes."""
        return bool({"attention", "importance"} & set(self.model.output))

    def __call__(self, genes: Any, covariates: Any, stratum: Any) -> dict[str, Any]:
        network = self.model
        from keras import ops

        tensors = (None if x is None else ops.convert_to_tensor(x) for x in (genes, covariates, stratum))
        outputs = run_network(network, *tensors)
        return {name: np.asarray(values) for name, values in outputs.items()}
