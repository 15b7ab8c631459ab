"""Telling raw counts, TPM, logs and z-scores apart."""

from collections.abc import Iterator
from typing import cast, get_args

import numpy as np

from gsmodels.arrays import Bools, Floats, Names
from gsmodels.data.cohort import Scale
from gsmodels.errors import InputError
from gsmodels.text.ledger import Ledger
from gsmodels.text.messages import a_few, counted, quoted

LINEAR = ("counts", "tpm")
LARGEST_LOG = 30.0  # a billion reads of one gene
_LARGEST_USUAL_LOG = 20.0
MANY_GENES = 100  # so many that every real sample has some well expressed
DESCRIPTIONS = {
    "counts": "raw counts",
    "tpm": "TPM, FPKM or other normalised values that are not logged",
    "log": "logged values",
    "zscore": "z-scores",
}
_TREATMENTS = {
    "counts": "normalised for library size and logged",
    "tpm": "logged as log2(1 + x)",
    "zscore": "with long tails drawn in",
}
_ALIASES = {"fpkm": "tpm", "rpkm": "tpm", "cpm": "tpm", "log2": "log"}
_SAMPLE_ROWS = 200


def parse_scale(name: str | None) -> Scale | None:
    scale = name and _ALIASES.get(name.lower(), name.lower())
    if scale is not None and scale not in get_args(Scale):
        raise InputError(f"--scale must be one of {', '.join(get_args(Scale))}; got {quoted(name)}.")
    return cast(Scale | None, scale)


def batches(values: Floats) -> Iterator[slice]:
    """Slices of rows whose temporaries stay in the processor's cache."""
    step = 1 + 250_000 // max(values.shape[1], 1)
    return (slice(start, start + step) for start in range(0, len(values), step))


