"""Interval coverage and interactions, on cohorts whose truth is known."""

import numpy as np
import pandas as pd
from common import SEED, concordance, show

import gsmodels
from gsmodels.baselines.cox import ridge_cox
from gsmodels.training.fit import train_panels

TRAINING, NEW, GROUP = 300, 4000, 200
TIMES = np.array([365.0, 1000, 2000])
COHORTS = {
    "no signal": {"effect": 0.0},
    "5 strong genes": {},
    "40 weak genes": {"planted": 40, "effect": 0.15},
    "blocks of 10": {"planted": 10, "effect": 0.3, "block_size": 10},
    "an interaction": {"planted": 2, "interaction": 1.0},
    "an interaction of blocks": {"planted": 2, "interaction": 1.0, "block_size": 10},
}
VARIANTS = {
    "without ridge": ["sparse"],
    "without strong effects": ["ridge"],
    "with a network": ["ridge", "network", "sparse"],
}


def one_run(keywords: dict[str, float], seed: int) -> dict[str, float]:
    truth = gsmodels.simulate(TRAINING + NEW, 200, seed=seed, **keywords)
    train, new = (
        truth.cohort.take(np.arange(TRAINING)),
        truth.cohort.take(np.arange(TRAINING, TRAINING + NEW)),
    )
    model = gsmodels.fit(train, gsmodels.FitOptions(seed=seed))
    prediction = model.predict(new, TIMES)
    # The true survival of patients with a score is the mean over the new patients whose scores are closest.
    groups = np.argsort(prediction.risk).reshape(-1, GROUP)
    actual, middle = truth.survival(TIMES)[TRAINING:][groups].mean(axis=1), groups[:, GROUP // 2]
    low, high = prediction.low[middle], prediction.high[middle]
    return {
        "coverage": ((low <= actual) & (actual <= high))[np.isfinite(low)].mean(),
        "width": np.nanmean(high - low),
        "auto's C": concordance(model, new),
        **{
            name: concordance(
                train_panels(
                    train,
                    gsmodels.FitOptions(seed=seed, settings={"components": kept}),
                    [None],
                    held_out=True,
                )[0],
                new,
            )
            for name, kept in VARIANTS.items()
        },
        "ridge-cox's C": concordance(ridge_cox(train, seed), new),
    }


def main() -> None:
    runs = [
        {"cohort": name, **one_run(keywords, 100 * SEED + run)}
        for name, keywords in COHORTS.items()
        for run in range(20)
    ]
    means = pd.DataFrame(runs).groupby("cohort", sort=False).mean()
    means.loc["mean"] = means.mean()
    show("90% intervals, and the C-index on new patients", means.reset_index())


if __name__ == "__main__":
    main()
