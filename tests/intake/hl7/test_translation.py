"""What each message makes of the tables, worked out in memory."""

from base64 import b64encode
from dataclasses import replace
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hospflow_core.errors import HospFlowError
from hospflow_core.intake.hl7 import translation
from hospflow_core.intake.hl7.dialect import Dialect
from hospflow_core.intake.hl7.records import Records
from hospflow_core.intake.hl7.text import RefusedError
from hospflow_core.intake.profiles import Profile
from tests.hl7_feed import message, segment

ADMIT = message("ADT^A01", "202603020805", pv1={3: "4W^12^A", 44: "202603020800"})
TO_ICU = message("ADT^A02", "202603031000", pv1={3: "ICU^^3"})


def order(at, control, number, name="", *more, orc=None, obr=None):
    request = [segment("OBR", {4: name} | (obr or {}))] * bool(name)
    return message("ORM^O01", at, segment("ORC", {1: control, 2: number} | (orc or {})), *request, *more)


def result(at, *observations, obr=None, **others):
    lines = [segment("OBX", {11: "F"} | fields) for fields in observations]
    return message("ORU^R01", at, segment("OBR", {7: "202603030600"} | (obr or {})), *lines, **others)


class Tables:
    def __init__(self, dialect, messages):
        self.records, self.remarks = Records(), []
        for number, raw in enumerate(messages):
            read = translation.read(raw, dialect)
            read.remarks = self.remarks
            self.records.begin(number, read.at)
            translation.TRANSLATORS[read.type](read, self.records)

    def __call__(self, table, columns, found_by="V1"):
        return [tuple(map(row.get, columns.split())) for row in self.records.rows(table, found_by)]


@pytest.fixture(scope="module")
def after(hospital):
    workspace = hospital()

    def tables(*messages, **profile):
        dialect = Dialect.of(workspace, Profile(**profile))
        return Tables(replace(dialect, zone=ZoneInfo("America/New_York")), messages)

    return tables


def test_an_admission_fills_the_patient_the_stay_and_the_first_move(after):
    pid = {3: "P1^^^EPI^PI~778^^^GH^MR", 5: "Okafor^Ada", 7: "19500303", 8: "F", 13: "^PRN^PH^^^555^0100"}
    pv1 = {3: "4W^12^A", 4: "E", 7: "88^Reyes^Luis", 10: "MED", 19: "V1^^^GH^VN", 44: "202603020800"}
    tables = after(
        message("ADT^A01", "202603020805", "IN1|1|||Medicare", pid=pid, pv1=pv1, pv2={9: "202603051100"})
    )
    assert tables("patients", "record_number name birth_date sex phone", "P1") == [
        ("778", "Ada Okafor", "1950-03-03", "female", "555 0100")
    ]
    assert tables("stays", "patient_id admitted_at unit bed admission_type attending age payer") == [
        ("P1", "2026-03-02 08:00:00", "4W", "12-A", "emergency", "Luis Reyes", "75", "Medicare")
    ]
    assert tables("moves", "moved_at unit") == [("2026-03-02 08:00:00", "4W")]
    assert tables("events", "name value") == [("expected discharge date", "2026-03-05")]


def test_an_empty_field_changes_nothing_and_two_quotes_delete(after):
    first = message("ADT^A08", "202603020900", pv1={7: "88^Reyes^Luis", 10: "MED"}, pv2={9: "20260305"})
    again = message("ADT^A08", "202603020930", pv2={9: "20260305"})
    tables = after(ADMIT, first, again, message("ADT^A08", "202603021000", pv1={7: '""'}, pv2={9: '""'}))
    assert tables("stays", "unit service attending") == [("4W", "MED", None)]
    assert tables("events", "value") == [("2026-03-05",), (None,)]


def test_transfers_and_discharges_and_their_cancellations(after):
    back = message("ADT^A12", "202603031010", pv1={3: "4W^12^A"})
    died = message("ADT^A03", "202603041200", pid={30: "Y"}, pv1={36: "20", 45: "202603041130"})
    assert after(ADMIT, TO_ICU)("stays", "unit bed") == [("ICU", "3")]
    tables = after(ADMIT, TO_ICU, back, back, died)
    assert tables("moves", "unit") == [("4W",)]
    assert tables("stays", "unit discharged_at disposition") == [("4W", "2026-03-04 11:30:00", "died")]
    tables = after(ADMIT, died, message("ADT^A13", "202603041210", pv1={45: "202603041130"}))
    assert tables("stays", "discharged_at disposition") == [(None, None)]
    assert tables("patients", "deceased_at", "P1") == [(None,)]


