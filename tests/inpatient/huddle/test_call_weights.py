"""Simulated teams, good and bad. Each knows something that the model does not, or only thinks so."""

import numpy as np
import pandas as pd
import pytest

from hospflow_core.inpatient.huddle.call_weights import CallWeights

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
    assert brier < errors(later, CallWeights().predict(later))[0]


def test_with_no_record_a_call_counts_and_silence_changes_nothing():
    day = pd.Timestamp("2026-03-03")
    dates = pd.to_datetime(["2026-03-03", "2026-03-04", "2026-03-02", None])
    rows = pd.DataFrame(
        {"p_discharge": 0.2, "day": day, "team_date": dates, "is_called": dates.notna(), "unit_share": 0.25}
    )
    for weights in (CallWeights(), CallWeights.fit(rows[:0].assign(left=False))):
        assert weights.predict(rows) == pytest.approx([0.405, 0.110, 0.2, 0.2], abs=0.001)


def test_one_unlucky_morning_lowers_a_weight_but_not_far():
    rows = mornings("good", 1, seed=1).query("team_date == day")[:3].assign(left=False)
    assert -0.5 < CallWeights.fit(rows).weights["called_today"] < 1
