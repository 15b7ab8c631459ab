"""What a linear teacher gives a named model's network: genes, scores, learning rates and made-up patients."""

from dataclasses import dataclass

import numpy as np

from gsmodels.arrays import Floats, Ints
from gsmodels.blend.components import WeightedSum
from gsmodels.blend.terms import GeneMatrix
from gsmodels.genes.screening import screen

# A gene's learning rate, relative to the recipe's, is a floor plus a multiple of its weight in the teacher.
_LEAST_GAIN, _GAIN_BY_WEIGHT = 0.1, 2.0
_EXAMPLE_SCORE = 5.0  # in deviations of the real patients' scores


@dataclass(frozen=True, eq=False)
class Pretraining:
    """For one fold model.

    Attributes:
        scores: each patient's, with a deviation of 1. Calibration sets the true scale later.
        gene_gain: each candidate's learning rate.
        example: a made-up patient's candidates, each moved the way that raises the score.
        example_scores: that patient's score in each stratum.
    """

    scores: Floats
    gene_gain: Floats
    example: Floats
    example_scores: Floats


def taught_genes(teacher: WeightedSum, genes: GeneMatrix, limit: int | None) -> list[Ints]:
    """For each fold model, the genes that its teacher relies on most."""
    strength = np.abs(teacher.total("gene_weights")).max(axis=1).T * genes.spread
    for model, row in enumerate(strength):
        for products in teacher.products(model):
            row[products.pairs] = np.inf
    return screen(strength, genes.spread, limit)


def pretrainings(teacher: WeightedSum, genes: GeneMatrix) -> list[Pretraining]:
    scores, gene_weights, found = teacher.total("scores"), teacher.total("gene_weights"), []
    for model, columns in enumerate(genes.candidates):
        unit = 1 / (scores[:, model].std() + 1e-9)
        weights = unit * gene_weights[..., model]
        reliance = np.abs(weights).mean(axis=1)
        for products in teacher.products(model):
            np.add.at(reliance, products.pairs, unit * np.abs(products.weights)[:, None])
        gain = _LEAST_GAIN + _GAIN_BY_WEIGHT * reliance[columns] * len(columns) ** 0.75
        direction = np.sign(weights[columns].mean(axis=1)) * genes.spread[columns] * gain / gain.mean()
        rise = direction @ weights[columns]
        step = _EXAMPLE_SCORE / max(rise.mean(), 1.0)
        found.append(
            Pretraining(unit * scores[:, model], gain.astype(np.float32), step * direction, step * rise)
        )
    return found
