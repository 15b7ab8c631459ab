"""`auto`, the one model that is a blend."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from gsmodels.models.recipe import Recipe

if TYPE_CHECKING:
    import keras


@dataclass(frozen=True, kw_only=True)
class AutoRecipe(Recipe):
    """A blend of ridge Cox that starts from the atlas, and any strong effects or interactions.

    Attributes:
        components: those to blend. `imitation` acts on a panel alone. `network`
            adds the plain ensemble that `build` gives. It is left out because it gained nothing on real or
            simulated cohorts.
    """

    units: int = 16
    components: tuple[str, ...] = ("ridge", "imitation", "sparse")

    @property
    def has_network(self) -> bool:
        return "network" in self.components or not self.inner_folds

    def build(self, genes: int, covariates: int = 0, strata: int = 1, dtype: str = "float32") -> keras.Model:
        from gsmodels.models.parts import plain_ensemble

        return plain_ensemble(self, self.inputs(genes, covariates), self.units, dtype)


RECIPES = {"default": AutoRecipe(members=5)}
