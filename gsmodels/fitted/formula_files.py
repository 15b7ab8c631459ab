"""A signature as plain tables: one file of genes and coefficients, or the folder around it."""

from __future__ import annotations

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gsmodels import __version__
from gsmodels.data.origin import Origin
from gsmodels.errors import InputError
from gsmodels.fitted.formula import COVARIATE_COLUMNS, MOMENTS, Formula
from gsmodels.fitted.formula_checks import CHECK_COLUMNS, DIRECTION, FACTOR, Checks
from gsmodels.fitted.formula_curves import Curves
from gsmodels.output import write_csv
from gsmodels.readers.formats.tables import Table, load_table
from gsmodels.readers.signature_table import load_signature_table, numbers, parse_signature
from gsmodels.text.messages import quoted

GENES, COVARIATES, BY_STRATUM = "signature.csv", "covariates.csv", "stratum_coefficients.csv"
GROUPS, BASELINE, ABOUT = "risk_groups.csv", "baseline_survival.csv", "about.csv"
CHECKS, LIBRARY, COHORTS = "checks.csv", "library_genes.csv", "other_cohorts.csv"
EVERYONE = "all"  # the one stratum of a signature without strata
_CUTS = ["intermediate_above", "high_above"]
_DIGITS = 8


def rounded(table: pd.DataFrame) -> pd.DataFrame:
    """The table's numbers with as many digits as a model's weights have."""
    floats = table.select_dtypes(float).map(lambda value: float(f"{value:.{_DIGITS}g}"))
    return table.assign(**floats)


def _tables(formula: Formula, curves: Curves) -> dict[str, pd.DataFrame]:
    """The tables of a signature with curves, by file name."""
    strata = formula.strata or (EVERYONE,)
    about = {
        "gsmodels_version": __version__,
        **formula.about,
        "cautions": " ".join(formula.notes),
        "origin": json.dumps(vars(formula.origin), ensure_ascii=False),
        "input_scale": formula.scale,
        "time_unit": formula.time_unit or "",
        "times": " ".join(f"{time:.10g}" for time in formula.default_times),
        "long_follow_up": formula.follow_up,
        "covariates": formula.covariates["covariate"].nunique(),
        "strata_column": formula.strata_column or "",
        "coefficients_by_stratum": formula.by_stratum is not None,
        "library_genes": formula.library is not None,
        "other_cohorts": formula.cohorts is not None,
        "checked_genes": 0 if formula.checks is None else len(formula.checks.columns),
        **({} if formula.checks is None else formula.checks.limits),
    }
    values = [float(f"{value:.6g}") if isinstance(value, float) else value for value in about.values()]
    survival = pd.DataFrame(np.exp(-curves.hazard), pd.Index(strata, name="stratum"), curves.times)
    tables = {
        GENES: formula.table.assign(input_scale=formula.scale),
        GROUPS: pd.DataFrame({"stratum": strata, "intercept": formula.intercepts}).join(
            pd.DataFrame(curves.cuts, columns=_CUTS)
        ),
        BASELINE: survival.rename_axis(columns="time").stack().dropna().reset_index(name="survival"),
        ABOUT: pd.DataFrame({"item": list(about), "value": pd.Series(values, dtype=object)}),
    }
    if formula.checks is not None and len(columns := formula.checks.columns):
        tables[CHECKS] = formula.checks.table.set_axis(
            pd.Index(formula.table["gene"].iloc[columns], name="gene")
        ).reset_index()
    if formula.library is not None:
        tables[LIBRARY] = formula.library
    if formula.cohorts is not None:
        tables[COHORTS] = formula.cohorts
    if len(formula.covariates):
        tables[COVARIATES] = formula.covariates
    if formula.by_stratum is not None:
        wide = pd.DataFrame(formula.by_stratum, survival.index, formula.table["gene"])
        tables[BY_STRATUM] = wide.stack().reset_index(name="coefficient")
    return {name: rounded(table) for name, table in tables.items()}


def write_tables(formula: Formula, curves: Curves, folder: Path) -> None:
    for name, table in _tables(formula, curves).items():
        write_csv(table, folder / name)


def _load(path: Path) -> Table:
    if not path.is_file():
        raise InputError(
            f"{path} is missing. Restore it, or give {path.with_name(GENES)} for the genes alone."
        )
    return load_table(path)


def _frame(path: Path, texts: list[str], values: list[str], *, complete: bool = True) -> pd.DataFrame:
    table, purpose = _load(path), "as `gsmodels signature` writes it"
    columns: dict[str, Any] = {name: table.columns[table.require(name, purpose)] for name in texts}
    columns |= {name: numbers(table, table.require(name, purpose), complete=complete) for name in values}
    return pd.DataFrame(columns)


