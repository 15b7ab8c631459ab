"""Reading a cohort's files for an evaluation: once, however many models are scored on it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gsmodels.data.cohort import Cohort
from gsmodels.data.levels import known_levels
from gsmodels.data.schema import InputSchema
from gsmodels.data.time_units import check_same_unit
from gsmodels.errors import InputError
from gsmodels.fitted.model import FittedModel
from gsmodels.readers.cohort_list import POOLED, Options, clinical_columns, covariates_of, read_with_columns
from gsmodels.readers.read import read_cohort_for
from gsmodels.text.messages import a_few, quoted

_ENOUGH_TO_TELL_THE_SCALE = 1000  # genes


def cohort_name(options: Mapping[str, Any]) -> str:
    """A lone cohort's name in tables: the data set's, or the expression file's without its endings."""
    if options.get("dataset"):
        return str(options["dataset"])
    path = Path(options["expression"]).resolve()
    stem = path.name.partition(".")[0]
    name = (path.parent.name if stem in ("", "expression") else stem) or "cohort"
    return f"{POOLED} cohort" if name == POOLED else name


def _read_with(options: Options, columns: Sequence[str]) -> Cohort:
    """The cohort, with those of `columns` that it has among its covariates."""
    present = clinical_columns(options, columns)
    declared = given_to_models(options, columns)
    return read_with_columns(options, list(dict.fromkeys([*declared, *present])))


def given_to_models(options: Options, columns: Sequence[str]) -> list[str]:
    """The covariates. Declaring one of the other clinical `columns` to be categorical doesn't make it one."""
    return [n for n in covariates_of(options) if n in (options.get("covariates") or ()) or n not in columns]


def read_for_training(options: Options, columns: Sequence[str]) -> tuple[Cohort, pd.DataFrame]:
    """A cohort to cross-validate on and, by sample, further clinical `columns` that no model is to see."""
    cohort = _read_with(options, columns)
    covariates = cohort.covariates[given_to_models(options, columns)]
    return replace(cohort, covariates=covariates), cohort.covariates.set_axis(cohort.samples)


def _strata_column(schemas: Sequence[InputSchema], options: Options) -> str | None:
    columns = {schema.strata_column for schema in schemas if schema.strata_column}
    if len(columns) > 1:
        raise InputError(
            f"These models have different strata ({', '.join(sorted(columns))}), so their C-indices would "
            "compare different patients. Evaluate them separately."
        )
    conflicts = {
        "--genes": options.get("genes"),
        "--covariates": (asked := options.get("covariates"))
        and any(set(asked) != set(schema.covariates) for schema in schemas),
        "--strata": options.get("strata") not in (None, *columns),
    }
    for option in (option for option, conflict in conflicts.items() if conflict):
        raise InputError(
            f"A fitted model keeps the genes, covariates and strata it had. Leave out {option}. To allow for "
            "clinical factors, use --adjust or --subgroups."
        )
    return next(iter(clinical_columns(options, list(columns))), None)


def read_for_models(
    models: Mapping[str, FittedModel],
    options: Options,
    columns: Sequence[str] = (),
    *,
    harmonize: bool = False,
) -> Cohort:
    """A cohort on its own scale with all its genes, and the clinical columns that it has of those needed.

    Args:
        models: by name.
        options: the keywords of `read_cohort`.
        columns: to read beside the models' own covariates.
        harmonize: the values needn't be on any model's scale.
    """
    schemas: list[InputSchema] = [model.schema for model in models.values()]
    categorical = {name: levels for schema in schemas for name, levels in schema.covariates.items() if levels}
    needed = [*(name for schema in schemas for name in schema.covariates), *columns]
    if unused := [name for name in options.get("categorical") or () if name not in (*categorical, *columns)]:
        raise InputError(
            f"--categorical names {a_few(unused)}, which is neither a model's category nor in --adjust or "
            "--subgroups. Leave it out."
        )
    codes = clinical_columns(options, [*(options.get("categorical") or ()), *categorical])
    own = options | {"covariates": (), "categorical": codes, "unseen_as_missing": False}
    own["strata"] = _strata_column(schemas, options)
    try:
        cohort = _read_with(own, needed)
    except InputError:
        if harmonize or columns or len(schemas) > 1:
            raise
        # The model's genes and scale can settle what a very small file leaves open.
        return read_cohort_for(schemas[0], **options)
    if not harmonize:
        cohort = _checked(cohort, schemas, own, needed)
    return _without_unseen(cohort, categorical) if options.get("unseen_as_missing") else cohort


def _without_unseen(cohort: Cohort, categorical: Mapping[str, Sequence[str]]) -> Cohort:
    for name in (name for name in categorical if name in cohort.covariates):
        column = cohort.covariates[name]
        levels = column.dropna().unique().tolist()
        if unseen := sorted(set(levels) - set(known_levels(levels, tuple(categorical[name])))):
            note = f"Counted {a_few(unseen)} of {quoted(name)} as missing: the model has not seen it."
            covariates = cohort.covariates.assign(**{name: column.mask(column.isin(unseen))})
            cohort = replace(cohort, covariates=covariates, notes=(*cohort.notes, note))
    return cohort


def _checked(cohort: Cohort, schemas: Sequence[InputSchema], options: Options, columns: list[str]) -> Cohort:
    """The cohort, once its scale and its time unit are known to suit the models."""
    source = str(options.get("expression") or options.get("dataset"))
    stated = bool(options.get("scale") or options.get("dataset"))
    scales = [schema.scale for schema in schemas if schema.scale]
    few = len(cohort.genes) < _ENOUGH_TO_TELL_THE_SCALE
    if scales and cohort.scale not in scales and not stated and few:
        # As in `predict`, a few genes are taken to be on the model's scale, unless its check objects.
        first = next(schema for schema in schemas if schema.scale)
        _check_values(first, replace(cohort, scale=first.profile.scale), source, stated)
        cohort = _read_with(options | {"scale": first.scale}, columns)
        notes = [note.replace("Set by --scale", "Taken from the model") for note in cohort.notes]
        cohort = replace(cohort, notes=tuple(notes))
    notes = []
    for schema in schemas:
        if len(schemas) == 1 or (few and schema.scale == cohort.scale):
            _check_values(schema, cohort, source, stated)
        if not (cohort.time_unit and schema.time_unit) and schema.follow_up > 0:
            units = cohort.time_unit, schema.follow_up, schema.time_unit
            notes.append(check_same_unit(source, cohort.time, *units))
    unit = cohort.time_unit or next((schema.time_unit for schema in schemas if schema.time_unit), None)
    return replace(cohort, time_unit=unit, notes=(*cohort.notes, *dict.fromkeys(notes)))


def _check_values(schema: InputSchema, cohort: Cohort, source: str, stated: bool) -> None:
    try:
        values = schema.match_genes(cohort).expression
    except InputError:
        return  # the evaluation reports a model whose genes the cohort lacks
    if (empty := np.isnan(values).all(axis=1)).any():
        raise InputError(
            f"{source} has no value for any of a model's genes in {a_few(cohort.samples[empty])}. Delete or "
            "mend those samples."
        )
    if schema.scale:
        schema.profile.check(source, cohort.samples, values, cohort.scale, stated=stated)
