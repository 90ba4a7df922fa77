"""What every page shares: its heading, its views, and what it says when it has nothing to show."""

from collections.abc import Callable, Iterable, Mapping
from datetime import datetime, timedelta
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from dashboard import markup, tables
from dashboard.words import plain
from hospflow_core.tables import TABLES
from hospflow_core.workspace import Workspace, freshness, results, wording
from hospflow_core.workspace.feed import feed_status
from hospflow_core.workspace.manifest import Publication
from hospflow_core.workspace.roles import Permission
from hospflow_core.workspace.settings import Site
from hospflow_core.workspace.viewer import Viewer
from hospflow_core.workspace.wording import counted

STOPPED = timedelta(minutes=15)  # updates come every few minutes, even with no news
BEHIND = timedelta(hours=1)  # a site may send admissions live, and its chart only at night


def heading(viewer: Viewer, title: str, *tasks: str, feeds: Iterable[str] = ()) -> None:
    """The page's title, how live the predictions of `tasks` are, and which of their tables, or of `feeds`, are late."""
    workspace = viewer.workspace
    published = {task: found for task in tasks if (found := results.current(workspace, task))}
    moments = {task: datetime.fromisoformat(found["as_of"]) for task, found in published.items()}
    live = {
        task: found for task, found in published.items() if results.is_amended(workspace.manifest(), task)
    }
    age = workspace.now() - min(moments.values()) if moments else timedelta()
    st.set_page_config(page_title=f"{title} · HospFlow")
    markup.show(
        "heading.html",
        title=title,
        as_of=min((moments[task] for task in moments if task not in live), default=None),
        age=f" ({_span(age)} ago)" if age >= timedelta(hours=1) else "",
        method=published[tasks[0]]["method"] if len(tasks) == len(published) == 1 else "",
        made_up=workspace.manifest()["demo"],
        **_liveness(workspace, list(live.values())),
    )
    fix = "Import" if viewer.may(Permission.DATA) else "Ask your analyst to import"
    late = workspace.late_feeds(
        [*feeds, *(table for found in published.values() for table in found["tables"])]
    )
    if age > timedelta(hours=workspace.settings(Site).stale_after_hours):
        changed = wording.late_feeds(late) or "Patients and bookings have changed since."
        st.error(
            f"**This data is {_span(age)} old.** {changed} {fix} a new export and refresh.",
            icon=":material/warning:",
        )
    elif late:
        st.warning(
            f"**Some data is late.** {wording.late_feeds(late)} {fix} it and refresh.",
            icon=":material/schedule:",
        )
    for task in tasks:
        if failure := results.failures(workspace).get(task):
            shown = "The last good results are shown. " if results.current(workspace, task) else ""
            cause = plain(failure["message"]) if viewer.may(Permission.DATA) else "Tell your analyst."
            st.error(f"**The last refresh of {task} failed.** {shown}{cause}", icon=":material/error:")


def _liveness(workspace: Workspace, live: list[Publication]) -> dict[str, Any]:
    """For the tasks that have been updated since their refresh. Chips, not banners, so that no row moves."""
    now, status = workspace.now(), feed_status(workspace)
    live_at = min((datetime.fromisoformat(found["as_of"]) for found in live), default=None)
    reached = {
        table: moment
        for table in {table for found in live for table in found["tables"]} & {"stays", "events", "notes"}
        if live_at and (moment := freshness.as_of(workspace.manifest(), table)) and live_at - moment > BEHIND
    }
    names = "; ".join(freshness.FEEDS[table] for table in sorted(reached)).capitalize()
    return {
        "now": now,
        "live_at": live_at,
        "stopped": any(now - datetime.fromisoformat(found["published_at"]) > STOPPED for found in live),
        "behind": f"{names} as of {wording.time(min(reached.values()), now)}" if reached else "",
        "feed_warning": status.warning if status else "",
    }


def _span(age: timedelta) -> str:
    hours = age.total_seconds() / 3600
    return counted(hours, "hour") if hours < 48 else counted(hours // 24, "day")


def is_lit(viewer: Viewer, task: str, table: str) -> bool:
    """Whether the task has published anything. If not, say what would light it up."""
    if results.current(viewer.workspace, task):
        return True
    is_in = table in viewer.workspace.manifest()["facts"]
    if not viewer.may(Permission.DATA):
        step = "refresh" if is_in else f"import a file of **{table}**"
        advice = f"There is nothing to show yet. Ask your analyst to {step}."
    elif is_in:
        advice = (
            f"The **{table}** file is in, but nothing has been predicted from it. Refresh on the Data page."
        )
    else:
        columns = ", ".join(f"`{name}`" for name in TABLES[table].enough)
        advice = f"Import a file of **{table}** to light this up. `{table}.csv` needs only {columns}."
    st.info(advice, icon=":material/upload_file:")
    return False


def views(key: str, by_title: Mapping[str, Callable[[], object]], kept: str = "") -> None:
    """Tabs, of which only the open one runs, and the one named `kept`, so that what was entered there stays.

    The open one is remembered across pages.
    """
    remembered = st.session_state.get(f"{key}-open")
    default = st.session_state.get(f"{key}-default") if key in st.session_state else remembered
    st.session_state[f"{key}-default"] = default
    tabs = st.tabs(
        list(by_title), key=key, default=default if default in by_title else None, on_change="rerun"
    )
    for tab, (title, view) in zip(tabs, by_title.items(), strict=True):
        if tab.open:
            st.session_state[f"{key}-open"] = title
        if tab.open or title == kept:
            with tab:
                view()


def side_panel(key: str) -> DeltaGenerator:
    """A box that scrolls, as tall as the list beside it. A new `key` starts it at the top."""
    return st.container(height=tables.HEIGHT, gap="xsmall", key=f"side-{key}")
