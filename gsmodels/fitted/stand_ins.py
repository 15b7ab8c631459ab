"""Predicting a panel gene that a cohort lacks from the genes most correlated with it in training."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, TypeVar

import numpy as np
import pandas as pd

from gsmodels.arrays import Bools, Floats, Names
from gsmodels.data.cohort import Patients
from gsmodels.data.gene_ids import locate
from gsmodels.data.scales import LINEAR, moments
from gsmodels.preprocessing.features import GeneFeatures
from gsmodels.text.messages import a_few

if TYPE_CHECKING:
    from gsmodels.fitted.model import FittedModel

P = TypeVar("P", bound=Patients)

FEWEST_PATIENTS = 20  # with fewer, a gene's mean and deviation are too uncertain to scale it by
_WEAKEST = 0.3  # the best of 20,000 correlations can be this high by chance


def _standardized(patients: Patients, *, rank: bool = False) -> Floats:
    features = GeneFeatures.learn(patients, standardize=True, rank=rank)
    scores = features.transform(patients.expression)
    scores[np.isnan(patients.expression) | (features.spread == 0)] = np.nan
    return scores


def z_scores(patients: Patients) -> Floats:
    """Each gene, logged and with its outliers clipped, in deviations from these patients' mean.

    NaN where a value is missing or the gene doesn't vary.
    """
    return _standardized(replace(patients, scale="log") if patients.scale == "zscore" else patients)


@dataclass(frozen=True, eq=False)
class GeneMatch:
    """A model's genes in one cohort.

    Attributes:
        genes: the model's genes.
        scores: `[samples, genes]` z-scores, measured or predicted; NaN where neither.
        absent: the genes for which the cohort has no value.
        predicted: those of them that were predicted from their stand-ins.
        absence: what to say of the absent genes.
    """

    genes: Names
    scores: Floats
    absent: Bools
    predicted: Bools
    absence: tuple[str, ...]

    @property
    def notes(self) -> tuple[str, ...]:
        if not self.predicted.any():
            return self.absence
        found = f"{self.predicted.sum():,} ({a_few(self.genes[self.predicted])})"
        note = f"Of the absent genes, predicted {found} instead, from stand-ins scaled within this cohort."
        return (*self.absence, note)


def _regressed(stand_ins: Floats, correlations: Floats) -> Floats:
    """The linear prediction of a z-score from those of its stand-ins, `[samples, stand-ins]`."""
    # Training didn't record how the stand-ins correlate with each other. This cohort's estimate is averaged
    # with what they would share through the absent gene alone, which keeps the matrix well conditioned.
    among = (stand_ins.T @ stand_ins / len(stand_ins) + np.outer(correlations, correlations)) / 2
    np.fill_diagonal(among, 1.05)
    weights = np.linalg.solve(among, correlations)
    return np.asarray(stand_ins @ weights / max(weights @ correlations, 1))


def match_with_stand_ins(model: FittedModel, patients: Patients) -> GeneMatch:
    """Find a model's genes among the patients', and predict the absent ones that have stand-ins there.

    Args:
        patients: with all their genes. No gene is predicted for fewer than 20 patients.
    """
    schema, parts = model.schema, model.parts
    matched = schema.match_genes(replace(patients, notes=())).at_common_depth()
    # The values are logged or ranked as in training, so that the training cohort keeps its own risks.
    as_logs = matched.scale == "zscore" and parts.scale != "zscore"
    logged = replace(matched, scale="log") if as_logs else matched
    scores = _standardized(logged, rank="rank_reference" in parts.genes)
    absent = np.isnan(np.fmax.reduce(matched.expression, axis=0))
    predicted = np.zeros(len(absent), dtype=bool)
    table = model.summaries.get("stand-ins")
    if table is not None and absent.any() and len(patients) >= FEWEST_PATIENTS:
        others, names = z_scores(patients), table["stand_in"].unique().tolist()
        columns = dict(zip(names, locate(names, patients.genes.tolist()), strict=True))
        table = table.assign(column=table["stand_in"].map(columns))
        usable = table["column"].isin(np.flatnonzero(~np.isnan(others).all(axis=0)))
        usable &= table["gene"].isin(schema.genes[absent]) & (table["correlation"].abs() >= _WEAKEST)
        for gene, rows in table[usable].groupby("gene"):
            stand_ins, at = np.nan_to_num(others[:, rows["column"]]), int(np.argmax(schema.genes == gene))
            scores[:, at], predicted[at] = _regressed(stand_ins, rows["correlation"].to_numpy()), True
    return GeneMatch(schema.genes, scores, absent, predicted, matched.notes)


def training_logs(model: FittedModel, scores: Floats) -> Floats:
    """z-scores of a model's genes as logged values, with each gene's exact training mean and deviation."""
    schema, deviations = model.schema, model.parts.deviations
    # A typed signature needn't say where its genes lay, or how far they varied.
    unknown = pd.Index(schema.genes).isin(schema.without_mean)
    means = np.where(unknown, schema.profile.typical, model.parts.genes["centre"])
    return np.asarray(means + np.where(deviations > 0, deviations, 1) * scores, dtype=np.float32)


def with_stand_ins(model: FittedModel, patients: P, match: GeneMatch | None = None) -> P:
    """The patients as the model expects them, with absent panel genes predicted from their stand-ins.

    The measured genes keep their values. A stand-in is scaled within these patients, so a predicted value
    depends on the rest of the cohort.

    Args:
        patients: with all their genes.
        match: from `match_with_stand_ins`, if already computed.
    """
    match = match or match_with_stand_ins(model, patients)
    conformed = model.schema.conform(patients)
    if not match.predicted.any():
        return conformed
    values = training_logs(model, match.scores)
    if "rank_reference" in model.parts.genes:  # its means are those of ranked values
        values = (model.schema.profile.typical + model.schema.profile.spread * match.scores).astype(
            np.float32
        )
    elif conformed.scale == "zscore":
        values = np.sinh(values)
    if conformed.scale in LINEAR:
        values = np.maximum(np.exp2(values) - 1, 0)
    if conformed.scale == "counts" and conformed.library_sizes is None:
        # A predicted count has to follow its sample's library size.
        excess = np.log2(1 + conformed.expression) - np.log2(1 + values)
        values *= np.exp2(moments(excess[:, ~match.absent].T)[0])[:, None]
    expression = np.where(match.predicted, values, conformed.expression)
    return replace(
        conformed, expression=expression, notes=tuple(dict.fromkeys((*conformed.notes, *match.notes)))
    )
