"""Borrowing across cancer types, and carrying a model to another platform.

python benchmarks/transfer.py types|platform
"""

import sys
import tempfile
from dataclasses import replace

import numpy as np
import pandas as pd
from common import PAN_CANCER, SEED, cancer_types, concordance, divide, interval, load, show
from lifelines import KaplanMeierFitter

import gsmodels
from gsmodels import FitOptions
from gsmodels.baselines.cox import ridge_cox
from gsmodels.data.cohort import Cohort
from gsmodels.evaluation.splits import make_splits
from gsmodels.preprocessing.source import Source
from gsmodels.stats.intervals import Resampling
from gsmodels.training.fit import train_panels

DRAWS = {50: 3, 100: 5, 200: 3}
TWO_YEARS = 730


def source_of(cohort: Cohort) -> Source:
    with tempfile.TemporaryDirectory() as folder:
        gsmodels.fit(cohort, FitOptions(seed=SEED, prior="none")).save(folder)
        return gsmodels.read_source(folder)


def types() -> None:
    """Each type borrows from all the others, without the prior. The unrelated source has shuffled genes."""
    everyone, rng, rows = load(PAN_CANCER), np.random.default_rng(SEED), []
    for name in cancer_types():
        source, cohort = source_of(everyone.take(np.flatnonzero(everyone.strata != name))), load(name)
        for size, draws in DRAWS.items():
            for draw in range(draws if len(cohort) >= size + 40 else 0):
                train, test = divide(cohort, size, SEED + draw)
                if train.event.sum() < 5:
                    continue
                unrelated = replace(source, effects=rng.permutation(source.effects))
                sources = {"alone": None, "related": source, "unrelated": unrelated}
                fits = {
                    key: train_panels(
                        train, FitOptions(source=lender, seed=draw, prior="none"), [None], held_out=True
                    )[0]
                    for key, lender in sources.items()
                }
                rows.append(
                    {"type": name, "patients": size}
                    | {key: concordance(fit, test) for key, fit in fits.items()}
                )
    by_type = pd.DataFrame(rows).groupby(["patients", "type"]).mean()
    show("C-index at 100 patients", by_type.loc[100].reset_index())
    summary = [
        {"patients": size, "types": len(own), "alone": own["alone"].mean()}
        | {
            key: interval(Resampling(0).mean((own[key] - own["alone"]).to_numpy()))
            for key in ("related", "unrelated")
        }
        for size, own in by_type.groupby("patients")
    ]
    show("Gain from borrowing", summary)


def platform() -> None:
    source, target, rows = load("tcga-lgg"), load("glioma-freije"), []
    print(f"ridge-cox: C {concordance(ridge_cox(source, SEED), target):.3f}")
    for normalize in ("none", "rank"):
        options = FitOptions(seed=SEED, normalize=normalize)
        model, errors, shown, ranked = gsmodels.fit(source, options), [], [], []
        for split in range(20):
            local, new = divide(target, len(target) // 2, SEED + split)
            recalibrated = gsmodels.recalibrate(model, local)
            prediction = recalibrated.predict(new, [TWO_YEARS])
            kept = prediction.in_distribution
            observed = KaplanMeierFitter().fit(new.time[kept], new.event[kept]).predict(TWO_YEARS)
            errors.append(prediction.survival[kept].mean() - observed)
            shown.append(kept.mean())
            ranked.append(concordance(recalibrated, new))
        held_out = [
            gsmodels.fit(source.take(split.train), options).predict(source.take(split.test)).in_distribution
            for split in make_splits(source, 5, 1, SEED)
        ]
        rows.append(
            {
                "normalize": normalize,
                "C": concordance(model, target),
                "given curves": model.predict(target).in_distribution.mean(),
                "recalibrated C": np.mean(ranked),
                "recalibrated, given curves": np.mean(shown),
                "two-year error": np.mean(errors),
                "absolute error": np.mean(np.abs(errors)),
                "held-out tcga-lgg in distribution": np.concatenate(held_out).mean(),
            }
        )
    show("tcga-lgg to glioma-freije", rows)


if __name__ == "__main__":
    for part in sys.argv[1:] or ("types", "platform"):
        {"types": types, "platform": platform}[part]()
