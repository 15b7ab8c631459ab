"""Cohorts at the edge of what can be fitted still give finite risks and proper curves."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import gsmodels
from gsmodels import FitOptions
from gsmodels.errors import InputError

BASE = gsmodels.simulate(60, 12, planted=2).cohort
ROWS = np.arange(60)
COHORTS = {
    "ten patients": replace(BASE, event=ROWS % 2 == 0).take(ROWS[:10]),
    "three events": replace(BASE, event=ROWS < 3),
    "no censoring": replace(BASE, event=ROWS >= 0),
    "times of 0 and heavy ties": replace(BASE, time=(BASE.time // 1500)),
    "one time for all": replace(BASE, time=np.full(60, 7.0)),
    "strata of one, and without events": replace(
        BASE,
        strata=pd.Series(["alone", *["calm"] * 9, *["main"] * 50], name="site"),
        event=BASE.event & (ROWS > 9),
    ),
    "empty and constant covariates": replace(
        BASE, covariates=pd.DataFrame({"none": np.nan, "same": 3.0, "text": np.full(60, np.nan, object)})
    ),
    "identical and mostly missing genes": replace(
        BASE,
        expression=np.where(
            np.random.default_rng(0).random((60, 12)) < 0.6, np.nan, BASE.expression[:, [0, 1] * 6]
        ),
    ),
}
OPTIONS = {
    "auto": FitOptions(),
    "panel": FitOptions("sparse-nmtlr"),
    "own curve": FitOptions("nmtlr", "paper", settings={"epochs": 2}),
}


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize("name", COHORTS)
def test_it_fits_and_predicts(name, options):
    cohort = COHORTS[name]
    model = replace(gsmodels.fit(cohort, OPTIONS[options]), guard=False)
    prediction = model.predict(cohort, np.linspace(0, cohort.time[cohort.event].max(), 5))
    assert np.isfinite(prediction.risk).all()
    assert np.isfinite(model.gene_table["score"]).all()
    survival = prediction.survival[-1]
    assert survival[0] == 1
    assert (np.diff(survival) <= 1e-6).all()
    assert 0 <= survival[-1] < 1


@pytest.mark.parametrize(
    ("cohort", "message"),
    [
        (replace(BASE, event=ROWS < 1), "too few"),
        (replace(BASE, expression=np.ones_like(BASE.expression)), "No gene varies"),
        (replace(BASE, time=np.zeros(60)), "time 0"),
    ],
)
def test_what_cannot_be_fitted_is_refused(cohort, message):
    with pytest.raises(InputError, match=message):
        gsmodels.fit(cohort)
