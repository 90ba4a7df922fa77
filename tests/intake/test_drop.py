import re
import shlex
import shutil
from datetime import date, timedelta

import pytest
from typer.testing import CliRunner

from hospflow_core.cli import app
from hospflow_core.intake import import_files, take_drop_folder, undo_import
from hospflow_core.intake.history import can_accept, held_back
from hospflow_core.intake.profiles import profile_from
from hospflow_core.intake.saving import save_profile
from hospflow_core.workspace import Workspace
from tests.hl7_feed import message

HEADER = "stay_id,patient_id,admitted_at,discharged_at\n"


def stays(days, each_day=10):
    admitted = [(f"{day}-{n}", date(2024, 1, 1) + timedelta(day)) for day in days for n in range(each_day)]
    return HEADER + "".join(f"{stay},{stay},{day},{day}\n" for stay, day in admitted)


@pytest.fixture(scope="module")
def last_night(tmp_path_factory):
    folder, workspace = (
        tmp_path_factory.mktemp("files"),
        Workspace.create(tmp_path_factory.mktemp("workspace")),
    )
    (folder / "stays.csv").write_text(stays(range(100)))
    assert take_drop_folder(workspace, folder).tables["stays"].added == 1000
    return workspace


@pytest.fixture
def running(site, last_night):
    """A site that took in 100 days last night."""
    shutil.copytree(last_night.root, site.workspace.root, dirs_exist_ok=True)
    return site


@pytest.mark.parametrize(
    ("tonight", "reason"),
    [
        (stays(range(101))[:-20], "cut short"),
        (stays(range(101))[:-11], "cut short"),
        (stays(range(20)), "its last date is 2024-01-20, and last night's was 2024-04-09"),
        (stays(range(101), each_day=2), "202 rows"),
        (stays(range(101)).replace("2024-02", "2024-22"), "290 of its 1,010 rows cannot be used"),
    ],
    ids=["mid-row", "last cell", "first rows only", "thinned", "mostly bad"],
)
def test_a_bad_nights_file_holds_back_all_of_them(running, tonight, reason):
    before = running.workspace.manifest()
    running.write("stays.csv", tonight)
    running.write("beds.csv", "unit,staffed_beds\nNorth,20\n")
    report = take_drop_folder(running.workspace, running.folder)
    assert reason in report.held_back["stays.csv"]
    assert running.workspace.manifest() == before
    assert held_back(running.workspace) == report.held_back


def test_a_top_up_of_the_last_days_goes_in_once_and_stays_undone(running):
    running.write("stays-0411.csv", stays([99, 100]))
    assert take_drop_folder(running.workspace, running.folder).tables["stays"].added == 10
    undo_import(running.workspace)
    assert take_drop_folder(running.workspace, running.folder).files == []


def test_importing_a_held_back_file_by_hand_releases_the_folder(running):
    small = running.write("stays.csv", stays(range(20)))
    import_files(running.workspace, [small])
    assert not take_drop_folder(running.workspace, running.folder).held_back


def drop(site, content, name="stays.csv"):
    site.write(name, content)
    return take_drop_folder(site.workspace, site.folder).held_back


def test_a_lost_column_is_held_back_and_the_advice_works_as_typed(running):
    running.write("stays.csv", stays(range(101)).replace("discharged_at", "left_at"))
    report = take_drop_folder(running.workspace, running.folder)
    assert report.held_back == {"stays.csv": "it has no column discharged_at, which it had last time."}
    assert can_accept(running.workspace)
    command = shlex.split(str(report).split("`")[1])
    assert CliRunner().invoke(app, command[1:]).exit_code == 0
    assert not held_back(running.workspace) and len(running.column("stays", "stay_id")) == 1010


def test_a_lost_time_of_day_is_held_back(site):
    columns = {"stay_id": "No", "patient_id": "No", "admitted_at": {"from": "Day", "clock": "Hour"}}
    save_profile(site.workspace, "adt", profile_from({"files": [{"table": "stays", "columns": columns}]}))
    drop(site, "No,Day,Hour\n1,2024-03-04,10:00\n")
    assert "no column Hour" in drop(site, "No,Day,Time\n2,2024-03-05,10:00\n")["stays.csv"]


