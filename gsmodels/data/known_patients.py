"""Recognising a model's training patients in another cohort, where scoring them would be a leak.

Plain ids such as `S1` recur between studies and prove nothing. A TCGA barcode does, and so does a profile.
Neither is stored: a barcode is hashed, and a profile becomes 256 yes-or-no comparisons of two genes, which
survive rounding, a change of scale, and missing genes.
"""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gsmodels.arrays import Bools, Floats
from gsmodels.data.cohort import Cohort, Patients
from gsmodels.data.gene_ids import locate
from gsmodels.data.ledger import counted, some
from gsmodels.data.scales import LINEAR, moments, spread_rows
from gsmodels.data.specimens import from_barcode
from gsmodels.errors import InputError

_BITS = 256
_FEWEST_BITS = 96
_FEWEST_GENES = 15  # with fewer, different patients have the same profile by chance
_MISMATCH = 0.03


def _barcode_hash(sample: str) -> str | None:
    specimen = from_barcode(sample)
    return hashlib.sha256(specimen.patient.encode()).hexdigest()[:16] if specimen else None


def _logs(values: Floats, patients: Patients) -> Floats:
    return np.log2(1 + np.maximum(values, 0)) if patients.scale in LINEAR else values


def _differences(patients: Patients, genes: list[str]) -> Floats:
    """Between the first and second half of `genes`; NaN where either is missing."""
    distinct, places = np.unique(genes, return_inverse=True)
    columns = locate(distinct.tolist(), patients.genes.tolist())[places]
    first, second = np.split(
        np.where(columns < 0, np.nan, _logs(patients.expression[:, columns], patients)), 2, 1
    )
    return np.asarray(first - second)


@dataclass(frozen=True)
class KnownPatients:
    """One training cohort's hashes. `tolerance` is the share of comparisons that may differ in a match."""

    barcodes: list[str]
    genes: list[str]
    thresholds: list[float]
    profiles: list[str]
    tolerance: float

    @classmethod
    def learn(cls, patients: Patients) -> KnownPatients:
        barcodes = sorted({digest for digest in map(_barcode_hash, patients.samples) if digest})
        sample = spread_rows(patients.expression, 50)
        spread = moments(_logs(sample, patients))[1] * ((sample != 0).mean(axis=0) > 0.5)
        varied = np.argsort(-spread, kind="stable")[
            : min(int((spread > 0).sum()), max(len(spread) // 4, 200))
        ]
        if len(varied) < _FEWEST_GENES:
            return cls(barcodes, [], [], [], 0.0)
        rng = np.random.default_rng(0)
        first = rng.integers(len(varied), size=_BITS)
        second = (first + rng.integers(1, len(varied), size=_BITS)) % len(varied)
        genes = patients.genes[varied[np.r_[first, second]]].tolist()
        differences = _differences(patients, genes)
        centre, deviation = moments(differences)
        # The odd last digit keeps a threshold off the values that rounded files hold.
        thresholds = np.round(centre + deviation * rng.uniform(-0.7, 0.7, _BITS).astype(float), 3) + 0.0003
        profiles = sorted(row.tobytes().hex() for row in np.packbits(differences > thresholds, axis=1))
        # Where different patients are much alike, a match must be closer still.
        signs = np.where(spread_rows(differences, 500) > thresholds, 1.0, -1.0)
        nearest = (1 - (signs @ signs.T - 2 * _BITS * np.eye(len(signs))).max(axis=1) / _BITS) / 2
        tolerance = min(_MISMATCH, float(np.quantile(nearest, 0.05)) / 4)
        return cls(barcodes, genes, thresholds.round(4).tolist(), profiles, tolerance)

    def recognise(self, patients: Patients) -> Bools:
        barcodes = set(self.barcodes)
        known = np.array([_barcode_hash(sample) in barcodes for sample in patients.samples])
        if not self.profiles:
            return known
        stored = np.unpackbits(np.frombuffer(bytes.fromhex("".join(self.profiles)), np.uint8))
        stored_signs = stored.reshape(-1, _BITS).astype(np.float32) * 2 - 1
        differences = _differences(patients, self.genes)
        signs = np.nan_to_num(np.sign(differences - self.thresholds)).astype(np.float32)
        compared = np.abs(signs).sum(axis=1)
        blocks = np.array_split(signs, len(signs) // 1000 + 1)
        agreement = np.concatenate([(block @ stored_signs.T).max(axis=1) for block in blocks])
        return np.asarray(
            known | ((compared >= _FEWEST_BITS) & (agreement >= (1 - 2 * self.tolerance) * compared))
        )


def without_known(cohort: Cohort, known: Sequence[KnownPatients], model: str) -> Cohort:
    """The cohort less the patients that `model` has seen, with a note. Too few others is an error."""
    seen = np.logical_or.reduce(
        [np.zeros(len(cohort), bool), *(record.recognise(cohort) for record in known)]
    )
    if cohort.groups is not None:
        seen = np.isin(cohort.groups, cohort.groups[seen])
    if not seen.any():
        return cohort
    found = f"{counted(int(seen.sum()), 'sample')} that {model} was trained on ({some(cohort.samples[seen])})"
    if cohort.event[~seen].sum() < 2:
        raise InputError(
            f"The cohort has {found}, and too few events among the others. Scoring a model on its own "
            "training patients flatters it: use another cohort, or cross-validate with `gsmodels evaluate`."
        )
    return replace(
        cohort.take(np.flatnonzero(~seen)),
        notes=(*cohort.notes, f"Left out {found}."),
        flow=(*cohort.flow, ("The model was trained on them", int(seen.sum()))),
    )
