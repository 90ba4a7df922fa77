"""The demo's clock, which plays its day forward."""

from datetime import time

import streamlit as st

from dashboard import session
from dashboard.words import plain
from hospflow_core.demo.remote import DAY_ENDS, DAY_STARTS, PAUSE, PLAY, START_OVER, Remote, can_play
from hospflow_core.workspace import Workspace

BED_MEETINGS = (time(11), time(14))


@st.cache_resource(show_spinner=False)
def _remote(root: str) -> Remote:
    """Every visitor is in the same hospital."""
    return Remote(Workspace.open(root))


def control() -> None:
    if can_play(workspace := session.served()):
        remote = _remote(str(workspace.root))
        shown = (remote.is_playing, remote.is_busy)
        st.fragment(_clock, run_every=1 if any(shown) else None)(remote, shown)


def _clock(remote: Remote, shown: tuple[bool, bool]) -> None:
    now = remote.workspace.now().time()
    orders = {"Pause": PAUSE} if remote.is_playing else {"Play the day": PLAY} if now < DAY_ENDS else {}
    orders |= {f"Skip to {meeting:%H:%M}": f"{meeting:%H:%M}" for meeting in BED_MEETINGS if now < meeting}
    if now > DAY_STARTS:
        orders["Start over"] = START_OVER
    icon = "hourglass_top" if remote.is_busy else "play_arrow" if remote.is_playing else "schedule"
    label = f"{now:%H:%M}" if now > DAY_STARTS else "Play"
    if chosen := st.menu_button(
        label, list(orders), key="demo-day", icon=f":material/{icon}:", type="tertiary"
    ):
        remote.order(orders[chosen])
    if chosen or (remote.is_playing, remote.is_busy) != shown:
        st.rerun()
    if remote.failure and st.session_state.get("demo-day-failure") != remote.failure:
        st.toast(plain(remote.failure), icon=":material/error:", duration="long")
    st.session_state["demo-day-failure"] = remote.failure
