"""A panel against random gene sets of its size.

In many cancers most random gene sets are prognostic, because so many genes follow proliferation. So beating
chance says little about the choice of genes. A random set has no weights; it is scored by its first
principal component, in whichever direction ranks the patients better.
"""

from dataclasses import dataclass, field

import numpy as np

from gsmodels.arrays import Floats, Ints
from gsmodels.data.cohort import Cohort
from gsmodels.data.order import content_order
from gsmodels.stats.concordance import concordant_pairs, harrell_c, ratio

SETS = 1000
LARGEST_PANEL = 300
_MOST_PATIENTS = 1000  # a larger cohort is sampled
_GENES_TO_DRAW_FROM = 5  # times the size of the panel
_BLOCK_CELLS = 4_000_000
_POWER_STEPS = 30


def first_components(sets: Floats) -> Floats:
    """The patients' scores on the first principal component of each of `[sets, genes, patients]`."""
    products = sets @ sets.swapaxes(1, 2)
    loadings = products[:, :, :1]
    for _ in range(_POWER_STEPS):
        loadings = products @ (loadings / (np.linalg.norm(loadings, axis=1, keepdims=True) + 1e-30))
    return np.asarray((loadings.swapaxes(1, 2) @ sets)[:, 0])


@dataclass(frozen=True, eq=False)
class RandomSets:
    """The C-indices of random gene sets in one cohort.

    Attributes:
        rows: the patients that are compared.
        scores: their z-scores of the genes to draw from, `[genes, patients]`.
    """

    cohort: Cohort
    rows: Ints
    scores: Floats
    seed: int
    _by_size: dict[int, Floats] = field(default_factory=dict)

    @classmethod
    def of(cls, cohort: Cohort, z_scores: Floats, seed: int) -> "RandomSets":
        """Draw from the genes that are expressed and measured in most patients."""
        rows = np.random.default_rng(seed).permutation(content_order(cohort))[:_MOST_PATIENTS]
        usable = (np.isfinite(z_scores[rows]) & (cohort.expression[rows] != 0)).mean(axis=0) > 0.5
        return cls(cohort, rows, np.ascontiguousarray(np.nan_to_num(z_scores[rows][:, usable]).T), seed)

    def c_indices(self, size: int) -> Floats:
        if size not in self._by_size:
            rng, patients = np.random.default_rng([self.seed, size]), len(self.rows)
            drawn = np.array([rng.choice(len(self.scores), size, replace=False) for _ in range(SETS)])
            time, event = self.cohort.time[self.rows], self.cohort.event[self.rows]
            strata, found = self.cohort.stratum_codes[self.rows], []
            for block in np.array_split(
                drawn, 1 + SETS * max(size, 100) * max(size, patients) // _BLOCK_CELLS
            ):
                # Each set's patients are strata of their own, so that one pass scores the whole block.
                apart = (strata + (strata.max() + 1) * np.arange(len(block))[:, None]).ravel()
                risks = first_components(self.scores[block]).ravel()
                counts = concordant_pairs(np.tile(time, len(block)), np.tile(event, len(block)), risks, apart)
                found.append(ratio(*(part.reshape(len(block), -1).sum(axis=1) for part in counts)))
            self._by_size[size] = 0.5 + np.abs(np.concatenate(found) - 0.5)
        return self._by_size[size]

    def compare(self, risk: Floats, size: int) -> dict[str, float]:
        """Where a panel's `risk` stands among the sets. Empty if there are too few genes to draw from."""
        if not 0 < size <= len(self.scores) / _GENES_TO_DRAW_FROM:
            return {}
        cohort, rows, random = self.cohort, self.rows, self.c_indices(size)
        c_index = harrell_c(cohort.time[rows], cohort.event[rows], risk[rows], cohort.stratum_codes[rows])
        if not np.isfinite(c_index):
            return {}
        rank = 1 + int((random >= c_index).sum())
        median, top = np.quantile(random, [0.5, 0.95])
        found = {"genes": size, "c_index": c_index, "random_median": median, "random_95th": top}
        return found | {"sets": SETS, "rank": rank, "p": rank / (SETS + 1)}
