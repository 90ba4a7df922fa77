"""The made-up hospital's day, as the HL7 v2 messages that its health record would send."""

import tempfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from enum import IntEnum
from pathlib import Path

import duckdb
import numpy as np

from hospflow_core.errors import HospFlowError
from hospflow_core.simulate import segments
from hospflow_core.simulate.clock import EXPORT_TIME
from hospflow_core.simulate.hospital import simulate
from hospflow_core.simulate.plan import Plan
from hospflow_core.simulate.segments import Field, Row, clinician, segment, stamp, words
from hospflow_core.tables import AUTHORISATION_ENDS, EXPECTED_DISCHARGE

RESENT, SWAPPED = 0.03, 0.05  # the shares of messages, from an unreliable sender
ORDERED = ("order", "device", "diet")
SECTIONS = {"lab": "LAB", "vital": "VS", "assessment": "NRS"}  # OBR-24. Any other kind goes by its name
WAITING_IN = {"emergency": ("E", "ED"), "recovery": ("O", "PACU"), "outside": ("P", None)}  # PV1-2 and 3
FILLER_STATUSES = {"attended": "Complete", "no_show": "Noshow", "cancelled": "Cancelled"}


@dataclass(frozen=True)
class Message:
    sent_at: datetime
    patient_id: str
    content: bytes


class Turn(IntEnum):
    """The order of messages within one minute."""

    BOOKING, REQUEST, ARRIVAL, CHART, ENDING, DEPARTURE = range(6)


@dataclass(frozen=True, order=True)
class Draft:
    at: str
    turn: Turn
    patient_id: str
    kind: str
    body: list[str]  # the segments that follow the patient's


def simulate_messages(
    plan: Plan, start: datetime, end: datetime, *, unreliable: bool = False
) -> list[Message]:
    """What turns the export at `start` into that at `end`. An unreliable sender repeats and swaps a few."""
    today = plan.today or date.today()
    night = datetime.combine(today, time()) + timedelta(days=1, minutes=EXPORT_TIME)
    if not (today <= start.date() and start < end <= night):
        raise HospFlowError(f"Messages must start on {today}, and end later, by 05:30 the day after.")
    first, last = (f"{moment:%Y-%m-%d %H:%M}" for moment in (start, end))
    with tempfile.TemporaryDirectory() as folder, duckdb.connect() as database:
        plans = simulate(Path(folder), plan, night).planned
        record = HealthRecord(database, Path(folder), first, dict(plans.to_numpy()))
        messages = [record.message(draft) for draft in sorted(record.drafts()) if draft.at <= last]
    return _disordered(np.random.default_rng(plan.seed), messages) if unreliable else messages


def _disordered(rng: np.random.Generator, messages: list[Message]) -> list[Message]:
    """A swap is with the same patient's last message, since only then does order matter."""
    messages = list(messages)
    last: dict[str, int] = {}
    for now, message in enumerate(messages):
        before, last[message.patient_id] = last.get(message.patient_id), now
        if before is not None and rng.random() < SWAPPED:
            messages[now] = replace(message, content=messages[before].content)
            messages[before] = replace(messages[before], content=message.content)
    for now in np.flatnonzero(rng.random(len(messages)) < RESENT)[::-1]:
        later = min(now + rng.integers(50), len(messages) - 1)
        messages.insert(later + 1, replace(messages[now], sent_at=messages[later].sent_at))
    return messages


