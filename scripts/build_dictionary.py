"""Derive the gene dictionary from HGNC's table.

Usage: python scripts/build_dictionary.py FOLDER, where FOLDER holds hgnc.tsv.gz.
"""

import argparse
from pathlib import Path

import pandas as pd

from gsmodels.reference.dictionary import CLINICAL_TERMS, GENES, SYNONYMS, symbol_keys

_SHORTEST_ALIAS = 3  # shorter ones, such as ER and OS, mean too many other things
# What cancer papers mean by names that HGNC gives to another gene, to several, or to none.
_PLAINLY = {
    "KI67": "MKI67",
    "KI-67": "MKI67",
    "PD1": "PDCD1",
    "P21": "CDKN1A",
    "P27": "CDKN1B",
    "P63": "TP63",
}
_PLAINLY |= {"HER1": "EGFR", "C-MET": "MET", "COX-2": "PTGS2", "NRF2": "NFE2L2", "RB": "RB1", "ARF": "CDKN2A"}
_PLAINLY |= {"NOXA": "PMAIP1", "PSMA": "FOLH1", "BRK": "PTK6", "AIF": "AIFM1", "FXR": "NR1H4"}
_PLAINLY |= {stem: stem + "1" for stem in ("YAP", "FLI", "MCL", "PIN", "HSF", "RAC", "PROX", "DLK")}


def genes(hgnc: pd.DataFrame) -> pd.DataFrame:
    """Each gene's symbol and ids, less any id that two genes share."""
    table = hgnc[["symbol", "ensembl_gene_id", "entrez_id"]].set_axis(["symbol", "ensembl", "entrez"], axis=1)
    return table.apply(lambda column: column.mask(column.duplicated(keep=False), ""))


def _plain_meanings(names: pd.DataFrame, hgnc: pd.DataFrame) -> pd.DataFrame:
    """Without aliases that read as another gene or a family: HGNC has YAP for YY1AP1, GATA for QRSL1."""
    coding, first = hgnc["symbol"][hgnc["locus_group"] == "protein-coding gene"], names["key"] + "1"
    misleading = first.isin(coding) & (first != names["symbol"]) & ~names["key"].str[-1].str.isdigit()
    dropped = (misleading & (names["kind"] == "a")) | names["key"].isin({*CLINICAL_TERMS, *_PLAINLY, "ERK"})
    plain = pd.DataFrame(_PLAINLY.items(), columns=["key", "symbol"]).assign(kind="a")
    return pd.concat([names[~dropped], plain])


def synonyms(hgnc: pd.DataFrame) -> pd.DataFrame:
    """Names that stand for one gene. An approved symbol outranks a previous one, and that an alias.

    `kind` is p for a previous symbol and a for an alias.
    """
    taken, parts = set(symbol_keys(hgnc["symbol"].tolist())), []
    for column, shortest in ("prev_symbol", 1), ("alias_symbol", _SHORTEST_ALIAS):
        names = hgnc.assign(key=hgnc[column].str.split("|")).explode("key")[["key", "symbol"]]
        names["key"] = symbol_keys(names["key"].str.strip().tolist())
        usable = (names["key"].str.len() >= shortest) & names["key"].str.contains("[A-Z]")
        names = names[usable & ~names["key"].isin(taken)].drop_duplicates()
        taken |= set(names["key"])
        parts.append(names.drop_duplicates("key", keep=False).assign(kind=column[0]))
    return _plain_meanings(pd.concat(parts), hgnc).sort_values(["symbol", "key"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    hgnc = pd.read_csv(parser.parse_args().folder / "hgnc.tsv.gz", sep="\t", dtype=str, keep_default_na=False)
    hgnc = hgnc[hgnc["locus_group"] != "phenotype"]  # mapped diseases, which have no expression
    for path, table in (GENES, genes(hgnc)), (SYNONYMS, synonyms(hgnc)):
        table.to_csv(
            path, sep="\t", index=False, lineterminator="\n", compression={"method": "gzip", "mtime": 0}
        )
        print(f"{path}: {len(table):,} rows")


if __name__ == "__main__":
    main()
