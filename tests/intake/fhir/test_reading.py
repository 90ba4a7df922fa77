"""One export, in the forms that servers give it."""

import base64
import json

import pytest

from hospflow_core.errors import HospFlowError
from hospflow_core.inpatient.barriers import catalogue, measures
from hospflow_core.intake import import_files
from hospflow_core.intake.profiles import load_profile
from tests.intake.fhir.resources import (
    LOINC,
    SNOMED,
    charted,
    coded,
    day,
    encounter,
    lay_in,
    location,
    note,
    resource,
    result,
    slot,
    stored,
    to,
    visit,
)

EPIC_CLASS = {
    "system": "urn:oid:1.2.840.114350.1.72.1.7.7.10.696784.13260",
    "code": "3",
    "display": "Admission",
}
EPIC_TYPE = "urn:oid:1.2.840.114350.1.13.9.2.7.10.698084."


def test_which_encounters_are_stays(site, night):
    def epic(name, patient_class):
        kinds = [coded(f"{EPIC_TYPE}18875|1|Emergency"), coded(f"{EPIC_TYPE}10110|9|{patient_class}")]
        return encounter(
            name, type=kinds, hospitalization={}, location=[lay_in("w")], **{"class": EPIC_CLASS}
        )

    report = night(
        location("w", "Birch", "wa"),
        location("ed", "Main Emergency", "wa"),
        epic("epic", "Inpatient"),
        epic("epic-obs", "Observation"),
        epic("epic-ed", "Emergency"),
        encounter("oracle-obs", type=[coded("https://fhir.cerner.com/x/codeSet/71|309312|Observation")]),
        encounter(
            "via-ed", code="EMER", hospitalization={}, location=[lay_in("ed"), lay_in("w", day(1, "15:00"))]
        ),
        encounter("ed-only", code="EMER", hospitalization={}, location=[lay_in("ed")]),
        encounter("infusion", end=day(1, "09:40"), code="AMB", hospitalization={}, location=[lay_in("w")]),
        encounter("icu", partOf=to("Encounter/epic"), subject=to("Patient/of-epic")),
        encounter("baby", partOf=to("Encounter/epic")),
        encounter("local", code="77"),
        encounter("later", day(25), status="planned", location=[lay_in("w")]),
    )
    assert site.rows("stays", "stay_id, patient_class, admission_type") == [
        ("baby", "inpatient", None),
        ("epic", "inpatient", "emergency"),
        ("epic-obs", "observation", "emergency"),
        ("oracle-obs", "observation", None),
        ("via-ed", "inpatient", None),
    ]
    assert site.rows("planned_admissions", "planned_id, planned_for, unit") == [
        ("later", stored(25), "Birch")
    ]
    assert "unknown class 77" in report.notices[0]


def test_a_profile_maps_classes_and_other_codes(site, night):
    profile = site.write(
        "own.toml",
        '[codes]\nclass = { 77 = "observation", IMP = "outpatient" }\n'
        'disposition = { "urn:ours|5" = "hospice" }\nlab = { K1 = "Potassium" }',
    )
    ended = {"dischargeDisposition": coded("urn:ours|5", "urn:hl7|home")}
    stays = [encounter("s", end=day(3), code="77", hospitalization=ended), encounter("other")]
    night(*stays, result("k", coded("urn:ours|K1")), profile=profile)
    assert site.rows("stays", "stay_id, patient_class, disposition") == [("s", "observation", "hospice")]
    assert site.rows("events", "kind, name") == [("lab", "Potassium")]
    with pytest.raises(HospFlowError, match=r"codes\.klass means nothing"):
        night(*stays, profile=site.write("typo.toml", '[codes.klass]\n1 = "inpatient"'))


def test_dispositions_and_ends(site, night):
    said = {
        "died": coded("urn:local|1|Other", "urn:oid:2.16.840.1.113883.12.112|41"),
        "facility": coded("https://www.nubc.org/CodeSystem/PatDischargeStatus|62"),
        "hospice": coded("urn:local|20|Hospice/Home"),
        "home_care": coded(text="Home-Health Care Svc"),
        None: coded("urn:local|01"),
    }
    finished = {"status": "finished"}
    report = night(
        *(
            encounter(str(n), end=day(3), hospitalization={"dischargeDisposition": c})
            for n, c in said.items()
        ),
        encounter("end-by-length", length={"value": 2, "code": "d"}, **finished),
        encounter(
            "end-by-place", location=[lay_in("w", period={"start": day(1), "end": day(4)})], **finished
        ),
        encounter("end-by-update", updated=day(5), **finished),
        encounter("end-expected", end=day(9), updated=day(5), status="in-progress"),
        encounter("end-unknown", **finished),
    )
    assert dict(site.rows("stays", "stay_id, disposition", "stay_id NOT LIKE 'end%'")) == {
        str(n): n for n in said
    }
    assert [file.unknown_values for file in report.files if file.table == "stays"] == [
        {"disposition": {"01": 1}}
    ]
    ends = [end for _, end in site.rows("stays", "stay_id, discharged_at", "stay_id LIKE 'end%'")]
    assert ends == [stored(3), stored(4), stored(5), None]
    assert site.rows("events", "name, value, occurred_at") == [
        ("expected discharge date", "2025-05-09", stored(5))
    ]


