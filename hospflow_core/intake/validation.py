"""A file's rows checked against each other: one row for each key, and an account of all the rest."""

from __future__ import annotations

from dataclasses import dataclass, replace
from datetime import datetime

from hospflow_core.intake import rules, visits
from hospflow_core.intake.matching import find
from hospflow_core.intake.report import FileReport
from hospflow_core.intake.source import FileError, Scratch, Source
from hospflow_core.intake.staging import EMPTY, LEFT_OUT, ROUNDED, SET_ASIDE, Staged
from hospflow_core.intake.store import key_of, main_time
from hospflow_core.tables import UPDATED_AT, Table
from hospflow_core.workspace.facts import literal

REPEAT = "repeat"
ERASED = "of patients who were erased"
MOVED = "is the old time of a visit that was moved"
DIFFERS = "differs from another with the same key, which was kept"
UNKNOWN_VALUES_SHOWN = 20
MIDNIGHTS_MEAN_DATES = 20  # this many times, all at 00:00, are dates
TEXT_PER_MB = 60_000  # bytes of notes joined at once, for each MB of the memory limit


@dataclass
class Validated:
    """The temporary table `dropped` holds the rows that do not go in, by `_file` and `_row`."""

    scratch: Scratch
    staged: Staged
    number: int
    folder: str = ""  # where the file was found
    readable: str = ""
    shares_keys: bool = False
    has_dropped: bool = False  # most files drop no row, which spares them many queries

    def __post_init__(self) -> None:
        self.scratch.database.execute("""CREATE TEMP TABLE IF NOT EXISTS dropped (
            _file INTEGER, _row BIGINT, _fate VARCHAR, _column VARCHAR, _reason VARCHAR, _cells VARCHAR)""")
        if self.staged.filled["_check"]:
            self._add_dropped("_fate, _column, _reason, _cells", self.staged.failed)
            self._refuse_rounded_ids()
        self._read()
        self._order_repeated_hour()

    def _add_dropped(self, cells: str, rows: str) -> None:
        [(count,)] = self.scratch.rows(f"INSERT INTO dropped SELECT {self.number}, _row, {cells} FROM {rows}")
        self.has_dropped |= bool(count)

    def _read(self) -> None:
        self.readable = (
            f"(SELECT _row, _key, {self._with_clocks_settled()} FROM {self.staged.rows} WHERE _check IS NULL)"
        )
        if self.staged.reading.line:
            self._join_lines()

    @property
    def source(self) -> Source:
        return self.staged.reading.source

    @property
    def name(self) -> str:
        return self.source.name

    @property
    def table(self) -> Table:
        return self.staged.reading.table

    @property
    def columns(self) -> list[str]:
        """Those that are stored."""
        return [name for name in self.staged.columns if name not in UPDATED_AT.stored]

    def count_kept(self) -> int:
        dropped = self.has_dropped and self.scratch.count(f"dropped WHERE _file = {self.number}")
        return self.staged.count - dropped

    @property
    def kept(self) -> str:
        """SQL for the rows that have not been dropped so far."""
        if not self.has_dropped:
            return self.readable
        return f"""(SELECT * FROM {self.readable}
                    ANTI JOIN (SELECT _row FROM dropped WHERE _file = {self.number}) USING (_row))"""

    @property
    def left_out(self) -> str:
        """The rows that the profile's rules leave out, each with its `_reason`."""
        return self._dropped(f"_fate = '{LEFT_OUT}' AND _reason <> '{ERASED}'")

    @property
    def set_aside(self) -> str:
        return self._dropped(f"_fate = '{SET_ASIDE}'")

    def _dropped(self, where: str) -> str:
        rows = f"(SELECT _row, _reason FROM dropped WHERE _file = {self.number} AND {where})"
        return f"(FROM {self.staged.rows} JOIN {rows} USING (_row))"

    def restage(self, column: str, value: str, join: str = "") -> None:
        """Give one column of every row a new value, before any rule has looked at it."""
        file = self.scratch.new_file(".parquet")
        self.scratch.database.execute(f"""
            SET preserve_insertion_order = true;
            COPY (SELECT * EXCLUDE (_row) REPLACE (hash({", ".join(key_of(self.table, self.columns))}) AS _key)
                  FROM (SELECT own.* REPLACE ({value} AS {column}) FROM {self.staged.rows} own {join})
                  ORDER BY _row) TO {literal(file)};
            SET preserve_insertion_order = false""")
        self.staged.file.unlink()
        self.staged = replace(self.staged, file=file)
        if self.staged.reading.line:
            self.scratch.database.execute(f"""
                DROP TABLE notes_{self.number};
                DELETE FROM dropped WHERE _file = {self.number}
                                    AND _row NOT IN (SELECT _row FROM {self.staged.failed})""")
        self._read()

    def drop(self, rows: str, column: str, reason: str, fate: str = literal(SET_ASIDE)) -> None:
        """Drop some of the kept rows. The other arguments are SQL over them."""
        names = [name for name in self.staged.columns if name in self.staged.reading.fields]
        cells = ", ".join(f"{literal(name)}: {name}" for name in names)
        held = f"CASE WHEN {fate} = '{SET_ASIDE}' THEN to_json({{{cells}}}) END"
        self._add_dropped(f"{fate}, {column}, {reason}, {held}", rows)

    def drop_erased(self, where: str) -> None:
        """Leave these rows out, even those that were set aside, so that no trace of them is written."""
        rows = f"(SELECT _row FROM {self.staged.rows} WHERE {where})"
        self.scratch.database.execute(f"DELETE FROM dropped WHERE _file = {self.number} AND _row IN {rows}")
        self._add_dropped(f"'{LEFT_OUT}', NULL, '{ERASED}', NULL", rows)

    def drop_far_future(self, latest: datetime | None, now: datetime) -> datetime | None:
        """Drop mistyped times that would move the export's moment. `latest` is the last day trusted so far."""
        if not (dating := rules.dating(self.table, self.staged.columns)):
            return latest
        column, happened = dating
        days = self.scratch.rows(f"""SELECT {column}::DATE::TIMESTAMP, count(*) FROM {self.readable}
                                  WHERE {column} IS NOT NULL AND {happened} GROUP BY 1 ORDER BY 1""")
        if first := rules.first_implausible_day(days, latest, now):
            reason = "is in the future" if first > now else "is long after every other row's"
            rows = f"{self.kept} WHERE {column} >= TIMESTAMP '{first}' AND {happened}"
            self.drop(rows, literal(column), literal(reason))
        trusted = [day for day, _ in days if not first or day < first]
        return max(filter(None, [latest, *trusted[-1:]]), default=None)

    def drop_repeats(self) -> None:
        """Keep one row for each key. Two patients' rows with one id wait for `drop_shared_ids`."""
        self._drop_superseded(apart=self.table.owner)
        if self.table.name == "appointments" and self._find_shared("appointment_id"):
            rows = f"(FROM {self.kept} WHERE appointment_id IN (FROM shared))"
            self.drop(visits.old_times(rows, self.columns), "NULL", literal(MOVED))

    def drop_shared_ids(self) -> None:
        if self.table.owner and self.shares_keys:
            self._drop_superseded(apart=None)

    def _find_shared(self, column: str) -> bool:
        """Fill the table `shared` with the values that several rows have. Returns whether there are any."""
        shared = f"SELECT {column} FROM {self.readable} GROUP BY 1 HAVING count(*) > 1"
        return self.staged.count > 1 and bool(self.scratch.create("shared", shared))

    def _drop_superseded(self, apart: str | None) -> None:
        self.shares_keys = self._find_shared("_key")
        if self.shares_keys:
            rows = f"(FROM {self.kept} WHERE _key IN (FROM shared))"
            losers = rules.superseded(self.table, self.staged.columns, rows, apart)
            self.drop(losers, "NULL", literal(DIFFERS), f"if(_alike, '{REPEAT}', '{SET_ASIDE}')")

    def report(self, begun: FileReport | None = None) -> FileReport:
        reading = self.staged.reading
        report = begun or FileReport(reading.source.name, reading.table.name)
        report.ends_line = reading.source.ends_line
        report.read = report.kept = self.staged.count
        for fate, column, reason, count in self.scratch.rows(f"""
                SELECT _fate, _column, _reason, count(*) FROM dropped WHERE _file = {self.number}
                GROUP BY ALL ORDER BY 4 DESC, 2, 3"""):
            report.kept -= count
            if fate == EMPTY:
                report.read -= count
            elif fate == REPEAT:
                report.repeats += count
            elif fate == LEFT_OUT:
                report.left_out[reason] = report.left_out.get(reason, 0) + count
            else:
                report.set_aside[f"{reading.header(column) if column else 'the row'} {reason}"] = count
        report.columns = self._columns_read()
        report.date_orders = sorted(self.staged.date_orders)
        report.unknown_values = self._unknown_values()
        if time := main_time(self.table):
            [(report.days, report.last)] = self.scratch.rows(f"""
                SELECT coalesce(min(day) FILTER (share >= 0.75) - min(day) FILTER (share >= 0.25), 0) + 1,
                       max(day)::VARCHAR
                FROM (SELECT day, sum(rows) OVER (ORDER BY day) / sum(rows) OVER () AS share
                      FROM (SELECT {time}::DATE AS day, count(*) AS rows FROM {self.kept} GROUP BY 1))""")
        return report

    def _columns_read(self) -> dict[str, str]:
        reading = self.staged.reading
        clocks = {f"{name} time": field.clock for name, field in reading.fields.items() if field.clock}
        found = {name: reading.header(name) for name in reading.fields}
        return found | {name: header for name, header in clocks.items() if find(self.source, header)}

    def first_set_aside(self) -> str | None:
        found = self.scratch.rows(f"""SELECT _row, _column, _reason FROM dropped
                                   WHERE _file = {self.number} AND _fate = '{SET_ASIDE}' ORDER BY 1 LIMIT 1""")
        for row, column, reason in found:
            return f"row {row:,}{f', {self.staged.reading.header(column)}' if column else ''} {reason}"
        return None

    def _unknown_values(self) -> dict[str, dict[str, int]]:
        reading = self.staged.reading
        found = {
            reading.header(column.name): dict(
                self.scratch.rows(f"""
                    SELECT left(_unknown_{column.name}, 40), count(*) FROM {self.staged.rows}
                    WHERE _unknown_{column.name} IS NOT NULL AND _row NOT IN (
                        SELECT _row FROM dropped
                        WHERE _file = {self.number} AND _column IS DISTINCT FROM '{column.name}')
                    GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT {UNKNOWN_VALUES_SHOWN}""")
            )
            for column in reading.table.columns
            if self.staged.filled[f"_unknown_{column.name}"]
        }
        return {header: values for header, values in found.items() if values}

    def _refuse_rounded_ids(self) -> None:
        for column, row in self.scratch.rows(f"""
                SELECT _column, _row FROM dropped
                WHERE _file = {self.number} AND _reason = '{ROUNDED}' ORDER BY 2 LIMIT 1"""):
            raise FileError(
                self.name,
                f"Excel has rounded the ids in {self.staged.reading.header(column)} to the form 1.2E+14 "
                f"(first in row {row:,}), so different ids now look alike. "
                "Export it again, and do not save it from Excel unless that column is formatted as text.",
            )

    def _order_repeated_hour(self) -> None:
        """Moves in the hour that autumn repeats are put, in their order, in the last second of the first one."""
        if not self.staged.has_offsets:
            return
        hour = "date_trunc('hour', moved_at)"
        repeated = f"""(SELECT {hour} AS _hour, max(greatest(_offset, _offset_before)) AS _summer
                        FROM {self.staged.rows}
                        GROUP BY 1 HAVING min(_offset) < _summer)"""
        if self.scratch.count(repeated):
            squeezed = (
                "_hour + INTERVAL 3599 SECOND + to_microseconds(1 + date_diff('second', _hour, moved_at))"
            )
            self.restage(
                "moved_at",
                f"if(_offset < _summer, {squeezed}, moved_at)",
                f"LEFT JOIN {repeated} ON _hour = {hour}",
            )

    def _with_clocks_settled(self) -> str:
        """Databases write a bare date as 00:00:00. A column that is never anything else holds dates."""
        cells = []
        for name in self.staged.columns:
            time = name.removesuffix("_has_clock")
            if time == name or name not in self.table.stored:
                field = self.staged.reading.fields.get(name)
                latest = f"""(SELECT coalesce(max({name}) FILTER ({name} <= now()::TIMESTAMP + INTERVAL 1 DAY),
                                              max({name})) FROM {self.staged.rows}) AS {name}"""
                cells.append(latest if field and field.latest else name)
                continue
            dates = self._is_all_midnights(time)
            cells.append(f"CASE WHEN {time} IS NOT NULL THEN false END AS {name}" if dates else name)
        return ", ".join(cells + ["_line"] * bool(self.staged.reading.line))

    def _is_all_midnights(self, time: str) -> bool:
        rows = f"{self.staged.rows} WHERE {time} IS NOT NULL AND _check IS NULL"
        return (
            self.staged.filled[time] >= MIDNIGHTS_MEAN_DATES
            and not self.scratch.rows(f"SELECT 1 FROM {rows} AND {time} <> {time}::DATE LIMIT 1")
            and self.scratch.count(rows) >= MIDNIGHTS_MEAN_DATES
        )

    def _join_lines(self) -> None:
        """Joined text cannot spill to disk, so the notes are joined a share at a time."""
        lines, notes, settings = self.readable, f"notes_{self.number}", self.scratch.settings
        others = [name for name in self.staged.columns if name not in ("note_id", "text")]
        firsts = [f"arg_min({name}, _line) AS {name}" for name in others]
        joiner, longest = literal(self.staged.reading.mapping.line_break), settings.max_note_characters
        [(size,)] = self.scratch.rows(f"SELECT coalesce(sum(strlen(text)), 0) FROM {lines}")
        shares = 1 + size // (settings.memory_mb * TEXT_PER_MB)
        for share in range(shares):
            into = f"INSERT INTO {notes}" if share else f"CREATE TEMP TABLE {notes} AS"
            self.scratch.database.execute(f"""
                {into} SELECT note_id, min(_row) AS _row, min(_key) AS _key, {", ".join(firsts)},
                              string_agg(coalesce(text, ''), {joiner} ORDER BY _line, text) AS text
                FROM (SELECT DISTINCT ON (note_id, _line, text) * REPLACE (coalesce(_line, 0) AS _line)
                      FROM {lines} WHERE _key % {shares} = {share} ORDER BY _row) GROUP BY note_id""")
        self.drop(f"{lines} ANTI JOIN {notes} USING (_row)", "NULL", "NULL", literal(REPEAT))
        self.readable = notes
        too_long = literal(f"is over the limit of {longest:,} characters")
        self.drop(
            f"{notes} WHERE length(text) > {longest} OR text = ''",
            "'text'",
            f"if(text = '', 'is empty', {too_long})",
        )
