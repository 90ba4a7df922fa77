"""Many users at a working pace, through nginx and TLS as the manual sets them up. Linux only.

python benchmarks/crowd.py WORKSPACE [--users 100] [--processes 2] [--minutes 5] [--recording FILE]

It works on a copy of the workspace, with people's work moved to a throwaway PostgreSQL. A browser's clicks are
recorded once and each user replays them, so only the server is timed. Each tab also does what a real one does by
itself: it checks its session, asks for news, and runs the page again when there is some. Half of the users are limited
to one unit, so the recorded picks and entries, which are about other units' patients, mostly do nothing for them.
"""

import argparse
import asyncio
import json
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import clicks
import httpx2
import numpy as np
import psutil
import websockets
from server import signing_in_copy
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from timing import spread

from dashboard import markup
from dashboard.server.gate import cookie_name
from hospflow_core.access import accounts, sessions
from hospflow_core.access.backup import copy_rows
from hospflow_core.inpatient.huddle.published import PATIENTS
from hospflow_core.workspace import Workspace, results, work
from hospflow_core.workspace.roles import STAFF_ROLES
from tests.server import nginx


def _seconds(script: str, name: str) -> float:
    """As the browser has it."""
    return int(re.search(rf"const {name} = ([\d_]+)", markup.asset(script))[1]) / 1000


BETWEEN_CLICKS = 8  # seconds, on average
CHECK_EVERY = _seconds("watch.js", "EVERY")
ASK_EVERY, REST = _seconds("live.js", "ASK_EVERY"), _seconds("live.js", "REST")
REPORTS, PATIENCE = 12, 120


@dataclass
class Tally:
    """In milliseconds."""

    clicks: list[float] = field(default_factory=list)
    updates: list[float] = field(default_factory=list)
    errors: Counter[str] = field(default_factory=Counter)
    is_over: bool = False  # cancelling is not enough, as a request that is just ending can swallow it


@dataclass
class Tab:
    """One person's. `news` is where its page asks for news, and the version that it shows."""

    socket: websockets.ClientConnection
    client: httpx2.AsyncClient
    tally: Tally
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    last: bytes = b""
    news: tuple[str, str] | None = None
    updated: float = 0  # when it was first shown that version
    is_touched: bool = False  # since it last checked its session
    views: dict[str, str] = field(default_factory=dict)  # the id of each row of tabs, by its key

    async def click(self, reruns: list[bytes], pace: random.Random) -> None:
        place = pace.randrange(len(reruns))
        while not self.tally.is_over:
            await asyncio.sleep(pace.uniform(0, 2 * BETWEEN_CLICKS))
            place += 1
            self.is_touched = True
            self.tally.clicks.append(1000 * await self._run(reruns[place % len(reruns)]))

    async def check_session(self) -> None:
        while not self.tally.is_over:
            await asyncio.sleep(CHECK_EVERY)
            is_touched, self.is_touched = self.is_touched, False
            await self._ask("POST", "/session" + "?active" * is_touched)

    async def follow_news(self) -> None:
        while not self.tally.is_over:
            await asyncio.sleep(ASK_EVERY)
            if not (news := self.news) or not (answer := await self._ask("GET", news[0])):
                continue
            if answer["version"] == news[1] or news != self.news:
                continue
            if answer["busy"] and time.monotonic() - self.updated < REST:
                await asyncio.sleep(ASK_EVERY)
            else:
                self.tally.updates.append(1000 * await self._run(_without_triggers(self.last)))

    async def _ask(self, method: str, path: str) -> dict:
        answer = await self.client.request(method, path)
        self.tally.errors[f"{path}: {answer.status_code}"] += answer.is_error
        return {} if answer.is_error else answer.json()

    async def _run(self, rerun: bytes) -> float:
        """Seconds to the end of the run, with any wait for this tab's own update."""
        began = time.perf_counter()
        async with self.turn:
            self.last, shown, self.news = rerun, self.news, None
            await self.socket.send(self._as_own(rerun))
            while not self._finishes(await asyncio.wait_for(self.socket.recv(), PATIENCE)):
                pass
            if self.news != shown:
                self.updated = time.monotonic()
        return time.perf_counter() - began

    def _as_own(self, rerun: bytes) -> bytes:
        """The id of a row of tabs depends on which was open last time, so the recorded one may name nothing."""
        message = BackMsg.FromString(rerun)
        for widget in message.rerun_script.widget_states.widgets:
            widget.id = self.views.get(_key(widget.id), widget.id)
        return message.SerializeToString()

    def _finishes(self, frame: bytes) -> bool:
        """Whether the run has ended. Until then, note what a browser would."""
        message = ForwardMsg.FromString(frame)
        element = message.delta.new_element
        if views := message.delta.add_block.tab_container.id:
            self.views[_key(views)] = views
        if element.bidi_component.component_name == "live":
            data = json.loads(element.bidi_component.json)
            self.news = data["address"], data["version"]
        for sign in ("could not be shown", "session has ended"):
            self.tally.errors[sign] += sign in element.alert.body
        is_cut_short = message.script_finished == ForwardMsg.FINISHED_EARLY_FOR_RERUN
        return message.HasField("script_finished") and not is_cut_short


