import hashlib
import json
import re
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from gsmodels import simulate
from gsmodels.errors import InputError
from gsmodels.overlap.known_patients import KnownPatients
from gsmodels.overlap.records import record_from_json
from gsmodels.overlap.training_moments import TrainingMoments
from gsmodels.overlap.unseen import without_known
from gsmodels.preprocessing.features import GeneFeatures
from gsmodels.preprocessing.pooling import without_repeats

FORMATS = Path(__file__).parents[1] / "formats"


def z_scores(values):
    return (values - np.nanmean(values, axis=0)) / np.nanstd(values, axis=0)


def in_batches(values):
    shifts = np.random.default_rng(0).normal(0, 0.2, (3, values.shape[1]))
    return values + shifts[np.arange(len(values)) % 3]


RESCALINGS = {
    "unchanged": (lambda values: values, "log"),
    "z-scores": (z_scores, "zscore"),
    "median-centred": (lambda values: values - np.nanmedian(values, axis=0), "zscore"),
    "log10": (lambda values: values * np.log10(2), "log"),
    "natural log": (lambda values: values * np.log(2), "log"),
    "unlogged": (lambda values: 2**values - 1, "tpm"),
    "z-scores of unlogged": (lambda values: z_scores(2**values), "zscore"),
    "batches": (in_batches, "log"),
}


def disguised(cohort, how="z-scores"):
    change, scale = RESCALINGS[how]
    values = change(cohort.expression).round(2).astype(np.float32)
    return replace(cohort, samples="new " + cohort.samples, expression=values, scale=scale, background=None)


def saved(record):
    return record_from_json(json.loads(json.dumps(record.to_json(), allow_nan=False)))


def assert_found(found, trained):
    """Every training patient and, only beside them, at most one stranger."""
    assert found[trained].all()
    assert found[~trained].sum() <= trained.any()


def stored(patients):
    return saved(KnownPatients.learn(patients))


@pytest.mark.parametrize("how", RESCALINGS)
@pytest.mark.parametrize("panel", [False, True])
def test_patients_are_recognised_after_any_rescaling_whole_in_part_or_among_others(how, panel):
    cohort = simulate(300, 200, seed=len(how)).cohort
    cohort = cohort.take_genes(np.arange(0, 200, 10)) if panel else cohort
    known = stored(cohort.take(np.arange(200)))
    for rows in np.arange(200), np.arange(40), np.arange(120, 300), np.arange(200, 300):
        assert_found(known.recognise(disguised(cohort.take(rows), how)), rows < 200)


def test_two_patients_are_recognised_alone_in_another_logarithm_and_without_some_genes():
    cohort = simulate(120, 600).cohort
    known = stored(cohort.take(np.arange(100)))
    fewer = disguised(cohort.take_genes(np.arange(600)[::-2]), "log10")
    assert known.recognise(fewer.take(np.array([3, 110, 7]))).tolist() == [True, False, True]


def test_patients_are_found_in_a_file_that_joins_two_platforms_and_was_then_standardised():
    cohort = simulate(300, 500).cohort
    cohort.expression[200:] += np.random.default_rng(0).normal(0, 3, 500).astype(np.float32)
    found = stored(cohort.take(np.arange(200))).recognise(disguised(cohort.take(np.arange(160, 300))))
    np.testing.assert_array_equal(found, np.arange(160, 300) < 200)


@pytest.mark.parametrize("batches", [2, 3])
def test_patients_who_were_trained_on_in_batches_are_recognised_once_those_are_corrected(batches):
    cohort, rng = simulate(240, 500).cohort, np.random.default_rng(0)
    shifts = rng.normal(0, 3, (batches, 500)).astype(np.float32)[np.arange(240) % batches]
    raw = replace(cohort, expression=cohort.expression + shifts)
    known = stored(raw.take(np.arange(180)))
    for given in raw, disguised(cohort):
        assert_found(known.recognise(given), np.arange(240) < 180)


def test_a_tumour_that_was_measured_again_is_recognised():
    cohort = simulate(300, 500).cohort
    noise = np.random.default_rng(1).normal(0, 0.4, cohort.expression.shape).astype(np.float32)
    again = replace(cohort, expression=cohort.expression + noise)
    np.testing.assert_array_equal(stored(cohort.take(np.arange(100))).recognise(again), np.arange(300) < 100)


@pytest.mark.parametrize("size", [1, 2, 3, 5, 10, 14])
def test_a_panel_of_any_size_knows_its_patients_by_the_other_genes_or_its_own(size):
    cohort = simulate(400, 100, seed=size).cohort
    panel = cohort.take(np.arange(200)).take_genes(np.arange(size) * 7)
    known = stored(panel)
    assert_found(known.recognise(disguised(cohort)), np.arange(400) < 200)
    assert size < 3 or known.recognise(disguised(panel)).all()


