"""Survival prediction and gene selection from gene expression. Keras loads only when a model needs it."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.3.0"

# TensorFlow reads this once, at import, and otherwise fills standard error with notes.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

# Each module's public names. They are imported on first use, so that importing gsmodels is instant.
_EXPORTS = {
    "calibration.prediction": ("Prediction",),
    "data.cohort": ("Cohort", "Patients"),
    "data.simulate": ("simulate",),
    "errors": ("InputError",),
    "estimators": ("Auto", "GAENET", "GIL", "Pretrained", "SparseNMTLR"),
    "evaluation.crossval": ("cross_validate",),
    "evaluation.external": ("evaluate_model",),
    "evaluation.learners": ("Learner",),
    "evaluation.leave_one_out": ("leave_one_cohort_out",),
    "evaluation.results": ("Evaluation", "Validation"),
    "evaluation.runner": ("Runner",),
    "evaluation.validation": ("validate",),
    "fitted.explanation": ("Explanation", "explain"),
    "fitted.harmonize": ("predict_harmonized",),
    "fitted.model": ("FittedModel", "Signature"),
    "fitted.opening": ("load", "read_source"),
    "fitted.options": ("FitOptions",),
    "fitted.queries": ("pathways",),
    "fitted.recalibration": ("recalibrate",),
    "fitted.signature_of": ("signature_of",),
    "fitted.tissues": ("reject_tissues",),
    "parallel": ("Workers",),
    "readers.cohort_list": ("measured_in", "read_cohorts"),
    "readers.read": ("read_cohort", "read_cohort_for", "read_patients"),
    "reference.atlas_file": ("load_atlas", "save_atlas"),
    "report.folder": ("summary_text", "write_evaluation", "write_validation"),
    "report.signature_folder": ("write_signature",),
    "serving.export": ("export",),
    "serving.request": ("request_body",),
    "stats.meta_analysis": ("random_effects",),
    "training.atlas": ("build_atlas",),
    "training.fit": ("fit",),
    "training.pooled": ("fit_cohorts",),
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names}
_MODULES = ("callbacks", "errors", "layers", "losses", "models")

if TYPE_CHECKING:
    from gsmodels.calibration.prediction import Prediction as Prediction
    from gsmodels.data.cohort import Cohort as Cohort
    from gsmodels.data.cohort import Patients as Patients
    from gsmodels.data.simulate import simulate as simulate
    from gsmodels.errors import InputError as InputError
    from gsmodels.estimators import GAENET as GAENET
    from gsmodels.estimators import GIL as GIL
    from gsmodels.estimators import Auto as Auto
    from gsmodels.estimators import Pretrained as Pretrained
    from gsmodels.estimators import SparseNMTLR as SparseNMTLR
    from gsmodels.evaluation.crossval import cross_validate as cross_validate
    from gsmodels.evaluation.external import evaluate_model as evaluate_model
    from gsmodels.evaluation.learners import Learner as Learner
    from gsmodels.evaluation.leave_one_out import leave_one_cohort_out as leave_one_cohort_out
    from gsmodels.evaluation.results import Evaluation as Evaluation
    from gsmodels.evaluation.results import Validation as Validation
    from gsmodels.evaluation.runner import Runner as Runner
    from gsmodels.evaluation.validation import validate as validate
    from gsmodels.fitted.explanation import Explanation as Explanation
    from gsmodels.fitted.explanation import explain as explain
    from gsmodels.fitted.harmonize import predict_harmonized as predict_harmonized
    from gsmodels.fitted.model import FittedModel as FittedModel
    from gsmodels.fitted.model import Signature as Signature
    from gsmodels.fitted.opening import load as load
    from gsmodels.fitted.opening import read_source as read_source
    from gsmodels.fitted.options import FitOptions as FitOptions
    from gsmodels.fitted.queries import pathways as pathways
    from gsmodels.fitted.recalibration import recalibrate as recalibrate
    from gsmodels.fitted.signature_of import signature_of as signature_of
    from gsmodels.fitted.tissues import reject_tissues as reject_tissues
    from gsmodels.parallel import Workers as Workers
    from gsmodels.readers.cohort_list import measured_in as measured_in
    from gsmodels.readers.cohort_list import read_cohorts as read_cohorts
    from gsmodels.readers.read import read_cohort as read_cohort
    from gsmodels.readers.read import read_cohort_for as read_cohort_for
    from gsmodels.readers.read import read_patients as read_patients
    from gsmodels.reference.atlas_file import load_atlas as load_atlas
    from gsmodels.reference.atlas_file import save_atlas as save_atlas
    from gsmodels.report.folder import summary_text as summary_text
    from gsmodels.report.folder import write_evaluation as write_evaluation
    from gsmodels.report.folder import write_validation as write_validation
    from gsmodels.report.signature_folder import write_signature as write_signature
    from gsmodels.serving.export import export as export
    from gsmodels.serving.request import request_body as request_body
    from gsmodels.stats.meta_analysis import random_effects as random_effects
    from gsmodels.training.atlas import build_atlas as build_atlas
    from gsmodels.training.fit import fit as fit
    from gsmodels.training.pooled import fit_cohorts as fit_cohorts
else:
    __all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"gsmodels.{name}")
    if name in _HOMES:
        return vars(import_module(f"gsmodels.{_HOMES[name]}"))[name]
    raise AttributeError(f"module 'gsmodels' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*_HOMES, *_MODULES, "__version__"])
