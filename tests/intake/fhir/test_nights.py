"""Exports of only what changed, one after another."""

import pytest

from hospflow_core.access.erasure import erase
from hospflow_core.intake import import_files, take_drop_folder, undo_import
from tests.intake.fhir.resources import (
    LOINC,
    charted,
    coded,
    day,
    deletions,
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

ICD10 = "urn:oid:2.16.840.1.113883.6.90"
FEVER = {"code": coded(f"{LOINC}|8310-5"), "valueQuantity": {"value": 39}}
CLINIC = [location("eye", "Eye clinic"), resource("Schedule/d", actor=[to("Location/eye")])]


def diagnosis(name, code, **fields):
    return charted(f"Condition/{name}", code=coded("urn:local|1", f"{ICD10}|{code}"), **fields)


@pytest.mark.slow
def test_names_and_stays_are_remembered_until_undone(site, night):
    via_ed = {"code": "EMER", "hospitalization": {}, "location": [lay_in("w")]}
    part = encounter("icu", partOf=to("Encounter/s"), subject=to("Patient/of-s"))
    night(
        location("w", "Birch", "wa"),
        resource("Medication/m", code=coded(text="cefazolin")),
        encounter("s", **via_ed),
        part,
        *CLINIC,
    )
    night(location("w", "Wrong", "wa"))
    undo_import(site.workspace)
    dose = {
        "context": to("Encounter/icu"),
        "medicationReference": to("Medication/m"),
        "effectiveDateTime": day(2),
    }
    night(encounter("s", end=day(3), **via_ed), resource("MedicationAdministration/1", **dose), slot("1"))
    assert site.rows("stays", "stay_id, discharged_at, unit") == [("s", stored(3), "Birch")]
    assert site.rows("events", "stay_id, name") == [("s", "cefazolin")]
    assert site.column("slots", "clinic") == ["Eye clinic"]
    erase(site.workspace, "of-s", by="it")
    assert not site.rows("fhir_references", "reference", "reference LIKE 'Encounter/%'")


@pytest.mark.slow
def test_an_id_does_not_replace_a_units_name_from_before_names_were_remembered(site, night):
    site.take("stays.csv", f"stay_id,patient_id,admitted_at\ns,of-s,{stored(1)}\n")
    site.take("moves.csv", f"stay_id,moved_at,unit\ns,{stored(1)},Birch\n")
    report = night(encounter("s", end=day(3), code="EMER", hospitalization={}, location=[lay_in("w")]))
    assert (site.column("stays", "discharged_at"), site.column("moves", "unit")) == ([stored(3)], ["Birch"])
    assert "Export Location too" in report.notices[0]


@pytest.mark.slow
def test_a_server_that_gives_only_the_present_bed_still_gives_moves(site, night):
    night(location("a", "Ash", "wa"), location("b", "Birch", "wa"), encounter("s", location=[lay_in("a")]))
    night(encounter("s", location=[lay_in("b")], updated=day(3)))
    night(encounter("s", location=[lay_in("b")], updated=day(5), end=day(5)))
    assert site.rows("moves", "moved_at, unit") == [(stored(1), "Ash"), (stored(3), "Birch")]


@pytest.mark.slow
def test_what_was_charted_in_the_emergency_department_follows_the_admission(site, night):
    night(encounter("s", code="EMER"), result("1", **FEVER))
    night(encounter("s"))
    assert site.rows("events", "stay_id, value") == [(*site.column("stays", "stay_id"), "39")]


@pytest.mark.slow
def test_corrections_replace_moves_codes_and_components(site, night):
    night(
        encounter("s", location=[lay_in("a", day(1)), lay_in("b", day(3))]),
        diagnosis("1", "I50.9"),
        diagnosis("2", "J44.9"),
        diagnosis("3", "J44.9"),
        result("1", coded(text="Panel"), component=[FEVER]),
    )
    ranks = [("1", "AD", 2), ("2", "AD", 1), ("1", "billing", 1)]
    listed = [
        {"condition": to(f"Condition/{c}"), "use": coded(f"urn:hl7|{use}"), "rank": n} for c, use, n in ranks
    ]
    night(
        encounter("s", location=[lay_in("a", day(1)), lay_in("b", day(2))], diagnosis=listed),
        diagnosis("1", "I50.23"),
        deletions("Condition/3"),
        result("1", coded(text="Panel")),
    )
    assert site.rows("moves", "moved_at, unit") == [(stored(1), "a"), (stored(2), "b")]
    assert site.rows("codes", "system, code, rank") == [("icd10", "I50.23", "1.0"), ("icd10", "J44.9", None)]
    assert site.column("events", "name") == ["Panel"]


@pytest.mark.slow
def test_deleted_and_erroneous_resources_are_withdrawn_and_may_return(site, night):
    first = [
        resource("Patient/a"),
        encounter("s", location=[lay_in("w")]),
        encounter("gone"),
        encounter("error"),
        diagnosis("1", "I10"),
        result("1", **FEVER),
        result("2", **FEVER),
        note("1", "text/plain", b"x"),
        note("2", "text/plain", b"x"),
        charted("Procedure/1", status="completed", code=coded("urn:oid:2.16.840.1.113883.6.4|0DTJ4ZZ")),
        charted("ServiceRequest/1", code=coded(text="MRI"), authoredOn=day(2)),
        visit("1", "Patient/a", "Patient/b"),
        slot("1"),
        *CLINIC,
    ]
    tables = {
        "patients": "patient_id",
        "stays": "stay_id",
        "events": "name",
        "codes": "code",
        "notes": "text",
    }
    tables |= {"appointments": "patient_id", "slots": "slot_id"}
    night(*first)
    before = {table: site.column(table, name) for table, name in tables.items()}
    gone = (
        "Patient/a Encounter/gone Condition/1 Procedure/1 Observation/1 DocumentReference/1 ServiceRequest/1"
    )
    night(
        deletions(*gone.split(), "https://example.org/fhir/Appointment/1", "Slot/1"),
        encounter("error", status="entered-in-error"),
        result("2", **FEVER, status="entered-in-error"),
        note("2", "Binary/absent", None, status="superseded"),
    )
    assert {table: rows for table, name in tables.items() if (rows := site.column(table, name))} == {
        "stays": ["s"]
    }
    night(*first)
    assert {table: site.column(table, name) for table, name in tables.items()} == before


@pytest.mark.slow
def test_merges_are_read_from_either_record_and_can_be_reversed(site, night):
    def link(kind, other):
        return [{"type": kind, "other": to(f"Patient/{other}")}]

    night(
        *(
            encounter(name) | {"period": {"start": day(n), "end": day(n + 1)}}
            for n, name in ((1, "a"), (5, "b"))
        ),
        resource("Patient/of-a", gender="male"),
    )
    night(
        resource("Patient/new", link=link("replaces", "of-a")),
        resource("Patient/of-b", link=link("replaced-by", "new")),
    )
    assert site.column("stays", "patient_id") == ["new", "new"]
    night(resource("Patient/of-b", active=True))
    assert site.column("stays", "patient_id") == ["new", "of-b"]


@pytest.mark.slow
def test_a_late_export_replaces_nothing_newer_even_beside_a_new_one(site, night):
    first = night(encounter("s", updated=day(2)), encounter("t", updated=day(2)), take=False)
    night(encounter("s", end=day(3), updated=day(3)))
    third = night(encounter("t", end=day(4), updated=day(4)), take=False)
    import_files(site.workspace, [third, first])
    assert site.column("stays", "discharged_at") == [stored(3), stored(4)]


@pytest.mark.slow
def test_only_a_full_list_of_slots_removes_those_that_it_lacks(site, night):
    night(*CLINIC, visit("1", "Patient/a"), *(slot(str(number)) for number in range(6)))
    night(slot("0", "busy"), slot("6"))
    assert site.column("slots", "slot_id") == list("123456")
    since = {"transactionTime": day(3), "request": "https://example.org/$export?_since=2025-05-02"}
    night(since, *map(slot, "1234"))
    assert site.column("slots", "slot_id") == list("123456")
    night(*map(slot, "1234"))
    assert site.column("slots", "slot_id") == list("1234")


@pytest.mark.slow
def test_planned_admissions_and_the_wait_list_follow_their_resources(site, night):
    waiting = {"status": "waitlist", "start": None, "end": None, "requestedPeriod": [{"end": "2025-06-01"}]}
    night(
        *CLINIC,
        *(encounter(name, day(9), status="planned") for name in "abc"),
        *(visit(name, f"Patient/{name}", "Location/eye", **waiting) for name in "abc"),
    )
    night(
        encounter("a", day(9, "11:00")),
        encounter("b", day(9), status="cancelled", updated=day(8)),
        visit("a", "Patient/a", "Location/eye"),
        deletions("Appointment/b"),
    )
    assert site.rows("planned_admissions", "planned_id, stay_id, cancelled_at") == [
        ("a", "a", None),
        ("b", None, stored(8)),
        ("c", None, None),
    ]
    assert site.rows("waitlist", "patient_id, clinic, due_by") == [("c", "Eye clinic", "2025-06-01")]


@pytest.mark.slow
def test_a_drop_folder_takes_a_small_night_after_a_full_one(site, night):
    night(*(encounter(str(number), updated=day(2)) for number in range(30)), take=False)
    assert not take_drop_folder(site.workspace, site.folder).held_back
    quiet = night(encounter("1", end=day(3), updated=day(3)), deletions("Encounter/2"), take=False)
    (quiet / "Observation.ndjson").touch()
    assert not take_drop_folder(site.workspace, site.folder).held_back
    assert len(site.rows("stays", "stay_id", "discharged_at IS NULL")) == 28