class HealthRecord:
    """An export, and the messages for all that it dates after `start`."""

    def __init__(
        self, database: duckdb.DuckDBPyConnection, folder: Path, start: str, patient_of_plan: dict[str, str]
    ) -> None:
        self.database, self.folder, self.start = database, folder, start
        self.patient_of_plan = patient_of_plan
        self.patients = {row["patient_id"]: row for row in self._rows("patients")}
        self.stays = {row["stay_id"]: row for row in self._rows("stays")}
        self.moves: dict[str, list[Row]] = defaultdict(list)
        for move in self._rows("moves"):
            self.moves[move["stay_id"]].append(move)

    def _rows(self, table: str, *news_in: str) -> list[Row]:
        """All of them, or those with a time after the start in one of these columns."""
        wanted = f"greatest({', '.join(news_in)}) > '{self.start}'" if news_in else "true"
        query = f"FROM read_csv(?, all_varchar = true, header = true, quote = '\"') WHERE {wanted}"
        return (
            self.database.sql(query, params=[str(self.folder / f"{table}.csv")]).to_arrow_table().to_pylist()
        )

    def _is_news(self, moment: str | None) -> bool:
        return (moment or "") > self.start

    def drafts(self) -> Iterator[Draft]:
        for part in (self._adt, self._deaths, self._chart, self._notes, self._appointments):
            yield from part()

    def message(self, draft: Draft) -> Message:
        code, event = draft.kind.split("^")
        lines = segments.pid(self.patients[draft.patient_id], draft.at)
        if code == "SIU":  # here the booking comes before the patient
            lines = [draft.body[0], *lines, *draft.body[1:]]
        else:
            lines += draft.body
        if code in ("ADT", "MDM"):
            lines.insert(0, segment("EVN", {1: event, 2: stamp(draft.at), 6: stamp(draft.at)}))
        control_id = f"{stamp(draft.at)}{_number(draft.kind, *lines)}"
        text = "".join(f"{line}\r" for line in (segments.msh(draft.kind, draft.at, control_id), *lines))
        return Message(datetime.fromisoformat(draft.at), draft.patient_id, text.encode())

    def _visit(self, stay_id: str, at: str) -> dict[int, Field]:
        place = [move for move in self.moves[stay_id] if move["moved_at"] <= at][-1]
        return segments.inpatient(self.stays[stay_id], place, at)

    def _on_stay(self, stay_id: str, at: str, turn: Turn, kind: str, *body: str) -> Draft:
        visit = segment("PV1", self._visit(stay_id, at))
        return Draft(at, turn, self.stays[stay_id]["patient_id"], kind, [visit, *body])

    def _adt(self) -> Iterator[Draft]:
        plans = self._rows("planned_admissions")
        requests = self._rows("bed_requests", "requested_at", "placed_at", "cancelled_at")
        yield from (draft for plan in plans for draft in self._planned(plan))
        yield from (draft for request in requests for draft in self._requested(request))
        planned_as = {plan["stay_id"]: plan["planned_id"] for plan in plans}
        ends_wait = {(one["stay_id"], one["placed_at"]): one["request_id"] for one in requests}
        for stay_id, stay in self.stays.items():
            first, *later = (move["moved_at"] for move in self.moves[stay_id])
            events = [("A01", first), *(("A02", at) for at in later), ("A03", stay["discharged_at"])]
            for event, at in events:
                if self._is_news(at):
                    ids = {5: planned_as.get(stay_id), 50: ends_wait.get((stay_id, at))}
                    visit = segment("PV1", self._visit(stay_id, at) | ids)
                    body = [visit, segment("PV2", {3: words(stay["procedure"])}), segments.in1(stay["payer"])]
                    turn = Turn.DEPARTURE if event == "A03" else Turn.ARRIVAL
                    yield Draft(at, turn, stay["patient_id"], f"ADT^{event}", body)

    def _planned(self, plan: Row) -> Iterator[Draft]:
        for event, at in (("A05", plan["booked_at"]), ("A38", plan["cancelled_at"])):
            if self._is_news(at):
                visit = {1: "1", 2: "P", 3: plan["unit"], 4: "C", 5: plan["planned_id"], 10: plan["service"]}
                more = {3: words(plan["procedure"]), 8: stamp(plan["planned_for"])}
                body = [segment("PV1", visit), segment("PV2", more)]
                yield Draft(at, Turn.BOOKING, self.patient_of_plan[plan["planned_id"]], f"ADT^{event}", body)

    def _requested(self, request: Row) -> Iterator[Draft]:
        """Someone who has had no bed yet has only the number of the visit at which they wait."""
        is_in = request["source"] == "step_down"
        for event, at in (
            ("A15" if is_in else "A14", request["requested_at"]),
            ("A27", request["cancelled_at"]),
        ):
            if self._is_news(at):
                if is_in:
                    visit = self._visit(request["stay_id"], at)
                else:
                    patient_class, place = WAITING_IN[request["source"]]
                    visit = {
                        1: "1",
                        2: patient_class,
                        3: place,
                        19: request["stay_id"] or f"V{request['request_id']}",
                    }
                visit |= {42: request["target_unit"], 50: request["request_id"]}
                body = [segment("PV1", visit), segment("PV2", {2: words(request["level_of_care"])})]
                yield Draft(at, Turn.REQUEST, request["patient_id"], f"ADT^{event}", body)

    def _deaths(self) -> Iterator[Draft]:
        for patient_id, patient in self.patients.items():
            if self._is_news(patient["deceased_at"]):
                visit = segment("PV1", {1: "1", 2: "N"})
                yield Draft(patient["deceased_at"], Turn.DEPARTURE, patient_id, "ADT^A31", [visit])

    def _chart(self) -> Iterator[Draft]:
        reports: dict[tuple, list[Row]] = defaultdict(list)
        for event in self._rows("events", "occurred_at", "recorded_at", "ended_at"):
            if event["kind"] in ORDERED:
                yield from self._order(event)
            elif event["kind"] == "medication":
                yield self._dose(event)
            else:
                key = event["stay_id"], event["kind"], event["occurred_at"], event["recorded_at"]
                reports[key].append(event)
        for (stay_id, kind, occurred, recorded), results in reports.items():
            report = {
                1: "1",
                4: words(kind),
                7: stamp(occurred),
                22: stamp(recorded),
                24: SECTIONS.get(kind, kind),
            }
            body = [segment("OBR", report | {25: "F"}), *(_obx(*one) for one in enumerate(results, 1))]
            yield self._on_stay(stay_id, recorded or occurred, Turn.CHART, "ORU^R01", *body)

    def _order(self, order: Row) -> Iterator[Draft]:
        number = f"{order['stay_id']}-{_number(order['occurred_at'], order['name'])}"
        what = segment("OBR", {1: "1", 2: number, 4: words(order["name"]), 24: order["kind"]})
        if order["kind"] == "diet":
            what = segment("ODS", {1: "D", 3: words(order["name"])})
        for control, at, turn in (
            ("NW", order["occurred_at"], Turn.CHART),
            ("DC", order["ended_at"], Turn.ENDING),
        ):
            if self._is_news(at):
                start = (None, None, None, stamp(order["occurred_at"]))
                common = segment("ORC", {1: control, 2: number, 7: start, 9: stamp(at)})
                yield self._on_stay(order["stay_id"], at, turn, "ORM^O01", common, what)

    def _dose(self, dose: Row) -> Draft:
        given = stamp(dose["occurred_at"])
        fields = {1: "0", 2: "1", 3: given, 4: given, 5: words(dose["name"]), 6: dose["value"]}
        body = [
            segment("ORC", {1: "RE"}),
            segment("RXA", fields | {7: dose["value_unit"], 20: "CP"}),
            segment("RXR", {1: dose["route"]}),
        ]
        return self._on_stay(dose["stay_id"], dose["occurred_at"], Turn.CHART, "RAS^O17", *body)

    def _notes(self) -> Iterator[Draft]:
        for note in self._rows("notes", "written_at"):
            about = {
                1: "1",
                2: note["note_type"],
                6: stamp(note["written_at"]),
                12: note["note_id"],
                17: "AU",
            }
            text = {1: "1", 2: "FT", 3: words(note["note_type"]), 5: note["text"], 11: "F"}
            body = [segment("TXA", about), segment("OBX", text)]
            yield self._on_stay(note["stay_id"], note["written_at"], Turn.CHART, "MDM^T02", *body)

    def _appointments(self) -> Iterator[Draft]:
        for visit in self._rows("appointments", "booked_at", "cancelled_at", "starts_at"):
            steps = [("S12", visit["booked_at"], "Booked", Turn.BOOKING)]
            if (status := visit["status"]) != "booked":
                event = {"attended": "S14", "no_show": "S26"}.get(status, "S15")
                at = visit["cancelled_at"] or visit["starts_at"]
                steps.append((event, at, FILLER_STATUSES.get(status) or status, Turn.ENDING))
            for event, at, status, turn in steps:
                if self._is_news(at):
                    yield Draft(at, turn, visit["patient_id"], f"SIU^{event}", _booking(visit, status))


