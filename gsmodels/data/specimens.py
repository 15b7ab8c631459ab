"""Whose tissue a sample is, and of what kind."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from gsmodels.text.cells import substitute

_PATIENT = r"TCGA[-._][A-Z0-9]{2}[-._][A-Z0-9]{4}|TARGET[-._]\d\d[-._][A-Z0-9]{6}"
_BARCODE = re.compile(rf"({_PATIENT})(?:[-._](\d\d)(?!\d).*|[-._]\d)?", re.IGNORECASE)
_PAST_THE_PATIENT = re.compile(rf"(?=[Tt])(?i:({_PATIENT}))[-._].*")

# The sample type codes of TCGA and TARGET for tumours, in order of preference. Other codes are normal tissue,
# controls, cell lines or xenografts.
TUMOURS = {
    "01": "primary",
    "03": "primary, from blood",
    "09": "primary, from bone marrow",
    "05": "new primary",
    "06": "metastatic",
    "07": "further metastatic",
    "02": "recurrent",
    "04": "recurrent, from bone marrow",
    "40": "recurrent, from blood",
    "41": "after treatment, from bone marrow or blood",
    "42": "after treatment, from bone marrow or blood",
    "08": "tumour cells",
    "??": "of an unstated kind",
}
NORMAL = "11"

_NORMAL = re.compile(
    r"(?<!cytogenetically )\bnormal\b(?! (?:like|karyotype|cytogenetic))|\badjacent\b|\bhealthy\b"
    r"|\b(?:non|peri|para) ?(?:tumou?r|cancer|malignan|neoplas|carcinoma)|\buninvolved\b"
)
_NOT_THE_PATIENTS_TUMOUR = re.compile(
    r"\b(?:control|cell lines?|xenograft|pdx|organoid|cancer model|premalignant|benign)\b"
)
_TUMOUR = re.compile(r"tumou?r|cancer|malignan|neoplas|oma\b|leuka?emia|primary|metasta|recurren|relapse")
_KINDS = {"recurren|relapse": "02", "metasta": "06", "new primary": "05", "primary": "01"}


class Specimen(NamedTuple):
    patient: str
    code: str  # the sample type, or "" for an id that names only the patient

    @property
    def is_tumour(self) -> bool:
        return not self.code or self.code in TUMOURS

    @property
    def rank(self) -> int:
        return list(TUMOURS).index(self.code) if self.code else 0


def from_barcode(sample: str) -> Specimen | None:
    """Read a TCGA or TARGET barcode of any length, with dashes, dots or underscores.

    Example:
        >>> from_barcode("TARGET.20.PABCDE.14A.01R")
        Specimen(patient='TARGET-20-PABCDE', code='14')
    """
    match = _BARCODE.fullmatch(sample)
    return Specimen(match[1].upper().replace(".", "-").replace("_", "-"), match[2] or "") if match else None


def patient_ids(ids: Sequence[str]) -> list[str]:
    """The ids, with barcodes cut down to the patient."""
    return substitute(ids, lambda text: _PAST_THE_PATIENT.sub(r"\1", text))


def _words(text: str) -> str:
    return re.sub(r"[^a-z]+", " ", text.lower())


def says_normal(text: str) -> bool:
    """Whether words such as `tumor-adjacent normal` describe tissue that is no tumour."""
    return bool(_NORMAL.search(_words(text)))


def says_tumour(text: str) -> bool:
    return bool(_TUMOUR.search(text.lower()))


def from_description(patient: str, tissue: str) -> Specimen:
    """Read words that are known to describe a sample's tissue, such as `Solid Tissue Normal`."""
    words = _words(tissue)
    if _NORMAL.search(words) or _NOT_THE_PATIENTS_TUMOUR.search(words):
        return Specimen(patient, NORMAL)
    unstated = "??" if words.strip() else ""
    return Specimen(
        patient, next((code for kind, code in _KINDS.items() if re.search(kind, words)), unstated)
    )
