from datetime import datetime

import jsonschema
import pandas as pd
import pytest

from hospflow_core.access import accounts, programs
from hospflow_core.access.accounts import Account, Kind
from hospflow_core.inpatient.huddle import records
from hospflow_core.tasks import TASKS
from hospflow_core.workspace import results
from hospflow_core.workspace.roles import Role
from tests.access.rows import audit_lines


@pytest.fixture(scope="module")
def client(predicted, client_of):
    return client_of(predicted)


def stored(workspace, task, name):
    return pd.read_parquet(workspace.root / results.current(workspace, task)["folder"] / f"{name}.parquet")


@pytest.fixture(scope="module")
def document(client, bearer):
    assert client.get("/api/v1/openapi.json").status_code == 401
    return client.get("/api/v1/openapi.json", headers=bearer()).json()


def conforms(document, path, method, answer):
    promised = document["paths"][path][method]["responses"]["200" if answer.is_success else "4XX"]
    jsonschema.validate(answer.json(), promised["content"]["application/json"]["schema"] | document)


@pytest.mark.parametrize("task", TASKS)
def test_each_task_needs_a_token_and_answers_as_its_document_says(client, bearer, document, task):
    path = f"/api/v1/{task}"
    for headers in ({}, {"authorization": "Bearer hospflow_made-up"}, {"authorization": "Basic cGF0"}):
        refused = client.get(path, headers=headers)
        assert (refused.status_code, refused.headers["www-authenticate"]) == (401, "Bearer")
    answer = client.get(path, headers=bearer())
    assert answer.json()["rows"] and answer.json()["made_up"]
    assert not {"name", "record_number", "phone", "text"} & answer.json()["rows"][0].keys()
    for one in (refused, answer):
        conforms(document, path, "get", one)


def test_the_chances_are_the_published_ones_and_each_patient_is_audited(client, bearer, predicted):
    patients = stored(predicted, "discharge", "patients")
    rows = client.get("/api/v1/discharge", headers=bearer(Role.CASE_MANAGER, name="board")).json()["rows"]
    assert {row["stay_id"]: row["p_discharge"] for row in rows} == dict(
        patients[["stay_id", "p_discharge"]].to_numpy()
    )
    logged = {
        patient for user, action, patient in audit_lines(predicted) if (user, action) == ("board", "api")
    }
    assert logged == set(patients["patient_id"])


def test_todays_discharges_add_up_to_the_patients_chances(client, bearer, document):
    patients = pd.DataFrame(client.get("/api/v1/discharge", headers=bearer()).json()["rows"])
    answer = client.get("/api/v1/discharge/today", headers=bearer(Role.ADMINISTRATOR))
    conforms(document, "/api/v1/discharge/today", "get", answer)
    expected = {row["unit"]: row["expected"] for row in answer.json()["rows"] if row["expected"]}
    by_unit = patients.groupby("unit")["p_today"].sum()
    assert expected == pytest.approx(by_unit[by_unit > 0].to_dict() | {"all": by_unit.sum()})
    assert client.get("/api/v1/discharge/today", headers=bearer(Role.SCHEDULER)).status_code == 403


def test_barrier_keys_are_those_open_after_the_teams_corrections(published, client_of, viewer_of):
    workspace = published("discharge")
    raised = stored(workspace, "discharge", "findings").query("raised")
    expected = raised.groupby("stay_id")["barrier"].agg(set).to_dict()
    wrong = raised.iloc[0]
    stay, viewer = wrong["stay_id"], viewer_of(workspace)
    added = min(set(stored(workspace, "discharge", "catalogue")["barrier"]) - expected[stay])
    records.mark(viewer, stay, wrong["barrier"], records.Mark.WRONG, wrong["known_at"])
    records.mark(viewer, stay, added, records.Mark.ADDED)
    records.mark(viewer, stay, "Keys are with a neighbour", records.Mark.ADDED)
    expected[stay] ^= {wrong["barrier"], added}

    token = programs.issue_token(workspace, Account.new("board", Kind.TOKEN, [Role.CASE_MANAGER]), "it")
    answer = client_of(workspace).get("/api/v1/discharge", headers={"authorization": f"Bearer {token}"})
    keys = {row["stay_id"]: set(row["barrier_keys"]) for row in answer.json()["rows"] if row["barrier_keys"]}
    assert keys == expected


def test_a_token_reaches_only_its_roles_tasks_and_its_units(client, bearer, predicted):
    allowed = {
        Role.CASE_MANAGER: {"discharge", "stay", "placement", "readmission", "census", "case-mix"},
        Role.SCHEDULER: {"no-show"},
        Role.ADMINISTRATOR: {"census", "case-mix"},
        Role.ANALYST: {"census", "case-mix"},
    }
    for role, tasks in allowed.items():
        headers = bearer(role)
        statuses = {
            task: client.get(f"/api/v1/{task}?limit=1", headers=headers).status_code for task in TASKS
        }
        assert statuses == {task: 200 if task in tasks else 403 for task in TASKS}
    assert client.post("/api/v1/slots", json={}, headers=bearer(Role.CASE_MANAGER)).status_code == 403

    patients = stored(predicted, "discharge", "patients")
    unit = patients["unit"].iloc[0]
    headers, elsewhere = bearer(Role.CASE_MANAGER, units=[unit]), patients[patients["unit"] != unit].iloc[0]
    for task in ("discharge", "stay", "readmission"):
        assert {row["unit"] for row in client.get(f"/api/v1/{task}", headers=headers).json()["rows"]} == {
            unit
        }
    asked = client.post("/api/v1/discharge", json={"patient_id": elsewhere["patient_id"]}, headers=headers)
    assert asked.json()["rows"] == []


