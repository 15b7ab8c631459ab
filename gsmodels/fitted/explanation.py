"""Why each patient has their risk: one contribution for each gene and covariate."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from gsmodels.arrays import Floats, Names
from gsmodels.data.cohort import Patients
from gsmodels.fitted.contributions import baseline_risks, contributions, used_genes
from gsmodels.output import atomic_file, atomic_folder, escape_cell
from gsmodels.readers.formats.opening import Source
from gsmodels.text.display import Displayed
from gsmodels.text.messages import counted

if TYPE_CHECKING:
    from gsmodels.fitted.model import FittedModel

BASELINE, OTHER_GENES = "(baseline)", "(other genes)"
_COLUMNS = ("sample", "feature", "contribution")
_ROWS_AT_ONCE = 1_000_000


@dataclass(frozen=True, eq=False, repr=False)
class Explanation(Displayed):
    """Each patient's risk in parts, on the scale of the log hazard. A patient's parts add up to their risk.

    Attributes:
        genes: the genes that the model uses.
        covariates: the names of its covariates.
        of_genes: `[samples, genes]`.
        of_covariates: `[samples, covariates]`.
        baseline: the risk of a patient of that stratum with every gene and covariate at its training mean.
    """

    samples: Names
    genes: Names
    covariates: Names
    of_genes: Floats
    of_covariates: Floats
    baseline: Floats

    @property
    def risk(self) -> Floats:
        return np.asarray(self.baseline + self.of_genes.sum(axis=1) + self.of_covariates.sum(axis=1))

    def take(self, rows: slice) -> Explanation:
        """The explanation of these patients alone."""
        parts = ("samples", "of_genes", "of_covariates", "baseline")
        return replace(self, **{name: getattr(self, name)[rows] for name in parts})

    def _long(self, top: int | None) -> tuple[Names, list[np.ndarray]]:
        """The features' names; and for each row its sample's index, its feature's index, and its value."""
        names = np.array([BASELINE, *self.covariates, *self.genes, OTHER_GENES], dtype=object)
        values = np.column_stack([self.baseline, self.of_covariates, self.of_genes]).astype(np.float32)
        features = np.broadcast_to(np.arange(values.shape[1], dtype=np.int32), values.shape)
        if top is not None:
            first = 1 + len(self.covariates)
            order = first + np.argsort(-np.abs(self.of_genes), axis=1, kind="stable")[:, :top]
            features = np.hstack([features[:, :first], order])
            total, values = values.sum(axis=1, dtype=np.float64), np.take_along_axis(values, features, axis=1)
            if top < len(self.genes):
                features = np.column_stack([features, np.full(len(values), len(names) - 1)])
                values = np.column_stack([values, total - values.sum(axis=1)]).astype(np.float32)
        samples = np.repeat(np.arange(len(values), dtype=np.int32), values.shape[1])
        return names, [samples, features.ravel(), values.ravel() + np.float32(0)]  # adding 0 turns -0 into 0

    def table(self, top: int | None = None) -> pd.DataFrame:
        """The table that `gsmodels explain` writes: `sample`, `feature`, `contribution`.

        Args:
            top: list only this many genes for each patient, largest first, and the others as one row.
        """
        names, (samples, features, values) = self._long(top)
        return pd.DataFrame(
            dict(zip(_COLUMNS, (self.samples[samples], names[features], values), strict=True))
        )

    def _display(self) -> tuple[list[str], pd.DataFrame]:
        parts = f"{counted(len(self.genes), 'gene')} and {counted(len(self.covariates), 'covariate')}"
        return [f"Explanation: {counted(len(self.samples), 'risk')}, by {parts}"], self.take(slice(1)).table(
            10
        )

    def save(self, folder: str | Path, top: int | None = None, *, overwrite: bool = False) -> None:
        """Write `table(top)` to `contributions.csv` in this folder."""
        with atomic_folder(Path(folder), overwrite=overwrite) as staged:
            self.write(staged / "contributions.csv", top)

    def write(self, path: str | Path, top: int | None = None) -> None:
        """Write `table(top)` as CSV. It may have millions of rows, which pandas would be slow to write."""

        def as_text(names: Names) -> pa.Array:
            return pa.array([escape_cell(str(name)) for name in names], pa.string())

        step = _ROWS_AT_ONCE // (len(self.genes) + 1) + 1
        options = pyarrow.csv.WriteOptions(include_header=False)
        with atomic_file(Path(path)) as staged, staged.open("wb") as file:
            file.write(",".join(_COLUMNS).encode() + b"\n")
            feature_names = None
            for start in range(0, len(self.samples), step):
                part = self.take(slice(start, start + step))
                names, (samples, features, values) = part._long(top)
                feature_names = as_text(names) if feature_names is None else feature_names
                columns = [as_text(part.samples).take(samples), feature_names.take(features), values]
                pyarrow.csv.write_csv(pa.table(columns, names=_COLUMNS), file, options)


def explain(
    model: FittedModel, patients: Patients | Source, *, harmonize: bool = False, **options: Any
) -> Explanation:
    """Each gene's and covariate's contribution to each patient's risk.

    A linear term contributes its coefficient times the patient's distance from the training mean. A network's
    contributions are integrated gradients from that mean.

    Args:
        patients, harmonize, options: as for `FittedModel.predict`.

    Example:
        >>> table = pd.DataFrame({"gene": ["G1", "G2"], "coefficient": [0.5, -1]})
        >>> explanation = explain(gsmodels.Signature.of_table(table), gsmodels.simulate(5, 10).cohort)
        >>> explanation.table()["feature"].unique().tolist()
        ['(baseline)', 'G1', 'G2']
    """
    model, patients = model.prepare(patients, harmonize=harmonize, **options)
    parts, used = model.parts, used_genes(model.parts)
    found = (contributions(np, parts, batch) for batch in model.batches(patients))
    blocks = [(of_genes.take(used, axis=1), of_covariates) for of_genes, of_covariates in found]
    of_genes, of_covariates = map(np.concatenate, zip(*blocks, strict=True))
    baseline = baseline_risks(parts)[patients.stratum_indices(model.schema.strata)]
    covariates = np.array(list(model.schema.covariates), dtype=object)
    return Explanation(
        patients.samples, model.schema.genes[used], covariates, of_genes, of_covariates, baseline
    )
