"""Networks and baselines behind one interface."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module

import numpy as np

from gsmodels.baselines.prior import pancancer
from gsmodels.calibration.prediction import Prediction, Predictor
from gsmodels.data.cohort import Cohort
from gsmodels.errors import InputError
from gsmodels.fitted.model import FittedModel
from gsmodels.fitted.options import FitOptions
from gsmodels.models import Recipe
from gsmodels.parallel import Mode
from gsmodels.reference.cancers import cancer_name
from gsmodels.registry import (
    ATLAS_SUFFIX,
    BASELINES,
    CLINICAL_MODEL,
    NETWORKS,
    NULL_MODEL,
    PRIOR_MODEL,
    SIMPLE_MODELS,
    atlas_model_name,
)
from gsmodels.scoring.heldout import HeldOut
from gsmodels.scoring.records import Role
from gsmodels.text.messages import counted
from gsmodels.training.fit import parallel_mode, train_panels

# Their solvers keep other threads from running.
_HOLD_THE_LOCK = ("coxnet", "survival-svm")
FitPanels = Callable[[Cohort, int, Sequence[int]], Sequence[Predictor]]


@dataclass(frozen=True)
class Learner:
    """A way to make a model from training patients.

    Attributes:
        fit: takes the training cohort and a seed. Models that share work can come back together, by name.
        baseline: others are compared with the best of these.
        fit_panels: takes the cohort, a seed and panel sizes, and gives one model for each size.
        panel_size: the number of genes that `fit` is held to.
        mode: how its fits run side by side.
        cancer: the one that its models are for.
        atlas: it is the atlas's score alone.
    """

    name: str
    fit: Callable[[Cohort, int], Predictor | Mapping[str, Predictor]]
    baseline: bool = False
    description: str = ""
    fit_panels: FitPanels | None = None
    panel_size: int | None = None
    mode: Mode = "threads"
    cancer: str | None = None
    atlas: bool = False

    @property
    def role(self) -> Role:
        panel = f", held to {counted(self.panel_size, 'gene')}" if self.panel_size else ""
        return Role(
            self.baseline, self.description + panel, self.panel_size, cancer=self.cancer, atlas=self.atlas
        )


def held_out_by(model: Predictor, prediction: Prediction) -> HeldOut:
    """The prediction, with the model's selected genes and `prior_share` where it has them."""
    result = HeldOut.of(prediction)
    if not isinstance(model, FittedModel):
        return result
    top = model.gene_table[model.gene_table["selected"]]
    share = np.nan if model.prior_share is None else model.prior_share
    return replace(
        result, genes=top["gene"].to_numpy(str), directions=top["direction"].to_numpy(str), prior_share=share
    )


def _fit_network_panels(
    options: FitOptions, train: Cohort, seed: int, sizes: Sequence[int | None]
) -> Sequence[Predictor]:
    options = replace(options, seed=seed, resamples=0, panel_size=None)
    return train_panels(train, options, sizes, held_out=True)


def _fit_network(options: FitOptions, train: Cohort, seed: int) -> Predictor:
    return _fit_network_panels(options, train, seed, [options.panel_size])[0]


def _fit_one_panel(fit_panels: FitPanels, size: int, train: Cohort, seed: int) -> Predictor:
    return fit_panels(train, seed, [size])[0]


def network(options: FitOptions, name: str | None = None) -> Learner:
    """The network that `gsmodels fit` would train with these options."""
    model = options.model
    return Learner(
        name or options.name,
        partial(_fit_network, options),
        model in BASELINES,
        f"{NETWORKS[model][2]} ({options.recipe} recipe)"
        if isinstance(model, str)
        else "A network of your own",
        partial(_fit_network_panels, options),
        options.panel_size,
        parallel_mode(options),
        options.cancer,
    )


