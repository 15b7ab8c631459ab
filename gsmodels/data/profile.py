"""What a model's training values were like, for checking and converting the scale of new ones."""

from __future__ import annotations

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gsmodels.arrays import Bools, Floats, Names
from gsmodels.data.cohort import Scale
from gsmodels.data.scales import DESCRIPTIONS, LARGEST_LOG, LINEAR, batches, moments, spread_rows, whole_share
from gsmodels.errors import InputError
from gsmodels.text.messages import quoted

_FEWEST_FOR_SIZE_FACTOR = 5


def _log(values: Floats) -> Floats:
    return np.asarray(np.log2(1 + np.maximum(values, 0)))


def _row_medians(values: Floats) -> Floats:
    """NaN for a row without values."""
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        return np.asarray(np.nanmedian(values, axis=1)) if values.size else np.full(len(values), np.nan)


def _row_shares(mask: Bools, values: Floats) -> Floats:
    return np.asarray(mask.sum(axis=1) / np.maximum((values == values).sum(axis=1), 1))


@dataclass(frozen=True)
class _Misfit:
    """The patients whose values look like those of another scale.

    One patient is enough where the sign is `certain`. Otherwise it takes most of the file, and a user who
    states the scale is believed.
    """

    patients: Bools
    looks_like: str
    certain: bool


