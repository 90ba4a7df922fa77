"""Answers kept between clicks, for as long as all that they were worked out from stands.

Whatever can change under a page (the manifest, settings, the clock, people's records) calls `note` as it
is read. So a cached function declares nothing, and cannot forget one of them.
"""

from __future__ import annotations

from collections.abc import Callable
from contextvars import ContextVar
from copy import copy
from dataclasses import dataclass, replace
from functools import lru_cache, wraps
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

P = ParamSpec("P")
T = TypeVar("T")
V = TypeVar("V", bound="DataclassInstance")  # a `Viewer`, which reads through this module
Readings = dict[tuple[Any, ...], object]  # a function with its arguments, and what it gave

MOST_ANSWERS = 256
_readings: ContextVar[Readings | None] = ContextVar("readings", default=None)


def note(found: T, source: Callable[..., T], *arguments: object) -> T:
    """Any answer being worked out holds only while `source(*arguments)` gives what was `found`."""
    if (readings := _readings.get()) is not None:
        readings.setdefault((source, *arguments), found)
    return found


def cached(work_out: Callable[Concatenate[V, P], T]) -> Callable[Concatenate[V, P], T]:
    """For a function that only reads. Viewers with the same roles, units and clinics share its answer.

    So it is not told the user's name, and each caller gets a shallow copy.
    """

    @wraps(work_out)
    def recall(viewer: V, /, *arguments: P.args, **named: P.kwargs) -> T:
        anyone: Any = replace(viewer, user="")
        place = _place(work_out, anyone, arguments, tuple(named.items()))
        answer = place[0]
        if answer is None or not answer.stands():
            readings: Readings = {}
            outer = _readings.set(readings)
            try:
                answer = place[0] = _Answer(work_out(anyone, *arguments, **named), readings)
            finally:
                _readings.reset(outer)
        for reading, found in answer.readings.items():
            note(found, *reading)
        return copy(answer.value)

    return recall


@dataclass(frozen=True)
class _Answer:
    value: Any
    readings: Readings

    def stands(self) -> bool:
        return all(source(*arguments) == found for (source, *arguments), found in self.readings.items())


@lru_cache(maxsize=MOST_ANSWERS)
def _place(*question: Any) -> list[_Answer | None]:
    return [None]
