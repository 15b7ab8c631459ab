"""Sources, the cancer's name, the atlas's models, and users' own atlases."""

import json
import re
import shlex
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from lifelines.utils import concordance_index

import gsmodels
from gsmodels import FitOptions, InputError
from gsmodels.overlap.prior_patients import PriorPatients
from gsmodels.reference.atlas import Atlas, AtlasSource
from gsmodels.reference.atlas_file import read_atlas

ATLAS = gsmodels.load_atlas()
GENES = np.sort(np.random.default_rng(0).choice(ATLAS.genes, 300, replace=False))
EFFECTS = np.random.default_rng(1).normal(size=len(GENES)) / len(GENES) ** 0.5


def cohort_of(patients, seed, effects=EFFECTS, genes=GENES):
    cohort = gsmodels.simulate(patients, len(genes), planted=0, seed=seed).cohort
    values = np.random.default_rng(seed).normal(size=cohort.expression.shape)
    score = values @ effects
    time = np.ceil(cohort.time / np.exp(score / score.std()))
    return replace(cohort, genes=genes, expression=8 + values, time=time)


def disguised(cohort, count):
    """Some of the patients, renamed and z-scored."""
    some = cohort.take(np.arange(count))
    values = (some.expression - some.expression.mean(axis=0)) / some.expression.std(axis=0)
    return replace(some, samples=[f"x{row}" for row in range(count)], expression=values, scale="zscore")


def c_index(model, cohort, **options):
    return concordance_index(cohort.time, -model.predict(cohort, [], **options).risk, cohort.event)


def quick_fit(cohort, **options):
    from gsmodels.training.fit import train_panels

    return train_panels(cohort, FitOptions(**options), [None], held_out=True)[0]


CENTRE = replace(cohort_of(500, 2), cancer="Ewing sarcoma")


@pytest.fixture(scope="module")
def own(run, write_cohort, tmp_path_factory):
    folder = tmp_path_factory.mktemp("centre")
    write_cohort(CENTRE, folder)
    (folder / "list.csv").write_text(
        "name,cancer,endpoint,expression,clinical\n"
        "our centre,Ewing sarcoma,relapse,expression.csv,clinical.csv\n"
    )
    assert "relapse" in run("atlas", "--cohorts", folder / "list.csv", "--out", folder / "own.atlas").stdout
    return folder / "own.atlas"


def test_a_sources_z_is_the_score_test_of_a_cox_model():
    cohort = cohort_of(200, 3)
    (source,) = (atlas := gsmodels.build_atlas({"one": replace(cohort, cancer="OV")})).sources
    x = cohort.expression[:, pd.Index(GENES).get_indexer(atlas.genes)]
    at_risk = [x[cohort.time >= time] for time in cohort.time[cohort.event]]
    score = x[cohort.event].sum(axis=0) - sum(rows.mean(axis=0) for rows in at_risk)
    z = score / np.sqrt(sum(rows.var(axis=0) for rows in at_risk))
    assert np.corrcoef(source.z, z)[0, 1] > 0.99
    assert source.z.std() == pytest.approx(z.std(), rel=0.1)
    assert (source.cancer, source.events) == ("ovary", cohort.event.sum())


def test_the_weights_solve_a_ridge_regression_with_nothing_of_a_source_that_is_left_out():
    rng, genes = np.random.default_rng(0), pd.Index([f"g{index}" for index in range(200)], dtype=object)
    one, two = (
        AtlasSource(
            name, "lung", "death", 50, 25, "", rng.normal(size=200), rng.normal(size=(3, 200)) / 4, 50
        )
        for name in "ab"
    )
    weights = Atlas(genes, (one, two)).effects(genes, ["b"]).joint[:, 0]
    expected = np.linalg.solve(one.programmes.T @ one.programmes + 0.3 * np.eye(200), one.z)
    np.testing.assert_allclose(weights / weights.std(), expected / expected.std(), atol=1e-3)


