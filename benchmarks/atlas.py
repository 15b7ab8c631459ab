"""What the atlas gains, on every cohort with 1,000 genes and 15 events. Its own source is always left out.

    python benchmarks/atlas.py [named] [unnamed] [wrong] [shuffled] [panels] [models] [report]

Each part keeps its scores in benchmarks/results, and `report` prints the tables from those. The parts
`before` and `panels_before` are for an environment with gsmodels 0.2, so newer names are imported late.
"""

import os
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import gsmodels
from gsmodels import FitOptions
from gsmodels.evaluation.splits import Split

RESULTS = Path(__file__).parent / "results"
SEED = 4100  # the atlas was developed on other seeds
FOLDS = 5
PANEL_COHORTS = {
    "tcga-brca": 3,
    "tcga-lgg": 3,
    "tcga-blca": 1,
    "tcga-hnsc": 1,
    "tcga-skcm": 1,
    "breast-nki": 1,
}


def read(name: str) -> "gsmodels.Cohort":
    folder = Path(os.environ["GSMODELS_DATA"], name)
    return gsmodels.read_cohort(next(folder.glob("expression.*")), folder / "clinical.csv")


def cohorts() -> Iterator[tuple[str, "gsmodels.Cohort"]]:
    for path in sorted(Path(os.environ["GSMODELS_DATA"]).glob("*/clinical.csv")):
        if (name := path.parent.name) != "tcga-pancancer" and (cohort := read(name)).event.sum() >= 15:
            yield name, cohort


def cancer_of(name: str) -> str:
    from gsmodels.reference.cancers import cancer_name

    return cancer_name(name.removeprefix("tcga-").split("-")[0])


def folds_of(cohort: "gsmodels.Cohort", count: int, repeat: int) -> np.ndarray:
    order = np.random.default_rng(SEED + repeat).permutation(len(cohort))
    return np.argsort(order[np.argsort(cohort.event[order], kind="stable")]) % count


def cross_validated(
    cohort: "gsmodels.Cohort", models: list[str], options: FitOptions, folds: int, repeats: int
):
    """On folds of our own, which are the same in every version."""
    splits = [
        Split(repeat, fold, np.flatnonzero(drawn != fold), np.flatnonzero(drawn == fold))
        for repeat in range(repeats)
        for drawn in [folds_of(cohort, folds, repeat)]
        for fold in range(folds)
    ]
    return gsmodels.cross_validate(cohort, models, options, baselines="none", splits=splits)


def keep(part: str, rows: list[dict[str, object]]) -> None:
    RESULTS.mkdir(exist_ok=True)
    pd.DataFrame(rows).to_csv(RESULTS / f"atlas-{part}.csv", index=False)


def measure(
    part: str, models: list[str], options: Callable[[str], FitOptions], shuffle: bool = False
) -> None:
    rows = []
    for name, cohort in cohorts():
        if shuffle:
            order = np.random.default_rng(SEED).permutation(len(cohort))
            cohort = replace(cohort, time=cohort.time[order], event=cohort.event[order])
        run = cross_validated(
            cohort, models, options(name), FOLDS, 2 if len(cohort) < 150 and not shuffle else 1
        )
        scores = run.fold_metrics.groupby("model")["c_index"].mean()
        rows += [{"cohort": name, "model": f"{model}, {part}", "C": scores[model]} for model in models]
        keep(part, rows)


def before() -> None:
    measure("0.2", ["auto", "ridge-cox"], lambda _: FitOptions(seed=SEED))


def named() -> None:
    measure("named", ["auto"], lambda name: FitOptions(seed=SEED, cancer=cancer_of(name)))


def unnamed() -> None:
    """Barcodes would give the name, so every cohort is called a cancer that has no source."""
    measure("unnamed", ["auto"], lambda _: FitOptions(seed=SEED, cancer="thymus"))


