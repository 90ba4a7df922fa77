"""Everything that the huddle shows, worked out at refresh."""

from __future__ import annotations

from datetime import timedelta

import numpy as np
import pandas as pd

from hospflow_core.inpatient.barriers import catalogue
from hospflow_core.inpatient.barriers.catalogue import Catalogue
from hospflow_core.inpatient.barriers.charting import BARRIER
from hospflow_core.inpatient.barriers.findings import findings
from hospflow_core.inpatient.huddle import barrier_review, overnight, published, track_record
from hospflow_core.inpatient.huddle.lookups import among
from hospflow_core.inpatient.huddle.reasons import reasons
from hospflow_core.inpatient.leaving.features import MEDIAN
from hospflow_core.inpatient.leaving.model import LeavingModel
from hospflow_core.inpatient.readiness import publish as readiness
from hospflow_core.learning import metrics
from hospflow_core.learning.holdout import Holdout
from hospflow_core.learning.task import Run
from hospflow_core.tables import EXPECTED_DISCHARGE
from hospflow_core.workspace.comfort_care import COMFORT_CARE_STAYS
from hospflow_core.workspace.facts import Facts
from hospflow_core.workspace.results import Result

THRESHOLDS = np.arange(1, 100) / 100
UNTRIED_THRESHOLD = 0.5
DAYS_AHEAD = 15  # a date any later than this is not worth giving
_WHO = ["stay_id", "patient_id", "name", "record_number", "unit", "bed", "age", "sex", "service", "procedure"]


def publish(run: Run, cases: pd.DataFrame) -> dict[Result, pd.DataFrame]:
    """`cases` is everyone in a bed. Chances are as of each case's moment; the chart is read up to now."""
    model = run.model(LeavingModel)
    features, rules = model.features(run, cases), catalogue.current(run.workspace)
    threshold, thresholds = _thresholds(model.holdout(model.task))
    patients = cases[[*_WHO, "admitted_at", "as_of"]].assign(line=threshold, bed_order=_bed_order(cases))
    patients = pd.concat([patients, _outlook(run.facts, model, features), _plans(run.facts, cases)], axis=1)

    entries = _entries(rules, catalogue.parsed(model.charting.catalogue))
    chart = model.charting.chart(run, rules, cases)
    found = findings(chart)
    comparable = found["raised"] & among(found["barrier"], entries["barrier"][~entries["edited"]])
    found["chance_if_cleared"] = _if_cleared(run.facts, model, features, found[comparable], patients)
    patients["is_charted"] = patients.index.isin(found["case"])
    found = (
        patients[["stay_id", "patient_id", "unit"]].iloc[found.pop("case")].reset_index(drop=True).join(found)
    )

    today, departures = pd.Timestamp(run.facts.moment).normalize(), _departures(run.facts)
    week = overnight.past_week(run.workspace, published.PATIENTS, patients, today)
    week_found = overnight.past_week(run.workspace, published.FINDINGS, found, today)
    patients = overnight.with_history(patients, week[week["day"] < today])
    tables = {
        published.PATIENTS: overnight.with_changes(patients, found, week_found, entries),
        published.FINDINGS: found,
        published.CATALOGUE: entries,
        published.LINES: thresholds,
        **overnight.looking_back(run.workspace, run.facts, patients, week, departures),
        published.DEPARTURES: departures,
        **barrier_review.review(run, chart, patients, found),
        **readiness.publish(run, chart, patients),
    }
    return tables | track_record.publish(run.workspace, run.facts, tables)


def _bed_order(cases: pd.DataFrame) -> pd.Series:
    """Each patient's place on a walk round the units: bed 9 comes before bed 10, and no bed comes last."""
    places = (cases["unit"].astype("str") + "\t" + cases["bed"].astype("str").fillna("~")).str.lower()
    padded = places.str.replace(r"\d+", lambda digits: digits[0].zfill(9), regex=True)
    return padded.rank(method="first").astype(int)


