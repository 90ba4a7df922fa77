"""A workspace stays bounded, and its track record stays whole."""

from datetime import datetime, timedelta

import duckdb
import pandas as pd
import pytest

from hospflow_core.access.erasure import erase
from hospflow_core.intake import history
from hospflow_core.learning import versions
from hospflow_core.workspace import archives, manifest, results
from hospflow_core.workspace.results import Result
from hospflow_core.workspace.roles import Permission

CHANCES = Result("task", "chances", Permission.HUDDLE, "patient_id unit chance")
EXTRA = Result("task", "extra", Permission.HUDDLE, "chance")
MODEL = {"folder": "models/task/1", "method": "A model", "tables": []}
FIRST = datetime(2026, 1, 20, 5, 30)


def tables(chance):
    rows = pd.DataFrame({"patient_id": ["P1", "P2"], "unit": "East", "chance": chance})
    return {CHANCES: rows, EXTRA: rows[["chance"]]}


def refresh(change, as_of, chance):
    results.publish(change, "task", as_of, MODEL, tables(chance))
    archives.tidy(change, "task", [CHANCES])


@pytest.fixture
def sixty_days(hospital):
    workspace = hospital()
    with workspace.change() as change:
        for day in range(60):
            refresh(change, FIRST + timedelta(days=day), day)
            refresh(change, FIRST + timedelta(days=day, hours=6), -1)
    return workspace


def test_every_morning_is_kept_and_later_refreshes_are_not(sixty_days):
    state = sixty_days.manifest()
    assert [(one["first"][:10], one["last"][:10]) for one in state["archives"]["task"]] == [
        ("2026-01-20", "2026-01-31"),
        ("2026-02-01", "2026-02-28"),
    ]
    assert len(state["publications"]["task"]) == 20 + 1  # March's mornings, and the last refresh
    expected = [(FIRST + timedelta(days=day), day) for day in range(9, 60) for _ in "12"]
    loaded = results.mornings(sixty_days, CHANCES, 50)
    assert list(zip(loaded["published_as_of"], loaded["chance"], strict=True)) == expected
    sql = f"SELECT published_as_of, chance FROM {results.mornings_sql(sixty_days, CHANCES, 50)} ORDER BY 1"
    assert duckdb.sql(sql).fetchall() == expected


def test_erasure_reaches_archives_and_updates(sixty_days):
    with sixty_days.change() as change:
        results.amend(change, "task", FIRST + timedelta(days=59, hours=9), tables(99))
    erase(sixty_days, "P1", "tester")
    assert results.mornings(sixty_days, CHANCES, 99)["patient_id"].tolist() == ["P2"] * 60
    assert results.latest(sixty_days, CHANCES).values.tolist() == [["P2", "East", 99]]


def test_updates_replace_one_another_and_yield_to_the_next_refresh(hospital):
    workspace = hospital()

    def shown():
        return [results.latest(workspace, one)["chance"][0] for one in (CHANCES, EXTRA)]

    with workspace.change() as change:
        refresh(change, FIRST, 1)
        results.amend(change, "task", FIRST.replace(hour=9), tables(2))
        results.amend(change, "task", FIRST.replace(hour=10), {CHANCES: tables(3)[CHANCES]})
    assert (shown(), results.current(workspace, "task")["as_of"]) == ([3, 2], "2026-01-20T10:30:00")
    assert results.morning(workspace, CHANCES)["chance"].tolist() == [1, 1]
    with workspace.change() as change:
        refresh(change, FIRST + timedelta(days=1), 4)
    assert shown() == [4, 4]


def test_a_refresh_with_nothing_new_adds_nothing(hospital):
    workspace = hospital()
    for _ in range(3):
        with workspace.change() as change:
            refresh(change, FIRST, 1)
    assert len(manifest.named(workspace.manifest())) == 1


def test_old_versions_go_unless_they_serve_or_are_built_on():
    def version(name, day, **more):
        flags = {"needs": {}, "rolled_back": False, "rejected": False}
        return {"id": name, "folder": name, "as_of": f"2026-01-{day:02}"} | flags | more

    state = manifest.empty(False)
    state["models"] = {
        "base": [version(f"b{day}", day, rejected=day > 3) for day in range(1, 11)],
        "top": [version("t", 1, needs={"base": "b1"})],
    }
    versions.drop_old(state)
    assert [one["id"] for one in state["models"]["base"]] == ["b1", "b3", "b5", "b6", "b7", "b8", "b9", "b10"]


def test_old_import_reports_go_and_are_still_counted():
    state = manifest.empty(False)
    for number in range(130):
        history.record(state, {"folder": number, "facts_before": {}}, undoable=7)
    assert (len(state["imports"]), state["imports"][0]["folder"], manifest.import_count(state)) == (
        100,
        30,
        130,
    )
