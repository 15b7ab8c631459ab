"""The gene-selection paper's Tables I and II: repeated 75/12.5/12.5 splits of several cancer types.

As in the paper, one model is fitted to all types together and is not told the type. It is scored in each.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from gsmodels.arrays import Floats
from gsmodels.baselines.cox import kaplan_meier, ridge_cox
from gsmodels.calibration.prediction import Prediction, Predictor
from gsmodels.data.cohort import Cohort, Patients
from gsmodels.errors import InputError
from gsmodels.evaluation.crossval import cross_validate
from gsmodels.evaluation.learners import Learner, network
from gsmodels.evaluation.results import Evaluation
from gsmodels.evaluation.runner import Runner
from gsmodels.evaluation.splits import holdout_splits
from gsmodels.fitted.options import FitOptions
from gsmodels.papers.reproduction import Reproduction, beside_paper
from gsmodels.scoring.metrics import C_INDEX, in_stratum

Fit = Callable[[Cohort, int], Any]

_POOLED, _WITHIN, _TYPE_ALONE = "pooled", "within types", "cancer type alone"
_PAPER_PANEL = 164
_TABLE_I_TYPES = ("BRCA", "HNSC", "OV")
_TABLE_I = {
    "Cox, all genes": "0.66 0.67 0.83 0.80",
    "Cox, selected genes": "0.73 0.68 0.85 0.81",
    "MTLR, all genes": "0.66 0.63 0.83 0.80",
    "MTLR, selected genes": "0.73 0.65 0.84 0.81",
    "NMTLR, all genes": "0.61 0.60 0.81 0.81",
    "NMTLR, selected genes": "0.76 0.63 0.84 0.81",
}
_TABLE_II_TYPES = ("BRCA", "UCEC", "KIRC", "HNSC", "LGG", "SKCM", "LUAD", "COAD", "BLCA")
_TABLE_II = {
    "Cox": "0.64 0.62 0.73 0.59 0.78 0.62 0.60 0.64 0.57 0.73",
    "GIL": "0.67 0.72 0.72 0.60 0.88 0.63 0.62 0.60 0.58 0.75",
    "GIL with clinical": "0.69 0.74 0.69 0.58 0.85 0.57 0.62 0.52 0.56 0.76",
}


def _hidden(patients: Any, clinical: bool) -> Any:
    return replace(patients, strata=None, covariates=patients.covariates if clinical else pd.DataFrame())


@dataclass(frozen=True)
class _Blinded:
    """A model that sees no cancer type, and covariates only if `clinical` is set."""

    model: Predictor
    clinical: bool = False

    def predict(self, patients: Patients, times: Sequence[float] | Floats) -> Prediction:
        return self.model.predict(_hidden(patients, self.clinical), times)


def _fit_blinded(fit: Fit, clinical: bool, train: Cohort, seed: int) -> Predictor:
    return _Blinded(fit(_hidden(train, clinical), seed), clinical)


def _fit_table_one(select: Fit, others: Mapping[str, Fit], train: Cohort, seed: int) -> dict[str, Predictor]:
    """Select genes in this training set, then fit each method with and without them."""
    train = _hidden(train, clinical=False)
    sparse = select(train, seed)
    panel = train.take_genes(np.flatnonzero(pd.Index(train.genes).isin(sparse.schema.genes)))
    models = {}
    for name, fit in others.items():
        models[f"{name}, all genes"] = fit(train, seed)
        # The sparse model's own second stage is the NMTLR on the selected genes.
        models[f"{name}, selected genes"] = sparse if name == "NMTLR" else fit(panel, seed)
    return {name: _Blinded(model) for name, model in models.items()}


def _table(
    title: str, evaluation: Evaluation, paper: Mapping[str, str], types: Sequence[str]
) -> pd.DataFrame:
    columns = {name: in_stratum(name) for name in evaluation.scorer.stratum_names}
    overall = {_POOLED: "c_index_pooled", _WITHIN: C_INDEX}
    parts = []
    for model in evaluation.results.held_out:
        metrics = {_POOLED: overall[_POOLED]} if model == _TYPE_ALONE else columns | overall
        stated = dict(zip([*types, _POOLED], paper.get(model, "").split(), strict=False))
        ours = {item: evaluation.estimate(model, metric) for item, metric in metrics.items()}
        stated = {item: stated.get(item.removeprefix("TCGA-"), "") for item in ours}
        parts.append(beside_paper(f"{title}: {model}", ours, stated))
    return pd.concat(parts)


def reproduce_selection(
    cohort: Cohort, options: FitOptions | None = None, *, repeats: int = 5, runner: Runner | None = None
) -> Reproduction:
    """The cohort's strata are its cancer types, and its covariates are the clinical features of Table II."""
    if cohort.strata is None:
        raise InputError("The protocol needs each patient's cancer type. Name its column with --strata.")
    options = replace(options or FitOptions(), recipe="paper", prior="none")
    size = options.panel_size or min(_PAPER_PANEL, (len(cohort.genes) + 1) // 2)
    options = replace(options, panel_size=None)
    types = cohort.strata.str.removeprefix("TCGA-")
    three = [name for name in _TABLE_I_TYPES if name in set(types)] or types.value_counts().index[:3].tolist()
    subset = cohort.take(np.flatnonzero(types.isin(three)))
    splits = [holdout_splits(part, 8, repeats, options.seed, set_aside=1) for part in (subset, cohort)]

    def paper_model(model: str, panel_size: int | None = None) -> Fit:
        return network(replace(options, model=model, panel_size=panel_size)).fit

    methods = {"Cox": ridge_cox, "MTLR": paper_model("mtlr"), "NMTLR": paper_model("nmtlr")}
    first = [Learner("Table I", partial(_fit_table_one, paper_model("sparse-nmtlr", size), methods))]
    second = [
        Learner("Cox", partial(_fit_blinded, ridge_cox, False), baseline=True),
        Learner("GIL", partial(_fit_blinded, paper_model("gil"), False)),
    ]
    notes = [
        f"Table I is on {', '.join(three)} ({len(subset)} patients) with {size} selected genes, and Table II "
        f"on all {len(cohort)} patients. Each has {repeats} random splits: 75% to train and 12.5% to test. "
        "The paper's recipes run for a fixed number of epochs, so the other 12.5% is set aside unused."
    ]
    if len(cohort.covariates.columns):
        second.append(Learner("GIL with clinical", partial(_fit_blinded, paper_model("gil"), True)))
    else:
        notes.append("Table II has no GIL with clinical features; name some with --covariates.")

    type_alone = Learner(_TYPE_ALONE, kaplan_meier, baseline=True)
    one, two = (
        cross_validate(part, [*learners, type_alone], options, baselines="none", splits=held, runner=runner)
        for part, learners, held in zip((subset, cohort), (first, second), splits, strict=True)
    )
    comparison = [
        _table("Table I", one, _TABLE_I, _TABLE_I_TYPES),
        _table("Table II", two, _TABLE_II, _TABLE_II_TYPES),
    ]
    details = {"table_1_splits": one.fold_metrics, "table_2_splits": two.fold_metrics}
    details = {name: table.filter(regex=f"^(model|repeat|{C_INDEX})") for name, table in details.items()}
    return Reproduction(pd.concat(comparison), details, [*notes, *one.notes, *two.notes])
