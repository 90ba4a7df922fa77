"""Today's list against the week's earlier mornings."""

from datetime import timedelta

import pandas as pd

from hospflow_core.inpatient.huddle import published
from hospflow_core.inpatient.huddle.lookups import among, lists_by_stay
from hospflow_core.inpatient.leaving.day import IS_ORDER
from hospflow_core.learning.task import numbered
from hospflow_core.workspace import Workspace, results
from hospflow_core.workspace.facts import Facts
from hospflow_core.workspace.results import Result
from hospflow_core.workspace.stays import identities, whereabouts

BEFORE = "before_"  # marks a column as it stood on the last morning
REMEMBERED = ["unit", "p_discharge"]


def past_week(workspace: Workspace, result: Result, like: pd.DataFrame, today: pd.Timestamp) -> pd.DataFrame:
    """The past week's rows, oldest first, each with its `day`; failing any, none with the columns of `like`."""
    rows = results.mornings(workspace, result, published.DAYS_SHOWN)
    rows = like[:0].assign(published_as_of=today) if rows is None else rows
    rows = rows.assign(day=rows["published_as_of"].dt.normalize())
    return rows[(today - rows["day"]).dt.days.between(0, published.DAYS_SHOWN)]


def with_history(patients: pd.DataFrame, week: pd.DataFrame) -> pd.DataFrame:
    """Adds the `last_morning`, what was `REMEMBERED` from it, and the chance on each of the `past_days`."""
    last = week.loc[week["day"] == week["day"].max(), ["stay_id", *REMEMBERED]]
    return patients.merge(
        last.rename(columns={name: BEFORE + name for name in REMEMBERED}), how="left"
    ).assign(
        last_morning=week["day"].max(),
        past_days=lists_by_stay(week.assign(day=week["day"].dt.strftime("%a")), "day", patients),
        past_chances=lists_by_stay(week, "p_discharge", patients),
    )


def with_changes(
    patients: pd.DataFrame, found: pd.DataFrame, week: pd.DataFrame, catalogue: pd.DataFrame
) -> pd.DataFrame:
    """Adds the barriers `newly_raised`, and the milestones `newly_reached`, since the last morning."""
    held = week.loc[week["raised"] & (week["day"] == patients["last_morning"].max()), ["stay_id", "barrier"]]
    now = found.merge(held.assign(was_raised=True), how="left").merge(catalogue)
    was_listed = among(now["stay_id"], patients["stay_id"][patients[BEFORE + "unit"].notna()])
    changed = now[was_listed & (now["raised"] == now["was_raised"].isna())]
    return patients.assign(
        newly_raised=lists_by_stay(changed[changed["raised"]], "label", patients),
        newly_reached=lists_by_stay(changed[~changed["raised"]], "milestone", patients),
    )


def departures(facts: Facts) -> pd.DataFrame:
    return facts.query(
        f"""SELECT stay_id, patient_id, discharged_at, discharged_at_known_at AS gone_at,
                   coalesce(disposition = 'died', false) AS died, ordered_at
            FROM stays LEFT JOIN (
                SELECT stay_id, max(occurred_at) AS ordered_at FROM events
                WHERE {IS_ORDER} AND occurred_at >= $since GROUP BY stay_id) USING (stay_id)
            WHERE discharged_at >= $since ORDER BY stay_id""",
        since=facts.moment - timedelta(days=published.DAYS_KEPT),
    )


def gone(facts: Facts, week: pd.DataFrame, departures: pd.DataFrame) -> pd.DataFrame:
    """Each with the last `day` that they were listed, if any. Today's have the place that they left from."""
    listed = week[["stay_id", "name", "record_number", "unit", "bed", "day"]].drop_duplicates(
        "stay_id", keep="last"
    )
    is_today = departures["discharged_at"] >= pd.Timestamp(facts.moment).normalize()
    today = numbered(departures[is_today].assign(as_of=facts.moment)).astype({"patient_id": "string"})
    who = facts.query(
        f"""SELECT stay_id, name, record_number FROM today JOIN ({identities("today")}) USING (patient_id)
            ORDER BY case_id""",
        today=today,
    )
    who = who.join(whereabouts(facts, today)[["unit", "bed"]]).astype("str")
    parts = [
        listed.merge(departures[~is_today]),
        who.merge(listed[["stay_id", "day"]], "left").merge(departures),
    ]
    return pd.concat([part for part in parts if len(part)] or parts[:1], ignore_index=True)
