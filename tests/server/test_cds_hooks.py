import base64
import json
import time
import uuid
from datetime import date

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from joserfc import jwt
from joserfc.jwk import ECKey, OctKey

from dashboard.server.cds_hooks.requests import PatientView, Period
from hospflow_core.access import accounts, programs
from hospflow_core.access.accounts import Account, Kind
from hospflow_core.access.network import Address
from hospflow_core.access.settings import Access
from hospflow_core.errors import HospFlowError
from hospflow_core.inpatient.huddle.board import Board
from hospflow_core.scheduling.desk.slots import SlotRequest, rank_slots
from hospflow_core.workspace.roles import Role
from tests.access.rows import audit_lines
from tests.server.provider import running
from tests.server.test_api import stored

ISSUER, BASE = "https://record.invalid", "http://127.0.0.1:8501/cds-services"
KEY = ECKey.generate_key("P-384", {"kid": "one"})


def trust(workspace, name, issuer, keys=None, roles=(Role.CASE_MANAGER, Role.SCHEDULER)):
    keys = keys or json.dumps({"keys": [KEY.as_dict(private=False)]})
    programs.trust_client(workspace, Account.new(name, Kind.CDS_CLIENT, roles), issuer, keys, "it")


def signed(url=BASE, key=KEY, header=None, **claims):
    now = int(time.time())
    claims = {"iss": ISSUER, "aud": url, "iat": now, "exp": now + 300, "jti": str(uuid.uuid4())} | claims
    header = {"alg": "ES384", "kid": "one"} | (header or {})
    token = jwt.encode(
        {name: value for name, value in header.items() if value}, claims, key, algorithms=[header["alg"]]
    )
    return {"authorization": f"Bearer {token}"}


@pytest.fixture(scope="module")
def client(predicted, client_of):
    trust(predicted, "record", ISSUER)
    return client_of(predicted)


def call(client, hook, patient, headers=None, prefetch=None, **context):
    context = {"userId": "Practitioner/7", "patientId": patient} | context
    body = {"hook": hook, "hookInstance": str(uuid.uuid4()), "context": context, "prefetch": prefetch or {}}
    return client.post(f"{BASE}/{hook}", json=body, headers=headers or signed(f"{BASE}/{hook}"))


def cards_of(answer):
    cards = answer.json()["cards"]
    for card in cards:
        assert 0 < len(card["summary"]) < 140 and card["indicator"] == "info" and card["source"]["label"]
    return [(card["summary"], card["detail"].replace("\\", "").replace("\u2060", "")) for card in cards]


def test_discovery_lists_both_hooks_to_a_signed_request_once(client):
    headers = signed(aud=[BASE])
    services = client.get(BASE, headers=headers).json()["services"]
    assert [(one["hook"], one["id"]) for one in services] == [
        ("patient-view",) * 2,
        ("appointment-book",) * 2,
    ]
    assert all(service["description"] for service in services)
    assert "used before" in client.get(BASE, headers=headers).json()["error"]


def _unsigned():
    claims = signed()["authorization"].split(".")[1]
    header = base64.urlsafe_b64encode(b'{"alg":"none","kid":"one","typ":"JWT"}').decode().rstrip("=")
    return {"authorization": f"Bearer {header}.{claims}."}


REFUSED = {
    "no token": dict,
    "not a JWT": lambda: {"authorization": "Bearer a.b.c"},
    "unsigned": _unsigned,
    "shared secret": lambda: signed(key=OctKey.generate_key(), header={"alg": "HS256"}),
    "another key": lambda: signed(key=ECKey.generate_key("P-384")),
    "no kid": lambda: signed(header={"kid": None}),
    "another issuer": lambda: signed(iss="https://other.invalid"),
    "another endpoint": lambda: signed(f"{BASE}/patient-view"),
    "expired": lambda: signed(exp=int(time.time()) - 120),
    "everlasting": lambda: signed(exp=int(time.time()) + 86_400),
    "from the future": lambda: signed(iat=int(time.time()) + 200),
    "no jti": lambda: signed(jti=None),
}


@pytest.mark.parametrize("case", REFUSED)
def test_a_client_that_does_not_prove_itself_gets_401(client, case):
    assert client.get(BASE, headers=REFUSED[case]()).status_code == 401


_JSON = st.sampled_from(
    [None, 1, 1e999, "", "\ud800", "\0", "ES384", "one", ISSUER, [], [[]], ["b64"], {}, {"a": 1}]
)


@given(st.dictionaries(st.sampled_from(["alg", "kid", "typ", "crit", "b64", "jwk"]), _JSON) | _JSON, _JSON)
def test_no_made_up_header_gets_past_a_401(client, header, claims):
    header = {"alg": "ES384", "kid": "one"} | header if isinstance(header, dict) else header
    for payload in ({"iss": ISSUER}, {"iss": claims}, claims):
        parts = (
            base64.urlsafe_b64encode(json.dumps(part).encode()).rstrip(b"=")
            for part in (header, payload, "x")
        )
        assert client.get(BASE, headers={"authorization": b"Bearer " + b".".join(parts)}).status_code == 401


