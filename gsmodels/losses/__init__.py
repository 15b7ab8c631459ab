"""Keras losses for survival. `y_true` has the columns time and event, then any optional ones."""

from gsmodels.losses.cox import CoxPartialLikelihood
from gsmodels.losses.mtlr import MTLRLikelihood
from gsmodels.losses.relative_survival import RelativeSurvivalLoss
from gsmodels.losses.targets import survival_targets

__all__ = ["CoxPartialLikelihood", "MTLRLikelihood", "RelativeSurvivalLoss", "survival_targets"]
