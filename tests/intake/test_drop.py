from datetime import date, timedelta

import pytest

from hospflow_core.intake import import_files, take_drop_folder, undo_import
from hospflow_core.intake.history import held_back

HEADER = "stay_id,patient_id,admitted_at,discharged_at\n"


def stays(days, each_day=10):
    admitted = [(f"{day}-{n}", date(2024, 1, 1) + timedelta(day)) for day in days for n in range(each_day)]
    return HEADER + "".join(f"{stay},{stay},{day},{day}\n" for stay, day in admitted)


@pytest.fixture
def running(site):
    """A site that took in 100 days last night."""
    site.write("stays.csv", stays(range(100)))
    assert take_drop_folder(site.workspace, site.folder).tables["stays"].added == 1000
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
    assert [file.file for file in take_drop_folder(running.workspace, running.folder).files] == [
        "stays-0411.csv"
    ]
    undo_import(running.workspace)
    assert take_drop_folder(running.workspace, running.folder).files == []


def test_importing_a_held_back_file_by_hand_releases_the_folder(running):
    small = running.write("stays.csv", stays(range(20)))
    import_files(running.workspace, [small])
    assert not take_drop_folder(running.workspace, running.folder).held_back