def test_the_name_helps_a_cohort_of_that_cancer_and_is_kept(tmp_path):
    effects = ATLAS.effects(GENES)
    breast = effects.joint[:, [source.cancer == "breast" for source in effects.sources]].sum(axis=1)
    train, test = (cohort_of(size, size, breast, GENES[effects.columns]) for size in (60, 600))
    # Outcomes that follow one source's very noise would pass for its own patients', but for these barcodes.
    train = replace(train, samples=[f"TCGA-BJ-{row:04}" for row in range(60)])
    unnamed, named = quick_fit(train), gsmodels.fit(train, FitOptions(cancer="TCGA-BRCA"))
    assert c_index(named, test) > c_index(unnamed, test) + 0.02
    assert unnamed.cancer is None and "--cancer" in " ".join(unnamed.notes)
    named.save(tmp_path / "model")
    assert gsmodels.load(tmp_path / "model").cancer == named.signature().formula.origin.cancer == "breast"


def test_barcodes_of_one_cancer_give_the_name_and_the_yardstick(tmp_path):
    cohort = replace(cohort_of(80, 4), samples=[f"TCGA-24-{row:04}" for row in range(80)])
    evaluation = gsmodels.cross_validate(cohort, folds=2, repeats=1)
    assert evaluation.atlas_score == "ovary-atlas" and "pancancer" not in evaluation.scores
    assert "ovary-atlas" in set(evaluation.comparisons["reference"])
    assert evaluation.results.roles["auto"].cancer == "ovary"
    mixed = replace(cohort, samples=["TCGA-A2-0001", *cohort.samples[1:]])
    assert quick_fit(mixed).cancer is None


def test_a_misspelt_cancer_is_refused():
    with pytest.raises(InputError, match="Did you mean ovary"):
        FitOptions(cancer="ovarry")
    with pytest.raises(InputError, match="no model thyroid-atlas"):
        gsmodels.load("thyroid-atlas")


def test_each_cancer_is_listed_and_has_a_model(run):
    listed = run("list").stdout
    assert all(f"{source.cancer}-atlas" in listed and source.name in listed for source in ATLAS.sources)
    model = gsmodels.load("ovary-atlas")
    cohort = cohort_of(
        100, 5, model.table.set_index("gene")["coefficient"].reindex(GENES).fillna(0).to_numpy()
    )
    assert c_index(model, cohort, harmonize=True) > 0.65
    totals = model.explain(cohort, harmonize=True).table().groupby("sample")["contribution"].sum()
    np.testing.assert_allclose(totals[cohort.samples], model.predict(cohort, harmonize=True).risk, atol=1e-5)
    local = gsmodels.recalibrate(model, cohort)
    assert local.cancer == "ovary" and c_index(local, cohort) > 0.65
    with pytest.raises(InputError, match="give --cancer ovary"):
        gsmodels.read_source(model)


def test_a_model_whose_only_source_has_seen_the_patients_is_refused():
    cohort = replace(cohort_of(40, 6), samples=[f"TCGA-EJ-{row:04}" for row in range(40)])
    with pytest.raises(InputError, match="or the model pancancer"):
        gsmodels.evaluate_model(gsmodels.load("prostate-atlas"), cohort)


def test_another_centres_file_gives_a_small_cohort_a_head_start(own):
    train, test = cohort_of(50, 7), cohort_of(600, 8)
    helped = quick_fit(train, prior=own, cancer="ewing sarcoma")
    assert c_index(helped, test) > c_index(quick_fit(train), test) + 0.05


def test_the_file_tells_no_id_or_follow_up(own):
    with zipfile.ZipFile(own) as archive:
        assert sorted(archive.namelist()) == ["about.npy", "programmes.npy", "z.npy"]
    with np.load(own, allow_pickle=False) as stored:
        about = stored["about"].tobytes().decode()
        assert len(CENTRE) not in (*stored["z"].shape, *stored["programmes"].shape)
    assert not any(f'"{sample}"' in about for sample in CENTRE.samples)
    other = replace(CENTRE, samples=[f"x{row}" for row in range(500)], time=CENTRE.time[::-1])
    records = (gsmodels.build_atlas({"a": each}).sources[0].record for each in (CENTRE, other))
    assert len({json.dumps(record) for record in records}) == 1


def test_a_sources_own_patients_gain_nothing_from_it(own):
    cohort = replace(disguised(CENTRE, 60), cancer=None)
    with_file, without = quick_fit(cohort, prior=own), quick_fit(cohort)
    assert "our centre" in with_file.options.prior_without
    np.testing.assert_allclose(with_file.predict(cohort).risk, without.predict(cohort).risk, atol=1e-3)


