"""What the huddle looks back on, worked out at refresh: the dates charted, and where each patient lay."""

from datetime import timedelta

import pandas as pd

from hospflow_core.inpatient.huddle.published import DAYS_KEPT, DAYS_SCORED, PATIENTS
from hospflow_core.tables import EXPECTED_DISCHARGE
from hospflow_core.workspace import Workspace, results
from hospflow_core.workspace.facts import Facts

_RECENT = "(SELECT stay_id, patient_id FROM stays WHERE discharged_at IS NULL OR discharged_at >= $since)"


def charted_dates(facts: Facts) -> pd.DataFrame:
    return facts.query(
        f"""SELECT DISTINCT stay_id, patient_id, known_at AS charted_date_at,
                   arg_max_null(try_cast(value AS TIMESTAMP)::DATE, (occurred_at, known_at, value))
                       OVER (PARTITION BY stay_id ORDER BY known_at) AS charted_date
            FROM events JOIN {_RECENT} USING (stay_id)
            WHERE kind = 'plan' AND lower(name) = $expected ORDER BY charted_date_at, stay_id""",
        since=facts.moment - timedelta(days=DAYS_SCORED + 1),
        expected=EXPECTED_DISCHARGE,
    )


def units(workspace: Workspace, facts: Facts, patients: pd.DataFrame) -> pd.DataFrame:
    """From the moves. Before a stay's first known move, each morning's list speaks for the midnight before."""
    lists = "SELECT stay_id, unit, $now::TIMESTAMP AS listed_at FROM listed"
    if earlier := results.mornings_sql(workspace, PATIENTS, DAYS_KEPT):
        lists += f" UNION ALL SELECT stay_id, unit, published_as_of FROM {earlier}"
    return facts.query(
        f"""WITH places AS (
                SELECT stay_id, unit, moved_at AS since FROM moves
                UNION ALL
                SELECT stay_id, arg_min(unit, listed_at), date_trunc('day', listed_at) AS since
                FROM ({lists}) lists
                ANTI JOIN moves ON moves.stay_id = lists.stay_id AND moved_at <= listed_at
                WHERE listed_at <= $now GROUP BY stay_id, since)
            SELECT stay_id, patient_id, unit, since FROM places JOIN {_RECENT} USING (stay_id)
            QUALIFY unit IS DISTINCT FROM lag(unit) OVER (PARTITION BY stay_id ORDER BY since)
            ORDER BY since, stay_id""",
        listed=patients[["stay_id", "unit"]].astype("string"),
        now=facts.moment,
        since=facts.moment - timedelta(days=DAYS_KEPT),
    )
