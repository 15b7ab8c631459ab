"""The pieces that the networks share, sized by a recipe."""

import random
import threading
from typing import Any

import keras
import numpy as np
from keras import ops

from gsmodels.layers import EnsembleDense
from gsmodels.layers.base import Tensor
from gsmodels.models.recipe import Recipe

# A few weights with large, well-measured effects must settle before the many small ones overfit, so their
# inputs are amplified until one optimiser step moves a log hazard ratio by this much.
_FAST_STEP = 0.03
_building = threading.Lock()


def scaled(recipe: Recipe, genes: Tensor, dtype: str) -> Tensor:
    """The genes, amplified as the recipe's `input_step` asks."""
    if recipe.input_step is None:
        return genes
    gain = recipe.input_step / recipe.learning_rate / genes.shape[-1] ** 0.75
    return keras.layers.Rescaling(gain, dtype=dtype)(genes)


def first_layer(recipe: Recipe, genes: Tensor, units: int, dtype: str, **options: Any) -> Tensor:
    if recipe.input_step is not None:
        # From zero, a gene's weights hold only what the data put there. Biases tell the units apart.
        options |= {
            "kernel_initializer": "zeros",
            "bias_initializer": keras.initializers.RandomUniform(-1, 1),
        }
    return EnsembleDense(units, recipe.members, dtype=dtype, name="first", **options)(genes)


def hidden_layers(recipe: Recipe, genes: Tensor, units: int, dtype: str) -> Tensor:
    """Two dense layers for each member, with dropout between them."""
    hidden = first_layer(recipe, genes, units, dtype, activation="relu")
    hidden = keras.layers.Dropout(recipe.dropout, dtype=dtype)(hidden)
    return EnsembleDense(units, recipe.members, activation="relu", dtype=dtype)(hidden)


def direct_effect(recipe: Recipe, features: Tensor, units: int = 1) -> Tensor:
    """A linear term, `[batch, 1, units]`, that passes by every gate, dropout and penalty."""
    gain = _FAST_STEP / recipe.learning_rate / np.sqrt(units)
    amplified = keras.layers.Rescaling(float(gain), dtype="float32")(features)
    name = f"direct_{features.name}"
    return EnsembleDense(units, 1, use_bias=False, kernel_initializer="zeros", dtype="float32", name=name)(
        amplified
    )


def head(recipe: Recipe, hidden: Tensor, inputs: dict[str, Tensor], units: int = 1) -> Tensor:
    """Each member's float32 outputs, `[batch, members, units]`, with the covariates' effect."""
    outputs = EnsembleDense(units, recipe.members, dtype="float32", name="head")(hidden)
    return outputs + direct_effect(recipe, inputs["covariates"], units) if "covariates" in inputs else outputs


def plain_ensemble(recipe: Recipe, inputs: dict[str, Tensor], units: int, dtype: str) -> keras.Model:
    hidden = hidden_layers(recipe, scaled(recipe, inputs["genes"], dtype), units, dtype)
    risk = ops.squeeze(head(recipe, hidden, inputs), -1)
    return keras.Model(inputs, {"y_pred": risk, "risk": risk})


def build_network(
    recipe: Recipe, genes: int, covariates: int, strata: int, dtype: str = "float32"
) -> keras.Model:
    """`recipe.build`, with named inputs and outputs, and the same starting values every time."""
    with _building:
        state = random.getstate()
        random.seed(0)  # from which Keras seeds an initialiser that has no seed
        try:
            network = recipe.build(genes, covariates, strata, dtype)
            if not network.built:
                network(keras.Input((genes,)))
        finally:
            random.setstate(state)
    if isinstance(getattr(network, "output", None), dict):
        return network
    inputs = recipe.inputs(genes, covariates)
    output = network(inputs["genes"])
    if not isinstance(output, keras.KerasTensor) or len(output.shape) > 2:
        raise ValueError(
            f"{type(recipe).__name__}.build must give a model whose output is a risk, [batch, 1]."
        )
    risk = ops.cast(output if len(output.shape) == 2 else ops.expand_dims(output, 1), "float32")
    if covariates:
        risk += ops.squeeze(direct_effect(recipe, inputs["covariates"]), -1)
    return keras.Model(inputs, {"y_pred": risk, "risk": risk})


def plain_model(recipe: Recipe, genes: int, name: str) -> keras.Model:
    """A recipe's network from the genes to the mean of its members' risks, for `compile` and `fit`."""
    network = recipe.build(genes)
    return keras.Model(
        network.input["genes"], ops.mean(network.output["risk"], axis=1, keepdims=True), name=name
    )
