"""From a cohort's values to a model's inputs, learnt on training patients alone."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from gsmodels.arrays import Floats
from gsmodels.data.cohort import Patients, Scale
from gsmodels.data.scales import batches, moments, spread_rows
from gsmodels.errors import InputError
from gsmodels.stats.transforms import covariate_features, gene_features, log_expression, outlier_bounds

_SAMPLE_ROWS = 1000  # enough for each gene's quantiles and moments
_shared: dict[Patients, dict[tuple[bool, float, bool], GeneFeatures]] = {}


@contextmanager
def sharing_features(patients: Patients) -> Iterator[None]:
    """Within it, the models that are fitted to these patients learn each kind of features once."""
    _shared[patients] = {}
    try:
        yield
    finally:
        del _shared[patients]


def rank_tables(logged: Floats) -> dict[str, Floats]:
    """Each gene's mean, in float32 and without ties, so that every array library sorts them alike."""
    means = moments(logged)[0]
    order = np.argsort(means, kind="stable")
    distinct = np.empty(len(means), dtype=np.float32)
    distinct[order] = means[order] + 4e-6 * np.arange(len(means))
    return {"rank_reference": distinct}


def _library_tables(counts: Floats) -> dict[str, Floats]:
    """Weights that estimate library size from the steadiest of the genes that a sample has."""
    totals = np.maximum(np.nansum(counts, axis=1, keepdims=True), 1)
    mean, deviation = moments(counts * (np.median(totals) / totals))
    return {"library_counts": mean, "library_weights": mean / (deviation**2 + 0.04 * mean**2 + mean + 1)}


@dataclass(frozen=True, eq=False)
class GeneFeatures:
    """How expression becomes centred features whose mean variance is 1.

    Attributes:
        tables: float32 `[genes]` arrays for `gene_features`. A dropped gene has a `gain` of 0.
        spread: each feature's standard deviation in training.

    Example:
        >>> cohort = gsmodels.simulate(50, 10).cohort
        >>> round(float(GeneFeatures.learn(cohort).transform(cohort.expression).var(axis=0).mean()), 3)
        1.0
    """

    scale: Scale
    tables: dict[str, Floats]
    spread: Floats

    @classmethod
    def learn(
        cls, patients: Patients, *, standardize: bool = False, max_zero_share: float = 1.0, rank: bool = False
    ) -> GeneFeatures:
        """Genes keep their relative variances, which carry information, unless `standardize` is set.

        Constant genes are dropped, and so are those with more than `max_zero_share` zeros.
        """
        learnt, kind = _shared.get(patients, {}), (standardize, max_zero_share, rank)
        if kind not in learnt:
            learnt[kind] = cls._learn(patients, *kind)
        return learnt[kind]

    @classmethod
    def _learn(cls, patients: Patients, standardize: bool, max_zero_share: float, rank: bool) -> GeneFeatures:
        values = spread_rows(patients.expression, _SAMPLE_ROWS)
        raw_counts = patients.scale == "counts" and patients.library_sizes is None
        tables = _library_tables(values) if raw_counts else {}
        logged = log_expression(np, values, patients.scale, tables)
        if rank:
            tables = rank_tables(logged)
            logged = log_expression(np, values, patients.scale, tables)
        parts = []
        for block in (logged[:, columns] for columns in batches(logged.T)):
            low, high = outlier_bounds(block)
            parts.append((low, high, *moments(np.clip(block, low, high))))
        low, high, centre, spread = np.concatenate(parts, axis=1)
        usable = high > low
        if max_zero_share < 1:
            usable &= (patients.expression == 0).mean(axis=0) <= max_zero_share
        if not usable.any():
            raise InputError("No gene varies between the training patients. Check the expression file.")
        divisor = np.where(usable, spread, 1) if standardize else np.sqrt(np.mean(spread[usable] ** 2))
        tables |= {"low": low, "high": high, "centre": centre, "gain": usable / divisor}
        tables = {name: table.astype(np.float32) for name, table in tables.items()}
        return cls(patients.scale, tables, spread * tables["gain"])

    def transform(self, expression: Floats) -> Floats:
        """float32 features, `[samples, genes]`."""
        features = np.empty(expression.shape, dtype=np.float32)
        for rows in batches(expression):
            features[rows] = gene_features(np, expression[rows], self.scale, self.tables)
        return features


def _plausible_range(column: pd.Series) -> list[float]:
    """A little beyond the training range, and the further the fewer patients showed it.

    A zero or a negative value where there was none is a code, like -9.
    """
    lowest, highest = float(column.min()), float(column.max())
    margin = (highest - lowest) * (0.1 + 4 / column.count())
    return [lowest - margin if lowest < 0 else max(lowest - margin, lowest / 2), highest + margin]


@dataclass(frozen=True)
class CovariateEncoder:
    """Standardised numbers and centred category indicators. `specs` is plain JSON, one entry a covariate."""

    specs: dict[str, dict[str, Any]]

    @classmethod
    def learn(cls, covariates: pd.DataFrame) -> CovariateEncoder:
        specs: dict[str, dict[str, Any]] = {}
        for name, column in covariates.items():
            if not pd.api.types.is_numeric_dtype(column):
                shares = column.value_counts(normalize=True).sort_index()
                specs[str(name)] = {"levels": shares.index.tolist(), "shares": shares.tolist()}
                continue
            values = column.to_numpy(np.float64)[:, None]
            low, high = outlier_bounds(values)
            if low[0] == high[0] and column.notna().any():  # a rare flag is no outlier
                low, high = np.nanmin(values, axis=0), np.nanmax(values, axis=0)
            centre, spread = moments(np.clip(values, low, high))
            gain = 1 / spread.item() if high[0] > low[0] else 0.0
            specs[str(name)] = {"low": low.item(), "high": high.item(), "centre": centre.item(), "gain": gain}
            if gain:
                specs[str(name)]["limits"] = _plausible_range(column)
        return cls(specs)

    @property
    def width(self) -> int:
        return sum(len(spec.get("levels", [None])) for spec in self.specs.values())

    def columns(self, covariates: pd.DataFrame) -> dict[str, Any]:
        """Each covariate as `covariate_features` takes it. An unseen category counts as missing."""
        return {
            name: pd.Index(spec["levels"]).get_indexer(covariates[name]).astype(np.int32)
            if "levels" in spec
            else covariates[name].to_numpy(np.float32)
            for name, spec in self.specs.items()
        }

    def transform(self, covariates: pd.DataFrame) -> Floats:
        """float32 features, `[samples, width]`."""
        parts = [covariate_features(np, v, self.specs[name]) for name, v in self.columns(covariates).items()]
        return np.hstack([np.empty((len(covariates), 0)), *parts], dtype=np.float32)
