"""An estimator's `X` as patients, through the file readers' checks. Every row is kept.

What the command line would report in passing is a warning here, where it changes what the model sees.
"""

import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pandas as pd

from gsmodels.arrays import Bools, Floats, Names
from gsmodels.data.cohort import Cohort, Patients, Scale
from gsmodels.data.frames import clinical_from, gene_values
from gsmodels.data.gene_ids import locate
from gsmodels.data.scales import LARGEST_LOG, detect_scale, moments, spread_rows
from gsmodels.data.schema import InputSchema
from gsmodels.errors import InputError
from gsmodels.readers.expression.gather import canonical_order
from gsmodels.readers.expression.load import CONTROLS, Expression, blank
from gsmodels.readers.expression.non_genes import leave_out_non_genes
from gsmodels.readers.expression.other_rows import find_controls
from gsmodels.readers.values import values_for_model, values_for_training
from gsmodels.text.ledger import Ledger
from gsmodels.text.messages import a_few

_MOST_CLINICAL_COLUMNS = 30


def _in_python_terms(message: str) -> str:
    message = re.sub(r"--scale (counts|tpm|log|zscore)", r'scale="\1"', message)
    return re.sub(r"--(scale|genes)\b(?!-)", r"\1=", message)


@contextmanager
def _python_messages() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(_in_python_terms(str(error))) from None


def _warn(notes: Sequence[str]) -> None:
    for note in notes:
        warnings.warn(_in_python_terms(note), stacklevel=5)


def _expression(frame: pd.DataFrame, clinical: Sequence[str | None]) -> Expression:
    if not frame.columns.is_unique:
        raise InputError(f"X has the columns {a_few(frame.columns[frame.columns.duplicated()])} twice.")
    others = [name for name in clinical if name in frame]
    genes = frame.drop(columns=others) if others else frame
    return Expression(
        source="X",
        values=gene_values(genes),
        samples=list(map(str, frame.index)),
        genes=genes.columns.tolist(),
        specimens=[None] * len(frame),
        scale=None,
        clinical=None,
        mixed=True,
        genes_in="columns",
    )


def _check_scale_is_the_genes(values: Floats, names: Names) -> None:
    """Stop where a few columns alone would decide the scale, as an age among logged genes would."""
    values = spread_rows(values)
    for odd in (values > LARGEST_LOG).any(axis=0), (values < 0).any(axis=0):
        if not 0 < odd.sum() <= min(_MOST_CLINICAL_COLUMNS, len(names) / 2):
            continue
        scale, (mean, deviation) = detect_scale(values[:, ~odd]), moments(values[:, ~odd])
        # Faint genes on a linear scale stay as low as logs do, but vary far more for their size.
        faint = scale != "zscore" and mean.max() <= LARGEST_LOG and np.median(deviation - mean / 2) > 0
        if scale and scale != detect_scale(values) and not faint:
            raise InputError(
                f"X looks like {scale} values but for {a_few(names[odd])}. If these are not genes, name them "
                'as covariates or drop them. If they are, give the scale: scale="log" or scale="tpm".'
            )


def cohort_from_frame(
    frame: pd.DataFrame,
    time: Floats,
    event: Bools,
    *,
    covariates: Sequence[str],
    strata: str | None,
    groups: Names | None,
    genes: Sequence[str] | None,
    scale: Scale | None,
    named: bool,
) -> Cohort:
    """A cohort in the order that the file readers give, so that the command line fits the same model.

    Args:
        frame: genes, `covariates` and `strata` in columns, whose labels are text.
        genes: the only genes to use; by default every column that is not found to be something else.
        named: whether the labels are the user's, and so evidence of what a column holds.
    """
    with _python_messages():
        expression, ledger = _expression(frame, [*covariates, strata]), Ledger()
        rows = canonical_order(expression.samples, list(range(len(frame))))
        clinical = clinical_from(frame.filter([*covariates, strata]).iloc[rows], covariates, strata)
        if named:
            controls = find_controls(expression.genes, None, genes or ())
            blank(expression.genes, controls, CONTROLS, "column", ledger)
            leave_out_non_genes(expression, rows, time[rows], event[rows], genes, ledger)
        if scale is None:
            names = np.array(expression.genes, dtype=object)
            _check_scale_is_the_genes(spread_rows(expression.values)[:, names != ""], names[names != ""])
        patients = values_for_training(expression, rows, scale, None, Ledger())
    if genes is not None:
        columns = locate(genes, patients.genes.tolist())
        if absent := [gene for gene, column in zip(genes, columns, strict=True) if column < 0]:
            raise InputError(f"X has no values for the genes {a_few(absent)}. Take them out of `genes`.")
        patients = patients.take_genes(np.unique(columns))
    _warn(ledger.notes)
    return Cohort(
        **vars(patients) | clinical,
        time=time[rows],
        event=event[rows],
        groups=None if groups is None else groups[rows],
    )


def patients_from_frame(frame: pd.DataFrame, schema: InputSchema, scale: Scale | None) -> Patients:
    """The frame's rows, in its order, as a model with this `schema` takes them."""
    with _python_messages():
        expression, ledger = _expression(frame, [*schema.covariates, schema.strata_column]), Ledger()
        clinical = clinical_from(frame, list(schema.covariates), schema.strata_column)
        lacks_genes = (locate(schema.genes.tolist(), expression.genes) < 0).any()
        patients = values_for_model(expression, list(range(len(frame))), schema, scale, ledger)
    if lacks_genes:
        _warn(ledger.notes)
    return replace(patients, **clinical)
