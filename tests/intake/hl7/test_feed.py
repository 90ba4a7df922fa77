"""Messages through the journal into the stored tables."""

import gzip
import random
import time
import zipfile
from contextlib import closing

import pandas as pd
import pytest

from hospflow_core.access.backup import back_up
from hospflow_core.access.erasure import erase
from hospflow_core.access.restore import restore
from hospflow_core.errors import HospFlowError
from hospflow_core.intake import import_files, import_frames, undo_import, uploads
from hospflow_core.intake.drop import WatchedFolder
from hospflow_core.intake.hl7 import monitoring
from hospflow_core.intake.hl7.dialect import Dialect
from hospflow_core.intake.hl7.inbox import Inbox
from hospflow_core.intake.hl7.receiving import Receiver
from hospflow_core.intake.profiles import Profile
from hospflow_core.live import Follower
from hospflow_core.workspace import feed
from hospflow_core.workspace.journal import DAY, FILE, Journal
from tests.hl7_feed import message, segment, take_messages


def rows(workspace, sql):
    return [tuple(row) for row in workspace.facts().query(sql).astype(object).fillna("").to_numpy()]


def journal(workspace, sql):
    with Journal.if_any(workspace) as opened:
        return opened.query(sql)


def admission(patient="P1", stay="V1", **others):
    pv1 = {3: "4W^^1", 44: "202603020800"}
    return message("ADT^A01", "202603020800", patient=patient, stay=stay, pv1=pv1, **others)


def a_stay(number):
    def said(kind, at, *segments, place="", **pv1):
        fields = {3: place, 44: "202603020800"} | {int(name[1:]): value for name, value in pv1.items()}
        return message(kind, f"2026030{at}", *segments, patient=f"P{number}", stay=f"V{number}", pv1=fields)

    return [
        said("ORU^R01", "20700", "OBR|1", "OBX|1|NM|^Lactate||3.1", f2="E"),
        said("ADT^A01", "20800", place="ED"),
        said("ADT^A02", "21400", place="4W^^1"),
        said("ADT^A02", "30900", place="5E^^2"),
        said("ADT^A12", "30910", place="4W^^1"),
        said("ADT^A02", "31000", place="ICU^^3"),
        said("ADT^A08", "31100", place="ICU^^3", f10="MED"),
        said("ORM^O01", "40900", f"ORC|NW|O{number}", "OBR|1|||^Discharge patient"),
        said("ORM^O01", "41000", f"ORC|CA|O{number}"),
        said("ADT^A03", "41200", place="ICU^^3", f45="202603041200", f36="01"),
        said("ADT^A13", "41230", place="ICU^^3"),
    ]


def test_any_order_of_messages_leaves_the_same_tables(hospital):
    workspace, shuffler = hospital(), random.Random(7)
    stays = [a_stay(number) for number in range(12)]
    stays[1].reverse()
    for messages in stays[2:]:
        shuffler.shuffle(messages)
    for start in range(0, 11, 3):
        take_messages(workspace, [one for messages in stays for one in messages[start : start + 3]])

    def at(time):
        return pd.Timestamp(f"2026-03-0{time}")

    for table, expected in {
        "admitted_at, discharged_at, unit, service FROM stays": [(at("2 08:00"), "", "ICU", "MED")],
        "moved_at, unit FROM moves": [(at("2 14:00"), "4W"), (at("3 10:00"), "ICU")],
        "requested_at, placed_at FROM bed_requests": [(at("2 08:00"), at("2 14:00"))],
        "occurred_at, ended_at FROM events": [(at("2 07:00"), ""), (at("4 09:00"), at("4 10:00"))],
    }.items():
        found = rows(workspace, f"SELECT stay_id, {table} ORDER BY 2")
        by_stay = {number: [row[1:] for row in found if row[0] == f"V{number}"] for number in range(12)}
        assert by_stay == dict.fromkeys(range(12), expected), table


