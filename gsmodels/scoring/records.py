"""What a run leaves to be scored: its splits, and each model's part and predictions."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from gsmodels.arrays import Ints
from gsmodels.data.cohort import Cohort
from gsmodels.scoring.heldout import HeldOut


@dataclass(frozen=True, eq=False)
class Split:
    """Positions in a cohort to train on and to test on."""

    repeat: int | str
    fold: int | str
    train: Ints
    test: Ints


def splits_table(splits: Sequence[Split], cohort: Cohort) -> pd.DataFrame:
    """The splits in the form that `read_splits` takes."""
    parts = [{"sample": cohort.samples[s.test], "repeat": s.repeat, "fold": s.fold} for s in splits]
    return pd.concat(map(pd.DataFrame, parts), ignore_index=True)


class Role(NamedTuple):
    """A model's part in a comparison, and the clinical `covariates` that it is given beside the genes."""

    baseline: bool
    description: str
    panel_size: int | None = None
    covariates: tuple[str, ...] = ()
    cancer: str | None = None
    atlas: bool = False  # it is the atlas's score alone
    lists_patients: bool = True  # those behind it could be left out of the scores


@dataclass(frozen=True)
class Results:
    """Each model's predictions, split by split. A learner that failed on any split has a reason instead."""

    held_out: dict[str, list[HeldOut]] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    roles: dict[str, Role] = field(default_factory=dict)

    def notes(self) -> list[str]:
        return [f"{name} {reason}" for name, reason in self.failures.items()]

    def prior_share(self, name: str) -> float:
        """The atlas's mean share of a model's score; NaN if none of its fits used it."""
        shares = np.array([result.prior_share for result in self.held_out.get(name, [])])
        return float(np.nan_to_num(shares).mean()) if np.isfinite(shares).any() else np.nan

    def table(self) -> pd.DataFrame:
        """Every model's role, what became of it, its seconds a fit and the atlas's share of its score."""
        return pd.DataFrame(
            {
                "model": name,
                "role": "baseline" if role.baseline else "model",
                "description": role.description,
                "status": self.failures.get(name, "ok"),
                "seconds": np.mean([r.seconds for r in self.held_out.get(name, [])] or np.nan),
                "prior_share": self.prior_share(name),
            }
            for name, role in self.roles.items()
        )
