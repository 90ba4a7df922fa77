"""What the huddle and the bed office recorded in format 1 can be changed in the new ways."""

import shutil
import sqlite3
from contextlib import closing
from datetime import datetime

from hospflow_core.inpatient.census import staffing
from hospflow_core.inpatient.census.outlook import Outlook
from hospflow_core.inpatient.huddle import records
from hospflow_core.inpatient.huddle.board import Board
from hospflow_core.inpatient.huddle.patient import Patient
from hospflow_core.inpatient.huddle.published import PATIENTS
from hospflow_core.workspace import Workspace, results
from tests.access.stored_workspace import STORED


def test_calls_tasks_and_corrections_come_through(tmp_path, viewer_of):
    shutil.unpack_archive(STORED / "format-1.zip", tmp_path)
    workspace = Workspace.open(tmp_path)
    stay, patient, unit = results.latest(workspace, PATIENTS).iloc[0][["stay_id", "patient_id", "unit"]]
    with closing(sqlite3.connect(tmp_path / "work.sqlite")) as old, old:
        by, about = "50, 'ann', '2026-02-10 09:00:00.000000'", (stay, patient, unit)
        old.execute(f"INSERT INTO huddle_calls VALUES ({by}, ?, ?, ?, '2026-02-27')", about)
        old.execute(
            f"INSERT INTO huddle_tasks VALUES ({by}, ?, ?, ?, 'Ring', 'Nursing', '2026-02-10 14:00:00.000000')",
            about,
        )
        old.execute(
            f"INSERT INTO staffed_bed_corrections VALUES ({by}, ?, 77, '2026-02-10', NULL, '')", [unit]
        )
    viewer = viewer_of(workspace)

    def shown():
        found = Patient(Board(viewer), stay)
        beds = Outlook.of(viewer).unit_table().set_index("unit").at[unit, "staffed"]
        return found.row["team_date"] == datetime(2026, 2, 27), found.tasks[0]["owner"], beds == 77

    assert shown() == (True, "Nursing", True)
    records.call(viewer, stay, None)
    records.edit_task(viewer, 50, owner="Pharmacy")
    staffing.take_back(viewer, 50)
    assert shown() == (False, "Pharmacy", False)
