"""GAENET's attention across seeds, under shuffled outcomes, and on planted genes."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
from common import SEED, load

import gsmodels
from gsmodels.data.cohort import Cohort


def attention(cohort: Cohort, seed: int) -> pd.Series:
    table = gsmodels.fit(cohort, gsmodels.FitOptions("gaenet", seed=seed)).gene_table
    return table.set_index("gene")["attention"]


def main() -> None:
    cohort = load("tcga-lgg")
    table = pd.DataFrame({seed: attention(cohort, SEED + seed) for seed in range(5)})
    seen = table[(table > 0).all(axis=1)]
    for name, part in (("all genes", table), (f"the {len(seen)} genes that the network sees", seen)):
        pairs = [part[one].corr(part[other], "spearman") for one, other in combinations(part, 2)]
        print(
            f"Spearman between seeds, {name}: mean {np.mean(pairs):.3f}, {min(pairs):.3f} to {max(pairs):.3f}"
        )
    print("Rank of HILS1:", table.rank(ascending=False).loc["HILS1"].astype(int).tolist())

    order = np.random.default_rng(SEED).permutation(len(cohort))
    shuffled = attention(replace(cohort, time=cohort.time[order], event=cohort.event[order]), SEED)
    shared = len(shuffled.nlargest(50).index.intersection(table[0].nlargest(50).index))
    both = seen[0].corr(shuffled[shuffled > 0], "spearman")
    print(f"Shuffled outcomes: Spearman {both:.2f} where both networks look; {shared} of the top 50 stay")

    found = []
    for seed in range(SEED, SEED + 3):
        truth = gsmodels.simulate(500, 20_000, planted=10, seed=seed)
        found.append(int(np.isin(truth.planted, attention(truth.cohort, seed).nlargest(20).index).sum()))
    print("Of 10 planted genes among 20,000, in the top 20:", found)


if __name__ == "__main__":
    main()
