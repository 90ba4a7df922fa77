import dataclasses
import shutil

import pandas as pd
import pytest

from hospflow_core import pipeline
from hospflow_core.errors import HospFlowError, NotAllowedError
from hospflow_core.intake import import_frames
from hospflow_core.readmission import work, worklist
from hospflow_core.readmission.cases import AT_DISCHARGE
from hospflow_core.readmission.headline import headline
from hospflow_core.readmission.paste import MOST_CHARACTERS, score_note
from hospflow_core.readmission.patient import chart
from hospflow_core.readmission.second_opinion import second_opinion
from hospflow_core.workspace import Workspace, calls
from hospflow_core.workspace.roles import Permission, Role
from tests.readmission.conftest import TODAY, stay


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    """`clock(days)` is 11:00 that many days after the list was published."""

    def set_to(days):
        monkeypatch.setattr(
            Workspace, "_clock", lambda _: (TODAY + pd.Timedelta(days=days, hours=11)).to_pydatetime()
        )

    set_to(0)
    return set_to


@pytest.fixture
def own(ward, tmp_path):
    return Workspace.open(shutil.copytree(ward.root, tmp_path / "own"))


def next_morning(workspace, clock, **tables):
    """A patient admitted at 04:00 dates the export."""
    tables["stays"] = [*tables.get("stays", []), stay("new", -1)]
    import_frames(workspace, {name: pd.DataFrame(rows) for name, rows in tables.items()})
    clock(1)
    pipeline.refresh(workspace, ["readmission"], quick=True)


@pytest.fixture
def viewer(viewer_of, ward):
    return viewer_of(ward, Role.CASE_MANAGER)


def listed(viewer):
    return worklist.described(viewer, worklist.ranked(viewer)).set_index("stay_id", drop=False)


def test_the_list_is_ranked_and_quotes_only_the_patients_own_findings(viewer):
    rows = listed(viewer)
    assert rows["p_readmit"].is_monotonic_decreasing
    assert "“fluid overload”" in rows.loc["no visit", "why"] and "“" not in rows.loc["denied", "why"]
    assert rows.loc[["no visit", "seen"], "to_do"].tolist() == ["Call by tomorrow", "Call overdue"]
    assert rows.loc[["no visit", "hospice"], "need_work"].tolist() == [True, False]


def test_a_weak_phrase_is_never_quoted_as_a_reason(viewer, monkeypatch):
    risks, phrases = worklist.ranked(viewer), ["lives alone", "will follow", "weight gain"]
    found = {"stay_id": ["seen", "seen", "in bed"], "share": [0.5, 0.1, 0.1], "stated": ""}
    monkeypatch.setattr(
        worklist, "read", lambda *_: pd.DataFrame(found).assign(phrase=phrases, clause=phrases)
    )
    why = " ".join(worklist.described(viewer, risks)["why"])
    assert [phrase in why for phrase in phrases] == [True, False, False]


@pytest.mark.parametrize(
    ("sought", "found"),
    [
        ("dominguez", ["a"]),
        ("O’Brien, ana", ["b"]),
        ("obrien", ["b"]),
        ("ana", ["a", "b"]),
        ("0073", ["a"]),
        ("zed", []),
    ],
)
def test_a_patient_is_found_however_the_name_is_typed(viewer, monkeypatch, sought, found):
    people = {
        "stay_id": ["a", "b"],
        "name": ["Ana Domínguez", "Ana O'Brien"],
        "record_number": ["00731", "9"],
    }
    monkeypatch.setattr(worklist, "ranked", lambda _: pd.DataFrame(people))
    assert worklist.matching(viewer, sought)["stay_id"].tolist() == found


def test_actions_are_shared_and_can_be_undone(viewer):
    work.record_action(viewer, "has visit", work.CALL, done=True)
    colleague = dataclasses.replace(viewer, user="sam")
    assert listed(colleague).loc["has visit", "to_do"] == "1 of 3 done"
    work.record_action(colleague, "has visit", work.CALL, done=False)
    assert listed(viewer).loc["has visit", "done"] == []


def test_a_patient_stays_listed_until_the_day_after_the_third_step(own, viewer_of, clock):
    nina, sam = viewer_of(own, user="nina"), viewer_of(own, user="sam")
    for name in ("in bed", "denied"):
        for action in work.ACTIONS[:2]:
            work.record_action(nina, name, action, done=True)
    next_morning(own, clock, stays=[stay("denied", 5, 0)])
    rows = worklist.matching(sam)
    shown = worklist.described(sam, rows[worklist.within(rows, 1)]).set_index("stay_id")["to_do"]
    assert len(shown) == 3  # one place, and the two who were begun
    assert shown[["in bed", "denied"]].tolist() == [
        "2 of 3 done; call after discharge",
        "2 of 3 done; call by tomorrow",
    ]
    work.record_action(sam, "denied", work.CALL, done=True)
    assert listed(nina).loc["denied", "need_work"]
    clock(2)
    assert not listed(nina).loc["denied", "need_work"]


def test_one_who_waits_to_leave_takes_no_place():
    rows = pd.DataFrame({"waiting": [True, False, False, False], "done": [["a", "b"], [], [], []]})
    assert worklist.within(rows, 2).tolist() == [True, True, True, False]


