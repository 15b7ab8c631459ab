"""No curve where it cannot be right."""

import json
from dataclasses import replace

import keras
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

import gsmodels
from gsmodels import FitOptions
from gsmodels.errors import InputError
from gsmodels.fitted.tissues import reject_tissues
from gsmodels.fitted.upgrade import _correlations, upgraded
from gsmodels.overlap.unseen import without_known
from gsmodels.serving.request import request_body, signature_for

TRUTH = gsmodels.simulate(700, 120, planted=2, effect=1, block_size=4, correlation=0.9)
RNG = np.random.default_rng(0)
AGES = RNG.uniform(30, 85, 700)
COHORT = replace(
    TRUTH.cohort,
    covariates=pd.DataFrame({"Age": AGES, "AGE": np.where(AGES > 60, "old", "young").astype(object)}),
    strata=pd.Series(np.where(np.arange(700) < 3, "tiny", "large"), name="site", dtype=object),
)
TRAIN, TEST = COHORT.take(np.arange(300)), COHORT.take(np.arange(300, 700))
QUICK = {"epochs": 2}


@pytest.fixture(scope="module")
def panel(tmp_path_factory):
    """A saved and reopened model of five blocks of genes, two of which set the risk."""
    planted = TRUTH.blocks[TRUTH.planted[0]].tolist()
    blocks = [*planted, *[block for block in range(30) if block not in planted][:3]]
    folder = tmp_path_factory.mktemp("guard") / "panel"
    train = TRAIN.take_genes(np.flatnonzero(TRUTH.blocks.isin(blocks)))
    gsmodels.fit(train, FitOptions(settings=QUICK)).save(folder)
    return gsmodels.load(folder)


def alone(model, patients):
    return replace(model.schema.match_genes(patients), background=None)


def share(model, patients):
    return model.predict(patients).in_distribution.mean()


def other_tissue(model, patients):
    """The same values of the model's genes, among other genes that are expressed differently."""
    change = np.random.default_rng(1).normal(0, 1.5, 120) * ~np.isin(patients.genes, model.schema.genes)
    return replace(patients, expression=patients.expression + change.astype(np.float32))


def test_held_out_patients_get_the_same_curves_with_or_without_other_genes(panel):
    whole, own = panel.predict(TEST), panel.predict(alone(panel, TEST))
    assert min(whole.in_distribution.mean(), own.in_distribution.mean()) >= 0.97
    np.testing.assert_array_equal(whole.risk, own.risk)
    kept = np.isin(TEST.genes, panel.schema.genes) | (np.random.default_rng(0).random(120) < 0.3)
    assert share(panel, replace(TEST.take_genes(np.flatnonzero(kept)), background=None)) >= 0.97


def test_the_other_genes_give_away_another_tissue_whatever_the_company(panel):
    values = np.where(np.arange(400)[:, None] < 200, other_tissue(panel, TEST).expression, TEST.expression)
    mixed = panel.predict(replace(TEST, expression=values)).in_distribution
    assert mixed[:200].mean() <= 0.05
    np.testing.assert_array_equal(mixed[200:], panel.predict(TEST).in_distribution[200:])


def test_a_panel_alone_checks_its_correlations_and_its_level(panel):
    own = alone(panel, TEST)
    uncorrelated = np.random.default_rng(0).permuted(own.expression, axis=0)
    assert share(panel, replace(own, expression=uncorrelated)) < 0.05
    assert share(panel, replace(own, expression=own.expression - 2)) < 0.1
    assert share(panel, replace(own, expression=(2**own.expression - 1) / 20, scale="tpm")) == 0


def test_a_few_patients_with_a_panel_alone_are_told_that_the_units_went_unchecked(panel):
    origin = replace(panel.schema.origin, units={"genes": "log2(TPM + 1)"})
    model, few = replace(panel, schema=replace(panel.schema, origin=origin)), TEST.take(np.arange(3))
    for given in few, few.take(np.arange(1)):
        (note,) = model.predict(alone(model, given)).reasons
        assert note.startswith("The units could not be checked")
        assert note.endswith("The model needs log2(TPM + 1).")
    assert "needs logged values, in the same units" in panel.predict(alone(panel, few)).reasons[0]
    assert model.predict(few).reasons == model.predict(alone(model, TEST)).reasons == ()


