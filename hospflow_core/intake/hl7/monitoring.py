"""What the Data page shows of the feed."""

from __future__ import annotations

import time
import zlib

import pandas as pd

from hospflow_core.workspace.feed import on_hospital_clock
from hospflow_core.workspace.journal import DAY, LEFT_OUT, REFUSED, SET_ASIDE, Journal
from hospflow_core.workspace.roles import Permission
from hospflow_core.workspace.viewer import Viewer

MOST_REASONS, MOST_DOWNLOADED = 100, 1000


def _query(viewer: Viewer, sql: str, *parameters: object) -> list[tuple]:
    viewer.require(Permission.DATA)
    with Journal.if_any(viewer.workspace) as journal:
        return journal.query(sql, *parameters) if journal else []


def counts(viewer: Viewer) -> pd.DataFrame:
    """For each type of message: how many came in the last hour and the last day, and when the last did."""
    sql = """SELECT type, sum(received > ?1), count(*), max(received) FROM messages INDEXED BY messages_received
             WHERE received > ?2 GROUP BY 1 ORDER BY 3 DESC, 1 LIMIT ?3"""
    rows = _query(viewer, sql, time.time() - 3600, time.time() - DAY, MOST_REASONS)
    return _framed(viewer, rows, "type hour day last")


def waiting(viewer: Viewer) -> int:
    """How many are safe on disk, and not yet in the tables."""
    stored = viewer.workspace.manifest()["journal_position"]
    return sum(count for (count,) in _query(viewer, "SELECT count(*) FROM messages WHERE number > ?", stored))


def problems(viewer: Viewer) -> pd.DataFrame:
    """Each reason for which kept messages were refused, set aside or left out, with the last of them."""
    sql = f"""SELECT outcome, reason, messages, type, control_id, received
              FROM (SELECT outcome, reason, count(*) AS messages, max(number) AS number FROM problems GROUP BY 1, 2)
              JOIN messages USING (number)
              ORDER BY outcome = '{LEFT_OUT}', outcome = '{SET_ASIDE}', messages DESC LIMIT {MOST_REASONS}"""
    return _framed(viewer, _query(viewer, sql), "outcome reason messages type control_id last")


def messages_with(viewer: Viewer, outcome: str = REFUSED) -> bytes:
    """The last of them as they came, as a file that can be put right and imported."""
    last = (
        f"SELECT DISTINCT number FROM problems WHERE outcome = ? ORDER BY number DESC LIMIT {MOST_DOWNLOADED}"
    )
    found = _query(viewer, f"SELECT content FROM messages WHERE number IN ({last}) ORDER BY number", outcome)
    named = _query(viewer, f"SELECT DISTINCT patient_id FROM patients WHERE number IN ({last})", outcome)
    viewer.audit("view", f"messages {outcome}", [patient_id for (patient_id,) in named])
    return b"\r\n".join(zlib.decompress(packed) for (packed,) in found)


def _framed(viewer: Viewer, rows: list[tuple], columns: str) -> pd.DataFrame:
    dated = [(*others, on_hospital_clock(viewer.workspace, last)) for *others, last in rows]
    return pd.DataFrame(dated, columns=columns.split())
