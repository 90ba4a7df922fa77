"""The server's part of `run.py`: clicks in Chromium, thirty users at once, and the HTTP routes."""

import asyncio
import random
import secrets
import subprocess
import sys
import time
from pathlib import Path

import clicks
import httpx
import psutil
import websockets
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from timing import HOSPFLOW, spread

PORT = 8599
URL = f"http://127.0.0.1:{PORT}"
ROLES = [f"--role={role}" for role in ("case-manager", "scheduler", "administrator", "analyst")]
USERS, LOAD_SECONDS, SECONDS_BETWEEN_CLICKS = 30, 60, 8


def measure(workspace: Path) -> None:
    name, password = f"bench-{secrets.token_hex(3)}", secrets.token_hex(12)
    where = ["--workspace", str(workspace)]
    subprocess.run(
        [*HOSPFLOW, "user", "add", name, *ROLES, "--password-stdin", *where],
        input=password,
        text=True,
        check=True,
    )
    token = subprocess.check_output(
        [*HOSPFLOW, "token", "add", f"{name}-api", *ROLES, *where], text=True
    ).strip()
    with subprocess.Popen([*HOSPFLOW, "serve", "--port", str(PORT), *where]) as serving:
        try:
            with httpx.Client(base_url=URL, transport=httpx.HTTPTransport(retries=8), timeout=60) as client:
                client.get("/healthz")
                server = psutil.Process(serving.pid).children()[0]
                reruns, cookie = clicks.measure(URL, name, password, lambda: sum(server.cpu_times()[:2]))
                routes(client, token)
            asyncio.run(crowd(reruns, cookie, server))
        finally:
            serving.terminate()


def routes(client: httpx.Client, token: str) -> None:
    client.headers["Authorization"] = f"Bearer {token}"
    patient = client.get("/api/v1/discharge").json()["rows"][0]["patient_id"]
    view = {
        "hook": "patient-view",
        "hookInstance": "1",
        "context": {"userId": "Practitioner/1", "patientId": patient},
    }
    tasks = ("discharge", "stay", "readmission", "no-show", "census", "case-mix")
    calls = {"/healthz": None, **dict.fromkeys(f"/api/v1/{task}" for task in tasks)}
    for path, body in (
        calls | {"/api/v1/slots": {"patient_id": patient}, "/cds-services/patient-view": view}
    ).items():
        answers = [
            client.request("POST" if body else "GET", path, json=body).raise_for_status() for _ in range(20)
        ]
        spread(path, [answer.elapsed.total_seconds() * 1000 for answer in answers])


async def crowd(reruns: list[bytes], cookie: str, server: psutil.Process) -> None:
    """Each user replays the browser's clicks over a websocket of their own, so that only the server is timed."""
    laps: list[float] = []
    failures, end = [], time.monotonic() + LOAD_SECONDS

    async def user(number: int) -> None:
        pace, place = random.Random(number), number * len(reruns) // USERS
        address, headers = f"ws://127.0.0.1:{PORT}/_stcore/stream", {"Cookie": cookie, "Origin": URL}
        async with websockets.connect(
            address, additional_headers=headers, max_size=None, proxy=None
        ) as socket:
            while time.monotonic() + (pause := pace.uniform(0, 2 * SECONDS_BETWEEN_CLICKS)) < end:
                await asyncio.sleep(pause)
                began, place = time.perf_counter(), place + 1
                await socket.send(reruns[place % len(reruns)])
                while not _finishes(frame := await asyncio.wait_for(socket.recv(), 30)):
                    if b"could not be shown" in frame:
                        failures.append(number)
                laps.append((time.perf_counter() - began) * 1000)

    async def memory() -> None:
        for _ in range(3):
            await asyncio.sleep(LOAD_SECONDS / 3.1)
            print(f"server memory: {server.memory_info().rss / 1e9:.2f} GB")

    await asyncio.gather(memory(), *map(user, range(USERS)))
    spread(f"{USERS} users, {len(failures)} errors", laps)
    if failures:
        sys.exit(1)


def _finishes(frame: bytes) -> bool:
    message = ForwardMsg.FromString(frame)
    return (
        message.HasField("script_finished") and message.script_finished != ForwardMsg.FINISHED_EARLY_FOR_RERUN
    )
