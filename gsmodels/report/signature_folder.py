"""The folder that `gsmodels signature` writes: tables, a worked example, a nomogram and a calculator."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import pandas as pd
from matplotlib.backends.backend_pdf import PdfPages

from gsmodels.data.cohort import Patients
from gsmodels.data.origin import EXPRESSION
from gsmodels.errors import InputError
from gsmodels.fitted.formula import Formula
from gsmodels.fitted.formula_curves import Curves
from gsmodels.fitted.formula_files import GENES, rounded, write_tables
from gsmodels.fitted.model import FittedModel, Signature
from gsmodels.fitted.signature import with_link_to_model
from gsmodels.output import Destination, Output, atomic_folder, check_output_folder, write_csv
from gsmodels.report.calculator import needs, script_data, unlogged
from gsmodels.report.nomogram import nomogram
from gsmodels.report.style import house_style, save_figure
from gsmodels.stats.transforms import log_expression
from gsmodels.text.messages import a_few

_EXAMPLE_ROWS = 25
_MOST_NOMOGRAMS = 40


def check_destination(output: Output) -> None:
    check_output_folder(output, marker=GENES)


def likeness(signature: Signature) -> list[str]:
    """What the formula is to its model, and how well each ranks patients, as sentences."""
    about = signature.formula.about
    if about["exact"]:
        sentences = [f"The model ({about['model']}) is linear, and this formula is exact."]
    else:
        where = "" if about.get("cross_validated") is False else " in held-out patients"
        agreement = "over 0.999" if about["correlation"] > 0.999 else f"{about['correlation']:.3f}"
        sentences = [
            f"This formula approximates the model ({about['model']}). Their risks have a correlation of "
            f"{agreement}{where}, where 1 is identical. It has {about['curves']} calibration."
        ]
    if about.get("cross_validated"):
        both = f"{about['c_model']:.3f}"
        if not about["exact"]:
            both = f"{about['c_linear']:.3f} for the formula, and {both} for the model"
        sentences.append(
            f"Cross-validated C is {both}, in the fit's inner folds ({about['patients']:,} patients, "
            f"{about['events']:,} events). Those folds also tuned the model, so it may be a little high."
        )
    elif "cross_validated" in about:
        sentences.append(
            "The recipe holds no patients out: there is no cross-validated C, and curves are overconfident."
        )
    else:
        sentences.append("The model's folder records no cross-validated C; `gsmodels evaluate` measures it.")
    if about.get("recalibrated"):
        sentences.append("These figures are from training. The model has since been recalibrated.")
    return sentences


def example_patient(signature: Signature, curves: Curves) -> Patients:
    """A made-up patient near the training mean, in the first stratum that has curves."""
    schema, formula, rng = signature.schema, signature.formula, np.random.default_rng(0)
    logged = formula.means + 0.3 * formula.column("training_sd") * rng.normal(size=len(schema.genes))
    values = unlogged(formula, logged)
    covariates = {
        name: [
            rows["level"].iloc[0]
            or float(f"{(rows['center'] + (rows['high'] - rows['low']) / 8).item():.2g}")
        ]
        for name, rows in formula.covariates.groupby("covariate", sort=False)
    }
    stratum = int(np.argmax(np.isfinite(curves.hazard).sum(axis=1)))
    return Patients(
        samples=np.array(["example"], dtype=object),
        genes=schema.genes,
        expression=values.round(0 if schema.scale == "counts" else 2)[None],
        scale=schema.profile.scale,
        covariates=pd.DataFrame(covariates),
        strata=pd.Series([formula.strata[stratum]], name=schema.strata_column) if formula.strata else None,
    )


def example_table(signature: Signature, patient: Patients) -> pd.DataFrame:
    """One row a term of the patient's risk, with each step of its arithmetic."""
    formula, values = signature.formula, signature.schema.conform(patient).expression.astype(float)
    logged = log_expression(np, values, signature.parts.scale, formula.log_tables)[0]
    held, stratum = (
        logged.clip(formula.column("low"), formula.column("high")),
        patient.stratum_indices(formula.strata).item(),
    )
    coefficients = formula.coefficients[0 if formula.by_stratum is None else stratum]
    rows: list[dict[str, Any]] = []
    if formula.strata:
        rows.append(
            {
                "term": formula.strata_column,
                "value": formula.strata[stratum],
                "contribution": formula.intercepts[stratum],
            }
        )
    for (name, value), contribution in zip(
        patient.covariates.iloc[0].items(), signature.explain(patient).of_covariates[0], strict=True
    ):
        row = formula.covariates[formula.covariates["covariate"] == name].iloc[0]
        rows.append({"term": name, "value": value, "contribution": contribution})
        if not row["level"]:
            rows[-1] |= {"held": np.clip(value, row["low"], row["high"]), **row[["center", "coefficient"]]}
    genes = {
        "term": patient.genes,
        "value": patient.expression[0],
        "logged": logged,
        "held": held,
        "center": formula.column("center"),
        "coefficient": coefficients,
        "contribution": coefficients * (held - formula.column("center")),
    }
    return pd.DataFrame([*rows, *pd.DataFrame(genes).to_dict("records")], columns=list(genes))


