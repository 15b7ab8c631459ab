"""Fitting a model once without each inner fold, and once on everyone.

The fold models give out-of-fold scores. Each has its own patients, genes, weights and optimiser state, so none
of its parameters has seen the outcome of a patient that it scores.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gsmodels.arrays import Floats, Ints
from gsmodels.data.cohort import Cohort
from gsmodels.errors import InputError
from gsmodels.genes.attribution import Attribution, Attributor
from gsmodels.genes.screening import screen
from gsmodels.models import Recipe
from gsmodels.training.blending import blend_weights
from gsmodels.training.features import CovariateEncoder
from gsmodels.training.folds import assign_folds
from gsmodels.training.loop import Monitor, engine_for, train
from gsmodels.training.ridge import fit_ridge_cox
from gsmodels.training.risk_sets import RiskSets, stratum_means
from gsmodels.training.step import Replica

_EXPLAINED_PATIENTS = 1000


@dataclass(frozen=True, eq=False)
class Task:
    """A cohort as every stage of one fit sees it. Models are numbered by the fold they leave out; the last
    leaves out none, and is the only one where `inner_folds` is 0."""

    cohort: Cohort
    inner_folds: int
    seed: int
    precision: str

    @cached_property
    def folds(self) -> Ints:
        if not self.inner_folds:
            return np.full(len(self.cohort), -1)
        return assign_folds(self.cohort, self.inner_folds, self.seed)

    @cached_property
    def rows(self) -> list[Ints]:
        rows = [np.flatnonzero(self.folds != model) for model in range(self.inner_folds + 1)]
        if min(self.cohort.event[own].sum() for own in rows) < 2:
            raise InputError(f"{self.cohort.event.sum()} events are too few to fit a model. Add patients.")
        return rows

    @cached_property
    def strata(self) -> Ints:
        return self.cohort.stratum_codes

    @cached_property
    def sets(self) -> RiskSets:
        return RiskSets(self.cohort.time, self.cohort.event, self.strata)

    @cached_property
    def encoder(self) -> CovariateEncoder:
        return CovariateEncoder.learn(self.cohort.covariates)

    @cached_property
    def covariates(self) -> Floats:
        return self.encoder.transform(self.cohort.covariates)

    def held_out(self, scores: Floats) -> Floats:
        """Each patient's entry of `[patients, models]` from the model that left them out, else the last."""
        return scores[np.arange(len(scores)), self.folds]


@dataclass(frozen=True, eq=False)
class CrossFit:
    """The final model's parameters, and what every model says of the training patients.

    The score is `genes @ gene_weights[:, stratum] + covariates @ covariate_weights + bias[stratum]`, plus
    `network_weight` times the mean of the members' risks less their `member_means[stratum]`.

    Attributes:
        columns: the features that the network sees.
        scores: `[patients, models]`.
        attention: the mean attention of each of `columns` (equation 10), where the network has it.
        gates: the `SparseGate` weight of each of `columns`, where the network has one.
    """

    recipe: Recipe
    columns: Ints
    network_weights: list[Floats]
    network_weight: float
    member_means: Floats
    gene_weights: Floats
    covariate_weights: Floats
    bias: Floats
    epochs: int
    scores: Floats
    attributions: list[Attribution]
    network_gain: float
    attention: Floats | None
    gates: Floats | None


def _monitor(task: Task) -> Monitor | None:
    if not task.inner_folds:
        return None
    rows = [np.flatnonzero(task.folds == fold) for fold in range(task.inner_folds)]
    order = np.concatenate(rows)
    # Each fold has its own risk sets, because its network's scores have their own origin.
    groups = task.strata * task.inner_folds + task.folds
    sets = RiskSets(task.cohort.time[order], task.cohort.event[order], groups[order])

    def score(risks: list[Floats]) -> float:
        centred = np.concatenate([risk - risk.mean() for risk in risks])
        return float(sets.best_log_likelihood(centred[:, None])[0])

    return Monitor(rows, score)


