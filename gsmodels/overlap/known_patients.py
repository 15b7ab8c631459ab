"""Recognising the patients that a model has seen in another cohort, where scoring them would be a leak.

Plain ids such as `S1` recur between studies and prove nothing. A TCGA barcode does, and so does a profile.
Neither is stored: a barcode is hashed, and a profile becomes 256 yes-or-no comparisons of its genes, which
survive rounding, a change of scale, and missing genes.
"""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from gsmodels.arrays import Bools, Floats, Ints
from gsmodels.data.background import evenly_spaced
from gsmodels.data.cohort import Patients
from gsmodels.data.gene_ids import locate
from gsmodels.data.scales import LINEAR, moments, spread_rows
from gsmodels.data.specimens import from_barcode

BITS = 256
FEWEST_FOR_RANDOM_PAIRS = 15
THRESHOLD_RANGE = 0.7  # in deviations, either side of the mean
_FEWEST_BITS = 96
_FEWEST_FOR_PAIRS = 6  # fewer genes are compared with fixed values, since a difference loses a dimension
_FEWEST_ALONE = 5  # with fewer genes, different patients have the same profile by chance
_FEWEST_FOR_ONE_MATCH = 8  # with fewer, they still do so now and then
_MISMATCH = 0.03


def _hash(text: str, length: int) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:length]


def _barcode_hash(sample: str) -> str | None:
    specimen = from_barcode(sample)
    return _hash(specimen.patient, 16) if specimen else None


def _logs(values: Floats, patients: Patients) -> Floats:
    return np.log2(1 + np.maximum(values, 0)) if patients.scale in LINEAR else values


def _differences(patients: Patients, genes: list[str], *, as_measured: bool = False) -> Floats:
    """Between the first and second half of `genes`, where "" stands for 0; NaN where either is missing."""
    distinct, indices = np.unique(genes, return_inverse=True)
    named, whole = distinct != "", patients.background if as_measured else None
    columns = locate(distinct[named].tolist(), (whole or patients).genes.tolist())
    values = whole.at(columns) if whole else np.where(columns < 0, np.nan, patients.expression[:, columns])
    logs = np.zeros((len(patients), len(distinct)), dtype=np.float32)
    logs[:, named] = _logs(values, patients)
    first, second = np.split(logs[:, indices], 2, axis=1)
    return np.asarray(first - second)


