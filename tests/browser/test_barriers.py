"""The analyst tries a sentence, and a case manager strikes a milestone."""

import pytest
from playwright.sync_api import expect

from hospflow_core import pipeline
from hospflow_core.inpatient.huddle.board import Board
from hospflow_core.inpatient.huddle.patient import Patient


@pytest.mark.slow
def test_a_sentence_is_tried_and_a_milestone_struck(published, serve, visit, viewer_of):
    workspace = published("discharge")
    pipeline.refresh(workspace, ["discharge"])
    url = serve(workspace)

    page = visit(f"{url}/evidence")
    page.get_by_role("tab", name="Barriers").click()
    expect(page.get_by_role("region", name="Each barrier")).to_contain_text("On IV antibiotics")
    expect(page.get_by_role("region", name="nothing reads")).to_contain_text("enoxaparin")
    page.get_by_role("textbox").fill("<b>No ride</b> until Monday.")
    page.get_by_role("button", name="Read it").click()
    expect(page.get_by_role("region", name="What the text raises")).to_contain_text("<b>No ride</b> until")

    board = Board(viewer_of(workspace))
    patient = next(one for stay in board.patients["stay_id"] if (one := Patient(board, stay)).milestones)
    milestone = patient.milestones[0]["milestone"]
    page.goto(f"{url}/huddle")
    page.locator("tr[data-key]").filter(has_text=patient.row["record_number"]).click()
    page.get_by_role("button", name=f"Wrong: {milestone}").click()
    expect(page.get_by_role("button", name=f"Undo: {milestone}")).to_be_visible()
