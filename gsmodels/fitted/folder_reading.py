"""Reading a model's folder of any format, without Keras."""

import json
import lzma
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gsmodels.data.schema import InputSchema
from gsmodels.errors import InputError
from gsmodels.fitted.archive import Arrays, read_archive, unpack_genes
from gsmodels.fitted.folder import ARCHIVE, FACTS, FORMAT_VERSION, GENES, METADATA, NETWORK
from gsmodels.fitted.keras_file import read_parts
from gsmodels.fitted.model import FittedModel
from gsmodels.fitted.options import FitOptions
from gsmodels.fitted.upgrade import upgraded
from gsmodels.manifest import MANIFEST, digest, read_manifest
from gsmodels.output import unescape_cell
from gsmodels.overlap.records import record_from_json

_TEXT_COLUMNS = ("gene", "direction", "stand_ins", "stand_in", "null")
_DAMAGE = (OSError, ValueError, LookupError, TypeError, AttributeError, zipfile.BadZipFile, lzma.LZMAError)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(
            f"{path} is missing or damaged ({error}). Restore the model's folder, or fit the model again."
        ) from error


def _check_digest(path: Path, saved: str | None) -> None:
    with _reading(path):
        if digest(path) != saved:
            raise ValueError("its checksum is not the one that was saved")


def _checked(folder: Path) -> tuple[dict[str, Any], tuple[Path, ...]]:
    """The metadata and the model's files, once each is known to be as it was saved."""
    metadata: dict[str, Any] = json.loads((folder / METADATA).read_bytes())
    if (version := metadata["format_version"]) > FORMAT_VERSION:
        raise InputError(
            f"{folder} is in format {version}, and this version of gsmodels reads up to format "
            f"{FORMAT_VERSION}. Upgrade gsmodels."
        )
    summaries = (f"{name}.csv" for name in metadata.get("summaries", ()))
    files = tuple(
        folder / name for name in (METADATA, NETWORK, GENES, *[ARCHIVE] * (version > 2), *summaries)
    )
    if (checksums := read_manifest(folder)) or "checksums" in metadata:
        with _reading(folder / MANIFEST):
            if METADATA not in checksums:
                raise ValueError("it should list the model's files")
        for path in files:
            _check_digest(path, checksums.get(path.name))
    _check_digest(folder / NETWORK, metadata["model_sha256"])  # the only one that format 1 has
    return metadata, files


def _table(path: Path) -> pd.DataFrame:
    with _reading(path):
        as_text = dict.fromkeys(_TEXT_COLUMNS, unescape_cell)
        return pd.read_csv(path, converters=as_text, float_precision="round_trip")


def read_folder(folder: Path) -> FittedModel:
    """The model that a folder holds. Any network is loaded when it is first run."""
    if not (folder / METADATA).is_file():
        raise InputError(
            f"{folder} is not a model: it has no {METADATA}. Give a folder that `gsmodels fit` wrote, "
            "or a name from `gsmodels list`."
        )
    with _reading(folder / METADATA):
        metadata, files = _checked(folder)
        arrays, bulky = Arrays(), {"records": metadata.get("training_patients")}
        if folder / ARCHIVE in files:
            with _reading(folder / ARCHIVE):
                arrays, bulky = read_archive(folder / ARCHIVE)
        known = tuple(map(record_from_json, bulky.pop("records") or ()))
        schema = InputSchema.from_json(metadata["input"] | bulky)
        options, knots = FitOptions.from_json(metadata["options"]), np.array(metadata["knots"], np.float32)
        if len(schema.genes) != len(schema.profile.typical):
            raise ValueError("its genes are not those that were saved")
    with _reading(folder / GENES):
        table, associations = unpack_genes(_table(folder / GENES), arrays)
        complete = len(table) == metadata["genes_listed"] and {*schema.genes} <= {*table["gene"]}
        if not complete or table["selected"].dtype != bool:
            raise ValueError("its rows are not those that were saved")
    with _reading(folder / NETWORK):
        parts = read_parts((folder / NETWORK).read_bytes(), schema, knots)
    facts = {name: metadata[name] for name in FACTS if name in metadata}
    facts |= {name: tuple(fact) for name, fact in facts.items() if isinstance(fact, list)}
    model = FittedModel(
        parts=parts,
        schema=schema,
        options=options,
        name=folder.resolve().name,
        gene_table=table,
        known=known,
        associations=associations,
        summaries={name: _table(folder / f"{name}.csv") for name in metadata.get("summaries", ())},
        files=files,
        **facts,
    )
    return model if metadata["format_version"] == FORMAT_VERSION else upgraded(model, metadata)
