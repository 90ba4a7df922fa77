"""What people say of a patient's plan, here or by marking a barrier in the huddle."""

from datetime import date

import pandas as pd
import sqlalchemy as sa

from hospflow_core.errors import HospFlowError
from hospflow_core.inpatient.huddle import records
from hospflow_core.inpatient.huddle.board import Board
from hospflow_core.inpatient.huddle.lookups import dicts
from hospflow_core.inpatient.huddle.records import Mark
from hospflow_core.inpatient.readiness.published import NEVER_WAS, NO, NOT_READY, YES, Source, Topic
from hospflow_core.inpatient.readiness.statements import shaped
from hospflow_core.tables import PLACEMENT_STEPS
from hospflow_core.workspace.viewer import Viewer
from hospflow_core.workspace.work import record_table

NOT_STARTED = "not started"
STEPS = (NOT_STARTED, *PLACEMENT_STEPS)
PLACE = {step: place for place, step in enumerate(STEPS)}
# The step that is reached when each barrier is cleared
STEP_OF = {
    "referral": "referred",
    "placement": "accepted",
    "payer_approval": "authorised",
    "ride": "transport",
}

CORRECTIONS = record_table(
    "plan_corrections",
    sa.Column("stay_id", sa.Text, nullable=False, index=True),
    sa.Column("patient_id", sa.Text, nullable=False),
    sa.Column("unit", sa.Text, nullable=False),
    sa.Column("topic", sa.Text, nullable=False),
    sa.Column("value", sa.Text),
    sa.Column("since", sa.Date),
    sa.Column("undoes", sa.Integer),  # the id of the correction that this row takes back
)

_ONE_CLICK = pd.Timedelta(seconds=5)
_MARKED = pd.DataFrame(
    [
        (NOT_READY, Mark.RESOLVED, Topic.READY, YES),
        (NOT_READY, Mark.ADDED, Topic.READY, NO),
        (NOT_READY, Mark.NOT_REACHED, Topic.READY, NEVER_WAS),
        *((barrier, Mark.RESOLVED, Topic.STEP, step) for barrier, step in STEP_OF.items()),
    ],
    columns=["barrier", "mark", "topic", "value"],
    dtype="str",
)


def mark_ready(viewer: Viewer, stay_id: str, since: date | None = None) -> None:
    """From now, or from an earlier day of the stay."""
    board = Board(viewer)
    admitted = board.everyone.loc[board.everyone["stay_id"] == stay_id, "admitted_at"]
    if since and len(admitted) and not admitted.iloc[0].date() <= since <= board.today.date():
        raise HospFlowError("Give a day between the admission and today.")
    _correct(viewer, stay_id, Topic.READY, YES, since=since)


def mark_not_ready(viewer: Viewer, stay_id: str, *, never_was: bool = False) -> None:
    """The days already waited still count in the history, unless the patient `never_was` ready."""
    _correct(viewer, stay_id, Topic.READY, NEVER_WAS if never_was else NO)


def set_destination(viewer: Viewer, stay_id: str, place: str) -> None:
    place = records.text(place, "Say where the patient is going.")
    _correct(viewer, stay_id, Topic.DESTINATION, place)


def set_step(viewer: Viewer, stay_id: str, step: str) -> None:
    if step not in STEPS:
        raise HospFlowError(f"The steps are {', '.join(STEPS)}.")
    _correct(viewer, stay_id, Topic.STEP, step)


def set_authorisation(viewer: Viewer, stay_id: str, ends_on: date | None) -> None:
    """None says that there is no authorisation to watch."""
    _correct(viewer, stay_id, Topic.AUTHORISATION, str(ends_on) if ends_on else None)


def undo(viewer: Viewer, stay_id: str, correction: int) -> None:
    """Take a correction back, with the barriers that it resolved."""
    own = records.read(viewer, CORRECTIONS, pd.Series([stay_id]))
    found = own[(own["id"] == correction) & own["undoes"].isna()]
    if found.empty:
        raise HospFlowError("There is no such correction for that patient.")
    undone = found.iloc[0]
    records.record(viewer, CORRECTIONS, stay_id, topic=undone["topic"], undoes=correction)
    marks = records.read(viewer, records.MARKS, own["stay_id"]).drop_duplicates("barrier", keep="last")
    with_it = (marks["author"] == undone["author"]) & (marks["recorded_at"] >= undone["recorded_at"])
    resolved = marks["barrier"][with_it & (marks["mark"] == Mark.RESOLVED)]
    for barrier in resolved[resolved.isin(_cleared_by(undone["topic"], undone["value"]))]:
        records.mark(viewer, stay_id, barrier, Mark.RESTORED)


def _correct(
    viewer: Viewer, stay_id: str, topic: Topic, value: str | None, since: date | None = None
) -> None:
    """It also resolves the barriers that it answers, so that the huddle agrees."""
    records.record(viewer, CORRECTIONS, stay_id, topic=topic.value, value=value, since=since)
    barriers = Board(viewer).barriers.query("open and stay_id == @stay_id")
    for one in dicts(barriers[barriers["barrier"].isin(_cleared_by(topic, value))]):
        records.mark(viewer, stay_id, one["barrier"], Mark.RESOLVED, one["known_at"])


def _cleared_by(topic: str, value: str | None) -> list[str]:
    if topic == Topic.STEP:
        return [barrier for barrier, step in STEP_OF.items() if PLACE[step] <= PLACE[str(value)]]
    return [NOT_READY] if (topic, value) == (Topic.READY, YES) else []


def as_statements(corrections: pd.DataFrame, marks: pd.DataFrame) -> pd.DataFrame:
    """Those that stand, oldest first, each with its `author` and, if it can be undone here, its `correction`."""
    standing = corrections[corrections["undoes"].isna() & ~corrections["id"].isin(corrections["undoes"])]
    marked = marks.drop_duplicates(["stay_id", "barrier"], keep="last").merge(_MARKED)
    # A mark that came with a correction says nothing more.
    alike = ["stay_id", "topic", "author"]
    came_with = marked.merge(standing[[*alike, "recorded_at"]], on=alike, suffixes=("", "_of"))
    is_close = (came_with["recorded_at"] - came_with["recorded_at_of"]).between(pd.Timedelta(0), _ONE_CLICK)
    marked = marked[~marked["id"].isin(came_with["id"][is_close & (came_with["mark"] == Mark.RESOLVED)])]
    rows = pd.concat([marked, standing.assign(correction=standing["id"])], ignore_index=True)
    rows = rows.assign(
        at=rows["recorded_at"], has_clock=True, source=Source.HAND, evidence="Set by " + rows["author"]
    )
    return shaped(rows).assign(
        author=rows["author"], correction=rows["correction"].astype("Int64"), barrier=rows["barrier"]
    )
