"""The ways in: files, data frames, and a file that is read without being stored."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from hospflow_core.errors import HospFlowError
from hospflow_core.intake import files, visits
from hospflow_core.intake.applying import apply
from hospflow_core.intake.batch import open_batch
from hospflow_core.intake.erased import leave_out_erased
from hospflow_core.intake.profiles import ProfileName
from hospflow_core.intake.report import Report
from hospflow_core.intake.source import FileError
from hospflow_core.tables import TABLES
from hospflow_core.workspace import Workspace

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)


def import_files(
    workspace: Workspace,
    paths: Iterable[Path | str],
    *,
    table: str | None = None,
    profile: ProfileName = None,
    newest: bool = False,
    made_up: bool = False,
) -> Report:
    """Import files and folders. `newest` has them replace what is stored, however old they look.

    `made_up` marks the demo's own files, the only ones that a demo takes.
    """
    refuse_real_data_in_demo(workspace, made_up)
    return import_found(workspace, files.files_in(paths), table, profile, newest)


def import_found(
    workspace: Workspace, found: dict[Path, bool], table: str | None, profile: ProfileName, newest: bool
) -> Report:
    """`found` is as `files.files_in` gives it."""
    with open_batch(workspace, profile) as batch:
        batch.add_found(found, table)
        batch.require_a_table()
        batch.validate()
        return apply(batch, newest=newest)


def import_frames(
    workspace: Workspace, frames: Mapping[str, pd.DataFrame], *, made_up: bool = False
) -> Report:
    """Import data frames with canonical columns, by table, through the same checks as files."""
    refuse_real_data_in_demo(workspace, made_up)
    with open_batch(workspace) as batch:
        for number, (table, frame) in enumerate(frames.items()):
            if len(frame.columns):
                as_text = [
                    name for name, kind in frame.dtypes.items() if kind.kind == "O" or hasattr(kind, "tz")
                ]
                batch.scratch.database.register(
                    f"frame_{number}", frame.astype(dict.fromkeys(as_text, "string"))
                )
                batch.add(files.typed(batch.scratch, table, f"frame_{number}"), table)
        batch.validate()
        return apply(batch) if batch.validated else batch.report


def read_table(
    workspace: Workspace, path: Path | str, table: str, profile: ProfileName = None
) -> pd.DataFrame:
    """A file's rows in their order, checked and not stored. One row that cannot be used refuses the file."""
    with open_batch(workspace, profile) as batch:
        batch.add_files([path], table)
        batch.require_a_table()
        if batch.message_files:
            raise FileError(batch.message_files[0].name, "HL7 messages can only be imported.")
        leave_out_erased(batch.validated, workspace.manifest()["erased"])
        for validated in batch.validated:
            validated.drop_repeats()
            validated.drop_shared_ids()
            if first := validated.first_set_aside():
                raise FileError(validated.name, f"{first}. Correct or remove that row.")
        for report in batch.file_reports():
            for line in report.details():
                log.warning("%s: %s", report.file, line)
        empty = ", ".join(f"NULL::{sql} AS {name}" for name, sql in TABLES[table].stored.items())
        rows = [f"SELECT {empty} WHERE false"]
        rows += [
            f"SELECT _row, {', '.join(file.columns)}, {file.number} AS _file FROM {file.kept}"
            for file in batch.validated
        ]
        ids = f"REPLACE ({visits.distinct_id()} AS appointment_id)" if table == "appointments" else ""
        return batch.scratch.database.execute(
            f"SELECT * EXCLUDE (_file, _row) {ids} FROM ({' UNION ALL BY NAME '.join(rows)}) ORDER BY _file, _row"
        ).df()


def refuse_real_data_in_demo(workspace: Workspace, made_up: bool = False) -> None:
    if workspace.manifest()["demo"] and not made_up:
        raise HospFlowError(
            "This workspace is the demo, whose data is made up and needs no sign-in. "
            "Import into a new folder with --workspace."
        )
