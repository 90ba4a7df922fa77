import pytest

from hospflow_core.errors import HospFlowError
from hospflow_core.inpatient.barriers import catalogue, matching

# Tables 2 and 3 of Safavi and others (2019)
PAPER = """high_risk needs_help_walking services imaging diet urinary_catheter high_pressure oxygen fast_breathing
    iv_antiemetic visiting_nurse social_support ot_facility wound_vacuum fever epidural biliary_drain iv_antibiotics
    chest_tube transfusion iv_heparin penrose_drain suction_drain consciousness finances"""
NOT_CLINICAL = "placement payer_approval ride equipment family take_home_medicines"

OWN = """
terms.antibiotics = ["novamycin"]
barriers.fever = false
barriers.chest_tube.team = "Thoracic team"

[barriers.blue_folder]
name = "Blue folder not signed"
category = "transition"
team = "Ward clerk"
milestone = "Blue folder signed"
raised = [{ kinds = ["order"], words = "blue folder" }]
"""


def test_the_catalogue_covers_the_paper(hospital):
    barriers = catalogue.current(hospital()).barriers
    assert len(barriers) >= 65
    assert {barrier.category for barrier in barriers.values()} == set(catalogue.CATEGORIES)
    assert set(f"{PAPER} {NOT_CLINICAL}".split()) <= set(barriers)
    assert len({barrier.name for barrier in barriers.values()}) == len(barriers)


def test_a_site_adds_edits_and_removes(hospital, read):
    charted = [("order", "Blue Folder", None), ("medication", "IV novamycin", None), ("vital", "Temp", "39")]
    workspace = hospital(
        stays=[{"stay_id": "1", "patient_id": "1", "admitted_at": "2026-03-01 08:00"}],
        events=[
            {"stay_id": "1", "occurred_at": "2026-03-01 09:00", "kind": kind, "name": name, "value": value}
            for kind, name, value in charted
        ],
    )
    (workspace.root / "barriers.toml").write_text(OWN, encoding="utf-8-sig")
    edited = catalogue.current(workspace)
    assert set(read(workspace, [("1", "2026-03-02")])["barrier"]) == {"blue_folder", "iv_antibiotics"}
    assert edited.barriers["chest_tube"].team == "Thoracic team"


@pytest.mark.parametrize(
    ("written", "said"),
    [
        ("[barriers", "not valid TOML"),
        ("[rules]", r"\[rules\] is no part"),
        ("barriers.mine.name = 'Mine'", "barriers.mine.category: Field required"),
        ("barriers.diet.category = 'food'", "barriers.diet: category must be"),
        ("barriers.diet.raised = [{ kinds = ['diet'], word = 'npo' }]", "barriers.diet.raised.0.word"),
        ("barriers.diet.raised = [{ kinds = ['meal'], words = 'npo' }]", "meal is no kind"),
        ("barriers.diet.raised = [{ kinds = ['diet'], words = '(npo' }]", "not a valid pattern"),
        ("barriers.diet.raised = [{ kinds = ['diet'], words = '<fasting>' }]", "no term named 'fasting'"),
        ("barriers.diet.raised = [{ kinds = ['note'], words = 'npo(?! off)' }]", "may not look ahead"),
        ("delay_codes.D1 = 'bed'", "delay_codes.D1: there is no barrier named bed"),
        ("examples.'No cab' = 'ride'", "ride is not"),
        ("kinds.order.hours = -1", "kinds.order: hours cannot be negative"),
        ("measures.temperature = false", "barriers.fever: there is no measure named temperature"),
    ],
)
def test_a_mistake_is_named(hospital, written, said):
    workspace = hospital()
    (workspace.root / "barriers.toml").write_text(written)
    with pytest.raises(HospFlowError, match=f"barriers.toml.*{said}"):
        catalogue.current(workspace)


def test_a_sites_delay_codes_raise_barriers_until_they_end(hospital, read):
    delays = [("07", None), ("D2 - Awaiting outside agency", "2026-03-01 20:00"), ("99", None)]
    same = {"stay_id": "1", "kind": "plan", "name": "Discharge delay"}
    workspace = hospital(
        stays=[{"stay_id": "1", "patient_id": "1", "admitted_at": "2026-03-01 08:00"}],
        events=[
            same | {"occurred_at": f"2026-03-01 1{hour}:00", "value": code, "ended_at": ended}
            for hour, (code, ended) in enumerate(delays)
        ],
    )
    (workspace.root / "barriers.toml").write_text("[delay_codes]\n07 = 'guardianship'\nD2 = 'equipment'")
    found = read(workspace, [("1", "2026-03-01 19:00"), ("1", "2026-03-01 21:00")])
    assert found.query("raised")[["case", "barrier"]].to_numpy().tolist() == [
        [0, "equipment"],
        [0, "guardianship"],
        [1, "guardianship"],
    ]


def test_a_pattern_that_would_backtrack_for_ever_is_just_matched(hospital):
    workspace = hospital()
    rule = r"barriers.family.raised = [{ kinds = ['note'], words = '(\w+\s*)+family meeting' }]"
    (workspace.root / "barriers.toml").write_text(rule)
    rules, long = catalogue.current(workspace), "the patient was seen on the ward round this morning " * 10
    assert not matching.verdicts(rules, "note", long + "!", "", "")
    assert [raises for _, raises in matching.verdicts(rules, "note", long + "family meeting", "", "")] == [
        True
    ]
