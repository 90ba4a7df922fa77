"""North takes 5 patients a day, South 3 and East 2. Each stays four nights, so they hold 20, 12 and 8."""

import numpy as np
import pandas as pd
import pytest

from hospflow_core import pipeline
from hospflow_core.inpatient.census.handover import Handover
from hospflow_core.inpatient.census.history import History
from hospflow_core.inpatient.days import DAY, YEAR

TODAY = pd.Timestamp("2026-03-10")
A_DAY = ["North"] * 5 + ["South"] * 3 + ["East"] * 2


@pytest.fixture
def stays(stays_of):
    days = pd.date_range(end=TODAY - DAY, periods=150)
    return stays_of(days.repeat(len(A_DAY)), A_DAY * len(days), np.full(len(days) * len(A_DAY), 4))


def since(stays, days, unit):
    return (stays["admitted_at"] >= TODAY - days * DAY) & (stays["unit"] == unit)


def shares(workspace):
    history = History.read(workspace.facts(), TODAY - YEAR, TODAY)
    handover = Handover.on(TODAY, history, sorted(history.units_in_use(TODAY)))
    table = pd.DataFrame(handover.shares, handover.names, handover.units)
    return {name: row[row > 0.01].round(2).to_dict() for name, row in table.iterrows()}


def week_ahead(workspace):
    return pipeline.predict(workspace, "census").query("date == date.max()").set_index("unit")["mean"]


def test_a_new_name_takes_over_the_old_ones_arrivals(hospital, stays):
    stays.loc[since(stays, 5, "South"), "unit"] = "Maple"
    assert shares(hospital(stays=stays))["South"] == {"Maple": 1}


def test_units_renamed_overnight_follow_their_own_patients(hospital, stays):
    moves = stays[["stay_id", "unit"]].assign(moved_at=stays["admitted_at"])
    names, renamed_at = {"North": "Oak", "South": "Maple"}, TODAY - DAY / 2
    here = moves[~(stays["discharged_at"] <= renamed_at) & (moves["moved_at"] < renamed_at)]
    moves.loc[moves["moved_at"] > renamed_at, "unit"] = moves["unit"].replace(names)
    moves = pd.concat([moves, here.assign(moved_at=renamed_at, unit=here["unit"].replace(names))])
    found = shares(hospital(stays=stays, moves=moves))
    assert [found[unit] for unit in ("North", "South", "East")] == [{"Oak": 1}, {"Maple": 1}, {"East": 1}]


def test_a_successor_can_be_renamed_in_its_turn(hospital, stays):
    stays.loc[since(stays, 100, "South"), "unit"] = "Maple"
    stays.loc[since(stays, 10, "Maple"), "unit"] = "Birch"
    assert shares(hospital(stays=stays))["South"] == {"Birch": 1}


def test_a_closed_unit_is_split_as_its_patients_are(hospital, stays):
    closed = since(stays, 25, "North")
    stays.loc[closed, "unit"] = np.resize(["South", "South", "East", "East", "East"], closed.sum())
    assert shares(hospital(stays=stays))["North"] == {"South": 0.4, "East": 0.6}


def test_patients_who_no_longer_come_are_handed_to_nobody(hospital, stays):
    assert sum(shares(hospital(stays=stays[~since(stays, 25, "North")]))["North"].values()) < 0.1


def test_a_ward_that_shuts_for_long_weekends_has_not_closed(hospital, stays):
    shut = (stays["unit"] == "North") & stays["admitted_at"].dt.day_of_week.isin([4, 5, 6, 0])
    assert shares(hospital(stays=stays[~shut]))["North"] == {"North": 1}  # today is a Tuesday


def test_a_late_export_closes_nothing(hospital, stays):
    found = shares(hospital(stays=stays[stays["admitted_at"] < TODAY - 6 * DAY]))
    assert all(heirs == {unit: 1} for unit, heirs in found.items())


def test_the_forecast_follows_a_unit_whose_beds_were_closed_two_days_ago(hospital, stays_of, stays):
    stays = stays_of(stays["admitted_at"].dt.normalize(), stays["unit"])
    stays.loc[since(stays, 2, "North"), "unit"] = "Oak"
    beds = [{"unit": "North", "staffed_beds": 0, "from_date": TODAY - 2 * DAY}]
    listed = [{"planned_id": 1, "planned_for": TODAY + 12 * DAY, "unit": "North"}]
    pulse = {"stay_id": len(stays) - 1, "occurred_at": TODAY + DAY / 8, "kind": "vital", "name": "pulse"}
    found = week_ahead(hospital(stays=stays, beds=beds, planned_admissions=listed, events=[pulse]))
    assert found["North"] < 0.5
    assert found[["Oak", "South", "East", "all"]].tolist() == pytest.approx([20, 12, 8, 40], abs=2)