def _replica(task: Task, recipe: Recipe, model: int, inputs: dict[str, Floats]) -> Replica:
    cohort, rows = task.cohort, task.rows[model]
    rows = rows[cohort.event[rows]] if recipe.deaths_only else rows
    targets = recipe.targets(
        cohort.time[rows], cohort.event[rows], task.strata[rows] if task.strata.any() else None
    )
    return Replica(
        inputs, rows, targets, int(np.random.SeedSequence([task.seed, model]).generate_state(1)[0])
    )


def crossfit(
    task: Task,
    recipe: Recipe,
    features: Floats,
    spread: Floats,
    advance: Callable[[float], None],
    panels: list[Ints] | None = None,
) -> CrossFit:
    """Fit on `features`, whose training deviations are `spread`. With `panels`, each model has only its own."""
    cohort, strata, models = task.cohort, task.strata, len(task.rows)
    columns = panels
    if columns is None:
        mask = (task.folds[:, None] != np.arange(models)).astype(np.float64)
        columns = screen(features, spread, task.sets.residuals(0 * mask, mask), recipe.max_genes)

    strata_count = int(strata.max()) + 1
    engine = engine_for(recipe, len(columns[0]), task.covariates.shape[1], strata_count, task.precision)
    shared = {"covariates": task.covariates, "strata": np.eye(strata_count, dtype=np.float32)[strata]}
    shared = {name: values for name, values in shared.items() if name in engine.step.network.input}
    replicas = [
        _replica(task, recipe, model, shared | {"genes": features.take(own, axis=1)})
        for model, own in enumerate(columns)
    ]
    weights, epochs = train(engine, replicas, _monitor(task), advance)

    sample = np.unique(np.linspace(0, len(cohort) - 1, _EXPLAINED_PATIENTS).astype(int))
    risks, gradients = [], []
    for own, replica in zip(weights, replicas, strict=True):
        outputs = engine.explain(own, replica.inputs)
        member_means = stratum_means(outputs["risk"], strata)
        risks.append((outputs["risk"] - member_means[strata]).mean(axis=1))
        gradients.append(outputs["gradient"][sample])
    scores = np.stack(risks, axis=1)

    network_weight, network_gain = 1.0, 0.0
    gene_weights = np.zeros((features.shape[1], strata_count, models), dtype=np.float32)
    covariate_weights, bias = np.zeros(task.covariates.shape[1]), np.zeros(strata_count)
    if recipe.linear_path:
        allowed = panels and np.stack([np.isin(np.arange(features.shape[1]), own) for own in panels], axis=1)
        ridge = fit_ridge_cox(
            features, task.covariates, cohort.time, cohort.event, strata, task.folds, allowed=allowed
        )
        paths = np.column_stack([task.held_out(scores), ridge.out_of_fold])
        network_weight, ridge_weight = blend_weights(paths, task.sets)
        network_gain = float(-np.diff(task.sets.best_log_likelihood(paths))[0])
        scores = network_weight * scores + ridge_weight * ridge.scores
        gene_weights = ridge_weight * ridge.gene_weights
        covariate_weights, bias = (
            ridge_weight * ridge.covariate_weights[:, -1],
            ridge_weight * ridge.bias[:, -1],
        )

    attribute = Attributor(features if len(sample) == len(cohort) else features[sample], strata[sample])
    final = [np.asarray(weight) for weight in weights[-1]]
    names = [variable.name for variable in engine.step.network.trainable_variables]
    return CrossFit(
        recipe=recipe,
        columns=columns[-1],
        network_weights=final,
        network_weight=float(network_weight),
        member_means=member_means,
        gene_weights=gene_weights[..., -1],
        covariate_weights=covariate_weights,
        bias=bias,
        epochs=epochs,
        scores=scores,
        attributions=[
            attribute(gene_weights[..., model], columns[model], network_weight * gradients[model])
            for model in range(models)
        ],
        network_gain=network_gain,
        attention=outputs["attention"][replicas[-1].rows].mean(axis=0) if "attention" in outputs else None,
        gates=final[names.index("gate")] if "gate" in names else None,
    )
