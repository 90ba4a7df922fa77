"""One morning's forecast as the tables that the Beds page reads."""

import numpy as np
import pandas as pd

from hospflow_core.inpatient.census import published
from hospflow_core.inpatient.census.candidates import rule_forecasts
from hospflow_core.inpatient.census.flow import Beds
from hospflow_core.inpatient.census.history import History
from hospflow_core.inpatient.census.model import KEYS, CensusModel, Forecast
from hospflow_core.inpatient.census.published import (
    HORIZON,
    LONG_STAYS,
    PUBLISHED,
    RECENT_DAYS,
    REPLAYED,
    RULES,
)
from hospflow_core.inpatient.days import DAY
from hospflow_core.learning.task import Run
from hospflow_core.workspace import results
from hospflow_core.workspace.results import ALL_UNITS, Result

RANGE = ["p10", "p50", "p90"]


def tables(run: Run, model: CensusModel, made: Forecast) -> dict[Result, pd.DataFrame]:
    forecast, history, beds = made.rows[[*KEYS, "mean", *RANGE]], made.history, made.beds
    today, record = _today(history, beds), _record(run, model, history)
    spread = forecast[["date", "days_ahead", "unit", "mean"]].assign(percentiles=list(made.percentiles))
    known = dict.fromkeys(["mean", *RANGE], today["at_midnight"])
    day_zero = today[["unit"]].assign(made_on=history.last, date=history.last, days_ahead=0, **known)
    return {
        published.FORECAST: pd.concat([day_zero[forecast.columns], forecast], ignore_index=True),
        published.SPREAD: spread,
        published.LOADS: _loads(beds),
        published.TODAY: today,
        published.RECENT: _recent(history, today["unit"], record),
        published.TRACK_RECORD: track_record(record).assign(hazard_saw_it=model.hazard_saw_replay),
        published.CAUGHT_UP: made.caught_up,
    }


def track_record(record: pd.DataFrame) -> pd.DataFrame:
    """Mean errors in beds, and how often the range held, by source, unit and days ahead."""
    errors = record[["p50", *RULES]].sub(record["actual"], axis=0).abs().rename(columns={"p50": "error"})
    errors["held"] = record["actual"].between(record["p10"], record["p90"])
    groups = [record["source"], record["unit"], record["days_ahead"]]
    span = record["made_on"].groupby(groups).agg(forecasts="size", first="min", last="max")
    return span.join(errors.astype(float).groupby(groups).mean()).reset_index()


def _today(history: History, beds: Beds) -> pd.DataFrame:
    rows = pd.DataFrame({"unit": [*beds.units, ALL_UNITS], "date": history.last})
    listed_today = beds.listed[beds.on_list["day"].to_numpy() == 0]
    return rows[["unit"]].assign(
        at_midnight=history.census_on(rows["date"], rows["unit"]),
        expected_in=beds.unlisted[:, 0, 0].sum(axis=0) + listed_today[:, 0].sum(axis=0),
    )


def _loads(beds: Beds) -> pd.DataFrame:
    """The forecast's parts, added up so that no row is about one named patient."""
    parts = [(published.PRESENT, 0, "", len(beds.staying), beds.staying.sum(axis=0))]
    for source, by_day in zip((published.UNPLANNED, published.UNBOOKED), beds.unlisted, strict=True):
        parts += [(source, day, "", 0, by_day[day]) for day in range(HORIZON)]
    wards = beds.on_list["unit"].where(beds.on_list["unit"].isin(beds.units), ALL_UNITS)
    for (day, ward), own in beds.on_list.groupby(["day", wards]).indices.items():
        parts.append((published.LISTED, day, ward, len(own), beds.listed[own].sum(axis=0)))
    units = [*beds.units, ALL_UNITS]
    rows = [
        (*about, unit, nights)
        for *about, filled in parts
        for unit, nights in zip(units, filled.T, strict=True)
    ]
    return pd.DataFrame(rows, columns=["source", "day", "ward", "patients", "unit", "beds"])


def _record(run: Run, model: CensusModel, history: History) -> pd.DataFrame:
    """Every forecast whose midnight has come: those published on earlier mornings, and the replay."""
    earlier = results.mornings(run.workspace, published.FORECAST, RECENT_DAYS)
    none = pd.DataFrame(
        {"made_on": history.last, "date": history.last, "days_ahead": 0, "unit": ALL_UNITS}, [0]
    )
    rows = (none if earlier is None else earlier).reindex(columns=[*KEYS, *RANGE])
    rows = rows[
        (rows["days_ahead"] > 0) & rows["date"].between(history.last - RECENT_DAYS * DAY, history.last)
    ]
    actual = history.census_on(rows["date"], rows["unit"])
    rows = rows.assign(source=PUBLISHED, actual=actual, **rule_forecasts(history, rows))
    replayed = [] if model.record is None else [model.record.assign(source=REPLAYED)[rows.columns]]
    return pd.concat([rows, *replayed], ignore_index=True)


def _recent(history: History, units: pd.Series, record: pd.DataFrame) -> pd.DataFrame:
    dates = history.census.index[-RECENT_DAYS:]
    rows = history.rows[history.rows["as_of"] >= dates[0]]
    counted = pd.DataFrame({"census": 1} | {f"past_{days}": rows["night"] + 1 >= days for days in LONG_STAYS})
    by_unit = [
        counted.groupby([rows["as_of"], unit]).sum() for unit in (rows["unit"], np.full(len(rows), ALL_UNITS))
    ]
    everywhere = pd.MultiIndex.from_product([dates, units], names=["date", "unit"])
    recent = pd.concat(by_unit).reindex(everywhere, fill_value=0).reset_index()
    day_before = record[record["days_ahead"] == 1].drop_duplicates(["date", "unit"])  # a published one first
    return recent.merge(day_before[["date", "unit", "source", *RANGE]], how="left")
