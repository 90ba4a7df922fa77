"""How barriers rise and fall over a stay, and that no moment sees a later one."""

from datetime import datetime, timedelta

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hospflow_core.inpatient.barriers.timeline import NONE, Timeline, seconds

START = datetime(2026, 3, 1)
LASTING = {"medication: cefepime IV": True, "order: MRI spine ": True, "order: Restraints ": True}


def at(hours):
    return None if hours is None else START + timedelta(hours=hours)


def event(hours, kind, name, value=None, route=None, ended=None, recorded=None):
    times = {"occurred_at": at(hours), "ended_at": at(ended), "recorded_at": at(recorded)}
    return {"kind": kind, "name": name, "value": value, "route": route} | times


# The barrier, its entries, and its state at some hours: raised (+), clear (-) or unknown (?)
COURSES = {
    "a dose holds for a day": (
        "iv_antibiotics",
        [event(10, "medication", "cefazolin", route="IV")],
        {9: "?", 10: "+", 33: "+", 34: "-"},
    ),
    "a course holds until it is stopped": (
        "iv_antibiotics",
        [event(10, "medication", "cefepime", route="IV", ended=90)],
        {89: "+", 90: "-"},
    ),
    "a fever outlasts a normal reading": (
        "fever",
        [event(5, "vital", "Temp", "39"), event(9, "vital", "Temp", "37"), event(20, "vital", "Temp", "37")],
        {10: "+", 28: "+", 29: "-", 44: "?"},
    ),
    "a result counts once it is back": (
        "potassium",
        [event(5, "lab", "Potassium", "6.1", recorded=8), event(20, "lab", "Potassium", "4", recorded=26)],
        {7: "?", 8: "+", 25: "+", 26: "-", 92: "?"},
    ),
    "a late result does not outrank a newer one": (
        "potassium",
        [event(5, "lab", "Potassium", "6.1", recorded=30), event(20, "lab", "Potassium", "4")],
        {21: "-", 31: "-"},
    ),
    "one drain of two comes out": (
        "suction_drain",
        [event(5, "device", "JP drain", ended=70), event(6, "device", "JP drain", ended=30)],
        {31: "+", 70: "-"},
    ),
    "a catheter goes back in": (
        "urinary_catheter",
        [event(5, "device", "Foley"), event(30, "device", "Foley", "removed"), event(40, "device", "Foley")],
        {29: "+", 30: "-", 300: "+", 400: "?"},
    ),
    "an order that is never closed lapses to unknown": (
        "imaging",
        [event(2, "procedure", "CT head"), event(5, "order", "CT chest")],
        {3: "-", 28: "+", 29: "?"},
    ),
    "an order that will be closed waits for it": (
        "imaging",
        [event(5, "order", "MRI spine", ended=80)],
        {79: "+", 80: "-"},
    ),
    "the end of fasting is not a regular diet": (
        "diet",
        [
            event(5, "diet", "NPO", ended=20),
            event(30, "diet", "Regular"),
            event(50, "diet", "Diet", "Kosher"),
        ],
        {19: "+", 21: "?", 31: "-", 51: "?"},
    ),
    "a pressor is over when its infusion is": (
        "vasopressors",
        [event(10, "medication", "norepinephrine", route="IV", ended=10.25)],
        {10.1: "+", 10.5: "-", 34: "-"},
    ),
    "restraints must be ordered again each day, even where orders are closed": (
        "restraints",
        [event(5, "order", "Restraints", ended=140)],
        {28: "+", 29: "?", 139: "?"},
    ),
    "an order that should have been closed gives up in the end": (
        "imaging",
        [event(5, "order", "MRI spine")],
        {340: "+", 341: "?"},
    ),
    "an unnamed diet ends fasting": (
        "diet",
        [event(5, "diet", "NPO"), event(30, "diet", "Diet order")],
        {29: "+", 31: "?"},
    ),
}


@pytest.fixture(scope="module")
def workspace(hospital):
    return hospital(
        stays=[{"stay_id": name, "patient_id": name, "admitted_at": at(1)} for name in COURSES],
        events=[one | {"stay_id": name} for name, (_, events, _) in COURSES.items() for one in events]
        + [event(1000, "vital", "Weight") | {"stay_id": "a dose holds for a day"}],  # the feed goes on
    )


@pytest.fixture(scope="module")
def states(workspace, read):
    asked = [(name, hours) for name, (*_, expected) in COURSES.items() for hours in expected]
    found = read(workspace, [(name, at(hours)) for name, hours in asked], lasting=LASTING)
    return {(*asked[one.case], one.barrier): "+" if one.raised else "-" for one in found.itertuples()}


@pytest.mark.parametrize("name", COURSES)
def test_a_barrier_follows_its_course(states, name):
    barrier, _, expected = COURSES[name]
    assert {hours: states.get((name, hours, barrier), "?") for hours in expected} == expected


@pytest.mark.parametrize("hours", [7, 25, 31, 75])
def test_later_charting_changes_nothing(workspace, read, hours):
    cases = [(name, at(hours)) for name in COURSES]
    # A later case of the same stay brings the later entries into the same reading.
    with_future = read(workspace, [*cases, *((name, at(999)) for name in COURSES)], lasting=LASTING)
    then = read(workspace, cases, known_by=at(hours), lasting=LASTING)
    pd.testing.assert_frame_equal(with_future[with_future["case"] < len(cases)], then)


