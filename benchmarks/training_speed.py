"""Training speed beside peers, in one run on the same cores.

python benchmarks/training_speed.py step|thirty|evaluate|loss
KERAS_BACKEND=jax python benchmarks/training_speed.py gpu
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import gaenet_peers
import numpy as np
import pandas as pd
from common import PAN_CANCER, SEED, files, load, show

import gsmodels
from gsmodels.data.cohort import Cohort
from gsmodels.training.features import GeneFeatures

PAPER = gsmodels.FitOptions("gaenet", "paper")


def race(
    runners: dict[str, Callable[[], Any]], rounds: int, repeat: int = 1, steps: int = 1
) -> dict[str, float]:
    """Median milliseconds. The runners take turns, so that a busy moment slows them all."""
    times: dict[str, list[float]] = {name: [] for name in runners}
    for _ in range(rounds + 1):
        for name, run in runners.items():
            time.sleep(0.02)  # lets the last one's worker threads go idle
            started = time.perf_counter()
            for _ in range(repeat):
                run()
            times[name].append(time.perf_counter() - started)
    return {name: 1000 * float(np.median(own[1:])) / repeat / steps for name, own in times.items()}


def ratios(title: str, times: dict[str, float]) -> None:
    ours = next(iter(times.values()))
    show(
        title,
        [{"implementation": name, "time": own, "over ours": own / ours} for name, own in times.items()],
        2,
    )


def deaths_of(cohort: Cohort) -> Cohort:
    return replace(cohort.take(np.flatnonzero(cohort.event & (cohort.time > 0))), strata=None)


def paper_data(cohort: Cohort) -> tuple[np.ndarray, np.ndarray]:
    features = GeneFeatures.learn(cohort, max_zero_share=0.5)
    kept = np.flatnonzero(features.spread)
    return features.transform(cohort.expression).take(kept, axis=1), np.log(cohort.time).astype(np.float32)


def our_epoch(
    x: np.ndarray, log_time: np.ndarray, replicas: int = 1, precision: str = "auto"
) -> Callable[[], Any]:
    from gsmodels.training.fit import recipe_for
    from gsmodels.training.loop import engine_for
    from gsmodels.training.step import Replica

    rows, recipe = np.arange(len(x)), recipe_for(PAPER)
    targets = recipe.targets(np.exp(log_time), np.ones(len(x)), None)
    engine = engine_for(recipe, x.shape[1], 0, 1, precision)
    run = engine.start([Replica({"genes": x}, rows, targets, seed) for seed in range(replicas)])
    return lambda: run.train([rows[len(x) % 5 :].reshape(5, -1)] * replicas)


def floor_epoch(x: np.ndarray) -> Callable[[], Any]:
    """Only the first layer's three large products, and its fused Adam update."""
    import tensorflow as tf

    weight, m, v = (tf.Variable(tf.fill((x.shape[1], 160), 0.01)) for _ in range(3))

    @tf.function
    def epoch(batch: Any) -> Any:
        for _ in range(5):
            hidden = batch @ weight
            batch = tf.matmul(hidden, weight, transpose_b=True) * 1e-3
            gradient = tf.matmul(batch, hidden, transpose_a=True)
            settings = {
                "beta1_power": 0.5,
                "beta2_power": 0.5,
                "lr": 1e-4,
                "beta1": 0.9,
                "beta2": 0.999,
                "epsilon": 1e-7,
            }
            tf.raw_ops.ResourceApplyAdam(var=weight.handle, m=m.handle, v=v.handle, grad=gradient, **settings)
        return batch

    batch = tf.constant(x[:20])
    return lambda: epoch(batch).numpy()


def step() -> None:
    x, y = paper_data(deaths_of(load("tcga-lgg")).take(np.arange(100)))
    runners = {
        "gsmodels": our_epoch(x, y),
        "plain Keras": gaenet_peers.plain_keras(x, y),
        "plain PyTorch, fused Adam": gaenet_peers.torch_epoch(
            gaenet_peers.torch_network(x.shape[1], False), x, y
        ),
        "PyTorch batched by hand": gaenet_peers.torch_epoch(
            gaenet_peers.torch_network(x.shape[1], True), x, y
        ),
        "large products and update alone": floor_epoch(x),
    }
    ratios(f"Milliseconds a step, {x.shape[1]:,} genes", race(runners, 12, repeat=10, steps=5))


