"""What a user chooses about a fit. Checked without loading Keras."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from gsmodels.errors import InputError
from gsmodels.models import Recipe
from gsmodels.registry import DEFAULT_MODEL, FITTED_MODELS, LINEAR_MODELS

if TYPE_CHECKING:
    from gsmodels.data.cohort import Cohort
    from gsmodels.preprocessing.source import Source

RECIPES = ("default", "paper")
NORMALIZATIONS = ("none", "rank")
FEWEST_RANKED_GENES = 10
CUSTOM = "custom"  # the recipe of a saved model that came from its user's own `Recipe`
PRIORS = ("pancancer", "none")
DEVICES = ("auto", "cpu", "gpu")
PRECISIONS = ("auto", "float32", "mixed_bfloat16", "mixed_float16")


@dataclass(frozen=True)
class FitOptions:
    """The options of `gsmodels fit`.

    Attributes:
        model: a name from `gsmodels list`, or a `gsmodels.models.Recipe` of your own.
        panel_size: fit a model that needs exactly this many genes.
        resamples: refit on this many random halves of the patients to measure each gene's stability.
        device: `auto` is a GPU where there is one.
        precision: `auto` is mixed precision on a GPU and float32 on a CPU.
        normalize: `rank` uses each sample's own ranking of the genes, which carries across platforms.
        source: a model of another cohort to borrow from, from `read_source`.
        settings: fields of the model's recipe to change, such as `{"epochs": 20}`.
        prior: `none` turns off the built-in knowledge of which genes are prognostic in other cancers.
        prior_without: TCGA cancers, such as `"BLCA"`, to leave out of the prior besides the cohort's own.
        shared_effects: strata have their own risk sets and baseline hazard, but the same gene effects.
    """

    model: str | Recipe = DEFAULT_MODEL
    recipe: str = "default"
    panel_size: int | None = None
    seed: int = 0
    resamples: int = 0
    precision: str = "auto"
    settings: Mapping[str, Any] = field(default_factory=dict)
    normalize: str = "none"
    device: str = "auto"
    source: Source | None = None
    prior: str = "pancancer"
    prior_without: tuple[str, ...] = ()
    shared_effects: bool = False

    @property
    def name(self) -> str:
        """The model's name in tables and messages."""
        return self.model if isinstance(self.model, str) else self.model.name

    def to_json(self) -> dict[str, Any]:
        stored = {name: value for name, value in vars(self).items() if name != "source"}
        return stored if isinstance(self.model, str) else stored | {"model": self.name, "recipe": CUSTOM}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> FitOptions:
        known = {name: value for name, value in stored.items() if name in cls.__dataclass_fields__}
        without = tuple(stored.get("prior_without", ()))
        return cls(**{"prior": "none", **known, "prior_without": without})  # format 1 had no prior

    def __post_init__(self) -> None:
        known: dict[str, Collection[str]] = {
            "model": FITTED_MODELS,
            "recipe": RECIPES,
            "precision": PRECISIONS,
            "normalize": NORMALIZATIONS,
            "device": DEVICES,
            "prior": PRIORS,
        }
        if self.recipe == CUSTOM:
            del known["model"], known["recipe"]
        elif isinstance(self.model, Recipe):
            known["recipe"] = ("default",)
            del known["model"]
        for name, choices in known.items():
            if getattr(self, name) not in choices:
                raise InputError(
                    f"Unknown {name} {getattr(self, name)!r}. Choose from: {', '.join(choices)}."
                )
        if self.prior_without:
            self._check_prior_without()
        for name, least in {"panel_size": 1, "seed": 0, "resamples": 0}.items():
            if (value := getattr(self, name)) is not None and value < least:
                raise InputError(f"--{name.replace('_', '-')} must be at least {least}, not {value}.")

    def _check_prior_without(self) -> None:
        from gsmodels.reference.prior import cancer_of_site

        given = [self.prior_without] if isinstance(self.prior_without, str) else self.prior_without
        names = tuple(name.upper().removeprefix("TCGA-") for name in given)
        cancers = sorted(set(cancer_of_site().values()))
        if unknown := [name for name in names if name not in cancers]:
            raise InputError(
                f"The prior has no cancer {unknown[0]!r} to leave out. It has: {', '.join(cancers)}."
            )
        object.__setattr__(self, "prior_without", names)

    def _check_linear(self) -> None:
        unused = {
            "--recipe": self.recipe != "default",
            "--from": self.source,
            "--normalize": self.normalize != "none",
            "--resamples": self.resamples,
            "--panel-size": self.panel_size and self.model != "coxnet",
            "`settings`": self.settings,
        }
        for option in (option for option, given in unused.items() if given):
            raise InputError(f"{self.model} takes no {option}. Leave it out, or use --model auto.")

    def usable(self, cohort: Cohort) -> Cohort:
        """The cohort without any patients that the source has seen. Refuses what cannot be fitted."""
        from gsmodels.overlap.unseen import without_known

        if (self.model, self.recipe) == ("auto", "paper"):
            raise InputError("auto comes from no paper. With --recipe paper, name a --model, such as gaenet.")
        if self.model in LINEAR_MODELS:
            self._check_linear()
        genes = len(cohort.genes)
        if (self.panel_size or 0) > genes:
            raise InputError(
                f"--panel-size is {self.panel_size}, but there are {genes} genes. Choose a smaller one."
            )
        if self.normalize == "rank" and (self.panel_size or genes) < FEWEST_RANKED_GENES:
            raise InputError(
                f"--normalize rank needs at least {FEWEST_RANKED_GENES} genes to rank. Use more."
            )
        if self.source is None:
            return cohort
        if self.recipe == "paper":
            raise InputError(
                "--from needs out-of-fold scores, which a paper recipe lacks. Use --recipe default."
            )
        self.source.effects_of(cohort.genes)
        return without_known(cohort, self.source.known, self.source.name)
