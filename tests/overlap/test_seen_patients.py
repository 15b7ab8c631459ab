import hashlib
import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import gsmodels
from gsmodels import FitOptions
from gsmodels.errors import InputError
from gsmodels.estimators import Pretrained
from gsmodels.overlap.unseen import without_known

COHORT = gsmodels.simulate(80, 200, planted=2, effect=1).cohort
TRAIN = replace(COHORT, samples="patient " + COHORT.samples)


def z_scored(cohort):
    values = (cohort.expression - cohort.expression.mean(axis=0)) / cohort.expression.std(axis=0)
    return replace(
        cohort, samples="new " + cohort.samples, expression=values, scale="zscore", background=None
    )


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    gsmodels.fit(TRAIN, FitOptions("ridge-cox")).save(path := tmp_path_factory.mktemp("seen") / "model")
    return path


def contents(folder):
    with np.load(folder / "arrays.npz") as arrays:
        packed = [array.tobytes() for array in arrays.values()]
    return b" ".join([*packed, *(path.read_bytes() for path in sorted(folder.glob("*.csv")))])


def test_no_id_or_outcome_can_be_read_back_from_a_new_folder_or_a_rewritten_one(folder, tmp_path):
    outcomes = (f"{float(days)} {event}" for days in range(5000) for event in (True, False))
    guesses = [*TRAIN.samples, *(f"S{number}" for number in range(1, 101)), *outcomes]
    hashes = {hashlib.sha256(guess.encode()).hexdigest()[:5].encode() for guess in guesses}

    def read_back(path):
        text = (path / "metadata.json").read_bytes() + (b"" if path == old else contents(path))
        assert b'"barcodes"' in text
        return hashes & set(re.findall(rb'"([0-9a-f]{5})"', text))

    old = Path(__file__).parents[1] / "formats/2/gaenet-panel"
    gsmodels.load(old).save(tmp_path / "rewritten")
    assert len(read_back(old)) > 180
    assert not read_back(folder) | read_back(tmp_path / "rewritten")
    gsmodels.fit(COHORT, FitOptions("ridge-cox")).save(tmp_path / "other ids")
    assert contents(tmp_path / "other ids") == contents(folder)


def test_every_command_refuses_the_training_patients_as_z_scores(run, write_cohort, folder, tmp_path):
    files, out = write_cohort(z_scored(TRAIN), tmp_path / "z"), ("--out", tmp_path / "out")
    own = write_cohort(TRAIN, tmp_path / "own")
    listed = {"name": ["a", "b"], "expression": [own[1], files[1]], "clinical": [own[3], files[3]]}
    pd.DataFrame(listed).to_csv(tmp_path / "two.csv", index=False)
    for command in (
        ("evaluate", folder, *files, "--harmonize"),
        ("evaluate", *files, "--from", folder),
        ("fit", *files, "--from", folder),
        ("recalibrate", folder, *files),
        ("evaluate", "--cohorts", tmp_path / "two.csv"),
        ("fit", "--cohorts", tmp_path / "two.csv"),
    ):
        assert "has 80 samples" in run(*command, *out, ok=False).stderr
    shifted = TRAIN.expression + np.random.default_rng(0).normal(0, 0.5, 200)
    outcomes = np.rec.fromarrays([TRAIN.event, TRAIN.time], names=["event", "time"])
    with pytest.raises(InputError, match="has 80 samples"):
        Pretrained(folder).score(pd.DataFrame(shifted, columns=TRAIN.genes), outcomes)


def test_a_pooled_panel_knows_each_cohort_by_its_own_genes():
    cohort = gsmodels.simulate(160, 100, planted=2, effect=1, block_size=2).cohort
    parts = {"a": cohort.take(np.arange(60)), "b": z_scored(cohort.take(np.arange(60, 120)))}
    model = gsmodels.fit_cohorts(parts, FitOptions(panel_size=20))
    alone = z_scored(model.schema.match_genes(cohort))
    assert set(alone.samples[120:-1]) <= set(kept := without_known(alone, model.known, "it").samples)
    assert set(kept) <= set(alone.samples[120:])


def test_a_signatures_folder_knows_the_patients_of_its_prior_without_its_model(run, real_names, tmp_path):
    cohort = replace(COHORT, genes=real_names(200))
    gsmodels.fit(cohort, FitOptions(panel_size=5)).save(tmp_path / "model")
    run("signature", tmp_path / "model", "--out", tmp_path / "signature")
    shutil.rmtree(tmp_path / "model")
    barcodes = np.array([f"TCGA-A2-{row:04}" for row in range(80)], dtype=object)
    other = replace(gsmodels.simulate(80, 200, seed=1).cohort, samples=barcodes, genes=cohort.genes)
    with pytest.raises(InputError, match="--prior-without BRCA"):
        without_known(other, gsmodels.load(tmp_path / "signature").known, "it")
