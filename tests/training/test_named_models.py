"""A named model is its network, and only `auto` is a blend."""

import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sksurv.metrics import concordance_index_censored

import gsmodels
from gsmodels import FitOptions, simulate
from gsmodels.baselines.cox import ridge_cox
from gsmodels.baselines.survival_library import coxnet
from gsmodels.blend import ridge
from gsmodels.blend.weights import BetaShare
from gsmodels.models import AutoRecipe
from gsmodels.preprocessing.folded import FoldedCohort
from gsmodels.stats import ridge as solver
from gsmodels.training import network
from gsmodels.training.fit import recipe_for, train_panels
from gsmodels.training.selection import FirstStage

NAMED = ["gaenet", "sparse-nmtlr", "gil"]
TRUTH = simulate(900, 100, planted=4, effect=0.8)
TRAIN, TEST = TRUTH.cohort.take(np.arange(300)), TRUTH.cohort.take(np.arange(300, 900))


def concordance(model):
    return concordance_index_censored(TEST.event, TEST.time, model.predict(TEST, []).risk)[0]


def in_folds(cohort, folds=None):
    """Folds are drawn in the order of the follow-up, so a test that changes that has to fix them."""
    folded = FoldedCohort(cohort, 5, 0, "float32")
    vars(folded).update({} if folds is None else {"folds": folds})
    return folded


def first_stage(cohort, options, folds=None):
    return FirstStage.run(in_folds(cohort, folds), recipe_for(options), options, 0, lambda _: None)


@pytest.mark.parametrize("name", NAMED)
def test_the_planted_signal_is_lost_when_training_is_stubbed_out(name, monkeypatch):
    trained = gsmodels.fit(TRAIN, FitOptions(name))
    assert concordance(trained) > 0.75
    assert set(trained.parts.blend) == {"member_means", "network_weight"}

    monkeypatch.setattr(network, "train", lambda engine, replicas, *_: (engine.start(replicas).weights(), 0))
    assert concordance(gsmodels.fit(TRAIN, FitOptions(name))) == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize("name", NAMED)
def test_a_few_strong_genes_among_many_are_not_drowned(name):
    cohort = simulate(900, 1000, planted=4, effect=0.8, seed=3).cohort
    train, test = cohort.take(np.arange(300)), cohort.take(np.arange(300, 900))
    risks = (
        train_panels(train, FitOptions(each), [None], held_out=True)[0].predict(test, []).risk
        for each in (name, "auto")
    )
    named, blend = (concordance_index_censored(test.event, test.time, risk)[0] for risk in risks)
    assert named > blend - 0.02


def test_a_panel_takes_only_genes_whose_gate_is_open(monkeypatch):
    stage = first_stage(TRAIN, FitOptions("sparse-nmtlr"))
    assert set(TRAIN.genes[stage.rankings(4)[-1]]) == set(TRUTH.planted[0])
    candidates, gates = stage.fit.genes.candidates[-1], stage.fit.networks.gates[-1]
    assert (gates == 0).sum() > 20
    shut = TRAIN.genes[candidates] == TRUTH.planted[0][0]
    gates = stage.fit.networks.gates[-1] = np.where(shut, 0, gates)
    assert set(stage.rankings(None)[-1]) <= set(candidates[gates != 0])
    assert stage.closed_gates(stage.rankings(100)[-1]) == (gates == 0).sum()


@pytest.mark.parametrize("name", ["auto", *NAMED])
def test_no_weight_behind_an_out_of_fold_score_has_seen_that_outcome(name, monkeypatch, real_names):
    # The penalty, the shares and the epoch are shared by the folds, and chosen on their scores. Fix them.
    monkeypatch.setattr(solver, "PENALTIES", np.array([1.0]))
    monkeypatch.setattr(BetaShare, "posterior_weights", lambda *_: (1.0, 1.0))
    truth = simulate(200, 120, planted=2, effect=1, interaction=1.5)
    cohort = replace(truth.cohort, genes=real_names(120))
    folds = in_folds(cohort).folds
    changed = replace(cohort, time=np.where(folds == 0, cohort.time[::-1], cohort.time))
    every = {"components": (*AutoRecipe().components, "network")} if name == "auto" else {}
    options = FitOptions(name, settings={"epochs": 1, "max_genes": 40} | every)
    first, second = (first_stage(each, options, folds).fit for each in (cohort, changed))
    terms = [(fit.teacher.terms if fit.teacher else {}) | fit.model.terms for fit in (first, second)]
    assert set(terms[0]) == {"ridge", "network", "sparse"}
    assert terms[0]["ridge"].elsewhere["prior"].any()
    for component in terms[0]:
        one, other = (each[component].scores for each in terms)
        np.testing.assert_allclose(one[:, 0], other[:, 0], atol=2e-3 * one.std())
        assert np.abs(one[:, 1] - other[:, 1]).max() > 2e-2 * one.std()


