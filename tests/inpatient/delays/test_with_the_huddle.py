"""The huddle takes the ready list's word."""

from datetime import date

from dashboard import markup
from dashboard.huddle import cells, panel
from hospflow_core.inpatient.delays import corrections, on_board, still_here, waiting
from hospflow_core.inpatient.huddle import records
from hospflow_core.inpatient.huddle.board import Board
from hospflow_core.inpatient.huddle.lookups import dicts
from hospflow_core.inpatient.huddle.records import Cause, Mark

FRIDAY, SATURDAY = date(2026, 3, 6), date(2026, 3, 7)


def test_a_ready_patient_is_proposed_her_wait_and_never_a_clinical_reason(ward, viewer_of, next_export):
    """Ann has been ready since Sunday, and is authorised. Joe is ready only from Saturday."""
    viewer = viewer_of(ward)
    for stay in ("ann", "joe"):
        records.call(viewer, stay, FRIDAY)
        records.mark(viewer, stay, "needs_help_walking", Mark.ADDED)
    next_export("03-07 05:30", [("ann", "03-06 09:00", "device", "Chest tube")])

    def proposed(stay):
        (row,) = dicts(still_here.delays(Board(viewer)).query("stay_id == @stay"))
        return [given[1:] for given in still_here.proposed(row)]

    assert proposed("ann") == [(FRIDAY, Cause.TRANSPORT)]
    corrections.set_step(viewer, "ann", "referred")
    assert proposed("ann") == [(FRIDAY, Cause.FACILITY)]
    corrections.set_authorisation(viewer, "ann", FRIDAY)
    assert proposed("ann") == [(FRIDAY, Cause.PAYER)]

    assert proposed("joe") == [(FRIDAY, Cause.CLINICAL)]
    corrections.mark_ready(viewer, "joe")
    assert proposed("joe") == []
    corrections.set_destination(viewer, "joe", "Facility")
    assert proposed("joe") == [(FRIDAY, Cause.CLINICAL), (SATURDAY, Cause.FACILITY)]


def test_the_count_of_reasons_to_give_is_of_delays_as_the_buttons_is(ward, viewer_of, next_export):
    viewer = viewer_of(ward)
    records.call(viewer, "ann", FRIDAY)
    next_export("03-08 05:30")
    records.call(viewer, "ann", date(2026, 3, 8))
    next_export("03-09 05:30")
    board = Board(viewer, "North")
    rows = [
        row | {"dropped": False, "on_accepting": [["ann"]]}
        for row in dicts(still_here.delays(board).query("stay_id == 'ann'"))
    ]
    html = markup.render("huddle/still_here.html", board=board, rows=rows, causes=list(Cause), can_work=True)
    assert "2 delays without a reason" in html and "Accept 2 proposed reasons" in html


def test_the_huddle_shows_the_same_work_as_delays(ward, viewer_of, monkeypatch):
    viewer, drawn = viewer_of(ward), []
    records.mark(viewer, "ann", "needs_help_walking", Mark.ADDED)
    corrections.set_authorisation(viewer, "ann", date(2026, 3, 5))
    board, work = Board(viewer), ["No transport charted", "Authorisation to renew"]
    rows = cells.described(board).set_index("stay_id")
    assert (
        rows["to_act_on"].to_dict() == waiting.everyone(viewer).set_index("stay_id")["waiting_for"].to_dict()
    )
    assert rows.loc["ann", ["holding", "aside"]].tolist() == [work, "Ready for 5 days"]
    assert rows["aside"]["hal"] == "Still being treated: On IV antibiotics"

    monkeypatch.setattr(markup, "mount", lambda html, *_: drawn.append(html))
    monkeypatch.setattr(panel.st, "session_state", {"picked": "ann"})
    panel.beside(board, rows.reset_index(), "picked")
    html = " ".join(drawn)
    assert all(words in html for words in (*work, "Ready for 5 days")) and "being treated" not in html


def test_the_plan_brings_no_free_text_to_a_wall(ward, viewer_of):
    viewer = viewer_of(ward)
    records.mark(viewer, "ann", "Mr Smith has the keys", Mark.ADDED)
    ann = on_board.PlannedPatient(Board(viewer, on_wall=True), "ann")
    assert ann.row["to_act_on"] == ["Another barrier", "No transport charted"]
    assert [(one["label"], one["evidence"]) for one in ann.barriers] == [
        (one, "") for one in ann.row["to_act_on"]
    ]


def test_a_reason_for_having_no_payer_is_not_a_payer(ward, viewer_of, next_export):
    ann = {"stay_id": "ann", "patient_id": "p-ann", "admitted_at": "2026-02-25 09:00", "unit": "North"}
    next_export("03-06 09:00", stays=[ann | {"payer": "unable to collect"}])
    assert [one["payer"] for one in dicts(waiting.ready(viewer_of(ward)))][:2] == [None, "Medicare"]
