"""Joining scaling, the trained network, the other paths and the calibration into one Keras model."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import keras
from keras import ops

from gsmodels.data.cohort import Scale
from gsmodels.training.features import CovariateEncoder
from gsmodels.training.fitted_layers import Blend, Calibrator, CovariateScaler, GeneScaler


@dataclass(frozen=True, eq=False, kw_only=True)
class Parts:
    """`genes`, `blend` and `calibration` are the tables of the layers with those names."""

    scale: Scale
    genes: dict[str, Any]
    encoder: CovariateEncoder
    stratified: bool
    network: keras.Model
    blend: dict[str, Any]
    calibration: dict[str, Any]

    def assemble(self) -> keras.Model:
        """A float32 model, whatever the training precision. `FittedModel` says how to use it."""
        inputs = {"expression": keras.Input((len(self.genes["gain"]),), name="expression")}
        genes, seen, familiar = GeneScaler.of(self.genes, scale=self.scale, name="genes")(
            inputs["expression"]
        )

        covariates, specs = None, list(self.encoder.specs.values())
        for place, spec in enumerate(specs):
            name = f"covariate_{place}"
            inputs[name] = keras.Input((), dtype="int32" if "levels" in spec else "float32", name=name)
        if specs:
            covariates = CovariateScaler(specs, name="covariates")(list(inputs.values())[1:])
        if self.stratified:
            stratum = inputs["stratum"] = keras.Input((), dtype="int32", name="stratum")
        else:
            stratum = ops.zeros_like(familiar, dtype="int32")

        strata = ops.one_hot(stratum, len(self.blend["member_means"]))
        available = {"genes": seen, "covariates": covariates, "strata": strata}
        self.network.name = "network"
        network = self.network({name: available[name] for name in self.network.input})

        score, variance = Blend.of(self.blend, name="blend")(
            genes, seen, network["risk"], stratum, covariates
        )
        own_hazard = network["hazard"] if "own_places" in self.calibration else None
        outputs = Calibrator.of(self.calibration, name="calibration")(score, variance, stratum, own_hazard)
        # A stratum that recalibration didn't see has no follow-up.
        outputs["in_distribution"] = ops.logical_and(familiar, outputs["follow_up"] >= 0)
        if (gate := network.get("attention", network.get("importance"))) is not None:
            outputs["importance"] = gate
        return keras.Model(inputs, outputs, name="gsmodels")
