"""Small gene panels that stay the same when the patients change a little.

Among co-expressed genes, the one that best fits a few hundred outcomes is a matter of luck. So a gene is
judged mainly by how closely it follows the full model's risk score, in which that luck has averaged out, and
once it is chosen it stands for every gene that is correlated with it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gsmodels.arrays import Bools, Floats, Ints
from gsmodels.preprocessing.folded import FoldedCohort
from gsmodels.stats.forward_cox import ForwardCox
from gsmodels.stats.risk_sets import within_strata

BLOCK_CORRELATION = 0.75
LARGEST_AUTOMATIC_PANEL = 100
# The ridge penalty on a chosen gene of unit length. It removes 1 / (1 + 4) of the risk that it explains,
# since the residual of a full fit is mostly noise.
_DEFLATION_PENALTY = 4.0
_LEAST_OUTCOME_WEIGHT = 0.15  # of a gene's score test, beside its agreement with the risk
_PRIOR_POWER = 0.7
# For a score that is all the atlas's: the further powers of a gene's prior variance and of its spread, and
# the further weight of the atlas's score. None of these changes with the patients.
_STEADY_PRIOR_POWER, _STEADY_SPREAD_POWER, _STEADY_WEIGHT = 2.0, 2.5, 0.5
_SHORTLIST = 700
_PENALTY = 10.0
_CONDITIONED = 50  # later genes are not added to the running Cox model, whose cost is cubic


@dataclass(frozen=True, eq=False)
class Evidence:
    """What one model on all genes has learnt, from the patients in `rows` alone.

    Attributes:
        risk: its score for every patient.
        interacting: for each gene, the chi-square of any interaction that it is part of.
        sparse_share: how much of the score comes from a few strong effects, from 0 to 1.
        prior_variances: how prognostic each gene is in the atlas, with a mean near 1.
        prior_risk, prior_share: the atlas's score for every patient, and how much of `risk` is the atlas's.
        eligible: the genes that may enter the panel. Others only fill one that these are too few for.
    """

    rows: Ints
    risk: Floats
    interacting: Floats
    sparse_share: float
    prior_variances: Floats
    prior_risk: Floats
    prior_share: float
    eligible: Bools


def _top(values: Floats) -> float:
    return float(np.sort(values)[-20:].mean()) + 1e-30


def rank_genes(
    folded: FoldedCohort, features: Floats, spread: Floats, evidence: Evidence, size: int
) -> tuple[Ints, Floats]:
    """Choose `size` genes one by one.

    A gene's merit mixes its agreement with what is left of the model's risk, and its added value (a Cox score
    test) over the covariates and the genes so far. The more the outcomes hang on a few genes, the more the
    second counts.

    Returns the genes in order, and how much of the risk of the other patients the first 1, 2, ... explain.
    """
    rows, strata = evidence.rows, folded.strata
    outcome_weight = float(np.clip(4 * evidence.sparse_share, _LEAST_OUTCOME_WEIGHT, 0.9))
    model = ForwardCox(folded.sets, rows, folded.covariates, _PENALTY)
    known = np.hstack([folded.covariates, strata[:, None] == np.arange(strata.max() + 1)])
    risks, share = np.column_stack([evidence.risk, evidence.prior_risk]), evidence.prior_share
    gene_risk, prior_risk = (risks - known @ np.linalg.lstsq(known[rows], risks[rows])[0]).T
    followed = gene_risk + _STEADY_WEIGHT * share * gene_risk.std() * prior_risk / (prior_risk.std() + 1e-30)
    trained = np.isin(np.arange(len(features)), rows)
    deviation = np.where(spread > 0, spread, np.inf)
    agreement, marginal = (
        np.stack([followed * trained, model.residuals]).astype(np.float32) @ features / deviation
    )
    marginal = marginal**2 / model.event_count

    # Between a correlation and a covariance: widely varying genes are steadier, and easier to assay.
    preference = spread ** (1 + _STEADY_SPREAD_POWER * share)
    preference = preference * evidence.prior_variances ** (_PRIOR_POWER + _STEADY_PRIOR_POWER * share)
    barred = 1e9 * (~evidence.eligible) + 1e9 * (spread == 0)
    leads = np.stack([agreement**2 * preference, marginal + evidence.interacting]) - barred
    shortlist = np.unique(np.argsort(-leads)[:, : max(_SHORTLIST, 3 * size)])
    agreement, strength = agreement[shortlist], _top(marginal)
    candidates = within_strata(features[:, shortlist] / deviation[shortlist], strata)
    unit, squares = candidates[rows] / (np.linalg.norm(candidates[rows], axis=0) + 1e-12), candidates**2
    bonus = evidence.interacting[shortlist] - barred[shortlist]
    represented, explained = np.zeros(len(shortlist), dtype=bool), np.zeros((size, len(shortlist)))
    chosen: list[int] = []
    for index in range(size):
        if index <= _CONDITIONED:
            added = model.added_value(candidates, squares)
        following = agreement**2 * preference[shortlist]
        merit = (
            (1 - outcome_weight) * following * strength / _top(following)
            + outcome_weight * added
            + bonus
            - 1e6 * represented
        )
        chosen.append(best := int(merit.argmax()))
        bonus[best] = -np.inf
        correlations = unit[:, best] @ unit
        represented |= np.abs(correlations) > BLOCK_CORRELATION
        # One more row of the Cholesky factor of a ridge regression of the risk on the chosen genes.
        partial = correlations - explained[:index, best] @ explained[:index]
        pivot = max(partial[best], 0) + _DEFLATION_PENALTY * (1 - outcome_weight)
        explained[index] = partial / np.sqrt(pivot)
        agreement = agreement - agreement[best] * partial / pivot
        if index < _CONDITIONED:
            model.add(candidates[:, best])
    return shortlist[chosen], _explained(candidates[:, chosen], gene_risk, trained)


def _explained(genes: Floats, risk: Floats, trained: Bools) -> Floats:
    """The sum of squares of the untrained patients' `risk` that each leading set of `genes` explains."""
    gram = genes[trained].T @ genes[trained] + 0.05 * trained.sum() * np.eye(genes.shape[1])
    orthogonal = np.linalg.solve(np.linalg.cholesky(gram), genes.T).T
    fits = np.cumsum(orthogonal[~trained] * (risk[trained] @ orthogonal[trained]), axis=1)
    return np.asarray((fits * (2 * risk[~trained, None] - fits)).sum(axis=0))


def choose_size(explained: Sequence[Floats]) -> int:
    """The smallest panel that keeps 99% of what any panel explains of the full model's out-of-fold scores.

    Scores are far less noisy than outcomes, so this hardly moves with the seed.
    """
    total = np.sum(explained, axis=0)
    return int(np.argmax(total >= total.max() - 0.01 * abs(total.max()))) + 1


def stand_ins(features: Floats, genes: Sequence[str], panel: Ints, count: int = 3) -> pd.DataFrame:
    """For each panel gene, the genes outside the panel that are most correlated with it."""
    deviation = np.sqrt(np.einsum("pg,pg->g", features, features) / len(features))
    deviation[deviation == 0] = np.inf
    correlations = (features[:, panel] / deviation[panel]).T @ features / deviation / len(features)
    correlations[:, panel] = 0
    closest = np.argsort(-np.abs(correlations), axis=1)[:, :count]
    rows = [
        (genes[gene], genes[other], round(float(row[other]), 2))
        for gene, row, others in zip(panel, correlations.clip(-1, 1), closest, strict=True)
        for other in others
        if row[other]
    ]
    return pd.DataFrame(rows, columns=["gene", "stand_in", "correlation"])
