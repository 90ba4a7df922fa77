import numpy as np
import pandas as pd

from hospflow_core.learning.trailing import TrailingSums, day_numbers, group_codes


def test_trailing_sums_agree_with_a_plain_loop():
    random = np.random.default_rng(0)
    past, asked = (
        pd.DataFrame({"unit": random.choice(units, size), "age": random.choice([1, 2, np.nan], size)})
        for units, size in ((["a", "b", None], 300), (["b", "new", None], 60))
    )
    days, today, values = (
        random.integers(0, 30, 300),
        random.integers(0, 35, 60),
        random.integers(0, 9, (300, 1)),
    )
    groups, own = group_codes(past, asked, ["unit", "age"])
    (found,) = TrailingSums(groups, days, values).before(own, today, 7)
    expected = [
        values[(past.astype(object).fillna(0) == row).all(axis=1) & (days < day) & (days >= day - 7)].sum()
        for (_, row), day in zip(asked.astype(object).fillna(0).iterrows(), today, strict=True)
    ]
    assert found.tolist() == expected
    assert found.any()


def test_a_day_number_divides_by_seven_on_mondays():
    times = pd.Series(pd.date_range("1969-12-20 23:00", periods=30))
    assert (day_numbers(times) % 7).tolist() == times.dt.day_of_week.tolist()
