"""Every kind of model, under every operation. A new kind is a row of `KINDS`, and a new operation a test."""

import json
import pickle
import subprocess
import sys
from dataclasses import replace
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from lifelines.utils import concordance_index

import gsmodels
from gsmodels import FitOptions, InputError
from gsmodels.serving.request import request_arrays

FORMATS = Path(__file__).parent / "formats"
TRUTH = gsmodels.simulate(420, 30, planted=2, effect=1, block_size=3, seed=5)
CLINICAL = pd.DataFrame({"age": 50.0 + np.arange(420) % 31, "grade": ["II", "III", "III"] * 140})
COHORT = replace(TRUTH.cohort, covariates=CLINICAL, strata=pd.Series(["east", "west"] * 210, name="site"))
TRAIN, OTHER, NEW = (COHORT.take(rows) for rows in np.split(np.arange(420), [200, 300]))
TIMES = [365, 1095]


def fitted(model="auto", **options):
    small = {"epochs": 10, "members": 2, "inner_folds": 2} if model not in ("auto", "ridge-cox") else {}
    return gsmodels.fit(TRAIN, FitOptions(model, settings=small, **options))


def formula_folder(folder):
    gsmodels.write_signature(fitted("ridge-cox").signature(), folder / "formula")
    return gsmodels.load(folder / "formula")


def typed(folder):
    pd.DataFrame({"gene": TRUTH.planted[0], "coefficient": [1.0, -1.0]}).to_csv(folder / "s.csv", index=False)
    return gsmodels.load(folder / "s.csv")


KINDS = {
    "auto": lambda _: fitted(),
    "gaenet": lambda _: fitted("gaenet"),
    "sparse-nmtlr": lambda _: fitted("sparse-nmtlr"),
    "gil": lambda _: fitted("gil"),
    "panel": lambda _: fitted(panel_size=6),
    "pooled": lambda _: gsmodels.fit_cohorts(
        {"a": TRAIN, "b": replace(OTHER, expression=OTHER.expression / 2)}
    ),
    "recalibrated": lambda _: gsmodels.recalibrate(fitted("ridge-cox"), OTHER),
    "baseline": lambda _: fitted("ridge-cox"),
    "typed": typed,
    "formula": formula_folder,
    "atlas": lambda _: gsmodels.load("lung-atlas"),
    "format 1": lambda _: gsmodels.load(FORMATS / "1/gaenet"),
    "format 2": lambda _: gsmodels.load(FORMATS / "2/auto"),
}
NETWORKS = ["gaenet", "sparse-nmtlr", "gil"]
WITHOUT_CURVES = ["typed", "atlas"]


def made_up_for(model):
    """Patients for a released folder, with outcomes that follow its risk."""
    schema, rng = model.schema, np.random.default_rng(0)
    logs = schema.profile.typical + 0.7 * schema.profile.spread * rng.normal(
        size=(len(NEW), len(schema.genes))
    )
    strata = pd.Series(np.resize(schema.strata, len(NEW)), name=schema.strata_column)
    cohort = replace(NEW, genes=schema.genes, expression=np.exp2(logs).round(), scale="counts", strata=strata)
    risk = model.predict(cohort).risk
    return replace(cohort, time=np.ceil(rng.exponential(1500 * np.exp(-(risk - risk.mean()) / risk.std()))))


def along_its_weights(model):
    """Standardised patients for a model of real genes, who differ as its weights do and live accordingly."""
    rng, weights = np.random.default_rng(0), model.parts.blend["gene_weights"].ravel()
    risk = rng.normal(size=len(NEW))
    values = rng.normal(size=(len(NEW), len(weights))) + 0.2 * np.outer(risk, weights / weights.std())
    time = np.ceil(rng.exponential(1500 * np.exp(-risk)))
    return replace(NEW, genes=model.schema.genes, expression=values.round(2), scale="zscore", time=time)


@pytest.fixture(scope="module")
def make(tmp_path_factory, write_cohort):
    @cache
    def of(kind):
        folder = tmp_path_factory.mktemp("model")
        model = KINDS[kind](folder)
        new = made_up_for(model) if kind.startswith("format") else NEW
        new = along_its_weights(model) if kind == "atlas" else new
        files = write_cohort(new, folder / "new")
        return SimpleNamespace(
            kind=kind, model=model, new=new, files=files, expected=model.predict(new, TIMES)
        )

    return of


