import random
import shutil
from datetime import datetime, timedelta

import pytest

from hospflow_core.access.erasure import erase
from hospflow_core.errors import HospFlowError
from hospflow_core.intake import drop, history, import_files
from hospflow_core.intake.changes import RowChange
from hospflow_core.intake.live import store_changes
from hospflow_core.workspace import Workspace, merges
from hospflow_core.workspace.manifest import Scope

STAYS = """stay_id,patient_id,admitted_at,discharged_at,unit,payer
S0,P1,2024-02-01 09:00,2024-02-03 12:00,East,Medicare
S1,P1,2024-03-01 09:00,,East,Medicare
S2,P2,2024-03-04 04:00,,West,Medicaid
"""
EVENTS = "stay_id,occurred_at,kind,name,value\nS1,2024-03-03 08:00,lab,Sodium,138\n"


def at(clock):
    return datetime.fromisoformat(f"2024-03-04 {clock}")


def change(table, clock, withdrawn="", create=True, **values):
    return RowChange(table, values, at(clock), withdrawn, create)


def admit(clock, stay="S3", patient="P3", **more):
    values = {"stay_id": stay, "patient_id": patient, "admitted_at": str(at(clock)), "unit": "East"}
    return change("stays", clock, **values | more)


@pytest.fixture(scope="module")
def last_night(hospital, tmp_path_factory):
    workspace, folder = hospital(), tmp_path_factory.mktemp("files")
    (folder / "stays.csv").write_text(STAYS)
    (folder / "events.csv").write_text(EVENTS)
    import_files(workspace, [folder])
    return workspace


@pytest.fixture
def ward(site, last_night):
    shutil.copytree(last_night.root, site.workspace.root, dirs_exist_ok=True)
    site.send = lambda *changes: store_changes(site.workspace, changes)
    return site


def in_bed(site):
    return [stay for (stay,) in site.rows("stays", "stay_id", "discharged_at IS NULL")]


def test_a_message_changes_only_its_columns_and_rewrites_no_history(ward):
    before = ward.workspace.manifest()["facts"]["stays"]
    stored = ward.send(
        change("stays", "11:05", stay_id="S1", discharged_at="2024-03-04 11:00"), admit("11:10")
    )
    assert stored.stays == {"S1", "S3"}
    assert ward.rows("stays", "stay_id, discharged_at, payer") == [
        ("S0", "2024-02-03 12:00:00", "Medicare"),
        ("S1", "2024-03-04 11:00:00", "Medicare"),
        ("S2", None, "Medicaid"),
        ("S3", None, None),
    ]
    assert ward.workspace.manifest()["facts"]["stays"][0] == before[0]
    assert ward.workspace.facts().moment == at("11:10")


@pytest.mark.parametrize("seed", range(2))
def test_any_order_any_batches_and_resends_leave_the_same_rows(ward, seed):
    changes = [
        admit("06:00"),
        change("stays", "07:00", create=False, stay_id="S3", unit="West", payer="Self"),
        change("stays", "08:00", create=False, stay_id="S3", discharged_at="2024-03-04 08:00"),
        change("stays", "08:30", create=False, stay_id="S3", discharged_at=None),
        change("stays", "09:00", create=False, stay_id="S3", payer="Medicare"),
        change("stays", "09:10", create=False, stay_id="S1", discharged_at="2024-03-04 09:00"),
        change("stays", "09:20", create=False, stay_id="S1", unit="North"),
        admit("06:30", "S4", "P4"),
        change("stays", "06:40", "cancelled", stay_id="S4"),
        change(
            "stays", "07:40", create=False, stay_id="an outpatient", patient_id="P5", admitted_at="2024-03-04"
        ),
    ]
    draw = random.Random(seed)
    changes += draw.sample(changes, 2)
    draw.shuffle(changes)
    for start in range(0, len(changes), 3):
        assert not ward.send(*changes[start : start + 3]).set_aside
    assert ward.rows("stays", "stay_id, discharged_at, unit, payer", "stay_id > 'S0'") == [
        ("S1", "2024-03-04 09:00:00", "North", "Medicare"),
        ("S2", None, "West", "Medicaid"),
        ("S3", None, "West", "Medicare"),
    ]


