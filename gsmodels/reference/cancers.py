"""The names of cancers. Importing this loads nothing heavy."""

import difflib
import re
from collections.abc import Collection
from functools import cache
from pathlib import Path

from gsmodels.errors import InputError

# Each name, then TCGA's codes in capitals and other words for it.
_OTHER_NAMES = {
    "adrenal": "ACC adrenocortical",
    "bile-duct": "CHOL cholangiocarcinoma biliary",
    "bladder": "BLCA urothelial",
    "breast": "BRCA",
    "cervix": "CESC cervical",
    "colorectal": "COAD READ colon rectum rectal bowel crc coadread",
    "esophagus": "ESCA esophageal oesophagus oesophageal",
    "glioma": "GBM LGG glioblastoma gbmlgg",
    "head-and-neck": "HNSC head-neck hnscc",
    "kidney": "KICH KIRC KIRP renal",
    "leukemia": "LAML leukaemia aml",
    "liver": "LIHC hepatocellular hcc",
    "lung": "LUAD LUSC nsclc",
    "lymphoma": "DLBC dlbcl",
    "medulloblastoma": "",
    "melanoma": "SKCM",
    "mesothelioma": "MESO",
    "myeloma": "multiple-myeloma",
    "neuroblastoma": "",
    "ovary": "OV ovarian",
    "pancreas": "PAAD pancreatic pdac",
    "paraganglioma": "PCPG pheochromocytoma phaeochromocytoma",
    "prostate": "PRAD",
    "sarcoma": "SARC",
    "stomach": "STAD gastric",
    "testis": "TGCT testicular",
    "thymus": "THYM thymoma",
    "thyroid": "THCA",
    "uterus": "UCEC UCS uterine endometrial endometrium",
    "uveal-melanoma": "UVM uveal",
}
CANCERS = tuple(_OTHER_NAMES)
_NAME_OF = {word.lower(): name for name, words in _OTHER_NAMES.items() for word in (name, *words.split())}


@cache
def study_of_site() -> dict[str, str]:
    """The atlas's TCGA cohorts by tissue source site, the second field of a barcode."""
    lines = Path(__file__).with_name("tables").joinpath("tcga-sites.tsv").read_text("ascii").splitlines()
    return {site: study for study, *sites in map(str.split, lines) for site in sites}


def cancer_name(text: str) -> str:
    """The usual name of a cancer. One that is not listed keeps its own, in lower case and with hyphens.

    Example:
        >>> [cancer_name(text) for text in ("TCGA-OV", "Ovarian cancer", "Ewing sarcoma")]
        ['ovary', 'ovary', 'ewing-sarcoma']
    """
    plain = "-".join(re.findall(r"[^\W_]+", text.lower())).removeprefix("tcga-")
    return _NAME_OF.get(re.sub(r"-(cancer|carcinoma|adenocarcinoma)$", "", plain), plain)


def known_cancer(text: str, others: Collection[str] = ()) -> str:
    """As `cancer_name`, for a cancer that is listed here or among `others`."""
    name, names = cancer_name(text), sorted({*CANCERS, *others})
    if name not in names:
        close = difflib.get_close_matches(name, [*_NAME_OF, *others], n=1, cutoff=0.75)
        guess = f" Did you mean {cancer_name(close[0])}?" if close else ""
        raise InputError(
            f"--cancer {text!r} is not a cancer that the atlas knows.{guess} Leave the option out, or give a "
            f"TCGA code or one of: {', '.join(names)}."
        )
    return name
