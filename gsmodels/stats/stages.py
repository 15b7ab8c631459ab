"""The stages of a fitted model, given their tables, in the array library `xp`."""

from collections.abc import Mapping, Sequence
from typing import Any

from gsmodels.stats.distances import in_distribution
from gsmodels.stats.transforms import as_indices, covariate_features, gene_features, log_expression


def scaled_genes(
    xp: Any, tables: Mapping[str, Any], scale: str, expression: Any, background: Any = None
) -> tuple[Any, Any, Any]:
    """All genes' features, the network's among them, and whether a sample is like those in training."""
    features = gene_features(xp, expression, scale, tables)
    plausible = xp.ones_like(features[:, 0], dtype="bool")
    if "most_strange" in tables:
        plausible = in_distribution(xp, expression, background, scale, tables)
    if "most_outliers" in tables:
        logged = log_expression(xp, expression, scale, tables)
        outside = xp.where(xp.logical_or(logged < tables["least"], logged > tables["most"]), 1.0, 0.0)
        plausible = xp.logical_and(plausible, xp.sum(outside, axis=1) <= tables["most_outliers"])
    return features, xp.take(features, as_indices(xp, tables["columns"]), axis=1), plausible


def scaled_covariates(xp: Any, specs: Sequence[Mapping[str, Any]], columns: Sequence[Any]) -> Any:
    """The features of all the covariates, side by side."""
    parts = [covariate_features(xp, *pair) for pair in zip(columns, specs, strict=True)]
    return xp.concatenate([xp.array(part, dtype="float32") for part in parts], axis=1)


def products(xp: Any, tables: Mapping[str, Any], network_genes: Any) -> Any:
    """Each interaction's term of the score, `[batch, pairs]`."""
    factors = xp.take(network_genes, as_indices(xp, tables["pairs"]), axis=1)
    return factors[..., 0] * factors[..., 1] * tables["pair_weights"]


def blended(
    xp: Any,
    tables: Mapping[str, Any],
    genes: Any,
    network_genes: Any,
    members: Any,
    stratum: Any,
    covariates: Any = None,
) -> tuple[Any, Any]:
    """A score, and its variance from the disagreement of the network's members.

    Args:
        genes, network_genes: the features of all genes, and of those that the network and the products take.
        members: the network's `[batch, members]` risks, or None.
        covariates: their features, or None.
    """
    score = variance = xp.zeros_like(genes[:, 0])
    if members is not None:
        members = (members - xp.take(tables["member_means"], stratum, axis=0)) * tables["network_weight"]
        score, variance = xp.mean(members, axis=1), xp.var(members, axis=1) / max(members.shape[1] - 1, 1)
    if "gene_weights" in tables:
        by_stratum = xp.matmul(genes, tables["gene_weights"]) + tables["bias"]
        score = score + xp.take_along_axis(by_stratum, stratum[:, None], axis=1)[:, 0]
        if covariates is not None:
            score = score + xp.sum(covariates * tables["covariate_weights"], axis=1)
    if "pairs" in tables:
        score = score + xp.sum(products(xp, tables, network_genes), axis=1)
    return score, variance