def _markdown(value: object) -> str:
    """A number with five digits, or a user's text with nothing in it that Markdown would act on."""
    if isinstance(value, float):
        return "" if np.isnan(value) else f"{value:z.5g}"
    return re.sub(r"([\\`*_\[\]<>|&#!~$])", r"\\\1", " ".join(str(value).split()))


def _write_nomograms(formula: Formula, curves: Curves, folder: Path) -> None:
    strata = np.flatnonzero(np.isfinite(curves.hazard[:, 0]))[:_MOST_NOMOGRAMS].tolist() or [0]
    with house_style():
        save_figure(nomogram(formula, curves, strata[0]), folder, "nomogram")
        if len(strata) > 1:
            with PdfPages(folder / "nomogram.pdf", metadata={"CreationDate": None}) as pages:
                for stratum in strata:
                    pages.savefig(nomogram(formula, curves, stratum))


def described(signature: Signature, cancer: str, platform: str, units: Mapping[str, str]) -> Signature:
    """The signature with a user's word for what its input is. Whatever is empty stays as it was."""
    origin, levels = signature.formula.origin, signature.schema.covariates
    names = [EXPRESSION, *(name for name in levels if levels[name] is None)]
    if unknown := [name for name in units if name not in names]:
        raise InputError(f"--unit names {a_few(unknown)}, but only these have a unit: {a_few(names, 20)}.")
    origin = replace(origin, cancer=cancer or origin.cancer, platform=platform or origin.platform)
    origin = replace(origin, units={**origin.units, **units})
    return replace(signature, formula=replace(signature.formula, origin=origin))


def write_signature(signature: FittedModel, folder: Destination, *, overwrite: bool = False) -> None:
    """Write a signature's folder, whole or not at all.

    Args:
        signature: from `model.signature()`, or the model itself.
        folder: gets the tables, `README.md` with a worked example, the nomogram, and `calculator.html`.
        overwrite: whether an earlier signature there may be replaced.
    """
    output = Output.of(folder, overwrite=overwrite)
    # One that was read from files has its figures as text, and is derived again like any other model's.
    if not isinstance(signature, Signature) or "gsmodels_version" in signature.formula.about:
        signature = signature.signature()
    signature = with_link_to_model(signature, output.folder)
    formula = signature.formula
    if (curves := formula.curves) is None:
        raise InputError(
            "A signature without curves gets no calculator. Fit them with `gsmodels recalibrate`, and give "
            "the model that this writes."
        )
    check_destination(output)
    patient = example_patient(signature, curves)
    example, prediction = example_table(signature, patient), signature.predict(patient)
    baseline = np.exp(-curves.hazard_at(prediction.times)[patient.stratum_indices(formula.strata).item()])
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("gsmodels.report", "."),
        autoescape=lambda name: ".html" in str(name),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters["md"] = _markdown
    templates.globals |= {
        "signature": formula,
        "name": signature.name,
        "needs": needs(signature),
        "likeness": likeness(signature),
        "ranked": "rank_value" in formula.table,
    }
    guide = templates.get_template("signature.md.jinja").render(
        example=example.head(_EXAMPLE_ROWS),
        others=example["contribution"][_EXAMPLE_ROWS:],
        prediction=prediction,
        survival=[
            row for row in zip(prediction.times, baseline, prediction.survival[0], strict=True) if row[1] >= 0
        ],
    )
    calculator = templates.get_template("calculator.html.jinja").render(
        data=script_data(signature, curves, patient)
    )
    with atomic_folder(output) as staged:
        write_tables(formula, curves, staged)
        write_csv(rounded(example), staged / "example.csv")
        _write_nomograms(formula, curves, staged)
        (staged / "README.md").write_text(guide, encoding="utf-8")
        (staged / "calculator.html").write_text(calculator, encoding="utf-8")
