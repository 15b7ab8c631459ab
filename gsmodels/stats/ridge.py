"""Ridge Cox regression, tuned by cross-validation.

A ridge solution lies in the span of the patients, so the work is done on their principal components, and
every penalty and fold is one column of the same conjugate-gradient run.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from gsmodels.arrays import Bools, Floats, Ints
from gsmodels.stats.risk_sets import OUT_OF_FOLD_EVIDENCE, RiskSets, stratum_means, within_strata

# In units of the information in an average principal component.
PENALTIES = np.geomspace(10**-2.5, 10**3, 15)
# A prior deviation of half a log hazard ratio for a standardised covariate or a category.
COVARIATE_PENALTY = 4.0
# The prior on the variance of the genes' log hazard ratio that a penalty implies: log-normal.
TYPICAL_SIGNAL, _SIGNAL_DECADES = 2.0, 0.35
_FORBIDDEN = 1e30
_MAX_RANK = 1200
_MAX_ITERATIONS = 60


@dataclass(frozen=True, eq=False)
class RidgeCox:
    """A linear score with a mean of 0 in each training stratum.

    The last axis of every array has one model for each fold, fitted without it, then the one fitted to all.

    Attributes:
        gene_weights: `[genes, strata, models]`: a shared part plus each stratum's own.
        covariate_weights: `[covariates, models]`.
        bias: `[strata, models]`.
        scores: every training patient's score under each model, `[patients, models]`.
        out_of_fold: each training patient's score under the model that didn't see them.
    """

    gene_weights: Floats
    covariate_weights: Floats
    bias: Floats
    penalty: float
    scores: Floats
    out_of_fold: Floats

    def score(self, genes: Floats, covariates: Floats, strata: Ints) -> Floats:
        """The final model's scores."""
        by_stratum = genes @ self.gene_weights[..., -1] + self.bias[:, -1]
        return np.asarray(
            by_stratum[np.arange(len(genes)), strata] + covariates @ self.covariate_weights[:, -1]
        )


def principal_scores(features: Floats, strata: Ints | None = None, variances: Floats | None = None) -> Floats:
    """Orthogonal columns `Z` with `Z Z' = X X'`. Past 1,200 rows and columns, only the leading 1,200.

    With `strata`, `X` is centred within each, and with `variances` its columns are multiplied by their square
    roots. A large one is not copied for either.
    """

    def centred(values: Floats) -> Floats:
        return values if strata is None else within_strata(values, strata)

    if min(features.shape) > _MAX_RANK:
        sketch = np.random.default_rng(0).standard_normal((len(features), _MAX_RANK), dtype=np.float32)
        loadings = features.T @ centred(sketch)
        loadings *= 1 if variances is None else variances[:, None]
        basis = centred(np.linalg.qr(centred(features @ loadings))[0])
        del loadings  # as large as 1,200 more patients
        projected = basis.T @ features
        projected *= 1 if variances is None else np.sqrt(variances)
        return np.asarray(basis @ principal_scores(projected))
    features = centred(features if variances is None else features * np.sqrt(variances))
    wide = features.shape[0] <= features.shape[1]
    gram = features @ features.T if wide else features.T @ features
    values, vectors = np.linalg.eigh(gram.astype(np.float64))
    keep = values > 1e-6 * values.max(initial=0)
    return np.asarray(vectors[:, keep] * np.sqrt(values[keep]) if wide else features @ vectors[:, keep])


def _minimize(
    sets: RiskSets,
    blocks: list[tuple[slice, Floats]],
    penalty: Floats,
    mask: Floats,
    events: Floats,
    offset: Floats,
) -> Floats:
    """Coefficients `[features, columns]` that maximise each column's penalised likelihood."""
    ends = np.cumsum([design.shape[1] for _, design in blocks])
    blocks = [(rows, design.astype(np.float32)) for rows, design in blocks]  # halves the products' time

    def to_patients(coefficients: Floats) -> Floats:
        scores = np.zeros((len(offset), coefficients.shape[1]))
        parts = np.split(coefficients.astype(np.float32), ends[:-1])
        for (rows, design), part in zip(blocks, parts, strict=True):
            scores[rows] += design @ part
        return scores

    diagonal = events.mean() * np.concatenate([(design**2).sum(axis=0) for _, design in blocks])
    preconditioner = 1 / (diagonal[:, None] + penalty)
    coefficients, direction, previous = np.zeros((3, *penalty.shape))
    scores, previous_size = np.zeros(mask.shape) + offset[:, None], np.full(mask.shape[1], np.inf)
    solution, columns = np.zeros(penalty.shape), np.arange(mask.shape[1])
    for _ in range(_MAX_ITERATIONS):
        relative, at_risk, expected = sets.hazards(scores, mask, events)
        residuals = (events - expected).astype(np.float32)
        gradient = np.vstack([design.T @ residuals[rows] for rows, design in blocks]) - penalty * coefficients
        scaled = preconditioner * gradient
        size = (scaled * gradient).sum(axis=0) + 1e-30
        momentum = np.maximum((size - (scaled * previous).sum(axis=0)) / previous_size, 0)
        direction, previous, previous_size = scaled + momentum * direction, gradient, size
        change = to_patients(direction)
        mean_change = sets.total_at_risk(relative * change) / at_risk
        curvature = (expected * change**2 - events * mean_change**2).sum(axis=0)
        curvature += (penalty * direction**2).sum(axis=0) + 1e-30
        # Newton's step along the direction, short enough for the quadratic approximation to hold.
        limit = 3 / (np.abs(change).max(axis=0) + 1e-30)
        step = np.clip((gradient * direction).sum(axis=0) / curvature, -limit, limit)
        coefficients += step * direction
        scores += step * change
        # Strong penalties converge in a few steps, and are then set aside.
        if (going := size > 1e-7).mean() < 0.8:
            solution[:, columns] = coefficients
            if not going.any():
                return solution
            columns, previous_size = columns[going], previous_size[going]
            state = coefficients, direction, previous, penalty, preconditioner, scores, mask, events
            coefficients, direction, previous, penalty, preconditioner, scores, mask, events = (
                part.compress(going, axis=1) for part in state
            )
    solution[:, columns] = coefficients
    return solution


