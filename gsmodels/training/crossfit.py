"""Fitting a model once without each inner fold, and once on everyone.

The fold models give out-of-fold scores. Each has its own patients, genes, weights and optimiser state, so none
of its parameters has seen the outcome of a patient that it scores.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from gsmodels.arrays import Floats, Ints
from gsmodels.genes.attribution import Attribution, Attributor
from gsmodels.genes.screening import screen
from gsmodels.models import Recipe
from gsmodels.training.blending import blend_weights
from gsmodels.training.loop import Monitor, engine_for, train
from gsmodels.training.ridge import fit_ridge_cox
from gsmodels.training.risk_sets import RiskSets, stratum_means
from gsmodels.training.sparse_path import fit_sparse_path
from gsmodels.training.step import Replica
from gsmodels.training.task import Task

_EXPLAINED_PATIENTS = 1000


# Dirichlet weights of the network, ridge and sparse paths. On real cohorts ridge is the hardest to beat.
_BLEND_PRIOR = (2.0, 3.0, 0.3)


@dataclass(frozen=True, eq=False)
class CrossFit:
    """The final model's parameters, and what every model says of the training patients.

    Attributes:
        columns: the features that the network sees.
        blend: the tables of `fitted_layers.Blend`, which joins the network and the other paths.
        scores: `[patients, models]`.
        interacting: `[models, features]`, the chi-square of any product that a feature is part of.
        attention: the mean attention of each of `columns` (equation 10), where the network has it.
        gates: the `SparseGate` weight of each of `columns`, where the network has one.
    """

    recipe: Recipe
    columns: Ints
    network_weights: list[Floats]
    blend: dict[str, Any]
    epochs: int
    scores: Floats
    attributions: list[Attribution]
    interacting: Floats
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

    gene_weights = np.zeros((features.shape[1], strata_count, models), dtype=np.float32)
    interacting = np.zeros((models, features.shape[1]))
    blend: dict[str, Any] = {"member_means": member_means, "network_weight": 1.0}
    if recipe.linear_path and task.inner_folds:
        every = np.arange(features.shape[1])
        allowed = None if panels is None else np.stack([np.isin(every, own) for own in panels], axis=1)
        outcomes = cohort.time, cohort.event, strata, task.folds
        ridge = fit_ridge_cox(features, task.covariates, *outcomes, allowed=allowed, average=True)
        screened = int((spread > 0).sum()) if panels is None else len(panels[0])
        sparse = [
            fit_sparse_path(replica.inputs["genes"], task.covariates, task.sets, strata, rows, screened)
            for replica, rows in zip(replicas, task.rows, strict=True)
        ]
        paths = np.stack([scores, ridge.scores, np.stack([own.scores for own in sparse], axis=1)], axis=2)
        shares = blend_weights(task.held_out(paths), task.sets, _BLEND_PRIOR)
        scores, gene_weights = paths @ shares, shares[1] * ridge.gene_weights
        for model, (own, replica) in enumerate(zip(sparse, replicas, strict=True)):
            gene_weights[columns[model], :, model] += shares[2] * own.gene_weights[:, None]
            gradients[model] *= shares[0]
            gradients[model] += shares[2] * own.pair_gradient(replica.inputs["genes"][sample])
            np.maximum.at(interacting[model], columns[model][own.pairs], own.pair_evidence[:, None])
        blend |= {
            "network_weight": shares[0],
            "gene_weights": gene_weights[..., -1] if panels is None else gene_weights[panels[-1], :, -1],
            "covariate_weights": shares[1] * ridge.covariate_weights[:, -1]
            + shares[2] * own.covariate_weights,
            "bias": shares[1] * ridge.bias[:, -1] + shares[2] * own.bias,
        }
        if len(own.pairs):
            blend |= {"pairs": own.pairs, "pair_weights": shares[2] * own.pair_weights}

    attribute = Attributor(features if len(sample) == len(cohort) else features[sample], strata[sample])
    final = [np.asarray(weight) for weight in weights[-1]]
    names = [variable.name for variable in engine.step.network.trainable_variables]
    return CrossFit(
        recipe=recipe,
        columns=columns[-1],
        network_weights=final,
        blend=blend,
        epochs=epochs,
        scores=scores,
        attributions=[attribute(gene_weights[..., m], columns[m], gradients[m]) for m in range(models)],
        interacting=interacting,
        attention=outputs["attention"][replicas[-1].rows].mean(axis=0) if "attention" in outputs else None,
        gates=final[names.index("gate")] if "gate" in names else None,
    )
