"""A hospital's export files, read, checked and stored as the canonical tables."""

from hospflow_core.intake.drop import accept_held_back, take_drop_folder
from hospflow_core.intake.history import undo_import
from hospflow_core.intake.importing import import_files, import_frames, read_table
from hospflow_core.intake.report import Report

__all__ = [
    "Report",
    "accept_held_back",
    "import_files",
    "import_frames",
    "read_table",
    "take_drop_folder",
    "undo_import",
]
