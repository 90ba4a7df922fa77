"""What the hand-made hospitals of the huddle's and the delays' tests share. Their times are in 2026."""

from datetime import datetime

import pandas as pd
import pytest

from hospflow_core import pipeline
from hospflow_core.intake import import_frames
from hospflow_core.workspace import Workspace


def at(when):
    return datetime.fromisoformat(f"2026-{when}")


def events_of(rows):
    """Each row is a stay, when, a kind and a name, then any of a value, a route and when it ended."""
    columns = ["stay_id", "occurred_at", "kind", "name", "value", "route", "ended_at"]
    frame = pd.DataFrame([(*row, None, None, None)[: len(columns)] for row in rows], columns=columns)
    return frame.assign(**{name: "2026-" + frame[name].astype("str") for name in ("occurred_at", "ended_at")})


def notes_of(rows):
    """Each row is a stay, when, and the text."""
    frame = pd.DataFrame(rows, columns=["stay_id", "written_at", "text"])
    return frame.assign(
        note_id=frame["stay_id"] + frame["written_at"], written_at="2026-" + frame["written_at"]
    )


def publish(workspace, when):
    pipeline.refresh(workspace, ["discharge"], at(when), quick=True)
    with workspace.change() as change:  # or, with so little history, each refresh would train it again
        change.manifest["models"]["discharge"][-1]["provisional"] = False


@pytest.fixture
def clock(monkeypatch):
    """`clock("03-03 08:30")` sets the hospital's time."""
    return lambda when: monkeypatch.setattr(Workspace, "_clock", lambda _: at(when))


@pytest.fixture
def next_export(ward, clock):
    """Import more into the `ward` and, at that time, refresh; or update only the `changed` stays."""

    def refresh(when, events=(), notes=(), changed=None, **tables):
        clock(when)
        frames = {name: pd.DataFrame(rows) for name, rows in tables.items()}
        frames |= {"events": events_of(events)} if events else {}
        frames |= {"notes": notes_of(notes)} if notes else {}
        if frames:
            import_frames(ward, frames)
        if changed is None:
            publish(ward, when)
        else:
            assert not pipeline.update(ward, changed)

    return refresh