def test_a_bad_change_is_set_aside_alone_with_its_reason(ward):
    early = change("stays", "07:00", stay_id="S3", discharged_at="2024-03-01 07:00")
    anothers = admit("08:00", "S2", "P9")
    ahead = RowChange("stays", {"stay_id": "S1", "unit": "X"}, datetime.now() + timedelta(days=9))
    stored = ward.send(admit("06:00"), early, anothers, ahead)
    assert sorted(stored.set_aside, key=lambda one: one[0].at) == [
        (early, "discharged_at is before the admission"),
        (anothers, "stay_id already belongs to another patient"),
        (ahead, "its time is in the future"),
    ]
    assert in_bed(ward) == ["S1", "S2", "S3"]


def test_what_follows_from_a_patients_other_rows(ward):
    ward.send(admit("06:00", "S5", "P2", admitted_at="2024-03-04 06:00"))
    assert in_bed(ward) == ["S1", "S5"]
    assert (
        "S1" in ward.send(change("patients", "07:00", patient_id="P1", deceased_at="2024-03-04 06:50")).stays
    )
    assert ward.rows("stays", "discharged_at, disposition", "stay_id = 'S1'") == [
        ("2024-03-04 06:50:00", "died")
    ]
    ward.send(change("patients", "08:00", patient_id="P1", merged_into="P7"))
    assert ward.rows("stays", "patient_id", "stay_id < 'S2'") == [("P7",), ("P7",)]
    assert merges.survivors(ward.workspace) == {"P1": "P7"}
    ward.send(change("stays", "09:00", "cancelled", stay_id="S1"))
    assert ward.rows("events", "name") == []


def test_the_nights_export_yields_to_later_messages_and_corrects_earlier_ones(ward):
    ward.send(
        change("stays", "04:30", stay_id="S2", payer="Mistyped"),
        change("stays", "05:10", stay_id="S1", discharged_at="2024-03-04 05:10"),
        admit("05:20"),
    )
    night = STAYS.replace("East,Medicare\nS2", "East,Private\nS2") + "S6,P6,2024-03-04 05:00,,West,Self\n"
    ward.take("stays.csv", night)
    assert ward.rows("stays", "stay_id, discharged_at, payer", "stay_id > 'S0'") == [
        ("S1", "2024-03-04 05:10:00", "Private"),
        ("S2", None, "Medicaid"),
        ("S3", None, None),
        ("S6", None, "Self"),
    ]
    assert not any(part.get("live") for part in ward.workspace.manifest()["facts"]["stays"])
    ward.send(change("stays", "04:40", stay_id="S2", payer="Late"))
    assert ward.rows("stays", "payer", "stay_id = 'S2'") == [("Medicaid",)]


def test_an_export_with_other_ids_and_spellings_makes_no_doubles(ward):
    def event(clock, kind, name, value=None, **more):
        return change(
            "events",
            clock,
            stay_id="S1",
            occurred_at=str(at(clock)),
            kind=kind,
            name=name,
            value=value,
            **more,
        )

    ward.send(
        event("06:00:41", "lab", "K", "4.10"),
        event("06:00:41", "lab", "Only in the feed", "7"),
        event("07:00:10", "order", "discharge order", event_id="ORD1"),
    )
    ward.take(
        "events.csv",
        "event_id,stay_id,occurred_at,kind,name,value\n1,S1,2024-03-04 06:00,lab,Potassium,4.1\n"
        "2,S1,2024-03-04 07:00,order,Discharge Order,\n3,S2,2024-03-04 08:00,lab,K,4.1\n",
    )
    assert ward.rows("events", "name", "stay_id = 'S1'") == [
        ("Discharge Order",),
        ("Only in the feed",),
        ("Potassium",),
        ("Sodium",),
    ]


def test_an_exported_row_replaces_its_own_twin_and_no_other_on_any_night(ward):
    def vital(name):
        return change(
            "events", "06:00", stay_id="S1", occurred_at=str(at("06:00")), kind="vital", name=name, value="98"
        )

    def note(number, text):
        return change("notes", "06:00", note_id=number, stay_id="S1", written_at=str(at("06:00")), text=text)

    ward.send(vital("pulse"), vital("SpO2"), note("N1", "Slept well."), note("N2", "Needs a ride."))
    ward.write("events.csv", "stay_id,occurred_at,kind,name,value\nS1,2024-03-04 06:00,vital,Pulse,98\n")
    ward.write("notes.csv", "note_id,stay_id,written_at,text\n7,S1,2024-03-04 06:00,Slept well.\n")
    for _ in range(2):
        import_files(ward.workspace, [ward.folder / "events.csv", ward.folder / "notes.csv"])
        assert ward.rows("events", "name", "kind = 'vital'") == [("Pulse",), ("SpO2",)]
        assert ward.column("notes", "note_id") == ["7", "N2"]


