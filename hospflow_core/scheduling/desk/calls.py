"""Whom to call: about the next working days, or about a storm."""

from dataclasses import dataclass, field
from datetime import date

import pandas as pd

from hospflow_core.scheduling.clock import working_days_after
from hospflow_core.scheduling.desk import claims, hold_out
from hospflow_core.scheduling.desk.outlook import Clinics, in_clinics
from hospflow_core.scheduling.desk.records import desk_time, published, still_ahead
from hospflow_core.scheduling.features import in_person
from hospflow_core.scheduling.people import with_contact
from hospflow_core.scheduling.published import PATIENTS
from hospflow_core.scheduling.settings import SchedulingSettings
from hospflow_core.workspace import wording
from hospflow_core.workspace.cache import cached
from hospflow_core.workspace.results import COMING_VISITS, FOLLOW_UP_NEEDED, miss
from hospflow_core.workspace.settings import Site
from hospflow_core.workspace.viewer import Viewer


@dataclass(frozen=True)
class CallList:
    rows: pd.DataFrame  # one for each patient, in the order to call, with `claims.with_progress`
    visits: pd.DataFrame  # all that it was drawn from
    left_out: dict[str, int]  # patients, by the reason
    trial: pd.DataFrame = field(default_factory=pd.DataFrame)  # both arms of the hold-out, as far as the cut

    @property
    def size(self) -> int:
        """The calls to make. A patient with no number is not one, unless nobody's number is on the list."""
        calls = self.rows["phone"].notna()
        return int((calls | self.rows["outcome"].notna()).sum() if calls.any() else len(calls))

    @property
    def done(self) -> int:
        return int(self.rows["outcome"].notna().sum())

    def act(self, viewer: Viewer, subject: str, action: str) -> None:
        for _, row in self.rows[self.rows["subject"] == subject].iterrows():
            claims.act(viewer, row, action)
            if action == claims.CLAIM:
                hold_out.enrol(viewer, self.trial)


def call_days(viewer: Viewer) -> pd.DatetimeIndex:
    workspace = viewer.workspace
    count = workspace.settings(SchedulingSettings).call_days_ahead
    return working_days_after(workspace.settings(Site), desk_time(viewer).date(), count)


@cached
def call_list(viewer: Viewer, calls: int, clinics: Clinics = ()) -> CallList:
    """Those just home from hospital whose follow-up is in doubt, and the visits most at risk."""
    visits, wanted = _wanted(viewer, clinics)
    rows, left_out = _to_call(viewer, wanted)

    # The two kinds take turns, so that neither crowds the other off a short list.
    rows = rows.iloc[rows.groupby("follow_up").cumcount().argsort(kind="stable")].reset_index(drop=True)
    in_trial = ~rows["follow_up"]
    held = hold_out.held_out(viewer, rows) & in_trial
    within = _within(rows, calls, ~held)
    trial = rows.assign(held_out=held)[within & in_trial]
    shown = ~held & (within | _touched(rows))
    if waiting := int((rows["follow_up"] & ~shown).sum()):
        left_out["Follow-ups that need a longer list"] = waiting
    return CallList(rows[shown], visits, left_out, trial)


@cached
def storm_list(viewer: Viewer, day: date, calls: int, clinics: Clinics = ()) -> CallList:
    """Those who must travel that day, by the risk that the weather adds; failing that, by distance."""
    coming = _coming(viewer, clinics)
    visits = coming[(coming["starts_at"].dt.normalize() == pd.Timestamp(day)) & in_person(coming["mode"])]
    wanted = visits.assign(topic="storm " + visits["appointment_id"], follow_up=False, offer_video=True)
    rows, left_out = _to_call(viewer, _by(wanted, "p_weather", "distance_km", "p_miss"))
    return CallList(rows[_within(rows, calls) | _touched(rows)], visits, left_out)


