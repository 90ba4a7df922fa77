import random
import subprocess
import sys
from datetime import datetime, timedelta

import pandas as pd
import pytest

from hospflow_core.errors import HospFlowError
from hospflow_core.intake import import_files, import_frames, read_table, store, undo_import
from hospflow_core.workspace import Workspace
from hospflow_core.workspace.manifest import digest

STAYS = (
    "stay_id,patient_id,admitted_at,unit,extra_Local Score\n1,a,2024-03-04,North,3\n2,b,2024-03-05,South,4\n"
)
EVENTS = "stay_id,occurred_at,kind,name,value\n"


def test_importing_again_updates_by_key_and_keeps_the_columns_that_it_lacks(site):
    site.take("stays.csv", STAYS)
    later = "stay_id,patient_id,admitted_at,discharged_at\n"
    later += "1,a,2024-03-04,2024-03-08\n2,b,2024-03-05,\n3,c,2024-03-09,\n"
    summary = site.take("stays.csv", later).tables["stays"]
    assert (summary.added, summary.updated, summary.rows) == (1, 1, 3)
    assert site.rows("stays", "stay_id, discharged_at::DATE, unit, extra_local_score") == [
        ("1", "2024-03-08", "North", "3"),
        ("2", None, "South", "4"),
        ("3", None, None, None),
    ]
    assert not site.workspace.facts().has("stays", "payer")


def test_an_event_is_known_by_its_id_or_else_by_stay_time_kind_and_name(site):
    with_id = EVENTS.replace("value", "value,event_id")
    site.take(
        "events.csv", with_id + "1,2024-03-04,lab,Na,1,x\n1,2024-03-04,lab,Na,2,y\n1,2024-03-04,lab,K,3,\n"
    )
    site.take("events.csv", with_id + "1,2024-03-05,lab,Na,4,x\n1,2024-03-04,lab,K,5,\n")
    assert site.column("events", "value") == ["2", "4", "5"]


def test_an_export_that_gains_or_loses_its_event_ids_makes_no_duplicates(site):
    site.take("events.csv", EVENTS + "1,2024-03-04,lab,Na,1\n")
    site.take("events.csv", EVENTS.replace("value", "value,event_id") + "1,2024-03-04,lab,Na,2,x\n")
    assert site.rows("events", "value, event_id") == [("2", "x")]
    site.take("events.csv", EVENTS + "1,2024-03-04,lab,Na,3\n")
    assert site.column("events", "value") == ["3"]


def test_one_bad_file_stops_the_whole_import(site):
    site.write("stays.csv", STAYS)
    site.write("events.csv", "stay_id,kind\n1,lab\n")
    with pytest.raises(HospFlowError, match=r"events\.csv: it has no column occurred_at, name"):
        import_files(site.workspace, [site.folder])
    assert site.workspace.manifest()["facts"] == {}


def test_a_folders_other_files_are_skipped_and_listed(site):
    for name, content in {
        "2024 Stays.csv": STAYS,
        "README.txt": "",
        "rota.csv": "date,nurse,shift\n2024-03-04,A,1\n",
    }.items():
        site.write(name, content)
    report = import_files(site.workspace, [site.folder])
    assert (list(report.tables), sorted(report.skipped)) == (["stays"], ["README.txt", "rota.csv"])
    assert "appointments" in report.unlocks and "stays" not in report.unlocks


def test_a_snapshot_replaces_only_the_open_rows(site):
    site.take("stays.csv", STAYS)
    header = "planned_id,planned_for,stay_id\n"
    site.take("planned_admissions.csv", header + "came,2024-03-04,1\ngone,2024-03-20,\nstill,2024-03-21,\n")
    site.take("planned_admissions.csv", header + "still,2024-03-21,\n")
    assert site.column("planned_admissions", "planned_id") == ["came", "still"]
    site.take("slots.csv", "slot_id,starts_at,clinic\n1,2024-03-20 09:00,Eye\n")
    assert site.take("slots.csv", "slot_id,starts_at,clinic\n").tables["slots"].removed == 1


def test_a_top_up_rewrites_only_recent_parts_whatever_the_order_of_the_first_file(site, monkeypatch):
    monkeypatch.setitem(store.PART_ROWS, "events", 4096)
    times = [datetime(2024, 1, 1) + timedelta(minutes=n) for n in range(20_000)]
    rows = [f"1,{time},lab,Na,1\n" for time in times]
    site.take("events.csv", EVENTS + "".join(random.Random(1).sample(rows, len(rows))))
    before = site.workspace.manifest()["facts"]["events"]
    report = site.take("events.csv", f"{EVENTS}1,{times[-1]},lab,Na,2\n1,{times[-1]},lab,K,2\n")
    after = site.workspace.manifest()["facts"]["events"]
    assert len(before) == 5 and after[:4] == before[:4]
    assert (report.tables["events"].rows, len(site.rows("events", "name"))) == (20_001, 20_001)


