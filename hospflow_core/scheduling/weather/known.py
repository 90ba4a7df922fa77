"""The weather of a day: as it could be known at a moment, and as it turned out."""

import pandas as pd

from hospflow_core.learning.task import numbered
from hospflow_core.scheduling.settings import WeatherSettings
from hospflow_core.tables import TABLES, Type
from hospflow_core.workspace.facts import Facts

MEASURES = [column.name for column in TABLES["weather"].columns if column.type is Type.NUMBER]
FEATURES = [f"weather_{measure}" for measure in MEASURES]
OBSERVED = [f"observed_{measure}" for measure in MEASURES]
FORECAST, NORMAL = "forecast", "seasonal normal"
FORECAST_DAYS = 16
FAIR = {"weather_temperature_c": 15.0, "weather_rain_mm": 0.0, "weather_snow_cm": 0.0, "weather_wind_ms": 3.0}
# Left missing, these are as the site usually has them.
FAIR |= dict.fromkeys(["weather_humidity_pct", "weather_pressure_hpa"], float("nan"))

_IS_OBSERVED = "(issued_at IS NULL OR issued_at::DATE > date)"


def expected(facts: Facts, days: pd.Series, as_of: pd.Series) -> pd.DataFrame:
    """Row for row, `FEATURES` and `weather_source`: the last forecast by `as_of`, else the seasonal normal.

    The normal is the mean of the days of that calendar month that had been observed by then.
    """
    means = ", ".join(f"round(avg({name}::DECIMAL(12, 3)) OVER so_far, 2) AS {name}" for name in MEASURES)
    chosen = ", ".join(f"coalesce(forecast.{name}, normal.{name}) AS weather_{name}" for name in MEASURES)
    return facts.query(
        f"""WITH forecast AS (
                SELECT * FROM weather WHERE NOT {_IS_OBSERVED}
                AND date - issued_at::DATE <= {FORECAST_DAYS} AND coalesce({", ".join(MEASURES)}) IS NOT NULL
            ), normal AS (
                SELECT DISTINCT month(date) AS month, known_at, {means} FROM weather WHERE {_IS_OBSERVED}
                WINDOW so_far AS (PARTITION BY month(date) ORDER BY known_at)
            ), asked AS (SELECT case_id, day::DATE AS date, month(day) AS month, as_of FROM cases)
            SELECT {chosen}, CASE WHEN forecast.known_at IS NOT NULL THEN '{FORECAST}'
                                  WHEN normal.known_at IS NOT NULL THEN '{NORMAL}' END AS weather_source
            FROM asked
            ASOF LEFT JOIN forecast ON forecast.date = asked.date AND as_of >= forecast.known_at
            ASOF LEFT JOIN normal ON normal.month = asked.month AND as_of >= normal.known_at
            ORDER BY case_id""",
        cases=numbered(pd.DataFrame({"day": days.to_numpy(), "as_of": as_of.to_numpy()})),
    )


def observed(facts: Facts, days: pd.Series) -> pd.DataFrame:
    """Row for row, `OBSERVED`: the day's record, or failing that its last forecast. It is never an input."""
    by_day = facts.query(
        f"""SELECT date::TIMESTAMP AS day, {", ".join(MEASURES)} FROM weather
            QUALIFY row_number() OVER (PARTITION BY date ORDER BY issued_at DESC NULLS FIRST) = 1"""
    )
    return by_day.set_index("day").reindex(days.dt.normalize()).add_prefix("observed_").reset_index(drop=True)


def storms(settings: WeatherSettings, weather: pd.DataFrame, prefix: str) -> pd.Series:
    """What makes each day a storm day, if anything does: "Snow", "Heavy rain", "High wind" or nothing."""
    limits = {
        "High wind": ("wind_ms", settings.storm_wind_ms),
        "Heavy rain": ("rain_mm", settings.storm_rain_mm),
        "Snow": ("snow_cm", settings.storm_snow_cm),
    }
    kinds = pd.Series("", index=weather.index)
    for kind, (measure, limit) in limits.items():
        kinds[weather[prefix + measure] >= limit] = kind
    return kinds
