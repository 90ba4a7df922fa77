"""The ready list, the queues, and people's work as they leave by the API or as a file."""

import io
from datetime import UTC, date, datetime

import jsonschema
import pandas as pd
import pytest
from typer.testing import CliRunner

from hospflow_core import exports
from hospflow_core.access import programs
from hospflow_core.access.accounts import Account, Kind
from hospflow_core.cli import app
from hospflow_core.inpatient.huddle import records
from hospflow_core.workspace.calls import reminder_calls
from hospflow_core.workspace.roles import Permission, Role
from tests.access.rows import audit_lines
from tests.server.conftest import client_of  # noqa: F401

FORMULA = '=HYPERLINK("x")'


@pytest.fixture
def ask(ward, client_of):  # noqa: F811
    (ward.root / "settings.toml").write_text('[site]\ntime_zone = "America/New_York"\n')
    client, names = client_of(ward), iter("abcdefghijklmnop")

    def get(path, role=Role.CASE_MANAGER, units=(), clinics=(), **asked):
        token = programs.issue_token(ward, Account.new(next(names), Kind.TOKEN, [role], units, clinics), "it")
        return client.get(f"/api/v1/{path}", params=asked, headers={"authorization": f"Bearer {token}"})

    get.workspace = ward
    return get


def test_the_lists_are_limited_audited_and_as_documented(ask):
    answer = ask("ready")
    assert [(row["stay_id"], row["days_waiting"]) for row in answer.json()["rows"]] == [
        ("ann", 5),
        ("bob", 3),
        ("cat", 2),
        ("dan", 1),
    ]
    assert {patient for user, _, patient in audit_lines(ask.workspace) if user == "a"} == {
        f"p-{name}" for name in ("ann", "bob", "cat", "dan")
    }
    assert "Smith" not in answer.text and "for discharge" not in answer.text
    therapy = ask("queues", Role.CARE_TEAM, team="Physical therapy")
    assert [row["stay_id"] for row in therapy.json()["rows"]] == ["fay", "gus", "hal", "ida"]
    document = ask("openapi.json").json()
    for path, given in (("ready", answer), ("queues", therapy), ("weekend", ask("weekend"))):
        promised = document["paths"][f"/api/v1/{path}"]["get"]["responses"]["200"]["content"]
        jsonschema.validate(given.json(), promised["application/json"]["schema"] | document)
    assert ask("ready", units=["South"]).json()["rows"] == []
    assert [ask(path, Role.ADMINISTRATOR).status_code for path in ("ready", "queues", "tasks")] == [403] * 3


def test_tasks_leave_once_and_stay_text_in_a_spreadsheet(ask, viewer_of, clock, tmp_path):
    viewer = viewer_of(ask.workspace)
    records.add_task(viewer, "ann", FORMULA, "Nursing", datetime(2026, 3, 6, 14))
    records.call(viewer, "ann", date(2026, 3, 9))
    clock("03-06 09:00")
    first = ask("tasks").json()
    assert [(row["action"], row["due_at"]) for row in first["rows"]] == [
        (FORMULA, "2026-03-06T14:00:00-05:00")
    ]
    assert first["next_since"] == "2026-03-06T13:59:00Z"
    assert ask("tasks", since=first["next_since"]).json()["rows"] == []
    assert ask("calls").json()["rows"][0]["expected_on"] == "2026-03-09"
    records.remove_task(viewer, 1)
    assert [row["state"] for row in ask("tasks", since=first["next_since"]).json()["rows"]] == ["removed"]
    assert [ask("tasks", since=bad).status_code for bad in ("soon", "9999-12-31T23:59:59Z")] == [400, 400]

    records.add_task(viewer, "bob", FORMULA, "Nursing", datetime(2026, 3, 6, 14))
    file = tmp_path / "tasks.csv"
    command = ["export", "tasks", "--output", str(file), "--workspace", str(ask.workspace.root)]
    assert CliRunner().invoke(app, [*command, "--since", "2026-03-06 09:00"]).exit_code == 0
    assert file.read_bytes() == ask("tasks", format="csv").content
    assert pd.read_csv(io.BytesIO(file.read_bytes()))["action"].dropna().tolist() == [f"'{FORMULA}"]


def test_the_hour_that_the_clock_repeats_is_not_missed(ask, viewer_of, clock):
    viewer = viewer_of(ask.workspace)
    clock("11-01 01:05")  # for the second time that night
    records.call(viewer, "ann", date(2026, 11, 2))
    asked_at = datetime(2026, 11, 1, 5, 58, tzinfo=UTC)  # the first 01:58
    assert len(exports.EXPORTS["calls"].changes(viewer, asked_at)) == 1


def test_a_call_outcome_leaves_again_when_it_is_undone(ask, viewer_of, clock):
    def record(call, action, clinic):
        row = {
            "call_id": call,
            "purpose": "reminder",
            "action": action,
            "patient_id": "p-ann",
            "clinic": clinic,
        }
        viewer_of(ask.workspace).record(Permission.SCHEDULE, reminder_calls, **row)

    def outcomes(**asked):
        rows = ask("call-outcomes", Role.SCHEDULER, **asked).json()["rows"]
        return [(row["outcome"], row["undone"]) for row in rows]

    for call in (("0", "Claim", "Eyes"), ("1", "Cancelled", "Eyes"), ("2", "Confirmed", "Skin")):
        record(*call)
    clock("03-06 11:00")
    record("1", "Undo", None)
    assert outcomes() == [("Confirmed", False), ("Cancelled", True)]
    assert outcomes(since="2026-03-06T10:00") == outcomes(clinics=["Eyes"]) == [("Cancelled", True)]
    assert ask("call-outcomes").status_code == 403
