"""In a table that holds everything, only the genes are read as genes."""

import numpy as np
import pandas as pd
import pytest

from gsmodels.errors import InputError
from gsmodels.readers.read import read_cohort

PATIENTS = 80
PANELS = {
    "symbols": ["CDK4", "EGFR", "C1orf43", "HER2", "RP11-551L14.1", "KIT", "MET", "TP53", "ZAK"],
    "made up": [f"G{index}" for index in range(9)],
    "lower case": [f"gene_{index}" for index in range(9)],
    "ensembl": [f"ENSG{index:011}" for index in range(141500, 141509)],
    "entrez": ["1019", "1956", "3105", "3417", "4609", "7157"],
    "probes": ["1007_s_at", "1053_at", "117_at", "121_at", "1255_g_at", "1294_at", "200012_x_at"],
    "mouse": ["0610007P14Rik", "Actb", "Cdk4", "Egfr", "Trp53", "Myc", "Zfp110"],
}


def table(genes, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(8, 1.2, (PATIENTS, len(genes))).round(2), columns=genes)
    frame.insert(0, "event", rng.integers(2, size=PATIENTS))
    frame.insert(0, "time", rng.integers(30, 3000, PATIENTS))
    return frame.set_axis(pd.Index([f"P{index:02}" for index in rng.permutation(PATIENTS)], name="sample"))


def others(frame):
    rng = np.random.default_rng(1)
    return {
        "last_followup": frame["time"],
        "T2": np.log2(frame["time"]) + rng.normal(0, 0.2, PATIENTS),
        "PFS1": 1 - frame["event"],
        "X": np.arange(1, PATIENTS + 1),
        "risk_score": rng.normal(8, 1, PATIENTS),
        "Purity": rng.uniform(0.2, 1, PATIENTS),
        "TMB": rng.normal(8, 1, PATIENTS),
        "PC1": rng.normal(0, 3, PATIENTS),
        "KPS": rng.choice([60, 80, 100], PATIENTS),
        "RACE": rng.integers(1, 5, PATIENTS),
        "IDH1": rng.integers(2, size=PATIENTS),
        "subtype": rng.choice(["basal", "luminal"], PATIENTS),
    }


@pytest.mark.parametrize("where", ["first", "among", "last"])
@pytest.mark.parametrize("panel", PANELS)
def test_each_kind_of_column_is_left_out_by_name(study, panel, where):
    genes = PANELS[panel]
    assert sorted(read_cohort(table(genes)).genes) == sorted(genes)
    for name, values in others(table(genes)).items():
        if (panel, where, name) == ("mouse", "among", "Purity"):
            values = -values  # between mouse genes the name alone proves nothing
        frame = table(genes)
        frame.insert({"first": 0, "among": 5, "last": frame.shape[1]}[where], name, values)
        cohort = read_cohort(study.write("all.csv", frame.to_csv()))
        assert sorted(cohort.genes) == sorted(genes), name
        assert repr(name) in " ".join(cohort.notes)


@pytest.mark.parametrize("seed", range(5))
def test_all_at_once_in_any_order(seed):
    frame = table(PANELS["symbols"], seed)
    frame = frame.assign(**others(frame)).sample(frac=1, axis=1, random_state=seed)
    assert set(read_cohort(frame).genes) == set(PANELS["symbols"])


def test_columns_pasted_onto_a_separate_expression_table():
    frame = table(PANELS["symbols"])
    expression = frame[PANELS["symbols"]].assign(months_to_relapse=frame["time"] / 30, purity=0.7)
    assert sorted(read_cohort(expression, frame[["time", "event"]]).genes) == sorted(PANELS["symbols"])


def test_a_strong_gene_and_faint_genes_stay():
    frame = table(PANELS["symbols"])
    rng = np.random.default_rng(2)
    frame["EGFR"] = 20 - np.log2(frame["time"]) + rng.normal(0, 0.7, PATIENTS)
    frame["KIT"], frame["MET"] = (np.log2(1 + rng.integers(most, size=PATIENTS)) for most in (2, 9))
    assert sorted(read_cohort(frame).genes) == sorted(PANELS["symbols"])


def test_doubt_stops_and_a_gene_list_settles_it(study):
    frame = table(PANELS["made up"]).assign(G9=lambda made: np.log2(made["time"]))
    with pytest.raises(InputError, match=r"'G9' is named like a gene, but .* copy of the outcome"):
        read_cohort(frame)
    frame = table(["MYC", "wg", "dpp", "TP53", "hh"])
    with pytest.raises(InputError, match=r"unclear which columns are genes.*--genes"):
        read_cohort(frame)
    assert list(read_cohort(frame, genes=study.write("genes.txt", "wg\nMYC")).genes) == ["MYC", "wg"]


def test_without_any_known_name_the_values_decide():
    genes = ["alpha", "beta", "gamma", "kappa", "omega"]
    frame = table(genes).assign(smoker=[0, 1] * 40, seen=lambda made: made["time"] / 365)
    assert sorted(read_cohort(frame).genes) == genes


@pytest.mark.parametrize("name", ["tcga-lgg", "tcga-ov", "glioma-freije", "lymphoma-chop"])
def test_no_real_gene_is_left_out(real_data, name):
    cohort = read_cohort(next((real_data / name).glob("expression.*")), real_data / name / "clinical.csv")
    frame = pd.DataFrame(cohort.expression, cohort.samples, cohort.genes)
    single = read_cohort(frame.assign(time=cohort.time, event=cohort.event, risk_score=cohort.time / -900))
    assert set(single.genes) ^ set(cohort.genes) == set()


def test_a_row_pasted_under_a_matrix_goes_and_a_platforms_odd_names_stay():
    genes = ["RP4-621B10.8", *PANELS["symbols"], "Y_RNA", "psiTPTE22", "tAKR"]
    frame = table(genes)
    for rows in frame[genes].T, frame[genes].assign(risk_score=8.5).T:
        assert sorted(read_cohort(rows, frame[["time", "event"]]).genes) == sorted(genes)


def test_a_status_among_the_genes_is_checked_and_a_bad_clinical_cell_gets_advice(study):
    frame = table(PANELS["symbols"])
    with pytest.raises(InputError, match="contradicts the column 'is_alive'"):
        read_cohort(frame.assign(is_alive=frame["event"]))
    path = study.write("all.csv", frame.assign(weight=[70] * 79 + [">150"]).to_csv())
    with pytest.raises(InputError, match="If the column is no gene, delete it"):
        read_cohort(path)


def test_a_word_in_the_midst_of_a_wide_table_is_no_gene():
    genes = [*PANELS["symbols"], "Y_RNA", *(f"LINC{index:05}" for index in range(1500))]
    frame = table(genes)
    frame.insert(700, "risk_score", frame["EGFR"] / 2 + frame["MET"] / 2)
    assert sorted(read_cohort(frame).genes) == sorted(genes)
