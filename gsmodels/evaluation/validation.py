"""Several models on several cohorts, and their results pooled over the cohorts."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from gsmodels.calibration.prediction import Predictor
from gsmodels.data.cohort import Cohort
from gsmodels.data.levels import with_common_levels
from gsmodels.errors import InputError
from gsmodels.evaluation.external import Plan
from gsmodels.evaluation.results import Validation
from gsmodels.fitted.opening import load
from gsmodels.preprocessing.pooling import without_repeats
from gsmodels.readers.cohort_list import POOLED, check_found, naming
from gsmodels.registry import NULL_MODEL
from gsmodels.scoring.factors import Factors, as_names

_Given = Predictor | str | os.PathLike[str]
Models = _Given | list[_Given] | tuple[_Given, ...] | Mapping[str, _Given]


def model_names(paths: Sequence[str | os.PathLike[str]]) -> list[str]:
    """Each folder's or file's name, with as much of its path as tells it from the others.

    Example:
        >>> model_names(["a/model", "b/model", "lgg-auto"])
        ['a/model', 'b/model', 'lgg-auto']
    """
    parts = [Path(os.path.abspath(path)).parts for path in paths]  # noqa: PTH100  (a link keeps its own name)
    if len(set(parts)) < len(parts):
        raise InputError("The same MODEL is named twice. Name each once.")

    def endings(path: tuple[str, ...]) -> Iterator[str]:
        for depth in range(1, len(path) + 1):
            unique = sum(other[-depth:] == path[-depth:] for other in parts) == 1
            if unique and path[-depth:] != (NULL_MODEL,):
                yield "/".join(path[-depth:])

    return [next(endings(path)) for path in parts]


def _open_models(models: Models) -> dict[str, Predictor]:
    """By name: a model that is given as a path or a name, opened; any other as it is."""
    if not isinstance(models, Mapping):
        given = list(models) if isinstance(models, list | tuple) else [models]
        paths = [m if isinstance(m, str | os.PathLike) else f"model {n + 1}" for n, m in enumerate(given)]
        models = dict(zip(model_names(paths), given, strict=True))
    return {name: load(m) if isinstance(m, str | os.PathLike) else m for name, m in models.items()}


def check_factors(cohorts: Mapping[str, Cohort], adjust: Sequence[str], subgroups: Sequence[str]) -> None:
    """Refuse a column that none of the cohorts has, and a cohort with the name of the pooled rows."""
    if POOLED in cohorts:
        raise InputError(f"The name {POOLED!r} is for the results of all cohorts together. Choose another.")
    found = [str(name) for cohort in cohorts.values() for name in Factors.of(cohort, adjust, subgroups).table]
    check_found(as_names(adjust), found, "--adjust")
    check_found(as_names(subgroups), found, "--subgroups")


def validate(
    models: Models,
    cohorts: Mapping[str, Cohort] | Cohort,
    *,
    adjust: Sequence[str] = (),
    subgroups: Sequence[str] = (),
    harmonize: bool = False,
    times: Sequence[float] | None = None,
    seed: int = 0,
) -> Validation:
    """Score fitted models on other cohorts, and pool the results over the cohorts.

    A patient who is in two cohorts counts in the first. A model that can't be scored in a cohort, for lack of
    its genes or covariates or because it was trained there, is left out of that one with a note.

    Args:
        models: a list, or a dictionary by name, of fitted models or of what `gsmodels.load` takes.
        cohorts: by name, each on its own scale and with all its genes, as `read_cohorts` gives them.
        adjust: covariates to adjust the hazard ratios for, in the cohorts that have them. The first
            model's covariates are added to them. The default is the covariates of all the models.
        subgroups: covariates to divide the patients by. A model uses only the covariates it was fitted with.
        harmonize: scale each gene within each cohort. The models then rank patients, but give no curves.
        times: when to score, in the first model's unit.
        seed: draws the random gene sets and the folds of a recalibration.

    Example:
        >>> from gsmodels.baselines.cox import ridge_cox
        >>> cohort = gsmodels.simulate(400, 20).cohort
        >>> train, one, two = (cohort.take(rows) for rows in np.split(np.arange(400), [200, 300]))
        >>> table = validate({"ridge": ridge_cox(train)}, {"one": one, "two": two}).hazard_ratios
        >>> table["cohort"].tolist(), bool((table["low"] > 1).all())
        (['one', 'two', 'pooled'], True)
    """
    opened = _open_models(models)
    cohorts = without_repeats(cohorts if isinstance(cohorts, Mapping) else {"cohort": cohorts})
    if not opened or not cohorts:
        raise InputError("A validation needs at least one model and one cohort.")
    cohorts = with_common_levels(cohorts)
    check_factors(cohorts, adjust, subgroups)
    plans = {}
    for name, cohort in cohorts.items():
        with naming(name if len(cohorts) > 1 else None):
            plans[name] = Plan.make(opened, cohort, harmonize=harmonize, times=times)
    for model in opened:
        if all(model in plan.failures for plan in plans.values()):
            name, plan = next(iter(plans.items()))
            where = f" in any cohort. In {name}" if len(plans) > 1 else ""
            raise InputError(f"{model} can't be scored{where}: {plan.failures[model]}")

    evaluations = {
        name: plan.evaluate(adjust, subgroups, name, seed) for name, plan in plans.items() if plan.inputs
    }
    return Validation(evaluations, failures={name: p.failures for name, p in plans.items() if not p.inputs})
