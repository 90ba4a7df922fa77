"""Find a slot, while the patient is on the phone."""

import pandas as pd
import streamlit as st

from dashboard import markup, session
from dashboard.scheduler import calendar, caller, parts
from dashboard.words import plain
from hospflow_core.errors import HospFlowError
from hospflow_core.scheduling.desk import outlook
from hospflow_core.scheduling.desk.records import desk_time
from hospflow_core.scheduling.desk.slots import (
    Offer,
    SlotRequest,
    earliest_slots,
    open_slots,
    rank_slots,
    record_offer,
)
from hospflow_core.scheduling.people import DIED
from hospflow_core.workspace.cache import cached
from hospflow_core.workspace.calendar import WEEKDAYS
from hospflow_core.workspace.viewer import Viewer

ANY_HOUR = "Any hour"
HOURS = {
    ANY_HOUR: (0, 24),
    "Mornings": (0, 12),
    "Afternoons": (12, 24),
    "From 10:00": (10, 24),
    "09:00 to 15:00": (9, 15),
    "From 15:00": (15, 24),
}
TITLE = "Find a slot"

_ranked = cached(rank_slots)  # picking a day, or a colleague's news, asks the same again


def view() -> None:
    viewer = session.viewer()
    asking, answer = st.columns([4, 7], gap="medium")
    with asking:
        who = caller.patient(viewer)
        request = _request(viewer, who)
    with answer:
        if who.get("not_to_call") == DIED:
            st.warning("This patient is recorded as having died.", icon=":material/block:")
            return
        try:
            offer = _ranked(viewer, request)
        except HospFlowError as no_model:  # the patient on the phone still needs a slot
            _cards(earliest_slots(viewer, request), outlook.storms(viewer))
            st.caption(f"No risks are shown. {plain(str(no_model))}")
            return
        if (offered := (request.patient_id, offer.choices.to_csv())) != caller.current().offered:
            record_offer(viewer, request, offer)
            caller.current().offered = offered
        _show(request, offer, outlook.storms(viewer))


def open_for(call: pd.Series) -> None:
    """Come here from a call, with its patient found and its clinic, visit type and due date filled in."""
    text = call[["record_number", "name"]].dropna().iloc[0]
    wishes = call.filter(["clinic", "visit_type"]).dropna().to_dict()
    if pd.notna(due_by := call.get("due_by")):
        wishes["due_by"] = due_by.date()
    caller.start(text, call["patient_id"], **wishes)
    st.session_state[parts.VIEW] = TITLE


def _request(viewer: Viewer, who: dict[str, str]) -> SlotRequest:
    slots, today = open_slots(viewer), desk_time(viewer).date()
    days, timed = sorted(set(slots["starts_at"].dt.day_of_week)), slots["starts_at_has_clock"].any()
    clinic, chosen = st.session_state.get(parts.CLINIC) or who.get("last_clinic"), {}
    places = [st.container(), *st.columns(2)]
    for place, name in zip(places, ("clinic", "visit_type", "provider"), strict=True):
        if choices := parts.options(slots[name]):
            usual = {"clinic": clinic, "visit_type": slots[name].mode()[0]}.get(name)
            chosen[name] = caller.wish(
                name,
                place.selectbox,
                usual if usual in choices else None,
                {None, *choices}.__contains__,
                label=name.replace("_", " ").capitalize(),
                options=choices,
                index=None,
                placeholder="Any",
            )
            if chosen[name]:
                slots = slots[(slots[name] == chosen[name]) | slots[name].isna()]
    left, right = st.columns(2)
    due_by = caller.wish(
        "due_by",
        left.date_input,
        None,
        lambda day: not day or day >= today,
        label="Due by",
        value=None,
        min_value=today,
        format="YYYY-MM-DD",
    )
    hours = timed and caller.wish(
        "hours", right.selectbox, ANY_HOUR, HOURS.__contains__, label="Hours", options=HOURS
    )
    weekdays = caller.wish(
        "weekdays",
        st.pills,
        [],
        set(days).issuperset,
        label="Days that suit",
        options=days,
        selection_mode="multi",
        format_func=lambda day: WEEKDAYS[day][:3],
    )
    return SlotRequest(
        who.get("patient_id"),
        clinic=chosen.get("clinic"),
        visit_type=chosen.get("visit_type"),
        provider=chosen.get("provider"),
        due_by=due_by,
        weekdays=frozenset(weekdays),
        hours=HOURS[hours or ANY_HOUR],
    )


def _cards(offer: Offer, storms: dict[pd.Timestamp, str]) -> None:
    if offer.slots.empty:
        st.info(plain(offer.verdict), icon=":material/event_busy:")
    else:
        choices = parts.worded(offer.choices).to_dict("records")
        markup.show("scheduler/offer.html", offer=offer, choices=choices, storms=storms)


def _show(request: SlotRequest, offer: Offer, storms: dict[pd.Timestamp, str]) -> None:
    _cards(offer, storms)
    if offer.slots.empty:
        return
    calendar.show(offer.slots, request.due_by, storms)
    notes = [
        "" if request.patient_id else "No patient is chosen, so these risks are a new patient's.",
        ""
        if offer.slots["slot_id"].notna().any()
        else "No open slots were exported: these are the usual days and hours.",
        parts.TWO_OUTCOMES if offer.slots["p_late_cancel"].isna().all() else "",
    ]
    st.caption(" ".join([*notes, "Book it in the health record."]).strip())
