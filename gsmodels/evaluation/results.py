"""What an evaluation gives its caller: the scores, and ways to show and save them."""

import os
from collections.abc import Mapping
from pathlib import Path

from gsmodels.report.folder import write_evaluation, write_validation
from gsmodels.scoring.pooled import PooledScores
from gsmodels.scoring.scores import Scores


class Evaluation(Scores):
    """The held-out predictions for one cohort, and the tables that follow from them."""

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the tables and `report.html`, as `gsmodels evaluate` does."""
        write_evaluation(self, Path(folder))


class Validation(PooledScores):
    """The results of several models in several cohorts, and pooled over the cohorts."""

    evaluations: Mapping[str, Evaluation]

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the tables and `report.html`, as `gsmodels evaluate` does."""
        write_validation(self, Path(folder))
