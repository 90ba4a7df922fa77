"""`hospflow listen`: one process takes messages, and its child stores them and updates the lists.

Scoring holds Python's lock for seconds at a time, so in one process it would hold up the acknowledgements.
"""

from __future__ import annotations

import asyncio
import logging
import multiprocessing
import os
import signal
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path

from filelock import FileLock, Timeout

from hospflow_core.errors import HospFlowError
from hospflow_core.intake.hl7.dialect import Dialect
from hospflow_core.intake.hl7.inbox import Inbox
from hospflow_core.intake.hl7.receiving import Receiver
from hospflow_core.intake.hl7.server import Server
from hospflow_core.workspace import Workspace, settings
from hospflow_core.workspace.feed import Feed
from hospflow_core.workspace.journal import Journal
from hospflow_core.workspace.sockets import bind, is_loopback

log = logging.getLogger(__name__)

SECONDS_TO_FINISH, SECONDS_TO_RESTART = 30, 5


@dataclass(frozen=True)
class Listener:
    workspace: Workspace
    port: int | None  # 0 takes any that is free; None takes no messages
    folder: Path | None = None  # a drop folder to watch
    profile: str | None = None
    child_log: Callable[[], AbstractContextManager] = nullcontext

    def run(self) -> None:
        """Until it is interrupted or terminated."""
        workspace = self.workspace
        if self.folder and not self.folder.is_dir():
            raise HospFlowError(f"There is no drop folder at {self.folder}.")
        dialect = Dialect.of(workspace, self.profile)
        with self._alone(), ExitStack() as stack:
            if self.port is None:
                asyncio.run(self._until_stopped(dialect))
                return
            server = Server(workspace.settings(Feed), workspace.root)
            if workspace.manifest()["demo"] and not is_loopback(server.settings.listen):
                raise HospFlowError("The demo takes messages only from this machine.")
            bound = stack.enter_context(bind(server.settings.listen, self.port))
            journal = stack.enter_context(closing(Journal(workspace)))
            journal.number_after(workspace.manifest()["journal_position"])
            asyncio.run(self._until_stopped(dialect, (server, bound, Receiver(journal, dialect))))

    @contextmanager
    def _alone(self) -> Iterator[None]:
        try:
            held = FileLock(self.workspace.root / "listen.lock", mode=0o600).acquire(timeout=0)
        except Timeout:
            raise HospFlowError("Another `hospflow listen` is running on this workspace.") from None
        with held:
            yield

    async def _until_stopped(
        self, dialect: Dialect, feed: tuple[Server, socket.socket, Receiver] | None = None
    ) -> None:
        loop, stopped = asyncio.get_running_loop(), asyncio.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: loop.call_soon_threadsafe(stopped.set))
        serving = None
        if feed:
            server, bound, receiver = feed
            serving = asyncio.create_task(server.serve(bound, receiver))
            log.info("Listening for HL7 on %s, port %d", *bound.getsockname()[:2])
        while not stopped.is_set():
            context = multiprocessing.get_context("spawn")
            orders, to_child = context.Pipe(duplex=False)
            child = context.Process(target=self._follow, args=(dialect, orders))
            with to_child, orders:
                child.start()
                while child.is_alive() and not await _within(1, stopped):
                    pass
                if stopped.is_set():
                    if serving:
                        serving.cancel()
                    to_child.send("stop")
                    await asyncio.to_thread(child.join, SECONDS_TO_FINISH)
                else:
                    log.error("Storing stopped with status %s, and is started again", child.exitcode)
                    await _within(SECONDS_TO_RESTART, stopped)

    def _follow(self, dialect: Dialect, orders: Connection) -> None:
        """The child's work. It ends with its parent, however that ends."""
        stop = threading.Event()

        def obey() -> None:
            with suppress(EOFError, OSError):
                while orders.recv():
                    stop.set()
            os._exit(1)  # safe at any point: a change to the workspace is whole or absent

        for number in (signal.SIGINT, signal.SIGTERM):  # sent to both; the parent says when to stop
            signal.signal(number, signal.SIG_IGN)
        threading.Thread(target=obey, daemon=True).start()
        settings.keep_last_good(self.workspace.root)
        logging.getLogger("hospflow_core.intake").setLevel(logging.WARNING)  # or each second would add lines
        from hospflow_core.live import follow

        with self.child_log(), Journal.if_any(self.workspace) as journal:
            inbox = Inbox(journal, dialect) if journal else None
            follow(self.workspace, inbox, stop, self.folder)
            if inbox:
                inbox.store_all()


async def _within(seconds: float, event: asyncio.Event) -> bool:
    with suppress(TimeoutError):
        await asyncio.wait_for(event.wait(), seconds)
    return event.is_set()