async def drive(site: nginx.Site, cookies: list[str], reruns: list[bytes], seconds: float) -> Tally:
    tally = Tally()

    async def person(number: int, cookie: str) -> None:
        pace, headers = random.Random(number), {"Cookie": f"{cookie_name(True)}={cookie}", "Origin": site.url}
        await asyncio.sleep(pace.uniform(0, BETWEEN_CLICKS))
        stream = f"{site.url.replace('https', 'wss')}/_stcore/stream"
        options = {"max_size": None, "proxy": None, "open_timeout": PATIENCE, "ping_interval": None}
        async with (
            websockets.connect(stream, ssl=site.trust, additional_headers=headers, **options) as socket,
            httpx2.AsyncClient(
                base_url=site.url, headers=headers, verify=site.trust, timeout=PATIENCE, trust_env=False
            ) as client,
            asyncio.TaskGroup() as doing,
        ):
            tab = Tab(socket, client, tally)
            for habit in (tab.click(reruns, pace), tab.check_session(), tab.follow_news()):
                doing.create_task(habit)

    async with asyncio.TaskGroup() as crowd:
        people = [crowd.create_task(person(*one)) for one in enumerate(cookies)]
        await _report(site, tally, seconds)
        tally.is_over = True
        for one in people:
            one.cancel()
    return tally


async def _report(site: nginx.Site, tally: Tally, seconds: float) -> None:
    servers = [psutil.Process(command.pid).children()[0] for command in site.servers]
    measured = [*servers, psutil.Process()]
    print("minute  clicks  p95 ms  updates   CPU % of each server, then of this driver   GB of each server")
    for process in measured:
        process.cpu_percent()
    for report in range(1, REPORTS + 1):
        clicked, updated = len(tally.clicks), len(tally.updates)
        await asyncio.sleep(seconds / REPORTS)
        laps = tally.clicks[clicked:]
        cpu = " ".join(f"{process.cpu_percent():4.0f}" for process in measured)
        memory = " ".join(f"{server.memory_info().rss / 1e9:.2f}" for server in servers)
        print(
            f"{report * seconds / REPORTS / 60:6.1f} {len(laps):7} {np.percentile(laps or [np.nan], 95):7.0f} "
            f"{len(tally.updates) - updated:8}   {cpu:43} {memory}",
            flush=True,
        )


def _key(widget_id: str) -> str:
    return widget_id.split("-", 2)[-1]


def _without_triggers(rerun: bytes) -> bytes:
    """The same page with the same choices, and no button pressed."""
    message = BackMsg.FromString(rerun)
    widgets = message.rerun_script.widget_states.widgets
    kept = [widget for widget in widgets if "trigger" not in (widget.WhichOneof("value") or "")]
    del widgets[:]
    widgets.extend(kept)
    return message.SerializeToString()


def _signed_in(workspace: Workspace, users: int) -> list[str]:
    """Every other person is limited to a unit, and so shares few cached answers with the rest."""
    units, cookies = results.latest(workspace, PATIENTS)["unit"].unique(), []
    for number in range(users):
        own = (units[number // 2 % len(units)],) * (number % 2)
        account = accounts.Account(f"crowd-{number}", accounts.Kind.PASSWORD, tuple(STAFF_ROLES), own)
        accounts.add(workspace, account, "benchmark")
        cookies.append(sessions.start(workspace, account, "127.0.0.1"))
    return cookies


def _recorded(site: nginx.Site, cookie: str, file: Path) -> list[bytes]:
    if not file.exists():
        reruns = clicks.recorded(site.url, {"name": cookie_name(True), "value": cookie, "secure": True})
        file.write_text("\n".join(rerun.hex() for rerun in reruns), encoding="utf-8")
    return list(map(bytes.fromhex, file.read_text(encoding="utf-8").split()))


@contextmanager
def _on_postgresql(original: Path, folder: Path) -> Iterator[Workspace]:
    workspace = signing_in_copy(original, folder)
    script = ["sh", Path(__file__).parents[1] / ".ci" / "postgresql"]
    url = os.environ["HOSPFLOW_SITE_DATABASE_URL"] = subprocess.check_output(script, text=True).strip()
    try:
        stored = work.open_database(folder / work.SQLITE_FILE, (folder, workspace.manifest()))
        copy_rows(stored, work.engine(workspace))
        yield workspace
    finally:
        subprocess.run([*script, "stop", url], check=True, capture_output=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("workspace", type=Path)
    parser.add_argument("--users", type=int, default=100)
    parser.add_argument("--processes", type=int, default=2)
    parser.add_argument("--minutes", type=float, default=5)
    parser.add_argument("--recording", type=Path, help="keep the recorded clicks here, for the next run")
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as scratch,
        _on_postgresql(options.workspace, Path(scratch, "workspace")) as workspace,
        nginx.serving(workspace, Path(scratch), options.processes) as site,
    ):
        cookies = _signed_in(workspace, options.users)
        reruns = _recorded(site, cookies[0], options.recording or Path(scratch, "clicks"))
        tally = asyncio.run(drive(site, cookies, reruns, 60 * options.minutes))
    spread(f"{options.users} users' clicks", tally.clicks)
    spread("the second half of them", tally.clicks[len(tally.clicks) // 2 :])
    if tally.updates:
        spread("pages updating by themselves", tally.updates)
    if errors := +tally.errors:
        sys.exit(f"Errors: {dict(errors)}")


if __name__ == "__main__":
    main()
