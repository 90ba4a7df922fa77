"""Whom to call: about the next working days, or about a storm."""

from collections import Counter
from dataclasses import dataclass, field, replace
from datetime import date

import pandas as pd

from hospflow_core.errors import HospFlowError
from hospflow_core.scheduling.clock import call_days_after
from hospflow_core.scheduling.desk import claims, hold_out, visits
from hospflow_core.scheduling.desk.follow_ups import follow_ups
from hospflow_core.scheduling.desk.outlook import Clinics, in_clinics
from hospflow_core.scheduling.desk.records import desk_day
from hospflow_core.scheduling.features import in_person
from hospflow_core.workspace.cache import cached
from hospflow_core.workspace.calls import (
    CLAIM,
    FOLLOW_UP,
    MESSAGE,
    NO_ANSWER,
    REMINDED,
    REMINDER,
    STORM,
    WRONG_NUMBER,
)
from hospflow_core.workspace.viewer import Viewer

TOO_SHORT, OTHER_CLINICS = "Priority patients who need a longer list", "Priority patients of other clinics"


@dataclass(frozen=True)
class CallList:
    rows: pd.DataFrame  # one for each patient, in the order to call, with its outcome and claim
    others: pd.DataFrame  # patients' other visits, to mention on the same call
    visits: pd.DataFrame  # all that it was drawn from
    left_out: Counter[str]  # patients, by the reason
    trial: pd.DataFrame = field(default_factory=pd.DataFrame)  # both arms of the hold-out, as far as the cut

    @property
    def size(self) -> int:
        """The calls to make. A patient with no number is not one, unless nobody's number is on the list."""
        calls = self.rows["phone"].notna()
        return int((calls | self.rows["called_today"]).sum() if calls.any() else len(calls))

    @property
    def done(self) -> int:
        return int(self.rows["called_today"].sum())

    def act(self, viewer: Viewer, subject: str, action: str) -> None:
        row = self.rows[self.rows["subject"] == subject]
        if row.empty:
            raise HospFlowError("That patient is no longer on this list.")
        claims.act(viewer, row, action, self.others[self.others["subject"] == subject])
        if action == CLAIM:
            hold_out.enrol(viewer, self.trial)


def call_days(viewer: Viewer) -> pd.DatetimeIndex:
    return call_days_after(viewer.workspace, desk_day(viewer).date())


@cached
def call_list(viewer: Viewer, calls: int, clinics: Clinics = ()) -> CallList:
    """Those just home from hospital whose follow-up is in doubt, and the visits most at risk."""
    whole = _whole_list(viewer, clinics)
    rows = claims.with_claims(viewer, whole.rows)
    in_trial = (rows["purpose"] == REMINDER) & rows["claimed_by"].isna() & rows["outcome"].isna()
    held = hold_out.held_out(viewer, rows) & in_trial
    within = _within(rows, calls, ~held)
    shown = ~held & (within | _in_hand(rows))
    left_out = whole.left_out + Counter({TOO_SHORT: int((rows["purpose"][~shown] == FOLLOW_UP).sum())})
    trial = rows.assign(held_out=held)[within & in_trial]
    return replace(whole, rows=rows[shown], left_out=left_out, trial=trial)


@cached
def storm_list(viewer: Viewer, day: date, calls: int, clinics: Clinics = ()) -> CallList:
    """Those who must travel that day, by the risk that the weather adds; failing that, by distance."""
    whole = _whole_storm_list(viewer, day, clinics)
    rows = claims.with_claims(viewer, whole.rows)
    return replace(whole, rows=rows[_within(rows, calls) | _in_hand(rows)])


@cached
def _whole_list(viewer: Viewer, clinics: Clinics) -> CallList:
    reminders = in_clinics(_reminders(viewer), clinics)
    priority, elsewhere = follow_ups(viewer)
    if clinics:  # a patient with no visit has no clinic, so choosing one does not hide them
        priority = priority[priority["starts_at"].isna() | priority["clinic"].isin(clinics)]
    rows, left_out = _to_call(viewer, pd.concat([priority, reminders], ignore_index=True))
    # The two kinds take turns, so that neither crowds the other off a short list.
    turns = rows.groupby(rows["purpose"] == FOLLOW_UP).cumcount()
    rows = rows.iloc[turns.argsort(kind="stable")].reset_index(drop=True)
    return CallList(rows, _others(viewer, rows), reminders, left_out + Counter({OTHER_CLINICS: elsewhere}))


