"""`--genes` with genes that were chosen on the patients who are then scored."""

import shutil

import numpy as np
import pandas as pd
import pytest

import gsmodels
from gsmodels.data.simulate import simulate
from gsmodels.errors import InputError
from gsmodels.evaluation.gene_lists import reproduces, with_hazard_ratios
from gsmodels.fitted import formula_files
from gsmodels.fitted.opening import read_source
from gsmodels.fitted.options import FitOptions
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


@pytest.fixture
def chosen_on_noise(write_cohort, tmp_path):
    """A saved panel, the patients who chose it, two other cohorts, and a fit to those with a gene list."""
    noise = simulate(240, 60, effect=0).cohort
    own, *others = (noise.take(np.arange(80) + start) for start in (0, 80, 160))
    gsmodels.fit(own, FitOptions(panel_size=12)).save(tmp_path / "panel")
    files = [write_cohort(cohort, tmp_path / str(at))[1::2] for at, cohort in enumerate(others)]

    def fitted_with(genes, pooled=False):
        cohorts = {str(at): gsmodels.read_cohort(*pair, genes=genes) for at, pair in enumerate(files)}
        options = FitOptions("ridge-cox")
        return gsmodels.fit_cohorts(cohorts, options) if pooled else gsmodels.fit(cohorts["0"], options)

    return own, others[1], fitted_with


def test_a_model_inherits_the_patients_who_chose_its_genes(chosen_on_noise, run, tmp_path):
    own, new, fitted_with = chosen_on_noise
    fitted_with(tmp_path / "panel/genes.csv").save(tmp_path / "child")
    run("signature", tmp_path / "child", "--out", tmp_path / "formula")
    child = gsmodels.load(tmp_path / "child")
    grandchild = fitted_with(tmp_path / "formula" / formula_files.GENES)
    for model in child, grandchild, fitted_with(tmp_path / "panel/genes.csv", pooled=True):
        with pytest.raises(InputError, match=r"80 samples.*choose its genes"):
            gsmodels.evaluate_model(model, own)
    scored = gsmodels.evaluate_model(child, new).cohort
    assert len(scored) == 80 and "held out only if" not in " ".join(scored.notes)


def test_a_list_of_unknown_origin_is_never_vouched_for(chosen_on_noise, run, tmp_path):
    own, new, fitted_with = chosen_on_noise
    (tmp_path / "list.txt").write_text("\n".join(gsmodels.load(tmp_path / "panel").schema.genes))
    fitted_with(tmp_path / "list.txt").save(tmp_path / "child")
    run("signature", tmp_path / "child", "--out", tmp_path / "formula")
    borrower = gsmodels.fit(new, FitOptions(source=read_source(tmp_path / "child")))
    heirs = gsmodels.load(tmp_path / "formula"), fitted_with(tmp_path / "child/genes.csv"), borrower
    assert not any(model.lists_patients for model in heirs)
    notes = gsmodels.evaluate_model(gsmodels.load(tmp_path / "child"), own).cohort.notes
    assert "only if none of these patients helped to choose its list" in " ".join(notes)


def test_a_program_cannot_cross_validate_genes_on_those_who_chose_them(
    chosen_on_noise, write_cohort, tmp_path
):
    own, new, _ = chosen_on_noise
    own = gsmodels.read_cohort(*write_cohort(own, tmp_path / "own")[1::2], genes=tmp_path / "panel/genes.csv")
    with pytest.raises(InputError, match="has seen these patients"):
        gsmodels.cross_validate(own, ["ridge-cox"])
    with pytest.raises(InputError, match="has seen these patients"):
        gsmodels.leave_one_cohort_out({"new": new, "own": own}, ["ridge-cox"])
