import numpy as np
import pandas as pd
import pytest

from gsmodels.data.scales import detect_scale
from gsmodels.data.schema import InputSchema
from gsmodels.readers.expression.load import orient, read_matrix
from gsmodels.readers.gene_files import GeneMap
from gsmodels.readers.read import read_cohort, read_cohort_for
from gsmodels.text.ledger import Ledger


def cohort_files(folder):
    return next(folder.glob("expression.*")), folder / "clinical.csv"


@pytest.mark.parametrize(
    ("name", "events", "scale"),
    [("tcga-lgg", 125, "log"), ("tcga-ov", 217, "log"), ("tcga-pancancer", 1676, "zscore")],
)
def test_cohorts_agree_with_pandas_and_fit_their_own_scale(real_data, name, events, scale):
    expression, clinical = cohort_files(real_data / name)
    cohort = read_cohort(expression, clinical)
    frame = pd.read_csv(expression, sep="\t" if ".tsv" in expression.name else ",", index_col=0)
    frame = frame.T if frame.index.name == "gene" else frame
    assert (cohort.expression.shape, cohort.event.sum(), cohort.scale) == (frame.shape, events, scale)
    np.testing.assert_array_equal(
        cohort.expression, frame.loc[cohort.samples, cohort.genes].astype("float32")
    )
    for size in 1, 5, 20, 100:
        panel = cohort.take_genes(np.random.default_rng(size).choice(len(cohort.genes), size, replace=False))
        InputSchema.learn(panel).profile.check(name, panel.samples, panel.expression, scale, stated=False)


def test_a_microarray_cohort_is_read_for_an_rna_seq_model(real_data):
    schema = InputSchema.learn(read_cohort(*cohort_files(real_data / "tcga-lgg")))
    cohort = read_cohort_for(schema, *cohort_files(real_data / "glioma-freije"))
    assert (len(cohort), cohort.event.sum(), cohort.scale) == (85, 59, "log")


@pytest.mark.parametrize(
    ("pattern", "samples", "genes", "first", "scale"),
    [
        ("*.htseq.counts", 1, 60483, "ENSG00000000003", "counts"),
        ("cbioportal_expression.txt", 526, 6, "CREB3L1", None),
        ("firehose_two_headers.txt", 6, 5, "AACS", None),
        ("gdc_star_gene_counts.tsv.gz", 1, 96, "TSPAN6", "counts"),
        ("geo_series_matrix.txt.gz", 6, 33297, "7892501", "log"),
        ("golub.gct", 38, 7071, "hum_alu_at", "tpm"),
        ("*.normalized_results", 1, 20531, "100130426", "tpm"),
    ],
)
def test_expression_formats(real_data, pattern, samples, genes, first, scale):
    matrix = read_matrix(next((real_data / "formats").glob(pattern)), (), None, Ledger())
    found = orient(matrix, Ledger(), genes_in=None, model_genes=(), gene_map=None, clinical=None)
    named = list(filter(None, found.genes))
    assert (len(found.samples), len(named), named[0]) == (samples, genes, first)
    assert scale in (None, detect_scale(found.values))


def test_no_real_gene_is_taken_for_a_total_an_outcome_or_a_date(real_data, study):
    path = real_data / "formats/gencode_v36.probemap.gz"
    table = pd.read_csv(path, sep="\t")
    assert GeneMap(path).translate(["ENSG00000141510"], Ledger()) == ["TP53"]
    frame = pd.DataFrame(1.5, study.samples, table["gene"].unique())
    assert set(study.read(frame.to_csv()).genes) == set(table["gene"])


@pytest.mark.parametrize(
    ("name", "skip", "ids", "status", "dead"),
    [
        ("cbioportal_clinical_patient.txt", 4, "PATIENT_ID", "OS_STATUS", "1:DECEASED"),
        ("xena_survival.tsv", 0, "_PATIENT", "_OS_IND", 1),
        ("gdc_clinical_2025.tsv", 0, "cases.submitter_id", "demographic.vital_status", "Dead"),
    ],
)
def test_clinical_formats(real_data, study, name, skip, ids, status, dead):
    path = real_data / "formats" / name
    table = pd.read_csv(path, sep="\t", skiprows=skip).drop_duplicates(ids)
    died = pd.Series((table[status] == dead).to_numpy(), table[ids].str.replace(".", "-") + "-01A-11R")
    cohort = study.read(pd.DataFrame(1.5, ["A", "B"], died.index).to_csv(), path)
    assert len(cohort) >= 0.95 * len(died)
    np.testing.assert_array_equal(cohort.event, died[cohort.samples])
