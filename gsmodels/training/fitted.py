"""A trained model, ready to predict, explain and save."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import keras
import numpy as np
import pandas as pd

from gsmodels.arrays import Floats, Names
from gsmodels.data.cohort import Patients
from gsmodels.data.schema import InputSchema
from gsmodels.errors import InputError
from gsmodels.training import fitted_layers as fitted_layers  # registers them for loading
from gsmodels.training import folder as model_folder
from gsmodels.training.calibration import prediction_at
from gsmodels.training.features import CovariateEncoder
from gsmodels.training.options import FitOptions
from gsmodels.training.prediction import Prediction

_BATCH_CELLS = 5_000_000


@dataclass(frozen=True, eq=False, kw_only=True)
class FittedModel:
    """One Keras model from expression values to survival, and what is needed to feed and read it.

    Attributes:
        keras_model: takes `expression` in the order of `schema.genes`; `covariate_0`, ... (a number, or a
            place among `encoder`'s levels); and `stratum` (a place in `schema.strata`). It gives `risk`,
            `risk_group`, `in_distribution`, `follow_up`, and at `knots` the cumulative `hazard`, `hazard_low`
            and `hazard_high`. A network with a per-patient gate also gives `importance`.
        gene_table: what `gsmodels genes` writes.
        notes: what the fit dropped and decided, as sentences.
    """

    keras_model: keras.Model
    schema: InputSchema
    options: FitOptions
    gene_table: pd.DataFrame
    knots: Floats
    default_times: tuple[float, ...]
    notes: tuple[str, ...] = ()

    @property
    def encoder(self) -> CovariateEncoder:
        if "covariate_0" not in self.keras_model.input:
            return CovariateEncoder({})
        specs = self.keras_model.get_layer("covariates").specs
        return CovariateEncoder(dict(zip(self.schema.covariates, specs, strict=True)))

    def _outputs(self, patients: Patients, *, importance: bool = False) -> dict[str, Any]:
        patients = self.schema.conform(patients)
        columns = self.encoder.columns(patients.covariates).values()
        inputs = {f"covariate_{place}": column for place, column in enumerate(columns)}
        inputs["expression"] = np.asarray(patients.expression, dtype=np.float32)
        if patients.strata is not None:
            inputs["stratum"] = pd.Index(self.schema.strata).get_indexer(patients.strata).astype(np.int32)
        step = _BATCH_CELLS // len(self.schema.genes) + 1
        names = [name for name in self.keras_model.output if (name == "importance") == importance]
        batches = []
        for start in range(0, len(patients), step):
            batch = {name: keras.ops.convert_to_tensor(x[start : start + step]) for name, x in inputs.items()}
            outputs = self.keras_model(batch, training=False)
            batches.append([np.asarray(outputs[name]) for name in names])
        return dict(zip(names, map(np.concatenate, zip(*batches, strict=True)), strict=True))

    def predict(
        self, patients: Patients, times: Sequence[float] | Floats | None = None, *, guard: bool = False
    ) -> Prediction:
        """Risk, risk group and survival at `times`. Genes are matched by name.

        With `guard`, a sample unlike the training data gets a risk, but no survival or risk group.
        """
        times = self.default_times if times is None else times
        return prediction_at(patients.samples, self._outputs(patients), self.knots, times, guard=guard)

    @property
    def network_genes(self) -> Names:
        """The genes that the network sees. A linear path sees all of `schema.genes`."""
        return self.schema.genes[
            np.asarray(self.keras_model.get_layer("genes").tables["columns"]).astype(int)
        ]

    def importances(self, patients: Patients) -> pd.DataFrame:
        """Each patient's gate on each of the network's genes: GIL's importances, or GAENET's attention."""
        if "importance" not in self.keras_model.output:
            raise InputError(f"{self.options.model} weighs a gene alike for all patients. Fit gil or gaenet.")
        values = self._outputs(patients, importance=True)["importance"]
        table = pd.DataFrame(values, pd.Index(patients.samples, name="sample"), self.network_genes)
        dropped = np.asarray(self.keras_model.get_layer("genes").tables["gain"]) == 0
        return table.drop(columns=self.schema.genes[dropped], errors="ignore")

    def save(self, folder: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the model's folder, whole or not at all."""
        model_folder.write(self, Path(folder), overwrite=overwrite)
