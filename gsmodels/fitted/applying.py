"""What `predict`, `explain` and `signature` do with an opened model, and refuse before Keras loads."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from gsmodels.arrays import Floats
from gsmodels.calibration.curves import check_times
from gsmodels.calibration.prediction import Prediction
from gsmodels.data.cohort import Patients
from gsmodels.errors import InputError
from gsmodels.fitted.harmonize import harmonized
from gsmodels.fitted.opening import OpenModel, load_fitted, way_back
from gsmodels.fitted.signature import Ranking, Signature
from gsmodels.fitted.signature_of import check_likeness, saved_likeness, signature_of
from gsmodels.fitted.signature_schema import OwnScaleSchema
from gsmodels.readers.read import read_patients
from gsmodels.text.messages import a_few

if TYPE_CHECKING:
    from gsmodels.fitted.model import FittedModel

_CURVE_POINTS = 200


def refuse_given(options: Mapping[str, Any], reason: str) -> None:
    """Refuse the first of these options that has a value, as it would be ignored."""
    for name in (name for name, value in options.items() if value not in (None, False, ())):
        raise InputError(f"--{name.replace('_', '-')} {reason}. Leave it out.")


def check_has_curves(saved: OpenModel, *, harmonize: bool = False) -> None:
    """Refuse `--times` where there is no survival to give."""
    if harmonize:
        raise InputError("--harmonize gives risks alone, so there is no survival at --times. Leave one out.")
    if isinstance(saved, Signature) and saved.curves is None:
        raise InputError(
            f"{saved.name} has no curves, so there is no survival at --times. Leave that out, or fit curves "
            "with `gsmodels recalibrate`."
        )


def patients_for(saved: OpenModel, source: Mapping[str, Any], *, harmonize: bool = False) -> Patients:
    """The patients that the command line's options name, as the model expects them."""
    schema = saved.schema
    patients = read_patients(OwnScaleSchema.of(schema) if harmonize else schema, **source)
    patients = harmonized(saved, patients) if harmonize else patients
    if source["clinical"] and not (schema.covariates or schema.strata_column):
        note = f"The model takes no covariates or strata, so nothing in {source['clinical']} affects a risk."
        return replace(patients, notes=(*patients.notes, note))
    return patients


def select_samples(patients: Patients, samples: Sequence[str]) -> Patients:
    """The patients with these ids, in that order; everyone without any."""
    rows = pd.Index(patients.samples).get_indexer(wanted := list(dict.fromkeys(samples)))
    if absent := [sample for sample, row in zip(wanted, rows, strict=True) if row < 0]:
        raise InputError(f"--samples names {a_few(absent)}, but the samples are {a_few(patients.samples)}.")
    return patients.take(rows) if wanted else patients


def curve_times(saved: OpenModel) -> Floats:
    """Times at which to draw a model's whole curve."""
    if not isinstance(saved, Signature):
        return np.linspace(0, saved.knots[-1], _CURVE_POINTS)
    return np.zeros(0) if saved.curves is None else saved.curves.times


def predictions(
    model: FittedModel | Signature,
    patients: Patients,
    times: Sequence[float] | Floats | None,
    *,
    harmonized: bool = False,
) -> Prediction:
    """The model's predictions; for `harmonized` patients, their risks alone."""
    prediction = model.predict(patients, times)
    if not harmonized:
        return prediction
    why = "Harmonized samples get no survival or risk group. `gsmodels recalibrate` fits those to a platform."
    return Ranking.of(prediction.samples, prediction.risk, prediction.times, why)


def signature_for(
    saved: OpenModel, source: Mapping[str, Any], times: Sequence[float] | None, folder: Path
) -> Signature:
    """The signature of a fitted model, for writing to `folder`."""
    if isinstance(saved, Signature):
        raise InputError(
            f"{saved.name} is a signature already. For a calculator of your own, fit its curves with "
            "`gsmodels recalibrate`, and give the folder that this writes."
        )
    check_times(times or (), saved.knots)
    check_likeness(saved_likeness(saved.summaries))
    if not source["expression"]:
        refuse_given(source, "describes patients, and there is no --expression")
    patients = read_patients(saved.schema, **source) if source["expression"] else None
    signature = signature_of(load_fitted(saved), patients, times=times, name=saved.path.resolve().name)
    return replace(signature, about={**signature.about, **way_back(saved, folder)})
