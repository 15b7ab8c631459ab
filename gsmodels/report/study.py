"""A result as every analysis reads it. One cohort is a validation of one."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from gsmodels.data.time_units import DAYS_IN
from gsmodels.readers.cohort_list import POOLED
from gsmodels.registry import CLINICAL_MODEL, NULL_MODEL
from gsmodels.report.evidence import Evidence
from gsmodels.report.parts import Drawing, File, Parts, Plot, Rank
from gsmodels.report.wording import c_index, listing
from gsmodels.scoring.metrics import C_INDEX
from gsmodels.scoring.pooled import PooledScores
from gsmodels.scoring.scores import Scores
from gsmodels.stats.intervals import Estimate

Result = Scores | PooledScores
MOST_NAMED = 5  # cohorts in a sentence, or models in a plot of curves


class Study:
    """The cohorts and models of a result, and the words for its places and times.

    Attributes:
        lone: the result is one cohort's, so its files have no cohort in their columns or names.
        models: those that were scored anywhere, in the user's order.
        lead: the first of them, which the verdict is about.
    """

    def __init__(self, result: Result) -> None:
        self.lone = isinstance(result, Scores)
        self.pooled = PooledScores({result.name: result}) if isinstance(result, Scores) else result
        self.cohorts = list(self.pooled.evaluations.values())
        self.several, self.external = len(self.cohorts) > 1, self.cohorts[0].external
        self.roles = {name: role for one in self.cohorts for name, role in one.results.roles.items()}
        self.models = self.pooled.models
        self.lead = next(iter(self.models), NULL_MODEL)
        self.hazard_ratios = result.hazard_ratios
        self.comparisons = result.comparisons
        self.drawn_from = "From the first repeat." * (len(self.cohorts[0].repeats) > 1)

    @cached_property
    def evidence(self) -> Evidence:
        rows = sorted(self.hazard_ratios.to_dict("records"), key=lambda row: self.models.index(row["model"]))
        return Evidence(rows, self.lead, external=self.external)

    def scoring(self, *models: str) -> list[Scores]:
        """The cohorts in which all of `models` were scored."""
        return [one for one in self.cohorts if {*models} <= one.results.held_out.keys()]

    def judged(self, one: Scores, *models: str) -> bool:
        return all((model, one.name, False) in self.evidence.judged for model in models)

    def estimates(self, model: str) -> dict[str, dict[str, Estimate]]:
        """A model's metrics in each cohort, and its pooled C-index."""
        found = {one.name: one.estimates[model] for one in self.scoring(model)}
        pooled = self.evidence.rows.get((model, POOLED, False))
        return found | ({POOLED: {C_INDEX: c_index(pooled)}} if pooled else {})

    def featured(self, one: Scores) -> list[str]:
        """The models that are drawn in detail: the user's, and baselines to make up three."""
        scored = [name for name in self.models if name in one.results.held_out]
        chosen = [name for name in scored if name == self.lead or not self.roles[name].baseline]
        ranked = [one.best(C_INDEX, baseline=True), CLINICAL_MODEL, *scored]
        wanted = [name for name in dict.fromkeys([*chosen, *ranked]) if name and name in scored]
        return wanted[: max(len(chosen), 3)]

    def with_curves(self, one: Scores, scores: Scores) -> dict[str, int]:
        """The first few featured models that have curves in `scores`, each with its place among them all."""
        names = [name for name in self.featured(one) if name in scores.results.held_out]
        drawn = [name for name in names if np.isfinite(scores.pooled(name)[3]).any()]
        return {name: self.featured(one).index(name) for name in drawn[:MOST_NAMED]}

    def if_prognostic(self, rank: Rank) -> Rank:
        """A further finding reaches the verdict only once the lead is shown to be prognostic."""
        return rank if self.evidence.prognostic(self.lead) else Rank.SECTION_ONLY

    def strata(self, *cohorts: Scores) -> list[str]:
        """The columns within whose values the patients of these cohorts are compared."""
        columns = (one.cohort.strata for one in cohorts)
        return list(dict.fromkeys(str(column.name) for column in columns if column is not None))

    def places(self, names: Sequence[str], word: str = "and") -> str:
        if self.lone and names[0] == "cohort":
            return "this cohort"
        return listing(names, word) if len(names) <= MOST_NAMED else f"{len(names)} cohorts"

    def where(self, *names: str) -> str:
        """Such as ` in joo`, or nothing if there is no other cohort."""
        return f" in {self.places(names)}" if self.several else ""

    def labels(self, model: str, cohort: str) -> dict[str, str]:
        """The first two cells of a table's row."""
        return {"Model": model, "Cohort": cohort if self.several else ""}

    def plot(self, one: Scores, name: str, draw: Drawing, title: str, caption: str) -> Plot:
        """One cohort's figure. In a validation, its file starts with the cohort's number and name."""
        cohort = re.sub(r"[^A-Za-z0-9]+", "-", one.name)[:40].strip("-")
        name = name if self.lone else f"{self.cohorts.index(one) + 1}-{cohort}-{name}"
        return Plot(name, draw, f"{title}{self.where(one.name)}.", caption)

    def file(self, name: str, of: Callable[[Scores], pd.DataFrame | None] | None = None) -> Parts:
        """The cohorts' tables as one file, if any has one. By default they are among the `extras`."""
        found = {one.name: of(one) if of else one.extras.get(name) for one in self.cohorts}
        if tables := {cohort: table for cohort, table in found.items() if table is not None}:
            yield File(name, tables.popitem()[1] if self.lone else self.pooled.stacked(tables))

    @cached_property
    def _unit(self) -> str:
        """The report's one unit of time, which suits the longest follow-up."""
        cohorts = [one.cohort for one in self.cohorts]
        days = max(
            (np.quantile(c.time, 0.98) * DAYS_IN[c.time_unit] for c in cohorts if c.time_unit), default=0
        )
        return "years" if days > 3 * 365 else "months" if days > 90 else "days"

    def time_axis(self, one: Scores) -> tuple[float, str]:
        """What to multiply a cohort's times by, and the unit that they then have."""
        unit = one.cohort.time_unit
        return (DAYS_IN[unit] / DAYS_IN[self._unit], self._unit) if unit else (1.0, "time")

    def times(self, one: Scores) -> dict[str, float]:
        """The first, middle and last of the times that are scored, by a panel's title."""
        scored = one.timeline.scored
        return {f"At {self.moment(one, time)}": time for time in scored[[0, len(scored) // 2, -1]]}

    def moment(self, one: Scores, time: float) -> str:
        """Such as `3 years` for 1,095 days, or `time 365` where the unit is unknown."""
        if one.cohort.time_unit is None:
            return f"time {time:g}"
        value = time * self.time_axis(one)[0]
        value = round(value) if np.isclose(value, round(value), rtol=0.002) else float(f"{value:.3g}")
        return f"{value:g} {self._unit.removesuffix('s' if value == 1 else '')}"
