"""Simulated teams, good and bad. Each knows something that the model does not, or only thinks so."""

import numpy as np
import pandas as pd
import pytest

from hospflow_core.inpatient.huddle.call_weights import WORDS, CallWeights

UNITS, BEDS = 4, 30
TEAMS = {  # the chance of a call of "today" for one who leaves, and for one who stays; whether the rest get a date
    "good": (0.8, 0.05, True),
    "good, calling only today's": (0.8, 0.05, False),
    "hopeful": (0.9, 0.4, False),
    "guessing": (0.2, 0.2, True),
    "contrary": (0.1, 0.3, True),
}


def mornings(team, days, seed):
    if_leaving, if_staying, calls_the_rest = TEAMS[team]
    random, count = np.random.default_rng(seed), days * UNITS * BEDS
    chances = random.beta(1.2, 5.5, count)
    left = random.random(count) < chances
    today = random.random(count) < np.where(left, if_leaving, if_staying)
    day = pd.Series(pd.date_range("2026-01-01", periods=days).repeat(UNITS * BEDS))
    return pd.DataFrame(
        {
            "day": day,
            "p_discharge": chances,
            "left": left,
            "team_date": day.where(today, day + pd.Timedelta(days=2) if calls_the_rest else pd.NaT),
            "is_called": today | calls_the_rest,
            "unit_share": today.reshape(-1, BEDS).mean(axis=1).repeat(BEDS),
        }
    )


def errors(rows, chances):
    """The Brier score, and the mean error in a day's total."""
    wrong = chances - rows["left"]
    return (wrong**2).mean(), wrong.groupby(rows["day"]).sum().abs().mean()


@pytest.mark.parametrize("team", TEAMS)
def test_learned_weights_use_a_good_team_and_are_not_misled_by_a_bad_one(team):
    learned, later = CallWeights.fit(mornings(team, 30, seed=1)), mornings(team, 200, seed=2)
    brier, in_total = errors(later, learned.predict(later))
    models_brier, models_total = errors(later, later["p_discharge"])
    assert brier < models_brier * (0.6 if team.startswith("good") else 1.005)
    assert in_total < models_total * (0.85 if team.startswith("good") else 1.1)


@pytest.mark.parametrize("team", TEAMS)
def test_with_no_record_the_chances_are_the_models(team):
    rows = mornings(team, 5, seed=2)
    for weights in (CallWeights(), CallWeights.fit(rows[:0])):
        assert weights.predict(rows) == pytest.approx(rows["p_discharge"].to_numpy(), abs=1e-6)


@pytest.mark.parametrize("team", ["hopeful", "guessing"])
def test_one_mornings_record_leaves_the_total_as_good_as_the_models(team):
    later = mornings(team, 200, seed=2)
    totals = [
        errors(later, CallWeights.fit(mornings(team, 1, seed)).predict(later))[1] for seed in range(3, 11)
    ]
    assert np.mean(totals) < 1.1 * errors(later, later["p_discharge"])[1]


def test_a_date_that_has_passed_counts_as_none():
    day = pd.Timestamp("2026-03-03")
    dates = pd.to_datetime(["2026-03-03", "2026-03-04", "2026-03-02", None])
    rows = pd.DataFrame(
        {"p_discharge": 0.2, "day": day, "team_date": dates, "is_called": dates.notna(), "unit_share": 0.25}
    )
    weights = CallWeights(dict.fromkeys(WORDS, 0.0) | {"called_today": np.log(4), "called_later": -np.log(4)})
    assert weights.predict(rows) == pytest.approx([1 / 2, 1 / 17, 0.2, 0.2])
