"""A site's settings: `settings.toml` in the workspace, one section for each part of the product.

Each part declares its section as a frozen dataclass. `HOSPFLOW_<SECTION>_<NAME>` in the environment
overrides the file, which keeps secrets out of it.
"""

import os
import tomllib
from dataclasses import dataclass, fields
from functools import cache
from pathlib import Path
from typing import Any, ClassVar, TypeVar
from zoneinfo import ZoneInfo

from hospflow_core.errors import HospFlowError

SECTIONS = ("site", "intake", "huddle", "scheduling", "weather", "readmission", "access")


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


S = TypeVar("S", bound=Section)


def read(path: Path, kind: type[S]) -> S:
    try:
        written = tomllib.loads(path.read_text(encoding="utf-8-sig")) if path.exists() else {}
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise HospFlowError(f"{path.name} is not valid TOML in UTF-8: {error}") from None
    if unknown := [name for name in written if name not in SECTIONS]:
        raise HospFlowError(f"{path.name}: [{unknown[0]}] is no section. Use {', '.join(SECTIONS)}.")
    variables = {field.name: f"HOSPFLOW_{kind.section}_{field.name}".upper() for field in fields(kind)}
    overrides = {name: os.environ[variable] for name, variable in variables.items() if variable in os.environ}
    values = written.get(kind.section, {}) | overrides
    return _validated(kind, values, path) if values else kind()


def _validated(kind: type[S], values: dict[str, object], path: Path) -> S:
    from pydantic import ValidationError  # slow to import, and defaults need no check

    section: type = kind
    try:
        return _checker(section).validate_python(values)
    except ValidationError as error:
        first = error.errors()[0]
        name = ".".join(map(str, first["loc"]))
        raise HospFlowError(f"{path.name}, [{kind.section}] {name}: {first['msg']}.") from None


@cache
def _checker(kind: type) -> Any:
    from pydantic import TypeAdapter

    return TypeAdapter(kind)
