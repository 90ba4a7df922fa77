"""What a refresh stores of each patient's discharge plan."""

from enum import StrEnum

from hospflow_core.workspace.results import Result
from hospflow_core.workspace.roles import Permission


class Topic(StrEnum):
    READY = "ready"
    DESTINATION = "destination"
    STEP = "step"
    AUTHORISATION = "authorisation_ends"


class Source(StrEnum):
    FLAG = "flag"  # a field of the health record, as against prose
    DELAY_CODE = "delay code"
    ORDER = "order"
    NOTE = "note"
    HAND = "hand"


YES, NO, NEVER_WAS = "yes", "no", "never was"  # only a person says the last
NOT_READY = "not_ready"  # the barrier

# A statement gives one topic a `value` at a moment. One of being ready may say `since` when.
COLUMNS = {
    "stay_id": "str",
    "topic": "str",
    "value": "str",
    "at": "datetime64[us]",
    "has_clock": "bool",
    "since": "datetime64[us]",
    "source": "str",
    "evidence": "str",
}

# Every statement about those in a bed
STATEMENTS = Result("discharge", "statements", Permission.HUDDLE, " ".join([*COLUMNS, "patient_id", "unit"]))
