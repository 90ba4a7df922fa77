from datetime import datetime

import numpy as np
import pandas as pd
import pytest

from hospflow_core.month.expected import baseline_months, expected

NOW = datetime(2026, 7, 10)


def stays(first="2024-06", last="2026-07", each=300):
    """Kind b stays twice as long as kind a."""
    random, months = np.random.default_rng(0), pd.date_range(first, last, freq="MS")
    rows = pd.DataFrame({"month": months.repeat(each), "cases": 1})
    kind = random.choice(["a", "b"], len(rows))
    return rows.assign(kind=kind, total=random.poisson(np.where(kind == "a", 4, 8)))


@pytest.mark.parametrize("month", ["2024-06", "2024-11", "2026-03"])
def test_no_month_sets_its_own_expectation(month):
    rows = stays()
    own = rows["month"] == month
    before, after = (
        expected(rows.assign(total=total), ["kind"], NOW)
        for total in (rows["total"], rows["total"] + 9 * own)
    )
    assert after[own].tolist() == before[own].tolist()


def test_a_lasting_gain_is_still_whole_a_year_on():
    rows = stays()
    rows["total"] *= np.where(rows["month"] >= "2025-07", 0.8, 1)
    rows["expected"] = expected(rows, ["kind"], NOW)
    latest = rows[rows["month"] >= "2026-05"]
    assert latest["total"].sum() / latest["expected"].sum() == pytest.approx(0.8, abs=0.02)


def test_sicker_patients_are_not_blamed_and_a_new_kind_gets_the_average():
    rows = stays()
    rows.loc[0, "kind"] = "new"
    found = expected(rows, ["kind"], NOW).groupby(rows["kind"]).mean()
    assert found.tolist() == pytest.approx([4, 8, 6], rel=0.04)


@pytest.mark.parametrize(
    ("first", "baseline"),
    [
        ("2015-01", ("2024-01", "2024-12")),
        ("2024-06", ("2024-07", "2025-06")),
        ("2026-02", ("2026-03", "2026-06")),
    ],
)
def test_the_baseline_leaves_out_strays_the_first_month_and_the_one_under_way(first, baseline):
    stray = pd.DataFrame({"month": pd.to_datetime(["1900-01", "2024-03"]), "cases": 1})
    months = baseline_months(pd.concat([stray, stays(first)]), NOW)
    assert (months.min(), months.max()) == tuple(map(pd.Timestamp, baseline))


def test_too_little_history_expects_nothing():
    assert expected(stays("2026-06"), ["kind"], NOW).isna().all()
    assert expected(stays()[:0], ["kind"], NOW).empty
