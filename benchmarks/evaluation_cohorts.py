"""Training on several cohorts, and the time that a validation takes.

python benchmarks/evaluation_cohorts.py pooled    C-index on each array glioma cohort, left out in turn
python benchmarks/evaluation_cohorts.py time      10 models on 5 cohorts, against one model on each of them
python benchmarks/evaluation_cohorts.py growth    one model on 5,000, 20,000 and 80,000 simulated patients
"""

import argparse
import resource
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from common import files, load

import gsmodels
from gsmodels.baselines.cox import ridge_cox
from gsmodels.evaluation.external import evaluate_model
from gsmodels.fitted.harmonize import predict_harmonized
from gsmodels.report.folder import write_evaluation
from gsmodels.stats.concordance import harrell_c
from gsmodels.training.pooled import fit_cohorts

ARRAYS = ["glioma-freije", "glioma-ducray", "glioma-joo", "glioma-vital"]
PRETRAINED = ["lgg-auto", "lgg-gaenet", "lgg-gil", "lgg-sparse-nmtlr", "blca-auto"]


def pooled(model: str) -> None:
    options = gsmodels.FitOptions(model)
    alone, rows = gsmodels.fit(load("tcga-lgg"), options), {}
    for name in ARRAYS:
        test, others = load(name), {other: load(other) for other in ["tcga-lgg", *ARRAYS] if other != name}
        rows[name] = {
            f"{label}, {how}": harrell_c(test.time, test.event, prediction.risk)
            for label, fitted in {"tcga-lgg": alone, "pooled": fit_cohorts(others, options)}.items()
            for how, prediction in [
                ("as is", fitted.predict(test)),
                ("harmonised", predict_harmonized(fitted, test)),
            ]
        }
    table = pd.DataFrame(rows)
    print(table.assign(mean=table.mean(axis=1)).round(3).to_string())


def processor_seconds(*arguments: object) -> float:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    with tempfile.TemporaryDirectory() as out:
        command = ["gsmodels", "evaluate", *map(str, arguments), "--out", f"{out}/out"]
        subprocess.run(command, check=True, capture_output=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def timing() -> None:
    listed = pd.DataFrame(
        [(name, *files(name)) for name in [*ARRAYS, "melanoma-liu"]],
        columns=["name", "expression", "clinical"],
    )
    with tempfile.TemporaryDirectory() as folder:
        listed.to_csv(Path(folder, "cohorts.csv"), index=False)
        copies = [Path(folder, f"copy-of-{name}") for name in PRETRAINED]
        for name, copy in zip(PRETRAINED, copies, strict=True):
            gsmodels.load(name).save(copy)
        together = [*PRETRAINED, *copies, "--cohorts", Path(folder, "cohorts.csv")]
        print(f"10 models, 5 cohorts: {processor_seconds(*together):.0f} s")
        print(
            "adjusted, with subgroups: "
            f"{processor_seconds(*together, '--adjust=age,grade', '--subgroups=grade'):.0f} s"
        )
    each = (
        processor_seconds("lgg-auto", "--expression", e, "--clinical", c) for _, e, c in listed.to_numpy()
    )
    print(f"5 runs of one model: {sum(each):.0f} s")


def growth() -> None:
    cohort = gsmodels.simulate(80_500, 20).cohort
    model = ridge_cox(cohort.take(np.arange(80_000, 80_500)))
    for patients in 500, 5_000, 20_000, 80_000:  # the first also pays for the imports
        started = time.process_time()
        with tempfile.TemporaryDirectory() as out:
            write_evaluation(evaluate_model(model, cohort.take(np.arange(patients))), Path(out, "out"))
        print(f"{patients:,} patients: {time.process_time() - started:.1f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=["pooled", "time", "growth"])
    parser.add_argument("--model", default="auto", help="for `pooled`")
    given = parser.parse_args()
    {"pooled": lambda: pooled(given.model), "time": timing, "growth": growth}[given.what]()
