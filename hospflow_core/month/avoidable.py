"""Avoidable bed-days: the midnights that patients spent in a bed for no clinical reason."""

import pandas as pd

from hospflow_core.inpatient.huddle import published as huddle
from hospflow_core.inpatient.huddle.lookups import last_by
from hospflow_core.inpatient.huddle.records import DELAYS, Cause, whole_hospital
from hospflow_core.learning.task import Run, numbered
from hospflow_core.month.published import NO_SERVICE
from hospflow_core.workspace.roles import Permission
from hospflow_core.workspace.stays import whereabouts


def avoidable_nights(run: Run, ready: pd.DataFrame) -> pd.DataFrame:
    """A row for each, over the whole history: the `day` on whose evening it began, `unit`, `service` and `cause`.

    A night that both the huddle's reasons and the `ready` nights cover counts once, under the huddle's reason.
    But a clinical reason lapses once the patient is found ready on a later day.
    """
    reasons = _reasons(run)
    ready = ready.assign(since=ready["midnight"] - pd.Timedelta(days=1), until=ready["midnight"])
    spans = pd.concat([reasons.assign(began=reasons["since"], by_huddle=True), ready.assign(by_huddle=False)])
    nights = run.facts.query(
        """WITH covered AS (
               SELECT stay_id, service, cause, began, by_huddle, unnest(generate_series(
                   greatest(since, admitted_at)::DATE + 1, least(until, discharged_at, $now)::DATE, INTERVAL 1 DAY
               )) AS midnight FROM spans JOIN stays USING (stay_id))
           SELECT stay_id, midnight AS as_of, midnight - INTERVAL 1 DAY AS day, date_trunc('month', day) AS month,
                  coalesce(service, $no_service) AS service,
                  arg_max(cause, (by_huddle AND cause <> $clinical, began::DATE, by_huddle)) AS standing
           FROM covered GROUP BY ALL HAVING standing <> $clinical""",
        spans=spans.astype({"stay_id": "string", "cause": "string"}),
        now=run.facts.moment,
        no_service=NO_SERVICE,
        clinical=Cause.CLINICAL.value,
    )
    nights = numbered(nights.astype({"stay_id": "string"}))
    return nights[["day", "month", "service"]].assign(unit=_units(run, nights), cause=nights["standing"])


def _reasons(run: Run) -> pd.DataFrame:
    """Each holds from the day that the patient was expected out, until the next one or the end of the stay."""
    given = whole_hospital(run.workspace).records(Permission.HUDDLE, DELAYS)
    given = given.rename(columns={"expected_on": "since"})
    given = given.drop_duplicates(["stay_id", "since"], keep="last").sort_values("since")
    return given[["stay_id", "since", "cause"]].assign(until=given.groupby("stay_id")["since"].shift(-1))


def _units(run: Run, nights: pd.DataFrame) -> pd.Series:
    """Where each midnight was spent. With no moves, the huddle's lists remember for a time where a patient was."""
    units, listed = whereabouts(run.facts, nights)["unit"], run.result(huddle.UNITS)
    if run.facts.has("moves") or listed is None:
        return units
    return last_by(nights["stay_id"], nights["as_of"], listed, "since")["unit"].fillna(units)
