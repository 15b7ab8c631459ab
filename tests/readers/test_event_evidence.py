"""An event is never inverted, paired with another endpoint's time or read from a bad cell."""

import numpy as np
import pandas as pd
import pytest

from gsmodels.data.time_units import find_unit


@pytest.fixture
def study(make_study):
    return make_study(patients=60)


def words(study, dead="Dead", alive="Alive"):
    return np.where(study.event, dead, alive).astype(object)


def test_the_event_value_is_always_stated(study):
    assert "where '1' is the event and '0' is censored" in study.check(study.read())
    study.clinical["event"] = words(study, "2", "1")
    assert "where '2' is the event and '1' is censored" in study.check(study.read(event_value=2))


@pytest.mark.parametrize(
    "name",
    [
        "event_free",
        "DiseaseFree",
        "survivor",
        "in_remission",
        "remission_status",
        "overall_survival",
        "no_relapse",
        "relapse_free_survival",
        "disease_free_status",
        "lebt",
        "status (1=good)",
    ],
)
def test_a_name_that_leaves_the_direction_open_asks_for_the_value(study, name):
    study.outcomes(time=study.time, **{name: 1 - study.event})
    assert "--event-value" in study.refusal(time="time", event=name)
    study.check(study.read(time="time", event=name, event_value=0))


@pytest.mark.parametrize(
    "name",
    [
        "died",
        "relapse",
        "death_from_cancer",
        "PFS",
        "Progression Free Survival Status",
        "os.status",
        "isDead",
    ],
)
def test_a_name_that_says_what_happened_needs_no_value(study, name):
    study.outcomes(time=study.time, **{name: study.event.astype(int)})
    study.check(study.read(time="time", event=name))


@pytest.mark.parametrize(
    ("name", "dead", "alive"),
    [
        ("Censor (alive=0; dead=1)", 1, 0),
        ("status (0=dead, 1=alive)", 0, 1),
        ("Vital status [1: living; 2: deceased]", 2, 1),
        ("censored (1 = alive)", 0, 1),
    ],
)
def test_a_legend_in_the_heading_decides(study, name, dead, alive):
    study.outcomes(OS=study.time, **{name: words(study, dead, alive)})
    study.check(study.read())
    assert "no event" in study.refusal(event_value=alive)


@pytest.mark.parametrize(
    ("name", "dead", "alive"),
    [
        ("anything", "Died of Disease", "Living"),
        ("vital_status", "1", "0"),
        ("DSS", "1", "0"),
        ("alive", "no", "yes"),
        ("days_to_death", "400", ""),
    ],
)
def test_another_status_column_exposes_inverted_events(study, name, dead, alive):
    study.clinical[name] = words(study, dead, alive)
    study.check(study.read(time="time", event="event"))
    study.clinical["event"] = 1 - study.event
    for stated in {}, {"event_value": 1}:
        assert f"contradicts the column '{name}'" in study.refusal(time="time", event="event", **stated)
    study.check(study.read(time="time", event="event", event_value=0))


def test_a_few_stale_statuses_are_noted_and_many_stop(study):
    study.outcomes(OS=study.event, OS_days=study.time, vital_status=words(study))
    study.clinical.loc[1:2, "vital_status"] = "Alive"
    assert "another status for 2 of 60 patients" in study.check(study.read())
    study.clinical.loc[:14, "vital_status"] = "Alive"
    assert "contradicts the column 'vital_status' for 10 of 60" in study.refusal()
    study.check(study.read(event="OS"))


def test_other_endpoints_and_unrelated_flags_are_no_contradiction(study):
    some = study.event & (np.arange(60) % 2 == 0)
    study.outcomes(OS=study.event, OS_days=study.time, DSS=some, DSS_days=study.time, treated=~study.event)
    study.clinical["dead_at_2_years"] = words(study)
    study.clinical.loc[5:, "dead_at_2_years"] = "Alive"
    study.check(study.read())


