"""What a site's own examples and clicks teach the classifier."""

from datetime import datetime

import pytest

from hospflow_core.inpatient.barriers import teaching
from hospflow_core.inpatient.barriers.language.features import passages
from hospflow_core.inpatient.huddle.records import MARKS, Mark
from hospflow_core.workspace import work

WRITTEN, MARKED = datetime(2026, 3, 2, 9), datetime(2026, 3, 2, 15)
SITE = """
examples."Lilac form is not signed" = "+lilac"
examples."Still need the lilac form" = "+lilac"
examples."Lilac form signed" = "-lilac"
barriers.lilac = { name = "Lilac form", category = "transition", team = "Clerk", milestone = "Lilac form signed" }
"""
# A note, how many patients have it, and the marks that the first of them got.
NOTES = [
    ("Slept well. Needs transport to radiotherapy.", 3, [("ride", Mark.WRONG)] * 3),
    ("Waiting for a nursing home bed.", 1, [("placement", Mark.WRONG)]),
    ("Insurer has not answered on the auth.", 12, [("payer_approval", Mark.WRONG)] * 3),
    ("Eating well. For the Zebulon run.", 3, [("ride", Mark.ADDED)] * 3),
]


@pytest.fixture(scope="module")
def workspace(hospital):
    stays = {f"{kind}-{one}": text for kind, (text, count, _) in enumerate(NOTES) for one in range(count)}
    workspace = hospital(
        stays=[{"stay_id": stay, "patient_id": stay, "admitted_at": "2026-03-01 08:00"} for stay in stays],
        notes=[
            {"note_id": key, "stay_id": key, "written_at": WRITTEN, "text": text}
            for key, text in stays.items()
        ],
    )
    (workspace.root / "barriers.toml").write_text(SITE)
    same = {
        "author": "pat",
        "recorded_at": MARKED,
        "evidence_known_at": WRITTEN,
        "unit": "A",
        "patient_id": "p",
    }
    marks = [
        same | {"stay_id": f"{kind}-{one}", "barrier": barrier, "mark": mark}
        for kind, (_, _, own) in enumerate(NOTES)
        for one, (barrier, mark) in enumerate(own)
    ]
    with work.engine(workspace).begin() as connection:
        connection.execute(MARKS.insert(), marks)
    return workspace


def says(workspace, text, moment=datetime(2026, 3, 3)):
    readings = teaching.trained(workspace, workspace.facts(moment)).read(passages(text))
    return " ".join(one.state + one.barrier for own in readings for one in own if one.state)


@pytest.mark.parametrize(
    ("text", "before", "after"),
    [
        ("Needs transport to radiotherapy.", "+ride", ""),
        ("For the Zebulon run.", "", "+ride"),
        ("Needs transport home.", "+ride", "+ride"),
        ("Waiting for a nursing home bed.", "+placement", "+placement"),  # one click
        ("Insurer has not answered on the auth.", "+payer_approval", "+payer_approval"),  # most let it stand
    ],
)
def test_clicks_that_agree_are_learned_but_not_by_a_replay_of_an_earlier_day(workspace, text, before, after):
    assert (says(workspace, text, datetime(2026, 2, 1)), says(workspace, text)) == (before, after)


def test_a_sites_own_barrier_is_learned_from_three_examples(workspace):
    assert [says(workspace, text) for text in ("Awaiting the lilac form.", "Lilac form completed.")] == [
        "+lilac",
        "-lilac",
    ]
