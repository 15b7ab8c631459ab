"""The approved symbol of a human gene, from any of its names.

The data are the HUGO Gene Nomenclature Committee's (CC0). Each table is loaded when a name first needs it.
"""

import gzip
import re
from collections.abc import Sequence
from functools import cache
from itertools import compress
from pathlib import Path

import numpy as np

GENES = Path(__file__).with_name("tables") / "dictionary-genes.tsv.gz"
SYNONYMS = GENES.with_name("dictionary-synonyms.tsv.gz")

# In a paper's table or beside the genes, these are clinical terms, though some are also a gene's old name.
CLINICAL_TERMS = frozenset(
    [
        "AGE",
        "SEX",
        "GENDER",
        "RACE",
        "ETHNICITY",
        "TNM",
        "STAGE",
        "GRADE",
        "SIZE",
        "NODE",
        "NODES",
        "NODAL",
        "ER",
        "PR",
        "PT",
        "PN",
        "PM",
        "N",
        "M",
        "TYPE",
        "SUBTYPE",
        "HISTOLOGY",
        "SITE",
        "ARM",
        "STATUS",
        "SCORE",
        "RISK",
        "TREATMENT",
        "THERAPY",
        "CHEMO",
        "CHEMOTHERAPY",
        "RADIOTHERAPY",
        "RADIATION",
        "NAC",
        "SURGERY",
        "RESECTION",
        "RESIDUAL",
        "MARGIN",
        "SMOKING",
        "SMOKER",
        "ALCOHOL",
        "MENOPAUSE",
        "BMI",
        "KPS",
        "ECOG",
        "GLEASON",
        "FIGO",
        "IPI",
        "NPI",
        "FAB",
        "LVI",
        "PNI",
        "NLR",
        "PSA",
        "CEA",
        "LDH",
        "AST",
        "ALT",
        "MSI",
        "MSS",
        "CIN",
        "HRD",
        "TMB",
        "HPV",
        "PURITY",
        "BATCH",
        "OS",
        "DSS",
        "PFS",
        "DFS",
        "RFS",
    ]
)

_ENSEMBL = re.compile(r"(?:.*\|)?(ENSG\d{11})(?:-\d+)?(?:\|.*)?")
_WITH_ENTREZ = re.compile(r"(.*)(?:\||-\()(\d{1,10})\)?")
_RODENT_STYLE = re.compile(r"\n[A-Z]\d*(?!orf)[a-z]")
_HUMAN_STYLE = re.compile(r"\n[A-Z]\d*(?:[A-Z]|orf)")
_LONG_LIST = 50
_NEIGHBOURHOOD = 100  # of an integer, in which the share of Entrez ids is its chance of being one by accident


def symbol_keys(names: Sequence[str]) -> list[str]:
    """Names in upper case, with one separator: R writes `HLA-A` as `HLA.A`.

    Example:
        >>> symbol_keys(["hla.a", "C1orf43"])
        ['HLA-A', 'C1ORF43']
    """
    text = "\n".join(names).upper().replace(".", "-").replace("_", "-").replace(" ", "-")
    keys = text.split("\n")
    if len(keys) == len(names):
        return keys
    return [symbol_keys([name.replace("\n", " ")])[0] for name in names]


@cache
def _columns(path: Path) -> dict[str, list[str]]:
    header, _, body = gzip.decompress(path.read_bytes()).decode().partition("\n")
    names, cells = header.split("\t"), body.replace("\n", "\t").split("\t")[:-1]
    return {name: cells[index :: len(names)] for index, name in enumerate(names)}


@cache
def _symbol_by(kind: str) -> dict[str, str]:
    """Approved symbols by `symbol`, `ensembl`, `entrez` or `synonym`."""
    if kind == "synonym":
        return dict(zip(_columns(SYNONYMS)["key"], _columns(SYNONYMS)["symbol"], strict=True))
    table = _columns(GENES)
    keys = symbol_keys(table[kind]) if kind == "symbol" else table[kind]
    symbols = dict(zip(keys, table["symbol"], strict=True))
    symbols.pop("", None)
    return symbols


@cache
def _aliases() -> frozenset[str]:
    table = _columns(SYNONYMS)
    return frozenset(compress(table["key"], map("a".__eq__, table["kind"])))