@pytest.mark.parametrize("genes", [20, 500])
def test_counts_are_recognised_at_another_depth_and_as_logs(genes):
    cohort, rng = simulate(200, 500).cohort, np.random.default_rng(0)
    counts = rng.poisson(2**cohort.expression * rng.uniform(0.3, 3, (200, 1))).astype(np.float32)
    cohort = replace(cohort, expression=counts, scale="counts")
    known = stored(cohort.take(np.arange(120)).take_genes(np.arange(genes)))
    per_million = (1e6 * counts / counts.sum(axis=1, keepdims=True))[:, :genes]
    given = replace(cohort, genes=cohort.genes[:genes], expression=per_million, scale="tpm")
    for patients in given, disguised(replace(given, expression=np.log2(1 + per_million))):
        assert_found(known.recognise(patients), np.arange(200) < 120)


@pytest.mark.parametrize("genes", [1, 2, 3, 5, 10, 40, 500])
def test_strangers_with_the_same_ids_and_follow_up_are_never_recognised(genes):
    for seed, patients in enumerate([4, 12, 30, 150]):
        structure = {"subtypes": 3} if genes > 5 else {}
        cohort = simulate(2 * patients, genes, planted=1, seed=seed, **structure).cohort
        one, other = cohort.take(np.arange(patients)), cohort.take(patients + np.arange(patients))
        for values, scale in (lambda logs: logs, "log"), (lambda logs: np.rint(2**logs), "counts"):
            known = stored(replace(one, expression=values(one.expression), scale=scale))
            assert not known.recognise(replace(one, expression=values(other.expression), scale=scale)).any()


def test_ties_make_no_match_and_missing_values_hide_none():
    cohort, rng = simulate(60, 30).cohort, np.random.default_rng(0)
    for genes in [3, 4, 6, 12] * 10:
        one, other = (
            replace(cohort, genes=cohort.genes[:genes], expression=rng.poisson(0.7, (60, genes)))
            for _ in range(2)
        )
        assert not stored(one).recognise(other).any()
    holes = np.where(rng.random((60, 30)) < 0.1, np.nan, cohort.expression)
    assert stored(replace(cohort, expression=holes)).recognise(disguised(cohort)).all()


def test_tcga_barcodes_are_recognised_and_no_other_id_is():
    first, second = (simulate(30, 20, seed=seed).cohort for seed in (0, 1))
    first.samples[:3] = "TCGA-AB-1234-01A", "TCGA-AB-9999", "TARGET-20-PABCDE"
    second.samples[5:7] = "tcga.ab.1234.06", "TARGET-20-PABCDE"
    known = stored(first)
    kept = without_known(second, [known], "it")
    assert set(second.samples) - set(kept.samples) == {"tcga.ab.1234.06"}
    assert kept.flow[-1][1] == 1
    with pytest.raises(InputError, match="30 samples that it was trained on"):
        without_known(first, [known], "it")


def test_a_record_is_the_same_whatever_the_ids_outcomes_and_order():
    cohort, rng = simulate(150, 600).cohort.take_genes(np.arange(20)), np.random.default_rng(0)
    ids = np.array([f"TARGET-20-PA{number:04}" for number in range(150)], dtype=object)
    other = replace(cohort.take(rng.permutation(150)), samples=ids, time=rng.random(150), event=~cohort.event)
    assert KnownPatients.learn(other).to_json() == KnownPatients.learn(cohort).to_json()


def test_a_record_cannot_tell_a_high_value_from_a_low_one():
    cohort = simulate(150, 600).cohort.take_genes(np.arange(20))
    for sketch in stored(cohort).sketches:
        values = cohort.background.at(
            np.array([list(cohort.background.genes).index(g) for g in sketch.genes])
        )
        signs = np.random.default_rng(0).choice([-1, 1], len(sketch.genes))
        mirrored = type(sketch).of(sketch.genes, signs * values, sketch.depth * len(signs), relative=False)
        np.testing.assert_array_equal(mirrored.codes, sketch.codes)


@pytest.mark.parametrize("panel", [20, 2000])
def test_a_record_is_small(panel, real_names):
    cohort = replace(simulate(500, 2000).cohort, genes=real_names(2000))
    cohort = replace(cohort, samples=np.array([f"TCGA-AB-{row:04}" for row in range(500)], dtype=object))
    text = json.dumps(KnownPatients.learn(cohort.take_genes(np.arange(panel))).to_json())
    assert len(zlib.compress(text.encode())) < 64 * 500 + 8000


