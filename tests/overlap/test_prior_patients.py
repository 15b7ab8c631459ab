from dataclasses import replace

import numpy as np
import pytest

import gsmodels
from gsmodels.errors import InputError
from gsmodels.overlap.prior_patients import PriorPatients, sources_with_patients_of
from gsmodels.overlap.unseen import without_known

ATLAS = gsmodels.load_atlas()
SOURCES = [source.name for source in ATLAS.sources]


def suspected_cancers(cohort):
    return sources_with_patients_of(ATLAS, cohort)


def cohort_behind(cancers, patients, strength, seed=0):
    """Patients whose profiles, weighted by their outcomes, add up to those cancers' weights and noise."""
    rng, genes = np.random.default_rng(seed), ATLAS.genes[ATLAS.effects(ATLAS.genes).columns]
    rows = rng.choice(len(genes), 1500, replace=False)
    cohort = gsmodels.simulate(patients, 1500, planted=0, seed=seed).cohort
    residuals = cohort.event - np.argsort(np.argsort(cohort.time)) / patients
    weights = ATLAS.effects(ATLAS.genes).joint[rows][:, [SOURCES.index(cancer) for cancer in cancers]].T
    own = (weights / weights.std(axis=1, keepdims=True))[np.arange(patients) % len(cancers)]
    values = cohort.expression + strength * (residuals - residuals.mean())[:, None] * own
    return replace(cohort, genes=genes[rows].to_numpy(object), expression=values.astype(np.float32))


def test_a_renamed_mixture_of_cancers_is_refused_whatever_its_order():
    cancers = ["BLCA", "KIRC", "LUAD", "STAD"]
    cohort = cohort_behind(cancers, 400, 0.09)
    assert suspected_cancers(cohort) >= set(cancers)
    assert suspected_cancers(cohort.take(np.arange(400)[::-1])) == suspected_cancers(cohort)
    with pytest.raises(
        InputError, match=r"include patients of TCGA's BLCA.* --prior-without BLCA.*KIRC.*LUAD.*STAD"
    ):
        without_known(cohort, [PriorPatients(SOURCES)], "it")
    assert not PriorPatients(["LGG"]).recognise(cohort).any()


def test_a_hint_keeps_a_source_out_of_a_fit_and_is_not_held_against_a_validation():
    cohorts = (cohort_behind(["OV"], 40, strength) for strength in np.arange(0, 0.2, 0.01))
    cohort = next(cohort for cohort in cohorts if "OV" in suspected_cancers(cohort))
    assert without_known(cohort, [PriorPatients(["OV"])], "it") is cohort


def test_strong_evidence_that_falls_short_of_proof_is_said_and_stops_nothing():
    cohorts = (cohort_behind(["OV"], 500, strength) for strength in np.arange(0.008, 0.03, 0.002))
    notes = next(filter(None, (without_known(each, [PriorPatients(["OV"])], "it").notes for each in cohorts)))
    assert "may have patients of TCGA's OV" in notes[-1]


def test_unrelated_cohorts_seldom_lose_a_cancer():
    assert sum(bool(suspected_cancers(cohort_behind(["OV"], 60, 0, seed))) for seed in range(20)) <= 2


def read(folder):
    return gsmodels.read_cohort(next(folder.glob("expression.*")), folder / "clinical.csv")


@pytest.mark.parametrize("name", ["glioma-freije", "urothelial-imvigor210"])
def test_other_patients_with_the_same_cancer_keep_it_in_the_prior(name, real_data):
    assert not suspected_cancers(read(real_data / name))


def test_tcgas_own_mixture_is_refused_without_barcodes_or_strata(real_data):
    cohort = read(real_data / "tcga-pancancer")
    names = np.array([f"S{row}" for row in range(len(cohort))], dtype=object)
    assert PriorPatients(SOURCES).recognise(replace(cohort, samples=names)).all()