def test_units_and_beds(site, night):
    def shown(words, form=None, **fields):
        return {"location": {"display": words}, "physicalType": form and coded(f"urn:hl7|{form}")} | fields

    night(
        location("site", "General", "si"),
        location("n", "1N", inside="site"),
        location("r", "0152", "ro", "n"),
        location("b", "A", "bd", "r"),
        location("icu", "ICU", "wa"),
        encounter("chain", location=[lay_in("site"), lay_in("b"), lay_in("icu", status="completed")]),
        encounter(
            "epic",
            location=[
                shown("4 North", period={"start": day(1)}),
                shown("4 North"),
                shown("The Group"),
                shown("N08", "ro"),
                shown("N08-A", "bd"),
            ],
        ),
        encounter(
            "history",
            location=[
                lay_in("b", day(3)),
                lay_in("icu", day(1)),
                lay_in("site", day(2)),
                lay_in("icu", day(9), status="reserved"),
            ],
        ),
        encounter("path", location=[shown("General, Tower, 2S, 0201, B")]),
    )
    assert site.rows("moves", "stay_id, day(moved_at), unit, bed") == [
        ("chain", "1", "1N", "0152 A"),
        ("epic", "1", "4 North", "N08-A"),
        ("history", "1", "ICU", None),
        ("history", "3", "1N", "0152 A"),
        ("path", "1", "2S", "0201 B"),
    ]


def test_patients(site, night):
    def number(value, **fields):
        return {"type": coded("urn:local|10", "urn:hl7|MR"), "system": "urn:mrn", "value": value} | fields

    night(
        resource(
            "Patient/a",
            birthDate="1948",
            identifier=[number("1", use="old"), number("2")],
            name=[
                {"use": "official", "family": "Was", "period": {"end": "2001-01-01"}},
                {"given": ["Ida"], "family": "Now"},
            ],
            telecom=[
                {"system": "phone", "use": "work", "value": "1"},
                {"system": "phone", "use": "home", "value": "2"},
            ],
            communication=[
                {"language": coded(text="English")},
                {"language": coded(text="Somali"), "preferred": True},
            ],
        ),
        resource(
            "Patient/b",
            birthDate="1948-02",
            deceasedBoolean=True,
            identifier=[{"system": "http://hl7.org/fhir/sid/us-ssn", "value": "000"}],
        ),
        resource("Patient/c", deceasedDateTime="2024-02", deceasedBoolean=False),
        encounter("s", day(6), subject={"identifier": {"system": "urn:mrn", "value": "2"}}),
    )
    assert site.rows(
        "patients", "patient_id, record_number, name, phone, language, birth_date, deceased_at"
    ) == [
        ("a", "2", "Ida Now", "2", "Somali", "1948-07-01", None),
        ("b", None, None, None, None, "1948-02-15", stored(6)),
        ("c", None, None, None, None, None, "2024-02-29 00:00:00"),
    ]
    assert site.column("stays", "patient_id") == ["a"]


def test_results(site, night):
    def part(code, value, unit):
        return {
            "code": coded("urn:local|1", f"{LOINC}|{code}"),
            "valueQuantity": {"value": value, "code": unit},
        }

    night(
        encounter("s"),
        encounter("clinic", code="AMB"),
        result(
            "1",
            coded(f"{LOINC}|85354-9"),
            component=[part("8462-4", 105.0, "mm[Hg]"), part("8480-6", 190, "mm[Hg]")],
        ),
        result(
            "2",
            coded("urn:local|9|PLT CT", f"{LOINC}|777-3"),
            valueQuantity={"value": 10, "comparator": "<", "code": "10*9/L"},
        ),
        result("3", coded(f"{LOINC}|2955-3", text="Sodium"), valueQuantity={"value": 20}, encounter=None),
        result(
            "4",
            coded(f"{LOINC}|2708-6"),
            valueQuantity={"value": 91, "unit": "%"},
            component=[part("3151-8", 4, "L/min")],
        ),
        result(
            "5",
            coded(text="Ferritin"),
            valueString="high",
            category=[coded("urn:local|7"), coded("urn:hl7|laboratory")],
        ),
        result("6", coded(text="Before the stay"), encounter=None, effectiveDateTime=day(1, "08:00")),
        result(
            "7", coded(text="Another's"), encounter=to("Encounter/clinic"), subject=to("Patient/of-clinic")
        ),
    )
    assert site.rows("events", "stay_id, kind, name, value, value_unit") == [
        ("s", "lab", "Ferritin", "high", None),
        ("s", "lab", "Platelets", "<10", "10^9/L"),
        ("s", "lab", "Urine sodium", "20", None),
        ("s", "vital", "Blood pressure", "190/105", "mmHg"),
        ("s", "vital", "Oxygen flow rate", "4", "L/min"),
        ("s", "vital", "SpO2", "91", "%"),
    ]


