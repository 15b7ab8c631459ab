from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import gsmodels
from gsmodels import FitOptions

TIMES = [0, 300, 1000.5]
VARIANTS = {
    "auto with an interaction": FitOptions(),
    "gaenet in half precision": FitOptions("gaenet", precision="mixed_bfloat16", settings={"epochs": 3}),
    "clinical sparse-nmtlr panel": FitOptions("sparse-nmtlr", panel_size=5),
    "clinical gil on ranks": FitOptions("gil", normalize="rank", settings={"max_genes": 12}),
    "nmtlr's own curve on counts": FitOptions("nmtlr", "paper", settings={"epochs": 5}),
}


@pytest.fixture(scope="package", params=VARIANTS)
def exported(request, tmp_path_factory):
    """A model, its export, and patients of whom the first is unlike the training data."""
    cohort = gsmodels.simulate(220, 30, planted=2, interaction=1.5).cohort
    cohort.expression[200] *= 1.6
    cohort.expression[201, 3] = np.nan
    if "counts" in request.param:
        cohort.expression[200, ::2] = 2
        cohort = replace(cohort, expression=np.round(2**cohort.expression), scale="counts")
    if "ranks" in request.param:
        cohort.expression[200] = 20 - cohort.expression[200]
    if "clinical" in request.param:
        covariates = {
            "Age (years)": np.resize([40, 55, np.nan, 70], 220),
            "grade": ["II", "é", np.nan, "iii", "II"] * 44,
        }
        cohort = replace(
            cohort, covariates=pd.DataFrame(covariates), strata=pd.Series(["b", "A"] * 110, name="site")
        )
    model = gsmodels.fit(cohort.take(np.arange(200)), VARIANTS[request.param])
    folder = gsmodels.export(model, tmp_path_factory.mktemp("served") / "my_model", TIMES)
    patients = cohort.take(np.arange(200, 220))
    expected = model.predict(patients, TIMES)
    return SimpleNamespace(model=model, folder=folder, patients=patients, expected=expected)
