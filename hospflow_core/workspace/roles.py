"""What each role may do."""

import getpass
from enum import StrEnum


class Permission(StrEnum):
    HUDDLE = "see the huddle"
    HUDDLE_WORK = "record huddle work"
    NAMES = "see patients' names"
    READMISSION = "see readmission risk and notes"
    SCHEDULE = "work the scheduler's desk"
    TOTALS = "see beds and totals"
    STAFFING = "correct staffed beds"
    PILOT = "set go-live dates and the cost of a bed-day"
    DATA = "import data"
    EVIDENCE = "see the evidence"
    AUDIT = "read the audit log"


class Role(StrEnum):
    CASE_MANAGER = "case-manager"
    BED_MANAGER = "bed-manager"
    CARE_TEAM = "care-team"  # therapists, pharmacists and others who work a queue
    SCHEDULER = "scheduler"
    ADMINISTRATOR = "administrator"
    ANALYST = "analyst"
    WALL = "wall"


GRANTS = {
    Role.CASE_MANAGER: {
        Permission.HUDDLE,
        Permission.HUDDLE_WORK,
        Permission.NAMES,
        Permission.READMISSION,
        Permission.TOTALS,
    },
    Role.BED_MANAGER: {
        Permission.HUDDLE,
        Permission.HUDDLE_WORK,
        Permission.NAMES,
        Permission.TOTALS,
        Permission.STAFFING,
    },
    Role.CARE_TEAM: {Permission.HUDDLE, Permission.HUDDLE_WORK, Permission.NAMES},
    Role.SCHEDULER: {Permission.SCHEDULE, Permission.NAMES},
    Role.ADMINISTRATOR: {Permission.TOTALS, Permission.STAFFING, Permission.PILOT},
    Role.ANALYST: {Permission.DATA, Permission.EVIDENCE, Permission.AUDIT, Permission.TOTALS},
    Role.WALL: {Permission.HUDDLE},
}
STAFF_ROLES = frozenset(Role) - {Role.WALL}


def operator() -> str:
    """Who ran a command. No account's name can look like it."""
    try:
        return f"(command line: {getpass.getuser()})"
    except (KeyError, OSError):  # a container's user may have no name
        return "(command line)"
