"""Whole fits, against planted truth."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr
from sksurv.metrics import concordance_index_censored

import gsmodels
from gsmodels import FitOptions, simulate
from gsmodels.baselines.cox import ridge_cox
from gsmodels.errors import InputError
from gsmodels.genes.table import common_genes
from gsmodels.preprocessing.folded import FoldedCohort
from gsmodels.preprocessing.source import Source
from gsmodels.training.fit import recipe_for, train_panels
from gsmodels.training.selection import FirstStage

MODELS = ["auto", "gaenet", "sparse-nmtlr", "gil"]
GENES = 100


def split(cohort, training=300):
    return cohort.take(np.arange(training)), cohort.take(np.arange(training, len(cohort)))


def concordance(model, test):
    return concordance_index_censored(test.event, test.time, model.predict(test, []).risk)[0]


def shuffled(cohort, seed=0):
    order = np.random.default_rng(seed).permutation(len(cohort))
    return replace(cohort, time=cohort.time[order], event=cohort.event[order])


TRUTH = simulate(900, GENES, planted=4, effect=0.8)
TRAIN, TEST = split(TRUTH.cohort)
BEST = concordance_index_censored(TEST.event, TEST.time, TRUTH.risk[300:])[0]


@pytest.mark.parametrize("name", MODELS)
def test_default_recipes_find_the_planted_genes_and_the_true_curves(name):
    model = gsmodels.fit(TRAIN, FitOptions(name))
    assert concordance(model, TEST) > BEST - 0.02
    table = model.gene_table.set_index("gene")
    assert set(table.index[:4]) == set(TRUTH.planted[0])
    planted = table.loc[TRUTH.planted[0]]
    assert planted["direction"].tolist() == ["risk", "protective"] * 2
    assert planted["selected"].all()
    assert (planted["selection_frequency"] == 1).all()
    np.testing.assert_allclose(planted["effect"].abs(), 0.8, atol=0.3)
    prediction = model.predict(TEST, [500, 1500])
    assert np.nanmean(np.abs(prediction.survival - TRUTH.survival([500, 1500])[300:])) < 0.07
    assert prediction.in_distribution.mean() > 0.97


@pytest.mark.parametrize("name", ["gaenet", "sparse-nmtlr", "gil", "mtlr", "nmtlr"])
def test_paper_recipes_learn_that_higher_risk_is_shorter_survival(name):
    model = gsmodels.fit(TRAIN, FitOptions(name, "paper", settings={"epochs": 50, "learning_rate": 1e-3}))
    assert concordance(model, TEST) > 0.6
    prediction = model.predict(TEST, [0, 300, 700, 1500])
    assert not (np.diff(prediction.survival) > 1e-6).any()
    assert spearmanr(prediction.risk, prediction.survival[:, 2], nan_policy="omit")[0] < -0.8
    assert "overconfident" in model.notes[-1]


def test_gaenets_paper_recipe_is_section_2_6():
    recipe = recipe_for(FitOptions("gaenet", "paper"))
    assert (recipe.members, recipe.epochs, recipe.batches, recipe.learning_rate) == (10, 100, 5, 1e-4)
    block = (16 * 8 + 8) + (8 * 8 + 8) + (8 * 16 + 16)
    weights = sum(np.prod(weight.shape) for weight in recipe.build(50).trainable_weights)
    assert weights == 2 * 50 * 10 + 10 * ((50 * 16 + 16) + 2 * block + 17)

    values = TRAIN.expression.copy()
    values[:160, 0] = 0
    cohort, options = replace(TRAIN, expression=values), FitOptions("gaenet", "paper", settings={"epochs": 2})
    model = gsmodels.fit(cohort, options)
    assert model.gene_table.set_index("gene").loc["G1", ["score", "attention"]].tolist() == [0, 0]
    assert f"left out {(~TRAIN.event).sum()} censored" in " ".join(model.notes)
    # Other censoring times, which leave the patients in their order and so round their sums alike.
    other = gsmodels.fit(replace(cohort, time=cohort.time - 0.5 * ~cohort.event), options)
    np.testing.assert_array_equal(*(own.outputs(TEST)["score"] for own in (model, other)))


def test_attention_comes_from_the_data_and_not_the_seed():
    def attention(cohort, seed):
        table = gsmodels.fit(cohort, FitOptions("gaenet", seed=seed)).gene_table
        return table.set_index("gene")["attention"].sort_index()

    first, second, scrambled = attention(TRAIN, 1), attention(TRAIN, 2), attention(shuffled(TRAIN), 1)
    assert spearmanr(first, second)[0] > 0.6  # though 96 of these 100 genes are noise
    assert set(TRUTH.planted[0]) <= set(first.nlargest(6).index)
    assert abs(spearmanr(first, scrambled)[0]) < 0.3


def test_attention_on_real_glioma_agrees_between_seeds(real_data):
    folder = real_data / "tcga-lgg"
    cohort = gsmodels.read_cohort(folder / "expression.tsv.gz", folder / "clinical.csv")
    tables = [gsmodels.fit(cohort, FitOptions("gaenet", seed=seed)).gene_table for seed in (0, 1)]
    seen = [table.set_index("gene").query("attention > 0")["attention"] for table in tables]
    assert seen[0].corr(seen[1], "spearman") > 0.8


def test_the_same_seed_gives_the_same_model():
    first, again, other = (
        gsmodels.fit(TRAIN, FitOptions(seed=seed)).predict(TEST).risk for seed in (3, 3, 4)
    )
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize("name", MODELS)
def test_shuffled_outcomes_score_near_one_half_with_and_without_a_panel(name):
    cohort, scores = shuffled(TRUTH.cohort.take(np.arange(600))), []
    for train, test in (split(cohort), split(cohort)[::-1]):
        models = train_panels(train, FitOptions(name), [None, 4])
        scores.append([concordance(model, test) for model in models])
        assert all(model.predict(test).risk.std() < 0.3 for model in models)
    np.testing.assert_allclose(np.mean(scores, axis=0), 0.5, atol=0.05)


@pytest.mark.parametrize("name", MODELS)
def test_a_panel_model_needs_exactly_its_genes(name):
    model = gsmodels.fit(TRAIN, FitOptions(name, panel_size=4))
    assert set(model.schema.genes) == set(TRUTH.planted[0]) == set(model.gene_table.query("selected")["gene"])
    only = TEST.take_genes(np.flatnonzero(np.isin(TEST.genes, model.schema.genes))[::-1])
    np.testing.assert_array_equal(model.predict(only).risk, model.predict(TEST).risk)


def test_a_panel_of_counts_normalises_from_its_own_genes():
    depth = np.random.default_rng(0).uniform(0.3, 3, (900, 1)).astype(np.float32)
    train, test = split(
        replace(TRUTH.cohort, expression=np.round(2**TRUTH.cohort.expression * depth), scale="counts")
    )
    model = gsmodels.fit(train, FitOptions(panel_size=10))
    panel = test.take_genes(np.flatnonzero(np.isin(test.genes, model.schema.genes)))
    alone, deeper = (replace(panel, expression=panel.expression * k, background=None) for k in (1, 7))
    np.testing.assert_allclose(model.predict(deeper).risk, model.predict(alone).risk, atol=1e-4)
    assert min(concordance(model, deeper), concordance(model, test)) > BEST - 0.04


def test_a_block_gives_one_representative_with_its_stand_ins():
    truth = simulate(300, GENES, planted=4, effect=0.8, block_size=5, correlation=0.9)
    table = gsmodels.fit(truth.cohort, FitOptions(panel_size=4, resamples=2)).gene_table
    panel = table[table["selected"]]
    assert sorted(truth.blocks[panel["gene"]]) == sorted(truth.blocks[truth.planted[0]])
    for gene, text in zip(panel["gene"], panel["stand_ins"], strict=True):
        assert set(truth.blocks[[entry.split()[0] for entry in text.split("; ")]]) == {truth.blocks[gene]}
    assert table["selection_frequency"].sum() == 4
    assert set(table["selection_frequency"]) <= {0, 0.5, 1}


def test_an_interaction_is_learnt_and_selected():
    truth = simulate(900, GENES, planted=2, interaction=1.2)
    train, test = split(truth.cohort)
    whole, panel = train_panels(train, FitOptions(), [None, 4])
    assert set(panel.schema.genes) == {*truth.planted[0], *truth.interacting}
    linear = concordance(ridge_cox(train, 0), test)
    assert min(concordance(whole, test), concordance(panel, test)) > linear + 0.1


def test_gil_shows_each_subtypes_own_genes():
    truth = simulate(1000, GENES, planted=3, effect=1, subtypes=2)
    train, test = split(truth.cohort, 700)
    importances = gsmodels.fit(train, FitOptions("gil")).importances(test)
    subtype = truth.subtype[700:]
    common = common_genes(importances, subtype.astype(str))
    for own, genes in enumerate(truth.planted):
        assert (
            importances[genes][subtype == own].mean() > 1.5 * importances[genes][subtype != own].mean()
        ).all()
        assert set(genes) <= set(common.query(f"stratum == '{own}'")["gene"])


@pytest.mark.parametrize("name", MODELS)
def test_covariates_strata_and_outliers(name):
    rng = np.random.default_rng(1)
    age, grade, site = rng.normal(60, 10, 900), rng.choice(["I", "II"], 900), rng.choice(["near", "far"], 900)
    speed = np.exp((age - 60) / 10 + (grade == "II")) * np.where(site == "far", 4, 1)
    covariates = pd.DataFrame({"age": age, "grade": grade.astype(object)}).mask(rng.random((900, 2)) < 0.05)
    values = TRUTH.cohort.expression + 500 * (rng.random((900, GENES)) < 0.002).astype(np.float32)
    cohort = replace(TRUTH.cohort, expression=values, time=TRUTH.cohort.time / speed)
    train, test = split(
        replace(cohort, covariates=covariates, strata=pd.Series(site, name="site", dtype=object))
    )
    model = gsmodels.fit(train, FitOptions(name))
    risk = model.predict(test).risk
    assert np.corrcoef(risk, (TRUTH.risk + 1.3 * np.log(speed))[300:])[0, 1] > 0.85

    twice = replace(test.take(np.array([0, 0])), strata=pd.Series(["near", "far"], name="site"))
    near, far = model.predict(twice, [200]).survival[:, 0]
    assert near > far
    with pytest.raises(InputError, match="III"):
        model.predict(replace(twice, covariates=twice.covariates.assign(grade="III")))
    with pytest.raises(InputError, match="moon"):
        model.predict(replace(twice, strata=pd.Series(["near", "moon"], name="site")))


def test_borrowing_helps_a_small_cohort_and_an_unrelated_source_does_not_hurt(tmp_path):
    truth = simulate(2400, GENES, planted=30, effect=0.2)
    large, rest = split(truth.cohort, 1500)
    gsmodels.fit(large).save(tmp_path / "source")
    source = gsmodels.read_source(tmp_path / "source")
    unrelated = Source("other", source.genes, np.random.default_rng(0).permutation(source.effects), ())
    scores = []
    for start in range(0, 400, 100):
        small = rest.take(np.arange(start, start + 100)).take_genes(np.arange(GENES)[::-1])
        models = [gsmodels.fit(small, FitOptions(source=own)) for own in (None, source, unrelated)]
        scores.append([concordance(model, split(rest, 400)[1]) for model in models])
    alone, helped, misled = np.mean(scores, axis=0)
    assert helped > alone + 0.04
    assert misled > alone - 0.01
    with pytest.raises(InputError, match="was trained on"):
        gsmodels.fit(large, FitOptions(source=source))


def test_another_platform_gets_no_curves_until_it_is_recalibrated(tmp_path):
    model = gsmodels.fit(TRAIN)
    rng = np.random.default_rng(0)
    values = TEST.expression * rng.uniform(0.4, 0.7, GENES) + rng.uniform(-1, 5, GENES)
    other = replace(TEST, expression=values.astype(np.float32), time=TEST.time / 3)
    local, new = split(other)
    withheld = model.predict(new, [200])
    assert not withheld.in_distribution.any()
    assert np.isnan(withheld.survival).all()
    assert np.isnan(withheld.low).all()
    assert set(withheld.risk_group) == {""}
    assert np.isfinite(withheld.risk).all()

    recalibrated = gsmodels.recalibrate(model, local)
    prediction = recalibrated.predict(new, [200])
    assert prediction.in_distribution.mean() > 0.97
    assert np.nanmean(np.abs(prediction.survival - TRUTH.survival([600])[600:])) < 0.1
    assert np.nanmean(prediction.survival - TRUTH.survival([600])[600:]) == pytest.approx(0, abs=0.05)
    assert not recalibrated.predict(TEST).in_distribution.any()
    for name, own in {"original": model, "recalibrated": recalibrated}.items():
        own.save(tmp_path / name)
        np.testing.assert_array_equal(
            gsmodels.load(tmp_path / name).predict(TEST).risk, own.predict(TEST).risk
        )
    assert model.predict(TEST).in_distribution.mean() > 0.97


def test_missing_genes_count_by_their_weight():
    model = gsmodels.fit(TRAIN)
    planted = np.isin(TEST.genes, TRUTH.planted[0])
    assert not model.predict(TEST.take_genes(np.flatnonzero(~planted))).in_distribution.any()
    assert (
        model.predict(
            TEST.take_genes(np.flatnonzero(planted | (np.arange(GENES) > 9)))
        ).in_distribution.mean()
        > 0.97
    )


def test_ranks_carry_over_for_one_patient_with_ties_and_gaps():
    values = np.round(TRAIN.expression * 2) / 2
    values[::3, 5] = np.nan
    train = replace(TRAIN, expression=values)
    folded, options = FoldedCohort(train, 5, 0, "float32"), FitOptions(normalize="rank")
    in_training = FirstStage.run(folded, recipe_for(options), options, 0, lambda _: None).fit.scores[:, -1]
    model = gsmodels.fit(train, options)
    np.testing.assert_allclose(model.outputs(train)["score"], in_training, atol=1e-4)
    one = train.take(np.array([3]))
    stretched = model.predict(replace(one, expression=one.expression**2 / 9))
    assert stretched.risk == pytest.approx(model.predict(train).risk[3], abs=1e-5)


@pytest.mark.parametrize("genes", [1, 50_000])
def test_gil_fits_very_few_and_very_many_genes_with_open_gates(genes):
    cohort = simulate(40, genes, planted=1).cohort
    model = gsmodels.fit(cohort, FitOptions("gil", "paper", settings={"epochs": 2}))
    assert (model.importances(cohort) > 0).all(axis=None)
    assert concordance(model, cohort) != 0.5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"panel_size": GENES + 1}, "smaller"),
        ({"settings": {"epoch": 3}}, "no setting 'epoch'"),
        ({"recipe": "paper"}, "name a --model"),
        ({"model": "rsf"}, "Unknown model"),
        ({"model": "ridge-cox", "panel_size": 5}, "takes no --panel-size"),
        ({"prior_without": ["MOON"]}, "no cancer 'MOON'"),
    ],
)
def test_impossible_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        gsmodels.fit(TRAIN, FitOptions(**options))
