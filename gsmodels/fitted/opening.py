"""What a command's MODEL names. Opening it doesn't load Keras."""

import os
from pathlib import Path

from gsmodels import zoo
from gsmodels.errors import InputError
from gsmodels.fitted import formula_files
from gsmodels.fitted.atlas_models import atlas_model
from gsmodels.fitted.folder import METADATA, NETWORK
from gsmodels.fitted.folder_reading import read_folder
from gsmodels.fitted.model import FittedModel
from gsmodels.fitted.signature import read_signature
from gsmodels.preprocessing.source import Source
from gsmodels.reference.cancers import cancer_name
from gsmodels.registry import ATLAS_SUFFIX, PRIOR_MODEL

Model = FittedModel | str | os.PathLike[str]


def load(model: Model) -> FittedModel:
    """Open a model's folder, a pretrained model, or a signature's file or folder.

    Args:
        model: a path, or a name from `gsmodels list`. A model that is open already is returned as it is.

    Example:
        >>> len(load("lgg-sparse-nmtlr").schema.genes)
        20
        >>> _ = Path("paper.csv").write_text("gene,coefficient\\nMKI67,0.4\\nESR1,-0.2\\n")
        >>> load("paper.csv").gene_table["direction"].tolist()
        ['risk', 'protective']
    """
    if isinstance(model, FittedModel):
        return model
    path, folder = Path(model), zoo.locate(model)
    if path.name in (METADATA, NETWORK) and path.is_file():
        raise InputError(f"{path} is part of a model. Give its folder, {path.parent}.")
    if path.is_file() or ((path / formula_files.GENES).is_file() and not (path / METADATA).exists()):
        return read_signature(path)
    if path.name == str(model) and path.name.endswith(ATLAS_SUFFIX) and not (path / METADATA).exists():
        return atlas_model(cancer_name(path.name.removesuffix(ATLAS_SUFFIX)))
    if not folder.exists():
        raise InputError(
            f"{path} is not a model: there is no such folder or file. Give a folder that `gsmodels fit` "
            "wrote, a signature file, or a name from `gsmodels list`."
        )
    return atlas_model(None) if folder == zoo.pretrained().get(PRIOR_MODEL) else read_folder(folder)


def read_source(model: Model) -> Source:
    """A model or a signature as `FitOptions.source` takes it.

    Args:
        model: as for `load`.
    """
    model = load(model)
    if model.options.name == PRIOR_MODEL:
        raise InputError(
            f"{model.name} is the atlas's score, which a fit already starts from. Leave out --from"
            f"{f', and give --cancer {model.cancer}' if model.cancer else ''}."
        )
    table = model.gene_table.query("effect != 0")
    genes, effects = table["gene"].to_numpy(object), table["effect"].to_numpy()
    return Source(
        model.name,
        genes,
        effects,
        model.known,
        per_unit=not model.parts.deviations.any(),
        files=model.files,
        lists_patients=model.lists_patients,
    )
