"""The atlas: what other cohorts say about each gene and survival.

A source is a summary of one cohort: each gene's Cox score test, and the main programmes in which its genes
vary together. Added up, the sources give the gradient and the curvature of one Cox model of all their
patients, so that model can be solved for any genes, and without any source.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from gsmodels.arrays import Floats, Ints
from gsmodels.errors import InputError
from gsmodels.reference.cancers import cancer_name
from gsmodels.reference.dictionary import approved_symbols

FEWEST_GENES = 100
_OWN_CANCER = 4.0  # an event in the same cancer counts as this many in others
_MOST_PATIENTS = 400  # a larger cohort counts no more towards the genes' correlations
_PENALTY = 0.0015  # a programme with this share of the genes' variance is shrunk by half


@dataclass(frozen=True, eq=False)
class AtlasSource:
    """One cohort, with a value for each of the atlas's genes; 0 where it lacks the gene.

    Attributes:
        z: each gene's Cox score test. Positive means shorter survival.
        programmes: `[programmes, genes]`, the genes' correlations with its first principal components.
        profiled: the number of patients behind `programmes`.
        record: the JSON of a record that recognises those patients, if there are any.
        replaces: the built-in sources that share patients with it, and give way to it.
        also_in: the sources that count some patients of the same cohort, and so are left out with it.
        built_in: whether it ships with gsmodels.
    """

    name: str
    cancer: str
    endpoint: str
    patients: int
    events: int
    credit: str
    z: Floats
    programmes: Floats
    profiled: int = 0
    record: dict[str, Any] | None = None
    replaces: Sequence[str] = ()
    also_in: Sequence[str] = ()
    built_in: bool = False


def name_key(name: str) -> str:
    """What `--prior-without` compares of a source's name."""
    return name.strip().lower().removeprefix("tcga-")


def gene_names(genes: Sequence[str]) -> list[str]:
    """As an atlas spells them: the approved symbol, or else the id itself."""
    return [symbol or gene for symbol, gene in zip(approved_symbols(genes), genes, strict=True)]


@lru_cache(maxsize=4)
def _rows(atlas: Atlas, genes: tuple[str, ...]) -> Ints:
    return np.asarray(atlas.genes.get_indexer(pd.Index(gene_names(genes), dtype=object)))


@dataclass(frozen=True, eq=False)
class Atlas:
    """Sources on one list of genes.

    Attributes:
        name: that of its file.
        notes: what was dropped and decided in building it. They are not saved.
    """

    genes: pd.Index
    sources: tuple[AtlasSource, ...]
    name: str = "atlas"
    notes: tuple[str, ...] = ()

    @classmethod
    def joined(cls, atlases: Sequence[Atlas], genes: pd.Index | None = None) -> Atlas:
        """All their sources, on `genes` or else on every gene that any of them has."""
        if genes is None:
            genes = pd.Index(np.concatenate([atlas.genes for atlas in atlases]), dtype=object).unique()
        sources = []
        for atlas in atlases:
            rows = atlas.genes.get_indexer(genes)
            for source in atlas.sources:
                z, programmes = (part[..., rows] * (rows >= 0) for part in (source.z, source.programmes))
                sources.append(replace(source, z=z, programmes=programmes))
        return cls(genes, tuple(sources))

    def __repr__(self) -> str:
        return str(self.table().drop(columns="credit").to_string(index=False))

    def table(self) -> pd.DataFrame:
        """One row a source."""
        shown = ("name", "cancer", "endpoint", "patients", "events", "credit")
        return pd.DataFrame([{name: vars(source)[name] for name in shown} for source in self.sources])

    @property
    def cancers(self) -> tuple[str, ...]:
        return tuple(sorted({source.cancer for source in self.sources}))

    def named(self, names: Collection[str]) -> set[str]:
        """The sources that `--prior-without` means: each name is a source's, or else a cancer's."""
        found = set[str]()
        for name in names:
            key = name_key(name)
            own = {source.name for source in self.sources if name_key(source.name) == key}
            own |= {each for source in self.sources for each in source.replaces if each.lower() == key}
            own = own or {source.name for source in self.sources if source.cancer == cancer_name(name)}
            if not own:
                raise InputError(
                    f"The atlas has no cancer {name!r} to leave out, and no such source. It has: "
                    f"{', '.join(source.name for source in self.sources)}."
                )
            found |= own
        return self.with_linked(found)

    def with_linked(self, names: set[str]) -> set[str]:
        """These sources, and the others that have seen patients of their cohorts."""
        names = names | {each for source in self.sources if source.name in names for each in source.also_in}
        return names | {source.name for source in self.sources if names.intersection(source.replaces)}

    def rows(self, genes: Sequence[str]) -> Ints:
        """Each gene's position in `genes`, or -1. Any kind of id that the dictionary knows will do."""
        return _rows(self, tuple(genes))

    def measuring(self, genes: Sequence[str], without: Collection[str] = ()) -> tuple[AtlasSource, ...]:
        """The sources that have enough of these genes to be used."""
        rows = self.rows(genes)
        return tuple(
            source
            for source in self.sources
            if source.name not in without and np.count_nonzero(source.z[rows[rows >= 0]]) >= FEWEST_GENES
        )

    def effects(self, genes: Sequence[str], without: Collection[str] = ()) -> Effects:
        """The sources' weights for these genes. Nothing of the sources `without` has any part in them."""
        return _effects(self, tuple(genes), frozenset(without))


@dataclass(frozen=True, eq=False)
class Effects:
    """The sources that measure enough of some genes, on those of the genes that any of them measures.

    Attributes:
        columns: the positions of those genes among the ones asked for.
        marginal: `[genes, sources]`, each gene's own z-score times the root of the source's events.
        joint: the same, given the other genes: weights for standardised genes.
    """

    sources: tuple[AtlasSource, ...]
    columns: Ints
    marginal: Floats
    joint: Floats

    def emphasis(self, cancer: str | None) -> Floats:
        """How much each source counts for a cohort of this cancer."""
        return np.array([_OWN_CANCER if s.cancer == cancer else 1 for s in self.sources], dtype=np.float32)


@lru_cache(maxsize=4)
def _effects(atlas: Atlas, genes: tuple[str, ...], without: frozenset[str]) -> Effects:
    rows = atlas.rows(genes)
    columns = np.flatnonzero(rows >= 0)
    sources = atlas.measuring(genes, without)
    marginal = np.zeros((len(columns), len(sources)), dtype=np.float32)
    for index, source in enumerate(sources):
        marginal[:, index] = source.z[rows[columns]] * source.events**0.5
    measured = marginal.any(axis=1)
    columns, marginal = columns[measured], marginal[measured]
    counts = [min(source.profiled, _MOST_PATIENTS) for source in sources]
    if not sum(counts):
        return Effects(sources, columns, marginal, marginal)
    # A programme of 1,000 co-expressed genes would count 1,000 times. With the genes' correlations R, the
    # ridge solution is in proportion to (R + penalty I)^-1 z. Woodbury's identity gives it from R's factors.
    factors = np.vstack(
        [
            source.programmes.take(rows[columns], axis=1) * np.float32((count / sum(counts)) ** 0.5)
            for source, count in zip(sources, counts, strict=True)
        ]
    )
    gram = factors @ factors.T + _PENALTY * len(columns) * np.eye(len(factors), dtype=np.float32)
    return Effects(
        sources, columns, marginal, marginal - factors.T @ np.linalg.solve(gram, factors @ marginal)
    )
