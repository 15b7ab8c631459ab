"""Turning cohorts into an atlas's sources."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from gsmodels.data.cohort import Cohort
from gsmodels.data.order import content_order
from gsmodels.errors import InputError
from gsmodels.overlap.known_patients import KnownPatients
from gsmodels.overlap.prior_patients import cancer_of, sources_with_patients_of
from gsmodels.overlap.replicates import independent_groups
from gsmodels.preprocessing.features import GeneFeatures
from gsmodels.preprocessing.pooling import without_repeats
from gsmodels.readers.cohort_list import descriptions, read_cohorts
from gsmodels.reference.atlas import FEWEST_GENES, Atlas, AtlasSource, gene_names
from gsmodels.reference.atlas_file import check_source_names, load_atlas
from gsmodels.reference.cancers import CANCERS, cancer_name
from gsmodels.stats.ridge import principal_scores
from gsmodels.stats.risk_sets import RiskSets, within_strata
from gsmodels.text.messages import quoted

# With fewer, a source would be mostly noise, and too close to the profiles of its few patients.
_FEWEST_PATIENTS, _FEWEST_EVENTS = 20, 5
_PATIENTS_A_PROGRAMME, _MOST_PROGRAMMES = 10, 30


def summarise(cohort: Cohort, name: str, endpoint: str = "not stated", credit: str = "") -> Atlas:
    """An atlas of one source. A patient with several samples counts once."""
    if not (cancer := cancer_of(cohort)):
        raise InputError(f"Cohort {quoted(name)} has no cancer. Give it in the list's `cancer` column.")
    record = KnownPatients.learn(cohort).to_json()
    order = content_order(cohort)
    cohort = cohort.take(order[~pd.Index(independent_groups(cohort)[order]).duplicated()])
    features = GeneFeatures.learn(cohort, standardize=True)
    genes = pd.Index(gene_names(cohort.genes.tolist()), dtype=object)
    usable, events = (features.spread > 0) & ~genes.duplicated(), int(cohort.event.sum())
    if len(cohort) < _FEWEST_PATIENTS or events < _FEWEST_EVENTS or usable.sum() < FEWEST_GENES:
        raise InputError(
            f"Cohort {quoted(name)} has {len(cohort):,} patients, {events:,} events and {usable.sum():,} "
            f"genes that vary. A source needs {_FEWEST_PATIENTS}, {_FEWEST_EVENTS} and {FEWEST_GENES}. "
            "Take it off the list."
        )
    values = within_strata(features.transform(cohort.expression)[:, usable], cohort.stratum_codes)
    values /= values.std(axis=0) + 1e-6
    values -= values.mean(axis=1, keepdims=True)  # a sample's overall level belongs to the platform

    ones = np.ones((len(cohort), 1))
    residuals = RiskSets(cohort.time, cohort.event, cohort.stratum_codes).residuals(0 * ones, ones)[:, 0]
    z = (residuals / events**0.5).astype(np.float32) @ values
    count = min(len(cohort) // _PATIENTS_A_PROGRAMME, _MOST_PROGRAMMES)
    components = principal_scores(values)[:, : -count - 1 : -1].astype(np.float32)
    programmes = (components / components.std(axis=0)).T @ values / len(cohort)
    source = AtlasSource(
        name, cancer, endpoint, len(cohort), events, credit, z, programmes, len(cohort), record
    )
    return Atlas(genes[usable], (source,))


def build_atlas(cohorts: str | Path | Mapping[str, Cohort]) -> Atlas:
    """Summarise cohorts as sources, which `FitOptions.prior` adds to the built-in ones.

    A patient who is in several cohorts counts in the first. A cohort that shares patients with a built-in
    source takes its place.

    Args:
        cohorts: a list's file, with a `cancer` column; or cohorts that have their `cancer`, by name.

    Example:
        >>> from dataclasses import replace
        >>> cohort = replace(gsmodels.simulate(100, 200).cohort, cancer="ovary")
        >>> atlas = build_atlas({"ours": cohort})
        >>> atlas.table()["patients"].tolist()
        [100]
        >>> gsmodels.save_atlas(atlas, "ours.atlas")
    """
    described = {} if isinstance(cohorts, Mapping) else descriptions(cohorts)
    cohorts = cohorts if isinstance(cohorts, Mapping) else read_cohorts(cohorts)
    check_source_names(cohorts, [cancer_name(cohort.cancer or "") for cohort in cohorts.values()])
    summaries, notes = [], []
    for name, cohort in without_repeats(cohorts).items():
        summary = summarise(cohort, name, **described.get(name, {}))
        (source,), shared = summary.sources, sorted(sources_with_patients_of(load_atlas(), cohort))
        summaries.append(replace(summary, sources=(replace(source, replaces=shared),)))
        notes += [f"{name}: {note}" for note in cohort.notes]
        if shared:
            notes.append(
                f"{name} may share patients with the built-in {', '.join(shared)}, and takes its place."
            )
        if source.cancer not in CANCERS:
            notes.append(f"{name}: {source.cancer} is a new cancer to the atlas. Check its spelling.")
    return replace(Atlas.joined(summaries), notes=tuple(notes))
