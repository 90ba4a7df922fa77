"""Gaps. A gap is a provider's time, so it is the same gap whichever visit or slot id the export gives it."""

import pandas as pd

from hospflow_core.scheduling.desk import visits
from hospflow_core.scheduling.desk.records import (
    current_records,
    gap_offers,
    published,
    still_ahead,
)
from hospflow_core.scheduling.people import with_contact
from hospflow_core.scheduling.published import CANCELLATIONS, GAPS, PATIENTS, SLOTS
from hospflow_core.workspace import freshness
from hospflow_core.workspace.cache import cached
from hospflow_core.workspace.calls import UNDO
from hospflow_core.workspace.viewer import Viewer

TOOK_IT = "Took it"
# A gap's status. Once taken, it is Filled until the export shows who is booked at that time.
OPEN, CANCELLATION, FILLED, BOOKED, CLASH = "Open", "Cancellation", "Filled", "Booked", "Clash"
_DESCRIBED = ["time", "starts_at", "starts_at_has_clock", "clinic", "provider", "visit_type"]


def with_time(rows: pd.DataFrame) -> pd.DataFrame:
    """`time` is the start, the clinic and the provider as one key."""
    rows = rows.astype(dict.fromkeys(["clinic", "provider"], "str"))
    start = rows["starts_at"].astype("datetime64[s]").to_numpy().astype(str)
    where = rows["clinic"].fillna("") + "|" + rows["provider"].fillna("")
    return rows.assign(time=pd.Series(start, rows.index, "str") + "|" + where)


@cached
def gaps(viewer: Viewer) -> pd.DataFrame:
    """Coming gaps by time, with their `status`.

    One that is taken has its taker's `patient_id` and contact details, and the `author` who recorded it.
    """
    places = _places(viewer)
    rows = pd.concat(
        [viewer.limited(taken(viewer), "clinic"), untaken(viewer, places)[_DESCRIBED]], ignore_index=True
    )
    rows = still_ahead(viewer, rows).sort_values("time", kind="stable", ignore_index=True)
    is_freed = rows["time"].isin([*places.loc[places["freed"], "time"], *cancellations(viewer)["time"]])
    return with_contact(rows, published(viewer, PATIENTS)).assign(
        gap_id=rows["time"] + "|" + rows.groupby("time").cumcount().astype("str"),
        status=rows["status"].fillna(is_freed.map({True: CANCELLATION, False: OPEN})),
    )


@cached
def answers(viewer: Viewer) -> pd.DataFrame:
    """Each patient's last answer to the offer of each time, unless it was undone."""
    last = with_time(current_records(viewer, gap_offers)).drop_duplicates(["time", "patient_id"], keep="last")
    return last[last["action"] != UNDO]


@cached
def taken(viewer: Viewer) -> pd.DataFrame:
    """The gaps that patients hold, in every clinic. One whose taker has cancelled in turn is free again."""
    takes = still_ahead(viewer, answers(viewer))
    takes = takes[(takes["action"] == TOOK_IT) & ~_among(takes, cancellations(viewer))]
    booked = _at_times_of(visits.booked(viewer), takes)
    status = pd.Series(FILLED, takes.index, "str")
    status = status.mask(_is_one_place(takes) & takes["time"].isin(booked["time"]), CLASH)
    return takes[[*_DESCRIBED, "patient_id", "author", "recorded_at"]].assign(
        status=status.mask(_among(takes, booked), BOOKED)
    )


def untaken(viewer: Viewer, places: pd.DataFrame) -> pd.DataFrame:
    """These places, less one for each taker. Without a clock or a provider, several can share a `time`."""
    takes = taken(viewer)
    if has_slots(viewer):  # the slots file has already dropped those that are booked
        takes = takes[(takes["status"] != BOOKED) | _is_one_place(takes)]
    near = _at_times_of(places, takes)
    takers = takes["time"].value_counts().reindex(near["time"], fill_value=0).to_numpy()
    gone = near.groupby("time").cumcount().mask(_is_one_place(near), 0) < takers
    return places.drop(near.index[gone])


@cached
def cancellations(viewer: Viewer) -> pd.DataFrame:
    """Who gave up which time, in the export or on a call."""
    return pd.concat([_exported_cancellations(viewer), with_time(visits.given_up(viewer))], ignore_index=True)


@cached
def has_slots(viewer: Viewer) -> bool:
    return bool(published(viewer, SLOTS)["slot_id"].notna().any())


@cached
def _places(viewer: Viewer) -> pd.DataFrame:
    """Every place that the export or a call has left free, whether or not it has been taken since."""
    places = pd.concat(
        [with_time(published(viewer, GAPS)), _freed_on_calls(viewer).assign(freed=True)], ignore_index=True
    )
    return places[~(_is_one_place(places) & places["time"].duplicated())]


def _exported_cancellations(viewer: Viewer) -> pd.DataFrame:
    rows = viewer.read(CANCELLATIONS)  # format 1 published none
    return with_time(visits.given_up(viewer)[:0] if rows is None else visits.with_subject(rows))


def _freed_on_calls(viewer: Viewer) -> pd.DataFrame:
    """The times given up on calls that the export does not account for, and in which nobody else is booked."""
    calls = with_time(viewer.limited(visits.given_up(viewer), "clinic"))
    if has_slots(viewer):
        slots_as_of = freshness.as_of(viewer.workspace.manifest(), "slots")
        still_exported = calls["id"].isin(visits.about(visits.exported(viewer), calls)["id"])
        calls = calls[still_exported | ~(calls["recorded_at"] < slots_as_of)]
    else:
        calls = calls[~_among(calls, _exported_cancellations(viewer), "subject")]
    booked = _at_times_of(visits.booked(viewer), calls)
    in_use = (_is_one_place(calls) & calls["time"].isin(booked["time"])) | _among(calls, booked, "subject")
    return calls.loc[~in_use, _DESCRIBED]


def _is_one_place(rows: pd.DataFrame) -> pd.Series:
    return rows["starts_at_has_clock"] & rows["provider"].notna()


def _at_times_of(rows: pd.DataFrame, others: pd.DataFrame) -> pd.DataFrame:
    return with_time(rows[rows["starts_at"].isin(others["starts_at"])])


def _among(rows: pd.DataFrame, others: pd.DataFrame, who: str = "patient_id") -> pd.Series:
    """Whether the others have the same person at the same time."""
    return (rows["time"] + "|" + rows[who]).isin((others["time"] + "|" + others[who]).dropna())
