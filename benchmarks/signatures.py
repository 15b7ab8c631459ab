"""Signatures, explanations and pathway tests on real cohorts.

python benchmarks/signatures.py formula|explain|pathways [MODEL]
"""

import resource
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from common import SEED, TCGA, concordance, files, load, show

import gsmodels
from gsmodels.fitted.signature_of import signature_of
from gsmodels.genes.pathways import GeneAssociations, pathway_table
from gsmodels.preprocessing.features import GeneFeatures
from gsmodels.preprocessing.folds import assign_folds
from gsmodels.reference.gene_sets import shipped_gene_sets

FOLDS, SHUFFLES, RESAMPLES = 3, 100, 1000


def formula(model: str = "auto") -> None:
    """A 20-gene panel beside its formula, on held-out patients and on another tissue."""
    rows = []
    for name, other in zip(TCGA, TCGA[1:] + TCGA[:1], strict=True):
        cohort, scores = load(name), []
        folds = assign_folds(cohort, FOLDS, SEED)
        for fold in range(FOLDS):
            train, test = (cohort.take(np.flatnonzero(part)) for part in (folds != fold, folds == fold))
            fitted = gsmodels.fit(train, gsmodels.FitOptions(model, panel_size=20, seed=SEED))
            signature = signature_of(fitted)
            both = concordance(fitted, test), concordance(signature, test)
            curves = [signature.predict(each).in_distribution.mean() for each in (test, load(other))]
            scores.append([*both, both[1] - both[0], signature.about.get("correlation", 1), *curves])
        names = "model's C", "formula's C", "difference", "correlation", "with curves", "of another tissue"
        rows.append({"cohort": name} | dict(zip(names, np.mean(scores, axis=0).tolist(), strict=True)))
    show(f"{model}, 20 genes, mean of {FOLDS} folds", rows, digits=4)


def _cpu_seconds(*arguments: object) -> float:
    def spent() -> float:
        return float(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]))

    before = spent()
    subprocess.run(["gsmodels", *map(str, arguments)], check=True, capture_output=True)
    return spent() - before


def explain(model: str = "lgg-gaenet") -> None:
    """Both commands as whole processes on tcga-lgg, and how far the contributions are from their risk."""
    with tempfile.TemporaryDirectory() as folder:
        options = model, "--expression", files("tcga-lgg")[0], "--out"
        seconds = {name: _cpu_seconds(name, *options, Path(folder, name)) for name in ("predict", "explain")}
        risk = pd.read_csv(Path(folder, "predict"), index_col="sample")["risk"]
        parts = pd.read_csv(
            Path(folder, "explain"), usecols=["sample", "contribution"], dtype={"sample": "category"}
        )
    error = (parts.groupby("sample", observed=True)["contribution"].sum() - risk).abs().max() / risk.std()
    figures = {"ratio": seconds["explain"] / seconds["predict"], "largest gap, in deviations": f"{error:.1e}"}
    show(f"{model}: CPU seconds, {len(parts):,} contributions", [seconds | figures], digits=2)


def pathways() -> None:
    """The shipped sets with shuffled outcomes, through the form that a model's folder keeps."""
    rows = []
    for name in ("tcga-lgg", "tcga-blca", "glioma-freije"):
        cohort, passed, rng = load(name), [], np.random.default_rng(SEED)
        features = GeneFeatures.learn(cohort).transform(cohort.expression)
        for seed in range(SHUFFLES):
            order = rng.permutation(len(cohort))
            shuffled = replace(cohort, time=cohort.time[order], event=cohort.event[order])
            stored = GeneAssociations.learn(shuffled, features, seed).to_table()
            table = pathway_table(GeneAssociations.from_table(stored, cohort.genes), shipped_gene_sets())
            passed.append([(table["p"] < 0.05).mean(), (table["q"] < 0.05).any()])
        share, found = np.array(passed).T
        figures = {"p < 0.05": share.mean(), "its standard error": share.std() / SHUFFLES**0.5}
        rows.append({"cohort": name, **figures, "shuffles with any q < 0.05": found.mean()})
    show(f"{SHUFFLES} shuffles", rows)


if __name__ == "__main__":
    parts = {"formula": formula, "explain": explain, "pathways": pathways}
    parts[sys.argv[1]](*sys.argv[2:])
