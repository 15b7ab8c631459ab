"""From a fitted model to its formula."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from gsmodels.arrays import Floats
from gsmodels.data.origin import two_digits
from gsmodels.errors import InputError
from gsmodels.fitted.closest_linear import LinearScore
from gsmodels.fitted.formula import COVARIATE_COLUMNS, LOG_COLUMNS, Formula
from gsmodels.fitted.formula_checks import Checks
from gsmodels.fitted.formula_curves import Curves
from gsmodels.fitted.formula_library import DEPTH_COLUMNS, depth_columns, library_genes
from gsmodels.overlap.prior_patients import PriorPatients
from gsmodels.registry import PRIOR_MODEL, atlas_model_name
from gsmodels.stats.transforms import covariate_limits

if TYPE_CHECKING:
    from gsmodels.fitted.model import FittedModel

LEAST_CORRELATION = 0.9


@dataclass(frozen=True, eq=False)
class _CalibratedScore:
    """A linear score, and the `slope`, `centre` and `offset` that turn it into a risk."""

    score: LinearScore
    calibration: Mapping[str, Any]
    curves: Curves
    about: dict[str, Any]


def _check_likeness(likeness: Mapping[str, Any]) -> None:
    """Refuse a linear score that is a poor likeness of its model."""
    if likeness.get("correlation", 1) >= LEAST_CORRELATION:
        return
    ranking = ""
    if likeness.get("cross_validated") and "c_linear" in likeness:
        ranking = " Its cross-validated C is {c_linear:.3f}, and the model's {c_model:.3f}.".format(
            **likeness
        )
    raise InputError(
        f"No linear formula is a fair likeness of this model, as happens when genes interact. The closest "
        f"correlates with it at {likeness['correlation']:.3f}, and a signature needs {LEAST_CORRELATION}."
        f"{ranking} Share the model itself (`gsmodels export`), or fit a linear one (--model ridge-cox)."
    )


def _linear_score(model: FittedModel) -> _CalibratedScore:
    parts, summaries = model.parts, model.summaries
    blend, calibration, curves = parts.blend, parts.calibration, Curves.of(parts.calibration, parts.knots)
    likeness = dict(summaries["likeness"].to_dict("records")[0]) if "likeness" in summaries else {}
    likeness |= {"recalibrated": model.recalibrated, "exact": parts.is_linear}
    if parts.is_linear:
        score = LinearScore(blend["gene_weights"], blend["covariate_weights"], blend["bias"])
        return _CalibratedScore(score, calibration, curves, likeness)
    if "linear-weights" not in summaries:
        raise InputError(
            "This model is not linear, and version 0.1, which saved it, kept no closest linear score. For a "
            "signature, fit it again."
        )
    _check_likeness(likeness)
    by_stratum, slope = summaries["linear-curves"], likeness.pop("linear_slope")
    genes, covariates = np.split(summaries["linear-weights"]["weight"].to_numpy(), [len(model.schema.genes)])
    likeness["curves"] = "the model's" if model.recalibrated else "its own"
    if not model.recalibrated:
        calibration = {"slope": slope} | {name: by_stratum[name].to_numpy() for name in ("centre", "offset")}
        curves = Curves.from_table(by_stratum)
    score = LinearScore(genes, covariates, by_stratum["bias"].to_numpy())
    return _CalibratedScore(score, calibration, curves, likeness)


def _round_limits(limits: tuple[float, float] | None) -> tuple[float, float]:
    """Widened to round numbers, as a model's own limits would give away the extreme patients' values."""
    if limits is None:
        return np.nan, np.nan
    step = 10 ** np.floor(np.log10((limits[1] - limits[0]) / 20))
    return step * np.floor(limits[0] / step), step * np.ceil(limits[1] / step)


def _covariate_table(specs: Mapping[str, Mapping[str, Any]], weights: Floats) -> pd.DataFrame:
    rows: list[list[Any]] = []
    for name, spec in specs.items():
        own, weights = np.split(weights, [len(spec.get("levels", [None]))])
        if "levels" in spec:
            centred = own - own @ spec["shares"]
            rows += [
                [name, level, value, *[np.nan] * 5]
                for level, value in zip(spec["levels"], centred, strict=True)
            ]
        else:
            limits = _round_limits(covariate_limits(spec))
            rows.append([name, "", own[0] * spec["gain"], spec["centre"], spec["low"], spec["high"], *limits])
    return pd.DataFrame(rows, columns=COVARIATE_COLUMNS)


def _gene_table(model: FittedModel, coefficients: Floats) -> pd.DataFrame:
    tables = {name: table.astype(np.float64) for name, table in model.parts.genes.items()}
    means = np.where(pd.Index(model.schema.genes).isin(model.schema.without_mean), np.nan, tables["centre"])
    columns = {"gene": model.schema.genes, "coefficient": coefficients, "center": means}
    columns |= {end: np.where(np.isinf(tables[end]), np.nan, tables[end]) for end in ("low", "high")}
    if (deviations := model.parts.deviations).any():
        columns |= {"training_mean": means, "training_sd": deviations}
    columns |= depth_columns(model.schema)
    columns |= {name: tables[key] for name, key in LOG_COLUMNS.items() if key in tables}
    return pd.DataFrame(columns).dropna(axis=1, how="all")


def formula_of(model: FittedModel, times: Sequence[float] | None) -> Formula:
    """The tables of `FittedModel.signature`."""
    linear, schema, parts = _linear_score(model), model.schema, model.parts
    score, calibration, deviations = linear.score, linear.calibration, parts.deviations
    slope, gain = float(calibration["slope"]), parts.genes["gain"].astype(np.float64)
    by_stratum = slope * gain * score.genes.reshape(len(gain), -1).T
    intercepts = slope * (score.bias.astype(np.float64) - calibration["centre"]) + calibration["offset"]
    if not by_stratum.any():
        raise InputError("The model uses no gene, so it has no signature. Fit another, such as ridge-cox.")
    table = _gene_table(model, by_stratum.mean(axis=0))
    if not schema.strata and "center" in table and not schema.without_mean:
        # The centers take up the small intercept, so that the gene table is the whole sum.
        shift = np.sign(table["coefficient"]) * (deviations if deviations.any() else 1)
        table["center"] -= shift * intercepts.item() / (shift @ table["coefficient"])
        intercepts = np.zeros(1)
    # A gene without a coefficient still counts towards a library's size, or takes a rank.
    needed = np.asarray(by_stratum.any(axis=0) | any(name in table for name in LOG_COLUMNS | DEPTH_COLUMNS))
    order = np.argsort(-np.abs(by_stratum).mean(axis=0) * deviations, kind="stable")
    rows = order[needed[order]]
    checks = Checks.of(parts.genes, rows) if "most_strange" in parts.genes else None
    if "checks" in model.summaries and not model.recalibrated:
        checks = Checks.from_table(model.summaries["checks"], rows)
    times = tuple(np.ravel(model.default_times if times is None else times).astype(float).tolist())
    fitted_for = None if model.recalibrated else model.cancer  # the local patients may have another cancer
    cancers = {name for each in model.known if isinstance(each, PriorPatients) for name in each.cancers}
    return Formula(
        table=table.iloc[rows].reset_index(drop=True),
        scale=schema.scale,
        standardized=schema.standardized,
        covariates=_covariate_table(parts.encoder.specs, slope * score.covariates.astype(np.float64)),
        strata_column=schema.strata_column,
        strata=schema.strata,
        intercepts=intercepts,
        by_stratum=by_stratum[:, rows] if np.ptp(by_stratum, axis=0).any() else None,
        library=library_genes(schema),
        curves=None if model.no_curves else linear.curves.rounded([*times, *model.default_times]),
        checks=checks,
        default_times=times,
        time_unit=schema.time_unit,
        follow_up=two_digits(schema.follow_up),
        origin=replace(schema.origin, cancer=schema.origin.cancer or fitted_for or ""),
        notes=model.cautions,
        cohorts=model.summaries.get("cohorts"),
        about={
            "model": atlas_model_name(model.cancer)
            if model.options.name == PRIOR_MODEL
            else model.options.name,
            "cancer": model.cancer or "",
            "prior_cancers": " ".join(sorted(cancers)),
        }
        | linear.about,
    )
