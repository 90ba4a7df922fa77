"""The `[feed]` settings, and how the feed is doing."""

from __future__ import annotations

import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from hospflow_core.workspace.folder import Workspace
from hospflow_core.workspace.journal import Journal, JournalError
from hospflow_core.workspace.settings import Section, Site

BEHIND_AFTER_SECONDS = 300
FEWEST_DAYS = 8  # an undone import needs the messages since it, and the last seven can be undone


@dataclass(frozen=True)
class Feed(Section):
    section = "feed"

    listen: str = "127.0.0.1"
    senders: str = ""  # addresses or networks; no other may connect
    tls_certificate: str = ""
    tls_key: str = ""
    tls_sender_authority: str = ""  # senders must then show a certificate that it signed
    profile: str = ""
    max_message_mb: float = 5
    keep_days: int = 14
    quiet_after_minutes: float = 30  # 0: never

    def __post_init__(self) -> None:
        if self.keep_days < FEWEST_DAYS:
            raise ValueError(f"keep_days must be at least {FEWEST_DAYS}, so that an import can be undone")
        if not 0 < self.max_message_mb <= 50:
            raise ValueError("max_message_mb must be above 0, and at most 50")


@dataclass(frozen=True)
class FeedStatus:
    last_message_at: datetime | None  # of the last that was taken, on the hospital's clock
    is_quiet: bool
    behind_since: datetime | None  # when the oldest message came that has waited too long to be stored
    is_unreadable: bool = False

    @property
    def is_behind(self) -> bool:
        return self.behind_since is not None

    @property
    def warning(self) -> str:
        from hospflow_core.workspace import wording  # it brings in pandas, which the listener has no use for

        if self.is_unreadable:
            return "The live feed's journal cannot be read."
        if self.behind_since:
            return (
                f"The live feed is behind: its news since {wording.time(self.behind_since)} is not shown yet."
            )
        if self.is_quiet and self.last_message_at:
            return f"The live feed has been quiet since {wording.time(self.last_message_at)}."
        return ""


def feed_status(workspace: Workspace) -> FeedStatus | None:
    """None where the site has never had a feed."""
    try:
        return _status(workspace)
    except JournalError:  # no reason for a page to fail
        return FeedStatus(None, is_quiet=False, behind_since=None, is_unreadable=True)


def _status(workspace: Workspace) -> FeedStatus | None:
    state, now = workspace.manifest(), time.time()
    with Journal.if_any(workspace) as journal:
        if not journal:
            return None
        [(last, waiting)] = journal.query(
            """SELECT (SELECT received FROM last_taken),
                      (SELECT received FROM messages WHERE number > ? ORDER BY number LIMIT 1)""",
            state["journal_position"],
        )
    minutes = 0 if state["demo"] else workspace.settings(Feed).quiet_after_minutes
    return FeedStatus(
        on_hospital_clock(workspace, last) if last else None,
        is_quiet=bool(last and minutes > 0 and now - last > minutes * 60),
        behind_since=on_hospital_clock(workspace, waiting)
        if waiting and now - waiting > BEHIND_AFTER_SECONDS
        else None,
    )


def on_hospital_clock(workspace: Workspace, seconds: float) -> datetime:
    return datetime.fromtimestamp(int(seconds), workspace.settings(Site).time_zone).replace(tzinfo=None)


def expire_messages(workspace: Workspace) -> None:
    """A damaged journal is flagged elsewhere, and does not stop a refresh."""
    with suppress(JournalError), Journal.if_any(workspace) as journal:
        if journal:
            journal.expire(workspace.settings(Feed).keep_days)
