"""Long tables read as their wide form does, and other layouts are named for what they are."""

import gzip

import numpy as np
import pandas as pd
import pytest

from gsmodels.data.schema import InputSchema
from gsmodels.errors import InputError
from gsmodels.readers.read import read_cohort, read_patients


def melted(study, gene="gene", sample="sample", value="value"):
    return study.expression.rename_axis(gene).reset_index().melt(gene, var_name=sample, value_name=value)


@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize(
    "names",
    [
        ("gene_id", "sample", "normalized_read_count"),
        ("Hugo_Symbol", "icgc_donor_id", "x"),
        ("gene", "variable", "value"),
        ("name", "patient", "value"),
        ("Var1", "Var2", "value"),
    ],
)
def test_a_long_table_reads_as_the_wide_one(study, names, shuffled):
    long = melted(study, *names)
    if shuffled:
        long = long.sample(frac=1, random_state=0).iloc[:, [1, 0, 2]]
    assert "Read a long table" in study.check(study.read(long.to_csv(index=False)))
    study.check(read_cohort(long, study.clinical))


def test_any_way_to_save_a_long_table(study):
    long = melted(study).assign(raw_count=7, project="X")
    long.to_parquet(study.folder / "long.parquet")
    long.to_excel(study.folder / "long.xlsx", index=False)
    for saved in (
        study.folder / "long.parquet",
        study.folder / "long.xlsx",
        study.write("long.tsv.gz", gzip.compress(long.to_csv(sep="\t").encode())),
        "\ufeffExport\r\n\r\n"
        + long.to_csv(sep=";", decimal=",", index=False, lineterminator="\r\n")
        + ";;;;\r\n",
        long.to_csv(sep=" ", index_label=False),
        long.to_csv(index=False).replace("\nMYC", "\n\n MYC ", 1) + "# end\n",
    ):
        study.check(study.read(saved))
    study.check(read_cohort(long.set_index(["sample", "gene"])["value"], study.clinical))


def test_a_long_table_may_hold_the_follow_up(study):
    long = melted(study).merge(study.clinical.assign(age=range(50, 62)))
    cohort = read_cohort(study.write("all.csv", long.to_csv(index=False)), covariates="age")
    study.check(cohort)
    assert cohort.covariates["age"].tolist() == list(range(50, 62))


def test_one_patients_rows_and_absent_pairs(study):
    long = melted(study).query("sample == 'P-03' and gene != 'MYC'")
    patients = read_patients(
        InputSchema.learn(study.read()), study.write("one.csv", long.to_csv(index=False))
    )
    assert patients.samples.tolist() == ["P-03"]
    np.testing.assert_array_equal(
        patients.expression[0], np.where(np.arange(6) == 4, np.nan, study.values[3])
    )
    assert np.isnan(study.read(melted(study)[1:].to_csv()).expression).sum() == 1


def test_repeats_in_a_long_table(study):
    long = melted(study)
    twice = pd.concat([long, long.query("gene == 'MYC'")])
    assert "duplicate entries of 1 gene" in study.check(study.read(twice.to_csv(index=False)))
    message = study.refusal(pd.concat([long, long[7:8]]).to_csv(index=False))
    assert "line 74: the sample 'P-01' has a second value for 'EGFR'" in message


def test_a_long_tables_faults_are_placed(study):
    long = melted(study).astype(object)
    assert "several columns of numbers" in study.refusal(melted(study, value="a").assign(b=1).to_csv())
    assert "cycle thresholds" in study.refusal(melted(study, value="Ct").to_csv())
    assert "line 73" in study.refusal(long.to_csv(index=False).rpartition(",")[0])
    long.loc[50, "value"] = "high"
    assert "line 52, column 'value': 'high'" in study.refusal(long.to_csv(index=False))


def test_narrow_wide_tables_are_not_taken_for_long_ones(study):
    schema = InputSchema.learn(study.read())
    one = study.expression[["P-00"]].assign(kind=["a", "b"] * 3)
    np.testing.assert_array_equal(read_patients(schema, one.reset_index()).expression, study.values[:1])
    everything = study.clinical.join(study.expression.T, on="sample").assign(gene=["KRAS", "BRAF"] * 6)
    study.check(read_cohort(everything))


@pytest.mark.parametrize(
    ("name", "text", "kind"),
    [
        ("a.RCC", "", "NanoString RCC"),
        ("a.txt", "<Header>\nFileVersion,1.7\n</Header>\n", "NanoString RCC"),
        ("a.csv", "Well,Sample Name,Target Name,CT\nA1,P-00,MYC,25.1\n", "qPCR instrument"),
        ("a.txt", "Hugo_Symbol\tVariant_Classification\tTumor_Sample_Barcode\nMYC\tSilent\tP-00\n", "MAF"),
        ("a.txt", "##fileformat=VCFv4.2\n", "VCF"),
        ("a.txt", "ID\tchrom\tloc.start\tloc.end\tseg.mean\nP-00\t1\t5\t9\t0.3\n", "copy-number segments"),
        ("a.txt", "%%MatrixMarket matrix coordinate integer general\n2 2 1\n1 1 5\n", "Matrix Market"),
        ("a.CEL.gz", "", "Affymetrix"),
        ("a.bam", "", "sequencing reads"),
        ("a.h5", "", "HDF5"),
    ],
)
def test_another_layout_is_named(study, name, text, kind):
    assert kind in study.refusal(study.write(name, text))


def test_a_folder_of_such_files_is_named(study):
    with pytest.raises(InputError, match=r"P01\.RCC is a NanoString RCC file"):
        read_cohort(study.write("run/P01.RCC", "").parent, study.clinical)
