"""Files that lack the genes by which a record knows its patients, and the names of added sources."""

from dataclasses import replace

import numpy as np
import pytest

import gsmodels
from gsmodels import FitOptions, InputError
from gsmodels.overlap.known_patients import KnownPatients
from gsmodels.overlap.prior_patients import PriorPatients
from gsmodels.overlap.unseen import without_known

ATLAS = gsmodels.load_atlas()
UNCHECKED = "could not be checked"


def cohort_on(genes, seed=0, patients=60):
    return replace(gsmodels.simulate(patients, len(genes), seed=seed).cohort, genes=np.array(genes, object))


def recorded(source):
    return [gene for sketch in source.record["sketches"] for gene in sketch["genes"]]


def without_outcomes(cohort):
    return gsmodels.Patients(samples=cohort.samples, genes=cohort.genes, expression=cohort.expression)


@pytest.fixture(scope="module")
def centre():
    """A cohort, its atlas, and the same patients on the genes that the atlas's record lacks."""
    cohort = replace(cohort_on(np.random.default_rng(0).choice(ATLAS.genes, 600, False)), cancer="glioma")
    atlas = gsmodels.build_atlas({"ours": cohort})
    others = np.flatnonzero(~np.isin(cohort.genes, recorded(atlas.sources[0])))
    return cohort, atlas, replace(cohort.take_genes(others), background=None)


def test_predictions_name_the_sources_that_could_not_be_checked():
    sources = {source.name: source for source in ATLAS.sources if source.record}
    genes = {gene for source in sources.values() for gene in recorded(source)[:60]}
    whole = without_outcomes(cohort_on(sorted(genes)))
    lacking = without_outcomes(cohort_on(sorted(genes - set(recorded(sources["ovary-gse51088"])))))

    def notes(model, patients):
        return " ".join(gsmodels.load(model).suited_to(patients).cautions)

    assert "ovary-gse51088" in notes("ovary-atlas", lacking) and UNCHECKED in notes("pancancer", lacking)
    assert notes("ovary-atlas", whole) == notes("pancancer", whole) == ""
    assert "LUAD, LUSC: only barcodes or follow-up" in notes("lung-atlas", whole)


def test_a_panels_genes_alone_cannot_be_checked_without_barcodes():
    cohort, prior = cohort_on(ATLAS.genes[:20]), [PriorPatients.of(ATLAS.sources)]
    assert "atlas's lung-beer, LUAD, LUSC" in without_known(cohort, prior, "m", "lung").notes[-1]
    barcoded = replace(cohort, samples=[f"TCGA-BJ-{row:04}" for row in range(60)])
    assert without_known(barcoded, prior, "m", "lung").notes == barcoded.notes


def test_validation_says_when_an_added_source_or_the_training_patients_could_not_be_checked(centre):
    cohort, atlas, lacking = centre
    records = [KnownPatients.learn(cohort), PriorPatients.of(atlas.sources)]
    trained, source = without_known(lacking, records, "m").notes_since(lacking)
    assert UNCHECKED in trained and UNCHECKED in source and "--prior-without ours" in source
    others = cohort_on(cohort.genes, seed=1)
    assert without_known(others, records, "m").notes == others.notes


def test_fit_and_cross_validation_say_so_until_the_source_is_left_out(centre):
    _, atlas, lacking = centre
    plan = {"folds": 2, "repeats": 1, "baselines": "none"}
    for without in (), ("ours",):
        options = FitOptions(prior=atlas, prior_without=without)
        notes = gsmodels.cross_validate(lacking, ["pancancer"], options, **plan).notes
        assert ("--prior-without ours" in " ".join(notes)) == (not without)
    reserving = replace(cohort_on(centre[0].genes, seed=1), reserved=(without_outcomes(lacking),))
    notes = gsmodels.fit(reserving, FitOptions(prior=atlas)).notes
    assert [note.startswith("A cohort of --measured-in") for note in notes if UNCHECKED in note] == [True]


def test_listed_cohorts_are_compared_on_the_genes_that_they_share(centre):
    cohort, _, lacking = centre
    with pytest.raises(InputError, match="also in 'a'"):
        gsmodels.build_atlas({"a": cohort, "b": lacking})
    apart = replace(cohort_on(ATLAS.genes.difference(cohort.genes)[:120], seed=1), cancer="glioma")
    assert "Shares too few genes with a" in " ".join(gsmodels.build_atlas({"a": cohort, "b": apart}).notes)


@pytest.mark.parametrize("name", ["LGG", "tcga-lgg", "Lung-Beer", "ovary", "Ovarian", "a,b", "Ewing sarcoma"])
def test_a_name_that_prior_without_would_mistake_is_refused(centre, name):
    cohort, atlas, _ = centre
    with pytest.raises(InputError, match="Rename it"):
        gsmodels.build_atlas({name: replace(cohort, cancer="Ewing sarcoma")})
    source = replace(atlas.sources[0], name=name, cancer="ewing-sarcoma")
    with pytest.raises(InputError, match="Rename it"):
        gsmodels.load_atlas(replace(atlas, sources=(source,)))


def test_an_atlas_is_loaded_from_its_file(centre, tmp_path):
    gsmodels.save_atlas(centre[1], tmp_path / "own.atlas")
    assert gsmodels.load_atlas(str(tmp_path / "own.atlas")).sources[-1].name == "ours"


def test_a_likeness_in_outcomes_is_called_a_precaution(real_data):
    folder = real_data / "glioma-vital"
    cohort = gsmodels.read_cohort(folder / "expression.tsv.gz", folder / "clinical.csv")
    (note,) = gsmodels.load("glioma-atlas").suited_to(cohort).cautions
    assert "as a precaution" in note and "by chance" in note


def test_patients_of_a_source_that_is_left_out_raise_no_other_suspicion(real_data):
    folder = real_data / "lung-beer"
    cohort = gsmodels.read_cohort(folder / "expression.tsv.gz", folder / "clinical.csv")
    cohort = replace(cohort, expression=cohort.expression.argsort(axis=1).argsort(axis=1) / 1000, scale="log")
    model = gsmodels.load("lung-atlas").suited_to(cohort)
    assert without_known(cohort, model.known, "m").notes == cohort.notes
    assert gsmodels.recalibrate("lung-atlas", cohort).signature().formula.about["model"] == "lung-atlas"
