"""The one kind of model: ready to predict, explain and save."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from gsmodels.arrays import Floats
from gsmodels.calibration.curves import check_times, prediction_at
from gsmodels.calibration.prediction import Prediction
from gsmodels.console import quiet_libraries
from gsmodels.data import checks
from gsmodels.data.background import SAMPLED_GENES
from gsmodels.data.cohort import Cohort, Patients
from gsmodels.data.schema import InputSchema
from gsmodels.errors import InputError
from gsmodels.fitted import folder as model_folder
from gsmodels.fitted.explanation import Explanation, explain
from gsmodels.fitted.formula import Formula
from gsmodels.fitted.formula_model import model_fields
from gsmodels.fitted.formula_of import formula_of
from gsmodels.fitted.harmonize import harmonized
from gsmodels.fitted.options import FitOptions
from gsmodels.fitted.parts import Batch, ModelParts, Tables, features, forward
from gsmodels.fitted.queries import pathways
from gsmodels.fitted.units import UNKNOWN_LEVEL, other_units, unchecked_units, unknown_level
from gsmodels.genes.pathways import GeneAssociations
from gsmodels.output import Destination, Output
from gsmodels.overlap.records import Record, Seen
from gsmodels.readers.formats.opening import Source
from gsmodels.readers.formats.tables import Table
from gsmodels.readers.read import read_patients
from gsmodels.readers.signature_table import parse_signature
from gsmodels.stats.transforms import covariate_limits
from gsmodels.text.display import Displayed
from gsmodels.text.messages import a_few, counted, quoted

if TYPE_CHECKING:
    import keras

_BATCH_CELLS, _NETWORK_BATCH_CELLS = 500_000, 5_000_000


def _assembly() -> ModuleType:
    with quiet_libraries():
        from gsmodels.fitted import assembly
    return assembly


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class FittedModel(Displayed):
    """A model from expression values to risk and survival. Only one with a network needs Keras to predict.

    Attributes:
        schema: the genes, scale, covariates, strata and time unit that it takes.
        gene_table: what `gsmodels genes` writes.
        known: records of the patients that the model, or one that it borrowed from, has seen.
        notes: what the fit dropped and decided, as sentences.
        sample_notes: those that name a sample. They are never saved.
        cautions: what anyone who applies it is told.
        no_curves: why it gives risks alone; empty for a model that gives survival too.
        guard: give a sample that is unlike the training data a risk, but no survival or risk group.
        prior_share: the atlas's share of the genes' score; None where it wasn't used.
        recalibrated: its curves were fitted to other patients than its weights.
        lists_patients: whether `known` covers everyone behind it, its gene list and its source.
        associations: what the pathway tests need of the training patients.
        summaries: other tables that need the training patients to compute, by name.
        files: those that it was read from.
    """

    parts: ModelParts
    schema: InputSchema
    options: FitOptions
    name: str = "The model"
    gene_table: pd.DataFrame = field(default_factory=pd.DataFrame)
    default_times: tuple[float, ...] = ()
    known: tuple[Record, ...] = ()
    notes: tuple[str, ...] = ()
    sample_notes: tuple[str, ...] = ()
    cautions: tuple[str, ...] = ()
    no_curves: str = ""
    guard: bool = True
    prior_share: float | None = None
    recalibrated: bool = False
    lists_patients: bool = True
    associations: GeneAssociations | None = None
    summaries: dict[str, pd.DataFrame] = field(default_factory=dict)
    files: tuple[Path, ...] = ()

    @property
    def cancer(self) -> str | None:
        """The cancer that it is a model of, where that was named."""
        return self.options.cancer

    def suited_to(self, patients: Patients) -> FittedModel:
        """The model with which to rank or score a whole cohort. Only the atlas's depend on the cohort."""
        return self

    @property
    def seen(self) -> Seen:
        """What a model that is made from this one inherits."""
        return Seen(self.known, self.lists_patients)

    def _display(self) -> tuple[list[str], pd.DataFrame]:
        schema, table = self.schema, self.gene_table
        lines = [f"{type(self).__name__}: {self.options.name}, on {counted(len(schema.genes), 'gene')}"]
        lines[0] += f", for {self.cancer}" if self.cancer else ""
        lines.append(f"Takes {schema.input_values}.")
        if clinical := [*schema.covariates, *filter(None, [schema.strata_column])]:
            lines.append(f"Also takes {a_few(clinical, 8)}.")
        reach = f"Gives survival up to {self.parts.knots[-1]:g} {schema.time_unit or 'units of time'}."
        return [*lines, self.no_curves or reach], table.head(10)

    def prepare(
        self, patients: Patients | Source, *, harmonize: bool = False, **options: Any
    ) -> tuple[FittedModel, Patients]:
        """The patients as the model takes them, and the model to give them to. See `predict`."""
        if not isinstance(patients, Patients):
            patients = read_patients(self.schema, patients, own_scale=harmonize, **options)
        elif options:
            raise InputError(f"{a_few(options)} is for reading a table, and these patients are read already.")
        else:
            self.schema.check_not_cycles("The input", patients.expression)
        if harmonize:
            return harmonized(self.suited_to(patients), patients)
        return self, self.schema.conform(patients)

    def batches(self, patients: Patients) -> Iterator[Batch]:
        """The patients as inputs of `forward`, with `background` where they have it."""
        patients = self.schema.conform(patients)
        columns = self.parts.encoder.columns(patients.covariates).values()
        inputs = {f"covariate_{index}": column for index, column in enumerate(columns)}
        inputs["expression"] = np.asarray(patients.expression, dtype=np.float32)
        inputs["stratum"] = patients.stratum_indices(self.schema.strata)
        if (background := self.schema.background_values(patients)) is not None:
            inputs["background"] = background.astype(np.float32, copy=False)
        cells = _NETWORK_BATCH_CELLS if self.parts.network else _BATCH_CELLS
        step = cells // (len(self.schema.genes) + SAMPLED_GENES) + 1
        for start in range(0, max(len(patients), 1), step):
            yield {name: values[start : start + step] for name, values in inputs.items()}

    def outputs(self, patients: Patients) -> Tables:
        """What `keras_model` gives for these patients, computed in NumPy."""
        patients = self.schema.conform(patients)
        answers = [forward(np, self.parts, self.parts.stages(), batch) for batch in self.batches(patients)]
        outputs = {name: np.concatenate([answer[name] for answer in answers]) for name in answers[0]}
        outputs["in_distribution"] &= ~unknown_level(self.schema, self.parts.genes, patients)
        return outputs

    def predict(
        self,
        patients: Patients | Source,
        times: Sequence[float] | Floats | None = None,
        harmonize: bool = False,
        **options: Any,
    ) -> Prediction:
        """Risk, risk group and survival. Genes are matched by name.

        Args:
            patients: `Patients`, or a DataFrame, AnnData or file, which is checked as on the command line.
            times: in the training data's unit; `default_times` unless given.
            harmonize: scale each gene within these patients, who are then only ranked.
            options: of `read_patients`, such as `clinical` and `scale`.

        Example:
            >>> model = gsmodels.load("blca-panel")
            >>> frame = pd.DataFrame([model.schema.profile.typical], ["patient"], model.schema.genes)
            >>> model.predict(frame, [365, 1095]).survival.shape
            (1, 2)
        """
        model, patients = self.prepare(patients, harmonize=harmonize, **options)
        times, outputs = self._times(times), model.outputs(patients)
        reasons = list(self.cautions)
        checked = self.guard and not model.no_curves
        if checked and (
            why := other_units(self.schema, self.parts.genes, patients, outputs["in_distribution"])
        ):
            outputs["in_distribution"][:] = False
            reasons.append(why)
        prediction = prediction_at(patients.samples, outputs, self.parts.knots, times, guard=self.guard)
        if model.no_curves:
            return replace(
                prediction, in_distribution=None, reasons=model.cautions, no_curves=model.no_curves
            )
        return replace(prediction, reasons=(*reasons, *self._reasons(patients, outputs)))

    def _times(self, times: Sequence[float] | Floats | None) -> Floats:
        return checks.times(self.default_times if times is None else times)

    def _reasons(self, patients: Patients, outputs: Tables) -> Iterator[str]:
        if self.guard and unknown_level(self.schema, self.parts.genes, patients).any():
            yield UNKNOWN_LEVEL
        if self.guard:
            yield from unchecked_units(self.schema, self.parts.genes, patients, outputs["in_distribution"])
        for name, spec in self.parts.encoder.specs.items() if self.guard else ():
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

    def check_times(self, times: Sequence[float] | None) -> None:
        """For an export or a formula, whose times are fixed: refuses one that could never be answered."""
        if len(self._times(times)) and times is not None and self.no_curves:
            raise InputError(f"There is no survival at --times. Leave that out. {self.no_curves}")
        check_times(() if times is None else self._times(times).tolist(), self.parts.knots)

    def explain(self, patients: Patients | Source, harmonize: bool = False, **options: Any) -> Explanation:
        """Each gene's and covariate's contribution to each risk. The arguments are those of `predict`."""
        return explain(self, patients, harmonize=harmonize, **options)

    def signature(self, times: Sequence[float] | None = None) -> Signature:
        """A linear model's exact formula, or the linear score that is closest to any other model's.

        Refuses where that score is a poor likeness of the model. `write_signature` writes the result.

        Args:
            times: at which to give survival, if not the model's.

        Example:
            >>> gsmodels.load("blca-panel").signature().table["coefficient"].size
            20
        """
        self.check_times(times)
        signature = Signature.of_formula(formula_of(self, times), self.name, self.known)
        return replace(
            signature, lists_patients=self.lists_patients, associations=self.associations, files=self.files
        )

    def pathways(self, cohort: Cohort | None = None, gene_sets: str | Path | None = None) -> pd.DataFrame:
        """Test gene sets for association with survival. See `gsmodels.pathways`."""
        return pathways(self, cohort, gene_sets)

    def _network(self) -> keras.Model:
        if self.parts.network is None:
            raise InputError(f"{self.options.name} has no network. Fit gaenet, gil or sparse-nmtlr.")
        return self.parts.network.model

    def importances(self, patients: Patients | Source, **options: Any) -> pd.DataFrame:
        """Each patient's gate on each of the network's genes: GIL's importances, or GAENET's attention.

        Args:
            patients, options: as for `predict`.
        """
        if not (self.parts.network and self.parts.network.has_gate):
            raise InputError(f"{self.options.name} has no gate for each patient's genes. Fit gil or gaenet.")
        (model, patients), columns = self.prepare(patients, **options), self.parts.network_columns
        kept, samples = self.parts.genes["gain"][columns] > 0, pd.Index(patients.samples, name="sample")
        values = model.outputs(patients)["importance"][:, kept]
        return pd.DataFrame(values, samples, self.schema.genes[columns[kept]])

    def features(self, patients: Patients | Source, **options: Any) -> Floats:
        """The input of `network()`: its genes as it scales them, any covariates, and any strata, one-hot."""
        self._network()
        model, patients = self.prepare(patients, **options)
        indicators = np.eye(len(self.schema.strata) or 1, len(self.schema.strata))
        found = (features(np, model.parts, model.parts.stages(), batch) for batch in model.batches(patients))
        blocks = ((each["network_genes"], each["covariates"], indicators[each["stratum"]]) for each in found)
        return np.vstack([np.hstack([x for x in row if x is not None], dtype=np.float32) for row in blocks])

    def network(self) -> keras.Model:
        """A plain Keras copy of the network, from `features` to the risk, with a layer named `embedding`.

        In a model from version 0.1 the network gives only a part of the risk.
        """
        network = self._network()
        return _assembly().plain_network(self.parts, network)

    def embed(self, patients: Patients | Source, **options: Any) -> Floats:
        """Each patient's values in the network's last hidden layer, `[patients, units]`."""
        values, network = self.features(patients, **options), self.network()
        return np.asarray(type(network)(network.input, network.get_layer("embedding").output)(values))

    @cached_property
    def _keras_copy(self) -> tuple[keras.Model, list[Floats]]:
        copy = _assembly().assemble(self.parts, copy=True)
        return copy, copy.get_weights()

    @property
    def keras_model(self) -> keras.Model:
        """A copy of the whole model in Keras. Training it doesn't change this model.

        It takes `expression` in the order of `schema.genes`; `covariate_0`, ... (a number, or an index among
        the sorted levels); and `stratum` (an index in `schema.strata`). It gives the raw `score`, `risk`,
        `risk_group`, `in_distribution`, `follow_up`, and at `parts.knots` the cumulative `hazard`,
        `hazard_low` and `hazard_high`. A network with a per-patient gate gives `importance`.
        """
        return self._keras_copy[0]

    def check_unchanged(self) -> None:
        """Refuse to save or export if `keras_model` was trained further, as that would be lost."""
        copy, weights = vars(self).get("_keras_copy", (None, []))
        for now, before in zip(copy.get_weights() if copy else [], weights, strict=True):
            if not np.array_equal(now, before, equal_nan=True):
                raise InputError(
                    "The weights of keras_model have changed, so the model's calibration and its record of "
                    "training patients no longer describe them. Save it as a plain Keras model, with "
                    "keras_model.save(), or train it through a Recipe in gsmodels.fit."
                )

    def save(self, folder: Destination, *, overwrite: bool = False) -> None:
        """Write the model's folder, whole or not at all."""
        self.check_unchanged()
        model_folder.check_destination(output := Output.of(folder, overwrite=overwrite))
        model_folder.write(self, _assembly().assemble(self.parts), output)


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Signature(FittedModel):
    """A linear model that keeps the `formula` that it was written as."""

    formula: Formula

    @property
    def table(self) -> pd.DataFrame:
        """A copy of the genes and their coefficients, as in a signature file."""
        return self.formula.table.copy()

    @classmethod
    def of_formula(cls, formula: Formula, name: str, known: tuple[Record, ...] = ()) -> Self:
        """`known` are the records of the model behind the formula, where that is at hand."""
        return cls(formula=formula, name=name, **model_fields(formula, known))

    @classmethod
    def of_table(cls, table: pd.DataFrame, name: str = "signature") -> Self:
        """A signature from a data frame with the columns of a signature file.

        Example:
            >>> table = pd.DataFrame({"gene": ["A", "B"], "coefficient": [0.5, -1], "center": [6, 2]})
            >>> patients = Patients(samples=["one"], genes=["B", "A"], expression=[[3.0, 10.0]])
            >>> Signature.of_table(table).predict(patients).risk.tolist()
            [1.0]
        """
        return cls.of_formula(Formula(**parse_signature(Table.from_frame(name, table))), name)
