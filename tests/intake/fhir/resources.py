"""Short ways to write resources."""

import base64

LOINC, SNOMED = "http://loinc.org", "http://snomed.info/sct"


def day(number, time="09:00"):
    return f"2025-05-{number:02}T{time}:00-04:00"


def stored(number, time="09:00"):
    return f"2025-05-{number:02} {time}:00"


def to(address):
    return {"reference": address}


def coded(*codings, text=None):
    """Each coding is "system|code", or "system|code|display"."""
    fields = ("system", "code", "display")
    return {"coding": [dict(zip(fields, one.split("|"), strict=False)) for one in codings], "text": text}


def resource(address, updated=None, **fields):
    kind, name = address.split("/")
    return {"resourceType": kind, "id": name, "meta": {"lastUpdated": updated}} | fields


def encounter(name, start=None, end=None, code="IMP", **fields):
    usual = {"status": "finished" if end else "in-progress", "class": {"code": code}}
    usual |= {"subject": to(f"Patient/of-{name}"), "period": {"start": start or day(1), "end": end}}
    return resource(f"Encounter/{name}", **usual | fields)


def location(name, words, form=None, inside=None):
    form = form and coded("urn:local|778", f"urn:hl7|{form}")
    return resource(
        f"Location/{name}", name=words, physicalType=form, partOf=inside and to(f"Location/{inside}")
    )


def lay_in(name, start=None, **fields):
    return {"location": to(f"Location/{name}"), "period": {"start": start}} | fields


def charted(address, **fields):
    return resource(address, **{"encounter": to("Encounter/s"), "subject": to("Patient/of-s")} | fields)


def result(name, code, **fields):
    return charted(
        f"Observation/{name}", **{"status": "final", "code": code, "effectiveDateTime": day(2)} | fields
    )


def note(name, form, data, **fields):
    attachment = {"contentType": form, "data": base64.encodebytes(data).decode()} if data else {"url": form}
    usual = {"status": "current", "date": day(2), "context": {"encounter": [to("Encounter/s")]}}
    return resource(f"DocumentReference/{name}", **usual | {"content": [{"attachment": attachment}]} | fields)


def visit(name, *actors, **fields):
    usual = {"status": "booked", "start": day(20), "end": day(20, "09:30"), "created": day(1)}
    return resource(
        f"Appointment/{name}", **usual | {"participant": [{"actor": to(one)} for one in actors]} | fields
    )


def slot(name, status="free", **fields):
    return resource(
        f"Slot/{name}", **{"status": status, "start": day(21), "schedule": to("Schedule/d")} | fields
    )


def deletions(*addresses):
    entries = [{"request": {"method": "DELETE", "url": address}} for address in addresses]
    return {"resourceType": "Bundle", "type": "transaction", "entry": entries}
