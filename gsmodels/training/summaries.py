"""What `gsmodels signature` and the pathway tests need of the training patients, saved at fit time."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pandas as pd

from gsmodels.arrays import Floats
from gsmodels.calibration.curves import calibrate
from gsmodels.calibration.prediction import default_times
from gsmodels.data.schema import InputSchema
from gsmodels.fitted.closest_linear import LinearScore, closest_linear, correlation, is_linear
from gsmodels.fitted.signature_checks import Checks
from gsmodels.fitted.signature_curves import Curves
from gsmodels.genes.pathways import GeneAssociations
from gsmodels.preprocessing.distribution import distribution_tables
from gsmodels.preprocessing.features import GeneFeatures
from gsmodels.stats.concordance import harrell_c
from gsmodels.stats.risk_sets import within_strata
from gsmodels.training.trained import Trained

_FEW_GENES = 1000


def _closest_scores(
    trained: Trained, fold_scores: Floats, features: Floats, fold_trends: Floats | None
) -> tuple[LinearScore, Floats]:
    """The final model's closest linear score, and each patient's from the fold model that left them out."""
    folded, clinical = trained.folded, (trained.folded.covariates, trained.folded.strata)
    if fold_trends is None:  # a gene's covariance with the score is the nearest thing to its gradient
        slopes = features.T @ within_strata(fold_scores, folded.strata).astype(np.float32)
    else:
        slopes = fold_trends / np.maximum(np.einsum("ij,ij->j", features, features), 1e-12)[:, None]
    held_out = np.zeros(len(features))
    for fold, rows in enumerate(folded.rows[:-1]):
        used = np.flatnonzero(slopes[:, fold]) if np.count_nonzero(slopes[:, fold]) < _FEW_GENES else np.s_[:]
        columns, tested = features[:, used], folded.folds == fold
        score = closest_linear(columns, *clinical, fold_scores[:, fold], slopes[used, fold], rows)
        held_out[tested] = score(columns, *clinical)[tested]
    own = pd.Index(folded.cohort.genes).get_indexer(trained.cohort.genes)
    if trained.cohort is not folded.cohort:  # a panel has its own scaling
        features = trained.features.transform(trained.cohort.expression)
    final = closest_linear(features, *clinical, fold_scores[:, -1], slopes[own, -1], folded.rows[-1])
    return final, held_out if folded.inner_folds else final(features, *clinical)


def _checks_of_few(trained: Trained) -> dict[str, pd.DataFrame]:
    """A sparse model's own checks read genes that its signature leaves out. These read the ones it keeps."""
    used = np.flatnonzero(trained.blend["gene_weights"].any(axis=1) & (trained.features.spread > 0))
    keeps_all = trained.cohort.scale == "counts" or "rank_reference" in trained.features.tables
    if keeps_all or not 0 < len(used) <= min(_FEW_GENES, len(trained.cohort.genes) / 2):
        return {}
    cohort = replace(trained.cohort.take_genes(used), background=None)
    learnt = InputSchema.learn(cohort), GeneFeatures.learn(cohort), trained.gene_weight[used]
    checks = Checks.of(distribution_tables(cohort, *learnt, trained.folded.folds), np.arange(len(used)))
    return {"checks": replace(checks, columns=used[checks.columns]).to_table()}


def summarize(
    trained: Trained, fold_scores: Floats, features: Floats, fold_trends: Floats | None = None
) -> dict[str, pd.DataFrame]:
    """The tables to keep in a model's folder, by name. None of them has a row for a patient.

    Args:
        fold_scores: `[patients, inner folds + 1]`, each model's score for every patient; the last is final.
        features: `[patients, genes]`, of all the cohort's genes.
        fold_trends: `[genes, inner folds + 1]`, each model's `Attribution.trend`. Without them a network on
            many genes gets a poorer linear likeness.
    """
    folded, cohort = trained.folded, trained.folded.cohort
    likeness = {
        "patients": len(cohort),
        "events": int(cohort.event.sum()),
        "cross_validated": bool(folded.inner_folds),
        "c_model": harrell_c(cohort.time, cohort.event, trained.scores, folded.strata),
        "model_slope": float(trained.calibration.tables["slope"]),
    }
    tables = {"associations": GeneAssociations.learn(cohort, features, folded.seed).to_table()}
    if is_linear(trained.blend):
        tables |= _checks_of_few(trained)
    else:
        score, held_out = _closest_scores(trained, fold_scores, features, fold_trends)
        calibration = calibrate(held_out, cohort.time, cohort.event, folded.strata)
        curves = Curves.of(calibration.tables, calibration.knots).rounded(default_times(cohort))
        likeness |= {
            "correlation": correlation(held_out, trained.scores, folded.strata),
            "c_linear": harrell_c(cohort.time, cohort.event, held_out, folded.strata),
            "linear_slope": float(calibration.tables["slope"]),
        }
        by_stratum = {name: calibration.tables[name] for name in ("centre", "offset")} | {"bias": score.bias}
        weights = np.r_[score.genes, score.covariates]
        tables["linear-weights"] = pd.DataFrame({"weight": weights.astype(np.float32)})
        tables["linear-curves"] = pd.DataFrame(by_stratum).join(curves.to_table())
    return tables | {"likeness": pd.DataFrame([likeness])}
