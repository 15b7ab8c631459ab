"""Fitting a model's scaling and curves to another platform, from local patients with follow-up."""

from __future__ import annotations

from dataclasses import fields, replace
from typing import Any

import numpy as np
import pandas as pd

from gsmodels.arrays import Floats
from gsmodels.calibration.curves import calibrate, small_strata_notes
from gsmodels.calibration.prediction import default_times
from gsmodels.data.cohort import Cohort
from gsmodels.data.gene_ids import locate
from gsmodels.data.schema import InputSchema
from gsmodels.errors import InputError
from gsmodels.fitted.building import with_checks, with_cohort_summary
from gsmodels.fitted.model import FittedModel
from gsmodels.fitted.opening import Model, load
from gsmodels.genes.table import significant
from gsmodels.overlap.known_patients import KnownPatients
from gsmodels.overlap.replicates import independent_groups
from gsmodels.overlap.unseen import without_known
from gsmodels.preprocessing.features import GeneFeatures
from gsmodels.readers.formats.opening import Source
from gsmodels.readers.read import read_cohort_for
from gsmodels.stats.concordance import harrell_c
from gsmodels.stats.groups import Groups

FEWEST_EVENTS = 10


def _on_measured_genes(model: FittedModel, cohort: Cohort) -> tuple[FittedModel, tuple[str, ...]]:
    """A formula without curves, less the genes that the cohort lacks; and what to say of that."""
    schema, parts = model.schema, model.parts
    found = locate(schema.genes.tolist(), cohort.genes.tolist()) >= 0
    if not model.no_curves or found.all():
        return model, ()
    schema.match_genes(cohort)  # refuses a cohort with too few of the genes
    genes = {name: table if name == "columns" else table[found] for name, table in parts.genes.items()}
    parts = replace(
        parts, genes=genes, blend=parts.blend | {"gene_weights": parts.blend["gene_weights"][found]}
    )
    table = model.gene_table[model.gene_table["gene"].isin(schema.genes[found])]
    schema = replace(schema, genes=schema.genes[found], scale_free=None)
    note = f"The cohort has {found.sum():,} of the signature's {len(found):,} genes; the model uses those."
    return replace(model, parts=parts, schema=schema, gene_table=table), (note,)


def _local_cohort(model: FittedModel, cohort: Cohort) -> Cohort:
    """The patients with the model's genes, on their own scale."""
    if (events := int(cohort.event.sum())) < FEWEST_EVENTS:
        raise InputError(f"Recalibration needs at least {FEWEST_EVENTS} events; the cohort has {events}.")
    cohort = model.schema.conform_clinical(model.schema.match_genes(cohort))
    if cohort.background is not None and len(cohort.background.genes) <= len(cohort.genes):
        return replace(cohort, background=None)
    return cohort.at_common_depth()


def _rescaled(model: FittedModel, cohort: Cohort) -> FittedModel:
    """The model with each gene centred on the cohort, and scaled to its spread in training where known."""
    parts, old = model.parts, model.parts.genes
    local = GeneFeatures.learn(cohort, standardize=True, rank="rank_reference" in old).tables
    gain = np.where(parts.deviations > 0, local["gain"] * parts.deviations, local["gain"] > 0) * old["gain"]
    genes = local | {"gain": gain, "precision": local["gain"] * (gain > 0), "columns": old["columns"]}
    schema, unit = model.schema, cohort.time_unit or model.schema.time_unit
    schema = replace(
        InputSchema.learn(cohort), covariates=schema.covariates, strata=schema.strata, time_unit=unit
    )
    schema = replace(schema, origin=schema.origin.after(model.schema.origin))
    parts = replace(parts, scale=cohort.scale, genes=genes, library=schema.library)
    return replace(model, parts=parts, schema=schema)


def _check_ranking(cohort: Cohort, scores: Floats) -> None:
    concordance = harrell_c(cohort.time, cohort.event, scores, cohort.stratum_codes)
    if concordance < 0.5:
        raise InputError(
            f"The model ranks these patients backwards (C-index {concordance:.2f}): those with a high risk "
            "live longer, and no recalibration can mend that. Check --event-value and the sign of the "
            "expression values, or fit a model to this cohort."
        )


