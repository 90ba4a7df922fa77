"""The made-up hospital's inpatient files as a FHIR bulk export, written the way vendors' servers write them."""

import base64
import json
from collections import defaultdict
from contextlib import ExitStack

import pandas as pd

LOINC = {
    "Temperature": "8310-5",
    "Heart rate": "8867-4",
    "Respiratory rate": "9279-1",
    "SpO2": "59408-5",
    "WBC": "6690-2",
    "Hemoglobin": "718-7",
    "Creatinine": "2160-0",
    "Potassium": "2823-3",
    "Sodium": "2951-2",
    "Pain score": "72514-3",
}
UCUM = {"°C": "Cel", "K/uL": "10*3/uL", "mmHg": "mm[Hg]"}
UB04 = {"home": "01", "transfer": "02", "facility": "03", "home_care": "06", "against_advice": "07"}
UB04 |= {"died": "20", "hospice": "50"}
PRIORITIES = {"emergency": "EM", "urgent": "UR", "elective": "EL"}
CATEGORIES = {"lab": "laboratory", "vital": "vital-signs"}
ICD = {"icd10": "urn:oid:2.16.840.1.113883.6.90", "icd10pcs": "http://www.cms.gov/Medicare/Coding/ICD10"}
TABLES = ("patients", "stays", "moves", "events", "codes", "notes")


def to(kind, name):
    return {"reference": f"{kind}/{name}"}


def coded(system, code):
    """With a local code first, and no words."""
    return {"coding": [{"system": "urn:local", "code": "1001"}, {"system": system, "code": code}]}


def at(moment):
    return moment and moment.replace(" ", "T") + ":00"


def quantity(value, unit):
    return {"value": json.loads(value), "code": UCUM.get(unit, unit)}


def write_fhir(exports, folder):
    tables = {
        name: pd.read_csv(exports / f"{name}.csv", dtype=str).astype(object).where(pd.notna, None)
        for name in TABLES
    }
    folder.mkdir()
    with ExitStack() as stack:
        streams = {}
        for kind, name, fields in _resources(**tables):
            if kind not in streams:
                streams[kind] = stack.enter_context((folder / f"{kind}.ndjson").open("w"))
            streams[kind].write(json.dumps({"resourceType": kind, "id": name} | fields) + "\n")


