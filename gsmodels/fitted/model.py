"""A trained model, ready to predict, explain and save."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import keras
import numpy as np
import pandas as pd

from gsmodels.arrays import Floats, Ints
from gsmodels.calibration.curves import prediction_at
from gsmodels.calibration.prediction import Prediction
from gsmodels.data.background import SAMPLED_GENES
from gsmodels.data.cohort import Patients
from gsmodels.data.schema import InputSchema
from gsmodels.errors import InputError
from gsmodels.fitted import folder as model_folder
from gsmodels.fitted.assembly import ModelParts, run
from gsmodels.fitted.options import FitOptions
from gsmodels.fitted.upgrade import upgraded
from gsmodels.overlap.records import Record
from gsmodels.preprocessing.features import CovariateEncoder
from gsmodels.readers.formats.opening import Source
from gsmodels.readers.read import read_patients
from gsmodels.stats.transforms import covariate_limits
from gsmodels.text.messages import a_few, counted, quoted

_BATCH_CELLS = 5_000_000


@dataclass(frozen=True, eq=False, kw_only=True)
class FittedModel:
    """One Keras model from expression values to survival, and what is needed to feed and read it.

    Attributes:
        keras_model: takes `expression` in the order of `schema.genes`; `covariate_0`, ... (a number, or an
            index among `encoder`'s levels); and `stratum` (an index in `schema.strata`). It gives the raw
            `score`, `risk`, `risk_group`, `in_distribution`, `follow_up`, and at `knots` the cumulative
            `hazard`, `hazard_low` and `hazard_high`. A network with a per-patient gate gives `importance`.
        gene_table: what `gsmodels genes` writes.
        known: hashes of every patient that the model, or one that it borrowed from, has seen.
        notes: what the fit dropped and decided, as sentences.
        guard: give a sample that is unlike the training data a risk, but no survival or risk group.
        prior_share: the pan-cancer prior's share of the genes' score; None where it wasn't used.
        summaries: tables that need the training patients to compute, by name.
    """

    keras_model: keras.Model
    schema: InputSchema
    options: FitOptions
    gene_table: pd.DataFrame
    knots: Floats
    default_times: tuple[float, ...]
    known: tuple[Record, ...]
    notes: tuple[str, ...] = ()
    guard: bool = True
    prior_share: float | None = None
    summaries: dict[str, pd.DataFrame] = field(default_factory=dict)

    @classmethod
    def of_folder(
        cls, saved: model_folder.ModelFolder, keras_model: keras.Model, gene_table: pd.DataFrame
    ) -> FittedModel:
        described = {name: value for name, value in vars(saved).items() if name in cls.__dataclass_fields__}
        described["summaries"] = saved.summaries
        model = cls(**described | {"keras_model": keras_model, "gene_table": gene_table})
        if "own_limit" in keras_model.get_layer("genes").shapes:
            return model
        parts = upgraded(model.parts(), model.schema.genes, model.knots, model.known)
        unchanged = "own_limit" not in parts.genes and not parts.stratified
        return model if unchanged else replace(model, keras_model=parts.assemble())

    @property
    def encoder(self) -> CovariateEncoder:
        if "covariate_0" not in self.keras_model.input:
            return CovariateEncoder({})
        specs = self.keras_model.get_layer("covariates").specs
        return CovariateEncoder(dict(zip(self.schema.covariates, specs, strict=True)))

    def tables(self, layer: str) -> dict[str, Floats]:
        """The weights of the layer `genes`, `blend` or `calibration`, by name."""
        return {name: np.asarray(table) for name, table in self.keras_model.get_layer(layer).tables.items()}

    def parts(self) -> ModelParts:
        """What `keras_model` was assembled from."""
        return ModelParts(
            scale=self.schema.scale,
            genes=self.tables("genes"),
            encoder=self.encoder,
            stratified=self.schema.strata_column is not None,
            network=self.keras_model.get_layer("network"),
            blend=self.tables("blend"),
            calibration=self.tables("calibration"),
            library=self.schema.library,
        )

    def _read(self, patients: Patients | Source, options: dict[str, Any]) -> Patients:
        if not isinstance(patients, Patients):
            return read_patients(self.schema, patients, **options)
        if options:
            raise InputError(f"{a_few(options)} is for reading a table, and these patients are read already.")
        return self.schema.conform(patients)

    def batches(self, patients: Patients) -> Iterator[dict[str, Any]]:
        """The conformed patients as tensors for `assembly.run`, with `background` where they have it."""
        patients = self.schema.conform(patients)
        columns = self.encoder.columns(patients.covariates).values()
        inputs = {f"covariate_{index}": column for index, column in enumerate(columns)}
        inputs["expression"] = np.asarray(patients.expression, dtype=np.float32)
        if (background := self.schema.background_values(patients)) is not None:
            inputs["background"] = background.astype(np.float32, copy=False)
        if patients.strata is not None:
            inputs["stratum"] = pd.Index(self.schema.strata).get_indexer(patients.strata).astype(np.int32)
        step = _BATCH_CELLS // (len(self.schema.genes) + SAMPLED_GENES) + 1
        for start in range(0, len(patients), step):
            yield {name: keras.ops.convert_to_tensor(x[start : start + step]) for name, x in inputs.items()}

    def outputs(self, patients: Patients, names: Sequence[str]) -> dict[str, Any]:
        """These outputs of `keras_model`, computed in batches."""
        answers = (run(self.keras_model, batch) for batch in self.batches(patients))
        parts = [[np.asarray(answer[name]) for name in names] for answer in answers]
        return dict(zip(names, map(np.concatenate, zip(*parts, strict=True)), strict=True))

    def predict(
        self, patients: Patients | Source, times: Sequence[float] | Floats | None = None, **options: Any
    ) -> Prediction:
        """Risk, risk group and survival. Genes are matched by name.

        Args:
            patients: `Patients`, or a DataFrame, AnnData or file, which is checked as on the command line.
            times: in the training data's unit; `default_times` unless given.
            options: of `read_patients`, such as `clinical` and `scale`.

        Example:
            >>> model = gsmodels.load("lgg-sparse-nmtlr")
            >>> frame = pd.DataFrame([model.schema.profile.typical], ["patient"], model.schema.genes)
            >>> model.predict(frame, [365, 1095]).survival.shape
            (1, 2)
        """
        times = self.default_times if times is None else times
        patients = self._read(patients, options)
        outputs = self.outputs(patients, [name for name in self.keras_model.output if name != "importance"])
        prediction = prediction_at(patients.samples, outputs, self.knots, times, guard=self.guard)
        return replace(prediction, reasons=tuple(self._reasons(patients, outputs)))

    def _reasons(self, patients: Patients, outputs: dict[str, Any]) -> Iterator[str]:
        for name, spec in self.encoder.specs.items() if self.guard else ():
            if (limits := covariate_limits(spec)) is None:
                continue
            values = patients.covariates[name].to_numpy(np.float32)
            if (outside := (values < limits[0]) | (values > limits[1])).any():
                first = f"{values[outside][0]:g} for {quoted(patients.samples[outside][0])}"
                yield (
                    f"{quoted(name)} is far outside its training range in "
                    f"{counted(int(outside.sum()), 'sample')}, such as {first}. Curves are given from "
                    f"{limits[0]:.4g} to {limits[1]:.4g}. Check its unit, and leave a missing value empty."
                )
        if patients.strata is not None and (uncalibrated := outputs["follow_up"] < 0).any():
            strata = a_few(patients.strata[uncalibrated].unique())
            yield f"The model had too few patients of {strata} to calibrate their survival or risk groups."
        if np.isnan(outputs["hazard_low"]).all() and self.options.recipe == "paper":
            yield (
                "The intervals are empty, because a paper recipe has no out-of-fold scores to base them on. "
                "Use --recipe default, or `gsmodels recalibrate` on other patients."
            )

    @property
    def network_columns(self) -> Ints:
        """The indices in `schema.genes` of those that the network sees. The linear terms see them all."""
        return self.tables("genes")["columns"].astype(int)

    def importances(self, patients: Patients | Source, **options: Any) -> pd.DataFrame:
        """Each patient's gate on each of the network's genes: GIL's importances, or GAENET's attention.

        Args:
            patients, options: as for `predict`.
        """
        if "importance" not in self.keras_model.output:
            raise InputError(f"{self.options.model} has no gate for each patient's genes. Fit gil or gaenet.")
        patients = self._read(patients, options)
        kept = self.tables("genes")["gain"][self.network_columns] > 0
        values = self.outputs(patients, ["importance"])["importance"][:, kept]
        return pd.DataFrame(
            values, pd.Index(patients.samples, name="sample"), self.schema.genes[self.network_columns[kept]]
        )

    def save(self, folder: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the model's folder, whole or not at all."""
        model_folder.write(self, Path(folder), overwrite=overwrite)
