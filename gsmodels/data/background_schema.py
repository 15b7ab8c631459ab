"""What a model of some genes remembers of the others in its training file."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from gsmodels.arrays import Floats, Ints, Names
from gsmodels.data.background import evenly_spaced
from gsmodels.data.cohort import Patients
from gsmodels.data.gene_ids import locate
from gsmodels.data.profile import Profile
from gsmodels.data.scales import LINEAR, moments
from gsmodels.reference.lineage import tissue_markers
from gsmodels.stats.library_size import depth

_FEWEST_LINEAGE_GENES = 50
_GENOME_WIDE = 5000
_FEWEST_FOR_LIBRARY_SIZE = 10


def lineage_columns(genes: Names) -> Ints:
    """The indices of the genes that mark a tissue; none if they are too few to tell tissues apart.

    Ids of another kind are looked up in the gene dictionary only for a genome-wide table.
    """
    columns = np.flatnonzero(pd.Index(genes).isin(tissue_markers()))
    if len(columns) < _FEWEST_LINEAGE_GENES and len(genes) >= _GENOME_WIDE:
        columns = np.setdiff1d(locate(tissue_markers(), genes.tolist()), [-1])
    return columns if len(columns) >= _FEWEST_LINEAGE_GENES else columns[:0]


def _library_tables(counts: Floats, background: Floats, counted: Ints) -> dict[str, Floats]:
    """The tables of `library_sizes`, from training counts that are already at a common depth."""
    every = moments(np.sqrt(np.maximum(np.hstack([counts, background]), 0)))[0]
    roots, own_roots = every * np.isin(np.arange(len(every)), counted), every[: counts.shape[1]]
    first = depth(np, counts, own_roots)
    logged, error = np.log1p(counts / first), -np.log(first[:, 0])
    centre, slopes = moments(logged)[0], np.zeros(counts.shape[1])
    if 2 * len(slopes) < len(counts):
        deviations = np.nan_to_num(logged - centre)
        gram = deviations.T @ deviations
        penalty = np.trace(gram) / len(counts) + 1e-6
        slopes = np.linalg.solve(gram + penalty * np.eye(len(slopes)), deviations.T @ error)
    fewest = min(_FEWEST_FOR_LIBRARY_SIZE, np.count_nonzero(roots[len(slopes) :]))
    tables = {"roots": roots, "own_roots": own_roots, "centre": centre, "slopes": slopes}
    tables |= {"intercept": error.mean(), "fewest": np.asarray(fewest)}
    return {name: np.asarray(table, dtype=np.float32) for name, table in tables.items()}


@dataclass(frozen=True, eq=False)
class BackgroundSchema:
    """About a thousand genes that the model does not need, but reads where a file has them.

    Attributes:
        profile: their training values.
        lineage: the indices of tissue markers, among the model's genes followed by these.
        library: for counts, the tables of `library_sizes`; otherwise empty.
    """

    genes: Names
    profile: Profile
    lineage: Ints
    library: dict[str, Floats]

    @classmethod
    def learn(cls, patients: Patients) -> BackgroundSchema | None:
        """None for patients who have kept all their genes."""
        if (whole := patients.background) is None:
            return None
        sampled, markers = evenly_spaced(len(whole.genes)), lineage_columns(whole.genes)
        others = np.setdiff1d(np.r_[sampled, markers], whole.columns)
        others = others if len(others) else np.setdiff1d(np.arange(len(whole.genes)), whole.columns)[:1]
        joined = np.r_[whole.columns, others]
        values, library = whole.at(others), {}
        if whole.sizes is not None:
            counted = np.flatnonzero(np.isin(joined, sampled))
            library = _library_tables(patients.expression, values / whole.sizes, counted)
        lineage = np.flatnonzero(np.isin(joined, markers))
        return cls(whole.genes[others], Profile.learn(values, patients.scale), lineage, library)

    def to_json(self) -> dict[str, Any]:
        return {
            "genes": self.genes.tolist(),
            "profile": self.profile.to_json(),
            "lineage": self.lineage.tolist(),
            "library": {name: table.tolist() for name, table in self.library.items()},
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> BackgroundSchema:
        return cls(
            np.array(stored["genes"], dtype=object),
            Profile.from_json(stored["profile"]),
            np.array(stored["lineage"], dtype=np.int64),
            {name: np.array(table, dtype=np.float32) for name, table in stored["library"].items()},
        )

    def measured(self, patients: Patients) -> Floats | None:
        """The patients' values of these genes, as in their file; None if it has none of them."""
        if (whole := patients.background) is None:
            return None
        columns = locate(self.genes.tolist(), whole.genes.tolist())
        if (columns < 0).all():
            return None
        values = whole.at(columns)
        return np.maximum(values, 0) if patients.scale in LINEAR else values
