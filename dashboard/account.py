"""The corner of the header: who is signed in, or the demo's clock and role switcher."""

import streamlit as st

from dashboard import demo_day, markup, session
from hospflow_core.access.accounts import Kind
from hospflow_core.workspace.roles import Role

_CORNER = """<style>
    [data-testid="stLayoutWrapper"]:has(> .st-key-account) {
        position: fixed; top: 0; right: 3.6rem; z-index: 1000000; width: auto; height: 3.75rem; justify-content: center;
    }
    .st-key-account { flex: none; flex-wrap: nowrap; }
    .st-key-account > * { flex: none; width: auto; }
    [data-testid="stToolbar"] .rc-overflow { margin-right: 13rem; }
    .stApp:has(.st-key-demo-day) [data-testid="stToolbar"] .rc-overflow { margin-right: 19rem; }
    @media print { .st-key-account { display: none; } }
</style>"""
_TITLES = {None: "All roles", Role.WALL: "Wall screen"}


def corner(demo: bool) -> bool:
    """Returns whether the role was just switched."""
    st.html(_CORNER)
    with st.container(key="account", width="content", horizontal=demo):
        if demo:
            demo_day.control()
            return _switcher()
        _signed_in()
    return False


def _switcher() -> bool:
    roles = {_title(role): role for role in (None, *Role)}
    label = _title(st.session_state.get(session.DEMO_ROLE))
    chosen = st.menu_button(label, list(roles), icon=":material/switch_account:", type="tertiary")
    if chosen:
        st.session_state.clear()  # the last role's picks and filters may not be this one's to have
        st.session_state[session.DEMO_ROLE] = roles[chosen]
    return bool(chosen)


def _title(role: Role | None) -> str:
    return _TITLES.get(role) or str(role).replace("-", " ").capitalize()


def _signed_in() -> None:
    current = session.current()
    account = current.account
    may_change_password = account.kind is Kind.PASSWORD and not account.is_wall
    html = markup.render("server/account.html", account=account, may_change_password=may_change_password)
    watch = st.components.v2.component("watch", html='<div class="root"></div>', js=markup.asset("watch.js"))
    watch(key="watch", data={"html": html, "session": current.key, "seconds": current.left.total_seconds()})
