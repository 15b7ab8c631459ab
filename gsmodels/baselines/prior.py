"""The atlas's score alone, as a yardstick: does a model add to what is publicly known?"""

import numpy as np

from gsmodels.baselines.cox import Design, NotApplicableError
from gsmodels.blend.prior import GenePrior, PriorUnusableError
from gsmodels.blend.terms import Terms
from gsmodels.data.cohort import Cohort
from gsmodels.fitted.model import FittedModel
from gsmodels.fitted.options import FitOptions
from gsmodels.registry import PRIOR_MODEL


def pancancer(train: Cohort, seed: int = 0, options: FitOptions | None = None) -> FittedModel:
    """The training outcomes give its curves, and tell which sources to leave out. They set no weight."""
    options = options or FitOptions().settled_for(train).unchecked(cancer=None)
    design = Design.of(train, seed, folds=0)
    try:
        prior = GenePrior.of(
            options.atlas, train, design.features.spread, options.cancer, options.prior_without
        )
    except PriorUnusableError as reason:
        raise NotApplicableError(f"The atlas cannot be used: {reason}.") from None
    weights = np.pad(prior.start[:, None], ((0, design.folded.encoder.width), (0, 0)))
    return design.model(PRIOR_MODEL, Terms.linear(design.folded, design.genes, weights))
