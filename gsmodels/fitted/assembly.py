"""A model's parts as Keras layers and models."""

from __future__ import annotations

from functools import partial
from typing import Any

import keras
import numpy as np
from keras import ops

from gsmodels.fitted.network import network_inputs, run_network
from gsmodels.fitted.parts import ModelParts, Stages, forward
from gsmodels.layers.base import Tensor
from gsmodels.layers.fitted import Blend, Calibrator, CovariateScaler, GeneScaler, LibrarySize


def layers_of(parts: ModelParts) -> Stages:
    """New layers that hold the parts' tables, around the parts' own network."""
    if parts.network:
        parts.network.model.name = "network"
    return Stages(
        GeneScaler.of(parts.genes, scale=parts.scale, name="genes"),
        CovariateScaler(list(parts.encoder.specs.values()), name="covariates"),
        parts.network and partial(run_network, parts.network.model),
        Blend.of(parts.blend, name="blend"),
        Calibrator.of(parts.calibration, name="calibration"),
    )


def _run_copy(network: keras.Model, *features: Tensor) -> dict[str, Tensor]:
    """Run a copy of the network whose layers' `output` leads back to the whole model's inputs."""
    given = network_inputs(network, *features)
    inputs = {name: keras.Input(tensor.shape[1:], name=name) for name, tensor in network.input.items()}
    outer = {id(inputs[name]): given[name] for name in given}

    def call_twice(layer: Any, *arguments: Any, **keywords: Any) -> Tensor:
        # A layer's `output` is that of its first call, so that call is on the whole model's tensors.
        moved = keras.tree.map_structure(lambda x: outer.get(id(x), x), (arguments, keywords))
        first, second = layer(*moved[0], **moved[1]), layer(*arguments, **keywords)
        outer.update(zip(map(id, keras.tree.flatten(second)), keras.tree.flatten(first), strict=True))
        return second

    copy = keras.models.clone_model(network, input_tensors=inputs, call_function=call_twice)
    copy.set_weights(network.get_weights())
    return dict(copy(given, training=False))


def assemble(parts: ModelParts, *, copy: bool = False) -> keras.Model:
    """One float32 model, whatever the training precision. With `copy` it shares no weight with the parts."""
    inputs = {"expression": keras.Input((len(parts.genes["gain"]),), name="expression")}
    for index, spec in enumerate(parts.encoder.specs.values()):
        name = f"covariate_{index}"
        inputs[name] = keras.Input((), dtype="int32" if "levels" in spec else "float32", name=name)
    if parts.stratified:
        inputs["stratum"] = keras.Input((), dtype="int32", name="stratum")
    stages, expression = layers_of(parts), inputs["expression"]
    if copy and parts.network:
        stages = stages._replace(network=partial(_run_copy, parts.network.model))
    if parts.library:
        expression = expression / LibrarySize.of(parts.library, name="library")(expression)
    outputs = forward(ops, parts, stages, inputs | {"expression": expression})
    return keras.Model(inputs, outputs, name="gsmodels")


def _inlined(layer: Any, *arguments: Any, **keywords: Any) -> Tensor:
    return (layer.call if isinstance(layer, keras.Model) else layer)(*arguments, **keywords)


def _newly_named(operation: Any) -> Any:
    """A saved operation's automatic name, such as `mean_4`, may be given out again in this process."""
    if isinstance(operation, keras.Layer):
        return operation
    return type(operation).from_config(operation.get_config() | {"name": None})


def plain_network(parts: ModelParts, network: keras.Model) -> keras.Model:
    """A flat copy of `network`, from `FittedModel.features` to its part of the risk, `[batch, 1]`."""
    genes, covariates = len(parts.network_columns), parts.encoder.width
    calibration, means = parts.calibration, parts.blend["member_means"].mean(axis=1)
    strata = len(calibration["centre"])
    features = keras.Input((genes + covariates + strata * parts.stratified,), name="features")
    one_hot = features[:, genes + covariates :] if parts.stratified else ops.ones_like(features[:, :1])
    given = features[:, :genes], features[:, genes : genes + covariates], ops.argmax(one_hot, axis=1)
    network = keras.models.clone_model(network, clone_function=_newly_named)
    members = network.call(network_inputs(network, *given))["risk"]
    gain = calibration["slope"] * parts.blend["network_weight"]
    offsets = calibration["offset"] - calibration["slope"] * calibration["centre"] - gain * means[:strata]
    calibrate = keras.layers.Dense(1, use_bias=False, trainable=False, name="risk")
    risk = calibrate(ops.concatenate([ops.mean(members, axis=1, keepdims=True), one_hot], axis=1))
    calibrate.set_weights([np.r_[gain, offsets][:, None]])
    flat = keras.models.clone_model(
        keras.Model(features, risk), clone_function=lambda layer: layer, call_function=_inlined
    )

    weighted = [layer for layer in flat.layers[:-1] if layer.trainable_weights]
    last = [layer.name for layer in weighted if not layer.name.startswith("direct_")][-1]

    def with_embedding(layer: Any, *arguments: Any, **keywords: Any) -> Tensor:
        if layer.name != last:
            return layer(*arguments, **keywords)
        embedding = keras.layers.Flatten(name="embedding")(arguments[0])
        return layer(
            keras.layers.Reshape(arguments[0].shape[1:], name="unflatten")(embedding),
            *arguments[1:],
            **keywords,
        )

    copy = keras.models.clone_model(flat, call_function=with_embedding)
    for layer in (layer for layer in flat.layers if layer.weights):
        copy.get_layer(layer.name).set_weights(layer.get_weights())
    return copy
