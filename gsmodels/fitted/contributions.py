"""Each gene's and covariate's part of a risk, in NumPy for `explain` and in Keras for the SavedModel."""

from types import ModuleType
from typing import Any

import numpy as np

from gsmodels.arrays import Floats, Ints
from gsmodels.fitted.parts import Batch, ModelParts, features, forward
from gsmodels.stats.stages import products


def used_genes(parts: ModelParts) -> Ints:
    """The indices of the genes that can move a risk."""
    used = np.zeros(len(parts.genes["gain"]), dtype=bool)
    used[parts.network_columns] = not parts.is_linear
    if "gene_weights" in parts.blend:
        used |= parts.blend["gene_weights"].any(axis=1)
    return np.flatnonzero(used & (parts.genes["gain"] != 0))


def among_all_genes(xp: ModuleType, parts: ModelParts, values: Any) -> Any:
    """Values of the network's genes, `[batch, columns]`, spread out to all genes, with 0 for the others."""
    columns = parts.network_columns
    places = np.full(len(parts.genes["gain"]), len(columns), dtype=np.int32)
    places[columns] = np.arange(len(columns))
    places[parts.genes["gain"] == 0] = len(columns)
    return xp.take(xp.pad(values, [[0, 0], [0, 1]]), places, axis=1)


def baseline_risks(parts: ModelParts) -> Floats:
    """Each stratum's risk with every gene and covariate missing, and so at its training mean."""
    strata, parts = len(parts.calibration["centre"]), parts.without_checks()
    inputs = {
        "expression": np.full((strata, len(parts.genes["gain"])), np.nan, np.float32),
        "stratum": np.arange(strata),
    }
    for index, spec in enumerate(parts.encoder.specs.values()):
        inputs[f"covariate_{index}"] = np.full(strata, -1 if "levels" in spec else np.nan)
    return np.asarray(forward(np, parts, parts.stages(), inputs)["risk"])


def contributions(xp: ModuleType, parts: ModelParts, inputs: Batch) -> tuple[Any, Any]:
    """`[batch, genes]` and `[batch, covariates]`, which add up to the risk less its `baseline_risks`."""
    parts = parts.without_checks()
    genes, network_genes, covariates, stratum, _ = features(xp, parts, parts.stages(xp), inputs).values()
    blend, width = parts.blend, len(parts.network_columns)
    covariates = genes[:, :0] if covariates is None else covariates
    of_genes, of_covariates, of_network_genes = 0 * genes, 0 * covariates, 0 * network_genes
    if "gene_weights" in blend:
        of_genes = genes * xp.take(np.ascontiguousarray(blend["gene_weights"].T), stratum, axis=0)
        of_covariates = covariates * blend["covariate_weights"]
    if "pairs" in blend:  # along the path from the mean, the two genes of a product earn half of it each
        halves = (blend["pairs"][..., None] == np.arange(width)).mean(axis=1, dtype=np.float32)
        of_network_genes = xp.matmul(products(xp, blend, network_genes), halves)
    if parts.network:
        network = parts.network.model
        from gsmodels.fitted.gradients import integrated_gradients

        shares = xp.array(integrated_gradients(network, network_genes, covariates, stratum))
        of_network_genes = of_network_genes + shares[:, :width] * blend["network_weight"]
        of_covariates = of_covariates + shares[:, width:] * blend["network_weight"]
    if not parts.is_linear:
        of_genes = of_genes + among_all_genes(xp, parts, of_network_genes)
    # A categorical covariate has a feature for each level.
    widths = [len(spec.get("levels", [None])) for spec in parts.encoder.specs.values()]
    by_covariate = np.repeat(np.eye(len(widths), dtype=np.float32), widths, axis=0)
    slope = parts.calibration["slope"]
    return of_genes * slope, xp.matmul(of_covariates, by_covariate) * slope
