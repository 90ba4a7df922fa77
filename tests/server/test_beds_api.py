import pandas as pd
import pytest

from hospflow_core.workspace.roles import Role

PATHS = [f"/api/v1/beds/{name}" for name in ("now", "hours", "waiting", "track-record")]


@pytest.fixture(scope="module")
def client(predicted, client_of):
    return client_of(predicted)


@pytest.mark.parametrize("path", PATHS)
def test_each_needs_a_role_that_sees_totals(client, bearer, path):
    assert client.get(path).status_code == 401
    assert client.get(path, headers=bearer(Role.SCHEDULER)).status_code == 403
    answer = client.get(path, headers=bearer(Role.ADMINISTRATOR))
    assert answer.json()["made_up"] and "patient_id" not in answer.text and "stay_id" not in answer.text


def test_the_position_is_the_exports_and_a_unit_sees_no_other(client, bearer, exports):
    def rows(path, headers, **asked):
        return pd.DataFrame(client.get(path, params=asked, headers=headers).json()["rows"])

    in_bed = pd.read_csv(exports / "stays.csv").query("discharged_at.isna()")["unit"].value_counts()
    now = rows(PATHS[0], bearer(Role.ADMINISTRATOR), scope="unit").set_index("unit")
    assert now["occupied"].to_dict() == in_bed.to_dict()
    assert (now["free"] == now["staffed"] - now["blocked"] - now["occupied"]).all()
    hours = rows(PATHS[1], bearer(Role.BED_MANAGER, units=[now.index[0]]))
    assert hours["unit"].value_counts().to_dict() == {now.index[0]: 36}
    assert hours.query("scope == 'hospital'")["free"].isna().all()
    assert client.get(PATHS[0], params={"ward": "x"}, headers=bearer()).status_code == 400
