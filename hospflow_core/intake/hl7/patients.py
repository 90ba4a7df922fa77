"""Who the patient is: the PID segment, and merges."""

from __future__ import annotations

from datetime import date

from hospflow_core.intake.hl7.message import DELETE, Part, Value, iso
from hospflow_core.intake.hl7.records import Records, Row
from hospflow_core.tables import SEXES

RECORD_NUMBERS = ("MR", "MRN")


def update(part: Part, records: Records) -> None:
    patient_id = part.required("patient_id")
    deceased_at = part.time("deceased_at")
    if not deceased_at and part.text("deceased") == "Y":
        known = records.row("patients", patient_id) or {}
        deceased_at = known.get("deceased_at") or iso(part.message.at)
    family, given = part.components("name", 2)
    numbers = (one[0] for one in part.repeats("identifiers") if "".join(one[4:5]) in RECORD_NUMBERS)
    records.put(
        "patients",
        {
            "patient_id": patient_id,
            "record_number": next(numbers, ""),
            "name": None if family == DELETE else f"{given} {family}".strip(),
            "birth_date": _birth_date(part),
            "sex": part.choice("sex", "sex", SEXES),
            "race": part.label("race"),
            "ethnicity": part.label("ethnicity"),
            "language": part.label("language"),
            "phone": _phone(part),
            "primary_provider": part.person("primary_provider"),
            "deceased_at": deceased_at,
        },
    )


def merge(part: Part, records: Records) -> None:
    """A merge and a change of id are the same to the tables: the old id stands for the new."""
    survivor, old = part.required("patient_id"), part.required("prior_patient_id")
    if old != survivor:
        if (records.row("patients", survivor) or {}).get("merged_into") == old:  # the merge is reversed
            records.put("patients", {"patient_id": survivor, "merged_into": None})
        records.put("patients", {"patient_id": old, "merged_into": survivor})


def ids_of(records: Records, patient_id: str | None) -> set[str]:
    """The id, and those that it was merged into."""
    row = records.row("patients", patient_id) or {}
    return set(filter(None, (patient_id, row.get("merged_into"), row.get("survivor"))))


def age_and_sex(part: Part, on: str) -> Row:
    """As a stay or a visit on that day records them."""
    age = ""
    if born := _birth_date(part):
        years = int(on[:4]) - int(born[:4]) - (on[5:10] < born[5:])
        age = str(years) if 0 <= years <= 125 else ""
    return {"age": age, "sex": part.choice("sex", "sex", SEXES)}


def _birth_date(part: Part) -> Value:
    """No time zone shifts it. A year alone is taken as 1 July, and a month as its 15th."""
    if not (written := part.text("birth_date")):
        return written
    try:
        return date.fromisoformat((written + {4: "0701", 6: "15"}.get(len(written), ""))[:8]).isoformat()
    except ValueError:  # no reason to lose an admission
        part.message.remark(f"{part.message.dialect.where('birth_date')} is not a date")
        return ""


def _phone(part: Part) -> Value:
    whole, *_, area, local, _, _, _, _, unformatted = part.components("phone", 12)
    return None if whole == DELETE else whole or f"{area} {local}".strip() or unformatted
