"""The pages, and who may open each."""

from dataclasses import dataclass
from pathlib import Path

from dashboard import paths
from hospflow_core.workspace.roles import Permission, Role
from hospflow_core.workspace.viewer import Viewer


@dataclass(frozen=True)
class Page:
    path: str
    title: str
    icon: str
    needs: Permission | None

    @property
    def file(self) -> Path:
        return paths.PAGES / f"{self.path}.py"


TODAY = Page("today", "Today", ":material/today:", None)
HUDDLE = Page("huddle", "Huddle", ":material/groups:", Permission.HUDDLE)
SCHEDULER = Page("scheduler", "Scheduler", ":material/call:", Permission.SCHEDULE)
READMISSION = Page("readmission", "Readmission", ":material/replay:", Permission.READMISSION)
BEDS = Page("beds", "Beds", ":material/bed:", Permission.TOTALS)
MONTH = Page("month", "Month", ":material/calendar_month:", Permission.TOTALS)
EVIDENCE = Page("evidence", "Evidence", ":material/fact_check:", Permission.EVIDENCE)
DATA = Page("data", "Data", ":material/upload_file:", Permission.DATA)
AUDIT = Page("audit", "Audit", ":material/history:", Permission.AUDIT)
PAGES = (TODAY, HUDDLE, SCHEDULER, READMISSION, BEDS, MONTH, EVIDENCE, DATA, AUDIT)

_OWN_PAGE = {
    Role.CASE_MANAGER: HUDDLE,
    Role.BED_MANAGER: BEDS,
    Role.SCHEDULER: SCHEDULER,
    Role.ADMINISTRATOR: BEDS,
    Role.ANALYST: DATA,
    Role.WALL: HUDDLE,
}


def landing(viewer: Viewer) -> Page:
    """A role's own page; with several roles, Today."""
    return _OWN_PAGE[min(viewer.roles)] if len(viewer.roles) == 1 else TODAY
