"""What calculator.html knows of its signature: the numbers for its script, and the input that it needs."""

from typing import Any

import numpy as np

from gsmodels.arrays import Floats
from gsmodels.data.cohort import Patients
from gsmodels.data.levels import spelling_patterns
from gsmodels.data.origin import EXPRESSION
from gsmodels.data.scales import LINEAR
from gsmodels.fitted.formula import GENES_PER_OUTLIER, LOG_COLUMNS, Formula
from gsmodels.fitted.formula_checks import CHECK_COLUMNS, Checks
from gsmodels.fitted.formula_curves import Curves
from gsmodels.fitted.formula_files import rounded
from gsmodels.fitted.formula_library import DEPTH_COLUMNS
from gsmodels.fitted.model import Signature
from gsmodels.stats.transforms import central_range
from gsmodels.text.messages import a_few

_RANKS = tuple("0123456789")  # a numeric covariate may be given as `Stage III`
_UNKNOWN_UNITS = {
    "log": "Logged values. The base of the logarithm (most often 2) and the normalisation were not recorded: "
    "use those of the same data.",
    "tpm": "TPM, FPKM or other normalised values, not logged. Which of them was not recorded: use those of "
    "the same data. The formula takes log2(1 + value).",
    "counts": "Raw counts, not logged. The formula divides them by the library size, and takes log2(1 + x).",
    "zscore": "Z-scores, against the same reference as in that data.",
}


def needs(signature: Signature) -> dict[str, str]:
    """What a patient's values must be like, by heading. What isn't known is said to be unknown."""
    formula, origin = signature.formula, signature.formula.origin
    patients = f"{origin.patients:,} patients" if origin.patients else "patients"
    patients = f"the {patients} of {origin.data}" if origin.data else f"{patients} of an unnamed cohort"
    named = formula.about.get("cancer", "")  # by `fit --cancer`
    own, first = origin.cancer or named, ""
    if signature.recalibrated:
        own, first = origin.cancer, origin.first_cancer or named
    cancer = f"{own[0].upper()}{own[1:]}." if own else "Not recorded."
    if first not in ("", own):
        cancer += f" The genes' weights were fitted for {first}."
    data = f"The model was fitted on {patients}."
    if signature.recalibrated:
        data = f"The model was recalibrated on {patients}. It now needs their platform, not its first one."
    said = {
        "Data": data,
        "Cancer": cancer,
        "Platform": f"{origin.platform}." if origin.platform else "Not recorded: use that of the same data.",
        "Genes": _UNKNOWN_UNITS[signature.schema.profile.scale],
    }
    if EXPRESSION in origin.units:
        said["Genes"] = f"Give {origin.units[EXPRESSION]}."
    numeric = formula.covariates.query("level == ''")["covariate"].tolist()
    units = [f"{name} is in {origin.units[name]}." for name in numeric if name in origin.units]
    if unknown := [name for name in numeric if name not in origin.units]:
        units.append(f"Not recorded for {a_few(unknown, 10)}: use those of the same data.")
    optional = {"Units": units, "Caution": formula.notes}
    return said | {heading: " ".join(sentences) for heading, sentences in optional.items() if sentences}


def unlogged(formula: Formula, logged: Floats) -> Floats:
    """Values on the scale that the formula takes. Counts are at the training patients' depth."""
    if formula.scale in LINEAR:
        return np.asarray(np.maximum(np.exp2(logged) - 1, 0))
    return np.sinh(logged) if formula.scale == "zscore" else logged


def _usual_values(formula: Formula) -> Floats:
    """`[2, genes]`, on the scale that is typed in. Ranked values have no usual size."""
    ends = unlogged(formula, np.array(central_range(formula.column("low"), formula.column("high"))))
    ends = np.where(np.abs(ends) < 100, ends.round(1), ends.round())
    return np.full(ends.shape, np.nan) if "rank_value" in formula.table else ends


def _listed(values: Floats) -> list[Any]:
    """For JSON: eight digits, and null for what is not finite."""
    if values.ndim > 1:
        return [_listed(row) for row in values]
    return [float(f"{value:.8g}") if np.isfinite(value) else None for value in values.tolist()]


def _checks_data(checks: Checks) -> dict[str, Any]:
    tables = {name: checks.table[name].to_numpy() for name in CHECK_COLUMNS}
    tables |= {"loadings": checks.loadings, "directions": checks.directions}
    listed = {name: _listed(values) for name, values in tables.items()}
    return {"genes": checks.columns.tolist(), **listed, **checks.limits}


def script_data(signature: Signature, curves: Curves, example: Patients) -> dict[str, Any]:
    formula, origin = signature.formula, signature.formula.origin
    logging = [name for name in LOG_COLUMNS | DEPTH_COLUMNS if name in formula.table]
    names = "center", "low", "high", "training_mean", "training_sd", *logging
    columns = {name: formula.column(name) for name in names} | {"example": example.expression[0]}
    ends = "least", "most", "usual_low", "usual_high"
    columns |= dict(zip(ends, (*formula.limits, *_usual_values(formula)), strict=True))
    covariates = rounded(formula.covariates).astype(object).where(formula.covariates.notna(), None)
    return {
        "scale": formula.scale,
        "genes": signature.schema.genes.tolist(),
        "columns": {name: _listed(values) for name, values in columns.items()},
        "coefficients": _listed(formula.coefficients),
        "covariates": [
            {"name": name, "rows": rows.to_dict("records"), "example": example.covariates[name].tolist()[0]}
            | {"usual": origin.usual.get(str(name), [None, None]), "unit": origin.units.get(str(name))}
            | {"spellings": spelling_patterns(tuple(filter(None, rows["level"])) or _RANKS)}
            for name, rows in covariates.groupby("covariate", sort=False)
        ],
        "strataColumn": formula.strata_column,
        "strata": list(formula.strata),
        "strataSpellings": spelling_patterns(tuple(formula.strata)),
        "exampleStratum": example.stratum_indices(formula.strata).item(),
        "intercepts": _listed(formula.intercepts),
        "cuts": _listed(curves.cuts),
        "times": _listed(curves.times),
        "hazard": _listed(curves.hazard),
        "followedUntil": [origin.followed.get(name, formula.follow_up) for name in formula.strata or ("",)],
        "shownTimes": _listed(np.array(formula.default_times)),
        "timeUnit": formula.time_unit,
        "mostOutliers": int(np.count_nonzero(formula.weights)) // GENES_PER_OUTLIER,
        "checks": formula.checks and _checks_data(formula.checks),
        "library": formula.library if formula.library is None else formula.library.to_dict("list"),
        "fewestLibraryGenes": float(signature.schema.library.get("fewest", 0)),
    }
