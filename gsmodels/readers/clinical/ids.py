"""The ids of samples and patients, as an expression file and a clinical table each write them."""

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import takewhile

from gsmodels.data.specimens import patient_ids
from gsmodels.readers import headings
from gsmodels.readers.clinical.outcome_names import outcome_columns
from gsmodels.readers.formats.tables import Table
from gsmodels.text.cells import id_keys, is_missing, is_number

_ID_NAMES = (*headings.SAMPLE, *headings.PATIENT, "id", "name", "title")
_FILE_ENDING = re.compile(
    r"(?:[._]?(?:aligned|sorted|sortedbycoord|out|dedup|markdup|genes|htseq|quant))*"
    r"\.(?:bam|sam|cram|cel|counts?|results|sf|tab|tsv|txt)(?:\.gz)?$",
    re.IGNORECASE,
)


def patient_keys(ids: Sequence[str]) -> list[str]:
    """Ids as `id_keys` spells them, with TCGA and TARGET barcodes cut down to the patient."""
    return id_keys(patient_ids(ids))


def id_columns(table: Table) -> list[int]:
    """The columns that may hold the samples' ids, the likeliest first.

    A column of numbers counts only by its name, or as the first of a table with no named ids: row numbers
    and ages would match numeric ids by chance.
    """
    named = [at for name in _ID_NAMES for at, key in enumerate(table.keys) if key == name]

    def could_be_ids(column: list[str]) -> bool:
        cells = column[:200]
        return 5 * len(set(cells)) > len(cells) and not all(is_number(c) or is_missing(c) for c in cells)

    others = [at for at, column in enumerate(table.columns) if at not in named and could_be_ids(column)]
    first = not named and 0 not in others and 0 not in outcome_columns(table.names)
    return named + [0] * first + others


def _without_shared_ends(names: list[str]) -> list[str]:
    words = [re.split(r"([-_./\\])", name) for name in names]

    def shared(lists: Iterable[list[str]]) -> int:
        return len(list(takewhile(lambda same: len(set(same)) == 1, zip(*lists, strict=False))))

    start, end = shared(words), shared(parts[::-1] for parts in words)
    return ["".join(parts[start : len(parts) - end]) for parts in words]


def ids_from_files(names: list[str], known_share: Callable[[Sequence[str]], float]) -> list[str]:
    """The ids in names such as `bam/P01.sorted.bam`, where the clinical table knows those better."""
    if not all(map(_FILE_ENDING.search, names)):
        return names
    paths = [re.split(r"[/\\]", _FILE_ENDING.sub("", name)) for name in names]
    stems = [path[-1] for path in paths]
    readings = [
        stems,
        [path[-2] if len(path) > 1 else "" for path in paths],
        _without_shared_ends(stems),
        [re.sub(r"^(GSM\d+)\D.*", r"\1", stem) for stem in stems],
        [re.sub(r"_S\d+(?:_L\d{3})?(?:_R\d)?(?:_001)?$", "", stem) for stem in stems],  # Illumina's additions
    ]
    return max([names, *(ids for ids in readings if len(set(ids)) == len(ids))], key=known_share)
