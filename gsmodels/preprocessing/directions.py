"""The directions in which other units and other tissues lie from a model's training patients.

A sample can be within the usual distance of diverse patients, and still be far along one of these. Each
function takes one gene set's tables, as `stats.distances` does.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gsmodels.arrays import Floats
from gsmodels.data.scales import moments
from gsmodels.stats.distances import residuals

HARMLESS_MOVE = 0.5  # of the logged values, as a root mean square
_FEWEST_MARKERS = 20
_RIDGE = 0.02


def rounded(table: Floats, bits: int) -> Floats:
    """In float32 with this many significant bits, so that a model's folder compresses well.

    Example:
        >>> rounded(np.array([0.0, 3.14159, -1000.0]), 4).tolist()
        [0.0, 3.25, -1024.0]
    """
    fraction, exponent = np.frexp(table)
    return np.asarray(np.ldexp(np.rint(fraction * 2**bits), exponent - bits), dtype=np.float32)


def directions(tables: Mapping[str, Any], changes: Floats) -> Floats:
    """`[genes, changes]` weights on the residuals, which estimate how many times each change was added."""
    left = residuals(np, tables["centre"] + changes, {**tables, "largest": np.inf})[0]
    weights = changes * tables["precision"]
    return np.asarray(weights.T / np.maximum((left * weights).sum(axis=1), 1e-12))


def unit_changes(tables: Mapping[str, Any]) -> Floats:
    """`[6, genes]` changes of the logged values, each with a root mean square of 1.

    They are larger and smaller units, a wider and a narrower range, and a smaller and a larger base of the
    logarithm.
    """
    centre = np.where(tables["precision"] > 0, tables["centre"], np.nan)
    stretch = centre - moments(centre[:, None])[0]
    # In smaller units, log2(1 + x) cannot fall below 0, so faint genes fall least.
    fall = np.maximum(centre - np.logaddexp2(0, tables["centre"] - 4), 1)
    changes = np.nan_to_num([np.ones_like(centre), -fall, stretch, -stretch, centre, -centre])
    return np.asarray(changes / np.maximum(np.sqrt(np.mean(changes**2, axis=1, keepdims=True)), 1e-6))


def tissue_changes(tables: Mapping[str, Any], profiles: Floats) -> Floats:
    """`[changes, genes]` towards the average of these tissues, and in two ways towards each of them.

    The first also finds tissues that have no profile, since any of them lacks the patients' own markers.
    """
    known = ~np.isnan(profiles[0]) & (tables["precision"] > 0)
    changes = np.zeros((1 + 2 * len(profiles), len(known)))
    if known.sum() < _FEWEST_MARKERS:
        return changes
    centre, profiles = tables["centre"][known], profiles[:, known]
    profiles = centre.mean() + (profiles - profiles.mean()) * centre.std() / profiles.std(axis=1).mean()
    own, others = centre - profiles.mean(axis=0), profiles - profiles.mean(axis=0)
    # The second way starts from the closest mixture of tissues, and ignores a platform's effect on each gene.
    products = others @ others.T
    penalty = (_RIDGE * products.diagonal().mean() + 1e-12) * np.eye(len(others))
    mixture = np.linalg.solve(products + penalty, others @ own) @ others
    changes[:, known] = np.vstack([-own, others - own, others - mixture])
    return changes
