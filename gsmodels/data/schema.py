"""What a model remembers of its input."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from gsmodels.arrays import Bools, Floats, Names
from gsmodels.data.background import Background
from gsmodels.data.background_schema import BackgroundSchema
from gsmodels.data.cohort import Cohort, Patients, Scale
from gsmodels.data.cycle_thresholds import check_not_cycles, look_like_cycles
from gsmodels.data.gene_ids import alias_notes, locate
from gsmodels.data.levels import Levels, as_levels, as_numbers, respelling_notes
from gsmodels.data.origin import Origin
from gsmodels.data.profile import Profile
from gsmodels.data.scale_free import ScaleFree
from gsmodels.data.scales import DESCRIPTIONS, LINEAR
from gsmodels.data.time_units import DAYS_IN, follow_up
from gsmodels.errors import InputError
from gsmodels.stats.library_size import library_sizes
from gsmodels.text.cells import as_text
from gsmodels.text.messages import a_few, counted, quoted

P = TypeVar("P", bound=Patients)

MIN_SHARED_GENES = 0.25


def _noted(patients: P, note: str, **changes: Any) -> P:
    return replace(patients, notes=(*patients.notes, note), **changes)


@dataclass(frozen=True, kw_only=True, eq=False)
class InputSchema:
    """The genes, scale, covariates, strata and time unit of a training cohort.

    Attributes:
        covariates: a categorical covariate's levels, or None for a numeric one.
        strata: the sorted strata; empty without any.
        follow_up: the time below which nine in ten training times lie.
        background: for a model of some of its training file's genes, others that it reads where it can.
        scale_free: for a typed signature that names no scale.
        without_mean: the genes of a typed signature for which nothing can stand in for a missing value.

    Example:
        >>> cohort = gsmodels.simulate(30, 10).cohort
        >>> InputSchema.learn(cohort.take_genes(np.array([4, 1]))).conform(cohort).genes.tolist()
        ['G5', 'G2']
    """

    genes: Names
    profile: Profile
    follow_up: float
    time_unit: str | None = None
    covariates: dict[str, Levels | None] = field(default_factory=dict)
    strata_column: str | None = None
    strata: Levels = ()
    background: BackgroundSchema | None = None
    scale_free: ScaleFree | None = None
    without_mean: tuple[str, ...] = ()
    origin: Origin = field(default_factory=Origin)

    @property
    def scale(self) -> Scale | None:
        """That of the training values; None where any will do."""
        return None if self.scale_free else self.profile.scale

    @property
    def standardized(self) -> bool:
        """Whether each gene must be standardised within its cohort."""
        return bool(self.scale_free and self.scale_free.standardized)

    @property
    def input_values(self) -> str:
        """What the model takes, in words."""
        return "standardised genes" if self.standardized else DESCRIPTIONS[self.profile.scale]

    @property
    def library(self) -> dict[str, Floats]:
        """The tables of `library_sizes`, for a model whose counts are scaled by its background genes too."""
        return {} if self.background is None else self.background.library

    @classmethod
    def learn(cls, cohort: Cohort) -> InputSchema:
        profile, background = Profile.learn(cohort.expression, cohort.scale), BackgroundSchema.learn(cohort)
        if background is not None and background.library:  # division has made fractions of the counts
            profile = replace(profile, whole=background.profile.whole)
        return cls(
            genes=cohort.genes,
            profile=profile,
            background=background,
            follow_up=follow_up(cohort.time),
            time_unit=cohort.time_unit,
            covariates={
                str(name): None
                if pd.api.types.is_numeric_dtype(column)
                else tuple(sorted(map(str, column.dropna().unique()), key=lambda x: (x.casefold(), x)))
                for name, column in cohort.covariates.items()
            },
            strata_column=None if cohort.strata is None else str(cohort.strata.name),
            strata=cohort.stratum_names,
            origin=cohort.origin.completed(cohort.samples, cohort.covariates, cohort.time, cohort.strata),
        )

    def to_json(self) -> dict[str, Any]:
        covariates = self.covariates.items()
        return vars(self) | {
            "genes": self.genes.tolist(),
            "profile": self.profile.to_json(),
            "covariates": {name: None if levels is None else list(levels) for name, levels in covariates},
            "strata": list(self.strata),
            "background": self.background and self.background.to_json(),
            "origin": vars(self.origin),
            "scale_free": self.scale_free and vars(self.scale_free),
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> InputSchema:
        covariates = stored["covariates"].items()
        parsed: dict[str, Any] = {
            "genes": np.array(stored["genes"], dtype=object),
            "profile": Profile.from_json(stored["profile"]),
            "covariates": {name: None if levels is None else tuple(levels) for name, levels in covariates},
            "strata": tuple(stored["strata"]),
            "background": stored.get("background") and BackgroundSchema.from_json(stored["background"]),
            "scale_free": stored.get("scale_free") and ScaleFree(**stored["scale_free"]),
            "origin": Origin(**stored.get("origin", {})),
            "without_mean": tuple(stored.get("without_mean", ())),
        }
        return cls(**stored | parsed)

    def _absence(self, source: str, found: Bools, given: Names) -> str:
        """A sentence on the genes that were not `found`. Refuses if they are too many."""
        if self.scale_free:
            return self.scale_free.absence(source, self.genes, found, given)
        absent = self.genes[~found]
        if found.mean() < MIN_SHARED_GENES:
            raise InputError(
                f"{source} has only {found.sum():,} of the model's {len(found):,} genes, under "
                f"{MIN_SHARED_GENES:.0%}. The model needs {a_few(absent)}; given are {a_few(given)}. If "
                "these are ids of another kind, translate them with --gene-map."
            )
        return (
            f"{len(absent):,} of the model's {len(found):,} genes are absent, and count as at their training "
            f"mean ({a_few(absent)})."
        )

    def check_not_cycles(self, source: str, values: Floats) -> None:
        """Refuse qPCR cycle thresholds, unless the model's training values could pass for them as well."""
        usual = self.profile.typical + np.outer([-1, 0, 1], self.profile.spread)
        linear = self.scale in LINEAR
        usual = np.exp2(usual) - 1 if linear else usual
        # One or two samples don't show how little each gene varies.
        if not (linear and len(values) < 3 and np.median(usual) < 50) and not look_like_cycles(usual):
            check_not_cycles(source, values)

    def match_genes(self, patients: P, source: str = "The input") -> P:
        """The patients with the model's genes in its order, NaN for those they lack."""
        if patients.genes is self.genes or np.array_equal(patients.genes, self.genes):
            return patients
        indices = locate(self.genes.tolist(), patients.genes.tolist())
        absence = self._absence(source, indices >= 0, patients.genes)
        expression = patients.expression.take(indices, axis=1)
        expression[:, indices < 0] = np.nan
        whole = patients.background
        if whole is not None:
            whole = replace(whole, columns=np.where(indices < 0, -1, whole.columns[indices]))
        elif len(patients.genes) > (indices >= 0).sum() * (1 if self.background else 2):
            whole = Background.of(patients.genes, patients.expression, indices)
        notes = (*patients.notes, *alias_notes(self.genes.tolist(), patients.genes.tolist(), indices))
        matched = replace(patients, genes=self.genes, expression=expression, background=whole, notes=notes)
        return matched if (indices >= 0).all() else _noted(matched, absence)

    def _covariates(self, patients: Patients) -> pd.DataFrame:
        columns = {}
        for name, levels in self.covariates.items():
            if name not in patients.covariates:
                raise InputError(f"The model needs the covariate {quoted(name)}. Give it with --clinical.")
            columns[name] = _typed(patients.covariates[name], levels, "category", patients.samples)
        return pd.DataFrame(columns)

    def _strata(self, patients: Patients) -> pd.Series | None:
        if self.strata_column is None:
            return None
        if patients.strata is None:
            raise InputError(
                f"The model needs each sample's {quoted(self.strata_column)}. Give it with --clinical."
            )
        strata = _typed(patients.strata.rename(self.strata_column), self.strata, "stratum", patients.samples)
        return pd.Series(strata, name=self.strata_column)

    def background_values(self, patients: Patients) -> Floats | None:
        """Conformed patients' values of `background.genes`, at the same depth as their other counts."""
        values = None if self.background is None else self.background.measured(patients)
        sizes = patients.library_sizes
        return values if values is None or sizes is None else values / sizes

    def _converted(self, patients: P) -> P:
        """On the model's scale. Any background genes are converted too, and help to tell the library size."""
        note = f"Converted the values from {patients.scale} to the model's scale, {self.scale}."
        if {patients.scale, self.scale} == {"counts", "tpm"}:
            note += " Gene lengths are not corrected for."
        others = self.background_values(patients)
        if self.background is None or others is None:
            expression, whole = self.profile.convert(patients.expression, patients.scale), None
        else:
            profile = self.profile.followed_by(self.background.profile)
            values = profile.convert(np.hstack([patients.expression, others]), patients.scale)
            whole = Background.of(
                np.r_[self.genes, self.background.genes], values, np.arange(len(self.genes))
            )
            expression = values[:, : len(self.genes)]
        return _noted(
            patients, note, expression=expression, scale=self.scale, background=whole, converted=True
        )

    def _at_training_depth(self, patients: P) -> P:
        """For a model of some genes' counts: divided by each sample's library size."""
        if self.background is None or not self.background.library:
            return patients
        divided = patients.library_sizes
        counts = patients.expression if divided is None else patients.expression * divided
        others = self.background.measured(patients)
        sizes = library_sizes(np, counts, others, self.background.library).astype(np.float32)
        if others is None and divided is None:
            patients = _noted(
                patients,
                "The library size is estimated from the model's genes alone, so a rise in all of them "
                "counts as sequencing depth. Give the file's other genes too, if you have them.",
            )
        whole = patients.background or Background.of(self.genes, counts, np.arange(len(self.genes)))
        return replace(patients, expression=counts / sizes, background=replace(whole, sizes=sizes))

    def conform(self, patients: P) -> P:
        """The same patients as the model expects them: its genes, scale, covariates, strata and time unit."""
        return self.conform_clinical(self.conform_genes(patients))

    def conform_genes(self, patients: P, source: str = "The input") -> P:
        """The patients with the model's genes and scale, and their own clinical columns."""
        matched = self.match_genes(patients, source)
        self._check_gaps(matched)
        matched.check_not_negative(source)
        if self.scale_free:
            logged, notes = self.scale_free.logged(source, matched.expression, patients)
            return replace(matched, expression=logged, scale="log", notes=(*matched.notes, *notes))
        return self._at_training_depth(matched if matched.scale == self.scale else self._converted(matched))

    def _check_gaps(self, patients: Patients) -> None:
        """A gene that everyone lacks moves every risk alike. One that some lack would move only theirs."""
        columns = pd.Index(self.genes).get_indexer(self.without_mean) if self.without_mean else []
        missing = np.isnan(patients.expression[:, columns])
        for at in np.flatnonzero(missing.any(axis=0) & ~missing.all(axis=0)).tolist():
            samples = patients.samples[missing[:, at]]
            raise InputError(
                f"{quoted(self.without_mean[at])} has no value for {counted(len(samples), 'sample')} "
                f"({a_few(samples)}), and the signature has no center to use instead. Add a `center` column "
                "with each gene's usual logged value, fill the cells in, or use --harmonize."
            )

    def conform_clinical(self, patients: P) -> P:
        """The patients with the model's covariates, strata and time unit, and their own expression."""
        if (
            isinstance(patients, Cohort)
            and self.time_unit
            and patients.time_unit not in (None, self.time_unit)
        ):
            time = patients.time * DAYS_IN[str(patients.time_unit)] / DAYS_IN[self.time_unit]
            note = f"Converted the times from {patients.time_unit} to the model's unit, {self.time_unit}."
            patients = _noted(patients, note, time=time, time_unit=self.time_unit)
        covariates, strata, notes = self._covariates(patients), self._strata(patients), list(patients.notes)
        for name, column in covariates.items():
            notes += respelling_notes(name, patients.covariates[name], column)
        if strata is not None and patients.strata is not None:
            notes += respelling_notes(strata.name, patients.strata, strata)
        return replace(patients, covariates=covariates, strata=strata, notes=tuple(notes))


def _typed(column: pd.Series, levels: Levels | None, what: str, samples: Names) -> Names:
    def place(at: int) -> str:
        return f"Sample {quoted(samples[at])}, column {quoted(column.name)}"

    if levels is not None:
        return as_levels(column.tolist(), levels, what, place)
    if pd.api.types.is_numeric_dtype(column):
        return np.asarray(column.to_numpy(dtype=np.float64, na_value=np.nan))
    return as_numbers([as_text(value) for value in column.where(column.notna(), None)], place)
