"""A model's folder. Its metadata and gene table are read without loading Keras."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from gsmodels import __version__
from gsmodels.arrays import Floats
from gsmodels.claims import note_inputs
from gsmodels.console import quiet_libraries
from gsmodels.data.schema import InputSchema
from gsmodels.errors import InputError
from gsmodels.fitted.options import FitOptions
from gsmodels.manifest import MANIFEST, digest, read_manifest
from gsmodels.output import atomic_folder, check_output_folder, unescape_cell, write_csv
from gsmodels.overlap.records import Record, record_from_json

if TYPE_CHECKING:
    import keras

    from gsmodels.fitted.model import FittedModel


FORMAT_VERSION = 2
METADATA, NETWORK, GENES = "metadata.json", "model.keras", "genes.csv"


def check_destination(folder: Path, *, overwrite: bool) -> None:
    """Refuse a folder that a model could not be saved to. Call it before training."""
    check_output_folder(folder, overwrite=overwrite, marker=NETWORK, names=(METADATA, GENES))


def write(model: FittedModel, folder: Path, *, overwrite: bool) -> None:
    check_destination(folder, overwrite=overwrite)
    with atomic_folder(folder, overwrite=overwrite) as staged:
        model.keras_model.save(staged / NETWORK)
        write_csv(model.gene_table, staged / GENES)
        for name, table in model.summaries.items():
            write_csv(table, staged / f"{name}.csv")
        metadata = {
            "format_version": FORMAT_VERSION,
            "gsmodels_version": __version__,
            "options": model.options.to_json(),
            "notes": model.notes,
            "prior_share": model.prior_share,
            "summaries": list(model.summaries),
            "default_times": model.default_times,
            "knots": model.knots.tolist(),
            "checksums": MANIFEST,
            "model_sha256": digest(staged / NETWORK),
            "genes_listed": len(model.gene_table),
            "input": model.schema.to_json(),
            "training_patients": [record.to_json() for record in model.known],
        }
        text = json.dumps(metadata, allow_nan=False, default=np.generic.item)
        (staged / METADATA).write_text(text, encoding="utf-8")


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(
            f"{path} is missing or damaged ({error}). Restore the model's folder, or fit the model again."
        ) from error


def _check_digest(path: Path, saved: str | None) -> None:
    with _reading(path):
        if digest(path) != saved:
            raise ValueError("its checksum is not the one that was saved")


@dataclass(frozen=True, eq=False)
class ModelFolder:
    """A saved model, with its metadata parsed. The fields are those of `FittedModel`."""

    path: Path
    schema: InputSchema
    options: FitOptions
    known: tuple[Record, ...]
    knots: Floats
    default_times: tuple[float, ...]
    notes: tuple[str, ...]
    prior_share: float | None
    _metadata: dict[str, Any]

    @classmethod
    def open(cls, folder: Path) -> ModelFolder:
        """Read the metadata, and check each of the model's files against its checksum."""
        if not (folder / METADATA).is_file():
            raise InputError(
                f"{folder} is not a model: it has no {METADATA}. Give a folder that `gsmodels fit` wrote, "
                "or a name from `gsmodels list`."
            )
        with _reading(folder / METADATA):
            metadata: dict[str, Any] = json.loads((folder / METADATA).read_bytes())
            if metadata["format_version"] > FORMAT_VERSION:
                raise InputError(
                    f"{folder} is in format {metadata['format_version']}, and this version of gsmodels reads "
                    f"up to format {FORMAT_VERSION}. Upgrade gsmodels."
                )
            if (checksums := read_manifest(folder)) or "checksums" in metadata:
                with _reading(folder / MANIFEST):
                    if METADATA not in checksums:
                        raise ValueError("it should list the model's files")
                _check_digest(folder / METADATA, checksums[METADATA])
            saved = cls(
                folder,
                InputSchema.from_json(metadata["input"]),
                FitOptions.from_json(metadata["options"]),
                tuple(record_from_json(record) for record in metadata["training_patients"]),
                np.array(metadata["knots"], dtype=np.float32),
                tuple(metadata["default_times"]),
                tuple(metadata["notes"]),
                metadata.get("prior_share"),
                metadata,
            )
            # Format 1 had a checksum only for the network, so its other files are checked against each other.
            if len(saved.schema.genes) != len(saved.schema.profile.typical):
                raise ValueError("its genes are not those that were saved")
        for path in saved.files if checksums else ():
            _check_digest(path, checksums.get(path.name))
        note_inputs(*saved.files)
        return saved

    @property
    def files(self) -> list[Path]:
        summaries = (f"{name}.csv" for name in self._metadata.get("summaries", ()))
        return [self.path / name for name in (METADATA, NETWORK, GENES, *summaries)]

    @cached_property
    def summaries(self) -> dict[str, pd.DataFrame]:
        tables = {}
        for name in self._metadata.get("summaries", ()):
            with _reading(path := self.path / f"{name}.csv"):
                table = pd.read_csv(path, keep_default_na=False, na_values="", float_precision="round_trip")
            tables[name] = table.map(lambda cell: unescape_cell(cell) if isinstance(cell, str) else cell)
        return tables

    @cached_property
    def gene_table(self) -> pd.DataFrame:
        with _reading(self.path / GENES):
            as_text = dict.fromkeys(("gene", "direction", "stand_ins"), unescape_cell)
            table = pd.read_csv(self.path / GENES, converters=as_text, float_precision="round_trip")
            complete = len(table) == self._metadata["genes_listed"] and {*self.schema.genes} <= {
                *table["gene"]
            }
            if not complete or table["selected"].dtype != bool:
                raise ValueError("its rows are not those that were saved")
        return table

    def keras_model(self) -> keras.Model:
        with _reading(self.path / NETWORK):
            _check_digest(self.path / NETWORK, self._metadata["model_sha256"])
            with quiet_libraries():
                import keras

                import gsmodels.layers  # noqa: F401  (registers them)
            return keras.saving.load_model(self.path / NETWORK, compile=False, safe_mode=True)