def read_about(folder: Path) -> dict[str, str]:
    """The items of a signature folder's `about.csv`; none if the folder is not one of ours."""
    path = folder / ABOUT
    if not path.is_file() or b"gsmodels_version" not in path.read_bytes():
        return {}
    return dict(_frame(path, ["item", "value"], []).to_numpy().tolist())


def _is_true(about: dict[str, str], item: str) -> bool:
    return about.get(item, "").lower() == "true"


def _wide(path: Path, columns: str, values: str, strata: list[str]) -> pd.DataFrame:
    """A long table with a row for each stratum."""
    long = _frame(
        path, ["stratum", *[columns] * (columns == "gene")], [values, *[columns] * (columns != "gene")]
    )
    if long.duplicated(["stratum", columns]).any() or not set(long["stratum"]) <= set(strata):
        raise InputError(f"{path} repeats a row, or has a stratum that {GROUPS} lacks. Restore the file.")
    return long.pivot(index="stratum", columns=columns, values=values).reindex(strata)


def _read_checks(path: Path, genes: Formula, about: dict[str, str]) -> Checks:
    table = pd.DataFrame(columns=["gene", *CHECK_COLUMNS])
    if int(about["checked_genes"]):
        others = [name for name in _load(path).names if name.startswith((FACTOR, DIRECTION, "shift_weight"))]
        table = _frame(path, ["gene"], [*CHECK_COLUMNS, *others])
    columns = pd.Index(genes.table["gene"]).get_indexer(table.pop("gene"))
    if (columns < 0).any():
        raise InputError(f"{path} has genes that {GENES} lacks. Restore them, or give {GENES} alone.")
    return Checks.stored(columns, table, about)


def _read_folder(folder: Path, genes: Formula, about: dict[str, str]) -> Formula:
    groups = _frame(folder / GROUPS, ["stratum"], ["intercept", *_CUTS])
    strata = groups["stratum"].tolist()
    survival = _wide(folder / BASELINE, "time", "survival", strata)
    if survival.empty or ((survival < 0) | (survival > 1)).any(axis=None):
        raise InputError(f"{folder / BASELINE} must hold survival between 0 and 1. Restore the file.")
    hazard = -np.log(np.maximum(survival.to_numpy(), 1e-300))
    parts: dict[str, Any] = {
        "strata_column": about["strata_column"] or None,
        "strata": tuple(strata) if about["strata_column"] else (),
        "intercepts": groups["intercept"].to_numpy(),
        "curves": Curves(survival.columns.to_numpy(float), hazard, groups[_CUTS].to_numpy()),
        "checks": _read_checks(folder / CHECKS, genes, about),
        "default_times": tuple(map(float, about["times"].split())),
        "time_unit": about["time_unit"] or None,
        "origin": Origin(**json.loads(about.get("origin", "{}"))),
        "notes": tuple(filter(None, [about.get("cautions")])),
        "follow_up": float(about["long_follow_up"]),
    }
    if int(about["covariates"]):
        parts["covariates"] = _frame(
            folder / COVARIATES, COVARIATE_COLUMNS[:2], COVARIATE_COLUMNS[2:], complete=False
        )
    if _is_true(about, "coefficients_by_stratum"):
        parts["by_stratum"] = _wide(folder / BY_STRATUM, "gene", "coefficient", strata)[
            genes.table["gene"]
        ].to_numpy()
    return replace(genes, **parts)


def read_formula(path: Path) -> tuple[Formula, tuple[Path, ...]]:
    """A signature file, or the whole folder that `gsmodels signature` wrote; and the files that were read."""
    folder, file = (path, path / GENES) if path.is_dir() else (path.parent, path)
    about = read_about(folder) if file.name == GENES else {}
    library = _frame(folder / LIBRARY, ["gene"], ["root"]) if _is_true(about, "library_genes") else None
    cohorts = (
        _frame(folder / COHORTS, ["gene"], ["cohort", *MOMENTS]) if _is_true(about, "other_cohorts") else None
    )
    formula = Formula(
        about=about, library=library, cohorts=cohorts, **parse_signature(load_signature_table(file))
    )
    if not path.is_dir():
        if about.get("strata_column") or about.get("covariates", "0") != "0":
            note = f"{file} has the genes' terms alone. For the covariates and strata too, give {folder}."
            formula = replace(formula, notes=(*formula.notes, note))
        return formula, (file,)
    if not about:
        raise InputError(f"{folder} has no {ABOUT} from `gsmodels signature`. Give the file {file} instead.")
    names = GENES, COVARIATES, BY_STRATUM, GROUPS, BASELINE, ABOUT, CHECKS, LIBRARY, COHORTS
    files = tuple(folder / name for name in names if (folder / name).is_file())
    try:
        return _read_folder(folder, formula, about), files
    except InputError:
        raise
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{folder} is not as `gsmodels signature` wrote it ({quoted(error)}). Write it again."
        ) from error
