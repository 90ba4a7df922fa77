"""What goes with missed visits here: adjusted odds ratios. They are associations, not causes."""

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from hospflow_core.learning.encoding import Indicators
from hospflow_core.learning.examples import subjects_of
from hospflow_core.learning.logistic import Logistic
from hospflow_core.learning.task import Run
from hospflow_core.scheduling import cases as visits
from hospflow_core.scheduling.features import describe, visit_features
from hospflow_core.scheduling.outcomes import ATTENDED, EARLY_CANCEL, LATE_CANCEL, NO_SHOW
from hospflow_core.scheduling.people import may_need_interpreter
from hospflow_core.scheduling.settings import WeatherSettings
from hospflow_core.scheduling.weather import known
from hospflow_core.workspace.calendar import WEEKDAYS

MOST_VISITS = 100_000
FEWEST_VISITS, FEWEST_OUTCOMES, FEWEST_DAYS, FEWEST_WEATHER_DAYS = 30, 30, 4, 60
COMMONEST = 20  # categories of each control
PRECISION = 0.1
WEATHER = "Weather"
COLUMNS = ["contrast", "factor", "level", "against", "visits", "odds_ratio", "low", "high"]

CONTRASTS = {
    "No-show against attended": ([NO_SHOW], [ATTENDED]),
    "No-show against cancelled": ([NO_SHOW], [LATE_CANCEL, EARLY_CANCEL]),
    "Late cancellation against attended": ([LATE_CANCEL], [ATTENDED]),
}
HOURS = {"Before 09:00": 0, "09:00 to 12:00": 9, "12:00 to 15:00": 12, "From 15:00": 15}
LEADS = {"Same day": 0, "1 to 7 days": 1, "8 to 30 days": 8, "Over 30 days": 31}
REFERENCES = {"Wednesday", "09:00 to 12:00", "1 to 7 days"}  # else the commonest
STEPS = {
    "10 °C warmer": ("temperature_c", 10),
    "5 m/s more wind": ("wind_ms", 5),
    "10% more humid": ("humidity_pct", 10),
    "10 hPa more pressure": ("pressure_hpa", 10),
}
CONTROLS = ["age", "no_show_rate", "late_cancel_rate", "first_visit", "distance_km", "deprivation_index"]
CATEGORIES = ["clinic", "visit_type", "mode", "payer", "month"]
Term = tuple[str, str, str]  # factor, level, against


def associations(run: Run) -> pd.DataFrame:
    cases = visits.settled(run, MOST_VISITS, with_early_cancellations=True)
    found = []
    if len(cases) >= 2 * FEWEST_OUTCOMES:
        described = describe(run, cases)
        inputs, outcomes = visit_features(described), cases["outcome"]
        terms = pd.DataFrame(_changeable(inputs, described["language"]) | _weather(run, cases["dated"]))
        controls = _controls(inputs, cases["dated"])
        for contrast, sides in CONTRASTS.items():
            first, second = (outcomes.isin(side).to_numpy() for side in sides)
            if len(terms) and min(first.sum(), second.sum()) >= FEWEST_OUTCOMES:
                rows = first | second
                ratios = _odds_ratios(terms[rows], controls[rows], first[rows], cases[rows])
                found += [(contrast, *ratio) for ratio in ratios]
    return pd.DataFrame(found, columns=COLUMNS)


def _odds_ratios(
    terms: pd.DataFrame, controls: np.ndarray, outcome: np.ndarray, cases: pd.DataFrame
) -> list[tuple[object, ...]]:
    """The intervals hold together with 95% confidence: the weather's as one family, the rest as another."""
    design = np.column_stack([terms.to_numpy(float), controls])
    regression = Logistic(design, outcome.astype(float), PRECISION)
    slopes = regression.slopes()
    errors = regression.errors(slopes, terms.shape[1], [subjects_of(cases), cases["dated"]])
    is_weather = np.array([factor == WEATHER for factor, _, _ in terms])
    found = []
    for place, (term, values) in enumerate(terms.items()):
        family = (is_weather == is_weather[place]).sum()
        count, days = np.count_nonzero(values), cases["dated"][values != 0].nunique()
        if count >= FEWEST_VISITS and days >= FEWEST_DAYS:
            reach = stdtrit(days - 1, 1 - 0.025 / family) * errors[place]  # a few days prove little
            found.append((*term, count, *np.exp(slopes[place] + np.array([0, -reach, reach]))))
    return found


def _changeable(inputs: pd.DataFrame, languages: pd.Series) -> dict[Term, pd.Series]:
    levels = {
        "Day": pd.Categorical(inputs["weekday"], WEEKDAYS),
        "Hour": _banded(inputs["hour"], HOURS),
        "Lead time": _banded(inputs["lead_days"], LEADS),
        "Interpreter": may_need_interpreter(languages).map({True: "May need one", False: "Others"}),
    }
    terms: dict[Term, pd.Series] = {}
    for factor, values in levels.items():
        column = pd.Series(values)
        counts = column.value_counts(sort=False)
        usual = next(iter(REFERENCES.intersection(counts.index[counts >= FEWEST_VISITS])), counts.idxmax())
        terms |= {(factor, name, usual): column == name for name in counts[counts > 0].index if name != usual}
    return terms


def _banded(values: pd.Series, bands: dict[str, int]) -> pd.Series:
    return pd.cut(values, [*bands.values(), np.inf], right=False, labels=list(bands))


def _weather(run: Run, days: pd.Series) -> dict[Term, pd.Series]:
    weather = known.observed(run.facts, days)
    if days[weather.notna().any(axis=1)].nunique() < FEWEST_WEATHER_DAYS:
        return {}
    storm = known.storms(run.workspace.settings(WeatherSettings), weather, "observed_") != ""
    terms = {(WEATHER, "Storm day", "Other days"): storm}
    for level, (measure, step) in STEPS.items():
        values = weather[f"observed_{measure}"]
        if values.nunique() > 1:
            terms[WEATHER, level, ""] = ((values - values.mean()) / step).fillna(0)
    return terms


def _controls(inputs: pd.DataFrame, days: pd.Series) -> np.ndarray:
    """Who and what was booked, the season and the trend."""
    inputs = inputs.assign(month=days.dt.month.astype("str"))
    controls = inputs[[*CONTROLS, "beside_holiday"]].assign(
        trend=(days - days.min()).dt.days,
        no_hour=inputs["hour"].isna().astype(float),
        no_lead=inputs["lead_days"].isna().astype(float),
    )
    for name in CATEGORIES:
        values = inputs[name].astype("str")
        controls[name] = values.where(
            values.isin(values.value_counts().sort_index().nlargest(COMMONEST).index)
        )
    columns = Indicators(knots=1).fit(controls).transform(controls).toarray()
    return np.column_stack([np.ones(len(days)), columns[:, columns.any(axis=0)]])
