"""One message, whose values are read by name. A value is "" where the field is empty, which leaves what is
stored unchanged, and None where the field is two quotes, which deletes it."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from datetime import datetime, tzinfo

import hl7

from hospflow_core.intake.hl7.dialect import Dialect
from hospflow_core.intake.hl7.text import RefusedError, RejectedError, decoded, unescaped

DELETE = '""'
MOST_DELIMITERS = 50_000  # parsing takes time and memory for each
SYSTEMS = {"ln": "loinc", "sct": "snomed", "snm": "snomed"}  # as the profiles name them
_TIME = re.compile(r"(\d{8})((?:\d\d){1,3})?(?:\.\d+)?([+-]\d{4})?")
_HEADER = re.compile(r"MSH([^\w\s])([^\w\s]{4,5})\1")

Value = str | None


@dataclass
class Part:
    """Some segments of a message, such as one order's. What they lack is read from the part around them."""

    message: Message
    segments: list[hl7.Segment]
    around: Part | None = None
    _read: dict[str, list[list[str]]] = field(default_factory=dict)

    def has(self, name: str) -> bool:
        return any(segment[0][0] == name for segment in self.segments)

    def each(self, name: str) -> list[Part]:
        """Each such segment by itself."""
        return [Part(self.message, [one], self) for one in self.segments if one[0][0] == name]

    def groups(self, first: str, second: str = "") -> list[Part]:
        """The runs of segments that begin with `first`, or with a `second` that has no `first` of its own."""
        head = current = Part(self.message, [], self.around)
        found = []
        for segment in self.segments:
            name = segment[0][0]
            if name == first or (name == second and (current is head or current.has(second))):
                found.append(current := Part(self.message, [], head))
            current.segments.append(segment)
        return found

    def repeats(self, name: str) -> list[list[str]]:
        """The components of each repetition, at the first of the value's places that has any."""
        if name not in self._read:
            self._read[name] = self._repeats(name)
        return self._read[name]

    def _repeats(self, name: str) -> list[list[str]]:
        for place in self.message.dialect.places[name]:
            segment = self._segment(place.segment)
            if segment is None or place.field >= len(segment):
                continue
            found = []
            for repetition in segment[place.field]:
                components = [_leaves(one) for one in _leaves(repetition)]
                if place.component:
                    components = components[place.component - 1 : place.component]
                which = max(place.subcomponent - 1, 0)
                found.append([self.message.unescaped("".join(one[which : which + 1])) for one in components])
            if any(map(any, found)):
                return found
        return []

    def _segment(self, name: str) -> hl7.Segment | None:
        for segment in self.segments:
            if segment[0][0] == name:
                return segment
        return self.around._segment(name) if self.around else None

    def components(self, name: str, count: int) -> list[str]:
        """So many of the first repetition's."""
        first = next(iter(self.repeats(name)), [])
        return (first + [""] * count)[:count]

    def text(self, name: str) -> Value:
        return _value(self.components(name, 1)[0])

    def required(self, name: str) -> str:
        if value := self.text(name):
            return value
        raise self.lacks(name)

    def lacks(self, name: str) -> RefusedError:
        return RefusedError(f"{self.message.dialect.where(name)}, the {name}, is empty")

    def prose(self, name: str) -> str:
        """Free text, a line for each repetition. Senders often leave its delimiters unescaped."""
        for place in self.message.dialect.places[name]:
            if (segment := self._segment(place.segment)) and place.field < len(segment):
                return "\n".join(self.message.unescaped(str(line)) for line in segment[place.field])
        return ""

    def label(self, name: str) -> Value:
        """A coded value's words, or else its code."""
        code, words = self.components(name, 2)
        return _value(words or code)

    def meaning(self, name: str, element: str, system: str = "") -> str | None:
        """What the profile's `codes.<element>` makes of a coded value. `system` is that of a bare code."""
        meanings, parts = self.message.dialect.codes[element], [c.lower() for c in self.components(name, 6)]
        for code, words, named in (parts[:3], parts[3:]):
            for key in (code, f"{SYSTEMS.get(named, named)}|{code}", f"{system}|{code}", words):
                if key in meanings:
                    return meanings[key]
        return None

    def coded(self, name: str, element: str, system: str = "") -> Value:
        """The meaning, or else the label."""
        meaning = self.meaning(name, element, system)
        return self.label(name) if meaning is None else meaning

    def choice(self, name: str, element: str, choices: Collection[str], system: str = "") -> Value:
        """One of `choices`. An unknown code changes nothing, and is noted for the analyst."""
        value = self.coded(name, element, system)
        if not value or value.lower() in choices:
            return value and value.lower()
        code = self.components(name, 1)[0] or value
        shown = f" {code}" if len(code) <= 6 else ""  # anything longer may be free text
        where = self.message.dialect.where(name)
        self.message.remark(f"the code{shown} in {where} is unknown. Map it under codes.{element}")
        return ""

    def person(self, name: str) -> Value:
        """A clinician's name, or else their id."""
        code, family, given = self.components(name, 3)
        return _value(f"{given} {family}".strip() or code)

    def time(self, name: str) -> Value:
        """On the hospital's clock, in ISO form. A date stays a date."""
        if not (written := self.text(name)):
            return written
        moment, has_clock = self.message.moment(written, self.message.dialect.where(name))
        return iso(moment) if has_clock else f"{moment:%Y-%m-%d}"


