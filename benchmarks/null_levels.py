"""How often each p-value is under 0.05, and each interval misses, where the truth is known.

    python benchmarks/null_levels.py [--runs 1000] [SETTING ...]

The product's own scoring code runs on simulated patients. The learner is a closed form, so that 1,000 runs
take little time; the settings named `ridge` repeat two of them with ridge-cox, for a fifth of the runs.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from types import SimpleNamespace

import numpy as np
import pandas as pd
from scipy import special

from gsmodels.arrays import Floats, Ints
from gsmodels.baselines.cox import ridge_cox
from gsmodels.calibration.curves import calibrate
from gsmodels.calibration.prediction import RISK_GROUPS, Prediction, Predictor
from gsmodels.data.cohort import Cohort, Patients
from gsmodels.errors import InputError
from gsmodels.evaluation.external import whole_cohort
from gsmodels.evaluation.random_sets import RandomSets, first_components
from gsmodels.evaluation.recalibrated import recalibrated
from gsmodels.evaluation.splits import holdout_splits, make_splits
from gsmodels.genes.coexpression import coexpression
from gsmodels.genes.pathways import GeneAssociations, pathway_table
from gsmodels.genes.table import own_hazard_ratios
from gsmodels.preprocessing.folds import assign_folds
from gsmodels.reference.gene_sets import GeneSet
from gsmodels.registry import NULL_MODEL
from gsmodels.scoring.factors import Factors
from gsmodels.scoring.heldout import HeldOut
from gsmodels.scoring.pooled import PooledScores
from gsmodels.scoring.records import Results, Role, Split
from gsmodels.scoring.scores import Scores
from gsmodels.scoring.timeline import Timeline
from gsmodels.stats.groups import Groups
from gsmodels.stats.risk_sets import RiskSets

GENES = np.array([f"gene{number}" for number in range(20)], dtype=object)
TIMELINE = Timeline(np.array([1.0]), np.array([1.0]), np.linspace(0, 1, 5))
Errors = Iterator[
    tuple[str, float]
]  # 1 for a false rejection or a miss, 0 for none, NaN if nothing is reported
Fit = Callable[[Cohort, Ints], Predictor]  # to some of a cohort's rows


@dataclass(frozen=True)
class World:
    """Exponential survival, which only the first gene can change, and uniform censoring.

    Attributes:
        samples: the most of one patient. They share their outcome and most of their expression.
        step: follow-up is rounded up to multiples of this.
        effect: the first gene's log hazard ratio.
    """

    patients: int = 100
    hazard: float = 0.6
    samples: int = 1
    strata: int = 1
    step: float = 1e-9
    effect: float = 0.0

    def hazards(self, patients: Patients) -> Floats:
        return self.hazard * np.exp(self.effect * patients.expression[:, 0]) / 1.3**patients.stratum_codes

    def survival(self, patients: Patients, times: Floats) -> Floats:
        return np.exp(-np.outer(self.hazards(patients), times // self.step * self.step))

    def draw(self, rng: np.random.Generator) -> Cohort:
        """With an age that follows the first gene, and a grade with a rare value."""
        count = self.patients
        patient = np.arange(count).repeat(rng.integers(1, self.samples + 1, count))
        genes = rng.normal(size=(count, len(GENES)))[patient]
        if self.samples > 1:
            genes = 0.8**0.5 * genes + 0.2**0.5 * rng.normal(size=genes.shape)
        age = (60 + 9 * rng.normal(size=count))[patient] + 4 * genes[:, 0]
        grade = rng.choice(np.array(["I", "II", "III"], dtype=object), count, p=[0.55, 0.4, 0.05])[patient]
        patients = Patients(
            samples=np.arange(len(patient)).astype(str).astype(object),
            genes=GENES,
            expression=genes.astype(np.float32),
            covariates=pd.DataFrame({"age": age, "grade": grade}),
            strata=pd.Series((patient % self.strata).astype(str), name="site") if self.strata > 1 else None,
        )
        death, censoring = (
            np.ceil(times / self.step) * self.step
            for times in (
                rng.exponential(size=count)[patient] / self.hazards(patients),
                rng.uniform(0, 3, count)[patient],
            )
        )
        groups = patient if self.samples > 1 else None
        return Cohort(
            **vars(patients), time=np.minimum(death, censoring), event=death <= censoring, groups=groups
        )


@dataclass(frozen=True)
class Linear:
    """A score with a known deviation, and proportional hazards about one hazard."""

    weights: Floats
    hazard: float

    def predict(self, patients: Patients, times: Floats) -> Prediction:
        risk = patients.expression @ self.weights
        survival = np.exp(-np.outer(self.hazard * np.exp(risk), times))
        third = np.digitize(risk, np.array([-0.43, 0.43]) * np.linalg.norm(self.weights))
        return Prediction(patients.samples, risk, np.array(RISK_GROUPS)[third], times, *[survival] * 3)


def closed_form(cohort: Cohort, rows: Ints, genes: slice = slice(None)) -> Linear:
    """One step of ridge Cox from zero."""
    time, event, everyone, weights = (
        cohort.time[rows],
        cohort.event[rows],
        np.ones((len(rows), 1)),
        np.zeros(len(GENES)),
    )
    residuals = RiskSets(time, event, cohort.stratum_codes[rows]).residuals(0 * everyone, everyone)[:, 0]
    weights[genes] = residuals @ cohort.expression[rows, genes] / (event.sum() + 100)
    return Linear(weights, (event.sum() + 0.5) / time.sum())


def ridge(cohort: Cohort, rows: Ints) -> Predictor:
    return ridge_cox(replace(cohort.take(rows), covariates=pd.DataFrame()))


RIVAL = partial(closed_form, genes=slice(1, 3))  # few genes give the least normal scores


@cache
def population(world: World, patients: int) -> Cohort:
    """New patients, whose genes have means of exactly 0."""
    drawn = replace(world, patients=patients, samples=1).draw(np.random.default_rng(0))
    if not world.effect:
        drawn.expression[patients // 2 :] = -drawn.expression[: patients // 2]
    return drawn


def scores_of(cohort: Cohort, splits: list[Split], models: dict[str, list[Predictor]]) -> Scores:
    def held(model: Predictor, rows: Ints) -> HeldOut:
        found = model.predict(cohort, TIMELINE.grid)
        groups = (found.risk_group[rows, None] == np.array(RISK_GROUPS)).argmax(axis=1)
        return HeldOut(found.risk[rows], groups, found.survival[rows])

    held_out = {
        name: list(map(held, each, (split.test for split in splits))) for name, each in models.items()
    }
    return Scores(cohort, splits, TIMELINE, Results(held_out))


def true_scores(world: World, models: list[Predictor]) -> dict[str, float]:
    """What these fitted models would score, on average, on endless new patients."""
    patients = population(world, 20_000 if world.effect else 400)
    truth = world.survival(patients, TIMELINE.grid)
    predicted = np.array([model.predict(patients, TIMELINE.grid).survival for model in models])
    brier = ((predicted - truth) ** 2 + truth * (1 - truth)).mean(axis=(0, 1))
    found = {"brier_1": brier[-1], "integrated_brier": np.trapezoid(brier, TIMELINE.grid)}
    found |= {"calibration_gap_1": (predicted - truth)[..., -1].mean(), "calibration_slope": 0}
    return found | dict.fromkeys(["c_index", "uno_c_index", "auc_1"], 0.5)


@cache
def fixed_models(world: World) -> tuple[dict[str, list[Predictor]], dict[str, dict[str, float]]]:
    """Two models that were fitted elsewhere, and their true scores."""
    first, second = np.eye(len(GENES))[:2]
    models = {
        "model": [Linear(0.6 * first, world.hazard)],
        "rival": [Linear(0.3 * (first + second), world.hazard)],
    }
    truths = {name: true_scores(world, each) for name, each in models.items()}
    if world.effect:
        everyone = population(world, 100_000)
        for name, found in scores_of(everyone, whole_cohort(everyone), models).scores.items():
            truths[name] |= found[["c_index", "uno_c_index", "auc_1", "calibration_slope"]].iloc[0].to_dict()
    return models, truths


def missed(low: float, high: float, truth: float) -> float:
    return float(not low <= truth <= high) if np.isfinite(low) and np.isfinite(high) else np.nan


def rejected(p: float) -> float:
    return float(p < 0.05) if np.isfinite(p) else np.nan


def records(table: pd.DataFrame, column: str, values: list[str]) -> list[SimpleNamespace]:
    rows = (dict(zip(table.columns.tolist(), row, strict=True)) for row in table.to_numpy())
    return [SimpleNamespace(**row) for row in rows if row[column] in values]


def errors_of(world: World, scores: Scores, truths: dict[str, dict[str, float]]) -> Errors:
    """Of everything that is reported of one cohort."""
    truth, cohort = truths["model"], scores.cohort
    for metric in "c_index", "integrated_brier":
        found = scores.difference("model", "rival", metric)
        yield (
            f"difference in {metric}",
            missed(found.low, found.high, truth[metric] - truths["rival"][metric]),
        )
    for metric, value in truth.items():
        yield metric, missed(*scores.estimate("model", metric)[1:3], value)
    if world.strata > 1:
        yield "c_index of a stratum or subgroup", missed(*scores.estimate("model", "c_index[0]")[1:3], 0.5)

    alone = Results({"model": scores.results.held_out["model"]})
    rows = replace(
        scores, results=alone, factors=Factors.of(cohort, ["age", "grade"], ["grade"])
    ).hazard_ratios
    ratio = np.exp(world.effect * cohort.expression[:, 0].std(ddof=1))
    for row in records(rows, "subgroup", ["all", "grade=II"]):
        kind = "adjusted " * row.adjusted
        if row.subgroup == "all":
            yield f"{kind}hazard ratio", missed(row.low, row.high, ratio)
            yield f"{kind}proportional hazards", rejected(row.p_proportional_hazards)
        else:
            yield f"{kind}hazard ratio in a subgroup", missed(row.low, row.high, ratio)
            yield f"{kind}interaction", rejected(row.p_interaction)
            if not row.adjusted:
                yield "c_index of a stratum or subgroup", missed(row.c_low, row.c_high, truth["c_index"])
        if row.subgroup == "all" and row.adjusted and not world.effect:
            yield "likelihood ratio", rejected(row.p_likelihood_ratio)
            yield "c_added", missed(row.c_added_low, row.c_added_high, 0)
    if not world.effect:
        contrast = scores.group_contrast("model")
        yield "hazard ratio of the risk groups", rejected(contrast["hazard_ratio"].p)
        yield "log-rank", rejected(contrast["log_rank_chi2"].p)
        tested, _, groups, _ = scores.pooled("model")
        if len(high := tested[groups == len(RISK_GROUPS) - 1]):
            survival = world.survival(cohort, TIMELINE.times)[high].mean()
            yield "Kaplan-Meier band", missed(*np.ravel(scores.band(high, TIMELINE.times)), survival)


def another_cohort(world: World, rng: np.random.Generator) -> Errors:
    cohort, (models, truths) = world.draw(rng), fixed_models(world)
    yield from errors_of(world, scores_of(cohort, whole_cohort(cohort), models), truths)


def resampled(
    world: World,
    rng: np.random.Generator,
    fit: Fit = closed_form,
    split: Callable[..., list[Split]] = make_splits,
) -> Errors:
    splits = split(cohort := world.draw(rng), seed=int(rng.integers(2**30)))
    learners = {"model": fit, "rival": RIVAL}
    models = {name: [learner(cohort, one.train) for one in splits] for name, learner in learners.items()}
    truths = {name: true_scores(world, each) for name, each in models.items()}
    yield from errors_of(world, scores_of(cohort, splits, models), truths)


def paper(rng: np.random.Generator) -> Errors:
    """The papers' protocols report C-indices and their differences over random splits."""
    cohort = World().draw(rng)
    splits = holdout_splits(cohort, 5, 10, int(rng.integers(2**30)))
    models = {
        name: [fit(cohort, one.train) for one in splits]
        for name, fit in (("model", closed_form), ("rival", RIVAL))
    }
    scores = scores_of(cohort, splits, models)
    yield "c_index", missed(*scores.estimate("model", "c_index")[1:3], 0.5)
    yield "difference in c_index", rejected(scores.difference("model", "rival", "c_index").p)