def test_a_local_input_that_only_one_part_has_is_updated_in_another(site, monkeypatch):
    monkeypatch.setattr(store, "USUAL_PART_ROWS", 8)
    old = [f"{n},{n},2024-03-04" for n in range(8)]
    site.take("stays.csv", "\n".join(["stay_id,patient_id,admitted_at", *old]))
    header, new = "stay_id,patient_id,admitted_at,extra_score\n", "8,8,2024-03-05,high\n"
    site.take("stays.csv", header + new)
    site.take("stays.csv", f"{header}{old[0]},low\n{new}")
    assert site.rows("stays", "stay_id, extra_score", "extra_score NOTNULL") == [("0", "low"), ("8", "high")]


def test_the_exports_moment_goes_back_when_its_last_admission_is_withdrawn(site):
    header = "stay_id,patient_id,admitted_at,deleted\n"
    site.take("stays.csv", f"{header}1,a,2024-03-01 09:00,\n2,b,2024-03-09 09:00,\n")
    assert site.take("stays.csv", f"{header}2,b,2024-03-09 09:00,yes\n").exported == "2024-03-01T09:00:00"


def test_undo_restores_rows_and_the_exports_moment(site):
    site.take("stays.csv", STAYS)
    site.take("stays.csv", STAYS.replace("North", "Wrong") + "3,c,2024-03-09,East,\n")
    undo_import(site.workspace)
    assert site.column("stays", "unit") == ["North", "South"]
    assert site.workspace.manifest()["exported"] == "2024-03-06T00:00:00"
    undo_import(site.workspace)
    with pytest.raises(HospFlowError, match="no import to undo"):
        undo_import(site.workspace)


def test_frames_pass_the_same_checks(site):
    frame = pd.DataFrame(
        {"stay_id": [1.0, 2.0, None], "system": ["ICD-10-CM", "snomed", "icd9"], "code": ["I50", 42, "428"]}
    )
    assert import_frames(site.workspace, {"codes": frame}).rows_set_aside == 1
    assert site.rows("codes", "stay_id, system, code") == [("1", "icd10", "I50"), ("2", "snomed", "42")]


def test_a_frames_times_keep_their_own_clock(site):
    moved = pd.to_datetime(["2024-03-04 10:00"]).tz_localize("America/New_York")
    import_frames(site.workspace, {"moves": pd.DataFrame({"stay_id": 1, "moved_at": moved, "unit": "North"})})
    assert site.column("moves", "moved_at") == ["2024-03-04 10:00:00"]


def test_a_declined_answer_is_kept_as_such(site):
    site.take("patients.csv", "patient_id,rural\n1,Declined\n2,yes\n")
    assert site.rows("patients", "patient_id, rural, rural_missing") == [
        ("1", None, "declined"),
        ("2", "true", None),
    ]


def test_read_table_keeps_the_order_stores_nothing_and_refuses_a_bad_row(site):
    rows = read_table(site.workspace, site.write("new.csv", "abstract_id,sex\nb,F\na,M\n"), "abstracts")
    assert rows[["abstract_id", "sex"]].to_numpy().tolist() == [["b", "female"], ["a", "male"]]
    assert rows["nights"].isna().all() and site.workspace.manifest()["facts"] == {}
    with pytest.raises(HospFlowError, match="row 3, nights is not a number"):
        read_table(site.workspace, site.write("new.csv", "abstract_id,nights\na,1\nb,long\n"), "abstracts")


def test_an_erased_patient_does_not_come_back(site):
    with site.workspace.change() as change:
        change.manifest["erased"] = {"patient_id": [digest("a")]}
    site.write("events.csv", EVENTS + "1,2024-03-04,lab,Na,1\n1,never,lab,K,1\n2,2024-03-05,lab,Na,2\n")
    site.write("stays.csv", STAYS)
    report = import_files(site.workspace, [site.folder])
    assert site.column("stays", "stay_id") == site.column("events", "stay_id") == ["2"]
    assert report.set_aside_file is None


def test_the_demo_refuses_real_data(site, tmp_path):
    with pytest.raises(HospFlowError, match="is the demo"):
        import_files(Workspace.create(tmp_path / "demo", demo=True), [site.write("stays.csv", STAYS)])


def test_the_command_imports_a_plain_file_without_the_slow_libraries(site):
    code = (
        "import atexit, sys; from hospflow_core.cli import main; "
        "atexit.register(lambda: print({'pandas', 'numpy'} & set(sys.modules))); main()"
    )
    arguments = ["import", site.write("stays.csv", STAYS), "--workspace", site.workspace.root]
    shown = subprocess.run(
        [sys.executable, "-c", code, *arguments], capture_output=True, text=True, check=True
    )
    assert "stays.csv as stays: 2 rows read, 2 kept" in shown.stdout
    assert shown.stdout.endswith("set()\n")