def test_a_late_export_does_not_put_off_the_call(viewer, clock):
    clock(2)
    assert listed(viewer).loc["no visit", "to_do"] == "Call overdue"


def called(workspace, viewer_of, patient, action):
    scheduler = viewer_of(workspace, Role.SCHEDULER, user="sam")
    about = {"call_id": patient, "purpose": calls.FOLLOW_UP, "patient_id": patient}
    scheduler.record(Permission.SCHEDULE, calls.reminder_calls, action=action, **about)


def test_a_schedulers_outcome_shows_at_once_and_can_be_undone(own, viewer_of):
    viewer = viewer_of(own, Role.CASE_MANAGER)

    def shown(name):
        return listed(viewer).loc[name, ["follow_up", "call"]].tolist()

    assert shown("no visit") == ["None booked", ""]
    called(own, viewer_of, "no visit", calls.BOOKED)
    assert shown("no visit") == ["Booked", "Booked: sam, today 11:00"]
    assert headline(viewer).details == ("1 still in a bed",)
    called(own, viewer_of, "no visit", calls.UNDO)
    called(own, viewer_of, "has visit", calls.CANCELLED)
    assert (shown("no visit"), shown("has visit")[0]) == (["None booked", ""], "None booked")


def test_the_next_export_confirms_a_booking_or_shows_that_it_lacks_it(own, viewer_of, clock):
    for patient in ("no visit", "late note"):
        called(own, viewer_of, patient, calls.BOOKED)
    visit = {"appointment_id": "9", "patient_id": "no visit", "status": "booked", "clinic": "Heart"}
    times = {"booked_at": TODAY + pd.Timedelta(hours=27), "starts_at": TODAY + pd.Timedelta(days=4, hours=9)}
    next_morning(own, clock, appointments=[visit | times])
    shown = listed(viewer_of(own)).loc[["no visit", "late note"], "follow_up"]
    assert shown.tolist() == ["Booked", "Booked, not in export"]


def test_a_wrong_phrase_leaves_the_reasons_and_shows_the_risk_without_it(viewer):
    before = listed(viewer).loc["in bed"]
    assert "“FLUID OVERLOAD”" in before["why"]
    work.mark_phrase(viewer, "in bed", "FLUID  OVERLOAD", wrong=True)
    opened, rows = chart(viewer, "in bed", before["p_readmit"]), listed(viewer)
    assert "FLUID" not in rows.loc["in bed", "why"] and opened.phrases[0]["marked_by"] == "pat"
    assert opened.corrected == pytest.approx(rows.loc["denied", "p_readmit"], abs=0.03)
    assert "".join(piece.text for piece in opened.notes[0]["pieces"]) == opened.notes[0]["text"]
    work.mark_phrase(viewer, "in bed", opened.phrases[0]["mark"], wrong=False)
    assert listed(viewer).loc["in bed", "why"] == before["why"]


def test_other_units_and_other_roles_are_kept_out(viewer_of, ward):
    south = viewer_of(ward, Role.CASE_MANAGER, units=["South"])
    assert listed(south).index.tolist() == ["again"] and not chart(south, "in bed", 0.5).notes
    with pytest.raises(NotAllowedError):
        work.record_action(south, "in bed", work.CALL, done=True)
    for role in set(Role) - {Role.CASE_MANAGER}:
        assert headline(viewer_of(ward, role)) is None
        for attempt in (
            worklist.ranked,
            lambda who: score_note(who, "Cough."),
            lambda who: chart(who, "in bed", 0.5),
        ):
            with pytest.raises(NotAllowedError):
                attempt(viewer_of(ward, role))


def test_the_headline_counts_high_risks(viewer):
    found = headline(viewer)
    assert (found.figure, found.details) == (
        "5",
        ("1 still in a bed", "1 discharged with no follow-up visit booked"),
    )


def test_a_pasted_note_is_scored_and_not_stored(viewer):
    plain, risky = (score_note(viewer, text) for text in ("", "Zebra. Has fluid overload."))
    assert plain.chance < 0.15 < 0.35 < risky.chance
    assert [piece.text for piece in risky.pieces] == ["Zebra. Has ", "fluid overload", "."]
    assert not any(
        b"Zebra" in file.read_bytes() for file in viewer.workspace.root.rglob("*") if file.is_file()
    )
    with pytest.raises(HospFlowError, match="200,000 characters"):
        score_note(viewer, "a" * (MOST_CHARACTERS + 1))


def test_lime_finds_the_same_sentence(viewer):
    text = "Slept well. No unstable housing.\nPLAN: Has fluid overload. Lungs clear."
    (sentence, weight), *_ = second_opinion(viewer, [text], AT_DISCHARGE)
    assert sentence == "PLAN: Has fluid overload"
    assert weight == pytest.approx(score_note(viewer, text).phrases[0]["share"], rel=0.1)


def test_wrong_strikes_that_finding_only(viewer):
    found = pd.DataFrame(
        {"phrase": ["Edema", "leg edema", "edema"], "stated": ["", "", "denied"], "stay_id": "seen"}
    )
    work.mark_phrase(viewer, "seen", "edema", wrong=True)
    assert work.with_marks(viewer, found)["marked_by"].tolist() == ["pat", "", ""]
