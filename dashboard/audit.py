"""Logging who was shown which patients."""

from collections.abc import Iterable

import pandas as pd
import streamlit as st

from dashboard import session
from hospflow_core.access import patients

_LOGGED = "audit-shown"


def shown(title: str, rows: pd.DataFrame | Iterable[str | None]) -> None:
    """Call it on every run. A tab logs each list once a day, and after that only each patient who is new to it.

    `rows` is a table with an id column, or patients' ids. `title` must hold no patient data.
    """
    if not isinstance(rows, pd.DataFrame):
        rows = pd.DataFrame({"patient_id": list(rows)})
    if rows.columns.intersection(patients.ID_COLUMNS).empty:
        return
    workspace = session.served()
    ids, today = patients.in_rows(workspace, rows), workspace.today()
    logged = st.session_state.setdefault(_LOGGED, {}).setdefault((today, title), set())
    if not ids <= logged:
        session.viewer().audit("list", title, ids - logged)
        logged |= ids
