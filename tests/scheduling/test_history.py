from collections import Counter
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

from hospflow_core.scheduling.history import MOST_BOOKINGS, NO_HISTORY, history
from hospflow_core.scheduling.outcomes import outcome


def asked(*cases):
    rows = pd.DataFrame(cases, columns=["appointment_id", "patient_id", "as_of"])
    return rows.assign(as_of=pd.to_datetime(rows["as_of"], format="mixed"))


def test_only_a_patients_own_cancellation_at_short_notice_counts(hospital, run_on):
    cases = {
        "23 hours": ("2026-01-10 09:00", "cancelled", "2026-01-09 10:00", "late_cancel"),
        "24 hours": ("2026-01-10 09:00", "cancelled", "2026-01-09 09:00", None),
        "by the clinic": ("2026-01-10 09:00", "clinic_cancelled", "2026-01-10 08:00", None),
        "undated": ("2026-01-10 09:00", "cancelled", None, None),
        "that day, no hour": ("2026-01-10", "cancelled", "2026-01-10", "late_cancel"),
        "the eve, no hour": ("2026-01-10", "cancelled", "2026-01-09 18:00", None),
    }
    columns = ["appointment_id", "starts_at", "status", "cancelled_at"]
    workspace = hospital(
        appointments=pd.DataFrame([(key, *row[:3]) for key, row in cases.items()], columns=columns)
    )
    run = run_on(workspace)

    def late():
        rows = run.facts.query(f"SELECT appointment_id FROM appointments WHERE {outcome(run)} IS NOT NULL")
        return set(rows["appointment_id"])

    assert late() == {key for key, row in cases.items() if row[3]}
    (workspace.root / "settings.toml").write_text("[scheduling]\nlate_cancel_hours = 48")
    assert late() == set(cases) - {"by the clinic", "undated"}


def test_continuity_and_rates_worked_by_hand(hospital, run_on):
    seen = [("A", "attended"), ("A", "attended"), ("C", "no_show"), ("B", "attended"), ("A", "attended")]
    visits = [
        {"appointment_id": f"v{day}", "patient_id": "p", "starts_at": f"2026-01-0{day} 10:00"}
        | {"booked_at": "2025-12-01 09:00", "provider": provider, "status": status}
        for day, (provider, status) in enumerate(seen, 1)
    ]
    long_ago = {"appointment_id": "old", "starts_at": "2022-06-01 10:00", "booked_at": "2022-05-01 09:00"}
    run = run_on(hospital(appointments=[*visits, visits[2] | long_ago]))
    after, that_evening, its_own, new, nameless = history(
        run,
        asked(
            (None, "p", "2026-02-01"),
            (None, "p", "2026-01-03 23:00"),
            ("v3", "p", "2026-02-01"),
            (None, "stranger", "2026-02-01"),
            (None, None, "2026-02-01"),
        ),
    ).to_dict("records")

    assert (after["past_visits"], after["past_no_shows"], after["usual_provider"]) == (5, 1, "A")
    assert [after[name] for name in ("upc", "coci", "secoc")] == pytest.approx(
        [3 / 4, (9 + 1 - 4) / 12, 1 / 3]
    )
    assert (that_evening["past_visits"], that_evening["past_no_shows"], that_evening["coming_visits"]) == (
        2,
        0,
        3,
    )
    assert (its_own["past_visits"], its_own["past_no_shows"]) == (4, 0)
    assert new == pytest.approx(NO_HISTORY, nan_ok=True)
    assert (new["past_visits"], new["first_visit"], new["no_show_rate"]) == (0, 1, 0.1)
    assert pd.isna(list(nameless.values())).all()


def test_it_agrees_with_a_plain_loop_on_random_visits(hospital, run_on):
    rng, count = np.random.default_rng(0), 300
    starts = pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.choice(5 * 365 * 24, count, replace=False), "h")
    visits = pd.DataFrame(
        {
            "appointment_id": [f"v{number}" for number in range(count)],
            "patient_id": rng.choice(list("pqrstu"), count),
            "provider": rng.choice(list("ABC"), count),
            "starts_at": starts,
            "booked_at": starts
            - pd.to_timedelta(rng.integers(1, 90 * 24, count), "h")
            + pd.Timedelta(minutes=7),
            "status": rng.choice(["attended", "attended", "no_show", "clinic_cancelled"], count),
        }
    ).sort_values("starts_at", ignore_index=True)
    found = history(run_on(hospital(appointments=visits)), visits.rename(columns={"booked_at": "as_of"}))

    rows = list(visits.itertuples())
    for case, got in zip(rows, found.itertuples(), strict=True):
        past = [
            other
            for other in rows
            if other.patient_id == case.patient_id
            and other.starts_at.date() < case.booked_at.date()
            and other.starts_at > case.booked_at - pd.Timedelta(days=1096)
        ]
        seen = [other.provider for other in past if other.status == "attended"]
        assert got.past_no_shows == sum(other.status == "no_show" for other in past)
        if (n := len(seen)) > 1:
            shares = Counter(seen).values()
            assert got.upc == pytest.approx(max(shares) / n)
            assert got.coci == pytest.approx((sum(share**2 for share in shares) - n) / (n * (n - 1)))
            assert got.secoc == pytest.approx(sum(a == b for a, b in pairwise(seen)) / (n - 1))


def test_a_placeholder_patient_is_read_only_as_far_as_the_cap(hospital, run_on):
    starts = pd.date_range("2025-01-01 00:05", periods=20_000, freq="20min")
    visits = pd.DataFrame(
        {"appointment_id": starts.astype(str), "patient_id": "walk-in", "starts_at": starts}
    )
    run = run_on(hospital(appointments=visits.assign(status="attended", booked_at=starts)))
    assert history(run, asked((None, "walk-in", "2026-01-01")))["past_visits"].tolist() == [MOST_BOOKINGS]
