"""A fitted model as a SavedModel that stock TF-Serving loads."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import ops

from gsmodels.errors import InputError
from gsmodels.layers.base import Tensor
from gsmodels.output import atomic_folder
from gsmodels.training.calibration import survival_at
from gsmodels.training.fitted import FittedModel


def input_names(columns: Sequence[str]) -> list[str]:
    """Each clinical column's name in a request: its own, with `_` for what TensorFlow doesn't allow."""
    names = ["expression"]
    for column in columns:
        name = re.sub(r"^(?![A-Za-z])", "x", re.sub(r"[^A-Za-z0-9_.]", "_", column))
        while name in names:
            name += "_"
        names.append(name)
    return names[1:]


def _place_among(levels: Sequence[str], text: Tensor, column: str, *, optional: bool) -> Tensor:
    """Each string's place among `levels`, or -1 where it is empty and may be. Anything else is an error."""
    matches = tf.equal(text[:, None], tf.constant(list(levels), tf.string))
    known = tf.reduce_any(matches, axis=1)
    message = f"Unknown value for {column}. The model knows: {', '.join(levels)}. Received:"
    accepted = known | (tf.equal(text, "") & optional)
    check = tf.debugging.Assert(tf.reduce_all(accepted), [message, tf.boolean_mask(text, ~accepted)])
    with tf.control_dependencies([check]):
        return tf.where(known, tf.argmax(tf.cast(matches, tf.int32), axis=1, output_type=tf.int32), -1)


def _signatures(model: FittedModel, times: Sequence[float]) -> dict[str, Any]:
    schema = model.schema
    clinical = {
        f"covariate_{place}": (column, spec.get("levels"))
        for place, (column, spec) in enumerate(model.encoder.specs.items())
    }
    if schema.strata_column is not None:
        clinical["stratum"] = (schema.strata_column, schema.strata)
    names = input_names([column for column, _ in clinical.values()])
    specs = [tf.TensorSpec([None, len(schema.genes)], tf.float32, name="expression")] + [
        tf.TensorSpec([None], tf.float32 if levels is None else tf.string, name=name)
        for name, (_, levels) in zip(names, clinical.values(), strict=True)
    ]

    def serve(expression: Tensor, *columns: Tensor) -> dict[str, Tensor]:
        inputs = {"expression": expression}
        for (key, (column, levels)), values in zip(clinical.items(), columns, strict=True):
            inputs[key] = (
                values if levels is None else _place_among(levels, values, column, optional=key != "stratum")
            )
        outputs = model.keras_model(inputs, training=False)
        follow_up = tf.where(outputs["in_distribution"], outputs["follow_up"], -1.0)
        survival = survival_at(ops, outputs["hazard"], follow_up, model.knots, np.array(times))
        return {"risk": outputs["risk"], "survival": survival, "in_distribution": outputs["in_distribution"]}

    def describe() -> dict[str, Tensor]:
        return {"genes": tf.constant(schema.genes.tolist()), "times": tf.constant(times, tf.float32)}

    return {
        "serving_default": tf.function(serve, autograph=False).get_concrete_function(*specs),
        "describe": tf.function(describe, autograph=False).get_concrete_function(),
    }


def export(model: FittedModel, folder: str | os.PathLike[str], times: Sequence[float] | None = None) -> Path:
    """Write the next version, `folder/1`, `folder/2`, ..., and return it. It appears whole or not at all."""
    if keras.backend.backend() != "tensorflow":
        raise InputError("Export needs the TensorFlow back end. Set KERAS_BACKEND=tensorflow.")
    folder = Path(folder)
    versions = [int(entry.name) for entry in folder.glob("*") if entry.name.isdecimal()]
    target = folder / str(max(versions, default=0) + 1)
    root = tf.Module()
    # The bare variables, so that loading needs nothing of Keras.
    root.weights = [variable.value for variable in model.keras_model.variables]
    signatures = _signatures(model, [float(time) for time in times or model.default_times])
    with atomic_folder(target) as staged:
        tf.saved_model.save(root, str(staged), signatures=signatures)
    return target
