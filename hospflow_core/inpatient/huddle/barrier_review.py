"""For the analyst, at each refresh: how each barrier is doing, and what the chart holds that nothing reads."""

from datetime import timedelta

import pandas as pd

from hospflow_core.inpatient.barriers.chart import Chart
from hospflow_core.inpatient.huddle import published
from hospflow_core.inpatient.huddle.records import MARKS, Mark
from hospflow_core.learning.task import Run
from hospflow_core.tables import DESTINATION, DISCHARGE_ORDER, MEDICALLY_READY, PLACEMENT_STEP
from hospflow_core.workspace import results, work
from hospflow_core.workspace.results import Result

MOST_NAMES = 200
FEWEST_PATIENTS = 3  # a rarer name may be free text about one of them
_READ_BY_DELAYS = [DESTINATION, DISCHARGE_ORDER, MEDICALLY_READY, PLACEMENT_STEP]


def review(run: Run, chart: Chart, patients: pd.DataFrame, found: pd.DataFrame) -> dict[Result, pd.DataFrame]:
    return {published.BARRIER_USE: _use(run, chart, patients, found), published.UNREAD: _unread(chart)}


def _use(run: Run, chart: Chart, patients: pd.DataFrame, found: pd.DataFrame) -> pd.DataFrame:
    """Over the days scored. A barrier's `weight` is the mean gain in the chance of leaving when it is cleared."""

    def mornings(result: Result, today: str, columns: str) -> str:
        rows = f"SELECT stay_id::VARCHAR AS stay_id, $today::DATE AS day, {columns} FROM {today}"
        if earlier := results.mornings_sql(run.workspace, result, published.DAYS_SCORED):
            rows += f""" UNION ALL SELECT stay_id, published_as_of::DATE AS day, {columns} FROM {earlier}
                         WHERE $today::DATE - day BETWEEN 1 AND {published.DAYS_SCORED}"""
        return rows

    since = run.facts.moment - timedelta(days=published.DAYS_SCORED)
    with work.engine(run.workspace).connect() as connection:
        rows = connection.execute(
            MARKS.select().where(MARKS.c.recorded_at >= since).order_by(MARKS.c.id)
        ).all()
    marks = pd.DataFrame(rows, columns=list(MARKS.c.keys()))
    standing = marks.drop_duplicates(["stay_id", "barrier"], keep="last")
    counted = pd.concat([standing, marks[marks["mark"] == Mark.ADDED]])[["stay_id", "barrier", "mark"]]
    return run.facts.query(
        f"""WITH listed AS ({mornings(published.PATIENTS, "listed_today", "p_discharge")}),
            shown AS (
                FROM ({mornings(published.FINDINGS, "found_today", "barrier, raised, chance_if_cleared")})
                JOIN listed USING (stay_id, day) WHERE raised),
            charted AS (
                SELECT barrier, count(*) AS mornings, count(DISTINCT stay_id) AS patients,
                       avg(chance_if_cleared - p_discharge) AS weight,
                       count(DISTINCT stay_id) FILTER (mark IS NOT NULL) AS wrong
                FROM shown LEFT JOIN (FROM marked WHERE mark = '{Mark.WRONG}') USING (stay_id, barrier)
                GROUP BY barrier),
            by_hand AS (
                SELECT barrier, count(*) FILTER (mark = '{Mark.ADDED}') AS added,
                       count(*) FILTER (mark = '{Mark.NOT_REACHED}') AS wrong_milestones
                FROM marked GROUP BY barrier)
            SELECT barrier, label, coalesce(patients, 0) AS patients,
                   coalesce(mornings / (SELECT count(*) FROM listed), 0) AS prevalence, weight,
                   wrong / patients AS wrong_rate, coalesce(added, 0) AS added,
                   coalesce(wrong_milestones, 0) AS wrong_milestones
            FROM labels LEFT JOIN charted USING (barrier) LEFT JOIN by_hand USING (barrier)
            ORDER BY prevalence DESC, label""",
        listed_today=patients[["stay_id", "p_discharge"]],
        found_today=found[["stay_id", "barrier", "raised", "chance_if_cleared"]].astype(
            {"barrier": "string"}
        ),
        marked=counted.drop_duplicates().astype("string"),
        labels=pd.DataFrame(
            [(key, one.name) for key, one in chart.catalogue.barriers.items()], columns=["barrier", "label"]
        ),
        today=run.facts.moment,
    )


def _unread(chart: Chart) -> pd.DataFrame:
    """Among the patients now in a bed. A plan is listed with its value, which may be a delay code to map."""
    entries = chart.unread[~chart.unread["name"].str.lower().isin(_READ_BY_DELAYS)]
    with_value = (entries["kind"] == "plan") & (entries["value"] != "")
    names = entries["name"].mask(with_value, entries["name"] + ": " + entries["value"])
    counts = entries.groupby([entries["kind"], names.rename("charted"), entries["route"]])["stay_id"]
    counts = counts.agg(patients="nunique", entries="size").reset_index()
    common = counts[counts["patients"] >= FEWEST_PATIENTS]
    return common.sort_values(["patients", "entries"], ascending=False, ignore_index=True)[:MOST_NAMES]
