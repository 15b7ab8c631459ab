"""The report's tables of hazard ratios and of panels, as text, for one cohort or for several."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pandas as pd

from gsmodels.readers.cohort_list import POOLED
from gsmodels.report.tables import Table
from gsmodels.report.wording import MISSING, number, p_value, with_interval
from gsmodels.scoring.hazard_ratios import ALL
from gsmodels.scoring.metrics import C_INDEX
from gsmodels.scoring.pooled import PooledScores
from gsmodels.scoring.scores import OTHER_MODEL, Scores
from gsmodels.stats.intervals import Estimate

Cell = Callable[[Any], str]


def _text(column: str) -> Cell:
    return lambda row: str(row[column]) or MISSING


def _number(column: str, form: str) -> Cell:
    return lambda row: number(row[column], form)


def _count(column: str) -> Cell:
    return lambda row: f"{row[column]:,}"


def _p(column: str) -> Cell:
    return lambda row: p_value(row[column])


def _interval(form: str, *columns: str) -> Cell:
    return lambda row: with_interval(Estimate(*(row[column] for column in columns)), form)


_COUNTS = {"Patients (events)": lambda row: f"{row['patients']:,} ({row['events']:,})"}
_C_INDEX = {"C-index": _interval(".2f", "c_index", "c_low", "c_high")}
_RATIO = {"Hazard ratio": _interval(".2f", "hr", "low", "high"), "p": _p("p")}
_ADJUSTED = {"Adjusted hazard ratio": _interval(".2f", "hr_adjusted", "low_adjusted", "high_adjusted")}
_PROPORTIONAL = {"Proportional hazards, p": _p("p_proportional_hazards")}


def _table(rows: pd.DataFrame, labels: Mapping[str, Cell], cells: Mapping[str, Cell]) -> Table:
    """Grouped by model, with a column for the cohort where there are several."""
    leading = {"Model": _text("model")}
    if "cohort" in rows and rows["cohort"].nunique() > 1:
        leading["Cohort"] = _text("cohort")
    columns = {**leading, **labels, **cells}
    records = [row for _, part in rows.groupby("model", sort=False) for row in part.to_dict("records")]
    lines = [[cell(row) for cell in columns.values()] for row in records]
    return Table(list(columns), lines, len(leading) + len(labels)).trimmed()


def _side_by_side(table: pd.DataFrame) -> pd.DataFrame:
    """The rows that aren't adjusted, each with the columns of its adjusted row under `NAME_adjusted`."""
    keys = ["model", "cohort", "subgroup"]
    return table[~table["adjusted"]].merge(table[table["adjusted"]], "left", keys, suffixes=("", "_adjusted"))


def overview_table(table: pd.DataFrame) -> Table:
    rows = _side_by_side(table[table["subgroup"] == ALL])
    return _table(rows, {}, _COUNTS | _C_INDEX | _RATIO | _ADJUSTED)


def hazard_tables(table: pd.DataFrame) -> dict[str, Table]:
    """From `hazard_ratios`: `alone`, `adjusted`, `subgroups` and `heterogeneity`. Any may have no rows."""
    whole = table[table["subgroup"] == ALL]
    added = {
        "Likelihood ratio, p": _p("p_likelihood_ratio"),
        "C-index of the factors": _number("c_clinical", ".2f"),
        "C-index added": _interval("+.2f", "c_added", "c_added_low", "c_added_high"),
    }
    interactions = {"Interaction, p": _p("p_interaction"), "Adjusted, p": _p("p_interaction_adjusted")}
    heterogeneity = {
        "Cohorts": _text("cohorts"),
        "Pooled hazard ratio": _RATIO["Hazard ratio"],
        "Hartung-Knapp interval": lambda row: (
            f"{row['hartung_knapp_low']:.3g} to {row['hartung_knapp_high']:.3g}"
        ),
        "\N{GREEK SMALL LETTER TAU}\N{SUPERSCRIPT TWO}": _number("tau2", ".3f"),
        "I\N{SUPERSCRIPT TWO}": _number("i2", ".0%"),
        "Cochran's Q, p": _p("p_heterogeneity"),
    }
    ranking = _C_INDEX if table["cohort"].nunique() > 1 else {}  # a lone cohort has it in another table
    factors = {"Adjusted for": _text("adjusted_for")}
    return {
        "alone": _table(whole[~whole["adjusted"]], {}, _COUNTS | ranking | _RATIO | _PROPORTIONAL),
        "adjusted": _table(whole[whole["adjusted"]], factors, _COUNTS | _RATIO | added | _PROPORTIONAL),
        "subgroups": _table(
            _side_by_side(table[table["subgroup"] != ALL]),
            {"Subgroup": _text("subgroup")},
            _COUNTS | _C_INDEX | {"Hazard ratio": _RATIO["Hazard ratio"]} | _ADJUSTED | interactions,
        ),
        "heterogeneity": _table(whole[whole["cohort"] == POOLED], factors, heterogeneity),
    }


def panel_tables(evaluations: Sequence[Scores]) -> dict[str, Table]:
    """`coverage`, the genes that each cohort lacks, and `random`, each panel against random gene sets."""

    def stacked(name: str) -> pd.DataFrame:
        parts = [one.extras[name].assign(cohort=one.name) for one in evaluations if name in one.extras]
        return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame({"model": []})

    counts = {"Genes": "genes", "Absent": "absent", "Predicted from stand-ins": "from_stand_ins"}
    scores = {"C-index": "c_index", "Random sets' median": "random_median", "95th percentile": "random_95th"}
    rank = {"Rank": lambda row: f"{row['rank']:,.0f} of {row['sets'] + 1:,.0f}", "p": _p("p")}
    return {
        "coverage": _table(
            stacked("gene_coverage"),
            {"Absent from a panel": _text("absent_genes")},
            {heading: _count(column) for heading, column in counts.items()},
        ),
        "random": _table(
            stacked("random_sets"), {}, {heading: _number(c, ".3f") for heading, c in scores.items()} | rank
        ),
    }


def pair_table(validation: PooledScores) -> Table:
    """Each pair of models' difference in C-index, pooled where there are several cohorts."""
    table = validation.comparisons
    rows = table[
        (table["cohort"] == POOLED) & (table["against"] == OTHER_MODEL) & (table["metric"] == C_INDEX)
    ]
    cells = {"Difference in C-index": _interval("+.3f", "value", "low", "high"), "p": _p("p")}
    return _table(rows, {"Minus": _text("reference")}, cells)
