"""Finding where a subgroup of the recorded patients ranked, after it was rescaled within itself.

High-risk patients, say, are high in some genes and low in others, and z-scores among them hide by how much.
Each gene's shift and stretch are fitted in turn with each sample's partner, from a few starts.
"""

from collections.abc import Callable, Iterator

import numpy as np
from scipy.special import ndtr, ndtri

from gsmodels.arrays import Floats
from gsmodels.data.background import evenly_spaced
from gsmodels.overlap.chance import Nearest
from gsmodels.stats.factors import main_axes

# With fewer, two numbers a gene could fit strangers to the record.
_FEWEST_GENES, _FEWEST_SAMPLES = 10, 20
_MOST_SAMPLES, _ROUNDS = 60, 10
_SHIFTS, _STRETCHES = np.reshape(np.meshgrid(np.linspace(-2, 2, 21), [0.45, 0.6, 0.8, 1, 1.2]), (2, -1))
# Shifts along the subgroup's first two axes, in deviations of a typical gene.
_STARTS = np.array([(0, 0), (0.5, 0), (-0.5, 0), (1, 0), (-1, 0), (1.4, 0), (-1.4, 0), (0, 0.5), (0, -0.5)])
_CONVINCING = 1e-3  # the chance that most samples must beat, since fitting flatters them all


def subgroup_places(ranks: Floats, stored: Floats, compare: Callable[[Floats], Nearest]) -> Iterator[Floats]:
    """The samples' places among the recorded patients, if some rescaling makes most of them match.

    Args:
        ranks: `[samples, genes]`, between 0 and 1, among the samples themselves.
        stored: `[patients, genes]`, each recorded rank's distance from the middle.
        compare: places with the recorded patients.
    """
    if ranks.shape[1] < _FEWEST_GENES or not _FEWEST_SAMPLES <= len(ranks) <= len(stored):
        return
    scores = ndtri(ranks)
    some = np.nan_to_num(scores[np.lexsort(scores.T)[evenly_spaced(len(scores), _MOST_SAMPLES)]])
    if len(axes := main_axes(some.T @ some, 2)[1]) < 2:
        return
    codes = np.abs(2 * ndtr(_SHIFTS[:, None] + _STRETCHES[:, None] * some[:, None]) - 1).astype(np.float32)
    for shifts in _STARTS @ axes * np.sqrt(ranks.shape[1]):
        nearest = compare(ndtr(shifts + some * (1 - np.minimum(np.abs(shifts), 2) / 4)))
        for _ in range(_ROUNDS):
            rows = np.argsort(nearest.chances)[: len(some) // 2]
            recorded = stored[nearest.partners[rows], None].astype(np.float32)
            best = np.abs(codes[rows] - recorded).sum(axis=0).argmin(axis=0)
            before, nearest = nearest, compare(ndtr(_SHIFTS[best] + _STRETCHES[best] * some))
            if np.array_equal(before.chances, nearest.chances):
                break
        # A fit can also crowd strangers around a few patients, so each partner counts once.
        if len(np.unique(nearest.partners[nearest.chances < _CONVINCING])) > len(some) / 2:
            yield ndtr(_SHIFTS[best] + _STRETCHES[best] * scores)
            return
