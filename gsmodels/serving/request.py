"""Patients as the inputs of an exported model. Nothing here imports TensorFlow."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from gsmodels.arrays import Floats
from gsmodels.data.cohort import Patients
from gsmodels.data.schema import InputSchema
from gsmodels.errors import InputError


def check_times(times: Sequence[float], knots: Floats) -> None:
    """An export's times are fixed, so one that could never be answered is refused."""
    if late := [time for time in times if not 0 <= time <= knots[-1]]:
        raise InputError(
            f"Time {late[0]:g} is outside the training follow-up, 0 to {knots[-1]:g}. Give other --times."
        )


class ClinicalInput(NamedTuple):
    """A covariate or the strata: its `name` in a request, its `column`, and any `levels`."""

    name: str
    column: str
    levels: tuple[str, ...] | None


def clinical_inputs(schema: InputSchema) -> list[ClinicalInput]:
    """The covariates, then any strata. A name is the column's, with `_` for what TensorFlow doesn't allow."""
    columns = list(schema.covariates.items())
    if schema.strata_column is not None:
        columns.append((schema.strata_column, schema.strata))
    inputs: list[ClinicalInput] = []
    for column, levels in columns:
        name = re.sub(r"^(?![A-Za-z])", "x", re.sub(r"[^A-Za-z0-9_.]", "_", column))
        while name in ("expression", *(earlier.name for earlier in inputs)):
            name += "_"
        inputs.append(ClinicalInput(name, column, levels))
    return inputs


def request_arrays(schema: InputSchema, patients: Patients) -> dict[str, Any]:
    """Each input by name. A missing number is NaN, and a missing category is empty text."""
    patients = schema.conform(patients)
    columns = [column for _, column in patients.covariates.items()]
    columns += [] if patients.strata is None else [patients.strata]
    return {"expression": np.asarray(patients.expression, dtype=np.float32)} | {
        wanted.name: column.to_numpy(np.float32)
        if wanted.levels is None
        else column.to_numpy(object, na_value="")
        for wanted, column in zip(clinical_inputs(schema), columns, strict=True)
    }


def request_body(
    schema: InputSchema, patients: Patients, signature: str = "serving_default"
) -> dict[str, Any]:
    """The JSON of a REST request, one instance a patient. TF-Serving reads the `NaN` that `json` writes."""
    # Through text, so that 3.89 is not written as 3.890000104904175.
    columns = {
        name: (values if values.dtype == object else values.astype(str).astype(float)).tolist()
        for name, values in request_arrays(schema, patients).items()
    }
    instances = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    return {"signature_name": signature, "instances": instances}
