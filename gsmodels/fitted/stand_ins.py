"""Predicting a panel gene that a cohort lacks from the genes most correlated with it in training."""

import re
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from gsmodels.arrays import Bools, Floats, Names
from gsmodels.data.cohort import Patients
from gsmodels.data.gene_ids import locate
from gsmodels.data.scales import LINEAR, moments
from gsmodels.preprocessing.features import GeneFeatures
from gsmodels.text.messages import a_few

P = TypeVar("P", bound=Patients)

FEWEST_PATIENTS = 20  # with fewer, a gene's mean and deviation are too uncertain to scale it by
_WEAKEST = 0.3  # the best of 20,000 correlations can be this high by chance
_ENTRY = re.compile(r"(.+?) \((-?\d\.\d+)\)(?:; |$)")


def z_scores(patients: Patients) -> Floats:
    """Each gene, logged and with its outliers clipped, in deviations from these patients' mean.

    NaN where a value is missing or the gene doesn't vary.
    """
    logged = replace(patients, scale="log") if patients.scale == "zscore" else patients
    features = GeneFeatures.learn(logged, standardize=True)
    scores = features.transform(patients.expression)
    scores[np.isnan(patients.expression) | (features.spread == 0)] = np.nan
    return scores


@dataclass(frozen=True, eq=False)
class GeneMatch:
    """A model's genes in one cohort.

    Attributes:
        genes: the model's genes.
        scores: `[samples, genes]` z-scores, measured or predicted; NaN where neither.
        absent: the genes for which the cohort has no value.
        predicted: those of them that were predicted from their stand-ins.
    """

    genes: Names
    scores: Floats
    absent: Bools
    predicted: Bools

    def notes(self) -> tuple[str, ...]:
        if not self.predicted.any():
            return ()
        found = f"{self.predicted.sum():,} ({a_few(self.genes[self.predicted])})"
        return (f"Of the absent genes, predicted {found} instead, from stand-ins scaled within this cohort.",)


def _regressed(stand_ins: Floats, correlations: Floats) -> Floats:
    """The linear prediction of a z-score from those of its stand-ins, `[samples, stand-ins]`."""
    # Training didn't record how the stand-ins correlate with each other. This cohort's estimate is averaged
    # with what they would share through the absent gene alone, which keeps the matrix well conditioned.
    among = (stand_ins.T @ stand_ins / len(stand_ins) + np.outer(correlations, correlations)) / 2
    np.fill_diagonal(among, 1.05)
    weights = np.linalg.solve(among, correlations)
    return np.asarray(stand_ins @ weights / max(weights @ correlations, 1))


def match_with_stand_ins(model: Any, patients: Patients, scores: Floats | None = None) -> GeneMatch:
    """Find a model's genes among the patients', and predict the absent ones that have stand-ins there.

    Args:
        model: opened or loaded. Its `gene_table` names the stand-ins.
        patients: with all their genes. No gene is predicted for fewer than 20 patients.
        scores: their `z_scores`, if already computed.
    """
    scores = z_scores(patients) if scores is None else scores
    genes, given = model.schema.genes, patients.genes.tolist()
    indices = locate(genes.tolist(), given)
    absent = (indices < 0) | np.isnan(np.fmax.reduce(patients.expression, axis=0))[indices]
    matched = np.where(absent, np.float32(np.nan), scores[:, indices])
    predicted = np.zeros(len(genes), dtype=bool)
    table = getattr(model, "gene_table", None)
    if table is None or "stand_ins" not in table or not absent.any() or len(patients) < FEWEST_PATIENTS:
        return GeneMatch(genes, matched, absent, predicted)

    texts = table.set_index("gene")["stand_ins"].reindex(genes[absent]).fillna("")
    entries = pd.DataFrame(
        [
            (index, name, float(correlation))
            for index, text in zip(np.flatnonzero(absent), texts, strict=True)
            for name, correlation in _ENTRY.findall(text)
            if abs(float(correlation)) >= _WEAKEST
        ],
        columns=["index", "name", "correlation"],
    )
    names = entries["name"].unique().tolist()
    entries["column"] = entries["name"].map(dict(zip(names, locate(names, given), strict=True)))
    usable = np.flatnonzero(~np.isnan(scores).all(axis=0))
    for index, rows in entries[entries["column"].isin(usable)].groupby("index"):
        stand_ins = np.nan_to_num(scores[:, rows["column"].to_numpy(int)])
        matched[:, index] = _regressed(stand_ins, rows["correlation"].to_numpy())
        predicted[index] = True
    return GeneMatch(genes, matched, absent, predicted)


def training_values(model: Any, scores: Floats) -> Floats:
    """z-scores of a model's genes as values on its scale, with each gene's training mean and deviation."""
    profile = model.schema.profile
    # A signature file needn't say how far its genes varied. Its coefficients then apply to z-scores.
    spread = np.nan_to_num(profile.spread) if np.nansum(profile.spread) > 0 else 1.0
    logged = np.nan_to_num(profile.typical) + spread * scores
    values = np.maximum(np.exp2(logged) - 1, 0) if profile.scale in LINEAR else logged
    return np.asarray(values, dtype=np.float32)


def with_stand_ins(model: Any, patients: P, match: GeneMatch | None = None) -> P:
    """The patients as the model expects them, with absent panel genes predicted from their stand-ins.

    The measured genes keep their values. A stand-in is scaled within these patients, so a predicted value
    depends on the rest of the cohort.

    Args:
        model: opened or loaded.
        patients: with all their genes.
        match: from `match_with_stand_ins`, if already computed.
    """
    match = match or match_with_stand_ins(model, patients)
    conformed: P = model.schema.conform(patients)
    if not match.predicted.any():
        return conformed
    values = training_values(model, match.scores)
    if conformed.scale == "counts" and conformed.library_sizes is None:
        # A predicted count has to follow its sample's library size.
        excess = np.log2(1 + conformed.expression) - np.log2(1 + values)
        values *= np.exp2(moments(excess[:, ~match.absent].T)[0])[:, None]
    expression = np.where(match.predicted, values, conformed.expression)
    return replace(conformed, expression=expression, notes=(*conformed.notes, *match.notes()))