def recalibration(rng: np.random.Generator) -> Errors:
    """Refitted to noise, a model's curves are no better than one curve for all, and may be worse."""
    cohort = World().draw(rng)
    scores = scores_of(cohort, whole_cohort(cohort), {"model": [Linear(np.eye(len(GENES))[0], 2)]})
    after = recalibrated(replace(scores, results=replace(scores.results, roles={"model": Role(False, "")})))
    yield "calibration_slope", missed(*after.estimate("model", "calibration_slope")[1:3], 0)
    found = after.difference("model", NULL_MODEL, "integrated_brier")
    yield "difference in integrated_brier", missed(found.low, found.high, max(found.value, 0))


def pooled_errors(
    cohorts: list[Cohort], models: list[dict[str, list[Predictor]]], *, left_out: bool
) -> Errors:
    each = {
        str(number): replace(scores_of(cohort, whole_cohort(cohort), own), name=str(number))
        for number, (cohort, own) in enumerate(zip(cohorts, models, strict=True))
    }
    pooled = PooledScores(each, left_out)
    rows = pooled.hazard_ratios
    for row in records(rows, "cohort", ["pooled"]):
        yield "pooled hazard ratio", rejected(row.p)
        yield "Hartung and Knapp's interval", missed(row.hartung_knapp_low, row.hartung_knapp_high, 1)
        yield "heterogeneity", rejected(row.p_heterogeneity)
        yield "pooled c_index", missed(row.c_low, row.c_high, 0.5)
    yield "pooled difference in c_index", rejected(pooled.difference("model", "rival").p)


