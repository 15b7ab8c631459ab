"""Genes that mark a tumour's tissue of origin, and their expression in 14 cancers.

Most of a tumour's genes vary as much within a cancer type as between two types. The markers tell tissues
apart where a random sample of genes does not. They are the genes of a table that `scripts/build_tissues.py`
derives, and `LINEAGE_GENES`: transcription factors that keep the pattern that development gave them, also in
tissues that the table lacks. That list was written by a language model, from gene families.
"""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from gsmodels.arrays import Floats
from gsmodels.reference.dictionary import approved_symbols

TISSUES = Path(__file__).with_name("tables") / "tissues.tsv"

_NUMBERED = {
    **dict.fromkeys(("HOXA", "HOXB", "HOXC", "HOXD"), 13),
    **{"SOX": 21, "TBX": 22, "PAX": 9, "LHX": 9, "GATA": 6, "IRX": 6, "DLX": 6, "SIX": 6, "ZIC": 5},
    **{"NKX1-": 2, "NKX2-": 8, "NKX3-": 2, "NKX6-": 3, "NR2F": 2, "SALL": 4, "ALX": 4, "CDX": 4},
    **dict.fromkeys((f"FOX{letter}" for letter in "ABCDEFGHIJKLMNOPQRS"), 4),
    **dict.fromkeys(("PITX", "MEIS", "OLIG", "GRHL"), 3),
    **dict.fromkeys(("EMX", "EN", "MSX", "OTX", "ISL", "HAND", "BARX", "SIM", "PRRX", "OSR"), 2),
}
_SINGLE = (
    "AR ELF3 ELF5 ESR1 HNF1A HNF1B HNF4A HNF4G LMX1A LMX1B MITF PDX1 PGR PPARG SATB2 SHOX2 SPDEF TCF21 "
    "TFAP2A TFAP2B TFAP2C TFAP2D TFAP2E TP63 TRPS1 WT1"
)

# The families' numbers have gaps, so some of these names belong to no gene.
LINEAGE_GENES = (
    *(f"{family}{number}" for family, last in _NUMBERED.items() for number in range(1, last + 1)),
    *_SINGLE.split(),
)


@cache
def _profiles() -> pd.DataFrame:
    return pd.read_csv(TISSUES, sep="\t", index_col="gene")


def tissue_markers() -> list[str]:
    return list(dict.fromkeys([*LINEAGE_GENES, *_profiles().index]))


def tissue_profiles(markers: Sequence[str]) -> Floats:
    """`[cancers, markers]` mean log2 expression; NaN where it is not known. Any kind of id will do."""
    named = pd.Index(markers).isin(tissue_markers()).all()
    return np.asarray(_profiles().reindex(markers if named else approved_symbols(markers)).to_numpy().T)
