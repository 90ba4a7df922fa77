"""Failures whose message is written for the person who will read it."""

import errno
import os
import traceback
from pathlib import Path


class HospFlowError(Exception):
    """The message names the cause and the fix. It holds no patient data, so it may be shown or logged."""


class NotAllowedError(HospFlowError):
    """The viewer's role, units or clinics do not cover what was asked for."""


class NoHistoryError(HospFlowError):
    """The export holds nothing that a task could learn from at this moment."""


class StaleModelError(HospFlowError):
    """A stored model is missing, damaged or no longer fits. The message says which, and it is retrained."""


class FailedTasksError(HospFlowError):
    """Some tasks failed. The work of the others is saved, and `outcomes` has each one's method."""

    def __init__(self, message: str, outcomes: dict[str, str]) -> None:
        super().__init__(message)
        self.outcomes = outcomes


def is_disk_full(error: Exception) -> bool:
    """DuckDB and Arrow pass on the system's words, not its number."""
    return any(os.strerror(code) in str(error) for code in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG))


def is_interrupt(error: Exception) -> bool:
    """During a query, DuckDB turns Ctrl-C into an ordinary error."""
    return isinstance(error, RuntimeError) and str(error) == "Query interrupted"


def safe_to_show(error: Exception) -> HospFlowError:
    """An unexpected error's own text may hold patient data, so only its kind and place are told."""
    if isinstance(error, HospFlowError):
        return error
    frames = traceback.extract_tb(error.__traceback__)
    file, line = next(
        (Path(one.filename), one.lineno) for one in reversed(frames) if "hospflow_core" in one.filename
    )
    told = HospFlowError(
        f"There was an unexpected {type(error).__name__} in {file.parent.name}/{file.name}, line {line}. "
        "If a file of the workspace is damaged, restore it from a backup."
    )
    told.__cause__ = error
    return told