@pytest.mark.parametrize(
    ("said", "stored"), [("202603030800", "2026-03-03 08:00:00"), ("202603031500", None), ("20260303", None)]
)
def test_an_update_gives_the_discharge_only_once_it_is_past(after, said, stored):
    update = message("ADT^A08", "202603030900", pv1={45: said})
    assert after(ADMIT, update)("stays", "discharged_at") == [(stored,)]


def test_a_cancelled_admission_is_not_brought_back_by_an_update(after):
    update = message("ADT^A08", "202603021000", pv1={3: "4W", 44: "202603020800"})
    assert after(ADMIT, message("ADT^A11", "202603020900"), update)("stays", "stay_id") == []


def test_a_corrected_admission_time_takes_the_first_move_along(after):
    tables = after(ADMIT, message("ADT^A08", "202603021000", pv1={3: "4W^12^A", 44: "202603020715"}))
    assert tables("moves", "moved_at") == tables("stays", "admitted_at") == [("2026-03-02 07:15:00",)]


def test_only_inpatients_and_observation_patients_have_stays(after):
    for patient_class in "EOPR":
        tables = after(
            message("ADT^A04", "202603020600", pv1={2: patient_class, 3: "4W", 44: "202603020600"})
        )
        assert (tables("stays", "stay_id"), tables.remarks) == ([], ["its visit is not a stay"])
    assert after(ADMIT, message("ADT^A07", "202603021200", pv1={2: "O"}))("stays", "stay_id") == []
    observed = after(ADMIT, message("ADT^A07", "202603021200", pv1={2: "O", 18: "OBS"}))
    assert observed("stays", "patient_class") == [("observation",)]


def test_an_admitted_patient_in_the_emergency_department_waits_for_a_bed(after):
    boards = message(
        "ADT^A06", "202603020800", pv1={3: "ED^7", 42: "4W", 44: "202603020500"}, pv2={2: "TELE"}
    )
    update = message("ADT^A08", "202603020900", pv1={3: "ED^7", 44: "202603020500"})
    placed = message("ADT^A02", "202603021400", pv1={3: "4W^12^A", 44: "202603020500"})
    columns = "source requested_at target_unit level_of_care placed_at"
    waiting = after(boards, update)
    assert waiting("bed_requests", columns) == [("emergency", "2026-03-02 08:00:00", "4W", "TELE", None)]
    assert waiting("stays", "unit") == waiting("moves", "unit") == []
    tables = after(boards, update, placed)
    assert tables("bed_requests", "placed_at") == tables("moves", "moved_at") == [("2026-03-02 14:00:00",)]
    undone = after(boards, placed, message("ADT^A12", "202603021410", pv1={3: "ED^7"}))
    assert (undone("bed_requests", "placed_at"), undone("stays", "unit")) == ([(None,)], [])


def test_pending_moves_and_admissions(after):
    pending = message("ADT^A15", "202603030800", pv1={3: "4W^12^A", 42: "ICU"})
    columns = "source target_unit placed_at cancelled_at"
    assert after(ADMIT, pending, TO_ICU)("bed_requests", columns) == [
        ("step_down", "ICU", "2026-03-03 10:00:00", None)
    ]
    assert after(ADMIT, pending, message("ADT^A26", "202603030900"))("bed_requests", columns) == [
        ("step_down", "ICU", None, "2026-03-03 09:00:00")
    ]
    asked = message("ADT^A14", "202603020600", pv1={2: "E", 3: "ED", 42: "4W"})
    sent_home = message("ADT^A03", "202603020700", pv1={2: "E", 3: "ED"})
    assert after(asked, sent_home)("bed_requests", columns) == [
        ("emergency", "4W", None, "2026-03-02 07:00:00")
    ]
    planned = message("ADT^A14", "202602200900", pv1={2: "P", 3: "4W"}, pv2={8: "202603020700"})
    tables = after(planned, ADMIT)
    assert tables("planned_admissions", "planned_for unit stay_id") == [("2026-03-02 07:00:00", "4W", "V1")]
    assert tables("bed_requests", "source") == []


