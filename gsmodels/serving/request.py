"""Patients as the inputs of an exported model. Nothing here imports TensorFlow."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from gsmodels.data.cohort import Patients
from gsmodels.data.schema import InputSchema
from gsmodels.errors import InputError
from gsmodels.fitted.model import FittedModel
from gsmodels.fitted.units import UNKNOWN_LEVEL, unknown_level

BACKGROUND = "background"
# The signatures that also take a panel's background genes, by the names of those that don't.
WITH_BACKGROUND = {"serving_default": "with_background", "explain": "explain_with_background"}


class ClinicalInput(NamedTuple):
    """A covariate or the strata: its `name` in a request, its `column`, and any `levels`."""

    name: str
    column: str
    levels: tuple[str, ...] | None


def _folded(name: str) -> str:
    return name.lower().replace(".", "_")


def clinical_inputs(schema: InputSchema) -> list[ClinicalInput]:
    """The covariates, then any strata. A name is the column's, with `_` for what TensorFlow doesn't allow."""
    columns = list(schema.covariates.items())
    if schema.strata_column is not None:
        columns.append((schema.strata_column, schema.strata))
    inputs: list[ClinicalInput] = []
    reserved = [] if schema.background is None else [BACKGROUND]
    for column, levels in columns:
        name = re.sub(r"^(?![A-Za-z])", "x", re.sub(r"[^A-Za-z0-9_.]", "_", column))
        # TensorFlow compares argument names in lower case, and with `_` for `.`.
        taken = {"expression", *reserved, *(_folded(earlier.name) for earlier in inputs)}
        while _folded(name) in taken:
            name += "_"
        inputs.append(ClinicalInput(name, column, levels))
    return inputs


def request_arrays(
    schema: InputSchema, patients: Patients, signature: str = "serving_default"
) -> dict[str, Any]:
    """A signature's inputs by name. A missing number is NaN, and a missing category is empty text."""
    patients = schema.conform(patients)
    columns = [column for _, column in patients.covariates.items()]
    columns += [] if patients.strata is None else [patients.strata]
    genes = {"expression": patients.expression}
    if schema.background is not None and signature in WITH_BACKGROUND.values():
        values = schema.background_values(patients)
        absent = np.full((len(patients), len(schema.background.genes)), np.nan)
        genes[BACKGROUND] = absent if values is None else values
    return {name: np.asarray(values, dtype=np.float32) for name, values in genes.items()} | {
        wanted.name: column.to_numpy(np.float32)
        if wanted.levels is None
        else column.to_numpy(object, na_value="")
        for wanted, column in zip(clinical_inputs(schema), columns, strict=True)
    }


def signature_for(model: FittedModel, patients: Patients, *, explain: bool = False) -> str:
    """The signature with the smallest request that answers as `predict` does for these patients."""
    schema = model.schema
    plain, patients = "explain" if explain else "serving_default", schema.conform(patients)
    if unknown_level(schema, model.parts.genes, patients).any() and not (explain or model.no_curves):
        raise InputError(f"An export would take these values for the model's own. {UNKNOWN_LEVEL}")
    if schema.background_values(patients) is None or (explain and not schema.library):
        return plain
    if not schema.library:
        answers = (
            model.outputs(each)["in_distribution"] for each in (patients, replace(patients, background=None))
        )
        if np.array_equal(*answers):
            return plain
    return WITH_BACKGROUND[plain]


def request_body(
    schema: InputSchema, patients: Patients, signature: str = "serving_default"
) -> dict[str, Any]:
    """The JSON of a REST request, one instance a patient. TF-Serving reads the `NaN` that `json` writes.

    Example:
        >>> cohort = gsmodels.simulate(20, 10).cohort
        >>> list(request_body(InputSchema.learn(cohort), cohort)["instances"][0])
        ['expression']
    """
    # Through text, so that 3.89 is not written as 3.890000104904175.
    columns = {
        name: (values if values.dtype == object else values.astype(str).astype(float)).tolist()
        for name, values in request_arrays(schema, patients, signature).items()
    }
    instances = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    return {"signature_name": signature, "instances": instances}
