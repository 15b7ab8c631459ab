"""One model's predictions for the patients held out from it."""

import zipfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from gsmodels.arrays import Floats, Ints, Names
from gsmodels.calibration.prediction import RISK_GROUPS, Prediction
from gsmodels.output import atomic_file


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Arrays of plain numbers and text, so that they can be stored without pickle.

    Attributes:
        group: each patient's place in `RISK_GROUPS`, or -1.
        survival: `[patients, times]` on the timeline's grid.
        genes: the model's panel or, where it has none, its top genes; best first, with their `directions`.
        prior_share: the atlas's share of the genes' score; NaN where it wasn't used.
    """

    risk: Floats
    group: Ints
    survival: Floats
    genes: Names = field(default_factory=lambda: np.array([], dtype=str))
    directions: Names = field(default_factory=lambda: np.array([], dtype=str))
    seconds: float = np.nan
    prior_share: float = np.nan

    @classmethod
    def of(cls, prediction: Prediction) -> Self:
        group = pd.Index(RISK_GROUPS).get_indexer(prediction.risk_group)
        return cls(np.asarray(prediction.risk), group, np.asarray(prediction.survival))


def save_results(results: dict[str, HeldOut], path: Path) -> None:
    arrays = {
        f"{name}/{part}": value for name, result in results.items() for part, value in vars(result).items()
    }
    with atomic_file(path) as staged:
        np.savez(staged, allow_pickle=False, **arrays)


def load_results(path: Path) -> dict[str, HeldOut]:
    """What `save_results` wrote; nothing if the file is missing or damaged."""
    parts: dict[str, dict[str, Any]] = {}
    try:
        with path.open("rb") as file:
            for key, value in np.load(file, allow_pickle=False).items():
                name, part = key.rsplit("/", 1)
                parts.setdefault(name, {})[part] = value[()]
    except (OSError, EOFError, ValueError, zipfile.BadZipFile):
        return {}
    return {name: HeldOut(**values) for name, values in parts.items()}
