"""scikit-survival's models as baselines. Strata enter them as indicator columns, beside the covariates."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from sksurv.ensemble import RandomSurvivalForest
from sksurv.linear_model import CoxnetSurvivalAnalysis, IPCRidge
from sksurv.svm import FastSurvivalSVM
from sksurv.util import Surv

from gsmodels.arrays import Floats, Ints
from gsmodels.baselines.cox import Baseline, Design
from gsmodels.blend.terms import GeneMatrix, Terms
from gsmodels.data.cohort import Cohort, Patients
from gsmodels.data.schema import InputSchema
from gsmodels.fitted.model import FittedModel
from gsmodels.preprocessing.folded import FoldedCohort
from gsmodels.stats.concordance import harrell_c
from gsmodels.stats.ridge import principal_scores

# From features and outcomes to the weights of a risk score, `[features, candidates]`.
Path = Callable[[Floats, Any], Floats]

# For genes whose variances add up to 1, so that a standardised covariate weighs as much as all of them.
_RIDGE_PENALTIES = np.geomspace(1000, 0.01, 11)
_SVM_PENALTIES = np.geomspace(300, 0.1, 6)
_L1_RATIO = 0.9
_CLINICAL_PENALTY_FACTOR = 0.05
_LEAF_SIZES = (5, 15, 40)
_TUNING_TREES, _TREES = 60, 250
_FOREST_TIMES = 100
_FOREST_EXACT_PATIENTS, _FOREST_STEPS = 1000, 16  # with more, values are rounded to a 16th of a deviation


def _outcome(time: Floats, train: Cohort) -> Any:
    """Outcomes that scikit-survival accepts: no time of 0, and a censoring just after a tied event."""
    time = np.maximum(time, time[time > 0].min() / 2)
    return Surv.from_arrays(train.event, np.where(train.event, time, time * (1 + 1e-9)))


def _best(scores: Floats, train: Cohort, compared: Ints) -> int:
    """The column with the highest C-index; the first among equals."""
    return int(np.nan_to_num([harrell_c(train.time, train.event, s, compared) for s in scores.T]).argmax())


def _clinical(folded: FoldedCohort, patients: Patients) -> Floats:
    """Covariates and stratum indicators, for a method that has no strata of its own."""
    strata = folded.cohort.stratum_names
    indicators = patients.stratum_indices(strata)[:, None] == np.arange(len(strata))
    return np.hstack([folded.encoder.transform(patients.covariates), indicators], dtype=np.float32)


def _fold_weights(path: Path, design: Floats, folded: FoldedCohort) -> Floats:
    """Each fold model's weights, `[features, candidates, folds]`."""
    outcome = _outcome(folded.cohort.time, folded.cohort)
    trained = (folded.folds != fold for fold in range(folded.inner_folds))
    return np.stack([path(design[rows], outcome[rows]) for rows in trained], axis=-1)


def _tune(path: Path, design: Floats, folded: FoldedCohort) -> tuple[int, Floats]:
    """The best candidate on inner folds, and its fold models' weights."""
    weights, folds = _fold_weights(path, design, folded), folded.folds
    scores = np.zeros((len(design), weights.shape[1]))
    for fold in range(folded.inner_folds):
        scores[folds == fold] = design[folds == fold] @ weights[..., fold]
    best = _best(scores, folded.cohort, folded.strata * folded.inner_folds + folds)
    return best, weights[:, best]


def _terms(folded: FoldedCohort, genes: GeneMatrix, weights: Floats) -> Terms:
    """From `[genes + clinical columns, models]` weights. Terms are centred in each stratum as it is."""
    return Terms.linear(folded, genes, weights[: len(genes.spread) + folded.encoder.width])


def _on_components(
    name: str, solve: Callable[[Floats, Any, float], Floats], penalties: Floats, train: Cohort, seed: int
) -> FittedModel:
    """Tune a linear model with an L2 penalty. The far fewer principal components give the same solution."""
    given = Design.of(train, seed)
    folded, components = given.folded, principal_scores(given.genes.values)
    sizes = (components**2).sum(axis=0)
    gain = np.sqrt(len(train) / sizes.sum())
    design = np.hstack([components * gain, _clinical(folded, train)], dtype=np.float64)
    best, by_fold = _tune(lambda x, y: np.column_stack([solve(x, y, p) for p in penalties]), design, folded)
    final = solve(design, _outcome(train.time, train), penalties[best])
    weights, clinical = np.split(np.c_[by_fold, final], [len(sizes)])
    by_gene = given.genes.values.T @ (components @ (weights * (gain / sizes)[:, None])).astype(np.float32)
    return given.model(name, _terms(folded, given.genes, np.vstack([by_gene, clinical])))


def ridge(train: Cohort, seed: int = 0) -> FittedModel:
    def solve(design: Floats, outcome: Any, penalty: float) -> Floats:
        return -np.asarray(IPCRidge(alpha=penalty).fit(design, outcome).coef_)

    return _on_components("ridge", solve, _RIDGE_PENALTIES, train, seed)


def survival_svm(train: Cohort, seed: int = 0) -> FittedModel:
    def solve(design: Floats, outcome: Any, penalty: float) -> Floats:
        # Its loss is a sum over pairs, of which a patient has about as many as there are events.
        model = FastSurvivalSVM(alpha=1 / (penalty * outcome["event"].sum()), tol=1e-4, random_state=seed)
        return -np.asarray(model.fit(design, outcome).coef_)

    return _on_components("survival-svm", solve, _SVM_PENALTIES, train, seed)


