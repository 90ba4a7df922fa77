"""Pages that update by themselves, and lists that hold still meanwhile.

The browser (`live.js`) asks for a new run when `pulse.version` changes. Only it knows whether anyone is at work,
so it also says when the lists may take their new order.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import pandas as pd
import streamlit as st

from dashboard import markup
from dashboard.server import pulse
from hospflow_core.workspace import Workspace

_LISTS = "live-lists"


@dataclass
class _Lists:
    """A tab's lists, as last shown."""

    shown: dict[str, pd.DataFrame] = field(default_factory=dict)
    is_held: dict[str, bool] = field(default_factory=dict)  # for those of this run


@contextmanager
def updating(workspace: Workspace) -> Iterator[None]:
    """Around the run of a page."""
    version = pulse.version(workspace)  # first, so that news during the run is not taken as shown
    corner, lists = st.container(key="live"), _lists()
    lists.is_held.clear()
    yield
    lists.shown = {key: lists.shown[key] for key in lists.is_held}
    component = st.components.v2.component(
        "live", html=markup.render("live.html"), js=markup.asset("live.js")
    )
    with corner:
        component(
            key="live-pulse",
            data={"address": pulse.PATH, "version": version, "held": any(lists.is_held.values())},
            on_news_change=lambda: None,
            on_reorder_change=release,
        )


def steady(key: str, rows: pd.DataFrame, ids: str, unfiltered: pd.DataFrame | None = None) -> pd.DataFrame:
    """The rows in the order last shown under this key, which should name the list's filters.

    New rows come last. One that has `dropped` out keeps its place, with its values in `unfiltered` or else its last.
    """
    lists = _lists()
    before = lists.shown.get(key)
    if before is not None and before[ids].tolist() == rows[ids].tolist():
        before = None  # nothing to hold, which is usual
    if before is not None and unfiltered is not None:
        before = in_order_of(before, unfiltered, ids)[: len(before)]
    held = in_order_of(before, rows, ids)
    lists.shown[key], lists.is_held[key] = held, held[ids].tolist() != rows[ids].tolist()
    return held


def in_order_of(before: pd.DataFrame | None, rows: pd.DataFrame, ids: str) -> pd.DataFrame:
    rows = rows.assign(dropped=False).reset_index(drop=True)
    if before is None:
        return rows
    present = set(rows[ids].tolist())
    if dropped := [place for place, one in enumerate(before[ids].tolist()) if one not in present]:
        rows = pd.concat([rows, before.iloc[dropped].assign(dropped=True)], ignore_index=True)
    places = {one: place for place, one in enumerate(before[ids].tolist())}
    order = pd.Series([places.get(one, len(before)) for one in rows[ids].tolist()])
    return rows.iloc[order.argsort(kind="stable")].reset_index(drop=True)


def release() -> None:
    """Let every list take its own order again."""
    _lists().shown.clear()


def _lists() -> _Lists:
    return st.session_state.setdefault(_LISTS, _Lists())
