"""Rebuild the pretrained models and their cards.

    GSMODELS_DATA=FOLDER python -m gsmodels.saved_models.build [NAME ...]

Run it from an editable install, since it writes beside itself. docs/benchmarks.md lists FOLDER's cohorts.
"""

import os
import shutil
import sys
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

import gsmodels
from gsmodels.console import say
from gsmodels.data.cohort import Cohort
from gsmodels.data.origin import EXPRESSION, Origin, tcga_cancer
from gsmodels.evaluation.results import Evaluation
from gsmodels.evaluation.validation import validate
from gsmodels.fitted.model import FittedModel
from gsmodels.fitted.options import FitOptions
from gsmodels.fitted.tissues import reject_tissues
from gsmodels.registry import NETWORKS
from gsmodels.scoring.metrics import C_INDEX, INTEGRATED_BRIER, SLOPE
from gsmodels.zoo import CARD

# TCGA's code -> the disease, and independent cohorts of it.
CANCERS: dict[str, tuple[str, tuple[str, ...]]] = {
    "lgg": ("low-grade glioma", ("glioma-ducray", "glioma-freije", "glioma-joo", "glioma-vital")),
    "blca": ("bladder cancer", ("bladder-gse1827", "urothelial-imvigor210")),
    "brca": ("breast cancer", ()),
    "hnsc": ("head and neck cancer", ()),
    "skcm": ("melanoma", ("melanoma-liu", "melanoma-riaz")),
}
MODELS = {
    **{f"{cancer}-auto": FitOptions() for cancer in CANCERS},
    **{f"{cancer}-panel": FitOptions(panel_size=20) for cancer in CANCERS if cancer != "lgg"},
    "lgg-gaenet": FitOptions("gaenet", settings={"members": 5}),  # half the members, for half the size
    "lgg-gil": FitOptions("gil"),
    "lgg-sparse-nmtlr": FitOptions("sparse-nmtlr", panel_size=20),
}
SERVED = "lgg-sparse-nmtlr"
REPEATS = 3
FACTORS = ("age", "grade", "stage")
_CARD = """# {name}

{model} for overall survival in {disease}, from {genes:,} genes

**For research only.** It has not been validated for any decision about a patient.

## What it is made of

{description}.

{notes}

{listed} `genes.csv` has the whole table.

## Data

TCGA-{code}: {patients:,} patients, of whom {events} died. Expression is from the TCGA Research Network
and the NCI Genomic Data Commons, and follow-up from the TCGA Clinical Data Resource (Liu et al., Cell, 2018).
docs/atlas.md credits the sources of the atlas. Four other TCGA cancers showed it
which tissues get no curve.

## Input

RNA-seq of {tumour} as {values}, by any gene id. Times are in
days, up to {follow_up:,.0f}.

## Accuracy

{repeats} x 5-fold cross-validation of the same recipe ({recipe}), with 95% intervals.

| Model | C-index | Integrated Brier score | Calibration slope |
|---|---|---|---|
{figures}

{independent}

## Limits

- It knows nothing of age, grade, stage or treatment.
- Values from another platform or pipeline may get a risk and no survival curve. `gsmodels recalibrate` fits
  the curves to a local cohort.
- Other cohorts reached it through the atlas, so it is not scored or recalibrated on their patients.
- Its genes are associated with survival. That doesn't show that they cause anything.
"""
_INDEPENDENT = """On independent cohorts from other platforms, with `--harmonize`. They also helped to choose
among gsmodels' designs. A hazard ratio is for one standard deviation of risk; an interval that includes 1 is
no evidence that the model works there.

| Cohort | Patients | C-index | Hazard ratio | Adjusted | For |
|---|---|---|---|---|---|
"""


@cache
def _read(name: str) -> Cohort:
    """With the clinical factors of an independent cohort."""
    data = Path(os.environ["GSMODELS_DATA"], name)
    known = pd.read_csv(data / "clinical.csv").notna().mean()
    factors = [] if name.startswith("tcga-") else [each for each in FACTORS if known.get(each, 0) > 0.5]
    expression = next(data.glob("expression.*"))
    return gsmodels.read_cohort(expression, data / "clinical.csv", time_unit="days", covariates=factors)


