"""Notes as they are laid out. The finding in «» is the one asked about."""

import pytest

from hospflow_core.text.assertion import assertion
from hospflow_core.text.layout import statements

DENIED = [
    "Patient denies:\n- chest pain\n- «fluid overload»",
    "Patient denies:\r\n\r\n  • chest pain\r\n\r\n  • «fluid overload»",
    "Denies any of the following symptoms:\n1. Fever\n2. «Cough»",
    "Denies any of the following symptoms: fever, «cough»",
    "Patient denies:\nFever\n«Chills»",
    "patient denies:\nfever\n«chills»",
    "Negative for\n- fever\n- «chills»",
    "- Screening:\n    - Denies:\n        - «falls»",
    "[ ] «Homeless»  [x] Uninsured",
    "Barriers: ☒ Transport ☐ «Housing»",
    "«Homeless» [ ]\nUninsured [x]",
    "«Homeless»: [ ] Yes [x] No",
    "«Homeless»? ☐ Yes ☒ No",
    "«Homeless»: N",
    "«HOMELESS»: NO",
    "«Homeless» - No",
    "«Homeless»\tN",
    "«Uninsured»: No  Homeless: Yes",
    "Uninsured: Yes «Homeless»: No",
    "Uninsured: Y | «Homeless»: N | Falls: Y",
    "Lives alone, «Homeless»: N",
    "(-) «fever» (+) cough",
    "ROS: (+) cough, (-) «fever»",
    "cough (+), «fever» (-)",
    "«MRSA» -ve",
    "«MRSA» -ve, VRE +ve",
    "Swab -ve for «MRSA»",
    "«Unstable housing»? No.",
    "Any fever, «chills» or sweats? No, none at all.",
    "«Falls»? Denies.",
    "The screen is negative for «unstable housing».",
    "He was asked about his home life at some length and he denies\n«Housing» problems.",
    "On examination of the lower limbs this morning there was no significant\n«edema».",
    "Nil «vomiting» overnight.",
]
OWN = [
    "Patient denies:\n- chest pain\nHas «fluid overload».",
    "Patient denies:\n- chest pain\n\nReports:\n- «fluid overload»",
    "Patient denies:\nFever\n\n«Cough»",
    "Patient denies:\n- fever, but has a «cough»",
    "Patient denies:\nFever\nShe is «homeless».",
    "- Denies:\n    - falls\n- «Homeless»",
    "Not ready for discharge:\n- «fluid overload»",
    "No events overnight\n- «fluid overload»",
    "Call your doctor if you have:\n- fever\n\nShe has «fluid overload».",
    "[ ] Homeless  [x] «Uninsured»",
    "[ ] Homeless\n[X] «Uninsured»",
    "«Homeless»: [x] Yes [ ] No",
    "Uninsured: No  «Homeless»: Yes",
    "Uninsured: No «Homeless»: Yes",
    "«Uninsured»: Yes  Homeless: No",
    "Homeless: No\n«uninsured»: yes",
    "(-) fever (+) «cough»",
    "«cough» (+), fever (-)",
    "MRSA -ve, «VRE» +ve",
    "Fever? No. «Cough»? Yes.",
    "«Cough»: no fever",
    "no fever\n«cough» at night",
    "Her brother says that she has «unstable housing».",
    "Daughter at bedside, ongoing «confusion».",
    "Lives with her brother in «unstable housing».",
    "Her son is away and she has «unstable housing».",
    "Family History: noncontributory\n«Fluid overload», improving.",
    "Family History: noncontributory. «Fluid overload», improving.",
    "Family History:\nNoncontributory\n«Fluid overload», improving.",
    "Family history: diabetes\n«Fluid overload», improving.",
    "Family history:\n- diabetes\n\n«Fluid overload», improving.",
    "FAMILY HISTORY: Diabetes. The patient has «fluid overload».",
    "Family history:\nDiabetes\nToday: «fluid overload»",
    "PMH: asthma\n«Fluid overload» on the film.",
]
OTHERS = {
    "Call your doctor if you have:\n- fever\n- «fluid overload»": "hypothetical",
    "Call your doctor if you have any of the following:\n* Fever\n* «Wound drainage»": "hypothetical",
    "Return to the ED for:\n1) fever\n2) «swelling»": "hypothetical",
    "Her brother struggles with «unstable housing».": "family",
    "Patient's older sister is being seen for «alcohol dependence».": "family",
    "Family history:\nMother: stroke\nFather: «diabetes»": "family",
    "Family history:\n\n- stroke\n- «diabetes»": "family",
    "Family h/o «gout».": "family",
    "PMH:\n- asthma\n- «stroke»": "historical",
}
EXPECTED = dict.fromkeys(DENIED, "negated") | dict.fromkeys(OWN, "") | OTHERS


@pytest.mark.parametrize("marked", EXPECTED)
def test_the_layout_says_how_a_finding_is_stated(marked):
    said = assertion(marked.replace("«", "").replace("»", ""), marked.index("«"), marked.index("»") - 1)
    assert " ".join(name for name, value in said._asdict().items() if value) == EXPECTED[marked]


def test_sentences_survive_abbreviations_and_run_together_headings():
    text = "Lasix 40 mg p.o. b.i.d. per Dr. Lee.,SOCIAL HISTORY:,Smokes 1.5 packsPLAN: Home\r\nRest"
    assert [(text[one.start : one.end], one.section) for one in statements(text)] == [
        ("Lasix 40 mg p.o. b.i.d. per Dr. Lee", ""),
        ("Smokes 1.5 packs", "social history"),
        ("Home", "instructions"),
        ("Rest", "instructions"),
    ]


def test_a_statement_on_its_own_keeps_its_lead_in_and_its_tick():
    text = "Barriers:\n[ ] Housing\n[x] Transport\nInsured: ☐ Yes ☐ No"
    assert [one.on_its_own(text) for one in statements(text)] == [
        "Barriers",
        "Barriers: Housing: no",
        "Barriers: Transport: yes",
    ]
