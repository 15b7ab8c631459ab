"""The pretrained models that come with the package."""

import os
from importlib.resources import files
from pathlib import Path

CARD = "CARD.md"


def pretrained() -> dict[str, Path]:
    """Each pretrained model's folder, by name."""
    root = Path(str(files("gsmodels.saved_models")))
    return {card.parent.name: card.parent for card in sorted(root.glob(f"*/{CARD}"))}


def titles() -> dict[str, str]:
    """The first paragraph of each model's card."""
    return {name: (path / CARD).read_text("utf-8").split("\n\n")[1] for name, path in pretrained().items()}


def locate(model: str | os.PathLike[str]) -> Path:
    """The folder that `model` names: one on disk, or else a pretrained model's."""
    path = Path(model)
    return path if (path / "metadata.json").exists() else pretrained().get(str(model), path)
