"""Leaving out the patients that a model has seen, in its training or through its prior."""

import shlex
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gsmodels.arrays import Bools
from gsmodels.data.cohort import Cohort
from gsmodels.data.specimens import from_barcode
from gsmodels.errors import InputError
from gsmodels.overlap.known_patients import KnownPatients
from gsmodels.overlap.prior_patients import PriorPatients, cancers_by_barcode
from gsmodels.overlap.records import Record
from gsmodels.overlap.replicates import independent_groups
from gsmodels.overlap.sketch import measured
from gsmodels.overlap.unchecked import unchecked_notes
from gsmodels.reference.cancers import study_of_site
from gsmodels.text.messages import a_few, counted

_GENES_TO_BE_SURE = 200


def _without(cohort: Cohort, seen: Bools, which: str, step: str, remedy: str) -> Cohort:
    if not seen.any():
        return cohort
    groups = independent_groups(cohort)
    seen = np.isin(groups, groups[seen])
    found = f"{counted(int(seen.sum()), 'sample')} {which} ({a_few(cohort.samples[seen])})"
    if cohort.event[~seen].sum() < 2:
        raise InputError(f"The cohort has {found}, and too few events among the others. {remedy}")
    note, genes = f"Left out {found}.", len(measured(cohort).genes)
    if genes < _GENES_TO_BE_SURE and not all(map(from_barcode, cohort.samples)):
        note += (
            f" With only {counted(genes, 'gene')} in the file, more of them may remain among the others, "
            "whose scores would then not be held out. To be sure, give a file with all the genes."
        )
    return replace(
        cohort.take(np.flatnonzero(~seen)),
        notes=(*cohort.notes, note),
        flow=(*cohort.flow, (step, int(seen.sum()))),
    )


def _reaching(sources: set[str], model: str) -> str:
    names = (f"TCGA's {name}" if name in study_of_site().values() else name for name in sorted(sources))
    return f"{', '.join(names)}, whose outcomes reached {model} through the atlas"


def _refitted(sources: set[str]) -> str:
    return f"a model fitted with --prior-without {shlex.quote(','.join(sorted(sources)))}"


def without_known(cohort: Cohort, known: Sequence[Record], model: str, cancer: str | None = None) -> Cohort:
    """The cohort without the patients that `model` has seen and their replicates, with a note.

    Another note tells of any record that the cohort could not be checked against.

    Args:
        known: of the model's training, its prior and any recalibration.
        model: its name, for messages.
        cancer: the model's, whose sources a note names first.

    Raises:
        InputError: too few events remain.
    """
    trained = (record.recognise(cohort) for record in known if not isinstance(record, PriorPatients))
    cohort = _without(
        cohort,
        np.logical_or.reduce([np.zeros(len(cohort), bool), *trained]),
        f"that {model} was trained on",
        "The model was trained on them",
        "Scoring a model on patients who helped to train it, recalibrate it or choose its genes flatters it: "
        "use another cohort, or cross-validate with `gsmodels evaluate`.",
    )
    if any(isinstance(record, KnownPatients) and not record.can_check(cohort) for record in known):
        note = (
            f"The cohort could not be checked for patients that {model} was trained on: the file has "
            "too few of the genes that identify them. If it has any, their scores are not held out. To be "
            "sure, give all the measured genes."
        )
        cohort = replace(cohort, notes=(*cohort.notes, note))
    priors = [record for record in known if isinstance(record, PriorPatients)]
    if not priors:
        return cohort
    built_in = sorted({name for record in priors for name in record.cancers})
    added = {name: stored for record in priors for name, stored in record.added.items()}
    prior = PriorPatients(built_in, added)
    seen, sources, suspected = prior.find(cohort, hints=False)
    by_barcode = all(cancers_by_barcode(cohort.samples[seen].tolist()))
    cohort = _without(
        cohort,
        seen,
        f"{'of' if by_barcode else 'that include patients of'} {_reaching(sources, model)}",
        "The model's prior has seen them",
        f"They are not held out. Use another cohort, or {_refitted(sources | suspected)}.",
    )
    note = (
        f"The cohort may have patients of {_reaching(suspected, model)}. If so, they are not held out: use "
        f"{_refitted(suspected)}."
    )
    notes = [note] * bool(suspected) + unchecked_notes(prior, cohort, cancer)
    notes = [note for note in notes if note not in cohort.notes]
    return replace(cohort, notes=(*cohort.notes, *notes)) if notes else cohort
