"""A model as plain arrays and an optional network, and its one forward pass for NumPy and Keras."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from gsmodels.arrays import Floats, Ints
from gsmodels.data.cohort import Scale
from gsmodels.fitted.network import Network
from gsmodels.preprocessing.features import CovariateEncoder
from gsmodels.stats.calibrated import calibrated
from gsmodels.stats.stages import blended, scaled_covariates, scaled_genes
from gsmodels.stats.transforms import covariate_limits

Tables = dict[str, Any]
Batch = Mapping[str, Any]
LOG_TABLES = ("library_weights", "library_counts", "rank_reference")
_OF_FEATURES = ("low", "high", "centre", "gain", "columns", *LOG_TABLES)


class Stages(NamedTuple):
    """The steps of the forward pass: NumPy functions, or the Keras layers that call the same functions."""

    genes: Callable[..., tuple[Any, Any, Any]]
    covariates: Callable[..., Any]
    network: Callable[..., Tables] | None
    blend: Callable[..., tuple[Any, Any]]
    calibration: Callable[..., Tables]


def _frozen(table: Any) -> Floats:
    array = np.array(table, dtype=np.float32)
    array.flags.writeable = False
    return array


@dataclass(frozen=True, eq=False, kw_only=True)
class ModelParts:
    """Everything that turns values into a risk and a curve. The tables are read-only float32 arrays.

    Attributes:
        genes, blend, calibration: the tables of `scaled_genes`, `blended` and `calibrated`.
        knots: the times at which the calibration holds the cumulative hazard.
        library: the tables of `library_sizes`, for a model of some genes' counts.
    """

    scale: Scale
    genes: Tables
    encoder: CovariateEncoder
    stratified: bool
    blend: Tables
    calibration: Tables
    knots: Floats
    library: Tables = field(default_factory=dict)
    network: Network | None = None

    def __post_init__(self) -> None:
        for name in "genes", "blend", "calibration", "library":
            object.__setattr__(self, name, {key: _frozen(table) for key, table in vars(self)[name].items()})

    def stages(self, xp: ModuleType = np) -> Stages:
        return Stages(
            partial(scaled_genes, xp, self.genes, self.scale),
            partial(scaled_covariates, xp, list(self.encoder.specs.values())),
            self.network,
            partial(blended, xp, self.blend),
            partial(calibrated, xp, self.calibration),
        )

    def without_checks(self) -> ModelParts:
        """The same risks and curves, with no sample's genes found unlike those in training."""
        return replace(
            self, genes={name: table for name, table in self.genes.items() if name in _OF_FEATURES}
        )

    @property
    def is_linear(self) -> bool:
        """Whether the score is exactly linear in the features."""
        return self.network is None and "pairs" not in self.blend

    @property
    def network_columns(self) -> Ints:
        """The indices of the genes that the network and the products take. The linear terms take them all."""
        return np.asarray(self.genes["columns"], dtype=np.int64)

    @property
    def deviations(self) -> Floats:
        """Each gene's standard deviation in training, once logged; 0 where it is constant or unknown."""
        precision = self.genes["precision"]
        return np.asarray(np.divide(1, precision, out=np.zeros(len(precision)), where=precision > 0))


def features(xp: ModuleType, parts: ModelParts, stages: Stages, inputs: Batch) -> Tables:
    """The first half of `forward`: `genes`, `network_genes`, `covariates`, `stratum` and `plausible`."""
    genes, network_genes, plausible = stages.genes(inputs["expression"], inputs.get("background"))
    columns = [inputs[f"covariate_{index}"] for index in range(len(parts.encoder.specs))]
    for values, spec in zip(columns, parts.encoder.specs.values(), strict=True):
        if limits := covariate_limits(spec):
            outside = xp.logical_or(xp.less(values, limits[0]), xp.greater(values, limits[1]))
            plausible = xp.logical_and(plausible, xp.logical_not(outside))
    return {
        "genes": genes,
        "network_genes": network_genes,
        "covariates": stages.covariates(columns) if columns else None,
        "stratum": inputs["stratum"] if parts.stratified else xp.zeros_like(plausible, dtype="int32"),
        "plausible": plausible,
    }


def forward(xp: ModuleType, parts: ModelParts, stages: Stages, inputs: Batch) -> Tables:
    """The outputs of `FittedModel.keras_model`. The inputs may also hold the `background` genes."""
    genes, network_genes, covariates, stratum, plausible = features(xp, parts, stages, inputs).values()
    network = stages.network(network_genes, covariates, stratum) if stages.network else {}
    score, variance = stages.blend(genes, network_genes, network.get("risk"), stratum, covariates)
    own_hazard = network["hazard"] if "own_places" in parts.calibration else None
    outputs = dict(stages.calibration(score, stratum=stratum, variance=variance, own_hazard=own_hazard))
    # A stratum that could not be calibrated has no follow-up.
    outputs["in_distribution"] = xp.logical_and(plausible, outputs["follow_up"] >= 0)
    if (gate := network.get("attention", network.get("importance"))) is not None:
        outputs["importance"] = gate
    return outputs
