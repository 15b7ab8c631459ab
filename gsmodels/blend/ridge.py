"""Ridge Cox on every gene, shrunk towards what other cohorts have shown."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import softmax

from gsmodels.arrays import Floats
from gsmodels.blend.terms import GeneMatrix, Terms
from gsmodels.blend.weights import BetaShare
from gsmodels.preprocessing.folded import FoldedCohort
from gsmodels.stats.ridge import COVARIATE_PENALTY, TYPICAL_SIGNAL, fit_ridge_cox
from gsmodels.stats.risk_sets import stratum_means, within_strata

_LATEST_EVENT_WEIGHT = 0.4
# The log hazard ratio for one deviation of the atlas's score is normal, with this mean and variance.
_ATLAS_EFFECT, _ATLAS_VARIANCE = 0.6, 0.04
# What the cancer's own sources add to the variance of the log hazard ratio; the single ones add as much.
_SOURCES_VARIANCE = 0.05
# How much of another model's log hazard ratio carries over: likewise normal or, if it is unrelated, none.
_CARRIED, _CARRIED_VARIANCE, _UNRELATED = 0.75, 0.15, 0.3
_SIGNAL_LEFT = 0.6  # those scores leave less for the cohort's own weights to find


def event_weights(folded: FoldedCohort) -> Floats:
    """`[patients, models]`, each from that fold model's own patients.

    Early events count more: expression at diagnosis says most about them, and they decide most pairs.
    """
    time, event = folded.cohort.time, folded.cohort.event
    weights = np.zeros((len(time), len(folded.rows)))
    for model, rows in enumerate(folded.rows):
        lateness = pd.Series(time[rows]).groupby(folded.strata[rows]).rank(pct=True).to_numpy()
        unscaled = event[rows] * (1 - (1 - _LATEST_EVENT_WEIGHT) * lateness)
        weights[rows, model] = unscaled / unscaled[event[rows]].mean()
    return weights


class _Direction(NamedTuple):
    """Gene weights from elsewhere, and the normal prior of the coefficient of their score."""

    weights: Floats
    mean: float
    variance: float


def _chance_related(folded: FoldedCohort, scores: Floats) -> float:
    """That another model's scores carry over at all, by a score test. The folds share it, like a penalty."""
    ones, information = np.ones((len(scores), 1)), folded.cohort.event.sum() * scores.var() + 1e-12
    estimate = folded.sets.residuals(0 * ones, ones)[:, 0] @ scores / information
    variances = np.array([0, _CARRIED_VARIANCE]) + 1 / information
    likelihoods = -((estimate - np.array([0, _CARRIED])) ** 2 / variances + np.log(variances)) / 2
    return float(softmax(likelihoods + np.log([_UNRELATED, 1 - _UNRELATED]))[1]) + 1e-9


def _from_elsewhere(folded: FoldedCohort, genes: GeneMatrix) -> list[_Direction]:
    """The model of `--from`, then the atlas's score, that of the cancer's own sources, and each one's."""

    def scores(weights: Floats) -> Floats:
        return within_strata(genes.values @ weights, folded.strata)

    found, prior = [], genes.prior
    if genes.borrowed is not None:
        related = _chance_related(folded, scores(genes.borrowed))
        found.append(_Direction(genes.borrowed, related * _CARRIED, related * _CARRIED_VARIANCE))
    if prior:
        start, singles = scores(prior.start), scores(prior.weights)
        deviation = start.std() + 1e-12
        # What the other model already gives along the atlas's score must not count twice.
        given = sum(each.mean * np.mean(scores(each.weights) * start) / deviation for each in found)
        found.append(_Direction(prior.start / deviation, max(_ATLAS_EFFECT - given, 0), _ATLAS_VARIANCE))
        if own := prior.own:
            variance = singles[:, own].sum(axis=1).var() + 1e-12
            found.append(_Direction(prior.weights[:, own].sum(axis=1), 0, _SOURCES_VARIANCE / variance))
        variance = singles.var(axis=0).sum() + 1e-12
        found += [_Direction(weights, 0, _SOURCES_VARIANCE / variance) for weights in prior.weights.T]
    return found


@dataclass(frozen=True)
class Ridge:
    """Averaged over its penalties. Other cohorts give it a mean, each gene's variance, and more features."""

    name = "ridge"
    prior_share = BetaShare(1, 1)

    def fit(self, folded: FoldedCohort, genes: GeneMatrix) -> Terms:
        cohort, prior = folded.cohort, genes.prior
        elsewhere = _from_elsewhere(folded, genes)
        # Scaled so that the covariates' penalty is each one's prior.
        gains = np.sqrt([COVARIATE_PENALTY * each.variance for each in elsewhere])
        directions = np.reshape([each.weights for each in elsewhere], (-1, len(genes.spread))).T * gains
        directions, expected = (
            directions.astype(np.float32),
            np.array([each.mean for each in elsewhere]) / gains,
        )
        prior_scores = genes.values @ directions
        informed = prior or any(each.mean > _CARRIED / 2 for each in elsewhere)
        every = np.arange(len(genes.spread))
        fitted = fit_ridge_cox(
            genes.values,
            np.hstack([folded.covariates, prior_scores]),
            cohort.time,
            cohort.event,
            folded.strata,
            folded.folds,
            allowed=np.column_stack([np.isin(every, panel) for panel in genes.candidates])
            if genes.is_panel
            else None,
            average=True,
            event_weights=event_weights(folded),
            offset=prior_scores @ expected,
            variances=prior.variances if prior else None,
            typical_signal=_SIGNAL_LEFT if informed else TYPICAL_SIGNAL,
            stratum_effects=genes.stratum_effects,
        )
        of_covariates, of_prior = np.split(fitted.covariate_weights, [folded.covariates.shape[1]])
        of_prior = of_prior + expected[:, None]
        centred = within_strata(prior_scores, folded.strata)
        first = int(genes.borrowed is not None)
        parts = {"borrowed": slice(first), "prior": slice(first, None)}
        return Terms(
            fitted.scores + (centred @ expected)[:, None],
            fitted.gene_weights + (directions @ of_prior.astype(np.float32))[:, None],
            of_covariates,
            fitted.bias - (stratum_means(prior_scores, folded.strata) @ expected)[:, None],
            elsewhere={name: centred[:, at] @ of_prior[at] for name, at in parts.items() if elsewhere[at]},
        )
