"""Playing a demo's day forward, as messages through the feed: MLLP on loopback, the journal, and the update."""

from __future__ import annotations

import asyncio
import shutil
import socket
import threading
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from datetime import datetime, time, timedelta
from functools import cached_property

from filelock import FileLock, Timeout
from hl7.client import MLLPClient

from hospflow_core import pipeline
from hospflow_core.demo.remote import DAY_ENDS, DAY_STARTS, PLAN, can_play
from hospflow_core.errors import HospFlowError
from hospflow_core.intake import feeds
from hospflow_core.intake.hl7.dialect import Dialect
from hospflow_core.intake.hl7.inbox import Inbox
from hospflow_core.intake.hl7.receiving import Receiver
from hospflow_core.intake.hl7.server import Server
from hospflow_core.simulate import Message, Plan, simulate_messages
from hospflow_core.workspace import Workspace, journal, work
from hospflow_core.workspace.feed import Feed
from hospflow_core.workspace.manifest import Scope
from hospflow_core.workspace.sockets import bind

BRIEFLY = timedelta(minutes=15)  # after longer, and on the hour, even patients with no news are scored again


def play_to(workspace: Workspace, clock: time) -> None:
    """Bring a workspace that `demo.create` made, with its published lists, to that time of its day."""
    Day(workspace).play_to(clock)


class Day:
    def __init__(self, workspace: Workspace) -> None:
        if not can_play(workspace):
            raise HospFlowError("Only a demo can play its day. If this is an older one, delete its folder.")
        self.workspace, self.plan = workspace, Plan.load(workspace.root / PLAN)
        self._updated: object = None  # the publications that the last update amended

    def _at(self, clock: time) -> datetime:
        return datetime.combine(self.plan.today or self.workspace.now(), clock)

    @cached_property
    def messages(self) -> list[Message]:
        return simulate_messages(self.plan, self._at(DAY_STARTS), self._at(DAY_ENDS))

    def play_to(self, clock: time) -> None:
        now, end = self.workspace.now(), self._at(min(clock, DAY_ENDS))
        if end <= now:
            return
        due = [message.content for message in self.messages if now <= message.sent_at <= end]
        with _alone(self.workspace):
            with closing(journal.Journal(self.workspace)) as kept:
                send(kept, due)
                changed = Inbox(kept, Dialect.of(self.workspace)).store_all()
            with self.workspace.change(Scope.FACTS) as change:  # the clock also moves when nothing happens
                feeds.note_live(
                    change.manifest, dict.fromkeys(["stays", *change.manifest["live_until"]], end)
                )
            self._update(changed if end - now <= BRIEFLY and end.minute else None)

    def keep_current(self) -> None:
        """A refresh replaces the day's updates, which then have to be made again."""
        state = self.workspace.manifest()
        if state["live_until"] and state["publications"] != self._updated:
            self._update(None)

    def _update(self, changed: set[str] | None) -> None:
        self._updated = self.workspace.manifest()["publications"]
        for task, error in pipeline.update(self.workspace, changed).items():
            raise HospFlowError(f"Updating {task} failed. {error}") from error

    def start_over(self) -> None:
        """Take back the messages, and what people have recorded since the morning."""
        workspace, morning = self.workspace, self._at(DAY_STARTS)
        with _alone(workspace):
            with workspace.change(Scope.FACTS, Scope.UPDATES) as change:
                for parts in change.manifest["facts"].values():
                    parts[:] = [part for part in parts if not part.get("live")]
                exported = max(feed["fresh_until"] for feed in change.manifest["feeds"].values())
                change.manifest.update({"exported": exported, "live_until": {}, "updates": {}})
            shutil.rmtree(workspace.root / journal.FOLDER, ignore_errors=True)
            self._unpublish_after(morning.isoformat())
            engine = work.engine(workspace)
            records = [table for table in work.tables_in(engine) if "recorded_at" in table.c]
            with engine.begin() as connection:
                for table in reversed(records):
                    connection.execute(table.delete().where(table.c.recorded_at > morning))

    def _unpublish_after(self, moment: str) -> None:
        published = self.workspace.manifest()["publications"].values()
        if any(one["as_of"] > moment for kept in published for one in kept):  # else, wait for no training
            with self.workspace.change(Scope.MODELS) as change:
                for kept in change.manifest["publications"].values():
                    kept[:] = [one for one in kept if one["as_of"] <= moment]


def send(kept: journal.Journal, messages: Iterable[bytes]) -> None:
    workspace = kept.workspace
    kept.number_after(workspace.manifest()["journal_position"])
    server, receiver = Server(Feed(), workspace.root), Receiver(kept, Dialect.of(workspace))
    with (
        bind(server.settings.listen, 0) as bound,
        _serving(server, bound, receiver),
        MLLPClient(*bound.getsockname()[:2]) as client,
    ):
        for message in messages:
            if b"MSA|AA|" not in client.send_message(message):
                raise HospFlowError("The feed refused a made-up message. The Data page says why.")


@contextmanager
def _serving(server: Server, bound: socket.socket, receiver: Receiver) -> Iterator[None]:
    with asyncio.Runner() as runner:
        loop = runner.get_loop()
        serving = loop.create_task(server.serve(bound, receiver))
        thread = threading.Thread(target=loop.run_until_complete, args=[asyncio.wait([serving])])
        thread.start()
        try:
            yield
        finally:
            loop.call_soon_threadsafe(serving.cancel)
            thread.join()


@contextmanager
def _alone(workspace: Workspace) -> Iterator[None]:
    try:
        held = FileLock(workspace.root / "listen.lock", mode=0o600).acquire(timeout=0)
    except Timeout:
        raise HospFlowError("Stop `hospflow listen` on this workspace before playing its day.") from None
    with held:
        yield
