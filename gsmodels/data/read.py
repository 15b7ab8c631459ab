"""From files to a cohort."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gsmodels.data.cohort import Cohort, Patients
from gsmodels.data.schema import InputSchema


def _frame(path: Path) -> pd.DataFrame:
    if path.suffix == ".parquet":
        return pd.read_parquet(path)
    return pd.read_csv(path, sep="\t" if ".tsv" in path.suffixes else ",", index_col=0)


def _patients(
    values: pd.DataFrame, table: pd.DataFrame, covariates: Any, strata: str | None
) -> dict[str, Any]:
    rows = table.reindex(values.index).reset_index(drop=True)
    chosen = rows[list(covariates)]
    return {
        "samples": values.index.to_numpy(dtype=object),
        "genes": values.columns.to_numpy(dtype=object),
        "expression": np.ascontiguousarray(values, dtype=np.float32),
        "covariates": chosen.astype(dict.fromkeys(chosen.select_dtypes("number"), float)),
        "strata": rows[strata].astype(str) if strata else None,
    }


def read_cohort(
    expression: Path | None = None,
    clinical: Path | None = None,
    *,
    dataset: str | None = None,
    covariates: tuple[str, ...] = (),
    strata: str | None = None,
    **options: Any,
) -> Cohort:
    if expression is None or clinical is None:
        from sksurv.datasets import load_breast_cancer

        table, outcome = load_breast_cancer()
        table = table.assign(time=outcome["t.tdm"], event=outcome["e.tdm"]).rename(index=str)
        values = table.filter(regex="^X")
    else:
        values, table = _frame(Path(expression)), _frame(Path(clinical))
    if values.columns.isin(table.index).any():
        values = values.T
    values = values[values.index.isin(table.index)].sort_index().sort_index(axis=1)
    rows = table.loc[values.index]
    return Cohort(
        **_patients(values, table, covariates, strata),
        scale="zscore" if values.to_numpy().min() < 0 else "log",
        time=rows["time"].to_numpy(dtype=float),
        event=rows["event"].to_numpy(dtype=bool),
        notes=(f"{len(rows)} patients, {rows['event'].sum()} events, {values.shape[1]} genes.",),
        flow=(("Samples read", len(rows)),),
    )


def read_cohort_for(schema: InputSchema, **source: Any) -> Cohort:
    source |= {"covariates": tuple(schema.covariates), "strata": schema.strata_column}
    return schema.conform(read_cohort(**source))


def read_patients(
    schema: InputSchema, expression: Path, clinical: Path | None = None, **options: Any
) -> Patients:
    values = _frame(Path(expression))
    if values.index.isin(schema.genes).any():
        values = values.T
    table = _frame(Path(clinical)) if clinical else pd.DataFrame()
    found = _patients(values, table, schema.covariates, schema.strata_column)
    return schema.conform(Patients(**found, scale=schema.scale))
