"""What each ADT event does."""

from __future__ import annotations

from collections.abc import Callable

from hospflow_core.intake.hl7 import bed_requests, patients, plans, stays
from hospflow_core.intake.hl7.message import Message, Part
from hospflow_core.intake.hl7.records import Records
from hospflow_core.intake.hl7.text import RefusedError

Step = Callable[[Part, Records], object]


def _on_stay(step: Callable[[Part, Records, str], None]) -> Step:
    def run(part: Part, records: Records) -> None:
        if records.row("stays", stay_id := part.required("stay_id")) or stays.update(part, records):
            step(part, records, stay_id)

    return run


# Any other event, such as a new allergy or a trip to radiology, updates only the patient.
STEPS: dict[str, Step] = {
    **dict.fromkeys(("A01", "A02", "A04", "A08", "A17", "A54", "A55"), stays.update),
    "A03": stays.discharge,
    "A05": bed_requests.plan,
    "A06": stays.to_inpatient,
    "A07": stays.to_outpatient,
    **dict.fromkeys(("A11", "A23"), stays.cancel_admission),
    "A12": stays.cancel_transfer,
    "A13": stays.cancel_discharge,
    "A14": bed_requests.pending_admission,
    "A15": bed_requests.pending_transfer,
    "A16": _on_stay(plans.pending_discharge),
    "A21": _on_stay(plans.leave),
    **dict.fromkeys(("A22", "A52", "A53"), _on_stay(plans.change_leave)),
    "A25": _on_stay(plans.cancel_pending_discharge),
    **dict.fromkeys(("A26", "A27"), bed_requests.cancel_pending),
    "A38": bed_requests.cancel_plan,
    **dict.fromkeys(("A18", "A30", "A34", "A36", "A39", "A40", "A46", "A47"), patients.merge),
    **dict.fromkeys(("A42", "A50"), stays.renumber),
    **dict.fromkeys(("A44", "A45"), stays.to_other_patient),
}


def translate(message: Message, records: Records) -> None:
    step = STEPS.get(message.event)
    if not message.event:
        raise RefusedError("MSH-9 names no trigger event, such as A01")
    if not (parts := message.groups("PID")):
        if step:
            raise message.lacks("patient_id")
        message.remark("it is about no patient")
    for part in parts:
        if message.event == "A29":
            message.remark("a patient is deleted only by hospflow erase")
            continue
        patients.update(part, records)
        changes_owner = step in (patients.merge, stays.to_other_patient)
        if step and (changes_owner or not stays.is_anothers(part, records)):
            step(part, records)
