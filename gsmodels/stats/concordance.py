"""How well risks rank patients, in O(n log n). Only patients of one stratum are compared.

A pair counts when one patient had the event before the other's follow-up ended. An event and a censoring
at the same time count, with the event first; two events at the same time don't. Equal risks score a half.
"""

import numpy as np

from gsmodels.arrays import Bools, Floats, Ints


def _count_below(
    ranks: Ints, queries: Ints, start: Ints, stop: Ints, weights: Floats | None = None
) -> Floats:
    """For each query, the number (or `weights`) of `ranks[start:stop]` that are lower, and half of the equal.

    This walks a wavelet matrix: each pass splits the ranks by one bit, and follows every range at once
    into the side that agrees with its query.
    """
    lower = np.zeros(len(queries))
    for bit in reversed(range(int(max(ranks.max(initial=0), queries.max(initial=0))).bit_length())):
        clear = (ranks >> bit) & 1 == 0
        clear_before = np.concatenate(([0], np.cumsum(clear)))
        first, last = clear_before[start], clear_before[stop]
        is_set = (queries >> bit) & 1 == 1
        if weights is None:
            lower += (last - first) * is_set
        else:
            lower += _range_sums(weights * clear, start, stop) * is_set
            weights = np.concatenate((weights[clear], weights[~clear]))
        start = np.where(is_set, clear_before[-1] + start - first, first)
        stop = np.where(is_set, clear_before[-1] + stop - last, last)
        ranks = np.concatenate((ranks[clear], ranks[~clear]))
    return lower + (stop - start if weights is None else _range_sums(weights, start, stop)) / 2


def _range_sums(values: Floats, start: Ints, stop: Ints) -> Floats:
    before = np.concatenate(([0], np.cumsum(values)))
    return np.asarray(before[stop] - before[start])


def _sort_keys(time: Floats | Bools, event: Bools, strata: Ints | None) -> tuple[Ints, Ints, Ints]:
    """Keys that order patients by stratum, time and events first; and the bounds of each one's stratum."""
    width = 2 * len(time)
    offset = width * (np.zeros(len(time), dtype=np.int64) if strata is None else strata)
    return offset + 2 * np.unique(time, return_inverse=True)[1] + ~event, offset, offset + width


def concordant_pairs(
    time: Floats | Bools, event: Bools, risk: Floats, strata: Ints | None = None
) -> tuple[Floats, Floats]:
    """For each patient's event, the pairs it ranks rightly and the pairs it has. Both are 0 if censored."""
    if not np.isfinite(risk).all():
        return np.full(len(risk), np.nan), np.ones(len(risk))
    event = np.asarray(event, dtype=bool)
    key, _, end = _sort_keys(time, event, strata)
    order = np.argsort(key)
    ordered = key[order]
    start = np.searchsorted(ordered, key[event], side="right")
    stop = np.searchsorted(ordered, end[event])
    ranks = np.unique(risk, return_inverse=True)[1]
    right, pairs = np.zeros(len(risk)), np.zeros(len(risk))
    right[event] = _count_below(ranks[order], ranks[event], start, stop)
    pairs[event] = stop - start
    return right, pairs


def pairs_of_each(
    time: Floats | Bools,
    event: Bools,
    risk: Floats,
    strata: Ints | None = None,
    weights: Floats | None = None,
) -> tuple[Floats, Floats]:
    """As `concordant_pairs`, with each pair counted for both of its patients, at the earlier one's weight."""
    weights = np.ones(len(risk)) if weights is None else weights
    right, pairs = concordant_pairs(time, event, risk, strata)
    key, beginning, _ = _sort_keys(time, event, strata)
    earlier = np.flatnonzero(event)[np.argsort(key[event])]
    start, stop = np.searchsorted(key[earlier], [beginning, key])
    ranks = np.unique(-risk, return_inverse=True)[1]
    return (
        right * weights + _count_below(ranks[earlier], ranks, start, stop, weights[earlier]),
        pairs * weights + _range_sums(weights[earlier], start, stop),
    )


def ratio(numerator: Floats | float, denominator: Floats | float) -> Floats:
    """The quotient, and NaN where there is nothing to divide by."""
    return np.asarray(numerator / np.where(np.asarray(denominator) > 0, denominator, np.nan))


def harrell_c(time: Floats, event: Bools, risk: Floats, strata: Ints | None = None) -> float:
    """The share of comparable pairs in which the higher risk has the earlier event.

    Example:
        >>> harrell_c(np.array([1.0, 2, 3]), np.array([True, True, False]), np.array([2.0, 1, 1]))
        0.8333333333333334
    """
    right, pairs = concordant_pairs(time, event, risk, strata)
    return float(ratio(right.sum(), pairs.sum()))


def roc_curve(time: Floats, event: Bools, risk: Floats, at: float, weights: Floats) -> tuple[Floats, Floats]:
    """False and true positive rates at each threshold, for an event by `at`."""
    ranks = np.unique(-risk, return_inverse=True)[1]
    controls, cases = (
        np.r_[0, np.bincount(ranks, mass).cumsum()] for mass in (time > at, weights * event * (time <= at))
    )
    return ratio(controls, controls[-1]), ratio(cases, cases[-1])
