"""What the benchmarks share. Real cohorts come from the folder that GSMODELS_DATA names."""

import os
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gsmodels.calibration.prediction import Predictor
from gsmodels.data.cohort import Cohort
from gsmodels.readers.read import read_cohort
from gsmodels.stats.concordance import harrell_c
from gsmodels.stats.intervals import Estimate

RESULTS = Path(__file__).parent / "results"
COMMAND = Path(sys.executable).with_name("gsmodels")
PAN_CANCER = "tcga-pancancer"
TCGA = ("tcga-lgg", "tcga-blca", "tcga-brca", "tcga-hnsc", "tcga-skcm")
NARROW = (PAN_CANCER, "tcga-ov")  # under 2,000 genes
# The defaults were developed on other seeds.
SEED = 2027


def files(name: str) -> tuple[Path, Path]:
    if "GSMODELS_DATA" not in os.environ:
        sys.exit("Set GSMODELS_DATA to the folder of cohorts that docs/benchmarks.md describes.")
    folder = Path(os.environ["GSMODELS_DATA"], name)
    return next(folder.glob("expression.*")), folder / "clinical.csv"


@cache
def load(name: str, covariates: tuple[str, ...] = ()) -> Cohort:
    """A cohort by its folder, or one cancer type of the pan-cancer cohort by its code, such as `BRCA`."""
    if not name.isupper():
        return read_cohort(
            *files(name), covariates=covariates, strata="cancer_type" if name == PAN_CANCER else None
        )
    everyone = load(PAN_CANCER, covariates)
    return replace(everyone.take(np.flatnonzero(everyone.strata == name)), strata=None)


def wide_cohorts() -> list[str]:
    folders = files(TCGA[0])[1].parents[1].glob("*/clinical.csv")
    return sorted(path.parent.name for path in folders if path.parent.name not in NARROW)


def cancer_types(fewest_deaths: int = 60) -> list[str]:
    cohort = load(PAN_CANCER)
    deaths = pd.Series(cohort.event).groupby(cohort.strata).sum()
    return deaths.index[deaths >= fewest_deaths].tolist()


def concordance(model: Predictor, test: Cohort) -> float:
    return harrell_c(test.time, test.event, model.predict(test, []).risk, test.stratum_codes)


def divide(cohort: Cohort, first: int, seed: int) -> tuple[Cohort, Cohort]:
    """`first` patients at random, and the rest."""
    order = np.random.default_rng(seed).permutation(len(cohort))
    return cohort.take(order[:first]), cohort.take(order[first:])


def timed(call: Callable[[], Any]) -> tuple[float, Any]:
    started = time.perf_counter()
    result = call()
    return time.perf_counter() - started, result


def interval(estimate: Estimate) -> str:
    return f"{estimate.value:+.3f} ({estimate.low:+.3f} to {estimate.high:+.3f})"


def show(title: str, rows: pd.DataFrame | Sequence[dict[str, object]], digits: int = 3) -> None:
    """Print a Markdown table."""
    table = pd.DataFrame(rows).map(
        lambda cell: f"{cell:.{digits}f}" if isinstance(cell, float) else str(cell)
    )
    lines = [table.columns, ["---"] * table.shape[1], *table.to_numpy()]
    print(f"\n{title}\n", *(f"| {' | '.join(map(str, line))} |" for line in lines), sep="\n", flush=True)
