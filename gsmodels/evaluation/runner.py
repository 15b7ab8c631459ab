"""Fitting every learner on every split: in parallel, with progress, and resuming after an interruption."""

import time
import warnings
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from gsmodels import __version__
from gsmodels.arrays import Floats
from gsmodels.console import progress_bar, say
from gsmodels.data.cohort import Cohort
from gsmodels.errors import GsmodelsError, InputError
from gsmodels.evaluation.baselines import NotApplicableError
from gsmodels.evaluation.heldout import HeldOut, load_results, predict_held_out, save_results
from gsmodels.evaluation.learners import Learner, Role
from gsmodels.evaluation.provenance import cohort_digest
from gsmodels.evaluation.splits import Split, derived_seed

# A fit holds several copies of its expression values; the default number of jobs keeps them within this.
_EXPRESSION_BYTES_AT_ONCE = 2 * 2**30


@dataclass(frozen=True, eq=False)
class Task:
    """One learner on one split. It needs nothing else but the cohort, so it can run anywhere."""

    learner: Learner
    split: Split
    seed: int
    grid: Floats

    def key(self, digest: str) -> str:
        """Changes with everything that the result depends on."""
        parts = self.learner.name, self.learner.fit, self.split.train, self.split.test, self.seed, self.grid
        return str(joblib.hash((__version__, digest, *parts), hash_name="sha1"))

    def run(self, cohort: Cohort) -> dict[str, HeldOut] | str:
        """Each model's predictions, or why there are none."""
        started = time.perf_counter()
        try:
            train, test = cohort.take(self.split.train), cohort.take(self.split.test)
            fitted = self.learner.fit(train, self.seed)
            models = fitted if isinstance(fitted, Mapping) else {self.learner.name: fitted}
            results = {
                name: predict_held_out(model, train, test, self.grid) for name, model in models.items()
            }
        except NotApplicableError as error:
            return f"doesn't apply. {error}"
        except Exception as error:  # whatever a learner raises, the others still have their run
            reason = str(error) if isinstance(error, GsmodelsError) else f"{type(error).__name__}: {error}"
            return f"failed in repeat {self.split.repeat}, fold {self.split.fold}. {reason}"
        seconds = (time.perf_counter() - started) / len(results)
        return {name: replace(result, seconds=seconds) for name, result in results.items()}


def _numbered(number: int, task: Task, cohort: Cohort) -> tuple[int, dict[str, HeldOut] | str]:
    return number, task.run(cohort)


@dataclass(frozen=True)
class Results:
    """Each model's predictions, split by split. A learner that failed on any split has a reason instead."""

    held_out: dict[str, list[HeldOut]] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    roles: dict[str, Role] = field(default_factory=dict)

    def notes(self) -> list[str]:
        return [f"{name} {reason}" for name, reason in self.failures.items()]

    def table(self) -> pd.DataFrame:
        """Every model's role, what became of it, and its seconds a fit."""
        return pd.DataFrame(
            {
                "model": name,
                "role": "baseline" if role.baseline else "model",
                "description": role.description,
                "status": self.failures.get(name, "ok"),
                "seconds": np.mean([r.seconds for r in self.held_out[name]])
                if name in self.held_out
                else np.nan,
            }
            for name, role in self.roles.items()
        )


@dataclass(frozen=True)
class Runner:
    """How fits are run. None of this changes what is fitted.

    Attributes:
        jobs: fits at a time. The default is one a core, or fewer for a very large cohort.
        checkpoints: a folder that keeps each finished fit's predictions, and from which they are reused.
        dask: the address of a Dask scheduler, whose workers then do the fits.
    """

    jobs: int | None = None
    checkpoints: Path | None = None
    progress: bool = False
    dask: str | None = None

    def run(
        self,
        cohort: Cohort,
        learners: Sequence[Learner],
        splits: Sequence[Split],
        grid: Floats,
        seed: int,
        title: str = "Cross-validating",
    ) -> Results:
        tasks = [
            Task(learner, split, derived_seed(seed, 0, place), grid)
            for learner in learners
            for place, split in enumerate(splits)
        ]
        held_out, failures, owners = defaultdict(list), dict[str, str](), {}
        for task, outcome in zip(tasks, self._outcomes(tasks, cohort, title), strict=True):
            if isinstance(outcome, str):
                failures.setdefault(task.learner.name, outcome)
                owners[task.learner.name] = task.learner
                continue
            for name, result in outcome.items():
                held_out[name].append(result)
                owners[name] = task.learner
        # A model scored on only the splits that suited it couldn't be compared with the others.
        complete = {name: results for name, results in held_out.items() if len(results) == len(splits)}
        roles = {name: owner.role for name, owner in owners.items() if name in complete or name in failures}
        return Results(complete, failures, roles)

    @contextmanager
    def _parallel(self, cohort: Cohort, fits: int) -> Iterator[joblib.Parallel]:
        settings = {"return_as": "generator_unordered", "batch_size": 1}
        if self.dask is None:
            room = _EXPRESSION_BYTES_AT_ONCE // max(cohort.expression.nbytes, 1)
            jobs = max(min(self.jobs or min(joblib.cpu_count(), room), fits), 1)
            # Threads share one copy of the cohort, of TensorFlow and of each compiled graph.
            yield joblib.Parallel(jobs, prefer="threads", **settings)
            return
        if find_spec("distributed") is None:
            raise InputError('--dask needs the extra of that name: pip install ".[dask]".')
        from distributed import Client

        with Client(self.dask, timeout=10), joblib.parallel_config("dask", scatter=[cohort]):
            yield joblib.Parallel(-1, **settings)

    def _outcomes(self, tasks: list[Task], cohort: Cohort, title: str) -> list[dict[str, HeldOut] | str]:
        paths: list[Path] = []
        if self.checkpoints:
            digest = cohort_digest(cohort)
            paths = [self.checkpoints / f"{task.key(digest)}.npz" for task in tasks]
        done: dict[int, dict[str, HeldOut] | str] = {
            number: results for number, path in enumerate(paths) if (results := load_results(path))
        }
        if done and self.progress:
            say(f"Resuming: {len(done)} of {len(tasks)} fits were already finished.")
        waiting = [
            joblib.delayed(_numbered)(n, task, cohort) for n, task in enumerate(tasks) if n not in done
        ]
        with (
            self._parallel(cohort, len(waiting)) as parallel,
            progress_bar(title, len(tasks), show=self.progress) as advance,
            threadpool_limits(1),  # the cores go to whole fits, and rounding doesn't vary with their number
            warnings.catch_warnings(),
        ):
            # Tuning visits penalties at which the solvers complain; the inner folds judge those fits.
            warnings.filterwarnings("ignore", module=r"(sksurv|sklearn|gsmodels\.evaluation\.peers)")
            advance(len(done))
            for number, outcome in parallel(waiting):
                done[number] = outcome
                if paths and not isinstance(outcome, str):
                    save_results(outcome, paths[number])
                advance(1)
        return [done[number] for number in range(len(tasks))]
