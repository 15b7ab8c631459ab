"""How values are read for a typed signature that names no scale."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gsmodels.arrays import Bools, Floats, Names
from gsmodels.data.cohort import Patients
from gsmodels.data.scales import LARGEST_LOG, LINEAR, MANY_GENES
from gsmodels.errors import InputError
from gsmodels.text.messages import a_few, counted

_LEAST_WEIGHT = 0.5
_ENOUGH_GENES = 400  # of a genome-wide signature, whose genes stand in for each other
_FEWEST_VALUES = 10
_TREATMENTS = {"counts": "taken as log2(1 + counts per million)", "tpm": "taken as log2(1 + x)"}


@dataclass(frozen=True)
class ScaleFree:
    """Values on any scale are logged as they need.

    Attributes:
        weights: the size of each gene's coefficient.
        standardized: the values must be standardised within their cohort.
        bounds: the position, `low` and `high` of each gene that has both.
    """

    weights: list[float]
    standardized: bool = False
    bounds: Sequence[Sequence[float]] = ()

    def absence(self, source: str, genes: Names, found: Bools, given: Names) -> str:
        """A sentence on the `genes` that were not `found`. Refuses if they carry too much of the weight."""
        share, absent = float(np.dot(self.weights, ~found) / np.sum(self.weights)), genes[~found]
        if share > 1 - _LEAST_WEIGHT and found.sum() < _ENOUGH_GENES:
            raise InputError(
                f"{source} has {found.sum():,} of the signature's {len(found):,} genes, with under half of "
                f"its weight. It lacks {a_few(absent)}, and has {a_few(given)}. If these are probes, "
                "translate them with --gene-map."
            )
        left_out = f"{counted(len(absent), 'absent gene')} ({a_few(absent)})"
        return f"Left out {left_out}, with {share:.0%} of the signature's weight."

    def logged(self, source: str, values: Floats, whole: Patients) -> tuple[Floats, tuple[str, ...]]:
        """The logs of some genes' `values`, which were taken from `whole`; and what to say of it."""
        if whole.scale == "log" and np.mean(values > LARGEST_LOG) > 0.005:
            raise InputError(
                f"{source}: the signature's genes have values up to {np.nanmax(values):g}, which cannot be "
                "logged ones. Say what they are with --scale tpm or --scale counts."
            )
        if self.standardized and not (np.nanmedian(np.abs(values)) < 1.2 and np.nanmin(values) < 0):
            raise InputError("This score is for genes that are standardised in the cohort. Add --harmonize.")
        if whole.scale not in LINEAR:
            return self._within_bounds(source, values), ()
        if whole.scale == "counts":
            if len(whole.genes) < MANY_GENES:
                raise InputError(
                    f"{source} has counts of {counted(len(whole.genes), 'gene')}, too few to tell a "
                    "library's size. Give all the genes or, if they are already normalised, add --scale tpm."
                )
            sizes = np.nansum(whole.expression, axis=1, keepdims=True, dtype=float)
            values = values * (1e6 / np.maximum(sizes, 1))
        note = f"The signature names no scale, so the values are {_TREATMENTS[whole.scale]}."
        return self._within_bounds(source, np.log2(1 + np.maximum(values, 0)).astype(np.float32)), (note,)

    def _within_bounds(self, source: str, logs: Floats) -> Floats:
        """Bounds that next to no value lies between would give every patient the same risk."""
        columns, low, high = np.reshape(self.bounds, (-1, 3)).T
        values = logs[:, columns.astype(int)]
        count, outside = np.sum(values == values), np.sum((values < low) | (values > high))
        if count >= _FEWEST_VALUES and outside > 0.9 * count:
            raise InputError(
                f"{source}: {outside:,} of {count:,} logged values lie outside the signature's low and high, "
                "which would replace them. If those columns are confidence limits, delete them. If they are "
                "bounds from another platform, add --harmonize."
            )
        return logs