def test_a_pending_discharge_is_an_order_only_if_it_is_for_today(after):
    today, friday = (
        message("ADT^A16", "202603030900", pv1={45: due}) for due in ("202603031500", "20260306")
    )
    assert after(ADMIT, friday)("events", "name value") == [("expected discharge date", "2026-03-06")]
    tables = after(ADMIT, today, message("ADT^A25", "202603031100"))
    assert ("discharge order", "2026-03-03 11:00:00") in tables("events", "name ended_at")
    assert after(ADMIT, today)("stays", "discharged_at") == [(None,)]


def test_leave_keeps_the_stay_open(after):
    goes, returns = message("ADT^A21", "202603030900"), message("ADT^A22", "202603031800")
    assert after(ADMIT, goes, returns)("events", "name ended_at") == [
        ("leave of absence", "2026-03-03 18:00:00")
    ]
    assert after(ADMIT, goes, message("ADT^A52", "202603030910"))("events", "name") == []


def test_merges_swaps_and_changed_numbers(after):
    merged = after(ADMIT, message("ADT^A40", "202603030900", "MRG|P1", patient="P2"))
    assert merged("patients", "merged_into", "P1") == [("P2",)]
    renumbered = after(ADMIT, TO_ICU, message("ADT^A50", "202603031100", "MRG|||||V1", stay="V9"))
    assert (renumbered("stays", "unit"), renumbered("moves", "unit", "V9")) == ([], [("4W",), ("ICU",)])
    other = message("ADT^A01", "202603020900", patient="P2", stay="V2", pv1={3: "5E^^1"})
    second = ["PID|||P2", segment("PV1", {2: "I", 3: "4W^12^A", 19: "V2"})]
    swapped = after(ADMIT, other, message("ADT^A17", "202603031200", *second, pv1={3: "5E^^1"}))
    assert swapped("stays", "unit") + swapped("stays", "unit", "V2") == [("5E",), ("4W",)]


def test_another_patients_messages_change_nothing_of_a_stay_that_has_their_visit_number(after):
    theirs = [
        message("ADT^A01", "202603030900", patient="P9", pv1={3: "ICU", 44: "202603030900"}),
        result("202603031000", {3: "K", 5: "6.8"}, patient="P9"),
        message("ADT^A03", "202603031100", patient="P9"),
    ]
    tables = after(ADMIT, *theirs)
    assert tables("stays", "patient_id unit discharged_at") == [("P1", "4W", None)]
    assert (tables("moves", "unit"), tables("events", "name")) == ([("4W",)], [])
    assert tables.remarks == ["its visit number belongs to another patient's stay"]

    merged = message("ADT^A40", "202603030800", "MRG|P1", patient="P9")
    assert after(ADMIT, merged, theirs[1])("events", "name") == [("K",)]
    named = message("ADT^A08", "202603030800", patient="P9", pv1={44: "202603020800"})
    assert after(ADMIT, named)("stays", "patient_id") == [("P9",)]


def test_results_by_their_types_and_codes(after):
    sent = result(
        "202603030700",
        {2: "NM", 3: "2823-3^K SerPl-sCnc^LN", 5: "5.9", 6: "mmol/L^millimole per litre"},
        {2: "SN", 3: "85354-9^BP^LN", 5: "^120^/^80", 6: "mm[Hg]", 14: "202603030610"},
        {2: "CE", 3: "CDIFF^C. difficile", 5: "260373001^Detected^SCT"},
        {2: "NM", 3: "NA^Sodium", 11: "I"},
        stay="",
    )
    assert after(ADMIT, sent)("events", "kind name value value_unit occurred_at recorded_at") == [
        ("lab", "Potassium", "5.9", "mmol/L", "2026-03-03 06:00:00", "2026-03-03 07:00:00"),
        ("lab", "C. difficile", "Detected", None, "2026-03-03 06:00:00", "2026-03-03 07:00:00"),
        ("vital", "Blood pressure", "120/80", "mmHg", "2026-03-03 06:10:00", "2026-03-03 07:00:00"),
    ]