def several_cohorts(worlds: list[World], rng: np.random.Generator) -> Errors:
    cohorts = [world.draw(rng) for world in worlds]
    yield from pooled_errors(cohorts, [fixed_models(World())[0]] * len(cohorts), left_out=False)


def unlike_cohorts(rng: np.random.Generator) -> Errors:
    """Three cohorts' effects are drawn about 0, so only the mean over all such cohorts is null."""
    found = several_cohorts([World(effect=effect) for effect in rng.normal(0, 0.2, 3)], rng)
    yield next(error for error in found if "Hartung" in error[0])


def left_out(sizes: list[int], rng: np.random.Generator, fit: Fit = closed_form) -> Errors:
    everyone = World(sum(sizes)).draw(rng)
    labels: Ints = np.arange(len(sizes)).repeat(sizes)
    cohorts = [everyone.take(np.flatnonzero(labels == label)) for label in range(len(sizes))]
    trains = [np.flatnonzero(labels != label) for label in range(len(sizes))]
    yield from pooled_errors(
        cohorts, [{"model": [fit(everyone, t)], "rival": [RIVAL(everyone, t)]} for t in trains], left_out=True
    )


def of_genes(world: World, rng: np.random.Generator, *, skewed: bool = False) -> Errors:
    """Five genes, of which the last four are correlated."""
    cohort = world.draw(rng)
    values = cohort.expression[:, :5].copy()
    values[:, 1:] = 0.7 * (values[:, 1:] + cohort.expression[:, [5]])
    values = np.log1p(np.exp(2 * values - 2)) if skewed else values + 8
    cohort = replace(cohort, genes=GENES[:5], expression=values)
    sets = RiskSets(cohort.time, cohort.event, cohort.stratum_codes)
    yield (
        "a gene's own hazard ratio",
        missed(*own_hazard_ratios(values, sets, Groups(cohort.groups)).iloc[0, 1:], 1),
    )
    pathways = pathway_table(GeneAssociations.learn(cohort, values), [GeneSet("set", "", tuple(GENES[1:5]))])
    yield "pathway", rejected(pathways["p"].item())
    with suppress(InputError):  # too few patients with a poor prognosis
        pairs = coexpression(cohort, GENES[:3]).set_index(["gene_a", "gene_b"])
        yield "co-expression", rejected(pairs.loc[tuple(GENES[:2]), "p_poor"])
        yield "difference in co-expression", rejected(pairs.loc[tuple(GENES[1:3]), "p_difference"])