@cached
def _wanted(viewer: Viewer, clinics: Clinics) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The visits of the next working days, and every call worth making, whatever has been done so far."""
    coming = _coming(viewer, clinics)
    day = coming["starts_at"].dt.normalize()
    visits = coming[(day > pd.Timestamp(desk_time(viewer).date())) & (day <= call_days(viewer)[-1])]
    reminders = visits.assign(topic="visit " + visits["appointment_id"], follow_up=False)
    wanted = pd.concat([_follow_ups(viewer, coming, clinics), _by(reminders, "p_miss")], ignore_index=True)
    return visits, wanted.assign(offer_video=False)


def _coming(viewer: Viewer, clinics: Clinics) -> pd.DataFrame:
    visits = still_ahead(in_clinics(published(viewer, COMING_VISITS), clinics), desk_time(viewer))
    return visits.assign(p_miss=miss(visits))


def _by(rows: pd.DataFrame, *columns: str) -> pd.DataFrame:
    return rows.sort_values(list(columns), ascending=False, kind="stable")


def _within(rows: pd.DataFrame, calls: int, listed: pd.Series | bool = True) -> pd.Series:
    """The rows as far as the last call. Up to as many again with no number stay in view, and use up no call."""
    has_number = rows["phone"].notna()
    with_one, without = ((kind & listed).cumsum().shift(fill_value=0) for kind in (has_number, ~has_number))
    return (with_one < calls) & (has_number | (without < calls))


def _touched(rows: pd.DataFrame) -> pd.Series:
    """A row that somebody is on, or has finished today, never slips off the end of the list."""
    return rows["claimed_by"].notna() | rows["outcome"].isin(claims.FINAL)


def _follow_ups(viewer: Viewer, coming: pd.DataFrame, clinics: Clinics) -> pd.DataFrame | None:
    needed = viewer.read(FOLLOW_UP_NEEDED)
    if needed is None or needed.empty:
        return None
    needed = needed.astype(dict.fromkeys(["patient_id", "clinic", "appointment_id"], "str"))
    needed = in_clinics(needed, clinics).sort_values(["discharged_at", "patient_id"])
    booked = needed[["appointment_id", "discharged_at", "due_by"]].dropna().merge(coming)
    unbooked = needed[~needed["appointment_id"].isin(booked["appointment_id"])]
    unbooked = with_contact(unbooked.drop(columns="appointment_id"), published(viewer, PATIENTS))
    rows = pd.concat([unbooked, _by(booked, "p_miss")], ignore_index=True)
    left = rows["discharged_at"]
    return rows.assign(
        topic="follow-up " + left.dt.strftime("%Y-%m-%d"),
        follow_up=True,
        reasons=[
            [
                f"Left hospital {wording.day(day)}",
                *(["No follow-up booked"] if pd.isna(visit) else reasons[:2]),
            ]
            for day, visit, reasons in zip(left, rows["appointment_id"], rows["reasons"], strict=True)
        ],
    )


def _to_call(viewer: Viewer, wanted: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, int]]:
    """Each patient's first row, without those who must not be called or were reached on an earlier day."""
    wanted = wanted.assign(
        subject=("patient " + wanted["patient_id"]).fillna("visit " + wanted["appointment_id"]),
        name=wanted["name"].astype("str").fillna("Visit " + wanted["appointment_id"]),
    )
    barred = wanted["not_to_call"] != ""
    left_out = wanted[barred].drop_duplicates("subject")["not_to_call"].value_counts().to_dict()
    # A visit gets one call, even when it is both a follow-up and a reminder.
    repeated = wanted["appointment_id"].notna() & wanted["appointment_id"].duplicated()
    rows = claims.with_progress(viewer, wanted[~barred & ~repeated])
    final = rows["outcome"].isin(claims.FINAL)
    rows = rows[final | ~rows["appointment_id"].isin(claims.called_off(viewer)["appointment_id"])]
    return _one_each(rows, pd.Timestamp(viewer.workspace.now().date())), left_out


def _one_each(rows: pd.DataFrame, today: pd.Timestamp) -> pd.DataFrame:
    """A row shows the patient's next other visit as `also_at`, so one finished call settles them all."""
    final, fresh = rows["outcome"].isin(claims.FINAL), rows["outcome_at"] >= today
    covered = rows["subject"].isin(rows.loc[final & ~rows["follow_up"], "subject"]) & ~rows["follow_up"]
    firsts = rows.assign(outcome=rows["outcome"].where(fresh))[(final & fresh) | ~(final | covered)]
    firsts = firsts.drop_duplicates("subject")
    also_at = rows.drop(firsts.index).groupby("subject")["starts_at"].min()
    return firsts.assign(also_at=also_at.reindex(firsts["subject"]).to_numpy()).reset_index(drop=True)
