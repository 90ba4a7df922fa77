"""The feed's journal: each message as it came, safe on disk before it is acknowledged.

It is a SQLite file with a lock of its own, so taking a message waits for no import or training run.
Messages are numbered, and the manifest holds the number up to which they are in the tables.
"""

from __future__ import annotations

import re
import sqlite3
import time
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from hospflow_core.errors import HospFlowError
from hospflow_core.workspace import manifest
from hospflow_core.workspace.folder import Workspace

FOLDER = "feed"
FILE = f"{FOLDER}/journal.sqlite"
DAY = 86_400
AT_A_TIME = 500  # rows to a deletion, so that a message never waits long behind one

_SAFELY = """PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON;
             PRAGMA foreign_keys = ON; PRAGMA journal_size_limit = 16000000;"""
_SCHEMA = """
PRAGMA auto_vacuum = INCREMENTAL;
PRAGMA journal_mode = WAL;
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS messages (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    received REAL NOT NULL,  -- seconds since 1970
    fingerprint BLOB NOT NULL UNIQUE,
    type TEXT NOT NULL,
    control_id TEXT NOT NULL,
    changed_at TEXT,  -- by the source; NULL where the message was refused
    content BLOB NOT NULL);
CREATE INDEX IF NOT EXISTS messages_received ON messages (received, type);
CREATE TABLE IF NOT EXISTS patients (
    patient_id TEXT NOT NULL,
    number INTEGER NOT NULL REFERENCES messages ON DELETE CASCADE,
    changed_at TEXT,
    PRIMARY KEY (number, patient_id)) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS patients_by_time ON patients (patient_id, changed_at);
CREATE TABLE IF NOT EXISTS problems (
    number INTEGER NOT NULL REFERENCES messages ON DELETE CASCADE,
    outcome TEXT NOT NULL,
    reason TEXT NOT NULL,
    PRIMARY KEY (number, outcome, reason)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS last_taken (only INTEGER PRIMARY KEY CHECK (only = 1), received REAL NOT NULL);
COMMIT;
"""

REFUSED, SET_ASIDE, LEFT_OUT = "refused", "set aside", "left out"


class JournalError(HospFlowError):
    """The journal cannot be read or written."""


@dataclass(frozen=True)
class Received:
    content: bytes
    fingerprint: bytes  # the same for a message and its resend
    type: str
    control_id: str
    patient_ids: Collection[str] = ()
    changed_at: datetime | None = None
    refusal: str = ""


@dataclass(frozen=True)
class Entry:
    number: int
    changed_at: str | None
    content: bytes

    @classmethod
    def unpacked(cls, number: int, changed_at: str | None, packed: bytes) -> Entry:
        return cls(number, changed_at, zlib.decompress(packed))


