"""The pan-cancer prior's score alone, as a yardstick: is a model more than generic tumour aggressiveness?"""

from collections.abc import Collection

import numpy as np

from gsmodels.baselines.cox import Design, NotApplicableError
from gsmodels.blend.prior import GenePrior, PriorUnusableError
from gsmodels.blend.terms import Terms
from gsmodels.data.cohort import Cohort
from gsmodels.fitted.model import FittedModel
from gsmodels.registry import PRIOR_MODEL


def pancancer(train: Cohort, seed: int = 0, without: Collection[str] = ()) -> FittedModel:
    """The training outcomes give its curves, and tell which cancer to leave out. They set no weight."""
    design = Design.of(train, seed, folds=0)
    try:
        weights = GenePrior.of(train, design.features.spread, without).weights.mean(axis=1, keepdims=True)
    except PriorUnusableError as reason:
        raise NotApplicableError(f"The prior cannot be used: {reason}.") from None
    weights = np.pad(weights, ((0, design.folded.encoder.width), (0, 0)))
    return design.model(PRIOR_MODEL, Terms.linear(design.folded, design.genes, weights))
