"""Saying which sources of the atlas a file could not be checked against."""

import shlex
from collections.abc import Sequence

from gsmodels.data.cohort import Cohort, Patients
from gsmodels.overlap.prior_patients import PriorPatients, has_profiles
from gsmodels.reference.atlas import AtlasSource
from gsmodels.reference.atlas_file import load_atlas
from gsmodels.text.messages import counted

_MOST_NAMED = 6


def unchecked_notes(
    prior: PriorPatients,
    patients: Patients,
    cancer: str | None,
    whose: str = "The cohort",
    *,
    refit: bool = True,
) -> list[str]:
    """A note if these patients could be in a source of `prior` without being recognised.

    Some sources have no profiles, so that no choice of genes can help. Where only those remain, the note is
    kept for the ones of `cancer`, since it would otherwise come with every file that has no follow-up.

    Args:
        refit: whether a source can be left out on request.
    """
    names = prior.unchecked(patients)
    near = {source.name for source in load_atlas().sources if source.cancer == cancer} | set(prior.added)
    lacks_genes = {name for name in names if name in prior.added or has_profiles(name)}
    if not lacks_genes - set(prior.added):
        names &= near
    if not names:
        return []
    ordered = sorted(names, key=lambda name: (name not in near, name not in lacks_genes, name))
    listed = ", ".join(ordered[:_MOST_NAMED])
    if len(names) > _MOST_NAMED:
        listed += f" and {counted(len(names) - _MOST_NAMED, 'other source')}"
    why = "the file has too few of the genes that" if lacks_genes else "only barcodes or follow-up"
    remedies = ["give all the measured genes"] * bool(lacks_genes)
    remedies += ["keep any TCGA barcodes as the samples' ids"] * bool(names - lacks_genes)
    remedy = " and ".join(remedies)
    if refit:
        option = shlex.quote(",".join(sorted(names))) if len(names) <= _MOST_NAMED else "their source's name"
        remedy += f", or fit with --prior-without {option}"
    return [
        f"{whose} could not be checked for patients of the atlas's {listed}: {why} identify them. Any such "
        f"patient's score is not held out. If there may be one, {remedy}."
    ]


def notes_for_fit(sources: Sequence[AtlasSource], cohort: Cohort, cancer: str | None) -> list[str]:
    """The notes for a cohort that is fitted from these sources, and for those that it reserves."""
    prior, notes = PriorPatients.of(sources), []
    for patients in (cohort, *cohort.reserved):
        whose = "The cohort" if patients is cohort else "A cohort of --measured-in"
        notes += unchecked_notes(prior, patients, cancer, whose)
    return list(dict.fromkeys(notes))
