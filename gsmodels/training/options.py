"""What a user chooses about a fit. Checked without loading Keras."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from gsmodels.errors import InputError

# Name -> (module under gsmodels.models, its attribute that maps recipe names to recipes, description).
NETWORKS = {
    "auto": (
        "auto",
        "RECIPES",
        "The default: ridge Cox, a network and any strong effects, blended out of fold",
    ),
    "gaenet": ("gaenet", "RECIPES", "Gene attention shared by an ensemble of residual networks"),
    "sparse-nmtlr": ("sparse_nmtlr", "RECIPES", "An L1 gate picks a gene panel for a neural MTLR"),
    "gil": ("gil", "RECIPES", "Patient-specific gene importances feeding a Cox network"),
    "mtlr": ("sparse_nmtlr", "MTLR_RECIPES", "Linear multi-task logistic regression, without selection"),
    "nmtlr": ("sparse_nmtlr", "NMTLR_RECIPES", "Neural multi-task logistic regression, without selection"),
}
DEFAULT_MODEL = "auto"
RECIPES = ("default", "paper")
PRECISIONS = ("auto", "float32", "mixed_bfloat16", "mixed_float16")


@dataclass(frozen=True)
class FitOptions:
    """The options of `gsmodels fit`.

    Attributes:
        panel_size: fit a model that needs exactly this many genes.
        resamples: refit on this many random halves of the patients to measure each gene's stability.
        precision: `auto` is mixed precision on a GPU and float32 on a CPU.
        settings: fields of the model's recipe to change, such as `{"epochs": 20}`.
    """

    model: str = DEFAULT_MODEL
    recipe: str = "default"
    panel_size: int | None = None
    seed: int = 0
    resamples: int = 0
    precision: str = "auto"
    settings: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name, choices in {"model": NETWORKS, "recipe": RECIPES, "precision": PRECISIONS}.items():
            if getattr(self, name) not in choices:
                raise InputError(
                    f"Unknown {name} {getattr(self, name)!r}. Choose from: {', '.join(choices)}."
                )
        for name, least in {"panel_size": 1, "seed": 0, "resamples": 0}.items():
            if (value := getattr(self, name)) is not None and value < least:
                raise InputError(f"--{name.replace('_', '-')} must be at least {least}, not {value}.")

    def check_against(self, genes: int) -> None:
        """Refuse what cannot be fitted to a cohort with this many genes."""
        if (self.model, self.recipe) == ("auto", "paper"):
            raise InputError("auto comes from no paper. With --recipe paper, name a --model, such as gaenet.")
        if self.panel_size is not None and self.panel_size > genes:
            raise InputError(
                f"--panel-size is {self.panel_size}, but there are {genes} genes. Choose a smaller one."
            )
