"""Derive the shipped tissue profiles from TCGA cohorts.

Usage: python scripts/build_tissues.py FOLDER, where FOLDER holds the cohorts of docs/benchmarks.md.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from gsmodels.readers.read import read_cohort
from gsmodels.reference.dictionary import approved_symbols
from gsmodels.reference.lineage import LINEAGE_GENES, TISSUES

PIPELINES = {
    "HTSeq": ["blca", "brca", "chol", "lgg", "lihc", "paad", "prad", "skcm"],
    "RSEM": ["acc", "dlbc", "hnsc", "read", "ucs", "uvm"],
}
MARKERS = 350


def moments(folder: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The mean and the standard deviation of each gene (rows) in each cancer (columns)."""
    means, deviations = {}, {}
    for cancer in sorted(cancer for cancers in PIPELINES.values() for cancer in cancers):
        files = folder / f"tcga-{cancer}"
        cohort = read_cohort(files / "expression.tsv.gz", files / "clinical.csv")
        values = pd.DataFrame(cohort.expression, columns=approved_symbols(cohort.genes.tolist()))
        values = values.loc[:, values.columns.notna() & ~values.columns.duplicated(keep=False)]
        means[cancer], deviations[cancer] = values.mean(), values.std()
    return pd.DataFrame(means), pd.DataFrame(deviations)


def profiles(means: pd.DataFrame, deviations: pd.DataFrame) -> pd.DataFrame:
    """The means of the genes that best tell these cancers apart, and of the lineage genes."""
    means = means.dropna(thresh=means.shape[1] - 2)
    means = means.apply(
        pd.Series.fillna, value=means.min(axis=1)
    )  # the cohorts leave out their faintest genes
    means -= means.sub(means.mean(axis=1), axis=0).median()
    # Pipelines disagree on genes with close relatives, which would pass for markers of a tissue.
    first, second = (means.filter(cancers) for cancers in PIPELINES.values())
    within = np.sqrt((first.var(axis=1) + second.var(axis=1)) / 2)
    means = means[(first.mean(axis=1) - second.mean(axis=1)).abs() < 1.5 * within]
    # So would a gene whose reads the annotation of one or two cohorts has lost.
    means = means.clip(lower=pd.Series(np.sort(means)[:, 2], means.index), axis=0)
    between = means.sub(means.median(axis=1), axis=0).abs().mean(axis=1)
    best = (between / (deviations.mean(axis=1) + 0.3)).nlargest(MARKERS).index
    return means[means.index.isin([*best, *LINEAGE_GENES])].sort_index().rename_axis("gene").round(1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    table = profiles(*moments(parser.parse_args().folder))
    table.to_csv(TISSUES, sep="\t", float_format="%.1f", lineterminator="\n")
    print(f"{TISSUES}: {len(table):,} genes in {table.shape[1]} cancers")


if __name__ == "__main__":
    main()