def test_keys_can_come_from_the_clients_address_and_trust_can_be_revoked(client, predicted):
    with running() as provider:
        trust(predicted, "second", provider.issuer, f"{provider.issuer}/keys")
        own = {
            "key": provider.key,
            "header": {"alg": "RS384", "kid": provider.key.kid},
            "iss": provider.issuer,
        }
        assert client.get(BASE, headers=signed(**own)).status_code == 200
        accounts.change(predicted, "second", "it", "revoked", disabled=True)
        assert client.get(BASE, headers=signed(**own)).status_code == 401
    with pytest.raises(HospFlowError, match="private key"):
        trust(predicted, "third", "third", json.dumps({"keys": [KEY.as_dict(private=True)]}))


def test_patient_view_gives_the_chance_the_barriers_and_the_readmission_risk(client, predicted, viewer_of):
    patients = Board(viewer_of(predicted)).patients
    shown = (
        patients["barriers"].map(bool)
        & ~patients["comfort_care"]
        & patients["p_discharge"].between(0.01, 0.99)
    )
    patient = patients[shown].iloc[0]
    risk = stored(predicted, "readmission", "risks").set_index("stay_id").loc[patient["stay_id"]]
    (leaving, barriers), (returning, _) = cards_of(call(client, "patient-view", patient["patient_id"]))
    assert leaving.startswith(f"{patient['p_discharge']:.0%} chance of leaving on Tue 10 Feb")
    assert all(words in barriers for words in (*patient["barriers"], patient["name"]))
    assert returning == f"Readmission risk is {risk['band']}: {risk['p_readmit']:.0%}"
    assert audit_lines(predicted)[-1] == ("record", "api", patient["patient_id"])
    assert call(client, "patient-view", "nobody").json() == {"cards": []}


def test_a_role_without_the_wards_gets_no_card(client, bearer):
    assert call(client, "patient-view", "p1", bearer(Role.SCHEDULER)).status_code == 403
    assert (
        call(client, "appointment-book", "p1", bearer(Role.CASE_MANAGER), appointments=[]).status_code == 403
    )


@pytest.mark.parametrize(
    ("user", "is_staff"),
    [
        ("PractitionerRole/4", True),
        ("https://record.invalid/Outpatient/fhir/Practitioner/4", True),
        ("Patient/4", False),
        ("RelatedPerson/4", False),
        ("https://record.invalid/fhir/Patient/4/_history/2", False),
    ],
)
def test_patients_and_their_proxies_get_no_staff_cards(client, predicted, user, is_staff):
    patient = stored(predicted, "discharge", "patients").query("not comfort_care")["patient_id"].iloc[0]
    clinic = stored(predicted, "no-show", "slots")["clinic"].iloc[0]
    visit = {"resourceType": "Appointment", "serviceType": [{"text": clinic}]}
    viewing = call(client, "patient-view", patient, userId=user)
    booking = call(client, "appointment-book", patient, userId=user, appointments=[visit])
    assert (len(cards_of(viewing)), len(cards_of(booking))) == ((2, 1) if is_staff else (0, 0))
    assert audit_lines(predicted)[-1] == (
        ("record", "api", patient) if is_staff else ("record", "refused", None)
    )


@pytest.mark.parametrize(
    ("first", "chosen"),
    [
        ({"use": "old"}, "second"),
        ({"period": {"end": "2026-01"}}, "second"),
        ({"period": {"end": "2026-02-09T23:00:00-06:00"}}, "second"),
        ({"period": {"start": "2027"}}, "second"),
        ({"value": " "}, "second"),
        ({"use": "usual", "period": {"start": "1890", "end": "9999-12-31"}}, "first"),
        ({"period": {"end": "2026-02"}}, "first"),
    ],
    ids=str,
)
def test_an_identifier_that_no_longer_holds_is_skipped(first, chosen):
    identifiers = [{"system": "ours", "value": "first"} | first, {"system": "ours", "value": "second"}]
    body = {
        "hook": "patient-view",
        "hookInstance": "1",
        "context": {"userId": "Practitioner/7", "patientId": "e-9"},
        "prefetch": {"patient": {"id": "e-9", "identifier": identifiers}},
    }
    assert PatientView.model_validate(body).patient_id("ours", date(2026, 2, 10)) == chosen


@pytest.mark.parametrize(
    ("written", "first", "last"),
    [
        ("2026", "2026-01-01", "2026-12-31"),
        ("2028-02", "2028-02-01", "2028-02-29"),
        ("2026-03-20", "2026-03-20", "2026-03-20"),
        ("2026-03-20T23:30:00-06:00", "2026-03-20", "2026-03-20"),
    ],
)
def test_a_partial_date_covers_its_whole_year_or_month(written, first, last):
    period = Period.model_validate({"start": written, "end": written})
    assert (str(period.start), str(period.end)) == (first, last)


