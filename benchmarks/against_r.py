"""Our Cox fits against R's `coxph` and `cox.zph`, on 100 awkward subsamples of real cohorts.

    python benchmarks/against_r.py

Each has 30 to 90 patients, one gene, and age, sex, stage and grade as they were recorded, rare values and
all. Some have times in whole years, strata, a redundant column, or patients with several samples.
"""

import io
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from common import SEED, files, show

from gsmodels.scoring.factors import Factors
from gsmodels.stats.regression import CoxRegression

COHORTS = ["tcga-blca", "tcga-brca", "tcga-hnsc", "tcga-skcm", "tcga-lgg", "tcga-cesc", "tcga-esca"]
COHORTS += ["ovary-gse51088", "pancreas-pcsi", "breast-nki"]
FACTORS = ("age", "sex", "stage", "grade")


def subsample(clinical: pd.DataFrame, genes: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    table = clinical.sample(rng.integers(30, 91), random_state=rng).assign(
        patient=lambda rows: range(len(rows))
    )
    table["gene"] = genes.iloc[rng.integers(len(genes))]
    if rng.random() < 0.3:
        table["time"] //= 365
    table["stratum"] = rng.integers(4 if rng.random() < 0.4 else 1, size=len(table))
    if rng.random() < 0.25:
        again = table.sample(frac=0.6, replace=True, random_state=rng)
        table = pd.concat([table, again.assign(gene=again["gene"] + rng.normal(0, 0.3, len(again)))])
    known = table.filter(FACTORS).dropna(axis=1, how="all").reset_index(drop=True)
    design, complete = Factors(known.astype({"grade": object} if "grade" in known else {}), FACTORS).design()
    columns = np.column_stack([design, *[design[:, 0] * 12] * (rng.random() < 0.2), table["gene"]])
    variables = {f"x{number:02}": column for number, column in enumerate(columns.T)}
    return table[["time", "event", "stratum", "patient"]].assign(**variables)[complete].dropna()


def our_fit(table: pd.DataFrame) -> pd.DataFrame:
    time, event, strata, patient = (table[name].to_numpy() for name in table.columns[:4])
    regression = CoxRegression(time * 1.0, event == 1, strata, patient)
    fit = regression.fit(table.iloc[:, 4:].to_numpy())
    # cox.zph ignores groups, and ours doesn't.
    p = [
        np.nan if regression.groups.any else fit.proportional_hazards([n]).p
        for n in range(len(fit.coefficients))
    ]
    found = {"coefficient": fit.coefficients, "se": np.sqrt(fit.covariance.diagonal()), "p": p}
    return pd.DataFrame(found, table.columns[4:])


def main() -> None:
    rng, ours = np.random.default_rng(SEED), {}
    with tempfile.TemporaryDirectory() as folder:
        for name in COHORTS:
            expression, clinical = files(name)
            genes = pd.read_csv(expression, sep="\t", index_col=0, nrows=200)
            for number in range(10):
                table = subsample(pd.read_csv(clinical, index_col=0), genes, rng)
                table.to_csv(Path(folder, label := f"{name}-{number}"), index=False)
                ours[label] = our_fit(table)
        script = Path(__file__).with_suffix(".R")
        printed = subprocess.run(
            ["Rscript", script, folder], check=True, stdout=subprocess.PIPE, text=True
        ).stdout
    both = pd.concat(ours, names=["subsample", "term"]).join(
        pd.read_csv(io.StringIO(printed), index_col=[0, 1]), rsuffix="_r"
    )
    finite, genes = both[np.isfinite(both["coefficient"])], both.groupby("subsample").tail(1)
    absent = both[~np.isfinite(both["coefficient"])]

    def subsamples(terms: pd.Series) -> int:
        return int(terms.groupby("subsample").any().sum())

    def largest(rows: pd.DataFrame) -> dict[str, str]:
        gaps = {
            "coefficient, in standard errors": (rows["coefficient"] - rows["coefficient_r"]) / rows["se_r"],
            "standard error, as a share": rows["se"] / rows["se_r"] - 1,
            "proportional hazards p": rows["p"] - rows["p_r"],
        }
        return {name: f"{gap.abs().max():.0e} (of {gap.count()})" for name, gap in gaps.items()}

    show(
        "Largest differences from R",
        [
            {"terms": "the gene"} | largest(genes[genes.index.isin(finite.index)]),
            {"terms": "all"} | largest(finite),
        ],
    )
    print("Subsamples with an infinite coefficient:", subsamples(np.isinf(both["coefficient"])))
    print("Subsamples with a redundant term:", subsamples(both["coefficient"].isna()))
    print("Terms that only we estimate:", finite["coefficient_r"].isna().sum())
    # R stops an infinite coefficient somewhere, with a standard error of 0 or in the hundreds.
    print("Terms that only R estimates:", absent["model_se"].between(0, 100, inclusive="neither").sum())


if __name__ == "__main__":
    main()
