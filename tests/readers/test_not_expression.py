"""Cycle thresholds, calls and controls are never read as expression; sparse genes are."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import gsmodels
from gsmodels.data.cycle_thresholds import look_like_cycles
from gsmodels.data.schema import InputSchema
from gsmodels.errors import InputError
from gsmodels.readers.read import read_cohort, read_patients


@pytest.fixture
def study(make_study):
    return make_study(patients=60)


def with_rows(frame, rows):
    return pd.concat([frame, pd.DataFrame(list(rows.values()), list(rows), frame.columns)]).rename_axis(
        "gene"
    )


@pytest.mark.parametrize("scale", [None, "log", "tpm"])
@pytest.mark.parametrize("last_cycle", [30, 36, 42])
def test_cycle_thresholds_are_refused_and_the_remedy_works(study, last_cycle, scale):
    logs = study.expression
    study.expression = cycles = last_cycle - logs
    assert "qPCR cycle thresholds" in study.refusal(scale=scale)
    study.expression = cycles.mean() - cycles
    found = study.read(scale="log").expression
    np.testing.assert_allclose(found, (logs - logs.mean()).T, atol=1e-5)


@pytest.mark.parametrize("code", [0, 40, 45, 999, np.nan])
def test_failed_reactions_do_not_hide_cycle_thresholds(code):
    rng = np.random.default_rng(0)
    cycles = rng.normal(rng.uniform(16, 34, 20), 2, (50, 20))
    assert look_like_cycles(np.where(rng.random(cycles.shape) < 0.15, code, cycles))


def test_expression_of_a_like_size_is_no_cycle_threshold():
    rng = np.random.default_rng(0)
    for genes in 1, 3, 20:
        assert not look_like_cycles(rng.lognormal(np.log(25), 0.35, (60, genes)))  # TPM
        assert not look_like_cycles(rng.normal(np.linspace(19, 14, genes), 1.2, (60, genes)))  # high logs


def test_headings_and_an_instruments_words_tell_cycle_thresholds(study):
    for heading in "Ct", "dCt", "\N{GREEK CAPITAL LETTER DELTA}Cq":
        assert "going by the heading" in study.refusal(study.expression.rename_axis(heading).to_csv())
    assert "'CDK4_dCt'" in study.refusal(study.expression.T.add_suffix("_dCt").to_csv())
    study.check(study.read(study.expression.rename_axis("-dCt").to_csv()))
    cycles = (36 - study.expression).astype(object)
    cycles.iloc[2, 7] = "Undetermined"
    assert "among cycle thresholds" in study.refusal(cycles.to_csv())


CALLS = {"mutation": [0, 0, 1] * 20, "copy number": [-2, -1, 0, 0, 1, 2] * 10}


@pytest.mark.parametrize("kind", CALLS)
@pytest.mark.parametrize("name", ["TP53", "TP53_mut", "cnv_TP53"])
@pytest.mark.parametrize("counts", [False, True])
def test_calls_stop_a_fit(study, kind, name, counts):
    values = (2**study.expression).round() if counts else study.expression
    study.expression = with_rows(values, {name: CALLS[kind]})
    message = study.refusal()
    assert f"no expression, but mutation calls, copy numbers or the like: {name!r}" in message
    assert "--covariates" in message


def test_calls_under_a_name_of_their_own_are_left_out_unless_listed(study):
    study.expression = with_rows(study.expression, {"KRAS": CALLS["mutation"]})
    assert "calls, not expression ('KRAS')" in study.check(study.read())
    assert "KRAS" in study.read(genes=study.write("genes.txt", "KRAS\nMYC")).genes


def test_a_table_of_calls_alone_is_named(study):
    study.expression = (study.expression > 9).astype(int)
    assert "like mutation or copy-number calls" in study.refusal()


@pytest.mark.parametrize("unit", ["counts", "logged counts", "rounded logs of TPM"])
def test_sparse_genes_stay(study, unit):
    rng = np.random.default_rng(0)
    counts = rng.poisson(np.geomspace(0.02, 300, 400)[:, None], (400, 60))
    values = {
        "counts": counts,
        "logged counts": np.log2(1 + counts).round(2),
        "rounded logs of TPM": np.log2(1 + counts * rng.uniform(0.7, 1.4, 60)).round(1),
    }[unit]
    frame = pd.DataFrame(values, [f"G{at}" for at in range(400)], study.samples)
    assert len(read_cohort(frame, study.clinical).genes) == 400


def test_one_sparse_gene_among_counts_stays(study):
    study.expression = with_rows((2**study.expression).round(), {"OR4F5": CALLS["mutation"]})
    assert "OR4F5" in study.read().genes


@pytest.mark.parametrize("transposed", [False, True])
def test_controls_are_left_out_by_name(study, transposed):
    controls = ["ERCC-00002", "ERCC.00130", "AFFX-BioB-3_at", "POS_A(128)", "NEG_F", "SIRV101"]
    genes = ["ERCC1", "NEGR1", "POSTN"]
    frame = with_rows(study.expression, dict.fromkeys(controls + genes, study.values[:, 0]))
    cohort = read_cohort(frame.T if transposed else frame, study.clinical)
    assert set(cohort.genes) == {*study.genes, *genes}
    assert any(note.startswith("Left out 6") and "controls" in note for note in cohort.notes)


def test_a_class_column_marks_controls_and_a_model_keeps_those_it_has(study):
    frame = with_rows(study.expression, dict.fromkeys(["ath-miR159a", "AFFX-x_at"], study.values[:, 0]))
    frame.insert(0, "CodeClass", ["Endogenous"] * 5 + ["Housekeeping", "SpikeIn", "Endogenous"])
    cohort = study.read(frame.to_csv())
    assert "Left out 2 rows of controls" in study.check(cohort)
    older = InputSchema.learn(replace(cohort, genes=np.array(["AFFX-x_at", *study.genes[1:]], dtype=object)))
    np.testing.assert_array_equal(read_patients(older, frame).expression, study.values)


def test_no_way_in_takes_cycle_thresholds(study):
    cohort = study.read()
    cycles = replace(cohort, expression=36 - cohort.expression)
    typed = gsmodels.Signature.of_table(pd.DataFrame({"gene": ["MYC", "TP53"], "coefficient": [1, -1]}))
    table = 36 - study.expression
    calls = [
        lambda: gsmodels.fit(cycles),
        lambda: gsmodels.cross_validate(cycles, ["ridge-cox"]),
        lambda: gsmodels.fit_cohorts(
            {"logs": cohort.take(np.arange(30)), "ct": cycles.take(np.arange(30, 60))}
        ),
        lambda: gsmodels.validate({"typed": typed}, {"ct": cycles}),
        lambda: gsmodels.recalibrate(typed, cycles),
        lambda: typed.predict(cycles),
        lambda: typed.predict(table, harmonize=True),
        lambda: typed.explain(table),
        lambda: read_patients(InputSchema.learn(cohort), table, scale="tpm"),
    ]
    for call in calls:
        with pytest.raises(InputError, match="qPCR cycle thresholds"):
            call()


@pytest.mark.parametrize("patients", [1, 60])
def test_a_prediction_does_not_average_calls_in(study, patients):
    table = with_rows(study.expression, {"TP53": [1, 0] * 30}).iloc[:, :patients]
    found = read_patients(InputSchema.learn(study.read()), table)
    np.testing.assert_array_equal(found.expression, study.values[:patients])
    assert "calls, not expression ('TP53')" in " ".join(found.notes)
