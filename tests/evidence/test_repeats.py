"""A refresh leaves alone the evidence that one more night cannot change."""

from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pytest

from hospflow_core import pipeline
from hospflow_core.evidence import monitoring, publish
from hospflow_core.evidence.report import reports
from hospflow_core.intake import import_frames
from hospflow_core.scheduling.task import NoShow

TRAINED = datetime(2026, 3, 1)


@pytest.fixture(scope="module")
def _clinic(hospital):
    days = pd.date_range("2026-01-01", "2026-03-20").repeat(20)
    status = np.random.default_rng(0).choice(["attended", "no_show"], len(days), p=[0.7, 0.3])
    visits = {"appointment_id": range(len(days)), "starts_at": days, "status": status, "age": days.day}
    pipeline.refresh(workspace := hospital(appointments=visits), ["no-show"], TRAINED)
    return workspace


@pytest.fixture
def clinic(_clinic, copy_of, monkeypatch):
    monkeypatch.setattr(NoShow, "publish", lambda *_: {})  # the lists play no part
    return copy_of(_clinic)


def calls_to(monkeypatch, module, name):
    calls, function = [], getattr(module, name)
    monkeypatch.setattr(
        module, name, lambda run, *rest: calls.append(run.facts.moment) or function(run, *rest)
    )
    return calls


def test_a_model_is_checked_nightly_in_its_first_week_and_then_weekly(clinic, viewer_of, monkeypatch):
    checks = calls_to(monkeypatch, monitoring, "_feature_drift")
    for days in (1, 7, 13):
        pipeline.refresh(clinic, ["no-show"], TRAINED + timedelta(days))
    assert len(reports(viewer_of(clinic))["No-shows"].monitored("drift"))
    pipeline.refresh(clinic, ["no-show"], TRAINED + timedelta(14))
    assert [(moment - TRAINED).days for moment in checks] == [1, 7, 14]


def test_only_a_vendors_score_from_before_training_brings_a_new_evaluation(clinic, monkeypatch):
    evaluations = calls_to(monkeypatch, publish, "_tables")
    for days, scored_at in ((1, "2026-02-20"), (2, "2026-03-02")):
        score = {"task": "no-show", "vendor": "V", "subject_id": days, "score": 1, "scored_at": scored_at}
        import_frames(clinic, {"scores": pd.DataFrame([score])})
        pipeline.refresh(clinic, ["no-show"], TRAINED + timedelta(days))
    assert evaluations == [TRAINED + timedelta(1)]
