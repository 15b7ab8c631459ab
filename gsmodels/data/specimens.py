"""Whose tissue a sample is, and of what kind."""

import re
from typing import NamedTuple

_BARCODE = re.compile(
    r"TCGA[-._]([A-Z0-9]{2})[-._]([A-Z0-9]{4})(?:[-._](\d\d)(?!\d).*|[-._]\d)?", re.IGNORECASE
)

# TCGA's sample type codes for tumours, in order of preference. Other codes are normal tissue or controls.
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
    "08": "tumour cells",
}
_DESCRIBED = {"normal|control|cell line": "11", "recurren": "02", "metasta": "06"}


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
    """Read a TCGA barcode of any length, with dashes, dots or underscores."""
    match = _BARCODE.fullmatch(sample)
    return Specimen(f"TCGA-{match[1]}-{match[2]}".upper(), match[3] or "") if match else None


def from_description(patient: str, tissue: str) -> Specimen:
    """Read a sample sheet's words, such as `Solid Tissue Normal`."""
    codes = (code for words, code in _DESCRIBED.items() if re.search(words, tissue, re.IGNORECASE))
    return Specimen(patient, next(codes, "01"))
