"""From expression values and covariates to a model's features, given the tables learnt in training.

Each function takes its array library as `xp`, so that NumPy in training and `keras.ops` in a fitted model run
the same lines.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gsmodels.arrays import Floats

_TAIL = 0.02


def as_indices(xp: Any, table: Any) -> Any:
    """A layer keeps even its indices as float32."""
    return table.astype("int32") if xp is np else xp.cast(table, "int32")


def _by_rank(xp: Any, values: Any, reference: Any) -> Any:
    """Give the genes that a sample has their typical training values, in the sample's own order."""
    missing = xp.isnan(values)
    # Equal values, such as zeros, keep their typical order.
    typical_order = xp.argsort(reference)
    presorted = xp.take(xp.where(missing, np.inf, values), typical_order, axis=1)
    order = xp.argsort(presorted, axis=1, **({"kind": "stable"} if xp is np else {}))
    ranks = xp.argsort(xp.take(typical_order, order), axis=1)
    available = xp.sort(xp.where(missing, np.inf, reference), axis=1)
    return xp.where(missing, np.nan, xp.take_along_axis(available, ranks, axis=1))


def log_expression(xp: Any, values: Any, scale: str, tables: Mapping[str, Any]) -> Any:
    """Bring values to a log-like scale. Counts are first divided by their library size, if not done yet."""
    if "rank_reference" in tables:
        return _by_rank(xp, values, tables["rank_reference"])
    if "library_weights" in tables:
        missing = xp.isnan(values)
        weights = xp.where(missing, 0.0, tables["library_weights"])
        observed = xp.sum(xp.where(missing, 0.0, values) * weights, axis=1, keepdims=True)
        expected = xp.sum(tables["library_counts"] * weights, axis=1, keepdims=True)
        values = values * (expected / xp.maximum(observed, 1e-20))
    if scale in ("counts", "tpm"):
        return xp.log1p(values) * 1.4426950408889634
    # Published z-scores are often those of unlogged values, with a long upper tail.
    return xp.arcsinh(values) if scale == "zscore" else values


def outlier_bounds(values: Floats) -> tuple[Floats, Floats]:
    """A quarter of the central range beyond its ends: about 3 deviations for a normal variable."""
    ordered = np.sort(np.ascontiguousarray(values.T), axis=1)
    last = np.maximum((~np.isnan(values)).sum(axis=0) - 1, 0)
    tail = np.minimum(np.ceil(_TAIL * last).astype(int), last // 4)
    low, high = (np.nan_to_num(ordered[np.arange(len(ordered)), index]) for index in (tail, last - tail))
    return low - (high - low) / 4, high + (high - low) / 4


def central_range(low: Floats, high: Floats) -> tuple[Floats, Floats]:
    """Undo `outlier_bounds`: the range of the values without the lowest and highest 2%."""
    return low + (high - low) / 6, high - (high - low) / 6


def gene_features(xp: Any, values: Any, scale: str, tables: Mapping[str, Any]) -> Any:
    """Log, clip outliers, centre and scale. A missing value becomes the training mean."""
    logged = log_expression(xp, values, scale, tables)
    clipped = xp.minimum(xp.maximum(logged, tables["low"]), tables["high"])
    return xp.where(xp.isnan(values), 0.0, (clipped - tables["centre"]) * tables["gain"])


def covariate_features(xp: Any, column: Any, spec: Mapping[str, Any]) -> Any:
    """`[samples, width]` features of one covariate: its numbers, or the indices of its categories.

    A missing value (NaN, or index -1) becomes the training mean.
    """
    column = column[:, None]
    if "levels" in spec:
        indicators = xp.where(column == xp.arange(len(spec["levels"])), 1.0, 0.0)
        return xp.where(column < 0, 0.0, indicators - xp.array(spec["shares"]))
    clipped = xp.minimum(xp.maximum(column, spec["low"]), spec["high"])
    return xp.where(xp.isnan(column), 0.0, (clipped - spec["centre"]) * spec["gain"])


def covariate_limits(spec: Mapping[str, Any]) -> tuple[float, float] | None:
    """The range outside which a covariate's value gets no curve; None for a category or a constant."""
    if "levels" in spec or not spec["gain"]:
        return None
    # Format 1 stored only the bounds at which values are clipped, which a long upper tail can pass by far.
    width = spec["high"] - spec["low"]
    lowest = spec["low"] - width / 4 if spec["low"] < 0 else max(spec["low"] - width / 4, 0.0)
    low, high = spec.get("limits", (lowest, spec["high"] + width))
    return low, high
