"""Rows of the `events` table, a name at a time."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from hospflow_core.simulate.recovery import Stays

Events = Iterator[pa.Table]


def entries(
    stays: Stays,
    kind: str,
    name: Any,
    stay: np.ndarray,
    at: np.ndarray,
    value: Any = None,
    unit: str | None = None,
    route: str | None = None,
    recorded: Any = np.nan,
    ended: Any = np.nan,
) -> pa.Table:
    """Texts are one for all or one for each. Rows with no time, or outside the stay, are dropped."""
    texts = {"kind": kind, "name": name, "value": value, "value_unit": unit, "route": route}
    times = {"occurred_at": np.floor(at), "recorded_at": recorded, "ended_at": ended}
    columns = {column: as_text(text, len(at)) for column, text in texts.items()}
    columns |= {column: np.full(len(at), time, dtype=float) for column, time in times.items()}
    during = (stays["admitted_at"][stay] <= at) & (at < stays["discharged_at"][stay])
    return pa.table(columns | {"stay_id": stays["stay_id"][stay]}).filter(during)


def as_text(values: Any, count: int = 0) -> pa.Array:
    if values is None or isinstance(values, str):
        return pa.repeat(pa.scalar(values, pa.string()), count)
    return pa.array(values).cast(pa.string())
