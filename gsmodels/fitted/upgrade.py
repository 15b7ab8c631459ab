"""Giving a model from a format 1 folder the checks that its stored tables can support. Its risks stay."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from gsmodels.arrays import Floats, Names
from gsmodels.calibration.curves import FEWEST_IN_STRATUM, PRIOR_EVENTS
from gsmodels.fitted.assembly import ModelParts
from gsmodels.overlap.known_patients import BITS, FEWEST_FOR_RANDOM_PAIRS, KnownPatients, draw_comparisons
from gsmodels.overlap.records import Record
from gsmodels.preprocessing.distribution import (
    chance_ratio,
    factor_tables,
    platform_directions,
    platform_tables,
)
from gsmodels.stats.distances import residuals

_MOST_GENES = 30  # with more, the comparisons cover too few of the pairs
_FEWEST_PATIENTS = 100
_FACTORS = 5
_HEAVY_TAILS = 1.3


def _correlations(genes: Names, centre: Floats, deviation: Floats, known: KnownPatients) -> Floats | None:
    """The correlations of a panel's genes, which format 1 kept only within its patient hashes.

    A comparison's threshold is the mean difference of two genes, plus a known multiple of that difference's
    deviation. With the genes' own means and deviations, that gives their correlation, with some noise.
    """
    indices = pd.Index(genes).get_indexer(known.genes)
    distinct = len(set(known.genes))
    if distinct < FEWEST_FOR_RANDOM_PAIRS or (indices < 0).any():
        return None
    drawn, offsets = draw_comparisons(distinct)
    if not np.array_equal(pd.factorize(drawn)[0], pd.factorize(indices)[0]):
        return None
    first, second = indices[:BITS], indices[BITS:]
    spread = (np.array(known.thresholds) - centre[first] + centre[second]) / offsets
    one, other = deviation[first], deviation[second]
    estimates = np.clip((one**2 + other**2 - spread**2) / (2 * one * other), -0.95, 0.95)
    weights, totals = np.zeros((2, len(genes), len(genes)))
    for pair in (first, second), (second, first):
        np.add.at(weights, pair, offsets**2)
        np.add.at(totals, pair, offsets**2 * estimates)
    trust, shared = weights / (weights + 0.1), np.zeros_like(weights)
    for _ in range(100):  # a low-rank fit, which fills in the pairs that are noisy or were never compared
        values, vectors = np.linalg.eigh(totals / (weights + 0.1) + (1 - trust) * shared)
        loadings = vectors[:, -_FACTORS:] * np.sqrt(np.maximum(values[-_FACTORS:], 0))
        loadings /= np.maximum(np.linalg.norm(loadings, axis=1, keepdims=True) / 0.88, 1)
        shared = loadings @ loadings.T
    np.fill_diagonal(shared, 1)
    return shared


def _panel_tables(parts: ModelParts, genes: Names, known: KnownPatients) -> dict[str, Any]:
    """A check of a panel's correlations, learnt on normal samples that have them."""
    tables = parts.genes
    if len(genes) > _MOST_GENES or len(known.profiles) < _FEWEST_PATIENTS or "rank_reference" in tables:
        return {}
    if parts.scale not in ("log", "tpm") or not tables["precision"].all():
        return {}  # the hashes were not of the values that the model reads
    centre, deviation = tables["centre"], 1 / tables["precision"]
    if (correlations := _correlations(genes, centre, deviation, known)) is None:
        return {}
    normal = np.random.default_rng(0).standard_normal((2000, len(genes))) @ np.linalg.cholesky(correlations).T
    sample = (centre + deviation * normal).astype(np.float32)
    own = factor_tables(sample, 0.15)
    left, distances, _ = residuals(np, sample, own)
    own |= platform_tables(own, left @ platform_directions(own), _HEAVY_TAILS)
    # The old check's limit tells how heavy the tails of real patients' distances are.
    limit = max(chance_ratio(len(genes)) * _HEAVY_TAILS, float(tables["most_strange"]) * 0.62)
    own |= {
        "columns": np.arange(len(genes)),
        "expected": distances.mean(axis=0),
        "fewest": 0,
        "limit": limit,
    }
    return {f"own_{name}": table for name, table in own.items()}


def _follow_up(calibration: dict[str, Any], knots: Floats) -> Floats:
    """Each stratum's follow-up, or -1 where it had too few patients to calibrate.

    Between events, the baseline hazard rises only by the prior's share, which falls with the patients.
    """
    rise = np.diff(calibration["baseline"], axis=1) / (np.diff(knots) / knots[-1])
    patients = PRIOR_EVENTS / np.maximum(rise.min(axis=1), 1e-12)
    # A large stratum may have an event between every two knots, but then its baseline is well known.
    small = (patients < FEWEST_IN_STRATUM) & (calibration["baseline_variance"][:, -1] > 1 / FEWEST_IN_STRATUM)
    return np.where(small, -1, calibration["follow_up"])


def upgraded(parts: ModelParts, genes: Names, knots: Floats, known: Sequence[Record]) -> ModelParts:
    """The parts of a format 1 model, with a check of a panel's correlations, and of a stratum's size."""
    panel = _panel_tables(parts, genes, known[-1]) if known and isinstance(known[-1], KnownPatients) else {}
    calibration = parts.calibration
    if len(calibration["follow_up"]) > 1:
        calibration = calibration | {"follow_up": _follow_up(calibration, knots)}
    return replace(parts, genes=parts.genes | panel, calibration=calibration)