def _varied(sample: Floats, patients: Patients) -> Ints:
    """The columns that differ most between patients, best first."""
    spread = moments(_logs(sample, patients))[1]
    expressed = spread * ((sample != 0).mean(axis=0) > 0.5)
    spread = expressed if (expressed > 0).sum() >= FEWEST_FOR_RANDOM_PAIRS else spread
    return np.argsort(-spread, kind="stable")[: min(int((spread > 0).sum()), max(len(spread) // 4, 200))]


def draw_comparisons(genes: int) -> tuple[Ints, Floats]:
    """The indices of `BITS` first genes and then as many second ones, and each threshold's offset."""
    rng = np.random.default_rng(0)
    first = rng.integers(genes, size=BITS)
    second = (first + rng.integers(1, max(genes, 2), size=BITS)) % genes
    return np.r_[first, second], rng.uniform(-THRESHOLD_RANGE, THRESHOLD_RANGE, BITS)


def _mismatch(first: Floats, second: Floats) -> Floats:
    """The share of comparisons that differ, for each pair of rows of signs. A 0 in `first` is not counted."""
    return np.asarray((1 - first @ second.T / np.maximum(np.abs(first).sum(axis=1, keepdims=True), 1)) / 2)


@dataclass(frozen=True)
class KnownPatients:
    """One cohort's hashes, as plain JSON.

    Attributes:
        genes, thresholds: a comparison asks whether a gene of the first half exceeds its partner in the
            second by more than a threshold.
        profiles: each patient's answers, in hexadecimal.
        tolerance: the share of answers that may differ in a match without other evidence; negative for none.
        whole: for a model of some genes, the same for its whole training table.

    Example:
        >>> cohort = gsmodels.simulate(60, 8).cohort
        >>> KnownPatients.learn(cohort.take(np.arange(50))).recognise(cohort)[48:52].tolist()
        [True, True, False, False]
    """

    barcodes: list[str]
    genes: list[str]
    thresholds: list[float]
    profiles: list[str]
    tolerance: float
    whole: KnownPatients | None = None

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> KnownPatients:
        kept = (stored[name] for name in ("barcodes", "genes", "thresholds", "profiles", "tolerance"))
        return replace(cls(*kept), whole=cls.from_json(stored["whole"]) if stored.get("whole") else None)

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def learn(cls, patients: Patients) -> KnownPatients:
        """Remember these patients, by their genes and by any `background`."""
        barcodes = sorted({digest for digest in map(_barcode_hash, patients.samples) if digest})
        whole = cls._of_profiles(patients, as_measured=True) if patients.background else None
        return replace(cls._of_profiles(patients, as_measured=False), barcodes=barcodes, whole=whole)

    @classmethod
    def _of_profiles(cls, patients: Patients, *, as_measured: bool) -> KnownPatients:
        names, sample = patients.genes, spread_rows(patients.expression, 50)
        if as_measured and (whole := patients.background):
            columns = evenly_spaced(len(whole.genes), 4000)
            names, sample = whole.genes[columns], whole.take(evenly_spaced(len(patients), 50)).at(columns)
        if not len(varied := _varied(sample, patients)):
            return cls([], [], [], [], 0.0)
        drawn, offsets = draw_comparisons(len(varied))
        genes = names[varied[drawn]].tolist()
        if len(varied) < (3 if patients.scale == "counts" else _FEWEST_FOR_PAIRS):
            genes[BITS:] = [""] * BITS
        differences = _differences(patients, genes, as_measured=as_measured)
        centre, deviation = moments(differences)
        # Few genes leave few directions, so their thresholds must also separate the outermost patients.
        reach = 1 if len(varied) >= FEWEST_FOR_RANDOM_PAIRS else 2.5
        # The odd last digit keeps a threshold off the values that rounded files hold.
        thresholds = np.round(centre + deviation * reach * offsets, 3) + 0.0003
        profiles = np.array([row.tobytes().hex() for row in np.packbits(differences > thresholds, axis=1)])
        # Where different patients are much alike, a match must be closer still.
        distinct = np.unique(profiles, return_index=True)[1] if len(varied) >= _FEWEST_ALONE else slice(None)
        signs = np.where(spread_rows(differences[distinct], 500) > thresholds, 1.0, -1.0)
        nearest = (_mismatch(signs, signs) + np.eye(len(signs))).min(axis=1)
        tolerance = min(_MISMATCH, float(np.quantile(nearest, 0.05)) / 4)
        tolerance = tolerance if len(varied) >= _FEWEST_ALONE else -1.0
        return cls([], genes, thresholds.round(4).tolist(), sorted(profiles.tolist()), tolerance)

    def recognise(self, patients: Patients) -> Bools:
        """Which of these patients are among those remembered."""
        barcodes = set(self.barcodes)
        known = np.array([_barcode_hash(sample) in barcodes for sample in patients.samples], dtype=bool)
        if self.whole is not None:
            known |= self.whole.recognise(patients)
        if not self.profiles:
            return known
        bits = np.unpackbits(np.frombuffer(bytes.fromhex("".join(self.profiles)), np.uint8))
        stored = bits.reshape(-1, BITS).astype(np.float32) * 2 - 1
        for as_measured in (False, True) if patients.background else (False,):
            differences = _differences(patients, self.genes, as_measured=as_measured)
            signs = np.nan_to_num(np.sign(differences - self.thresholds)).astype(np.float32)
            rows = np.flatnonzero(np.abs(signs).sum(axis=1) >= _FEWEST_BITS)
            blocks = np.array_split(rows, len(rows) // 1000 + 1)
            nearest = np.concatenate([_mismatch(signs[block], stored).min(axis=1) for block in blocks])
            matched = rows[nearest <= self.tolerance + 1e-6]
            if len(set(self.genes)) >= _FEWEST_FOR_ONE_MATCH or len(matched) > 3 + 0.03 * len(rows):
                known[matched] = True
        return known
