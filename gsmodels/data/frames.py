"""Patients and cohorts from arrays and data frames, as scikit-learn passes them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from gsmodels.arrays import Bools, Floats
from gsmodels.data.cells import as_text
from gsmodels.data.cohort import Patients, Scale
from gsmodels.data.ledger import some
from gsmodels.data.scales import LINEAR
from gsmodels.errors import InputError


def _text(column: pd.Series) -> pd.Series:
    return column.astype(object).map(as_text, na_action="ignore").where(column.notna(), np.nan)


def patients_from(
    frame: pd.DataFrame, covariates: Sequence[str], strata: str | None, scale: Scale
) -> Patients:
    """Every column of `frame` that is not a covariate or the strata is a gene."""
    clinical = [*covariates, *([strata] if strata else [])]
    if absent := [name for name in clinical if name not in frame]:
        raise InputError(f"X has no column {some(absent)}. Pass a DataFrame with the covariates and strata.")
    if not frame.columns.is_unique:
        raise InputError(f"X has the columns {some(frame.columns[frame.columns.duplicated()])} twice.")
    genes = frame.drop(columns=clinical) if clinical else frame
    if len(text := genes.select_dtypes(exclude=["number", "bool"]).columns):
        raise InputError(f"The columns {some(text)} are not numbers. Drop them, or name them as covariates.")
    expression = np.ascontiguousarray(genes.to_numpy(np.float32, na_value=np.nan))
    if not expression.size or np.isinf(expression).any():
        raise InputError("X needs patients and genes, and no infinite value. Use NaN for a missing one.")
    if strata and frame[strata].isna().any():
        raise InputError(f"Some patients have no {strata}. Fill it in, or leave them out.")
    named = {name: frame[name].reset_index(drop=True) for name in clinical}
    numeric = pd.api.types.is_numeric_dtype
    return Patients(
        samples=np.array(frame.index.astype(str), dtype=object),
        genes=np.array(genes.columns.astype(str), dtype=object),
        expression=np.maximum(expression, 0) if scale in LINEAR else expression,
        scale=scale,
        covariates=pd.DataFrame(
            {
                name: named[name].astype(float) if numeric(named[name]) else _text(named[name])
                for name in covariates
            }
        ),
        strata=_text(named[strata]) if strata else None,
    )


def outcomes_from(y: Any, patients: int) -> tuple[Floats, Bools]:
    """Time and event from scikit-survival's structured array, whose fields are the event, then the time."""
    y = np.asarray(y)
    fields = list(y.dtype.names or [])
    if len(fields) != 2 or y[fields[0]].dtype != bool or y.shape != (patients,):
        raise InputError(
            "y must be a structured array with a boolean event and then a time for each row of X, as from "
            "sksurv.util.Surv.from_arrays(event, time)."
        )
    time = y[fields[1]].astype(np.float64)
    if not (np.isfinite(time) & (time >= 0)).all():
        raise InputError("The times in y must be finite and 0 or more.")
    return time, y[fields[0]]
