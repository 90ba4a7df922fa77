"""The slow part of the list: each stay's chart, its barriers, its daily curves and their reasons.

None of it changes while a stay has no news, so an update keeps it, and reads only the other stays again.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from hospflow_core.inpatient.barriers.chart import Chart
from hospflow_core.inpatient.barriers.charting import BARRIER
from hospflow_core.inpatient.barriers.findings import findings
from hospflow_core.inpatient.barriers.timeline import seconds
from hospflow_core.inpatient.huddle import published
from hospflow_core.inpatient.huddle.lookups import among
from hospflow_core.inpatient.leaving.features import MEDIAN
from hospflow_core.inpatient.leaving.model import LeavingModel
from hospflow_core.inpatient.leaving.reasons import reasons
from hospflow_core.learning.task import Run, numbered
from hospflow_core.tables import EXPECTED_DISCHARGE
from hospflow_core.workspace.comfort_care import COMFORT_CARE_STAYS
from hospflow_core.workspace.facts import Facts
from hospflow_core.workspace.freshness import GRACE
from hospflow_core.workspace.manifest import digest

_WHOSE = ["stay_id", "patient_id", "unit"]


@dataclass(frozen=True)
class Readings:
    patients: pd.DataFrame  # row for row of the cases
    findings: pd.DataFrame  # in the order of the cases
    chart: Chart | None  # of the stays that were read this time, if any


def read_all(run: Run, cases: pd.DataFrame, day: pd.DataFrame) -> Readings:
    return _read(run, cases, day, _digests(run, cases, day))


def read_changed(run: Run, cases: pd.DataFrame, day: pd.DataFrame) -> Readings:
    """The same as `read_all`. A stay is read again if its facts differ, or one of its findings has run out."""
    kept, found = run.result(published.READINGS), run.result(published.FINDINGS)
    digests = _digests(run, cases, day)
    if kept is None or found is None or cases.empty:
        return _read(run, cases, day, digests)
    now = cases[_WHOSE].assign(digest=digests, charted_at=seconds(_chart_moments(run.facts, day)))
    kept, named = now.merge(kept), pd.Index(list(run.changed or ()))
    kept = kept[(kept.pop("charted_at") < kept["holds_until"]) & ~among(kept["stay_id"], named)]
    found = found[among(found["stay_id"], kept["stay_id"])].drop(columns="chance_if_cleared")
    patients, parts = [kept], [found]
    chart = None
    if (is_due := ~among(cases["stay_id"], kept["stay_id"])).any():
        fresh = _read(run, numbered(cases[is_due]), day[is_due].reset_index(drop=True), digests[is_due])
        patients, parts, chart = [fresh.patients, *patients], [fresh.findings, *parts], fresh.chart
    return Readings(_in_order(patients, cases), _in_order(parts, cases), chart)


def _in_order(parts: list[pd.DataFrame], cases: pd.DataFrame) -> pd.DataFrame:
    rows = pd.concat([part for part in parts if len(part)] or parts[:1])
    places = pd.Index(cases["stay_id"]).get_indexer(rows["stay_id"])
    return rows.iloc[np.argsort(places, kind="stable")].reset_index(drop=True)


def _read(run: Run, cases: pd.DataFrame, day: pd.DataFrame, digests: np.ndarray) -> Readings:
    model, site = run.model(LeavingModel), run.facts.site
    chart = model.charting.chart(run, cases.assign(as_of=_chart_moments(run.facts, day)))
    features = model.features(run, cases, day, chart)
    curves = model.curves(features, site, published.DAYS_AHEAD)
    found = findings(chart)
    found["daily_if_cleared"] = _if_cleared(run, features, found[found["raised"]], curves.alive[:, 0])
    patients = cases[_WHOSE].assign(
        digest=digests,
        holds_until=chart.holds_until,
        alive=list(curves.alive),
        dying=list(curves.dying),
        day_of_stay=features["nights_so_far"],
        usual_nights=features[MEDIAN],
        is_charted=cases.index.isin(found["case"]),
        **reasons(*model.explain_today(features, site)),
    )
    found = cases[_WHOSE].iloc[found.pop("case")].reset_index(drop=True).join(found)
    return Readings(patients.join(_plans(run.facts, cases)), found, chart)


def _chart_moments(facts: Facts, day: pd.DataFrame) -> pd.Series:
    """Barriers are as of now, but no later than a nightly chart goes: an unsent dose is not a missed one.

    A chart that has missed a night is taken to have stopped, which `Chart` allows for.
    """
    now, charted_until = facts.moment, facts.fresh_until("events")
    until = pd.Timestamp(min(now, charted_until) if now - charted_until <= GRACE else now)
    return day["news_at"].clip(lower=until).fillna(until)


def _digests(run: Run, cases: pd.DataFrame, day: pd.DataFrame) -> np.ndarray:
    """Row for row, a number that changes with anything that the stay's reading rests on.

    The feed names the stays with news, but files do not, and a charted end can come true with no message at all.
    """
    facts, model = run.facts, run.model(LeavingModel)
    has_stopped = facts.moment - facts.fresh_until("events") > GRACE
    shared = digest(f"{model.trained_as_of} {model.charting.catalogue} {has_stopped}")
    return facts.query(
        """WITH rows AS (
               SELECT stay_id, hash(occurred_at, known_at, kind, name, value, value_unit, route, ended_at) AS own
               FROM events SEMI JOIN cases USING (stay_id)
               UNION ALL SELECT stay_id, hash(known_at, note_type, text) FROM notes SEMI JOIN cases USING (stay_id)
               UNION ALL SELECT stay_id, hash(known_at, unit) FROM moves SEMI JOIN cases USING (stay_id)
               UNION ALL SELECT stay_id, hash(stay, cases.age, cases.sex, began_at, read_at, $shared)
               FROM stays stay JOIN cases USING (stay_id))
           SELECT hash(sum(own)) AS digest FROM cases JOIN rows USING (stay_id) GROUP BY case_id ORDER BY case_id""",
        cases=cases[["case_id", "stay_id", "age", "sex"]].join(day[["began_at", "read_at"]]),
        shared=shared,
    )["digest"].to_numpy()


def _if_cleared(run: Run, features: pd.DataFrame, raised: pd.DataFrame, chances: np.ndarray) -> pd.Series:
    """Toggle each barrier that the model saw raised, and rescore them all in one batch."""
    model, flags = run.model(LeavingModel), features.filter(regex=f"^{BARRIER}")
    columns = flags.columns.get_indexer(BARRIER + raised["barrier"])
    seen = raised[np.column_stack([flags, np.zeros(len(flags))])[raised["case"], columns] == 1]
    if seen.empty:
        return pd.Series(dtype=float)
    toggled = model.charting.without(features.iloc[seen["case"]].reset_index(drop=True), seen["barrier"])
    # The flags are monotone, but a lab value that is put back to normal with its flag is not.
    return pd.Series(
        np.maximum(model.chance_today(toggled, run.facts.site), chances[seen["case"]]), seen.index
    )


def _plans(facts: Facts, cases: pd.DataFrame) -> pd.DataFrame:
    """Row for row, the date that the team last charted, whether the patient has comfort care, and whose they are."""
    return facts.query(
        f"""WITH events AS MATERIALIZED (FROM temp.events SEMI JOIN cases USING (stay_id) WHERE kind = 'plan')
           SELECT arg_max_null(try_cast(value AS TIMESTAMP)::DATE, (occurred_at, events.known_at, value))
                      FILTER (lower(name) = $expected) AS charted_date,
                  max(events.known_at) FILTER (lower(name) = $expected) AS charted_date_at,
                  any_value(stay_id IN {COMFORT_CARE_STAYS}) AS comfort_care,
                  any_value(attending) AS attending, any_value(payer) AS payer
           FROM cases JOIN stays USING (stay_id) LEFT JOIN events USING (stay_id)
           GROUP BY case_id ORDER BY case_id""",
        cases=cases[["case_id", "stay_id"]],
        expected=EXPECTED_DISCHARGE,
    )
