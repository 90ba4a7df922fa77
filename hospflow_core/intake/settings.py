"""The `[intake]` settings: limits on a file, and the thresholds of the rules."""

from dataclasses import dataclass

from hospflow_core.workspace.settings import Section

MB = 1_000_000


@dataclass(frozen=True)
class Intake(Section):
    section = "intake"

    max_file_mb: int = 10_000
    max_unpacked_mb: int = 20_000
    max_workbook_mb: int = 500  # unpacked; a workbook is read into memory
    max_columns: int = 1000
    max_note_characters: int = 500_000
    memory_mb: int = 1600  # past this, the work spills to the workspace's disk
    longest_open_stay_days: int = 730
    least_share_of_usual_rows: float = 0.4  # a dropped file with fewer is held back
    most_share_withdrawn: float = 0.1  # of a table's open rows; a dropped file that lacks more is held back
    drop_profile: str = ""  # for the drop folder; by default, the workspace's only saved profile
    undoable_imports: int = 7
