"""What a model keeps so as to know the patients behind it again."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol

from gsmodels.arrays import Bools
from gsmodels.data.cohort import Patients
from gsmodels.overlap.known_patients import KnownPatients
from gsmodels.overlap.prior_patients import PriorPatients
from gsmodels.overlap.training_moments import TrainingMoments


class Record(Protocol):
    """Recognises some patients, and tells nothing of their ids or outcomes."""

    def recognise(self, patients: Patients) -> Bools:
        """Which of these patients are among those recorded."""

    def to_json(self) -> dict[str, Any]:
        """What `record_from_json` reads."""


class Seen(NamedTuple):
    """The records of the patients behind a model or a gene list, and whether they cover all of them."""

    records: tuple[Record, ...] = ()
    complete: bool = True


def record_from_json(stored: Mapping[str, Any]) -> Record:
    """A record of any format. The hashes of ids and outcomes that format 2 has are dropped."""
    if "cancers" in stored:
        return PriorPatients(stored["cancers"], stored.get("added", {}))
    if "mean" in stored:
        return TrainingMoments.from_json(stored)
    return KnownPatients.from_json(stored)
