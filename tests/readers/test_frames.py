"""Data frames and AnnData objects read as their files would."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

from gsmodels.data.frames import as_frame
from gsmodels.data.schema import InputSchema
from gsmodels.errors import InputError
from gsmodels.readers.read import read_cohort, read_cohort_for, read_patients


@pytest.mark.parametrize("ids_in_index", [True, False])
@pytest.mark.parametrize("transposed", [True, False])
@pytest.mark.parametrize("dtype", ["float64", "float32", "Float64", "object", "str"])
def test_a_frame_reads_as_its_file(study, transposed, ids_in_index, dtype):
    frame = study.expression.astype(dtype)
    frame = (frame.T.rename_axis("sample") if transposed else frame).iloc[::-1, ::-1]
    clinical = study.clinical.sample(frac=1, random_state=0)
    if ids_in_index:
        clinical = clinical.set_index("sample").rename_axis(None)
    else:
        frame = frame.reset_index()
    study.check(read_cohort(frame, clinical))
    study.check(read_cohort(frame, study.files()[1]))
    study.check(read_cohort_for(InputSchema.learn(study.read()), frame, clinical))


def test_one_frame_holds_everything(study):
    frame = study.clinical.join(study.expression.T, on="sample").assign(
        event=study.event, site=pd.Categorical(["a", None, "b"] * 4), weight=pd.array([70, None] * 6, "Int64")
    )
    for clinical in None, frame:
        cohort = read_cohort(frame, clinical, covariates=["site", "weight"])
        study.check(cohort)
        assert cohort.covariates.isna().sum().to_dict() == {"site": 4, "weight": 6}
    assert len(read_cohort(frame.drop(columns="sample"))) == 12


def test_patients_from_a_frame_a_series_or_unnamed_rows(study):
    schema = InputSchema.learn(study.read())
    rows = study.expression.T.iloc[[3, 1]]
    for given, samples in (rows, ["P-03", "P-01"]), (rows.T, ["P-03", "P-01"]), (rows.iloc[0], ["P-03"]):
        patients = read_patients(schema, given)
        assert list(patients.samples) == samples
        np.testing.assert_array_equal(patients.expression, study.values[[3, 1][: len(samples)]])
    assert list(read_patients(schema, rows.reset_index(drop=True)).samples) == ["0", "1"]


def test_integer_gene_names_and_a_gene_map(study):
    entrez = [1019, 1956, 3105, 3417, 4609, 7157]
    frame = study.expression.T.set_axis(entrez, axis=1)
    patients = read_patients(InputSchema.learn(study.read()), frame)
    np.testing.assert_array_equal(patients.expression, study.values)
    study.check(read_cohort(frame, study.clinical, gene_map=pd.Series(study.genes, entrez)))


def test_the_callers_frame_is_not_changed(study):
    frame = (2**study.expression).astype(np.float32).T
    frame.iloc[0, 0] = -1
    before = frame.copy()
    assert read_cohort(frame, study.clinical, scale="tpm").expression[0, 0] == 0
    pd.testing.assert_frame_equal(frame, before)


@pytest.mark.parametrize("layout", [np.asarray, scipy.sparse.csr_matrix])
def test_anndata(study, layout):
    anndata = pytest.importorskip("anndata")
    data = anndata.AnnData(
        layout(study.values), study.clinical.set_index("sample"), pd.DataFrame(index=study.genes)
    )
    study.check(read_cohort(data))
    study.check(read_cohort(study.expression, data))
    patients = read_patients(InputSchema.learn(study.read()), data[[5, 2]])
    np.testing.assert_array_equal(patients.expression, study.values[[5, 2]])
    data.write_h5ad(study.folder / "x.h5ad")
    backed = anndata.read_h5ad(study.folder / "x.h5ad", backed="r")
    study.check(read_cohort(backed))
    backed.file.close()


@pytest.mark.parametrize("block", [np.asarray, scipy.sparse.csr_matrix, scipy.sparse.csc_matrix])
def test_anndata_of_dask_blocks(study, block):
    anndata, dask_array = pytest.importorskip("anndata"), pytest.importorskip("dask.array")
    values = dask_array.from_array(study.values, chunks=(5, 4)).map_blocks(block)
    data = anndata.AnnData(values, study.clinical.set_index("sample"), pd.DataFrame(index=study.genes))
    study.check(read_cohort(data))
    for given in data, values:  # as an estimator takes them
        np.testing.assert_array_equal(as_frame(given), study.values)


def test_frames_get_the_same_checks(study):
    def refusal(expression, clinical=study.clinical):
        with pytest.raises(InputError) as caught:
            read_cohort(expression, clinical)
        return str(caught.value)

    bad = study.expression.astype(object)
    bad.loc["EGFR", "P-02"] = "high"
    assert "The expression DataFrame, row 2, column 'P-02': 'high'" in refusal(bad)
    assert "infinite" in refusal(study.expression.replace(study.expression.iloc[0, 0], np.inf))
    assert "negative" in refusal(study.expression, study.clinical.assign(time=-1))
    assert "got ndarray" in refusal(study.values)
    assert "no rows" in refusal(pd.DataFrame())
    assert "is empty" in refusal(study.expression, pd.DataFrame())


def test_rows_are_never_matched_by_position(study):
    with pytest.raises(InputError, match="matched by name"):
        read_cohort(study.expression.T.reset_index(drop=True), study.clinical.drop(columns="sample"))
