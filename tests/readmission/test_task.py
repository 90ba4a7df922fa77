import subprocess
import sys
from dataclasses import replace
from datetime import date, datetime, timedelta

import pandas as pd
import pytest

from hospflow_core import pipeline
from hospflow_core.learning import versions
from hospflow_core.learning.estimator import logit
from hospflow_core.learning.task import Run
from hospflow_core.readmission import published
from hospflow_core.readmission.model import IN_BED, ReadmissionModel
from hospflow_core.readmission.readers import vocabulary
from hospflow_core.readmission.task import Readmission
from hospflow_core.tables import TABLES
from hospflow_core.text.terms import terms
from hospflow_core.workspace import results
from tests.readmission.conftest import note

NOW = datetime(2025, 6, 2, 10)


def run_in(workspace, **options):
    return Run(
        workspace,
        workspace.facts(NOW),
        {"readmission": versions.in_use(workspace, ReadmissionModel)},
        **options,
    )


@pytest.fixture(scope="module")
def risks(ward):
    return results.latest(ward, published.RISKS).set_index("stay_id")


def test_everyone_in_a_bed_or_lately_home_is_listed_once(risks):
    assert set(risks.index[risks["in_bed"]]) == {"in bed", "denied", "again"}
    assert set(risks.index[~risks["in_bed"]]) == {
        "no visit",
        "has visit",
        "shaky visit",
        "seen",
        "late note",
        "hospice",
    }


def test_only_own_findings_raise_the_risk_and_a_late_note_is_read(risks):
    assert risks.loc[["in bed", "no visit", "denied", "late note"], "band"].tolist() == [
        "high",
        "high",
        "low",
        "low",
    ]
    assert risks.index[risks["updated"]].tolist() == ["late note"]


def test_phrases_bias_and_structured_part_add_up_to_the_predicted_log_odds(ward, risks):
    phrases = results.latest(ward, published.HIGHLIGHTS).groupby("stay_id")["share"].sum()
    total = (risks["starting_share"] + risks["structured_share"]).add(phrases, fill_value=0)
    predicted = pipeline.predict(ward, "readmission", NOW).set_index("stay_id")["p_readmit"]
    assert phrases.max() > 2
    assert total.to_numpy() == pytest.approx(logit(predicted[total.index].to_numpy()), abs=1e-6)


def test_only_a_case_that_has_changed_is_read_again_and_the_tables_are_the_same(ward, monkeypatch):
    """A day later, one patient in a bed has a new note."""
    run, read = run_in(ward), []
    new = pd.DataFrame([note("denied", -1, "Has unstable housing.")]).assign(written_at_has_clock=True)
    facts = ward.facts(NOW + timedelta(days=1)).with_rows(
        "notes", new.reindex(columns=list(TABLES["notes"].stored))
    )
    afresh = Readmission().publish(replace(run, facts=facts, fresh={published.SCORES: None}))
    monkeypatch.setattr(vocabulary, "terms", lambda text: read.append(text) or terms(text))
    again = Readmission().publish(replace(run, facts=facts))
    assert "Has unstable housing." in read and "Has fluid overload. Has unstable housing." not in read
    for result in (published.RISKS, published.HIGHLIGHTS, published.NOTE_TEXTS, results.FOLLOW_UP_NEEDED):
        pd.testing.assert_frame_equal(again[result], afresh[result])


def test_patients_in_a_bed_have_a_model_of_their_own_moments(ward):
    held_out = versions.in_use(ward, ReadmissionModel).holdout(IN_BED).rows
    assert (held_out["as_of"] < held_out["dated"]).all() and not held_out["leaving"].any()


def test_high_risk_with_follow_up_in_doubt_goes_to_the_scheduler_without_note_text(ward):
    coming = pd.DataFrame(
        {"appointment_id": ["has visit 3", "shaky visit 3"], "p_no_show": [0.05, 0.3], "p_late_cancel": 0.1}
    )
    tables = Readmission().publish(run_in(ward, fresh={results.COMING_VISITS: coming}))
    states = tables[published.RISKS].set_index("stay_id")["follow_up"]
    assert states[["no visit", "has visit", "shaky visit", "seen"]].tolist() == [
        "None booked",
        "Booked",
        "May be missed",
        "Seen",
    ]
    needed = tables[results.FOLLOW_UP_NEEDED].copy()
    assert set((needed.pop("due_by") - needed.pop("discharged_at").dt.normalize()).dt.days) == {14}
    needed = needed.fillna("")
    assert sorted(needed.to_numpy().tolist()) == [
        ["no visit", "", ""],
        ["shaky visit", "Heart", "shaky visit 3"],
    ]
    assert list(tables[results.READMISSION_BANDS]) == ["stay_id", "patient_id", "unit", "band"]


@pytest.mark.parametrize(
    ("days_home", "listed", "chased"),
    [(7, True, True), (14, False, True), (21, False, True), (22, False, False)],
)
def test_the_scheduler_keeps_a_patient_for_a_week_after_the_follow_up_was_due(
    ward, days_home, listed, chased
):
    facts = ward.facts(NOW + timedelta(days=days_home - 1))
    tables = Readmission().publish(replace(run_in(ward), facts=facts))
    assert ("no visit" in tables[published.RISKS]["patient_id"].tolist()) == listed
    assert ("no visit" in tables[results.FOLLOW_UP_NEEDED]["patient_id"].tolist()) == chased


def test_a_tiny_history_with_only_required_columns_gets_lace_and_no_claim_about_visits(hospital, ward_tables):
    stays = pd.DataFrame(ward_tables["stays"])[["stay_id", "patient_id", "admitted_at", "discharged_at"]]
    workspace = hospital(stays=stays.tail(60))
    assert pipeline.refresh(workspace, ["readmission"], NOW)["readmission"].startswith("LACE (baseline")
    assert set(results.latest(workspace, published.RISKS)["follow_up"]) == {""}
    assert results.latest(workspace, results.FOLLOW_UP_NEEDED).empty
    assert not results.latest(workspace, published.ABOUT)["has_notes"].iloc[0]
    live = pipeline.backtest(workspace, "readmission", date(2025, 5, 30), date(2025, 6, 9))
    assert len(live) == 8 and live["p_readmit"].between(0.001, 0.5).all()


def test_an_empty_hospital_publishes_empty_lists(hospital, ward_tables):
    workspace = hospital(stays=ward_tables["stays"][:200], notes=ward_tables["notes"][:100])
    pipeline.refresh(workspace, ["readmission"], NOW, quick=True)
    assert results.latest(workspace, published.RISKS).empty


def test_the_papers_models_enter_on_request(ward):
    holdout = ReadmissionModel().fit(run_in(ward, compare=True, quick=True)).holdout("readmission")
    assert holdout.methods == [
        "LACE",
        "Combined model",
        "Logistic regression on LACE's parts",
        "TF-IDF random forest",
        "Convolutional network",
        "Convolutional network with LACE's parts",
    ]
    gaps = holdout.rows.groupby("outcome")[holdout.methods].mean().diff().iloc[1]
    assert (gaps.drop(holdout.methods[:3:2]) > 0.05).all()


def test_scoring_a_note_imports_no_heavy_library(ward):
    code = f"""
import sys
from hospflow_core.readmission.paste import Viewer, score_note
from hospflow_core.workspace import Workspace
score_note(Viewer(Workspace.open({str(ward.root)!r}), "pat", ["case-manager"]), "Has fluid overload.")
print({{"tensorflow", "keras", "shap"}} & set(sys.modules))"""
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"
