"""The pan-cancer prior, as it applies to one cohort's genes."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from gsmodels.arrays import Floats
from gsmodels.data.cohort import Cohort
from gsmodels.overlap.prior_patients import FEWEST_GENES, suspected_cancers
from gsmodels.reference.prior import load_prior, prior_rows

_FEWEST_CANCERS = 3
_BASE_VARIANCE = 0.3  # of a gene that is prognostic nowhere; the others add their squared score


class PriorUnusableError(Exception):
    """Why the prior has nothing to say about a cohort."""


@dataclass(frozen=True, eq=False)
class GenePrior:
    """One row for each of the cohort's genes.

    Attributes:
        cancers: the TCGA cancers behind it.
        left_out: those that were left out because their patients may be in the cohort.
        scores: the mean z-score over those cancers, with a deviation of 1; NaN for an unknown gene.
        variances: the prior variance of a gene's local effect, with a mean near 1.
        weights: `[genes, cancers]`, each cancer's risk score as weights on the features.
    """

    cancers: tuple[str, ...]
    left_out: tuple[str, ...]
    scores: Floats
    variances: Floats
    weights: Floats

    @classmethod
    def of(cls, cohort: Cohort, spread: Floats, without: Collection[str] = ()) -> GenePrior:
        """For features with this `spread`. It leaves out `without`, and the cohort's own cancers."""
        rows = prior_rows(cohort.genes.tolist())
        known = (rows >= 0) & (spread > 0)
        if known.sum() < FEWEST_GENES:
            raise PriorUnusableError(
                f"it needs at least {FEWEST_GENES} genes that it knows, and there are only {known.sum()}"
            )
        left_out = tuple(sorted({*without, *suspected_cancers(cohort)}))
        prior = load_prior(left_out)
        if len(prior.cancers) < _FEWEST_CANCERS:
            raise PriorUnusableError("nearly all of its cancers have patients in this cohort")
        rows = rows[known]

        scores, variances = np.full(len(spread), np.nan), np.ones(len(spread), dtype=np.float32)
        scores[known] = prior.scores[rows]
        strength = (prior.scores[rows] + prior.weights[rows]) ** 2
        variances[known] = (strength / strength.mean() + _BASE_VARIANCE) / (1 + _BASE_VARIANCE)

        # Halfway to standardised genes, since the flattest are mostly noise on any platform. The weights of
        # the standardised genes add up to 0, so that a sample's overall level has no effect.
        weights, deviation = (
            np.zeros((len(spread), len(prior.cancers)), dtype=np.float32),
            spread[known, None],
        )
        standardized = prior.joint[rows] * np.sqrt(deviation)
        weights[known] = (standardized - standardized.mean(axis=0)) / deviation
        return cls(prior.cancers, left_out, scores, variances, weights)

    def note(self) -> str:
        why = f" It leaves out {', '.join(self.left_out)}, whose patients may be in this cohort."
        return (
            f"The pan-cancer prior covers {np.isfinite(self.scores).sum():,} genes, from "
            f"{len(self.cancers)} TCGA cancers.{why if self.left_out else ''}"
        )
