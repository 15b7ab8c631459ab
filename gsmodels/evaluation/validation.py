"""Several models on several cohorts, and their results pooled over the cohorts."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from gsmodels.arrays import Floats
from gsmodels.data.cohort import Cohort
from gsmodels.errors import InputError
from gsmodels.evaluation.external import Plan
from gsmodels.evaluation.factors import Factors, as_names
from gsmodels.evaluation.hazard_ratios import COLUMNS
from gsmodels.evaluation.metrics import C_INDEX
from gsmodels.evaluation.summary import Evaluation
from gsmodels.fitted.opening import load_model, open_model
from gsmodels.preprocessing.pooling import without_repeats
from gsmodels.readers.cohort_list import POOLED, check_found, naming
from gsmodels.registry import NULL_MODEL
from gsmodels.stats.intervals import Estimate, to_logit
from gsmodels.stats.meta_analysis import random_effects

_POOLED_COLUMNS = ["cohorts", "tau2", "i2", "p_heterogeneity", "hartung_knapp_low", "hartung_knapp_high"]


def _pooled_row(rows: pd.DataFrame) -> dict[str, Any]:
    pooled = random_effects(np.log(rows["hr"].to_numpy()), rows["se"].to_numpy() ** 2)
    log_ratio, cautious = pooled.estimate, pooled.cautious.exp()
    row: dict[str, Any] = dict(zip(("hr", "low", "high", "p"), log_ratio.exp(), strict=True))
    row["se"] = (log_ratio.high - log_ratio.value) / special.ndtri(0.975)
    row |= zip(_POOLED_COLUMNS, (len(rows), pooled.tau2, pooled.i2, pooled.q_p, *cautious[1:3]), strict=True)
    for column in "adjusted_for", "lacks":  # what any of the cohorts has, and what any of them lacks
        row[column] = ", ".join(dict.fromkeys(n for text in rows[column] for n in text.split(", ") if n))
    ranked = rows[rows["c_index"].between(0, 1, inclusive="neither") & (rows["c_se"] > 0)]
    if len(ranked) > 1:
        logits = np.array([to_logit(c, se**2) for c, se in ranked[["c_index", "c_se"]].to_numpy()])
        c_index = special.expit(random_effects(*logits.T).estimate[:3])
        row |= zip(("c_index", "c_low", "c_high"), c_index, strict=True)
    return row | dict(rows[["patients", "events"]].sum().to_dict())


@dataclass(frozen=True, eq=False)
class Validation:
    """An `Evaluation` for each cohort, and the tables across them, each computed when first asked for.

    Attributes:
        evaluations: by cohort. A cohort in which no model could be scored has none.
        left_out: each model was trained on the other cohorts, for each cohort in turn.
        notes: why any cohort has no evaluation.
    """

    evaluations: Mapping[str, Evaluation]
    left_out: bool = False
    notes: Sequence[str] = field(default_factory=tuple)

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
            dict(zip(keys, labels, strict=True)) | {"cohort": POOLED} | _pooled_row(rows)
            for labels, rows in table[table["se"] > 0].groupby(keys, sort=False)
            if len(rows) > 1
        ]
        rows = [*table.to_dict("records"), *pooled]
        return pd.DataFrame(rows, columns=[*COLUMNS, *_POOLED_COLUMNS]).astype({"cohorts": "Int64"})

    def difference(self, model: str, reference: str, metric: str = C_INDEX) -> Estimate:
        """The paired difference between two models, pooled over the cohorts that have both."""
        both = [one for one in self.evaluations.values() if {model, reference} <= one.scores.keys()]
        each = [one.difference(model, reference, metric) for one in both]
        variances: Floats = np.array([one.variance(model, metric, reference)[0] for one in both])
        if (usable := variances > 0).sum() > 1:
            return random_effects(np.array([e.value for e in each])[usable], variances[usable]).estimate
        return next((e for e, ok in zip(each, usable, strict=True) if ok), each[0] if each else Estimate())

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


def model_names(paths: Sequence[str | os.PathLike[str]]) -> list[str]:
    """Each folder's or file's name, with as much of its path as tells it from the others.

    Example:
        >>> model_names(["a/model", "b/model", "lgg-auto"])
        ['a/model', 'b/model', 'lgg-auto']
    """
    parts = [Path(os.path.abspath(path)).parts for path in paths]  # noqa: PTH100  (a link keeps its own name)
    if len(set(parts)) < len(parts):
        raise InputError("The same MODEL is named twice. Name each once.")

    def endings(path: tuple[str, ...]) -> Iterator[str]:
        for depth in range(1, len(path) + 1):
            unique = sum(other[-depth:] == path[-depth:] for other in parts) == 1
            if unique and path[-depth:] != (NULL_MODEL,):
                yield "/".join(path[-depth:])

    return [next(endings(path)) for path in parts]


def open_models(models: Any) -> dict[str, Any]:
    """By name: a model that is given as a path or a name, opened; any other as it is."""
    if not isinstance(models, Mapping):
        given = list(models) if isinstance(models, list | tuple) else [models]
        paths = [m if isinstance(m, str | os.PathLike) else f"model {n + 1}" for n, m in enumerate(given)]
        models = dict(zip(model_names(paths), given, strict=True))
    return {name: open_model(m) if isinstance(m, str | os.PathLike) else m for name, m in models.items()}


def check_factors(cohorts: Mapping[str, Cohort], adjust: Sequence[str], subgroups: Sequence[str]) -> None:
    """Refuse a column that none of the cohorts has."""
    found = [str(name) for cohort in cohorts.values() for name in Factors.of(cohort, adjust, subgroups).table]
    check_found(as_names(adjust), found, "--adjust")
    check_found(as_names(subgroups), found, "--subgroups")


def validate(
    models: Any,
    cohorts: Mapping[str, Cohort] | Cohort,
    *,
    adjust: Sequence[str] = (),
    subgroups: Sequence[str] = (),
    harmonize: bool = False,
    times: Sequence[float] | None = None,
    seed: int = 0,
) -> Validation:
    """Score fitted models on other cohorts, and pool the results over the cohorts.

    A patient who is in two cohorts counts in the first. A model that can't be scored in a cohort, for lack of
    its genes or covariates or because it was trained there, is left out of that one with a note.

    Args:
        models: a list, or a dictionary by name, of fitted models or of what `gsmodels.load` takes.
        cohorts: by name, each on its own scale and with all its genes, as `read_cohorts` gives them.
        adjust: covariates to adjust the hazard ratios for, in the cohorts that have them.
        subgroups: covariates to divide the patients by. A model uses only the covariates it was fitted with.
        harmonize: scale each gene within each cohort. The models then rank patients, but give no curves.
        times: when to score, in the first model's unit.
        seed: draws the random gene sets and the folds of a recalibration.

    Example:
        >>> from gsmodels.baselines.cox import ridge_cox
        >>> cohort = gsmodels.simulate(400, 20).cohort
        >>> train, one, two = (cohort.take(rows) for rows in np.split(np.arange(400), [200, 300]))
        >>> table = validate({"ridge": ridge_cox(train)}, {"one": one, "two": two}).hazard_ratios
        >>> table["cohort"].tolist(), bool((table["low"] > 1).all())
        (['one', 'two', 'pooled'], True)
    """
    opened = open_models(models)
    cohorts = without_repeats(cohorts if isinstance(cohorts, Mapping) else {"cohort": cohorts})
    if not opened or not cohorts:
        raise InputError("A validation needs at least one model and one cohort.")
    check_factors(cohorts, adjust, subgroups)
    plans = {}
    for name, cohort in cohorts.items():
        with naming(name if len(cohorts) > 1 else None):
            plans[name] = Plan.make(opened, cohort, harmonize=harmonize, times=times)
    for model in opened:
        if all(model in plan.failures for plan in plans.values()):
            name, plan = next(iter(plans.items()))
            where = f" in any cohort. In {name}" if len(plans) > 1 else ""
            raise InputError(f"{model} can't be scored{where}: {plan.failures[model]}")

    loaded = {
        name: model if hasattr(model, "predict") else load_model(model) for name, model in opened.items()
    }
    evaluations = {
        name: plan.evaluate(loaded, Factors.of(plan.cohort, adjust, subgroups), name, seed)
        for name, plan in plans.items()
        if plan.inputs
    }
    notes = [
        f"{model} was not scored in {name}. {reason}"
        for name, plan in plans.items()
        for model, reason in plan.failures.items()
        if not plan.inputs
    ]
    return Validation(evaluations, notes=notes)
