"""The scores of several cohorts, and their results pooled over the cohorts."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from gsmodels.arrays import Floats
from gsmodels.readers.cohort_list import POOLED
from gsmodels.registry import NULL_MODEL
from gsmodels.scoring.hazard_ratios import COLUMNS
from gsmodels.scoring.metrics import C_INDEX
from gsmodels.scoring.scores import Scores
from gsmodels.stats.intervals import Estimate, implied_variance, share_interval
from gsmodels.stats.meta_analysis import Pooled, random_effects

_POOLED_COLUMNS = ["cohorts", "tau2", "i2", "p_heterogeneity", "hartung_knapp_low", "hartung_knapp_high"]


def _by_events(estimates: Floats, events: Floats, *, cross_trained: bool) -> Pooled:
    """Pool rows of a value and its interval. With these weights the pooled C-indices subtract exactly."""
    values, low, high = estimates.T
    return random_effects(values, implied_variance(low, high), events, cross_trained=cross_trained)


def _pooled_row(rows: pd.DataFrame, *, cross_trained: bool) -> dict[str, Any]:
    values, low, high = np.log(rows[["hr", "low", "high"]].to_numpy()).T
    pooled = random_effects(values, implied_variance(low, high), cross_trained=cross_trained)
    log_ratio, cautious = pooled.estimate, pooled.cautious.exp()
    row: dict[str, Any] = dict(zip(("hr", "low", "high", "p"), log_ratio.exp(), strict=True))
    row |= {"se": np.sqrt(implied_variance(log_ratio.low, log_ratio.high)), "reason": ""}
    for column in "adjusted_for", "lacks":  # what any of the cohorts has, and what any of them lacks
        row[column] = ", ".join(dict.fromkeys(n for text in rows[column] for n in text.split(", ") if n))
    row |= zip(_POOLED_COLUMNS, (len(rows), pooled.tau2, pooled.i2, pooled.q_p, *cautious[1:3]), strict=True)
    ranked = rows[["c_index", "c_low", "c_high", "events"]].to_numpy(float)
    if len(ranked := ranked[ranked[:, 2] > ranked[:, 1]]) > 1:
        found = _by_events(ranked[:, :3], ranked[:, 3], cross_trained=cross_trained).estimate
        interval = share_interval(found.value, implied_variance(found.low, found.high))
        row |= zip(("c_index", "c_low", "c_high"), interval, strict=False)
    return row | {column: rows[column].sum() for column in ("patients", "events")}


@dataclass(frozen=True, eq=False)
class PooledScores:
    """The scores of each cohort, and the tables across them, each computed when first asked for.

    Attributes:
        evaluations: by cohort. A cohort in which no model could be scored has none.
        left_out: each model was trained on the other cohorts, for each cohort in turn.
        failures: for each cohort that has no evaluation, why each model could not be scored there.
    """

    evaluations: Mapping[str, Scores]
    left_out: bool = False
    failures: Mapping[str, Mapping[str, str]] = field(default_factory=dict)

    @property
    def notes(self) -> list[str]:
        return [
            f"{model} was not scored in {name}. {reason}"
            for name, reasons in self.failures.items()
            for model, reason in reasons.items()
        ]

    @cached_property
    def models(self) -> list[str]:
        """Those that were scored in any cohort."""
        roles = (name for one in self.evaluations.values() for name in one.results.roles)
        scored = {name for one in self.evaluations.values() for name in one.results.held_out} - {NULL_MODEL}
        return [name for name in dict.fromkeys(roles) if name in scored]

    def stacked(self, tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
        """Some cohorts' tables as one, with a `cohort` column after `model`."""
        table = pd.concat([table.assign(cohort=name) for name, table in tables.items()], ignore_index=True)
        return table[["model", "cohort", *table.columns.drop(["model", "cohort"])]]

    @cached_property
    def metrics(self) -> pd.DataFrame:
        return self.stacked({name: one.metrics for name, one in self.evaluations.items()})

    @cached_property
    def predictions(self) -> pd.DataFrame:
        return self.stacked({name: one.predictions for name, one in self.evaluations.items()})

    @cached_property
    def hazard_ratios(self) -> pd.DataFrame:
        """Every cohort's rows, then a `pooled` row for each estimate that two or more cohorts have."""
        table = pd.concat([one.hazard_ratios for one in self.evaluations.values()], ignore_index=True)
        keys = ["model", "subgroup", "adjusted"]
        pooled = [
            dict(zip(keys, labels, strict=True))
            | {"cohort": POOLED}
            | _pooled_row(rows, cross_trained=self.left_out)
            for labels, rows in table[table["low"] > 0].groupby(keys, sort=False)
            if len(rows) > 1
        ]
        rows = [*table.to_dict("records"), *pooled]
        table = pd.DataFrame(rows, columns=[*COLUMNS, *_POOLED_COLUMNS])
        return table.assign(cohorts=table["cohorts"].astype("Int64"))

    def difference(
        self, model: str, reference: str, metric: str = C_INDEX, *, cautious: bool = False
    ) -> Estimate:
        """The paired difference between two models, pooled over the cohorts that have both.

        Args:
            cautious: give Hartung and Knapp's interval, which is for all cohorts of this kind.
        """
        both = [one for one in self.evaluations.values() if {model, reference} <= one.results.held_out.keys()]
        each = [one.difference(model, reference, metric) for one in both]
        if len(usable := [index for index, one in enumerate(each) if one.high > one.low]) > 1:
            events = np.array([one.tested.count(one.tested.event) for one in both])[usable]
            pooled = _by_events(np.array(each)[usable, :3], events, cross_trained=self.left_out)
            return pooled.cautious if cautious else pooled.estimate
        return each[usable[0]] if usable else each[0] if each else Estimate()

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        """Every cohort's paired differences, then each pair of models' pooled difference in C-index."""
        tables = {name: one.comparisons for name, one in self.evaluations.items()}
        rows = [
            (model, C_INDEX, "other model", reference, *self.difference(model, reference))
            for index, model in enumerate(self.models)
            for reference in self.models[index + 1 :]
        ]
        pooled = pd.DataFrame(rows, columns=next(iter(tables.values())).columns).dropna(subset="value")
        filled = {name: table for name, table in (tables | {POOLED: pooled}).items() if len(table)}
        return self.stacked(filled or tables)
