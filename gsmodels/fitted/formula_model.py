"""A formula as the parts of a linear model."""

from typing import Any

import numpy as np
import pandas as pd

from gsmodels.data.profile import Profile
from gsmodels.data.scale_free import ScaleFree
from gsmodels.data.schema import InputSchema
from gsmodels.fitted.formula import GENES_PER_OUTLIER, MOMENTS, Formula
from gsmodels.fitted.formula_curves import Curves
from gsmodels.fitted.formula_library import background_of
from gsmodels.fitted.options import CUSTOM, FitOptions
from gsmodels.fitted.parts import ModelParts, Tables
from gsmodels.genes.table import gene_table
from gsmodels.overlap.prior_patients import PriorPatients
from gsmodels.overlap.records import Record
from gsmodels.overlap.training_moments import TrainingMoments
from gsmodels.preprocessing.features import CovariateEncoder
from gsmodels.registry import PRIOR_MODEL, SIGNATURE_MODEL

_NO_CURVES = "A signature file has no curves, and gives risks alone. `gsmodels recalibrate` fits curves."


def _encoder(covariates: pd.DataFrame) -> CovariateEncoder:
    """Features whose weights are the table's coefficients, row by row."""
    specs: dict[str, dict[str, Any]] = {}
    for name, rows in covariates.groupby("covariate", sort=False):
        if (first := rows.iloc[0])["level"]:
            specs[str(name)] = {"levels": rows["level"].tolist(), "shares": [0.0] * len(rows)}
            continue
        bounds = {"low": first["low"], "high": first["high"], "centre": first["center"]}
        varied = not np.isnan(first["least"])
        specs[str(name)] = {key: float(value) for key, value in bounds.items()} | {"gain": float(varied)}
        if varied:
            specs[str(name)]["limits"] = [float(first["least"]), float(first["most"])]
    return CovariateEncoder(specs)


def _schema(formula: Formula, encoder: CovariateEncoder) -> InputSchema:
    genes, unknown = formula.table["gene"].to_numpy(object), np.isnan(formula.means)
    middle = np.nan_to_num((formula.column("low") + formula.column("high")) / 2)
    usual, spread = np.where(unknown, middle, formula.means), formula.column("training_sd", 1)
    lowest, highest = float(np.min(usual - 2 * spread)), float(np.max(usual + 3 * spread))
    bounds = np.column_stack([np.arange(len(genes)), formula.column("low"), formula.column("high")])
    bounds = bounds[np.isfinite(bounds).all(axis=1) & unknown]
    scale_free = ScaleFree(formula.weights.tolist(), formula.standardized, bounds.tolist())
    return InputSchema(
        genes=genes,
        profile=Profile(formula.scale or "log", usual, spread, lowest, highest, False),
        follow_up=formula.follow_up,
        time_unit=formula.time_unit,
        covariates={name: tuple(spec.get("levels", ())) or None for name, spec in encoder.specs.items()},
        strata_column=formula.strata_column,
        strata=formula.strata,
        origin=formula.origin,
        background=background_of(formula.table, formula.library),
        scale_free=None if formula.scale else scale_free,
        without_mean=tuple(genes[unknown & (formula.weights > 0)]),
    )


def _gene_tables(formula: Formula) -> Tables:
    deviations, weights = formula.column("training_sd", float(formula.standardized)), formula.weights
    tables: Tables = formula.log_tables | {
        "low": formula.column("low", -np.inf),
        "high": formula.column("high", np.inf),
        "centre": np.nan_to_num(formula.means),
        "gain": np.ones(len(weights)),
        "precision": np.divide(1, deviations, out=np.zeros(len(weights)), where=deviations > 0),
        "importance": weights / weights.sum(),
        "columns": np.zeros(1),
    }
    if formula.checks is None:
        return tables
    tables["least"], tables["most"] = formula.limits
    return (
        tables | formula.checks.tables() | {"most_outliers": np.count_nonzero(weights) // GENES_PER_OUTLIER}
    )


def _records(formula: Formula) -> tuple[Record, ...]:
    """What the formula alone can recognise: its prior's patients, and its training cohort as a whole."""
    records: list[Record] = []
    if cancers := formula.about.get("prior_cancers", "").split():
        records.append(PriorPatients(cancers))
    if "training_mean" in formula.table:
        mean, sd, low, high = map(formula.column, MOMENTS)
        genes = formula.table["gene"].to_numpy(object)
        records.append(TrainingMoments(genes, formula.scale, mean, sd, low, high, formula.log_tables))
    for _, rows in () if formula.cohorts is None else formula.cohorts.groupby("cohort"):
        mean, sd, low, high = rows[MOMENTS].to_numpy(float).T
        records.append(TrainingMoments(rows["gene"].to_numpy(object), None, mean, sd, low, high))
    return tuple(records)


def model_fields(formula: Formula, known: tuple[Record, ...]) -> dict[str, Any]:
    """The fields of a `FittedModel` that gives the formula's risks and curves."""
    encoder, genes, strata = _encoder(formula.covariates), _gene_tables(formula), len(formula.intercepts)
    schema, curves = _schema(formula, encoder), formula.curves or Curves.absent(strata)
    coefficients = np.broadcast_to(formula.coefficients, (strata, len(schema.genes)))
    blend = {
        "gene_weights": coefficients.T,
        "covariate_weights": formula.covariates["coefficient"].to_numpy(float),
        "bias": formula.intercepts + coefficients @ (genes["centre"] - formula.column("center", 0)),
    }
    parts = ModelParts(
        scale=schema.profile.scale,
        genes=genes,
        encoder=encoder,
        stratified=formula.strata_column is not None,
        blend=blend,
        calibration=curves.calibration(),
        knots=curves.times,
        library=schema.library,
    )
    # An effect is for one deviation of the gene if that is known, else for one unit.
    effects = formula.column("coefficient") * formula.column("training_sd", 1)
    options = FitOptions(PRIOR_MODEL if formula.standardized else SIGNATURE_MODEL, CUSTOM, prior="none")
    return {
        "parts": parts,
        "schema": schema,
        "options": options.unchecked(cancer=formula.about.get("cancer") or None),
        "gene_table": gene_table(schema.genes, np.abs(effects), effects, np.flatnonzero(effects), [], {}),
        "default_times": formula.default_times,
        "known": known or _records(formula),
        "lists_patients": bool(known),
        "recalibrated": str(formula.about.get("recalibrated")).lower() == "true",
        "cautions": formula.notes,
        "no_curves": "" if formula.curves else _NO_CURVES,
    }
