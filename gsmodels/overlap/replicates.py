"""Finding samples of one patient from their expression, whatever their ids.

A replicate on the other side of a split lets a model recite an outcome instead of predicting it. Two patients
of one subtype share the cohort's main axes of variation; replicates also share what those axes leave.
"""

from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.special import stdtrit

from gsmodels.arrays import Bools, Floats, Ints, Names
from gsmodels.data.background import SAMPLED_GENES, evenly_spaced
from gsmodels.data.cohort import Cohort
from gsmodels.data.order import content_order
from gsmodels.data.scales import LINEAR, moments
from gsmodels.data.specimens import from_barcode
from gsmodels.overlap.sketch import ranks
from gsmodels.stats.factors import main_axes
from gsmodels.stats.library_size import depth
from gsmodels.text.messages import a_few, counted

_FEWEST_GENES = 4
_PLENTY_OF_GENES = 600
_AXES = 20
_FALSE_ALARMS = 1e-3  # expected in a cohort, if the genes of unrelated samples were normal
_CERTAIN = 0.97
_LEAST_CORRELATION = 0.5
_LEAST_LEAD = 0.35  # of a pair's correlation over that with the fourth nearest sample
_LEAST_WITH_SAME_OUTCOME = 0.25
_LEAST_ALONE, _SEVERAL = 0.35, 3  # for such a pair, unless the cohort has several
_LEAST_WITH_OTHER_BARCODE = 0.8  # as when one tumour was filed under two patients
_LEAST_THROUGHOUT = 0.35
_FALSE_SHARE = 0.02  # of the pairs that are found through their outcome
_MOST_COPIES = 12
_BLOCK = 1024
_FOUND: WeakKeyDictionary[Cohort, Ints] = WeakKeyDictionary()


def _scores(cohort: Cohort) -> Floats:
    """Standardised logs of a sample of the genes that vary."""
    # Comparing all pairs takes patients x patients x genes operations.
    most = int(np.clip(2e10 / len(cohort) ** 2, 128, SAMPLED_GENES))
    if (whole := cohort.background) is None:
        values = cohort.expression.take(evenly_spaced(len(cohort.genes), most), axis=1)
    else:
        values = whole.at(evenly_spaced(len(whole.genes), most))
    if cohort.scale in LINEAR:
        values = np.maximum(values, 0)
        if cohort.scale == "counts":
            values = values / depth(np, values, moments(np.sqrt(values))[0])
        values = np.log1p(values)
    mean, deviation = moments(values)
    # A gene that is seen in a few samples would make those few look alike.
    common = (values > np.fmin.reduce(values, axis=0)).mean(axis=0) > 0.25
    if common.sum() > _PLENTY_OF_GENES:  # measurement error is a smaller part of the more variable ones
        common &= deviation >= np.median(deviation[common])
    scores = (values[:, common] - mean[common].astype(np.float32)) / deviation[common].astype(np.float32)
    return np.asarray(np.clip(np.nan_to_num(scores), -4, 4), np.float32)


