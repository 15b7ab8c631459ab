"""The atlas: what it gains, when it steps aside, and that it never sees its own patients."""

from dataclasses import replace

import numpy as np
import pytest
from sksurv.metrics import concordance_index_censored

import gsmodels
from gsmodels import FitOptions, simulate
from gsmodels.baselines.prior import pancancer
from gsmodels.errors import InputError
from gsmodels.evaluation.external import evaluate_model
from gsmodels.overlap.prior_patients import PriorPatients, cancers_by_barcode, sources_with_patients_of
from gsmodels.reference.atlas_file import BUILT_IN

GENES = 400
ATLAS = gsmodels.load_atlas()


def pooled(genes, part="joint", without=()):
    """The sum of the sources' weights or z-scores, with a deviation of 1."""
    effects, total = ATLAS.effects(list(genes), without), np.zeros(len(genes))
    total[effects.columns] = vars(effects)[part].sum(axis=1)
    return total / total[effects.columns].std()


def suspected_cancers(cohort):
    return sources_with_patients_of(ATLAS, cohort)


def cohort_that_follows(genes, agreement, patients=1060, seed=0):
    """Its true log hazard is `agreement` times the prior's score."""
    cohort = replace(simulate(patients, GENES, planted=0, seed=seed).cohort, genes=genes)
    score = (cohort.expression - cohort.expression.mean(axis=0)) @ pooled(genes)
    return replace(cohort, time=cohort.time / np.exp(agreement * score / score.std()))


def held_out_c(cohort, training, **options):
    model = gsmodels.fit(cohort.take(np.arange(training)), FitOptions(**options))
    test = cohort.take(np.arange(training, len(cohort)))
    return concordance_index_censored(test.event, test.time, model.predict(test, []).risk)[0], model


def renamed(cohort):
    return replace(cohort, samples=np.array([f"p{index}" for index in range(len(cohort))], dtype=object))


def test_the_table_is_small_and_knows_that_proliferation_kills():
    assert BUILT_IN.stat().st_size < 6e6
    scores = pooled(ATLAS.genes, "marginal")[ATLAS.rows(["MKI67", "ENSG00000166851", "CDK1", "BIRC5"])]
    assert (scores > 1).all()


@pytest.mark.parametrize("name", ["auto", "gaenet", "gil", "sparse-nmtlr"])
def test_it_helps_a_small_cohort_that_agrees_with_it(name, real_names):
    cohort = cohort_that_follows(real_names(GENES), 1.0)
    (helped, model), (alone, without) = (
        held_out_c(cohort, 60, model=name, prior=p) for p in ("pancancer", "none")
    )
    assert helped > alone + 0.03
    assert model.prior_share > 0.3
    assert model.gene_table["prior_score"].notna().all()
    assert without.prior_share is None
    assert "prior_score" not in without.gene_table


def test_local_outcomes_overrule_it(real_names):
    cohort = cohort_that_follows(real_names(GENES), -1.0)
    misled, alone = (held_out_c(cohort, 300, prior=p)[0] for p in ("pancancer", "none"))
    assert misled > alone - 0.02


def test_planted_genes_that_it_thinks_nothing_of_are_still_found():
    order = np.argsort(np.abs(pooled(ATLAS.genes, "marginal")) + np.abs(pooled(ATLAS.genes)))
    truth = simulate(300, GENES, planted=4, effect=0.8)
    planted = np.isin(truth.cohort.genes, truth.planted[0])
    genes = np.empty(GENES, dtype=object)
    genes[planted], genes[~planted] = ATLAS.genes[order[:4]], ATLAS.genes[order[4 - GENES :]]
    model = gsmodels.fit(replace(truth.cohort, genes=genes), FitOptions(panel_size=4))
    assert set(model.schema.genes) == set(genes[planted])


@pytest.mark.parametrize("rename", [str.capitalize, lambda gene: f"{gene.encode().hex()}_at"])
def test_it_steps_aside_for_mice_and_probes(rename, real_names):
    cohort = cohort_that_follows(real_names(GENES), 1.0, 80)
    cohort = replace(cohort, genes=np.array([rename(gene) for gene in cohort.genes], dtype=object))
    default, without = (gsmodels.fit(cohort, FitOptions(prior=p)) for p in ("pancancer", "none"))
    assert "atlas was not used" in " ".join(default.notes)
    np.testing.assert_array_equal(default.predict(cohort).risk, without.predict(cohort).risk)


def test_with_a_few_genes_it_says_how_many_it_needs(real_names):
    cohort = replace(simulate(60, 8).cohort, genes=real_names(8))
    assert "needs at least 100 genes that it knows" in " ".join(gsmodels.fit(cohort).notes)


def test_paper_recipes_and_baselines_never_use_it(real_names):
    cohort = cohort_that_follows(real_names(GENES), 1.0, 80)
    short = {"epochs": 1}
    for options in (
        FitOptions("gil", "paper", settings=short),
        FitOptions("nmtlr", settings=short),
        FitOptions("ridge-cox"),
    ):
        assert gsmodels.fit(cohort, options).prior_share is None


