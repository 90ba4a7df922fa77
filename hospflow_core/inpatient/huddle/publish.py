"""Everything that the huddle shows, worked out at a refresh and kept up to date through the day."""

from __future__ import annotations

import numpy as np
import pandas as pd

from hospflow_core.inpatient.barriers.catalogue import Catalogue
from hospflow_core.inpatient.huddle import (
    barrier_review,
    history,
    overnight,
    published,
    readings,
    track_record,
)
from hospflow_core.inpatient.huddle.readings import Readings
from hospflow_core.inpatient.leaving.curves import Curves
from hospflow_core.inpatient.leaving.model import LeavingModel
from hospflow_core.inpatient.leaving.orders import follows_order
from hospflow_core.inpatient.readiness import publish as readiness
from hospflow_core.learning import metrics
from hospflow_core.learning.holdout import Holdout
from hospflow_core.learning.task import Run
from hospflow_core.workspace.results import Result

THRESHOLDS = np.arange(1, 100) / 100
UNTRIED_THRESHOLD = 0.5
_WHO = ["stay_id", "patient_id", "name", "record_number", "unit", "bed", "age", "sex", "service", "procedure"]
_READ = ["day_of_stay", "usual_nights", "is_charted"]
_PLANS = ["charted_date", "charted_date_at", "comfort_care", "attending", "payer"]


def publish(run: Run, cases: pd.DataFrame) -> dict[Result, pd.DataFrame]:
    """`cases` is everyone in a bed, as of now."""
    day = run.model(LeavingModel).day_so_far(run, cases)
    read = readings.read_all(run, cases, day)
    assert read.chart
    tables = _tables(run, cases, day, read)
    patients, found = tables[published.PATIENTS], tables[published.FINDINGS]
    tables |= barrier_review.review(run, read.chart, patients, found)
    tables[published.CHARTED_DATES] = history.charted_dates(run.facts)
    tables[published.UNITS] = history.units(run.workspace, run.facts, patients)
    return tables | track_record.publish(run.workspace, run.facts, tables)


def update(run: Run, cases: pd.DataFrame) -> dict[Result, pd.DataFrame]:
    """The list as `publish` would give it. The tables that only look back wait for the next refresh."""
    day = run.model(LeavingModel).day_so_far(run, cases)
    return _tables(run, cases, day, readings.read_changed(run, cases, day))


def _tables(run: Run, cases: pd.DataFrame, day: pd.DataFrame, read: Readings) -> dict[Result, pd.DataFrame]:
    model = run.model(LeavingModel)
    entries = _entries(model.charting.rules)
    threshold, thresholds = _thresholds(model.holdout(model.task))
    daily = Curves(
        *(np.reshape(read.patients[name].tolist(), (-1, published.DAYS_AHEAD)) for name in ("alive", "dying"))
    )
    patients = cases[[*_WHO, "admitted_at", "as_of"]].assign(
        line=threshold,
        bed_order=_bed_order(cases),
        **read.patients[_READ + _PLANS],
        **_chances(model, daily, day),
        **_reasons(read.patients, day),
    )
    found = read.findings.assign(chance_if_cleared=_if_cleared(model, daily, day, patients, read.findings))

    today, departures = pd.Timestamp(run.facts.moment).normalize(), overnight.departures(run.facts)
    week = overnight.past_week(run.workspace, published.PATIENTS, patients, today)
    week_found = overnight.past_week(run.workspace, published.FINDINGS, found, today)
    patients = overnight.with_history(patients, week[week["day"] < today])
    return {
        published.PATIENTS: overnight.with_changes(patients, found, week_found, entries),
        published.FINDINGS: found,
        published.READINGS: read.patients,
        published.CATALOGUE: entries,
        published.LINES: thresholds,
        published.GONE: overnight.gone(run.facts, week, departures),
        published.DEPARTURES: departures,
        **(readiness.publish(run, read.chart, patients) if read.chart else {}),
    }


def _bed_order(cases: pd.DataFrame) -> pd.Series:
    """Each patient's place on a walk round the units: bed 9 comes before bed 10, and no bed comes last."""
    places = (cases["unit"].astype("str") + "\t" + cases["bed"].astype("str").fillna("~")).str.lower()
    padded = places.str.replace(r"\d+", lambda digits: digits[0].zfill(9), regex=True)
    return padded.rank(method="first").astype(int)


def _chances(model: LeavingModel, daily: Curves, day: pd.DataFrame) -> dict[str, object]:
    outlook = model.clock.outlook(daily, day)
    curves, leaves = outlook.curves, outlook.curves.leaves
    days_left = pd.Series(curves.nights_at(0.5)).where(lambda days: days < published.DAYS_AHEAD)
    return {
        "p_discharge": leaves[:, 0],
        "p_three_days": leaves[:, :3].sum(axis=1).clip(max=1),
        "p_by_day": list(leaves[:, : published.DAYS_SHOWN]),
        "p_by_hour": list(outlook.by_hour),
        "p_remains": list(curves.remains),
        "has_hours": day["untimed"] < 0.5,
        "model_date": day["as_of"].dt.normalize() + pd.to_timedelta(days_left, "D"),
        "ordered_at": day["ordered_at"].where(day["cancelled_at"].isna()),
    }


def _reasons(read: pd.DataFrame, day: pd.DataFrame) -> dict[str, list[list[str]]]:
    """An order, or its cancellation, outweighs everything else."""
    follows, is_cancelled = follows_order(day), day["cancelled_at"].notna()
    firsts = {
        "raising": ("Discharge ordered", follows & ~is_cancelled),
        "lowering": ("Discharge order cancelled", follows & is_cancelled),
    }
    return {
        side: [[words] * applies + list(own) for applies, own in zip(where.tolist(), read[side], strict=True)]
        for side, (words, where) in firsts.items()
    }


def _if_cleared(
    model: LeavingModel, daily: Curves, day: pd.DataFrame, patients: pd.DataFrame, found: pd.DataFrame
) -> pd.Series:
    """Each barrier's estimate at this hour. Once there is an order, that decides instead."""
    cleared = found["daily_if_cleared"].dropna()
    rows = pd.Index(patients["stay_id"]).get_indexer(found["stay_id"][cleared.index])
    chances, _ = model.clock.rest_of_today(cleared.to_numpy(), daily.dying[rows, 0], day.iloc[rows])
    as_it_is = patients["p_discharge"].to_numpy()[rows]
    return pd.Series(
        np.where(follows_order(day)[rows], as_it_is, np.maximum(chances, as_it_is)), cleared.index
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


def _entries(rules: Catalogue) -> pd.DataFrame:
    return pd.DataFrame(
        {"barrier": key, "label": one.name}
        | {name: getattr(one, name) for name in published.CATALOGUE_FIELDS}
        for key, one in rules.barriers.items()
    )
