from dashboard import markup
from dashboard.delays import panel
from hospflow_core.inpatient.delays import corrections
from hospflow_core.inpatient.huddle import records
from hospflow_core.inpatient.huddle.board import Board


def test_every_patients_plan_opens_whatever_is_charted(ward, viewer_of, monkeypatch):
    viewer, drawn = viewer_of(ward), []
    monkeypatch.setattr(markup, "mount", lambda html, *_: drawn.append(html))
    records.mark(viewer, "gus", "<i>Keys</i> lost", records.Mark.ADDED)
    records.mark(viewer, "hal", "placement", records.Mark.ADDED)
    corrections.set_authorisation(viewer, "cat", None)
    corrections.mark_not_ready(viewer, "dan")
    board = Board(viewer)
    for stay in board.everyone["stay_id"]:
        panel.show(board, stay, "picked")
    panels = dict(zip(board.everyone["stay_id"], drawn, strict=True))
    assert [stay for stay, html in panels.items() if "Ready since" in html] == ["ann", "bob", "cat"]
    assert "Authorisation ended yesterday" in panels["eve"]
    assert "&lt;i&gt;Keys" in panels["gus"] and "Destination: Facility" in panels["hal"]
