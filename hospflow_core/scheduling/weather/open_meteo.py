"""Weather from Open-Meteo, for a site that turns it on. Only its coordinates and dates are sent."""

import logging
import time
from datetime import date, datetime, timedelta
from typing import TYPE_CHECKING, Any

import pandas as pd

from hospflow_core.errors import HospFlowError
from hospflow_core.scheduling.settings import WeatherSettings
from hospflow_core.scheduling.weather.known import FORECAST_DAYS, MEASURES
from hospflow_core.workspace import Workspace

if TYPE_CHECKING:
    import httpx2

log = logging.getLogger(__name__)

HISTORY = timedelta(days=3 * 365)
PAUSES = (1, 4)  # seconds before each retry
LONGEST_PAUSE = 15
SNOW_CM_PER_MM = 0.7  # of water, as Open-Meteo reckons it
HOSTS = {"forecast": "api.open-meteo.com", "archive": "archive-api.open-meteo.com"}
NO_ARCHIVE = (
    "This Open-Meteo key has no access to past weather, which needs the Professional plan. Forecasts go on. "
    "For the past, change the plan, or import NOAA's daily summaries or your own weather.csv."
)
TOLD_OF_NO_ARCHIVE = "weather-archive-refused.txt"  # while it exists, the warning is not given again

# Open-Meteo's daily variable: our column, and the unit that it must come in.
VARIABLES = {
    "temperature_2m_mean": ("temperature_c", "°C"),
    "precipitation_sum": ("rain_mm", "mm"),
    "snowfall_sum": ("snow_cm", "cm"),
    "wind_speed_10m_mean": ("wind_ms", "m/s"),
    "relative_humidity_2m_mean": ("humidity_pct", "%"),
    "pressure_msl_mean": ("pressure_hpa", "hPa"),
}


class _UnavailableError(Exception):
    """The message never holds the request's address, which has the API key in it."""


class _ForbiddenError(_UnavailableError):
    """The key's plan does not include the service."""


def fetch_weather(workspace: Workspace) -> int:
    """Store the forecast and any missing history, and return the number of days. An outage is only logged."""
    settings = workspace.settings(WeatherSettings)
    if not settings.open_meteo:
        return 0
    from hospflow_core.intake import import_frames

    now, parts = workspace.now(), []
    for name, fetch in (("forecast", _forecast), ("history", _history)):
        try:
            parts.append(fetch(workspace, settings, now))
        except _UnavailableError as error:
            log.warning("No weather %s from Open-Meteo: %s. The stored weather is used.", name, error)
    rows = pd.concat([pd.DataFrame(), *parts], ignore_index=True)
    try:
        if len(rows):
            import_frames(workspace, {"weather": rows})
    except HospFlowError as error:
        log.warning("Open-Meteo's weather was not stored. %s", error)
        return 0
    return len(rows)


def days_in(reply: Any) -> pd.DataFrame:
    """A reply's days as rows of `weather`. A null stays missing, and a day of nothing but nulls is left out."""
    try:
        daily, units = reply["daily"], reply["daily_units"]
        given = {name: daily[name] for name in VARIABLES if name in daily}
        rows = pd.DataFrame(given, index=pd.to_datetime(daily["time"], format="%Y-%m-%d"), dtype=float)
        strange = [name for name in given if units[name] != VARIABLES[name][1] and rows[name].notna().any()]
    except (KeyError, TypeError, ValueError):
        raise _UnavailableError("its reply is not daily weather") from None
    if strange:
        raise _UnavailableError(f"{strange[0]} came in another unit")
    rows = rows.rename(columns=lambda name: VARIABLES[name][0]).reindex(columns=MEASURES).dropna(how="all")
    rows["rain_mm"] = (rows["rain_mm"] - rows["snow_cm"].fillna(0) / SNOW_CM_PER_MM).clip(lower=0).round(1)
    return rows.rename_axis("date").reset_index()


def address(settings: WeatherSettings, service: str) -> str:
    host = ("customer-" if settings.api_key else "") + HOSTS[service]
    return f"{settings.url.rstrip('/') or 'https://' + host}/v1/{service}"


def _forecast(workspace: Workspace, settings: WeatherSettings, now: datetime) -> pd.DataFrame:
    return days_in(_get(settings, "forecast", forecast_days=FORECAST_DAYS)).assign(issued_at=now)


def _history(workspace: Workspace, settings: WeatherSettings, now: datetime) -> pd.DataFrame:
    """Only the days that are missing, so that a site's own records are never replaced."""
    stored = workspace.facts(now).query("SELECT date FROM weather WHERE issued_at IS NULL")["date"]
    missing = pd.date_range(now.date() - HISTORY, now.date(), inclusive="left").difference(stored)
    if missing.empty:
        return pd.DataFrame()
    told = workspace.root / TOLD_OF_NO_ARCHIVE
    try:
        rows = days_in(_get(settings, "archive", start_date=missing[0].date(), end_date=missing[-1].date()))
    except _ForbiddenError:
        if not told.exists():
            log.warning(NO_ARCHIVE)
            told.write_text(NO_ARCHIVE + "\n", encoding="utf-8")
        return pd.DataFrame()
    told.unlink(missing_ok=True)
    return rows[rows["date"].isin(missing)]


def _get(settings: WeatherSettings, service: str, **span: date | int) -> Any:
    import httpx2

    logging.getLogger("httpx2").setLevel(logging.WARNING)  # it would log the address, key and all
    query = {name: str(value) for name, value in span.items()} | {
        "latitude": str(settings.latitude),
        "longitude": str(settings.longitude),
        "daily": ",".join(VARIABLES),
        "wind_speed_unit": "ms",
        "timezone": "auto",
    }
    if settings.api_key:
        query["apikey"] = settings.api_key
    for pause in (*PAUSES, None):
        try:
            reply = httpx2.get(address(settings, service), params=query, timeout=settings.timeout_seconds)
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            problem, asked = f"it could not be reached ({type(error).__name__})", 0
        else:
            if reply.is_success:
                return _json(reply)
            problem, asked = _refusal(reply, settings), _retry_after(reply)
            if reply.status_code == 403 and settings.api_key and "plan" in problem:
                raise _ForbiddenError(problem)
            if not (reply.status_code == 429 or reply.is_server_error):
                break
        if pause is None or asked > LONGEST_PAUSE:
            break
        time.sleep(max(pause, asked))
    raise _UnavailableError(problem)


def _json(reply: "httpx2.Response") -> Any:
    try:
        return reply.json()
    except ValueError:
        return None


def _refusal(reply: "httpx2.Response", settings: WeatherSettings) -> str:
    match _json(reply):
        case {"reason": str(reason)}:
            reason = reason.replace(settings.api_key, "…") if settings.api_key else reason
            return f"it answered {reply.status_code}, {reason[:200]!r}"
    return f"it answered {reply.status_code}"


def _retry_after(reply: "httpx2.Response") -> int:
    seconds = reply.headers.get("Retry-After", "")
    return int(seconds) if seconds.isdecimal() else 0