@dataclass(frozen=True, eq=False)
class Profile:
    """A summary of training values on `scale`.

    Attributes:
        typical, spread: each gene's mean and standard deviation, after log2(1 + x) on a linear scale.
        lowest, highest: the extreme values.
        whole: most values were whole numbers.
    """

    scale: Scale
    typical: Floats
    spread: Floats
    lowest: float
    highest: float
    whole: bool

    @classmethod
    def learn(cls, values: Floats, scale: Scale) -> Profile:
        rows = spread_rows(values, 100)
        typical, spread = moments(_log(rows) if scale in LINEAR else rows)
        lowest, highest = (float(np.nan_to_num(end.reduce(values, axis=None))) for end in (np.fmin, np.fmax))
        whole = bool(whole_share(rows) > 0.5)
        return cls(scale, typical.round(1), spread.round(1), lowest, highest, whole)

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"typical": self.typical.tolist(), "spread": self.spread.tolist()}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Profile:
        arrays: dict[str, Any] = {name: np.array(stored[name], float) for name in ("typical", "spread")}
        return cls(**stored | arrays)

    def followed_by(self, other: Profile) -> Profile:
        """The profile of these genes and then the other's."""
        return replace(
            self, typical=np.r_[self.typical, other.typical], spread=np.r_[self.spread, other.spread]
        )

    def _distance(self, logs: Floats) -> Floats:
        """Each patient's median distance from the typical values, in standard deviations."""
        some = slice(None, None, 1 + len(self.typical) // 500)
        return _row_medians(np.abs(logs[:, some] - self.typical[some]) / np.maximum(self.spread[some], 0.3))

    def _newly_whole(self, values: Floats) -> Bools:
        return np.asarray(
            (whole_share(values, axis=1) == 1) & ((values > 0).sum(axis=1) >= 8) & (not self.whole)
        )

    def _unlike_logs(self, values: Floats) -> list[_Misfit]:
        ceiling = max(LARGEST_LOG, 1.5 * self.highest if self.scale == "log" else 0)
        large = _row_shares(values > ceiling, values) > 0.002
        # Another platform shifts the well-expressed genes, but doesn't scatter them around zero.
        expressed = self.typical > np.maximum(4 * self.spread * (self.lowest < 0), 2)
        part = values[:, expressed]
        centred = (_row_shares(part < 0, part) > 0.1) & (
            _row_medians(np.abs(part) / self.typical[expressed]) < 0.3
        )
        # Faint genes stay under the ceiling unlogged too, but then pass what a 16-bit array can show.
        faint = (values > 17).any(axis=1) & (
            self._distance(values) > np.maximum(3 * self._distance(_log(values)), 3)
        )
        return [
            _Misfit(large & ~centred, "counts or TPM", certain=True),
            _Misfit(faint | self._newly_whole(values), "counts or TPM", certain=False),
            _Misfit(centred, "z-scores", certain=expressed.sum() >= 5),
        ]

    def _unlike_zscores(self, values: Floats) -> list[_Misfit]:
        count, negative = (values == values).sum(axis=1), _row_shares(values < 0, values)
        excess = _row_medians((values - self.typical) / np.maximum(self.spread, 1))
        one_sided = (negative == 0) & (self.lowest < 0)
        what = "logs, counts or TPM"
        return [
            _Misfit(((excess > 5) & (count >= 15)) | (one_sided & (count >= 200)), what, certain=True),
            _Misfit((excess > 2.5) | (one_sided & (excess > 1.8) & (count >= 15)), what, certain=False),
            _Misfit(one_sided & one_sided.all() & (count.sum() >= 100), what, certain=False),
        ]

    def _likelier_as_logs(self, values: Floats) -> Bools:
        """Whether each patient's values are far likelier as logs of the training values than unlogged."""
        clear = self.typical > 2  # a smaller value is close to its own logarithm
        part, spread = np.maximum(values[:, clear], 0), np.maximum(self.spread[clear], 0.3)
        as_logs, as_linear = (((x - self.typical[clear]) / spread) ** 2 / 2 for x in (part, _log(part)))
        evidence = np.minimum(as_linear, 8) - np.minimum(as_logs, 8) + np.log(np.log(2) * (1 + part))
        return np.asarray(np.nansum(evidence, axis=1) > np.maximum(4, (part == part).sum(axis=1) / 3))

    def _unlike_linear(self, values: Floats, scale: Scale) -> list[_Misfit]:
        large = _row_shares(values > LARGEST_LOG, values)
        negative = (_row_shares(values < 0, values) > 0.1) & (large < 0.01)
        whole = whole_share(values, axis=1)
        small = (large == 0) & (whole < 0.5)
        high_genes = self.typical - 2 * self.spread > np.log2(LARGEST_LOG)
        expected = (values[:, high_genes] >= 0).sum(axis=1)
        # The chance of a value over LARGEST_LOG, by the logistic curve that is closest to the normal.
        chance = (
            1 + np.tanh(0.85 * (self.typical - np.log2(LARGEST_LOG)) / np.maximum(self.spread, 0.3))
        ) / 2
        none_large = not large.any() and chance @ (values >= 0).sum(axis=0) > 12
        as_linear = self._distance(_log(values))
        nearer = (as_linear > 1.5) & (as_linear > 1.5 * self._distance(values))
        if small.any():
            nearer |= self._likelier_as_logs(values)
        misfits = [
            _Misfit(negative, "z-scores or logs", certain=True),
            _Misfit(
                small & (expected >= (5 if scale in (self.scale, "counts") else 200)), "logs", certain=True
            ),
            _Misfit(small & (nearer | (expected > 0) | none_large), "logs", certain=False),
        ]
        if scale == "counts" and self.whole:
            misfits.append(_Misfit(whole < 0.2, "TPM or FPKM, not whole numbers", certain=False))
        if scale == "tpm" and not self.whole:
            higher = _row_medians((_log(values) - self.typical)[:, self.typical > 1]) > 3.5
            misfits.append(_Misfit(self._newly_whole(values) | higher, "raw counts", certain=False))
        return misfits

    def check(self, source: str, samples: Names, values: Floats, scale: Scale, *, stated: bool) -> None:
        """Refuse values, for the model's genes, that plainly aren't on `scale`."""
        if (scale == "zscore") != (self.scale == "zscore"):
            return  # `convert` refuses
        found = []
        for rows in batches(values):
            if scale in LINEAR:
                found.append(self._unlike_linear(values[rows], scale))
            else:
                found.append((self._unlike_logs if scale == "log" else self._unlike_zscores)(values[rows]))
        for parts in zip(*found, strict=True):
            odd = np.concatenate([part.patients for part in parts])
            if odd.any() if parts[0].certain else odd.mean() > 0.5 and not stated:
                at = int(odd.argmax())
                expected = f"--scale {scale} means" if stated else "the model was trained on"
                raise InputError(
                    f"{source}: {expected} {DESCRIPTIONS[scale]}, but the values of {odd.sum():,} of "
                    f"{len(odd):,} samples look like {parts[0].looks_like}: those of {quoted(samples[at])} "
                    f"run from {np.nanmin(values[at]):.4g} to {np.nanmax(values[at]):.4g}. Say what the file "
                    "holds with --scale counts, tpm, log or zscore, or correct those samples."
                )

    def _size_factors(self, counts: Floats) -> Floats:
        """Each patient's median ratio to the training values, over the well-expressed genes."""
        expressed = self.typical > max(1, float(np.median(self.typical)) - 2)
        part = counts[:, expressed]
        ratios = np.where(part > 0, part / (np.exp2(self.typical[expressed]) - 1), np.nan)
        if (ratios > 0).sum(axis=1).min() < _FEWEST_FOR_SIZE_FACTOR:
            raise InputError(
                f"--scale counts needs reads for {_FEWEST_FOR_SIZE_FACTOR} of the model's well-expressed "
                f"genes in every sample, to tell the library's size. Give {DESCRIPTIONS[self.scale]} instead."
            )
        return _row_medians(ratios)[:, None]

    def convert(self, values: Floats, scale: Scale) -> Floats:
        """Values for the model's genes, from `scale` to the model's. Each patient is converted alone."""
        if "zscore" in (scale, self.scale):
            raise InputError(
                f"--scale {scale} cannot be converted for a model trained on {DESCRIPTIONS[self.scale]}: "
                "z-scores depend on the cohort in which they were computed. Give values on the model's scale."
            )
        converted = np.empty(values.shape, np.float32)
        for rows in batches(values):
            part = values[rows].astype(np.float64)
            if scale == "counts":
                part /= self._size_factors(part)
            elif scale == "log":
                part = np.maximum(np.exp2(np.minimum(part, 2 * LARGEST_LOG)) - 1, 0)
            converted[rows] = _log(part) if self.scale == "log" else part
        return converted
