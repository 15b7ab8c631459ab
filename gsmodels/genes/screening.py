"""Which genes a network sees, when there are more than it should."""

import numpy as np

from gsmodels.arrays import Floats, Ints

# Widths are rounded up to this with all-zero features, so that folds which drop slightly different numbers
# of genes share one compiled graph.
_WIDTH_BLOCK = 256


def screen(features: Floats, spread: Floats, residuals: Floats, limit: int | None) -> list[Ints]:
    """For each column of `residuals` (a model's training patients' martingale residuals), its genes.

    A quarter of the `limit` goes to the most variable genes, which may act only together. The rest goes to
    those that covary most with the residuals.
    """
    usable = int((spread > 0).sum())
    by_spread = np.argsort(-spread, kind="stable")
    if limit is None or usable <= limit:
        width = min(-(-usable // _WIDTH_BLOCK) * _WIDTH_BLOCK, limit or len(spread))
        return [np.sort(by_spread[:width])] * residuals.shape[1]
    priority = np.abs(residuals.T.astype(np.float32) @ features)
    priority[:, by_spread[: limit // 4]] = np.inf
    return [np.sort(np.argpartition(-own, limit)[:limit]) for own in priority]
