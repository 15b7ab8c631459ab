"""Cross-validated accuracy on every wide cohort.

    python benchmarks/accuracy.py [auto] [components] [named] [baselines] [torch] [shuffled] [report]

Each part keeps its folds' scores in benchmarks/results, and `report` prints the tables from those.
"""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd
from common import RESULTS, SEED, TCGA, interval, load, show, wide_cohorts

from gsmodels.evaluation.crossval import cross_validate
from gsmodels.evaluation.learners import Learner, network
from gsmodels.evaluation.runner import Runner
from gsmodels.evaluation.splits import make_splits
from gsmodels.fitted.options import FitOptions
from gsmodels.models import AutoRecipe
from gsmodels.scoring.metrics import C_INDEX, INTEGRATED_BRIER, SLOPE
from gsmodels.stats.intervals import Resampling

FOLDS = 5
NAMED = ["gaenet", "gil", "sparse-nmtlr"]
NO_PRIOR = "auto, --prior none"


def variants() -> list[Learner]:
    """`auto` without each of its parts, and with the one that it leaves out."""
    usual = AutoRecipe().components
    changes = {
        "auto without ridge": [name for name in usual if name != "ridge"],
        "auto without strong effects": [name for name in usual if name != "sparse"],
        "auto with a network": [*usual, "network"],
    }
    return [network(FitOptions(settings={"components": kept}), name) for name, kept in changes.items()]


def measure(part: str, models: list[str | Learner], repeats: range, jobs: int | None = None) -> None:
    """Each repeat is a run of its own, so that any two models are scored on the same folds and times."""
    tables = []
    for name in wide_cohorts():
        cohort = load(name)
        splits = make_splits(cohort, FOLDS, repeats.stop, SEED)
        for repeat in repeats:
            chosen = [split for split in splits if split.repeat == repeat]
            options, runner = FitOptions(seed=SEED + repeat), Runner(jobs)
            run = cross_validate(cohort, models, options, baselines="none", splits=chosen, runner=runner)
            print(name, repeat, *run.results.notes(), flush=True)
            tables.append(run.fold_metrics.assign(cohort=name))
    RESULTS.mkdir(exist_ok=True)
    pd.concat(tables).to_csv(RESULTS / f"accuracy-{part}.csv", index=False)


def auto() -> None:
    alone = network(FitOptions(prior="none"), NO_PRIOR)
    measure("auto", ["auto", alone, "ridge-cox", "pancancer", "kaplan-meier"], range(3))


def components() -> None:
    measure("components", [*variants()], range(1))


def named() -> None:
    for name in NAMED:
        measure(name, [name], range(3))


def baselines() -> None:
    measure("baselines", ["coxnet", "survival-svm", "rsf", "ridge", "mtlr", "nmtlr"], range(1))


def torch() -> None:
    from torch_peers import GeneICL, deepsurv

    peers = [Learner("GeneICL", GeneICL, True), Learner("DeepSurv", deepsurv, True)]
    measure("torch", [*peers], range(1), jobs=1)  # PyTorch's seed is global


def shuffled() -> None:
    """The prior's score has no reason to follow shuffled outcomes, so no model should."""
    rng, scores = np.random.default_rng(SEED), []
    for name in wide_cohorts():
        cohort = load(name)
        order = rng.permutation(len(cohort))
        cohort = replace(cohort, time=cohort.time[order], event=cohort.event[order])
        run = cross_validate(cohort, ["auto"], FitOptions(seed=SEED), baselines="none", repeats=1)
        scores.append(run.estimate("auto", C_INDEX).value)
    print("auto's C with shuffled outcomes:", interval(Resampling(0).mean(np.array(scores))))


def over_cohorts(differences: pd.Series) -> str:
    """Cohorts share no patients, so each is one independent observation."""
    return interval(Resampling(0).mean(differences.groupby("cohort").mean().to_numpy()))


def report() -> None:
    scores = pd.concat(map(pd.read_csv, RESULTS.glob("accuracy-*.csv")))
    c, brier, slope = (
        scores.pivot(index=["cohort", "repeat", "fold"], columns="model", values=metric)
        for metric in (C_INDEX, INTEGRATED_BRIER, SLOPE)
    )
    means = c.groupby("cohort").mean()
    rows = [
        {
            "model": name,
            "repeats": c[name].dropna().index.unique("repeat").size,
            "C": means[name].mean(),
            "auto minus this": over_cohorts(c["auto"] - c[name]),
            "auto ahead in": ((c["auto"] - c[name]).groupby("cohort").mean() > 0).sum(),
            "Brier": f"{brier[name].groupby('cohort').mean().mean():.4f}",
            "Brier minus auto's": f"{(brier[name] - brier['auto']).groupby('cohort').mean().mean():+.4f}",
            "median slope": slope[name].groupby("cohort").median().median(),
        }
        for name in means.mean().sort_values(ascending=False).index
    ]
    show(f"Means of {len(means)} cohorts", rows)
    folds, shown = (
        Resampling(1 / FOLDS, FOLDS),
        ["auto", *NAMED, "ridge-cox", "pancancer"],
    )
    table = means[means.columns.intersection(shown)].reindex(columns=shown)
    for other in "ridge-cox", NO_PRIOR:
        by_cohort = (c["auto"] - c[other]).groupby("cohort")
        table[f"auto minus {other}"] = by_cohort.apply(lambda each: interval(folds.mean(each.to_numpy())))
    show("C by cohort", table.reset_index())
    for label, names in {"all": means.index, "TCGA": TCGA, "other": means.index.difference(TCGA)}.items():
        own = c.loc[list(names)]
        gains = {name: over_cohorts(own[name] - own["ridge-cox"]) for name in ("auto", *NAMED) if name in c}
        show(f"C minus ridge-cox's, {label} cohorts", [gains])


if __name__ == "__main__":
    parts = {part.__name__: part for part in (auto, components, named, baselines, torch, shuffled, report)}
    for part in sys.argv[1:] or parts:
        parts[part]()
