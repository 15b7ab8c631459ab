"""The hazard ratio in each subgroup, and whether it differs between them."""

from functools import partial

import numpy as np

from gsmodels.report.evidence import FEWEST_EVENTS, holm
from gsmodels.report.forest import forest
from gsmodels.report.parts import Finding, Method, Parts, Plot, Rank, Table
from gsmodels.report.study import Study
from gsmodels.report.style import short
from gsmodels.report.wording import Row, c_index, counts, hazard_ratio, listing, p_value, with_interval


def _interactions(study: Study, rows: list[Row]) -> Parts:
    """No subgroup's own estimate is quoted, and a test that rests on a handful of events is not judged."""
    p = {}
    for one in study.scoring(study.lead):
        key = study.evidence.decisive(study.lead, one.name)
        own = [r for r in rows if (r["model"], r["cohort"], r["adjusted"]) == key and np.isfinite(r["hr"])]
        for name in one.factors.present(one.factors.subgroups):
            labels = set(one.factors.labels(name))
            levels = [row for row in own if row["subgroup"] in labels]
            if levels and min(row["events"] for row in levels) >= FEWEST_EVENTS:
                p[name + study.where(one.name)] = levels[0]["p_interaction"]
    if clear := listing(holm(p)):
        said = f"The hazard ratio of {study.lead} differs between subgroups by {clear}."
        yield Finding(said, study.if_prognostic(Rank.DETAIL))


def analyse(study: Study) -> Parts:
    if not (rows := study.evidence.subgroups):
        return
    yield from _interactions(study, rows)
    for name, adjusted in {"subgroups": False, "subgroups_adjusted": True}.items():
        chosen = [row for row in rows if row["adjusted"] == adjusted]
        drawn = [
            (short(row["cohort"]) * study.several, row["subgroup"], row)
            for row in chosen
            if row["model"] == study.lead
        ]
        if drawn:
            title = f"{'Adjusted' if adjusted else 'Unadjusted'} hazard ratios (HR) of {study.lead}."
            caption = "Judge a difference by the test of interaction, and not by which intervals exclude 1."
            yield Plot(name, partial(forest, drawn), title, caption)
    for adjusted in False, True:
        cells = (
            study.labels(row["model"], row["cohort"])
            | {"Subgroup": row["subgroup"], "Patients (events)": counts(row)}
            | {"C-index": with_interval(c_index(row))}
            | {"Hazard ratio": hazard_ratio(row), "Interaction, p": p_value(row["p_interaction"])}
            for row in rows
            if row["adjusted"] == adjusted
        )
        yield Table.of(f"Every model's subgroups, {'un' * (not adjusted)}adjusted", cells, 3, folded=True)
    yield Method(
        f"Subgroups were formed by {listing(study.cohorts[0].factors.subgroups)}; a number with over six "
        "values was split at its median. Their hazard ratios are for one standard deviation of the whole "
        "cohort's risk. The test of interaction compares one hazard ratio with one for each subgroup."
    )
