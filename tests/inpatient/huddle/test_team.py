from datetime import datetime, timedelta

import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from hospflow_core.inpatient.huddle import team

START = datetime(2026, 3, 2)
STAYS, TIMES = st.sampled_from("ab"), st.integers(0, 6).map(lambda hours: START + timedelta(hours=hours))
ENTRIES = st.lists(
    st.tuples(STAYS, st.none() | st.integers(0, 9).map(lambda days: START + timedelta(days)), TIMES)
)


def frame(rows, *columns):
    types = {"stay_id": "str"} | dict.fromkeys(columns, "datetime64[us]")
    return pd.DataFrame(rows, columns=list(types)).astype(types)


@given(ENTRIES, ENTRIES, st.lists(st.tuples(STAYS, TIMES)))
def test_the_date_at_a_moment_is_what_reading_the_entries_in_order_gives(charted, calls, asked):
    def replayed(stay, moment):
        in_record = called = None
        entries = [
            (at, is_call, day)
            for is_call, rows in enumerate((charted, calls))
            for who, day, at in rows
            if who == stay
        ]
        for at, is_call, day in sorted(entries, key=lambda entry: entry[:2]):
            if at <= moment:
                in_record, called = (in_record, day) if is_call else (day, None)
        return called or in_record

    rows = frame(asked, "moment")
    found = team.dates_at(
        rows["stay_id"],
        rows["moment"],
        frame(charted, "charted_date", "charted_date_at"),
        frame(calls, "leaves_on", "recorded_at"),
    )
    assert found["team_date"].tolist() == [replayed(*one) for one in asked]
