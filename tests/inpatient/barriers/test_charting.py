"""What the model is shown, and what it makes of it, on a made-up hospital."""

import numpy as np
import pandas as pd
import pytest

from hospflow_core.inpatient.barriers.charting import BARRIER, Charting
from hospflow_core.inpatient.leaving.model import LeavingModel
from hospflow_core.learning import versions
from hospflow_core.learning.task import Run, numbered
from hospflow_core.workspace.stays import patient_days


@pytest.fixture(scope="module")
def mornings(published):
    workspace = published("discharge")
    facts, model = workspace.facts(), versions.in_use(workspace, LeavingModel)
    cases = numbered(patient_days(facts, facts.moment - pd.Timedelta(days=90), facts.moment))
    return model, model.features(Run(workspace, facts), cases), facts.site


def log_odds(model, inputs, site):
    chances = model.chance_today(inputs, site)
    return np.log(chances / (1 - chances))


def test_the_model_finds_the_planted_barriers(mornings):
    """The simulator makes the first lot add days to a stay; the others come and go without delaying it."""
    model, inputs, site = mornings

    def gain(barrier):
        held = inputs[inputs[BARRIER + barrier] == 1].reset_index(drop=True)
        cleared = model.charting.without(held, pd.Series(barrier, held.index))
        return np.mean(log_odds(model, cleared, site) - log_odds(model, held, site))

    planted = [
        gain(barrier) for barrier in ("payer_approval", "placement", "family", "ride", "iv_antibiotics")
    ]
    idle = [gain(barrier) for barrier in ("iv_antiemetic", "fast_heart", "high_pressure", "iv_opioids")]
    assert min(planted) > max(idle)


def test_a_local_name_that_no_rule_knows_is_learned(mornings):
    model, inputs, site = mornings
    name = "hours_since:blue folder review (order)"
    held = inputs[inputs[name].notna()]
    assert np.mean(log_odds(model, held.assign(**{name: np.nan}), site) - log_odds(model, held, site)) > 0.3


def test_clearing_a_barrier_never_lowers_the_chance(mornings):
    model, inputs, site = mornings
    flags = inputs.filter(like=BARRIER)[-600:]
    rows, columns = np.nonzero(flags.to_numpy())
    held = inputs[-600:].iloc[rows].reset_index(drop=True)
    cleared = model.charting.without(held, pd.Series(flags.columns[columns].str.removeprefix(BARRIER)))
    values = list(held.filter(like="latest:"))
    cleared[values] = held[values]
    assert (cleared.filter(like=BARRIER).sum(axis=1) == held.filter(like=BARRIER).sum(axis=1) - 1).all()
    assert (log_odds(model, cleared, site) >= log_odds(model, held, site) - 1e-9).all()


def test_values_trends_and_local_names_but_not_the_teams_date(hospital):
    charted = [
        ("01 09:00", "lab", "Creatinine", "2.5"),
        ("02 09:00", "lab", "Creatinine", "1.5"),
        ("02 18:00", "assessment", "Braden score", "14"),
        ("02 20:00", "order", "Purple form", None),
        ("02 21:00", "plan", "expected discharge date", "2026-03-04"),
    ]
    stays = [str(number) for number in range(12)]
    workspace = hospital(
        stays=[{"stay_id": stay, "patient_id": stay, "admitted_at": "2026-03-01 08:00"} for stay in stays],
        events=[
            {"stay_id": stay, "occurred_at": f"2026-03-{when}", "kind": kind, "name": name, "value": value}
            for stay in stays
            for when, kind, name, value in charted
        ],
    )
    run = Run(workspace, workspace.facts())
    cases = pd.DataFrame({"stay_id": "3", "as_of": pd.to_datetime(["2026-03-03", "2026-03-02"])})
    later, earlier = (row.dropna().to_dict() for _, row in Charting().fit(run).inputs(run, cases).iterrows())
    assert earlier == {"open_barriers": 1, "barrier:creatinine": 1, "latest:creatinine": 2.5}
    assert later == {
        "open_barriers": 0,
        "barrier:creatinine": 0,
        "latest:creatinine": 1.5,
        "trend:creatinine": -1,
        "value_of:braden score (assessment)": 14,
        "hours_since:purple form (order)": 4,
    }
