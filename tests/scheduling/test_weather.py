import json
import logging
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import pandas as pd
import pytest

from hospflow_core import pipeline
from hospflow_core.errors import HospFlowError
from hospflow_core.scheduling.published import DAYS
from hospflow_core.scheduling.settings import WeatherSettings
from hospflow_core.scheduling.weather import known, open_meteo
from hospflow_core.scheduling.weather.open_meteo import address, days_in, fetch_weather

KEY = "not-a-real-key"


def test_a_prediction_gets_the_forecast_of_its_moment_or_else_the_normal_so_far(hospital, run_on):
    rows = [
        ("2025-01-10", 2, None),
        ("2025-01-11", 4, None),
        ("2026-01-20", 7, "2025-12-20 05:00"),  # beyond any forecast's range
        ("2026-01-20", 10, "2026-01-15 05:00"),
        ("2026-01-20", 20, "2026-01-19 05:00"),
        ("2026-01-20", 30, None),
    ]
    facts = run_on(hospital(weather=pd.DataFrame(rows, columns=["date", "snow_cm", "issued_at"]))).facts
    moments = [
        "2024-12-01 00:00",
        "2025-01-11 12:00",
        "2026-01-15 04:59",
        "2026-01-15 05:00",
        "2026-01-20 23:00",
    ]
    days = pd.Series(pd.Timestamp("2026-01-20 09:00"), index=range(5))
    found = known.expected(facts, days, pd.Series(pd.to_datetime(moments)))
    assert found["weather_snow_cm"].fillna(-1).tolist() == [-1, 2, 3, 10, 20]
    assert found["weather_source"].fillna("").tolist() == ["", *["seasonal normal"] * 2, *["forecast"] * 2]
    assert known.observed(facts, days)["observed_snow_cm"][0] == 30


def reply(days, **values):
    daily = {name: values.get(name, [1.0] * len(days)) for name in open_meteo.VARIABLES}
    units = {name: unit for name, (_, unit) in open_meteo.VARIABLES.items()}
    daily["pressure_msl_mean"] = values.get("pressure_msl_mean", [1010.0] * len(days))
    return {"daily_units": units, "daily": {"time": list(days), **daily}}


class Service(BaseHTTPRequestHandler):
    """Answers with `server.script`, in order, and after that as Open-Meteo would."""

    def do_GET(self):
        url = urlsplit(self.path)
        query = dict(parse_qsl(url.query))
        self.server.asked.append((url.path, query))
        if url.path == "/v1/archive":
            usual = reply(pd.date_range(query["start_date"], query["end_date"]).strftime("%Y-%m-%d"))
        else:
            usual = reply(["2026-03-06", "2026-03-07"], snowfall_sum=[14, None], precipitation_sum=[23, 2])
        status, body, headers = self.server.script.pop(0) if self.server.script else (200, usual, {})
        if status is None:
            return time.sleep(0.3)
        self.send_response(status)
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()
        return self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def service(clinic, monkeypatch):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Service)
    server.asked, server.script = [], []
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    (clinic.root / "settings.toml").write_text(
        f"""[weather]\nopen_meteo = true\nlatitude = 42.3\nlongitude = -71.1\napi_key = "{KEY}"
            url = "http://127.0.0.1:{server.server_port}" """
    )
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(open_meteo, "PAUSES", (0, 0))
    yield server
    server.shutdown()
    server.server_close()


def test_nothing_is_asked_until_the_site_turns_it_on(clinic, service, monkeypatch):
    monkeypatch.setenv("HOSPFLOW_WEATHER_OPEN_METEO", "false")
    assert (fetch_weather(clinic), service.asked) == (0, [])


