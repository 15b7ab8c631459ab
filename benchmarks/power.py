"""What allowing for groups, folds and shared training costs, where one gene has a real effect.

    python benchmarks/power.py

Each estimate is tested twice: as gsmodels does, and as if all its patients and cohorts were independent,
which is not valid.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from common import SEED, show
from null_levels import World, closed_form, fixed_models, scores_of

from gsmodels.evaluation.external import whole_cohort
from gsmodels.evaluation.splits import make_splits
from gsmodels.scoring.pooled import PooledScores
from gsmodels.stats.intervals import Z95

RUNS = 200


def found(rng: np.random.Generator) -> dict[tuple[str, str], bool]:
    cohort, results = World(60, samples=4, effect=0.5).draw(rng), {}
    for kind, given in ("valid", cohort), ("naive", replace(cohort, groups=None)):
        row = scores_of(
            given, whole_cohort(given), {"model": fixed_models(World())[0]["model"]}
        ).hazard_ratios
        results["60 patients, 1 to 4 samples each", kind] = row["low"].item() > 1

    splits = make_splits(cohort := World(300, effect=0.4).draw(rng))
    scores = scores_of(cohort, splits, {"model": [closed_form(cohort, one.train) for one in splits]})
    row, name = scores.hazard_ratios.iloc[0], "300 patients, cross-validated"
    results[name, "valid"] = row["low"] > 1
    results[name, "naive"] = (
        np.log(row["hr"]) > Z95 * row["se"] / scores.tested.resampling.inflation(3) ** 0.5
    )

    halves = np.split(np.arange(300), 2)
    each = {
        str(number): scores_of(part, whole_cohort(part), {"model": [closed_form(cohort, halves[1 - number])]})
        for number, part in enumerate(map(cohort.take, halves))
    }
    for kind in "valid", "naive":
        pooled = PooledScores(each, left_out=kind == "valid").hazard_ratios
        results["2 cohorts of 150, left out in turn", kind] = pooled["low"].iloc[-1] > 1
    return results


if __name__ == "__main__":
    rng = np.random.default_rng(SEED)
    shares = pd.concat([pd.Series(found(rng)) for _ in range(RUNS)], axis=1).mean(axis=1)
    show(f"Share of {RUNS} runs with a hazard ratio clearly above 1", shares.unstack().reset_index(), 2)
