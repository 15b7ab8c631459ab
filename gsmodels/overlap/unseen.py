"""Leaving out the patients that a model has seen, in its training or through its prior."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gsmodels.arrays import Bools
from gsmodels.data.cohort import Cohort
from gsmodels.errors import InputError
from gsmodels.overlap.prior_patients import PriorPatients, cancers_by_barcode
from gsmodels.overlap.records import Record
from gsmodels.overlap.replicates import independent_groups
from gsmodels.text.messages import a_few, counted


def _without(cohort: Cohort, seen: Bools, which: str, step: str, remedy: str) -> Cohort:
    if not seen.any():
        return cohort
    groups = independent_groups(cohort)
    seen = np.isin(groups, groups[seen])
    found = f"{counted(int(seen.sum()), 'sample')} {which} ({a_few(cohort.samples[seen])})"
    if cohort.event[~seen].sum() < 2:
        raise InputError(f"The cohort has {found}, and too few events among the others. {remedy}")
    return replace(
        cohort.take(np.flatnonzero(~seen)),
        notes=(*cohort.notes, f"Left out {found}."),
        flow=(*cohort.flow, (step, int(seen.sum()))),
    )


def without_known(cohort: Cohort, known: Sequence[Record], model: str) -> Cohort:
    """The cohort without the patients that `model` has seen and their replicates, with a note.

    Args:
        known: of the model's training, its prior and any recalibration.
        model: its name, for messages.

    Raises:
        InputError: too few events remain.
    """
    trained = (record.recognise(cohort) for record in known if not isinstance(record, PriorPatients))
    cohort = _without(
        cohort,
        np.logical_or.reduce([np.zeros(len(cohort), bool), *trained]),
        f"that {model} was trained on",
        "The model was trained on them",
        "Scoring a model on patients that it was trained or recalibrated on flatters it: use another cohort, "
        "or cross-validate with `gsmodels evaluate`.",
    )
    in_prior = {cancer for record in known if isinstance(record, PriorPatients) for cancer in record.cancers}
    if not in_prior:
        return cohort
    seen, cancers, suspected = PriorPatients(sorted(in_prior)).find(cohort)
    names, perhaps = ",".join(sorted(cancers)), ",".join(sorted(suspected))
    both = ",".join(sorted(cancers | suspected))
    by_barcode = all(cancers_by_barcode(cohort.samples[seen].tolist()))
    cohort = _without(
        cohort,
        seen,
        f"{'of' if by_barcode else 'that include patients of'} TCGA's {names}, whose outcomes reached "
        f"{model} through the pan-cancer prior",
        "The model's prior has seen them",
        f"They are not held out. Use another cohort, or a model fitted with --prior-without {both}.",
    )
    note = (
        f"The cohort may have patients of TCGA's {perhaps}, whose outcomes reached {model} through the "
        f"pan-cancer prior. If so, they are not held out: use a model fitted with --prior-without {perhaps}."
    )
    return replace(cohort, notes=(*cohort.notes, note)) if suspected else cohort
