"""Storing the messages of an import's files, as the feed would have, and reporting on them."""

from __future__ import annotations

import logging
from collections import Counter, defaultdict

from hospflow_core.intake.batch import Batch
from hospflow_core.intake.hl7 import stays, translation
from hospflow_core.intake.hl7.files import MessageFile
from hospflow_core.intake.live import store_in
from hospflow_core.intake.report import FileReport
from hospflow_core.workspace import Change

log = logging.getLogger(__name__)

MESSAGES = "HL7 messages"  # stands for the table in a file's report
AT_A_TIME = 2000


def store_messages(change: Change, batch: Batch) -> tuple[list[FileReport], set[str]]:
    """Returns each file's report, and the tables that were changed."""
    files = batch.message_files
    # The same message may be in several files. Equal times keep the order of the files.
    messages = sorted(
        ((at, raw, file) for file in files for at, raw in file.messages), key=lambda one: one[0]
    )
    remarks: dict[int, list[str]] = {}
    set_aside: dict[int, set[str]] = defaultdict(set)
    tables: set[str] = set()

    def store(numbers: list[int]) -> None:
        for start in range(0, len(numbers), AT_A_TIME):
            log.info("Storing messages: %s of %s done", f"{start:,}", f"{len(numbers):,}")
            contents = {number: messages[number][1] for number in numbers[start : start + AT_A_TIME]}
            changes, said = translation.changes_of(
                batch.workspace, change.manifest, contents, files[0].dialect
            )
            remarks.update(said)
            tables.update(one.table for one in changes)
            for one, reason in store_in(change, batch, changes).set_aside:
                set_aside[one.message].add(f"{one.table}: {reason}")

    store(list(range(len(messages))))
    if len(messages) > AT_A_TIME:  # what was charted before its admission, in an earlier round
        store([number for number, said in remarks.items() if stays.NO_STAY in said])
    reports = {id(file): report_of(file) for file in files}
    for number, (at, _, file) in enumerate(messages):
        report = reports[id(file)]
        report.as_of = at.isoformat()
        for counts, reasons in ((report.left_out, remarks[number]), (report.set_aside, set_aside[number])):
            counts.update({reason: counts.get(reason, 0) + 1 for reason in reasons})
    return list(reports.values()), tables


def report_of(file: MessageFile) -> FileReport:
    """What shows before anything is stored."""
    first = {reason: place for place, reason in reversed(file.refusals)}
    counts = Counter(f"{reason} (first in message {first[reason]:,})" for _, reason in file.refusals)
    read = len(file.messages) + len(file.refusals)
    return FileReport(file.name, MESSAGES, read, kept=len(file.messages), set_aside=dict(counts))
