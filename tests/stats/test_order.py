"""No result depends on the order or the names of the samples."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from gsmodels.data.simulate import simulate
from gsmodels.evaluation import random_sets
from gsmodels.evaluation.crossval import cross_validate
from gsmodels.evaluation.random_sets import RandomSets
from gsmodels.fitted.options import FitOptions
from gsmodels.genes.coexpression import coexpression
from gsmodels.preprocessing.folds import assign_folds
from gsmodels.training.fit import fit


def awkward(seed, *, grouped):
    """Heavy ties, strata, a covariate, missing values and, if `grouped`, patients with two samples."""
    cohort, rng = simulate(90, 30, seed=seed).cohort, np.random.default_rng(seed)
    cohort.expression[rng.random(cohort.expression.shape) < 0.01] = np.nan
    patient = np.r_[0:70, 0:20] if grouped else np.arange(90)
    return replace(
        cohort,
        time=np.ceil(cohort.time / 300)[patient] * 300,
        event=cohort.event[patient],
        strata=pd.Series(np.array(["a", "b"], dtype=object)[patient % 2], name="site"),
        covariates=pd.DataFrame({"age": rng.normal(60, 9, 90).round()[patient]}),
        groups=cohort.samples[patient] if grouped else None,
    )


def disguised(cohort):
    """The same samples in another order and under other names, and the row that each came from."""
    rng = np.random.default_rng(1)
    rows, names = rng.permutation(len(cohort)), np.array([f"x{n}" for n in range(len(cohort))], dtype=object)
    moved = cohort.take(rows)
    groups = None if cohort.groups is None else names[pd.factorize(moved.groups)[0]]
    return replace(moved, samples=rng.permutation(names), groups=groups), rows


@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_folds(seed, grouped):
    other, rows = disguised(cohort := awkward(seed, grouped=grouped))
    folds = assign_folds(cohort, 5, seed)
    assert (assign_folds(other, 5, seed) == folds[rows]).all()
    assert (assign_folds(cohort, 5, seed + 1) != folds).mean() > 0.5


def test_the_tables_of_a_cross_validation():
    cohort = awkward(0, grouped=True)
    plan = {"baselines": "none", "folds": 3, "repeats": 1, "adjust": ["age"], "subgroups": ["site"]}
    one, other = (cross_validate(each, ["ridge-cox"], **plan) for each in (cohort, disguised(cohort)[0]))
    pd.testing.assert_frame_equal(one.metrics, other.metrics, rtol=1e-4)
    pd.testing.assert_frame_equal(one.hazard_ratios, other.hazard_ratios, rtol=1e-4)


def test_the_patients_whom_random_gene_sets_are_compared_on(monkeypatch):
    monkeypatch.setattr(random_sets, "_MOST_PATIENTS", 40)
    other, rows = disguised(cohort := awkward(0, grouped=False))
    one, two = (RandomSets.of(each, each.expression, 0).rows for each in (cohort, other))
    assert (rows[two] == one).all()


@pytest.mark.parametrize("options", [FitOptions(panel_size=5), FitOptions("coxnet")])
def test_a_fit_with_its_gene_table_and_pathways(options):
    cohort = awkward(1, grouped=True)
    one, other = (fit(each, options) for each in (cohort, disguised(cohort)[0]))
    pd.testing.assert_frame_equal(
        one.predict(cohort).table(), other.predict(cohort).table(), check_exact=True
    )
    pd.testing.assert_frame_equal(one.gene_table, other.gene_table, check_exact=True)
    np.testing.assert_array_equal(one.associations.null, other.associations.null)


def test_coexpression_counts_each_patient_once():
    cohort = awkward(2, grouped=True)
    one, other = (coexpression(each, cohort.genes[:3]) for each in (cohort, disguised(cohort)[0]))
    pd.testing.assert_frame_equal(one, other, rtol=1e-4)
    assert (one["n_poor"] + one["n_good"]).max() <= 70
