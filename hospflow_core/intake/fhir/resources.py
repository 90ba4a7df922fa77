"""Sorting an export's resources into one NDJSON file for each kind, out of their Bundles and containers."""

from __future__ import annotations

import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TextIO

from hospflow_core.intake.fhir.attachments import text_of
from hospflow_core.intake.files import unpacked
from hospflow_core.intake.settings import MB
from hospflow_core.intake.source import FileError, Scratch

Json = dict[str, Any]

GIVE_NAMES = ("Location", "Practitioner", "PractitionerRole", "HealthcareService", "Schedule", "Medication")
ORDERS = ("ServiceRequest", "MedicationRequest", "NutritionOrder", "DeviceRequest")
KINDS = (
    *("Patient", "Encounter", "Condition", "Procedure", "Observation", "MedicationAdministration", *ORDERS),
    *("DeviceUseStatement", "Device", "DocumentReference", "Binary", "Appointment", "Slot", "Coverage"),
    *GIVE_NAMES,
)
# A contained Encounter is only a sketch of one, and would be a second stay.
LIFTED = {*GIVE_NAMES, "Patient", "Condition", "Observation", "Device", "Binary"}
NEED_PARSING = ("Bundle", "DocumentReference", "Binary")
NOT_FHIR = "it is cut short, or a part of it is not a valid FHIR R4 resource. Export it again."
MEMORY_PER_BYTE = 8  # of JSON, once parsed

_KIND = re.compile(r'"resourceType"\s*:\s*"(\w+)"')
_NOT_BLANK = re.compile(r"\S")
_ADDRESS = re.compile(r"(?:^|/)([A-Z][A-Za-z]+)/([^/?]+)(?:/_history/[^/]+)?$")
_DATE = re.compile(r"(?<![0-9a-f])20\d\d-?[01]\d-?[0-3]\d(?![0-9a-f])")
_ASKS_FOR_CHANGES = re.compile(r"[?&](_since|_lastUpdated)=")


@dataclass
class Delivery:
    """The files of one night."""

    files: dict[str, list[Path]] = field(default_factory=dict)  # by kind, those that held it
    starts: dict[str, int] = field(default_factory=dict)  # by kind, the number of lines before its own
    changes_only: bool = False  # it says so itself


def deliveries(paths: list[Path]) -> list[list[Path]]:
    """Several nights show themselves by dates in their names, or by one name in several folders."""
    by_folder = len({path.name for path in paths}) < len(paths)
    nights: dict[tuple[object, ...], list[Path]] = {}
    for path in paths:
        nights.setdefault((by_folder and path.parent, *_DATE.findall(path.name)), []).append(path)
    return list(nights.values())


class Resources(ExitStack):
    def __init__(self, scratch: Scratch) -> None:
        super().__init__()
        self.scratch, self.folder = scratch, scratch.new_file("")
        self.folder.mkdir()
        self.deliveries: list[Delivery] = []
        self.counts: Counter[str] = Counter()
        self.read: set[Path] = set()
        self.unread: Counter[str] = Counter()  # by kind, in files that were otherwise read
        self.unclear_deletions = 0
        self.longest = 16 * MB  # bytes that no line exceeds
        self._streams: dict[str, TextIO] = {}

    def lines(self, kind: str) -> Path:
        return self.folder / f"{kind}.ndjson"

    def files_of(self, kind: str) -> list[Path]:
        return [path for delivery in self.deliveries for path in delivery.files.get(kind, [])]

    def add_delivery(self, paths: list[Path]) -> None:
        self.deliveries.append(Delivery(starts=dict(self.counts)))
        for path in paths:
            self._add(path)

    def _add(self, path: Path) -> None:
        kinds: Counter[str] = Counter()
        try:
            for kind, line in self._resources_in(path):
                kinds[kind] += 1
                if kind in KINDS:
                    self._stream(kind).write(line + "\n")
                    self.counts[kind] += 1
                    self.longest = max(self.longest, 4 * len(line))
        except UnicodeError:
            raise FileError(path.name, "it is not UTF-8 text, as FHIR must be. Export it again.") from None
        except (ValueError, TypeError, AttributeError, RecursionError):
            raise FileError(path.name, NOT_FHIR) from None
        held = kinds.keys() & KINDS
        for kind in held:
            self.deliveries[-1].files.setdefault(kind, []).append(path)
        if held or not kinds:  # a quiet night's file is empty
            self.read.add(path)
            self.unread.update({kind: kinds[kind] for kind in kinds.keys() - held})

    def notices(self) -> list[str]:
        unread = ", ".join(f"{kind[:40]} ({count:,})" for kind, count in self.unread.most_common(20))
        found = {
            "Resources of kinds that are not read": unread,
            "Deletions that name a search and no id, which could not be applied": self.unclear_deletions,
        }
        return [f"{what}: {which}" for what, which in found.items() if which]

    def _stream(self, kind: str) -> TextIO:
        if kind not in self._streams:
            self._streams[kind] = self.enter_context(self.lines(kind).open("w", encoding="utf-8"))
        return self._streams[kind]

    def _resources_in(self, path: Path) -> Iterator[tuple[str, str]]:
        """Each resource's kind and JSON. Most lines of a bulk export need no parsing here."""
        for text in self._documents(path):
            kinds = _KIND.findall(text) if text[0] + text[-1] == "{}" and "\n" not in text else []
            if len(kinds) == 1 and kinds[0] not in NEED_PARSING:
                yield kinds[0], text
                continue
            for document in _parsed(text):
                for resource in self._unbundled(document):
                    yield str(resource.get("resourceType", "none given")), json.dumps(resource)

    def _documents(self, path: Path) -> Iterator[str]:
        """Each line of NDJSON, or else the whole file."""
        file, most = unpacked(self.scratch, path), self.scratch.settings.memory_mb // MEMORY_PER_BYTE * MB
        with file.open("rb") as raw:
            encoding = json.detect_encoding(raw.read(4))
        with file.open(encoding=encoding) as stream:
            while text := stream.readline(most):
                if not text.strip():
                    continue
                if not text.rstrip().endswith("}") or text.count("{") != text.count("}"):
                    text += "" if _is_whole(text) else stream.read(most - len(text))
                if len(text) >= most:
                    raise FileError(
                        path.name,
                        f"it holds a Bundle or resource of over {most // MB:,} MB. Export NDJSON or smaller pages, "
                        "or raise memory_mb under [intake].",
                    )
                yield text.strip()

    def _unbundled(self, document: Json) -> Iterator[Json]:
        delivery = self.deliveries[-1]
        if "transactionTime" in document:  # a bulk export's manifest
            since = _ASKS_FOR_CHANGES.search(str(document.get("request")))
            delivery.changes_only |= bool(since or document.get("deleted"))
            return
        if document.get("resourceType") != "Bundle":
            yield from _with_contained(document)
            return
        entries = document.get("entry") or []
        if document.get("type") == "history":  # newest first
            delivery.changes_only, entries = True, entries[::-1]
        delivery.changes_only |= any(
            _ASKS_FOR_CHANGES.search(link.get("url", "")) for link in document.get("link", [])
        )
        addresses = {
            entry["fullUrl"]: _address(entry["resource"], entry["fullUrl"])
            for entry in entries
            if entry.get("fullUrl") and entry.get("resource")
        }
        local = {url: address for url, address in addresses.items() if url.startswith("urn:")}
        for entry in entries:
            if (entry.get("request") or {}).get("method") == "DELETE":
                delivery.changes_only = True
                if deleted := _deletion(entry, document):
                    yield deleted
                else:
                    self.unclear_deletions += 1
            elif resource := entry.get("resource"):
                _redirect(resource, local)
                yield from self._unbundled(resource)


