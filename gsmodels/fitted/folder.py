"""Writing a model's folder."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING

import numpy as np

from gsmodels import __version__
from gsmodels.fitted.archive import pack_genes, write_archive
from gsmodels.fitted.keras_file import save_compressed
from gsmodels.manifest import MANIFEST, digest
from gsmodels.output import Output, atomic_folder, check_output_folder, write_csv

if TYPE_CHECKING:
    import keras

    from gsmodels.fitted.model import FittedModel

FORMAT_VERSION = 3
METADATA, NETWORK, GENES, ARCHIVE = "metadata.json", "model.keras", "genes.csv", "arrays.npz"
# The fields of a `FittedModel` that its metadata holds as they are.
FACTS = ("notes", "cautions", "no_curves", "prior_share", "recalibrated", "lists_patients", "default_times")


def check_destination(output: Output) -> None:
    """Refuse a folder that a model could not be saved to. Call it before training."""
    check_output_folder(output, marker=NETWORK, names=(METADATA, GENES, ARCHIVE))


def write(model: FittedModel, assembled: keras.Model, output: Output) -> None:
    schema, (listed, arrays) = model.schema.to_json(), pack_genes(model)
    bulky = {"background": schema.pop("background"), "records": [each.to_json() for each in model.known]}
    with atomic_folder(output) as staged:
        save_compressed(assembled, staged / NETWORK)
        write_archive(staged / ARCHIVE, arrays, bulky)
        write_csv(listed, staged / GENES)
        for name, table in model.summaries.items():
            write_csv(table, staged / f"{name}.csv")
        metadata = {
            "format_version": FORMAT_VERSION,
            "gsmodels_version": __version__,
            "options": model.options.to_json(),
            **{name: vars(model)[name] for name in FACTS},
            "summaries": list(model.summaries),
            "knots": model.parts.knots.tolist(),
            "checksums": MANIFEST,
            "model_sha256": digest(staged / NETWORK),
            "genes_listed": len(model.gene_table),
            "input": schema,
        }
        text = json.dumps(metadata, allow_nan=False, default=np.generic.item, separators=(",", ":"))
        (staged / METADATA).write_text(text, encoding="utf-8")
