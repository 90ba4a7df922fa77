"""What the model of leaving knows of a stay, apart from its chart, and of the day it is asked about."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from hospflow_core.inpatient.days import DAY
from hospflow_core.inpatient.leaving import life_table
from hospflow_core.workspace import wording
from hospflow_core.workspace.calendar import WEEKDAYS, is_holiday
from hospflow_core.workspace.facts import Facts, age_on, identifier
from hospflow_core.workspace.settings import Site
from hospflow_core.workspace.wording import counted

TODAY, MEDIAN = "today", "median_nights"  # carried beside the features, for `on_day` to work from


@dataclass(frozen=True)
class Feature:
    """`sql` reads the `stay`, `patients` and `as_of`, or else sums up the patient's `earlier` stays of a year.

    Without it, the feature comes from the moves, the life table or the calendar.
    """

    sql: str | None = None
    said: Callable[[Any], str | None] | None = None  # as a reason; without it the huddle never gives this one
    earlier: bool = False
    in_usual_stay: bool = True  # whether `Hazard` sums it up; it must then be fixed at admission


FEATURES = {
    "nights_so_far": Feature("date_diff('day', admitted_at, as_of)", in_usual_stay=False),
    "admission_hour": Feature(
        "if(admitted_at_has_clock, hour(admitted_at), NULL)",
        "Admitted at about {:02.0f}:00".format,
        in_usual_stay=False,
    ),
    "admission_type": Feature("admission_type", lambda kind: f"{kind.capitalize()} admission"),
    "service": Feature("service", "{} service".format),
    "procedure": Feature("procedure", str),
    "payer": Feature("payer", "Payer: {}".format),
    "sex": Feature("coalesce(stay.sex, patients.sex)"),
    "age": Feature(age_on("admitted_at"), "Age {:.0f}".format),
    "earlier_stays": Feature(
        "count(stay_id)",
        lambda stays: f"{counted(stays, 'stay')} in the past year" if stays else None,
        earlier=True,
    ),
    "days_since_last_stay": Feature(
        "min(date_diff('day', discharged_at, own_admission))",
        lambda days: f"Back after {counted(days, 'day')}",
        earlier=True,
    ),
    "last_stay_nights": Feature(
        "arg_max(date_diff('day', admitted_at, discharged_at), (admitted_at, stay_id))",
        lambda nights: f"Last stay took {counted(nights, 'night')}",
        earlier=True,
    ),
    "last_stay_ended": Feature("arg_max(disposition, (admitted_at, stay_id))", earlier=True),
    "admitted_to": Feature(said="Admitted to {}".format),
    "came_from": Feature(said="Moved from {}".format, in_usual_stay=False),
    "nights_on_unit": Feature(
        said=lambda nights: f"{counted(nights, 'night')} on this unit", in_usual_stay=False
    ),
    life_table.SIMILAR: Feature(
        said=lambda chance: f"{wording.chance(chance)} of similar patients leave on this day of their stay",
        in_usual_stay=False,
    ),
    "before_holiday": Feature(
        said=lambda is_eve: "Tomorrow is a holiday" if is_eve else None, in_usual_stay=False
    ),
    "after_holiday": Feature(
        said=lambda was: "Yesterday was a holiday" if was else None, in_usual_stay=False
    ),
}


def at_admission(facts: Facts) -> list[str]:
    return [*(name for name, one in FEATURES.items() if one.in_usual_stay), *facts.extras("stays")]


def stay_features(facts: Facts, cases: pd.DataFrame) -> pd.DataFrame:
    summed = [f"{one.sql} AS {name}" for name, one in FEATURES.items() if one.earlier]
    columns = [
        f"earlier.{name}" if one.earlier else f"{one.sql} AS {name}"
        for name, one in FEATURES.items()
        if one.sql
    ]
    columns += [f"stay.{identifier(name)}" for name in facts.extras("stays")]
    features = facts.query(
        f"""WITH asked AS (
                SELECT case_id, as_of, patient_id, admitted_at AS own_admission
                FROM cases JOIN {facts.own("stays")} USING (stay_id)),
            earlier AS (
                SELECT asked.case_id, {", ".join(summed)}
                FROM asked LEFT JOIN {facts.seen("stays", "patient_id", "asked")} past ON past.case_id = asked.case_id
                    AND admitted_at < own_admission AND discharged_at >= own_admission - INTERVAL 1 YEAR
                GROUP BY asked.case_id)
            SELECT as_of::DATE AS {TODAY}, {", ".join(columns)}
            FROM cases JOIN {facts.own("stays")} stay USING (stay_id)
            LEFT JOIN patients USING (patient_id) JOIN earlier USING (case_id) ORDER BY case_id""",
        cases=cases[["case_id", "stay_id", "as_of"]],
    )
    features = features.join(_units(facts, cases))
    # Each row is repeated for every day ahead, which is far cheaper as categories.
    return features.astype(dict.fromkeys(features.select_dtypes("str"), "category"))


def _units(facts: Facts, cases: pd.DataFrame) -> pd.DataFrame:
    """The stay's way through the units, from moves alone: a stay's own unit is often its last.

    A move that is known as soon as the admission is belongs to it, even where both have only a date.
    """
    return facts.query(
        f"""WITH asked AS (
                SELECT case_id, stay_id, greatest(as_of, known_at) AS as_of, known_at AS admission_known,
                       as_of AS moment FROM cases JOIN {facts.own("stays")} USING (stay_id)),
            arrivals AS (
                SELECT case_id, unit, moved_at, known_at,
                       lag(unit) OVER (PARTITION BY case_id ORDER BY moved_at) AS came_from
                FROM {facts.seen("moves", "stay_id", "asked")} QUALIFY unit IS DISTINCT FROM came_from)
            SELECT arg_max(unit, moved_at) AS unit, arg_max_null(came_from, moved_at) AS came_from,
                   arg_max(unit, moved_at) FILTER (known_at <= admission_known) AS admitted_to,
                   date_diff('day', max(moved_at), any_value(moment))::DOUBLE AS nights_on_unit,
                   count(came_from) AS transfers
            FROM asked LEFT JOIN arrivals USING (case_id) GROUP BY case_id ORDER BY case_id""",
        cases=cases[["case_id", "stay_id", "as_of"]],
    )


def on_day(
    features: pd.DataFrame, days_ahead: np.ndarray | int, site: Site, rows: np.ndarray | None = None
) -> pd.DataFrame:
    """The features, frozen as they are, asked about a day to come. `rows` asks some of them about several."""
    tabled = [name for names in life_table.COLUMNS.values() for name in names]
    asked = features.drop(columns=tabled)
    if rows is None:
        rows = np.arange(len(features))
    else:
        asked = asked.iloc[rows].reset_index(drop=True)
    day = asked.pop(TODAY) + np.asarray(days_ahead) * np.timedelta64(1, "D")
    day_of_stay = asked.pop("nights_so_far") + days_ahead
    bands = life_table.band_of(day_of_stay.to_numpy())
    past_median = (day_of_stay - asked.pop(MEDIAN)).clip(-7, 14)
    return asked.assign(
        **{name: features[names].to_numpy()[rows, bands] for name, names in life_table.COLUMNS.items()},
        days_ahead=days_ahead,
        day_of_stay=day_of_stay,
        days_past_median=past_median,
        weekday=pd.Categorical.from_codes(day.dt.day_of_week, WEEKDAYS),
        holiday=is_holiday(site, day),
        before_holiday=is_holiday(site, day + DAY),
        after_holiday=is_holiday(site, day - DAY),
    )
