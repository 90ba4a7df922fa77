import numpy as np
import pandas as pd
import pytest

from hospflow_core import pipeline
from hospflow_core.inpatient.case_mix import choices, published
from hospflow_core.inpatient.case_mix.estimate import estimate
from hospflow_core.inpatient.case_mix.model import CaseMixModel
from hospflow_core.learning import versions
from hospflow_core.notebook import Hospital
from hospflow_core.workspace import results


@pytest.fixture(scope="module")
def workspace(hospital):
    """One diagnosis. Nights average 2 + frailty, doubled for those who live alone. Service B has the frailer."""
    random, count = np.random.default_rng(0), 4000
    service = random.choice(list("ABC"), count)
    frailty = (12 * random.beta(np.where(service == "B", 3, 1), 2)).round(1)
    alone = random.random(count) < 0.3
    nights = random.poisson((2 + frailty) * (1 + alone))
    rows = pd.DataFrame({"abstract_id": range(count), "nights": nights, "drg": "470", "service": service})
    rows = rows.assign(
        extra_frailty=frailty,
        extra_lives_alone=np.where(alone, "yes", "no"),
        extra_charges=(1000 * nights + random.normal(2000, 300, count)).round(),
        extra_postcode=[f"P{row // 8}" for row in range(count)],
    )
    workspace = hospital(abstracts=rows.astype(str))
    pipeline.refresh(workspace, ["case-mix"], quick=True)
    return workspace


def test_local_columns_are_learned_and_one_that_gives_the_stay_away_is_not(workspace):
    assert list(versions.in_use(workspace, CaseMixModel).held_back) == ["extra_charges"]
    rows = {"abstract_id": ["a", "b"], "extra_frailty": [1, 8], "extra_lives_alone": ["no", "yes"]}
    found = Hospital(workspace.root).predict("case-mix", pd.DataFrame(rows).assign(service="A"))
    assert found["expected_nights"].tolist() == pytest.approx([3, 20], rel=0.2)


def test_a_service_with_frailer_patients_is_not_blamed(workspace):
    frailer = results.latest(workspace, published.OBSERVED).set_index("group").loc["B"]
    assert frailer["ratio"] == pytest.approx(1, abs=0.08)


def test_the_tree_and_the_estimator_speak_of_them(workspace, viewer_of):
    rules = results.latest(workspace, published.TREE)["rule"]
    assert rules.str.match(r"Frailty up to [\d.]+$").any() and "Lives alone: yes" in set(rules)
    offered = choices.offered(results.latest(workspace, published.CHOICES), "", None)
    assert [name for name in offered if name.startswith("extra_")] == ["extra_frailty", "extra_lives_alone"]
    steps = list(offered["extra_frailty"].labels)
    assert len(steps) == 10 and steps == sorted(steps, key=float)
    found = estimate(viewer_of(workspace), {"extra_frailty": steps[-1], "extra_lives_alone": "no"})
    assert found.attributions["extra_frailty"] > 3 and found.attributions["extra_lives_alone"] < 0
