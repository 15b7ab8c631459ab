"""An order of the samples that owes nothing to their names or to their place in a file."""

import zlib

import numpy as np
import pandas as pd

from gsmodels.arrays import Ints
from gsmodels.data.background import evenly_spaced
from gsmodels.data.cohort import Cohort

_LEADING_GENES = 8


def content_order(cohort: Cohort) -> Ints:
    """The rows by follow-up, then by stratum, expression and covariates.

    Whatever is drawn at random among the samples is drawn in this order. Follow-up comes first so that the
    same patients get nearly the same folds, whichever of their genes are used.

    Example:
        >>> cohort = gsmodels.simulate(30, 10).cohort
        >>> backwards = cohort.take(np.arange(30)[::-1])
        >>> bool((cohort.samples[content_order(cohort)] == backwards.samples[content_order(backwards)]).all())
        True
    """
    # A few genes settle nearly every tie, in a way that rounding doesn't upset. A checksum settles the rest.
    genes = cohort.expression[:, evenly_spaced(len(cohort.genes), _LEADING_GENES)].T
    checksums = np.zeros(len(cohort), dtype=np.int64)
    for row in np.flatnonzero(pd.Index(cohort.time).duplicated(keep=False)):
        checksums[row] = zlib.crc32(cohort.expression[row].tobytes())
    covariates = [pd.factorize(column, sort=True)[0] for _, column in cohort.covariates.items()]
    return np.lexsort((*covariates, checksums, *genes, cohort.stratum_codes, cohort.event, cohort.time))


def in_content_order(cohort: Cohort) -> Cohort:
    """The cohort in that order; the same cohort, and no copy, if it is in it already."""
    order = content_order(cohort)
    return cohort if (np.diff(order) > 0).all() else cohort.take(order)
