"""The server's part of `run.py`: clicks in Chromium, and the HTTP routes. crowd.py has many users at once."""

import secrets
import subprocess
from pathlib import Path

import clicks
import httpx2
import psutil
from timing import HOSPFLOW, spread

from hospflow_core.tasks import TASKS

PORT = 8599
URL = f"http://127.0.0.1:{PORT}"
ROLES = [f"--role={role}" for role in ("case-manager", "scheduler", "administrator", "analyst")]


def measure(workspace: Path) -> None:
    name, password = f"bench-{secrets.token_hex(3)}", secrets.token_hex(12)
    where = ["--workspace", str(workspace)]
    add_user = [*HOSPFLOW, "user", "add", name, *ROLES, "--password-stdin", *where]
    subprocess.run(add_user, input=password, text=True, check=True)
    token = subprocess.check_output([*HOSPFLOW, "token", "add", f"{name}-api", *ROLES, *where], text=True)
    with subprocess.Popen([*HOSPFLOW, "serve", "--port", str(PORT), *where]) as serving:
        try:
            with httpx2.Client(base_url=URL, transport=httpx2.HTTPTransport(retries=8), timeout=60) as client:
                client.get("/healthz")
                server = psutil.Process(serving.pid).children()[0]
                clicks.measure(URL, name, password, lambda: sum(server.cpu_times()[:2]))
                routes(client, token.strip(), {"name": name, "password": password})
        finally:
            serving.terminate()


def routes(client: httpx2.Client, token: str, sign_in: dict[str, str]) -> None:
    def time(method: str, path: str, **request: object) -> None:
        answers = [client.request(method, path, **request) for _ in range(20)]
        assert not any(answer.is_error for answer in answers), path
        spread(f"{method} {path}", [answer.elapsed.total_seconds() * 1000 for answer in answers])

    client.headers["Origin"] = URL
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
