"""The forecast by hour, and its track record."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from hospflow_core.inpatient.census.hourly import scoring
from hospflow_core.inpatient.census.hourly.forecast import forecast
from hospflow_core.inpatient.census.hourly.position import Position
from hospflow_core.inpatient.census.hourly.published import times_shown
from hospflow_core.inpatient.census.hourly.timeline import Timeline
from hospflow_core.inpatient.census.hourly.usual import Usual
from hospflow_core.learning.task import Run
from hospflow_core.workspace.settings import Site

NOW = pd.Timestamp("2026-03-10 11:00")
NOBODY_LEAVES = pd.DataFrame(np.zeros((0, 36)))


def hours_on(hours):
    return NOW + pd.Timedelta(hours=hours)


def read(workspace, moment=NOW, reach=0):
    return Timeline.read(Run(workspace, workspace.facts(moment.to_pydatetime())), pd.Timedelta(days=reach))


def by_unit(timeline, leaving=None, column="mean"):
    position = Position.of(timeline)
    leaving = pd.DataFrame(0.0, position.in_bed["stay_id"], range(36)) if leaving is None else leaving
    rows = forecast(position, leaving, Usual.learn(position.timeline, Site()))
    return rows.pivot(index="at", columns="unit", values=column).loc[times_shown(timeline.moment)]


@pytest.fixture(scope="module")
def at_eleven(hospital, clockwork):
    return read(hospital(**clockwork(days=70, now="11:00")))


def test_transfers_emergencies_and_bookings_come_at_their_hours(at_eleven):
    """Four leave Acute for Ward at noon, four emergencies come at 14:00, and two are booked for 08:00."""
    found = by_unit(at_eleven)[["Acute", "Ward", "Surgery"]].to_numpy()
    assert found == pytest.approx(np.array([[0, 8, 4], [4, 8, 4], [4, 8, 4], [4, 8, 6]]), abs=0.25)
    assert by_unit(at_eleven, column="emergency")["all"].tolist() == pytest.approx([0, 4, 4, 4])


def test_departures_are_the_chances_given_and_so_is_their_spread(at_eleven):
    stays = Position.of(at_eleven).in_bed
    leaving = pd.DataFrame(0.0, stays["stay_id"], range(36))
    leaving.loc[stays["stay_id"][stays["unit"] == "Surgery"], 3] = 0.5  # between 14:00 and 15:00
    assert by_unit(at_eleven, leaving, "out")["Surgery"].tolist() == pytest.approx([0, 2, 2, 2])
    assert by_unit(at_eleven, leaving, "sd").at[hours_on(5), "Surgery"] == pytest.approx(1)


def test_a_booked_patient_who_waits_in_recovery_is_not_expected_again(at_eleven):
    booked = at_eleven.bookings
    late = booked.assign(planned_for=booked["planned_for"] - pd.Timedelta(hours=5))  # all come 5 hours late
    extra = late.tail(1).assign(planned_for=hours_on(-2))
    in_theatre = replace(at_eleven, bookings=pd.concat([late, extra], ignore_index=True))
    never = pd.Timestamp("2200")
    asked = {
        "source": "recovery",
        "target_unit": "Surgery",
        "since": NOW,
        "placed": never,
        "cancelled": never,
    }
    requests = (
        pd.DataFrame([asked]).reindex(columns=at_eleven.requests.columns).astype(at_eleven.requests.dtypes)
    )
    for timeline, at_noon in ((in_theatre, 4), (replace(in_theatre, requests=requests), 5)):
        assert by_unit(timeline)["Surgery"][:3].tolist() == pytest.approx([at_noon, 5, 5], abs=0.05)


def test_a_list_that_does_not_say_who_came_is_not_added_to_the_usual_planned_work(hospital, clockwork):
    tables = clockwork(days=70, now="11:00")
    tables["planned_admissions"] = tables["planned_admissions"].drop(columns="stay_id")
    assert by_unit(read(hospital(**tables)))["Surgery"].tolist() == pytest.approx([4, 4, 4, 6], abs=0.05)


def test_emergencies_follow_a_renamed_ward(hospital, clockwork):
    tables = clockwork(days=70, now="11:00")
    moves = tables["moves"]
    moves.loc[(moves["unit"] == "Acute") & (moves["moved_at"] > hours_on(-24 * 6)), "unit"] = "Assessment"
    found = by_unit(read(hospital(**tables)), column="emergency").loc[hours_on(5)]
    assert found[["Acute", "Assessment"]].tolist() == pytest.approx([0, 4], abs=0.01)


@pytest.mark.parametrize("moment", ["2026-02-02 07:00", "2026-02-06 14:20", "2026-02-08 23:59"])
def test_nothing_after_a_moment_changes_the_forecast_made_at_it(imported, moment):
    moment = pd.Timestamp(moment)
    then, later = read(imported, moment), read(imported, pd.Timestamp("2026-02-10"), reach=9).at(moment)
    made = (
        forecast(Position.of(timeline), NOBODY_LEAVES, Usual.learn(timeline, Site()))
        for timeline in (then, later)
    )
    pd.testing.assert_frame_equal(*made)


@pytest.mark.parametrize(
    ("now", "hours"), [("00:00", [12, 16, 20, 32]), ("12:00", [16, 20, 32, 36]), ("21:30", [32, 36, 40, 44])]
)
def test_the_times_shown_are_the_next_four(now, hours):
    moment = pd.Timestamp(f"2026-03-10 {now}")
    assert ((times_shown(moment) - moment.normalize()) / pd.Timedelta(hours=1)).tolist() == hours


def test_a_forecast_is_scored_beside_both_rules(at_eleven):
    """At 11:00 yesterday there were 12 patients. At 16:00 there were 16, as a week before."""
    said = {
        "scope": "hospital",
        "campus": "",
        "level_of_care": "",
        "unit": "all",
        "at": hours_on(-19),
        "as_now": 12,
    }
    ranges = [{"p10": 12, "p50": 13, "p90": 15}, {"p10": 15, "p50": 17, "p90": 19}]
    forecasts = pd.DataFrame([said | one | {"mean": one["p50"], "sd": 1} for one in ranges])
    scores = scoring.score(forecasts, scoring.outcomes(at_eleven, [hours_on(-19)]), "published")
    (row,) = scoring.track_record(scores, ["source", "hour"]).itertuples()
    assert (row.hour, row.forecasts, row.error, row.as_now, row.last_week, row.held) == (16, 2, 2, 4, 0, 0.5)
    assert scoring.stretch(scores, pd.Series(["hospital", "unit"])) == pytest.approx([(50 / 42) ** 0.5, 1])