def random_genes(rng: np.random.Generator) -> Errors:
    """The panel is given what the random sets have: its better direction."""
    cohort = World(40, strata=2, step=0.5).draw(rng)
    sets, risk = (
        RandomSets.of(cohort, cohort.expression, 0),
        first_components(cohort.expression.T[None, :4])[0],
    )
    yield "random gene sets", rejected(min(sets.compare(sign * risk, 4)["p"] for sign in (1, -1)))


def of_curves(world: World, rng: np.random.Generator) -> Errors:
    """A fit's 90% interval for one new patient, against the survival among patients with that score."""
    cohort, times = world.draw(rng), TIMELINE.times
    folds, everyone = assign_folds(cohort, 5, 0), np.arange(len(cohort))
    weights = np.array([closed_form(cohort, everyone[folds != fold]).weights for fold in range(6)])
    scores = (cohort.expression - cohort.expression.mean(axis=0)) @ weights.T
    outcomes = cohort.time, cohort.event, cohort.stratum_codes
    calibration = calibrate(scores[everyone, folds], *outcomes, intervals=True, groups=Groups(cohort.groups))
    final, new = weights[-1] / np.linalg.norm(weights[-1]), rng.normal(size=len(GENES))
    score = (new - cohort.expression.mean(axis=0)) @ weights[-1]
    found = calibration.predict(GENES[:1], np.array([score]), np.zeros(1, int), times)
    first_gene = final[0] * (final @ new) + np.sqrt(1 - final[0] ** 2) * special.ndtri(
        np.arange(0.005, 1, 0.01)
    )
    truth = np.exp(-world.hazard * np.exp(world.effect * first_gene) * times).mean()
    yield "predicted survival (90%)", missed(found.low.item(), found.high.item(), truth)


