"""Notes (MDM)."""

from __future__ import annotations

from base64 import b64encode

from hospflow_core.intake.fhir.attachments import text_of
from hospflow_core.intake.hl7 import stays
from hospflow_core.intake.hl7.message import Part, iso
from hospflow_core.intake.hl7.records import NEVER, Records, Row


def translate(part: Part, records: Records) -> None:
    note_id, event = part.required("note_id"), part.message.event
    written_at = min(part.time("written_at") or NEVER, iso(part.message.at))
    if not (stay_id := stays.charted_on(part, records, written_at)):
        return
    row: Row = {"note_id": note_id, "stay_id": stay_id}
    if event == "T11" or part.text("note_availability") in ("CA", "OB"):
        records.withdraw("notes", row, "the note was cancelled")
        return
    if not (text := _text(part)):
        part.message.remark("it holds no text of a note")
        return
    if event == "T10" and (replaced := part.text("replaced_note_id")) and replaced != note_id:
        records.withdraw("notes", row | {"note_id": replaced}, "the note was replaced")
    records.put("notes", row | {"written_at": written_at, "text": text, "note_type": part.label("note_type")})


def _text(note: Part) -> str:
    lines = []
    for part in note.each("OBX"):
        if (kind := part.text("result_type")) == "ED":
            _, _, form, encoding, data = part.components("result_value", 5)
            if encoding.lower() != "base64":
                data = b64encode(data.encode()).decode()
            lines.append(text_of({"contentType": f"text/{form.lower() or 'plain'}", "data": data}) or "")
        elif kind in ("TX", "FT", "ST", ""):
            lines.append(part.prose("result_value"))
    text = "\n".join(lines).strip()
    return (text_of({"data": b64encode(text.encode()).decode()}) or "") if text.startswith(r"{\rtf") else text
