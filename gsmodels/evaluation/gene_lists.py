"""Refusing to cross-validate genes that were chosen with the same patients' outcomes.

A gene table can be copied anywhere, so the evidence has to be in the table. It gives each gene's own hazard
ratio, and in other patients those differ by at least their sampling error. If they come out much closer than
that here, these are largely the patients that the table was made from.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import special

from gsmodels.arrays import Floats, Ints
from gsmodels.data.cohort import Cohort
from gsmodels.data.gene_ids import locate
from gsmodels.errors import InputError
from gsmodels.fitted.list_origin import seen_by_list
from gsmodels.genes.table import own_hazard_ratios, significant
from gsmodels.output import unescape_cell
from gsmodels.overlap.unseen import without_known
from gsmodels.preprocessing.features import GeneFeatures
from gsmodels.readers.formats.tables import Table, load_table
from gsmodels.stats.groups import Groups
from gsmodels.stats.risk_sets import RiskSets

_RATIOS = ["hazard_ratio", "hazard_ratio_low", "hazard_ratio_high"]
_MOST_GENES = 500
_LEAST_RIDGE = 0.1
_CHANCE = 1e-5  # of refusing other patients from the same population
_REMEDY = (
    "Genes that were chosen with a patient's outcome make even noise look prognostic for that patient. Leave "
    "out --genes and give --panel-size, which selects a panel inside each training fold."
)


def _features(cohort: Cohort, columns: Ints) -> Floats:
    if cohort.scale == "counts":  # the library's size takes every gene
        return GeneFeatures.learn(cohort).transform(cohort.expression)[:, columns]
    some = cohort.take_genes(columns)
    return GeneFeatures.learn(some).transform(some.expression)


def with_hazard_ratios(table: pd.DataFrame, cohort: Cohort) -> pd.DataFrame:
    """A table of the cohort's genes with each one's own hazard ratio there, which also marks its origin."""
    columns, rows = np.unique(pd.Index(cohort.genes).get_indexer(table["gene"]), return_inverse=True)
    if columns[0] < 0:  # a learner of the user's own may list anything
        return table
    sets = RiskSets(cohort.time, cohort.event, cohort.stratum_codes)
    ratios = own_hazard_ratios(_features(cohort, columns), sets, Groups(cohort.groups)).iloc[rows]
    return table.assign(
        **{str(name): significant(v.where(v.between(1e-12, 1e12)).to_numpy()) for name, v in ratios.items()}
    )


def _logs(ratios: pd.DataFrame) -> Floats:
    """`[genes, 2]`: log hazard ratios and their standard errors, from ratios and their 95% intervals."""
    value, low, high = np.log(ratios.where((ratios > 0) & np.isfinite(ratios))[_RATIOS].to_numpy()).T
    return np.column_stack([value, (high - low) / (2 * special.ndtri(0.975))])


def _listed_ratios(table: Table) -> pd.DataFrame:
    """The hazard ratios that a table gives, by gene, in its order."""
    if (genes := table.find("gene")) is None:
        return pd.DataFrame(columns=_RATIOS)
    columns = {name: table.columns[at] for name in _RATIOS if (at := table.find(name)) is not None}
    cells = pd.DataFrame(columns, list(map(unescape_cell, table.columns[genes])), dtype=object)
    numbers = {
        name: pd.to_numeric(text.str.replace(",", "."), errors="coerce") for name, text in cells.items()
    }
    ratios = pd.DataFrame(numbers, cells.index, _RATIOS, dtype=float)
    return ratios[(ratios["hazard_ratio"] > 0) & ~ratios.index.duplicated()]


def _too_close(listed: Floats, features: Floats, sets: RiskSets) -> bool:
    own = _logs(own_hazard_ratios(features, sets))
    errors = np.hypot(own[:, 1], np.nan_to_num(listed[:, 1]))
    if not (usable := np.isfinite(errors)).any():
        return False
    differences = ((own[:, 0] - listed[:, 0]) / errors)[usable]
    if len(differences) > 1 and np.median(np.abs(differences)) < 2e-3:  # as exact as the table's digits
        return True
    # Correlated genes err together, so the differences are whitened. Under independence their sum of squares
    # is this weighted sum of chi-squares. Selection, and any real difference, only make it larger.
    spectrum, axes = np.linalg.eigh(np.atleast_2d(np.corrcoef(features[:, usable].T)))
    # The more genes there are for each event, the less the cohort can say of their correlations.
    events = float(sets.event.sum())
    ridge = _LEAST_RIDGE + 4 * len(differences) / events
    weights = spectrum / (spectrum + ridge)
    statistic = ((differences @ axes) ** 2 / (spectrum + ridge)).sum()
    freedom = min(weights.sum() ** 2 / (weights @ weights), events)
    return bool(special.chdtr(freedom, freedom * statistic / weights.sum()) < _CHANCE)


def reproduces(table: Table, cohort: Cohort) -> bool:
    """Whether the table's hazard ratios are closer to this cohort's than another cohort's could be."""
    listed = _listed_ratios(table)
    columns = locate(listed.index.tolist(), cohort.genes.tolist()) if len(listed) else np.empty(0, int)
    kept = np.flatnonzero(columns >= 0)[:_MOST_GENES]
    if not len(kept):
        return False
    features = _features(cohort, columns[kept])
    # The table may have been made with these strata or without.
    strata: Sequence[Ints] = [cohort.stratum_codes] + [0 * cohort.stratum_codes] * (cohort.strata is not None)
    return any(
        _too_close(_logs(listed)[kept], features, RiskSets(cohort.time, cohort.event, codes))
        for codes in strata
    )


def unselected_patients(path: Path, cohort: Cohort) -> Cohort:
    """The patients who had no part in choosing the genes of a list, as far as its file shows.

    Args:
        path: the list of `--genes`. One in a model's folder has that model's patients beside it.
        cohort: with all its genes, since patients are recognised by genes outside the list too.

    Raises:
        InputError: if the list was chosen on these patients.
    """
    table = load_table(path)
    try:
        cohort = without_known(cohort, seen_by_list(path).records, f"the model behind {path}")
    except InputError as error:
        raise InputError(f"{path} is from a model that has seen these patients. {_REMEDY}") from error
    if reproduces(table, cohort):
        raise InputError(
            f"The genes of {path} were selected on these same patients, or on most of them: its hazard "
            f"ratios come out the same here. {_REMEDY}"
        )
    return cohort


def without_choosers(cohort: Cohort) -> Cohort:
    """The cohort without any patients who chose the genes that it was limited to."""
    for path in cohort.gene_lists:
        cohort = unselected_patients(path, cohort)
    return cohort
