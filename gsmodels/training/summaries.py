"""What `gsmodels signature` needs of the training patients, saved at fit time."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pandas as pd

from gsmodels.arrays import Floats
from gsmodels.calibration.curves import calibrate
from gsmodels.calibration.prediction import default_times
from gsmodels.data.cohort import Cohort
from gsmodels.data.schema import InputSchema
from gsmodels.fitted.closest_linear import LinearScore, closest_linear, correlation
from gsmodels.fitted.contributions import used_genes
from gsmodels.fitted.formula_checks import Checks
from gsmodels.fitted.formula_curves import Curves
from gsmodels.fitted.model import FittedModel
from gsmodels.preprocessing.distribution import distribution_tables
from gsmodels.preprocessing.features import GeneFeatures
from gsmodels.preprocessing.folded import FoldedCohort
from gsmodels.stats.concordance import harrell_c
from gsmodels.stats.transforms import gene_features

_FEW_GENES = 1000


def _closest_scores(
    model: FittedModel,
    folded: FoldedCohort,
    own: Cohort,
    fold_scores: Floats,
    features: Floats,
    trends: Floats,
) -> tuple[LinearScore, Floats]:
    """The final model's closest linear score, and each patient's from the fold model that left them out."""
    clinical = folded.covariates, folded.strata
    slopes = trends / np.maximum(np.einsum("ij,ij->j", features, features), 1e-12)[:, None]
    held_out = np.zeros(len(features))
    for fold, rows in enumerate(folded.rows[:-1]):
        used = np.flatnonzero(slopes[:, fold]) if np.count_nonzero(slopes[:, fold]) < _FEW_GENES else np.s_[:]
        columns, tested = features[:, used], folded.folds == fold
        score = closest_linear(columns, *clinical, fold_scores[:, fold], slopes[used, fold], rows)
        held_out[tested] = score(columns, *clinical)[tested]
    if own is not folded.cohort:  # a panel has its own scaling
        features = gene_features(np, own.expression, own.scale, model.parts.genes)
    slopes = slopes[pd.Index(folded.cohort.genes).get_indexer(own.genes), -1]
    final = closest_linear(features, *clinical, fold_scores[:, -1], slopes, folded.rows[-1])
    return final, held_out if folded.inner_folds else final(features, *clinical)


def _checks_of_few(model: FittedModel, folded: FoldedCohort, own: Cohort) -> dict[str, pd.DataFrame]:
    """A sparse model's own checks read genes that its signature leaves out. These read the ones it keeps."""
    used, tables = used_genes(model.parts), model.parts.genes
    keeps_all = own.scale == "counts" or "rank_reference" in tables
    if keeps_all or not 0 < len(used) <= min(_FEW_GENES, len(own.genes) / 2):
        return {}
    cohort = replace(own.take_genes(used), background=None)
    learnt = InputSchema.learn(cohort), GeneFeatures.learn(cohort), tables["importance"][used]
    checks = Checks.of(distribution_tables(cohort, *learnt, folded.folds), np.arange(len(used)))
    return {"checks": replace(checks, columns=used[checks.columns]).to_table()}


def summarize(
    model: FittedModel,
    folded: FoldedCohort,
    own: Cohort,
    fold_scores: Floats,
    features: Floats,
    trends: Floats,
) -> dict[str, pd.DataFrame]:
    """The tables to keep in a model's folder, by name. None of them has a row for a patient.

    Args:
        own: the training patients, with the genes that the model needs.
        fold_scores: `[patients, inner folds + 1]`, each model's score for every patient; the last is final.
        features: `[patients, genes]`, of all the cohort's genes.
        trends: `[genes, inner folds + 1]`, each model's `Attribution.trend`.
    """
    cohort, scores = folded.cohort, folded.held_out(fold_scores)
    likeness = {
        "patients": len(cohort),
        "events": int(cohort.event.sum()),
        "cross_validated": bool(folded.inner_folds),
        "c_model": harrell_c(cohort.time, cohort.event, scores, folded.strata),
    }
    tables = _checks_of_few(model, folded, own) if model.parts.is_linear else {}
    if not model.parts.is_linear:
        score, held_out = _closest_scores(model, folded, own, fold_scores, features, trends)
        calibration = calibrate(held_out, cohort.time, cohort.event, folded.strata)
        curves = Curves.of(calibration.tables, calibration.knots).rounded(default_times(cohort))
        likeness |= {
            "correlation": correlation(held_out, scores, folded.strata),
            "c_linear": harrell_c(cohort.time, cohort.event, held_out, folded.strata),
            "linear_slope": float(calibration.tables["slope"]),
        }
        by_stratum = {name: calibration.tables[name] for name in ("centre", "offset")} | {"bias": score.bias}
        weights = np.r_[score.genes, score.covariates]
        tables["linear-weights"] = pd.DataFrame({"weight": weights.astype(np.float32)})
        tables["linear-curves"] = pd.DataFrame(by_stratum).join(curves.to_table())
    return tables | {"likeness": pd.DataFrame([likeness])}