def baseline(name: str, panel_size: int | None = None) -> Learner:
    """A simple model. One that selects genes is held to `panel_size`; the others use every gene."""
    module_name, function, description = SIMPLE_MODELS[name]
    functions = vars(import_module(f"gsmodels.baselines.{module_name}"))
    fit, fit_panels = functions[function], functions.get(f"{function}_panels")
    size = panel_size if fit_panels else None
    fit = partial(_fit_one_panel, fit_panels, size) if fit_panels and size else fit
    return Learner(
        name, fit, True, description, fit_panels, size, "processes" if name in _HOLD_THE_LOCK else "threads"
    )


def _atlas_score(name: str, options: FitOptions, cohort: Cohort) -> Learner:
    """`pancancer` or `NAME-atlas`, from the sources that the networks start from."""
    cancer = None if name == PRIOR_MODEL else cancer_name(name.removesuffix(ATLAS_SUFFIX))
    if cancer and cancer not in _cancers_with_sources(options, cohort):
        raise InputError(
            f"{name} has no source that measures these genes and has seen none of these patients. Use "
            f"{PRIOR_MODEL}, or a name from `gsmodels list`."
        )
    description = (
        f"The atlas's score for {cancer}: what other cohorts have shown" if cancer else BASELINES[name]
    )
    fit = partial(pancancer, options=options.unchecked(cancer=cancer))
    return Learner(name, fit, True, description, cancer=cancer, atlas=True)


def _cancers_with_sources(options: FitOptions, cohort: Cohort) -> set[str]:
    return {
        each.cancer for each in options.atlas.effects(cohort.genes.tolist(), options.prior_without).sources
    }


def unchecked_sources(
    learners: Sequence[Learner], options: FitOptions, cohort: Cohort, joined: Cohort | None = None
) -> list[str]:
    """Notes on any sources that these learners start from, and that may have seen the cohort unnoticed."""
    used = any(one.atlas or (not one.baseline and options.recipe != "paper") for one in learners)
    return options.unchecked_sources(cohort, joined) if used else []


def check_names(models: Sequence[str | Learner | Recipe]) -> None:
    known = [*NETWORKS, *SIMPLE_MODELS]
    if not models:
        raise InputError(f"--model names no model. Choose from: {', '.join(known)}.")
    for model in models:
        if isinstance(model, str) and model not in known and not model.endswith(ATLAS_SUFFIX):
            raise InputError(f"Unknown model {model!r}. Choose from: {', '.join(known)}.")


def choose_learners(
    models: Sequence[str | Learner | Recipe], baselines: str, options: FitOptions, cohort: Cohort
) -> list[Learner]:
    """Those named, then the `baselines` to go with them: `yardsticks`, `all` or `none`."""
    yardsticks = [NULL_MODEL, *([CLINICAL_MODEL] if len(cohort.covariates.columns) else []), "ridge-cox"]
    sets = {"yardsticks": [*yardsticks, PRIOR_MODEL], "all": list(BASELINES), "none": []}
    if baselines not in sets:
        raise InputError(f"Unknown set of baselines {baselines!r}. Choose from: {', '.join(sets)}.")
    options, beside = options.settled_for(cohort), [name for name in sets[baselines] if name != PRIOR_MODEL]
    if beside and options.prior != "none" and (cancers := _cancers_with_sources(options, cohort)):
        beside.append(atlas_model_name(options.cancer if options.cancer in cancers else None))
    chosen: dict[str, Learner] = {}
    for model in [*models, *beside]:
        if isinstance(model, Learner):
            learner = model
        elif isinstance(model, str) and (model == PRIOR_MODEL or model.endswith(ATLAS_SUFFIX)):
            whole = options if options.prior != "none" else FitOptions().settled_for(cohort)
            learner = _atlas_score(model, whole, cohort)
        elif isinstance(model, str) and model in SIMPLE_MODELS:
            learner = baseline(model, options.panel_size)
        else:
            settings = (
                options if model in models else FitOptions(precision=options.precision, device=options.device)
            )
            learner = network(replace(settings, model=model))
        chosen.setdefault(learner.name, learner)
    return list(chosen.values())
