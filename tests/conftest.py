import os
import subprocess
import sys
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

import joblib
import pytest

WITHOUT_TENSORFLOW = """
import sys
sys.modules["tensorflow"] = None
import pytest
sys.exit(pytest.main(["-qx", "-p", "no:cacheprovider", *sys.argv[1:]]))
"""


def pytest_xdist_auto_num_workers(config):
    """The whole suite gets a process a core, each with one thread. A few chosen tests need none."""
    if config.option.file_or_dir or config.option.keyword:
        return 0
    for library in ("OMP", "OPENBLAS"):
        os.environ.setdefault(f"{library}_NUM_THREADS", "1")
    return min(joblib.cpu_count(), 4)


@pytest.fixture
def on_back_end(tmp_path):
    """Run these tests in a process with another Keras back end, and no TensorFlow."""

    def run_tests(backend, *paths):
        if os.environ.get("KERAS_BACKEND", "tensorflow") != "tensorflow" or not find_spec(backend):
            pytest.skip(f"{backend} is not installed, or the back end is not TensorFlow")
        environment = os.environ | {"KERAS_BACKEND": backend, "JAX_DISABLE_MOST_OPTIMIZATIONS": "1"}
        # This halves the time to compile. XLA stops at a flag that it doesn't know.
        if backend == "jax" and version("jax").startswith("0.10."):
            environment["XLA_FLAGS"] = "--xla_cpu_use_fusion_emitters=false"
        command = [sys.executable, "-c", WITHOUT_TENSORFLOW, *paths]
        result = subprocess.run(command, capture_output=True, text=True, env=environment, cwd=tmp_path)
        assert result.returncode == 0, result.stdout[-4000:] + result.stderr[-4000:]

    return run_tests


@pytest.fixture(scope="session")
def real_data():
    """The folder of real cohorts, which the project doesn't ship."""
    if not os.environ.get("GSMODELS_DATA"):
        pytest.skip("GSMODELS_DATA is not set to a folder of real cohorts")
    return Path(os.environ["GSMODELS_DATA"]).resolve()


@pytest.fixture(scope="session")
def run():
    """Run the command line in this process. Returns Click's result; asserts on the exit status."""
    from click.testing import CliRunner

    from gsmodels.cli.main import main

    def invoke(*arguments, ok=True):
        result = CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)
        assert (result.exit_code == 0) == ok, result.output
        return result

    return invoke


@pytest.fixture(scope="session")
def write_cohort():
    """Write a cohort as two CSV files in a folder. Returns the options that name them."""
    import pandas as pd

    def write(cohort, folder):
        folder.mkdir(parents=True, exist_ok=True)
        expression, clinical = folder / "expression.csv", folder / "clinical.csv"
        table = pd.DataFrame(cohort.expression.T, index=cohort.genes, columns=cohort.samples)
        table.to_csv(expression, index_label="gene")
        outcomes = pd.DataFrame({"sample": cohort.samples, "time": cohort.time, "event": cohort.event * 1})
        pd.concat([outcomes, cohort.covariates, cohort.strata], axis=1).to_csv(clinical, index=False)
        return ["--expression", expression, "--clinical", clinical]

    return write


@pytest.fixture(scope="session")
def real_names():
    """Gives this many symbols of genes that the atlas knows."""
    import numpy as np

    import gsmodels

    return lambda count: np.sort(
        np.random.default_rng(0).choice(gsmodels.load_atlas().genes, count, replace=False)
    )
