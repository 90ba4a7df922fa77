"""Following the day: store what the feed and the drop folder bring, and keep the published lists current."""

from __future__ import annotations

import logging
import threading
import time
from pathlib import Path

from hospflow_core import pipeline
from hospflow_core.errors import safe_to_show
from hospflow_core.intake.drop import WatchedFolder
from hospflow_core.intake.hl7.inbox import Inbox
from hospflow_core.workspace import Workspace

log = logging.getLogger(__name__)

IDLE_SECONDS, RETRY_SECONDS = 0.2, 10
BACKLOG = 500  # after so many messages at once, more are likely to be waiting
RESCORE_ALL_SECONDS = 900  # barriers also come and go as time passes
MOST_SECONDS_BEHIND = 60  # a backlog is stored first, but the lists are still updated this often


class Follower:
    def __init__(
        self, workspace: Workspace, inbox: Inbox | None, folder: WatchedFolder | None = None
    ) -> None:
        self.workspace, self.inbox, self.folder = workspace, inbox, folder
        self._changed: set[str] | None = None  # the stays to rescore; None where any may have news
        self._scored: object = None  # the facts and publications that the last update saw
        self._others = self._written_by_others()
        self._rescored_all = time.monotonic()
        self._failures: dict[str, str] = {}
        self._folder_failed = float("-inf")

    def step(self) -> bool:
        """Store what has come and update the lists. Returns whether there was anything to do."""
        self._take_files()
        began = time.monotonic()
        while self._store_messages() and time.monotonic() - began < MOST_SECONDS_BEHIND:
            pass
        if (others := self._written_by_others()) != self._others:
            self._others, self._changed = others, None
        state = self.workspace.manifest()
        if not state["live_until"] or (seen := (state["facts"], state["exported"], others)) == self._scored:
            return False
        self._update()
        self._scored = seen
        return True

    def _take_files(self) -> None:
        """A folder that fails, such as a share that is not mounted, must not hold up the messages."""
        if self.folder and time.monotonic() - self._folder_failed > RETRY_SECONDS:
            try:
                self.folder.take_new_files()
            except Exception as error:
                log.error("%s", safe_to_show(error))
                self._folder_failed = time.monotonic()

    def _store_messages(self) -> bool:
        """Returns whether there is a backlog."""
        before = self.workspace.manifest()["journal_position"]
        if self.inbox and (stays := self.inbox.store_next()) and self._changed is not None:
            self._changed |= stays
        return self.workspace.manifest()["journal_position"] - before >= BACKLOG

    def _written_by_others(self) -> object:
        """Changes whenever an import, an undo, an erasure or a refresh ends."""
        state = self.workspace.manifest()
        published = {task: kept[-1]["folder"] for task, kept in state["publications"].items() if kept}
        return [entry["folder"] for entry in state["imports"][-1:]], state["erased"], published

    def _update(self) -> None:
        changed, self._changed = self._changed, None  # until it has worked
        if changed is None or time.monotonic() - self._rescored_all > RESCORE_ALL_SECONDS:
            changed, self._rescored_all = None, time.monotonic()
        failures = {task: str(error) for task, error in pipeline.update(self.workspace, changed).items()}
        for task, message in failures.items() - self._failures.items():
            log.error("Updating %s failed. %s", task, message)
        self._failures, self._changed = failures, None if failures else set()


def follow(
    workspace: Workspace, inbox: Inbox | None, stop: threading.Event, folder: Path | None = None
) -> None:
    """Until `stop` is set. A failure, such as a full disk, loses nothing and is tried again."""
    follower = Follower(workspace, inbox, WatchedFolder(workspace, folder) if folder else None)
    while not stop.is_set():
        try:
            if not follower.step():
                stop.wait(IDLE_SECONDS)
        except Exception as error:
            log.error("%s", safe_to_show(error))
            stop.wait(RETRY_SECONDS)
