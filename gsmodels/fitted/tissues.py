"""Teaching a model to withhold curves from tissues of which examples are at hand.

A model's own checks know the tissue markers of 14 cancers. Examples give the direction of any other tissue,
on the model's own platform, and also in a panel's own genes.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from gsmodels.arrays import Floats
from gsmodels.data.cohort import Patients
from gsmodels.data.scales import moments
from gsmodels.preprocessing.directions import directions, rounded
from gsmodels.stats.distances import GENE_SETS, logged_genes, prefixed, residuals

if TYPE_CHECKING:
    from gsmodels.fitted.model import FittedModel

_HALFWAY = 0.5


def _logged(model: FittedModel, patients: Patients, tables: dict[str, Floats]) -> Floats:
    """The model's genes, followed by its background genes, NaN where the patients lack them."""
    schema = model.schema
    patients = schema.conform_genes(patients)
    background = schema.background_values(patients)
    if background is None and schema.background is not None:
        background = np.full((len(patients), len(schema.background.genes)), np.nan)
    return np.asarray(logged_genes(np, patients.expression, background, model.parts.scale, tables))


def reject_tissues(model: FittedModel, own: Patients, others: Sequence[Patients]) -> FittedModel:
    """A copy of `model` that gives no curves to samples like those of `others`. Its risks are unchanged.

    Args:
        own: its training patients, with all their genes. None of them that has a curve loses it.
        others: one set of samples for each other tissue, measured like the training patients. They need no
            follow-up.
    """
    parts = model.parts
    tables = dict(parts.genes)
    accepted = _logged(model, own, tables)[model.outputs(own)["in_distribution"]]
    foreign = [_logged(model, patients, tables) for patients in others]
    for name in (name for name in GENE_SETS if f"{name}_limit" in tables):
        gene_set = prefixed(tables, name)
        columns = gene_set["columns"].astype(int)
        changes = [moments(logged[:, columns] - gene_set["centre"])[0] for logged in foreign]
        weights = rounded(directions(gene_set, np.array(changes)), 5)
        furthest = (residuals(np, accepted[:, columns], gene_set)[0] @ weights).max(axis=0)
        limits = np.maximum(furthest + 1e-3, _HALFWAY)
        tables[f"{name}_directions"] = np.hstack([gene_set["directions"], weights])
        tables[f"{name}_direction_limits"] = np.r_[gene_set["direction_limits"], limits]
    return replace(model, parts=replace(parts, genes=tables))
