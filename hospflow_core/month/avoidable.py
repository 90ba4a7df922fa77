"""Avoidable bed-days: the midnights that patients spent in a bed for no clinical reason."""

import pandas as pd

from hospflow_core.inpatient.huddle.records import DELAYS, Cause
from hospflow_core.learning.task import Run, numbered
from hospflow_core.month.published import NO_SERVICE
from hospflow_core.workspace import work
from hospflow_core.workspace.stays import whereabouts


def avoidable_nights(run: Run) -> pd.DataFrame:
    """A row for each, over the whole history: the `day` on whose evening it began, `unit`, `service` and `cause`.

    The huddle's reasons and the spells of being ready may both cover a night. It counts once, under the one
    that began later, or under the huddle's if they began on the same day.
    """
    spells = pd.concat([_reasons(run).assign(by_huddle=True)])
    nights = run.facts.query(
        """WITH covered AS (
               SELECT stay_id, service, cause, since::DATE AS began, by_huddle, unnest(generate_series(
                   greatest(since, admitted_at)::DATE + 1, least(until, discharged_at, $now)::DATE, INTERVAL 1 DAY
               )) AS midnight FROM spells JOIN stays USING (stay_id))
           SELECT stay_id, midnight AS as_of, midnight - INTERVAL 1 DAY AS day, date_trunc('month', day) AS month,
                  coalesce(service, $no_service) AS service, arg_max(cause, (began, by_huddle)) AS latest
           FROM covered GROUP BY ALL HAVING latest <> $clinical""",
        spells=spells.astype({"stay_id": "string", "cause": "string"}),
        now=run.facts.moment,
        no_service=NO_SERVICE,
        clinical=Cause.CLINICAL.value,
    )
    nights = numbered(nights.astype({"stay_id": "string"}))
    units = whereabouts(run.facts, nights)["unit"]
    return nights[["day", "month", "service"]].assign(unit=units, cause=nights["latest"])


def _reasons(run: Run) -> pd.DataFrame:
    """Each holds from the day that the patient was expected out, until the next one or the end of the stay."""
    with work.engine(run.workspace).connect() as connection:
        given = pd.read_sql(DELAYS.select().order_by(DELAYS.c.id), connection)
    given = given.assign(since=given["expected_on"].astype("datetime64[us]"))
    given = given.drop_duplicates(["stay_id", "since"], keep="last").sort_values("since")
    return given[["stay_id", "since", "cause"]].assign(until=given.groupby("stay_id")["since"].shift(-1))
