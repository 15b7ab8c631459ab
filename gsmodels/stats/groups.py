"""Variances where some samples are of one patient, and so are not independent evidence."""

import numpy as np
from scipy import sparse

from gsmodels.arrays import Bools, Floats, Ints, Names


def summing(codes: Ints, count: int) -> sparse.csc_array:
    """The `[count, rows]` matrix that adds up the rows of each code."""
    ones = np.ones(len(codes), np.float32)
    return sparse.csc_array((ones, codes, np.arange(len(codes) + 1)), (count, len(codes)))


class Groups:
    """The samples that share a label.

    Attributes:
        any: whether any do. If none do, nothing here changes a variance.
    """

    def __init__(self, labels: Ints | Names | None) -> None:
        found, self._codes = np.unique([] if labels is None else labels, return_inverse=True)
        self.any = len(found) < len(self._codes)
        self._summing = summing(self._codes, len(found)) if self.any else None

    def sums(self, values: Floats) -> Floats:
        """The sum of the rows of `values` in each group."""
        return values if self._summing is None else np.asarray(self._summing @ values)

    def count(self, members: Bools) -> int:
        """The number of groups that have any of these samples."""
        return int(np.count_nonzero(self.sums(members * 1.0)))

    def freedom(self, event: Bools, terms: int = 1) -> float:
        """The degrees of freedom of a variance that allows for the groups. Events limit them."""
        return self.count(event) - terms if self.any else np.inf

    def design_effect(self, nominal: Floats, residuals: Floats) -> Floats:
        """How many times its `nominal` variance the sum of each column of `residuals` has.

        The robust variance is the sum of the groups' squared residuals. With few events it is often too small
        by chance, and then so is the sum of the samples' squares, which takes the nominal variance's place.
        """
        alone = np.minimum(nominal, np.square(residuals).sum(axis=0))
        return np.asarray(np.square(self.sums(residuals)).sum(axis=0) / np.where(alone > 0, alone, np.nan))


UNRELATED = Groups(None)
