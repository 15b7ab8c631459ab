"""`evaluate --genes` with genes that were chosen on the same patients."""

import shutil

import numpy as np
import pandas as pd
import pytest

from gsmodels.data.simulate import simulate
from gsmodels.evaluation.gene_lists import reproduces, with_hazard_ratios
from gsmodels.readers.formats.tables import Table

QUICK = ["--model", "coxnet", "--baselines", "none", "--folds", 3, "--repeats", 1]


def table_of(cohort, genes):
    return Table.from_frame("genes", with_hazard_ratios(pd.DataFrame({"gene": cohort.genes[:genes]}), cohort))


@pytest.mark.parametrize("block_size", [1, 20])
def test_a_table_reproduces_on_its_own_patients_and_on_no_others(block_size):
    for seed in range(8):
        cohort = simulate(1300, 100, block_size=block_size, correlation=0.9, planted=2, seed=seed).cohort
        own, most, others = (cohort.take(np.arange(*ends)) for ends in [(0, 1200), (0, 1050), (1200, 1300)])
        for genes in 2, 10, 100:
            table = table_of(own, genes)
            assert reproduces(table, own) and not reproduces(table, others)
        assert reproduces(table, most)


def test_a_copied_table_of_selected_noise_is_refused_and_another_list_is_not_vouched_for(
    run, write_cohort, tmp_path
):
    noise = simulate(240, 200, effect=0).cohort
    same, others = (write_cohort(noise.take(np.arange(120) + n), tmp_path / str(n)) for n in (0, 120))
    run("evaluate", *same, *QUICK, "--panel-size", 5, "--no-report", "--out", tmp_path / "first")
    copy = shutil.copy(tmp_path / "first/genes.csv", tmp_path / "my panel.csv")
    refusal = run("evaluate", *same, *QUICK, "--genes", copy, "--out", tmp_path / "out", ok=False).stderr
    assert "selected on these same patients" in refusal and "--panel-size" in refusal

    result = run("evaluate", *others, *QUICK, "--genes", copy, "--out", tmp_path / "out")
    assert "if these patients' outcomes helped to choose them" in result.stdout
    methods = (tmp_path / "out/report.html").read_text().partition('id="methods"')[2]
    assert "made before the cross-validation" in methods and "any choice among" not in methods


def test_a_models_table_is_refused_in_its_folder_and_out_of_it(run, write_cohort, tmp_path):
    files = write_cohort(simulate(120, 200, effect=0).cohort, tmp_path)
    run("fit", *files, "--panel-size", 5, "--out", tmp_path / "model")
    run("genes", tmp_path / "model", "--out", tmp_path / "copy.csv")
    for table in tmp_path / "model/genes.csv", tmp_path / "copy.csv":
        result = run("evaluate", *files, *QUICK, "--genes", table, "--out", tmp_path / "out", ok=False)
        assert "--panel-size" in result.stderr