def test_a_result_is_corrected_or_taken_back_and_ends_its_order(after):
    first = result("202603030700", {3: "K", 5: "5.9"}, obr={2: "77", 25: "F"})
    corrected, wrong = (result("202603030800", {3: "K", 5: "4.1", 11: status}) for status in "CW")
    assert after(ADMIT, order("202603030500", "NW", "77", "^Panel"), first, corrected)(
        "events", "name value ended_at"
    ) == [("Panel", None, "2026-03-03 07:00:00"), ("K", "4.1", None)]
    assert after(ADMIT, first, wrong)("events", "name") == []


@pytest.mark.parametrize(
    ("name", "stored"),
    [
        ("ADT8^Discharge patient", "discharge order"),
        ("^DISCHARGE TO HOME", "discharge order"),
        ("DISCH", "discharge order"),
        ("^Discharge planning consult", "Discharge planning consult"),
        ("^Discharge medications", "Discharge medications"),
        ("^Wound discharge culture", "Wound discharge culture"),
    ],
)
def test_which_orders_are_discharge_orders(after, name, stored):
    assert after(ADMIT, order("202603031055", "NW", "1", name))("events", "kind name") == [("order", stored)]


def test_a_discharge_order_ends_when_it_is_cancelled_and_not_when_it_is_completed(after):
    placed = order("202603031055", "NW", "1", "^Discharge patient")
    for ending, ended_at in [
        (order("202603031200", "CA", "1"), "2026-03-03 12:00:00"),
        (order("202603031200", "DC", "", "^Discharge patient"), "2026-03-03 12:00:00"),
        (order("202603031200", "SC", "1", orc={5: "CM"}), None),
    ]:
        assert after(ADMIT, placed, ending)("events", "ended_at") == [(ended_at,)]


def test_diets_devices_and_doses(after):
    dose = segment("RXA", {3: "202603030800", 5: "^cefazolin", 6: "2", 7: "g"})
    tables = after(
        ADMIT,
        order("202603030600", "NW", "1", "", "ODS|D||CL^Clear liquids"),
        order("202603030700", "NW", "2", "^Foley", obr={24: "device"}, orc={7: "^^^202603090000"}),
        message("RAS^O17", "202603030800", "ORC|RE", dose, "RXR|IV"),
    )
    assert tables("events", "kind name route occurred_at") == [
        ("diet", "Clear liquids", None, "2026-03-03 06:00:00"),
        ("device", "Foley", None, "2026-03-03 07:00:00"),
        ("medication", "cefazolin", "IV", "2026-03-03 08:00:00"),
    ]


def note(event, number, *lines, replaces="", **others):
    txa = segment("TXA", {2: "PN^Progress note", 6: "202603030900", 12: number, 13: replaces})
    return message(f"MDM^{event}", "202603030930", txa, *lines, **others)


def test_notes_keep_their_text(after):
    written = r"OBX|1|TX|||PT \T\ OT\.br\BP 120\S\80, 10^9/L~Caf\XC3A9\ \H\now\N\ C:\notes", "OBX|2|TX|||a\nb"
    assert after(ADMIT, note("T02", "N1", *written))("notes", "note_type text") == [
        ("Progress note", "PT & OT\nBP 120^80, 10^9/L\nCafé now C:\\notes\na\nb")
    ]
    rich = b64encode(rb"{\rtf1\ansi Awaiting \b SNF\b0}").decode()
    replacement = note("T10", "N2", f"OBX|1|ED|||^TEXT^RTF^Base64^{rich}", replaces="N1")
    assert after(ADMIT, note("T02", "N1", *written), replacement)("notes", "note_id text") == [
        ("N2", "Awaiting SNF")
    ]


def test_a_booking_is_moved_and_cancelled(after):
    def booking(event, at, start):
        sch = segment("SCH", {2: "A1", 8: "FU^Follow-up", 9: "1800", 10: "s", 11: f"^^^{start}"})
        return message(f"SIU^{event}", at, sch, "AIL|1||CARDIO", "AIP|1||9^Lund^Eva")

    booked, moved = (
        booking("S12", "202603010900", "202603101000"),
        booking("S13", "202603020900", "202603121400"),
    )
    tables = after(booked, moved, booking("S15", "202603030900", ""))
    assert tables(
        "appointments", "starts_at status booked_at cancelled_at clinic provider minutes", "A1"
    ) == [
        (
            "2026-03-12 14:00:00",
            "cancelled",
            "2026-03-01 09:00:00",
            "2026-03-03 09:00:00",
            "CARDIO",
            "Eva Lund",
            "30",
        )
    ]