def test_the_catalogues_measures_have_loinc_codes(site):
    rules, codes = (
        catalogue.parsed(catalogue.source(site.workspace)),
        load_profile(site.workspace.root, "fhir").codes,
    )
    found = {
        name: measures.measure_of(rules, kind, name, "")
        for kind in ("lab", "vital", "assessment")
        for name in codes[kind].values()
    }
    by_name_alone = {"sedation_score", "delirium_score", "bladder_volume"}
    assert set(found.values()) - {None} == set(rules.measures) - by_name_alone
    assert all(name.startswith(("Urine", "Diastolic")) for name, measure in found.items() if not measure)


def test_orders_diets_medicines_and_devices(site, night):
    def order(kind, name, **fields):
        words = {"code": coded(text=name), "medicationCodeableConcept": coded(text=name)}
        return charted(f"{kind}Request/{name}", **words | {"status": "active", "authoredOn": day(2)} | fields)

    by_vein = [{"route": coded(f"{SNOMED}|47625008")}]
    night(
        encounter("s"),
        order("Service", "MRI"),
        order("Service", "Echo", status="completed", updated=day(3)),
        order("Service", "CT", status="revoked"),
        order("Service", "PET", intent="proposal"),
        order("Service", "CMO", code=coded(f"{SNOMED}|133918004")),
        order("Medication", "heparin", dosageInstruction=by_vein),
        order("Medication", "furosemide", dosageInstruction=[{"asNeededBoolean": True}]),
        order("Medication", "aspirin", category=[coded("urn:hl7|discharge")]),
        charted(
            "MedicationAdministration/1",
            status="completed",
            effectiveDateTime=day(2),
            request=to("MedicationRequest/heparin"),
            medicationCodeableConcept=coded("urn:local|88"),
        ),
        charted(
            "MedicationAdministration/2",
            status="not-done",
            effectiveDateTime=day(2),
            medicationCodeableConcept=coded(text="x"),
        ),
        charted(
            "NutritionOrder/1",
            status="revoked",
            updated=day(4),
            dateTime=day(2),
            oralDiet={"type": [coded(text="NPO")]},
        ),
        charted(
            "NutritionOrder/2",
            status="active",
            dateTime=day(4),
            enteralFormula={"baseFormulaProductName": "Brand"},
        ),
        resource("Device/d", type=coded(text="Chest tube"), patient=to("Patient/of-s")),
        charted("DeviceUseStatement/1", device=to("Device/d"), timingPeriod={"start": day(2), "end": day(3)}),
    )
    assert site.rows("events", "kind, name, route, day(ended_at)") == [
        ("device", "Chest tube", None, "3"),
        ("diet", "NPO", None, "4"),
        ("diet", "Tube feeding", None, None),
        ("medication", "heparin", "IV", None),
        ("order", "Echo", None, "3"),
        ("order", "MRI", None, None),
        ("order", "heparin", "IV", None),
        ("plan", "comfort care", None, None),
    ]


def test_notes(site, night):
    report = night(
        encounter("s"),
        note(
            "html",
            "text/html;charset=utf-8",
            b"<style>p{}</style><p>No <b>fever</b> &amp; pain.</p><p>Home.</p>",
        ),
        note("rtf", "application/rtf", rb"{\rtf1\ansi{\fonttbl{\f0 Arial;}}37\'b0C\par Home.}"),
        note("named", "text/plain; charset=ISO-8859-2", "Łódź".encode("iso8859-2")),
        note("unnamed", "text/plain", "It’s 37°C".encode("cp1252")),
        note("utf8", "text/plain", "Ça va".encode()),
        note(
            "binary",
            "https://example.org/fhir/Binary/b",
            None,
            relatesTo=[{"code": "replaces", "target": to("DocumentReference/old")}],
        ),
        resource("Binary/b", contentType="text/html", data=base64.b64encode(b"<p>Apart</p>").decode()),
        note("old", "text/plain", b"Old"),
        note("pdf", "application/pdf", b"%PDF"),
        note("wrong", "text/plain", b"Another's", docStatus="entered-in-error"),
    )
    assert dict(site.rows("notes", "note_id, text")) == {
        "binary": "Apart",
        "html": "No fever & pain.\n\nHome.",
        "named": "Łódź",
        "rtf": "37°C\nHome.",
        "unnamed": "It’s 37°C",
        "utf8": "Ça va",
    }
    assert [sorted(file.left_out.values()) for file in report.files if file.table == "notes"] == [[1, 2]]


