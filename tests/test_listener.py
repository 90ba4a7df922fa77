"""The real listener, on a free port of this machine."""

import asyncio
import socket
import ssl
import subprocess
import threading
from contextlib import closing, contextmanager, suppress

import psutil
import pytest
from hl7.client import MLLPClient

from hospflow_core.errors import HospFlowError
from hospflow_core.intake.hl7.dialect import Dialect
from hospflow_core.intake.hl7.receiving import Receiver
from hospflow_core.intake.hl7.server import Server
from hospflow_core.listener import Listener
from hospflow_core.workspace.feed import Feed
from hospflow_core.workspace.journal import Journal
from hospflow_core.workspace.sockets import bind
from tests.hl7_feed import Sender, listening, message, wait_until


def admission(number, *segments):
    return message(
        "ADT^A01", "202603020800", *segments, patient=f"P{number}", stay=f"V{number}", pv1={3: "4W"}
    )


def stays(workspace):
    return set(workspace.facts().query("SELECT stay_id FROM stays")["stay_id"])


def test_no_acknowledged_message_is_lost_to_a_kill(hospital):
    workspace, acknowledged, number = hospital(), set(), 0
    with listening(workspace.root) as feed, feed.connect() as connection:
        sender = Sender(connection)
        sender.send(admission("first"))
        children = psutil.Process(feed.process.pid).children()
        with suppress(ConnectionError):
            while sender.send(admission(number := number + 1)).startswith("MSA|AA"):
                acknowledged.add(f"V{number}")
                if number == 1:
                    threading.Timer(0.1, feed.process.kill).start()
    with listening(workspace.root) as feed:
        with pytest.raises(HospFlowError, match="Another `hospflow listen`"):
            Listener(workspace, 0).run()
        with workspace.locked():  # as an import, a backup or a training run holds it
            assert feed.send(admission("last")).startswith("MSA|AA")
            assert feed.send(admission("Secret").replace(b"20260302", b"Secret")).startswith("MSA|AE")
        wait_until(lambda: "Vlast" in stays(workspace))
    assert acknowledged and acknowledged <= stays(workspace)
    assert (feed.process.returncode, "Secret" in "".join(feed.log)) == (0, False)
    wait_until(lambda: not any(child.is_running() and child.status() != "zombie" for child in children))


@contextmanager
def serving(workspace, **settings):
    server, loop = Server(Feed(**settings), workspace.root), asyncio.new_event_loop()
    with bind(server.settings.listen, 0) as bound, closing(Journal(workspace)) as journal:
        task = loop.create_task(server.serve(bound, Receiver(journal, Dialect.of(workspace))))
        thread = threading.Thread(target=loop.run_until_complete, args=[asyncio.wait([task])])
        thread.start()
        try:
            yield bound.getsockname()
        finally:
            loop.call_soon_threadsafe(task.cancel)
            thread.join()
            for left in asyncio.all_tasks(loop):
                left.cancel()
                loop.run_until_complete(asyncio.wait([left]))
            loop.close()


def test_the_connection_outlives_bad_frames(hospital):
    with (
        serving(hospital(), max_message_mb=0.01) as address,
        socket.create_connection(address, 30) as connection,
    ):
        sender, huge = Sender(connection), admission(1, "OBX|1|ED|||" + "A" * 500_000)
        assert sender.send(huge) == f"MSA|AR|{huge.split(b'|')[9].decode()}|it is over the limit of 0.01 MB"
        assert sender.send(b"").startswith("MSA|AR||it does not begin with an MSH")
        two = b"\x0bMSH|abandoned" + b"".join(b"\x0b" + admission(one) + b"\x1c\r\n" for one in (2, 3))
        for start in range(0, len(two), 50):
            connection.sendall(two[start : start + 50])
        assert [sender.reply()[:6], sender.reply()[:6]] == ["MSA|AA"] * 2
        with MLLPClient(*address) as client:
            assert b"\rMSA|AA|" in client.send_message(admission(4))
        with socket.create_connection(address, 30) as browser, pytest.raises(ConnectionError):
            browser.sendall(b"POST / HTTP/1.1\r\n\r\n")
            Sender(browser).send(admission(5))


def test_a_message_that_cannot_be_written_is_not_acknowledged(hospital):
    workspace = hospital()
    with closing(Journal(workspace)) as journal:
        journal.query("PRAGMA query_only = ON")
        assert b"\rMSA|AR|" in Receiver(journal, Dialect.of(workspace)).take(admission(1))


@pytest.mark.parametrize("senders", ["", "0.0.0.0/0"])
def test_it_stays_on_loopback_without_tls_or_senders(tmp_path, senders):
    with pytest.raises(HospFlowError, match="from anyone"):
        Server(Feed(listen="0.0.0.0", senders=senders), tmp_path)  # refused before anything is bound


def test_only_listed_senders_are_heard(hospital):
    workspace = hospital()
    with serving(workspace, senders="127.0.0.1") as address, socket.create_connection(address, 30) as listed:
        assert Sender(listed).send(admission(1)).startswith("MSA|AA")
    with (
        serving(workspace, senders="127.0.0.2") as address,
        socket.create_connection(address, 30) as other,
        pytest.raises(ConnectionError),
    ):
        Sender(other).send(admission(2))


def test_tls_with_the_senders_certificate(hospital):
    workspace = hospital()
    pem = workspace.root / "feed.pem"
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost"
    subprocess.run([*make.split(), "-keyout", pem, "-out", pem], check=True, capture_output=True)
    files = dict.fromkeys(("tls_certificate", "tls_key", "tls_sender_authority"), pem.name)
    with serving(workspace, **files) as address:

        def send(context):
            with context.wrap_socket(
                socket.create_connection(address, 30), server_hostname="localhost"
            ) as tls:
                return Sender(tls).send(admission(1))

        context = ssl.create_default_context(cafile=pem)
        with pytest.raises(OSError):
            send(context)
        context.load_cert_chain(pem)
        assert send(context).startswith("MSA|AA")