def _interval(value: float, low: float, high: float, digits: int = 3) -> str:
    return "" if np.isnan(value) else f"{value:.{digits}f} ({low:.{digits}f} to {high:.{digits}f})"


def _row(*cells: object) -> str:
    return f"| {' | '.join(map(str, cells))} |"


def _figures(evaluation: Evaluation) -> str:
    metrics = C_INDEX, INTEGRATED_BRIER, SLOPE
    return "\n".join(
        _row(name, *(_interval(*evaluation.estimate(name, metric)[:3]) for metric in metrics))
        for name in evaluation.scores
    )


def _independent(model: FittedModel, names: tuple[str, ...]) -> str:
    if not names:
        return "It has been measured within this one cohort only."
    cohorts, rows = {name: _read(name) for name in names}, []
    factors = sorted({factor for cohort in cohorts.values() for factor in cohort.covariates})
    ratios = validate({"model": model}, cohorts, adjust=factors, harmonize=True).hazard_ratios
    for name, found in ratios.groupby("cohort", sort=False):
        alone, *adjusted = found.sort_values("adjusted").itertuples()
        cells = [(_interval(row.hr, row.low, row.high, 2), row.adjusted_for) for row in adjusted]
        c_index = _interval(alone.c_index, alone.c_low, alone.c_high, 2)
        ratio = _interval(alone.hr, alone.low, alone.high, 2)
        rows.append(_row(name, int(alone.patients), c_index, ratio, *(cells[0] if cells else ("", ""))))
    return _INDEPENDENT + "\n".join(rows)


def origin(cancer: str) -> Origin:
    """What the files of a TCGA cohort don't say of themselves."""
    values = f"log2(1 + upper-quartile normalised {'RSEM' if cancer == 'hnsc' else 'HTSeq'} count)"
    code = cancer.upper()
    return Origin(
        data=f"TCGA-{code}", cancer=tcga_cancer(code), platform="RNA-seq", units={EXPRESSION: values}
    )


def build(name: str) -> None:
    options, cancer, folder = MODELS[name], name.partition("-")[0], Path(__file__).parent / name
    cohort, (disease, independent) = _read(f"tcga-{cancer}"), CANCERS[cancer]
    cohort = replace(cohort, origin=origin(cancer))
    evaluation = gsmodels.cross_validate(cohort, [options.name], options, repeats=REPEATS)
    shutil.rmtree(folder, ignore_errors=True)
    if not (c_index := evaluation.estimate(options.name, C_INDEX)).low > 0.5:
        say(f"Left out {name}: a C-index of {_interval(*c_index[:3])} is not clearly better than chance.")
        return
    others = [_read(f"tcga-{other}") for other in CANCERS if other != cancer]
    model = reject_tissues(gsmodels.fit(cohort, options, progress=True), cohort, others)
    best = ", ".join(model.gene_table["gene"][:20])
    card = _CARD.format(
        name=name,
        model=options.name,
        disease=disease,
        genes=len(model.schema.genes),
        description=NETWORKS[options.name][2]
        .removeprefix("The default, and the one blend: ")
        .replace("ridge", "Ridge"),
        notes="\n".join(f"- {note}" for note in model.notes),
        listed=f"The panel is {best}." if options.panel_size else f"The 20 that weigh most are {best}.",
        code=cancer.upper(),
        patients=len(cohort),
        events=cohort.event.sum(),
        tumour="a tumour (in training, mostly metastases)" if cancer == "skcm" else "the primary tumour",
        values=cohort.origin.units[EXPRESSION],
        follow_up=model.parts.knots[-1],
        repeats=REPEATS,
        recipe=", ".join(["default", *(f"{key} {value}" for key, value in options.settings.items())]),
        figures=_figures(evaluation),
        independent=_independent(model, independent),
    )
    model.save(folder)
    (folder / CARD).write_text(card, encoding="utf-8")
    if name == SERVED:
        gsmodels.export(model, folder / "serving" / name)


if __name__ == "__main__":
    for chosen in sys.argv[1:] or MODELS:
        build(chosen)
