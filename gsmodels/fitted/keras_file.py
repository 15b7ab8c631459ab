"""`model.keras` holds a model's arrays, so that they have one home. They are read here without Keras."""

from __future__ import annotations

import io
import json
import zipfile
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from gsmodels.arrays import Floats
from gsmodels.data.schema import InputSchema
from gsmodels.fitted.network import Network
from gsmodels.fitted.parts import ModelParts
from gsmodels.preprocessing.features import CovariateEncoder

if TYPE_CHECKING:
    import keras

# Keras files each layer's weights under the name of its class.
_GROUPS = {"genes": "gene_scaler", "blend": "blend", "calibration": "calibrator"}


def save_compressed(model: keras.Model, path: Path) -> None:
    """Keras writes a zip file without compression, and reads one with it."""
    model.save(path)
    with (
        zipfile.ZipFile(io.BytesIO(path.read_bytes())) as plain,
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as compressed,
    ):
        for name in plain.namelist():
            compressed.writestr(name, plain.read(name))


def read_parts(content: bytes, schema: InputSchema, knots: Floats) -> ModelParts:
    """From the bytes of a `model.keras` of any format."""
    import h5py

    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        layers = json.loads(archive.read("config.json"))["config"]["layers"]
        weights = io.BytesIO(archive.read("model.weights.h5"))
    configs = {layer["name"]: layer["config"] for layer in layers}
    with h5py.File(weights) as file:
        genes, blend, calibration = (
            {
                table: file[f"layers/{group}/vars/{index}"][()]
                for index, table in enumerate(sorted(configs[layer]["shapes"]))
            }
            for layer, group in _GROUPS.items()
        )
    specs = configs["covariates"]["specs"] if schema.covariates else []
    return ModelParts(
        scale=schema.profile.scale,
        genes=genes,
        encoder=CovariateEncoder(dict(zip(schema.covariates, specs, strict=True))),
        stratified=schema.strata_column is not None,
        blend=blend,
        calibration=calibration,
        knots=knots,
        library=schema.library,
        network=Network(content) if np.any(blend.get("network_weight", 0)) else None,
    )
