"""Clicks in Chromium, and the HTTP routes. It is part of `run.py`; crowd.py has many users at once.

python benchmarks/server.py WORKSPACE [--rounds 3] [--port PORT]

It works on a copy of the workspace.
"""

import argparse
import secrets
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import clicks
import httpx2
import psutil
from timing import HOSPFLOW, spread

from hospflow_core.tasks import TASKS
from hospflow_core.workspace import Workspace

UPLOADED = """SELECT stay_id, patient_id, admitted_at, discharged_at, unit, service FROM stays
              ORDER BY admitted_at DESC LIMIT 10000"""
ROLES = [f"--role={role}" for role in ("case-manager", "scheduler", "administrator", "analyst")]


def measure(original: Path, rounds: int = 3, port: int = 0) -> None:
    with socket.create_server(("127.0.0.1", port)) as probe:  # so that the server found there is this one
        port = probe.getsockname()[1]
    name, password, url = f"bench-{secrets.token_hex(3)}", secrets.token_hex(12), f"http://127.0.0.1:{port}"
    with tempfile.TemporaryDirectory() as scratch:
        workspace, stays = signing_in_copy(original, Path(scratch, "workspace")), Path(scratch, "stays.csv")
        workspace.facts().query(UPLOADED).to_csv(stays, index=False)
        where = ["--workspace", str(workspace.root)]
        add_user = [*HOSPFLOW, "user", "add", name, *ROLES, "--password-stdin", *where]
        subprocess.run(add_user, input=password, text=True, check=True)
        token = subprocess.check_output([*HOSPFLOW, "token", "add", f"{name}-api", *ROLES, *where], text=True)
        retrying = httpx2.HTTPTransport(retries=8)
        with (
            subprocess.Popen([*HOSPFLOW, "serve", "--port", str(port), *where]) as serving,
            httpx2.Client(base_url=url, headers={"Origin": url}, transport=retrying, timeout=60) as client,
        ):
            try:
                client.get("/healthz")
                server = psutil.Process(serving.pid).children()[0]
                clicks.measure(url, name, password, lambda: sum(server.cpu_times()[:2]), stays, rounds)
                routes(client, token.strip(), {"name": name, "password": password})
            finally:
                serving.terminate()


def signing_in_copy(original: Path, folder: Path) -> Workspace:
    """A demo's copy becomes a hospital's, since the demo checks no sessions."""
    workspace = Workspace.open(shutil.copytree(original, folder))
    with workspace.change() as change:
        change.manifest["demo"] = False
    return workspace


def routes(client: httpx2.Client, token: str, sign_in: dict[str, str]) -> None:
    def time(method: str, path: str, **request: object) -> None:
        answers = [client.request(method, path, **request) for _ in range(20)]
        assert not any(answer.is_error for answer in answers), path
        spread(f"{method} {path}", [answer.elapsed.total_seconds() * 1000 for answer in answers])

    time("GET", "/sign-in")
    time("POST", "/sign-in", data=sign_in)
    time("POST", "/session")
    client.headers["Authorization"] = f"Bearer {token}"
    for path in ("/healthz", "/cds-services", *(f"/api/v1/{name}" for name in ("openapi.json", *TASKS))):
        time("GET", path)
    patient = client.get("/api/v1/discharge").json()["rows"][0]["patient_id"]
    for path in ("/api/v1/discharge", "/api/v1/slots"):
        time("POST", path, json={"patient_id": patient})
    clinic = client.get("/api/v1/no-show").json()["rows"][0]["clinic"]
    visit = {"resourceType": "Appointment", "status": "proposed", "serviceType": [{"text": clinic}]}
    booking = {"appointments": {"resourceType": "Bundle", "entry": [{"resource": visit}]}}
    for hook, more in (("patient-view", {}), ("appointment-book", booking)):
        context = {"userId": "Practitioner/1", "patientId": patient} | more
        time("POST", f"/cds-services/{hook}", json={"hook": hook, "hookInstance": "1", "context": context})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("workspace", type=Path)
    parser.add_argument("--rounds", type=int, default=3, help="of every click; the first is reported apart")
    parser.add_argument("--port", type=int, default=0, help="by default, any that is free")
    options = parser.parse_args()
    measure(options.workspace, options.rounds, options.port)
