"""Who is on the phone, and what they have asked for."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import pandas as pd
import streamlit as st

from dashboard import audit, markup, session
from dashboard.scheduler import parts
from hospflow_core.scheduling.desk import bookings, patients
from hospflow_core.workspace.viewer import Viewer

SEARCH, PICKED, CALLER = "scheduler-search", "scheduler-patient", "scheduler-caller"


@dataclass
class Caller:
    """Wishes belong to the call: they may come before the name, and end when the name gives way to another."""

    text: str = ""
    wishes: dict[str, Any] = field(default_factory=dict)
    is_named: bool = False  # a patient was found, or a wish was entered beside a name
    logged: str | None = None  # the last patient whose view went in the audit log
    offered: object = None  # the last offer that was recorded


def current() -> Caller:
    caller: Caller = st.session_state.setdefault(CALLER, Caller())
    return caller


def start(text: str = "", patient_id: str | None = None, **wishes: Any) -> None:
    st.session_state.update({CALLER: Caller(text, wishes), SEARCH: text, PICKED: patient_id})


def wish(
    name: str, widget: Callable[..., Any], usual: Any, suits: Callable[[Any], bool], **shown: Any
) -> Any:
    """A widget that shows what this caller asked for, or the usual while they have not, or it no longer suits."""
    key, wishes = f"scheduler-wish-{name}", current().wishes

    def keep() -> None:
        caller = current()
        caller.wishes[name] = st.session_state[key]
        caller.is_named |= bool(caller.text)

    st.session_state[key] = wishes[name] if name in wishes and suits(wishes[name]) else usual
    return widget(key=key, on_change=keep, **shown)


def patient(viewer: Viewer) -> dict[str, str]:
    """Empty for somebody new. Of several matches, none is assumed."""
    with st.container(horizontal=True, vertical_alignment="bottom", wrap=False):
        text = st.text_input(
            "Patient",
            placeholder="Name, record number or phone",
            icon=":material/search:",
            max_chars=patients.LONGEST_SEARCH,
            autocomplete="off",
            live=True,
            on_change=_typed,
            key=SEARCH,
            persist_state="session",
        )
        st.button("Next caller", on_click=start)
    found = patients.search(viewer, text)
    picked = found if len(found) == 1 else found[found["patient_id"] == st.session_state.get(PICKED)]
    if picked.empty:
        if text:
            audit.shown("Matching patients", found)
            shown = found.assign(details=_details(found)).to_dict("records")
            markup.show("scheduler/matches.html", key=PICKED, matches=shown, most=patients.MOST_MATCHES)
        return {}
    who = picked.assign(details=_details(picked)).iloc[0].dropna().to_dict()
    _introduce(viewer, who)
    return who


def _typed() -> None:
    caller, text = current(), st.session_state[SEARCH]
    if caller.is_named and not text.startswith(caller.text):
        caller = st.session_state[CALLER] = Caller()
    caller.text, st.session_state[PICKED] = text, None


def _introduce(viewer: Viewer, who: dict[str, str]) -> None:
    caller = current()
    caller.is_named = True
    if caller.logged != who["patient_id"]:
        viewer.audit("view", "find a slot", [who["patient_id"]])
        caller.logged = who["patient_id"]
    visits = bookings.bookings(viewer, who["patient_id"])
    markup.show(
        "scheduler/patient.html",
        on_action=lambda action, time: bookings.act(session.viewer(), visits, time, action),
        who=who,
        visits=visits.assign(when=parts.whens(visits)).to_dict("records"),
        booked=bookings.BOOKED,
    )


def _details(found: pd.DataFrame) -> list[str]:
    ages = [f"age {age:.0f}" if pd.notna(age) else "" for age in found["age"]]
    return parts.joined(found["record_number"], ages, found["phone"])
