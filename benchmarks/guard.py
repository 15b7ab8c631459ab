"""Who gets a survival curve: held-out patients should, and other tissues, platforms and units should not.

    GSMODELS_DATA=FOLDER python benchmarks/guard.py [own] [units] [tissues] [platforms]

A file that is refused gives no curves.
"""

import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from common import NARROW, SEED, TCGA, divide, files, load, show, wide_cohorts

from gsmodels.data.cohort import Cohort, Patients
from gsmodels.data.schema import InputSchema
from gsmodels.errors import InputError
from gsmodels.evaluation.splits import make_splits
from gsmodels.fitted.building import with_checks
from gsmodels.fitted.model import FittedModel
from gsmodels.fitted.options import FitOptions
from gsmodels.training.fit import train_panels

sys.path.append(str(Path(__file__).parents[1] / "scripts"))
import build_tissues

SIZES = {"all genes": None, "20 genes": 20, "10 genes": 10}
PLATFORMS = (
    *("glioma-freije", "glioma-ducray", "glioma-joo", "glioma-vital", "bladder-gse1827"),
    *("urothelial-imvigor210", "melanoma-liu", "melanoma-riaz"),
)


def checked(model: FittedModel, train: Cohort) -> FittedModel:
    """The model with its checks, which a fit for a held-out fold leaves out."""
    train = model.schema.conform(train)
    model = replace(model, schema=InputSchema.learn(train), guard=True)
    return with_checks(model, train, np.ones(len(train.genes)))


def fit(train: Cohort) -> dict[str, FittedModel]:
    models = train_panels(train, FitOptions(seed=SEED), list(SIZES.values()), held_out=True)
    return {label: checked(model, train) for label, model in zip(SIZES, models, strict=True)}


@cache
def folds(name: str) -> list[tuple[dict[str, FittedModel], Cohort]]:
    cohort = load(name)
    return [(fit(cohort.take(s.train)), cohort.take(s.test)) for s in make_splits(cohort, 5, 1, SEED)]


def curves(model: FittedModel, patients: Patients, *, alone: bool = False, singly: bool = False) -> int:
    """How many get a curve, from the model's genes `alone` or the whole file, in one file or `singly`."""
    try:
        patients = model.schema.match_genes(patients)
        patients = replace(patients, background=None) if alone else patients
        given = model.outputs(patients) if singly else vars(model.predict(patients, []))
        return int(given["in_distribution"].sum())
    except InputError:
        return 0


def own() -> Iterator[dict[str, object]]:
    """Held-out patients of each cohort, in five folds."""
    for name in sorted([*wide_cohorts(), *NARROW]):
        row: dict[str, object] = {"cohort": name, "patients": len(load(name))}
        for label, alone in (*((label, False) for label in SIZES), ("20 genes", True), ("10 genes", True)):
            given = sum(curves(models[label], test, alone=alone) for models, test in folds(name))
            row[label + " alone" * alone] = 100 * given / len(load(name))
        yield row


def in_other_units(cohort: Cohort) -> dict[str, Cohort]:
    linear = np.exp2(cohort.expression) - 1
    cpm = 1e6 * linear / linear.sum(axis=1)[:, None]
    return {
        "CPM": replace(cohort, expression=cpm, scale="tpm"),
        "log2 CPM": replace(cohort, expression=np.log2(1 + cpm)),
        "natural log": replace(cohort, expression=cohort.expression * np.log(2)),
        "log10": replace(cohort, expression=cohort.expression * np.log10(2)),
    }


def units() -> Iterator[dict[str, object]]:
    """Held-out patients in other units, one at a time and as one file of a fifth of the cohort."""
    for name in TCGA:
        tests = [(models, in_other_units(test)) for models, test in folds(name)]
        for label, alone in ("10 genes", False), ("20 genes", True), ("10 genes", True):
            row: dict[str, object] = {"cohort": name, "model": label + " alone" * alone}
            for unit in tests[0][1]:
                for singly in True, False:
                    given = sum(curves(m[label], each[unit], alone=alone, singly=singly) for m, each in tests)
                    row[unit + (", singly" if singly else ", file")] = 100 * given / len(load(name))
            yield row


def as_array(cohort: Cohort) -> Cohort:
    """A simulated microarray, on which each gene has its own background, gain and level."""
    floor, gain, level = (
        pd.util.hash_array(cohort.genes) >> np.uint64(n) & np.uint64(255) for n in (0, 8, 16)
    )
    signal = (cohort.expression - 8) * (0.45 + gain / 512) + 5 + level / 51
    noise = np.random.default_rng(SEED).normal(0, 0.25, signal.shape)
    return replace(cohort, expression=np.logaddexp2(3 + floor / 102, signal) + noise)


def tissues() -> Iterator[dict[str, object]]:
    """Whole files of 100 patients of each other cancer, given to a 20-gene panel one patient at a time."""
    moments = build_tissues.moments(files(TCGA[0])[0].parents[1])
    cancers = moments[0].columns
    profiles = cache(lambda *absent: build_tissues.profiles(*(m.drop(columns=list(absent)) for m in moments)))
    others = {cancer: divide(load(f"tcga-{cancer}"), 100, SEED)[0] for cancer in cancers}
    arrays = {cancer: as_array(cohort) for cancer, cohort in others.items()}
    for name in TCGA:
        cohort, cancer = load(name), name.removeprefix("tcga-")
        small, array = divide(cohort, 60, SEED)[0], as_array(divide(cohort, 120, SEED)[0])
        for label, train, tests in (
            ("all", cohort, others),
            ("60", small, others),
            ("120, array", array, arrays),
        ):
            (model,) = train_panels(train, FitOptions(seed=SEED), [20], held_out=True)
            shipped, shares = checked(model, train), {}
            for other in cancers.drop(cancer):
                models = {"as shipped": shipped}
                for column, absent in {"without it": (other,), "without both": (other, cancer)}.items():
                    if label == "all" or len(absent) == 1:
                        with patch("gsmodels.reference.lineage._profiles", return_value=profiles(*absent)):
                            models[column] = checked(model, train)
                test = tests[other]
                shares[other] = {k: 100 * curves(m, test, singly=True) / len(test) for k, m in models.items()}
            yield {"cohort": name, "patients": label, "without both": ""} | {
                column: f"{row.mean():.1f}, at most {row.max():.0f} ({row.idxmax()})"
                for column, row in pd.DataFrame(shares).iterrows()
            }


def platforms() -> Iterator[dict[str, object]]:
    """Cohorts from other platforms, one patient at a time."""
    cohorts = [load(platform) for platform in PLATFORMS]
    for name in TCGA:
        row: dict[str, object] = {"cohort": name}
        for label, alone in ("all genes", False), ("20 genes", False), ("20 genes", True), ("10 genes", True):
            given = sum(curves(folds(name)[0][0][label], each, alone=alone, singly=True) for each in cohorts)
            row[label + " alone" * alone] = 100 * given / sum(map(len, cohorts))
        yield row


if __name__ == "__main__":
    for part in own, units, tissues, platforms:
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            show(f"Percent with a curve. {part.__doc__}", list(part()), digits=1)
