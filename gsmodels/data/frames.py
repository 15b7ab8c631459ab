"""`X` and `y` as scikit-learn passes them: arrays, data frames and AnnData objects."""

from collections.abc import Hashable, Sequence
from typing import Any, Protocol, runtime_checkable

import numpy as np
import pandas as pd

from gsmodels.arrays import Bools, Floats
from gsmodels.data.dates import check_not_dates
from gsmodels.errors import InputError
from gsmodels.text.cells import as_text, missing_among
from gsmodels.text.messages import a_few


@runtime_checkable
class _Lazy(Protocol):
    """A Dask array, whose blocks may be sparse."""

    def compute(self) -> Any: ...


@runtime_checkable
class _OnDisk(Protocol):
    """The sparse matrix of an AnnData that is backed by its file."""

    def to_memory(self) -> Any: ...


@runtime_checkable
class _Sparse(Protocol):
    def astype(self, dtype: type) -> "_Sparse": ...

    def toarray(self) -> Floats: ...


def _in_memory(matrix: Any) -> Any:
    if isinstance(matrix, _Lazy):
        return matrix.compute()
    return matrix.to_memory() if isinstance(matrix, _OnDisk) else matrix


def float_matrix(matrix: Any) -> Floats:
    """An AnnData's `X` as a float32 array, whether it is dense or sparse, in memory, on disk or lazy."""
    matrix = _in_memory(matrix)
    if isinstance(matrix, _Sparse):
        matrix = matrix.astype(np.float32).toarray()
    try:
        return np.asarray(matrix, dtype=np.float32)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"The AnnData's X, of the type {type(matrix).__name__}, cannot be read as numbers. "
            "Give it as a NumPy array or a SciPy sparse matrix."
        ) from error


def as_frame(X: Any, clinical: Sequence[Hashable] = ()) -> pd.DataFrame:
    """`X` with a row for each patient. An AnnData's `obs` gives any `clinical` columns."""
    if isinstance(X, pd.DataFrame):
        frame = X
    elif hasattr(X, "obs") and hasattr(X, "to_df"):
        genes = pd.DataFrame(float_matrix(X.X), X.obs_names, X.var_names)
        frame = genes.assign(**{str(n): X.obs[n].array for n in clinical if n in X.obs and n not in genes})
    else:
        X = _in_memory(X)
        values = X.toarray() if isinstance(X, _Sparse) else np.asarray(X)
        if values.ndim != 2:
            raise InputError(
                f"X needs patients in rows and genes in columns, but has the shape {values.shape}. "
                "Reshape your data; one patient is X[[i]], or X.iloc[[i]] in a DataFrame."
            )
        frame = pd.DataFrame(values)
    for size, noun in zip(frame.shape, ("sample", "feature"), strict=True):
        if not size:
            raise InputError(f"X has 0 {noun}(s) (shape={frame.shape}) while a minimum of 1 is required.")
    return frame


def has_names(columns: pd.Index) -> bool:
    """False for 0, 1, 2, ..., which are positions, though most are also Entrez ids."""
    return not (pd.api.types.is_integer_dtype(columns) and set(columns) == set(range(len(columns))))


def gene_values(genes: pd.DataFrame) -> Floats:
    """The frame as a float32 array, whatever types its numbers are held in."""
    if any(dtype.kind == "c" for dtype in set(genes.dtypes)):
        raise InputError("Complex data not supported. X needs real expression values.")
    others = genes.select_dtypes(exclude=["number", "bool"])
    if text := [name for name, column in others.items() if not _holds_numbers(column)]:
        raise InputError(f"The columns {a_few(text)} are not numbers. Drop them, or name them as covariates.")
    if others.size:
        genes = genes.apply(pd.to_numeric)
    with np.errstate(over="ignore"):
        values: Floats = genes.to_numpy(np.float32, na_value=np.nan)
    if not values.size or np.isinf(values).any():
        raise InputError("X needs genes, and no infinite value. Use NaN for a missing one.")
    return values


def _holds_numbers(column: pd.Series) -> bool:
    kinds = ("floating", "integer", "mixed-integer-float", "decimal", "boolean", "empty")
    return pd.api.types.infer_dtype(column) in kinds


def _text(column: pd.Series) -> pd.Series:
    texts = column.astype(object).map(as_text, na_action="ignore")
    return texts.where(column.notna() & ~texts.isin(missing_among(texts.dropna())), np.nan)


def _covariate(column: pd.Series) -> pd.Series:
    """Numbers if all that isn't missing is a number, and otherwise text."""
    if not _holds_numbers(column):
        texts = _text(column)
        if not _holds_numbers(column := column.where(texts.notna())) or texts.isna().all():
            return texts
    return pd.to_numeric(column).astype(float)


def clinical_from(frame: pd.DataFrame, covariates: Sequence[str], strata: str | None) -> dict[str, Any]:
    """The `covariates` and `strata` of `Patients`, from these columns of `frame`."""
    names = [*covariates, *([strata] if strata else [])]
    if absent := [name for name in names if name not in frame]:
        raise InputError(f"X has no column {a_few(absent)}. Pass a DataFrame with the covariates and strata.")
    columns = {name: frame[name].reset_index(drop=True) for name in names}
    labels = _text(columns[strata]) if strata else None
    if labels is not None and labels.isna().any():
        raise InputError(f"Some patients have no {strata}. Fill it in, or leave them out.")
    typed = {name: _covariate(columns[name]) for name in covariates}
    return {"covariates": pd.DataFrame(typed), "strata": labels}


def outcomes_from(y: Any, patients: int) -> tuple[Floats, Bools]:
    """Time and event from scikit-survival's structured array, whose fields are the event, then the time."""
    if y is None:
        raise InputError("A survival model requires y to be passed, but the target y is None.")
    y = np.asarray(y)
    fields = list(y.dtype.names or [])
    if len(fields) != 2 or y[fields[0]].dtype != bool or y.shape != (patients,):
        raise InputError(
            "y must be a structured array with a boolean event and then a time for each row of X, as from "
            "sksurv.util.Surv.from_arrays(event, time)."
        )
    check_not_dates("The time in y", y[fields[1]].astype(str).tolist())
    time = y[fields[1]].astype(np.float64)
    if not (np.isfinite(time) & (time >= 0)).all():
        raise InputError("The times in y must be finite and 0 or more.")
    return time, y[fields[0]]
