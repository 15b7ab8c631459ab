"""GIL: each patient's own gene importances, feeding a Cox network."""

from dataclasses import dataclass

import keras
from keras import ops

from gsmodels.layers import GeneRemoval
from gsmodels.models.recipe import Recipe


@dataclass(frozen=True, kw_only=True)
class GILRecipe(Recipe):
    """`alpha_share` is the paper's alpha as a share of `1 / genes`."""

    units: int = 16
    importance_units: int = 16
    alpha_share: float = 0.5
    importance_gain: float = 1.0

    def build(self, genes: int, covariates: int = 0, strata: int = 1, dtype: str = "float32") -> keras.Model:
        inputs = self._inputs(genes, covariates, strata)
        expression = self._scaled(inputs["genes"], dtype)
        context = keras.layers.Dense(self.importance_units, dtype=dtype)(inputs["genes"])
        if "strata" in inputs:
            context += keras.layers.Dense(self.importance_units, use_bias=False, dtype=dtype)(
                inputs["strata"]
            )
        context = ops.relu(context) * self.importance_gain
        # From zero every gene starts with an equal share, and every gate is open.
        scores = keras.layers.Dense(genes, kernel_initializer="zeros", dtype=dtype)(context)
        importance = GeneRemoval(self.alpha_share / genes, rescale=True, dtype=dtype)(scores)
        kept = keras.layers.Multiply(dtype=dtype)([expression, importance])
        hidden = self._hidden_layers(kept, self.units, dtype)
        risk = ops.squeeze(self._head(hidden, inputs), -1)
        return keras.Model(inputs, {"y_pred": risk, "risk": risk, "importance": importance}, name="gil")


RECIPES = {
    "default": GILRecipe(members=5, importance_gain=0.1),
    "paper": GILRecipe(
        epochs=400,
        max_batch_size=128,
        learning_rate=1e-5,
        inner_folds=0,
        standardize=True,
        max_genes=None,
        linear_path=False,
        input_step=None,
        members=1,
        units=64,
    ),
}
