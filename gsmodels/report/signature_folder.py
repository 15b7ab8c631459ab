"""The folder that `gsmodels signature` writes: tables, a worked example, a nomogram and a calculator."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import pandas as pd
from matplotlib.backends.backend_pdf import PdfPages

from gsmodels.arrays import Floats
from gsmodels.data.cohort import Patients
from gsmodels.data.scales import LINEAR
from gsmodels.errors import InputError
from gsmodels.fitted.formula import GENES_PER_OUTLIER, LOG_COLUMNS, Formula
from gsmodels.fitted.formula_checks import CHECK_COLUMNS, Checks
from gsmodels.fitted.formula_curves import Curves
from gsmodels.fitted.formula_files import GENES, rounded, write_tables
from gsmodels.fitted.formula_library import DEPTH_COLUMNS
from gsmodels.fitted.model import Signature
from gsmodels.output import atomic_folder, check_output_folder, write_csv
from gsmodels.report.nomogram import nomogram
from gsmodels.report.style import house_style, save_figure
from gsmodels.stats.transforms import log_expression

_EXAMPLE_ROWS = 25
_MOST_NOMOGRAMS = 40


def check_destination(folder: Path, *, overwrite: bool) -> None:
    check_output_folder(folder, overwrite=overwrite, marker=GENES)


def likeness(signature: Signature) -> list[str]:
    """What the formula is to its model, and how well each ranks patients, as sentences."""
    about = signature.formula.about
    if about["exact"]:
        sentences = [f"The model ({about['model']}) is linear, and this formula is exact."]
    else:
        where = "" if about.get("cross_validated") is False else " in held-out patients"
        sentences = [
            f"The model ({about['model']}) is not linear. This is the closest linear score, which correlates "
            f"with it at {about['correlation']:.3f}{where}. It has {about['curves']} calibration."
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
    values = np.sinh(logged) if schema.scale == "zscore" else logged
    values = np.maximum(np.exp2(logged) - 1, 0) if schema.scale in LINEAR else values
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


def _listed(values: Floats) -> list[Any]:
    """For JSON: eight digits, and null for what is not finite."""
    if values.ndim > 1:
        return [_listed(row) for row in values]
    return [float(f"{value:.8g}") if np.isfinite(value) else None for value in values.tolist()]


def _checks_data(checks: Checks) -> dict[str, Any]:
    tables = {name: checks.table[name].to_numpy() for name in CHECK_COLUMNS} | {"loadings": checks.loadings}
    listed = {name: _listed(values) for name, values in tables.items()}
    return {"genes": checks.columns.tolist(), **listed, **checks.limits}


def _calculator_data(signature: Signature, curves: Curves, example: Patients) -> dict[str, Any]:
    formula = signature.formula
    logging = [name for name in LOG_COLUMNS | DEPTH_COLUMNS if name in formula.table]
    names = "center", "low", "high", "training_mean", "training_sd", *logging
    least, most = formula.limits
    columns = {name: formula.column(name) for name in names}
    columns |= {"least": least, "most": most, "weight": formula.weights, "example": example.expression[0]}
    covariates = formula.covariates.astype(object).where(formula.covariates.notna(), None)
    return {
        "scale": formula.scale,
        "genes": signature.schema.genes.tolist(),
        "columns": {name: _listed(values) for name, values in columns.items()},
        "coefficients": _listed(formula.coefficients),
        "covariates": [
            {"name": name, "rows": rows.to_dict("records"), "example": example.covariates[name].tolist()[0]}
            for name, rows in covariates.groupby("covariate", sort=False)
        ],
        "strataColumn": formula.strata_column,
        "strata": list(formula.strata),
        "exampleStratum": example.stratum_indices(formula.strata).item(),
        "intercepts": _listed(formula.intercepts),
        "cuts": _listed(curves.cuts),
        "times": _listed(curves.times),
        "hazard": _listed(curves.hazard),
        "shownTimes": _listed(np.array(formula.default_times)),
        "timeUnit": formula.time_unit,
        "mostOutliers": int(np.count_nonzero(formula.weights)) // GENES_PER_OUTLIER,
        "checks": formula.checks and _checks_data(formula.checks),
        "library": formula.library if formula.library is None else formula.library.to_dict("list"),
        "fewestLibraryGenes": float(signature.schema.library.get("fewest", 0)),
    }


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


def write_signature(signature: Signature, folder: str | os.PathLike[str], *, overwrite: bool = False) -> None:
    """Write a signature's folder, whole or not at all.

    Args:
        signature: from `model.signature()`.
        folder: gets the tables, `README.md` with a worked example, the nomogram, and `calculator.html`.
        overwrite: whether an earlier signature there may be replaced.
    """
    folder, formula = Path(folder), signature.formula
    if (curves := formula.curves) is None:
        raise InputError(
            "A signature without curves gets no calculator. Fit them with `gsmodels recalibrate`, and give "
            "the model that this writes."
        )
    check_destination(folder, overwrite=overwrite)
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
        "input_values": signature.schema.input_values,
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
        data=_calculator_data(signature, curves, patient)
    )
    with atomic_folder(folder, overwrite=overwrite) as staged:
        write_tables(formula, curves, staged)
        write_csv(rounded(example), staged / "example.csv")
        _write_nomograms(formula, curves, staged)
        (staged / "README.md").write_text(guide, encoding="utf-8")
        (staged / "calculator.html").write_text(calculator, encoding="utf-8")
