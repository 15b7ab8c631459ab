"""Teaching a model to withhold curves from tissues of which examples are at hand.

A model's own checks know only its training patients. Where those are diverse, as bladder tumours are, another
carcinoma can lie among them. Examples of that tissue give the direction in which it differs.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from gsmodels.arrays import Floats
from gsmodels.data.cohort import Patients
from gsmodels.data.scales import moments
from gsmodels.preprocessing.distribution import direction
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
    accepted = _logged(model, own, tables)[model.predict(own, ()).in_distribution]
    foreign = [_logged(model, patients, tables) for patients in others]
    for name in (name for name in GENE_SETS if f"{name}_limit" in tables):
        gene_set = prefixed(tables, name)
        columns = gene_set["columns"].astype(int)
        changes = [moments(logged[:, columns] - gene_set["centre"])[0] for logged in foreign]
        directions = np.column_stack([direction(gene_set, change) for change in changes])
        furthest = (residuals(np, accepted[:, columns], gene_set)[0] @ directions).max(axis=0)
        limits = np.maximum(furthest + 1e-3, _HALFWAY)
        tables[f"{name}_directions"] = np.hstack([gene_set["directions"], directions])
        tables[f"{name}_direction_limits"] = np.r_[gene_set["direction_limits"], limits]
    return replace(model, parts=replace(parts, genes=tables))
