"""The networks as Keras functional models, each with its recipes."""

from gsmodels.models import auto, gaenet, gil, sparse_nmtlr
from gsmodels.models.auto import AutoRecipe
from gsmodels.models.gaenet import GAENETRecipe
from gsmodels.models.gil import GILRecipe
from gsmodels.models.recipe import Recipe
from gsmodels.models.sparse_nmtlr import NMTLRRecipe

__all__ = [
    "AutoRecipe",
    "GAENETRecipe",
    "GILRecipe",
    "NMTLRRecipe",
    "Recipe",
    "auto",
    "gaenet",
    "gil",
    "sparse_nmtlr",
]
