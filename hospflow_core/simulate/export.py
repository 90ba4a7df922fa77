"""Writes the canonical CSV files, leaving out whatever came after the export."""

import logging
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from hospflow_core.simulate.clock import DAY, MARGIN_DAYS, Clock
from hospflow_core.tables import EXTRA_PREFIX, TABLES, Table, Type

log = logging.getLogger(__name__)

Columns: TypeAlias = Mapping[str, Any] | pd.DataFrame

# A row exists once all of these moments have passed.
ENTERED = {
    "stays": ("admitted_at",),
    "moves": ("moved_at",),
    "events": ("occurred_at", "recorded_at"),
    "codes": ("recorded_at",),
    "notes": ("written_at",),
    "abstracts": ("coded_at",),
    "weather": ("issued_at",),
    "planned_admissions": ("booked_at",),
    "appointments": ("booked_at",),
}


class Export:
    def __init__(self, folder: Path, clock: Clock) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.now = clock.now
        self._first_date = clock.date(0)
        self._dates = pa.array(np.datetime_as_string(clock.dates))
        self._times = pa.array([f"{minute // 60:02}:{minute % 60:02}" for minute in range(DAY)])

    def write(self, name: str, chunks: Iterable[Columns]) -> None:
        """Dates and times come as the clock's minutes. Columns that the table lacks are left out."""
        rows = 0
        with (self.folder / f"{name}.csv").open("wb") as file:
            for number, chunk in enumerate(chunks):
                table = self._as_exported(TABLES[name], chunk)
                quoting = "none" if name == "events" else "needed"  # a fifth smaller, and needs no quotes
                options = csv.WriteOptions(
                    include_header=not number, quoting_style=quoting, quoting_header="none"
                )
                csv.write_csv(table, file, options)
                rows += len(table)
        log.info("Wrote %s.csv: %s rows", name, f"{rows:,}")

    def _as_exported(self, table: Table, chunk: Columns) -> pa.Table:
        columns = {}
        for column in (column for column in table.columns if column.name in chunk):
            values = chunk[column.name]
            if column.type in (Type.DATE, Type.TIME):
                minutes = np.floor(np.asarray(values, dtype=float))
                if column.known:  # filled in when it happens
                    minutes = np.where(minutes <= self.now, minutes, np.nan)
                values = self._written(minutes, column.type)
            columns[column.name] = values
        columns |= {name: chunk[name] for name in chunk if name.startswith(EXTRA_PREFIX)}
        whole = pa.table({name: _arrow(values) for name, values in columns.items()})
        later = [np.asarray(chunk[name]) > self.now for name in ENTERED.get(table.name, ())]
        return whole.filter(~np.any(later, axis=0)) if later else whole

    def _written(self, minutes: np.ndarray, kind: Type) -> pa.Array:
        day, time = np.divmod(np.nan_to_num(minutes).astype(np.int64), DAY)
        if kind is Type.DATE:  # a birth date lies outside the calendar
            return pa.array(self._first_date + day, mask=np.isnan(minutes))
        dates = self._dates.take(pa.array(day + MARGIN_DAYS, mask=np.isnan(minutes)))
        return pc.binary_join_element_wise(dates, self._times.take(time), " ")


def _arrow(values: Any) -> pa.Array:
    return values if isinstance(values, pa.Array | pa.ChunkedArray) else pa.array(values, from_pandas=True)
