import random
from datetime import datetime, timedelta

import pandas as pd
import pytest

from hospflow_core.inpatient.readiness.spells import spells
from hospflow_core.inpatient.readiness.statements import shaped
from hospflow_core.inpatient.readiness.wording import is_decision, plain_decision

START = datetime(2026, 3, 1, 9)
SOURCES = {"f": "flag", "n": "note", "h": "hand", "o": "order"}


def days(story, last=20):
    """ "1f+ 3n-" is a flag's yes on day 1, then a note's no on day 3. More letters make a note's wording new."""
    said = []
    for word in story.split():
        day, source, value, *wording = word
        said.append(
            {
                "stay_id": "s",
                "topic": "ready",
                "value": {"+": "yes", "-": "no", "x": "never was"}[value],
                "at": START + timedelta(int(day)),
                "source": SOURCES[source],
                "evidence": f"words {wording}",
            }
        )
    found = spells(shaped(pd.DataFrame(said)), pd.Series({"s": START + timedelta(last, hours=8)}))
    return [
        ((one.ready_at - START).days, None if pd.isna(one.ended_at) else (one.ended_at - START).days)
        for one in found.itertuples()
    ]


@pytest.mark.parametrize(
    ("story", "expected"),
    [
        ("1f+ 2f+ 4f- 6f+", [(1, 4), (6, None)]),
        ("1f+ 3f- 3f+", [(1, None)]),  # one flag ends as the next begins
        ("1f+ 3n-", [(1, None)]),
        ("1f- 3n+ 5n-", [(3, 5)]),
        ("1n+ 2h- 3n+", [(1, 2)]),  # copied forward
        ("1n+ 2h- 3n+a", [(1, 2), (3, None)]),
        ("1n+ 2h- 3n- 5n+", [(1, 2), (5, None)]),
        ("1n- 2h+ 3n-", [(2, None)]),
        ("1n- 2h+ 3n-a", [(2, 3)]),
        ("1n- 2n+ 3n-", [(2, 3)]),
        ("1f+ 1h-", [(1, 1)]),
        ("1n+ 4hx", []),
    ],
)
def test_whose_word_stands(story, expected):
    assert days(story) == expected


def test_a_discharge_order_counts_once_it_has_stood_overnight():
    assert (days("3o+", last=3), days("3o+", last=4)) == ([], [(3, None)])


def test_with_flags_alone_a_day_is_ready_if_the_last_flag_says_so():
    draw = random.Random(0)
    for _ in range(30):
        flags = {day: draw.choice("+-") for day in sorted(draw.sample(range(10), 6))}
        story = draw.sample([f"{day}f{value}" for day, value in flags.items()], len(flags))
        ready = {day for first, end in days(" ".join(story)) for day in range(first, end or 10)}
        assert ready == {
            day for day in range(min(flags), 10) if flags[max(d for d in flags if d <= day)] == "+"
        }


@pytest.mark.parametrize(
    "sentence",
    [
        "Home tomorrow.",
        "Plan is home today.",
        "Should be medically ready by Friday.",
        "Fit for discharge once afebrile.",
        "If the scan is clear, ok to discharge.",
        "Clinically stable, continue IV antibiotics.",
        "Stable for transfer to the floor.",
        "Medically ready for discharge: anticipated tomorrow",
        "Pt states she is ready to go home.",
    ],
)
def test_a_forecast_or_a_wish_is_no_decision(sentence):
    assert not is_decision(sentence, names_a_wait=False)


@pytest.mark.parametrize(
    "sentence",
    [
        "Medically ready, SNF tomorrow.",
        "Ready for discharge once a bed is available.",
        "Fit for home but her son cannot come until Saturday.",
        "MFFD since Monday.",
        "Medically stable today.",
        "Nothing medical is keeping her here.",
    ],
)
def test_a_decision_stands_beside_the_wait(sentence):
    assert is_decision(sentence, names_a_wait=True)


def test_an_unmistakable_term_counts_only_where_it_is_asserted():
    assert plain_decision("Slept well. MDT: MOFD, son aware.").startswith("MDT: MOFD")
    for note in (
        "Not MFFD.",
        "[ ] Medically ready",
        "SNF when medically ready.",
        "MFFD? No",
        "Aim MFFD Friday",
    ):
        assert plain_decision(note) is None, note
