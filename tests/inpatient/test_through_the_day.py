"""The clock and discharge orders, on hospitals whose true chances are known."""

from datetime import datetime, time

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hospflow_core import pipeline
from hospflow_core.inpatient.huddle import published
from hospflow_core.inpatient.leaving.cases import in_bed_now
from hospflow_core.inpatient.leaving.curves import Curves
from hospflow_core.inpatient.leaving.day import day_so_far
from hospflow_core.inpatient.leaving.outlook import Clock
from hospflow_core.intake.changes import RowChange
from hospflow_core.intake.live import store_changes
from hospflow_core.learning.task import Run
from hospflow_core.workspace import Workspace, results

TODAY = pd.Timestamp("2026-03-03")
WARD = [f"w{number:02}" for number in range(20)]


def at(hour):
    return (TODAY + pd.Timedelta(hours=hour)).to_pydatetime()


def stays(leaves=lambda day, number: day + pd.Timedelta(hours=12.5 + 4 * (number % 2))):
    """Ten left on each of 60 days, by default half at 12:30 and half at 16:30. `WARD` is still in."""
    days = [TODAY - pd.Timedelta(days=1 + number // 10) for number in range(600)]
    past = [
        (f"s{number}", str(day - pd.Timedelta(hours=14 + 24 * (number % 5))), str(leaves(day, number)))
        for number, day in enumerate(days)
    ]
    rows = pd.DataFrame(
        [*past, *((stay, str(at(-38)), None) for stay in WARD)],
        columns=["stay_id", "admitted_at", "discharged_at"],
    )
    return rows.assign(patient_id=rows["stay_id"])


def order(stay, when, ended=None):
    times = {"occurred_at": str(when), "ended_at": ended and str(ended)}
    return {"stay_id": stay, "kind": "order", "name": "Discharge order", **times}


def past_orders():
    """Each came two hours before the discharge."""
    past = stays().dropna()
    return [
        order(stay, pd.Timestamp(left) - pd.Timedelta(hours=2))
        for stay, left in past[["stay_id", "discharged_at"]].values
    ]


def outlooks(workspace):
    """By hour, the outlook of a ward where the day began with an even chance each, and nobody dies."""
    clock = Clock().fit(workspace.facts(at(0)))

    def outlook(hour):
        facts = workspace.facts(at(hour))
        day = day_so_far(facts, in_bed_now(Run(workspace, facts)), time())
        return clock.outlook(Curves(np.full((len(day), 3), 0.5), np.zeros((len(day), 3))), day)

    return outlook


@pytest.fixture(scope="module")
def ordering(hospital):
    today = [
        order("w00", at(10.5)),
        order("w01", at(9), at(10)),
        order("w02", at(11.5)),
    ]
    return hospital(stays=stays(), events=past_orders() + today)


@pytest.fixture(scope="module")
def clock_and_day(ordering):
    facts = ordering.facts(at(12))
    return Clock().fit(facts), day_so_far(facts, in_bed_now(Run(ordering, facts)), time())


def test_being_here_still_lowers_the_chance_by_bayes_rule(hospital):
    outlook = outlooks(hospital(stays=stays()))
    chances = [outlook(hour).curves.alive[0, 0] for hour in (0, 9, 14, 20)]
    assert chances == pytest.approx([1 / 2, 1 / 2, 1 / 3, 0], abs=0.01)
    assert outlook(9).by_hour[0, [3, 7, 27, 31]] == pytest.approx([1 / 4, 1 / 4, 1 / 8, 1 / 8], abs=0.01)


def test_an_order_gives_the_hour_and_having_none_is_news(ordering):
    outlook = outlooks(ordering)(11.75)
    ordered, cancelled, _, unordered = outlook.curves.alive[:4, 0]
    assert ordered > 0.95 and outlook.by_hour[0].argmax() == 1  # at 12:30
    assert unordered == pytest.approx(1 / 3, abs=0.02)  # the 12:30 leavers had theirs by now
    assert cancelled < 0.15 and outlook.curves.alive[1, 1] == pytest.approx(0.5)


def test_having_no_order_is_no_news_while_none_are_sent(hospital):
    outlook = outlooks(hospital(stays=stays(), events=past_orders()))
    assert outlook(11.75).curves.alive[0, 0] == pytest.approx(1 / 2, abs=0.01)


@pytest.mark.parametrize(
    ("clock", "share_left"), [("", 1), (" 00:00", 1), (" 23:59", 1), (" 23:59| 12:30", 0.5)]
)
def test_a_discharge_with_no_true_hour_teaches_none(hospital, clock, share_left):
    clocks = clock.split("|")
    outlook = outlooks(hospital(stays=stays(lambda day, number: f"{day:%F}{clocks[number % len(clocks)]}")))
    assert outlook(20).curves.alive[-1, 0] == pytest.approx(share_left / (1 + share_left), abs=0.01)
    assert 11 < outlook(0).by_hour[-1, :24].argmax() < 16


@given(minutes=st.integers(0, 1439), alive=st.floats(0.001, 0.999), dying=st.floats(0, 0.5))
def test_the_hours_add_up_to_the_days(clock_and_day, minutes, alive, dying):
    clock, day = clock_and_day
    now = pd.Timestamp(at(0)) + pd.Timedelta(minutes=minutes)
    day = day.assign(as_of=now, untimed=minutes % 3 / 2, ordered_at=day["ordered_at"].clip(upper=now))
    day["cancelled_at"] = day["cancelled_at"].clip(upper=now)
    outlook = clock.outlook(Curves(np.full((len(day), 3), alive), np.full((len(day), 3), dying)), day)
    assert (outlook.by_hour >= 0).all() and (outlook.by_hour.sum(axis=1) <= 1 + 1e-9).all()
    for night, end in enumerate((24, 48)):
        if (hours := end - now.hour) <= 36:
            assert outlook.by_hour[:, :hours].sum(axis=1) == pytest.approx(
                1 - outlook.curves.remains[:, night]
            )


def test_a_feeds_first_orders_make_leaving_nearly_certain(hospital, monkeypatch):
    """The history has no chart at all."""
    monkeypatch.setattr(Workspace, "_clock", lambda _: at(15))
    workspace = hospital(stays=stays())
    pipeline.refresh(workspace, ["discharge"], quick=True)

    def send(hour, *rows):
        stored = store_changes(workspace, [RowChange(table, values, at(hour)) for table, values in rows])
        assert not stored.set_aside and not pipeline.update(workspace, stored.stays)
        return results.latest(workspace, published.PATIENTS).set_index("stay_id")

    now = send(10.92, *(("events", order(stay, at(10.9))) for stay in WARD[:10]))
    assert now["p_discharge"][:10].min() > 0.9 > 0.5 > now["p_discharge"][10:].max()
    assert now["ordered_at"].notna().tolist() == [True] * 10 + [False] * 10
    assert now["raising"]["w00"][0] == "Discharge ordered"

    brief = {"stay_id": "brief", "patient_id": "brief", "admitted_at": str(at(11)), "unit": "North"}
    now = send(
        13,
        ("events", order("w00", at(10.9), at(12))),
        ("stays", {"stay_id": "w01", "discharged_at": str(at(12.5))}),
        ("stays", {"stay_id": "new", "patient_id": "new", "admitted_at": str(at(12))}),
        ("stays", brief | {"discharged_at": str(at(12.75))}),
    )
    assert set(now.index) == {*WARD, "new"} - {"w01"}
    assert now["p_discharge"]["w00"] < 0.2 and pd.isna(now["ordered_at"]["w00"])
    gone = results.latest(workspace, published.GONE).set_index("stay_id")
    assert (gone["ordered_at"]["w01"], gone["unit"]["brief"]) == (at(10.9), "North")


def test_a_nightly_chart_is_not_read_as_silent_while_admissions_come_live(hospital, monkeypatch):
    monkeypatch.setattr(Workspace, "_clock", lambda _: at(23))
    events = [
        {
            "stay_id": "w00",
            "occurred_at": str(at(-3)),
            "kind": "medication",
            "name": "cefazolin",
            "route": "IV",
        },
        {"stay_id": "w00", "occurred_at": str(at(5)), "kind": "vital", "name": "Pulse"},
    ]
    workspace = hospital(stays=stays(), events=events)
    pipeline.refresh(workspace, ["discharge"], quick=True)
    admitted = {"stay_id": "new", "patient_id": "new", "admitted_at": str(at(22.5))}
    assert not pipeline.update(
        workspace, store_changes(workspace, [RowChange("stays", admitted, at(22.5))]).stays
    )
    assert results.current(workspace, "discharge")["as_of"] == at(22.5).isoformat()
    found = results.latest(workspace, published.FINDINGS)
    assert found[["barrier", "raised"]].values.tolist() == [
        ["iv_antibiotics", True]
    ]  # 25 hours after that dose


def test_the_day_begins_at_the_cut_off_or_the_admission(hospital):
    rows = [("early", at(-5)), ("late", at(3))]
    workspace = hospital(
        stays=[{"stay_id": stay, "patient_id": stay, "admitted_at": str(when)} for stay, when in rows]
    )
    facts = workspace.facts(datetime(2026, 3, 3, 8))
    assert day_so_far(facts, in_bed_now(Run(workspace, facts)), time(2))["began_at"].tolist() == [
        at(2),
        at(3),
    ]
