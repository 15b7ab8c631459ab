"""Recognising the patients behind the atlas's sources: by barcode, by profile, or else by their outcomes.

A source's gene weights are a sum of its patients' profiles, each times that patient's martingale residual.
So regressing the weights on a cohort's profiles gives back the residuals of any patients who were among them.
Other patients of that cancer share its biology, but that lies along a cohort's few main axes. The weights
know their own patients along every axis.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from statistics import NormalDist
from typing import Any

import numpy as np

from gsmodels.arrays import Bools, Floats, Ints, Names
from gsmodels.data.cohort import Cohort, Patients
from gsmodels.data.order import content_order
from gsmodels.data.scales import LINEAR, moments
from gsmodels.data.specimens import from_barcode
from gsmodels.overlap.known_patients import KnownPatients
from gsmodels.overlap.sketch import measured
from gsmodels.reference.atlas import Atlas, AtlasSource, gene_names
from gsmodels.reference.atlas_file import load_atlas
from gsmodels.reference.cancers import cancer_name, study_of_site
from gsmodels.stats.risk_sets import RiskSets, within_strata

_BLOCK_PATIENTS, _SMALLEST_STRATUM = 600, 30
_BLOCK_PRODUCTS = 1e9  # patients squared times genes; a large cohort needs only some of its genes
_MAIN_AXES, _MAIN_SHARE = 30, 0.2
# Leaving a cancer out costs little, so a hint is enough. Refusing a cohort takes proof.
_FALSE_HINTS = 0.02  # expected in a cohort
_PROOF, _PROOF_CORRELATION = 4.5, 0.25


def cancers_by_barcode(samples: Sequence[str]) -> list[str | None]:
    """Each sample's TCGA cohort in the atlas; "" for another TCGA cancer, and None without a TCGA barcode."""
    patients = (specimen.patient if (specimen := from_barcode(sample)) else "" for sample in samples)
    return [study_of_site().get(name[5:7], "") if name.startswith("TCGA-") else None for name in patients]


def cancer_of(cohort: Cohort) -> str | None:
    """The cancer that the cohort was given, or else the one that nearly all samples' barcodes give."""
    named = [cancer_name(study) for study in cancers_by_barcode(cohort.samples.tolist()) if study]
    return cohort.cancer or (named[0] if len(set(named)) == 1 and len(named) > 0.9 * len(cohort) else None)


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
    """The cancers whose weights give back the outcomes of the patients in `rows`, by the evidence."""

    rows: Ints
    hinted: set[str]
    likely: set[str]
    proved: set[str]


def _matches(cohort: Cohort, known: Bools) -> list[_Match]:
    """One for all the samples that are not `known` otherwise, and one for each large stratum of them."""
    if (~known).sum() < 3 or not (effects := load_atlas().effects(measured(cohort).genes.tolist())).sources:
        return []
    cancers, columns, weights = (
        np.array([each.name for each in effects.sources]),
        effects.columns,
        effects.joint,
    )
    rows = content_order(cohort)
    rows, matches = rows[~known[rows]], []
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
        grades = hinted, hinted & (z > _PROOF), proved
        matches.append(_Match(group, *(set(cancers[grade].tolist()) for grade in grades)))
    return matches


@cache
def _built_in_records() -> dict[str, tuple[KnownPatients, Names, Ints]]:
    """Each record, with its genes and their rows in the atlas."""
    atlas, records = load_atlas(), {}
    for source in (source for source in atlas.sources if source.record):
        record = KnownPatients.from_json(source.record or {})
        genes = np.unique(np.concatenate([sketch.genes for sketch in record.sketches]))
        records[source.name] = record, genes, atlas.genes.get_indexer(gene_names(genes.tolist()))
    return records


def has_profiles(source: str) -> bool:
    """Whether a built-in source has a record of its patients' profiles."""
    return source in _built_in_records()


