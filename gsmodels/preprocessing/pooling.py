"""Joining cohorts from different platforms into one, with a stratum for each."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from gsmodels.arrays import Floats, Ints, Names
from gsmodels.data.cohort import Cohort, Patients
from gsmodels.data.gene_ids import locate
from gsmodels.data.levels import with_common_levels
from gsmodels.data.scales import LINEAR, moments
from gsmodels.data.time_units import DAYS_IN, follow_up
from gsmodels.errors import InputError
from gsmodels.overlap.known_patients import KnownPatients
from gsmodels.overlap.sketch import measured
from gsmodels.text.messages import a_few, counted, quoted

_FEWEST_PATIENTS = 10
_LEAST_SHARED = 0.1  # of the smaller of two sets of genes


def _on_shared_genes(cohort: Cohort, other: Cohort) -> Patients | None:
    """The first cohort's patients on the genes of both files, if there are any."""
    table = measured(cohort)
    columns = np.flatnonzero(locate(table.genes.tolist(), measured(other).genes.tolist()) >= 0)
    if not len(columns):
        return None
    return Patients(
        samples=cohort.samples, genes=table.genes[columns], expression=table.at(columns), scale=cohort.scale
    )


def without_repeats(cohorts: Mapping[str, Cohort]) -> dict[str, Cohort]:
    """The cohorts, with a patient who occurs in several kept only in the first.

    Patients are recognised by barcode or by expression profile, never by a plain id such as `S1`.
    """
    kept: dict[str, Cohort] = {}
    known: dict[str, KnownPatients] = {}
    for name, cohort in cohorts.items():
        for earlier, record in known.items():
            repeated = record.recognise(cohort)
            if not record.can_check(cohort):
                shared = _on_shared_genes(kept[earlier], cohort)
                if shared is not None and (narrow := KnownPatients.learn(shared)).can_check(cohort):
                    repeated |= narrow.recognise(cohort)
                else:
                    note = f"Shares too few genes with {earlier} to be checked for the same patients."
                    cohort = replace(cohort, notes=(*cohort.notes, note))
            if cohort.groups is not None:
                repeated = np.isin(cohort.groups, cohort.groups[repeated])
            if not repeated.any():
                continue
            found = f"{counted(int(repeated.sum()), 'sample')} ({a_few(cohort.samples[repeated])})"
            if cohort.event[~repeated].sum() < 2:
                raise InputError(
                    f"Cohort {quoted(name)} has {found} that are also in {quoted(earlier)}, and too few "
                    "events among its others. A patient counts once: take one of the two off the list."
                )
            cohort = replace(
                cohort.take(np.flatnonzero(~repeated)),
                notes=(*cohort.notes, f"Left out {found} that are also in {earlier}."),
                flow=(*cohort.flow, (f"Also in {earlier}", int(repeated.sum()))),
            )
        kept[name] = cohort
        if len(kept) < len(cohorts):
            known[name] = KnownPatients.learn(cohort)
    return kept


def _logged(cohort: Cohort) -> Floats:
    values = cohort.expression
    if cohort.scale == "counts":  # the median ratio to each gene's geometric mean is the library's size
        logs = np.log2(np.where(values > 0, values, np.nan))
        common = np.isnan(logs).mean(axis=0) <= np.quantile(np.isnan(logs).mean(axis=0), 0.25)
        ratios = pd.DataFrame(logs[:, common] - moments(logs[:, common])[0])
        values = values / np.exp2(ratios.median(axis=1).fillna(0).to_numpy(np.float32))[:, None]
    return np.log2(1 + np.maximum(values, 0)) if cohort.scale in LINEAR else values


def _joined_genes(cohorts: Mapping[str, Cohort]) -> tuple[Names, list[Ints]]:
    """Every gene, as the first cohort that has it spells it, and each cohort's columns among them."""
    genes: list[str] = []
    columns = []
    for name, cohort in cohorts.items():
        indices = locate(cohort.genes.tolist(), genes) if genes else np.full(len(cohort.genes), -1)
        indices[pd.Series(indices).duplicated().to_numpy()] = -1
        new = indices < 0
        if genes and (~new).sum() < max(_LEAST_SHARED * min(len(genes), len(indices)), 1):
            raise InputError(
                f"Cohort {quoted(name)} shares only {counted(int((~new).sum()), 'gene')} with the cohorts "
                f"before it: it has {a_few(cohort.genes)}, and they have {a_few(genes)}. Translate its ids "
                "with a gene_map column in the list."
            )
        indices[new] = len(genes) + np.arange(new.sum())
        genes += cohort.genes[new].tolist()
        columns.append(indices)
    return np.array(genes, dtype=object), columns


def _joined_expression(cohorts: list[Cohort], columns: list[Ints], genes: int) -> Floats:
    """On the first cohort's scale: each gene has the mean and deviation of the first cohort it varies in."""
    joined = np.full((sum(map(len, cohorts)), genes), np.nan, dtype=np.float32)
    means, deviations = np.full((2, genes), np.nan)
    start = 0
    for cohort, indices in zip(cohorts, columns, strict=True):
        logged = _logged(cohort)
        mean, deviation = moments(logged)
        varies = deviation > 1e-6
        shared = varies & np.isfinite(means[indices])
        # A gene that is new here moves to the common scale as the shared genes do.
        ratio = np.median(deviations[indices[shared]] / deviation[shared]) if shared.any() else 1.0
        level = np.median(means[indices[shared]]) - ratio * np.median(mean[shared]) if shared.any() else 0.0
        new = varies & ~shared
        means[indices[new]], deviations[indices[new]] = level + ratio * mean[new], ratio * deviation[new]

        values = means[indices] + (logged - mean) * deviations[indices] / np.where(varies, deviation, np.nan)
        if cohorts[0].scale in LINEAR:
            values = np.maximum(np.exp2(np.minimum(values, 60)) - 1, 0)
        # The first cohort's own patients are later predicted from their values as they are.
        joined[start : start + len(cohort), indices] = (
            values if start else np.where(varies, cohort.expression, np.nan)
        )
        start += len(cohort)
    return joined


