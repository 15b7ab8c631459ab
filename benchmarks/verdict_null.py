"""How often a whole verdict claims anything for genes that are noise.

    python benchmarks/verdict_null.py --runs 500

Age is prognostic in every cohort, and no gene is. Where the models are given age they are truly prognostic,
so there only a claim about the genes counts: that a score adds to age, or beats another.
"""

import argparse
import re
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from gsmodels.baselines.cox import ridge_cox
from gsmodels.data.simulate import simulate
from gsmodels.evaluation.crossval import cross_validate
from gsmodels.evaluation.learners import Learner
from gsmodels.evaluation.leave_one_out import leave_one_cohort_out
from gsmodels.evaluation.validation import validate
from gsmodels.report.verdict import verdict

GENES = 12
PROGNOSTIC = r"(is|are|;) (prognostic|backwards) in"
ADDS = r"(?<!whether \w{6}) adds to|, after adjustment for|is (better|worse) than"


def noise(patients, rng):
    cohort, age = (
        simulate(patients, GENES, effect=0, seed=int(rng.integers(2**30))).cohort,
        rng.normal(size=patients),
    )
    time, end = 1000 * rng.exponential(np.exp(-0.5 * age)), rng.uniform(200, 3000, patients)
    return replace(
        cohort, time=np.minimum(time, end), event=time < end, covariates=pd.DataFrame({"age": age})
    )


def without_age(cohort):
    return replace(cohort, covariates=pd.DataFrame())


def on_a_third(third, train, seed):
    return ridge_cox(train.take_genes(np.arange(third, GENES, 3)), seed)


LEARNERS = [Learner(f"model{third}", partial(on_a_third, third)) for third in range(3)]


def external(rng):
    train = without_age(noise(60, rng))
    models = {learner.name: learner.fit(train, 0) for learner in LEARNERS}
    cohorts = {name: noise(size, rng) for name, size in {"a": 85, "b": 44, "c": 40}.items()}
    return validate(models, cohorts, adjust=["age"], times=[365])


def folds(rng):
    return cross_validate(
        without_age(noise(120, rng)), LEARNERS[:2], baselines="none", repeats=1, times=[365]
    )


def folds_with_age(rng):
    models = [*LEARNERS[:2], "clinical-cox"]
    return cross_validate(noise(120, rng), models, baselines="none", repeats=1, times=[365])


def left_out(rng):
    cohorts = {name: noise(70, rng) for name in "abc"}
    return leave_one_cohort_out(
        cohorts, LEARNERS[:2], baselines="none", covariates=[], adjust=["age"], times=[365]
    )


DESIGNS = {
    "3 models in 3 cohorts, adjusted": (external, f"{PROGNOSTIC}|{ADDS}"),
    "2 models, cross-validated": (folds, f"{PROGNOSTIC}|{ADDS}"),
    "2 models with age, cross-validated": (folds_with_age, ADDS),
    "2 models, each of 3 cohorts left out": (left_out, f"{PROGNOSTIC}|{ADDS}"),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=500)
    runs = parser.parse_args().runs
    for name, (design, claim) in DESIGNS.items():
        said = (verdict(design(np.random.default_rng(run))).text() for run in range(runs))
        print(f"{name}: {np.mean([bool(re.search(claim, text)) for text in said]):.1%} of {runs}", flush=True)
