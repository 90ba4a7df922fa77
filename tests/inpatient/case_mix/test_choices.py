import pandas as pd
import pytest

from hospflow_core.inpatient.case_mix import choices
from hospflow_core.inpatient.case_mix.published import EVERYWHERE, OTHERS


def seen(*rows):
    """The commonest first, as published."""
    return pd.DataFrame(rows, columns=["input", "group", "value"], dtype="str").assign(stays=1200)


def test_a_drg_is_offered_with_its_commonest_diagnosis_and_never_with_a_second_code():
    rows = seen(
        *(("drg", group, group) for group in ("720", "640", "Hip replacement")),
        *(("diagnosis_group", "720", one) for one in ("Sepsis", "Other")),
        ("diagnosis_group", "640", "218"),
    )
    assert choices.leads(rows, "drg") == {
        "720": "DRG 720 (mostly Sepsis)",
        "640": "DRG 640 (1,200 stays)",
        "Hip replacement": "Hip replacement",
    }


@pytest.mark.parametrize(
    ("name", "values", "labels"),
    [
        (
            "severity",
            ["2", "1", None, "4", "3"],
            ["1 Minor", "2 Moderate", "3 Major", "4 Extreme", "Not given"],
        ),
        ("severity", ["10", "2", "1"], ["1", "2", "10"]),
        (
            "mortality_risk",
            ["Major", "Extreme", "Minor", "Moderate"],
            ["Minor", "Moderate", "Major", "Extreme"],
        ),
        ("age_group", ["70 or Older", "18 to 29", "Under 18"], ["Under 18", "18 to 29", "70 or Older"]),
        ("birth_weight_g", ["3250", "750"], ["750", "3250"]),
        ("payer", ["Medicare", "Blue Cross"], ["Medicare", "Blue Cross"]),
        ("facility", ["1304"], ["Facility 1304"]),
    ],
)
def test_a_scale_is_offered_in_order_and_starts_at_its_commonest_value(name, values, labels):
    choice = choices.offered(seen(*((name, "720", value) for value in values)), "drg", "720")[name]
    assert (list(choice.labels.values()), choice.commonest) == (labels, values[0])


def test_a_facility_with_only_a_pooled_row_is_not_offered():
    rows = [
        (EVERYWHERE, "Asthma"),
        ("10", "Asthma"),
        ("9", "Sepsis"),
        ("9", OTHERS),
        ("5", OTHERS),
        (OTHERS, "Asthma"),
    ]
    assert choices.facilities(pd.DataFrame(rows, columns=["facility", "group"])) == [EVERYWHERE, "9", "10"]