def _resources(patients, stays, moves, events, codes, notes):
    for one in patients.itertuples():
        yield (
            "Patient",
            one.patient_id,
            {
                "identifier": [{"type": {"coding": [{"code": "MR"}]}, "value": one.record_number}],
                "name": [{"use": "old", "text": "A former name"}, {"use": "official", "text": one.name}],
                "gender": one.sex,
                "birthDate": one.birth_date,
                "deceasedDateTime": at(one.deceased_at),
                "communication": [{"language": {"text": one.language}}],
            },
        )
    units = {unit: f"unit-{number}" for number, unit in enumerate(moves["unit"].unique())}
    for unit, name in units.items():
        yield "Location", name, {"name": unit, "physicalType": coded("urn:hl7", "wa")}
    for unit, bed in moves[["unit", "bed"]].dropna().drop_duplicates().to_numpy():
        place = {"name": bed, "physicalType": coded("urn:hl7", "bd"), "partOf": to("Location", units[unit])}
        yield "Location", f"{units[unit]}-{bed}", place
    places, diagnoses = defaultdict(list), defaultdict(list)
    for one in moves.itertuples():
        place = to("Location", f"{units[one.unit]}-{one.bed}" if one.bed else units[one.unit])
        places[one.stay_id].append({"location": place, "period": {"start": at(one.moved_at)}})
    for one in codes.itertuples():
        fields = {"encounter": to("Encounter", one.stay_id), "code": coded(ICD[one.system], one.code)}
        if one.system == "icd10":
            diagnoses[one.stay_id].append({"condition": to("Condition", one.Index), "rank": int(one.rank)})
            yield "Condition", str(one.Index), fields | {"recordedDate": at(one.recorded_at)}
        else:
            yield "Procedure", f"code-{one.Index}", fields | {"status": "completed"}
    for one in stays.itertuples():
        patient, day = to("Patient", one.patient_id), one.admitted_at[:10]
        cover = {
            "beneficiary": patient,
            "payor": [{"display": one.payer}],
            "period": {"start": day, "end": day},
        }
        yield "Coverage", one.stay_id, cover
        ended = one.disposition and coded("urn:oid:2.16.840.1.113883.6.301.5", UB04[one.disposition])
        yield (
            "Encounter",
            one.stay_id,
            {
                "status": "finished" if one.discharged_at else "in-progress",
                "subject": patient,
                "class": {
                    "system": "urn:oid:1.2.840.114350.1.72.1.7.7.10.696784.13260",
                    "code": "3",
                    "display": "Admission",
                },
                "period": {"start": at(one.admitted_at), "end": at(one.discharged_at)},
                "priority": coded("urn:hl7", PRIORITIES[one.admission_type]),
                "participant": [
                    {"type": [coded("urn:hl7", role)], "individual": {"display": name}}
                    for role, name in (("ADM", "Dr. Night"), ("ATND", one.attending))
                ],
                "serviceType": {"text": one.service},
                "reasonCode": [{"text": one.procedure}],
                "hospitalization": {"dischargeDisposition": ended},
                "location": places[one.stay_id],
                "diagnosis": diagnoses[one.stay_id],
            },
        )
    owners = dict(stays[["stay_id", "patient_id"]].to_numpy())
    for one in events.itertuples():
        kind, fields = _event(one, to("Encounter", one.stay_id), to("Patient", owners[one.stay_id]))
        yield kind, str(one.Index), fields
    for one in notes.itertuples():
        yield (
            "Binary",
            one.note_id,
            {"contentType": "text/plain", "data": base64.encodebytes(one.text.encode()).decode()},
        )
        yield (
            "DocumentReference",
            one.note_id,
            {
                "status": "current",
                "type": {"text": one.note_type},
                "date": at(one.written_at),
                "context": {"encounter": [to("Encounter", one.stay_id)]},
                "content": [{"attachment": {"url": f"Binary/{one.note_id}"}}],
            },
        )


def _event(one, encounter, patient):
    name, start = {"text": one.name}, at(one.occurred_at)
    period, status = {"start": start, "end": at(one.ended_at)}, "completed" if one.ended_at else "active"
    shared = {"encounter": encounter, "subject": patient}
    if one.kind == "medication":
        return "MedicationAdministration", {
            "status": "completed",
            "context": encounter,
            "effectiveDateTime": start,
            "contained": [{"resourceType": "Medication", "id": "m", "code": name}],
            "medicationReference": {"reference": "#m"},
            "dosage": {"route": {"text": one.route}, "dose": quantity(one.value, one.value_unit)},
        }
    if one.kind == "device":
        return "DeviceUseStatement", {
            "status": status,
            "subject": patient,
            "timingPeriod": period,
            "contained": [{"resourceType": "Device", "id": "d", "type": name}],
            "device": {"reference": "#d"},
        }
    if one.kind == "order" or one.name == "comfort care":
        return "ServiceRequest", shared | {
            "status": status,
            "intent": "order",
            "code": name,
            "occurrencePeriod": period,
        }
    if one.kind == "diet":
        return "NutritionOrder", shared | {
            "status": "active",
            "dateTime": start,
            "oralDiet": {"type": [name]},
        }
    if one.kind == "procedure":
        return "Procedure", shared | {"status": "completed", "code": name, "performedDateTime": start}
    result = shared | {
        "status": "final",
        "code": name,
        "effectiveDateTime": start,
        "issued": at(one.recorded_at),
    }
    result["category"] = [coded("urn:hl7", CATEGORIES.get(one.kind, "survey"))]
    if one.name == "Blood pressure":
        result["component"] = [
            {"code": coded("http://loinc.org", code), "valueQuantity": quantity(value, one.value_unit)}
            for code, value in zip(("8480-6", "8462-4"), one.value.split("/"), strict=True)
        ]
    elif one.name in LOINC:
        result["code"] = coded("http://loinc.org", LOINC[one.name])
        result["valueQuantity"] = quantity(one.value, one.value_unit)
    else:
        result["valueDateTime" if one.kind == "plan" else "valueString"] = one.value
    return "Observation", result