@pytest.mark.parametrize("folder", ["auto", "gaenet-panel"])
def test_the_ids_and_outcomes_that_format_2_gave_away_are_gone_once_it_is_saved_again(folder):
    old = json.loads((FORMATS / "2" / folder / "metadata.json").read_text())["training_patients"][-1]
    guesses = [f"S{number}" for number in range(1, 101)]
    guesses += [f"{float(days)} {event}" for days in range(5000) for event in (True, False)]
    hashes = {hashlib.sha256(guess.encode()).hexdigest()[:5] for guess in guesses}

    def looked_up(record):
        return hashes & set(re.findall(r'"([0-9a-f]{5})"', json.dumps(record)))

    assert len(looked_up(old)) > 180
    assert not looked_up(record_from_json(old).to_json())


def in_format_2(patients):
    """The comparisons that releases 0.1 and 0.2 stored."""
    rng, count = np.random.default_rng(0), len(patients.genes)
    first = rng.integers(count, size=256)
    second = (first + rng.integers(1, count, size=256)) % count
    differences = patients.expression[:, first] - patients.expression[:, second]
    thresholds = differences.mean(axis=0) + differences.std(axis=0) * rng.uniform(-0.7, 0.7, 256)
    return {
        "barcodes": [],
        "genes": patients.genes[np.r_[first, second]].tolist(),
        "thresholds": thresholds.tolist(),
        "profiles": sorted(row.tobytes().hex() for row in np.packbits(differences > thresholds, axis=1)),
        "tolerance": 0.03,
    }


@pytest.mark.parametrize("genes", [20, 300])
def test_older_records_know_rescaled_patients_and_a_panels_is_saved_again_as_a_sketch(genes):
    cohort = simulate(300, genes, block_size=2).cohort
    old = in_format_2(cohort.take(np.arange(200)))
    known = record_from_json(old)
    for record in known, saved(known):
        for given in cohort, disguised(cohort), disguised(cohort, "log10"):
            found = record.recognise(given)
            assert found[:200].mean() > 0.95
            assert found[200:].mean() < 0.03
        assert record.recognise(disguised(cohort.take(np.arange(200)))).all()
        assert not record.recognise(cohort.take(np.arange(200, 300))).any()
    assert (old["profiles"][0] in json.dumps(known.to_json())) == (genes > 100)


@pytest.mark.parametrize("genes", [3, 20, 600])
def test_a_signatures_summaries_know_the_whole_cohort_when_it_is_rescaled(genes):
    cohort = simulate(600, genes, planted=1).cohort
    train = cohort.take(np.arange(100))
    features = GeneFeatures.learn(train)
    mean, low, high, gain = (features.tables[name] for name in ("centre", "low", "high", "gain"))
    record = saved(TrainingMoments(train.genes, "log", mean, features.spread / gain, low, high))
    for how in "unchanged", "unlogged", *["z-scores", "natural log"] * (genes > 3):
        assert record.recognise(disguised(train, how)).all()
    for start, size in (100, 10), (100, 30), (200, 100), (300, 300):
        assert not record.recognise(disguised(cohort.take(start + np.arange(size)))).any()


def test_a_rescaled_copy_is_not_a_second_cohort():
    cohort = simulate(200, 300).cohort
    first, second = cohort.take(np.arange(120)), disguised(cohort.take(np.arange(80, 200)))
    assert without_repeats({"a": first, "b": second})["b"].samples.tolist() == second.samples[40:].tolist()
    with pytest.raises(InputError, match=r"120 samples .* also in 'a'"):
        without_repeats({"a": first, "b": disguised(first)})


def panel_by_risk(seed, genes=20):
    """300 patients of a panel whose genes follow one risk, and their rows from low risk to high."""
    rng = np.random.default_rng(seed)
    risk = rng.normal(size=(300, 1))
    values = (
        8 + risk * rng.uniform(0.4, 1, genes) * rng.choice([-1, 1], genes) + rng.normal(size=(300, genes))
    )
    return replace(simulate(300, genes).cohort, expression=values), np.argsort(risk[:, 0])


@pytest.mark.parametrize("seed", range(4))
def test_a_risk_group_is_recognised_after_z_scores_among_itself_and_strangers_are_not(seed):
    cohort, order = panel_by_risk(seed)
    record, own, new = (
        KnownPatients.learn(cohort.take(np.arange(200))),
        order[order < 200],
        order[order >= 200],
    )
    for rows in own[-50:], own[:50], own[100:]:
        assert record.recognise(disguised(cohort.take(rows))).mean() > 0.95
    for rows in new[-20:], new[:50], new:
        assert not record.recognise(disguised(cohort.take(rows))).any()


@pytest.mark.parametrize("genes", [20, 300])
def test_a_file_of_few_genes_is_not_declared_free_of_further_training_patients(genes):
    cohort = panel_by_risk(0, genes)[0]
    rest = without_known(cohort, [KnownPatients.learn(cohort.take(np.arange(200)))], "it")
    assert len(rest) == 100 and ("more of them may remain" in rest.notes[-1]) == (genes == 20)
