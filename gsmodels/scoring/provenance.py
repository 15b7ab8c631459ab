"""What someone needs in order to repeat a run."""

import hashlib
import json
import platform
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path

import numpy as np

from gsmodels import __version__
from gsmodels.data.cohort import Cohort
from gsmodels.manifest import digest

_LIBRARIES = (
    "keras",
    "tensorflow",
    "tensorflow-probability",
    "scikit-survival",
    "scikit-learn",
    "numpy",
    "scipy",
)


def cohort_digest(cohort: Cohort) -> str:
    """SHA-256 of everything in the cohort that a fit can see."""
    columns = [cohort.samples, cohort.genes, cohort.time, cohort.event, cohort.groups, cohort.strata]
    labels = [None if column is None else column.tolist() for column in columns]
    description = [cohort.scale, cohort.time_unit, cohort.covariates.to_dict("list"), *labels]
    hashed = hashlib.sha256(json.dumps(description).encode())
    hashed.update(np.ascontiguousarray(cohort.expression).data)
    return hashed.hexdigest()


def file_digests(paths: Iterable[object]) -> dict[str, str]:
    """SHA-256 of each of `paths` that is a file."""
    return {str(path): digest(path) for path in paths if isinstance(path, Path) and path.is_file()}


def versions() -> dict[str, str]:
    installed = {name: found.version for name in _LIBRARIES for found in metadata.distributions(name=name)}
    return {"gsmodels": __version__, "Python": platform.python_version(), **installed}
