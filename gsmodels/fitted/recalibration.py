"""Fitting a model's scaling and curves to another platform, from local patients with follow-up."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from gsmodels.arrays import Floats
from gsmodels.calibration.curves import calibrate, small_strata_notes
from gsmodels.calibration.prediction import default_times
from gsmodels.data.cohort import Cohort
from gsmodels.data.schema import InputSchema
from gsmodels.errors import InputError
from gsmodels.genes.table import significant
from gsmodels.overlap.known_patients import KnownPatients
from gsmodels.overlap.records import Record
from gsmodels.overlap.replicates import independent_groups
from gsmodels.overlap.unseen import without_known
from gsmodels.preprocessing.distribution import distribution_tables
from gsmodels.preprocessing.features import GeneFeatures
from gsmodels.readers.formats.opening import Source
from gsmodels.readers.read import read_cohort_for
from gsmodels.stats.concordance import harrell_c

if TYPE_CHECKING:
    from gsmodels.fitted.model import FittedModel

FEWEST_EVENTS = 10


def local_cohort(schema: InputSchema, known: tuple[Record, ...], cohort: Cohort) -> Cohort:
    """The patients that a recalibration may use, with the model's genes on their own scale."""
    cohort = without_known(cohort, known, "the model")
    if (events := int(cohort.event.sum())) < FEWEST_EVENTS:
        raise InputError(f"Recalibration needs at least {FEWEST_EVENTS} events; the cohort has {events}.")
    cohort = schema.conform_clinical(schema.match_genes(cohort))
    if cohort.background is not None and len(cohort.background.genes) <= len(cohort.genes):
        return replace(cohort, background=None)
    return cohort.at_common_depth()


def _check_ranking(cohort: Cohort, scores: Floats) -> None:
    concordance = harrell_c(cohort.time, cohort.event, scores, cohort.stratum_codes)
    if concordance < 0.5:
        raise InputError(
            f"The model ranks these patients backwards (C-index {concordance:.2f}): those with a high risk "
            "live longer, and no recalibration can mend that. Check --event-value and the sign of the "
            "expression values, or fit a model to this cohort."
        )


def recalibrate(
    model: FittedModel, cohort: Cohort | Source, clinical: Source | None = None, **options: Any
) -> FittedModel:
    """A copy of `model` for the platform of `cohort`. The weights of the genes and covariates are kept.

    Each gene is centred on the local patients and scaled to its spread in training. The slope, baseline
    hazard, risk groups and what counts as in distribution are then learnt from those patients.

    Args:
        cohort: patients that the model has not seen, with at least 10 events, on any scale. A `Cohort`, or
            their expression as a DataFrame, AnnData or file.
        clinical, options: as for `read_cohort`, unless `cohort` is one already.

    Raises:
        InputError: the model ranks them backwards.
    """
    if not isinstance(cohort, Cohort):
        cohort = read_cohort_for(model.schema, cohort, clinical, own_scale=True, **options)
    elif clinical is not None or options:
        raise InputError(
            "`clinical` and the reading options are for tables, and this cohort is read already."
        )
    cohort = local_cohort(model.schema, model.known, cohort)
    parts = model.parts()
    old = parts.genes
    local = GeneFeatures.learn(cohort, standardize=True, rank="rank_reference" in old)
    spread = local.spread * old["gain"] / np.where(old["precision"] > 0, old["precision"], 1)
    local = replace(local, tables=local.tables | {"gain": local.tables["gain"] * spread}, spread=spread)
    schema, importance = InputSchema.learn(cohort), old["importance"] * (spread > 0)
    genes = local.tables | distribution_tables(cohort, schema, local, importance, independent_groups(cohort))
    local_strata = schema.strata
    schema = replace(schema, covariates=model.schema.covariates, strata=model.schema.strata)
    schema = replace(schema, time_unit=cohort.time_unit or model.schema.time_unit)
    parts = replace(
        parts, scale=cohort.scale, genes=genes | {"columns": old["columns"]}, library=schema.library
    )
    scores = replace(model, keras_model=parts.assemble(), schema=schema).outputs(cohort, ["score"])["score"]
    _check_ranking(cohort, scores)
    calibration = calibrate(
        scores, cohort.time, cohort.event, cohort.stratum_codes, intervals=True, evidence=1
    )
    tables = calibration.tables
    if cohort.strata is not None:
        indices = pd.Index(local_strata).get_indexer(schema.strata)
        tables = {name: table[indices] if table.ndim else table for name, table in tables.items()}
        tables["follow_up"][indices < 0] = -1

    table = model.gene_table.copy()
    change = tables["slope"] / parts.calibration["slope"]
    factor = np.where(table["gene"].isin(schema.genes[spread > 0]), change, 0)
    table[["score", "effect"]] = significant(table[["score", "effect"]].to_numpy() * factor[:, None])
    note = (
        f"Recalibrated on {len(cohort):,} patients with {cohort.event.sum():,} events, and "
        f"{(spread > 0).sum():,} of the model's {len(spread):,} genes."
    )
    return replace(
        model,
        keras_model=replace(parts, calibration=tables).assemble(),
        schema=schema,
        gene_table=table.sort_values(
            ["selected", "score"], ascending=False, kind="stable", ignore_index=True
        ),
        knots=calibration.knots,
        default_times=default_times(cohort),
        known=(*model.known, KnownPatients.learn(cohort)),
        notes=(note, *small_strata_notes(local_strata, calibration)),
    )
