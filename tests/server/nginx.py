"""The manual's own nginx configuration, run with TLS on loopback. benchmarks/crowd.py uses it too."""

import getpass
import os
import re
import shutil
import socket
import ssl
import subprocess
import sys
import time
import tomllib
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx2

MANUAL = (Path(__file__).parents[2] / "docs" / "it.md").read_text(encoding="utf-8")
PROGRAM = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
PATIENCE = 180

# What Debian's nginx.conf does for a site, but within one folder. The header tells a test who answered.
AROUND = """daemon off; user {user}; worker_processes auto; pid {folder}/pid;
events {{ worker_connections 768; }}
http {{
    access_log off; {temporary}
    add_header X-Process $upstream_addr always;
    {site}
}}"""


@dataclass(frozen=True)
class Site:
    url: str
    trust: ssl.SSLContext
    servers: list[subprocess.Popen]


@contextmanager
def serving(workspace, folder, processes=2):
    """Only the name, the ports and the certificate differ from the manual."""
    port, *ports = _free_ports(processes + 1)
    url = f"https://localhost:{port}"
    _certify(folder)
    _configure(folder, port, ports)
    access = tomllib.loads(_block("toml", "proxy ="))["access"] | {"url": url}
    environment = os.environ | {f"HOSPFLOW_ACCESS_{name.upper()}": value for name, value in access.items()}
    serve = [sys.executable, "-m", "hospflow_core.cli", "serve", "--workspace", workspace.root, "--port"]
    with ExitStack() as running:

        def start(*command):
            process = running.enter_context(subprocess.Popen(list(map(str, command)), env=environment))
            running.callback(process.terminate)
            return process

        servers = [start(*serve, own) for own in ports]
        proxy = start(PROGRAM, "-c", folder / "nginx.conf", "-e", "stderr")
        site = Site(url, ssl.create_default_context(cafile=folder / "chain.pem"), servers)
        for address in [*(f"http://127.0.0.1:{own}" for own in ports), url]:
            _wait_for(address, site.trust, [*servers, proxy])
        yield site


def _block(language, holding):
    (found,) = [text for text in re.findall(f"```{language}\n(.*?)```", MANUAL, re.S) if holding in text]
    return found


def _configure(folder, port, ports):
    site = _block("nginx", "upstream").replace("/etc/hospflow", str(folder))
    site = site.replace("flow.example.org", "localhost")
    site, listeners = re.subn(r"listen 443\b", f"listen 127.0.0.1:{port}", site)
    assert listeners == site.count("listen ") == 1  # never on another address
    first, second = re.findall(r"server 127.0.0.1:850[12]\b.*", site)
    site = site.replace(second, "").replace(
        first, "\n".join(first.replace("8501", str(own)) for own in ports)
    )
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    temporary = " ".join(f"{kind}_temp_path {folder}/{kind};" for kind in kinds)
    whole = AROUND.format(user=getpass.getuser(), folder=folder, temporary=temporary, site=site)
    (folder / "nginx.conf").write_text(whole, encoding="utf-8")


def _certify(folder):
    command = (
        "openssl req -x509 -nodes -days 2 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=localhost"
    )
    command += " -addext subjectAltName=DNS:localhost -keyout key.pem -out chain.pem"
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)


def _free_ports(count):
    with ExitStack() as held:
        probes = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [probe.getsockname()[1] for probe in probes]


def _wait_for(address, trust, processes):
    deadline = time.monotonic() + PATIENCE
    while True:
        try:
            return httpx2.get(f"{address}/_stcore/health", verify=trust, trust_env=False).raise_for_status()
        except httpx2.TransportError:
            assert all(one.poll() is None for one in processes), "a process has stopped"
            assert time.monotonic() < deadline, f"{address} did not start"
            time.sleep(0.1)