def test_examples_teach_a_tissue_that_lies_within_the_training_patients(panel):
    change = np.repeat(np.random.default_rng(2).choice([-1.1, 1.1], 30), 4).astype(np.float32)
    change *= np.where(np.isin(TEST.genes, panel.schema.genes), 0, 0.5)
    near = replace(TEST, expression=TEST.expression + change)
    examples, unseen = near.take(np.arange(200)), near.take(np.arange(200, 400))
    taught = reject_tissues(panel, TRAIN, [examples])
    assert share(taught, unseen) < 0.5 * share(panel, unseen)
    assert share(taught, TRAIN) == share(panel, TRAIN)
    np.testing.assert_array_equal(taught.predict(TEST).risk, panel.predict(TEST).risk)


def test_a_covariate_far_outside_its_range_and_a_tiny_stratum_get_no_curve(panel):
    ages = [60, AGES.min() - 3, AGES.max() + 3, np.nan, 60 * 365, 130, -99, 0, 60]
    patients = TEST.take(np.zeros(len(ages), dtype=int))
    patients.covariates["Age"] = ages
    patients.strata.iloc[-1] = "tiny"
    prediction = panel.predict(patients, [300])
    assert np.isfinite(prediction.survival[:, 0]).tolist() == [True] * 4 + [False] * 5
    assert set(prediction.risk_group[4:]) == {""}
    assert np.isfinite(prediction.risk).all()
    assert "'Age' is far outside its training range in 4 samples" in " ".join(prediction.notes())
    assert "too few patients of 'tiny'" in " ".join(prediction.notes())


def served(loaded, model, patients):
    signature = signature_for(model, patients)
    rows = request_body(model.schema, patients, signature)["instances"]
    answers = loaded.signatures[signature](
        **{key: tf.constant([row[key] for row in rows]) for key in rows[0]}
    )
    expected = model.predict(patients)
    for name, values in answers.items():
        np.testing.assert_allclose(values, getattr(expected, name), rtol=1e-4, atol=1e-5)
    return signature


def test_an_export_reads_the_other_genes_and_takes_names_that_differ_by_case(panel, tmp_path):
    folder = gsmodels.export(panel, tmp_path)
    loaded, few = tf.saved_model.load(str(folder)), TEST.take(np.arange(5))
    assert served(loaded, panel, few) == "serving_default"
    assert served(loaded, panel, other_tissue(panel, few)) == "with_background"
    described = json.loads((folder / "assets.extra" / "describe.json").read_text())
    assert [column["name"] for column in described["clinical"]] == ["Age", "AGE_", "site"]
    assert len(described["background"]) == 100


def test_recalibration_refuses_a_backward_ranking_and_remembers_its_patients(panel):
    local = replace(TEST, expression=TEST.expression / 2 + 1, samples="local " + TEST.samples)
    with pytest.raises(InputError, match=r"backwards \(C-index 0\.[0-3]"):
        gsmodels.recalibrate(panel, replace(local, expression=20 - local.expression))
    model = gsmodels.recalibrate(panel, local.take(np.arange(200)))
    assert share(model, local.take(np.arange(200, 400))) >= 0.97
    assert share(model, TEST) == 0
    for given in local, alone(model, local):
        assert without_known(given, model.known, "it").samples.tolist() == local.samples[200:].tolist()


