import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from dashboard import live

LISTS = st.lists(st.lists(st.sampled_from("abcdef"), unique=True), min_size=1, max_size=5)


@given(LISTS)
def test_a_held_list_only_grows_at_its_end_and_shows_each_rows_last_values(lists):
    shown, order, last_seen = None, [], {}
    for run, ids in enumerate(lists):
        shown = live.in_order_of(shown, pd.DataFrame({"id": pd.array(ids, "str"), "run": run}), "id")
        order += [one for one in ids if one not in order]
        last_seen |= dict.fromkeys(ids, run)
        assert shown.to_numpy().tolist() == [[one, last_seen[one], one not in ids] for one in order]
