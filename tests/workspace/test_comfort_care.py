import pandas as pd

from hospflow_core.inpatient.huddle.readings import _plans
from hospflow_core.readmission.publish import patients_of

# Each stay's entries, a day apart, and whether the patient has comfort care after the last.
CHARTED = {
    "no entry": ([], False),
    "no value": ([None], True),
    "yes": (["Yes"], True),
    "no": (["No"], False),
    "n": (["N"], False),
    "decided later": (["No", "Yes"], True),
    "taken back": (["Yes", "Revoked by patient"], False),
    "now": (["Now comfort measures only"], True),
}


def test_the_huddle_and_the_readmission_list_agree(hospital):
    facts = hospital(
        stays=[{"stay_id": stay, "patient_id": stay, "admitted_at": "2026-03-01 08:00"} for stay in CHARTED],
        events=[
            {"stay_id": stay, "occurred_at": f"2026-03-0{day} 09:00", "kind": "plan", "value": value}
            | {"name": "Comfort care"}
            for stay, (values, _) in CHARTED.items()
            for day, value in enumerate(values, 2)
        ],
    ).facts()
    cases = pd.DataFrame({"stay_id": list(CHARTED), "patient_id": list(CHARTED)})
    cases = cases.assign(case_id=cases.index, as_of=facts.moment, leaving=False)
    expected = [has for _, has in CHARTED.values()]
    assert _plans(facts, cases)["comfort_care"].tolist() == expected
    assert patients_of(facts, cases)["comfort_care"].tolist() == expected
