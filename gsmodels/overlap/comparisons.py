"""The record of patients in formats 1 and 2: whether each of 256 genes exceeds another by a threshold."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
from scipy.special import expit

from gsmodels.arrays import Bools, Floats, Ints, Names
from gsmodels.data.cohort import Patients
from gsmodels.data.scales import moments
from gsmodels.overlap.chance import Nearest, beyond_chance
from gsmodels.overlap.sketch import FEWEST_GENES, FEWEST_PATIENTS, Sketch, groupings, logs_of, ranks

_FEWEST_SAFE_GENES = 100  # so many comparisons among fewer genes give their values away
_BITS = 160


@dataclass(frozen=True, eq=False)
class Comparisons:
    """Read from older folders. That of a panel is written again as a `Sketch`, which tells no gene's value.

    Attributes:
        genes: distinct; "" stands for the value 0.
        pairs: `[2, comparisons]` indices of `genes`.
        answers: `[patients, comparisons]`.
    """

    genes: Names
    pairs: Ints
    thresholds: Floats
    answers: Bools

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Comparisons:
        genes, pairs = np.unique(np.array(stored["genes"], dtype=object), return_inverse=True)
        packed = np.array([list(bytes.fromhex(row)) for row in stored["profiles"]], dtype=np.uint8)
        return cls(genes, pairs.reshape(2, -1), np.array(stored["thresholds"]), np.unpackbits(packed, 1) > 0)

    def to_json(self) -> dict[str, Any]:
        if len(self.genes) < _FEWEST_SAFE_GENES:
            named = self.genes != ""
            logs = self._values()[:, named]
            return Sketch.of(self.genes[named], logs, _BITS, relative=bool(named.all())).to_json()
        return {
            "genes": self.genes[self.pairs.ravel()].tolist(),
            "thresholds": self.thresholds.tolist(),
            "profiles": [row.tobytes().hex() for row in np.packbits(self.answers, axis=1)],
        }

    def _values(self) -> Floats:
        """The logs that best fit each patient's answers, by logistic regression."""
        design = np.subtract(*np.eye(len(self.genes))[self.pairs]) * (self.genes != "")
        centre = np.linalg.lstsq(design, self.thresholds, rcond=None)[0]
        offsets = self.thresholds - design @ centre
        unit = offsets.std() + 1e-9  # about half a difference's deviation
        step = np.linalg.solve(design.T @ design + np.eye(len(centre)) / 10, design.T)
        values, speed = np.zeros((2, len(self.answers), len(centre)))
        for _ in range(200):
            errors = self.answers - expit(8 * (values @ design.T - offsets / unit))
            speed = 0.9 * speed + errors @ step.T / 2 - values / 1000
            values = values + speed
        return np.asarray(centre + unit * values)

    def _answers(self, patients: Patients) -> Iterator[Floats]:
        """As the values are, and with thresholds that part these patients as the recorded ones were."""
        logs = np.where(self.genes == "", 0, logs_of(self.genes, patients))
        first, second = self.pairs
        yield np.sign(logs[:, first] - logs[:, second] - self.thresholds)
        below = 1 - self.answers.mean(axis=0)
        for values in logs, logs / (moments(logs)[1] + 1e-9):
            for groups in groupings(values, patients):
                yield np.sign(ranks(values[:, first] - values[:, second], groups) - below)

    def recognise(self, patients: Patients, *, quick: bool = False) -> Bools:
        stored = np.unique(self.answers, axis=0) * 2.0 - 1
        if (self.genes != "").sum() < FEWEST_GENES or len(stored) < FEWEST_PATIENTS:
            return np.zeros(len(patients), dtype=bool)
        floor = 2 / len(self.thresholds)  # half an answer
        guesses = islice(self._answers(patients), 2 if quick else None)
        return beyond_chance(guesses, lambda answers: Nearest.of(answers, stored, floor))
