"""Survival prediction and gene selection from gene expression. Keras loads only when a model needs it."""

from __future__ import annotations

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gsmodels.data.simulate import simulate as simulate
    from gsmodels.estimators import GAENET as GAENET
    from gsmodels.estimators import GIL as GIL
    from gsmodels.estimators import Auto as Auto
    from gsmodels.estimators import Pretrained as Pretrained
    from gsmodels.estimators import SparseNMTLR as SparseNMTLR
    from gsmodels.evaluation.crossval import cross_validate as cross_validate
    from gsmodels.evaluation.results import Evaluation as Evaluation
    from gsmodels.evaluation.results import Validation as Validation
    from gsmodels.fitted.model import FittedModel as FittedModel
    from gsmodels.fitted.opening import read_source as read_source
    from gsmodels.fitted.options import FitOptions as FitOptions
    from gsmodels.fitted.recalibration import recalibrate as recalibrate
    from gsmodels.parallel import Workers as Workers
    from gsmodels.readers.read import read_cohort as read_cohort
    from gsmodels.readers.read import read_cohort_for as read_cohort_for
    from gsmodels.readers.read import read_patients as read_patients
    from gsmodels.serving.export import export as export
    from gsmodels.training.fit import fit as fit

__version__ = "0.2.0"

# TensorFlow reads this once, at import, and otherwise fills standard error with notes.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

_HOMES = {
    "read_cohort": "readers.read",
    "read_cohort_for": "readers.read",
    "read_patients": "readers.read",
    "simulate": "data.simulate",
    "fit": "training.fit",
    "cross_validate": "evaluation.crossval",
    **dict.fromkeys(("Evaluation", "Validation"), "evaluation.results"),
    "recalibrate": "fitted.recalibration",
    "read_source": "fitted.opening",
    "export": "serving.export",
    **dict.fromkeys(("Auto", "GAENET", "SparseNMTLR", "GIL", "Pretrained"), "estimators"),
    "Workers": "parallel",
    "FitOptions": "fitted.options",
    "FittedModel": "fitted.model",
}


def __getattr__(name: str) -> Any:
    if name in ("layers", "losses", "models", "callbacks"):
        return import_module(f"gsmodels.{name}")
    if name in _HOMES:
        return getattr(import_module(f"gsmodels.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'gsmodels' has no attribute {name!r}")


def load(model: str | os.PathLike[str]) -> Any:
    """Open a model's folder or a pretrained model as a `FittedModel`, or a signature file as a `Signature`.

    Args:
        model: a path, or a name from `gsmodels list`.

    Example:
        >>> len(gsmodels.load("lgg-sparse-nmtlr").schema.genes)
        20
    """
    from gsmodels.fitted.opening import load_model, open_model

    return load_model(open_model(model))
