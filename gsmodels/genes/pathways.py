"""Which gene sets go with survival, under a null that keeps the genes' correlation.

A gene's z-score is its scaled correlation with the patients' martingale residuals, as in Cox's score test. A
set's statistic is the sum of its genes' z-scores. Its null variance comes from the same sum for made-up
outcomes: random directions among the patients, orthogonal to the real outcome and to each other. The ratio
then follows Student's t, however the genes are correlated. A model's folder keeps the z-scores for the real
and the made-up outcomes, so any set can be tested later without the patients.
"""

from __future__ import annotations

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from gsmodels.arrays import Floats, Ints, Names
from gsmodels.data.cohort import Cohort
from gsmodels.data.gene_ids import locate
from gsmodels.errors import InputError
from gsmodels.genes.table import significant
from gsmodels.preprocessing.features import CovariateEncoder, GeneFeatures
from gsmodels.preprocessing.folds import one_of_each_patient
from gsmodels.reference.gene_sets import GeneSet, shipped_gene_sets
from gsmodels.stats.risk_sets import RiskSets, within_strata
from gsmodels.text.messages import a_few

FEWEST_GENES = 3
_NULL_OUTCOMES = 32
_LISTED_GENES = 5
# Null z-scores are stored as multiples of a step. A panel's folder has room only for a coarse one.
FINE_STEP, _COARSE_STEP, _MOST_FINE_GENES = 0.16, 1.76, 5000
_LARGEST_NULL = 4.0
_BLOCK = 2000  # genes