def test_a_source_that_knows_only_a_held_out_patient_leaves_every_fold(own):
    new = cohort_of(60, 9)
    cohort = replace(new, expression=np.vstack([new.expression[:-1], CENTRE.expression[:1]]))
    plan = {"baselines": "none", "folds": 2, "repeats": 1}
    runs = [gsmodels.cross_validate(cohort, ["auto"], each, **plan) for each in (FitOptions(prior=own), None)]
    for with_file, without in zip(*(run.results.held_out["auto"] for run in runs), strict=True):
        np.testing.assert_allclose(with_file.risk, without.risk, atol=1e-3)


def test_validation_on_a_source_is_refused_with_a_remedy_that_works(own, run, write_cohort, tmp_path):
    (moved := tmp_path / "moved.atlas").write_bytes(own.read_bytes())
    train, test = (
        write_cohort(cohort_of(60, 10), tmp_path / "a"),
        write_cohort(disguised(CENTRE, 80), tmp_path / "b"),
    )
    run("fit", *train, "--prior", moved, "--out", tmp_path / "model")
    moved.unlink()
    scoring = *test, "--harmonize", "--no-report", "--out", tmp_path / "scores"
    refusal = run("evaluate", tmp_path / "model", *scoring, ok=False).stderr
    remedy = shlex.split(re.search(r"--prior-without '.*'", " ".join(refusal.split()))[0])
    run("fit", *train, "--prior", own, *remedy, "--out", tmp_path / "second")
    run("evaluate", tmp_path / "second", *scoring)

    (tmp_path / "later.csv").write_text("name,expression\nlater,b/expression.csv\n")
    reserving = gsmodels.measured_in(cohort_of(60, 10), tmp_path / "later.csv")
    assert "our centre" in quick_fit(reserving, prior=own).options.prior_without


def test_no_patient_counts_twice():
    cohort = replace(cohort_of(100, 11), samples=[f"TCGA-24-{row:04}" for row in range(100)])
    atlas = gsmodels.build_atlas(
        {"first": cohort.take(np.arange(60)), "second": cohort.take(np.arange(40, 100))}
    )
    assert atlas.table()["patients"].tolist() == [60, 40]
    assert "OV" not in set(gsmodels.load_atlas(atlas).table()["name"])
    assert FitOptions(prior=atlas, prior_without=["OV"]).prior_without == ("OV", "first", "second")


def test_bad_files_and_cohorts_are_refused(own, run, tmp_path):
    (tmp_path / "cut").write_bytes(own.read_bytes()[:2000])
    np.savez(tmp_path / "pickled.npz", about=np.array([{}], dtype=object))
    for path in tmp_path / "cut", tmp_path / "pickled.npz", own.with_name("list.csv"):
        with pytest.raises(InputError, match="is not an atlas"):
            read_atlas(path)
    for out, words in (own, "--overwrite"), (own.with_name("clinical.csv"), "is not an atlas"):
        assert words in run("atlas", "--cohorts", own.with_name("list.csv"), "--out", out, ok=False).stderr
    with pytest.raises(InputError, match="has no cancer"):
        gsmodels.build_atlas({"one": cohort_of(40, 12)})
    with pytest.raises(InputError, match="A source needs 20"):
        gsmodels.build_atlas({"one": CENTRE.take(np.arange(12))})


def test_a_public_source_is_left_out_of_its_model_for_its_renamed_patients(real_data):
    folder = real_data / "ovary-gse51088"
    cohort = disguised(gsmodels.read_cohort(folder / "expression.tsv.gz", folder / "clinical.csv"), 30)
    prediction = gsmodels.load("ovary-atlas").predict(cohort, harmonize=True)
    assert "Left OV, ovary-gse51088 out of ovary-atlas" in " ".join(prediction.notes())


def test_samples_on_another_scale_resemble_no_recorded_patient():
    genes = np.random.default_rng(0).choice(ATLAS.genes, 1500, replace=False)
    cohort = gsmodels.simulate(60, 1500).cohort
    patients = gsmodels.Patients(samples=cohort.samples, genes=genes, expression=cohort.expression + 50)
    assert not PriorPatients.of(ATLAS.sources).recognise(patients).any()