def _own_parts(scores: Floats) -> Floats:
    """Unit vectors, after the main axes have been shrunk to the size of the next one."""
    if scores.shape[1] >= 20:
        scores = scores - scores.mean(axis=1, keepdims=True)
    sizes, axes = main_axes(scores, 1 + min(_AXES, len(scores) // 8, scores.shape[1] // 2))
    scores = scores - (scores @ axes.T * (1 - sizes[-1] / np.maximum(sizes, 1e-12))) @ axes
    return np.asarray(scores / np.maximum(np.linalg.norm(scores, axis=1, keepdims=True), 1e-6))


def _least_correlation(deviation: float, pairs: float, floor: float) -> float:
    """What none of so many unrelated pairs should reach, given the deviation of their Fisher's z."""
    freedom = 1 + (1.1 * deviation) ** -2
    t = stdtrit(freedom, _FALSE_ALARMS / pairs)
    return max(floor, float(-t / np.sqrt(freedom + t**2)))


def _neighbourhood(vectors: Floats, pairs: Ints, place: int) -> Floats:
    """Each pair's higher correlation with the sample at this place among their nearest: high in a subtype."""
    distinct, indices = np.unique(pairs, return_inverse=True)
    blocks = np.array_split(distinct, len(distinct) // _BLOCK + 1)
    nearest = [np.partition(vectors[at] @ vectors.T, -1 - place, axis=1)[:, -1 - place] for at in blocks]
    return np.asarray(np.concatenate(nearest)[indices].reshape(pairs.shape).max(axis=0))


def _told_apart(samples: Names, pairs: Ints) -> Bools:
    """Whether each pair's barcodes name two patients."""
    patients = np.array([specimen.patient if (specimen := from_barcode(name)) else "" for name in samples])
    first, second = pd.factorize(patients)[0][pairs]
    return np.asarray((first != second) & (patients != "")[pairs].all(axis=0))


def _pairs(scores: Floats, outcomes: Floats, samples: Names) -> Ints:
    """`[2, pairs]` rows that are too alike to be different patients."""
    vectors = _own_parts(scores)
    sample = vectors[evenly_spaced(len(vectors), 200)]
    usual = np.abs(sample @ sample.T)[np.triu_indices(len(sample), 1)]
    deviation = max(float(np.arctanh(min(np.median(usual), 0.99))) / 0.6745, (vectors.shape[1] - 2) ** -0.5)
    # Pairs with the same follow-up are few, and are the ones that leak, so less evidence settles them.
    outcome = np.unique(outcomes, axis=0, return_inverse=True)[1].ravel()
    sizes = np.bincount(outcome)
    pairs = len(vectors) * (len(vectors) - 1) / 2
    tied = max(float(sizes @ (sizes - 1) / 2), 1)
    strict = _least_correlation(deviation, pairs, _LEAST_CORRELATION)
    lenient = _least_correlation(deviation, tied, _LEAST_WITH_SAME_OUTCOME)
    found, strengths = [], []
    for start in range(0, len(vectors), _BLOCK):
        correlations = vectors[start : start + _BLOCK] @ vectors[start:].T
        first, second = np.nonzero(correlations >= lenient)
        first, second = first[first < second], second[first < second]
        found.append(start + np.array([first, second], dtype=np.int32))
        strengths.append(correlations[first, second])
    candidates, strength = np.hstack(found), np.concatenate(strengths)
    close = strength >= strict
    lead = strength[close] - _neighbourhood(vectors, candidates[:, close], 4)
    close[close] = (strength[close] >= _CERTAIN) | (lead >= _LEAST_LEAD)
    same = outcome[candidates[0]] == outcome[candidates[1]]
    if (doubtful := close & ~same & (strength < _CERTAIN)).any():
        # Tumours that share a rare feature, such as much normal tissue, agree in the genes that it moves, and
        # often with a third tumour. Replicates also agree in which genes are unremarkable.
        folded = _own_parts(np.nan_to_num(np.abs(ranks(scores) - 0.5) - 0.25))
        throughout = np.einsum("ij,ij->i", *folded[candidates[:, doubtful]]) >= _LEAST_THROUGHOUT
        lead = strength[doubtful] - _neighbourhood(vectors, candidates[:, doubtful], 2)
        close[doubtful] = throughout & (lead >= _LEAST_LEAD / 2)
    # Real correlations have longer tails than normal ones. The pairs with different outcomes show how long.
    by_chance, observed = (
        len(ordered) - np.searchsorted(ordered, strength)
        for ordered in (np.sort(strength[~same & ~close]), np.sort(strength[same]))
    )
    same &= (by_chance + 0.5) * tied / pairs <= _FALSE_SHARE * observed
    same &= (strength >= _LEAST_ALONE) | (same.sum() >= _SEVERAL)
    possible = ~_told_apart(samples, candidates) | (strength >= _LEAST_WITH_OTHER_BARCODE)
    return np.asarray(candidates[:, possible & (close | same)])


def _components(pairs: Ints, count: int) -> Ints:
    graph = coo_array((np.ones(pairs.shape[1], dtype=bool), tuple(pairs)), shape=(count, count))
    return np.asarray(connected_components(graph, directed=False)[1])


def find_replicates(cohort: Cohort) -> Ints:
    """For each sample, the first row of the same patient: its own, if it has no replicate.

    Example:
        >>> find_replicates(gsmodels.simulate(40, 50).cohort.take(np.r_[0:40, 7]))[-3:].tolist()
        [38, 39, 7]
    """
    if cohort not in _FOUND:
        rows, order = np.arange(len(cohort)), content_order(cohort)
        if len(cohort) > 4 and (scores := _scores(cohort)).shape[1] >= _FEWEST_GENES:
            outcomes = np.c_[cohort.time, cohort.event]
            pairs = _pairs(scores[order], outcomes[order], cohort.samples[order])
            labels = _components(order[pairs], len(cohort))
            _, first, sizes = np.unique(labels, return_index=True, return_counts=True)
            # A large cluster is a subtype or a batch.
            rows = np.where(sizes[labels] > max(_MOST_COPIES, len(cohort) // 20), rows, first[labels])
        _FOUND[cohort] = rows
    return _FOUND[cohort]


def independent_groups(cohort: Cohort) -> Ints:
    """Codes from 0 that a sample shares with its `groups` and its replicates, in the order of their names."""
    names, named = np.unique(cohort.samples if cohort.groups is None else cohort.groups, return_inverse=True)
    return _components(np.array([named, named[find_replicates(cohort)]]), len(names))[named]


def replicate_notes(cohort: Cohort) -> tuple[str, ...]:
    """A sentence on the replicates that the cohort's `groups` don't already join, if there are any."""
    labels = cohort.samples if cohort.groups is None else cohort.groups
    first = find_replicates(cohort)
    new = np.flatnonzero(labels != labels[first])
    if not len(new):
        return ()
    pairs = a_few([f"{cohort.samples[first[row]]} = {cohort.samples[row]}" for row in new])
    found = counted(len(new), "likely replicate")
    return (f"Found {found} by expression ({pairs}). No fold tests one of a pair and trains on the other.",)


def with_replicates(cohort: Cohort) -> Cohort:
    """The cohort with its replicates joined in `groups`, and a note; the same cohort if it has none."""
    if not (notes := replicate_notes(cohort)):
        return cohort
    labels = pd.Series(cohort.samples if cohort.groups is None else cohort.groups)
    groups = labels.groupby(independent_groups(cohort)).transform("min").to_numpy(object)
    return replace(cohort, groups=groups, notes=(*cohort.notes, *notes))
