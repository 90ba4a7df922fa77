"""What the Data page does with files."""

import pytest
import xlsxwriter

from hospflow_core.errors import HospFlowError
from hospflow_core.intake import import_files, uploads
from hospflow_core.intake.profiles import load_profile, profile_from


def mapped(table, date_order="", **columns):
    entry = {"table": table, "needs": list(columns.values()), "columns": columns}
    return profile_from({"date_order": date_order, "files": [entry]})


def test_saving_under_a_profiles_name_adds_to_it_or_asks(site, viewer_of):
    viewer, adt = viewer_of(site.workspace), site.write("adt.csv", "No,Who,Day\n1,p,03/04/2024\n")
    uploads.take(
        viewer, [adt], mapped("stays", "dmy", stay_id="No", patient_id="Who", admitted_at="Day"), "nightly"
    )
    beds = [site.write("wards.csv", "Ward,Beds\nNorth,20\n")]
    with pytest.raises(HospFlowError, match="another date order"):
        uploads.take(viewer, beds, mapped("beds", "mdy", unit="Ward", staffed_beds="Beds"), "nightly")
    for _ in range(2):
        uploads.take(viewer, beds, mapped("beds", unit="Ward", staffed_beds="Beds"), "nightly")
    saved = load_profile(site.workspace.root, "nightly")
    assert ([mapping.table for mapping in saved.files], saved.date_order) == (["stays", "beds"], "dmy")


@pytest.mark.parametrize("table", [None, "beds"])
@pytest.mark.parametrize(
    ("title", "remarks"), [("Read me", ["Owner", "Bed office"]), ("Sheet9", ["Beds by unit"])]
)
def test_a_workbooks_sheet_of_remarks_is_skipped(site, table, title, remarks):
    with xlsxwriter.Workbook(path := site.folder / "beds.xlsx") as book:
        book.add_worksheet(title).write_row(0, 0, remarks)
        sheet = book.add_worksheet("Data")
        sheet.write_row(0, 0, ["unit", "staffed_beds"])
        sheet.write_row(1, 0, ["North", 20])
    report = import_files(site.workspace, [path], table=table)
    assert (site.column("beds", "unit"), list(report.skipped)) == (["North"], [f"beds.xlsx/{title}"])
