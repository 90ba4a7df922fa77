"""Thirty users at a working pace. Each replays a browser's clicks, so that only the server is timed."""

import asyncio
import random
import secrets
import sys
import time

import httpx2
import psutil
import websockets
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from timing import spread

from dashboard.server.gate import cookie_name
from hospflow_core.access import accounts, sessions
from hospflow_core.inpatient.huddle.published import PATIENTS
from hospflow_core.workspace import Workspace, results
from hospflow_core.workspace.roles import STAFF_ROLES

USERS, SECONDS, BETWEEN_CLICKS, BETWEEN_CHECKS = 30, 180, 8, 3
MEMORY_READINGS = 6


async def measure(url: str, workspace: Workspace, reruns: list[bytes], server: psutil.Process) -> None:
    laps, failures, end = [], [], time.monotonic() + SECONDS

    async def click(number: int, headers: dict[str, str]) -> None:
        pace, place = random.Random(number), number * len(reruns) // USERS
        address = f"{url.replace('http', 'ws')}/_stcore/stream"
        async with websockets.connect(address, additional_headers=headers, max_size=None, proxy=None) as tab:
            while time.monotonic() + (pause := pace.uniform(0, 2 * BETWEEN_CLICKS)) < end:
                await asyncio.sleep(pause)
                began, place = time.perf_counter(), place + 1
                await tab.send(reruns[place % len(reruns)])
                while not _finishes(frame := await asyncio.wait_for(tab.recv(), 30)):
                    if b"could not be shown" in frame or b"session has ended" in frame:
                        failures.append(number)
                laps.append((time.perf_counter() - began) * 1000)

    async def check_session(number: int, headers: dict[str, str]) -> None:
        await asyncio.sleep(number * BETWEEN_CHECKS / USERS)
        while time.monotonic() < end:
            (await client.post("/session", headers=headers)).raise_for_status()
            await asyncio.sleep(BETWEEN_CHECKS)

    async def memory() -> None:
        for _ in range(MEMORY_READINGS):
            await asyncio.sleep(SECONDS / MEMORY_READINGS - 1)
            print(f"server memory: {server.memory_info().rss / 1e9:.2f} GB")

    people = [{"Cookie": f"{cookie_name(False)}={cookie}", "Origin": url} for cookie in _signed_in(workspace)]
    async with httpx2.AsyncClient(
        base_url=url, timeout=30, limits=httpx2.Limits(keepalive_expiry=1)
    ) as client:
        await asyncio.gather(
            memory(), *(work(*person) for work in (click, check_session) for person in enumerate(people))
        )
    spread(f"{USERS} users, {len(failures)} errors", laps)
    if failures:
        sys.exit(1)


def _signed_in(workspace: Workspace) -> list[str]:
    """Every other person is limited to a unit, and so shares no remembered answer with the rest."""
    units, cookies = results.latest(workspace, PATIENTS)["unit"].unique(), []
    for number in range(USERS):
        own = (units[number % len(units)],) * (number % 2)
        name = f"bench-{secrets.token_hex(4)}"
        account = accounts.Account(name, accounts.Kind.PASSWORD, tuple(STAFF_ROLES), own)
        accounts.add(workspace, account, "benchmark")
        cookies.append(sessions.start(workspace, account, "127.0.0.1"))
    return cookies


def _finishes(frame: bytes) -> bool:
    message = ForwardMsg.FromString(frame)
    return (
        message.HasField("script_finished") and message.script_finished != ForwardMsg.FINISHED_EARLY_FOR_RERUN
    )