def spread_rows(values: Floats, most: int = _SAMPLE_ROWS) -> Floats:
    """Evenly spaced rows: enough for a summary."""
    return values[:: -(-len(values) // most)]


def moments(values: Floats) -> tuple[Floats, Floats]:
    """Each column's mean and standard deviation over the values present; 0 where there are none."""
    missing = np.isnan(values)
    count, centred = np.maximum(len(values) - missing.sum(axis=0), 1), values.copy()
    centred[missing] = 0
    mean = centred.sum(axis=0) / count
    centred -= mean.astype(values.dtype)
    centred[missing] = 0
    return mean, np.sqrt(np.einsum("i...,i...->...", centred, centred, dtype=np.float64) / count)


def whole_share(values: Floats, axis: int | None = None) -> Floats:
    """The share of whole numbers among the positive values; NaN where there are none."""
    positive = values > 0
    with np.errstate(invalid="ignore"):
        return np.asarray((positive & (values == np.rint(values))).sum(axis=axis) / positive.sum(axis=axis))


def _linear_kind(values: Floats) -> Scale:
    totals = np.nansum(values, axis=1, dtype=np.float64)
    low, middle, high = np.quantile(totals, [0.05, 0.5, 0.95])
    if 0.98e6 < low <= high < 1.02e6:
        return "tpm"
    # Salmon's and kallisto's counts are fractions, but have a library's size and vary like one.
    return "counts" if whole_share(values) > 0.5 or (middle > 5e6 and high > 1.5 * low) else "tpm"


def _skewed(values: Floats) -> bool:
    """Whether most of the genes that reach past 1 have the long upper tail of unlogged values."""
    sample = values[:, :: 1 + values.shape[1] // 2000]
    sample = sample[:, (sample > 1).mean(axis=0) > 0.25]
    if len(sample) < 10 or sample.shape[1] < 3:
        return False
    mean, deviation = moments(sample)
    skewness = moments(((sample - mean) / np.maximum(deviation, 1e-6)) ** 3)[0]
    return bool(np.median(skewness) > 1)


def detect_scale(values: Floats) -> Scale | None:
    """The scale of a cohort's `[samples, genes]` values, or None where they fit none well.

    Example:
        >>> logs = gsmodels.simulate(30, 10).cohort.expression
        >>> detect_scale(logs), detect_scale(2**logs), detect_scale(np.rint(2**logs))
        ('log', 'tpm', 'counts')
    """
    rows = spread_rows(values)
    present = max(int(np.count_nonzero(rows == rows)), 1)
    large, negative = (np.count_nonzero(mask) / present for mask in (rows > LARGEST_LOG, rows < 0))
    if negative > 0.25:
        mean, deviation = moments(rows[:, :: 1 + rows.shape[1] // 2000])
        if np.median(np.abs(mean)) <= 0.5 * np.median(deviation):
            return "zscore"
    if large > 0.005:
        return "tpm" if negative else _linear_kind(rows)
    if not (negative or whole_share(rows[:1]) < 1) and whole_share(rows) == 1:  # one row settles most files
        return "counts"
    highest = np.fmax.reduce(values, axis=None)
    if not negative and highest > _LARGEST_USUAL_LOG and _skewed(rows):
        return "tpm"  # of faint genes, such as long non-coding RNAs
    if highest > LARGEST_LOG:
        return "zscore" if negative > 0.25 else None
    return "log"


def _logged_among_unlogged(values: Floats) -> Bools | None:
    """The samples that are logged, if the others are not."""
    highest = np.fmax.reduce(values, axis=1)
    small = np.asarray(highest <= LARGEST_LOG)
    if small.all() or not small.any() or values.shape[1] < 5:
        return None
    if values.shape[1] >= MANY_GENES and np.quantile(highest, 0.9) > 1000:
        return small
    # Otherwise a gap must part the two kinds, and a logarithm must close it better than a factor does.
    sample = values[:, :: 1 + values.shape[1] // 500]
    low, high = moments(sample[small])[0], moments(np.log2(1 + np.maximum(sample[~small], 0)))[0]
    clear = high >= np.median(high)
    levels = np.median(np.nan_to_num(sample[:, clear]), axis=1)
    low, high = low[clear], high[clear]
    scaled = np.exp2(high) * np.median(low) / np.median(np.exp2(high))
    parted = levels[~small].min() > 2 * max(levels[small].max(), 1)
    return small if parted and np.mean(np.abs(high - low)) < max(np.mean(np.abs(scaled - low)), 1.5) else None


def _centred_among_uncentred(values: Floats) -> Bools | None:
    """The samples that are z-scores or log ratios, if all the others are plainly not."""
    sample = values[:, :: 1 + values.shape[1] // 500]
    present = np.maximum((sample == sample).sum(axis=1), 1)
    negative, high = ((mask.sum(axis=1) / present) for mask in (sample < 0, sample > 3))
    centred, uncentred = (negative > 0.1) & (high < 0.1), (negative == 0) & (high > 0.5)
    mixed = centred.any() and uncentred.any() and (centred | uncentred).all() and sample.shape[1] >= 30
    return np.asarray(centred) if mixed else None


def _refuse_mixed_scales(source: str, values: Floats, samples: Names, scale: Scale | None) -> None:
    kinds = {
        f"with no value over {LARGEST_LOG:g}, as if logged, and others far higher": _logged_among_unlogged,
        "scattered around 0, as if z-scores, and others well above it": _centred_among_uncentred,
    }
    for description, find in kinds.items():
        if (odd := find(values)) is not None:
            raise InputError(
                f"{source} seems to mix scales: {counted(int(odd.sum()), 'sample')} ({a_few(samples[odd])}) "
                f"{description} ({a_few(samples[~odd])}). Put all on one scale, or add "
                f"--scale {scale or 'log'} if they are."
            )


def choose_scale(
    source: str, values: Floats, samples: Names, genes: Names, stated: Scale | None, hint: Scale | None
) -> tuple[Scale, str]:
    """The scale to train on, and a sentence that says so. `hint` is what the file's format implies."""
    detected = hint or detect_scale(values)
    scale = stated or detected
    if not stated:
        _refuse_mixed_scales(source, values, samples, scale)
    if scale is None:
        row, column = np.unravel_index(np.nanargmax(values), values.shape)
        raise InputError(
            f"{source}: most values look logged, but {quoted(genes[column])} of {quoted(samples[row])} is "
            f"{values[row, column]:g}. Correct it, or name the scale: --scale log or --scale tpm."
        )
    if scale in LINEAR and detected not in LINEAR and np.mean(spread_rows(values) < 0) > 0.01:
        raise InputError(
            f"{source} has many negative values, so it cannot hold {DESCRIPTIONS[scale]}. "
            "Use --scale log or --scale zscore."
        )
    how = "Set by --scale" if stated else "Detected; --scale overrides"
    if detected and detected != scale:
        how += f", though the values look like {DESCRIPTIONS[detected]}"
    return (
        scale,
        f"Scale: {scale} ({DESCRIPTIONS[scale]}), {_TREATMENTS.get(scale, 'used as they are')}. {how}.",
    )


def clip_negatives(values: Floats, scale: Scale, ledger: Ledger) -> None:
    """Background and batch corrections leave linear values below zero, which have no logarithm."""
    if scale in LINEAR and np.fmin.reduce(values, axis=None) < 0:
        count = sum(int(np.count_nonzero(values[rows] < 0)) for rows in batches(values))
        np.maximum(values, 0, out=values)
        ledger.note(f"Set {counted(count, 'negative value')} to 0.")
