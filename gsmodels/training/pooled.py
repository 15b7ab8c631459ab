"""One model from several cohorts."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from gsmodels.arrays import Names
from gsmodels.calibration.prediction import default_times
from gsmodels.data.cohort import Cohort
from gsmodels.data.gene_ids import locate
from gsmodels.data.time_units import follow_up
from gsmodels.fitted.building import with_checks, with_cohort_summary
from gsmodels.fitted.model import FittedModel
from gsmodels.fitted.options import FitOptions
from gsmodels.fitted.parts import ModelParts
from gsmodels.overlap.known_patients import KnownPatients
from gsmodels.parallel import Workers
from gsmodels.preprocessing.features import GeneFeatures
from gsmodels.preprocessing.pooling import Pool, pool
from gsmodels.training.fit import fit, uses_atlas


def usable_pool(cohorts: Mapping[str, Cohort], options: FitOptions) -> Pool:
    """The cohorts joined, without any patients that the source has seen. Refuses what cannot be fitted."""
    # A source recognises its patients by their own values, which pooling changes.
    unseen = replace(options, panel_size=None)
    joined = pool({name: unseen.usable(cohort) for name, cohort in cohorts.items()})
    options.usable(joined.cohort)
    return joined


def _first_strata(parts: ModelParts, count: int) -> ModelParts:
    """Only the first cohort's strata, which sort before the others'."""
    blend = dict(parts.blend)  # `member_means` keeps its rows, which size the network's input of strata
    if "gene_weights" in blend:
        blend |= {"gene_weights": blend["gene_weights"][:, :count], "bias": blend["bias"][:count]}
    calibration = {
        name: table[:count] if table.ndim and name != "own_places" else table
        for name, table in parts.calibration.items()
    }
    return replace(parts, blend=blend, calibration=calibration)


def _record(cohort: Cohort, genes: Names) -> KnownPatients:
    columns = locate(genes.tolist(), cohort.genes.tolist())
    return KnownPatients.learn(cohort.take_genes(columns[columns >= 0]) if columns.max() >= 0 else cohort)


def fit_cohorts(
    cohorts: Mapping[str, Cohort] | Pool,
    options: FitOptions | None = None,
    *,
    progress: bool = False,
    workers: Workers | None = None,
) -> FittedModel:
    """Fit one model to several cohorts, each with its own scale, risk sets and baseline hazard.

    The genes' effects are shared, and the model needs no cohort label. It takes values on the first cohort's
    scale, and its survival curves are that cohort's. Rank patients of another platform with `harmonize`.

    Args:
        cohorts: by name, as `read_cohorts` gives them. A patient who is in several counts in the first.
        options, progress, workers: as for `fit`.

    Example:
        >>> cohort = gsmodels.simulate(200, 20).cohort
        >>> one, two = cohort.take(np.arange(100)), cohort.take(np.arange(100, 200))
        >>> other_platform = replace(two, expression=two.expression / 2 - 3)
        >>> fit_cohorts({"one": one, "two": other_platform}, FitOptions("ridge-cox")).predict(one).risk.shape
        (100,)
    """
    options = replace(options or FitOptions(), shared_effects=True)
    joined = cohorts if isinstance(cohorts, Pool) else usable_pool(cohorts, options)
    options = options.settled_for(*joined.parts.values(), uses_atlas=uses_atlas(options))
    model = fit(joined.cohort, options, progress=progress, workers=workers)
    for part in joined.parts.values():
        features = GeneFeatures.learn(model.schema.match_genes(part).at_common_depth())
        deviations = features.spread / (features.tables["gain"] + 1e-30)
        model = with_cohort_summary(model, model.schema.genes, features.tables, deviations)
    name, first = next(iter(joined.parts.items()))
    strata = first.strata
    schema = replace(
        model.schema,
        follow_up=follow_up(first.time),
        strata_column=None if strata is None else str(strata.name),
        strata=first.stratum_names,
        origin=replace(first.origin, data=name).completed(
            first.samples, first.covariates, first.time, strata
        ),
    )
    note = (
        f"Trained on {', '.join(joined.parts)}. The model takes values on the scale of {name}, and its "
        f"curves are for patients like those of {name}. For another platform, use --harmonize or "
        "`recalibrate`."
    )
    unchecked = [
        f"{key}: {text}"
        for key, part in joined.parts.items()
        for text in (options.unchecked_sources(part, joined.cohort) if uses_atlas(options) else ())
    ]
    kept, summaries = max(len(schema.strata), 1), dict(model.summaries)
    parts = replace(_first_strata(model.parts, kept), stratified=strata is not None)
    if "linear-curves" in summaries:
        summaries["linear-curves"] = summaries["linear-curves"].head(kept)
    # What counts as in distribution is learnt from the first cohort alone.
    own = model.schema.conform(joined.cohort.take(np.arange(len(first))))
    return replace(
        model,
        parts=with_checks(replace(model, parts=parts), own, parts.genes["importance"]).parts,
        schema=schema,
        summaries=summaries,
        default_times=default_times(first),
        # The last record is of the joined values, which nobody else holds.
        known=(*model.known[:-1], *(_record(part, schema.genes) for part in joined.parts.values())),
        notes=(*model.notes, *unchecked, note),
    )
