"""What `Patients` and a `Cohort` are given, as the arrays that the rest of the package trusts."""

from typing import Any
from weakref import WeakValueDictionary

import numpy as np
import pandas as pd

from gsmodels.arrays import Bools, Floats, Names
from gsmodels.errors import InputError
from gsmodels.text.cells import as_text
from gsmodels.text.messages import a_few

# A changed copy of a cohort shares most of its arrays, and the large ones need no second look.
_CHECKED: WeakValueDictionary[int, Any] = WeakValueDictionary()


def _check_length(name: str, values: Any, count: int) -> None:
    if np.shape(values) != (count,):
        raise InputError(
            f"`{name}` needs one value for each of {count:,} samples; it has {np.shape(values)}."
        )


def labels(name: str, given: Any, count: int | None = None) -> Names:
    """Text, with no label missing."""
    values = np.asarray(given, dtype=object)
    if values.ndim != 1:
        raise InputError(f"`{name}` must be a list of names.")
    _check_length(name, values, len(values) if count is None else count)
    if pd.api.types.infer_dtype(values, skipna=False) in ("string", "empty"):
        return values
    if pd.isna(values).any():
        raise InputError(f"`{name}` is missing at position {pd.isna(values).argmax()}. Fill it in.")
    return np.array([as_text(value) for value in values], dtype=object)


def gene_names(given: Any) -> Names:
    if _CHECKED.get(id(given)) is given:
        return np.asarray(given)
    genes = labels("genes", given)
    if not (index := pd.Index(genes)).is_unique:
        raise InputError(f"`genes` has {a_few(index[index.duplicated()])} twice. Keep one of each.")
    return _CHECKED.setdefault(id(genes), genes)  # type: ignore[no-any-return]


def _numbers(name: str, given: Any, dtype: type) -> Floats:
    try:
        with np.errstate(over="ignore"):
            return np.asarray(given, dtype=dtype)
    except (TypeError, ValueError) as error:
        raise InputError(f"`{name}` must hold numbers ({error}).") from error


def expression(given: Any, samples: Names, genes: Names) -> Floats:
    if isinstance(given, pd.DataFrame) and set(given.columns) == set(genes):
        given = (given.loc[samples] if set(given.index) == set(samples) else given)[genes]
    values = _numbers("expression", given, np.float32)
    if values.shape != (len(samples), len(genes)):
        raise InputError(
            f"`expression` needs a row for each of {len(samples):,} samples and a column for each of "
            f"{len(genes):,} genes; it has the shape {values.shape}."
        )
    if _CHECKED.get(id(values)) is not values and values.size:
        if np.isinf([end.reduce(values, axis=None) for end in (np.fmin, np.fmax)]).any():
            raise InputError("`expression` has an infinite value. Use NaN for a missing one.")
        _CHECKED[id(values)] = values
    return values


def _in_order(table: Any, samples: Names) -> Any:
    """A table that is indexed by these samples is matched by name; any other by position."""
    if table.index.dtype == object and table.index.is_unique and set(table.index) == set(samples):
        table = table.loc[samples]
    return table if table.index.equals(pd.RangeIndex(len(table))) else table.reset_index(drop=True)


def one_each(name: str, given: Any, samples: Names) -> Any:
    _check_length(name, given, len(samples))
    return _in_order(given, samples) if isinstance(given, pd.Series) else given


def covariates(given: Any, samples: Names) -> pd.DataFrame:
    table = given if isinstance(given, pd.DataFrame) else pd.DataFrame(given)
    if table.columns.empty:
        return pd.DataFrame(index=range(len(samples)))
    _check_length("covariates", table.index, len(samples))
    table = _in_order(
        table if table.columns.inferred_type == "string" else table.rename(columns=str), samples
    )
    for name, column in table.select_dtypes(exclude=["float64", "object"]).items():
        if pd.api.types.is_numeric_dtype(column):
            typed = column.to_numpy(float, na_value=np.nan)
        else:
            typed = column.astype(object).map(as_text, na_action="ignore").where(column.notna(), np.nan)
        table = table.assign(**{str(name): typed})
    if np.isinf(table.select_dtypes("number").to_numpy()).any():
        raise InputError("`covariates` has an infinite value. Use NaN for a missing one.")
    return table


def strata(given: Any, samples: Names) -> pd.Series:
    column = pd.Series(one_each("strata", given, samples))
    name = "stratum" if column.name is None else column.name
    if (missing := column.isna().to_numpy()).any():
        raise InputError(
            f"{a_few([name])} is missing for {a_few(samples[missing])}, and the model needs each sample's "
            "stratum. Fill it in, or leave those samples out."
        )
    return pd.Series(labels("strata", column), name=name, dtype=object)


def times(given: Any) -> Floats:
    """The times at which to give survival: one, or several."""
    values = _numbers("times", given, np.float64).ravel()
    if not (np.isfinite(values) & (values >= 0)).all():
        raise InputError(f"`times` must be numbers of 0 or more; got {a_few(values)}.")
    return values


def follow_up(time: Any, event: Any, samples: Names) -> tuple[Floats, Bools]:
    if np.asarray(time).dtype.kind in "mM":
        raise InputError("`time` holds dates or durations. Give the follow-up as a number, such as of days.")
    times = _numbers("time", one_each("time", time, samples), np.float64)
    if (bad := ~(np.isfinite(times) & (times >= 0))).any():
        raise InputError(f"`time` must be a number of 0 or more, and is not for {a_few(samples[bad])}.")
    events = np.asarray(one_each("event", event, samples))
    if events.dtype != bool and (bad := ~pd.Series(events).isin([0, 1]).to_numpy()).any():
        raise InputError(
            f"`event` must be True or 1 for an event, and False or 0 for censoring; it has "
            f"{a_few(pd.unique(events[bad]))}."
        )
    return times, events.astype(bool, copy=False)
