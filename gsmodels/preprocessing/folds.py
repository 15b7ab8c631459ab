"""Folds that balance events and strata and keep related samples together."""

import numpy as np
import pandas as pd

from gsmodels.arrays import Ints
from gsmodels.data.cohort import Cohort
from gsmodels.data.order import content_order
from gsmodels.errors import InputError
from gsmodels.overlap.replicates import independent_groups


def one_of_each_patient(cohort: Cohort) -> Ints:
    """One row of each group of related samples. Neither the choice nor its order follows from their names."""
    order = content_order(cohort)
    return np.asarray(order[~pd.Index(independent_groups(cohort)[order]).duplicated()])


def assign_folds(cohort: Cohort, folds: int, seed: int) -> Ints:
    """The fold, from 0, in which each sample is held out. The samples' order and names don't matter.

    Samples of one group share a fold, and so do those whose expression shows them to be replicates.

    Example:
        >>> np.bincount(assign_folds(gsmodels.simulate(30, 10).cohort, 3, seed=0)).tolist()
        [10, 10, 10]
    """
    first_row, related = one_of_each_patient(cohort), independent_groups(cohort)
    group = pd.Index(related[first_row]).get_indexer(pd.Index(related))
    if len(first_row) < folds:
        raise InputError(
            f"{folds} folds need at least {folds} unrelated patients; there are {len(first_row)}."
        )
    has_event = np.bincount(group, weights=cohort.event) > 0
    shuffled = np.random.default_rng(seed).permutation(len(first_row))
    # Assigning the sorted groups to the folds in turn balances the events within each stratum.
    dealt = np.lexsort((shuffled, has_event, cohort.stratum_codes[first_row]))
    fold_of_group = np.empty(len(dealt), dtype=np.int64)
    fold_of_group[dealt] = np.arange(len(dealt)) % folds
    return np.asarray(fold_of_group[group])
