"""Answers kept between clicks, for as long as all that they were worked out from stands.

Whatever can change under a page (the manifest, settings, the clock, people's records) calls `note` as it
is read. So a cached function declares nothing, and cannot forget one of them.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from copy import copy
from dataclasses import dataclass, field, replace
from datetime import date
from functools import lru_cache, wraps
from threading import Lock
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

P = ParamSpec("P")
T = TypeVar("T")
V = TypeVar("V", bound="DataclassInstance")  # a `Viewer`, which reads through this module
Readings = dict[tuple[Any, ...], object]  # a function with its arguments, and what it gave

MOST_ANSWERS = 2048  # each unit and clinic has some thirty of its own
_CHANGED_MEANWHILE = object()  # no source gives this, so an answer that mixes old and new is not kept
_readings: ContextVar[Readings | None] = ContextVar("readings", default=None)
_checked: ContextVar[Readings | None] = ContextVar("checked", default=None)


def note(found: T, source: Callable[..., T], *arguments: object) -> T:
    """Any answer being worked out holds only while `source(*arguments)` gives what was `found`."""
    _merge({(source, *arguments): found})
    return found


def _merge(more: Readings) -> None:
    if (readings := _readings.get()) is not None:
        for reading, found in more.items():
            if (first := readings.setdefault(reading, found)) is not found and first != found:
                readings[reading] = _CHANGED_MEANWHILE


def by_value(read: Callable[..., T]) -> Callable[..., T]:
    """For a cheap read that changes far less often than its sources, as the date does than the clock.

    An answer built on it lasts for as long as it gives the same.
    """

    @wraps(read)
    def noted(*arguments: object) -> T:
        outer = _readings.set(None)
        try:
            found = read(*arguments)
        finally:
            _readings.reset(outer)
        return note(found, noted, *arguments)

    return noted


@contextmanager
def checking_once() -> Iterator[None]:
    """Around the run of a page, whose answers share most of their sources. Each is then asked only once."""
    outer = _checked.set({})
    try:
        yield
    finally:
        _checked.reset(outer)


def check_again() -> None:
    """Within `checking_once`, after something may have changed."""
    if checked := _checked.get():
        checked.clear()


def cached(work_out: Callable[Concatenate[V, P], T]) -> Callable[Concatenate[V, P], T]:
    """For a function that only reads. Viewers with the same roles, units and clinics share its answer.

    So it is not told the user's name, and each caller gets a shallow copy.
    """

    @wraps(work_out)
    def recall(viewer: V, /, *arguments: P.args, **named: P.kwargs) -> T:
        anyone: Any = replace(viewer, user="")
        place = _places(date.today())(work_out, anyone, arguments, tuple(named.items()))
        with place.lock:  # whoever asks meanwhile waits for the answer, rather than work it out too
            answer = place.answer
            if answer is None or not answer.stands():
                readings: Readings = {}
                outer = _readings.set(readings)
                try:
                    answer = place.answer = _Answer(work_out(anyone, *arguments, **named), readings)
                finally:
                    _readings.reset(outer)
        _merge(answer.readings)
        return copy(answer.value)

    return recall


@dataclass(frozen=True)
class _Answer:
    value: Any
    readings: Readings

    def stands(self) -> bool:
        checked = {} if (shared := _checked.get()) is None else shared
        for reading, found in self.readings.items():
            if reading not in checked or checked[reading] != found:
                source, *arguments = reading
                checked[reading] = source(*arguments)
                if checked[reading] != found:
                    return False
        return True


@dataclass
class _Place:
    answer: _Answer | None = None
    lock: Lock = field(default_factory=Lock)


@lru_cache(maxsize=1)
def _places(_day: date) -> Callable[..., _Place]:
    """By question. Each day starts afresh, which frees the answers that nobody asks for again."""
    return lru_cache(maxsize=MOST_ANSWERS)(lambda *_question: _Place())
