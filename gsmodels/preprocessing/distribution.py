"""Learning the checks of whether a sample is like those that a model was trained on.

A baseline hazard holds only for the training platform and tissue. Elsewhere a model may still rank patients,
but its survival probabilities can be wildly wrong. `stats.distances` applies the tables that are learnt here.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from gsmodels.arrays import Floats, Ints, Names
from gsmodels.data.background import evenly_spaced
from gsmodels.data.background_schema import lineage_columns
from gsmodels.data.cohort import Cohort, Scale
from gsmodels.data.order import content_order
from gsmodels.data.scales import MANY_GENES, batches, moments
from gsmodels.data.schema import InputSchema
from gsmodels.preprocessing.directions import HARMLESS_MOVE, directions, rounded, tissue_changes, unit_changes
from gsmodels.preprocessing.features import GeneFeatures, rank_tables
from gsmodels.reference.lineage import tissue_profiles
from gsmodels.stats.distances import (
    LARGEST_SCORE,
    distance_and_missing,
    logged_genes,
    residuals,
    set_distance,
)
from gsmodels.stats.factors import factor_model
from gsmodels.stats.transforms import log_expression

MAX_MISSING_WEIGHT = 0.2
_WITHHELD_SHARE = 0.0175  # of new patients from the training population, at most
_MOST_PATIENTS = 600
_MOST_GENES = 500  # of a set that is a sample of the genes
_FOLDS = 4
_FACTORS = 12
_FEWEST_PRESENT = 20
# A floor under each gene's deviation, as a share of a typical gene's.
_FLOORS = {"own": 0.15, "wide": 0.15, "lineage": 0.3}
_HARMLESS_SHARE = 0.15  # of the way to another tissue
_BITS = {"centre": 16, "precision": 8, "largest": 4, "loadings": 5, "expected": 5, "directions": 3}
_TAIL = 0.2
# How many steps into its tail a limit lies, at least. Tighter ones face the likeliest mistakes.
_DISTANCE_STEPS, _DIRECTION_STEPS = 4.5, 6.5
_FEW_GENES_STEPS = (3.0, 3.5, 2.5, 6.5, 6.5, 6.5, 3.5)  # the distance, and then as in `unit_changes`
_TISSUE_STEPS = 3.0
# With so few patients, every limit lies one step further out. Many genes show more kinds of odd sample.
_FEW_PATIENTS, _FEW_PATIENTS_FOR_MANY_GENES = 100, 200


def _each_gene_tables(
    expression: Floats, order: Ints, features: GeneFeatures, importance: Floats
) -> dict[str, Any]:
    """The tables of `distance_and_missing`, and limits that only a plainly different sample passes."""
    tables = {
        "precision": features.tables["gain"] / np.where(features.spread > 0, features.spread, 1),
        "importance": (importance / (importance.sum() + 1e-30)).astype(np.float32),
    }
    every = features.tables | tables
    sample = expression[order[evenly_spaced(len(order), max(50, 1_000_000 // expression.shape[1]))]]
    parts = [
        distance_and_missing(np, log_expression(np, block, features.scale, every), np.isnan(block), every)
        for block in (sample[rows] for rows in batches(sample))
    ]
    distance, missing_weight = np.hstack(parts)
    # A new patient lies further from the training mean than those who made it.
    unseen = (len(expression) + 1) / max(len(expression) - 3, 1)
    return tables | {
        "most_strange": unseen * max(1.5 * distance.max(), 6 * np.median(distance)),
        "most_missing": MAX_MISSING_WEIGHT + np.median(missing_weight),
    }


def factor_tables(logged: Floats, floor: float) -> dict[str, Any]:
    """The tables of `residuals`, for one gene set's `[samples, genes]` training values."""
    missing = np.isnan(logged)
    centre, deviation = moments(logged) if missing.any() else (logged.mean(axis=0), logged.std(axis=0))
    least = max(floor**2 * np.mean(deviation**2), 1e-12)
    unit = np.sqrt(deviation**2 + least)
    scores = (logged - centre.astype(np.float32)) / unit.astype(np.float32)
    scores[missing] = 0
    factors = min(_FACTORS, logged.shape[1] - 1, len(logged) // 5)
    loadings, residual = factor_model(scores, factors, least / unit**2)
    tables = {
        "centre": centre,
        "precision": ((~missing).sum(axis=0) > 1) / (unit * residual),
        "largest": LARGEST_SCORE / residual,
        "loadings": loadings,
    }
    return {name: table.astype(np.float32) for name, table in tables.items()}


def chance_ratio(genes: int) -> float:
    """A chi-square variable's 99.8th percentile over its median, by Wilson and Hilferty's approximation."""
    variance = 2 / (9 * min(genes, 60))
    return float(((1 - variance + 2.88 * variance**0.5) / (1 - variance)) ** 3)


@dataclass(frozen=True, eq=False)
class _GeneSet:
    """A set's tables but for its limits.

    Attributes:
        scores: each training patient's distance and moves along the directions, when they were held out.
        least, steps: for each of those columns, the tightest limit of any use, and its steps in `_limits`.
    """

    tables: dict[str, Any]
    scores: Floats
    least: Floats
    steps: Floats


def _gene_set(name: str, logged: Floats, folds: Ints, genes: Names, scale: Scale) -> _GeneSet:
    # Z-scores have lost the levels that mark a tissue.
    profiles = tissue_profiles(genes.tolist()) if name == "lineage" and scale != "zscore" else None

    def learn(values: Floats) -> dict[str, Any]:
        tables = {key: rounded(x, _BITS[key]) for key, x in factor_tables(values, _FLOORS[name]).items()}
        changes = unit_changes(tables) if profiles is None else tissue_changes(tables, profiles)
        return tables | {"directions": rounded(directions(tables, changes), _BITS["directions"])}

    tables = learn(logged)
    parts, present = np.zeros_like(logged), np.zeros_like(logged)
    moves = np.zeros((len(logged), tables["directions"].shape[1]))
    for fold in np.unique(folds):
        held = folds == fold
        fitted = tables if held.all() else learn(logged[~held])
        left, parts[held], present[held] = residuals(np, logged[held], fitted)
        moves[held] = left @ fitted["directions"]
    expected = np.maximum(parts.sum(axis=0) / np.maximum(present.sum(axis=0), 1), 0.05)
    tables["expected"] = rounded(expected, _BITS["expected"])
    tables["fewest"] = {"own": 0, "wide": min(_FEWEST_PRESENT, len(genes) / 2), "lineage": len(genes) / 3}[
        name
    ]
    distances = set_distance(np, parts, present, tables)
    harmless, steps = HARMLESS_MOVE, np.r_[_DISTANCE_STEPS, np.full(moves.shape[1], _DIRECTION_STEPS)]
    if profiles is not None:
        harmless, steps[1 : 2 + len(profiles)] = _HARMLESS_SHARE, _TISSUE_STEPS
    elif len(genes) < MANY_GENES:
        steps[:] = _FEW_GENES_STEPS
    least = np.r_[np.median(distances) * chance_ratio(len(genes)) + 1e-6, np.full(moves.shape[1], harmless)]
    return _GeneSet(tables, np.column_stack([distances, moves]), least, steps)


def _limits(sets: list[_GeneSet]) -> list[Floats]:
    """Each set's limits on its scores, such that together they withhold few curves from new patients.

    The top fifth of each score is taken to be an exponential tail, which reaches past the few patients of a
    small cohort. A step is its mean excess, and each step further out leaves 1/e as many patients beyond.
    """
    scores = np.hstack([each.scores for each in sets])
    least, steps = np.concatenate([(each.least, each.steps) for each in sets], axis=1)
    start = np.quantile(scores, 1 - _TAIL, axis=0)
    step = np.maximum(scores - start, 0).mean(axis=0) / _TAIL + 1e-9
    needed = np.where(scores > least, (scores - start) / step - steps, 0).max(axis=1)
    genes = sum(len(each.tables["centre"]) for each in sets)
    few = _FEW_PATIENTS if genes < MANY_GENES else _FEW_PATIENTS_FOR_MANY_GENES
    further = max(few / len(scores), np.quantile(needed, 1 - _WITHHELD_SHARE, method="higher"))
    limits = np.maximum(start + step * (steps + further), least)
    return np.split(limits, np.cumsum([len(each.least) for each in sets])[:-1])


def distribution_tables(
    cohort: Cohort, schema: InputSchema, features: GeneFeatures, importance: Floats, groups: Ints
) -> dict[str, Any]:
    """What `in_distribution` needs beside `features.tables`.

    Args:
        cohort: the training patients, with the model's genes.
        schema: learnt from `cohort`.
        importance: how much each gene moves the score.
        groups: codes that related samples share, as from `independent_groups`.
    """
    order = content_order(cohort)
    tables = _each_gene_tables(cohort.expression, order, features, importance)
    rows = order[evenly_spaced(len(cohort), _MOST_PATIENTS)]
    folds = pd.factorize(groups[rows])[0] % _FOLDS
    background, genes, names = schema.background_values(cohort), len(cohort.genes), cohort.genes
    own = evenly_spaced(genes, _MOST_GENES)
    columns = {"own": own, "lineage": lineage_columns(cohort.genes)}
    if schema.background is not None and background is not None:
        others = genes + np.arange(background.shape[1])
        wide = np.setdiff1d(others, schema.background.lineage)
        wide = wide[evenly_spaced(len(wide), _MOST_GENES)] if len(wide) else others
        columns |= {"wide": wide, "lineage": schema.background.lineage}
        names = np.r_[names, schema.background.genes]
        if "rank_reference" in features.tables:
            ranks = rank_tables(log_expression(np, background, cohort.scale, {}))
            tables |= {f"background_{name}": table for name, table in ranks.items()}

    needed = np.unique(np.concatenate(list(columns.values())))
    every = features.tables | tables
    logged = np.vstack(
        [
            logged_genes(
                np, cohort.expression[at], None if background is None else background[at], cohort.scale, every
            ).take(needed, axis=1)
            for at in (rows[block] for block in batches(cohort.expression[: len(rows)]))
        ],
        dtype=np.float32,
    )
    sets = {
        name: _gene_set(
            name, logged.take(np.searchsorted(needed, chosen), axis=1), folds, names[chosen], cohort.scale
        )
        for name, chosen in columns.items()
        if len(chosen)
    }
    # A panel's own genes decide when they come alone; otherwise the other sets do.
    for together in [["own"], [name for name in sets if name != "own"]] if "wide" in sets else [list(sets)]:
        for name, limits in zip(together, _limits([sets[name] for name in together]), strict=True):
            learnt = {"columns": columns[name], "limit": limits[0], "direction_limits": limits[1:]}
            tables |= {f"{name}_{key}": table for key, table in (sets[name].tables | learnt).items()}
    return tables