WORLDS = {
    "plain": World(),
    "groups": World(60, samples=4),
    "strata": World(strata=4),
    "ties": World(step=0.5),
    "few events": World(80, hazard=0.12),
    "40 patients": World(40),
    "signal": World(effect=0.6),
}
Setting = Callable[[np.random.Generator], Errors]
SETTINGS: dict[str, Setting] = {name: partial(another_cohort, world) for name, world in WORLDS.items()} | {
    "folds": partial(resampled, World()),
    "folds, groups": partial(resampled, World(60, samples=4), split=partial(make_splits, repeats=1)),
    "folds, few events": partial(resampled, WORLDS["few events"], split=partial(make_splits, repeats=1)),
    "random splits": paper,
    "folds, ridge": partial(resampled, World(), fit=ridge),
    "recalibrated": recalibration,
    "pooled": partial(several_cohorts, [WORLDS[name] for name in ("groups", "few events", "40 patients")]),
    "unlike cohorts": unlike_cohorts,
    "2 left out": partial(left_out, [100, 100]),
    "3 left out": partial(left_out, [120, 60, 40]),
    "2 left out, ridge": partial(left_out, [100, 100], fit=ridge),
    "genes": partial(of_genes, World()),
    "genes, groups": partial(of_genes, WORLDS["groups"]),
    "genes, strata and ties": partial(of_genes, World(strata=4, step=0.5)),
    "genes, few events": partial(of_genes, WORLDS["few events"]),
    "genes, skewed": partial(of_genes, World(), skewed=True),
    "random sets": random_genes,
    "curves": partial(of_curves, World()),
    "curves, groups": partial(of_curves, World(60, samples=4, effect=0.6)),
    "curves, strata and ties": partial(of_curves, World(strata=4, step=0.5, effect=0.6)),
    "curves, few events": partial(of_curves, World(80, hazard=0.12, effect=0.6)),
}


def errors(setting: str, runs: int) -> pd.DataFrame:
    """One row a run, and one column a p-value or interval."""
    seeds = np.random.SeedSequence([2027, *setting.encode()]).spawn(runs)
    return pd.DataFrame([dict(SETTINGS[setting](np.random.default_rng(seed))) for seed in seeds])


def main() -> None:
    from common import show

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("settings", nargs="*", default=list(SETTINGS))
    parser.add_argument("--runs", type=int, default=1000)
    arguments, columns = parser.parse_args(), {}
    for setting in arguments.settings:
        started, found = (
            time.process_time(),
            errors(setting, arguments.runs // (5 if "ridge" in setting else 1)),
        )
        columns[setting] = pd.Series(
            {
                name: f"{100 * column.mean():.1f}"
                + f" ({column.count()})" * bool(column.count() < 0.9 * len(found))
                for name, column in found.items()
            }
        )
        print(f"{setting}, {time.process_time() - started:.0f} s:", columns[setting].to_dict(), flush=True)
    table = pd.DataFrame(columns).fillna("").rename_axis("").reset_index()
    show("False rejections or misses, in % of the runs that report one (their number, if many don't)", table)


if __name__ == "__main__":
    main()
