"""The analyst's first hour: from a file as Windows saves it to a filled page."""

import tomllib

import pandas as pd
import pytest
from playwright.sync_api import expect

from dashboard.data.matches import known_tables
from hospflow_core.intake import import_files
from hospflow_core.intake.proposals import Sheet
from hospflow_core.workspace import Workspace
from hospflow_core.workspace.roles import Role
from tests.browser.signing_in import add_account, sign_in

RENAMED = {
    "stay_id": "Encounter No",
    "patient_id": "Patient Nr",
    "admitted_at": "Admission Date",
    "discharged_at": "Discharge Date",
    "disposition": "Destination",
    "unit": "Ward",
    "age": "Age",
}


def windows_export(exports, path):
    """No day is past the 12th, so nothing in the file says that the day comes first."""
    stays = pd.read_csv(
        exports / "stays.csv", parse_dates=["admitted_at", "discharged_at"], dtype={"stay_id": str}
    )
    stays = stays[(stays["admitted_at"].dt.day <= 12) & ~(stays["discharged_at"].dt.day > 12)]
    stays = stays[~(stays["discharged_at"].notna() & stays["disposition"].isna())]
    stays = stays.assign(
        disposition=stays["disposition"].map(
            lambda to: "Décédé" if to == "died" else "Domicile", na_action="ignore"
        ),
        unit="Médecine",
        age=stays["age"] + 0.5,
    )
    options = {"sep": ";", "decimal": ",", "date_format": "%d/%m/%Y %H:%M", "lineterminator": "\r\n"}
    stays[list(RENAMED)].rename(columns=RENAMED).to_csv(path, index=False, encoding="cp1252", **options)
    return stays


def settle(page):
    expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")


def choose(page, label, option):
    box = page.get_by_role("combobox", name=label)
    box.hover()  # scrolls to it first, since a scroll closes an open list
    settle(page)
    box.click()
    page.get_by_role("option", name=option, exact=True).click()
    settle(page)


@pytest.mark.parametrize(
    ("name", "headers", "known"),
    [
        ("beds.csv", ["unit", "staffed_beds"], ["beds"]),
        ("beds.csv", ["unit", "staffed_beds", "since"], []),
        ("beds.csv", ["unit"], []),
        ("extract.csv", ["unit", "staffed_beds"], []),
    ],
)
def test_a_file_starts_folded_only_if_nothing_in_it_is_guessed(name, headers, known, tmp_path):
    assert known_tables(Sheet(name, tmp_path, {header: [] for header in headers})) == known


@pytest.mark.slow
def test_a_renamed_day_first_windows_export_goes_from_upload_to_a_filled_page(
    exports, serve, visit, tmp_path
):
    export, workspace = tmp_path / "ADT extract.csv", Workspace.create(tmp_path / "workspace")
    stays = windows_export(exports, export)
    add_account(workspace, "pat", Role.ANALYST, Role.CASE_MANAGER)
    url = serve(workspace)
    page = sign_in(visit(f"{url}/data"))

    page.locator("input[type=file]").set_input_files(export)
    expect(page.get_by_text("What each value of disposition means")).to_be_visible()
    choose(page, "Domicile", "home")
    choose(page, "Décédé", "died")
    page.get_by_role("tab", name="Data report").click()
    expect(page.get_by_text("Nothing has been imported yet")).to_be_visible()
    page.get_by_role("tab", name="Import files").click()  # the answers above are still there
    settle(page)
    page.get_by_role("button", name="Check and preview").click()
    expect(page.get_by_text("could be day first or month first")).to_be_visible()
    choose(page, "Order of dates", "day first")
    expect(page.get_by_text("could be day first or month first")).to_be_hidden()
    page.get_by_role("button", name="Check and preview").click()
    expect(page.get_by_text(f"{len(stays):,} of {len(stays):,} rows go into stays")).to_be_visible()
    page.get_by_role("button", name="Import", exact=True).click()
    page.get_by_role("button", name="Refresh now").click()
    expect(page.get_by_text("Finished ")).to_be_visible(timeout=180_000)
    page.get_by_role("tab", name="Data report").click()
    expect(page.get_by_text("Census at 00:00")).to_be_visible()

    stored = workspace.facts().query("SELECT * FROM stays").set_index("stay_id").loc[stays["stay_id"]]
    assert stored["admitted_at"].tolist() == stays["admitted_at"].dt.floor("min").tolist()
    assert stored["age"].fillna(-1).tolist() == stays["age"].fillna(-1).tolist()
    assert (stored["disposition"] == "died").sum() == (stays["disposition"] == "Décédé").sum() > 0
    page.goto(f"{url}/huddle")
    in_bed = stays[stays["discharged_at"].isna()].iloc[0]
    expect(page.get_by_text(str(in_bed["patient_id"])).first).to_be_visible()

    profile = (workspace.root / "profiles" / "nightly.toml").read_text(encoding="utf-8")
    assert tomllib.loads(profile)["date_order"] == "dmy"
    assert not any(str(patient) in profile for patient in stays["patient_id"])
    assert not list((workspace.root / "scratch").glob("upload-*"))
    again = import_files(workspace, [export], profile="nightly").tables["stays"]
    assert (again.added, again.updated) == (0, 0)