def _is_whole(text: str) -> bool:
    try:
        json.loads(text)
    except ValueError:
        return False
    return True


def _parsed(text: str) -> Iterator[Json]:
    """The objects in a text: one, several in a row, or a list of them."""
    decoder = json.JSONDecoder()
    end = 0
    while start := _NOT_BLANK.search(text, end):
        document, end = decoder.raw_decode(text, start.start())
        for one in document if isinstance(document, list) else [document]:
            yield one if isinstance(one, dict) else {}


def _address(resource: Json, url: str) -> str:
    """A resource that has no id yet takes the one in its entry's URL."""
    return f"{resource.get('resourceType')}/{resource.setdefault('id', re.split('[/:]', url)[-1])}"


def _deletion(entry: Json, bundle: Json) -> Json | None:
    """A deleted resource is one with only its id, and a status that the profile leaves out."""
    found = _ADDRESS.search(entry["request"].get("url", "")) or _ADDRESS.search(entry.get("fullUrl", ""))
    if not found:  # by a search, which only the server can run
        return None
    dated = entry.get("response", {}).get("lastModified") or bundle.get("meta", {}).get("lastUpdated")
    meta = {"lastUpdated": dated or bundle.get("timestamp")}
    return {"resourceType": found[1], "id": found[2], "status": "deleted", "meta": meta}


def _with_contained(resource: Json) -> Iterator[Json]:
    """The resource, after those inside it, which get ids of their own."""
    if inside := resource.pop("contained", None):
        own = resource.get("id") or hashlib.sha256(json.dumps(resource).encode()).hexdigest()[:20]
        inside = [one for one in inside if one.get("resourceType") in LIFTED]
        addresses = {}
        for one in inside:
            local, one["id"] = f"#{one.get('id')}", f"{resource.get('resourceType')}.{own}#{one.get('id')}"
            addresses[local] = f"{one['resourceType']}/{one['id']}"
        _redirect([resource, inside], addresses)
        yield from map(_decoded, inside)
    yield _decoded(resource)


def _decoded(resource: Json) -> Json:
    if resource.get("resourceType") == "Binary":
        resource["text"] = text_of(resource)
        resource.pop("data", None)
    elif resource.get("resourceType") == "DocumentReference":
        for attachment in (content.get("attachment", {}) for content in resource.get("content", [])):
            attachment["text"] = text_of(attachment)
            attachment.pop("data", None)
    return resource


def _redirect(tree: Any, addresses: dict[str, str]) -> None:
    """Rewrite references, and attachments' URLs, in place."""
    if not addresses:
        return
    for key, branch in tree.items() if isinstance(tree, dict) else enumerate(tree):
        if isinstance(branch, dict | list):
            _redirect(branch, addresses)
        elif key in ("reference", "url"):
            tree[key] = addresses.get(branch, branch)
