"""The atlas, as it applies to one cohort's genes."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from gsmodels.arrays import Floats
from gsmodels.data.cohort import Cohort
from gsmodels.reference.atlas import FEWEST_GENES, Atlas, AtlasSource
from gsmodels.text.messages import a_few, counted

_BASE_VARIANCE = 0.3  # of a gene that is prognostic nowhere; the others add their squared score


class PriorUnusableError(Exception):
    """Why the atlas has nothing to say about a cohort."""


def _unit(values: Floats) -> Floats:
    return np.asarray(values / values.std())


@dataclass(frozen=True, eq=False)
class GenePrior:
    """One row for each of the cohort's genes.

    Attributes:
        left_out: the sources whose patients may be in the cohort, or that the user kept out.
        scores: the sources' pooled z-score, with a deviation of 1; NaN for an unknown gene.
        variances: the prior variance of a gene's local effect, with a mean near 1.
        weights: `[genes, sources]`, each source's risk score as weights on the features.
        start: their sum, in which the sources of `cancer` count more.
    """

    sources: tuple[AtlasSource, ...]
    cancer: str | None
    left_out: tuple[str, ...]
    scores: Floats
    variances: Floats
    weights: Floats
    start: Floats

    @classmethod
    def of(
        cls, atlas: Atlas, cohort: Cohort, spread: Floats, cancer: str | None, without: Collection[str]
    ) -> GenePrior:
        """For features with this `spread`."""
        genes = cohort.genes.tolist()
        if (count := ((atlas.rows(genes) >= 0) & (spread > 0)).sum()) < FEWEST_GENES:
            raise PriorUnusableError(
                f"it needs at least {FEWEST_GENES} genes that it knows, and there are only {count}"
            )
        effects = atlas.effects(genes, without)
        varies = spread[effects.columns] > 0
        if varies.sum() < FEWEST_GENES:
            raise PriorUnusableError("every source that measures these genes is left out")
        known, joint, emphasis = effects.columns[varies], effects.joint[varies], effects.emphasis(cancer)

        scores, variances = np.full(len(spread), np.nan), np.ones(len(spread), dtype=np.float32)
        scores[known] = _unit(effects.marginal[varies] @ emphasis)
        strength = (scores[known] + _unit(joint @ emphasis)) ** 2
        variances[known] = (strength / strength.mean() + _BASE_VARIANCE) / (1 + _BASE_VARIANCE)

        # Halfway to standardised genes, since the flattest are mostly noise on any platform. The weights of
        # the standardised genes add up to 0, so that a sample's overall level has no effect.
        weights, deviation = np.zeros((len(spread), len(emphasis)), dtype=np.float32), spread[known, None]
        standardized = joint * np.sqrt(deviation) / np.linalg.norm(joint)
        weights[known] = (standardized - standardized.mean(axis=0)) / deviation
        left_out = tuple(source.name for source in atlas.sources if source.name in without)
        return cls(effects.sources, cancer, left_out, scores, variances, weights, weights @ emphasis)

    @property
    def own(self) -> list[int]:
        """The positions of the sources of the cohort's own cancer."""
        return [index for index, source in enumerate(self.sources) if source.cancer == self.cancer]

    def note(self) -> str:
        own = [self.sources[index].name for index in self.own]
        text = f"Started from the atlas: {counted(len(self.sources), 'source')}"
        text += f" on {np.isfinite(self.scores).sum():,} of the genes"
        if own:
            text += f", with most weight on those for {self.cancer} ({a_few(own, 6)})."
        elif self.cancer:
            text += f". None of them is for {self.cancer}, so all cancers count alike."
        else:
            text += ". All cancers count alike; name yours with --cancer to give its sources more weight."
        if self.left_out:
            text += f" Left out {', '.join(self.left_out)}, so that their patients can still be held out."
            text += " A mere suspicion of shared patients is enough for that, and can arise by chance."
        return text
