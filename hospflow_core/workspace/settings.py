"""A site's settings: `settings.toml` in the workspace, one section for each part of the product.

Each part declares its section as a frozen dataclass. `HOSPFLOW_<SECTION>_<NAME>` in the environment
overrides the file, which keeps secrets out of it.
"""

import logging
import os
import tomllib
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, fields
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, ClassVar, TypeVar
from zoneinfo import ZoneInfo

from hospflow_core.errors import HospFlowError

log = logging.getLogger(__name__)

FILE = "settings.toml"
SECTIONS = ("site", "intake", "feed", "huddle", "beds", "scheduling", "weather", "readmission", "access")


@dataclass(frozen=True)
class Section:
    section: ClassVar[str]
    __pydantic_config__: ClassVar = {"extra": "forbid"}


@dataclass(frozen=True)
class Site(Section):
    section = "site"

    name: str = ""
    time_zone: ZoneInfo | None = None  # None: the machine's
    country: str = ""  # ISO 3166 code, for public holidays
    region: str = ""
    coding_delay_days: int = 7
    stale_after_hours: float = 30
    database_url: str = ""  # empty: SQLite, in the workspace

    def __post_init__(self) -> None:
        if not 0 < self.stale_after_hours <= 1e7:
            raise ValueError("stale_after_hours must be above 0, and at most ten million")


S = TypeVar("S", bound=Section)


# For each workspace that this process serves, the texts that its file has had, oldest first.
_texts_seen: dict[Path, deque[bytes]] = {}


def keep_last_good(root: Path) -> None:
    """From now on, a mistake in the file leaves each section as it last was. Commands stop at one instead."""
    _texts_seen[root] = deque([_text(root)], maxlen=100)


def read(root: Path, kind: type[S]) -> S:
    seen = _texts_seen.get(root)
    try:
        text = _text(root)
        if seen is not None and text not in (b"", seen[-1]):  # an editor empties the file as it saves
            seen.append(text)
            if message := mistake(root):
                log.error("%s The earlier settings stay in use.", message)
        return _section(text, kind)
    except HospFlowError:
        for earlier in list(seen or ())[::-1]:
            with suppress(HospFlowError):
                return _section(earlier, kind)
        raise


def mistake(root: Path) -> str | None:
    """What is wrong with the file as it stands."""
    try:
        text = _text(root)
        for kind in Section.__subclasses__():
            _section(text, kind)
    except HospFlowError as error:
        return str(error)
    return None


def _text(root: Path) -> bytes:
    try:
        return (root / FILE).read_bytes()
    except FileNotFoundError:
        return b""
    except OSError as error:
        raise HospFlowError(f"{FILE} cannot be read: {error.strerror}.") from None


def _section(text: bytes, kind: type[S]) -> S:
    variables = {field.name: f"HOSPFLOW_{kind.section}_{field.name}".upper() for field in fields(kind)}
    overrides = {name: os.environ[variable] for name, variable in variables.items() if variable in os.environ}
    values = _parsed(text).get(kind.section, {}) | overrides
    return _validated(kind, values) if values else kind()


@lru_cache(maxsize=8)
def _parsed(text: bytes) -> dict[str, Any]:
    try:
        written = tomllib.loads(text.decode("utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise HospFlowError(f"{FILE} is not valid TOML in UTF-8: {error}.") from None
    for name, values in written.items():
        if name not in SECTIONS or not isinstance(values, dict):
            raise HospFlowError(
                f"{FILE}: {name} is no section. Use {', '.join(f'[{one}]' for one in SECTIONS)}."
            )
    return written


def _validated(kind: type[S], values: dict[str, object]) -> S:
    from pydantic import ValidationError  # slow to import, and defaults need no check

    section: type = kind
    try:
        return _checker(section).validate_python(values)
    except ValidationError as error:
        first = error.errors()[0]
        place = f"[{kind.section}] {'.'.join(map(str, first['loc']))}".strip()
        is_unknown = first["type"] == "unexpected_keyword_argument"
        cause = "there is no such setting" if is_unknown else first["msg"].removeprefix("Value error, ")
        raise HospFlowError(f"{FILE}, {place}: {cause}.") from None


@cache
def _checker(kind: type) -> Any:
    from pydantic import TypeAdapter

    return TypeAdapter(kind)
