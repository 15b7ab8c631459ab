"""One spelling for each gene, and matching genes by name."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from gsmodels.arrays import Ints
from gsmodels.reference.dictionary import approved_symbols, is_synonym
from gsmodels.text.cells import id_keys, substitute
from gsmodels.text.messages import counted

_SHORT_LIST = 1000

_ENSEMBL_VERSION = re.compile(r"(\nENS[A-Z]*\d{6,})\.\d+", re.IGNORECASE)
_WITH_ENTREZ = re.compile(r"(?<=\n)\?\||(?:\|\d+| \(\d+\))(?=\n)")

# Excel shows SEPT2 as 2-Sep or Sep-02, and stores it as the second of September.
_MONTH = r"(?P<month>mar|sep|dec|oct)"
_DATES = [
    re.compile(rf"\n(?P<day>\d\d?)(?:[-/ ]|\. ?){_MONTH}(?:-\d\d|-\d{{4}})?(?=\n)", re.IGNORECASE),
    re.compile(rf"\n{_MONTH}-(?P<day>\d\d?)(?=\n)", re.IGNORECASE),
    re.compile(r"\n(?:19|20)\d\d-(?P<month>03|09|10|12)-(?P<day>\d\d)(?: 00:00:00)?(?=\n)"),
]
_FAMILIES = {"mar": "MARCH", "03": "MARCH", "sep": "SEPT", "09": "SEPT"}
_FAMILIES |= {"oct": "OCT", "10": "OCT", "dec": "DEC", "12": "DEC"}
# The names that these genes were given to end the trouble.
_RENAMED = {"septin": "sept", "marchf": "march", "mtarc": "marc", "delec": "dec"}
_NEW_NAME = re.compile(rf"\n({'|'.join(_RENAMED)})(?=\d+\n)")


def plain_ids(ids: Sequence[str]) -> list[str]:
    """Drop Ensembl versions, and the Entrez id of `SYMBOL|entrez`; of `?|entrez`, keep that id."""

    def rewrite(text: str) -> str:
        text = _ENSEMBL_VERSION.sub(r"\1", f"\n{text}\n")
        if "|" in text or "(" in text:
            text = _WITH_ENTREZ.sub("", text)
        return text[1:-1]

    return substitute(ids, rewrite)


def undo_dates(ids: Sequence[str]) -> tuple[list[str], list[str], list[str]]:
    """Restore symbols that Excel made dates of.

    Returns the ids, the dates restored, and the dates that became "" because they stand for either of two
    genes: 1-Mar and 2-Mar, for MARC1 or MARCH1 and MARC2 or MARCH2.
    """
    restored: list[str] = []
    ambiguous: list[str] = []

    def symbol(match: re.Match[str]) -> str:
        name = f"{_FAMILIES[match['month'].lower()]}{int(match['day'])}"
        if name in ("MARCH1", "MARCH2"):
            ambiguous.append(match[0][1:])
            return "\n"
        restored.append(match[0][1:])
        return "\nSEP15" if name == "SEPT15" else f"\n{name}"

    def rewrite(text: str) -> str:
        text = f"\n{text}\n"
        for date in _DATES:
            text = date.sub(symbol, text)
        return text[1:-1]

    return substitute(ids, rewrite), restored, ambiguous


def gene_keys(genes: Sequence[str]) -> list[str]:
    """What the spellings of one gene share."""
    keys = id_keys(plain_ids(genes))
    return substitute(keys, lambda text: _NEW_NAME.sub(lambda m: "\n" + _RENAMED[m[1]], f"\n{text}\n")[1:-1])


def _by_symbol(genes: Sequence[str], indices: list[int]) -> dict[str, int]:
    """Those of the genes at `indices` that alone have their approved symbol, or that are named by it."""
    symbols = approved_symbols(genes)
    uses = Counter(symbols[at] for at in indices)
    return {
        symbol: at for at in indices if (symbol := symbols[at]) and (uses[symbol] == 1 or genes[at] == symbol)
    }


def locate(wanted: Sequence[str], among: Sequence[str]) -> Ints:
    """Each wanted gene's index among distinct genes, or -1.

    The same name comes first, then another spelling, then another name that the gene dictionary has for the
    gene. The last two count only where one gene fits.

    Args:
        wanted: the genes to find, such as a model's.
        among: the genes on offer, such as a file's.

    Example:
        >>> locate(["TP53", "HER2", "MYC"], ["ENSG00000141736", "ENSG00000141510"]).tolist()
        [1, 0, -1]
    """
    places = np.asarray(pd.Index(among, dtype=object).get_indexer(pd.Index(wanted, dtype=object)))

    def unmatched() -> tuple[list[int], list[int]]:
        absent = np.flatnonzero(places < 0).tolist()
        return absent, np.setdiff1d(np.arange(len(among)), places).tolist() if absent else []

    absent, spare = unmatched()
    if spare:
        keys = gene_keys([among[at] for at in spare])
        uses = Counter(keys)
        by_key = {key: at for key, at in zip(keys, spare, strict=True) if uses[key] == 1}
        places[absent] = [by_key.get(key, -1) for key in gene_keys([wanted[at] for at in absent])]
        absent, spare = unmatched()
    if spare:
        offered = _by_symbol(among, spare)
        for symbol, at in _by_symbol(wanted, absent).items():
            places[at] = offered.get(symbol, -1)
    return places


def alias_notes(wanted: Sequence[str], among: Sequence[str], places: Ints) -> list[str]:
    """A sentence on the matches of `locate` that rest on an alias or a previous symbol, if any do."""
    pairs = [
        (gene, among[at]) for gene, at in zip(wanted, places, strict=True) if at >= 0 and gene != among[at]
    ]
    ours, theirs = (gene_keys([pair[side] for pair in pairs]) for side in (0, 1))
    read = [
        f"{gene} as {other}"
        for (gene, other), key, other_key in zip(pairs, ours, theirs, strict=True)
        if key != other_key and (is_synonym(gene) or is_synonym(other))
    ]
    if not read:
        return []
    # A signature's are few, and each matters. A model of all genes meets hundreds of renamed ones.
    shown = read if len(wanted) <= _SHORT_LIST else read[:5] + ["..."] * (len(read) > 5)
    return [
        f"Matched {counted(len(read), 'gene')} by an alias or a previous symbol: read {', '.join(shown)}."
    ]
