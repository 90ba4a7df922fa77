"""Storing the journal's messages in the tables, a batch at a time."""

from __future__ import annotations

import time

from hospflow_core.intake.hl7 import stays, translation
from hospflow_core.intake.hl7.dialect import Dialect
from hospflow_core.intake.live import store_changes
from hospflow_core.intake.settings import MB
from hospflow_core.workspace.feed import Feed
from hospflow_core.workspace.journal import LEFT_OUT, SET_ASIDE, Journal

MOST_MESSAGES, MOST_BYTES = 1000, 2 * MB  # parsed, a message takes a hundred times its size
EXPIRE_EVERY_SECONDS = 600


class Inbox:
    def __init__(self, journal: Journal, dialect: Dialect) -> None:
        self.journal, self.dialect, self.workspace = journal, dialect, journal.workspace
        self._expired = float("-inf")

    def store_next(self) -> set[str] | None:
        """Store the next few messages, and return the stays that have news. None if no message is waiting.

        A message that comes late is followed by those that overtook it, once more, so order does not matter.
        """
        self._expire()
        manifest = self.workspace.manifest()
        after = manifest["journal_position"]
        if not (entries := self.journal.after(after, MOST_MESSAGES, MOST_BYTES)):
            return None
        last = entries[-1].number
        entries += self.journal.to_read_again(after + 1, last, stays.NO_STAY)
        contents = {entry.number: entry.content for entry in entries if entry.changed_at}
        changes, remarks = translation.changes_of(self.workspace, manifest, contents, self.dialect, after)
        stored = store_changes(self.workspace, changes, (after, last))
        problems = {number: [(LEFT_OUT, one) for one in remarks[number]] for number in contents}
        for change, reason in stored.set_aside:
            problems.setdefault(change.message, []).append((SET_ASIDE, f"{change.table}: {reason}"))
        self.journal.note(problems)
        return stored.stays

    def store_all(self) -> set[str]:
        return set().union(*iter(self.store_next, None))

    def _expire(self) -> None:
        if time.monotonic() - self._expired > EXPIRE_EVERY_SECONDS:
            self._expired = time.monotonic()
            self.journal.expire(self.workspace.settings(Feed).keep_days)
