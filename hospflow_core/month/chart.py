"""What the month takes from the chart: nights spent ready and waiting, and discharge orders.

Years of charts are too slow to read every night, so what was found of settled stays is kept between refreshes.
"""

from datetime import datetime, timedelta

import pandas as pd

from hospflow_core.inpatient.delays import history
from hospflow_core.inpatient.huddle.lookups import among, last_by
from hospflow_core.inpatient.readiness.published import Source
from hospflow_core.learning.task import Run
from hospflow_core.month.published import ORDERS, READ, READY
from hospflow_core.tables import DISCHARGE_ORDER
from hospflow_core.workspace.results import Result

SETTLING = timedelta(days=2)  # after discharge, in which a stay is read again every night
MONTHS_AGAIN = 2  # that the first refresh of a month reads again, for late corrections
LARGE_IMPORT = 0.05  # of the chart's rows: more than a night brings, so it may be about old stays
ALWAYS = pd.Timestamp("0001-01-01")


def read_chart(run: Run) -> dict[Result, pd.DataFrame]:
    """`READY`, `ORDERS` and `READ`. A quick refresh that finds nothing kept reads only the last months."""
    parts = run.workspace.manifest()["facts"]
    size = sum(part["rows"] for table in ("events", "notes") for part in parts.get(table, []))
    now = run.facts.moment
    kept = {result: rows for result in (READY, ORDERS, READ) if (rows := run.result(result)) is not None}
    if len(kept) == 3 and _can_be_kept(last := kept[READ].iloc[0], run, size):
        is_new_month = _months_back(last["read_at"], 0) < _months_back(now, 0)
        since = (
            _months_back(last["read_at"], MONTHS_AGAIN - 1) if is_new_month else last["read_at"] - SETTLING
        )
        complete_from = last["complete_from"]
    else:
        kept, since = {}, _months_back(now, MONTHS_AGAIN) if run.quick else ALWAYS
        complete_from = since
    stays = run.facts.query(
        """SELECT stay_id, patient_id, discharged_at FROM stays
           WHERE coalesce(discharged_at >= $since, true)""",
        since=since,
    ).astype({"stay_id": "string", "patient_id": "string"})
    found = {READY: _ready_nights(run, stays), ORDERS: _orders(run, stays)}
    for result in found.keys() & kept.keys():
        settled = kept[result][~among(kept[result]["stay_id"], stays["stay_id"])]
        found[result] = pd.concat([settled, found[result]], ignore_index=True)
    return found | {
        READ: pd.DataFrame(
            [{"read_at": _read_until(run), "chart_rows": size, "complete_from": complete_from}]
        )
    }


def _can_be_kept(last: pd.Series, run: Run, size: int) -> bool:
    return (
        last["read_at"] <= run.facts.moment
        and abs(size - last["chart_rows"]) <= LARGE_IMPORT * size
        and (run.quick or last["complete_from"] == ALWAYS)
    )


def _read_until(run: Run) -> datetime:
    """While the chart's files are late, stays go on being read until they catch up, or for two months."""
    reached = min(run.facts.moment, *map(run.facts.fresh_until, ("events", "notes")))
    return max(reached, _months_back(run.facts.moment, MONTHS_AGAIN))


def _months_back(moment: datetime, months: int) -> pd.Timestamp:
    return (pd.Period(moment, "M") - months).start_time


def _ready_nights(run: Run, stays: pd.DataFrame) -> pd.DataFrame:
    """An order written the day before is good planning, so the night that follows it is no delay."""
    spells, nights = history.waits(run, stays["stay_id"])
    began = last_by(nights["stay_id"], nights["midnight"], spells, "ready_at")["ready_at"]
    is_planned = (nights["source"] == Source.ORDER) & (nights["midnight"] - began <= timedelta(days=1))
    return nights.assign(began=began).loc[~is_planned, READY.columns.split()].astype({"cause": "str"})


def _orders(run: Run, stays: pd.DataFrame) -> pd.DataFrame:
    """Each ended stay's last order that has a time of day and was not cancelled."""
    return run.facts.query(
        """SELECT stay_id, patient_id, max(occurred_at) AS ordered_at FROM events JOIN chosen USING (stay_id)
           WHERE kind = 'order' AND lower(name) = $name AND occurred_at_has_clock
             AND occurred_at <= discharged_at AND coalesce(ended_at >= discharged_at, true) GROUP BY ALL""",
        chosen=stays,
        name=DISCHARGE_ORDER,
    ).astype({"stay_id": "str", "patient_id": "str"})