def test_a_resend_does_no_harm_even_with_a_new_time(hospital):
    workspace, placed = hospital(), message("ORM^O01", "202603020900", "ORC|NW|1", "OBR|1|||^Echo")
    again = placed.replace(b"202603020900", b"202603021100")
    replies = take_messages(
        workspace, [admission(), placed, again, again.replace(b"Echo", b"MRI").replace(b"NW|1", b"NW|2")]
    )
    assert all(b"\rMSA|AA|C" in reply for reply in replies)
    assert rows(workspace, "SELECT name, hour(occurred_at) FROM events ORDER BY 2") == [
        ("Echo", 9),
        ("MRI", 11),
    ]


def test_a_late_result_does_not_double_the_exports_and_an_exported_order_can_be_cancelled(hospital):
    stay = {"stay_id": "V1", "patient_id": "P1", "admitted_at": "2026-03-02 08:00", "unit": "4W"}
    events = [
        {
            "stay_id": "V1",
            "occurred_at": f"2026-03-03 {clock}",
            "kind": kind,
            "name": name,
            "value": value,
            "event_id": name,
        }
        for clock, kind, name, value in [
            ("06:00", "lab", "POTASSIUM", "4.10"),
            ("07:00", "order", "discharge order", None),
        ]
    ]
    workspace = hospital(stays=[stay], events=events)
    late = message("ORU^R01", "20260303060030", "OBR|1", "OBX|1|NM|^K||4.1", "OBX|2|NM|^Na||139")
    take_messages(workspace, [late, message("ORM^O01", "202603030900", "ORC|DC|555", "OBR|1|||DISCH")])
    assert rows(workspace, "SELECT name, ended_at NOTNULL FROM events ORDER BY 1") == [
        ("Na", False),
        ("POTASSIUM", False),
        ("discharge order", True),
    ]


def test_a_late_result_is_kept_beside_an_exported_one_of_equal_value(hospital):
    stay = {"stay_id": "V1", "patient_id": "P1", "admitted_at": "2026-03-02 08:00"}
    sodium = {"stay_id": "V1", "occurred_at": "2026-03-03 06:00", "kind": "lab", "name": "NA", "value": "140"}
    workspace = hospital(stays=[stay], events=[sodium])
    late = message("ORU^R01", "202603030600", "OBR|1", "OBX|1|NM|^Na||140", "OBX|2|NM|^Glucose||140")
    take_messages(workspace, [late])
    assert rows(workspace, "SELECT name FROM events ORDER BY 1") == [("Glucose",), ("NA",)]


def test_stored_stays_follow_their_patients_through_a_merge_and_a_move_of_several(hospital):
    stays = [
        {"stay_id": f"V{n}", "patient_id": "P1", "admitted_at": f"2026-03-0{n}", "discharged_at": left}
        for n, left in ((1, "2026-03-02"), (3, None))
    ]
    workspace = hospital(stays=stays, patients=[{"patient_id": "P0", "merged_into": "P2"}])
    moved = message("ADT^A45", "202603040800", "MRG|||||V1", "MRG|||||V3", patient="P2", stay="")
    take_messages(workspace, [moved])
    take_messages(workspace, [message("ORU^R01", "202603040900", "OBX|1|NM|^K||4", patient="P0", stay="V3")])
    assert rows(workspace, "SELECT patient_id FROM stays") == [("P2",), ("P2",)]
    assert rows(workspace, "SELECT stay_id FROM events") == [("V3",)]


def test_a_drop_folder_that_is_gone_holds_up_no_message(hospital, tmp_path):
    workspace = hospital()
    with closing(Journal(workspace)) as opened:
        dialect, folder = Dialect.of(workspace), WatchedFolder(workspace, tmp_path)
        Receiver(opened, dialect).take(admission())
        tmp_path.rmdir()
        folder.looked = float("-inf")
        Follower(workspace, Inbox(opened, dialect), folder).step()
    assert rows(workspace, "SELECT stay_id FROM stays") == [("V1",)]


