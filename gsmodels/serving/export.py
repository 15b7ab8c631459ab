"""A fitted model as a versioned SavedModel that stock TF-Serving loads."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import keras
import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow_serving.apis import prediction_log_pb2

from gsmodels.calibration.curves import prediction_at
from gsmodels.data.cohort import Patients
from gsmodels.data.scales import LINEAR
from gsmodels.data.schema import InputSchema
from gsmodels.errors import GsmodelsError, InputError
from gsmodels.fitted.model import FittedModel
from gsmodels.fitted.opening import Model, load
from gsmodels.output import staging_beside
from gsmodels.serving.request import BACKGROUND, WITH_BACKGROUND, clinical_inputs, request_arrays
from gsmodels.serving.signatures import signatures

CONFIG = "models.config"
_TOLERANCE = 1e-5
_PROBES = 8


def _probe_patients(model: FittedModel) -> Patients:
    """Made-up patients near the training mean, so that no real profile ends up in an export."""
    schema, rng = model.schema, np.random.default_rng(0)
    genes, profile = schema.genes, schema.profile
    if schema.background is not None:
        genes, profile = np.r_[genes, schema.background.genes], profile.followed_by(schema.background.profile)
    values = profile.typical + profile.spread * rng.normal(0, 0.5, (_PROBES, len(genes)))
    values = np.maximum(np.exp2(values) - 1, 0) if profile.scale in LINEAR else values
    values[-1, ::2] = np.nan
    covariates = {
        name: np.resize(np.array([*spec["levels"], np.nan], dtype=object), _PROBES)
        if "levels" in spec
        else np.r_[rng.uniform(spec["low"], spec["high"], _PROBES - 1), np.nan]
        for name, spec in model.parts.encoder.specs.items()
    }
    strata = np.resize(np.array(schema.strata, dtype=object), _PROBES)
    return Patients(
        samples=np.array([f"probe {number}" for number in range(_PROBES)], dtype=object),
        genes=genes,
        expression=values.astype(np.float32),
        scale=profile.scale,
        covariates=pd.DataFrame(covariates),
        strata=pd.Series(strata, name=schema.strata_column) if schema.strata else None,
    )


def _write_extras(folder: Path, schema: InputSchema, times: list[float], probes: dict[str, Any]) -> None:
    folder.mkdir()
    with tf.io.TFRecordWriter(str(folder / "tf_serving_warmup_requests")) as writer:
        for signature in ("serving_default", "explain"):
            log = prediction_log_pb2.PredictionLog()
            log.predict_log.request.model_spec.signature_name = signature
            for name, values in probes.items():
                log.predict_log.request.inputs[name].CopyFrom(tf.make_tensor_proto(values[:1]))
            writer.write(log.SerializeToString())
    # TF-Serving's REST interface cannot call a signature without inputs, such as `describe`.
    description = {
        "genes": schema.genes.tolist(),
        **({} if schema.background is None else {BACKGROUND: schema.background.genes.tolist()}),
        "times": times,
        "scale": schema.profile.scale,
        "time_unit": schema.time_unit,
        "clinical": [wanted._asdict() for wanted in clinical_inputs(schema)],
    }
    (folder / "describe.json").write_text(json.dumps(description), encoding="utf-8")


def _check(folder: Path, model: FittedModel, times: list[float], patients: Patients) -> None:
    loaded = tf.saved_model.load(str(folder))
    own, genes = slice(len(model.schema.genes)), model.schema.genes
    checks = {"serving_default": replace(patients, genes=genes, expression=patients.expression[:, own])}
    if model.schema.background is not None:
        checks[WITH_BACKGROUND["serving_default"]] = patients
    for signature, given in checks.items():
        arrays = request_arrays(model.schema, given, signature)
        served = loaded.signatures[signature](**{name: tf.constant(x) for name, x in arrays.items()})
        outputs = model.outputs(given)
        expected = vars(prediction_at(given.samples, outputs, model.parts.knots, times, guard=True))
        for name, values in served.items():
            if not np.allclose(values, expected[name], _TOLERANCE, _TOLERANCE, equal_nan=True):
                raise GsmodelsError(
                    f"The SavedModel's {name} differs from `predict`'s, so it was not published."
                )


def _write_config(folder: Path) -> None:
    if not (folder / CONFIG).exists():  # a user may have edited it
        name = re.sub(r"[^\w.-]", "_", folder.resolve().name, flags=re.ASCII)
        lines = [f'name: "{name}"', f'base_path: "/models/{name}"', 'model_platform: "tensorflow"']
        body = "".join(f"    {line}\n" for line in lines)
        (folder / CONFIG).write_text(f"model_config_list {{\n  config {{\n{body}  }}\n}}\n", encoding="utf-8")


def export(model: Model, folder: str | os.PathLike[str], times: Sequence[float] | None = None) -> Path:
    """Write the next version, `folder/1`, `folder/2`, ..., and return it. It appears whole or not at all.

    Args:
        model: any model, or what `load` takes. A typed signature that names no scale takes logged values.
        times: at which it gives survival; the model's `default_times` unless given.
    """
    if keras.backend.backend() != "tensorflow":
        raise InputError("Export needs the TensorFlow back end. Set KERAS_BACKEND=tensorflow.")
    model = load(model)
    model.check_unchanged()
    model.check_times(times)
    # A graph can neither tell a scale nor refuse a missing value.
    model = replace(model, schema=replace(model.schema, scale_free=None, without_mean=()))
    folder, probes = Path(folder), _probe_patients(model)
    times = np.ravel(model.default_times if times is None else times).astype(float).tolist()
    root = tf.Module()
    graphs, root.weights = signatures(model, times)
    with staging_beside(folder / "version") as staging:
        staged = staging / "model"
        tf.saved_model.save(root, str(staged), signatures=graphs)
        _write_extras(staged / "assets.extra", model.schema, times, request_arrays(model.schema, probes))
        _check(staged, model, times, probes)
        versions = [int(entry.name) for entry in folder.iterdir() if entry.name.isdecimal()]
        published = staged.rename(folder / str(max(versions, default=0) + 1))
    _write_config(folder)
    return published