@pytest.fixture(params=KINDS)
def case(make, request):
    return make(request.param)


def assert_same(found, expected, tolerance=1e-5):
    pd.testing.assert_frame_equal(found.table(), expected.table(), atol=tolerance, check_dtype=False)


def test_it_ranks_new_patients_and_gives_them_falling_curves(case):
    new, prediction = case.new, case.expected
    assert concordance_index(new.time, -prediction.risk, new.event) > 0.65
    shown = prediction.risk_group != ""
    assert shown.mean() > 0.8 if case.kind not in WITHOUT_CURVES else not shown.any()
    assert (np.diff(prediction.survival[shown]) < 0).all()


def test_it_predicts_alike_from_a_file_a_frame_and_anndata_in_any_order(case):
    anndata, model, new = pytest.importorskip("anndata"), case.model, case.new
    frame = pd.DataFrame(new.expression, new.samples, new.genes).iloc[:, ::-1]
    clinical = new.covariates.assign(**{new.strata.name: new.strata}).set_axis(new.samples)
    assert_same(model.predict(case.files[1], TIMES, clinical=case.files[3]), case.expected)
    assert_same(model.predict(frame.T, TIMES, clinical=clinical[::-1]), case.expected)
    assert_same(model.predict(anndata.AnnData(frame, obs=clinical), TIMES), case.expected)
    assert model.predict(new.take(np.array([7]))).risk == pytest.approx(case.expected.risk[7], abs=1e-5)


def test_harmonizing_undoes_a_platforms_shifts_and_gives_no_curves(case):
    new, rng = case.new, np.random.default_rng(0)
    logs = np.log2(1 + new.expression) if new.scale == "counts" else new.expression
    values = logs * rng.uniform(0.5, 1.3, len(new.genes)) + rng.uniform(-2, 3, len(new.genes))
    found = case.model.predict(replace(new, expression=values, scale="log"), TIMES, harmonize=True)
    assert np.corrcoef(found.risk, case.expected.risk)[0, 1] > 0.95
    assert np.isnan(found.survival).all() and set(found.risk_group) == {""}


def test_its_explanation_adds_up_to_the_risk(case):
    for harmonize in False, True:
        given = {"patients": case.files[1], "clinical": case.files[3], "harmonize": harmonize}
        totals = case.model.explain(**given).table().groupby("sample")["contribution"].sum()
        np.testing.assert_allclose(totals[case.new.samples], case.model.predict(**given).risk, atol=2e-5)


def test_recalibration_gives_another_platform_the_curves_that_it_shows(case):
    from lifelines import KaplanMeierFitter

    factor = 1 if case.new.scale == "counts" else 0.5
    local = replace(case.new, expression=case.new.expression * factor, time=case.new.time / 3)
    found, middle = gsmodels.recalibrate(case.model, local), np.median(local.time)
    prediction = found.predict(local, [middle])
    observed = KaplanMeierFitter().fit(local.time, local.event).predict(middle)
    assert np.nanmean(prediction.survival) == pytest.approx(observed, abs=0.06)
    east = local.stratum_codes == 0
    assert np.corrcoef(prediction.risk[east], case.expected.risk[east])[0, 1] > 0.95
    with pytest.raises(InputError, match="trained on"):
        gsmodels.evaluate_model(found, local)


def test_its_saved_model_and_keras_model_answer_as_predict_does(case, tmp_path):
    import tensorflow as tf

    model, times = case.model, [] if case.kind in WITHOUT_CURVES else TIMES
    served = tf.saved_model.load(str(gsmodels.export(model, tmp_path, times)))
    request = {name: tf.constant(values) for name, values in request_arrays(model.schema, case.new).items()}
    alone = replace(model.schema.conform(case.new), background=None)
    answer, expected = served.signatures["serving_default"](**request), model.predict(alone, times)
    np.testing.assert_allclose(answer["risk"], expected.risk, atol=1e-5)
    np.testing.assert_allclose(answer["survival"], expected.survival, atol=1e-5)
    parts, ours = served.signatures["explain"](**request), model.explain(alone)
    columns = pd.Index(model.schema.genes).get_indexer(ours.genes)
    # Rounding can put a point of the path on the other side of a ReLU's kink.
    np.testing.assert_allclose(np.asarray(parts["attribution"])[:, columns], ours.of_genes, atol=1e-4)
    batch = next(model.batches(alone))
    inputs = {name: batch[name] for name in model.keras_model.input}
    risk = model.keras_model(inputs)["risk"]
    np.testing.assert_allclose(risk, expected.risk[: len(risk)], atol=1e-5)


