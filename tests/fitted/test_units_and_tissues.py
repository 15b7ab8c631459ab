"""Other units and other tissues get the right curves or none, and the model's own patients keep theirs."""

import zlib
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import gsmodels
from gsmodels import FitOptions, InputError
from gsmodels.reference.lineage import tissue_markers, tissue_profiles
from gsmodels.serving.request import signature_for

TRAIN, TEST = np.arange(300), np.arange(300, 500)
PANEL = np.arange(10)
OPTIONS = FitOptions(prior="none")


def cohort_of(values, genes, rng, risk=0.0):
    time = rng.exponential(1000 * np.exp(-risk), len(values))
    samples = [f"P{row}" for row in range(len(values))]
    return gsmodels.Cohort(samples=samples, genes=genes, expression=values, time=time, event=time < 1500)


@pytest.fixture(scope="module")
def cohort():
    """log2(1 + normalised counts). The first ten genes rise together with the risk, as units move them."""
    rng = np.random.default_rng(0)
    risk, values = rng.normal(size=500), rng.normal(rng.uniform(4, 11, 400), 0.8, (500, 400))
    values[:, PANEL] += 1.1 * risk[:, None]
    return cohort_of(values.clip(0), [f"G{gene}" for gene in range(400)], rng, risk)


@pytest.fixture(scope="module")
def panel(cohort):
    return gsmodels.fit(cohort.take(TRAIN).take_genes(PANEL), OPTIONS)


def table(cohort, genes=slice(None)):
    return pd.DataFrame(cohort.expression, cohort.samples, cohort.genes).iloc[TEST, genes]


def survival(model, values, **options):
    """NaN for everyone if the file is refused."""
    try:
        return model.predict(values, [500], **options).survival[:, 0]
    except InputError:
        return np.full(len(values), np.nan)


UNITS = {
    "CPM": (lambda logs: (2**logs - 1) / 20, "tpm"),
    "FPKM": (lambda logs: (2**logs - 1) / 2, "tpm"),
    "counts": (lambda logs: np.rint(3 * (2**logs - 1)), "counts"),
    "log2 CPM": (lambda logs: np.log2(1 + (2**logs - 1) / 20), "log"),
    "log2 deep counts": (lambda logs: np.log2(1 + 12 * (2**logs - 1)), "log"),
    "natural log": (lambda logs: logs * np.log(2), "log"),
    "log10": (lambda logs: logs * np.log10(2), "log"),
}


@pytest.mark.parametrize("units", UNITS)
@pytest.mark.parametrize("genes", [PANEL, slice(None)], ids=["alone", "whole"])
def test_other_units_get_the_same_curves_or_none(cohort, panel, units, genes):
    (convert, scale), logs = UNITS[units], table(cohort, genes)
    for model in panel, panel.signature():
        right = survival(model, logs)
        assert np.isfinite(right).mean() >= 0.97
        for stated in None, scale:
            assert not (np.abs(survival(model, convert(logs), scale=stated) - right) > 0.05).any()


def test_a_converted_panel_keeps_its_risks_and_the_whole_file_its_curves(cohort, panel):
    logs = table(cohort)
    right, linear = panel.predict(logs, [500]), 2**logs - 1
    np.testing.assert_allclose(survival(panel, linear, scale="tpm"), right.survival[:, 0], atol=1e-4)
    alone = panel.predict(linear.iloc[:, PANEL], [500], scale="tpm")
    np.testing.assert_allclose(alone.risk, right.risk, atol=1e-4)
    assert not alone.in_distribution.any()
    assert "give all the genes that were measured" in " ".join(alone.notes())
    with pytest.raises(InputError, match="give all the genes"):
        signature_for(panel, panel.prepare(linear.iloc[:, PANEL], scale="tpm")[1])

    linear.iloc[0, len(PANEL) :] = np.nan  # what a patient lacks, the others cannot make up for
    expected = np.r_[np.nan, right.survival[1:, 0]]
    np.testing.assert_allclose(survival(panel, linear, scale="tpm"), expected, atol=1e-4)


def test_one_patient_in_other_units_seldom_gets_a_curve(cohort, panel):
    logs = table(cohort, PANEL)[:40]
    for units in "log2 CPM", "log10":
        values = UNITS[units][0](logs)
        assert sum(np.isfinite(survival(panel, values[row : row + 1])[0]) for row in range(40)) <= 4


def test_a_file_loses_its_curves_for_its_units_and_not_for_its_patients(cohort, panel):
    logs = table(cohort, PANEL)
    lower = np.log2(1 + (2**logs - 1) / 7)
    wrong = panel.predict(lower, [500])
    assert "of the 200 samples are lower" in " ".join(wrong.notes())
    assert np.isnan(wrong.survival).all() and not wrong.in_distribution.any()
    np.testing.assert_array_equal(wrong.risk, replace(panel, guard=False).predict(lower).risk)
    right = panel.predict(logs, [500])
    for third in np.array_split(np.argsort(right.risk), 3):
        np.testing.assert_allclose(survival(panel, logs.iloc[third]), right.survival[third, 0], atol=1e-6)
    mixed = survival(panel, pd.concat([logs[:100], lower[100:]]))
    np.testing.assert_allclose(mixed[:100], right.survival[:100, 0], atol=1e-6)


@pytest.fixture(scope="module")
def tissues():
    """A diverse tissue, and one whose markers have moved two fifths of the way to the average cancer's."""
    rng, markers = np.random.default_rng(1), np.array(tissue_markers())
    known = ~np.isnan((profiles := tissue_profiles(markers.tolist()))[0])
    average = np.r_[profiles[:, known].mean(axis=0), rng.uniform(2, 12, 1000)]
    own = np.r_[rng.normal(0, 2, known.sum()), np.zeros(1000)]
    genes = [*markers[known], *(f"G{gene}" for gene in range(1000))]
    noise = rng.normal(size=(700, 20)) @ rng.normal(0, 0.25, (20, len(genes)))
    noise += rng.normal(size=noise.shape) * rng.uniform(0.6, 1.4, (700, 1))
    values = average + own * np.where(np.arange(700) < 500, 1, 0.6)[:, None] + noise
    return cohort_of(values, genes, rng)


@pytest.mark.parametrize("patients", [60, 300])
@pytest.mark.parametrize("platform", [(0, 1), (4, 0.4)], ids=["sequencing", "array"])
def test_a_model_refuses_a_tissue_of_which_it_has_no_example(tissues, patients, platform):
    tissues = replace(tissues, expression=platform[0] + platform[1] * tissues.expression)
    train = tissues.take(np.arange(patients))
    for genes in np.arange(len(train.genes)), np.arange(1000, 1020):
        given = gsmodels.fit(train.take_genes(genes), OPTIONS).predict(tissues).in_distribution
        assert given[300:500].mean() >= 0.97
        assert given[500:].mean() <= 0.02


def test_a_panels_checks_are_small_and_owe_nothing_to_the_order_of_its_patients(tissues):
    train = tissues.take(TRAIN).take_genes(np.arange(1000, 1020))
    tables, backwards = (gsmodels.fit(each, OPTIONS).parts.genes for each in (train, train.take(TRAIN[::-1])))
    assert sum(len(zlib.compress(each.tobytes())) for each in tables.values()) < 65_000
    for name in "own_limit", "wide_limit", "lineage_direction_limits":
        np.testing.assert_allclose(tables[name], backwards[name], rtol=1e-4)