def test_a_panel_of_counts_keeps_a_signal_that_all_its_genes_share(tmp_path):
    truth, rng = gsmodels.simulate(400, 300, planted=1, effect=1.2, block_size=6), np.random.default_rng(0)
    counts = rng.poisson(2**truth.cohort.expression * rng.uniform(0.3, 3, (400, 1))).astype(np.float32)
    cohort = replace(truth.cohort, expression=counts, scale="counts")
    block = np.flatnonzero(truth.blocks == truth.blocks[truth.planted[0, 0]])
    gsmodels.fit(cohort.take(np.arange(250)).take_genes(block), FitOptions(settings=QUICK)).save(
        tmp_path / "m"
    )
    model, test = gsmodels.load(tmp_path / "m"), cohort.take(np.arange(250, 400))
    prediction, own = model.predict(test), alone(model, test)
    assert np.corrcoef(prediction.risk, truth.risk[250:])[0, 1] > 0.9
    assert min(prediction.in_distribution.mean(), share(model, own)) >= 0.97
    for given in test, own:
        deeper = model.predict(replace(given, expression=7 * given.expression))
        np.testing.assert_allclose(deeper.risk, model.predict(given).risk, atol=1e-4)
    plain = keras.saving.load_model(tmp_path / "m" / "model.keras")({"expression": own.expression})
    np.testing.assert_allclose(plain["risk"], model.predict(own).risk, atol=1e-4)
    loaded = tf.saved_model.load(str(gsmodels.export(model, tmp_path / "served")))
    assert [served(loaded, model, given) for given in (test, own)] == ["with_background", "serving_default"]


def test_a_paper_recipe_gives_no_interval():
    cohort = gsmodels.simulate(60, 20).cohort
    prediction = gsmodels.fit(cohort, FitOptions("gil", "paper", settings=QUICK)).predict(cohort, [300])
    assert np.isfinite(prediction.survival).any()
    assert np.isnan([prediction.low, prediction.high]).all()
    assert "no out-of-fold scores" in prediction.notes()[-1]


def test_format_1_tables_give_back_a_panels_correlations_and_its_tiny_strata(panel):
    parts, own = panel.parts, alone(panel, TRAIN).expression
    rng, genes = np.random.default_rng(0), panel.schema.genes
    first = rng.integers(len(genes), size=256)
    second = (first + rng.integers(1, len(genes), size=256)) % len(genes)
    differences = own[:, first] - own[:, second]
    thresholds = differences.mean(axis=0) + differences.std(axis=0) * rng.uniform(-0.7, 0.7, 256)
    record = {"genes": genes[np.r_[first, second]], "thresholds": thresholds.round(3), "profiles": own}
    estimate = _correlations(genes, own.mean(axis=0), own.std(axis=0), record)
    assert np.abs(estimate - np.corrcoef(own.T)).mean() < 0.12
    old = replace(
        parts,
        genes={name: table for name, table in parts.genes.items() if not name.startswith(("own_", "wide_"))},
        calibration=parts.calibration | {"follow_up": np.full(2, 1000.0)},
    )
    metadata = {"format_version": 1, "training_patients": [record]}
    model, test = upgraded(replace(panel, parts=old, summaries={}), metadata), alone(panel, TEST)
    assert model.parts.calibration["follow_up"].tolist() == [1000, -1]
    assert share(model, test) >= 0.97
    assert share(model, replace(test, expression=test.expression - 3)) < 0.1


def test_frames_go_through_the_readers_checks(panel):
    anndata = pytest.importorskip("anndata")
    frame = pd.DataFrame(TEST.expression, TEST.samples, TEST.genes)
    clinical = TEST.covariates.assign(site=TEST.strata, days=TEST.time, event=TEST.event).set_axis(
        TEST.samples
    )
    clinical = clinical.rename(columns={"days": "time"})
    expected = panel.predict(TEST).risk
    np.testing.assert_allclose(panel.predict(frame.T, clinical=clinical).risk, expected, atol=1e-5)
    np.testing.assert_allclose(panel.predict(anndata.AnnData(frame, obs=clinical)).risk, expected, atol=1e-5)
    with pytest.raises(InputError, match="look like counts or TPM"):
        panel.predict(2**frame, clinical=clinical)
    model = gsmodels.recalibrate(panel, frame / 2, clinical, time_unit="days")
    assert model.predict(frame / 2, clinical=clinical).in_distribution.mean() >= 0.97
