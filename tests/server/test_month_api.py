from datetime import date

import pandas as pd
import pytest

from hospflow_core import pipeline
from hospflow_core.access import programs
from hospflow_core.access.accounts import Account, Kind
from hospflow_core.month import records
from hospflow_core.workspace.roles import Role


def test_the_month_is_served_to_those_who_may_see_totals_for_their_units(hospital, client_of, viewer_of):
    left = pd.date_range("2025-01-01", "2025-06-03").repeat(3)
    nights = pd.to_timedelta([2, 4, 6] * (len(left) // 3), "D")
    stays = pd.DataFrame({"admitted_at": left - nights, "discharged_at": left, "unit": nights.days}).astype(
        "str"
    )
    workspace = hospital(stays=stays.assign(stay_id=stays.index, patient_id=stays.index))
    client, tokens = client_of(workspace), iter("abcdefgh")

    def get(path, role=Role.ADMINISTRATOR, **limits):
        token = programs.issue_token(workspace, Account.new(next(tokens), Kind.TOKEN, [role], **limits), "it")
        return client.get(f"/api/v1/month{path}", headers={"authorization": f"Bearer {token}"})

    assert "hospflow refresh" in get("").text
    pipeline.refresh(workspace, ["month"])
    (may,) = get("?month=2025-05&by=unit", units=["6"]).json()["rows"]
    assert (may["group"], may["cases"], may["value"], may["cost"]) == ("6", 31, 6, None)
    assert may["excess"] == pytest.approx(62) and not may["provisional"]
    assert get("/causes").json()["rows"] == []
    records.set_go_live(viewer_of(workspace), ["6"], date(2025, 4, 1))
    assert get("/pilot").json()["rows"][0]["verdict"] == "No clear change"
    refused = get("", Role.SCHEDULER), get("/pilot", units=["6"]), get("?month=May")
    assert [answer.status_code for answer in refused] == [403, 403, 400]
