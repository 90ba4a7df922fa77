"""What Plotly is given to draw."""

from datetime import date

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import pytest

from dashboard import charts

LINK = '<a href="https://example.org">4 West</a>'


def test_no_name_reaches_plotly_as_a_tag():
    marks = [
        charts.bars(LINK, [1], [LINK], labels=[LINK]),
        charts.intervals(LINK, [LINK], [1], [0], [2]),
        charts.rule(LINK, y=LINK),
    ]
    drawn = str(go.Figure(charts.figure(marks, charts.Axis(LINK), charts.Axis(LINK))).to_dict())
    assert "&lt;a href" in drawn and "<a" not in drawn


def test_a_band_goes_along_its_top_and_back_along_its_bottom_and_skips_what_is_unknown():
    band = charts.band("Range", [1, 2, 3], pd.Series([10, np.nan, 8]), pd.Series([12, 14, 1500]))
    assert list(zip(band["x"], band["y"], band["hovertext"], strict=True)) == [
        (1, 12, "10 to 12"),
        (3, 1500, "8 to 1,500"),
        (3, 8, "8 to 1,500"),
        (1, 10, "10 to 12"),
    ]


def test_an_interval_reaches_its_own_ends():
    mark = charts.intervals("Ratio", ["Medicine", "Burns"], [1.0, 2.0], [0.75, np.nan], [1.5, np.nan])
    assert (mark["error_x"]["arrayminus"], mark["error_x"]["array"]) == ([0.25, None], [0.5, None])
    assert mark["hovertext"] == ["1.00 (0.75 to 1.50)", "2.00"]


@pytest.mark.parametrize(
    ("x", "kind", "said"),
    [
        (["4", "12"], "category", None),  # units named by number are not numbers
        ([date(2026, 3, 1)], "date", "%a %-d %b"),
        (pd.to_datetime(["2026-02-01", "2026-03-01"]), "date", "%B %Y"),
        (pd.to_datetime(["2026-03-01 00:00", "2026-03-01 01:00"]), "date", "%a %-d %b %H:%M"),
        ([], "linear", ",.3~f"),
    ],
)
def test_the_values_decide_the_axis(x, kind, said):
    axis = go.Figure(charts.figure([charts.line("Beds", x, range(len(x)))])).layout.xaxis
    assert (axis.type, axis.hoverformat) == (kind, said)
