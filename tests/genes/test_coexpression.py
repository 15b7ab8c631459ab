from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from gsmodels import simulate
from gsmodels.errors import InputError
from gsmodels.genes.coexpression import coexpression, prognosis_groups
from gsmodels.genes.table import common_genes


def test_groups_leave_out_patients_censored_before_the_horizon():
    cohort = simulate(6, 5).cohort
    cohort = replace(cohort, time=np.array([1.0, 2, 5, 5, 8, 9]), event=np.array([1, 0, 1, 0, 1, 0], bool))
    poor, good = prognosis_groups(cohort, 5)
    assert (np.flatnonzero(poor).tolist(), np.flatnonzero(good).tolist()) == ([0, 2], [3, 4, 5])
    poor, good = prognosis_groups(cohort, groups="quartiles")
    assert (np.flatnonzero(poor).tolist(), np.flatnonzero(good).tolist()) == ([0], [4])
    with pytest.raises(InputError, match="--horizon"):
        coexpression(cohort, ["G1", "G2"], 5)


def test_a_pair_correlated_only_in_poor_prognosis_stands_out_from_the_others():
    cohort = simulate(300, 12, planted=0).cohort
    poor, good = prognosis_groups(cohort)
    values = np.random.default_rng(0).uniform(5, 9, (300, 12)).astype(np.float32)  # no outliers to clip
    values[poor, 1] = 0.7 * values[poor, 0] + 0.3 * values[poor, 1]
    table = coexpression(replace(cohort, expression=values), cohort.genes.tolist())
    assert table.loc[0, ["gene_a", "gene_b"]].tolist() == ["G1", "G2"]
    assert table["q_difference"][0] < 1e-10
    assert stats.kstest(table["p_difference"][1:], "uniform").pvalue > 0.01
    for name, rows in {"poor": poor, "good": good, "all": poor | good}.items():
        oracle = stats.pearsonr(values[rows, 0].astype(float), values[rows, 1].astype(float))
        assert table[f"r_{name}"][0] == pytest.approx(oracle.statistic, abs=1e-5)
        assert table[f"p_{name}"][0] == pytest.approx(oracle.pvalue, rel=1e-3)
    p = np.sort(table["p_good"])
    benjamini_hochberg = np.minimum.accumulate((p * len(p) / np.arange(1, len(p) + 1))[::-1])[::-1]
    np.testing.assert_allclose(np.sort(table["q_good"]), benjamini_hochberg)


def test_common_genes_are_in_the_top_quarter_for_over_half_of_a_stratum():
    rows = [[9, 1, 1, 1], [9, 2, 1, 1], [1, 9, 1, 1], [1, 1, 9, 1], [1, 1, 1, 9], [1, 1, 1, 1]]
    table = common_genes(pd.DataFrame(rows, columns=list("abcd")), ["x", "x", "x", "y", "y", "z"])
    assert table[["stratum", "gene", "share_of_patients"]].to_numpy().tolist() == [["x", "a", 2 / 3]]
