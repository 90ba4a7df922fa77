"""The coming visits as the desk knows them: the last export, less what patients have given up since."""

from datetime import timedelta

import pandas as pd

from hospflow_core.scheduling.desk.records import current_records, published, still_ahead
from hospflow_core.workspace.cache import cached
from hospflow_core.workspace.calls import FREES_THE_SLOT, IS_OUTCOME, UNDO, reminder_calls, standing
from hospflow_core.workspace.results import COMING_VISITS, miss
from hospflow_core.workspace.viewer import Viewer

VISIT = ["subject", "starts_at", "clinic"]  # what makes two rows the same visit, whatever their ids
BETWEEN_CLINICS = timedelta(hours=1)


def with_subject(rows: pd.DataFrame) -> pd.DataFrame:
    """`subject` is whom a row is about: the patient, or the visit where the export names no patient."""
    rows = rows.astype(dict.fromkeys(["patient_id", "appointment_id", "clinic"], "str"))
    return rows.assign(subject=("patient " + rows["patient_id"]).fillna("visit " + rows["appointment_id"]))


@cached
def outcomes(viewer: Viewer) -> pd.DataFrame:
    """The outcomes of calls that have not been undone, oldest first."""
    return with_subject(standing(current_records(viewer, reminder_calls, IS_OUTCOME)))


@cached
def given_up(viewer: Viewer) -> pd.DataFrame:
    """The visits that were cancelled or moved on a call. The export may not show that yet."""
    calls = current_records(viewer, reminder_calls, reminder_calls.c.action.in_([*FREES_THE_SLOT, UNDO]))
    return with_subject(standing(calls)).drop_duplicates(VISIT, keep="last")


@cached
def exported(viewer: Viewer) -> pd.DataFrame:
    """Every coming visit that the export has as booked."""
    visits = with_subject(still_ahead(viewer, published(viewer, COMING_VISITS)))
    return visits.assign(p_miss=miss(visits))


@cached
def booked(viewer: Viewer) -> pd.DataFrame:
    """Those that have not been given up."""
    visits = exported(viewer)
    return visits.drop(about(visits, given_up(viewer))["row"])


def about(visits: pd.DataFrame, calls: pd.DataFrame) -> pd.DataFrame:
    """The calls about these visits, oldest first, each with its visit's index as `row`.

    A patient who gave up a time and then booked it again has a new visit.
    """
    pairs = calls.merge(visits[[*VISIT, "booked_at"]].reset_index(names="row"), on=VISIT)
    return pairs[~(pairs["action"].isin(FREES_THE_SLOT) & (pairs["booked_at"] > pairs["recorded_at"]))]


def clashing(times: pd.DataFrame, other: pd.Series) -> pd.Series:
    """Whether each time is the other one, or too near it at another clinic for a patient to keep both."""
    apart = (times["starts_at"] - other["starts_at"]).abs()
    elsewhere = times["clinic"].notna() & pd.notna(other["clinic"]) & (times["clinic"] != other["clinic"])
    timed = times["starts_at_has_clock"] & bool(other["starts_at_has_clock"])
    return timed & ((apart == timedelta(0)) | (elsewhere & (apart < BETWEEN_CLINICS)))
