"""A hospital whose only notes are summaries that come a day after discharge."""

from datetime import datetime, timedelta

import numpy as np
import pytest

from hospflow_core import pipeline
from hospflow_core.readmission import published
from hospflow_core.readmission.cases import labelled_discharges, labelled_updates
from hospflow_core.workspace import results

NOW = datetime(2025, 6, 2, 10)


@pytest.fixture(scope="module")
def workspace(hospital):
    rng, stays, notes = np.random.default_rng(5), [], []

    def add(name, days_ago, text, back_after=None):
        out = NOW - timedelta(days=days_ago)
        same = {"patient_id": name, "admission_type": "emergency", "disposition": "home"}
        stays.append(same | {"stay_id": name, "admitted_at": out - timedelta(days=3), "discharged_at": out})
        notes.append(
            {"note_id": name, "stay_id": name, "written_at": out + timedelta(hours=40), "text": text}
        )
        if back_after:
            back = out + timedelta(days=back_after)
            times = {
                "admitted_at": back,
                "discharged_at": back + timedelta(days=1),
                "disposition": "transfer",
            }
            stays.append(same | times | {"stay_id": f"{name} again"})

    for number in range(900):
        overloaded = rng.random() < 0.25
        is_back = rng.random() < (0.6 if overloaded else 0.08)
        add(
            f"past{number}",
            40 + number // 3,
            "Has fluid overload." if overloaded else "Slept well.",
            9 * is_back,
        )
    add("back first", 50, "Readmitted yesterday.", back_after=1)
    add("overloaded", 2, "Has fluid overload.")
    add("well", 2, "Slept well.")
    add("not yet written", 1, "Has fluid overload.")
    stays.append({"stay_id": "new", "patient_id": "new", "admitted_at": NOW})
    return hospital(stays=stays, notes=notes)


def test_it_learns_only_from_those_not_yet_back_as_of_their_note(workspace):
    facts = workspace.facts(NOW)
    discharged = labelled_discharges(facts)
    updates = labelled_updates(facts, discharged)
    assert set(discharged["stay_id"]) - set(updates["stay_id"]) == {"back first"}
    assert (updates["as_of"] - updates["dated"] == timedelta(hours=40)).all()


def test_a_summary_moves_the_risk_once_it_is_written(workspace):
    pipeline.refresh(workspace, ["readmission"], NOW, quick=True)
    risks = results.latest(workspace, published.RISKS).set_index("stay_id")["p_readmit"]
    assert risks[["overloaded", "well", "not yet written"]].tolist() == pytest.approx(
        [0.6, 0.08, 0.21], abs=0.1
    )
