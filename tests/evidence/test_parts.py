from datetime import datetime

import numpy as np
import pandas as pd
import pytest

from hospflow_core.evidence import comparison, drift, groups
from hospflow_core.evidence.evaluation import BASELINE, IN_USE, Evaluation
from hospflow_core.evidence.offers import later_slots
from hospflow_core.inpatient.huddle.task import LEAVING_TODAY
from hospflow_core.learning.task import Run
from hospflow_core.scheduling.desk.records import slot_offers
from hospflow_core.workspace import work


def evaluation(outcome, model, rule=0.5):
    rows = pd.DataFrame({"outcome": outcome, "Model": model, "Rule": rule}, dtype=float)
    return Evaluation(LEAVING_TODAY, rows.assign(group=rows.index), {"Rule": BASELINE, "Model": IN_USE})


def test_the_verdict_flags_as_many_as_left_and_shares_ties_fairly():
    left = [1, 1, 1, 0, 0, 1, 1] + [0] * 18
    assert comparison.verdict(evaluation(left, np.linspace(0.9, 0.1, 25))) == (
        "Of 10 patients flagged, 6 left that day; “Rule” gets 2, and a random pick 2."
    )


def test_small_groups_are_hidden():
    random = np.random.default_rng(0)
    chances = random.random(1000)
    languages = pd.DataFrame({"language": ["English"] * 900 + ["Spanish"] * 70 + ["Tagalog"] * 30})
    found = groups.by_group(evaluation(random.random(1000) < chances, chances), languages)
    assert found[["group", "cases"]].to_numpy().tolist() == [["English", 900], ["Spanish", 70]]


def test_a_change_of_units_is_drift_and_the_seasons_are_not():
    random = np.random.default_rng(0)

    def period(creatinine, cold):
        return pd.DataFrame(
            {
                "creatinine": random.lognormal(0, 0.3, 500) * creatinine,
                "payer": random.choice(["public", "private"], 500),
                "weather_temperature": random.normal(cold, 3, 500),
            }
        )

    found = drift.feature_drift(period(1, 0), period(88.4, 25), (500, 500))
    assert dict(zip(found["feature"], found["drifted"], strict=True)) == {"creatinine": True, "payer": False}


@pytest.mark.parametrize("extra_days", [0, 4])
def test_a_group_that_is_offered_later_slots_is_pointed_out(hospital, extra_days):
    ids, random = [str(number) for number in range(300)], np.random.default_rng(0)
    races = np.resize(["A", "A", "B"], 300)
    visits = {"appointment_id": ids, "patient_id": ids, "starts_at": "2026-01-05", "status": "attended"}
    workspace = hospital(patients={"patient_id": ids, "race": races}, appointments=visits)
    offers = pd.DataFrame({"patient_id": ids, "author": "pat", "recorded_at": datetime(2026, 1, 5)}).assign(
        days_to_earliest=3, days_to_recommended=3 + random.poisson(2, 300) + extra_days * (races == "B")
    )
    offers.to_sql(slot_offers.name, work.engine(workspace), if_exists="append", index=False)
    found = later_slots(Run(workspace, workspace.facts()))
    assert found["group"].tolist() == ["A", "B"]
    assert found["gap"].tolist() == ["", "Offered later slots than others." if extra_days else ""]