def recalibrate(
    model: Model, cohort: Cohort | Source, clinical: Source | None = None, **options: Any
) -> FittedModel:
    """A copy of `model` for the platform of `cohort`. The weights of the genes and covariates are kept.

    Each gene is centred on the local patients and scaled to its spread in training. The slope, baseline
    hazard, risk groups and what counts as in distribution are then learnt from those patients. Where a
    signature doesn't say how far its genes varied, its coefficients apply to the cohort's own logged values.

    Args:
        model: any model, a signature's too, or what `load` takes.
        cohort: patients that the model has not seen, with at least 10 events, on any scale. A `Cohort`, or
            their expression as a DataFrame, AnnData or file.
        clinical, options: as for `read_cohort`, unless `cohort` is one already.

    Raises:
        InputError: the model ranks them backwards.

    Example:
        >>> truth = gsmodels.simulate(100, 10, planted=1)
        >>> signature = gsmodels.Signature.of_table(pd.DataFrame({"gene": truth.planted[0], "coef": [1.0]}))
        >>> recalibrate(signature, truth.cohort).predict(truth.cohort, [365]).survival.shape
        (100, 1)
    """
    model = load(model)
    if not isinstance(cohort, Cohort):
        cohort = read_cohort_for(model.schema, cohort, clinical, own_scale=True, **options)
    elif clinical is not None or options:
        raise InputError(
            "`clinical` and the reading options are for tables, and this cohort is read already."
        )
    cohort.check("The cohort")
    cautions, model = model.cautions, model.suited_to(cohort)
    offered, cohort = cohort, without_known(cohort, model.known, "the model", model.cancer)
    model, dropped = _on_measured_genes(model, cohort)
    cohort = _local_cohort(model, cohort)
    local = with_cohort_summary(
        _rescaled(model, cohort), model.schema.genes, model.parts.genes, model.parts.deviations
    )
    scores = local.outputs(cohort)["score"]
    _check_ranking(cohort, scores)
    used = local.parts.genes["gain"] > 0
    importance = model.parts.genes.get("importance", np.ones(len(used))) * used
    local, strata = with_checks(local, cohort, importance), cohort.stratum_names
    outcomes, groups = (cohort.time, cohort.event, cohort.stratum_codes), Groups(independent_groups(cohort))
    calibration = calibrate(scores, *outcomes, intervals=True, evidence=1, groups=groups)
    tables = calibration.tables
    if cohort.strata is not None:
        indices = pd.Index(strata).get_indexer(model.schema.strata)
        tables = {name: table[indices] if table.ndim else table for name, table in tables.items()}
        tables["follow_up"][indices < 0] = -1

    # An effect that was for one unit of a gene becomes one for its local deviation.
    unit = np.where(model.parts.deviations > 0, 1, local.parts.deviations) * used
    change = pd.Series(unit * tables["slope"] / model.parts.calibration["slope"], model.schema.genes)
    table = model.gene_table.copy()
    factor = change.reindex(table["gene"], fill_value=0).to_numpy()
    table[["score", "effect"]] = significant(table[["score", "effect"]].to_numpy() * factor[:, None])
    table = table.sort_values(["selected", "score"], ascending=False, kind="stable", ignore_index=True)
    note = (
        f"Recalibrated on {len(cohort):,} patients with {cohort.event.sum():,} events, and "
        f"{used.sum():,} of the model's {len(used):,} genes."
    )
    return replace(
        FittedModel(**{field.name: vars(local)[field.name] for field in fields(FittedModel)}),  # no formula
        parts=replace(local.parts, calibration=tables, knots=calibration.knots),
        gene_table=table,
        default_times=default_times(cohort),
        known=(*model.known, KnownPatients.learn(cohort)),
        notes=(
            *(note for note in model.cautions if note not in cautions),
            *dropped,
            note,
            *small_strata_notes(strata, calibration.tables["follow_up"]),
        ),
        cautions=tuple(dict.fromkeys((*cautions, *cohort.cautions))),
        sample_notes=cohort.notes_since(offered),
        no_curves="",
        recalibrated=True,
        files=(),
    )
