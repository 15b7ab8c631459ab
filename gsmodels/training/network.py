"""Training a network once without each inner fold, and once on everyone."""

from __future__ import annotations

from dataclasses import dataclass, replace

import keras
import numpy as np

from gsmodels.arrays import Floats
from gsmodels.blend.terms import GeneMatrix, Terms
from gsmodels.blend.weights import BetaShare
from gsmodels.console import Advance
from gsmodels.data.background import evenly_spaced
from gsmodels.engine.loop import Monitor, engine_for, train
from gsmodels.engine.step import Replica
from gsmodels.models.parts import build_network
from gsmodels.models.recipe import Recipe
from gsmodels.preprocessing.folded import FoldedCohort
from gsmodels.stats.risk_sets import RiskSets, stratum_means
from gsmodels.training.teaching import Pretraining


@dataclass(frozen=True, eq=False, kw_only=True)
class Networks(Terms):
    """The fold models' networks and the final one.

    Attributes:
        gradients: for each, `[explained rows, candidates]`.
        gates: for each, the `SparseGate` weight of each candidate; empty for a network without one.
        variables: the final network's, trainable ones first.
        member_means: the final network's, `[strata, members]`.
        attention: the final network's mean attention for each candidate (equation 10), where it has any.
    """

    recipe: Recipe
    shape: tuple[int, int, int]
    epochs: int
    gradients: list[Floats]
    gates: list[Floats]
    variables: list[Floats]
    member_means: Floats
    attention: Floats | None

    def final(self) -> keras.Model:
        """In float32, whatever the training precision."""
        network = build_network(self.recipe, *self.shape)
        variables = [*network.trainable_variables, *network.non_trainable_variables]
        for variable, value in zip(variables, self.variables, strict=True):
            variable.assign(value)
        return network


def _monitor(folded: FoldedCohort) -> Monitor | None:
    if not folded.inner_folds:
        return None
    rows = [np.flatnonzero(folded.folds == fold) for fold in range(folded.inner_folds)]
    order = np.concatenate(rows)
    # Each fold has its own risk sets, because its network's scores have their own origin.
    groups = folded.strata * folded.inner_folds + folded.folds
    sets = RiskSets(folded.cohort.time[order], folded.cohort.event[order], groups[order])

    def score(risks: list[Floats]) -> float:
        centred = np.concatenate([risk - risk.mean() for risk in risks])
        return float(sets.best_log_likelihood(centred[:, None])[0])

    return Monitor(rows, score)


def _with_examples(replica: Replica, pretraining: Pretraining, pairs: int) -> Replica:
    """Adds pairs of made-up patients, at the two ends of the teacher's score, with real patients' strata."""
    like, signs = np.repeat(evenly_spaced(len(replica.rows), pairs), 2), np.resize([1, -1], 2 * pairs)
    made_up = {
        name: values[replica.rows[like]] * (name == "strata") for name, values in replica.inputs.items()
    }
    made_up["genes"] = np.outer(signs, pretraining.example)
    targets = replica.targets[like]
    targets[:, :2] = -0.5, 0  # censored before anyone's follow-up starts, so in no risk set
    targets[:, -1] = (
        signs * pretraining.example_scores[targets[:, -2].astype(int) % len(pretraining.example_scores)]
    )
    return replace(
        replica,
        inputs={name: np.vstack([x, made_up[name]], dtype=np.float32) for name, x in replica.inputs.items()},
        rows=np.r_[replica.rows, len(replica.inputs["genes"]) + np.arange(len(like))],
        targets=np.vstack([replica.targets, targets]),
    )


@dataclass(frozen=True, eq=False)
class Network:
    """A recipe's network on each fold model's candidates, with pretraining for each if it has one."""

    recipe: Recipe
    advance: Advance
    pretrainings: list[Pretraining] | None = None

    name = "network"
    prior_share = BetaShare(4, 10)

    def _replica(self, folded: FoldedCohort, model: int, inputs: dict[str, Floats]) -> Replica:
        cohort, rows = folded.cohort, folded.rows[model]
        rows = rows[cohort.event[rows]] if self.recipe.deaths_only else rows
        strata = folded.strata[rows]
        targets = self.recipe.targets(
            cohort.time[rows], cohort.event[rows], strata if folded.strata.any() else None
        )
        seed = int(np.random.SeedSequence([folded.seed, model]).generate_state(1)[0])
        if self.pretrainings is None:
            return Replica(inputs, rows, targets, seed)
        pretraining = self.pretrainings[model]
        targets = np.column_stack([targets, strata, pretraining.scores[rows]]).astype(np.float32)
        replica = Replica(inputs, rows, targets, seed, self.recipe.starting_gates(pretraining.gene_gain))
        # With more patients than genes, the real profiles already settle every weight.
        share = self.recipe.teacher_examples * (len(pretraining.example) > len(cohort))
        return (
            _with_examples(replica, pretraining, max(round(share * len(cohort) / 2), 4)) if share else replica
        )

    def fit(self, folded: FoldedCohort, genes: GeneMatrix) -> Networks:
        strata = folded.strata
        shape = len(genes.candidates[0]), folded.encoder.width, int(strata.max()) + 1
        engine = engine_for(self.recipe, *shape, folded.precision, folded.device)
        network = engine.step.network
        clinical = {"covariates": folded.covariates, "strata": np.eye(shape[2], dtype=np.float32)[strata]}
        clinical = {name: values for name, values in clinical.items() if name in network.input}
        replicas = [
            self._replica(folded, model, clinical | {"genes": genes.values.take(columns, axis=1)})
            for model, columns in enumerate(genes.candidates)
        ]
        trained, epochs = train(engine, replicas, _monitor(folded), self.advance)

        risks, gradients = [], []
        for variables, replica in zip(trained, replicas, strict=True):
            outputs = engine.explain(
                variables, {name: x[: len(strata)] for name, x in replica.inputs.items()}
            )
            member_means = stratum_means(outputs["risk"], strata)
            risks.append((outputs["risk"] - member_means[strata]).mean(axis=1))
            gradients.append(outputs["gradient"][folded.explained_rows])
        trained_on = replicas[-1].rows[replicas[-1].rows < len(strata)]
        names = [variable.name for variable in network.trainable_variables]
        has_gate = self.recipe.selects_genes
        return Networks(
            np.column_stack(risks),
            recipe=self.recipe,
            shape=shape,
            epochs=epochs,
            gradients=gradients,
            gates=[np.asarray(variables[names.index("gate")]) for variables in trained] if has_gate else [],
            variables=[np.asarray(variable) for variable in trained[-1]],
            member_means=member_means,
            attention=outputs["attention"][trained_on].mean(axis=0) if "attention" in outputs else None,
        )
