"""Keeping curves from values in other units than a model's.

Other units move all the logged values together. So does the risk of a panel whose genes rise together, and
one patient's few genes cannot always tell the two apart.
"""

import numpy as np

from gsmodels.arrays import Bools, Floats
from gsmodels.data.cohort import Patients
from gsmodels.data.origin import EXPRESSION
from gsmodels.data.scales import MANY_GENES, batches
from gsmodels.data.schema import InputSchema
from gsmodels.fitted.parts import Tables
from gsmodels.preprocessing.directions import HARMLESS_MOVE, directions, unit_changes
from gsmodels.stats.distances import logged_genes, prefixed, residuals
from gsmodels.text.messages import counted, quoted

UNKNOWN_LEVEL = (
    "Converted values of so few genes do not show whether they are in the model's units: counts per million, "
    "TPM and FPKM all differ. For curves, give all the genes that were measured, or give values on the "
    "model's own scale and normalised as its training data were."
)
_MOVES = ("higher", "lower", "further apart", "closer together", "higher", "lower")  # as in `unit_changes`
# Two in three of a file's patients lie this many deviations to one side only if they were picked from the
# most extreme tenth of the population.
_MOST_OF_FILE, _DEVIATIONS = 2 / 3, 1.5
_FEW_PATIENTS = 40  # in smaller files, `other_units` often misses a doubling of every value


def _genes_alone(schema: InputSchema, tables: Tables, patients: Patients) -> Bools:
    """Which of the conformed patients have too few genes to show their units, where those matter."""
    if "rank_reference" in tables:
        return np.zeros(len(patients), dtype=bool)
    checked = schema.background_values(patients) if "wide_limit" in tables else patients.expression
    if checked is None:
        return np.ones(len(patients), dtype=bool)
    return np.asarray((checked == checked).sum(axis=1) < MANY_GENES)


def unknown_level(schema: InputSchema, tables: Tables, patients: Patients) -> Bools:
    """Which of the conformed patients were converted from another scale, with too few genes to check that."""
    return (
        _genes_alone(schema, tables, patients) if patients.converted else np.zeros(len(patients), dtype=bool)
    )


def unchecked_units(schema: InputSchema, tables: Tables, patients: Patients, with_curve: Bools) -> list[str]:
    """A note where curves are given though neither other genes nor other patients could show the units."""
    if len(patients) >= _FEW_PATIENTS or not (with_curve & _genes_alone(schema, tables, patients)).any():
        return []
    origin = schema.origin
    needed = origin.units.get(EXPRESSION) or (
        f"{schema.input_values}, in the same units as its training data"
        + f" {quoted(origin.data)}" * bool(origin.data)
        + " (it has no record of which those were)"
    )
    return [
        f"The units could not be checked, with so few genes and only {counted(len(patients), 'sample')}. In "
        f"other units the survival would be wrong. The model needs {needed}"
        + f", measured by {origin.platform}" * bool(origin.platform)
        + "."
    ]


def _moves(schema: InputSchema, tables: Tables, patients: Patients) -> tuple[Floats, Floats]:
    """Each patient's move along each of `unit_changes`, and the deviation of those moves in training."""
    background = schema.background_values(patients)
    wide = "wide_limit" in tables and background is not None and (background == background).mean() > 0.5
    gene_set = prefixed(tables, "wide" if wide else "own")
    changes = unit_changes(gene_set)
    weights, moves = directions(gene_set, changes), []
    for rows in batches(patients.expression):
        others = background[rows] if wide and background is not None else None
        logged = logged_genes(np, patients.expression[rows], others, schema.profile.scale, tables)
        moves.append(residuals(np, logged[:, gene_set["columns"].astype(int)], gene_set)[0] @ weights)
    squared_sizes = residuals(np, gene_set["centre"] + changes, gene_set)[1].sum(axis=1)
    return np.vstack(moves), np.sqrt(max(gene_set["expected"].mean(), 1) / np.maximum(squared_sizes, 1e-12))


def other_units(schema: InputSchema, tables: Tables, patients: Patients, with_curve: Bools) -> str:
    """Why nobody gets a curve, if the whole file is in other units and some in those units would get one.

    Empty otherwise. It is all or nobody, since the evidence is about the file and not about a patient.
    """
    if len(patients) < 2 or not with_curve.any() or "own_limit" not in tables or schema.scale == "zscore":
        return ""
    moves, deviations = _moves(schema, tables, patients)
    beyond = moves > np.maximum((_DEVIATIONS + 2 / np.sqrt(len(patients))) * deviations, HARMLESS_MOVE)
    found = (beyond.mean(axis=0) > _MOST_OF_FILE) & beyond[with_curve].any(axis=0)
    if not found.any():
        return ""
    at = int(np.argmax(found * np.median(moves, axis=0) / deviations))
    return (
        f"The values of {beyond[:, at].sum():,} of the {len(patients):,} samples are {_MOVES[at]} than the "
        "model's training values, as if in other units or logged to another base, so no sample of this file "
        "gets a curve. Normalise and log them as the training data were, rank them with --harmonize, or fit "
        "curves for them with `gsmodels recalibrate`."
    )