@cached
def _whole_storm_list(viewer: Viewer, day: date, clinics: Clinics) -> CallList:
    coming = in_clinics(visits.exported(viewer), clinics)
    coming = coming[(coming["starts_at"].dt.normalize() == pd.Timestamp(day)) & in_person(coming["mode"])]
    wanted = _by(coming, "p_weather", "distance_km", "p_miss").assign(purpose=STORM)
    rows, left_out = _to_call(viewer, wanted)
    return CallList(rows, _others(viewer, rows, wanted), coming, left_out)


@cached
def _reminders(viewer: Viewer) -> pd.DataFrame:
    """The visits of the next working days, by risk."""
    coming = visits.exported(viewer)
    day = coming["starts_at"].dt.normalize()
    soon = coming[(day > desk_day(viewer)) & (day <= call_days(viewer)[-1])]
    return _by(soon, "p_miss").assign(purpose=REMINDER)


def _by(rows: pd.DataFrame, *columns: str) -> pd.DataFrame:
    return rows.sort_values(list(columns), ascending=False, kind="stable")


def _to_call(viewer: Viewer, wanted: pd.DataFrame) -> tuple[pd.DataFrame, Counter[str]]:
    """One row for each patient, without those who must not be called or were reached on an earlier day."""
    # A visit gets one call, even when it is both a follow-up and a reminder.
    rows = claims.with_outcomes(viewer, wanted.drop_duplicates(visits.VISIT))
    today = rows["outcome_at"] >= pd.Timestamp(viewer.workspace.today())
    # On the storm list, a reminder made this morning is not the call that is wanted.
    is_other_call = ~rows["settled"] & ~rows["outcome"].isin([NO_ANSWER, MESSAGE])
    rows = rows.assign(
        called_today=today & ~is_other_call,
        name=rows["name"].astype("str").fillna("Visit " + rows["appointment_id"]),
    )
    wrong = rows["settled"] & ~today & (rows["outcome"] == WRONG_NUMBER)
    why_not = rows["not_to_call"].mask(wrong, WRONG_NUMBER)
    left_out = Counter(why_not[why_not != ""].groupby(rows["subject"]).first())
    rows = rows[(why_not == "") & (today | ~rows["settled"])]
    # A visit that is still to be called about comes first, then the one that today's call was about.
    firsts = rows.assign(aside=rows["outcome"] == REMINDED).sort_values(["settled", "aside"], kind="stable")
    firsts = firsts.drop_duplicates("subject").index
    return rows[rows.index.isin(firsts)].reset_index(drop=True), left_out


def _others(viewer: Viewer, rows: pd.DataFrame, *more: pd.DataFrame) -> pd.DataFrame:
    """These patients' other visits of the next working days, in any of the viewer's clinics."""
    others = pd.concat([*more, _reminders(viewer)])
    others = others[others["subject"].isin(rows["subject"]) & others.index.isin(visits.booked(viewer).index)]
    repeated = pd.concat([rows[visits.VISIT], others[visits.VISIT]]).duplicated()[len(rows) :]
    return others[~repeated.to_numpy()].sort_values("starts_at")


def _within(rows: pd.DataFrame, calls: int, listed: pd.Series | bool = True) -> pd.Series:
    """The rows as far as the last call. Up to as many again with no number stay in view, and use up no call."""
    has_number = rows["phone"].notna()
    with_one, without = ((kind & listed).cumsum().shift(fill_value=0) for kind in (has_number, ~has_number))
    return (with_one < calls) & (has_number | (without < calls))


def _in_hand(rows: pd.DataFrame) -> pd.Series:
    """A row that somebody is on, or has called today, never slips off the end of the list."""
    return rows["claimed_by"].notna() | rows["called_today"]