def test_one_barcode_is_enough_to_leave_a_cancer_out(real_names):
    cohort = cohort_that_follows(real_names(GENES), 1.0, 80)
    samples = np.array(
        ["TCGA-CS-4938-01A", "tcga.a2.a04p", "TCGA-BJ-A0YZ", *cohort.samples[3:]], dtype=object
    )
    assert cancers_by_barcode(samples[:4]) == ["LGG", "BRCA", "", None]
    cohort = replace(cohort, samples=samples)
    model = gsmodels.fit(cohort, FitOptions(prior_without=["blca"]))
    assert "Left out BLCA, BRCA, LGG," in " ".join(model.notes)
    table = model.gene_table
    expected = pooled(table["gene"], "marginal", ["BLCA", "BRCA", "LGG"])
    np.testing.assert_allclose(table["prior_score"], expected, atol=0.006)
    assert PriorPatients(["LGG"]).recognise(cohort).tolist() == [True] + [False] * 79


def test_the_yardstick_is_a_default_only_where_the_genes_are_known(real_names):
    cohort = cohort_that_follows(real_names(GENES), 1.0, 200)
    risk = pancancer(cohort).predict(cohort, []).risk
    assert concordance_index_censored(cohort.event, cohort.time, risk)[0] > 0.68
    for genes, expected in ((cohort.genes, True), (simulate(20, GENES).cohort.genes, False)):
        results = gsmodels.cross_validate(
            replace(cohort, genes=genes), ["ridge-cox"], folds=2, repeats=1
        ).results
        assert ("pancancer" in results.held_out) == expected
        assert not results.failures


def read(folder, **options):
    return gsmodels.read_cohort(next(folder.glob("expression.*")), folder / "clinical.csv", **options)


@pytest.mark.parametrize("cancer", ["BLCA", "OV"])
def test_a_renamed_tcga_cohort_or_subset_is_recognised(cancer, real_data):
    cohort = renamed(read(real_data / f"tcga-{cancer.lower()}"))
    assert suspected_cancers(cohort) == {cancer}
    assert PriorPatients([cancer]).recognise(cohort).all()
    assert not PriorPatients(["LGG"]).recognise(cohort).any()
    for seed in range(2):
        assert cancer in suspected_cancers(
            cohort.take(np.random.default_rng(seed).permutation(len(cohort))[:60])
        )


def test_every_cancer_of_a_pan_cancer_cohort_is_left_out(real_data):
    cohort = read(real_data / "tcga-pancancer", strata="cancer_type")
    assert cancers_by_barcode(cohort.samples) == cohort.strata.tolist()
    assert suspected_cancers(renamed(cohort)) >= set(cohort.strata)
    mixed = replace(
        renamed(cohort.take(np.flatnonzero(cohort.strata.isin(["LUAD", "KIRC", "LIHC"])))), strata=None
    )
    assert suspected_cancers(mixed) >= {"LUAD", "KIRC", "LIHC"}


@pytest.mark.parametrize("name", ["glioma-ducray", "melanoma-liu"])
def test_other_patients_with_the_same_cancer_are_not_refused(name, real_data):
    assert not PriorPatients.of(ATLAS.sources).recognise(read(real_data / name)).any()


def test_a_model_is_not_scored_on_the_patients_of_its_prior(real_names, tmp_path):
    cohort = cohort_that_follows(real_names(GENES), 1.0, 200)
    train, test = cohort.take(np.arange(100)), cohort.take(np.arange(100, 200))
    breast = replace(test, samples=np.array([f"TCGA-A2-{index:04}" for index in range(100)], dtype=object))
    gsmodels.fit(train, FitOptions(panel_size=20)).save(tmp_path / "model")
    model = gsmodels.load(tmp_path / "model")
    borrowing = FitOptions(source=gsmodels.read_source(tmp_path / "model"))
    for use in (evaluate_model, gsmodels.recalibrate, lambda _, local: gsmodels.fit(local, borrowing)):
        with pytest.raises(InputError, match="--prior-without BRCA"):
            use(model, breast)
    some = replace(test, samples=np.r_[breast.samples[:10], test.samples[10:]])
    assert len(evaluate_model(model, some).cohort) == 90
    for options in FitOptions(prior_without=["BRCA"]), FitOptions(prior="none"):
        assert len(evaluate_model(gsmodels.fit(train, options), breast).cohort) == 100


def test_a_panel_knows_a_renamed_cohort_of_its_prior(real_data):
    model = gsmodels.fit(read(real_data / "glioma-freije"), FitOptions(panel_size=10))
    with pytest.raises(InputError, match="--prior-without BLCA"):
        gsmodels.recalibrate(model, model.schema.conform(renamed(read(real_data / "tcga-blca"))))
