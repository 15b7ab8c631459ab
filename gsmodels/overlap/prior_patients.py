"""Recognising the TCGA patients behind the pan-cancer prior, with or without their barcodes.

A cancer's gene weights are a sum of its patients' profiles, each times that patient's martingale residual.
So regressing the weights on a cohort's profiles gives back the residuals of any patients who were among them.
Other patients of that cancer share its biology, but that lies along a cohort's few main axes. The weights
know their own patients along every axis.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np

from gsmodels.arrays import Bools, Floats, Ints
from gsmodels.data.cohort import Cohort, Patients
from gsmodels.data.order import content_order
from gsmodels.data.scales import LINEAR, moments
from gsmodels.data.specimens import from_barcode
from gsmodels.overlap.sketch import measured
from gsmodels.reference.prior import cancer_of_site, load_prior, prior_rows
from gsmodels.stats.risk_sets import RiskSets, within_strata

FEWEST_GENES = 100
_BLOCK_PATIENTS, _SMALLEST_STRATUM = 600, 30
_BLOCK_PRODUCTS = 1e9  # patients squared times genes; a large cohort needs only some of its genes
_MAIN_AXES, _MAIN_SHARE = 30, 0.2
# Leaving a cancer out costs little, so a hint is enough. Refusing a cohort takes proof.
_FALSE_HINTS = 0.02  # expected in a cohort
_PROOF, _PROOF_CORRELATION = 4.5, 0.25


def cancers_by_barcode(samples: Sequence[str]) -> list[str | None]:
    """Each sample's cancer in the prior; "" for another TCGA cancer, and None without a TCGA barcode."""
    patients = (specimen.patient if (specimen := from_barcode(sample)) else "" for sample in samples)
    return [cancer_of_site().get(name[5:7], "") if name.startswith("TCGA-") else None for name in patients]


