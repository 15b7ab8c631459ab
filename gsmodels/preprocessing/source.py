"""What a fit borrows from a model of another cohort."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gsmodels.arrays import Floats, Names
from gsmodels.data.gene_ids import locate
from gsmodels.errors import InputError
from gsmodels.overlap.records import Record
from gsmodels.text.messages import a_few

_LEAST_SHARED_WEIGHT = 0.02


@dataclass(frozen=True, eq=False)
class Source:
    """A model's genes, their log hazard ratios per standard deviation, and the patients that it has seen."""

    name: str
    genes: Names
    effects: Floats
    known: tuple[Record, ...]
    per_unit: bool = False  # the effects are for one logged unit, as a typed signature's are
    files: tuple[Path, ...] = ()  # those that it was read from
    lists_patients: bool = True  # `known` covers all of them

    def __str__(self) -> str:
        return self.name

    def effects_of(self, genes: Names) -> Floats:
        """The effects of these genes; 0 for one that the source lacks."""
        indices = locate(genes.tolist(), self.genes.tolist())
        effects = np.where(indices < 0, 0, self.effects[indices])
        if np.abs(effects).sum() <= _LEAST_SHARED_WEIGHT * np.abs(self.effects).sum():
            raise InputError(
                f"The cohort has almost none of the genes that {self.name} uses ({a_few(self.genes)}); "
                f"it has {a_few(genes)}. Translate the ids with --gene-map, or leave out --from."
            )
        return effects
