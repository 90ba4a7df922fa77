"""From messages to changes of rows. The feed and `.hl7` files share it."""

from __future__ import annotations

import logging
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime

from hospflow_core.errors import safe_to_show
from hospflow_core.intake.changes import RowChange
from hospflow_core.intake.hl7 import adt, appointments, notes, orders, results, stays
from hospflow_core.intake.hl7.dialect import Dialect
from hospflow_core.intake.hl7.lookup import Lookup, Subjects
from hospflow_core.intake.hl7.message import Message, Part
from hospflow_core.intake.hl7.records import Records
from hospflow_core.intake.hl7.rewinding import Rewind
from hospflow_core.intake.hl7.text import RefusedError, RejectedError
from hospflow_core.workspace import Workspace
from hospflow_core.workspace.manifest import Manifest

log = logging.getLogger(__name__)

Translator = Callable[[Message, Records], None]


def _for_each_patient(translate: Callable[[Part, Records], None]) -> Translator:
    def run(message: Message, records: Records) -> None:
        if not (parts := message.groups("PID")):
            raise message.lacks("patient_id")
        for part in parts:
            translate(part, records)

    return run


TRANSLATORS: dict[str, Translator] = {
    "ADT": adt.translate,
    "ORU": _for_each_patient(results.translate_results),
    **dict.fromkeys(("ORM", "OML", "OMG", "OMD"), _for_each_patient(orders.translate)),
    "RAS": _for_each_patient(results.translate_doses),
    "MDM": _for_each_patient(notes.translate),
    "SIU": appointments.translate,
}


def read(raw: bytes | str, dialect: Dialect) -> Message:
    """Parse a message, and refuse it for any fault that shows without the stored rows."""
    return checked(Message(raw, dialect))


def checked(message: Message) -> Message:
    if message.type not in TRANSLATORS:
        raise RejectedError(f"MSH-9 names a type that is not read. Send {', '.join(TRANSLATORS)}")
    TRANSLATORS[message.type](message, Records())
    return message


def changes_of(
    workspace: Workspace,
    manifest: Manifest,
    contents: Mapping[int, bytes | str],
    dialect: Dialect,
    stored_until: int = -1,
) -> tuple[list[RowChange], dict[int, list[str]]]:
    """The changes that these numbered messages make, and for each, why any of it was left out.

    Those numbered up to `stored_until` are being read again.
    """
    messages, subjects = {}, Subjects()
    remarks: dict[int, list[str]] = {number: [] for number in contents}
    read_again: dict[str, set[datetime]] = defaultdict(set)
    for number, raw in contents.items():
        with _noting_faults(remarks[number]):
            messages[number] = message = Message(raw, dialect)
            subjects.add(message)
            if number <= stored_until and message.type == "ADT":
                for stay_id in Subjects().add(message).stays:
                    read_again[stay_id].add(message.at)
    lookup = Lookup(workspace.root, manifest, subjects)
    records, changes = Records(lookup), []
    rewind = Rewind(records, read_again)

    def translate(number: int) -> None:
        message = messages[number]
        remarks[number] = message.remarks = []
        records.begin(number, message.at)
        with _noting_faults(message.remarks):
            TRANSLATORS[message.type](message, records)
        changes.extend(records.changes)

    in_order = sorted(messages, key=lambda number: (messages[number].at, number))
    for number in in_order:
        translate(number)
    for number in in_order:  # what was charted before the admission, as in the emergency department
        if messages[number].type != "ADT" and stays.NO_STAY in remarks[number]:
            translate(number)
    records.begin(0, datetime.min)
    rewind.finish()
    return lookup.without_exported(changes + records.changes), remarks


@contextmanager
def _noting_faults(remarks: list[str]) -> Iterator[None]:
    """One message must never stop the rest. A fault of the disk or the database is no message's own."""
    try:
        yield
    except RefusedError as error:
        remarks.append(str(error))
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        log.error("%s", safe_to_show(error))
        remarks.append("it could not be read, through a fault in HospFlow")