def _coxnet_path(design: Floats, outcome: Any, genes: int, alphas: Floats) -> Floats:
    """Weights at each of `alphas`. Where the solver overflows or stops short, the last solution stands."""
    factors = np.where(np.arange(design.shape[1]) < genes, 1.0, _CLINICAL_PENALTY_FACTOR)
    for count in range(len(alphas), 0, -3):
        model = CoxnetSurvivalAnalysis(
            l1_ratio=_L1_RATIO, alphas=alphas[:count] * factors.mean(), penalty_factor=factors, tol=1e-5
        )
        try:
            weights = model.fit(design, outcome).coef_
        except ArithmeticError:
            continue
        return np.pad(weights, ((0, 0), (0, len(alphas) - weights.shape[1])), mode="edge")
    raise ArithmeticError("Coxnet overflows at every penalty.")


def _coxnet_design(folded: FoldedCohort, genes: GeneMatrix) -> tuple[Floats, float]:
    """The features, and the penalty at which the first gene enters."""
    everyone = np.ones((len(genes.values), 1))
    strongest = np.abs(folded.sets.residuals(0 * everyone, everyone).T @ genes.values).max() / len(everyone)
    return np.hstack([genes.values, _clinical(folded, folded.cohort)]), float(strongest / _L1_RATIO)


def coxnet_terms(folded: FoldedCohort, genes: GeneMatrix) -> Terms:
    """With the penalty that ranks best in the inner folds."""
    (design, strongest), train, count = _coxnet_design(folded, genes), folded.cohort, len(genes.spread)
    alphas = strongest * np.geomspace(0.9, 0.08 if count > train.event.sum() else 0.005, 20)
    best, by_fold = _tune(lambda x, y: _coxnet_path(x, y, count, alphas), design, folded)
    final = _coxnet_path(design, _outcome(train.time, train), count, alphas[: best + 1])[:, -1]
    return _terms(folded, genes, np.c_[by_fold, final])


def coxnet_panel_terms(folded: FoldedCohort, matrix: GeneMatrix, sizes: Sequence[int]) -> list[Terms]:
    """For each size, the weakest penalty on a fine path that keeps that many genes."""
    (design, strongest), train, genes = _coxnet_design(folded, matrix), folded.cohort, len(matrix.spread)
    alphas = strongest * np.geomspace(1, 0.001, 200)

    def path(features: Floats, outcome: Any) -> Floats:
        for count in (45, 70, 110, len(alphas)):  # the weak end is slow, and seldom needed
            weights = _coxnet_path(features, outcome, genes, alphas[:count])
            kept = np.maximum.accumulate(np.count_nonzero(weights[:genes], axis=0))
            if kept[-1] > max(sizes):
                break
        chosen = weights[:, np.minimum(np.searchsorted(kept, sizes, side="right"), count - 1)]
        # At that step one gene too many has only just entered, with a weight near 0.
        chosen[:genes] *= np.argsort(np.argsort(-abs(chosen[:genes]), axis=0), axis=0) < np.array(sizes)
        return chosen

    weights = np.dstack([_fold_weights(path, design, folded), path(design, _outcome(train.time, train))])
    return [_terms(folded, matrix, weights[:, index]) for index in range(len(sizes))]


def coxnet(train: Cohort, seed: int = 0) -> FittedModel:
    design = Design.of(train, seed, standardize=True)
    return design.model("coxnet", coxnet_terms(design.folded, design.genes), selects=True)


def coxnet_panels(train: Cohort, seed: int, sizes: Sequence[int]) -> list[FittedModel]:
    design = Design.of(train, seed, standardize=True)
    panels = coxnet_panel_terms(design.folded, design.genes, sizes)
    return [design.model("coxnet", terms, selects=True) for terms in panels]


def random_survival_forest(train: Cohort, seed: int = 0) -> Baseline:
    """The size of a leaf is tuned, and the curves are calibrated, on out-of-bag scores."""
    given, schema = Design.of(train, seed), InputSchema.learn(train)
    # A split tries the square root of the columns: copies give the clinical ones a fair chance.
    copies = int(np.ceil(np.sqrt(len(train.genes)) / 2))

    # A split costs its patients times their distinct values, which would be quadratic in a large cohort.
    step = None
    if len(train) > _FOREST_EXACT_PATIENTS:
        spread = np.r_[given.features.spread, np.ones(copies * _clinical(given.folded, train).shape[1])]
        step = (np.where(spread > 0, spread, 1) / _FOREST_STEPS).astype(np.float32)

    def design(patients: Patients) -> Floats:
        genes = given.features.transform(schema.match_genes(patients).expression)
        values = np.hstack([genes, np.tile(_clinical(given.folded, patients), copies)])
        return values if step is None else np.round(values / step)

    # A split costs patients times distinct times, so times are coarsened.
    edges = np.unique(np.quantile(train.time[train.event], np.linspace(0, 1, _FOREST_TIMES)))
    features = design(train)
    outcome = Surv.from_arrays(train.event, np.searchsorted(edges, train.time, side="right") + 1)
    settings = {"oob_score": True, "low_memory": True, "warm_start": True, "random_state": seed}
    forests = [
        RandomSurvivalForest(_TUNING_TREES, min_samples_leaf=leaf, **settings).fit(features, outcome)
        for leaf in _LEAF_SIZES
        if leaf == _LEAF_SIZES[0] or leaf <= len(train) / 5
    ]
    forest = forests[_best(np.column_stack([f.oob_prediction_ for f in forests]), train, train.stratum_codes)]
    forest.set_params(n_estimators=_TREES).fit(features, outcome)
    return Baseline.calibrated(
        lambda p: np.log(forest.predict(design(p)) + 1e-6),
        np.log(forest.oob_prediction_ + 1e-6),
        train,
    )
