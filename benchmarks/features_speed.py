"""Seconds and peak memory of every feature, as a command and in Python, on simulated cohorts.

    python benchmarks/features_speed.py [100x500 500x20000 5000x20000 largest latency]

Each command is a process of its own. The Python calls share one process, after imports, and a peer's call
runs beside ours where there is one.
"""

import os
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from common import COMMAND, SEED, show, timed
from pyarrow import csv

import gsmodels
from gsmodels.data.cohort import Cohort
from gsmodels.reference.atlas_file import load_atlas

MODELS = ("auto", "gaenet", "sparse-nmtlr", "gil")
# Runs a command and reports on it. A child inherits its parent's peak memory, so the parent must be small.
MEASURE = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**20)
"""


def process(*command: object) -> tuple[float, float]:
    """Seconds and peak GiB."""
    result = subprocess.run(
        [sys.executable, "-c", MEASURE, *map(str, command)], capture_output=True, text=True
    )
    if result.returncode:
        sys.exit(result.stderr)
    seconds, memory = map(float, result.stdout.split())
    return seconds, memory


def write(cohort: Cohort, folder: Path) -> list[object]:
    folder.mkdir(exist_ok=True)
    columns = {"gene": cohort.genes, **dict(zip(cohort.samples, cohort.expression.round(2), strict=True))}
    csv.write_csv(pa.table(columns), folder / "expression.csv", csv.WriteOptions(quoting_style="none"))
    outcomes = pd.DataFrame({"sample": cohort.samples, "time": cohort.time, "event": cohort.event * 1})
    outcomes.assign(type=np.arange(len(cohort)) % 33).to_csv(folder / "clinical.csv", index=False)
    return ["--expression", folder / "expression.csv", "--clinical", folder / "clinical.csv"]


def simulated(patients: int, genes: int) -> Cohort:
    """With human genes' names as far as they go, so that the prior and the pathways apply."""
    cohort = gsmodels.simulate(patients, genes, planted=10, effect=0.4, block_size=10, seed=SEED).cohort
    names = np.random.default_rng(SEED).permutation(load_atlas().genes)[:genes]
    return replace(cohort, genes=np.r_[names, cohort.genes[len(names) :]].astype(object))


def every_feature(patients: int, genes: int, folder: Path) -> None:
    import gsmodels.calibration.posterior
    import gsmodels.fitted.model
    from gsmodels.baselines.cox import ridge_cox
    from gsmodels.baselines.survival_library import coxnet, coxnet_panels
    from gsmodels.fitted.explanation import explain
    from gsmodels.fitted.queries import pathways
    from gsmodels.fitted.signature_of import signature_of
    from gsmodels.report.folder import write_evaluation
    from gsmodels.report.signature_folder import write_signature

    named, rows = write(simulated(patients, genes), folder), []

    def measure(feature: str, call: Callable[[], Any], *arguments: object) -> Any:
        seconds, result = timed(call)
        whole, memory = (
            process(COMMAND, *arguments, "--out", folder / f"out{len(rows)}") if arguments else ("", "")
        )
        rows.append({"feature": feature, "Python": seconds, "command": whole, "command's GiB": memory})
        return result

    cohort = measure("read", lambda: gsmodels.read_cohort(named[1], named[3]))
    measure("peer: pandas.read_csv", lambda: pd.read_csv(named[1], index_col=0).shape)
    saved = folder / f"out{len(rows)}"
    model, *_ = [
        measure(
            f"fit {name}",
            lambda name=name: gsmodels.fit(cohort, gsmodels.FitOptions(name)),
            "fit",
            *named,
            "--model",
            name,
        )
        for name in MODELS
    ]
    measure("our ridge-cox baseline", lambda: ridge_cox(cohort))
    measure("peer: tuned Coxnet", lambda: coxnet(cohort))
    panel = gsmodels.FitOptions(panel_size=20)
    of_panel = folder / f"out{len(rows)}"
    small = measure("fit a panel", lambda: gsmodels.fit(cohort, panel), "fit", *named, "--panel-size", 20)
    measure("peer: a Coxnet panel", lambda: coxnet_panels(cohort, SEED, [20]))
    quick = ("evaluate", *named, "--repeats", 1, "--no-report")
    evaluation = measure("evaluate, 5 folds", lambda: gsmodels.cross_validate(cohort, repeats=1), *quick)
    measure("report", lambda: write_evaluation(evaluation, folder / "report"))
    measure("predict", lambda: model.predict(cohort), "predict", saved, *named[:2])
    measure(
        "explain, top 20",
        lambda: explain(model, cohort).table(top=20),
        "explain",
        saved,
        *named[:2],
        "--top",
        20,
    )
    measure("pathways", lambda: pathways(model), "genes", saved, "--table", "pathways")
    measure(
        "signature", lambda: write_signature(signature_of(small), folder / "formula"), "signature", of_panel
    )
    measure("export", lambda: gsmodels.export(model, folder / "served"), "export", saved)
    show(f"{patients:,} x {genes:,}: seconds", rows, 2)


def largest(folder: Path) -> None:
    """All of TCGA's size, with its 33 cancer types as strata."""
    patients, genes = 11_000, 60_000
    seconds, memory = process(
        COMMAND,
        "fit",
        *write(simulated(patients, genes), folder),
        "--strata",
        "type",
        "--out",
        folder / "model",
    )
    matrices = memory * 2**30 / (4 * patients * genes)
    print(
        f"\n{patients:,} x {genes:,}: {seconds:.0f} s and {memory:.1f} GiB, {matrices:.2f} times the matrix"
    )


def latency(folder: Path) -> None:
    """Start-up, and one patient through a 20,000-gene model."""
    import tensorflow as tf

    cohort = simulated(300, 20_000)
    model = gsmodels.fit(cohort)
    model.save(folder / "model")
    few = write(cohort.take(np.arange(3)), folder / "few")[:2]
    commands = {
        "import keras": (sys.executable, "-c", "import keras"),
        "gsmodels --help": (COMMAND, "--help"),
        "gsmodels predict, 3 patients": (
            COMMAND,
            "predict",
            folder / "model",
            *few,
            "--out",
            folder / "out.csv",
        ),
    }
    seconds = np.median([[process(*command)[0] for command in commands.values()] for _ in range(3)], axis=0)
    show(
        "Start-up",
        pd.DataFrame(
            {"command": list(commands), "seconds": seconds, "over importing Keras": seconds / seconds[0]}
        ),
    )

    loaded, one = tf.saved_model.load(str(gsmodels.export(model, folder / "served"))), cohort.expression[:1]
    calls = {
        "SavedModel": lambda: loaded.signatures["serving_default"](expression=tf.constant(one))[
            "survival"
        ].numpy(),
        "Keras's predict": lambda: model.keras_model.predict({"expression": one}, verbose=0),
    }
    medians = {name: 1000 * np.median([timed(call)[0] for _ in range(40)]) for name, call in calls.items()}
    show("Milliseconds for one patient", [medians], 2)


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # Coxnet's, at the ends of its path
    print(f"{os.cpu_count()} cores")
    for part in sys.argv[1:] or ("100x500", "500x20000", "5000x20000", "largest", "latency"):
        with tempfile.TemporaryDirectory() as name:
            if part in ("largest", "latency"):
                {"largest": largest, "latency": latency}[part](Path(name))
            else:
                every_feature(*map(int, part.split("x")), Path(name))