def test_visits_and_slots(site, night):
    night(
        location("eye", "Eye clinic"),
        location("r", "Room 2", "ro", "eye"),
        resource("Practitioner/d", name=[{"given": ["Li"], "family": "Wen"}]),
        resource("PractitionerRole/r", practitioner=to("Practitioner/d")),
        resource("Schedule/d", actor=[to("PractitionerRole/r"), to("Location/eye")]),
        slot("free"),
        slot("busy", "busy"),
        visit("group", "Location/r", "Patient/a", "Patient/b", "Practitioner/d"),
        visit(
            "off",
            "Patient/c",
            status="cancelled",
            updated=day(9),
            cancelationReason=coded("urn:local|4", "urn:hl7|prov"),
        ),
    )
    assert site.rows("appointments", "patient_id, status, clinic, provider, minutes, cancelled_at") == [
        ("a", "booked", "Eye clinic", "Li Wen", "30.0", None),
        ("b", "booked", "Eye clinic", "Li Wen", "30.0", None),
        ("c", "clinic_cancelled", None, None, "30.0", stored(9)),
    ]
    assert site.rows("slots", "slot_id, clinic, provider") == [("free", "Eye clinic", "Li Wen")]


WARD = {"resourceType": "Location", "id": "w", "name": "Süd {1"}


def bundle(name):
    stay = encounter(name, subject=to("urn:uuid:1"), contained=[WARD], location=[{"location": to("#w")}])
    entries = [
        {"fullUrl": "urn:uuid:1", "resource": {"resourceType": "Patient", "id": f"p-{name}"}},
        {"fullUrl": "urn:uuid:s", "resource": stay},
    ]
    return {"resourceType": "Bundle", "type": "transaction", "entry": entries}


def plain(name):
    patient = to(f"https://example.org/Patient/p-{name}/_history/2")
    stay = encounter(name, subject=patient, location=[lay_in(name)])
    return [resource(f"Immunization/{name}"), WARD | {"id": name}, stay]


def test_forms_of_a_file(site):
    forms = {
        "lines": "\r\n\r\n".join(json.dumps(one, ensure_ascii=False) for one in plain("lines")).encode(
            "utf-8-sig"
        ),
        "list": json.dumps(plain("list")),
        "nested": json.dumps({"resourceType": "Bundle", "entry": [{"resource": bundle("nested")}]}),
        "pretty": json.dumps(bundle("pretty"), indent=2).encode("utf-16"),
    }
    report = import_files(site.workspace, [site.write(f"{name}.json", forms[name]) for name in forms])
    assert report.notices == ["Resources of kinds that are not read: Immunization (2)"]
    assert site.rows("stays", "stay_id, patient_id, unit") == [
        (name, f"p-{name}", "Süd {1") for name in forms
    ]


@pytest.mark.parametrize("damaged", ['"Okafor"}', '"Okafor"}]', '"Okafor", "given": 3}]}'])
def test_a_damaged_file_is_refused_without_quoting_it(site, damaged):
    with pytest.raises(HospFlowError, match=r"Patient\.ndjson: it is cut short") as refusal:
        site.take("Patient.ndjson", '{"resourceType": "Patient", "id": "p", "name": [{"family": ' + damaged)
    assert "Okafor" not in str(refusal.value)


def test_the_present_attending_and_discharge_orders(site, night):
    def attended(name, **period):
        return {"type": [coded("urn:hl7|ATND")], "individual": to(f"Practitioner/{name}"), "period": period}

    doctors = [resource(f"Practitioner/{name}", name=[{"text": f"Dr. {name}"}]) for name in ("Oak", "Elm")]
    orders = [
        charted(f"ServiceRequest/{status}", updated=day(3), status=status, authoredOn=day(2), code=code)
        for status, code in (
            ("revoked", coded(f"{SNOMED}|58000006")),
            ("completed", {"text": "Discharge Patient"}),
        )
    ]
    people = [attended("Elm", start=day(2)), attended("Oak", start=day(1), end=day(2))]
    night(encounter("s", participant=people), *doctors, *orders)
    assert site.column("stays", "attending") == ["Dr. Elm"]
    assert site.rows("events", "event_id, kind, name, ended_at") == [
        ("ServiceRequest/completed", "order", "discharge order", None),
        ("ServiceRequest/revoked", "order", "discharge order", stored(3)),
    ]