def test_a_file_cut_between_rows_is_held_back_until_it_is_removed(running):
    assert "its last date is 2024-04-04" in drop(running, stays(range(95)))["stays.csv"]
    (running.folder / "stays.csv").unlink()
    assert not held_back(running.workspace)


def test_small_and_empty_lists_of_changes_go_in(running):
    long_stay = "0-0,0-0,2024-01-01,2024-04-10\n"
    assert not drop(running, stays([100], each_day=2) + long_stay)
    assert not drop(running, HEADER)
    assert not drop(running, HEADER + "1-0,1-0,2024-01-02,2024-04-11\n")


def test_an_empty_file_after_full_extracts_is_held_back(running):
    drop(running, stays(range(101)))
    assert "it has 0 rows" in drop(running, HEADER)["stays.csv"]


def test_an_extract_that_lacks_many_patients_is_held_back(running):
    in_bed = [f"o{n},o{n},2024-04-09,\n" for n in range(40)]
    drop(running, stays(range(100)) + "".join(in_bed))
    assert "it lacks 20 patients" in drop(running, stays(range(101)) + "".join(in_bed[20:]))["stays.csv"]
    assert not drop(running, stays(range(101)) + "".join(in_bed[2:]))


def test_two_profiles_with_none_chosen_are_named_as_the_cause(site):
    columns = {"stay_id": "No", "patient_id": "No", "admitted_at": "Day"}
    for name in ("adt", "clinic"):
        save_profile(site.workspace, name, profile_from({"files": [{"table": "stays", "columns": columns}]}))
    [reason] = drop(site, "No,Day\n1,2024-03-04\n", "adt.csv").values()
    assert "several profiles (adt, clinic)" in reason and "drop_profile" in reason
    site.set('[intake]\ndrop_profile = "adt"')
    assert not held_back(site.workspace)
    assert take_drop_folder(site.workspace, site.folder).tables["stays"].added == 1


def test_the_feeds_profile_leaves_no_doubt_which_reads_the_files(site):
    columns = {"stay_id": "No", "patient_id": "No", "admitted_at": "Day"}
    save_profile(site.workspace, "adt", profile_from({"files": [{"table": "stays", "columns": columns}]}))
    save_profile(site.workspace, "engine", profile_from({"hl7": {"stay_id": "PID-18"}}))
    site.set('[feed]\nprofile = "engine"')
    assert not drop(site, "No,Day\n1,2024-03-04\n", "adt.csv")
    assert site.column("stays", "stay_id") == ["1"]


def test_an_emptied_discharge_column_is_held_back(running):
    emptied = re.sub(r",[\d-]+\n", ",\n", stays(range(101)))
    assert "discharged_at is empty in 1,000 rows" in drop(running, emptied)["stays.csv"]


def test_a_file_of_messages_goes_in_once_and_one_that_is_cut_short_holds_back_the_night(site):
    admitted = message("ADT^A01", "202603020800", pv1={3: "4W", 44: "202603020800"})
    moved = message("ADT^A02", "202603021400", pv1={3: "ICU"})
    assert not drop(site, admitted, "morning.hl7")
    site.write("beds.csv", "unit,staffed_beds\nICU,8\n")
    assert "cut short" in drop(site, b"BHS|^~\\&\r" + moved, "afternoon.hl7")["afternoon.hl7"]
    assert not can_accept(site.workspace)
    assert (site.column("stays", "unit"), site.column("beds", "unit")) == (["4W"], [])

    site.write("afternoon.hl7", moved)
    report = take_drop_folder(site.workspace, site.folder)
    assert sorted(file.file for file in report.files) == ["afternoon.hl7", "beds.csv"]
    assert (site.column("stays", "unit"), site.column("beds", "unit")) == (["ICU"], ["ICU"])
