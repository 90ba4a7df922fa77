"""Stays stop coming, while the other files go on."""

from datetime import date, datetime

import pytest
from playwright.sync_api import expect

from hospflow_core import pipeline
from hospflow_core.intake import import_files
from hospflow_core.simulate import Plan, simulate_nights
from hospflow_core.workspace import Workspace, results, wording
from hospflow_core.workspace.roles import Role
from tests.browser.signing_in import add_account, sign_in


@pytest.mark.slow
def test_the_huddle_is_as_of_its_stays_and_says_that_they_are_late(serve, visit, tmp_path):
    first, *later = simulate_nights(tmp_path / "exports", Plan(beds=20, days=90, notes=100), 4, changes=True)
    workspace = Workspace.create(tmp_path / "workspace")
    import_files(workspace, [first])
    import_files(workspace, [file for night in later for file in night.iterdir() if file.stem != "stays"])
    pipeline.refresh(workspace, ["discharge", "no-show"], quick=True)
    as_of = {
        task: datetime.fromisoformat(results.current(workspace, task)["as_of"])
        for task in ("discharge", "no-show")
    }
    assert as_of["discharge"].date() <= date.fromisoformat(first.name)
    assert (as_of["no-show"] - as_of["discharge"]).total_seconds() > 60 * 3600

    add_account(workspace, "pat", Role.CASE_MANAGER)
    page = sign_in(visit(f"{serve(workspace)}/huddle"))
    expect(
        page.get_by_text(f"No new admissions and discharges since {wording.time(as_of['discharge'])}")
    ).to_be_visible()