@dataclass(frozen=True, eq=False)
class GeneAssociations:
    """Each gene's association with survival, given the strata and covariates.

    Attributes:
        z: positive where more expression means shorter survival; NaN for a gene that doesn't vary.
        null: `[genes, outcomes]`, the same for outcomes that have nothing to do with any gene.
        step: what `null` is rounded to, if anything.
        variances: where that is coarse, the shipped sets' null variances before the rounding, by `_keys`.
    """

    genes: Names
    z: Floats
    null: Floats
    step: float = 0.0
    variances: Mapping[int, float] = field(default_factory=dict)

    @classmethod
    def learn(cls, cohort: Cohort, features: Floats | None = None, seed: int = 0) -> GeneAssociations:
        """From a cohort, and its `[patients, genes]` features if they are at hand."""
        if features is None:
            features = GeneFeatures.learn(cohort).transform(cohort.expression)
        rows = one_of_each_patient(cohort)  # related samples are not independent evidence
        if not np.array_equal(rows, np.arange(len(cohort))):
            cohort, features = cohort.take(rows), features[rows]
        strata, everyone = cohort.stratum_codes, np.ones((len(cohort), 1))
        covariates = CovariateEncoder.learn(cohort.covariates).transform(cohort.covariates)
        vectors, sizes, _ = np.linalg.svd(within_strata(covariates.astype(float), strata), False)
        adjusted_for = vectors[:, sizes > 1e-4]
        freedom = max(len(cohort) - int(strata.max()) - 1 - adjusted_for.shape[1], 1)

        residuals = RiskSets(cohort.time, cohort.event, strata).residuals(0 * everyone, everyone)
        made_up = np.random.default_rng(seed).standard_normal((len(cohort), min(_NULL_OUTCOMES, freedom - 1)))
        outcomes = within_strata(np.hstack([residuals, made_up]), strata)
        directions, triangle = np.linalg.qr(outcomes - adjusted_for @ (adjusted_for.T @ outcomes))
        directions[:, 0] *= np.sign(triangle[0, 0])

        basis, count = np.hstack([directions, adjusted_for]).astype(np.float32), directions.shape[1]
        z = np.empty((features.shape[1], count))
        for start in range(0, features.shape[1], _BLOCK):
            block = within_strata(features[:, start : start + _BLOCK], strata)
            products, total = block.T @ basis, np.einsum("ij,ij->j", block, block)
            left = total - np.square(products[:, count:]).sum(axis=1)
            deviation = np.sqrt(np.where(left > 1e-4 * total + 1e-8, left, np.nan) / freedom)
            z[start : start + _BLOCK] = products[:, :count] / deviation[:, None]
        return cls(cohort.genes, z[:, 0], np.nan_to_num(z[:, 1:]))

    def rounded(self, *, compact: bool = False) -> GeneAssociations:
        """As a model keeps them, in the order of the genes' names."""
        order = np.argsort(self.genes)
        genes, z, null = self.genes[order], self.z[order].round(2), self.null[order]
        step, variances = FINE_STEP, {}
        if compact and len(genes) > _MOST_FINE_GENES:
            membership = _membership(shipped_gene_sets(), GeneAssociations(genes, z, null))
            exact = np.square(membership @ null).mean(axis=1).astype(np.float32)
            step, variances = _COARSE_STEP, dict(zip(_keys(membership), exact.tolist(), strict=True))
        null = step * np.clip(np.rint(null / step), -_most_steps(step), _most_steps(step))
        return GeneAssociations(genes, z, null, step, variances)

    def packed_null(self) -> dict[str, Any]:
        """Rounded null z-scores as digits, as many to a byte as fit."""
        most = _most_steps(self.step)
        digits, places = (
            np.rint(self.null / self.step).astype(int).ravel() + most,
            _place_values(2 * most + 1),
        )
        codes = np.pad(digits, (0, -len(digits) % len(places))).reshape(-1, len(places)) @ places
        return {
            "null": codes.astype(np.uint8),
            "null_layout": np.array([self.step, most, self.null.shape[1]]),
            "set_keys": np.array(list(self.variances), np.uint32),
            "set_variances": np.array(list(self.variances.values()), np.float32),
        }

    @classmethod
    def of_packed(cls, genes: Names, z: Floats, arrays: Mapping[str, Any]) -> GeneAssociations:
        """Undo `packed_null`."""
        step, most, outcomes = arrays["null_layout"]
        places = _place_values(base := 2 * int(most) + 1)
        values = step * (np.arange(256)[:, None] // places % base - most)
        null = values.take(arrays["null"], axis=0).ravel()[: len(genes) * int(outcomes)]
        variances = dict(zip(arrays["set_keys"].tolist(), arrays["set_variances"].tolist(), strict=True))
        return cls(genes, z, null.reshape(len(genes), -1), step, variances)


def _most_steps(step: float) -> int:
    return int(_LARGEST_NULL / step + 1e-6)


def _keys(membership: sparse.csr_array) -> list[int]:
    """A checksum of each set's genes, which outlasts a change in the sets' names or order."""
    members = np.split(membership.indices, membership.indptr[1:-1])
    return [zlib.crc32(np.sort(rows).astype("<u4").tobytes()) for rows in members]


def _place_values(base: int) -> Ints:
    return np.asarray(base ** np.arange(int(np.log(256) / np.log(base))))


def _membership(sets: Sequence[GeneSet], associations: GeneAssociations) -> sparse.csr_array:
    """`[sets, genes]`: 1 where the set has the gene, and the gene varies."""
    listed = pd.Index([gene for gene_set in sets for gene in gene_set.genes], dtype=object)
    codes, distinct = listed.factorize()
    columns = locate(distinct.tolist(), associations.genes.tolist())[codes]
    rows = np.repeat(np.arange(len(sets)), [len(gene_set.genes) for gene_set in sets])
    found = (columns >= 0) & ~np.isnan(associations.z[columns])
    shape = len(sets), len(associations.genes)
    return sparse.csr_array((np.ones(found.sum()), (rows[found], columns[found])), shape).sign()


def pathway_table(
    associations: GeneAssociations, sets: Sequence[GeneSet], selected: Sequence[str] = ()
) -> pd.DataFrame:
    """One row a set with at least three measured genes, the most significant first.

    The columns are `pathway`, `collection`, `genes` (how many were measured), `direction` (`risk` where
    more expression of the set goes with shorter survival), `statistic`, `p`, `q` (Benjamini and Hochberg's),
    `top_genes` and `selected_genes`.

    Args:
        associations: of a cohort's genes with survival.
        sets: the gene sets to test.
        selected: a model's selected genes, to list in each set that has any.

    Example:
        >>> simulation = gsmodels.simulate(300, 40, planted=1, block_size=10)
        >>> blocks = simulation.blocks.groupby(simulation.blocks).groups
        >>> sets = [GeneSet(f"block {block}", "mine", tuple(genes)) for block, genes in blocks.items()]
        >>> best = pathway_table(GeneAssociations.learn(simulation.cohort), sets).iloc[0]
        >>> best["pathway"] == f"block {simulation.blocks[simulation.planted.item()]}", best["direction"]
        (True, 'risk')
    """
    genes, z, freedom = associations.genes, np.nan_to_num(associations.z), associations.null.shape[1]
    if not freedom:
        raise InputError("There are too few patients to test pathways, given the strata and covariates.")
    membership = _membership(sets, associations)
    tested = np.flatnonzero(membership.sum(axis=1) >= FEWEST_GENES)
    if not len(tested):
        raise InputError(
            f"No gene set has {FEWEST_GENES} of the cohort's genes. The sets have {a_few(sets[0].genes)}; "
            f"the cohort has {a_few(genes)}. Give --gene-sets with the cohort's kind of id."
        )
    membership = membership[tested]
    # Rounding adds a known variance (Sheppard). Taking it out costs degrees of freedom (Satterthwaite).
    total = np.square(membership @ associations.null).mean(axis=1) + 1e-12
    kept = np.maximum(1 - np.diff(membership.indptr) * associations.step**2 / 12 / total, 0.5)
    exact = np.array([associations.variances.get(key, np.nan) for key in _keys(membership)])
    total, kept = np.where(exact > 0, exact, total), np.where(exact > 0, 1, kept)
    statistic = membership @ z / np.sqrt(kept * total)
    from scipy import stats  # slow to import, and every fit imports this file

    p = 2 * stats.t.sf(np.abs(statistic), freedom * kept**2)

    members = np.split(membership.indices, membership.indptr[1:-1])
    ranked = [
        rows[np.argsort(-z[rows] * t, kind="stable")] for rows, t in zip(members, statistic, strict=True)
    ]
    is_selected = np.isin(np.arange(len(genes)), locate(selected, genes.tolist()))
    table = pd.DataFrame(
        {
            "pathway": [sets[index].name for index in tested.tolist()],
            "collection": [sets[index].collection for index in tested.tolist()],
            "genes": np.diff(membership.indptr),
            "direction": np.where(statistic > 0, "risk", "protective"),
            "statistic": statistic.round(3),
            "p": significant(p),
            "q": significant(stats.false_discovery_control(p)),
            "top_genes": [" ".join(genes[rows[:_LISTED_GENES]]) for rows in ranked],
            "selected_genes": [" ".join(genes[rows[is_selected[rows]]]) for rows in ranked],
        }
    )
    return table.iloc[np.argsort(p, kind="stable")].reset_index(drop=True)