def _obx(number: int, result: Row) -> str:
    value, value_type = result["value"], "ST"
    if result["name"] in (EXPECTED_DISCHARGE, AUTHORISATION_ENDS):
        value, value_type = stamp(value), "DT"
    elif (value or "").replace(".", "").isdigit():
        value_type = "NM"
    fields = {1: str(number), 2: value_type, 3: words(result["name"]), 5: value, 6: result["value_unit"]}
    return segment("OBX", fields | {11: "F", 14: stamp(result["occurred_at"])})


def _booking(visit: Row, status: str) -> list[str]:
    timing = (None, None, None, stamp(visit["starts_at"]))
    booking = {2: visit["appointment_id"], 8: words(visit["visit_type"]), 9: visit["minutes"], 10: "min"}
    return [
        segment("SCH", booking | {11: timing, 25: status}),
        segment("PV1", {1: "1", 2: "O"}),
        segments.in1(visit["payer"]),
        segment("RGS", {1: "1"}),
        segment("AIL", {1: "1", 3: visit["clinic"]}),
        segment("AIP", {1: "1", 3: clinician(visit["provider"]), 4: words(visit["provider_type"])}),
    ]


def _number(*texts: str) -> str:
    """The same whichever two moments the messages lie between."""
    return f"{zlib.crc32('|'.join(texts).encode()):08X}"