def fit_ridge_cox(
    genes: Floats,
    covariates: Floats,
    time: Floats,
    event: Bools,
    strata: Ints,
    folds: Ints,
    *,
    penalty: float | None = None,
    allowed: Bools | None = None,
    average: bool = False,
    event_weights: Floats | None = None,
    offset: Floats | None = None,
    variances: Floats | None = None,
    typical_signal: float = TYPICAL_SIGNAL,
    stratum_effects: bool = True,
) -> RidgeCox:
    """Fit at the `penalty` whose out-of-fold scores have the highest partial likelihood, unless one is given.

    The objective is the log partial likelihood minus `penalty / 2` times the squared weights.

    Args:
        genes, covariates: centred features. Either may have no columns.
        strata, folds: codes from 0.
        allowed: `[genes, models]`, to give each fold model its own few genes.
        average: take the posterior mean over the penalties in place of the best one, which a few hundred
            patients pick unreliably.
        event_weights: `[patients, models]`.
        offset: a fixed part of each patient's log hazard. The result leaves it out.
        variances: each gene's prior variance, relative to the others'. Not with `allowed`.
        typical_signal: with `average`, the likeliest variance of the genes' log hazard ratio.
        stratum_effects: give each stratum gene weights of its own, beside the shared ones.
    """
    weights: Floats = (
        np.outer(event * 1.0, np.ones(folds.max() + 2)) if event_weights is None else event_weights
    )
    offset = np.zeros(len(time)) if offset is None else offset
    sets = RiskSets(time, weights[:, -1], strata)
    order, models = sets.order, folds.max() + 2
    stratified = len(sets.strata) > 1
    gene_means, covariate_means = stratum_means(genes, strata), stratum_means(covariates, strata)
    covariates = covariates - covariate_means[strata]

    def basis(features: Floats, codes: Ints) -> Floats:
        if allowed is None:
            return principal_scores(features, codes if stratified else None, variances)
        return (within_strata(features, codes) if stratified else features).astype(np.float64)

    shared = basis(genes, strata)[order]
    blocks = [(slice(None), shared)]
    if stratified and stratum_effects:
        blocks += [(rows, basis(genes[order[rows]], strata[order[rows]])) for rows in sets.strata]
    gene_ends = np.cumsum([design.shape[1] for _, design in blocks])

    unit = event.mean() * (shared**2).sum() / shared.shape[1] if shared.size else 1.0
    grid = unit * PENALTIES if penalty is None and shared.size else np.array([penalty or 1.0])
    penalties = np.full((gene_ends[-1] + covariates.shape[1], len(grid) * models), COVARIATE_PENALTY)
    penalties[: gene_ends[-1]] = np.repeat(grid, models)
    if allowed is not None:
        penalties[: gene_ends[-1]][~np.tile(allowed, (len(blocks), len(grid)))] = _FORBIDDEN
    mask = np.tile(folds[order, None] != np.arange(models), len(grid)).astype(np.float64)
    blocks.append((slice(None), covariates[order].astype(np.float64)))
    events = np.tile(weights[order], len(grid)) * mask
    solution = _minimize(sets, blocks, penalties, mask, events, offset[order]).reshape(-1, len(grid), models)

    parts = np.split(solution, gene_ends)
    scores = np.zeros((len(time), len(grid), models))
    for (rows, design), part in zip(blocks, parts, strict=True):
        scores[order[rows]] += np.tensordot(design, part, axes=1)
    likelihood = sets.log_likelihood(scores[np.arange(len(time)), :, folds] + offset[:, None])
    shares = np.eye(len(grid))[likelihood.argmax()]
    if average and len(grid) > 1:
        signal = (shared**2).sum() / len(time) / grid * (1 if allowed is None else allowed.mean())
        log_prior = -((np.log10(signal / typical_signal) / _SIGNAL_DECADES) ** 2) / 2
        shares = softmax(OUT_OF_FOLD_EVIDENCE * likelihood + log_prior)
    parts, scores = [shares @ part for part in parts], shares @ scores

    by_block = []
    for (rows, design), part in zip(blocks[:-1], parts[:-1], strict=True):
        if allowed is not None:
            by_block.append(part * allowed)
            continue
        dual = np.zeros((len(time), models), dtype=np.float32)
        dual[order[rows]] = design @ (part / (design**2).sum(axis=0)[:, None])
        by_gene = genes.T @ (within_strata(dual, strata) if stratified else dual)
        by_block.append(by_gene if variances is None else by_gene * variances[:, None])
    gene_weights = np.repeat(by_block[0][:, None], len(gene_means), axis=1)
    if len(by_block) > 1:
        gene_weights[:, np.unique(strata)] += np.stack(by_block[1:], axis=1)
    covariate_weights = parts[-1]
    bias = -np.einsum("sg,gsm->sm", gene_means, gene_weights) - covariate_means @ covariate_weights
    penalty = float(np.exp(shares @ np.log(grid)))
    return RidgeCox(
        gene_weights, covariate_weights, bias, penalty, scores, scores[np.arange(len(time)), folds]
    )