def test_an_exported_request_with_no_stay_is_closed_by_its_id_or_its_patient(hospital):
    asked = {"requested_at": "2026-03-02 04:00", "source": "emergency"}
    whose = {"R1": "P1", "R2": None, "R3": "P3"}
    workspace = hospital(
        bed_requests=[asked | {"request_id": one, "patient_id": whose[one]} for one in whose]
    )
    take_messages(
        workspace, [admission(), message("ADT^A27", "202603020900", patient="P2", stay="", pv1={50: "R2"})]
    )
    assert rows(
        workspace,
        "SELECT stay_id, placed_at NOTNULL, cancelled_at NOTNULL FROM bed_requests ORDER BY request_id",
    ) == [
        ("V1", True, False),
        ("", False, True),
        ("", False, False),
    ]


@pytest.fixture(scope="module")
def troubled(hospital):
    workspace = hospital()
    replies = take_messages(
        workspace,
        [
            admission(),
            admission("P2", ""),
            admission("P3", "V3").replace(b"ADT^A01", b"DFT^P03"),
            admission("P4", "V4").replace(b"2.5.1", b"2.1"),
            b"Dear P5, this is no message",
            message("ADT^A03", "202603021000", pv1={45: "202602010000"}),
            message("ADT^A04", "202603021000", patient="P6", stay="V6", pv1={2: "E"}),
        ],
    )
    return workspace, replies


def test_each_message_is_answered_and_the_analyst_sees_why(troubled, viewer_of):
    workspace, replies = troubled
    assert [reply.split(b"\r")[1][4:6] for reply in replies] == [
        b"AA",
        b"AE",
        b"AR",
        b"AR",
        b"AR",
        b"AA",
        b"AA",
    ]
    assert b"PV1-19.1, the stay_id, is empty" in replies[1]
    problems = monitoring.problems(viewer_of(workspace))
    assert sorted(problems["outcome"]) == ["left out", *["refused"] * 4, "set aside"]
    assert "stays: discharged_at is before the admission" in list(problems["reason"])
    assert b"Dear P5" in monitoring.messages_with(viewer_of(workspace), "refused")
    with pytest.raises(HospFlowError):
        monitoring.problems(viewer_of(workspace, "scheduler"))


def test_a_quiet_feed_is_flagged(troubled, hospital, monkeypatch):
    workspace, now = troubled[0], time.time()
    assert feed.feed_status(hospital()) is None
    assert feed.feed_status(workspace).warning == ""
    monkeypatch.setattr(time, "time", lambda: now + 31 * 60)
    assert feed.feed_status(workspace).warning.startswith("The live feed has been quiet since")


def test_old_messages_expire_unless_they_are_still_to_be_stored(hospital, monkeypatch):
    workspace, now = hospital(), time.time()
    take_messages(workspace, [admission(), admission("P2", "V2")])
    with workspace.change() as change:
        change.manifest["journal_position"] = 1
    for days, left in [(13, [(1,), (2,)]), (15, [(2,)])]:
        monkeypatch.setattr(time, "time", lambda days=days: now + days * DAY)
        feed.expire_messages(workspace)
        assert journal(workspace, "SELECT number FROM messages ORDER BY 1") == left
    assert feed.feed_status(workspace).is_behind


def test_erasure_and_backup_cover_the_journal(hospital, tmp_path):
    workspace, theirs = hospital(), admission("ZQ77421", "V7")
    take_messages(workspace, [admission(), theirs, b"PID|||ZQ77421|garbled"])
    assert erase(workspace, "ZQ77421", "pat")["feed"] == 2
    later = [message("ADT^A01", "202603050800", patient="ZQ77421", stay="V8"), admission("ZQ77421", "")]
    assert b"MSA|AA" in take_messages(workspace, later)[0]
    assert not any(b"ZQ77421" in file.read_bytes() for file in (workspace.root / "feed").iterdir())
    with Journal.if_any(workspace):  # as a running listener has it, with its log beside it
        backup = back_up(workspace, tmp_path / "backups", "pat")
    assert [name for name in zipfile.ZipFile(backup).namelist() if "journal" in name] == [FILE]
    restored = restore(backup, tmp_path / "restored", "pat")
    take_messages(restored, [admission("P2", "V2")])
    assert journal(restored, "SELECT patient_id FROM patients ORDER BY 1") == [("P1",), ("P2",)]
    assert rows(restored, "SELECT stay_id FROM stays ORDER BY 1") == [("V1",), ("V2",)]


