"""Opening a signature: a file, or the folder that `gsmodels signature` wrote."""

import os
from dataclasses import replace
from pathlib import Path

from gsmodels import zoo
from gsmodels.fitted.folder import NETWORK
from gsmodels.fitted.folder_reading import read_folder
from gsmodels.fitted.formula import Formula
from gsmodels.fitted.formula_files import read_formula
from gsmodels.fitted.model import Signature
from gsmodels.manifest import digest
from gsmodels.overlap.records import Seen


def _checksum(folder: Path) -> str:
    return digest(folder / NETWORK)[:12]


def with_link_to_model(signature: Signature, folder: Path) -> Signature:
    """The signature, to be written to `folder`, with the place where its model can be found again."""
    if not (files := [file for file in signature.files if file.name == NETWORK and file.is_file()]):
        return signature
    home, names = files[0].parent, {path: name for name, path in zoo.pretrained().items()}
    path = names.get(home) or Path(os.path.relpath(home.resolve(), folder.resolve())).as_posix()
    about = {**signature.formula.about, "model_folder": path, "model_checksum": _checksum(home)}
    return replace(signature, formula=replace(signature.formula, about=about))


def _seen_by_model(folder: Path, formula: Formula) -> Seen:
    """The records of the model behind a formula, if it is still where it was."""
    name = formula.about.get("model_folder", "")
    home = zoo.pretrained().get(name, folder / name)
    if not (home / NETWORK).is_file():
        return Seen(complete=False)
    # A pretrained model's file changes between releases, but its patients don't.
    same = name in zoo.pretrained() or _checksum(home) == formula.about.get("model_checksum")
    return read_folder(home).seen if same else Seen(complete=False)


def read_signature(path: Path) -> Signature:
    """A signature file, or the whole folder that `gsmodels signature` wrote."""
    formula, files = read_formula(path)
    name = Path(os.path.abspath(path)).name  # noqa: PTH100  (a link keeps its own name)
    known, complete = _seen_by_model(files[0].parent, formula)
    return replace(Signature.of_formula(formula, name, known), files=files, lists_patients=complete)