def test_it_is_whole_after_saving_and_loading(case, tmp_path):
    model = case.model
    model.save(tmp_path / "model")
    assert json.loads((tmp_path / "model/metadata.json").read_text())["format_version"] == 3
    loaded = pickle.loads(pickle.dumps(gsmodels.load(tmp_path / "model")))
    assert_same(loaded.predict(case.new, TIMES), case.expected, 1e-7)
    pd.testing.assert_frame_equal(loaded.gene_table, model.gene_table)
    assert [record.to_json() for record in loaded.known] == [record.to_json() for record in model.known]
    assert (loaded.notes, loaded.recalibrated) == (model.notes, case.kind == "recalibrated")


def test_its_signature_is_a_model_with_its_risks(case):
    if case.kind == "format 1":
        with pytest.raises(InputError, match="fit it again"):
            case.model.signature()
        return
    risk = case.model.signature().predict(case.new).risk
    if case.model.parts.is_linear:
        np.testing.assert_allclose(risk, case.expected.risk, atol=2e-5)
    # Made-up patients lack the correlations under which a formula is close to its model.
    assert np.corrcoef(risk, case.expected.risk)[0, 1] > (0.9 if case.new is NEW else 0.8)


def test_it_tests_pathways_and_shows_itself_briefly(case, tmp_path):
    (tmp_path / "sets.gmt").write_text("\t".join(["first", "", *case.new.genes[:5]]))
    assert case.model.pathways(case.new, tmp_path / "sets.gmt")["genes"].tolist() == [5]
    for shown in case.model, case.expected, case.model.explain(case.new.take(np.arange(3))), case.new:
        assert repr(shown).count("\n") < 6 and len(repr(shown)) < 600
        assert "<table" in shown._repr_html_()


@pytest.mark.parametrize("kind", NETWORKS)
def test_a_network_comes_out_as_plain_keras_and_cannot_be_saved_back_changed(make, kind, tmp_path):
    import keras

    case = make(kind)
    model, network = replace(case.model), case.model.network()
    np.testing.assert_allclose(network(model.features(NEW))[:, 0], case.expected.risk, atol=1e-5)
    assert model.embed(NEW).shape == (len(NEW), network.get_layer("embedding").output.shape[1])
    whole = model.keras_model
    inner = whole.get_layer("network").get_layer("first")
    assert keras.Model(whole.input, inner.output).output.shape[-1] == inner.units

    for copy in network, inner:
        copy.set_weights([weights + 1 for weights in copy.get_weights()])
    assert_same(model.predict(NEW, TIMES), case.expected, 0)
    for write in model.save, lambda folder: gsmodels.export(model, folder):
        with pytest.raises(InputError, match="weights of keras_model have changed"):
            write(tmp_path / "changed")
    assert not (tmp_path / "changed").exists()


WITHOUT_TENSORFLOW = """
import json, sys
from gsmodels.cli.main import main
for arguments in json.loads(sys.argv[1]):
    main(arguments, standalone_mode=False)
    assert not {"keras", "tensorflow"} & set(sys.modules), arguments
"""


def test_a_model_without_a_network_needs_no_tensorflow(make, tmp_path):
    make("panel").model.save(tmp_path / "panel")
    calls = []
    for model, files in (
        (tmp_path / "panel", make("panel").files),
        (FORMATS / "2/auto", make("format 2").files),
    ):
        given = {"predict": files, "explain": files, "genes": [], "evaluate": [*files, "--no-report"]}
        given |= {"signature": []} if not calls else {}
        calls += [
            [name, model, *more, "--out", tmp_path / f"{name}{len(calls)}"] for name, more in given.items()
        ]
    command = [sys.executable, "-Pc", WITHOUT_TENSORFLOW, json.dumps(calls, default=str)]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
