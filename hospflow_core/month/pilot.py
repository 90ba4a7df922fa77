"""Pilot units against the others, before and after going live: a difference in differences.

Each unit gives one change, so its patients and weeks are never taken as independent evidence, and the
others' change takes out whatever the whole hospital went through.
"""

from functools import reduce
from operator import add

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import stdtrit

from hospflow_core.month import measures
from hospflow_core.month.measures import Measure

# The chance of a false claim that each measure is allowed. They add up to 5%, and the main one gets half.
COMPARED = {
    measures.STAY: 0.025,
    measures.BEFORE_NOON: 0.00625,
    measures.ORDER_TO_LEAVING: 0.00625,
    measures.BED_WAIT: 0.00625,
    measures.READMITTED: 0.00625,
}
BETTER, WORSE, NO_CLEAR_CHANGE = "Better", "Worse", "No clear change"
TOO_EARLY, TOO_FEW = "Too little data", "Too few other units"
WINDOW = pd.Timedelta(days=364)
FEWEST_WEEKS, FEWEST_CASES, FEWEST_OTHERS = 4, 20, 2  # the first two on each side of the date
COLUMNS = [
    *("measure", "verdict", "pilot_units", "other_units", "pilot_before", "pilot_after"),
    *("others_before", "others_after", "change", "low", "high", "base_after"),
]


def compare(days: pd.DataFrame, go_lives: pd.Series) -> pd.DataFrame:
    """A row for each measure that `days` has. One with an expectation is compared as observed over expected."""
    rows = [
        {"measure": measure.key} | _compared(own, go_lives, measure)
        for measure in COMPARED
        if len(own := _with_base(days, measure))
    ]
    return pd.DataFrame(rows, columns=COLUMNS)


def by_month(days: pd.DataFrame, go_lives: pd.Series, measure: Measure) -> pd.DataFrame:
    """The `pilot` units' figure and the `others`', in each month that gives them enough cases."""
    own = _with_base(days, measure)
    side = np.where(own["unit"].isin(go_lives.index), "pilot", "others")
    month = own["day"].dt.to_period("M").dt.start_time.rename("month")
    sums = own.groupby([month, side])[["cases", "total", "base"]].sum()
    figures = (sums["total"] / sums["base"]).where(sums["cases"] >= FEWEST_CASES).unstack()
    return figures.reindex(columns=["pilot", "others"]).dropna(how="all").reset_index()


def _with_base(days: pd.DataFrame, measure: Measure) -> pd.DataFrame:
    own = days[days["measure"] == measure.key]
    return own.assign(base=own["expected" if measure.has_expected else "cases"]).dropna(subset="base")


def _compared(days: pd.DataFrame, go_lives: pd.Series, measure: Measure) -> dict[str, object]:
    changes = {date: _changes(days, date) for date in go_lives.unique()}
    pilots = pd.concat(
        found[found.index.isin(go_lives.index[go_lives == date])].assign(date=date)
        for date, found in changes.items()
    )
    if pilots.empty:
        return {"verdict": TOO_EARLY}
    pilots["weight"] = pilots["size"] / pilots["size"].sum()
    # Each of the other units is measured around every date, in the shares that the pilots have.
    shares = pilots.groupby("date")["weight"].sum()
    others = reduce(add, (share * changes[date] for date, share in shares.items()))
    others = others.dropna().drop(go_lives.index, errors="ignore")
    if len(others) < FEWEST_OTHERS:
        return {"verdict": TOO_FEW}
    others["weight"] = others["size"] / others["size"].sum()
    usual = {date: others["weight"] @ changes[date].loc[others.index, "change"] for date in shares.index}
    pilots["change"] -= pilots["date"].map(usual)

    change, units = pilots["weight"] @ pilots["change"], pd.concat([pilots, others])
    variance = units["weight"] ** 2 @ (units["variance"] + _between_units(pilots, others))
    margin = stdtrit(len(units) - 2, 1 - COMPARED[measure] / 2) * np.sqrt(variance)
    direction = BETTER if (change > 0) == measure.higher_is_better else WORSE
    return {
        "verdict": direction if abs(change) > margin else NO_CLEAR_CHANGE,
        "pilot_units": len(pilots),
        "other_units": len(others),
        **{f"pilot_{side}": pilots["weight"] @ pilots[side] for side in ("before", "after")},
        **{f"others_{side}": others["weight"] @ others[side] for side in ("before", "after")},
        "change": change,
        "low": change - margin,
        "high": change + margin,
        "base_after": pilots["base_after"].sum(),
    }


def _changes(days: pd.DataFrame, date: pd.Timestamp) -> pd.DataFrame:
    """By unit with enough on both sides: its `change` from the year before the date to the year after."""
    days = days.assign(week=(days["day"] - date).dt.days // 7)
    before, after = (
        _levels(days[days["day"].between(start, start + WINDOW, "left")]) for start in (date - WINDOW, date)
    )
    return pd.DataFrame(
        {
            "before": before["level"],
            "after": after["level"],
            "change": after["level"] - before["level"],
            "variance": before["variance"] + after["variance"],
            "size": 1 / (1 / before["base"] + 1 / after["base"]),
            "base_after": after["base"],
        }
    ).dropna()


def _levels(days: pd.DataFrame) -> pd.DataFrame:
    """By unit, its `level`, with the `variance` that its weeks show once each week's common swing is taken out."""
    weeks = days.groupby(["unit", "week"])[["cases", "total", "base"]].sum()
    units = weeks.groupby("unit").sum().assign(weeks=weeks.groupby("unit").size())
    level = units["total"] / units["base"]
    residual = weeks["total"] - weeks["base"].mul(level, level="unit")
    swing = residual.groupby("week").sum() / weeks["base"].groupby("week").sum()
    squares = ((residual - weeks["base"].mul(swing, level="week")) ** 2).groupby("unit").sum()
    units = units.assign(level=level, variance=squares / units["base"] ** 2 / (1 - 1 / units["weeks"]))
    return units[(units["weeks"] >= FEWEST_WEEKS) & (units["cases"] >= FEWEST_CASES)]


def _between_units(*groups: pd.DataFrame) -> float:
    """The variance of units' own drift, beyond their weekly noise (Paule and Mandel, 1982)."""
    pairs = [(group["change"].to_numpy(), group["variance"].to_numpy()) for group in groups]
    freedom = sum(len(group) - 1 for group in groups)

    def unexplained(between: float) -> float:
        scatter = 0.0
        for change, variance in pairs:
            weight = 1 / (variance + between + 1e-12)
            scatter += weight @ (change - np.average(change, weights=weight)) ** 2
        return scatter - freedom

    most = sum(np.ptp(change) ** 2 for change, _ in pairs)
    return brentq(unexplained, 0, most) if unexplained(0) > 0 else 0.0
