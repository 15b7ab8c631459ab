"""Recognising the TCGA patients behind the pan-cancer prior, with or without their barcodes.

A cancer's gene weights are a sum of its patients' profiles, each times that patient's martingale residual.
So regressing the weights on a cohort's profiles gives back the residuals of any patients who were among them,
and for other patients gives numbers that say little of their outcomes.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gsmodels.arrays import Bools, Floats, Ints, Names
from gsmodels.data.background import Background
from gsmodels.data.cohort import Cohort, Patients
from gsmodels.data.scales import LINEAR
from gsmodels.data.specimens import from_barcode
from gsmodels.reference.prior import cancer_of_site, load_prior, prior_rows
from gsmodels.stats.risk_sets import RiskSets, within_strata

FEWEST_GENES = 100
_BLOCK_PATIENTS, _SMALLEST_STRATUM = 600, 30
_BLOCK_PRODUCTS = 1e9  # patients squared times genes; a large cohort needs only some of its genes
# Leaving a cancer out costs little, so a hint is enough. Refusing a cohort takes proof.
_HINT, _PROOF, _PROOF_CORRELATION = 3.0, 4.5, 0.35


def cancers_by_barcode(samples: Sequence[str]) -> list[str | None]:
    """Each sample's cancer in the prior; "" for another TCGA cancer, and None without a TCGA barcode."""
    patients = (specimen.patient if (specimen := from_barcode(sample)) else "" for sample in samples)
    return [cancer_of_site().get(name[5:7], "") if name.startswith("TCGA-") else None for name in patients]


def _measured(cohort: Cohort) -> Background:
    """All the genes of the cohort's file, even where it has been cut down to a panel."""
    return cohort.background or Background.of(cohort.genes, cohort.expression, np.arange(len(cohort.genes)))


def _coefficients(cohort: Cohort, rows: Ints, columns: Ints, weights: Floats) -> Floats:
    """`[patients, cancers]`: the ridge regression of each cancer's gene weights on these patients."""
    step = max(min(int(len(rows) ** 2 * len(columns) / _BLOCK_PRODUCTS), len(columns) // 2000), 1)
    values, weights = _measured(cohort).take(rows).at(columns[::step]), weights[::step]
    if cohort.scale in LINEAR:
        totals = np.maximum(np.nansum(values, axis=1, keepdims=True), 1)
        values = np.log1p(values * (np.median(totals) / totals))
    missing = np.isnan(values)
    mean = np.nansum(values, axis=0) / np.maximum((~missing).sum(axis=0), 1)
    values = within_strata(np.where(missing, 0, values - mean).astype(np.float32), cohort.stratum_codes[rows])
    values = np.clip(values / (values.std(axis=0) + 1e-6), -4, 4)
    values -= values.mean(axis=1, keepdims=True)
    gram = values @ values.T + 0.1 * values.shape[1] * np.eye(len(rows))
    coefficients = np.linalg.solve(gram, values @ (weights / (weights.std(axis=0) + 1e-6)))
    return np.asarray(coefficients - coefficients.mean(axis=0))


@dataclass(frozen=True, eq=False)
class _Match:
    """How well each cancer's weights give back the outcomes of the patients in `rows`.

    Attributes:
        z: their correlation, times the square root of the number of patients.
        size: how much of the weights these patients' profiles explain, over that of the median cancer.
    """

    rows: Ints
    z: Floats
    size: Floats


def _matches(cohort: Cohort, rows: Ints) -> list[_Match]:
    """One for all of `rows`, and one for each large stratum."""
    indices = prior_rows(_measured(cohort).genes.tolist())
    columns = np.flatnonzero(indices >= 0)
    if len(columns) < FEWEST_GENES or len(rows) < 3:
        return []
    weights, strata = load_prior().joint[indices[columns]], cohort.stratum_codes
    ones = np.ones((len(cohort), 1))
    residuals = RiskSets(cohort.time, cohort.event, strata).residuals(0 * ones, ones)[:, 0]
    rows = rows[np.lexsort((cohort.samples[rows], strata[rows]))]
    coefficients = np.zeros((len(cohort), weights.shape[1]))
    for block in np.array_split(rows, -(-len(rows) // _BLOCK_PATIENTS)):
        coefficients[block] = _coefficients(cohort, block, columns, weights)
    counts = np.bincount(strata[rows])
    large = np.flatnonzero((counts >= _SMALLEST_STRATUM) & (counts < len(rows)))
    matches = []
    for group in (rows, *(rows[strata[rows] == code] for code in large)):
        norms = np.linalg.norm(coefficients[group], axis=0) + 1e-12
        z = residuals[group] @ coefficients[group] / norms / (residuals[group].std() + 1e-12)
        matches.append(_Match(group, z, norms / np.median(norms)))
    return matches


def _without_barcode(by_barcode: list[str | None]) -> Ints:
    return np.flatnonzero([cancer is None for cancer in by_barcode])


def suspected_cancers(cohort: Cohort) -> set[str]:
    """The prior's cancers that may have patients in this cohort."""
    by_barcode, cancers = cancers_by_barcode(cohort.samples.tolist()), np.array(load_prior().cancers)
    suspected = set(filter(None, by_barcode))
    for match in _matches(cohort, _without_barcode(by_barcode)):
        # A few dozen outcomes are weak evidence, and then the profiles' own part in the weights adds to it.
        hinted = (match.z > _HINT) | (match.z * match.size > _HINT + 0.5)
        suspected.update(cancers[hinted].tolist())
    return suspected


@dataclass(frozen=True)
class PriorPatients:
    """The patients of these TCGA cancers, whose outcomes reached a model through its prior."""

    cancers: Sequence[str]

    def __post_init__(self) -> None:
        object.__setattr__(self, "cancers", tuple(self.cancers))  # JSON gives a list

    def to_json(self) -> dict[str, Any]:
        return {"cancers": list(self.cancers)}

    def cancer_of(self, patients: Patients) -> Names:
        """Each patient's cancer, or "": by barcode or, for a renamed cohort or stratum, by its outcomes."""
        by_barcode = cancers_by_barcode(patients.samples.tolist())
        found = np.array([cancer if cancer in self.cancers else "" for cancer in by_barcode], dtype=object)
        if isinstance(patients, Cohort):
            names = load_prior().cancers
            for match in _matches(patients, _without_barcode(by_barcode)):
                z = np.where(np.isin(names, self.cancers), match.z, 0)
                if z.max() > max(_PROOF, _PROOF_CORRELATION * np.sqrt(len(match.rows))):
                    found[match.rows] = names[z.argmax()]
        return found

    def recognise(self, patients: Patients) -> Bools:
        return np.asarray(self.cancer_of(patients) != "")
