"""Who gets a survival curve: held-out patients should, and other tissues, platforms and scales should not.

    GSMODELS_DATA=FOLDER python benchmarks/guard.py

Each model is fitted afresh, in five folds for its own patients and on the whole cohort for the others. A
panel is given each file whole, and then with only the panel's genes.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from common import SEED, TCGA, divide, load, show

from gsmodels.data.cohort import Cohort
from gsmodels.errors import InputError
from gsmodels.evaluation.splits import make_splits
from gsmodels.fitted.model import FittedModel
from gsmodels.fitted.options import FitOptions
from gsmodels.fitted.tissues import reject_tissues
from gsmodels.training.fit import train_panels

PLATFORMS = (
    *("glioma-freije", "glioma-ducray", "glioma-joo", "glioma-vital", "bladder-gse1827"),
    *("urothelial-imvigor210", "melanoma-liu", "melanoma-riaz"),
)
# The pretrained models' recipes, and panels. None stands for all the genes.
MODELS = {
    ("tcga-lgg", "auto"): [None, 10, 20],
    ("tcga-lgg", "gaenet"): [None],
    ("tcga-lgg", "gil"): [None],
    ("tcga-lgg", "sparse-nmtlr"): [20],
    **{(name, "auto"): [None, 10, 20] for name in TCGA[1:]},
}


def curves(model: FittedModel, cohort: Cohort, *, alone: bool) -> int:
    """How many patients get a curve. A file that is refused gives none."""
    try:
        patients = model.schema.match_genes(cohort)
        patients = replace(patients, background=None) if alone else patients
        return int(model.predict(patients, []).in_distribution.sum())
    except InputError:
        return 0


def foreign(name: str) -> Iterator[tuple[str, list[Cohort]]]:
    """Half of each other tissue, which `taught` never sees; the other platforms; and the cohort as CPM."""
    for tissue in TCGA:
        yield tissue.removeprefix("tcga-"), [] if tissue == name else [halves(tissue)[1]]
    yield "other platforms", [load(platform) for platform in PLATFORMS]
    linear = np.exp2(load(name).expression) - 1
    yield "as CPM", [replace(load(name), expression=1e6 * linear / linear.sum(axis=1)[:, None], scale="tpm")]


def halves(name: str) -> tuple[Cohort, Cohort]:
    return divide(load(name), len(load(name)) // 2, SEED)


def taught(model: FittedModel, train: Cohort, name: str) -> FittedModel:
    return reject_tissues(model, train, [halves(tissue)[0] for tissue in TCGA if tissue != name])


def rows(label: str, name: str, fits: list[tuple[FittedModel, Cohort]]) -> Iterator[dict[str, object]]:
    """`fits` pairs each fold's model with its held-out patients. The last model is of the whole cohort."""
    whole = fits[-1][0]
    for alone in (False, True) if whole.schema.background else (False,):
        held_out = sum(curves(model, test, alone=alone) for model, test in fits[:-1]) / len(load(name))
        row: dict[str, object] = {"model": label + ", genes alone" * alone, "held out": f"{held_out:.1%}"}
        for column, cohorts in foreign(name):
            given = sum(curves(whole, cohort, alone=alone) for cohort in cohorts)
            row[column] = f"{given / sum(map(len, cohorts)):.0%}" if cohorts else ""
        yield row


def main() -> None:
    plain, with_examples = [], []
    for (name, network), sizes in MODELS.items():
        cohort, options = load(name), FitOptions(network, seed=SEED)
        pairs = [(cohort.take(s.train), cohort.take(s.test)) for s in make_splits(cohort, 5, 1, SEED)]
        pairs.append((cohort, cohort))
        fitted = [train_panels(train, options, sizes) for train, _ in pairs]
        for size, models in zip(sizes, zip(*fitted, strict=True), strict=True):
            label = f"{name.removeprefix('tcga-')}-{network}" + f", {size} genes" * bool(size)
            each = list(zip(models, pairs, strict=True))
            plain += rows(label, name, [(model, test) for model, (_, test) in each])
            with_examples += rows(label, name, [(taught(m, train, name), test) for m, (train, test) in each])
    show("Patients who get a curve", plain)
    show("The same after reject_tissues, on the other half of each tissue", with_examples)


if __name__ == "__main__":
    main()