def test_a_damaged_journal_is_flagged_and_stops_no_backup(hospital, tmp_path):
    workspace = hospital()
    take_messages(workspace, [])
    (workspace.root / FILE).write_bytes(b"damaged" * 1000)
    assert feed.feed_status(workspace).warning == "The live feed's journal cannot be read."
    assert FILE not in zipfile.ZipFile(back_up(workspace, tmp_path, "pat")).namelist()
    with pytest.raises(HospFlowError, match="move feed/ aside"):
        take_messages(workspace, [])


def test_messages_are_stored_again_after_an_undo_and_after_a_lost_journal(hospital):
    workspace = hospital(beds=[{"unit": "4W", "staffed_beds": 9}])
    import_frames(workspace, {"beds": pd.DataFrame([{"unit": "5E", "staffed_beds": 9}])})
    take_messages(workspace, [admission()])
    undo_import(workspace)
    take_messages(workspace, [])
    (workspace.root / FILE).unlink()
    take_messages(workspace, [admission("P2", "V2")])
    assert rows(workspace, "SELECT stay_id FROM stays ORDER BY 1") == [("V1",), ("V2",)]


TWO = [
    message("ADT^A02", "202603031000", pv1={3: "ICU"}),
    admission(pid={5: "Müller"}, charset="UNICODE UTF-8"),
]
BATCH = b"FHS|^~\\&\rBHS|^~\\&\r" + b"".join(TWO) + b"BTS|2\rFTS|1\r"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("day.hl7", BATCH.replace(b"\r", b"\r\n")),
        ("day.txt", b"\n".join(TWO).replace(b"\r", b"\n")),
        ("day.HL7", b"".join(b"\x0b" + one + b"\x1c\r" for one in TWO)),
        ("day.hl7", BATCH.decode().encode("utf-16")),
        ("day.hl7.gz", gzip.compress(BATCH)),
    ],
    ids=["batch", "lines", "frames", "utf-16", "gzip"],
)
def test_a_file_is_read_however_it_was_saved(hospital, viewer_of, name, content):
    viewer = viewer_of(hospital())
    folder = uploads.keep(viewer, [(name, content)])
    [sheet] = uploads.inspect(viewer, folder, Profile())
    [(report, _)] = uploads.preview(viewer, [sheet.path], Profile())
    assert (sheet.needs_no_mapping, report.read, report.kept) == (True, 2, 2)


def test_a_file_is_imported_with_others_reported_and_undone(hospital, tmp_path):
    workspace = hospital()
    (tmp_path / "stays.csv").write_text("stay_id,patient_id,admitted_at\nV2,P2,2026-03-01 09:00\n")
    charted = message(
        "ORU^R01", "202603020900", "OBR|1", segment("OBX", {3: "K", 5: "4"}), patient="P2", stay=""
    )
    (tmp_path / "day.hl7").write_bytes(BATCH + admission("P3", "") + charted)
    report = import_files(workspace, [tmp_path])
    assert "1 set aside: PV1-19.1, the stay_id, is empty (first in message 3)" in str(report)
    assert rows(workspace, "SELECT name, unit FROM stays JOIN patients USING (patient_id)") == [
        ("Müller", "ICU")
    ]
    assert (rows(workspace, "SELECT stay_id FROM events"), report.tables["stays"].added) == ([("V2",)], 2)
    undo_import(workspace)
    assert rows(workspace, "FROM stays") == []
    import_files(workspace, [tmp_path / "day.hl7"])
    assert rows(workspace, "SELECT stay_id FROM stays") == [("V1",)]
    (tmp_path / "day.hl7").write_bytes(BATCH[:-30])
    with pytest.raises(HospFlowError, match="cut short"):
        import_files(workspace, [tmp_path])
