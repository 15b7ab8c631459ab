"""Whether samples lie closer to recorded patients than strangers would."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from scipy.special import rel_entr

from gsmodels.arrays import Bools, Floats, Ints

PROOF = -np.log(1e-5)  # the surprise that shows a cohort to have recorded patients at all
_FURTHER = -np.log(0.005)  # and that which shows it to have more of them
_NEIGHBOURS = 12
_BORROWED_GAPS = 30  # how much the other samples' neighbours count beside a sample's own
_BLOCK = 1024


def surprise(chances: Floats, among: int) -> Floats:
    """For each k, Chernoff's bound on minus the log chance that k of `among` p-values are as small as these.

    Args:
        chances: the smallest p-values, in rising order.

    Example:
        >>> surprise(np.array([1e-6, 1e-5, 0.4]), 10).round().tolist()
        [11.0, 18.0, 0.0]
    """
    shares = np.arange(1, len(chances) + 1) / among
    chances = np.clip(chances, 1e-300, shares)
    return np.asarray(among * (rel_entr(shares, chances) + rel_entr(1 - shares, 1 - chances)))


@dataclass(frozen=True, eq=False)
class Nearest:
    """Each sample's nearest recorded patient, by one guess at how its values were rescaled.

    Attributes:
        chances: that a stranger would be so much nearer to one recorded patient than to the next few.
        partners: that patient's row.
    """

    chances: Floats
    partners: Ints

    @classmethod
    def of(cls, codes: Floats, stored: Floats, floor: float) -> Nearest:
        """Around a stranger, the number of patients within a distance grows as a power of that distance.

        The further neighbours give the power (Hill, 1975), so it suits any number of genes and correlation.

        Args:
            codes: `[samples, features]`, NaN where missing.
            stored: `[patients, features]`, distinct rows.
            floor: the squared difference that rounding alone makes in a feature.
        """
        present = ~np.isnan(codes)
        codes, counts = np.where(present, codes, 0).astype(np.float32), present.sum(axis=1)
        stored, every = stored.astype(np.float32), present.all()
        last = min(_NEIGHBOURS, len(stored))
        distances, partners = np.empty((len(codes), last)), np.empty(len(codes), dtype=np.int64)
        for rows in (slice(start, start + _BLOCK) for start in range(0, len(codes), _BLOCK)):
            lengths = (stored**2).sum(axis=1) if every else present[rows] @ (stored**2).T
            block = lengths - 2 * codes[rows] @ stored.T
            distances[rows] = np.sort(np.partition(block, last - 1, axis=1)[:, :last], axis=1)
            partners[rows] = block.argmin(axis=1)
        logs = np.log(distances + ((codes**2).sum(axis=1) + floor * np.maximum(counts, 1))[:, None])
        gaps = (np.diff(logs, axis=1) * np.arange(1, last))[:, last // 4 :]
        borrowed = min(_BORROWED_GAPS, gaps.size - gaps.shape[1])
        total = gaps.sum(axis=1) + borrowed * gaps.sum() / max(gaps[counts > 0].size, 1) + 1e-9
        chances = (1 + (logs[:, -1] - logs[:, 0]) / total) ** -float(gaps.shape[1] + borrowed)
        return cls(np.minimum((last - 1) * chances, 1), partners)

    def matches(self, found: Bools) -> tuple[float, Bools]:
        """Among the samples not yet found: how surprising the nearest are, and those beyond chance."""
        total, left, needed = 0.0, ~found, PROOF
        while left.any():
            rows = np.flatnonzero(left)[np.argsort(self.chances[left])]
            # Samples that resemble the same patient are one piece of evidence.
            evidence = np.sort(self.chances[rows[np.unique(self.partners[rows], return_index=True)[1]]])
            surprises = surprise(evidence, len(rows))
            if surprises.max() < needed:
                break
            total, needed = total + surprises.max(), _FURTHER
            left = left & (self.chances > evidence[surprises.argmax()])
        return total, ~found & ~left


def beyond_chance(
    guesses: Iterable[Floats],
    compare: Callable[[Floats], Nearest],
    correct: Callable[[Floats, Ints, Bools], Floats] = lambda guess, _partners, _found: guess,
) -> Bools:
    """The samples that any of the guesses shows to be recorded, taking the most convincing guess first.

    Args:
        guesses: each `[samples, features]`.
        compare: with the recorded patients.
        correct: improves a guess from each sample's partner and the samples that it has found.
    """
    compared = [(guess, compare(guess)) for guess in guesses]
    found = np.zeros(len(compared[0][0]), dtype=bool)
    for guess, nearest in sorted(compared, key=lambda pair: -pair[1].matches(found)[0]):
        before, (strength, matched) = 0.0, nearest.matches(found)
        while strength > 1.1 * before:
            guess = correct(guess, nearest.partners, matched)
            nearest, before = compare(guess), strength
            strength, matched = max((strength, matched), nearest.matches(found), key=lambda pair: pair[0])
        found |= matched
    return found