def test_only_a_listed_origin_may_call_from_a_browser_and_only_the_hooks(
    predicted, client, client_of, monkeypatch
):
    listed, asking = "https://record.invalid", {"access-control-request-method": "POST"}
    asking["access-control-request-headers"] = "authorization,content-type"
    assert client.options(f"{BASE}/patient-view", headers={"origin": listed} | asking).status_code == 403

    monkeypatch.setenv("HOSPFLOW_ACCESS_CDS_ORIGINS", "https://Record.invalid/, http://localhost:3000")
    client = client_of(predicted)
    preflight = client.options(f"{BASE}/patient-view", headers={"origin": listed} | asking)
    answer = call(client, "patient-view", "nobody", signed(f"{BASE}/patient-view") | {"origin": listed})
    unsigned = client.get(BASE, headers={"origin": listed})
    for one, status in ((preflight, 200), (answer, 200), (unsigned, 401)):
        assert (one.status_code, one.headers["access-control-allow-origin"]) == (status, listed)
        assert "access-control-allow-credentials" not in one.headers
    assert client.get(BASE, headers=signed() | {"origin": "https://other.invalid"}).status_code == 403
    for path in ("/api/v1/census", "/cds-services-x", "/sign-in", "/huddle"):
        assert client.get(path, headers={"origin": listed}).status_code == 403


@pytest.mark.parametrize(
    "origin", ["*", "null", "https://*.invalid", "http://a.invalid", "https://a.invalid/x"]
)
def test_an_origin_must_be_one_https_site(origin, tmp_path):
    with pytest.raises(HospFlowError, match="cds_origins"):
        _ = Address(Access(cds_origins=(origin,)), 8501, tmp_path).cds_origins


def test_a_site_can_match_patients_by_an_identifier(predicted, client, client_of, monkeypatch):
    monkeypatch.setenv("HOSPFLOW_ACCESS_PATIENT_ID_SYSTEM", "urn:oid:1.2.3")
    client, patient = (
        client_of(predicted),
        stored(predicted, "discharge", "patients").query("not comfort_care").iloc[0],
    )
    assert client.get(BASE, headers=signed()).json()["services"][0]["prefetch"] == {
        "patient": "Patient/{{context.patientId}}"
    }
    resource = {
        "id": "e-9",
        "identifier": [
            {"system": "other", "value": "1"},
            {"system": "urn:oid:1.2.3", "value": patient["patient_id"]},
        ],
    }
    assert len(cards_of(call(client, "patient-view", "e-9", prefetch={"patient": resource}))) == 2
    assert call(client, "patient-view", patient["patient_id"], prefetch={"patient": None}).status_code == 412


def test_appointment_book_gives_the_risk_and_better_times_but_none_past_the_due_date(
    client, predicted, viewer_of
):
    clinic = stored(predicted, "no-show", "slots")["clinic"].iloc[0]
    slots = rank_slots(viewer_of(predicted), SlotRequest("new", clinic)).slots
    worst = slots.loc[slots["p_miss"].idxmax()]

    def book(start, **more):
        appointment = {
            "resourceType": "Appointment",
            "status": "proposed",
            "serviceType": [{"text": clinic.upper()}],
        }
        appointment |= {"start": start.to_pydatetime().astimezone().isoformat()} if start else {}
        bundle = {"resourceType": "Bundle", "entry": [{"resource": appointment | more}]}
        return cards_of(call(client, "appointment-book", "new", appointments=bundle))

    provider = [{"actor": {"reference": "Practitioner/1", "display": worst["provider"]}}]
    [(summary, detail)] = book(
        worst["starts_at"], participant=provider, slot=[{"reference": f"Slot/{worst['slot_id']}"}]
    )
    assert summary.startswith(f"{worst['p_miss']:.0%} chance") and "Lower risk" in detail
    assert "Lower risk" not in book(worst["starts_at"], requestedPeriod=[{"end": "2026-02-01"}])[0][1]
    assert "Lower risk" in book(worst["starts_at"], requestedPeriod=[{"start": "2026", "end": "2026"}])[0][1]
    assert "nearest open time" in book(worst["starts_at"] + pd.Timedelta(minutes=1))[0][1]
    assert book(None)[0][1].count("chance of a miss") == 3
    assert book(worst["starts_at"], serviceType=[{"text": "Another clinic"}]) == []


@pytest.mark.parametrize(
    "context",
    [
        {},
        {"appointments": "soon"},
        {"appointments": [{"resourceType": "Appointment", "start": "2026-02-12T09:00:00"}]},
        {"appointments": [{"resourceType": "Appointment"}] * 21},
        {"appointments": [{"resourceType": "Appointment", "requestedPeriod": [{"end": "2026-13"}]}]},
        {"appointments": [], "patientId": 7},
    ],
)
def test_a_malformed_call_names_what_is_wrong(client, context):
    answer = call(client, "appointment-book", "p1", **context)
    assert answer.status_code == 400 and answer.json()["error"].startswith("context.")