@pytest.mark.parametrize(
    ("column", "odd", "options", "message"),
    [
        ("OS_status", "Relapsed", {}, "another endpoint"),
        ("status", "Progressed", {}, "another endpoint"),
        ("DSS_status", "Died of other causes", {}, "another endpoint"),
        ("status", "#REF!", {"event_value": "dead"}, "spreadsheet's error"),
        ("status", "Deceased", {"event_value": "dead"}, "would count as censored"),
        ("status", "1", {"event_value": "dead"}, "would count as censored"),
    ],
)
def test_a_stray_value_is_not_guessed(study, column, odd, options, message):
    study.outcomes(time=study.time, **{column: words(study)})
    study.clinical.loc[0, column] = odd
    assert message in study.refusal(time="time", event=column, **options)


def test_words_among_codes_are_not_censored(study):
    study.clinical["event"] = words(study, "2", "1")
    study.clinical.loc[1, "event"] = "Dead"
    assert "also has '1', 'dead'" in study.refusal(event_value=2)
    study.check(study.read(event_value=[2, "dead"]))


def test_death_and_progression_are_both_events_of_progression_free_survival(study):
    study.outcomes(pfs_days=study.time, status=words(study))
    study.clinical.loc[1, "status"] = "Progressed"
    study.check(study.read(time="pfs_days", event="status"))


@pytest.mark.parametrize("status", [("Dead", "Alive"), (1, 0)])
@pytest.mark.parametrize(("time", "event"), [("time_to_recurrence", "recurrence"), ("ttx", "x_event")])
def test_a_time_is_not_paired_with_another_endpoints_event(study, status, time, event):
    other = np.where(np.arange(60) % 2, *status)
    study.outcomes(futime=study.time + 9, status=other, **{time: study.time, event: study.event})
    assert "--event" in study.refusal(time=time)
    assert "--time" in study.refusal(event=event)
    study.check(study.read(time=time, event=event))


@pytest.mark.parametrize(
    ("columns", "options"),
    [
        (["OS.time", "PFI"], {"time": "OS.time", "event": "PFI"}),
        (["OS_days", "relapse"], {"event": "relapse"}),
        (["days_to_relapse", "dead"], {"time": "days_to_relapse"}),
        (["OS_days", "status", "PFS_days"], {}),
        (["time", "OS_status", "PFS_status"], {}),
    ],
)
def test_pairs_that_the_names_do_not_support(study, columns, options):
    values = [study.time, study.event, np.arange(60) % 2]
    study.outcomes(**dict(zip(columns, values, strict=False)))
    assert repr(columns[1]) in study.refusal(**options)


def test_a_few_odd_cells_do_not_decide_the_unit():
    months = np.random.default_rng(0).exponential(40, 100)
    for odd in [999], [9999] * 20, [800, 1200, 3000]:
        assert find_unit("", "time", None, np.r_[months, odd])[0] is None
    assert find_unit("", "time", None, months * 30)[0] == "days"


@pytest.mark.parametrize("gap", [np.nan, 0])
@pytest.mark.parametrize(("status", "kind"), [(False, "censored patients"), (True, "patients with an event")])
def test_missing_times_that_follow_the_status_stop(study, gap, status, kind):
    study.clinical["time"] = np.where((study.event == status) & (np.arange(60) > 20), gap, study.time)
    assert f"{kind} have a time" in study.refusal()


def test_missing_times_spread_over_both_are_left_out(study):
    study.clinical["time"] = np.where(np.arange(60) % 2, np.nan, study.time)
    assert len(study.read()) == 30


@pytest.mark.parametrize("split", [True, False])
def test_the_last_visit_supersedes_earlier_ones(study, split):
    def visits(time, dead):
        table = study.clinical[["sample"]].assign(vital_status=np.where(dead, "Dead", "Alive"))
        if not split:
            return table.assign(time=time)
        return table.assign(
            days_to_death=np.where(dead, time, np.nan), days_to_last_followup=np.where(dead, np.nan, time)
        )

    last = visits(study.time, study.event)
    both = pd.concat([last, visits(study.time - 100, False)]).sample(frac=1, random_state=0)
    study.check(study.read(clinical=both.to_csv(index=False)))
    alive_later = pd.concat([last, visits(study.time + 100, False)])
    assert "is listed again" in study.refusal(clinical=alive_later.to_csv(index=False))


def test_a_competing_event_can_be_confirmed(study):
    study.outcomes(time=study.time, relapse=study.event, death=~study.event)
    assert "contradicts the column 'death'" in study.refusal(time="time", event="relapse")
    study.check(study.read(time="time", event="relapse", event_value="true"))
