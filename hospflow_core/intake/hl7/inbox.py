"""The journal's messages as changes of rows, for `hospflow_core.live` to store."""

from __future__ import annotations

import time
from collections.abc import Iterable
from contextlib import closing

from hospflow_core.intake.changes import RowChange
from hospflow_core.intake.hl7 import stays, translation
from hospflow_core.intake.hl7.dialect import Dialect
from hospflow_core.intake.hl7.receiving import Receiver
from hospflow_core.intake.live import Stored, store_changes
from hospflow_core.intake.profiles import ProfileName
from hospflow_core.intake.settings import MB
from hospflow_core.workspace import Workspace
from hospflow_core.workspace.feed import Feed
from hospflow_core.workspace.journal import LEFT_OUT, SET_ASIDE, Journal

MOST_MESSAGES, MOST_BYTES = 1000, 2 * MB  # parsed, a message takes a hundred times its size
EXPIRE_EVERY_SECONDS = 600


class Inbox:
    def __init__(self, journal: Journal, dialect: Dialect) -> None:
        self.journal, self.dialect, self.workspace = journal, dialect, journal.workspace
        self._problems: dict[int, list[tuple[str, str]]] = {}
        self._expired = float("-inf")

    def pending(self, after: int) -> tuple[list[RowChange], int]:
        """The changes of the next messages, and the number of the last.

        A message that comes late is followed by those that overtook it, once more, so order does not matter.
        """
        self._problems = {}
        if not (entries := self.journal.after(after, MOST_MESSAGES, MOST_BYTES)):
            return [], after
        last = entries[-1].number
        entries += self.journal.to_read_again(after + 1, last, stays.NO_STAY)
        contents = {entry.number: entry.content for entry in entries if entry.changed_at}
        changes, remarks = translation.changes_of(
            self.workspace, self.workspace.manifest(), contents, self.dialect, after
        )
        self._problems = {number: [(LEFT_OUT, one) for one in remarks[number]] for number in contents}
        return changes, last

    def settle(self, stored: Stored) -> None:
        for change, reason in stored.set_aside:
            self._problems.setdefault(change.message, []).append((SET_ASIDE, f"{change.table}: {reason}"))
        if self._problems:
            self.journal.note(self._problems)
        if time.monotonic() - self._expired > EXPIRE_EVERY_SECONDS:
            self._expired = time.monotonic()
            self.journal.expire(self.workspace.settings(Feed).keep_days)

    def store_all(self) -> Stored:
        """Store whatever is waiting, without updating the published lists."""
        total = Stored()
        while True:
            after = self.workspace.manifest()["journal_position"]
            changes, last = self.pending(after)
            if last == after:
                return total
            self.settle(stored := store_changes(self.workspace, changes, (after, last)))
            total.stays |= stored.stays
            total.set_aside += stored.set_aside


def take_messages(
    workspace: Workspace, messages: Iterable[bytes], profile: ProfileName = None
) -> list[bytes]:
    """What the listener does, without a socket. Returns the acknowledgements."""
    dialect = Dialect.of(workspace, profile)
    with closing(Journal(workspace)) as journal:
        journal.number_after(workspace.manifest()["journal_position"])
        receiver = Receiver(journal, dialect)
        replies = [receiver.take(raw) for raw in messages]
        Inbox(journal, dialect).store_all()
    return replies
