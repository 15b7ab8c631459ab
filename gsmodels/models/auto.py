"""The network of `auto`: a plain ensemble, which does as well as the gated ones and is faster."""

from dataclasses import dataclass

import keras
from keras import ops

from gsmodels.models.recipe import Recipe


@dataclass(frozen=True, kw_only=True)
class AutoRecipe(Recipe):
    units: int = 16

    def build(self, genes: int, covariates: int = 0, strata: int = 1, dtype: str = "float32") -> keras.Model:
        inputs = self._inputs(genes, covariates, strata=1)
        hidden = self._hidden_layers(self._scaled(inputs["genes"], dtype), self.units, dtype)
        risk = ops.squeeze(self._head(hidden, inputs), -1)
        return keras.Model(inputs, {"y_pred": risk, "risk": risk}, name="auto")


RECIPES = {"default": AutoRecipe(members=5)}
