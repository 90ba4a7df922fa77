"""The live feed: whether it is flowing, what it brings, and what could not be used."""

import streamlit as st

from dashboard import tables, takeaway
from dashboard.tables import Column, Tone
from hospflow_core.intake.hl7 import monitoring
from hospflow_core.workspace import wording
from hospflow_core.workspace.feed import Feed, feed_status
from hospflow_core.workspace.journal import REFUSED, SET_ASIDE
from hospflow_core.workspace.viewer import Viewer

REFRESH_SECONDS = 15
TONES: dict[str, Tone] = {REFUSED.capitalize(): "alert", SET_ASIDE.capitalize(): "watch"}


def show(viewer: Viewer) -> None:
    if feed_status(viewer.workspace):
        _state(viewer)
    else:
        st.info(
            "No live feed has been started. Run `hospflow listen`, and have the health record send it HL7 v2 "
            "messages. The pages then follow the day."
        )


@st.fragment(run_every=REFRESH_SECONDS)
def _state(viewer: Viewer) -> None:
    _summary(viewer)
    _problems(viewer)
    if len(counts := monitoring.counts(viewer)):
        st.subheader("Received")
        columns = [
            Column("Message", "type", "strong"),
            Column("Last hour", "hour", "number"),
            Column("Last 24 hours", "day", "number"),
            Column("Latest", "last", "time"),
        ]
        tables.table(counts, columns, title="Messages received")


def _summary(viewer: Viewer) -> None:
    status, waiting = feed_status(viewer.workspace), monitoring.waiting(viewer)
    queue = f"Waiting to be stored: {waiting:,}." if waiting else "None is waiting to be stored."
    if not (status and status.last_message_at):
        st.info("The listener has been started, and has taken no message yet.")
    elif status.warning:
        cause = "see its log" if status.is_behind else "that the sender is connected"
        st.warning(f"{status.warning} {queue} Check that `hospflow listen` is running, and {cause}.")
    else:
        st.success(f"The last message came on {wording.time(status.last_message_at)}. {queue}")


def _problems(viewer: Viewer) -> None:
    problems, days = monitoring.problems(viewer), viewer.workspace.settings(Feed).keep_days
    if problems.empty:
        return
    st.subheader(f"Not used, in the last {days} days")
    rows = problems.assign(
        outcome=problems["outcome"].str.capitalize(),
        reason=problems["reason"].str.replace(r"^(it|its|a|the)\b", lambda word: word[0].title(), regex=True),
        example=problems["type"] + ", control id " + problems["control_id"].replace("", "none"),
    )
    columns = [
        Column("Outcome", "outcome", "chips", tones=TONES),
        Column("Reason", "reason"),
        Column("Messages", "messages", "number"),
        Column("Latest", "last", "time", below="example"),
    ]
    tables.table(rows, columns, title="Messages not used")
    st.caption(
        "Refused: the sender got an error. Set aside: a row failed the checks that files pass. "
        "Left out: HospFlow has no use for it, or for a part of it."
    )
    with st.container(horizontal=True):
        for outcome in (one for one in (REFUSED, SET_ASIDE) if one in set(problems["outcome"])):
            _download(viewer, outcome)


def _download(viewer: Viewer, outcome: str) -> None:
    takeaway.download(
        viewer,
        f"Messages {outcome}",
        f"{outcome.replace(' ', '-')}.hl7",
        lambda: monitoring.messages_with(viewer, outcome),
    )
