"""The call list."""

from collections import defaultdict
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from dashboard import live, markup, session, tables, takeaway
from dashboard.scheduler import parts, slots
from dashboard.tables import Column, Tone
from hospflow_core.scheduling.desk import claims
from hospflow_core.scheduling.desk.calls import CallList, call_days, call_list
from hospflow_core.scheduling.desk.outlook import storm_days
from hospflow_core.scheduling.settings import SchedulingSettings
from hospflow_core.workspace.calls import FINAL, FOLLOW_UP, REACHED, UNREACHED
from hospflow_core.workspace.viewer import Viewer

Row = dict[Any, Any]

MOST_CALLS = 300
YOURS, PRIORITY = "Yours", "Priority"
TONES: dict[str, Tone] = {
    **dict.fromkeys(REACHED, "good"),
    **dict.fromkeys(UNREACHED, "watch"),
    PRIORITY: "alert",
}
EXPORTED = [
    *("patient_id", "name", "record_number", "phone", "language", "appointment_id", "starts_at", "clinic"),
    *("provider", "p_no_show", "p_late_cancel", "why", "outcome", "outcome_by", "outcome_at"),
]
_PROGRESS = ["patient_id", "starts_at", "purpose", "claimed_by", "outcome", "settled"]


def view() -> None:
    viewer = session.viewer()
    summary, controls = st.columns([4, 6], vertical_alignment="center")
    with controls.container(horizontal=True, horizontal_alignment="right", vertical_alignment="center"):
        clinics = parts.clinic_filter(viewer)
        count = how_many(viewer)
        calls = call_list(viewer, count, clinics)
        take_away(viewer, calls, "Call list")
    with summary:
        markup.show(
            "scheduler/calls.html",
            calls=calls,
            misses=calls.visits["p_miss"].sum(),
            through=call_days(viewer)[-1],
            storms=storm_days(viewer, clinics)[:1].to_dict("records"),
        )
    if calls.rows.empty:
        st.info("There is nobody to call about the next working days.", icon=":material/check:")
    else:
        show(viewer, calls, "Call list", (count, clinics), parts.RISKS, height=505)
    footnote(calls)


def how_many(viewer: Viewer) -> int:
    usual = min(viewer.workspace.settings(SchedulingSettings).calls_a_day, MOST_CALLS)
    counts = sorted({5, 10, 15, 20, 25, 30, 40, 50, 75, 100, 200, MOST_CALLS, usual})
    return st.selectbox(
        "Calls there is time for",
        counts,
        index=counts.index(usual),
        format_func=lambda count: f"{count} calls",
        label_visibility="collapsed",
        key="scheduler-calls",
        persist_state="session",
        width=125,
    )


def take_away(viewer: Viewer, calls: CallList, title: str) -> None:
    takeaway.print_button(
        viewer,
        "scheduler/call_sheet.html",
        title,
        lambda: {"rows": _worded(calls).to_dict("records")},
        calls.rows["patient_id"],
        task="no-show",
    )
    takeaway.export(
        viewer, title.lower().replace(" ", "-"), calls.rows.assign(why=_why(calls.rows))[EXPORTED]
    )


def show(
    viewer: Viewer, calls: CallList, title: str, choices: object, risks: list[Column], height: int
) -> None:
    """The rows hold their order for as long as the `choices` that made the list stay the same."""
    progress = calls.rows[_PROGRESS].to_dict("records")
    actions = [_actions(viewer, row) for row in progress]
    # The last action has a place of its own, so that Release stands where Claim stood.
    worded = _worded(calls).assign(
        action=[own[-1:] for own in actions],
        outcomes=[own[:-1] for own in actions],
        state=[_state(viewer, row) for row in progress],
        signed=parts.signed(viewer, calls.rows["outcome_by"], calls.rows["outcome_at"]),
    )
    rows = live.steady(f"{title} {choices}", worded, "subject")
    rows.loc[rows["dropped"], ["action", "outcomes"]] = None
    columns = [
        Column("Patient", "name", "strong", below="identity"),
        Column("Phone", "number", "tight", below="language"),
        Column("Visit", "when", "tight", below="where", sort_by="starts_at"),
        *(replace(risk, spare=True) for risk in risks),
        Column("Why", "why"),
        Column("Status", "state", "chips", below="signed", tones=TONES),
        Column("Call", "action", "buttons", below="outcomes"),
    ]
    tables.worklist(
        rows,
        tables.filled(rows, columns),
        title=title,
        ids="subject",
        key=f"scheduler-{title}",
        height=height,
        on_action=partial(_act, calls),
        pickable=False,
    )


def footnote(calls: CallList) -> None:
    notes = [f"{reason}: {count}" for reason, count in calls.left_out.items()]
    two_outcomes = len(calls.visits) and calls.visits["p_late_cancel"].isna().all()
    st.caption(
        (f"Left out · {' · '.join(notes)}. " if notes else "") + (parts.TWO_OUTCOMES if two_outcomes else "")
    )


def _actions(viewer: Viewer, row: Row) -> list[str]:
    is_on_the_line = row["claimed_by"] == viewer.user and pd.notna(row["patient_id"])
    return [*([slots.TITLE] if is_on_the_line else []), *claims.actions(viewer, row)]


def _act(calls: CallList, action: str, subject: str) -> None:
    if action == slots.TITLE:
        for _, row in calls.rows[calls.rows["subject"] == subject].iterrows():
            slots.open_for(row)
    else:
        calls.act(session.viewer(), subject, action)


def _worded(calls: CallList) -> pd.DataFrame:
    rows = calls.rows
    due_by = rows.reindex(columns=["due_by"])["due_by"].where(rows["starts_at"].isna())
    return rows.assign(
        follow_up=rows["purpose"] == FOLLOW_UP,
        when=[time or "Follow-up to book" for time in parts.whens(rows)],
        where=parts.joined(rows["provider"], rows["clinic"], parts.days("due by", due_by), _also(calls)),
        number=rows["phone"].fillna("No number" if rows["phone"].notna().any() else ""),
        identity=rows["record_number"].where(
            "Patient " + rows["record_number"].astype("str") != rows["name"]
        ),
        why=_why(rows),
    )


def _why(rows: pd.DataFrame) -> list[str]:
    return ["; ".join(reasons) or "No one thing stands out" for reasons in rows["reasons"]]


def _also(calls: CallList) -> list[str]:
    """For each row, every other visit that its call's outcome will cover."""
    clinics = dict(zip(calls.rows["subject"].tolist(), calls.rows["clinic"].tolist(), strict=True))
    others, said = calls.others[calls.others["subject"].isin(clinics)], defaultdict(list)
    for subject, clinic, time in zip(others["subject"], others["clinic"], parts.whens(others), strict=True):
        said[subject].append(time if pd.isna(clinic) or clinic == clinics[subject] else f"{time} ({clinic})")
    return [f"also {', '.join(said[one])}" if one in said else "" for one in calls.rows["subject"].tolist()]


def _state(viewer: Viewer, row: Row) -> list[str]:
    """An earlier call's outcome stays in view while the patient is tried again."""
    outcome = [row["outcome"]] if pd.notna(row["outcome"]) else []
    if row["outcome"] in FINAL and not row["settled"]:
        outcome = [f"Earlier: {row['outcome'].lower()}"]
    if pd.notna(holder := row["claimed_by"]):
        return [YOURS if holder == viewer.user else f"{holder} is calling", *outcome]
    return [PRIORITY, *outcome] if row["purpose"] == FOLLOW_UP and not row["settled"] else outcome