def _joined_covariates(cohorts: Mapping[str, Cohort]) -> pd.DataFrame:
    columns = {}
    for column in dict.fromkeys(column for cohort in cohorts.values() for column in cohort.covariates):
        kinds = {
            pd.api.types.is_numeric_dtype(cohort.covariates[column]): name
            for name, cohort in cohorts.items()
            if column in cohort.covariates
        }
        if len(kinds) > 1:
            raise InputError(
                f"The covariate {quoted(column)} holds numbers in cohort {quoted(kinds[True])} and "
                f"categories in {quoted(kinds[False])}. Write it the same way in both, or leave it out of "
                "--covariates."
            )
        parts = [cohort.covariates.get(column, [np.nan] * len(cohort)) for cohort in cohorts.values()]
        columns[column] = np.concatenate([np.asarray(p, float if True in kinds else object) for p in parts])
    return pd.DataFrame(columns)


def _times(cohort: Cohort, first: Cohort) -> Floats:
    """In the first cohort's unit. No risk set spans two cohorts, so an unknown unit need only be alike."""
    if cohort.time_unit and first.time_unit:
        return cohort.time * (DAYS_IN[cohort.time_unit] / DAYS_IN[first.time_unit])
    return cohort.time * (follow_up(first.time) / (follow_up(cohort.time) or 1) or 1)


@dataclass(frozen=True, eq=False)
class Pool:
    """Several cohorts as one.

    Attributes:
        cohort: all the patients, on the first cohort's scale. Its strata are the cohorts, each divided by any
            strata of its own, and they sort in the cohorts' order. A gene is NaN in a cohort that lacks it.
        parts: the cohorts as they were given, less repeated patients, in the order of `cohort`'s rows.
    """

    cohort: Cohort
    parts: dict[str, Cohort]


def pool(cohorts: Mapping[str, Cohort], *, checked: bool = False) -> Pool:
    """Join cohorts on their genes. No outcome plays a part in how their values are scaled.

    Args:
        cohorts: by name. The first gives the scale, the time unit and the genes' spellings.
        checked: they have been through `without_repeats`, so keep every patient.

    Example:
        >>> one, two = (gsmodels.simulate(50, genes, seed=genes).cohort for genes in (20, 30))
        >>> joined = pool({"one": one, "two": two}).cohort
        >>> joined.expression.shape, joined.strata.nunique()
        ((100, 30), 2)
    """
    cohorts = dict(cohorts) if checked else without_repeats(cohorts)
    parts, first = list(cohorts.values()), next(iter(cohorts.values()))
    for name, cohort in cohorts.items():
        cohort.check(f"Cohort {quoted(name)}")
        if len(cohort) < _FEWEST_PATIENTS:
            raise InputError(
                f"Cohort {quoted(name)} has {counted(len(cohort), 'patient')}, too few to scale its genes "
                f"by. Take it off the list, or add patients to make {_FEWEST_PATIENTS}."
            )
    genes, columns = _joined_genes(cohorts)
    owners = np.repeat(np.array([f"{name}: " for name in cohorts], dtype=object), list(map(len, parts)))
    samples = np.concatenate([cohort.samples for cohort in parts])
    groups = np.concatenate([cohort.samples if cohort.groups is None else cohort.groups for cohort in parts])
    strata = [
        f"{index:03} {name} {level}".strip()
        for index, (name, cohort) in enumerate(cohorts.items())
        for level in ([""] * len(cohort) if cohort.strata is None else cohort.strata)
    ]
    everywhere = int((np.bincount(np.concatenate(columns)) == len(parts)).sum())
    spelt = with_common_levels({name: replace(cohort, notes=()) for name, cohort in cohorts.items()})
    covariates = _joined_covariates(spelt)
    notes = [
        f"Joined {counted(len(parts), 'cohort')}: {counted(len(samples), 'patient')} and "
        f"{counted(len(genes), 'gene')}, of which {everywhere:,} are in every cohort.",
        *(f"{name}: {note}" for name, cohort in spelt.items() for note in cohort.notes),
        *(
            f"{name} lacks {a_few(lacking, 10)}, which counts as missing there."
            for name, cohort in cohorts.items()
            if (lacking := [column for column in covariates if column not in cohort.covariates])
        ),
    ]
    joined = Cohort(
        samples=np.where(pd.Series(samples).duplicated(), owners + samples, samples),
        genes=genes,
        expression=_joined_expression(parts, columns, len(genes)),
        scale=first.scale,
        covariates=covariates,
        strata=pd.Series(strata, name="cohort", dtype=object),
        notes=tuple(notes),
        time=np.concatenate([_times(cohort, first) for cohort in parts]),
        event=np.concatenate([cohort.event for cohort in parts]),
        groups=owners + groups if any(cohort.groups is not None for cohort in parts) else None,
        time_unit=first.time_unit,
        cautions=tuple(dict.fromkeys(caution for cohort in parts for caution in cohort.cautions)),
        gene_lists=tuple(dict.fromkeys(path for cohort in parts for path in cohort.gene_lists)),
    )
    return Pool(joined, cohorts)
