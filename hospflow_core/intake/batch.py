"""The files of one import: opened, matched to tables and validated, with nothing stored yet."""

from __future__ import annotations

import logging
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

import duckdb

from hospflow_core.errors import HospFlowError
from hospflow_core.intake import fhir, files, history, identity, matching
from hospflow_core.intake.hl7.dialect import Dialect
from hospflow_core.intake.hl7.files import MessageFile, is_hl7, open_messages
from hospflow_core.intake.profiles import Profile, ProfileName, load_profile
from hospflow_core.intake.reading import Reading
from hospflow_core.intake.report import FileReport, Report
from hospflow_core.intake.settings import Intake
from hospflow_core.intake.source import FileError, NoTableError, Scratch, Source
from hospflow_core.intake.staging import stage
from hospflow_core.intake.validation import Validated
from hospflow_core.tables import TABLES
from hospflow_core.workspace import Workspace
from hospflow_core.workspace.facts import as_imported, connect, literal
from hospflow_core.workspace.settings import Site

log = logging.getLogger(__name__)
MACROS = Path(__file__).with_name("cells.sql")
MB_PER_THREAD = 160  # each has buffers of its own, which cannot spill


@contextmanager
def open_batch(workspace: Workspace, profile: ProfileName = None) -> Iterator[Batch]:
    settings, parent = workspace.settings(Intake), workspace.root / "scratch"
    parent.mkdir(exist_ok=True)
    with (
        workspace.minding_disk(),
        tempfile.TemporaryDirectory(prefix="intake-", dir=parent) as folder,
        connect(workspace.root) as database,
    ):
        threads = max(1, settings.memory_mb // MB_PER_THREAD)
        database.execute(f"""
            SET memory_limit = '{settings.memory_mb}MB'; SET temp_directory = {literal(folder)};
            SET threads = least(current_setting('threads'), {threads});
            -- A long IN list would become a join, which shuffles a file's rows and so misnumbers them.
            -- Common subexpressions would be worked out for every row, though few rows take their branch.
            SET disabled_optimizers = 'in_clause, common_subexpressions';
            {MACROS.read_text(encoding="utf-8")}""")
        try:
            yield Batch(
                workspace, Scratch(database, Path(folder), settings), load_profile(workspace.root, profile)
            )
        except duckdb.OutOfMemoryException:
            raise HospFlowError(
                f"The import needs more than {settings.memory_mb:,} MB of memory, or more disk to spill to, "
                "so nothing was changed. Raise memory_mb under [intake] in settings.toml, or free some space."
            ) from None


@dataclass
class Batch:
    workspace: Workspace
    scratch: Scratch
    profile: Profile
    validated: list[Validated] = field(default_factory=list)
    message_files: list[MessageFile] = field(default_factory=list)
    report: Report = field(default_factory=Report)
    paths: dict[Path, str] = field(default_factory=dict)  # each with its stamp before it was read
    _opened: dict[Path, list[Source]] = field(default_factory=dict)
    _fhir_read: set[Path] = field(default_factory=set)

    def add_files(self, paths: Iterable[Path | str], table: str | None = None) -> None:
        self.add_found(files.files_in(paths), table)

    def add_found(self, found: dict[Path, bool], table: str | None = None) -> None:
        """A file that fills no table is skipped where a folder held it, and refused where it was named."""
        self.paths |= {path: history.stamp(path) for path in found}
        for path, was_named in found.items():
            try:
                if is_hl7(path):
                    dialect = Dialect.of(self.workspace, self.profile)
                    self.message_files.append(open_messages(self.scratch, path, dialect))
                    continue
                if not (was_named or self._may_be_export(path, table)):
                    raise NoTableError(path.name, "it is not an export that this import reads.")
                self._add_file(path, table)
            except NoTableError as error:
                if self._is_looked_up(path) and len(found) > 1:
                    continue
                if was_named and (len(found) == 1 or not fhir.is_json(path)):
                    raise
                self.report.skipped[path.name] = error.reason

    def add(self, source: Source, table: str | None, folder: str = "") -> None:
        if table and table not in TABLES:
            raise HospFlowError(f"{table} is no table. Use {', '.join(TABLES)}.")
        if source.is_prose:
            raise NoTableError(source.name, "it is a sheet of remarks, not of rows.")
        zone, profile = self.workspace.settings(Site).time_zone, self.profile_for(source)
        for mapping in matching.mappings_for(source, profile, table):
            log.info("Reading %s as %s", source.name, mapping.table)
            reading = Reading(source, replace(mapping, extract=mapping.extract or source.extract), self.other)
            self._stop_if_told(reading)
            staged = stage(self.scratch, reading, profile, zone.key if zone else None)
            self.validated.append(Validated(self.scratch, staged, len(self.validated) + 1, folder))

    def _stop_if_told(self, reading: Reading) -> None:
        if not (reasons := reading.mapping.stop_if):
            return
        check = replace(reading, mapping=replace(reading.mapping, leave_out=reasons))
        first = "SELECT _left_out FROM {} WHERE _left_out NOTNULL AND NOT _empty LIMIT 1"
        for (reason,) in reading.source.mended_if_needed(
            lambda read: self.scratch.rows(first.format(replace(check, source=read).cells()))
        ):
            raise FileError(reading.source.name, f"{reason}.")

    def profile_for(self, source: Source) -> Profile:
        has_own = any(matching.is_named(source.name, m.file) for m in self.profile.files if m.file != "*")
        if has_own or not source.is_fhir:
            return self.profile
        return replace(self.profile, files=load_profile(self.workspace.root, "fhir").files)

    def require_a_table(self) -> None:
        if not (self.validated or self.message_files):
            reasons = [f"{file}: {reason}" for file, reason in self.report.skipped.items()]
            raise HospFlowError(" ".join(["No file fills a table.", *reasons[:1]]))

    def validate(self) -> None:
        """Apply the rules that decide what is stored."""
        manifest = self.workspace.manifest()
        held = {
            name: as_imported(self.workspace.root, TABLES[name], parts)
            for name, parts in manifest["facts"].items()
        }
        identity.join_spellings(self.scratch, self.validated, held)
        exported = manifest["exported"]
        latest = datetime.fromisoformat(exported) if exported else None
        for validated in sorted(self.validated, key=lambda validated: validated.table.name != "stays"):
            latest = validated.drop_far_future(latest, datetime.now())
            validated.drop_repeats()
            is_empty = not (validated.count_kept() or validated.source.is_fhir)
            if is_empty and (first := validated.first_set_aside()):
                raise FileError(validated.name, f"none of its rows can be used: {first}.")

    def file_reports(self, begun: Mapping[int, FileReport] | None = None) -> list[FileReport]:
        reports = [validated.report((begun or {}).get(validated.number)) for validated in self.validated]
        for validated, report in zip(self.validated, reports, strict=True):
            readings = [
                other.staged.reading
                for other in self.validated
                if (other.folder, other.name) == (validated.folder, validated.name)
            ]
            earlier = readings[: readings.index(validated.staged.reading)]
            report.reading = sum(one.table is validated.table for one in earlier)
            if readings[0] is validated.staged.reading and not validated.source.is_fhir:
                used = set().union(*(reading.used() for reading in readings))
                report.ignored_columns = [
                    text for name, text in validated.source.headers.items() if name not in used
                ]
        return reports

    def open(self, path: Path) -> list[Source]:
        if fhir.is_json(path) and path not in self._opened:
            export = fhir.open_export(
                self.scratch, self.workspace, self.profile, list(filter(fhir.is_json, self.paths))
            )
            self._opened |= export.sources
            self._fhir_read = export.read
            self.report.notices += export.notices
        if path not in self._opened:
            known = matching.expected_headers(self.profile)
            self._opened[path] = files.open_file(self.scratch, path, known, self.profile.encoding or None)
        if not self._opened[path]:
            raise NoTableError(
                path.name, "it holds no FHIR resource of a kind that is read, such as Encounter."
            )
        return self._opened[path]

    def _add_file(self, path: Path, table: str | None) -> None:
        sources, unmatched = self.open(path), []
        for source in sources:
            try:
                self.add(source, table, str(path.parent))
            except NoTableError as error:
                unmatched.append(error)
        if len(unmatched) == len(sources):
            raise unmatched[0]
        self.report.skipped |= {error.file: error.reason for error in unmatched}

    def _may_be_export(self, path: Path, table: str | None) -> bool:
        patterns = [mapping.file for mapping in self.profile.files]
        is_mapped = any(matching.is_named(path.name, pattern) for pattern in patterns if pattern != "*")
        if path.suffix.lower() == ".txt" and "*" not in patterns:  # more often a read-me than an export
            return bool(is_mapped or table or matching.table_named(path.name))
        return path.suffix.lower() in files.SUFFIXES

    def _is_looked_up(self, path: Path) -> bool:
        lookups = [lookup for mapping in self.profile.files for lookup in mapping.lookups]
        return path in self._fhir_read or any(matching.is_named(path.name, one.file) for one in lookups)

    def other(self, pattern: str) -> Source:
        for path in self.paths:
            if matching.is_named(path.name, pattern):
                return self.open(path)[0]
        raise HospFlowError(f"The profile also needs the file {pattern}. Import it along with the others.")
