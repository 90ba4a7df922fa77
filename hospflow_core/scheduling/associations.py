"""What goes with missed visits here: adjusted odds ratios. They are associations, not causes."""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import stdtrit
from sklearn.linear_model import LogisticRegression

from hospflow_core.learning.dataset import grouped
from hospflow_core.learning.preprocessing import design_matrix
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
    cases = grouped(visits.settled(run, MOST_VISITS, with_early_cancellations=True), "appointment_id")
    found = []
    if len(cases) >= 2 * FEWEST_OUTCOMES:
        described = describe(run, cases)
        features, outcomes = visit_features(described), cases["outcome"]
        terms = pd.DataFrame(_changeable(features, described["language"]) | _weather(run, cases["dated"]))
        controls = _controls(features, cases["dated"])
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
    slopes, errors = regression(design, outcome, [cases["group"], cases["dated"]])
    is_weather = np.array([factor == WEATHER for factor, _, _ in terms])
    found = []
    for place, (term, values) in enumerate(terms.items()):
        family = (is_weather == is_weather[place]).sum()
        count, days = np.count_nonzero(values), cases["dated"][values != 0].nunique()
        if count >= FEWEST_VISITS and days >= FEWEST_DAYS:
            reach = stdtrit(days - 1, 1 - 0.025 / family) * errors[place]  # a few days prove little
            found.append((*term, count, *np.exp(slopes[place] + np.array([0, -reach, reach]))))
    return found


def regression(
    design: np.ndarray, outcome: np.ndarray, clusterings: list[pd.Series]
) -> tuple[np.ndarray, np.ndarray]:
    """Slopes, and for each the largest of its plain standard error and its clustered ones."""
    fitted = LogisticRegression(C=1 / PRECISION, fit_intercept=False, solver="newton-cholesky", tol=1e-7)
    probability = fitted.fit(design, outcome).predict_proba(design)[:, 1]
    covariance = np.linalg.inv(
        design.T * (probability * (1 - probability)) @ design + PRECISION * np.eye(design.shape[1])
    )
    influence = pd.DataFrame(design @ covariance * (outcome - probability)[:, None])
    clustered = [(influence.groupby(pd.factorize(groups)[0]).sum() ** 2).sum() for groups in clusterings]
    return fitted.coef_[0], np.sqrt(np.max([np.diag(covariance), *clustered], axis=0))


def _changeable(features: pd.DataFrame, languages: pd.Series) -> dict[Term, pd.Series]:
    levels = {
        "Day": pd.Categorical(features["weekday"], WEEKDAYS),
        "Hour": _banded(features["hour"], HOURS),
        "Lead time": _banded(features["lead_days"], LEADS),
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


def _controls(features: pd.DataFrame, days: pd.Series) -> np.ndarray:
    """Who and what was booked, the season and the trend."""
    features = features.assign(month=days.dt.month.astype("str"))
    controls = features[[*CONTROLS, "beside_holiday"]].assign(
        trend=(days - days.min()).dt.days,
        no_hour=features["hour"].isna().astype(float),
        no_lead=features["lead_days"].isna().astype(float),
    )
    for name in CATEGORIES:
        values = features[name].astype("str")
        controls[name] = values.where(
            values.isin(values.value_counts().sort_index().nlargest(COMMONEST).index)
        )
    columns = sparse.csr_array(design_matrix(knots=1).fit_transform(controls)).toarray()
    return np.column_stack([np.ones(len(days)), columns[:, columns.any(axis=0)]])