def test_a_folds_event_weights_ignore_its_held_out_times():
    folded = FoldedCohort(TRAIN, 5, 0, "float32")
    changed = in_folds(replace(TRAIN, time=np.where(folded.folds == 0, 1e6, TRAIN.time)), folded.folds)
    np.testing.assert_array_equal(ridge.event_weights(folded)[:, 0], ridge.event_weights(changed)[:, 0])


def test_a_fit_does_not_speak_of_its_inner_components():
    model, alone = gsmodels.fit(TRAIN, FitOptions(panel_size=4)), gsmodels.fit(TRAIN)
    assert not re.search("imitation|sparse|ridge|network", " ".join([*model.notes, *alone.notes]))
    assert alone.parts.network is None
    assert concordance(alone) > 0.75


@pytest.mark.parametrize(("name", "baseline"), [("ridge-cox", ridge_cox), ("coxnet", coxnet)])
def test_a_linear_model_is_the_baseline_in_a_folder(name, baseline, tmp_path):
    cohorts = [
        replace(each, covariates=each.covariates.assign(age=np.log(each.time + 1) + each.expression[:, 9]))
        for each in (TRAIN, TEST)
    ]
    gsmodels.fit(cohorts[0], FitOptions(name)).save(tmp_path / "model")
    model = gsmodels.load(tmp_path / "model")
    ours, expected = model.predict(cohorts[1], [500]), baseline(cohorts[0]).predict(cohorts[1], [500])
    np.testing.assert_allclose(ours.risk, expected.risk, atol=2e-3)
    shown = ours.in_distribution
    np.testing.assert_allclose(ours.survival[shown], expected.survival[shown], atol=2e-3)
    assert set(TRUTH.planted[0]) <= set(model.gene_table.query("selected")["gene"])
    assert (len(model.schema.genes) < 100) == (name == "coxnet")


@pytest.mark.parametrize(("name", "size"), [("auto", None), ("auto", 6), ("gil", None)])
def test_a_held_out_fold_is_scored_as_the_saved_model_would(name, size):
    truth = simulate(400, 60, planted=2, effect=1, interaction=1.5)
    counts = np.round(2**truth.cohort.expression * np.random.default_rng(0).uniform(0.3, 3, (400, 1)))
    cohort = replace(
        truth.cohort,
        expression=counts.astype(np.float32),
        scale="counts",
        covariates=pd.DataFrame({"age": np.log(truth.cohort.time + 1) + truth.cohort.expression[:, 9]}),
        strata=pd.Series(np.resize(["b", "a"], 400), name="site", dtype=object),
    )
    train = cohort.take(np.arange(300))
    models = [
        replace(train_panels(train, FitOptions(name), [size], held_out=held_out)[0], guard=False)
        for held_out in (True, False)
    ]
    assert ("pairs" in models[0].parts.blend) == (name == "auto")
    quick, saved = (model.predict(cohort.take(np.arange(300, 400)), [365, 1000]) for model in models)
    np.testing.assert_allclose(quick.risk, saved.risk, atol=1e-4)
    np.testing.assert_allclose(quick.survival, saved.survival, atol=1e-4)
    assert quick.risk_group.tolist() == saved.risk_group.tolist()


def test_cross_validating_auto_never_loads_keras():
    script = (
        "import sys, gsmodels; gsmodels.cross_validate(gsmodels.simulate(60, 20).cohort, repeats=1); "
        "assert not {'keras', 'tensorflow'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-Pc", script], check=True)