def wrong() -> None:
    rng, common = (
        np.random.default_rng(SEED),
        {"bladder", "breast", "colorectal", "glioma", "kidney", "lung", "ovary"},
    )
    measure(
        "wrong",
        ["auto"],
        lambda name: FitOptions(seed=SEED, cancer=rng.choice(sorted(common - {cancer_of(name)}))),
    )


def shuffled() -> None:
    measure("shuffled", ["auto"], lambda name: FitOptions(seed=SEED, cancer=cancer_of(name)), shuffle=True)


def _panels(part: str, options: Callable[[str], dict[str, str]]) -> None:
    """Each half of a cohort chooses 20 genes, and is scored on the other half."""
    rows = []
    for name, repeats in PANEL_COHORTS.items():
        run = cross_validated(
            read(name), ["auto"], FitOptions(seed=SEED, panel_size=20, **options(name)), 2, repeats
        )
        genes = [set(fold.genes) for fold in run.results.held_out["auto"]]
        overlap = np.mean([len(a & b) / len(a | b) for a, b in zip(genes[::2], genes[1::2], strict=True)])
        rows.append({"cohort": name, "C": run.fold_metrics["c_index"].mean(), "overlap": overlap})
        keep(part, rows)


def panels_before() -> None:
    _panels("panels-0.2", lambda _: {})


def panels() -> None:
    _panels("panels", lambda name: {"cancer": cancer_of(name)})


def models() -> None:
    """Each cohort ranked without its outcomes, with bootstrap intervals."""
    from gsmodels.stats.concordance import harrell_c

    rows, rng, pancancer = [], np.random.default_rng(SEED), gsmodels.load("pancancer")
    for name, cohort in cohorts():
        outcomes = cohort.time, cohort.event
        general = pancancer.predict(cohort, harmonize=True).risk
        try:
            risk = gsmodels.load(model := f"{cancer_of(name)}-atlas").predict(cohort, harmonize=True).risk
        except gsmodels.InputError:  # the cancer has no other source
            model, risk = "pancancer", general
        draws = rng.integers(len(cohort), size=(200, len(cohort)))
        low, high = np.quantile(
            [harrell_c(*(x[draw] for x in (*outcomes, risk))) for draw in draws], [0.025, 0.975]
        )
        sizes = {"model": model, "cohort": name, "patients": len(cohort), "events": cohort.event.sum()}
        scores = {"C": harrell_c(*outcomes, risk), "low": low, "high": high}
        rows.append(sizes | scores | {"pancancer": harrell_c(*outcomes, general)})
        keep("models", rows)


def report() -> None:
    from common import interval, show

    from gsmodels.stats.intervals import Resampling

    def kept(part: str) -> pd.DataFrame:
        return pd.read_csv(RESULTS / f"atlas-{part}.csv")

    parts = [
        part
        for part in ("0.2", "named", "unnamed", "wrong", "shuffled")
        if (RESULTS / f"atlas-{part}.csv").exists()
    ]
    c = pd.concat(map(kept, parts)).pivot(index="cohort", columns="model", values="C")
    rows = [
        {"model": model, "cohorts": c[model].count(), "C": c[model].mean()}
        | {
            f"minus {other}": interval(Resampling(0).mean((c[model] - c[other]).dropna().to_numpy()))
            for other in ("auto, 0.2", "ridge-cox, 0.2", "auto, unnamed")
            if other in c and other != model
        }
        for model in c
    ]
    show("Mean C", rows)
    alone = kept("models").assign(ridge=lambda table: c["ridge-cox, 0.2"].reindex(table["cohort"]).to_numpy())
    show("Without outcomes", alone.sort_values(["model", "cohort"]), digits=2)
    show("Their means", alone.groupby(alone["model"] != "pancancer")[["C", "pancancer", "ridge"]].mean())
    show("Panels", kept("panels").merge(kept("panels-0.2"), on="cohort", suffixes=("", ", 0.2")))


if __name__ == "__main__":
    parts = (before, named, unnamed, wrong, shuffled, panels_before, panels, models, report)
    for part in sys.argv[1:]:
        {each.__name__: each for each in parts}[part]()
