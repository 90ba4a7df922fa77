"""The pages, and who may open each."""

from dataclasses import dataclass, replace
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
    live: bool = False  # it updates by itself
    charts: bool = False
    not_for: Role | None = None  # a role that may open it, but whose day does not need it

    @property
    def file(self) -> Path:
        return paths.PAGES / f"{self.path}.py"

    def is_offered(self, viewer: Viewer) -> bool:
        """Whether it is on this viewer's menu."""
        return self.needs is None or replace(viewer, roles=viewer.roles - {self.not_for}).may(self.needs)


TODAY = Page("today", "Today", ":material/today:", None, live=True)
HUDDLE = Page("huddle", "Huddle", ":material/groups:", Permission.HUDDLE, live=True)
DELAYS = Page("delays", "Delays", ":material/hourglass_top:", Permission.HUDDLE_WORK, live=True)
SCHEDULER = Page("scheduler", "Scheduler", ":material/call:", Permission.SCHEDULE, live=True, charts=True)
READMISSION = Page("readmission", "Readmission", ":material/replay:", Permission.READMISSION)
BEDS = Page(
    "beds", "Beds", ":material/bed:", Permission.TOTALS, live=True, charts=True, not_for=Role.CASE_MANAGER
)
MONTH = Page(
    "month", "Month", ":material/calendar_month:", Permission.TOTALS, charts=True, not_for=Role.CASE_MANAGER
)
EVIDENCE = Page("evidence", "Evidence", ":material/fact_check:", Permission.EVIDENCE, charts=True)
DATA = Page("data", "Data", ":material/upload_file:", Permission.DATA)
AUDIT = Page("audit", "Audit", ":material/history:", Permission.AUDIT)
PAGES = (TODAY, HUDDLE, DELAYS, SCHEDULER, READMISSION, BEDS, MONTH, EVIDENCE, DATA, AUDIT)

_OWN_PAGE = {
    Role.CASE_MANAGER: HUDDLE,
    Role.BED_MANAGER: BEDS,
    Role.CARE_TEAM: DELAYS,
    Role.SCHEDULER: SCHEDULER,
    Role.ADMINISTRATOR: BEDS,
    Role.ANALYST: DATA,
    Role.WALL: HUDDLE,
}


def landing(viewer: Viewer) -> Page:
    """A role's own page; with several roles, Today."""
    return _OWN_PAGE[min(viewer.roles)] if len(viewer.roles) == 1 else TODAY
