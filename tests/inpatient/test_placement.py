from datetime import datetime

import numpy as np
import pandas as pd
import pytest

from hospflow_core import pipeline
from hospflow_core.inpatient.placement.model import PlacementModel
from hospflow_core.inpatient.placement.published import PLACEMENT_NEEDS
from hospflow_core.learning import versions
from hospflow_core.notebook import Hospital
from hospflow_core.workspace import results

# By service: the chances of a facility, home care, home and death
TRUTH = {"Hips": [0.48, 0.16, 0.16, 0.2], "Hearts": [0.05, 0.45, 0.5, 0], "Births": [0, 0.05, 0.95, 0]}


def stays(count):
    random = np.random.default_rng(0)
    admitted = pd.date_range("2025-01-01 03:00", periods=count, freq="4h")
    services = random.choice(list(TRUTH), count)
    ended = [
        random.choice(["facility", "home_care", "home", "died"], p=TRUTH[service]) for service in services
    ]
    rows = pd.DataFrame(
        {
            "stay_id": np.arange(count),
            "patient_id": np.arange(count),
            "admitted_at": admitted,
            "discharged_at": admitted + pd.to_timedelta(random.integers(1, 6, count), "D"),
            "service": services,
            "disposition": ended,
        }
    )
    return rows.astype(str)


def test_it_recovers_known_chances_and_holds_back_a_column_that_gives_them_away(hospital):
    rows = stays(2400)
    rows["extra_sent_to"] = rows["disposition"].map({"facility": "Elm Lodge", "home_care": "Nurses Inc"})
    workspace = hospital(stays=rows)
    pipeline.refresh(workspace, ["placement"], datetime(2026, 1, 20), quick=True)
    assert "extra_sent_to" in versions.in_use(workspace, PlacementModel).held_back
    needs = results.latest(workspace, PLACEMENT_NEEDS).merge(rows)
    later = rows[-300:].reset_index(drop=True)
    found = (
        Hospital(workspace.root)
        .predict("placement", later)
        .groupby(later["service"])[["p_facility", "p_home_care"]]
        .mean()
    )
    for service, among_the_living in {
        "Hips": [0.6, 0.2],
        "Hearts": [0.05, 0.45],
        "Births": [0, 0.05],
    }.items():
        assert found.loc[service].tolist() == pytest.approx(among_the_living, abs=0.08)
    hips, births = (needs[needs["service"] == service] for service in ("Hips", "Births"))
    assert set(hips["need"]) == {"facility"} and births["need"].isna().all()
    assert {reasons[0] for reasons in hips["reasons"]} == {"Hips service"}


def test_a_site_with_no_placements_to_learn_from_has_no_failure(hospital):
    workspace = hospital(stays=stays(2400)[::60].assign(disposition="home"))
    outcomes = pipeline.refresh(workspace, quick=True)
    assert "No stay is known to have ended in a facility" in outcomes["placement"]
    assert not results.failures(workspace) and results.latest(workspace, PLACEMENT_NEEDS) is None
    assert not pipeline.update(workspace)
