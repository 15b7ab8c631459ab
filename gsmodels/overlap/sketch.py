"""A sketch of each patient's profile, which any rescaling of the genes leaves as it is.

It keeps how far each of some genes ranks from the middle of the cohort, and not on which side. That tells
patients apart, but cannot tell whether any gene is high or low in any of them.
"""

from __future__ import annotations

from base64 import b64decode, b64encode
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd

from gsmodels.arrays import Bools, Floats, Ints, Names
from gsmodels.data.background import Background
from gsmodels.data.cohort import Patients
from gsmodels.data.gene_ids import locate
from gsmodels.data.scales import LINEAR, moments
from gsmodels.overlap.chance import Nearest, beyond_chance
from gsmodels.overlap.subgroups import subgroup_places
from gsmodels.stats.factors import main_axes

FEWEST_GENES, FEWEST_PATIENTS = 2, 4
_MOST_DEPTH = 6  # bits for one gene
_MOST_QUANTILES = 15
_FEWEST_TO_CORRECT_BY = 16
_BASES = np.log([2, np.e, 10])
_CHANGES_OF_BASE = np.unique(_BASES / _BASES[:, None])


def measured(patients: Patients) -> Background:
    """All the genes of the patients' file, even where it has been cut down to a panel."""
    own = Background.of(patients.genes, patients.expression, np.arange(len(patients.genes)))
    return patients.background or own


def logged(values: Floats, patients: Patients) -> Floats:
    return np.log2(1 + np.maximum(values, 0)) if patients.scale in LINEAR else values


def logs_of(genes: Names, patients: Patients) -> Floats:
    """The patients' logged values of these genes; NaN for a gene that they lack."""
    table = measured(patients)
    return logged(table.at(locate(genes.tolist(), table.genes.tolist())), patients)


def ranks(values: Floats, groups: Ints | None = None) -> Floats:
    """Each value's place between 0 and 1 in its column, within its group; NaN where all are equal."""
    places, groups = (
        np.empty(values.shape, np.float32),
        np.zeros(len(values), int) if groups is None else groups,
    )
    for rows in (groups == group for group in np.unique(groups)):
        ranked = pd.DataFrame(values[rows]).rank().to_numpy()
        varies = np.fmax.reduce(ranked) > np.fmin.reduce(ranked)
        places[rows] = (ranked - 0.5) / np.where(varies, (ranked > 0).sum(axis=0), np.nan)
    return places


def _halved(values: Floats, groups: Ints) -> Ints:
    """Each group cut in two where its main axis parts it best, as it parts two studies in one file."""
    halves = 2 * groups
    for rows in (np.flatnonzero(groups == group) for group in np.unique(groups)):
        if len(rows) < 2 * FEWEST_PATIENTS:
            continue
        mean, deviation = moments(values[rows])
        scores = np.clip(np.nan_to_num((values[rows] - mean) / (deviation + 1e-9)), -4, 4)
        places = scores @ main_axes(scores.T @ scores, 1)[1][0]
        ordered, below = np.sort(places - places.mean()), np.arange(1, len(rows))
        cut = np.argmax(np.cumsum(ordered)[:-1] ** 2 / (below * below[::-1]))
        halves[rows] += places > np.sort(places)[cut]
    return halves


def groupings(values: Floats, patients: Patients) -> Iterator[Ints]:
    """The sets of patients within which a file may have been rescaled, or which it may have joined."""
    groups: Ints = np.zeros(len(values), dtype=np.int64)
    yield groups
    for _ in range(2):
        yield (groups := _halved(values, groups))
    if patients.strata is not None:
        yield patients.stratum_codes


def _less_depth(logs: Floats, medians: Floats) -> Floats:
    """The logs less whatever raises all of a sample's genes alike."""
    return np.asarray(logs - moments((logs - medians).T)[0][:, None])


def _interpolated(values: Floats, knots: Floats, levels: Floats) -> Floats:
    """Each gene's line from 0 through its `[knots, genes]`. A value at tied knots gets their middle."""
    steps = zip(knots[:-1], knots[1:], np.diff(levels, axis=0), strict=True)
    return np.asarray(
        sum(rise * np.clip(0.5 + (values - (a + b) / 2) / (b - a + 1e-5), 0, 1) for a, b, rise in steps)
    )


def _placed(logs: Floats, quantiles: Floats) -> Floats:
    """The places that these logs would have had among the recorded patients."""
    knots = np.c_[quantiles[:, :2] @ (3, -2), quantiles, quantiles[:, -2:] @ (-2, 3)].T.astype(np.float32)
    places = _interpolated(logs, knots, np.linspace(0, 1, len(knots), dtype=np.float32))
    # Samples on another scale are beyond the ends in most genes, and would all resemble one extreme patient.
    places[(np.abs(places - 0.5) > 0.499).sum(axis=1) > 0.75 * (~np.isnan(places)).sum(axis=1)] = np.nan
    return places