class Message(Part):
    def __init__(self, raw: bytes | str, dialect: Dialect) -> None:
        self.dialect = dialect
        self.remarks: list[str] = []  # what of it was not used, and why
        text, self._encoding = (raw, "utf-8") if isinstance(raw, str) else decoded(raw, dialect.encoding)
        if not (header := _HEADER.match(text)) or len(set(header[1] + header[2])) <= len(header[2]):
            raise RejectedError("it does not begin with an MSH segment and its delimiters")
        self._delimiters = header[1] + header[2]
        lines = list(_lines(text, header[1], dialect.segments))
        if sum(line.count(mark) for line in lines for mark in self._delimiters) > MOST_DELIMITERS:
            raise RejectedError(f"it has over {MOST_DELIMITERS:,} fields")
        super().__init__(self, list(hl7.parse("\r".join(lines))))
        if len(self.each("MSH")) > 1:
            raise RejectedError("it holds several messages. Send each in a frame of its own")
        msh = [str(one).strip() for one in self.segments[0]] + [""] * 13
        self.type, event, *_ = [*msh[9].upper().split(header[2][0]), ""]
        self.event = dialect.codes["event"].get(event.lower(), event)
        if not re.match(r"2\.([3-9])", msh[12]):
            raise RejectedError("MSH-12 names no version from 2.3 on")
        self._sender_zone: tzinfo | None = dialect.sender_zone
        self.at = self._changed_at(msh[7].partition(header[2][0])[0])

    def _changed_at(self, sent: str) -> datetime:
        if not sent:
            raise RefusedError("MSH-7, the time of the message, is empty")
        sent_at, _ = self.moment(sent, "MSH-7")
        stated = hl7.parse_datetime(sent)
        # The header's offset holds for the whole message. The hospital's own also knows when the clocks change.
        if stated.tzinfo and stated.replace(tzinfo=None) != sent_at:
            self._sender_zone = self._sender_zone or stated.tzinfo
        if changed := self.text("changed_at"):
            changed_at, has_clock = self.moment(changed, self.dialect.where("changed_at"))
            if has_clock and (changed_at - sent_at).days < 1:
                return in_order(changed_at)
        return in_order(sent_at)

    @property
    def happened_at(self) -> str:
        if written := self.text("happened_at"):
            moment, has_clock = self.moment(written, self.dialect.where("happened_at"))
            if has_clock:
                return iso(in_order(moment))
        return iso(self.at)

    def moment(self, written: str, where: str) -> tuple[datetime, bool]:
        """A time on the hospital's clock, and whether it has a time of day."""
        try:
            if not (found := _TIME.fullmatch(written)):
                raise ValueError
            moment = hl7.parse_datetime(written).replace(microsecond=0)
            if found[2] and (zone := moment.tzinfo or self._sender_zone):
                moment = _on_clock_of(moment.replace(tzinfo=zone), self.dialect.zone)
        except (ValueError, OverflowError, OSError):
            raise RefusedError(f"{where} is not a time of the form YYYYMMDDHHMM") from None
        return moment.replace(tzinfo=None), bool(found[2])

    def unescaped(self, text: str) -> str:
        return unescaped(text, self._delimiters, self._encoding).strip()

    def remark(self, reason: str) -> None:
        if reason not in self.remarks:
            self.remarks.append(reason)


def iso(moment: datetime) -> str:
    return moment.isoformat(" ", "seconds")


def in_order(moment: datetime) -> datetime:
    """Autumn's repeated hour is put at the last second of the first, so that it sorts after it."""
    if not moment.fold:
        return moment
    return moment.replace(minute=59, second=59, microsecond=1 + moment.minute * 60 + moment.second, fold=0)


def _on_clock_of(moment: datetime, zone: tzinfo | None) -> datetime:
    return datetime.fromtimestamp(moment.timestamp(), zone)  # unlike astimezone(None), it marks the fold


def _lines(text: str, separator: str, wanted: Collection[str]) -> Iterator[str]:
    """The wanted segments, whichever way lines end. A break that begins no segment is part of a field."""
    begins = rf"[A-Z][A-Z0-9]{{2}}{re.escape(separator)}|(?:{'|'.join(wanted)})(?:[\r\n]|$)"
    for line in re.split(rf"[\r\n](?={begins})", text.replace("\0", "").strip("\x1c\x1a\r\n\t ")):
        if line[:3] in wanted and line[3:4] == separator:
            yield re.sub(r"\r\n?", "\n", line.rstrip())


def _leaves(node: str | list) -> list:
    """The library nests a value only as deep as its delimiters go."""
    return [node] if isinstance(node, str) else node


def _value(text: str) -> Value:
    return None if text == DELETE else text
