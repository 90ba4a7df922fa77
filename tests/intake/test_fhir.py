import base64
import json

import pytest

from hospflow_core.errors import HospFlowError
from hospflow_core.intake import import_files

AT = "2024-03-04T14:05:00-05:00"
IN_ICU, AT_CLINIC = {"reference": "Encounter/icu"}, {"reference": "Encounter/visit"}


def coded(code, system="", display=None):
    return {"coding": [{"code": code, "system": system, "display": display}]}


def pressure(loinc, value):
    return {"code": coded(loinc), "valueQuantity": {"value": value, "unit": "mm[Hg]"}}


ENCOUNTER = {"status": "in-progress", "subject": {"reference": "Patient/p"}, "period": {"start": AT}}
EXPORT = {
    "Patient": [{"id": "p", "gender": "female", "name": [{"given": ["Ada"], "family": "Okafor"}]}],
    "Location": [
        {"id": "ward", "name": "North", "physicalType": coded("wa")},
        {"id": "bed", "name": "12", "physicalType": coded("bd"), "partOf": {"reference": "Location/ward"}},
    ],
    "Encounter": [
        ENCOUNTER
        | {"id": "stay", "class": {"code": "IMP"}, "location": [{"location": {"reference": "Location/bed"}}]},
        ENCOUNTER | {"id": "icu", "class": {"code": "ACUTE"}, "partOf": {"reference": "Encounter/stay"}},
        ENCOUNTER | {"id": "visit", "class": {"code": "AMB"}},
    ],
    "Observation": [
        {
            "id": str(n),
            "status": "final",
            "encounter": where,
            "effectiveDateTime": AT,
            "code": coded("85354-9"),
        }
        | {"category": [coded("vital-signs")], "component": [pressure("8462-4", 80), pressure("8480-6", 120)]}
        for n, where in enumerate([IN_ICU, AT_CLINIC])
    ],
    "Medication": [{"id": "m", "code": {"text": "cefazolin"}}],
    "MedicationAdministration": [
        {"id": status, "status": status, "context": IN_ICU, "effectiveDateTime": AT}
        | {"medicationReference": {"reference": "Medication/m"}, "dosage": {"route": {"text": "IV"}}}
        for status in ("completed", "not-done")
    ],
    "Condition": [{"encounter": IN_ICU, "code": coded("I50.9", "http://hl7.org/fhir/sid/icd-10-cm")}],
    "Procedure": [
        {"id": "1", "status": "completed", "encounter": IN_ICU, "performedDateTime": AT}
        | {"code": coded("0DTJ4ZZ", "http://www.cms.gov/Medicare/Coding/ICD10")}
    ],
    "DocumentReference": [
        {"id": "n", "status": "current", "date": AT, "context": {"encounter": [IN_ICU]}}
        | {
            "content": [
                {
                    "attachment": {
                        "contentType": "text/plain",
                        "data": base64.b64encode("Ça va".encode()).decode(),
                    }
                }
            ]
        }
    ],
    "Appointment": [
        {"id": "a", "status": "noshow", "start": AT, "end": "2024-03-04T14:35:00-05:00"}
        | {"participant": [{"actor": {"reference": "Practitioner/d"}}, {"actor": {"reference": "Patient/p"}}]}
    ],
    "Schedule": [{"id": "s", "actor": [{"reference": "Location/eye", "display": "Eye clinic"}]}],
    "Slot": [
        {"id": status, "status": status, "start": AT, "schedule": {"reference": "Schedule/s"}}
        for status in ("free", "busy")
    ],
}


def test_each_kind_of_resource_fills_its_table(site):
    for kind, resources in EXPORT.items():
        site.write(
            f"{kind}.ndjson", "".join(json.dumps({"resourceType": kind} | one) + "\n" for one in resources)
        )
    report = import_files(site.workspace, [site.folder])
    assert (report.rows_set_aside, report.skipped) == (0, {})
    assert site.rows("patients", "name, sex") == [("Ada Okafor", "female")]
    assert site.rows("stays", "stay_id, patient_id, admitted_at") == [("stay", "p", "2024-03-04 14:05:00")]
    assert site.rows("moves", "unit, bed") == [("North", "12")]
    assert site.rows("events", "stay_id, kind, name, value, route") == [
        ("stay", "medication", "cefazolin", None, "IV"),
        ("stay", "vital", "blood pressure", "120/80", None),
    ]
    assert site.rows("codes", "system, code") == [("icd10", "I50.9"), ("icd10pcs", "0DTJ4ZZ")]
    assert site.rows("notes", "stay_id, text") == [("stay", "Ça va")]
    assert site.rows("appointments", "patient_id, provider, status, minutes") == [
        ("p", "d", "no_show", "30.0")
    ]
    assert site.rows("slots", "slot_id, clinic") == [("free", "Eye clinic")]


def test_a_file_cut_short_is_refused_without_quoting_it(site):
    line = json.dumps({"resourceType": "Patient"} | EXPORT["Patient"][0])
    with pytest.raises(HospFlowError, match="cut short") as refusal:
        site.take("Patient.ndjson", f"{line}\n{line[:-5]}")
    assert "Okafor" not in str(refusal.value)


def test_a_file_of_several_kinds_is_refused_rather_than_read_as_its_first(site):
    mixed = '{"resourceType": "Patient", "id": "p"}\n{"resourceType": "Encounter", "id": "e"}\n'
    with pytest.raises(HospFlowError, match="mixes kinds of FHIR resource"):
        site.take("all.ndjson", mixed)