def test_a_revoked_token_stops_at_once(client, bearer, predicted):
    headers = bearer(name="old-feed")
    assert client.get("/api/v1/census", headers=headers).status_code == 200
    accounts.change(predicted, "old-feed", "it", "revoked", disabled=True)
    assert client.get("/api/v1/census", headers=headers).status_code == 401


def test_one_patient_pages_and_the_hospitals_offset(client, bearer, predicted, monkeypatch):
    monkeypatch.setenv("HOSPFLOW_SITE_TIME_ZONE", "America/Chicago")
    visits, headers = stored(predicted, "no-show", "visits"), bearer()
    page = client.get("/api/v1/no-show?limit=2&offset=3", headers=headers).json()
    assert page["total"] == len(visits)
    assert [row["appointment_id"] for row in page["rows"]] == visits["appointment_id"][3:5].tolist()
    assert page["rows"][0]["starts_at"] == f"{visits['starts_at'].iloc[3].isoformat()}-06:00"
    patient = visits["patient_id"].iloc[0]
    found = client.post("/api/v1/no-show", json={"patient_id": patient}, headers=headers).json()
    assert found["total"] == (visits["patient_id"] == patient).sum()


def test_slots_are_ranked_within_what_was_asked(client, bearer, document, predicted):
    slots = stored(predicted, "no-show", "slots")
    asked = {"patient_id": "new", "clinic": slots["clinic"].iloc[0], "weekdays": [1], "hours": [12, 24]}
    answer = client.post("/api/v1/slots", json=asked, headers=bearer(Role.SCHEDULER))
    conforms(document, "/api/v1/slots", "post", answer)
    choices = answer.json()["choices"]
    assert sum(choice["recommended"] for choice in choices) == 1
    for choice in choices:
        starts_at = datetime.fromisoformat(choice["starts_at"])
        assert (starts_at.weekday(), starts_at.hour >= 12, choice["clinic"]) == (1, True, asked["clinic"])
        assert choice["slot_id"] in set(slots["slot_id"])
    assert (
        client.post("/api/v1/slots", json={"clinic": "None such"}, headers=bearer()).json()["choices"] == []
    )


@pytest.mark.parametrize(
    ("call", "body", "status", "words"),
    [
        ("POST discharge", b"{not json", 400, "Invalid JSON"),
        ("POST discharge", b"\xff\xfe", 400, "Invalid JSON"),
        ("POST discharge", b"[" * 100_000, 400, "Invalid JSON"),
        ("POST discharge", b"[]", 400, "body: Input should be"),
        ("POST discharge", b'{"patient": "p1"}', 400, "patient: Extra"),
        ("POST discharge", b'{"patient_id": "a\\u0000"}', 400, "patient_id"),
        ("POST discharge", b'{"\\ud800": 1}', 400, "Invalid JSON"),
        ("POST discharge", b"", 400, "body"),
        ("GET discharge?uint=West", b"", 400, "uint: Extra"),
        ("POST census", b'{"patient_id": "p1"}', 400, "have none"),
        ("POST slots", b'{"due_by": "9999-12-31"}', 400, "due_by"),
        ("POST slots", b'{"hours": [NaN, 24]}', 400, "hours"),
        ("POST slots", b" " * 1_000_001, 413, "larger"),
        ("GET discharge?patient_id=p1", b"", 400, "POST body"),
        ("GET discharge?limit=-1", b"", 400, "limit"),
        ("GET slots", b"", 405, "Not Allowed"),
        ("GET mortality", b"", 404, "Not Found"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_malformed_request_gets_a_clear_refusal(client, bearer, call, body, status, words):
    method, path = call.split()
    answer = client.request(method, f"/api/v1/{path}", content=body, headers=bearer())
    assert answer.status_code == status and words in answer.json()["error"]


def test_a_stranger_is_refused_before_the_body_is_read(client):
    assert client.post("/api/v1/discharge", content=b"{not json").status_code == 401


def test_a_body_is_json_whatever_curl_calls_it(client, bearer, predicted):
    stay = stored(predicted, "discharge", "patients").iloc[0]
    headers = bearer() | {"content-type": "application/x-www-form-urlencoded"}
    answer = client.post(
        "/api/v1/discharge", content=f'{{"patient_id": "{stay["patient_id"]}"}}', headers=headers
    )
    assert [row["stay_id"] for row in answer.json()["rows"]] == [stay["stay_id"]]


def test_the_document_names_every_route_and_its_token(document):
    operations = [operation for path in document["paths"].values() for operation in path.values()]
    tasks = [task.replace("-", "_") for task in TASKS]
    named = {one["operationId"] for one in operations}
    assert len(named) == len(operations)
    assert named >= {
        "rank_slots",
        *(f"{verb}_{task}" for verb in ("list", "find") for task in tasks),
    }
    assert all(one["security"] == [{"token": []}] and "422" not in one["responses"] for one in operations)
    asked = document["paths"]["/api/v1/discharge"]["get"]["parameters"]
    assert {one["name"] for one in asked} == {"unit", "clinic", "limit", "offset"}
