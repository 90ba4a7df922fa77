"""Why a visit may be missed, in words that could be said to the patient.

Age, sex, payer, deprivation and local features move the risk too, but are never given as reasons.
"""

from collections.abc import Callable
from typing import Any

import pandas as pd

from hospflow_core.learning.reasons import top_reasons
from hospflow_core.scheduling.model import LATE, MAIN, NoShowModel
from hospflow_core.scheduling.weather import known
from hospflow_core.workspace.results import miss
from hospflow_core.workspace.wording import counted

# Features that say the same thing pool their attributions under the one that is worded.
SAID_AS = {
    "no_show_rate": "past_no_shows",
    "no_show_rate_ahead": "past_no_shows",
    "late_cancel_rate": "past_late_cancels",
    "last_outcome": "past_no_shows",
    "coci": "upc",
    "secoc": "upc",
}


def _span(days: float) -> str:
    if days < 14:
        return counted(days, "day")
    return counted(days / 7, "week") if days < 70 else counted(days / 30.4, "month")


def _time_of_day(hour: float) -> str | None:
    return "An early start" if hour < 9 else "Late in the day" if hour >= 15 else None


# Each gives the words, or something false where the value would not bear them out.
_WORDS: dict[str, Callable[[Any], object]] = {
    "lead_days": lambda days: days >= 2 and f"Booked {_span(days)} ahead",
    "past_no_shows": lambda count: count and f"Could not make {counted(count, 'earlier visit')}",
    "past_late_cancels": lambda count: count and f"Had to cancel {counted(count, 'visit')} at short notice",
    "first_visit": lambda first: first and "No earlier visit on record",
    "days_since_visit": lambda days: days >= 180 and f"Last due here {_span(days)} ago",
    "coming_visits": lambda count: count >= 2 and f"Has {counted(count, 'other visit')} booked",
    "own_provider": lambda own: not own and "Not with their usual provider",
    "upc": lambda share: share <= 0.5 and "Has seen several providers",
    "distance_km": lambda km: km >= 15 and f"Lives {km:,.0f} km away",
    "rural": lambda rural: rural and "Travels in from the country",
    "hour": _time_of_day,
    "weekday": lambda day: f"Falls on a {day}",
    "holiday": lambda holiday: holiday and "Falls on a public holiday",
    "beside_holiday": lambda beside: beside and "Next to a public holiday",
    "weather_snow_cm": lambda cm: cm >= 2 and "Snow is expected",
    "weather_rain_mm": lambda mm: mm >= 10 and "Heavy rain is expected",
    "weather_wind_ms": lambda speed: speed >= 10 and "Strong wind is expected",
    "weather_temperature_c": lambda c: (
        not -5 < c < 30 and f"A very {'cold' if c < 0 else 'hot'} day is expected"
    ),
}


def say(name: str, value: Any) -> str | None:
    words = pd.notna(value) and _WORDS[name](value)
    return words if isinstance(words, str) else None


def reasons(
    model: NoShowModel, features: pd.DataFrame, chances: pd.DataFrame, is_forecast: pd.Series
) -> list[list[str]]:
    """From the SHAP values of both outcomes, each weighed by its part of the visit's risk.

    The weather is a reason only where it `is_forecast`: a month's normal says nothing of the day.
    """
    part = (chances["p_no_show"] / miss(chances)).to_numpy()
    attributions = model.selections[MAIN].explain(features).mul(part, axis=0)
    if LATE in model.selections:
        attributions = attributions.add(
            model.selections[LATE].explain(features).mul(1 - part, axis=0), fill_value=0
        )
    for name in attributions.filter(list(SAID_AS)):
        attributions[SAID_AS[name]] = attributions.get(SAID_AS[name], 0) + attributions[name]
    values = features.assign(**features.filter(known.FEATURES).where(is_forecast, axis=0))
    return top_reasons(attributions.filter(list(_WORDS)), values, say, smallest=0.03)
