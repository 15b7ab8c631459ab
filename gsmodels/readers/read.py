"""From files to patients and cohorts. The keywords are the command line's options."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import pandas as pd

from gsmodels.data.cohort import Cohort, Patients
from gsmodels.data.levels import as_levels, respelling_notes
from gsmodels.data.origin import Origin
from gsmodels.data.scales import parse_scale
from gsmodels.data.schema import InputSchema
from gsmodels.data.time_units import check_same_unit, find_unit
from gsmodels.errors import InputError
from gsmodels.readers import limits
from gsmodels.readers.clinical.covariates import (
    categories,
    known_covariates,
    learn_covariates,
    read_groups,
)
from gsmodels.readers.clinical.endpoints import Endpoint, find_endpoint
from gsmodels.readers.clinical.matching import Records, join, usable_samples
from gsmodels.readers.datasets import cancer_of_dataset
from gsmodels.readers.expression.load import Expression
from gsmodels.readers.expression.matrix import Axis
from gsmodels.readers.expression.non_genes import leave_out_non_genes
from gsmodels.readers.expression.other_rows import leave_out_calls
from gsmodels.readers.follow_up import clinical_column, read_follow_up
from gsmodels.readers.formats.opening import Source, path_of
from gsmodels.readers.formats.tables import Table
from gsmodels.readers.gene_files import read_gene_list
from gsmodels.readers.named import dataset_origin
from gsmodels.readers.sources import File, open_sources
from gsmodels.readers.values import values_for_model, values_for_training
from gsmodels.text.ledger import Ledger
from gsmodels.text.messages import a_few, counted, quoted


@dataclass(frozen=True, kw_only=True)
class _Request:
    expression: Source | None = None
    clinical: Source | None = None
    dataset: str | None = None
    cancer: str | None = None
    time: str | None = None
    event: str | None = None
    event_value: Sequence[str] = ()
    censored_value: Sequence[str] = ()
    time_unit: str | None = None
    covariates: Sequence[str] = ()
    categorical: Sequence[str] = ()
    strata: str | None = None
    group: str | None = None
    genes: File | None = None
    scale: str | None = None
    gene_map: Source | None = None
    genes_in: Axis | None = None
    unseen_as_missing: bool = False
    own_scale: bool = False

    @property
    def origin(self) -> Origin:
        if self.dataset:
            return dataset_origin(self.dataset)
        return Origin(data=path.name if (path := path_of(self.expression)) else "")

    def open(self, schema: InputSchema | None, ledger: Ledger) -> tuple[Expression, Table | None]:
        named = [self.time, self.event, self.strata, self.group, *self.covariates]
        if schema:
            named += [schema.strata_column, *schema.covariates]
        return open_sources(
            ledger,
            expression=self.expression,
            clinical=self.clinical,
            dataset=self.dataset,
            gene_map=self.gene_map,
            genes_in=self.genes_in,
            scale=parse_scale(self.scale) or (schema.scale if schema and not self.own_scale else None),
            model_genes=schema.genes.tolist() if schema else (),
            clinical_columns=[name for name in named if name],
        )


def _as_names(names: object) -> tuple[str, ...]:
    several = names if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    return tuple(dict.fromkeys(str(name) for name in several if name not in (None, "")))


def _model_columns(
    records: Records, schema: InputSchema, request: _Request, ledger: Ledger
) -> dict[str, Any]:
    """The covariates and strata that a fitted model takes."""
    strata = None
    if schema.strata_column is not None:
        cells = records.column(_strata_column(records.table, schema), keep=schema.strata)
        strata = pd.Series(
            as_levels(cells.texts, schema.strata, "stratum", cells.place), name=schema.strata_column
        )
        ledger.notes += respelling_notes(schema.strata_column, cells.texts, strata)
    covariates = known_covariates(
        records, schema.covariates, ledger, unseen_as_missing=request.unseen_as_missing
    )
    return {"covariates": covariates, "strata": strata}


def _strata_column(table: Table, schema: InputSchema) -> int:
    return table.require(str(schema.strata_column), "the model's strata")


def _outcome_note(table: Table, endpoint: Endpoint, unit: str, reading: str) -> str:
    time, event = quoted(table.names[endpoint.time]), quoted(table.names[endpoint.event])
    if endpoint.last_seen:
        time += f" for the dead, else from {a_few(table.names[at] for at in endpoint.last_seen)}"
    return f"Time from {time} ({unit}); event from {event}, where {reading}."


def _read_cohort(request: _Request, schema: InputSchema | None) -> Cohort:
    ledger = Ledger()
    expression, table = request.open(schema, ledger)
    if table is None:
        raise InputError(f"{expression.source} holds no follow-up. Add --clinical with times and events.")
    endpoint = find_endpoint(table, request.time, request.event)
    if schema:
        columns, strata = {}, None if schema.strata_column is None else _strata_column(table, schema)
    else:
        columns = {n: clinical_column(table, n, "--covariates", endpoint, ledger) for n in request.covariates}
        strata = (
            clinical_column(table, request.strata, "--strata", endpoint, ledger) if request.strata else None
        )
    found = read_follow_up(
        expression,
        table,
        endpoint,
        ledger,
        event_values=request.event_value,
        censored_values=request.censored_value,
        strata=strata,
        fewest=2 if schema else limits.MIN_PATIENTS,
        lenient=request.dataset is not None,  # the user cannot mend that table
    )
    stated_unit = request.time_unit or ("days" if request.dataset else None)
    unit, how = find_unit(table.source, table.names[endpoint.time], stated_unit, found.time)
    ledger.note(_outcome_note(table, endpoint, how, found.reading))
    ledger.notes += found.cautions
    declared = schema.genes.tolist() if schema else None
    if request.genes is not None:
        declared = read_gene_list(request.genes, Ledger())
    leave_out_non_genes(expression, found.indices, found.time, found.event, declared, ledger)

    if schema:
        if not (unit and schema.time_unit) and schema.follow_up > 0:  # 0 for a signature file
            ledger.note(check_same_unit(table.source, found.time, unit, schema.follow_up, schema.time_unit))
        clinical = _model_columns(found.records, schema, request, ledger)
        stated = parse_scale(request.scale) or (expression.scale if request.dataset else None)
        if request.own_scale:
            patients = values_for_training(
                expression, found.indices, parse_scale(request.scale), request.genes, ledger
            )
        else:
            patients = values_for_model(expression, found.indices, schema, stated, ledger)
    else:
        clinical = {"covariates": learn_covariates(found.records, columns, request.categorical, ledger)}
        if strata is not None:
            clinical["strata"] = labels = pd.Series(
                categories(found.records.column(strata)), name=request.strata
            )
            ledger.note(f"Strata: {labels.nunique():,}, from {quoted(request.strata)}.")
        patients = values_for_training(
            expression, found.indices, parse_scale(request.scale), request.genes, ledger
        )

    groups = read_groups(found.records, request.group, ledger)
    sizes = {"patient": len(patients), "event": int(found.event.sum()), "gene": len(patients.genes)}
    summary = ", ".join(counted(count, noun) for noun, count in sizes.items()) + "."
    read = len(patients) + sum(count for _, count in ledger.dropped)
    return Cohort(
        **vars(replace(patients, notes=(summary, *ledger.notes), **clinical)),
        time=found.time,
        event=found.event,
        groups=groups,
        time_unit=unit,
        cautions=found.cautions,
        flow=(("Samples read", read), *ledger.dropped),
        origin=request.origin,
        gene_lists=() if request.genes is None else (Path(request.genes).absolute(),),
        cancer=request.cancer or cancer_of_dataset(request.dataset),
    )


def _request(expression: Source | None, clinical: Source | None, options: dict[str, Any]) -> _Request:
    if unknown := options.keys() - {field.name for field in fields(_Request)}:
        raise TypeError(f"There is no reading option {a_few(sorted(unknown))}.")
    lists: dict[str, Any] = {
        name: _as_names(options.get(name))
        for name in ("covariates", "categorical", "event_value", "censored_value")
    }
    lists["covariates"] = _as_names(lists["covariates"] + lists["categorical"])
    return _Request(expression=expression, clinical=clinical, **options | lists)


def read_cohort(expression: Source | None = None, clinical: Source | None = None, **options: Any) -> Cohort:
    """Read a cohort to train on, with its samples and genes sorted so that the files' order doesn't matter.

    Args:
        expression: a file, a GDC folder, a DataFrame with genes in rows or in columns, or an AnnData.
        clinical: a file, a DataFrame or an AnnData. Not needed if `expression` holds the follow-up too.
        options: `dataset`, `time`, `event`, `event_value`, `censored_value`, `time_unit`, `covariates`,
            `categorical`, `strata`, `group`, `genes`, `scale`, `gene_map`, `genes_in` and `cancer`, as on the
            command line.

    Example:
        >>> made = gsmodels.simulate(40, 10).cohort
        >>> expression = pd.DataFrame(made.expression, made.samples, made.genes)
        >>> clinical = pd.DataFrame({"time": made.time, "event": made.event}, made.samples)
        >>> read_cohort(expression, clinical).expression.shape
        (40, 10)
    """
    request = _request(expression, clinical, options)
    if request.unseen_as_missing:
        raise InputError("--unseen-as-missing is for a model that is fitted already. Leave it out.")
    return _read_cohort(request, None)


def read_cohort_for(
    schema: InputSchema, expression: Source | None = None, clinical: Source | None = None, **options: Any
) -> Cohort:
    """Read a cohort to score a fitted model on. The model decides the genes, covariates and strata.

    Args:
        schema: the model's `schema`.
        expression, clinical: as for `read_cohort`.
        options: those of `read_cohort`, and `unseen_as_missing`. With `own_scale`, for recalibration, the
            values keep their own scale and genes.

    Example:
        >>> made = gsmodels.simulate(40, 10).cohort
        >>> table = pd.DataFrame(made.expression, made.samples, made.genes)
        >>> table = table.assign(days=made.time, event=made.event)
        >>> len(read_cohort_for(InputSchema.learn(made), table))
        40
    """
    request = _request(expression, clinical, options)
    conflicts = {
        "--genes": request.genes is not None,
        "--categorical": any(not schema.covariates.get(name) for name in request.categorical),
        "--covariates": options.get("covariates") and set(request.covariates) != set(schema.covariates),
        "--strata": request.strata not in (None, schema.strata_column),
    }
    for option in (option for option, conflict in conflicts.items() if conflict):
        raise InputError(f"A fitted model keeps the genes, covariates and strata it had. Leave out {option}.")
    cohort = _read_cohort(request, schema)
    return cohort if request.own_scale else schema.conform(cohort)


def read_patients(
    schema: InputSchema,
    expression: Source,
    clinical: Source | None = None,
    *,
    scale: str | None = None,
    gene_map: Source | None = None,
    genes_in: Axis | None = None,
    unseen_as_missing: bool = False,
    own_scale: bool = False,
) -> Patients:
    """Read patients to predict for, in the file's order. Every tumour sample is kept.

    Args:
        schema: the model's `schema`.
        expression: as for `read_cohort`, or one patient's Series.
        clinical: the model's covariates and strata, if it has any and `expression` doesn't hold them.
        scale, gene_map, genes_in, unseen_as_missing: as on the command line.
        own_scale: leave the values their own scale and all their genes, to harmonise them.

    Example:
        >>> made = gsmodels.simulate(40, 10).cohort
        >>> expression = pd.DataFrame(made.expression, made.samples, made.genes)
        >>> read_patients(InputSchema.learn(made), expression[:3].T).expression.shape
        (3, 10)
    """
    ledger = Ledger()
    request = _Request(
        expression=expression,
        clinical=clinical,
        scale=scale,
        gene_map=gene_map,
        genes_in=genes_in,
        unseen_as_missing=unseen_as_missing,
        own_scale=own_scale,
    )
    found, table = request.open(schema, ledger)
    indices = usable_samples(found, ledger)
    leave_out_calls(found.source, found.genes, found.values, set(schema.genes), ledger, stop=False)
    if own_scale:
        patients = values_for_training(found, indices, parse_scale(scale), None, ledger)
    else:
        patients = values_for_model(found, indices, schema, parse_scale(scale), ledger)
    columns = {}
    if needed := [*schema.covariates, *filter(None, [schema.strata_column])]:
        if table is None:
            raise InputError(f"The model also needs {a_few(needed, 20)}. Add --clinical with these columns.")
        records = join(found, indices, table)
        if absent := [sample for sample, rows in zip(records.samples, records.rows, strict=True) if not rows]:
            raise InputError(
                f"{table.source} has no row for {counted(len(absent), 'sample')} ({a_few(absent)}), and the "
                f"model needs {a_few(needed, 20)}. Add the rows; a covariate's cell may be empty."
            )
        columns = _model_columns(records, schema, request, ledger)
    elif path_of(clinical):
        ledger.note(f"The model takes no covariates or strata, so nothing in {clinical} affects a risk.")
    patients = replace(patients, notes=tuple(ledger.notes), **columns)
    return patients if own_scale else schema.conform(patients)