def _are_entrez_ids(integers: list[str]) -> bool:
    """Whether these are human Entrez ids, and not row numbers, probe numbers or another species' ids.

    Most integers below 10,000 are Entrez ids, so the list must have more of them than chance would give.
    """
    numbers = np.unique(np.array(integers, dtype=np.int64))
    if len(numbers) > 2 and numbers[-1] - numbers[0] < 1.25 * len(numbers):
        return False
    known = np.sort(np.array(list(_symbol_by("entrez")), dtype=np.int64))
    hits = np.isin(numbers, known)
    if hits.mean() >= 0.9:
        return True
    near = np.searchsorted(known, numbers + _NEIGHBOURHOOD) - np.searchsorted(known, numbers - _NEIGHBOURHOOD)
    chance = near / (2 * _NEIGHBOURHOOD)
    excess = hits.sum() - chance.sum()
    return bool(hits.mean() >= 0.5 and excess > 4 * np.sqrt(np.sum(chance * (1 - chance))))


def _look_up(key: str) -> str | None:
    """The gene of a key that is neither an approved symbol nor an integer."""
    if "ENSG" in key and (ensembl := _ENSEMBL.fullmatch(key)):
        return _symbol_by("ensembl").get(ensembl[1])
    if ("|" in key or "(" in key) and (pair := _WITH_ENTREZ.fullmatch(key)):
        return _symbol_by("entrez").get(pair[2]) or _symbol_by("symbol").get(pair[1]) or _look_up(pair[1])
    return _symbol_by("synonym").get(key)


def _of_another_species(genes: Sequence[str], symbols: list[str | None]) -> bool:
    """Mouse and rat symbols are written `Actb`. Other species share only some of their symbols with us."""
    text = "\n" + "\n".join(genes)
    rodent = len(_RODENT_STYLE.findall(text))
    if rodent and rodent > len(_HUMAN_STYLE.findall(text)):
        return True
    if len(genes) < _LONG_LIST:
        return False
    known = 1 - symbols.count(None) / len(genes)
    return known < (0.8 if text.islower() else 0.25)


def are_aliases(genes: Sequence[str]) -> list[bool]:
    """Whether each name is only an alias. Many of those, such as LAB and OUT, have other meanings too.

    Example:
        >>> are_aliases(["HER2", "ERBB2", "SEPT2"])
        [True, False, False]
    """
    return list(map(_aliases().__contains__, symbol_keys(genes)))


def is_synonym(gene: str) -> bool:
    """Whether a name is a gene's alias or previous symbol, and so not an approved symbol or a stable id.

    Example:
        >>> is_synonym("HER2"), is_synonym("ERBB2"), is_synonym("2064")
        (True, False, False)
    """
    return symbol_keys([gene])[0] in _symbol_by("synonym")


def approved_symbols(genes: Sequence[str], *, any_species: bool = False) -> list[str | None]:
    """Each gene's approved HGNC symbol, or None if the name is unknown or stands for several genes.

    Pass a file's or a model's genes all at once. The whole list decides whether its integers are Entrez ids,
    and whether it is of another species, whose symbols are never taken for human ones.

    Args:
        genes: symbols in any letter case, previous symbols, aliases, Ensembl ids with or without a version,
            Entrez ids, or `SYMBOL|entrez`.
        any_species: look the names up even if the list as a whole is not of human genes.

    Example:
        >>> approved_symbols(["HER2", "ENSG00000141510.18", "1956", "sept2", "201_at"])
        ['ERBB2', 'TP53', 'EGFR', 'SEPTIN2', None]
        >>> approved_symbols(["Trp53", "Actb"])
        [None, None]
    """
    if not len(genes):
        return []
    keys = symbol_keys(genes)
    symbols: list[str | None] = list(map(_symbol_by("symbol").get, keys))
    integers = []
    for index in [index for index, symbol in enumerate(symbols) if symbol is None]:
        key = keys[index]
        if key.isascii() and key.isdigit() and len(key) <= 10:
            integers.append(index)
        else:
            symbols[index] = _look_up(key)
    if integers and _are_entrez_ids([keys[index] for index in integers]):
        by_entrez = _symbol_by("entrez")
        for index in integers:
            symbols[index] = by_entrez.get(keys[index])
    return [None] * len(genes) if not any_species and _of_another_species(genes, symbols) else symbols
