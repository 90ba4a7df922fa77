import io
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import date, datetime

import pandas as pd
import pytest
import sqlalchemy as sa

from hospflow_core.access import audit, patients
from hospflow_core.access.erasure import erase
from hospflow_core.errors import HospFlowError, NotAllowedError
from hospflow_core.intake import import_frames
from hospflow_core.workspace import work
from hospflow_core.workspace.roles import Role
from tests.access import rows

PEOPLE = [{"patient_id": "p1", "record_number": "00417"}, {"patient_id": "p2", "record_number": "K-52"}]


def about(viewer, typed):
    lines = audit.search(viewer, audit.Search(audit.identify(viewer, typed)), 10)
    return list(zip(lines["user"], lines["action"], lines["patient_id"], lines["patients"], strict=True))


def test_the_database_refuses_to_change_the_log(workspace):
    rows.fill(workspace, "kept")
    before = rows.everything(workspace)
    for name in work.AUDIT_TABLES:
        for statement in (
            f"UPDATE {name} SET patient_id = 'other'",
            f"DELETE FROM {name}",
            f"TRUNCATE {name}",
        ):
            with (
                pytest.raises((sa.exc.DBAPIError, HospFlowError)),
                work.engine(workspace).begin() as connection,
            ):
                connection.exec_driver_sql(statement)
    assert rows.everything(workspace) == before


def test_the_log_is_searched_by_patient_user_action_and_local_day(workspace, viewer_of, monkeypatch):
    monkeypatch.setenv("HOSPFLOW_SITE_TIME_ZONE", "America/New_York")
    monkeypatch.setattr(work.audit, "utc_now", lambda: datetime(2026, 2, 11, 3, 0))
    viewer_of(workspace, user="ann").audit("print", "sheet", ["p1", "p2", "p1", None])
    viewer_of(workspace, user="bo").audit("view", "huddle", ["p2"])
    viewer_of(workspace, user="cy").audit("export", "totals.csv")
    analyst = viewer_of(workspace, Role.ANALYST)

    def found(**wanted):
        lines = audit.search(analyst, audit.Search(**wanted), 10)
        return list(zip(lines["user"], lines["patients"], strict=True))

    def exported(**wanted):
        return audit.as_csv(analyst, audit.Search(**wanted)).decode("utf-8-sig").splitlines()

    assert about(analyst, "p2") == [("bo", "view", "p2", 1), ("ann", "print", "p2", 2)]
    assert found(user="ann") == found(action="print") == [("ann", 2)]
    assert found(first=date(2026, 2, 10), last=date(2026, 2, 10)) == [("cy", 0), ("bo", 1), ("ann", 2)]
    assert found(first=date(2026, 2, 11)) == found(last=date(2026, 2, 9)) == []
    assert audit.seen(analyst, "user") == ["ann", "bo", "cy"]
    assert exported(patients={"p1"}) == [
        "at,user,action,patient_id,detail",
        "2026-02-10 22:00:00,ann,print,p1,sheet",
    ]
    assert sorted(line.split(",", 1)[1] for line in exported()[1:]) == [
        "ann,print,p1,sheet",
        "ann,print,p2,sheet",
        "bo,view,p2,huddle",
        "cy,export,,totals.csv",
    ]
    for refused in (lambda v: audit.search(v, audit.Search(), 10), lambda v: audit.identify(v, "p1")):
        with pytest.raises(NotAllowedError):
            refused(viewer_of(workspace, Role.CASE_MANAGER))


def test_a_list_shown_to_twelve_people_at_once_is_stored_once(workspace, viewer_of):
    ward, together = [f"p{number}" for number in range(40)], threading.Barrier(12)

    def look(person):
        together.wait()
        viewer_of(workspace, user=f"nurse-{person}").audit("list", "Huddle", ward[person:] + ward[:person])

    with ThreadPoolExecutor(12) as people:
        list(people.map(look, range(12)))
    stored = rows.everything(workspace)
    assert (len(stored["audit_log"]), len(stored["audit_lists"])) == (12, 40)
    assert len(audit.search(viewer_of(workspace), audit.Search({"p39"}), 100)) == 12


def test_a_record_number_finds_the_patient_even_after_erasure(workspace, viewer_of):
    import_frames(workspace, {"patients": pd.DataFrame(PEOPLE)})
    viewer = viewer_of(workspace)
    viewer.audit("list", "Calls", ["p1", "p2"])
    assert about(viewer, "k-52") == [("pat", "list", "p2", 2)]
    assert about(viewer, "417") == [("pat", "list", "p1", 2)]
    erase(workspace, "p1", "it")
    assert (
        about(viewer, "00417") == about(viewer, "p1") == [("it", "erase", "p1", 1), ("pat", "list", "p1", 2)]
    )
    assert "00417" not in str(rows.everything(workspace))


def test_merged_patients_lines_are_found_by_either_id_or_number_even_after_erasure(hospital, viewer_of):
    viewer = viewer_of(hospital(patients=PEOPLE))
    viewer.audit("view", "huddle", ["p1"])
    viewer.audit("view", "huddle", ["p2"])
    import_frames(viewer.workspace, {"patients": pd.DataFrame([PEOPLE[0] | {"merged_into": "p2"}])})

    def viewed():
        return [
            [patient for _, action, patient, _ in about(viewer, typed) if action == "view"]
            for typed in ("p1", "p2", "00417", "K-52")
        ]

    assert viewed() == [["p2", "p1"]] * 4
    erase(viewer.workspace, "p2", "it")
    assert viewed() == [["p2", "p1"]] * 4


def test_an_unknown_id_differs_from_a_patient_whom_nobody_saw(hospital, viewer_of):
    viewer = viewer_of(hospital(patients=PEOPLE))
    viewer.audit("search", "audit log", ["p9"])  # format 1 logged whatever was typed
    assert audit.identify(viewer, "p2") == {"p2"} and about(viewer, "p2") == []
    assert audit.identify(viewer, "p9") == audit.identify(viewer, "0") == set()


def test_a_csv_is_about_everyone_to_whom_its_ids_lead(hospital):
    workspace = hospital(
        patients=PEOPLE,
        stays=[{"stay_id": "s3", "patient_id": "p3", "admitted_at": "2026-02-01 10:00"}],
        appointments=[
            {
                "appointment_id": "a4",
                "patient_id": "p4",
                "starts_at": "2026-02-01 09:00",
                "status": "attended",
            },
            {
                "appointment_id": "a5",
                "patient_id": "p5",
                "starts_at": "2026-02-01 09:30",
                "status": "attended",
            },
        ],
    )
    content = b"""\xef\xbb\xbfpatient_id,stay_id,appointment_id,record_number,reason
007,,,,no date
'=7,,,,no date
NA,,,,no date
,s3,,,no time
,, a4 ,,"two
lines"
,,,K-52,no id
,s-unknown,,,no such stay
"""
    assert patients.in_csv(workspace, content) == {"007", "=7", "NA", "p3", "p4", "p2"}
    assert patients.in_csv(workspace, b"unit,beds\r\nWest,3\r\n") == set()
    assert patients.in_rows(workspace, pd.read_csv(io.StringIO("stay_id\ns3"))) == {"p3"}
