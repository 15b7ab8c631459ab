"""From what a fit has learnt to a `FittedModel`."""

from dataclasses import replace

import numpy as np
import pandas as pd

from gsmodels.arrays import Floats, Ints, Names
from gsmodels.calibration.curves import calibrate
from gsmodels.calibration.prediction import default_times
from gsmodels.data.background import evenly_spaced
from gsmodels.data.cohort import Cohort
from gsmodels.data.schema import InputSchema
from gsmodels.fitted.formula import MOMENTS
from gsmodels.fitted.model import FittedModel
from gsmodels.fitted.network import Network
from gsmodels.fitted.options import FitOptions
from gsmodels.fitted.parts import ModelParts, Tables
from gsmodels.overlap.replicates import independent_groups
from gsmodels.preprocessing.distribution import distribution_tables
from gsmodels.preprocessing.features import GeneFeatures
from gsmodels.preprocessing.folded import FoldedCohort

_SUMMARIZED_GENES = 100


def calibrated_model(
    folded: FoldedCohort,
    cohort: Cohort,
    features: GeneFeatures,
    blend: Tables,
    scores: Floats,
    options: FitOptions,
    *,
    network: Network | None = None,
    columns: Ints | None = None,
    bin_edges: Floats | None = None,
    intervals: bool = False,
) -> FittedModel:
    """A model without checks on new patients, which is all that a held-out fold needs.

    Args:
        cohort: the patients of `folded`, with the genes that the model needs.
        scores: `[patients, models]`, of each fold model and then the final one.
        columns: the genes that the network and the products take.
        bin_edges: where the network draws its own curve, the times of that curve.
        intervals: whether to load TensorFlow Probability for them.
    """
    knots = None if bin_edges is None else np.unique(np.r_[0, bin_edges].astype(np.float32))
    outcomes = cohort.time, cohort.event, folded.strata
    calibration = calibrate(
        folded.held_out(scores), *outcomes, intervals=intervals, knots=knots, groups=folded.groups
    )
    curves: Tables = dict(calibration.tables)
    if bin_edges is not None:
        curves["own_places"] = (
            np.searchsorted(bin_edges.astype(np.float32), calibration.knots[1:], "right") - 1
        )
    schema, precision = InputSchema.learn(cohort), features.tables["gain"] / (features.spread + 1e-30)
    parts = ModelParts(
        scale=cohort.scale,
        genes=features.tables | {"precision": precision, "columns": [0] if columns is None else columns},
        encoder=folded.encoder,
        stratified=cohort.strata is not None,
        blend=blend,
        calibration=curves,
        knots=calibration.knots,
        library=schema.library,
        network=network,
    )
    options = options.unchecked(source=None)
    return FittedModel(parts=parts, schema=schema, options=options, default_times=default_times(cohort))


def with_checks(model: FittedModel, cohort: Cohort, importance: Floats) -> FittedModel:
    """The model, withholding curves from samples that are unlike these patients.

    Args:
        cohort: with the model's genes and scale.
        importance: how much each gene moves the score.
    """
    parts = model.parts
    features = GeneFeatures(parts.scale, parts.genes, parts.genes["gain"] * parts.deviations)
    checks = distribution_tables(cohort, model.schema, features, importance, independent_groups(cohort))
    return replace(model, parts=replace(parts, genes=parts.genes | checks))


def with_cohort_summary(model: FittedModel, genes: Names, tables: Tables, deviations: Floats) -> FittedModel:
    """The model with a summary of one more cohort behind it, which a copy of its formula can recognise.

    Args:
        tables, deviations: of those genes in that cohort, as `GeneFeatures` learns them.
    """
    varied = np.flatnonzero((deviations > 0) & np.isfinite(tables["high"] - tables["low"]))
    if not len(rows := varied[evenly_spaced(len(varied), _SUMMARIZED_GENES)]):
        return model
    earlier, moments = (
        model.summaries.get("cohorts"),
        (tables["centre"], deviations, tables["low"], tables["high"]),
    )
    table = pd.DataFrame(np.array(moments, dtype=float).T[rows], columns=MOMENTS)
    table.insert(0, "gene", genes[rows])
    table.insert(0, "cohort", 1 if earlier is None else earlier["cohort"].max() + 1)
    return replace(
        model, summaries=model.summaries | {"cohorts": pd.concat([earlier, table], ignore_index=True)}
    )
