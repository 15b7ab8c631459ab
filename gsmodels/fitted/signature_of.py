"""From a model to its signature."""

from collections.abc import Sequence

from gsmodels.fitted.model import FittedModel, Signature


def signature_of(model: FittedModel, *, times: Sequence[float] | None = None) -> Signature:
    """The same as `model.signature(times)`."""
    return model.signature(times)
