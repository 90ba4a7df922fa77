"""The structured features, as a case manager would say them."""

from typing import Any

import pandas as pd

from hospflow_core.learning.reasons import plain_name
from hospflow_core.readmission.features import DAYS_SINCE, LAB
from hospflow_core.readmission.lace import CONDITION
from hospflow_core.readmission.notes import NOTES
from hospflow_core.workspace.wording import counted

_COUNTS = {
    "nights": ("night", "{} in hospital"),
    "stays_12_months": ("earlier stay", "{} in a year"),
    "stays_3_months": ("earlier stay", "{} in 3 months"),
    "emergency_stays_6_months": ("emergency stay", "{} in 6 months"),
    "nights_12_months": ("earlier night", "{} in a year"),
    "medicines": ("medicine", "{} this stay"),
    "days_since_last_stay": ("day", "Last stay {} before this one"),
}
_SENTENCES = {
    "age": "Age {:.0f}",
    "lace": "LACE score {:.0f}",
    "charlson": "Chronic illness (Charlson {:.0f})",
    "distance_km": "Lives {:.0f} km away",
    "service": "{} service",
    "procedure": "{}",
}
DISPOSITIONS = {
    "home": "Home",
    "home_care": "Home with care",
    "facility": "To a facility",
    "transfer": "Transferred",
    "against_advice": "Left against advice",
    "hospice": "To hospice",
}
# Nothing that a case manager could act on, or should say.
_UNSAID = (NOTES, DAYS_SINCE, "sex", "payer", "deprivation_index")
_NO, _YES = ("0", "0.0", "false", "no", "n"), ("1", "1.0", "true", "yes", "y")


def say(name: str, value: Any) -> str | None:
    if name in _UNSAID or pd.isna(value) or str(value).lower() in _NO:
        return None
    if name in _COUNTS:
        noun, sentence = _COUNTS[name]
        return sentence.format(counted(value, noun))
    if name in _SENTENCES:
        return _SENTENCES[name].format(value)
    if name == "disposition":
        return DISPOSITIONS.get(value) if value != "home" else None
    if name == "admission_type":
        return f"{value.capitalize()} admission"
    if name.startswith(LAB):
        return f"Last {name.removeprefix(LAB)} {value:g}"
    label = plain_name(name.removeprefix(CONDITION))
    return label if str(value).lower() in _YES else f"{label} {str(value).removesuffix('.0')}"
