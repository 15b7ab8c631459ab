"""Gene panels against Coxnet's and LassoNet's, and models with strata against ridge Cox.

python benchmarks/panels.py lgg|arrays|recovery|pancancer
"""

import sys
import time
from dataclasses import replace

import numpy as np
import pandas as pd
from common import PAN_CANCER, SEED, interval, load, show, wide_cohorts

import gsmodels
from gsmodels.baselines.cox import ridge_cox
from gsmodels.baselines.survival_library import coxnet_panels
from gsmodels.calibration.prediction import Prediction
from gsmodels.data.cohort import Cohort, Patients
from gsmodels.data.gene_ids import locate
from gsmodels.evaluation.crossval import cross_validate
from gsmodels.evaluation.learners import Learner
from gsmodels.evaluation.results import Evaluation
from gsmodels.fitted.harmonize import predict_harmonized
from gsmodels.scoring.metrics import C_INDEX
from gsmodels.stats.concordance import harrell_c

NETWORKS = ["sparse-nmtlr", "gaenet", "gil", "auto"]


def compare(evaluation: Evaluation, reference: str) -> None:
    seconds = evaluation.results.table().set_index("model")["seconds"]
    rows = [
        {
            "model": name,
            "C": evaluation.estimate(name, C_INDEX).value,
            f"minus {reference}": interval(evaluation.difference(name, reference, C_INDEX)),
            "seconds a fit": seconds[name],
        }
        for name in evaluation.scores
    ]
    show("Held-out C-index", rows)
    if "gene_stability" in evaluation.extras:
        show("Jaccard overlap", evaluation.extras["gene_stability"])


def lgg() -> None:
    options = gsmodels.FitOptions(panel_size=20, seed=SEED, resamples=10)
    compare(cross_validate(load("tcga-lgg"), [*NETWORKS, "coxnet"], options, baselines="none"), "coxnet")


def arrays() -> None:
    """tcga-lgg's 20-gene panel on the glioma microarrays, with the prior and without."""
    names, rows = [name for name in wide_cohorts() if name.startswith("glioma-")], []
    for prior in ("pancancer", "none"):
        options = gsmodels.FitOptions(panel_size=20, prior=prior, seed=SEED)
        scores = {}
        for name in names:
            cohort = load(name)
            measured = load("tcga-lgg").take_genes(
                np.flatnonzero(locate(load("tcga-lgg").genes.tolist(), cohort.genes.tolist()) >= 0)
            )
            risk = predict_harmonized(gsmodels.fit(measured, options), cohort).risk
            within = cross_validate(cohort, ["auto"], options, baselines="none").estimate("auto", C_INDEX)
            scores[name] = harrell_c(cohort.time, cohort.event, risk), within.value
        carried, own = np.mean(list(scores.values()), axis=0).tolist()
        lgg = cross_validate(load("tcga-lgg"), ["auto"], replace(options, resamples=10), baselines="none")
        show(f"Overlap, prior {prior}", lgg.extras["gene_stability"])
        rows.append(
            {
                "prior": prior,
                "tcga-lgg": lgg.estimate("auto", C_INDEX).value,
                "carried to the arrays": carried,
                "within the arrays": own,
            }
        )
    show("Mean C of 20-gene panels", rows)


def recovery() -> None:
    """Ten acting genes among 1,000, in 400 patients; panels of ten."""
    from torch_peers import lassonet as fit_lassonet

    settings = {
        "independent": {"planted": 10},
        "blocks of 10": {"planted": 10, "block_size": 10},
        "blocks and an interaction": {"planted": 8, "block_size": 10, "interaction": 1.0},
    }
    fits = {
        "sparse-nmtlr": lambda cohort, seed: gsmodels.fit(
            cohort, gsmodels.FitOptions("sparse-nmtlr", panel_size=10, seed=seed)
        ),
        "coxnet": lambda cohort, seed: coxnet_panels(cohort, seed, [10])[0],
        "lassonet": lambda cohort, seed: fit_lassonet(cohort, seed, 10),
    }
    rows = []
    for setting, keywords in settings.items():
        for seed in range(SEED, SEED + 4):
            truth = gsmodels.simulate(400, 1000, effect=0.45, seed=seed, **keywords)
            acting = np.r_[truth.planted[0], truth.interacting]
            for name, fit in fits.items():
                started = time.perf_counter()
                panel = fit(truth.cohort, seed).gene_table.query("selected")["gene"]
                found = {
                    "genes": np.isin(acting, panel).mean(),
                    "blocks": truth.blocks[acting].isin(truth.blocks[panel]).mean(),
                }
                rows.append(
                    {"cohort": setting, "model": name, **found, "seconds": time.perf_counter() - started}
                )
    show(
        "Share recovered", pd.DataFrame(rows).groupby(["cohort", "model"], sort=False).mean().reset_index(), 2
    )


class RidgeForEachType:
    """One tuned ridge Cox for each stratum, fitted to that stratum alone."""

    def __init__(self, train: Cohort, seed: int) -> None:
        self.models = {name: ridge_cox(self._of(train, name), seed) for name in train.strata.unique()}

    @staticmethod
    def _of(patients: Patients, name: str) -> Patients:
        return replace(patients.take(np.flatnonzero(patients.strata == name)), strata=None)

    def predict(self, patients: Patients, times: list[float]) -> Prediction:
        names = patients.strata.unique()
        parts = [vars(self.models[name].predict(self._of(patients, name), times)) for name in names]
        back = np.argsort(np.concatenate([np.flatnonzero(patients.strata == name) for name in names]))
        by_patient = ("samples", "risk", "risk_group", "survival", "low", "high")
        return Prediction(
            **parts[0] | {key: np.concatenate([part[key] for part in parts])[back] for key in by_patient}
        )


def pancancer() -> None:
    models = ["gil", "auto", "ridge-cox", Learner("ridge for each type", RidgeForEachType, baseline=True)]
    evaluation = cross_validate(
        load(PAN_CANCER), models, gsmodels.FitOptions(seed=SEED), baselines="none", repeats=2
    )
    compare(evaluation, "ridge for each type")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (lgg, arrays, recovery, pancancer)}
    for name in sys.argv[1:] or parts:
        parts[name]()
