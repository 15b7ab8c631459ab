from dataclasses import replace

import numpy as np
import pytest

from gsmodels import simulate
from gsmodels.overlap.replicates import find_replicates, independent_groups, with_replicates
from gsmodels.preprocessing.folded import FoldedCohort
from gsmodels.preprocessing.folds import assign_folds


def repeated(cohort, rows, noise, seed=0):
    """The cohort, followed by these patients again under new ids, and each sample's true patient."""
    patient = np.r_[np.arange(len(cohort)), rows]
    more = cohort.take(patient)
    values = more.expression + np.random.default_rng(seed).normal(0, noise, more.expression.shape)
    samples = np.array([f"X{number}" for number in range(len(more))], dtype=object)
    return replace(more, samples=samples, expression=values.astype(np.float32)), patient


@pytest.mark.parametrize(("genes", "noise"), [(8, 0), (60, 0.4), (500, 1.0)])
@pytest.mark.parametrize("rows", [[3], [3, 3, 3, 40], list(range(80))], ids=["one", "four copies", "all"])
def test_replicates_are_found_and_share_every_fold(genes, noise, rows):
    cohort, patient = repeated(simulate(80, genes, planted=1).cohort, rows, noise)
    np.testing.assert_array_equal(find_replicates(cohort), patient)
    for folds in assign_folds(cohort, 5, 1), FoldedCohort(cohort, 5, 0, "float32").folds:
        np.testing.assert_array_equal(folds, folds[patient])


@pytest.mark.parametrize("genes", [1, 4, 10, 100, 1000])
@pytest.mark.parametrize("structure", [{}, {"block_size": 2, "correlation": 0.95}, {"subtypes": 3}])
def test_unrelated_patients_keep_the_folds_of_their_ids(genes, structure):
    for seed in range(3):
        cohort = simulate(200, genes, planted=1, seed=seed, **structure if genes > 4 else {}).cohort
        cohort = replace(cohort, time=np.ceil(cohort.time / 365))  # so that many share an outcome
        assert with_replicates(cohort) is cohort


def test_another_depth_outcome_or_a_short_gene_list_hides_nothing():
    cohort, patient = repeated(simulate(60, 300).cohort, [5, 9], 0.1)
    rng = np.random.default_rng(0)
    counts = rng.poisson(2**cohort.expression * rng.uniform(0.3, 3, (62, 1))).astype(np.float32)
    cohort = replace(cohort, expression=counts, scale="counts", time=np.arange(1.0, 63))
    np.testing.assert_array_equal(find_replicates(cohort.take_genes(np.arange(2))), patient)


def test_replicates_join_the_declared_groups():
    cohort, _ = repeated(simulate(30, 100).cohort, [0], 0.1)
    cohort = replace(cohort, groups=np.array([f"family {row // 2}" for row in range(31)], dtype=object))
    groups, joined = independent_groups(cohort), with_replicates(cohort)
    assert np.flatnonzero(groups == groups[0]).tolist() == [0, 1, 30]
    assert joined.groups[30] == "family 0"
    assert "X0 = X30" in joined.notes[-1]
    assert with_replicates(joined) is joined
