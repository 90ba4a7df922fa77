from datetime import date, datetime

import numpy as np
import pandas as pd
import pytest

from hospflow_core import pipeline
from hospflow_core.inpatient.leaving.features import TODAY, stay_features
from hospflow_core.inpatient.leaving.life_table import PACE, SIMILAR, life_table
from hospflow_core.inpatient.leaving.model import LeavingModel
from hospflow_core.learning import versions
from hospflow_core.learning.task import numbered


def stays_of(nights, **columns):
    """Eight admissions a day from 2023 on, with dates only."""
    ids = np.arange(len(nights))
    admitted = pd.Timestamp("2023-01-01") + pd.to_timedelta(ids // 8, "D")
    times = {"admitted_at": admitted, "discharged_at": admitted + pd.to_timedelta(nights, "D")}
    return pd.DataFrame({"stay_id": ids, "patient_id": ids} | times | columns).astype("str")


def table_on(facts, day, *procedures):
    asked = pd.DataFrame({"procedure": procedures, "service": None, "admission_type": None, "age": np.nan})
    return life_table(facts, asked, pd.Series(pd.Timestamp(day), asked.index), ())


def test_each_procedure_has_its_own_day_and_a_new_one_takes_after_all(hospital):
    facts = hospital(
        stays=stays_of(np.tile([2, 7], 3000), procedure=np.tile(["hip", "course"], 3000))
    ).facts()
    found = table_on(facts, "2025-01-06", "hip", "course", "new")
    assert found[f"{SIMILAR}@2"].tolist() == pytest.approx([1, 0, 0.5], abs=0.03)
    assert found.at[1, f"{SIMILAR}@7"] > 0.95 > 0.05 > found.at[1, f"{SIMILAR}@6"]


def test_the_table_follows_a_change_of_pace_and_never_foresees_it(hospital):
    chances = np.where(np.arange(6000) < 5000, 0.2, 0.4)  # from 17 September 2024
    stays = stays_of(np.random.default_rng(0).geometric(chances) - 1, procedure="hip")
    facts = hospital(stays=stays).facts()
    before, after = (table_on(facts, day, "hip") for day in ("2024-09-18", "2025-01-06"))
    assert before.at[0, f"{PACE}@1"] == pytest.approx(1, abs=0.08)
    assert after.at[0, f"{PACE}@1"] > 1.2
    pd.testing.assert_frame_equal(before, table_on(facts.at(datetime(2024, 9, 16)), "2024-09-18", "hip"))
    # One week alone is counted by a shorter way.
    asked = pd.DataFrame({"procedure": ["hip"] * 2, "service": None, "admission_type": None, "age": np.nan})
    together = life_table(facts, asked, pd.Series(pd.to_datetime(["2024-09-18", "2025-01-06"])), ())
    pd.testing.assert_frame_equal(together, pd.concat([before, after], ignore_index=True))


def test_the_way_through_the_units_is_read_from_the_moves_known_so_far(hospital):
    path = {
        "2023-01-01": "Intensive care",
        "2023-01-03": "Ward",
        "2023-01-04": "Ward",
        "2023-01-06": "Lounge",
    }
    moves = pd.DataFrame({"stay_id": "0", "moved_at": list(path), "unit": list(path.values())})
    facts = hospital(stays=stays_of([5], unit="Lounge"), moves=moves).facts(datetime(2023, 2, 1))
    cases = numbered(pd.DataFrame({"stay_id": "0", "as_of": pd.to_datetime(["2023-01-01", "2023-01-06"])}))
    found = stay_features(facts, cases).set_index(TODAY)
    assert found["admitted_to"].tolist() == ["Intensive care"] * 2
    assert found["unit"].tolist() == ["Intensive care", "Ward"]
    assert found[["nights_on_unit", "transfers"]].to_numpy().tolist() == [[0, 0], [3, 1]]


def test_a_procedure_that_is_coded_at_discharge_is_held_back_until_it_is_trusted(hospital):
    stays = stays_of(np.tile([1, 9], 600), procedure=np.tile(["short", "long"], 600), service="Surgery")
    stays.loc[stays["discharged_at"] > stays["admitted_at"].max(), ["discharged_at", "procedure"]] = None
    workspace = hospital(stays=stays)
    pipeline.refresh(workspace, ["discharge"], quick=True)
    held_back = versions.in_use(workspace, LeavingModel).held_back
    assert list(held_back) == ["procedure"]
    assert "100% of cases of a stay still open" in held_back["procedure"]
    pipeline.train(workspace, ["discharge"], trust=["procedure"])
    pipeline.refresh(workspace, ["discharge"], quick=True)
    assert not versions.in_use(workspace, LeavingModel).held_back


def test_stays_past_the_days_that_the_trees_learn_keep_their_length(hospital):
    slow = np.arange(4000) % 2 == 1
    nights = np.random.default_rng(0).poisson(np.where(slow, 42, 4))
    workspace = hospital(stays=stays_of(nights, service=np.where(slow, "Rehabilitation", "Surgery")))
    found = pipeline.backtest(workspace, "stay", date(2024, 4, 1), date(2024, 4, 7))
    means = found.groupby(slow[found["stay_id"].astype(int)])["expected_nights"].mean()
    assert means.tolist() == pytest.approx([4, 42], rel=0.12)
