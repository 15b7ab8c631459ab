from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from gsmodels import cross_validate, simulate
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


def test_tumours_that_share_a_rare_feature_are_not_replicates():
    cohort, rng = simulate(40, 1000).cohort, np.random.default_rng(0)
    cohort.expression[:2, :250] += 3 * cohort.expression.std(axis=0)[:250] * rng.choice([-1, 1], 250)
    assert np.corrcoef(cohort.expression[:2] - cohort.expression.mean(axis=0))[0, 1] > 0.6
    assert with_replicates(cohort) is cohort


def test_small_panels_of_unrelated_patients_have_no_replicates():
    cohorts = [simulate(185, 21, block_size=1 + seed % 4, seed=seed).cohort for seed in range(150)]
    assert all(with_replicates(cohort) is cohort for cohort in cohorts)


def test_the_order_of_the_samples_does_not_matter():
    cohort, _ = repeated(simulate(80, 60, planted=1).cohort, np.arange(40), 0.8)
    order = np.random.default_rng(0).permutation(len(cohort))
    np.testing.assert_array_equal(independent_groups(cohort.take(order)), independent_groups(cohort)[order])


def test_the_users_splits_go_on_without_training_on_a_tested_samples_twin(tmp_path):
    cohort, _ = repeated(simulate(60, 100).cohort, [0], 0.1)
    folds = np.r_[np.arange(60) % 3, 1]
    pd.DataFrame({"sample": cohort.samples, "repeat": 0, "fold": folds}).to_csv(
        tmp_path / "s.csv", index=False
    )
    evaluation = cross_validate(cohort, ["ridge-cox"], splits=tmp_path / "s.csv", baselines="none")
    for fold, (split, twins) in enumerate(zip(evaluation.splits, ([60], [0], []), strict=True)):
        np.testing.assert_array_equal(split.test, np.flatnonzero(folds == fold))
        np.testing.assert_array_equal(split.train, np.setdiff1d(np.flatnonzero(folds != fold), twins))
    assert any("'X0', 'X60'" in note and "kept out of the training" in note for note in evaluation.notes)


@pytest.mark.parametrize(("noise", "joined"), [(0.05, True), (0.9, False)])
def test_two_barcodes_are_two_patients_unless_their_profiles_are_nearly_identical(noise, joined):
    cohort, _ = repeated(simulate(80, 500, planted=1).cohort, [3], noise)
    names = [f"TCGA-AA-{row:04}-01" for row in range(80)]
    for last, same in ("TCGA-BB-0000-01", joined), ("TCGA-AA-0003-06", True), ("local", True):
        assert (find_replicates(replace(cohort, samples=[*names, last]))[-1] == 3) == same


def test_a_shared_follow_up_does_not_make_replicates_of_a_slight_likeness():
    cohort = simulate(250, 2000, block_size=1, planted=0).cohort.take(np.r_[:250, 0])
    values = np.random.default_rng(0).normal(size=cohort.expression.shape)
    for likeness, first in (0.3, 250), (0.6, 0):
        values[-1] = likeness * values[0] + np.sqrt(1 - likeness**2) * values[-1]
        assert find_replicates(replace(cohort, expression=values.astype(np.float32)))[-1] == first