def thirty() -> None:
    """30 fits of the paper recipe to 80% of the deaths, as whole processes."""
    expression, clinical = files("tcga-lgg")
    with tempfile.TemporaryDirectory() as name:
        folder, rng = Path(name), np.random.default_rng(SEED)
        deaths = pd.read_csv(clinical).query("event == 1")
        deaths.to_csv(folder / "clinical.csv", index=False)
        tested = [
            deaths[["sample"]].sample(25, random_state=rng).assign(repeat=own, fold=1) for own in range(30)
        ]
        pd.concat(tested).to_csv(folder / "splits.csv", index=False)
        inputs = [expression, folder / "clinical.csv", folder / "splits.csv"]
        named = [
            word
            for pair in zip(("--expression", "--clinical", "--splits"), inputs, strict=True)
            for word in pair
        ]
        options = ["--model", "gaenet", "--recipe", "paper", "--baselines", "none", "--no-report"]
        commands = {
            "gsmodels": [
                Path(sys.executable).with_name("gsmodels"),
                "evaluate",
                *named,
                *options,
                "--out",
                folder / "out",
            ],
            "PyTorch batched by hand": [sys.executable, gaenet_peers.__file__, *inputs],
        }
        times = {}
        for label, command in commands.items():
            started = time.perf_counter()
            subprocess.run(command, check=True)
            times[label] = time.perf_counter() - started
    ratios("Seconds for 30 fits", times)


def evaluate() -> None:
    """Five folds of tcga-lgg, after imports. Every model may use all the cores."""
    from joblib import parallel_config
    from sksurv.ensemble import RandomSurvivalForest
    from sksurv.util import Surv

    import gsmodels.training.fit
    import gsmodels.training.posterior
    from gsmodels.evaluation.splits import make_splits

    cohort, times = load("tcga-lgg"), {}
    for name in ("auto", "coxnet"):
        started = time.perf_counter()
        # In processes for Coxnet, whose solver holds the interpreter's lock.
        with parallel_config("loky" if name == "coxnet" else "threading"):
            print(gsmodels.cross_validate(cohort, [name], baselines="none", repeats=1).metrics.head(1))
        times[name] = time.perf_counter() - started
    started, y = time.perf_counter(), Surv.from_arrays(cohort.event, cohort.time)
    for split in make_splits(cohort, 5, 1):
        forest = RandomSurvivalForest(min_samples_leaf=15, n_jobs=-1, low_memory=True, random_state=0)
        forest.fit(cohort.expression[split.train], y[split.train]).predict(cohort.expression[split.test])
    ratios("Seconds for five folds", times | {"forest, 100 trees, untuned": time.perf_counter() - started})


def loss() -> None:
    """The Efron loss with its gradient, for whole days with ties."""
    import tensorflow as tf
    import torch
    from torchsurv.loss.cox import neg_partial_log_likelihood

    cox = gsmodels.losses.CoxPartialLikelihood()

    @tf.function
    def ours(y: Any, scores: Any) -> Any:
        with tf.GradientTape() as tape:
            tape.watch(scores)
            value = cox(y, scores)
        return value, tf.convert_to_tensor(tape.gradient(value, scores))

    def compare(patients: int) -> None:
        truth = gsmodels.simulate(patients, 5)
        cohort, scores = truth.cohort, truth.risk.astype(np.float32)
        tensors = (
            tf.constant(gsmodels.losses.survival_targets(cohort.time, cohort.event)),
            tf.constant(scores),
        )
        own, outcomes = (
            torch.tensor(scores, requires_grad=True),
            (torch.tensor(cohort.event), torch.tensor(cohort.time).float()),
        )
        runners = {
            "gsmodels": lambda: ours(*tensors)[1].numpy(),
            "TorchSurv": lambda: neg_partial_log_likelihood(own, *outcomes, ties_method="efron").backward(),
        }
        ratios(f"Milliseconds, {patients:,} patients", race(runners, 7, repeat=5))

    for patients in (1000, 10_000, 100_000):
        compare(patients)


def gpu() -> None:
    """An epoch of 30 fits at once against PyTorch's 30 in turn, then of one pan-cancer fit."""
    import torch

    device = "cuda" if torch.cuda.is_available() else "cpu"
    for name, patients, fits in (("tcga-lgg", 100, 30), (PAN_CANCER, 1600, 1)):
        x, y = paper_data(deaths_of(load(name)).take(np.arange(patients)))
        theirs = gaenet_peers.torch_epoch(gaenet_peers.torch_network(x.shape[1], True), x, y, device)
        runners = {
            "gsmodels": our_epoch(x, y, fits),
            "gsmodels, float32": our_epoch(x, y, fits, "float32"),
            f"PyTorch on {device}": lambda theirs=theirs, fits=fits: [theirs() for _ in range(fits)],
        }
        ratios(
            f"Milliseconds an epoch of {fits} fits to {name}", race(runners, 20 if device == "cuda" else 1)
        )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (step, thirty, evaluate, loss, gpu)}
    for part in sys.argv[1:] or list(parts)[:-1]:
        parts[part]()