def _outlook(facts: Facts, model: LeavingModel, features: pd.DataFrame) -> pd.DataFrame:
    curves = model.curves(features, facts.site, DAYS_AHEAD)
    days_left = pd.Series(curves.nights_at(0.5)).where(lambda days: days < DAYS_AHEAD)
    return pd.DataFrame(
        {
            "day_of_stay": features["nights_so_far"],
            "usual_nights": features[MEDIAN],
            "p_discharge": curves.leaves[:, 0],
            "p_three_days": curves.leaves[:, :3].sum(axis=1),
            "p_by_day": list(curves.leaves[:, : published.DAYS_SHOWN]),
            "model_date": pd.Timestamp(facts.moment).normalize() + pd.to_timedelta(days_left, "D"),
            **reasons(*model.explain_today(features, facts.site)),
        }
    )


def _if_cleared(
    facts: Facts, model: LeavingModel, features: pd.DataFrame, raised: pd.DataFrame, patients: pd.DataFrame
) -> pd.Series:
    """Toggle each barrier that the model saw raised, and rescore them all in one batch."""
    flags = features.filter(regex=f"^{BARRIER}")
    columns = flags.columns.get_indexer(BARRIER + raised["barrier"])
    seen = raised[np.column_stack([flags, np.zeros(len(flags))])[raised["case"], columns] == 1]
    if seen.empty:
        return pd.Series(dtype=float)
    toggled = model.charting.without(features.iloc[seen["case"]].reset_index(drop=True), seen["barrier"])
    # The flags are monotone, but a lab value that is put back to normal with its flag is not.
    chances = np.maximum(
        model.chance_today(toggled, facts.site), patients["p_discharge"].to_numpy()[seen["case"]]
    )
    return pd.Series(chances, seen.index)


def _plans(facts: Facts, cases: pd.DataFrame) -> pd.DataFrame:
    """Row for row, the date that the team last charted, and whether the patient has comfort care."""
    return facts.query(
        f"""SELECT arg_max_null(try_cast(value AS TIMESTAMP)::DATE, (occurred_at, events.known_at, value))
                      FILTER (lower(name) = $expected) AS charted_date,
                  max(events.known_at) FILTER (lower(name) = $expected) AS charted_date_at,
                  any_value(stay_id IN {COMFORT_CARE_STAYS}) AS comfort_care
           FROM cases LEFT JOIN (FROM events WHERE kind = 'plan') events USING (stay_id)
           GROUP BY case_id ORDER BY case_id""",
        cases=cases[["case_id", "stay_id"]],
        expected=EXPECTED_DISCHARGE,
    )


def _thresholds(holdout: Holdout | None) -> tuple[float, pd.DataFrame]:
    """The threshold at which sensitivity equals positive predictive value, and what each would have meant."""
    table = pd.DataFrame({"line": THRESHOLDS, "sensitivity": np.nan, "ppv": np.nan})
    if holdout is None or not holdout.rows["outcome"].any():
        return UNTRIED_THRESHOLD, table
    left, chances = holdout.rows["outcome"].to_numpy(), holdout.predicted.to_numpy()
    *counts, scores = metrics.flagged(left, chances)
    above = np.searchsorted(-scores, -THRESHOLDS, side="right")
    hits, misses = (pd.Series(np.append(0, count)[above]) for count in counts)
    nearest = THRESHOLDS[np.abs(THRESHOLDS - metrics.balanced_threshold(left, chances)).argmin()]
    return float(nearest), table.assign(sensitivity=hits / left.sum(), ppv=hits / (hits + misses))


def _entries(rules: Catalogue, learned: Catalogue) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "barrier": key,
            "label": barrier.name,
            "edited": rules.meaning(key) != learned.meaning(key),
            **{name: getattr(barrier, name) for name in published.CATALOGUE_FIELDS},
        }
        for key, barrier in rules.barriers.items()
    )


def _departures(facts: Facts) -> pd.DataFrame:
    return facts.query(
        """SELECT stay_id, patient_id, discharged_at, discharged_at_known_at AS gone_at,
                  coalesce(disposition = 'died', false) AS died
           FROM stays WHERE discharged_at >= $since ORDER BY stay_id""",
        since=facts.moment - timedelta(days=published.DAYS_KEPT),
    )
