"""How one site's messages are read: the defaults, with its profile laid over them."""

from __future__ import annotations

import re
import tomllib
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from hospflow_core.errors import HospFlowError
from hospflow_core.intake.profiles import STARTERS, ProfileName, load_profile
from hospflow_core.workspace import Workspace
from hospflow_core.workspace.feed import Feed
from hospflow_core.workspace.settings import Site

DEFAULTS = Path(__file__).with_name("defaults.toml")
_PLACE = re.compile(r"([A-Z][A-Z0-9]{2})[-.]([1-9]\d*)(?:\.([1-9]\d*))?(?:\.([1-9]\d*))?")


class Place(NamedTuple):
    segment: str
    field: int
    component: int = 0  # 0: the whole field
    subcomponent: int = 0

    def __str__(self) -> str:
        return f"{self.segment}-{'.'.join(str(number) for number in self[1:] if number)}"


@dataclass(frozen=True)
class Dialect:
    places: dict[str, list[Place]]
    codes: dict[str, dict[str, str]]  # by element, with codes in lower case
    zone: ZoneInfo | None  # the hospital's; None is the machine's
    sender_zone: ZoneInfo | None  # of times that carry no offset
    encoding: str  # of messages that name none

    @classmethod
    def of(cls, workspace: Workspace, name: ProfileName = None) -> Dialect:
        """A profile that says nothing of messages gives way to the feed's, so that files are read as the feed is."""
        profile, feeds = load_profile(workspace.root, name), workspace.settings(Feed).profile
        if feeds and not (profile.hl7 or profile.codes):
            profile = load_profile(workspace.root, feeds)
        defaults = _toml(DEFAULTS)
        if unknown := sorted(profile.hl7.keys() - defaults["hl7"].keys()):
            raise HospFlowError(
                f"The profile's hl7.{unknown[0]} means nothing. Use {', '.join(defaults['hl7'])}."
            )
        codes: dict[str, dict[str, str]] = {}
        for layer in (_toml(STARTERS / "fhir.toml")["codes"], defaults["codes"], profile.codes):
            if layer is profile.codes and (unknown := sorted(layer.keys() - codes.keys())):
                raise HospFlowError(
                    f"The profile's codes.{unknown[0]} means nothing. Use {', '.join(sorted(codes))}."
                )
            for element, meanings in layer.items():
                codes.setdefault(element, {}).update((code.lower(), to) for code, to in meanings.items())
        return cls(
            {value: _places(value, written) for value, written in (defaults["hl7"] | profile.hl7).items()},
            codes,
            workspace.settings(Site).time_zone or _zone(profile.hospital_time_zone),
            _zone(profile.time_zone),
            profile.encoding,
        )

    @cached_property
    def segments(self) -> frozenset[str]:
        """Those that anything is read from."""
        return frozenset({"MSH", *(place.segment for places in self.places.values() for place in places)})

    def where(self, name: str) -> str:
        return str(self.places[name][0]) if self.places[name] else f"hl7.{name}"


@cache
def _toml(path: Path) -> dict[str, Any]:
    return tomllib.loads(path.read_text(encoding="utf-8"))


def _zone(name: str) -> ZoneInfo | None:
    return ZoneInfo(name) if name else None


def _places(name: str, written: str) -> list[Place]:
    places = []
    for one in written.replace(",", " ").split():
        if not (found := _PLACE.fullmatch(one.upper())):
            raise HospFlowError(f'The profile\'s hl7.{name} must name a field, as in "PV1-19" or "PID-18.1".')
        places.append(Place(found[1], *(int(number or 0) for number in found.groups()[1:])))
    return places
