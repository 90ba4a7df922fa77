"""A card, as the specification shapes it."""

from collections.abc import Iterable
from textwrap import shorten
from typing import Any

import pandas as pd

from dashboard.server.status import task_status
from dashboard.words import plain
from hospflow_core.workspace import Workspace, results, wording

LONGEST_SUMMARY = 139

Card = dict[str, Any]


def card(workspace: Workspace, task: str, patient: pd.Series, summary: str, points: Iterable[str]) -> Card:
    """It names the patient, so that a reader would notice ids that do not match between the two systems."""
    status = task_status(workspace, task)
    assert status is not None
    who = ", ".join(patient.reindex(["name", "record_number"]).dropna()) or "a patient new to HospFlow"
    notes = [
        wording.late_feeds(status.late_feeds) if status.late_feeds else "",
        "The last refresh failed." if status.failure else "",
        results.rule_of_thumb(workspace, task),
        f"For {who}, as of {wording.time(status.as_of)}. A prediction, not a decision.",
    ]
    bullets = "".join(f"- {plain(point)}\n" for point in points)
    return {
        "summary": shorten(
            summary if status.fresh else f"Out of date: {summary}", LONGEST_SUMMARY, placeholder="…"
        ),
        "detail": f"{bullets}\n{plain(' '.join(filter(None, notes)))}",
        "indicator": "info" if status.fresh else "warning",
        "source": {"label": "HospFlow (made-up data)" if workspace.manifest()["demo"] else "HospFlow"},
    }