@pytest.mark.parametrize(
    ("sent", "admitted", "profile", "stored"),
    [
        ("202603021400", "202603021300+0000", {}, "2026-03-02 08:00:00"),
        ("202603021400+0000", "202603021300", {}, "2026-03-02 08:00:00"),
        ("202603021400", "202603021300", {"time_zone": "UTC"}, "2026-03-02 08:00:00"),
        ("202603091400-0400", "202603021300", {}, "2026-03-02 13:00:00"),  # the clocks changed between them
        ("202603021400+0000", "20260302", {}, "2026-03-02"),
    ],
)
def test_times_are_put_on_the_hospitals_clock(after, sent, admitted, profile, stored):
    assert after(message("ADT^A01", sent, pv1={44: admitted}), **profile)("stays", "admitted_at") == [
        (stored,)
    ]


def test_a_move_in_the_repeated_hour_comes_after_one_in_the_first(after):
    first, second = (
        message("ADT^A02", at, pv1={3: unit})
        for at, unit in [("202611010150-0400", "A"), ("202611010110-0500", "B")]
    )
    assert after(ADMIT, first, second)("moves", "unit") == [("4W",), ("A",), ("B",)]


@pytest.mark.parametrize("name", ["Müller", "Nuñez", "Zoë", "O’Néill", "Åsa"])
@pytest.mark.parametrize(
    ("named", "encoding"), [("8859/1", "cp1252"), ("", "cp1252"), ("ASCII", "utf-8"), ("", "utf-8")]
)
def test_character_sets(after, name, named, encoding):
    raw = message("ADT^A28", "202603020800", pid={5: name}, charset=named).decode().encode(encoding)
    assert after(raw)("patients", "name", "P1") == [(name,)]


def test_a_profile_remaps_fields_and_codes(after):
    sent = message("ADT^Z01", "202603020800", "ZBD|x^T4", pid={18: "A7"}, pv1={2: "7", 4: "9Z"})
    codes = {"event": {"Z01": "A01"}, "class": {"7": "observation"}, "ward": {"t4": "4 West"}}
    tables = after(sent, hl7={"stay_id": "PID-18", "unit": "ZBD-1.2"}, codes=codes)
    assert tables("stays", "unit patient_class", "A7") == [("4 West", "observation")]
    assert tables.remarks == ["the code 9Z in PV1-4 is unknown. Map it under codes.priority"]
    for mistake in ({"hl7": {"stay": "PID-18"}}, {"hl7": {"stay_id": "18"}}, {"codes": {"klass": {}}}):
        with pytest.raises(HospFlowError, match="The profile's"):
            after(**mistake)


def test_files_are_read_with_the_feeds_profile(hospital):
    workspace = hospital()
    (workspace.root / "profiles").mkdir()
    (workspace.root / "profiles/engine.toml").write_text('hl7.stay_id = "PID-18"')
    (workspace.root / "settings.toml").write_text('feed.profile = "engine"')
    assert Dialect.of(workspace, "epic").where("stay_id") == "PID-18"


@given(st.data())
def test_a_damaged_message_is_read_or_refused_and_never_quoted(after, data):
    raw = bytearray(
        data.draw(st.sampled_from([ADMIT, result("202603030700", {3: "K", 5: "1"}), note("T02", "N")]))
    )
    for _ in range(data.draw(st.integers(1, 6))):
        start = data.draw(st.integers(0, len(raw)))
        raw[start : start + data.draw(st.integers(0, 9))] = data.draw(
            st.sampled_from([b"", b"|", b"^", b"~", b"&", b"\\", b"\r", b'""', b"\xff", b"9", b"SECRETIVE"])
        )
    try:
        said = after(ADMIT, bytes(raw)).remarks
    except RefusedError as error:
        said = [str(error)]
    assert "SECRETIVE" not in str(said)
