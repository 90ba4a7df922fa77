"""The commands, as IT would run them."""

import datetime
import signal
import socket
import ssl
import subprocess
import sys

import httpx2
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from typer.testing import CliRunner

from hospflow_core.access import programs
from hospflow_core.cli import app
from hospflow_core.workspace import Workspace
from tests.browser.signing_in import PASSWORD


@pytest.fixture
def hospflow(tmp_path):
    def run(*arguments, workspace="workspace", input=None):
        arguments = [*map(str, arguments), "--workspace", str(tmp_path / workspace)]
        return CliRunner().invoke(app, arguments, input, catch_exceptions=False)

    return run


def test_accounts_and_tokens_survive_a_backup(hospflow, tmp_path):
    added = hospflow(
        "user", "add", "Ann", "--role", "scheduler", "--clinic", "Eyse", "--password-stdin", input=PASSWORD
    )
    assert "nothing imported so far names 'Eyse'" in added.stderr
    hospflow("user", "change", "ann", "--role", "analyst", "--role", "scheduler")
    hospflow("user", "add", "bo", "--role", "wall", "--sso")
    hospflow("user", "disable", "bo")
    token = hospflow("token", "add", "feed", "--role", "administrator").stdout.strip()
    hospflow("backup", tmp_path)
    hospflow("restore", *tmp_path.glob("hospflow-*.zip"), workspace="restored")
    assert [line.split() for line in hospflow("user", "list", workspace="restored").stdout.splitlines()] == [
        ["ann", "password", "analyst,", "scheduler;", "clinics:", "Eyse"],
        ["bo", "disabled", "wall"],
    ]
    assert programs.holder_of(Workspace.open(tmp_path / "restored"), token).name == "feed"


def test_a_taken_port_is_named_before_the_demo_trains(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        arguments = ["demo", "--port", str(taken.getsockname()[1]), "--folder", str(tmp_path / "demo")]
        assert "is taken" in str(CliRunner().invoke(app, arguments).exception)
    assert not (tmp_path / "demo").exists()


def certify(folder):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name, day = x509.Name.from_rfc4514_string("CN=localhost"), datetime.timedelta(days=1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    builder = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), critical=False)
    pem = serialization.Encoding.PEM
    (folder / "cert.pem").write_bytes(builder.sign(key, hashes.SHA256()).public_bytes(pem))
    (folder / "key.pem").write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    (folder / "settings.toml").write_text('[access]\ntls_certificate = "cert.pem"\ntls_key = "key.pem"\n')
    return ssl.create_default_context(cafile=folder / "cert.pem")


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_serve_speaks_tls_and_stops_with_its_command(tmp_path, stop):
    trust = certify(Workspace.create(tmp_path).root)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [
        sys.executable,
        "-m",
        "hospflow_core.cli",
        "serve",
        "--port",
        str(port),
        "--workspace",
        tmp_path,
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as serving:
        try:
            said = [serving.stdout.readline() for _ in range(4)]
            assert "hospflow user add" in said[1] and f"https://127.0.0.1:{port}" in said[3]
            answer = httpx2.get(f"https://localhost:{port}/huddle", verify=trust, trust_env=False, timeout=60)
            assert answer.headers["location"].startswith("/sign-in")
        finally:
            serving.send_signal(stop)
        assert serving.stdout.read() == ""  # it ends only when the server has gone too
    assert serving.returncode == (0 if stop == signal.SIGTERM else -stop)
