"""The patients' characteristics, with a column for each cohort."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from gsmodels.report.parts import File, Parts, Table
from gsmodels.report.study import Study
from gsmodels.report.wording import MISSING, number
from gsmodels.scoring.scores import Scores
from gsmodels.stats.curves import KaplanMeier

_CATEGORIES_SHOWN = 40


def _share(count: int, total: int) -> str:
    return f"{count:,} ({count / total:.0%})"


def _describe(column: pd.Series) -> Iterator[tuple[str, str]]:
    if pd.api.types.is_numeric_dtype(column):
        median, low, high = (number(q, ".4g") for q in column.astype(float).quantile([0.5, 0.25, 0.75]))
        yield f"{column.name}, median (quartiles)", f"{median} ({low} to {high})"
    else:
        for category, count in column.value_counts().head(_CATEGORIES_SHOWN).items():
            yield f"{column.name}: {category}", _share(count, len(column))
    if column.isna().any():
        yield f"{column.name}: missing", _share(column.isna().sum(), len(column))


def _characteristics(study: Study, one: Scores) -> dict[str, str]:
    def median(curve: KaplanMeier) -> str:
        return study.moment(one, curve.median()) if np.isfinite(curve.median()) else "not reached"

    cohort = one.cohort
    return {
        "Samples": f"{len(cohort):,}",
        "Unrelated patients or groups": "" if cohort.groups is None else f"{len(set(cohort.groups)):,}",
        "Events": _share(int(cohort.event.sum()), len(cohort)),
        "Median follow-up (reverse Kaplan-Meier)": median(
            KaplanMeier.of_censoring(cohort.time, cohort.event)
        ),
        "Median survival": median(KaplanMeier.of_survival(cohort.time, cohort.event)),
        "Genes": f"{len(cohort.genes):,}",
        "Scale of the values": cohort.scale,
    }


def analyse(study: Study) -> Parts:
    cells = [_characteristics(study, one) for one in study.cohorts]
    labels = [label for label in cells[0] if any(column[label] for column in cells)]
    clinical = [
        dict(one.cohort.covariates.items()) | dict(one.factors.table.items()) for one in study.cohorts
    ]
    for name in dict.fromkeys(name for columns in clinical for name in columns):
        described = [dict(_describe(columns[name])) if name in columns else {} for columns in clinical]
        found = sorted(set().union(*described), key=lambda label: (label.endswith(": missing"), label))
        for column, own in zip(cells, described, strict=True):
            column |= dict.fromkeys(found, "" if own else "not recorded") | own
        labels += found
    header = ["Characteristic", *study.pooled.evaluations]
    rows = [[label, *(column[label] or MISSING for column in cells)] for label in labels]
    yield Table(header, rows, caption="The samples analysed")
    yield File("cohorts", pd.DataFrame(rows, columns=header))