def _along_axes(cohort: Cohort, rows: Ints, columns: Ints, weights: Floats) -> tuple[Floats, Floats]:
    """The outcomes `[axes]` and the weights `[axes, cancers]` along these patients' axes, main first."""
    step = max(min(int(len(rows) ** 2 * len(columns) / _BLOCK_PRODUCTS), len(columns) // 2000), 1)
    values, weights = measured(cohort).take(rows).at(columns[::step]), weights[::step]
    if cohort.scale in LINEAR:
        totals = np.maximum(np.nansum(values, axis=1, keepdims=True), 1)
        values = np.log1p(values * (np.median(totals) / totals))
    strata, ones = cohort.stratum_codes[rows], np.ones((len(rows), 1))
    values = within_strata(np.nan_to_num(values - moments(values)[0]).astype(np.float32), strata)
    values = np.clip(values / (values.std(axis=0) + 1e-6), -4, 4)
    values -= values.mean(axis=1, keepdims=True)
    values -= values.mean(axis=0)
    count = min(values.shape) - 1
    if len(rows) <= values.shape[1]:
        axes = np.linalg.eigh(values @ values.T)[1][:, ::-1][:, :count]
    else:
        axes = np.linalg.svd(values, full_matrices=False)[0][:, :count]
    along = axes.T @ (values @ (weights / (weights.std(axis=0) + 1e-6)))
    # Each axis counts alike. What most cancers have along it and its neighbours is the measure.
    usual = np.convolve(np.pad(np.median(along**2, axis=1), 2, "edge"), np.ones(5) / 5, "valid")
    residuals = RiskSets(cohort.time[rows], cohort.event[rows], strata).residuals(0 * ones, ones)[:, 0]
    return residuals @ axes, along / np.sqrt(usual + 1e-12)[:, None]


def _agreement(parts: Sequence[tuple[Floats, Floats]], skipped: int) -> tuple[Floats, Floats]:
    """Each cancer's z-score past the first axes, and its weights' size there over the median cancer's."""
    residuals, weights = (
        np.concatenate([part[skipped:] for part in side]) for side in zip(*parts, strict=True)
    )
    sizes = np.linalg.norm(weights, axis=0) + 1e-12
    return residuals @ weights / sizes / (np.sqrt(np.mean(residuals**2)) + 1e-12), sizes / np.median(sizes)


@dataclass(frozen=True, eq=False)
class _Match:
    """The cancers whose weights give back the outcomes of the patients in `rows`, surely or perhaps."""

    rows: Ints
    hinted: set[str]
    proved: set[str]


def _matches(cohort: Cohort) -> list[_Match]:
    """One for all the samples without a barcode, and one for each large stratum of them."""
    barcoded = np.array([cancer is not None for cancer in cancers_by_barcode(cohort.samples.tolist())])
    indices = prior_rows(measured(cohort).genes.tolist())
    columns = np.flatnonzero(indices >= 0)
    if len(columns) < FEWEST_GENES or (~barcoded).sum() < 3:
        return []
    cancers, weights = np.array(load_prior().cancers), load_prior().joint[indices[columns]]
    rows = content_order(cohort)
    rows, matches = rows[~barcoded[rows]], []
    strata = [rows[cohort.stratum_codes[rows] == code] for code in np.unique(cohort.stratum_codes)]
    groups = [rows, *(group for group in strata if _SMALLEST_STRATUM <= len(group) < len(rows))]
    hint = NormalDist().inv_cdf(1 - _FALSE_HINTS / len(cancers) / len(groups))
    for group in groups:
        blocks = -(-len(group) // _BLOCK_PATIENTS) if len(columns) > 2 * _BLOCK_PATIENTS else 1
        parts = [_along_axes(cohort, group[start::blocks], columns, weights) for start in range(blocks)]
        z = _agreement(parts, min(_MAIN_AXES, int(_MAIN_SHARE * len(parts[0][0]))))[0]
        overall, sizes = _agreement(parts, 0)
        # A few dozen outcomes are weak evidence, and then the profiles' own part in the weights adds to it.
        hinted = (z > hint) | ((overall * sizes > 2 * hint) & (z > hint / 3))
        # In a large enough cohort, shared biology would be significant too, but not as strong.
        strong = np.linalg.norm(overall[hinted]) > _PROOF_CORRELATION * np.sqrt(min(len(group), len(columns)))
        proved = hinted & (overall > _PROOF) & strong
        if hinted.sum() > 1 and proved.any():  # a mixture, which dilutes each of its cancers
            hinted |= z > hint / 2
        matches.append(_Match(group, set(cancers[hinted].tolist()), set(cancers[proved].tolist())))
    return matches


def suspected_cancers(cohort: Cohort) -> set[str]:
    """The prior's cancers that may have patients in this cohort."""
    by_barcode = set(filter(None, cancers_by_barcode(cohort.samples.tolist())))
    return by_barcode.union(*(match.hinted for match in _matches(cohort)))


@dataclass(frozen=True)
class PriorPatients:
    """The patients of these TCGA cancers, whose outcomes reached a model through its prior."""

    cancers: Sequence[str]

    def __post_init__(self) -> None:
        object.__setattr__(self, "cancers", tuple(self.cancers))  # JSON gives a list

    def to_json(self) -> dict[str, Any]:
        return {"cancers": list(self.cancers)}

    def find(self, patients: Patients) -> tuple[Bools, set[str], set[str]]:
        """The patients that are known, the cancers that they are known in, and any that are only suspected.

        A barcode tells of one patient. Outcomes tell only of a whole cohort or stratum, which includes them.
        """
        by_barcode = cancers_by_barcode(patients.samples.tolist())
        found = np.array([cancer in self.cancers for cancer in by_barcode], dtype=bool)
        own, suspected = set(self.cancers), set[str]()
        known = own.intersection(by_barcode)
        for match in _matches(patients) if isinstance(patients, Cohort) else ():
            if match.proved & own:
                found[match.rows] = True
                known |= match.proved & own
            suspected |= match.hinted & own
        return found, known, suspected - known

    def recognise(self, patients: Patients) -> Bools:
        return self.find(patients)[0]
