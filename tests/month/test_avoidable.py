from datetime import date

import pandas as pd
import pytest

from hospflow_core import pipeline
from hospflow_core.inpatient.delays import history
from hospflow_core.inpatient.huddle.records import DELAYS, Cause
from hospflow_core.intake import import_frames
from hospflow_core.month import figures, published
from hospflow_core.workspace.roles import Permission


def stay(name, came, left=None):
    return {"stay_id": name, "patient_id": name, "admitted_at": came, "discharged_at": left, "unit": "North"}


def charted(when, name, value="", kind="plan"):
    return {"stay_id": "ann", "occurred_at": f"2025-{when}", "kind": kind, "name": name, "value": value}


@pytest.fixture
def ward(hospital, viewer_of):
    """Ann stayed from 25 January to 6 February, nearly a year ago, and moved South on the 3rd."""

    def build(*events, reasons=()):
        workspace = hospital(
            stays=[stay("ann", "2025-01-25 09:00", "2025-02-06 11:00"), stay("bob", "2025-12-20 09:00")],
            moves=[{"stay_id": "ann", "moved_at": "2025-02-03 01:00", "unit": "South"}],
            events=[charted("01-25 10:00", "Pulse", "80", "vital"), *events],
        )
        viewer = viewer_of(workspace)
        for day, cause in reasons:
            about = {"stay_id": "ann", "patient_id": "ann", "unit": "North", "cause": cause}
            viewer.record(
                Permission.HUDDLE_WORK, DELAYS, expected_on=date.fromisoformat(f"2025-{day}"), **about
            )
        pipeline.refresh(workspace, ["month"])
        return viewer

    return build


def lost(viewer, by="cause"):
    rows = viewer.read(published.CAUSES)
    return rows.assign(month=rows["day"].dt.month).groupby(by)["bed_days"].sum().to_dict()


def test_a_reason_counts_until_the_next_or_the_discharge_however_long_ago(ward):
    reasons = [
        ("01-28", Cause.NONE_FOUND),
        ("01-28", Cause.PAYER),
        ("01-30", Cause.CLINICAL),
        ("01-31", Cause.EQUIPMENT),
    ]
    viewer = ward(reasons=reasons)
    assert lost(viewer) == {Cause.PAYER: 2, Cause.EQUIPMENT: 6}
    assert lost(viewer, "month") == {1: 3, 2: 5}  # the night of the 31st is January's
    assert lost(viewer, "unit") == {"North": 5, "South": 3}
    assert figures.causes(viewer).empty  # one patient is too few to show


def test_a_night_that_the_huddle_and_the_chart_both_cover_counts_once(ward):
    ready = (
        charted("02-01 10:00", "medically ready", "yes"),
        charted("02-01 11:00", "placement step", "referred"),
    )
    assert lost(ward(*ready, reasons=[("02-04", Cause.TRANSPORT)])) == {Cause.FACILITY: 3, Cause.TRANSPORT: 2}


def test_a_clinical_reason_stops_the_count_until_the_patient_is_found_ready_again(ward):
    flags = [
        charted(f"{day} 10:00", "medically ready", said)
        for day, said in (("01-27", "yes"), ("02-02", "no"), ("02-04", "yes"))
    ]
    assert lost(ward(*flags, reasons=[("01-29", Cause.CLINICAL)]), "month") == {1: 2, 2: 2}


def test_an_order_written_the_day_before_is_no_delay_until_it_has_stood_a_second_night(ward):
    assert sum(lost(ward(charted("02-04 17:00", "Discharge order", kind="order"))).values()) == 1


def test_a_settled_stay_is_not_read_again_until_a_large_import(ward, monkeypatch):
    viewer, asked, waits = ward(charted("02-01 10:00", "medically ready", "yes")), [], history.waits
    monkeypatch.setattr(history, "waits", lambda *given: asked.append(set(given[1])) or waits(*given))
    pipeline.refresh(viewer.workspace, ["month"])
    assert (asked, lost(viewer, "month")) == ([{"bob"}], {2: 5})
    import_frames(
        viewer.workspace, {"events": pd.DataFrame([charted("02-03 10:00", "medically ready", "no")])}
    )
    pipeline.refresh(viewer.workspace, ["month"])
    assert (asked[1], lost(viewer, "month")) == ({"ann", "bob"}, {2: 2})
