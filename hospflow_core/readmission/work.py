"""What case managers record: the steps taken for a patient, and phrases that the model has misread."""

import pandas as pd
import sqlalchemy as sa

from hospflow_core.errors import HospFlowError, NotAllowedError
from hospflow_core.readmission.published import RISKS
from hospflow_core.workspace.roles import Permission
from hospflow_core.workspace.viewer import Viewer
from hospflow_core.workspace.work import record_table

CALL = "48-hour call"
ACTIONS = ("Medicines review", "Follow-up visit", CALL)


def _about_a_stay(name: str, subject: str, verdict: str) -> sa.Table:
    return record_table(
        name,
        sa.Column("stay_id", sa.Text, nullable=False, index=True),
        sa.Column("patient_id", sa.Text, nullable=False),
        sa.Column(subject, sa.Text, nullable=False),
        sa.Column(verdict, sa.Boolean, nullable=False),
    )


actions = _about_a_stay("readmission_actions", "action", "done")
phrases = _about_a_stay("readmission_phrases", "phrase", "wrong")


def record_action(viewer: Viewer, stay_id: str, action: str, *, done: bool) -> None:
    if action not in ACTIONS:
        raise HospFlowError(f"The actions are: {', '.join(ACTIONS)}.")
    _record(viewer, actions, stay_id, action=action, done=done)


def mark_phrase(viewer: Viewer, stay_id: str, phrase: str, *, wrong: bool) -> None:
    """`phrase` is a highlight's `finding`. The mark is on the words, so it holds when tomorrow's note repeats them."""
    _record(viewer, phrases, stay_id, phrase=_bare(phrase), wrong=wrong)


def actions_done(viewer: Viewer, stays: list[str]) -> pd.DataFrame:
    return _standing(viewer, actions, stays, "action", "done")


def with_marks(viewer: Viewer, highlights: pd.DataFrame) -> pd.DataFrame:
    """The highlights, each with its `finding`, the `mark` that says it is wrong and who it was `marked_by`.

    A mark strikes that finding only: not a longer phrase that holds it, nor the same words denied.
    """
    marks = _standing(viewer, phrases, highlights["stay_id"].unique().tolist(), "phrase", "wrong")
    authors = dict(zip(zip(marks["stay_id"], marks["phrase"], strict=True), marks["author"], strict=True))
    findings = [
        _bare(f"{stated}: {phrase}" if stated else phrase)
        for stated, phrase in zip(highlights["stated"], highlights["phrase"], strict=True)
    ]
    marked_by = [authors.get(key, "") for key in zip(highlights["stay_id"], findings, strict=True)]
    marked = highlights.assign(finding=pd.array(findings, "str"), marked_by=pd.array(marked_by, "str"))
    return marked.assign(mark=marked["finding"].where(marked["marked_by"] != "", ""))


def same_words(one: str, other: str) -> bool:
    """Whether either phrase holds the other."""
    shorter, longer = sorted((f" {_bare(one)} ", f" {_bare(other)} "), key=len)
    return shorter in longer


def _record(viewer: Viewer, table: sa.Table, stay_id: str, **values: object) -> None:
    risks = viewer.read(RISKS)
    patients = [] if risks is None else risks.loc[risks["stay_id"] == stay_id, "patient_id"].tolist()
    if not patients:
        raise NotAllowedError("That patient is not on your list.")
    viewer.record(Permission.READMISSION, table, stay_id=stay_id, patient_id=patients[0], **values)


def _standing(viewer: Viewer, table: sa.Table, stays: list[str], subject: str, verdict: str) -> pd.DataFrame:
    """The last word on each subject, where it is yes."""
    rows = viewer.records(Permission.READMISSION, table, table.c.stay_id.in_(stays))
    latest = rows.drop_duplicates(["stay_id", subject], keep="last")
    return latest[latest[verdict].astype(bool)]


def _bare(phrase: str) -> str:
    return " ".join(phrase.casefold().split())
