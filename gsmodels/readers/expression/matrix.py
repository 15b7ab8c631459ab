"""An expression table as its file holds it, before it is known which way round it is."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Literal

from gsmodels.arrays import Floats
from gsmodels.data.cohort import Scale
from gsmodels.data.specimens import Specimen
from gsmodels.errors import InputError
from gsmodels.readers import headings
from gsmodels.readers.clinical.outcome_names import OTHER_STATUSES, outcome_columns
from gsmodels.readers.formats.tables import Table
from gsmodels.text.cells import name_keys

Axis = Literal["rows", "columns"]


@dataclass(kw_only=True, eq=False)
class Matrix:
    """Numbers with the names of their columns, and the text beside their rows.

    Attributes:
        values: float32 `[rows, columns]`.
        labels: the columns of ids and annotation.
        genes_in, scale: set where the format says.
        transposed: the file has as columns what `values` has as rows.
        clinical: what the file says about the samples in its columns.
        specimens: each column's patient and tissue, where a sample sheet gives them.
        numbered: the first label column only counts the rows.
    """

    values: Floats
    columns: list[str]
    labels: Table
    genes_in: Axis | None = None
    transposed: bool = False
    scale: Scale | None = None
    clinical: Table | None = None
    specimens: list[Specimen | None] | None = None
    numbered: bool = False


def split_columns(
    source: object, names: Sequence[str], is_text: Callable[[int], bool], clinical: Collection[str]
) -> tuple[list[int], list[int]]:
    """The indices of the label columns and of the value columns.

    Labels are the columns with a known name, those named in `clinical`, and text at either side of the
    values. Text among the values is an error to be reported, except in a table that holds follow-up too.
    """
    keys = name_keys(names)
    asked, known = set(name_keys(list(clinical))) - {""}, headings.ANY_ID | headings.ANNOTATION
    labels = {at for at, key in enumerate(keys) if key in asked} | outcome_columns(names, keys)
    if labels:
        labels.update(filter(is_text, range(len(keys))))
        known |= OTHER_STATUSES
    labels.update(at for at, key in enumerate(keys) if key in known)
    named = [at for at, key in enumerate(keys) if key and key not in headings.ANNOTATION]
    ids_last = bool(named) and keys[named[-1]] in headings.ANY_ID
    if not (ids_last and keys[0] and not is_text(0)):
        labels.add(0)
    for side in range(len(keys)), reversed(range(len(keys))):
        for at in side:
            if at not in labels and keys[at] and not is_text(at):
                break
            if is_text(at):
                labels.add(at)
    if len(labels) == len(keys) > 1 and not is_text(len(keys) - 1):
        labels.remove(len(keys) - 1)  # one sample, under a name such as `patient`
    values = [at for at in range(len(keys)) if at not in labels]
    if not values:
        raise InputError(
            f"{source} has no columns of numbers. --expression takes a table of genes by samples, "
            "separated by commas, tabs, semicolons or spaces."
        )
    return sorted(labels), values
