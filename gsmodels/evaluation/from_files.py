"""From the options of `gsmodels evaluate` to its result: which files are read, and what is run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import joblib
import numpy as np

from gsmodels.console import say
from gsmodels.data.cohort import Cohort
from gsmodels.evaluation.crossval import cross_validate
from gsmodels.evaluation.gene_lists import unselected_patients
from gsmodels.evaluation.leave_one_out import leave_one_cohort_out
from gsmodels.evaluation.reading import cohort_name, given_to_models, read_for_models, read_for_training
from gsmodels.evaluation.results import Evaluation, Validation
from gsmodels.evaluation.runner import Runner
from gsmodels.evaluation.validation import model_names, validate
from gsmodels.fitted.model import FittedModel
from gsmodels.fitted.opening import load
from gsmodels.fitted.options import FitOptions
from gsmodels.readers.cohort_list import (
    Options,
    measured_in,
    naming,
    read_cohort_list,
    read_cohorts,
    with_covariates,
)
from gsmodels.readers.read import read_cohort
from gsmodels.registry import SIGNATURE_MODEL


def _unselected(cohort: Cohort, source: Options) -> Cohort:
    """Less any patients who had a part in choosing the genes of `--genes`."""
    if not source.get("genes"):
        return cohort
    others = unselected_patients(
        Path(source["genes"]), whole := read_cohort(**with_covariates(source, ()) | {"genes": None})
    )
    cohort = replace(cohort, gene_lists=())  # checked here, against all the genes
    if len(others) == len(whole):
        return cohort
    kept = set(others.samples)
    cohort = cohort.take(np.flatnonzero([sample in kept for sample in cohort.samples]))
    steps = (step for step in others.flow if step not in whole.flow)
    return replace(cohort, notes=(*cohort.notes, *others.notes_since(whole)), flow=(*cohort.flow, *steps))


def _gene_list(source: Options) -> str | None:
    return Path(source["genes"]).name if source.get("genes") else None


def _report(validation: Validation) -> Validation:
    several = len(validation.evaluations) > 1
    for name, one in validation.evaluations.items():
        say(*(f"{name}: {note}" if several else note for note in (*one.cohort.notes, *one.notes)))
    say(*validation.notes)
    return validation


@dataclass(frozen=True, kw_only=True)
class Request:
    """The command's options, by their names.

    Attributes:
        fitted: each MODEL.
        source: the keywords of `read_cohort`. With `cohorts`, they are defaults for its rows.
        folds: the keywords of `cross_validate` that only it takes.
    """

    fitted: Sequence[str]
    source: Options
    cohorts: Path | None
    measured_in: Path | None
    models: Sequence[str]
    baselines: str
    adjust: Sequence[str]
    subgroups: Sequence[str]
    harmonize: bool
    times: Sequence[float] | None
    folds: Mapping[str, Any] = field(default_factory=dict)

    @cached_property
    def _opened(self) -> dict[str, FittedModel]:
        return dict(zip(model_names(self.fitted), map(load, self.fitted), strict=True))

    @cached_property
    def _listed(self) -> dict[str, Options]:
        return read_cohort_list(self.cohorts, **self.source) if self.cohorts else {}

    @property
    def _analysis(self) -> dict[str, Any]:
        return {"adjust": self.adjust, "subgroups": self.subgroups, "times": self.times}

    @property
    def kinds(self) -> dict[str, str]:
        """What kind of model each folder holds, such as `auto`."""
        kinds = {name: model.options.name for name, model in self._opened.items()}
        return {name: kind for name, kind in kinds.items() if kind != SIGNATURE_MODEL}

    def inputs(self) -> list[Path]:
        """Every file that the run reads."""
        sources = [self.source, *self._listed.values(), self.folds]
        given = [self.cohorts, self.measured_in, *(value for source in sources for value in source.values())]
        files = [path for path in given if isinstance(path, Path)]
        return files + [path for model in self._opened.values() for path in model.files]

    def run(self, options: FitOptions, runner: Runner) -> Evaluation | Validation:
        """One cohort's `Evaluation` for a cross-validation or a lone model, and otherwise a `Validation`."""
        if not self.fitted:
            return self._leave_one_out(options, runner) if self.cohorts else self._in_folds(options, runner)
        sources: dict[Any, Options] = self._listed or {None: self.source}
        read = joblib.Parallel(runner.jobs or 1, prefer="threads")(
            joblib.delayed(self._read_for_models)(*pair) for pair in sources.items()
        )
        cohorts = dict(zip(self._listed or [cohort_name(self.source)], read, strict=True))
        validation = _report(
            validate(self._opened, cohorts, harmonize=self.harmonize, seed=options.seed, **self._analysis)
        )
        return (
            validation
            if self.cohorts or len(self.fitted) > 1
            else next(iter(validation.evaluations.values()))
        )

    def _read_for_models(self, name: str | None, source: Options) -> Cohort:
        with naming(name):
            columns = [*self.adjust, *self.subgroups]
            return read_for_models(self._opened, source, columns, harmonize=self.harmonize)

    def _in_folds(self, options: FitOptions, runner: Runner) -> Evaluation:
        cohort, clinical = read_for_training(self.source, [*self.adjust, *self.subgroups])
        cohort = _unselected(cohort, self.source)
        cohort = measured_in(cohort, self.measured_in) if self.measured_in else cohort
        say(*cohort.notes)
        plan = {"baselines": self.baselines, "clinical": clinical, **self.folds, **self._analysis}
        evaluation = cross_validate(cohort, self.models, options, runner=runner, **plan)
        say(*evaluation.notes)
        return replace(evaluation, name=cohort_name(self.source), gene_list=_gene_list(self.source))

    def _leave_one_out(self, options: FitOptions, runner: Runner) -> Validation:
        assert self.cohorts
        columns = [*self.adjust, *self.subgroups]
        cohorts = read_cohorts(self.cohorts, columns=columns, limit_to=self.measured_in, **self.source)
        for name, source in self._listed.items():
            with naming(name):
                cohorts[name] = _unselected(cohorts[name], source)
        covariates = [name for source in self._listed.values() for name in given_to_models(source, columns)]
        plan = {"baselines": self.baselines, "covariates": covariates, **self._analysis}
        validation = leave_one_cohort_out(cohorts, self.models, options, runner=runner, **plan)
        evaluations = {
            name: replace(one, gene_list=_gene_list(self._listed[name]))
            for name, one in validation.evaluations.items()
        }
        return _report(replace(validation, evaluations=evaluations))
