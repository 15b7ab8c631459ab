"""Small fitted models of each kind of input, with their signatures."""

from dataclasses import replace
from functools import cache
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import gsmodels

ODD_GENE, ODD_LEVEL = "=</script><b>x", '<img src="a.png"> | {{ 7 * 7 }}'
RIDGE_ALONE = {"model": "auto", "settings": {"components": ("ridge",)}}
KINDS = {
    "log": {},
    "tpm": {},
    "zscore": {},
    "ranks": RIDGE_ALONE | {"normalize": "rank"},
    "counts": {},
    "counts-panel": RIDGE_ALONE | {"panel_size": 12},
    "clinical": {},
    "many": {},
    "sparse": {"model": "coxnet"},
    "network": {"model": "gaenet", "settings": {"epochs": 4, "members": 2}},
}


def cohort_of(kind):
    """300 patients, of whom the first 200 are for training."""
    genes = 80 if kind == "many" else 40
    truth = gsmodels.simulate(300, genes, planted=2, effect=0.8, block_size=4, correlation=0.7, seed=3)
    cohort, rng = truth.cohort, np.random.default_rng(0)
    logs = cohort.expression
    if kind == "tpm":
        return replace(cohort, expression=np.exp2(logs).round(1), scale="tpm")
    if kind == "zscore":
        return replace(cohort, expression=(logs - logs.mean(axis=0)) / logs.std(axis=0), scale="zscore")
    if kind.startswith("counts"):
        counts = rng.poisson(np.exp2(logs) * rng.uniform(0.5, 2, (300, 1)))
        return replace(cohort, expression=counts.astype(np.float32), scale="counts")
    if kind not in ("clinical", "network"):
        return cohort
    age = np.where(np.arange(300) % 50 == 7, np.nan, (60 + 5 * truth.risk + rng.normal(0, 8, 300)).round())
    return replace(
        cohort,
        genes=np.where(cohort.genes == truth.planted[0, 0], ODD_GENE, cohort.genes),
        covariates=pd.DataFrame({"age": age, "site": [ODD_LEVEL, "b", np.nan, "b", "c"] * 60}),
        strata=pd.Series(["east", "west"] * 150, name="centre"),
        time=np.ceil(cohort.time * np.tile([1, 0.5], 150)),
    )


@pytest.fixture(scope="session")
def case(run, write_cohort, tmp_path_factory):
    """By kind: a `model` saved in `home`, its signature's `folder`, and `train` and `new` patients' files."""

    @cache
    def make(kind):
        cohort, home = cohort_of(kind), tmp_path_factory.mktemp(kind)
        train, new = cohort.take(np.arange(200)), cohort.take(np.arange(200, 300))
        new.expression[0, :3], new.expression[1, 5] = np.nan, 2 * new.expression[1, 5]
        options = gsmodels.FitOptions(**{"model": "ridge-cox", "prior": "none"} | KINDS[kind])
        model = gsmodels.fit(train, options)
        model.save(home / "model")
        said = run("signature", home / "model", "--out", home / "formula").stderr
        files = {"train_files": write_cohort(train, home / "train"), "files": write_cohort(new, home / "new")}
        return SimpleNamespace(
            model=model, home=home, folder=home / "formula", said=said, train=train, new=new, **files
        )

    return make
