"""What a command's MODEL names. Opening it is quick; only loading a fitted model imports Keras."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gsmodels import zoo
from gsmodels.claims import note_inputs
from gsmodels.errors import InputError
from gsmodels.fitted import signature_files
from gsmodels.fitted.folder import METADATA, NETWORK, ModelFolder
from gsmodels.fitted.signature import Signature
from gsmodels.manifest import digest
from gsmodels.overlap.prior_patients import PriorPatients
from gsmodels.preprocessing.source import Source
from gsmodels.reference.prior import load_prior
from gsmodels.registry import PRIOR_MODEL

if TYPE_CHECKING:
    from gsmodels.fitted.model import FittedModel

Model = str | os.PathLike[str]  # a model's folder, a pretrained model's name, or a signature's file or folder
OpenModel = ModelFolder | Signature


def _pancancer() -> Signature:
    table, records = load_prior().signature(), (PriorPatients(load_prior().cancers),)
    return Signature(name=PRIOR_MODEL, table=table, standardized=True, seen_by_model=records)


def _checksum(folder: Path) -> str:
    return digest(folder / NETWORK)[:12]


def way_back(saved: ModelFolder, signature_folder: Path) -> dict[str, str]:
    """The items of a signature's `about.csv` by which its model is found again."""
    names = {path: name for name, path in zoo.pretrained().items()}
    path = names.get(saved.path) or Path(os.path.relpath(saved.path.resolve(), signature_folder.resolve()))
    return {"model_folder": Path(path).as_posix(), "model_checksum": _checksum(saved.path)}


def _records_of_model(signature_folder: Path, about: dict[str, str]) -> tuple[Any, ...]:
    """The training patients' records of the model behind a signature, if it is still where it was."""
    name = about.get("model_folder", "")
    folder = zoo.pretrained().get(name, signature_folder / name)
    if (folder / NETWORK).is_file() and _checksum(folder) == about.get("model_checksum"):
        return ModelFolder.open(folder).known
    return ()


def open_model(model: Model) -> OpenModel:
    """A model's `schema`, `known` patients, `gene_table` and `files`, without loading Keras.

    Args:
        model: a folder that `fit` or `signature` wrote, a pretrained model's name, or a signature file.

    Example:
        >>> _ = Path("paper.csv").write_text("gene,coefficient\\nMKI67,0.4\\nESR1,-0.2\\n")
        >>> open_model("paper.csv").gene_table["direction"].tolist()
        ['risk', 'protective']
    """
    path = Path(model)
    if path.name in (METADATA, NETWORK) and path.is_file():
        raise InputError(f"{path} is part of a model. Give its folder, {path.parent}.")
    if path.is_file() or ((path / signature_files.GENES).is_file() and not (path / METADATA).exists()):
        signature = signature_files.read_signature(path, _records_of_model)
        note_inputs(*signature.files)
        return signature
    folder = zoo.locate(model)
    if not folder.exists():
        raise InputError(
            f"{path} is not a model: there is no such folder or file. Give a folder that `gsmodels fit` "
            "wrote, a signature file, or a name from `gsmodels list`."
        )
    return _pancancer() if folder == zoo.pretrained().get(PRIOR_MODEL) else ModelFolder.open(folder)


def load_model(saved: OpenModel) -> FittedModel | Signature:
    """The opened model, ready to `predict`. A signature already is."""
    return saved if isinstance(saved, Signature) else load_fitted(saved)


def load_fitted(saved: ModelFolder) -> FittedModel:
    gene_table, keras_model = saved.gene_table, saved.keras_model()
    from gsmodels.fitted.model import FittedModel

    return FittedModel.of_folder(saved, keras_model, gene_table)


def read_source(model: Model) -> Source:
    """A model or a signature as `FitOptions.source` takes it.

    Args:
        model: as for `open_model`.
    """
    saved = open_model(model)
    if saved.standardized if isinstance(saved, Signature) else saved.options.name == PRIOR_MODEL:
        raise InputError(
            f"{model} is the pan-cancer prior, which a fit already uses without the cohort's own patients. "
            "Leave out --from."
        )
    table = saved.gene_table.query("effect != 0")
    per_unit = isinstance(saved, Signature) and "training_sd" not in saved.table
    genes, effects = table["gene"].to_numpy(object), table["effect"].to_numpy()
    return Source(Path(model).name, genes, effects, saved.known, per_unit)
