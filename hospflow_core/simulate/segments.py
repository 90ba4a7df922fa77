"""HL7 v2.5.1 segments, written from the standard and sharing no code with the reader."""

from typing import Any, TypeAlias

Row: TypeAlias = dict[str, Any]  # as exported: text, or None
Field: TypeAlias = str | tuple[str | None, ...] | list[tuple[str | None, ...]] | None  # components; repeats

HEADER = "MSH|^~\\&|MADEUP|"
_ESCAPES = str.maketrans(
    {"\\": "\\E\\", "|": "\\F\\", "^": "\\S\\", "~": "\\R\\", "&": "\\T\\", "\n": "\\.br\\", "\r": ""}
)
_PUNCTUATION = str.maketrans("", "", "-: ")
SEXES = {"female": "F", "male": "M", "other": "O", "unknown": "U"}
ADMISSION_TYPES = {"emergency": "E", "urgent": "U", "elective": "C"}
DISPOSITIONS = {  # the US billing form's
    "home": "01",
    "transfer": "02",
    "facility": "03",
    "home_care": "06",
    "against_advice": "07",
    "died": "20",
    "hospice": "50",
}


def segment(name: str, fields: dict[int, Field]) -> str:
    return "|".join([name, *(_written(fields.get(at)) for at in range(1, max(fields) + 1))]).rstrip("|")


def _written(field: Field) -> str:
    if isinstance(field, list):
        return "~".join(map(_written, field))
    if isinstance(field, tuple):
        return "^".join(map(_written, field)).rstrip("^")
    return (field or "").translate(_ESCAPES)


def stamp(moment: str | None) -> str | None:
    return moment and moment.translate(_PUNCTUATION)


def words(text: str | None) -> Field:
    """A coded value that has only its text."""
    return (None, text)


def clinician(name: str | None) -> Field:
    initials, _, family = (name or "").rpartition(". ")
    return (None, family, initials and f"{initials}.")


def msh(kind: str, at: str, control_id: str) -> str:
    return f"{HEADER}RIVERSIDE|HOSPFLOW||{stamp(at)}||{kind}|{control_id}|P|2.5.1||||||UNICODE UTF-8"


def pid(patient: Row, at: str) -> list[str]:
    given, _, family = patient["name"].partition(" ")
    died = patient["deceased_at"] if (patient["deceased_at"] or "9") <= at else None
    ids = [(patient["patient_id"], None, None, "RIVERSIDE", "PI")]
    ids.append((patient["record_number"], None, None, "RIVERSIDE", "MR"))
    fields: dict[int, Field] = {
        1: "1",
        3: list(ids),
        5: (family, given),
        7: stamp(patient["birth_date"]),
        8: SEXES[patient["sex"]],
        10: words(patient["race"]),
        13: patient["phone"],
        15: words(patient["language"]),
        22: words(patient["ethnicity"]),
        29: stamp(died),
        30: "Y" if died else "N",
    }
    return [segment("PID", fields), segment("PD1", {4: clinician(patient["primary_provider"])})]


def inpatient(stay: Row, place: Row, at: str) -> dict[int, Field]:
    """The fields of an inpatient's PV1, as they stood at that moment."""
    has_left = (stay["discharged_at"] or "9") <= at
    return {
        1: "1",
        2: "I",
        3: (place["unit"], None, place["bed"]),
        4: ADMISSION_TYPES[stay["admission_type"]],
        7: clinician(stay["attending"]),
        10: stay["service"],
        19: stay["stay_id"],
        36: DISPOSITIONS[stay["disposition"]] if has_left else None,
        44: stamp(stay["admitted_at"]),
        45: stamp(stay["discharged_at"]) if has_left else None,
    }


def in1(payer: str | None) -> str:
    return segment("IN1", {1: "1", 4: payer})
