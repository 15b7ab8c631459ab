"""Recognising the patients that a model has seen in another cohort, where scoring them would be a leak.

The record rests on profiles and on public TCGA barcodes alone. No other id goes into it, and no outcome.
"""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np

from gsmodels.arrays import Bools, Floats, Ints, Names
from gsmodels.data.background import evenly_spaced
from gsmodels.data.cohort import Patients
from gsmodels.data.scales import moments
from gsmodels.data.specimens import from_barcode
from gsmodels.overlap.comparisons import Comparisons
from gsmodels.overlap.sketch import (
    FEWEST_GENES,
    FEWEST_PATIENTS,
    Sketch,
    groupings,
    logged,
    logs_of,
    measured,
    ranks,
)
from gsmodels.stats.factors import main_axes

_BITS, _PART_BITS = 416, 128  # for a patient, and how many of them go to a panel's own genes, or to batches
_MOVED = 0.12  # of the range of ranks
_HASH_LENGTH = 10
_GENES_TO_CHECK = 32  # of a sketch's; with 16, a part of a cohort is often missed
_SAMPLED_PATIENTS, _AXES = 100, 5


def _barcode_hash(sample: str) -> str:
    specimen = from_barcode(sample)
    return hashlib.sha256(specimen.patient.encode()).hexdigest()[:_HASH_LENGTH] if specimen else ""


def _is_public(sample: str) -> bool:
    return sample.upper().startswith("TCGA")


def _telling(genes: Names, logs: Floats) -> Ints:
    """The columns that vary, best first: those that are expressed, and vary most apart from the main axes.

    Subtypes and batches make those axes, and don't tell one patient from another.
    """
    mean, spread = moments(logs)
    common = (logs > np.fmin.reduce(logs, axis=0)).mean(axis=0) > 0.75
    centred = np.nan_to_num(logs - mean).astype(np.float32)
    axes = main_axes(centred @ centred.T, min(_AXES, min(logs.shape) // 8))[1]
    own = np.linalg.norm(centred - axes.T @ (axes @ centred), axis=0) ** 2 / (spread + 1e-6)
    return np.lexsort((genes, -own, spread <= 1e-6, ~common))[: np.count_nonzero(spread > 1e-6)]


def _batches(logs: Floats, patients: Patients) -> Ints | None:
    """Any groups so far apart that correcting for them would reorder the patients in most genes."""
    batches, places = None, ranks(logs)
    for groups in islice(groupings(logs, patients), 1, None):
        within = ranks(logs, groups)
        if np.mean(np.abs(within - places) > _MOVED) > 0.5:
            batches, places = groups, within
    return batches


def _sketches(patients: Patients, bits: int) -> list[Sketch]:
    table = measured(patients)
    order = np.lexsort(table.at(evenly_spaced(len(table.genes), 8)).T)  # not the file's, nor by outcome
    sample = table.take(order[evenly_spaced(len(patients), _SAMPLED_PATIENTS)])
    columns = _telling(table.genes, logged(sample.at(np.arange(len(table.genes))), patients))[:bits]
    if len(columns) < FEWEST_GENES or len(patients) < FEWEST_PATIENTS:
        return []
    genes, logs, relative = (
        table.genes[columns],
        logged(table.at(columns), patients),
        patients.scale == "counts",
    )
    if bits <= _PART_BITS or (batches := _batches(logs, patients)) is None:
        return [Sketch.of(genes, logs, bits, relative=relative)]
    return [
        Sketch.of(genes[:part], logs[:, :part], part, relative=relative, groups=groups)
        for part, groups in ((bits - _PART_BITS, None), (_PART_BITS, batches))
    ]


@dataclass(frozen=True, eq=False)
class KnownPatients:
    """One cohort's patients, in about 60 bytes each.

    Attributes:
        barcodes: hashes of those that are TCGA's, in an order that has nothing to do with the sketches'.
        sketches: of the whole file's genes and, for a model of some of them, of those too.

    Example:
        >>> cohort = gsmodels.simulate(60, 8).cohort
        >>> KnownPatients.learn(cohort.take(np.arange(50))).recognise(cohort)[48:52].tolist()
        [True, True, False, False]
    """

    barcodes: tuple[str, ...]
    sketches: tuple[Sketch | Comparisons, ...]

    @classmethod
    def learn(cls, patients: Patients) -> KnownPatients:
        """Remember these patients, by their genes and by any `background`."""
        barcodes = {_barcode_hash(sample) for sample in patients.samples if _is_public(sample)} - {""}
        if patients.background is None:
            sketches = _sketches(patients, _BITS)
        else:
            own = _sketches(replace(patients, background=None), _PART_BITS)
            sketches = _sketches(patients, _BITS - _PART_BITS) + own
        return cls(tuple(sorted(barcodes)), tuple(sketches))

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> KnownPatients:
        # In formats 1 and 2 the record is itself the comparisons, and may hold those of the whole file.
        parts = stored.get("sketches", (stored.get("whole") or {}, stored))
        sketches = (
            Sketch.from_json(part) if "codes" in part else Comparisons.from_json(part)
            for part in parts
            if part.get("genes")
        )
        return cls(tuple(digest[:_HASH_LENGTH] for digest in stored["barcodes"]), tuple(sketches))

    def to_json(self) -> dict[str, Any]:
        return {"barcodes": list(self.barcodes), "sketches": [sketch.to_json() for sketch in self.sketches]}

    def can_check(self, patients: Patients) -> bool:
        """Whether these patients have the barcodes, or enough of the genes, to be recognised by."""
        if self.barcodes and all(_is_public(sample) and from_barcode(sample) for sample in patients.samples):
            return True
        return any(
            (~np.isnan(logs_of(sketch.genes, patients)).all(axis=0)).sum()
            >= min(_GENES_TO_CHECK, max(len(sketch.genes) / 2, FEWEST_GENES))
            for sketch in self.sketches
        )

    def recognise(self, patients: Patients, *, quick: bool = False) -> Bools:
        """Which of these patients are among those remembered.

        Args:
            quick: don't look for several studies or strata within their file.
        """
        known = np.isin([_barcode_hash(sample) for sample in patients.samples], self.barcodes)
        for sketch in self.sketches:
            known |= known.all() or sketch.recognise(patients, quick=quick)
        return known
