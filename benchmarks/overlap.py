"""How often patients are known again, and how often others are taken for them.

Usage: python benchmarks/overlap.py [records] [prior] [replicates]
"""

import sys
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from common import NARROW, PAN_CANCER, SEED, divide, load, show, wide_cohorts

from gsmodels.arrays import Floats, Ints
from gsmodels.data.cohort import Cohort
from gsmodels.data.scales import moments
from gsmodels.overlap.known_patients import KnownPatients
from gsmodels.overlap.prior_patients import PriorPatients, sources_with_patients_of
from gsmodels.overlap.replicates import find_replicates
from gsmodels.reference.atlas_file import load_atlas
from gsmodels.stats.factors import main_axes

RNG = np.random.default_rng(SEED)
COHORTS = [*wide_cohorts(), *(name for name in NARROW if name != PAN_CANCER)]


def renamed(cohort: Cohort) -> Cohort:
    return replace(cohort, samples=np.array([f"p{row}" for row in range(len(cohort))], dtype=object))


def with_values(cohort: Cohort, values: Floats) -> Cohort:
    return replace(renamed(cohort), expression=values.round(2).astype(np.float32), background=None)


def z_scores(values: Floats) -> Floats:
    mean, deviation = moments(values)
    return np.asarray((values - mean) / (deviation + 1e-9))


def disguises(values: Floats, trained: int) -> Iterator[tuple[str, Ints, Floats]]:
    """The first `trained` rows are the training patients."""
    own, new = np.arange(trained), np.arange(trained, len(values))
    scores = np.nan_to_num(z_scores(values))
    by_axis = np.argsort(scores @ main_axes(scores[own], 1)[1][0])
    for name, rows in {
        "All, z-scored": own,
        "25 of them, z-scored": own[:25],
        "Half of them among new patients, z-scored": np.r_[own[::2], new],
        "The quarter at one end of the main axis, z-scored": by_axis[by_axis < trained][: trained // 4],
        "New patients, z-scored": new,
        "The half of the new patients at that end, z-scored": by_axis[by_axis >= trained][: len(new) // 2],
    }.items():
        yield name, rows, z_scores(values[rows])
    yield "New patients", new, values[new]
    yield "3 of them among new patients, as log10", np.r_[own[:3], new], values[np.r_[:3, new]] * np.log10(2)
    scores = z_scores(values[own])
    batches = RNG.normal(0, 0.3, (3, scores.shape[1]))[own % 3]
    yield "All, in three batches shifted by 0.3 deviations", own, scores + batches
    yield "All, with noise of 0.5 deviations", own, scores + RNG.normal(0, 0.5, scores.shape)


def records() -> None:
    rows = []
    for name in COHORTS:
        cohort = renamed(divide(load(name), 450, SEED)[0])
        varied, trained = np.argsort(-moments(cohort.expression)[1])[:2000], 2 * len(cohort) // 3
        for size in 0, 50, 20, 10, 5:
            panel = cohort.take_genes(RNG.choice(varied, size, replace=False)) if size else cohort
            record = KnownPatients.learn(panel.take(np.arange(trained)))
            for how, given, values in disguises(panel.expression, trained):
                found = record.recognise(with_values(panel.take(given), values))
                rows.append(
                    pd.DataFrame({"how": how, "genes": size, "seen": given < trained, "found": found})
                )
    table = pd.concat(rows).pivot_table("found", ["seen", "how"], "genes", sort=False)
    show(f"Share of patients recognised in {len(COHORTS)} cohorts (0 genes: all)", table.reset_index(), 4)


def prior() -> None:
    """A cohort should lose its own source of the atlas, if it has one, and no other."""
    rows, atlas = [], load_atlas()
    sources, everyone = {source.name for source in atlas.sources}, PriorPatients.of(atlas.sources)
    for name in COHORTS:
        cohort, own = load(name), {name, name.removeprefix("tcga-").upper()} & sources
        parts = {"all": cohort} | ({"60": divide(cohort, 60, SEED)[0]} if len(cohort) > 60 else {})
        for size, part in parts.items():
            found, known, suspected = everyone.find(with_values(part, z_scores(part.expression)))
            row = {"in the atlas": bool(own), "patients": size, "cohorts": 1}
            row |= {"own source left out": bool(own & (known | suspected)), "refused": found.mean() > 0.9}
            rows.append(row | {"another left out": bool((known | suspected) - own)})
    show(
        "Renamed, z-scored cohorts",
        pd.DataFrame(rows).groupby(["in the atlas", "patients"]).sum().reset_index(),
    )
    mixture = replace(renamed(load(PAN_CANCER)), strata=None)
    print(f"\n{PAN_CANCER}, renamed, loses {sorted(sources_with_patients_of(atlas, mixture))}")


def replicates() -> None:
    def count(cohort: Cohort) -> int:
        return int((find_replicates(cohort) != np.arange(len(cohort))).sum())

    print("\nSuspected:", {name: found for name in (*COHORTS, PAN_CANCER) if (found := count(load(name)))})
    subsets = [count(divide(load(name), 35, SEED + draw)[0]) > 0 for name in COHORTS for draw in range(5)]
    print(f"Subsets of 35 with a suspected pair: {sum(subsets)} of {len(subsets)}")
    rows = []
    for name in COHORTS:
        cohort = divide(load(name), 100, SEED)[0]
        for noise in 0.3, 0.5, 0.7, 1.0:
            twice = cohort.take(np.r_[: len(cohort), :3])
            twice.expression[-3:] += (
                RNG.normal(0, noise, (3, len(cohort.genes))) * moments(cohort.expression)[1]
            )
            later = replace(twice, time=twice.time + np.arange(len(twice)))
            for outcome, given in ("same", twice), ("different", later):
                first = find_replicates(given)
                rows.append({"noise": noise, "follow-up": outcome, "found": np.mean(first[-3:] == first[:3])})
    show(
        "Planted replicates found",
        pd.DataFrame(rows).pivot_table("found", "follow-up", "noise").reset_index(),
    )


if __name__ == "__main__":
    for part in records, prior, replicates:
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            part()