def test_a_moved_visit_stays_one_visit_whatever_comes_late(site):
    def visit(clock, starts_at, status="booked"):
        return change(
            "appointments", clock, appointment_id="A", patient_id="P1", starts_at=starts_at, status=status
        )

    booked, moved = visit("08:00", "2024-03-09 10:00"), visit("09:00", "2024-03-04 10:00")
    for one in (moved, visit("11:00", "2024-03-04 10:00", "no_show"), booked):
        store_changes(site.workspace, [one])
    assert site.rows("appointments", "starts_at, status") == [("2024-03-04 10:00:00", "no_show")]


def test_midnight_folds_the_live_parts_and_loses_nothing(ward):
    ward.send(admit("11:00"), change("stays", "12:00", stay_id="S1", unit="North"))
    ward.send(RowChange("stays", {"stay_id": "S2", "unit": "South"}, datetime(2024, 3, 5, 0, 5)))
    assert [part["rows"] for part in ward.workspace.manifest()["facts"]["stays"]] == [4, 1]
    assert ward.column("stays", "stay_id || unit") == ["S0East", "S1North", "S2South", "S3East"]


def test_an_erased_patient_stays_erased(ward):
    ward.send(change("stays", "06:00", stay_id="S1", unit="North"))
    erase(ward.workspace, "P1", "tester")
    note = change("notes", "08:00", note_id="N", stay_id="S8", written_at="2024-03-04 08:00", text="Better.")
    ward.send(admit("07:00", "S8", "P1"), note)
    assert (in_bed(ward), ward.rows("notes", "text")) == (["S2"], [])


def test_undo_goes_back_in_the_journal(ward):
    store_changes(ward.workspace, [admit("06:00")], (0, 1))
    ward.take("stays.csv", STAYS + "S9,P9,2024-03-04 05:00,,West,Self\n")
    store_changes(ward.workspace, [admit("07:00", "S4", "P4")], (1, 2))
    history.undo_import(ward.workspace)
    store_changes(ward.workspace, [admit("08:00", "S5", "P5")], (2, 3))
    assert (in_bed(ward), ward.workspace.manifest()["journal_position"]) == (["S1", "S2", "S3"], 1)


def test_undo_is_refused_once_the_messages_since_may_have_expired(ward, monkeypatch):
    store_changes(ward.workspace, [admit("06:00")], (0, 1))
    later = ward.workspace.now() + timedelta(days=15)
    monkeypatch.setattr(Workspace, "_clock", lambda _: later)
    with pytest.raises(HospFlowError, match="kept for 14 days"):
        history.undo_import(ward.workspace)
    assert in_bed(ward) == ["S1", "S2", "S3"]


def test_the_feed_does_not_wait_for_training_and_neither_undoes_the_other(ward):
    with ward.workspace.change(Scope.MODELS) as training:
        training.manifest["trusted_inputs"] = ["extra_score"]
        ward.send(admit("06:00"))
    assert (in_bed(ward), ward.workspace.manifest()["trusted_inputs"]) == (
        ["S1", "S2", "S3"],
        ["extra_score"],
    )


def test_each_table_is_as_fresh_as_its_own_source(ward):
    ward.send(RowChange("stays", {"stay_id": "S2", "unit": "South"}, datetime(2024, 3, 5, 3)))
    facts = ward.workspace.facts()
    assert (facts.fresh_until("stays"), facts.fresh_until("events")) == (datetime(2024, 3, 5, 3), at("04:00"))


def test_a_watched_folder_takes_small_files_and_a_bad_one_holds_up_no_other(ward, tmp_path, monkeypatch):
    monkeypatch.setattr(drop, "LOOK_SECONDS", 0)
    (folder := tmp_path / "drop").mkdir()
    watched, header = drop.WatchedFolder(ward.workspace, folder), STAYS.partition("\n")[0]
    for name, content in {
        "stays 1050.csv": "stay_id,patient_id,admitted_at\nS7,P7,2024-03-04 10:50\n",
        "stays 1105.csv": f"{header}\nS1,P1,2024-03-01 09:00,2024-03-04 11:05,East,Medicare\n",
    }.items():
        (folder / name).write_text(content)
        watched.take_new_files()
        watched.take_new_files()
    assert list(history.held_back(ward.workspace)) == ["stays 1050.csv"]
    assert ward.workspace.facts().query("SELECT stay_id FROM stays WHERE discharged_at IS NULL")[
        "stay_id"
    ].tolist() == ["S2"]
