"""How patients are read for a signature, and for any model under `--harmonize`."""

from __future__ import annotations

from dataclasses import dataclass, fields, replace
from typing import Any, Self, cast

import numpy as np

from gsmodels.arrays import Floats, Names
from gsmodels.data.cohort import Cohort, Patients, Scale
from gsmodels.data.gene_ids import locate
from gsmodels.data.profile import Profile
from gsmodels.data.scales import DESCRIPTIONS, LARGEST_LOG, LINEAR, MANY_GENES, choose_scale
from gsmodels.data.schema import InputSchema, P
from gsmodels.errors import InputError
from gsmodels.text.messages import a_few, counted

_LEAST_WEIGHT = 0.5
_ENOUGH_GENES = 400  # of a genome-wide signature, whose genes stand in for each other
_TREATMENTS = {"counts": "taken as log2(1 + counts per million)", "tpm": "taken as log2(1 + x)"}


class _Unstated(str):
    """The label that a reader gives values when the user names no scale. Elsewhere it passes for `log`."""


class AnyScale(Profile):
    """A profile that takes values on any scale."""

    @classmethod
    def of(cls, typical: Floats, spread: Floats) -> AnyScale:
        return cls(cast(Scale, _Unstated("log")), typical, spread, -np.inf, np.inf, whole=False)

    def check(self, *_: Any, **__: Any) -> None:
        """There is no training scale to compare with."""


def _with_scale(patients: P, source: str) -> P:
    """The patients with their scale detected, unless it is stated."""
    if not isinstance(patients.scale, _Unstated):
        return patients
    scale = choose_scale(source, patients.expression, patients.samples, patients.genes, None, None)[0]
    note = f"Scale: {scale} ({DESCRIPTIONS[scale]}). Detected; --scale overrides."
    values = np.maximum(patients.expression, 0) if scale in LINEAR else patients.expression
    return replace(patients, scale=scale, expression=values, notes=(*patients.notes, note))


@dataclass(frozen=True, kw_only=True, eq=False)
class OwnScaleSchema(InputSchema):
    """Reads a model's covariates and strata, but leaves the patients their own scale and all their genes."""

    @classmethod
    def of(cls, schema: InputSchema) -> Self:
        given = {field.name: getattr(schema, field.name) for field in fields(InputSchema)}
        return replace(cls(**given), profile=AnyScale.of(schema.profile.typical, schema.profile.spread))

    def match_genes(self, patients: P, source: str = "The input") -> P:
        return _with_scale(patients, source)

    def conform(self, patients: P) -> P:
        return self.conform_clinical(self.match_genes(patients))


@dataclass(frozen=True, kw_only=True, eq=False)
class SignatureSchema(InputSchema):
    """Adds a signature's `notes` to its patients'. `unrecorded` names it, if its patients are unknown."""

    notes: tuple[str, ...] = ()
    unrecorded: str | None = None

    def conform(self, patients: P) -> P:
        patients, notes = super().conform(patients), [*self.notes]
        if self.unrecorded and isinstance(patients, Cohort):
            notes.append(
                f"{self.unrecorded} doesn't record its training patients. Its scores are held out only if "
                "none of these patients helped to make it."
            )
        return replace(patients, notes=tuple(dict.fromkeys((*patients.notes, *notes))))


@dataclass(frozen=True, kw_only=True, eq=False)
class LoggingSchema(SignatureSchema):
    """Logs the values of a signature that names no scale. `weights` are the sizes of its coefficients."""

    weights: Floats

    def _columns(self, genes: Names, source: str) -> np.ndarray:
        columns = locate(self.genes.tolist(), genes.tolist())
        found = columns >= 0
        if self.weights[found].sum() < _LEAST_WEIGHT * self.weights.sum() and found.sum() < _ENOUGH_GENES:
            raise InputError(
                f"{source} has {found.sum():,} of the signature's {len(found):,} genes, with under half of "
                f"its weight. It lacks {a_few(self.genes[~found])}, and has {a_few(genes)}. If these are "
                "probes, translate them with --gene-map."
            )
        return columns

    def match_genes(self, patients: P, source: str = "The input") -> P:
        """The patients with the logged values of the signature's genes, NaN for those they lack."""
        if patients.genes is self.genes and patients.scale == "log":
            return patients
        patients = _with_scale(patients, source)
        columns, notes = self._columns(patients.genes, source), list(patients.notes)
        values = np.where(columns < 0, np.float32(np.nan), patients.expression[:, columns])
        if patients.scale == "log" and np.mean(values > LARGEST_LOG) > 0.005:
            raise InputError(
                f"{source}: the signature's genes have values up to {np.nanmax(values):g}, which cannot be "
                "logged ones. Say what they are with --scale tpm or --scale counts."
            )
        if patients.scale == "counts":
            values = values * (1e6 / _library_sizes(patients, source))
        if patients.scale in LINEAR:
            values = np.log2(1 + np.maximum(values, 0))
            notes.append(f"The signature names no scale, so the values are {_TREATMENTS[patients.scale]}.")
        if len(absent := self.genes[columns < 0]):
            share = self.weights[columns < 0].sum() / self.weights.sum()
            notes.append(
                f"Left out {counted(len(absent), 'absent gene')} ({a_few(absent)}), with {share:.0%} of the "
                "signature's weight."
            )
        logged = values.astype(np.float32)
        return replace(
            patients, genes=self.genes, expression=logged, scale="log", notes=tuple(notes), background=None
        )


def _library_sizes(patients: Patients, source: str) -> Floats:
    if len(patients.genes) < MANY_GENES:
        raise InputError(
            f"{source} has counts of {counted(len(patients.genes), 'gene')}, too few to tell a library's "
            "size. Give all the genes or, if the values are already normalised, add --scale tpm."
        )
    return np.asarray(np.maximum(np.nansum(patients.expression, axis=1, keepdims=True, dtype=float), 1))
