"""The canonical tables: every column's type, and the moment from which it is known.

`known` is SQL. In it, `{column}` stands for the moment that time column becomes visible: its own
value, or 00:00 on the next day when the export gave only a date. `{exported}` is the moment of the
export, `{admitted}` and `{discharged}` are those of the row's stay, and `{coding_delay}` is a setting.
"""

from dataclasses import dataclass
from enum import Enum
from functools import cached_property

EXTRA_PREFIX = "extra_"
MISSING_KINDS = ("declined", "unable_to_collect", "unavailable")

STATUSES = ("booked", "attended", "no_show", "cancelled", "clinic_cancelled")
DISPOSITIONS = ("home", "home_care", "facility", "transfer", "against_advice", "hospice", "died")
ADMISSION_TYPES = ("emergency", "urgent", "elective", "newborn")
PATIENT_CLASSES = ("inpatient", "observation")
EVENT_KINDS = ("lab", "vital", "medication", "order", "device", "diet", "assessment", "procedure", "plan")
SEXES = ("female", "male", "other", "unknown")
CODE_SYSTEMS = ("icd10", "icd9", "icd10pcs", "icd9pcs")
REQUEST_SOURCES = ("emergency", "recovery", "outside", "step_down")

DISCHARGE_ORDER = "discharge order"  # an `order` event; one that ends before the stay does was cancelled
# Names of `plan` events
EXPECTED_DISCHARGE, COMFORT_CARE = "expected discharge date", "comfort care"
MEDICALLY_READY, DESTINATION = "medically ready", "discharge destination"
PLACEMENT_STEP, AUTHORISATION_ENDS = "placement step", "authorisation expires"
LEAVE = "leave of absence"
PLACEMENT_STEPS = ("referred", "accepted", "authorised", "transport")


class Type(Enum):
    ID = "id"
    TEXT = "text"
    NUMBER = "number"
    FLAG = "flag"
    DATE = "date"
    TIME = "time"

    @property
    def sql(self) -> str:
        return {"number": "DOUBLE", "flag": "BOOLEAN", "date": "DATE", "time": "TIMESTAMP"}.get(
            self.value, "VARCHAR"
        )


@dataclass(frozen=True)
class Column:
    name: str
    type: Type = Type.TEXT
    required: bool = False
    choices: tuple[str, ...] = ()
    bounds: tuple[float, float] | None = None
    known: str | None = None  # None: known as soon as its row is
    until_known: str = "NULL"
    keeps_missing_kind: bool = False  # "declined" is stored in `<name>_missing`, not refused

    @property
    def stored(self) -> dict[str, str]:
        """The stored columns that hold this one, with their SQL types."""
        stored = {self.name: self.type.sql}
        if self.type is Type.TIME:
            stored[f"{self.name}_has_clock"] = "BOOLEAN"
        if self.keeps_missing_kind:
            stored[f"{self.name}_missing"] = "VARCHAR"
        return stored


@dataclass(frozen=True)
class Table:
    name: str
    columns: tuple[Column, ...]
    key: tuple[str, ...]
    own_id: str | None = None  # where a row has it, it is the key instead
    owner: str | None = None  # whose row it is; its id is never handed to another
    known: str = "TIMESTAMP '-infinity'"
    snapshot: bool = False  # a file lists all of the open rows, unless its profile says otherwise
    takes_extras: bool = False  # `extra_…` columns, stored as text, are local inputs
    dates_export: str | None = None  # the time column whose latest value is the moment of the export
    outcome: str | None = None  # a row may lack it, but nothing is learned without it

    @property
    def enough(self) -> list[str]:
        """The fewest columns that light up its page."""
        return [column.name for column in self.columns if column.required or column.name == self.outcome]

    def __getitem__(self, name: str) -> Column:
        return {column.name: column for column in self.columns}[name]

    @cached_property
    def stored(self) -> dict[str, str]:
        return {name: sql for column in self.columns for name, sql in column.stored.items()}


def _id(name: str, required: bool = True) -> Column:
    return Column(name, Type.ID, required)


def _texts(*names: str) -> tuple[Column, ...]:
    return tuple(Column(name) for name in names)


def _number(name: str, low: float, high: float, required: bool = False) -> Column:
    return Column(name, Type.NUMBER, required, bounds=(low, high))


def _later(name: str) -> Column:
    """A time that is filled in when it happens."""
    return Column(name, Type.TIME, known=f"{{{name}}}")


