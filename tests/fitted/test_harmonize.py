from dataclasses import replace

import numpy as np
import pytest

import gsmodels
from gsmodels.baselines.cox import ridge_cox
from gsmodels.data.simulate import simulate
from gsmodels.errors import InputError
from gsmodels.fitted.harmonize import predict_harmonized
from gsmodels.fitted.stand_ins import match_with_stand_ins, with_stand_ins
from gsmodels.genes.panels import stand_ins
from gsmodels.training.fit import train_panels


def correlation(a, b):
    return np.corrcoef(a, b)[0, 1]


def on_scale(cohort, scale):
    if scale == "log":
        return cohort
    if scale == "zscore":
        values = (cohort.expression - cohort.expression.mean(axis=0)) / cohort.expression.std(axis=0)
    else:
        depth = np.random.default_rng(0).uniform(0.3, 3, (len(cohort), 1)) if scale == "counts" else 1
        values = np.exp2(cohort.expression) * depth
    return replace(cohort, expression=values.astype(np.float32), scale=scale)


@pytest.mark.parametrize("trained_on", ["log", "counts", "zscore"])
@pytest.mark.parametrize("given", ["log", "counts", "tpm", "zscore"])
def test_a_harmonised_cohort_is_ranked_as_on_the_training_platform(trained_on, given):
    cohort, rng = simulate(400, 60, planted=4).cohort, np.random.default_rng(1)
    native = on_scale(cohort, trained_on)
    model, test = ridge_cox(native.take(np.arange(300))), np.arange(300, 400)
    distorted = cohort.expression * rng.uniform(0.5, 1.3, 60) + rng.uniform(-2, 3, 60)
    other = on_scale(replace(cohort, expression=distorted.astype(np.float32)), given).take(test)
    prediction = predict_harmonized(model, other, [365])
    assert correlation(prediction.risk, model.predict(native.take(test), [365]).risk) > 0.96
    assert np.isnan(prediction.survival).all() and set(prediction.risk_group) == {""}


@pytest.mark.parametrize(
    ("scale", "options"),
    [
        ("log", {}),
        ("zscore", {}),
        ("counts", {}),
        ("counts", {"panel_size": 12}),
        ("tpm", {"normalize": "rank"}),
    ],
)
def test_harmonizing_the_training_cohort_changes_no_risk(scale, options):
    cohort = simulate(80, 40, planted=3).cohort
    cohort = on_scale(replace(cohort, expression=cohort.expression * np.float32(0.3)), scale)
    (model,) = train_panels(
        cohort, gsmodels.FitOptions(**options), [options.get("panel_size")], held_out=True
    )
    np.testing.assert_allclose(
        model.predict(cohort, harmonize=True).risk, model.predict(cohort).risk, atol=2e-5
    )


def test_too_few_patients_are_refused():
    cohort = simulate(50, 10).cohort
    with pytest.raises(InputError, match="at least 20 patients"):
        ridge_cox(cohort).predict(cohort.take(np.arange(19)), harmonize=True)


@pytest.mark.parametrize("scale", ["log", "counts"])
def test_an_absent_gene_is_predicted_from_its_stand_ins(scale):
    logged = simulate(400, 80, block_size=4).cohort
    cohort, panel = on_scale(logged, scale), np.arange(0, 80, 4)
    centred = logged.expression[:200] - logged.expression[:200].mean(axis=0)
    model = ridge_cox(cohort.take(np.arange(200)).take_genes(panel))
    model = replace(model, summaries={"stand-ins": stand_ins(centred, cohort.genes.tolist(), panel)})
    # The first panel gene keeps two stand-ins, and the second none.
    test = cohort.take(np.arange(200, 400))
    lacking = test.take_genes(np.r_[2, 3, 8:80])
    match = match_with_stand_ins(model, lacking)
    assert (match.absent.sum(), np.flatnonzero(match.predicted).tolist()) == (2, [0])
    filled = with_stand_ins(model, lacking).expression
    log = np.log2 if scale == "counts" else np.asarray
    true = model.schema.conform(test).expression  # counts are divided by their library size
    assert correlation(log(filled[:, 0]), log(true[:, 0])) > 0.75
    assert log(filled[:, 0]).mean() == pytest.approx(log(true[:, 0]).mean(), abs=0.3)
    assert np.isnan(filled[:, 1]).all()
    np.testing.assert_array_equal(filled[:, 2:], model.schema.conform(lacking).expression[:, 2:])
