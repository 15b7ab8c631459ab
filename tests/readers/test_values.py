"""The scale, library size and duplicate genes of a file's values."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import gsmodels
from gsmodels.data.scales import choose_scale, detect_scale
from gsmodels.data.schema import InputSchema
from gsmodels.errors import InputError
from gsmodels.readers.expression.gather import merge_duplicates
from gsmodels.text.ledger import Ledger


def chosen(values):
    names = [np.array([f"N{n}" for n in range(size)], dtype=object) for size in values.shape]
    return choose_scale("table", values.astype(np.float32), *names, None, None)[0]


@pytest.mark.parametrize("seed", range(5))
def test_faint_unlogged_values_are_told_from_their_logs(seed):
    rng = np.random.default_rng(seed)
    values = rng.lognormal(rng.uniform(-2, 0.5, 40), 1.1, (60, 40)).astype(np.float32)
    values[0, 0] = 45
    assert detect_scale(values) == "tpm"
    assert detect_scale(np.log2(1 + values)) == "log"
    mistyped = rng.normal(8, 1, (60, 40))
    mistyped[0, 0] = 812
    with pytest.raises(InputError, match="most values look logged"):
        chosen(mistyped)


@pytest.mark.parametrize("genes", [10, 300])
@pytest.mark.parametrize("unlogged", [1, 3, 25, 49])
def test_a_mix_of_scales_is_refused_in_any_proportion(genes, unlogged):
    values = gsmodels.simulate(50, genes).cohort.expression - 2
    values[:unlogged] = 2 ** values[:unlogged]
    with pytest.raises(InputError, match=f"mix scales: {50 - unlogged} sample"):
        chosen(values)


def test_z_scores_among_logs_are_refused_and_a_wide_range_is_not():
    values = gsmodels.simulate(50, 100).cohort.expression
    values[:9] -= values.mean(axis=0)
    with pytest.raises(InputError, match="mix scales: 9 samples"):
        chosen(values)
    together = gsmodels.simulate(100, 12, planted=1, block_size=12, correlation=0.9).cohort.expression
    assert chosen(2 ** (2 * (together - together.mean(axis=0)) + 5)) == "tpm"


@pytest.mark.parametrize("floor", [0, -9.97])
def test_an_undetected_copy_does_not_lower_a_logged_gene(floor):
    genes = np.array(["A", "A", "B", "B", "C", "C"], dtype=object)
    values = np.array([[8, floor, 4, 6, floor, floor]], dtype=np.float32)
    np.testing.assert_allclose(merge_duplicates(genes, values, "log", Ledger())[1], [[8, 5, floor]])


def test_one_logged_patient_is_refused_by_a_model_of_small_unlogged_values(tmp_path):
    logs = gsmodels.simulate(260, 12).cohort
    values = 2 ** (logs.expression - logs.expression.mean(axis=0) + 3.5) - 1
    schema = InputSchema.learn(replace(logs, expression=values.clip(0), scale="tpm").take(np.arange(200)))

    def refused(row):
        try:
            schema.profile.check("table", logs.samples[:1], row[None], "tpm", stated=False)
        except InputError:
            return True
        return False

    assert not any(map(refused, values[200:].clip(0)))
    assert all(map(refused, np.log2(1 + values[200:].clip(0))))


def test_a_gene_list_takes_its_library_size_from_all_genes(tmp_path, write_cohort):
    cohort, rng = gsmodels.simulate(80, 150).cohort, np.random.default_rng(0)
    programme = rng.normal(size=80)
    cohort.expression[:, :6] = 7 + programme[:, None]
    counts = rng.poisson(2**cohort.expression * rng.uniform(0.3, 3, (80, 1)))
    _, expression, _, clinical = write_cohort(replace(cohort, expression=counts), tmp_path)
    (tmp_path / "genes.txt").write_text("\n".join(cohort.genes[:6]))
    read = gsmodels.read_cohort(expression, clinical, genes=tmp_path / "genes.txt")
    level = pd.Series(np.log(read.expression).mean(axis=1), read.samples)[cohort.samples]
    assert read.scale == "counts"
    assert np.corrcoef(level, programme)[0, 1] > 0.98