UPDATED_AT = Column("updated_at", Type.TIME)  # any file may have it; it dates the file, and is not stored

_AGE = _number("age", 0, 125)
_SEX = Column("sex", choices=SEXES)
_ADMISSION_TYPE = Column("admission_type", choices=ADMISSION_TYPES)
_MINUTES = _number("minutes", 0, 1440)

# An undated cancellation of a coming visit is known because the export shows it.
_OUTCOME_KNOWN = """CASE
    WHEN status LIKE '%cancelled' AND cancelled_at IS NOT NULL THEN {cancelled_at}
    WHEN status LIKE '%cancelled' AND starts_at > {exported} THEN {exported}
    WHEN status <> 'booked' THEN starts_at::DATE + INTERVAL 1 DAY END"""

_DECLARED = (
    Table(
        "patients",
        (
            _id("patient_id"),
            _id("record_number", required=False),
            Column("name"),
            Column("birth_date", Type.DATE),
            _SEX,
            *_texts("race", "ethnicity", "language", "phone"),
            Column("do_not_contact", Type.FLAG),
            _later("deceased_at"),
            Column("primary_provider"),
            Column("distance_km", Type.NUMBER, bounds=(0, 20_000), keeps_missing_kind=True),
            Column("rural", Type.FLAG, keeps_missing_kind=True),
            Column("deprivation_index", Type.NUMBER, keeps_missing_kind=True),
            _id("merged_into", required=False),
        ),
        key=("patient_id",),
    ),
    Table(
        "stays",
        (
            _id("stay_id"),
            _id("patient_id"),
            Column("admitted_at", Type.TIME, required=True),
            _later("discharged_at"),
            Column("disposition", choices=DISPOSITIONS, known="{discharged_at}"),
            _ADMISSION_TYPE,
            Column("patient_class", choices=PATIENT_CLASSES),
            *_texts("unit", "bed", "service", "procedure"),
            _AGE,
            _SEX,
            *_texts("payer", "attending"),
        ),
        key=("stay_id",),
        owner="patient_id",
        known="{admitted_at}",
        takes_extras=True,
        dates_export="admitted_at",
        outcome="discharged_at",
    ),
    Table(
        "moves",
        (
            _id("stay_id"),
            Column("moved_at", Type.TIME, required=True),
            Column("unit", required=True),
            Column("bed"),
        ),
        key=("stay_id", "moved_at"),
        known="{moved_at}",
    ),
    Table(
        "events",
        (
            _id("stay_id"),
            Column("occurred_at", Type.TIME, required=True),
            Column("kind", required=True, choices=EVENT_KINDS),
            Column("name", required=True),
            *_texts("value", "value_unit", "route"),
            Column("recorded_at", Type.TIME),
            _later("ended_at"),
            _id("event_id", required=False),
        ),
        key=("stay_id", "occurred_at", "kind", "name"),
        own_id="event_id",
        owner="stay_id",
        known="coalesce({recorded_at}, {occurred_at})",
        dates_export="occurred_at",
    ),
    Table(
        "codes",
        (
            _id("stay_id"),
            Column("system", required=True),
            _id("code"),
            _number("rank", 0, 1000),
            Column("recorded_at", Type.TIME),
        ),
        key=("stay_id", "system", "code"),
        known="coalesce({recorded_at}, {discharged} + {coding_delay})",
    ),
    Table(
        "notes",
        (
            _id("note_id"),
            _id("stay_id"),
            Column("written_at", Type.TIME, required=True),
            Column("text", required=True),
            Column("note_type"),
        ),
        key=("note_id",),
        owner="stay_id",
        known="{written_at}",
    ),
    Table(
        "beds",
        (
            Column("unit", required=True),
            _number("staffed_beds", 0, 100_000, required=True),
            Column("from_date", Type.DATE),
            *_texts("campus", "level_of_care"),
            _number("blocked_beds", 0, 100_000),
        ),
        key=("unit", "from_date"),
    ),
    Table(
        "bed_requests",
        (
            _id("request_id"),
            Column("requested_at", Type.TIME, required=True),
            _id("patient_id", required=False),
            Column("stay_id", Type.ID, known="{admitted}"),
            Column("source", choices=REQUEST_SOURCES),
            *_texts("level_of_care", "target_unit"),
            _later("placed_at"),
            _later("cancelled_at"),
        ),
        key=("request_id",),
        known="{requested_at}",
    ),
    Table(
        "planned_admissions",
        (
            _id("planned_id"),
            Column("planned_for", Type.TIME, required=True),
            Column("booked_at", Type.TIME),
            _later("cancelled_at"),
            Column("stay_id", Type.ID, known="{admitted}"),
            *_texts("unit", "service", "procedure"),
        ),
        key=("planned_id",),
        known="coalesce({booked_at}, least({planned_for}, {exported}))",
        snapshot=True,
    ),
    Table(
        "abstracts",
        (
            _id("abstract_id"),
            _number("nights", 0, 10_000),
            Column("discharged_on", Type.DATE),
            *_texts("facility", "service", "age_group"),
            _SEX,
            _ADMISSION_TYPE,
            *_texts("diagnosis_group", "procedure_group", "drg", "mdc"),
            *_texts("severity", "mortality_risk", "payer"),
            _number("birth_weight_g", 0, 10_000),
        ),
        key=("abstract_id",),
        takes_extras=True,
        outcome="nights",
    ),
    Table(
        "appointments",
        (
            _id("appointment_id"),
            Column("starts_at", Type.TIME, required=True),
            Column("status", required=True, choices=STATUSES, known=_OUTCOME_KNOWN, until_known="'booked'"),
            _id("patient_id", required=False),
            Column("booked_at", Type.TIME),
            _later("cancelled_at"),
            *_texts("clinic", "provider", "provider_type"),
            _number("provider_years", 0, 80),
            Column("visit_type"),
            _MINUTES,
            Column("mode"),
            _AGE,
            _SEX,
            Column("payer"),
        ),
        key=("appointment_id",),
        known="coalesce({booked_at}, least(starts_at::DATE - INTERVAL 1 DAY, {exported}))",
        takes_extras=True,
        dates_export="booked_at",
    ),
    Table(
        "slots",
        (
            _id("slot_id"),
            Column("starts_at", Type.TIME, required=True),
            Column("clinic", required=True),
            *_texts("provider", "visit_type"),
            _MINUTES,
        ),
        key=("slot_id",),
        snapshot=True,
    ),
    Table(
        "waitlist",
        (
            _id("patient_id"),
            Column("clinic", required=True),
            Column("added_at", Type.TIME, required=True),
            Column("visit_type"),
            Column("due_by", Type.DATE),
            Column("urgency"),
        ),
        key=("patient_id", "clinic", "added_at", "visit_type"),
        known="{added_at}",
        snapshot=True,
    ),
    Table(
        "weather",
        (
            Column("date", Type.DATE, required=True),
            _number("temperature_c", -90, 60),
            _number("rain_mm", 0, 2000),
            _number("snow_cm", 0, 500),
            _number("wind_ms", 0, 120),
            _number("humidity_pct", 0, 100),
            _number("pressure_hpa", 400, 1100),
            Column("issued_at", Type.TIME),
        ),
        key=("date", "issued_at"),
        known="coalesce({issued_at}, date + INTERVAL 1 DAY)",
    ),
    Table(  # AHRQ's CCS categories, for the CMS Planned Readmission Algorithm
        "code_groups",
        (Column("system", required=True, choices=CODE_SYSTEMS), _id("code"), _id("category")),
        key=("system", "code"),
        snapshot=True,
    ),
    Table(  # that algorithm's own lists; `system` is "ccs" where `code` is a category
        "planned_rules",
        (
            Column(
                "list",
                required=True,
                choices=(
                    "always_planned_diagnosis",
                    "always_planned_procedure",
                    "potentially_planned_procedure",
                    "acute_diagnosis",
                ),
            ),
            Column("system", required=True, choices=("ccs", *CODE_SYSTEMS)),
            _id("code"),
        ),
        key=("list", "system", "code"),
        snapshot=True,
    ),
    Table(  # another product's predictions, compared on the Evidence page and never an input
        "scores",
        (
            Column("vendor", required=True),
            Column("task", required=True, choices=("discharge", "no-show", "readmission")),
            _id("subject_id"),
            Column("score", Type.NUMBER, required=True),
            Column("scored_at", Type.TIME, required=True),
        ),
        key=("vendor", "task", "subject_id", "scored_at"),
        known="{scored_at}",
    ),
    Table(  # what a FHIR export may refer to without repeating it, such as a ward's name; filled by the import
        "fhir_references",
        (
            _id("reference"),
            _id("patient_id", required=False),
            _id("stay_id", required=False),
            Column("details", required=True),
        ),
        key=("reference",),
    ),
)

TABLES = {table.name: table for table in _DECLARED}
