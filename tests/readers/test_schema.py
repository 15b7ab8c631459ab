import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from gsmodels.data.schema import InputSchema
from gsmodels.errors import InputError
from gsmodels.readers.read import read_cohort_for, read_patients


@pytest.fixture
def cohort(study):
    study.clinical = study.clinical.assign(age=range(50, 62), grade=["1", "2", "X"] * 4, site=["b", "A"] * 6)
    return study.read(covariates=["grade", "age"], strata="site")


@pytest.fixture
def schema(cohort):
    return InputSchema.from_json(json.loads(json.dumps(InputSchema.learn(cohort).to_json(), allow_nan=False)))


def test_what_is_remembered(study, cohort, schema):
    assert (list(schema.genes), schema.scale, schema.time_unit) == (study.genes, "log", "days")
    assert schema.covariates == {"grade": ("1", "2", "X"), "age": None}
    assert (schema.strata_column, schema.strata) == ("site", ("A", "b"))
    assert schema.to_json() == InputSchema.learn(cohort).to_json()
    assert schema.conform(cohort).expression is cohort.expression


def test_a_gene_without_values_in_a_fold_leaves_no_nan(cohort):
    one = cohort.take_genes(np.array([0]))
    one.expression[:] = np.nan
    json.dumps(InputSchema.learn(one).to_json(), allow_nan=False)


def test_genes_are_matched_by_name(study, cohort, schema):
    conformed = schema.conform(cohort.take_genes(np.array([5, 0, 3, 2])))
    study.values[:, [1, 4]] = np.nan
    assert "2 of the model's 6 genes are absent" in study.check(conformed)
    with pytest.raises(InputError, match="only 1 of the model's 6 genes"):
        schema.conform(cohort.take_genes(np.array([5])))


def test_covariates_take_the_models_order_and_types(cohort, schema):
    given = pd.DataFrame({"extra": 0, "age": ["61.5", None] * 6, "grade": [2.0, np.nan] * 6})
    conformed = schema.conform(replace(cohort, covariates=given))
    expected = pd.DataFrame({"grade": ["2", np.nan] * 6, "age": [61.5, np.nan] * 6})
    pd.testing.assert_frame_equal(conformed.covariates, expected)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"covariates": pd.DataFrame({"grade": ["1"] * 12})}, "needs the covariate 'age'"),
        ({"covariates": pd.DataFrame({"grade": ["4"] * 12})}, "category '4'. It knows '1', '2', 'X'"),
        ({"strata": pd.Series(["A"] * 11 + ["c"])}, "'P-11', column 'site': .* stratum 'c'"),
        ({"strata": pd.Series(["A"] * 11 + [None], name="site")}, "'site' is missing for 'P-11'"),
        ({"strata": None}, "needs each sample's 'site'"),
    ],
)
def test_what_cannot_be_conformed(cohort, schema, changes, message):
    with pytest.raises(InputError, match=message):
        schema.conform(replace(cohort, **changes))


@pytest.mark.parametrize("transposed", [False, True])
def test_patients_keep_the_files_order(study, cohort, schema, transposed):
    frame = study.expression.iloc[::-1, [7, 0, 3]].rename(str.lower)
    study.clinical["site"] = study.clinical["site"].str.swapcase()
    expression = (frame.T if transposed else frame).to_csv()
    patients = read_patients(schema, *study.files(expression, study.clinical.drop(columns="time").to_csv()))
    expected = cohort.take(np.array([7, 0, 3]))
    assert list(patients.samples) == ["P-07", "P-00", "P-03"]
    np.testing.assert_array_equal(patients.expression, expected.expression)
    pd.testing.assert_frame_equal(patients.covariates, expected.covariates)
    pd.testing.assert_series_equal(patients.strata, expected.strata)


def test_patients_need_the_clinical_columns_of_the_model(study, schema):
    with pytest.raises(InputError, match=r"also needs 'grade', 'age', 'site'\. Add --clinical"):
        read_patients(schema, study.files()[0])
    with pytest.raises(InputError, match=r"no row for 1 sample \('P-00'\)"):
        read_patients(schema, *study.files(clinical=study.clinical[1:].to_csv()))
    study.clinical.loc[4, "grade"] = "9"
    with pytest.raises(InputError, match="line 6, column 'grade'"):
        read_patients(schema, *study.files())


def test_every_tumour_but_no_normal_tissue_is_predicted_for(study):
    schema = InputSchema.learn(study.read())
    barcodes = ["TCGA-AB-0001-06A", "TCGA-AB-0001-11A", "TCGA-AB-0001-01A"]
    path = study.write("new.csv", study.expression.iloc[:, :3].set_axis(barcodes, axis=1).to_csv())
    patients = read_patients(schema, path)
    assert list(patients.samples) == barcodes[::2]
    assert "normal tissue" in patients.notes[0]


def test_a_patient_without_values_or_with_text_is_refused(study):
    schema = InputSchema.learn(study.read())
    with pytest.raises(InputError, match=r"no value .* \('P-02'\)"):
        read_patients(schema, study.files(study.expression.assign(**{"P-02": None}).to_csv())[0])
    with pytest.raises(InputError, match="line 2, column 'TP53': 'low'"):
        read_patients(schema, study.files(study.expression.T[:1].assign(TP53="low").to_csv())[0])


def test_another_cohort_in_a_known_unit_is_converted(study, cohort, schema):
    study.clinical = study.clinical.assign(time=study.time / 30.4375).rename(columns={"time": "OS_MONTHS"})
    other = read_cohort_for(schema, *study.files())
    np.testing.assert_allclose(other.time, cohort.time)
    assert other.time_unit == "days"
    assert "Converted the times from months" in other.notes[-1]


def test_a_plainly_different_unit_is_never_scored_silently(study, cohort, schema):
    in_days = study.files(clinical=study.write("days.csv", study.clinical.to_csv()))
    study.clinical["time"] /= 365.25
    with pytest.raises(InputError, match="Add --time-unit"):
        read_cohort_for(schema, *study.files())
    np.testing.assert_allclose(read_cohort_for(schema, *study.files(), time_unit="years").time, cohort.time)
    unaware = InputSchema.learn(study.read())
    with pytest.raises(InputError, match="fit it again with --time-unit"):
        read_cohort_for(unaware, *in_days)
    np.testing.assert_allclose(read_cohort_for(unaware, *study.files()).time, cohort.time / 365.25)


def test_a_fitted_model_keeps_its_covariates(study, schema):
    study.check(read_cohort_for(schema, *study.files(), covariates=["age", "grade"], strata="site"))
    with pytest.raises(InputError, match="Leave out --covariates"):
        read_cohort_for(schema, *study.files(), covariates=["age"])


def test_a_minus_beside_a_plus_is_a_category(study):
    study.clinical["er"] = ["+", "-"] * 6
    schema = InputSchema.learn(study.read(covariates=["er"]))
    one = study.files(study.expression[["P-01"]].to_csv(), study.clinical[1:2].to_csv())
    assert read_patients(schema, *one).covariates["er"].tolist() == ["-"]


def test_a_gene_is_not_taken_for_the_sample_ids(study):
    schema = InputSchema.learn(study.read())
    with pytest.raises(InputError, match="no column of ids: its first, 'CDK4'"):
        read_patients(schema, study.files(study.expression.T.to_csv(index=False))[0])
