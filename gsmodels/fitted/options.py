"""What a user chooses about a fit. Checked without loading Keras."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping
from copy import copy
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from gsmodels.errors import InputError
from gsmodels.models import Recipe
from gsmodels.reference.cancers import known_cancer
from gsmodels.registry import DEFAULT_MODEL, FITTED_MODELS, LINEAR_MODELS

if TYPE_CHECKING:
    from gsmodels.data.cohort import Cohort
    from gsmodels.preprocessing.source import Source
    from gsmodels.reference.atlas import Atlas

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
        prior: `none` turns the atlas off. Your own atlas, or its file, adds its sources to the built-in ones.
        prior_without: sources or cancers, such as `"BLCA"`, to leave out besides the cohort's own.
        shared_effects: strata have their own risk sets and baseline hazard, but the same gene effects.
        cancer: the cancer whose sources count most, if TCGA barcodes or a named data set don't give it.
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
    prior: str | os.PathLike[str] | Atlas = "pancancer"
    prior_without: tuple[str, ...] = ()
    shared_effects: bool = False
    cancer: str | None = None
    _settled: bool = field(default=False, repr=False)

    @property
    def name(self) -> str:
        """The model's name in tables and messages."""
        return self.model if isinstance(self.model, str) else self.model.name

    def to_json(self) -> dict[str, Any]:
        stored = {name: value for name, value in vars(self).items() if name not in ("source", "_settled")}
        stored["prior"] = self._added.name if self._added else self.prior
        return stored if isinstance(self.model, str) else stored | {"model": self.name, "recipe": CUSTOM}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> FitOptions:
        known = {name: value for name, value in stored.items() if name in cls.__dataclass_fields__}
        of_atlas = {
            "prior": known.pop("prior", "none"),
            "cancer": known.pop("cancer", None),
        }  # none in format 1
        without = tuple(known.pop("prior_without", ()))
        return cls(**known).unchecked(**of_atlas, prior_without=without)

    def unchecked(self, **changes: object) -> FitOptions:
        """A copy that tells how a model was made. The atlas that it names need not be at hand."""
        changed = copy(self)
        vars(changed).update({"_settled": False} | changes)
        return changed

    def __post_init__(self) -> None:
        known: dict[str, Collection[str]] = {
            "model": FITTED_MODELS,
            "recipe": RECIPES,
            "precision": PRECISIONS,
            "normalize": NORMALIZATIONS,
            "device": DEVICES,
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
        if not self._settled and (self.prior not in PRIORS or self.prior_without or self.cancer):
            self._check_atlas()
        for name, least in {"panel_size": 1, "seed": 0, "resamples": 0}.items():
            if (value := getattr(self, name)) is not None and value < least:
                raise InputError(f"--{name.replace('_', '-')} must be at least {least}, not {value}.")

    @property
    def _added(self) -> Atlas | None:
        return None if isinstance(self.prior, str | os.PathLike) else self.prior

    @property
    def atlas(self) -> Atlas:
        """The built-in sources, and those of `prior`."""
        from gsmodels.reference.atlas_file import load_atlas

        return load_atlas(self._added) if self._added else load_atlas()

    def _check_atlas(self) -> None:
        from gsmodels.reference.atlas import Atlas
        from gsmodels.reference.atlas_file import read_atlas

        if self.prior not in PRIORS and not isinstance(self.prior, Atlas):
            vars(self)["prior"] = read_atlas(str(self.prior))
        if self.cancer:
            vars(self)["cancer"] = known_cancer(self.cancer, self._added.cancers if self._added else ())
        if given := self.prior_without:
            names = self.atlas.named([given] if isinstance(given, str) else given)
            vars(self)["prior_without"] = tuple(sorted(names))

    def settled_for(self, *cohorts: Cohort, uses_atlas: bool = True) -> FitOptions:
        """With these cohorts' cancer, and without any source that has seen their patients or `reserved` ones.

        It is done once, for all the patients: a source that knows a held-out one must go from every fold.
        """
        from gsmodels.overlap.prior_patients import cancer_of, sources_with_patients_of

        if self._settled:
            return self
        cancers, without = {cancer_of(cohort) for cohort in cohorts} - {None}, set(self.prior_without)
        if uses_atlas and self.prior != "none":
            for patients in dict.fromkeys(each for cohort in cohorts for each in (cohort, *cohort.reserved)):
                without |= sources_with_patients_of(self.atlas, patients)
        cancer = self.cancer or (cancers.pop() if len(cancers) == 1 else None)
        return self.unchecked(cancer=cancer, prior_without=tuple(sorted(without)), _settled=True)

    def unchecked_sources(self, cohort: Cohort, joined: Cohort | None = None) -> list[str]:
        """Notes on the sources in use that `settled_for` could not check for this cohort's patients.

        Args:
            joined: the cohorts that are fitted together, if this is one of them.
        """
        from gsmodels.overlap.unchecked import notes_for_fit

        if self.prior == "none":
            return []
        return notes_for_fit(
            self.atlas.measuring((joined or cohort).genes.tolist(), self.prior_without), cohort, self.cancer
        )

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
