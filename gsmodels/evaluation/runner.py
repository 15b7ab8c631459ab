"""Fitting every learner on every split: in parallel, with progress, and resuming after an interruption."""

import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import joblib
import numpy as np

from gsmodels import __version__
from gsmodels.arrays import Floats
from gsmodels.baselines.cox import NotApplicableError
from gsmodels.console import progress_bar, say
from gsmodels.data.cohort import Cohort
from gsmodels.data.order import content_order
from gsmodels.errors import GsmodelsError
from gsmodels.evaluation.learners import Learner, held_out_by
from gsmodels.evaluation.splits import derived_seed
from gsmodels.parallel import Mode, Workers
from gsmodels.preprocessing.features import sharing_features
from gsmodels.registry import NULL_MODEL
from gsmodels.scoring.heldout import HeldOut, load_results, save_results
from gsmodels.scoring.provenance import cohort_digest
from gsmodels.scoring.records import Results, Split
from gsmodels.training.prediction import predict_held_out


@dataclass(frozen=True, eq=False)
class Trial:
    """One learner on one split. It needs nothing else but the cohort, so it can run anywhere."""

    learner: Learner
    split: Split
    seed: int
    grid: Floats

    def key(self, digest: str) -> str:
        """Changes with everything that the result depends on."""
        parts = self.learner.name, self.learner.fit, self.split.train, self.split.test, self.seed, self.grid
        return str(joblib.hash((__version__, digest, *parts), hash_name="sha1"))

    def run(self, train: Cohort, test: Cohort) -> dict[str, HeldOut] | str:
        """Each model's predictions, or why there are none."""
        started = time.perf_counter()
        try:
            fitted = self.learner.fit(train, self.seed)
            models = fitted if isinstance(fitted, Mapping) else {self.learner.name: fitted}
            results = {
                name: held_out_by(model, predict_held_out(model, train, test, self.grid))
                for name, model in models.items()
            }
        except NotApplicableError as error:
            return f"doesn't apply. {error}"
        except Exception as error:  # whatever a learner raises, the others still have their run
            reason = str(error) if isinstance(error, GsmodelsError) else f"{type(error).__name__}: {error}"
            return f"failed in repeat {self.split.repeat}, fold {self.split.fold}. {reason}"
        seconds = (time.perf_counter() - started) / len(results)
        return {name: replace(result, seconds=seconds) for name, result in results.items()}


def _run_on_one_split(trials: Sequence[Trial], cohort: Cohort) -> list[dict[str, HeldOut] | str]:
    order, split = content_order(cohort), trials[0].split
    train, test = cohort.take(order[np.isin(order, split.train)]), cohort.take(split.test)
    with sharing_features(train):
        return [trial.run(train, test) for trial in trials]


@dataclass(frozen=True)
class Runner(Workers):
    """How fits are run. None of this changes what is fitted.

    Attributes:
        checkpoints: a folder that keeps each finished fit's predictions, and from which they are reused.
    """

    checkpoints: Path | None = None
    progress: bool = False

    def run(
        self,
        cohort: Cohort,
        learners: Sequence[Learner],
        splits: Sequence[Split],
        grid: Floats,
        seed: int,
        title: str = "Cross-validating",
    ) -> Results:
        trials = [
            Trial(learner, split, derived_seed(seed, 0, index), grid)
            for learner in learners
            for index, split in enumerate(splits)
        ]
        held_out, failures, owners = defaultdict(list), dict[str, str](), {}
        for trial, outcome in zip(trials, self._outcomes(trials, cohort, title), strict=True):
            if isinstance(outcome, str):
                failures.setdefault(trial.learner.name, outcome)
                owners[trial.learner.name] = trial.learner
                continue
            for name, result in outcome.items():
                held_out[name].append(result)
                owners[name] = trial.learner
        # A model scored on only the splits that suited it couldn't be compared with the others.
        complete = {name: results for name, results in held_out.items() if len(results) == len(splits)}
        roles = {name: owner.role for name, owner in owners.items() if name in complete or name in failures}
        for name in [name for name, role in roles.items() if name != NULL_MODEL and not role.atlas]:
            roles[name] = roles[name]._replace(covariates=tuple(cohort.covariates.columns))
        return Results(complete, failures, roles)

    def _outcomes(self, trials: list[Trial], cohort: Cohort, title: str) -> list[dict[str, HeldOut] | str]:
        paths: list[Path] = []
        if self.checkpoints:
            digest = cohort_digest(cohort)
            paths = [self.checkpoints / f"{trial.key(digest)}.npz" for trial in trials]
        done: dict[int, dict[str, HeldOut] | str] = {
            number: results for number, path in enumerate(paths) if (results := load_results(path))
        }
        if done and self.progress:
            say(f"Resuming: {len(done)} of {len(trials)} fits were already finished.")
        # A split's trials run together and share their features, if there are splits enough for every core.
        together = len({id(trial.split) for trial in trials}) >= 2 * (self.jobs or joblib.cpu_count())
        waiting: dict[Mode, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
        for number, trial in enumerate(trials):
            if number not in done:
                waiting[trial.learner.mode][id(trial.split) if together else number].append(number)
        with progress_bar(title, len(trials), show=self.progress) as advance:
            advance(len(done))
            for mode, by_split in waiting.items():
                groups = list(by_split.values())
                work = [[trials[number] for number in numbers] for numbers in groups]
                for index, outcomes in self.map(_run_on_one_split, work, cohort, mode):
                    for number, outcome in zip(groups[index], outcomes, strict=True):
                        done[number] = outcome
                        if paths and not isinstance(outcome, str):
                            save_results(outcome, paths[number])
                    advance(len(outcomes))
        return [done[number] for number in range(len(trials))]
