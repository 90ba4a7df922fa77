import dataclasses

import pandas as pd
import pytest

from hospflow_core.errors import HospFlowError, NotAllowedError
from hospflow_core.readmission import work, worklist
from hospflow_core.readmission.headline import headline
from hospflow_core.readmission.paste import MOST_CHARACTERS, score_note
from hospflow_core.readmission.patient import chart
from hospflow_core.readmission.second_opinion import second_opinion
from hospflow_core.workspace.roles import Role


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


def test_a_finished_patient_gives_up_their_place_the_next_day(viewer, monkeypatch):
    today = worklist.today(viewer)
    monkeypatch.setattr(type(viewer.workspace), "_clock", lambda _: today.replace(hour=11))
    for action in work.ACTIONS:
        work.record_action(viewer, "late note", action, done=True)
    assert listed(viewer).loc["late note", "need_work"]
    with viewer.workspace.change() as change:
        change.manifest["publications"]["readmission"][-1]["as_of"] = today.replace(day=3).isoformat()
    assert not listed(viewer).loc["late note", "need_work"]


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
    (sentence, weight), *_ = second_opinion(viewer, [text], leaving=True)
    assert sentence == "PLAN: Has fluid overload"
    assert weight == pytest.approx(score_note(viewer, text).phrases[0]["share"], rel=0.1)
