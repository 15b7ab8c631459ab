"""`--cohorts` from the command line: validating, pooled training, and leaving out one cohort at a time."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from lifelines.utils import concordance_index

import gsmodels
from gsmodels.data.simulate import simulate
from gsmodels.errors import InputError
from gsmodels.evaluation.leave_one_out import leave_one_cohort_out
from gsmodels.fitted.harmonize import predict_harmonized
from gsmodels.preprocessing.pooling import pool
from gsmodels.readers.cohort_list import measured_in, read_cohort_list


@pytest.fixture(scope="module")
def truth():
    return simulate(480, 60, planted=4, effect=0.7)


@pytest.fixture(scope="module")
def cohorts(truth):
    """Four platforms, with the same sample names. The first lacks a planted gene, and `tpm` dies sooner."""
    rng = np.random.default_rng(0)
    whole = replace(truth.cohort, covariates=pd.DataFrame({"age": rng.normal(60, 9, 480).round()}))
    first, array, tpm, new = (
        replace(whole.take(rows), samples=whole.samples[:120]) for rows in np.arange(480).reshape(4, -1)
    )

    def distorted(cohort):
        values = cohort.expression * rng.uniform(0.6, 1.2, 60) + rng.uniform(-1, 2, 60)
        return replace(cohort, expression=values.astype(np.float32))

    return {
        "first": first.take_genes(np.flatnonzero(whole.genes != truth.planted[0, 0])),
        "array": replace(distorted(array), covariates=pd.DataFrame()),
        "tpm": replace(tpm, expression=np.exp2(tpm.expression), scale="tpm", time=tpm.time / 3),
        "new": distorted(new),
    }


@pytest.fixture(scope="module")
def folder(cohorts, write_cohort, tmp_path_factory):
    folder = tmp_path_factory.mktemp("lists")
    for name, cohort in cohorts.items():
        write_cohort(cohort, folder / name)
    rows = [f"{name},{name}/expression.csv,{name}/clinical.csv,days" for name in cohorts]
    for name, listed in {"all": rows, "train": rows[:3], "others": rows[1:]}.items():
        (folder / f"{name}.csv").write_text("\n".join(["name,expression,clinical,time_unit", *listed]))
    return folder


def test_pooling_keeps_every_gene_and_no_patient_twice(cohorts, truth):
    again = replace(truth.cohort.take(np.r_[:30, 360:480]), samples=truth.cohort.samples[:150])
    joined = pool({"first": cohorts["first"], "tpm": cohorts["tpm"], "again": again}).cohort
    assert joined.strata.value_counts().tolist() == [120] * 3 and len(set(joined.samples)) == 360
    assert set(joined.genes) == set(truth.cohort.genes)
    np.testing.assert_array_equal(joined.expression[:120, :59], cohorts["first"].expression)
    means = pd.DataFrame(joined.expression).groupby(joined.strata).mean()
    assert (means.max() - means.min()).max() < 1e-3 and means.isna().sum().sum() == 1


def test_a_covariate_must_be_of_one_kind_and_the_genes_must_overlap(cohorts):
    first, other = cohorts["first"], cohorts["tpm"]
    with pytest.raises(InputError, match="numbers in cohort 'a' and categories in 'b'"):
        pool({"a": first, "b": replace(other, covariates=pd.DataFrame({"age": ["old", "young"] * 60}))})
    with pytest.raises(InputError, match="shares only 0 genes"):
        pool({"a": first, "b": replace(other, genes="probe_" + other.genes)})


def test_one_model_from_three_cohorts_ranks_a_fourth(run, folder, cohorts, truth, tmp_path):
    run("fit", "--cohorts", folder / "train.csv", "--covariates", "age", "--out", tmp_path / "model")
    model, new = gsmodels.load(tmp_path / "model"), cohorts["new"]
    assert set(model.gene_table["gene"][:4]) == set(truth.planted[0])
    best = concordance_index(new.time, -truth.risk[360:], new.event)
    assert concordance_index(new.time, -predict_harmonized(model, new).risk, new.event) > best - 0.04
    # The curves are the first cohort's, though the patients of `tpm` die three times as soon.
    shared = np.flatnonzero(np.isin(truth.cohort.genes, cohorts["first"].genes))
    like_first = truth.cohort.take(np.arange(360, 480)).take_genes(shared)
    survival = model.predict(replace(like_first, covariates=new.covariates), [700]).survival
    assert np.isfinite(survival).mean() > 0.9 and not model.predict(new).in_distribution.any()
    assert np.nanmean(survival) == pytest.approx(truth.survival([700])[360:].mean(), abs=0.08)

    run("signature", tmp_path / "model", "--out", tmp_path / "signature")
    formula = gsmodels.load(tmp_path / "signature")
    assert np.corrcoef(*(predict_harmonized(one, new).risk for one in (model, formula)))[0, 1] > 0.98

    plan = [tmp_path / "model", "--cohorts", folder / "all.csv", "--harmonize", "--no-report"]
    result = run("evaluate", *plan, "--out", tmp_path / "out")
    assert "model was not scored in tpm" in result.stderr
    assert pd.read_csv(tmp_path / "out/hazard_ratios.csv")["cohort"].unique().tolist() == ["new"]


def test_signatures_on_a_list_of_cohorts(run, folder, truth, tmp_path):
    for name, signs in {"right": [1, -1, 1, -1], "backwards": [-1, 1, -1, 1]}.items():
        table = pd.DataFrame({"gene": truth.planted[0], "coefficient": signs})
        table.to_csv(tmp_path / f"{name}.csv", index=False)
    plan = [
        tmp_path / "right.csv",
        tmp_path / "backwards.csv",
        "--cohorts",
        folder / "all.csv",
        "--no-report",
    ]
    result = run("evaluate", *plan, "--adjust", "age", "--out", tmp_path / "out")
    assert "right.csv is prognostic in first, tpm and new, after adjustment for age;" in result.stdout
    assert "Of the 4 genes of right.csv, first lacks 1." in result.stdout
    table = (
        pd.read_csv(tmp_path / "out/hazard_ratios.csv").query("not adjusted").set_index(["model", "cohort"])
    )
    assert table["hr"]["right.csv", "pooled"] == pytest.approx(1 / table["hr"]["backwards.csv", "pooled"])
    assert table["low"]["right.csv"].min() > 1.5


def test_a_cohort_that_is_left_out_has_no_part_in_its_own_risks(cohorts):
    def risks(new):
        found = leave_one_cohort_out({"new": new, "tpm": cohorts["tpm"]}, ["ridge-cox"], covariates=[])
        return found.predictions.query("cohort == 'new'")["risk"].to_numpy()

    new = cohorts["new"]
    np.testing.assert_array_equal(risks(new), risks(replace(new, time=new.time[::-1], event=new.event[::-1])))


def test_leaving_out_each_cohort_from_the_command_line(run, folder, tmp_path):
    plan = ["--cohorts", folder / "all.csv", "--model", "ridge-cox", "--subgroups", "age", "--no-report"]
    run("evaluate", *plan, "--out", tmp_path / "out")
    scores = pd.read_csv(tmp_path / "out/metrics.csv").query("metric == 'c_index' and model == 'ridge-cox'")
    assert len(scores) == 4 and scores["value"].min() > 0.65


def test_genes_are_limited_to_those_measured_without_any_outcome(folder, cohorts, truth):
    (folder / "assays.csv").write_text("name,expression\nfirst,first/expression.csv\ntpm,tpm/expression.csv")
    kept = measured_in(cohorts["new"], folder / "assays.csv").genes
    assert set(truth.cohort.genes) - set(kept) == {truth.planted[0, 0]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,expression,units\na,new/expression.csv,days", "'units' is no option"),
        ("name,expression\na,absent.csv", "line 2, column 'expression': there is no"),
        ("name,expression\na,new/expression.csv\na,tpm/expression.csv", "line 3: each cohort needs a name"),
        ("name,expression\npooled,new/expression.csv", "other than 'pooled'"),
        ("name,expression,clinical\na,,new/clinical.csv", "either an expression file or a dataset"),
    ],
)
def test_a_faulty_list_is_refused_with_its_place(folder, text, message):
    (folder / "faulty.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_cohort_list(folder / "faulty.csv")


@pytest.mark.parametrize(
    ("command", "option"),
    [
        ("evaluate --cohorts LIST --folds 3", "--folds"),
        ("evaluate --cohorts LIST --dataset breast-gse7390", "--dataset"),
        ("evaluate lgg-auto --cohorts LIST --measured-in LIST", "--measured-in"),
        ("evaluate --harmonize", "--harmonize"),
        ("evaluate --model rsf --recipe paper", "--recipe"),
        ("evaluate --model coxnet --normalize rank", "--normalize"),
        ("evaluate --model ridge-cox --panel-size 5", "--panel-size"),
        ("fit --jobs 2", "--jobs"),
        ("fit --cohorts LIST --expression LIST", "--expression"),
    ],
)
def test_an_option_that_would_be_ignored_is_refused(run, folder, tmp_path, command, option):
    words = [folder / "all.csv" if word == "LIST" else word for word in command.split()]
    assert f"Leave out {option}." in run(*words, "--out", tmp_path / "out", ok=False).stderr