def _corrected(places: Floats, partners: Ints, found: Bools, stored: Floats) -> Floats:
    """Everyone's places, moved as those of the samples found must move to meet their partners'."""
    if found.sum() < _FEWEST_TO_CORRECT_BY:
        return places
    given = np.nan_to_num(places[found], nan=0.5)
    recorded = 0.5 + np.sign(given - 0.5) * stored[partners[found]] / 2
    knots, levels = np.quantile([given, recorded], np.linspace(0, 1, _FEWEST_TO_CORRECT_BY), axis=1).swapaxes(
        0, 1
    )
    knots[0], knots[-1], levels[0], levels[-1] = 0, 1, 0, 1
    return _interpolated(places, knots, levels)


@dataclass(frozen=True, eq=False)
class Sketch:
    """Some patients, in no order but that of their codes.

    Attributes:
        quantiles: `[genes, evenly spaced quantiles]` of the logged values, to place a single sample by.
        codes: `[patients, genes]`, each rank's distance from the middle, in `depth` bits.
        relative: each sample's mean was taken off its logs, as counts need.
    """

    genes: Names
    quantiles: Floats
    codes: Ints
    depth: int
    relative: bool

    @classmethod
    def of(
        cls, genes: Names, logs: Floats, bits: int, *, relative: bool, groups: Ints | None = None
    ) -> Sketch:
        """From `[patients, genes]` logs, in at most `bits` a patient, ranked within any `groups`."""
        depth = int(np.clip(min(bits // len(genes), np.log2(len(logs)) - 1), 1, _MOST_DEPTH))
        logs = _less_depth(logs, np.nanmedian(logs, axis=0)) if relative else logs
        shares = np.linspace(0, 1, min(2 ** (depth + 1) - 1, _MOST_QUANTILES) + 2)[1:-1]
        codes = (np.nan_to_num(np.abs(2 * ranks(logs, groups) - 1), nan=0.5) * 2**depth).astype(np.uint8)
        quantiles = np.nanquantile(logs.astype(float), shares, axis=0).T
        digits = 2 - int(np.log10(np.median(np.ptp(quantiles, axis=1)) + 1e-9) // 1) - (depth == 1)
        return cls(genes, quantiles.round(digits), np.unique(codes, axis=0), depth, relative)

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Sketch:
        genes, depth = np.array(stored["genes"], dtype=object), stored["depth"]
        packed = np.frombuffer(b64decode(stored["codes"]), np.uint8).reshape(-1, -(-len(genes) * depth // 8))
        bits = np.unpackbits(packed, axis=1, count=len(genes) * depth).reshape(-1, len(genes), depth)
        return cls(
            genes, np.array(stored["quantiles"]), bits @ 2 ** np.arange(depth), depth, stored["relative"]
        )

    def to_json(self) -> dict[str, Any]:
        bits = (self.codes[:, :, None] >> np.arange(self.depth) & 1).reshape(len(self.codes), -1)
        return {
            "genes": self.genes.tolist(),
            "quantiles": self.quantiles.tolist(),
            "codes": b64encode(np.packbits(bits, axis=1).tobytes()).decode(),
            "depth": self.depth,
            "relative": self.relative,
        }

    def _places(self, logs: Floats, quantiles: Floats, patients: Patients, quick: bool) -> Iterator[Floats]:
        """Each guess at where the samples would have ranked among the recorded patients."""
        medians = quantiles[:, quantiles.shape[1] // 2]
        ratio = np.sqrt(np.mean(quantiles**2) / (np.nanmean(logs**2) + 1e-12))
        base = _CHANGES_OF_BASE[np.abs(np.log(_CHANGES_OF_BASE / (ratio + 1e-12))).argmin()]
        for relative in {self.relative, self.relative or patients.scale == "counts"}:
            for factor in {1.0, float(base)}:
                values = _less_depth(factor * logs, medians) if relative else factor * logs
                yield _placed(values, quantiles)
            values = _less_depth(logs, medians) if relative else logs
            yield from (
                ranks(values, groups) for groups in islice(groupings(values, patients), quick or None)
            )

    def recognise(self, patients: Patients, *, quick: bool = False) -> Bools:
        logs = logs_of(self.genes, patients)
        shared = ~np.isnan(logs).all(axis=0)
        stored = (np.unique(self.codes[:, shared], axis=0) + 0.5) / 2**self.depth
        if shared.sum() < FEWEST_GENES or len(stored) < FEWEST_PATIENTS:
            return np.zeros(len(patients), dtype=bool)
        # Where many patients tie, as at zero, a gene has fewer and wider steps than its bits allow.
        steps = sum((self.codes[:, shared] == code).mean(axis=0) ** 2 for code in np.arange(2**self.depth))

        def compare(places: Floats) -> Nearest:
            return Nearest.of(np.abs(2 * places - 1), stored, floor)

        logs, floor = logs[:, shared], float(np.median(steps)) ** 2 / 12
        guesses = self._places(logs, self.quantiles[shared], patients, quick)
        if self.depth > 1 and not quick:  # a sketch of many genes finds a subgroup as it is
            guesses = chain(guesses, subgroup_places(ranks(logs), stored, compare))
        return beyond_chance(guesses, compare, partial(_corrected, stored=stored))
