"""Reading a file of messages: as they were sent, in a batch, or captured with their MLLP frames."""

from __future__ import annotations

import codecs
import re
from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from hospflow_core.intake import files
from hospflow_core.intake.hl7.dialect import Dialect
from hospflow_core.intake.hl7.text import PADDING, RefusedError
from hospflow_core.intake.settings import MB
from hospflow_core.intake.source import FileError, Scratch

MARKED = {codecs.BOM_UTF8: "utf-8-sig", codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}
_BEGINS = re.compile(rb"(?:MSH|FHS|BHS)[^\w\s][^\w\s]{4}")
_BETWEEN = re.compile(
    rb"(?<![^\r\n\x0b\x1c])(?:\xef\xbb\xbf)?(?=(?:MSH|FHS|BHS|BTS|FTS)(?:[^\w\s]|[\r\n]|$))"
)
_WRAPPERS = (b"FHS", b"BHS", b"BTS", b"FTS")


@dataclass
class MessageFile:
    name: str
    dialect: Dialect
    messages: list[tuple[datetime, bytes | str]] = field(default_factory=list)
    refusals: list[tuple[int, str]] = field(default_factory=list)  # each with the message's place in the file
    types: Counter[str] = field(default_factory=Counter)


def is_hl7(path: Path) -> bool:
    """By its name, or by how it begins."""
    if path.name.lower().removesuffix(".gz").endswith(".hl7"):
        return True
    try:
        with path.open("rb") as stream:
            return bool(_BEGINS.match(stream.read(100).lstrip(PADDING)))
    except OSError:
        return False  # whatever opens it next will say why


def open_messages(scratch: Scratch, path: Path, dialect: Dialect) -> MessageFile:
    from hospflow_core.intake.hl7 import translation  # slow to import

    found, most = MessageFile(path.name, dialect), scratch.settings.memory_mb // 8
    whole = files.unpacked(scratch, path)
    if whole.stat().st_size > most * MB:
        raise FileError(path.name, f"it is over the limit of {most:,} MB for HL7 messages. Split it by date.")
    for place, raw in enumerate(_split(path.name, whole.read_bytes()), 1):
        try:
            message = translation.read(raw, dialect)
        except RefusedError as error:
            found.refusals.append((place, str(error)))
        else:
            found.messages.append((message.at, raw))
            found.types[message.type] += 1
    if found.refusals and not found.messages:
        raise FileError(path.name, f"none of its messages can be used: {found.refusals[0][1]}.")
    return found


def _split(name: str, content: bytes) -> list[bytes | str]:
    """A byte order mark says how the file was saved, whatever its messages say of themselves."""
    saved_as = next((encoding for mark, encoding in MARKED.items() if content.startswith(mark)), None)
    try:
        content = content.decode(saved_as).encode() if saved_as else content
    except UnicodeDecodeError:
        raise FileError(name, "it is cut short or damaged. Export or copy it again.") from None
    messages, in_batch, opened = [], 0, False
    for piece in filter(None, (piece.strip(PADDING + b"\x1a") for piece in _BETWEEN.split(content))):
        if not piece.startswith(_WRAPPERS):
            messages.append(piece)
            in_batch += 1
        elif piece.startswith(b"BHS"):
            in_batch, opened = 0, True
        elif piece.startswith(b"BTS"):
            if (stated := re.match(rb"BTS.(\d{1,9})", piece)) and int(stated[1]) > in_batch:
                raise FileError(
                    name, f"a batch has {in_batch:,} messages, where BTS-1 says {int(stated[1]):,}."
                )
            in_batch, opened = 0, False
    if opened:
        raise FileError(
            name, "its last batch has no BTS segment, so it seems cut short. Export or copy it again."
        )
    return [message.decode() if saved_as else message for message in messages]
