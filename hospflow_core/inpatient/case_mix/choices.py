"""What the case-mix pages offer to choose from, named and in order."""

import re
from dataclasses import dataclass

import pandas as pd

from hospflow_core.inpatient.case_mix.published import EVERYWHERE, FEATURES, OTHERS

GRADES = ("Minor", "Moderate", "Major", "Extreme")  # APR-DRG's subclasses 1 to 4
_GRADED = ("severity", "mortality_risk")
_SCALES = (*_GRADED, "age_group", "mdc", "birth_weight_g")
_CODE_NAMES = {
    "drg": "DRG",
    "diagnosis_group": "Diagnosis group",
    "procedure_group": "Procedure group",
    "mdc": "Category",
    "facility": "Facility",
}


@dataclass(frozen=True)
class Choice:
    labels: dict[str | None, str]  # by value, in the order to show
    commonest: str | None


def leads(choices: pd.DataFrame, lead: str) -> dict[str, str]:
    """The lead's groups, the commonest first. A DRG's number gets its commonest diagnosis, if that has a name."""
    diagnoses = choices[choices["input"] == "diagnosis_group"].dropna().groupby("group")["value"].first()
    labels = {}
    for row in choices[choices["input"] == lead].dropna().itertuples():
        diagnosis = diagnoses.get(row.value, row.value)
        about = f"{row.stays:,} stays" if _is_code(diagnosis) else f"mostly {diagnosis}"
        labels[row.value] = f"{label(lead, row.value)} ({about})" if _is_code(row.value) else row.value
    return labels


def offered(choices: pd.DataFrame, lead: str, group: str | None) -> dict[str, Choice]:
    """For each other input, the values seen in this group: a scale in its order, or else the commonest first."""
    own = choices[choices["group"] == (group or EVERYWHERE)]
    seen = own["value"].astype(object).where(own["value"].notna(), None).groupby(own["input"]).agg(list)
    return {
        name: _choice(name, seen[name], choices)
        for name in (*FEATURES, *sorted(set(seen.index) - set(FEATURES)))
        if name != lead and any(seen.get(name, []))
    }


def facilities(observed: pd.DataFrame) -> list[str]:
    """All together, then each with a group large enough to be shown under its own name."""
    named = observed.loc[observed["group"] != OTHERS, "facility"]
    return [EVERYWHERE, *sorted(set(named) - {EVERYWHERE, OTHERS}, key=_natural)]


def label(name: str, value: str | None) -> str:
    """A bare code says what it is a code of."""
    if not value:
        return "Not given"
    return f"{_CODE_NAMES[name]} {value}" if name in _CODE_NAMES and _is_code(value) else value


def _choice(name: str, values: list[str | None], choices: pd.DataFrame) -> Choice:
    labels = {value: label(name, value) for value in values}
    # Other scales than APR-DRG's start at 0 or go past 4, and mean something else by each number.
    numbers = {str(number): f"{number} {grade}" for number, grade in enumerate(GRADES, 1)}
    in_use = set(choices.loc[choices["input"] == name, "value"].dropna()) - {"0"}
    if name in _GRADED and in_use == set(numbers):
        labels = {value: numbers.get(value or "", said) for value, said in labels.items()}
    order = sorted(values, key=_on_scale) if name in _SCALES else values
    amounts = pd.to_numeric(pd.Series(values, dtype="str"), errors="coerce")
    if name not in FEATURES and amounts.count() == sum(map(bool, values)):
        order = [values[place] for place in amounts.sort_values().index]
    return Choice({value: labels[value] for value in order}, values[0])


def _on_scale(value: str | None) -> tuple[object, ...]:
    """Grades by rank, "Under 18" before "18 to 29", and what is not given last."""
    word = (value or "").capitalize()
    rank = GRADES.index(word) if word in GRADES else len(GRADES)
    first_number = re.search(r"\d+", word)
    return value is None, rank, int(first_number[0]) if first_number else 0, word[:1].isdigit(), word


def _natural(text: str) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(9), text.casefold())


def _is_code(value: str) -> bool:
    return bool(re.fullmatch(r"[A-Z]{0,3}\d[\d.]*[A-Z]?", value))
