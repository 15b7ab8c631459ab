"""What a signature's folder says of the input that it needs."""

import html
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import gsmodels
from gsmodels.data.schema import InputSchema
from gsmodels.report.calculator import needs

COHORT = replace(
    gsmodels.simulate(160, 10, planted=2, effect=1).cohort,
    covariates=pd.DataFrame({"age": 30.0 + np.arange(160) % 50, "size": 1.0 + np.arange(160) % 7}),
)
OF_TCGA = replace(COHORT, samples=[f"TCGA-CS-Z{n:03}" for n in range(160)]).take(np.arange(100))
RIDGE = gsmodels.FitOptions("ridge-cox", prior="none")


def test_a_folder_says_what_is_known_and_what_is_not_and_follows_a_recalibration(run, write_cohort, tmp_path):
    _, expression, _, clinical = write_cohort(OF_TCGA, tmp_path / "private-folder")
    model = gsmodels.fit(gsmodels.read_cohort(expression, clinical, covariates=["age", "size"]), RIDGE)
    said = needs(model.signature())
    assert said["Data"] == "The model was fitted on the 100 patients of expression.csv."
    assert said["Cancer"] == "Lower-grade glioma (TCGA-LGG)."
    assert said["Platform"].startswith("Not recorded")
    assert "logarithm (most often 2) and the normalisation were not recorded" in said["Genes"]
    assert said["Units"].startswith("age is in years. Not recorded for 'size'")

    local = COHORT.take(np.arange(100, 160))
    local = replace(local, expression=np.exp2(local.expression))
    _, expression, _, clinical = write_cohort(local, tmp_path / "private-folder")
    recalibrated = gsmodels.recalibrate(model, expression.rename(expression.with_stem("assay")), clinical)
    recalibrated.save(tmp_path / "model")
    given = "--platform", "<b>NanoString", "--unit", "size=cm", "--out", tmp_path / "formula"
    assert "only these have" in run("signature", tmp_path / "model", "--unit", "x=y", *given, ok=False).stderr
    run("signature", tmp_path / "model", *given)
    said = needs(gsmodels.load(tmp_path / "formula"))
    assert "recalibrated on the 60 patients of assay.csv. It now needs their platform" in said["Data"]
    assert said["Cancer"].startswith("Not recorded. The genes' weights were fitted for lower-grade glioma")
    assert "not logged" in said["Genes"]
    assert said["Units"] == "age is in years. size is in cm."
    guide, page = ((tmp_path / "formula" / name).read_text() for name in ("README.md", "calculator.html"))
    assert all(text in html.unescape(page) and text in guide.replace("\\", "") for text in said.values())
    assert "<b>Nano" not in page + guide
    assert "private-folder" not in page + guide + (tmp_path / "model/metadata.json").read_text()


@pytest.mark.parametrize("barcodes", [0, 80])
def test_neither_the_cancer_nor_a_unit_is_guessed(barcodes):
    samples = np.r_[OF_TCGA.samples[:barcodes], COHORT.samples[barcodes:]]
    origin = InputSchema.learn(replace(COHORT, samples=samples)).origin
    assert (origin.cancer, origin.platform, origin.units) == ("", "", {})


def test_a_file_that_is_named_after_a_patient_is_not_named(write_cohort, tmp_path):
    _, expression, _, clinical = write_cohort(OF_TCGA, tmp_path)
    cohort = gsmodels.read_cohort(expression.rename(tmp_path / "TCGA-CS-Z007-and-others.csv"), clinical)
    assert InputSchema.learn(cohort).origin.data == ""


def test_a_named_data_set_tells_its_cancer_and_platform():
    origin = InputSchema.learn(gsmodels.read_cohort(dataset="breast-gse7390")).origin
    assert (origin.data, origin.cancer) == ("breast-gse7390", "breast cancer")
    assert "Affymetrix" in origin.platform