def test_a_forecast_fetched_after_the_export_reaches_the_page(clinic, service, pat, clock):
    clock(hours=1)
    assert fetch_weather(clinic) == 2 + 3 * 365
    (_, forecast), (_, archive) = service.asked
    assert (forecast["apikey"], forecast["wind_speed_unit"], archive["end_date"]) == (KEY, "ms", "2026-03-04")
    pipeline.refresh(clinic, ["no-show"])
    days = pat.read(DAYS).set_index("day")
    assert days.loc["2026-03-06", ["storm", "weather_snow_cm", "weather_rain_mm"]].tolist() == ["Snow", 14, 3]
    assert days.loc["2026-03-12", "weather_source"] == "seasonal normal"

    clock(days=1)
    fetch_weather(clinic)
    assert (service.asked[-1][1]["start_date"], service.asked[-1][1]["end_date"]) == ("2026-03-05",) * 2


def test_a_rate_limit_and_a_server_error_are_retried(clinic, service, monkeypatch):
    pauses = []
    monkeypatch.setattr(open_meteo.time, "sleep", pauses.append)
    service.script = [
        (429, {"error": True, "reason": "Minutely limit"}, {"Retry-After": "3"}),
        (503, b"", {}),
    ]
    assert fetch_weather(clinic) == 2 + 3 * 365
    assert pauses[:2] == [3, 0]


@pytest.mark.parametrize(
    ("answer", "tries", "said"),
    [
        ((400, {"error": True, "reason": f"The key {KEY} is invalid"}, {}), 1, "is invalid"),
        ((429, b"", {"Retry-After": "3600"}), 1, "answered 429"),
        ((500, b"<html>", {}), 3, "answered 500"),
        ((200, b"<html>", {}), 1, "not daily weather"),
        ((200, {"daily": {"time": ["soon"]}, "daily_units": {}}, {}), 1, "not daily weather"),
        ((None, b"", {}), 3, "could not be reached"),
    ],
)
def test_an_outage_is_logged_without_the_key_and_changes_nothing(
    clinic, service, caplog, monkeypatch, answer, tries, said
):
    if answer[0] is None:
        monkeypatch.setenv("HOSPFLOW_WEATHER_TIMEOUT_SECONDS", "0.1")
    service.script, before = [answer] * 6, clinic.manifest()
    with caplog.at_level(logging.INFO):
        assert fetch_weather(clinic) == 0
    assert len(service.asked) == 2 * tries
    assert said in caplog.text
    assert KEY not in caplog.text
    assert clinic.manifest() == before


def test_a_key_without_the_archive_is_told_so_once_and_keeps_its_forecasts(clinic, service, caplog):
    forecast = (200, reply(["2026-03-06"]), {})
    refusal = (403, {"error": True, "reason": "This API endpoint requires the API Professional plan"}, {})
    service.script = [forecast, refusal] * 2
    with caplog.at_level(logging.WARNING):
        assert [fetch_weather(clinic), fetch_weather(clinic)] == [1, 1]
    assert caplog.messages == [open_meteo.NO_ARCHIVE]
    assert fetch_weather(clinic) == 2 + 3 * 365  # the plan was changed


def test_a_day_of_nulls_is_left_out_and_one_null_stays_missing():
    nulls = {name: [None, 1010.0] for name in open_meteo.VARIABLES} | {"wind_speed_10m_mean": [None, None]}
    rows = days_in(reply(["2026-01-01", "2026-01-02"], **nulls))
    assert (rows["date"].dt.day.tolist(), rows["wind_ms"].isna().tolist()) == ([2], [True])


def test_recorded_replies(shared_data):
    folder = shared_data / "weather" / "open-meteo"
    rows = days_in(json.loads((folder / "archive_daily_bordeaux_with_nulls.json").read_bytes()))
    assert rows["rain_mm"].fillna(-1).tolist() == [-1, 0, 2.1, 0.7, 1.6]
    with pytest.raises(Exception, match="another unit"):
        days_in(json.loads((folder / "forecast_toronto_hourly_daily_imperial.json").read_bytes()))


def test_a_key_goes_to_the_paid_hosts_and_a_place_is_required():
    assert address(WeatherSettings(), "forecast") == "https://api.open-meteo.com/v1/forecast"
    assert (
        address(WeatherSettings(api_key=KEY), "archive")
        == "https://customer-archive-api.open-meteo.com/v1/archive"
    )
    with pytest.raises(HospFlowError, match="latitude and longitude"):
        WeatherSettings(open_meteo=True)
