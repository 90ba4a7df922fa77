import numpy as np
import pandas as pd
import pytest

from hospflow_core.inpatient.census.arrivals import Arrivals, Stream, calendar_design
from hospflow_core.inpatient.census.flow import Flow
from hospflow_core.inpatient.census.handover import Handover
from hospflow_core.inpatient.census.history import History
from hospflow_core.inpatient.census.paths import Paths
from hospflow_core.inpatient.census.present import Present
from hospflow_core.inpatient.days import DAY, YEAR
from hospflow_core.workspace.calendar import is_holiday
from hospflow_core.workspace.settings import Site

TODAY = pd.Timestamp("2026-03-10")


def history_of(workspace):
    return History.read(workspace.facts(), TODAY - YEAR, TODAY)


def new_arrivals(workspace, units=()):
    """Beds by coming night and unit, with these patients here who never leave."""
    facts, history = workspace.facts(), history_of(workspace)
    here = Present(pd.Timestamp(facts.moment), np.array(units, object), np.ones((len(units), 14)))
    (beds,) = Flow().fit(facts, history).beds(facts, history, [here])
    return pd.DataFrame(beds.mean, columns=[*beds.units, "all"])


def test_arrivals_follow_their_route_through_the_units(ticking):
    beds = new_arrivals(ticking)
    assert beds["Acute"].tolist() == pytest.approx([4] * 14, abs=0.2)
    assert beds["Ward"].tolist() == pytest.approx([0, 4] + [8] * 12, abs=0.3)
    assert beds["Surgery"].tolist() == pytest.approx([2] + [4] * 13, abs=0.2)


def test_a_present_patient_is_expected_where_such_patients_go(ticking):
    added = new_arrivals(ticking, ["Acute"]) - new_arrivals(ticking)
    assert added.loc[0, ["Acute", "Ward", "all"]].tolist() == pytest.approx([0, 1, 1], abs=0.01)


EXPORTS = {
    "no booking times": lambda rows: rows.drop(columns="booked_at"),
    "no stay ids": lambda rows: rows.drop(columns="stay_id"),
    "only the coming rows": lambda rows: rows.loc[rows["stay_id"].isna(), ["planned_id", "planned_for"]],
    "kept for two months": lambda rows: rows[rows["planned_for"] > TODAY - 60 * DAY],
    "no list": lambda rows: rows.head(0),
}


@pytest.mark.parametrize("export", EXPORTS)
def test_a_planned_admission_counts_once_however_the_list_is_exported(hospital, clockwork, export):
    tables = clockwork()
    tables["planned_admissions"] = EXPORTS[export](tables["planned_admissions"])
    beds = new_arrivals(hospital(**{name: rows for name, rows in tables.items() if len(rows)}))
    assert beds["Surgery"].tolist() == pytest.approx([2] + [4] * 13, abs=0.25)


def test_extra_bookings_raise_the_forecast_and_cancelled_ones_do_not(hospital, clockwork, ticking):
    tables = clockwork()
    extra = pd.DataFrame({"planned_id": list("abcde"), "cancelled_at": [None] * 3 + [TODAY - DAY] * 2})
    extra = extra.assign(planned_for=TODAY + 5.25 * DAY, booked_at=TODAY - 2 * DAY, unit="Surgery")
    tables["planned_admissions"] = pd.concat([tables["planned_admissions"], extra])
    added = new_arrivals(hospital(**tables)) - new_arrivals(ticking)
    assert added["Surgery"].tolist() == pytest.approx([0] * 5 + [3, 3] + [0] * 7, abs=0.15)


def test_those_admitted_before_a_midday_export_are_not_expected_again(hospital, clockwork):
    tonight = new_arrivals(hospital(**clockwork(now="12:00"))).loc[0]
    assert tonight[["Surgery", "Acute"]].tolist() == pytest.approx([0, 4], abs=0.2)


def test_an_open_stay_is_censored_and_not_taken_as_ended(hospital):
    days = pd.date_range(TODAY - 10 * DAY, TODAY - DAY).repeat(200)
    stays = pd.DataFrame({"stay_id": range(len(days)), "patient_id": range(len(days)), "admitted_at": days})
    paths = Paths().fit(history_of(hospital(stays=stays.assign(unit="Ward"))))
    assert paths.staying(Handover(["Ward"], ["Ward"], np.eye(1)), np.array([0]), 1)[0, 0, 0, 8] > 0.99


def test_the_pace_follows_stays_that_have_got_shorter(hospital):
    rng, days = np.random.default_rng(2), pd.date_range(TODAY - 300 * DAY, TODAY - DAY).repeat(30)
    left = days + rng.geometric(np.where(days < TODAY - 70 * DAY, 0.2, 0.26)) * DAY
    stays = pd.DataFrame({"admitted_at": days, "discharged_at": left.where(left < TODAY)})
    history = history_of(hospital(stays=stays.assign(stay_id=stays.index, patient_id=stays.index)))
    before = TODAY - 80 * DAY
    paths = Paths().fit(history.between(history.first, before))
    assert paths.pace(history, before) == pytest.approx(1, abs=0.03)
    assert paths.pace(history, TODAY) == pytest.approx(1.3, abs=0.08)


def test_the_level_holds_past_the_end_of_the_export(ticking):
    arrivals, later = Arrivals().fit(history_of(ticking), Site()), TODAY + 40 * DAY
    history = History.read(ticking.facts(), later - YEAR, later)
    handover = Handover.on(later, history, history.units)
    assert arrivals.rates(history, later, handover, Site())[0, :, 0] == pytest.approx([4] * 14, abs=0.1)


def test_arrivals_learn_weekday_season_holidays_and_overdispersion():
    days, site = pd.date_range("2022-06-01", "2025-12-31"), Site(country="US")
    true = (
        60
        * np.where(days.day_of_week == 6, 0.6, 1)
        * np.exp(0.2 * np.cos(days.day_of_year / 365 * 2 * np.pi))
    )
    true, rng = np.asarray(true * np.where(is_holiday(site, days), 0.5, 1)), np.random.default_rng(3)
    counts = rng.poisson(true * rng.gamma(50, 1 / 50, len(days)))
    stream = Stream().fit(counts[:-14], days[:-14], site)
    assert stream.rates(counts[:-14], calendar_design(days, site)) == pytest.approx(true[-14:], rel=0.12)
    assert stream.own_excess == pytest.approx(1 / 50, rel=0.3)
    assert stream.effects[10] == pytest.approx(
        0.2 * 2.5 / 3.5, abs=0.02
    )  # shrunk, for three and a half years