def test_a_dose_with_only_a_date_counts_on_the_next_day(hospital, read):
    dose = {"stay_id": "1", "occurred_at": "2026-03-02", "kind": "medication", "name": "IV cefazolin"}
    workspace = hospital(
        stays=[{"stay_id": "1", "patient_id": "1", "admitted_at": "2026-03-01"}],
        events=[dose, dose | {"occurred_at": "2026-03-09", "name": "aspirin"}],
    )
    found = read(workspace, [("1", f"2026-03-0{day} 00:00") for day in (2, 3, 4)])
    assert found[["case", "raised", "has_clock"]].to_numpy().tolist() == [[1, True, False], [2, False, False]]


STAY, HOURS = st.sampled_from("abc"), st.integers(0, 12)


@given(
    st.lists(st.tuples(STAY, HOURS), min_size=1), st.lists(st.tuples(STAY, HOURS, HOURS, st.integers(0, 1)))
)
def test_the_latest_span_is_the_one_that_a_search_finds(moments, spans):
    timeline = Timeline(
        pd.DataFrame([(stay, at(now)) for stay, now in moments], columns=["stay_id", "as_of"])
    )
    spans = [span for span in spans if span[0] in timeline.stays]
    rows = pd.DataFrame(spans, columns=["stay", "since", "until", "column"]).astype({"column": int})
    rows = rows.assign(**{end: seconds(rows[end].map(at)) for end in ("since", "until")})
    found = timeline.latest(rows.assign(stay=timeline.stays.get_indexer(rows["stay"])), 2)
    for (stay, now), by_column in zip(moments, found, strict=True):
        for column, latest in enumerate(by_column):
            holding = [
                row for row, one in enumerate(spans) if one[::3] == (stay, column) and one[1] <= now < one[2]
            ]
            assert latest == max(holding, default=NONE)


def test_when_events_stop_nothing_becomes_clear(hospital, read):
    charted = [event(10, "medication", "cefazolin", route="IV"), event(10, "device", "Foley", ended=11)]
    workspace = hospital(
        stays=[{"stay_id": "1", "patient_id": "1", "admitted_at": at(1)}],
        events=[one | {"stay_id": "1"} for one in (*charted, event(12, "vital", "Weight"))],
    )
    with workspace.change() as change:  # the other feeds go on
        change.manifest["exported"] = at(100).isoformat()
    found = read(workspace, [("1", at(hours)) for hours in (20, 33, 100)])
    assert found[["case", "barrier", "raised"]].to_numpy().tolist() == [
        [0, "iv_antibiotics", True],
        [0, "urinary_catheter", False],
        [1, "iv_antibiotics", True],
    ]


# A stay's events, its notes, and a barrier's state at some hours
TOLD = {
    "a note lapses": ([], {5: "Foley in place."}, "urinary_catheter", {40: "+", 41: "?"}),
    "a wait outlasts a weekend": ([], {5: "Awaiting SNF bed."}, "placement", {100: "+"}),
    "a note's last word counts": (
        [],
        {5: "Auth approved. Correction: auth still pending."},
        "payer_approval",
        {6: "+"},
    ),
    "a note ends a device": (
        [event(2, "device", "Foley")],
        {5: "Foley removed."},
        "urinary_catheter",
        {6: "-"},
    ),
    "a charted end outranks an older note": (
        [event(2, "device", "Foley", ended=8)],
        {5: "Foley in place."},
        "urinary_catheter",
        {7: "+", 9: "-"},
    ),
    "a note overrules no value": (
        [event(2, "lab", "K", "6.4")],
        {5: "Hyperkalemia resolved."},
        "potassium",
        {6: "+"},
    ),
    "a copied all-clear ends no newer order": (
        [event(10, "order", "CT chest")],
        {5: "CT done.", 20: "CT done."},
        "imaging",
        {6: "-", 21: "+"},
    ),
    "a bed settles the advice": (
        [],
        {5: "PT recommends SNF.", 9: "SNF accepted."},
        "pt_facility",
        {6: "+", 10: "-"},
    ),
}


def test_notes_and_chart_rows_together(hospital, read):
    workspace = hospital(
        stays=[{"stay_id": name, "patient_id": name, "admitted_at": at(1)} for name in TOLD],
        events=[one | {"stay_id": name} for name, (events, *_) in TOLD.items() for one in events],
        notes=[
            {"note_id": f"{name} {hours}", "stay_id": name, "written_at": at(hours), "text": text}
            for name, (_, notes, *_) in TOLD.items()
            for hours, text in notes.items()
        ],
    )
    expected = {
        (name, hours, key): state for name, (*_, key, own) in TOLD.items() for hours, state in own.items()
    }
    asked = list(expected)
    found = read(workspace, [(name, at(hours)) for name, hours, _ in asked], lasting={})
    said = {(*asked[one.case][:2], one.barrier): "+" if one.raised else "-" for one in found.itertuples()}
    assert {key: said.get(key, "?") for key in expected} == expected
