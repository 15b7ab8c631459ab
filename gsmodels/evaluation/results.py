"""What an evaluation gives its caller: the scores, and ways to show and save them."""

import os
from collections.abc import Mapping
from typing import cast

from gsmodels.report.analyses.flow import design
from gsmodels.report.folder import main_table, write_evaluation
from gsmodels.report.page import TEMPLATES
from gsmodels.report.study import Result, Study
from gsmodels.report.verdict import verdict
from gsmodels.scoring.pooled import PooledScores
from gsmodels.scoring.scores import Scores

_IN_A_NOTEBOOK = """{% import "parts.html.jinja" as show %}
<p><b>{{ verdict.headline }}</b></p>{{ show.List(verdict.findings) }}{{ show.Table(table) }}"""


class _Shown:
    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the tables and `report.html` in `folder`, as `gsmodels evaluate` does."""
        write_evaluation(cast(Result, self), folder)

    def __repr__(self) -> str:
        study = Study(result := cast(Result, self))
        return (
            f"{type(self).__name__}: {design(study)}\n{verdict(result).headline}\n"
            "Tables: metrics, hazard_ratios, comparisons, predictions. save(folder) writes the report."
        )

    def _repr_html_(self) -> str:
        study = Study(result := cast(Result, self))
        return TEMPLATES.from_string(_IN_A_NOTEBOOK).render(verdict=verdict(result), table=main_table(study))


class Evaluation(_Shown, Scores):
    """The held-out predictions for one cohort, and the tables that follow from them."""


class Validation(_Shown, PooledScores):
    """The results of several models in several cohorts, and pooled over the cohorts."""

    evaluations: Mapping[str, Evaluation]
