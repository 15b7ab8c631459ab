"""Bringing a model from a folder of format 1 or 2 up to date. Its risks and curves stay."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from gsmodels.arrays import Floats, Names
from gsmodels.calibration.curves import FEWEST_IN_STRATUM, PRIOR_EVENTS
from gsmodels.fitted.model import FittedModel
from gsmodels.fitted.parts import ModelParts
from gsmodels.genes.pathways import FINE_STEP, GeneAssociations
from gsmodels.preprocessing.directions import HARMLESS_MOVE, directions, unit_changes
from gsmodels.preprocessing.distribution import chance_ratio, factor_tables
from gsmodels.stats.distances import residuals

_STAND_IN = re.compile(r"(.+?) \((-?\d\.\d+)\)(?:; |$)")
_BITS = 256
_FEWEST_GENES, _MOST_GENES = 15, 30  # with more, the comparisons cover too few of the pairs
_FEWEST_PATIENTS = 100
_FACTORS = 5
_HEAVY_TAILS = 1.3


def _correlations(genes: Names, centre: Floats, deviation: Floats, record: dict[str, Any]) -> Floats | None:
    """The correlations of a panel's genes, which format 1 kept only within its patient hashes.

    A comparison's threshold is the mean difference of two genes, plus a known multiple of that difference's
    deviation. With the genes' own means and deviations, that gives their correlation, with some noise.
    """
    indices = pd.Index(genes).get_indexer(record["genes"])
    distinct = len(set(record["genes"]))
    if distinct < _FEWEST_GENES or (indices < 0).any():
        return None
    rng = np.random.default_rng(0)  # draws the comparisons again, as format 1 did
    drawn = rng.integers(distinct, size=_BITS)
    drawn = np.r_[drawn, (drawn + rng.integers(1, distinct, size=_BITS)) % distinct]
    offsets = rng.uniform(-0.7, 0.7, _BITS)
    if not np.array_equal(pd.factorize(drawn)[0], pd.factorize(indices)[0]):
        return None
    first, second = indices[:_BITS], indices[_BITS:]
    spread = (np.array(record["thresholds"]) - centre[first] + centre[second]) / offsets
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


def _panel_tables(parts: ModelParts, genes: Names, record: dict[str, Any]) -> dict[str, Any]:
    """A check of a panel's correlations, learnt on normal samples that have them.

    Format 1's own check, of each gene alone, gives curves to other platforms.
    """
    tables = parts.genes
    if len(genes) > _MOST_GENES or len(record["profiles"]) < _FEWEST_PATIENTS or "rank_reference" in tables:
        return {}
    if parts.scale not in ("log", "tpm") or not tables["precision"].all():
        return {}  # the hashes were not of the values that the model reads
    centre, deviation = tables["centre"], 1 / tables["precision"]
    if (correlations := _correlations(genes, centre, deviation, record)) is None:
        return {}
    normal = np.random.default_rng(0).standard_normal((2000, len(genes))) @ np.linalg.cholesky(correlations).T
    sample = (centre + deviation * normal).astype(np.float32)
    own = factor_tables(sample, 0.15)
    left, distances, _ = residuals(np, sample, own)
    weights = directions(own, unit_changes(own)[[0, 2]])  # a shift and a stretch
    usual = np.maximum(3.4 * _HEAVY_TAILS * np.sqrt(np.mean((left @ weights) ** 2, axis=0)), HARMLESS_MOVE)
    # The old check's limit tells how heavy the tails of real patients' distances are.
    limit = max(chance_ratio(len(genes)) * _HEAVY_TAILS, float(tables["most_strange"]) * 0.62)
    own |= {
        "columns": np.arange(len(genes)),
        "expected": distances.mean(axis=0),
        "fewest": 0,
        "directions": np.c_[weights, -weights],
        "direction_limits": np.tile(usual, 2),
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


def _associations(table: pd.DataFrame, genes: Names) -> GeneAssociations:
    """Format 2 has a row for each of the sorted genes, with a letter for each null z-score."""
    letters = np.frombuffer("".join(table["null"]).encode(), np.uint8).reshape(len(table), -1)[:, 1:]
    levels = np.where(letters < ord("a"), letters - float(ord("A")), letters - float(ord("a")) + 26) - 25
    return GeneAssociations(np.sort(genes), table["z"].to_numpy(), levels * FINE_STEP, FINE_STEP)


def upgraded(model: FittedModel, metadata: dict[str, Any]) -> FittedModel:
    """The model as it was read, with the facts that those formats left to be inferred."""
    parts, summaries, table = model.parts, dict(model.summaries), model.gene_table
    if metadata["format_version"] == 1:
        calibration, records = parts.calibration, metadata["training_patients"]
        if len(calibration["follow_up"]) > 1:
            calibration = calibration | {"follow_up": _follow_up(calibration, parts.knots)}
        panel = _panel_tables(parts, model.schema.genes, records[-1])
        parts = replace(parts, genes=parts.genes | panel, calibration=calibration)
    if "stand_ins" in table:
        texts = table.loc[table["stand_ins"] != "", ["gene", "stand_ins"]].to_numpy()
        rows = [(gene, name, float(r)) for gene, text in texts for name, r in _STAND_IN.findall(text)]
        summaries["stand-ins"] = pd.DataFrame(rows, columns=["gene", "stand_in", "correlation"])
    if "likeness" in summaries:
        summaries["likeness"] = summaries["likeness"].drop(columns="model_slope")
    stored = summaries.pop("associations", None)
    return replace(
        model,
        parts=parts,
        summaries=summaries,
        associations=None if stored is None else _associations(stored, table["gene"].to_numpy()),
        notes=tuple(note for note in model.notes if "likely replicate" not in note),  # it names samples
        recalibrated=any(note.startswith("Recalibrated on") for note in model.notes),
    )
