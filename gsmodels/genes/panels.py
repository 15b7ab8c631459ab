"""Small gene panels that stay the same when the patients change a little.

Among co-expressed genes, the one that best fits a few hundred outcomes is a matter of luck. So a gene is
judged mainly by how closely it follows the full model's risk score, in which that luck has averaged out, and
once it is chosen it stands for every gene that is correlated with it.
"""

from collections.abc import Sequence

import numpy as np

from gsmodels.arrays import Floats, Ints
from gsmodels.training.forward_cox import ForwardCox
from gsmodels.training.risk_sets import RiskSets, stratum_means

BLOCK_CORRELATION = 0.7
LARGEST_AUTOMATIC_PANEL = 50
_ADDED_VALUE_SHARE = 0.6
_SHORTLIST = 500
_PENALTY = 10.0
_CONDITIONED = 50  # later genes are not added to the running Cox model, whose cost is cubic


def rank_genes(
    features: Floats,
    spread: Floats,
    covariates: Floats,
    sets: RiskSets,
    strata: Ints,
    rows: Ints,
    risk: Floats,
    interacting: Floats,
    size: int,
) -> tuple[Ints, Floats]:
    """Choose `size` genes one by one, from the patients in `rows` alone.

    Each step takes the gene with the best mix of agreement with the model's `risk`, and of added value (a
    Cox score test) over the covariates and the genes so far. `interacting` is evidence, in the units of a
    chi-square, that a gene acts together with another, which neither of those sees.

    Returns the genes in order, and every patient's score under a Cox model of the first 1, 2, ... of them.
    """
    model = ForwardCox(sets, rows, covariates, _PENALTY)
    known = np.hstack([covariates, strata[:, None] == np.arange(strata.max() + 1)])[rows]
    gene_risk = np.zeros(len(features))
    gene_risk[rows] = risk[rows] - known @ np.linalg.lstsq(known, risk[rows])[0]
    deviation = np.where(spread > 0, spread, np.inf)
    along_risk, along_residuals = np.abs(np.stack([gene_risk, model.residuals]).astype(np.float32) @ features)
    marginal = along_residuals / deviation / np.sqrt(model.event_count)
    # Between a correlation and a covariance: widely varying genes are steadier, and easier to assay.
    agreement = along_risk / np.sqrt(deviation)
    agreement *= np.sort(marginal)[-20:].mean() / (np.sort(agreement)[-20:].mean() + 1e-30)
    prior = (1 - _ADDED_VALUE_SHARE) * agreement**2 + interacting

    shortlist = np.unique(np.argsort(-np.stack([prior, marginal]))[:, : max(_SHORTLIST, 3 * size)])
    candidates = features[:, shortlist] / deviation[shortlist]
    candidates -= stratum_means(candidates, strata)[strata]
    unit = candidates[rows] / (np.linalg.norm(candidates[rows], axis=0) + 1e-12)
    squares = candidates**2
    prior = np.where(spread[shortlist] > 0, prior[shortlist], -1e9)
    represented = np.zeros(len(shortlist), dtype=bool)
    chosen: list[int] = []
    scores = []
    for place in range(size):
        if place <= _CONDITIONED:
            added = model.added_value(candidates, squares)
        merit = prior + _ADDED_VALUE_SHARE * added - 1e6 * represented
        merit[chosen] = -np.inf
        chosen.append(int(merit.argmax()))
        represented |= np.abs(unit[:, chosen[-1]] @ unit) > BLOCK_CORRELATION
        if place < _CONDITIONED:
            model.add(candidates[:, chosen[-1]])
            scores.append(model.scores)
    return shortlist[chosen], np.stack(scores, axis=1)


def choose_size(scores: Sequence[Floats], sets: RiskSets, folds: Ints) -> int:
    """The smallest panel whose out-of-fold likelihood is within 1 of the best.

    `scores` has each fold's `[patients, sizes]` from `rank_genes`.
    """
    out_of_fold = np.stack(scores)[folds, np.arange(len(folds))]
    likelihood = sets.best_log_likelihood(out_of_fold)
    return int(np.argmax(likelihood >= likelihood.max() - 1)) + 1


def stand_ins(
    features: Floats, spread: Floats, genes: Sequence[str], panel: Ints, count: int = 3
) -> list[str]:
    """For each panel gene, the genes outside the panel that are most correlated with it, as text."""
    deviation = np.where(spread > 0, spread, np.inf)
    correlations = (features[:, panel] / deviation[panel]).T @ features / deviation / len(features)
    correlations[:, panel] = 0
    closest = np.argsort(-np.abs(correlations), axis=1)[:, :count]
    return [
        "; ".join(f"{genes[other]} ({own[other]:.2f})" for other in others if own[other])
        for own, others in zip(correlations.clip(-1, 1), closest, strict=True)
    ]