class Journal:
    """One connection, for one thread at a time."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace, file = workspace, workspace.root / FILE
        is_new = not file.exists()
        if is_new:
            file.parent.mkdir(exist_ok=True)
            file.touch(0o600)
            for path in (file, file.parent, workspace.root):
                manifest.seal(path)
        self._database = sqlite3.connect(file, timeout=30, isolation_level=None, check_same_thread=False)
        try:
            self._database.executescript(_SAFELY)
            if not self.query("SELECT 1 FROM sqlite_master WHERE name = 'last_taken'"):
                self._database.executescript(_SCHEMA)
        except sqlite3.DatabaseError as error:
            self.close()
            raise _unreadable(error) from None

    @classmethod
    @contextmanager
    def if_any(cls, workspace: Workspace) -> Iterator[Journal | None]:
        """None where the site has never had a feed."""
        if (workspace.root / FILE).exists():
            with closing(cls(workspace)) as journal:
                try:
                    yield journal
                except sqlite3.DatabaseError as error:
                    raise _unreadable(error) from None
        else:
            yield None

    def close(self) -> None:
        self._database.close()

    def query(self, sql: str, *parameters: object) -> list[tuple]:
        return self._database.execute(sql, parameters).fetchall()

    @contextmanager
    def _writing(self) -> Iterator[None]:
        self._database.execute("BEGIN IMMEDIATE")
        with self._database:
            yield

    def number_after(self, position: int) -> None:
        """A journal that was lost and begun again must not give out numbers that count as stored."""
        with self._writing():
            [(used,)] = self.query("SELECT coalesce(max(seq), 0) FROM sqlite_sequence")
            self.query("DELETE FROM sqlite_sequence")
            self.query("INSERT INTO sqlite_sequence VALUES ('messages', ?)", max(used, position))

    def add(self, message: Received) -> None:
        """On return it is on disk, unless it is there already or is about an erased patient."""
        now, changed_at = time.time(), message.changed_at and message.changed_at.isoformat(" ")
        with self._writing():
            if not message.refusal:
                self.query("REPLACE INTO last_taken VALUES (1, ?)", now)
            # Checked inside the transaction, so that an erasure cannot come between.
            if erased := set(self.workspace.manifest()["erased"].get("patient_id", ())):
                named = message.patient_ids or _words(message.content)
                if (message.patient_ids or message.refusal) and erased & set(map(manifest.digest, named)):
                    return
            self.query(
                "DELETE FROM messages WHERE fingerprint = ? AND changed_at IS NULL", message.fingerprint
            )
            for (number,) in self.query(
                "INSERT OR IGNORE INTO messages VALUES (NULL, ?, ?, ?, ?, ?, ?) RETURNING number",
                *(now, message.fingerprint, message.type, message.control_id, changed_at),
                zlib.compress(message.content),
            ):
                for patient_id in message.patient_ids:
                    self.query("INSERT INTO patients VALUES (?, ?, ?)", patient_id, number, changed_at)
                if message.refusal:
                    self.query("INSERT INTO problems VALUES (?, ?, ?)", number, REFUSED, message.refusal)

    def after(self, number: int, most: int, most_bytes: int) -> list[Entry]:
        """The next messages, in the order that they came."""
        entries: list[Entry] = []
        sql = "SELECT number, changed_at, content FROM messages WHERE number > ? ORDER BY number LIMIT ?"
        with closing(self._database.execute(sql, (number, most))) as rows:
            for row in rows:
                entries.append(Entry.unpacked(*row))
                if (most_bytes := most_bytes - len(entries[-1].content)) < 0:
                    break
        return entries

    def to_read_again(self, first: int, last: int, no_stay: str) -> list[Entry]:
        """The earlier messages whose meaning those numbered `first` to `last` may change.

        They are of the same patient: any that overtook one; every ADT message, if one of those overtook an ADT
        message or an order; and after an ADT message, what was lately left out with the reason `no_stay`.
        """
        rows = self.query(
            """WITH news AS (
                   SELECT patient_id, min(patients.changed_at) AS since, max(type LIKE 'ADT%') AS has_adt,
                          min(patients.changed_at) FILTER (WHERE substr(type, 1, 3) IN ('ADT', 'ORM')) AS adt_since
                   FROM patients JOIN messages USING (number) WHERE number BETWEEN ?1 AND ?2 GROUP BY 1),
               theirs AS NOT MATERIALIZED (
                   SELECT news.*, number, patients.changed_at, type LIKE 'ADT%' AS is_adt
                   FROM news CROSS JOIN patients USING (patient_id) CROSS JOIN messages USING (number)
                   WHERE number < ?1)
               SELECT number, changed_at, content FROM messages WHERE number IN (
                   SELECT number FROM theirs WHERE changed_at > since AND NOT is_adt
                   UNION
                   SELECT number FROM theirs
                   WHERE is_adt AND patient_id IN (
                       SELECT patient_id FROM theirs WHERE changed_at > adt_since AND is_adt)
                   UNION
                   SELECT number FROM theirs CROSS JOIN problems USING (number)
                   WHERE has_adt AND changed_at > datetime(since, '-3 days') AND reason = ?3 AND NOT is_adt)""",
            *(first, last, no_stay),
        )
        return [Entry.unpacked(*row) for row in rows]

    def note(self, problems: Mapping[int, Iterable[tuple[str, str]]]) -> None:
        """Replace what is noted of these messages with each outcome and reason."""
        with self._writing():
            self._database.executemany("DELETE FROM problems WHERE number = ?", [(one,) for one in problems])
            self._database.executemany(
                "INSERT OR IGNORE INTO problems SELECT number, ?, ? FROM messages WHERE number = ?",
                [(*problem, number) for number, found in problems.items() for problem in found],
            )

    def expire(self, keep_days: float) -> None:
        """Delete old messages, but none that is still to be stored."""
        oldest, stored = time.time() - keep_days * DAY, self.workspace.manifest()["journal_position"]
        old = "SELECT number FROM messages WHERE received < ? AND (number <= ? OR changed_at IS NULL) LIMIT ?"
        while self.query(
            f"DELETE FROM messages WHERE number IN ({old}) RETURNING 1", oldest, stored, AT_A_TIME
        ):
            self.query(f"PRAGMA incremental_vacuum({AT_A_TIME})")
            time.sleep(0.02)  # SQLite's lock is not fair

    def erase(self, patient_ids: Collection[str]) -> int:
        """Delete the messages that name these patients, and return how many there were."""
        numbers = {
            number
            for one in patient_ids
            for (number,) in self.query("SELECT number FROM patients WHERE patient_id = ?", one)
        }
        unread = self._database.execute(f"""
            SELECT number, content FROM problems JOIN messages USING (number)
            WHERE outcome = '{REFUSED}' AND number NOT IN (SELECT number FROM patients)""")
        numbers |= {number for number, packed in unread if _words(zlib.decompress(packed)) & {*patient_ids}}
        with self._writing():
            self._database.executemany("DELETE FROM messages WHERE number = ?", [(one,) for one in numbers])
        self.query("PRAGMA wal_checkpoint(TRUNCATE)")  # the log still has them
        return len(numbers)

    def copy_to(self, file: Path) -> None:
        """As it stands at one moment, while messages go on arriving."""
        with closing(sqlite3.connect(file)) as copy:
            self._database.backup(copy)


def _unreadable(error: sqlite3.DatabaseError) -> JournalError:
    return JournalError(
        f"{FILE} cannot be used ({error}). If it is damaged, stop `hospflow listen`, move {FOLDER}/ aside, "
        "and start it again."
    )


def _words(content: bytes) -> set[str]:
    """Whatever may be an id, in a message that could not be parsed."""
    text = content.decode("utf-8", "replace")
    return {word.strip() for word in re.split(r"[|^~&\r\n]", text)} | set(re.findall(r"[\w-]+", text))
