"""A hospital that runs like clockwork, so that every right answer can be worked out by hand.

Each day at 14:00 four emergencies come to Acute, move to Ward after one night and leave after three.
Each day at 08:00 two planned patients come to Surgery for two nights; one was booked 20 days before and
one 3 days before. So every midnight has 4 in Acute, 8 in Ward and 4 in Surgery.
"""

import numpy as np
import pandas as pd
import pytest

from hospflow_core import pipeline
from hospflow_core.workspace import Workspace

TODAY = pd.Timestamp("2026-03-10")


def _tables(days=130, now="05:30"):
    """As exported at `now`."""
    exported, stays, moves, planned = TODAY + pd.Timedelta(f"{now}:00"), [], [], []
    for day in pd.date_range(TODAY - pd.Timedelta(days=days), TODAY + pd.Timedelta(days=20)):

        def at(hours, day=day):
            return day + pd.Timedelta(hours=hours)

        for number in range(6):
            key, elective = f"{day:%m%d}-{number}", number >= 4
            came, left = (at(8), at(58)) if elective else (at(14), at(82))
            stay = {"stay_id": key, "patient_id": key, "admitted_at": came, "discharged_at": left}
            stays.append(stay | {"admission_type": "elective" if elective else "emergency"})
            route = {came: "Surgery"} if elective else {came: "Acute", at(36): "Ward"}
            moves += [{"stay_id": key, "moved_at": when, "unit": unit} for when, unit in route.items()]
            if elective:
                booking = {"planned_for": came, "booked_at": at(9 - 24 * (20 if number == 4 else 3))}
                link = key if came <= exported else None
                planned.append({"planned_id": key, "stay_id": link, "unit": "Surgery"} | booking)
    stays, moves, planned = map(pd.DataFrame, (stays, moves, planned))
    stays["discharged_at"] = stays["discharged_at"].where(stays["discharged_at"] <= exported)
    pulse = {"stay_id": "0309-0", "occurred_at": exported, "kind": "vital", "name": "pulse", "value": "70"}
    return {
        "stays": stays[stays["admitted_at"] <= exported],
        "moves": moves[moves["moved_at"] <= exported],
        "planned_admissions": planned[planned["booked_at"] <= exported],
        "events": pd.DataFrame([pulse]),
        "beds": pd.DataFrame({"unit": ["Acute", "Ward", "Surgery"], "staffed_beds": [8, 12, 6]}),
    }


@pytest.fixture(scope="session")
def clockwork():
    return _tables


@pytest.fixture(scope="session")
def ticking(hospital):
    """That hospital, published. Shared: do not change it."""
    workspace = hospital(**_tables())
    pipeline.refresh(workspace, ["discharge", "census"], quick=True)
    return workspace


@pytest.fixture
def clock(monkeypatch):
    """`clock(days)` is 07:00 that many days after the export."""

    def set_to(days):
        monkeypatch.setattr(
            Workspace, "_clock", lambda _: (TODAY + pd.Timedelta(days=days, hours=7)).to_pydatetime()
        )

    set_to(0)
    return set_to


@pytest.fixture(scope="session")
def stays_of():
    """`stays_of(day, unit)` has a stay for each pair, which ends on each later day with a chance of a quarter."""

    def build(day, unit, nights=None):
        nights = np.random.default_rng(1).geometric(0.25, len(day)) if nights is None else nights
        came = pd.DatetimeIndex(day) + pd.Timedelta(hours=14)
        left = came + pd.to_timedelta(nights, "D") - pd.Timedelta(hours=3)
        stays = pd.DataFrame({"admitted_at": came, "discharged_at": left.where(left < TODAY), "unit": unit})
        return stays.assign(stay_id=stays.index, patient_id=stays.index)

    return build
