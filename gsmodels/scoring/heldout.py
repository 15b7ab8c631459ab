"""One model's predictions for the patients held out from it."""

import zipfile
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from gsmodels.arrays import Floats, Ints, Names
from gsmodels.calibration.prediction import RISK_GROUPS, Prediction, Predictor
from gsmodels.data.cohort import Cohort
from gsmodels.errors import TrainingError
from gsmodels.output import atomic_file


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Arrays of plain numbers and text, so that they can be stored without pickle.

    Attributes:
        group: each patient's place in `RISK_GROUPS`, or -1.
        survival: `[patients, times]` on the timeline's grid.
        genes: the model's panel or, where it has none, its top genes; best first, with their `directions`.
        prior_share: the pan-cancer prior's share of the genes' score; NaN where it wasn't used.
    """

    risk: Floats
    group: Ints
    survival: Floats
    genes: Names = field(default_factory=lambda: np.array([], dtype=str))
    directions: Names = field(default_factory=lambda: np.array([], dtype=str))
    seconds: float = np.nan
    prior_share: float = np.nan

    @classmethod
    def of(cls, prediction: Prediction, model: object = None) -> Self:
        """A prediction, with the `gene_table` and `prior_share` of its `model` where it has them."""
        group = pd.Index(RISK_GROUPS).get_indexer(prediction.risk_group)
        result = cls(np.asarray(prediction.risk), group, np.asarray(prediction.survival))
        if (share := getattr(model, "prior_share", None)) is not None:
            result = replace(result, prior_share=share)
        if (gene_table := getattr(model, "gene_table", None)) is None:
            return result
        top = gene_table[gene_table["selected"]]
        return replace(result, genes=top["gene"].to_numpy(str), directions=top["direction"].to_numpy(str))


def predict_held_out(model: Predictor, train: Cohort, test: Cohort, grid: Floats) -> HeldOut:
    """Predict for everyone, though a rare category or stratum may have fallen wholly in the test fold.

    Such a category counts as missing. Such a stratum is ranked like the largest one, and gets no curve.
    """
    covariates = test.covariates.copy()
    for name in covariates.select_dtypes(exclude="number"):
        covariates.loc[~covariates[name].isin(train.covariates[name]), name] = np.nan
    strata, known = test.strata, np.ones(len(test), dtype=bool)
    if strata is not None and train.strata is not None:
        known = strata.isin(train.strata).to_numpy()
        strata = strata.where(known, train.strata.mode()[0])
    prediction = model.predict(replace(test, covariates=covariates, strata=strata), grid)
    if not np.isfinite(prediction.risk).all():
        raise TrainingError("Some of its predicted risks are not finite.")
    result = HeldOut.of(prediction, model)
    survival = np.where(known[:, None], result.survival, np.nan)
    return replace(result, group=np.where(known, result.group, -1), survival=survival)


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
