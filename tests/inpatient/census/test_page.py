"""The page on exports that lack campuses, levels, requests, units or times of day, and on one of format 1."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from streamlit.testing.v1 import AppTest

from dashboard import markup, session
from dashboard.beds import brief
from hospflow_core import pipeline
from hospflow_core.inpatient.census.outlook import Outlook
from hospflow_core.workspace import Workspace
from tests.access.stored_workspace import STORED

PAGE = Path(__file__).parents[3] / "pages" / "beds.py"

pytestmark = pytest.mark.usefixtures("clock")


@pytest.fixture
def tables_on(monkeypatch, viewer_of):
    """Opens every view, the brief and the workbook. Gives each table's rows, by their first cell."""

    def open_page(workspace):
        viewer, found = viewer_of(workspace), {}

        def mount(content, *_):
            if isinstance(content, markup.Table):
                table = json.loads(content)
                titles = [column["title"] for column in table["columns"]]
                rows = zip(*(column["value"] for column in table["columns"]), strict=True)
                found[table["title"]] = {row[0]: dict(zip(titles, row, strict=True)) for row in rows}

        monkeypatch.setattr(session, "viewer", lambda: viewer)
        monkeypatch.setattr(markup, "mount", mount)
        for view in ("Now", "Next 14 nights", "What if", "Track record"):
            page = AppTest.from_file(str(PAGE), default_timeout=60)
            page.session_state["beds-view"] = view
            assert not page.run().exception
        assert brief.values(viewer, Outlook.of(viewer)) and brief.sheets(viewer, Outlook.of(viewer))
        return found

    return open_page


def test_with_no_levels_each_unit_stands_alone(ticking, tables_on):
    rows = tables_on(ticking)["Beds by unit"]
    assert [rows[name]["Free now"] for name in ("Acute", "Ward", "Whole hospital")] == ["4", "4", None]
    assert rows["Acute"]["Free at noon"] == "8"


def test_with_bare_dates_and_no_units_it_looks_to_midnight_with_all_the_beds(hospital, clockwork, tables_on):
    tables = clockwork(days=20)
    days = {name: tables["stays"][name].dt.strftime("%Y-%m-%d") for name in ("admitted_at", "discharged_at")}
    workspace = hospital(stays=tables["stays"].assign(**days), beds=tables["beds"])
    pipeline.refresh(workspace, ["census"], quick=True)
    rows = tables_on(workspace)["Beds by unit"]
    assert list(rows) == ["No unit given", "Whole hospital"]
    assert [rows["No unit given"][name] for name in ("Staffed", "Free now", "Free at midnight")] == [
        "26",
        "10",
        "10",
    ]


def test_with_no_beds_it_forecasts_patients(hospital, clockwork, tables_on):
    tables = clockwork(days=20)
    asked = pd.DataFrame([{"request_id": 1, "requested_at": "2026-03-10 04:00"}])
    workspace = hospital(
        stays=tables["stays"], moves=tables["moves"], events=tables["events"], bed_requests=asked
    )
    pipeline.refresh(workspace, ["census"], quick=True)
    found = tables_on(workspace)
    assert found["Beds by unit"]["Acute"]["Patients at 20:00"] in ("4", "5")
    assert found["Waiting for a bed"]["Level not given"]["Longest wait"] == "1 h 30 min"


def test_a_forecast_of_format_1_opens(tmp_path, tables_on):
    shutil.unpack_archive(STORED / "format-1.zip", tmp_path)
    assert "As it stands and with changes" in tables_on(Workspace.open(tmp_path))