def _on_recorded_genes(patients: Patients) -> Iterator[tuple[str, KnownPatients, Patients]]:
    """Each built-in record that has any of these patients' genes, with the patients on its genes alone."""
    atlas, table = load_atlas(), measured(patients)
    # Matching the file's genes once, and not for each record, saves most of the time.
    columns = np.full(len(atlas.genes) + 1, -1)
    columns[atlas.rows(table.genes.tolist())] = np.arange(len(table.genes))
    columns[-1] = -1
    for name, (record, genes, rows) in _built_in_records().items():
        if (columns[rows] >= 0).any():
            values = table.at(columns[rows])
            narrow = Patients(samples=patients.samples, genes=genes, expression=values, scale=patients.scale)
            yield name, record, narrow


@dataclass(frozen=True)
class PriorPatients:
    """The patients whose outcomes reached a model through the atlas.

    Attributes:
        cancers: the names of its built-in sources, which for TCGA's are the codes of their cancers.
        added: the record of each source from a user's file, by name.
    """

    cancers: Sequence[str]
    added: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        object.__setattr__(self, "cancers", tuple(self.cancers))  # JSON gives a list

    @classmethod
    def of(cls, sources: Sequence[AtlasSource]) -> "PriorPatients":
        built_in = {name for each in sources for name in ([each.name] if each.built_in else each.replaces)}
        return cls(sorted(built_in), {s.name: s.record for s in sources if s.record and not s.built_in})

    def to_json(self) -> dict[str, Any]:
        return {"cancers": list(self.cancers), "added": dict(self.added)}

    def find(self, patients: Patients, *, hints: bool = True) -> tuple[Bools, set[str], set[str]]:
        """The patients that are known, the sources that they are known in, and any that are only suspected.

        A barcode or a profile tells of one patient. Outcomes tell only of a whole cohort or stratum.

        Args:
            hints: suspect a source on evidence that one unrelated cohort in a few dozen gives by chance.
        """
        by_barcode = np.array(cancers_by_barcode(patients.samples.tolist()), dtype=object)
        seen = {name: by_barcode == name for name in self.cancers}
        barcoded = np.array([study is not None for study in by_barcode], dtype=bool)
        # A patient of a source that is left out needs no other origin, however like one the outcomes look.
        placed = barcoded.copy()
        for name, record, narrow in () if barcoded.all() else _on_recorded_genes(patients):
            placed |= (rows := record.recognise(narrow, quick=True))
            if name in seen:
                seen[name] |= rows
        for name, stored in self.added.items():
            seen[name] = seen.get(name, False) | KnownPatients.from_json(stored).recognise(patients)
        found = np.logical_or.reduce([np.zeros(len(patients), dtype=bool), *seen.values()])
        own, known, suspected = set(self.cancers), {name for name in seen if seen[name].any()}, set[str]()
        for match in _matches(patients, placed | found) if isinstance(patients, Cohort) else ():
            if match.proved & own:
                found[match.rows] = True
                known |= match.hinted & own
            suspected |= (match.hinted if hints else match.likely) & own
        return found, known, suspected - known

    def unchecked(self, patients: Patients) -> set[str]:
        """The sources whose patients `find` could not tell among these, by barcode, profile or outcomes."""
        added = {
            name
            for name, stored in self.added.items()
            if not KnownPatients.from_json(stored).can_check(patients)
        }
        if None not in cancers_by_barcode(patients.samples.tolist()):
            return added
        built_in = set(self.cancers)
        if isinstance(patients, Cohort):
            built_in -= {source.name for source in load_atlas().measuring(measured(patients).genes.tolist())}
        if built_in:
            built_in -= {
                name for name, record, narrow in _on_recorded_genes(patients) if record.can_check(narrow)
            }
        return added | built_in

    def recognise(self, patients: Patients) -> Bools:
        return self.find(patients)[0]


def sources_with_patients_of(atlas: Atlas, patients: Patients) -> set[str]:
    """The names of the sources that may have seen any of these patients."""
    _, known, suspected = PriorPatients.of(atlas.sources).find(patients)
    return atlas.with_linked(known | suspected)
