"""Made-up HL7 messages, and the real listener on a free port of this machine."""

import itertools
import re
import socket
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from hospflow_core.intake.hl7.dialect import Dialect
from hospflow_core.intake.hl7.inbox import Inbox
from hospflow_core.intake.hl7.receiving import Receiver
from hospflow_core.workspace.journal import Journal

_numbers = itertools.count(1)


def stamp(moment):
    return moment if isinstance(moment, str) else f"{moment:%Y%m%d%H%M%S}"


def segment(name, fields):
    """From its fields by number."""
    return "|".join([name, *(stamp(fields.get(number, "")) for number in range(1, max(fields) + 1))])


def message(kind, at, *segments, patient="P1", stay="V1", pid=None, pv1=None, pv2=None, charset=""):
    lines = [
        f"MSH|^~\\&|EHR|GENERAL|HOSPFLOW||{stamp(at)}||{kind}|C{next(_numbers)}|P|2.5.1||||||{charset}",
        *[f"EVN|{kind[4:]}|{stamp(at)}"] * kind.startswith("ADT"),
        segment("PID", {3: patient} | (pid or {})),
        segment("PV1", {2: "I", 19: stay} | (pv1 or {})),
        *([segment("PV2", pv2)] if pv2 else []),
        *segments,
    ]
    return "\r".join(lines).encode() + b"\r"


def take_messages(workspace, messages):
    """What the listener does, without a socket. Returns the acknowledgements."""
    dialect = Dialect.of(workspace)
    with closing(Journal(workspace)) as journal:
        journal.number_after(workspace.manifest()["journal_position"])
        replies = list(map(Receiver(journal, dialect).take, messages))
        Inbox(journal, dialect).store_all()
    return replies


class Sender:
    def __init__(self, connection):
        self.connection, self._unread = connection, b""

    def send(self, content):
        """Returns the reply's MSA segment."""
        self.connection.sendall(b"\x0b" + content + b"\x1c\r")
        return self.reply()

    def reply(self):
        while b"\x1c\r" not in self._unread:
            if not (more := self.connection.recv(4096)):
                raise ConnectionError("The listener closed the connection")
            self._unread += more
        reply, _, self._unread = self._unread.partition(b"\x1c\r")
        return reply.split(b"\r")[1].decode()


@dataclass
class Running:
    process: subprocess.Popen
    port: int
    log: list

    def connect(self):
        return socket.create_connection(("127.0.0.1", self.port), timeout=60)

    def send(self, content):
        with self.connect() as connection:
            return Sender(connection).send(content)


@contextmanager
def listening(root, *options):
    command = [
        sys.executable,
        "-m",
        "hospflow_core.cli",
        "listen",
        "--port",
        "0",
        "--workspace",
        root,
        *options,
    ]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, cwd=Path(__file__).parents[1]
    ) as process:
        try:
            log = [process.stderr.readline()]
            found = re.search(r"port (\d+)$", log[0])
            assert found, log
            reader = threading.Thread(target=lambda: log.extend(process.stderr))
            reader.start()
            yield Running(process, int(found[1]), log)
        finally:
            process.terminate()
            process.wait()
        reader.join()


def wait_until(condition, seconds=60):
    end = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < end, "It did not happen in time"
        time.sleep(0.1)
