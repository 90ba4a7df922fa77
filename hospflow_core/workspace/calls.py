"""The schedulers' calls. They are declared below the tasks because the readmission list reads them too."""

import pandas as pd
import sqlalchemy as sa

from hospflow_core.workspace import work
from hospflow_core.workspace.roles import Permission
from hospflow_core.workspace.viewer import Viewer

REMINDER, STORM, FOLLOW_UP = "reminder", "storm", "follow-up"  # why a call was made

CLAIM, RELEASE, UNDO = "Claim", "Release", "Undo"
CONFIRMED, REBOOKED, CANCELLED, VIDEO = "Confirmed", "Rebooked", "Cancelled", "Video instead"
BOOKED, DECLINED = "Booked", "Declined"  # a follow-up that had no visit
REMINDED = "Reminded"  # the patient's other visits, when the call gave one up or was about something else
NO_ANSWER, MESSAGE, WRONG_NUMBER = "No answer", "Left message", "Wrong number"

FREES_THE_SLOT = (REBOOKED, CANCELLED)
REACHED = (CONFIRMED, *FREES_THE_SLOT, VIDEO, BOOKED, DECLINED, REMINDED)
UNREACHED = (NO_ANSWER, MESSAGE, WRONG_NUMBER)
FINAL = (*REACHED, WRONG_NUMBER)


def slot_columns() -> list[sa.Column]:
    """A provider's time, as it stood when the row was recorded."""
    return [
        sa.Column("starts_at", sa.DateTime),
        sa.Column("starts_at_has_clock", sa.Boolean),
        *(sa.Column(name, sa.Text) for name in ("clinic", "provider", "visit_type")),
    ]


# An outcome has one row for each visit that the call covered. They share a `call_id` with their Undo.
reminder_calls = work.record_table(
    "reminder_calls",
    sa.Column("call_id", sa.Text, nullable=False),
    sa.Column("purpose", sa.Text, nullable=False),
    sa.Column("action", sa.Text, nullable=False),
    sa.Column("patient_id", sa.Text, index=True),
    sa.Column("appointment_id", sa.Text),  # stands in where the export names no patient
    sa.Column("phone", sa.Text),  # the number that proved wrong
    *slot_columns(),
)


# Claims are read apart from outcomes, so that a claim leaves every cached list standing.
IS_OUTCOME = reminder_calls.c.action.not_in([CLAIM, RELEASE])


def standing(outcomes: pd.DataFrame) -> pd.DataFrame:
    """Those that have not been undone."""
    return outcomes[~outcomes["call_id"].isin(outcomes.loc[outcomes["action"] == UNDO, "call_id"])]


def follow_up_outcomes(viewer: Viewer, permission: Permission, stays: pd.DataFrame) -> pd.DataFrame:
    """Row for row, the `action`, `author` and `recorded_at` of the last follow-up call that reached the patient.

    `stays` has `patient_id` and `discharged_at`. A call from before that discharge does not count.
    """
    first = stays["discharged_at"].min()
    since = sa.false() if pd.isna(first) else reminder_calls.c.recorded_at >= first.to_pydatetime()
    calls = standing(
        viewer.records(permission, reminder_calls, reminder_calls.c.purpose == FOLLOW_UP, IS_OUTCOME, since)
    )
    last = calls[calls["action"].isin(REACHED)].drop_duplicates("patient_id", keep="last")
    last = last.set_index("patient_id").reindex(stays["patient_id"]).set_axis(stays.index)
    return last[["action", "author", "recorded_at"]].where(last["recorded_at"] >= stays["discharged_at"])
