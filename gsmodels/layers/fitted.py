"""The layers around a trained network that make it a model from expression values to survival."""

from collections.abc import Mapping
from typing import Any, Self

import keras
import numpy as np
from keras import ops

from gsmodels.layers.base import Tensor, register
from gsmodels.stats.calibrated import calibrated
from gsmodels.stats.library_size import library_sizes
from gsmodels.stats.stages import blended, scaled_covariates, scaled_genes


class TableLayer(keras.layers.Layer):
    """A layer whose weights are named tables that were computed outside Keras."""

    def __init__(self, shapes: Mapping[str, Any], **kwargs: Any) -> None:
        super().__init__(**{**kwargs, "dtype": "float32"})
        self.shapes = {name: list(shape) for name, shape in sorted(shapes.items())}
        for name, shape in self.shapes.items():
            self.add_weight(tuple(shape), "zeros", trainable=False, name=name)
        self.built = True

    @classmethod
    def of(cls, tables: Mapping[str, Any], **kwargs: Any) -> Self:
        layer = cls({name: np.shape(table) for name, table in tables.items()}, **kwargs)
        layer.set_weights([np.asarray(tables[name], dtype=np.float32) for name in layer.shapes])
        return layer

    @property
    def tables(self) -> dict[str, Tensor]:
        return {weight.name: ops.convert_to_tensor(weight) for weight in self.weights}

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "shapes": {name: list(shape) for name, shape in self.shapes.items()}}


@register
class LibrarySize(TableLayer):
    """Some genes' counts, and any background genes', to each sample's library size, `[batch, 1]`."""

    def call(self, expression: Tensor, background: Tensor = None) -> Tensor:
        return library_sizes(ops, expression, background, self.tables)

    def compute_output_spec(self, *_: Tensor, **__: Tensor) -> Tensor:
        return keras.KerasTensor((None, 1))


@register
class GeneScaler(TableLayer):
    """Expression to all genes' features, those that the network sees, and whether it is in distribution."""

    def __init__(self, shapes: Mapping[str, Any], scale: str, **kwargs: Any) -> None:
        super().__init__(shapes, **kwargs)
        self.scale = scale

    def call(self, expression: Tensor, background: Tensor = None) -> tuple[Tensor, Tensor, Tensor]:
        return scaled_genes(ops, self.tables, self.scale, expression, background)

    def compute_output_spec(
        self, expression: Tensor, background: Tensor = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        network_genes = keras.KerasTensor((None, *self.shapes["columns"]))
        return keras.KerasTensor(expression.shape), network_genes, keras.KerasTensor((None,), "bool")

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "scale": self.scale}


@register
class CovariateScaler(keras.layers.Layer):
    """A list of covariates, each numbers or indices among its levels, to their features."""

    def __init__(self, specs: list[dict[str, Any]], **kwargs: Any) -> None:
        super().__init__(**{**kwargs, "dtype": "float32"})
        self.specs = specs

    def call(self, columns: list[Tensor]) -> Tensor:
        return scaled_covariates(ops, self.specs, columns)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "specs": self.specs}


@register
class Blend(TableLayer):
    """The sum of the components: a score, and its variance from the disagreement of the network's members."""

    def call(
        self, genes: Tensor, seen: Tensor, members: Tensor, stratum: Tensor, covariates: Tensor = None
    ) -> Tensor:
        return blended(ops, self.tables, genes, seen, members, stratum, covariates)

    def compute_output_spec(self, *_: Tensor, **__: Tensor) -> tuple[Tensor, Tensor]:
        return keras.KerasTensor((None,)), keras.KerasTensor((None,))


@register
class Calibrator(TableLayer):
    """A score to risk, risk group, and cumulative hazard with its bounds at the model's knots."""

    def call(self, score: Tensor, variance: Tensor, stratum: Tensor, own_hazard: Tensor = None) -> Tensor:
        return calibrated(ops, self.tables, score, stratum, variance, own_hazard)

    def compute_output_spec(self, *_: Tensor, **__: Tensor) -> dict[str, Tensor]:
        curve = (None, self.shapes["baseline"][1])
        specs = {name: keras.KerasTensor(curve) for name in ("hazard", "hazard_low", "hazard_high")}
        specs |= {name: keras.KerasTensor((None,)) for name in ("score", "risk", "follow_up")}
        return specs | {"risk_group": keras.KerasTensor((None,), "int32")}
