"""Taking one message: check it, write it to the journal, and only then acknowledge it."""

from __future__ import annotations

import hashlib
import logging
import re
import secrets
import sqlite3
import threading
from dataclasses import replace
from datetime import UTC, datetime

from hospflow_core.errors import HospFlowError, safe_to_show
from hospflow_core.intake.hl7 import translation
from hospflow_core.intake.hl7.dialect import Dialect
from hospflow_core.intake.hl7.lookup import Subjects
from hospflow_core.intake.hl7.message import Message
from hospflow_core.intake.hl7.text import PADDING, RefusedError, RejectedError, header_fields
from hospflow_core.workspace.journal import Journal, Received

log = logging.getLogger(__name__)

KEPT_OF_REFUSED = 64_000  # bytes


class Receiver:
    def __init__(self, journal: Journal, dialect: Dialect) -> None:
        self.journal, self.dialect = journal, dialect
        self._one_at_a_time = threading.Lock()

    def take(self, raw: bytes, refusal: RefusedError | None = None) -> bytes:
        """Returns the acknowledgement. `refusal` is a fault that was found in the framing."""
        header = header_fields(raw)
        received = Received(raw, _fingerprint(raw, header), _type(header), header[10][:200])
        try:
            if refusal:
                raise refusal
            message = Message(raw, self.dialect)
            received = replace(received, patient_ids=Subjects().add(message).patients)
            received = replace(received, changed_at=translation.checked(message).at)
        except RefusedError as error:
            refusal = error
        except Exception as error:  # our own fault, which must not stop the feed
            log.error("%s", safe_to_show(error))
            refusal = RefusedError("it could not be read, through a fault in HospFlow")
        if refusal:
            log.warning("Refused a message: %s", refusal)
            received = replace(received, content=raw[:KEPT_OF_REFUSED], refusal=str(refusal))
        try:
            with self._one_at_a_time:
                self.journal.add(received)
        except (sqlite3.Error, OSError, HospFlowError) as error:
            log.error("The feed's journal cannot be written: %s", error)
            refusal = RejectedError("it could not be written to disk. Send it again later")
        return acknowledgement(header, refusal)


def _type(header: list[str]) -> str:
    found = re.match(r"([A-Z]{3})(?:\W([A-Z0-9]{3}))?(?!\w)", header[9])
    return " ".join(filter(None, found.groups())) if found else "Unknown"


def _fingerprint(raw: bytes, header: list[str]) -> bytes:
    """The sender, the control id and the content. An engine may stamp a resend with a new time."""
    if header[10]:
        _, *body = raw.strip(PADDING).splitlines()
        raw = b"\r".join([*(header[field].encode("latin-1") for field in (3, 4, 9, 10)), *body])
    return hashlib.sha256(raw).digest()[:16]


def acknowledgement(header: list[str], refusal: RefusedError | None) -> bytes:
    """In the original mode, with the sender's delimiters. The library's needs a header that is whole."""
    bar, marks = (header[1], header[2]) if len(header[2]) >= 4 else ("|", "^~\\&")
    event = "".join(header[9].split(marks[0])[1:2])
    msh = ["MSH", marks, header[5] or "HospFlow", header[6], header[3], header[4]]
    msh += [f"{datetime.now(UTC):%Y%m%d%H%M%S}+0000", "", marks[0].join(("ACK", event, "ACK"))]
    msh += [secrets.token_hex(10), header[11] or "P", header[12] or "2.5.1"]
    segments = [msh, ["MSA", "AA", header[10]]]
    if refusal:
        reason = re.sub(f"[{re.escape(bar + marks)}]", " ", str(refusal))
        code = marks[0].join(("207", "Application error", "HL70357"))
        segments[1:] = [
            ["MSA", refusal.code, header[10], reason],
            ["ERR", "", "", code, "E", "", "", "", reason],
        ]
    return "".join(f"{bar.join(segment)}\r" for segment in segments).encode("latin-1", "replace")
