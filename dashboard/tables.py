"""The one table: sortable, readable by keyboard and screen reader, and picked by id, never by position."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
import streamlit as st

from dashboard import audit, markup
from hospflow_core.workspace import wording

Kind = Literal["text", "strong", "tight", "number", "chance", "day", "time", "chips", "buttons", "rendered"]
Tone = Literal["alert", "watch", "good"]

HEIGHT = 480  # app.css gives a side panel the same


@dataclass(frozen=True)
class Column:
    title: str
    field: str
    kind: Kind = "text"  # "chips" and "buttons" take a text or a list of texts; "rendered", a template's HTML
    below: str | None = None  # a field for a smaller second line, or a second line of buttons
    sort_by: str | None = None
    spec: str = ",.0f"  # for numbers
    tones: Mapping[str, Tone] | None = None  # for chips, by their text
    minor: bool = False  # left out on a tablet
    spare: bool = False  # left out on a tablet held upright

    @property
    def classes(self) -> str:
        return self.kind + " minor" * self.minor + " spare" * self.spare


def table(rows: pd.DataFrame, columns: Sequence[Column], *, title: str, height: int = HEIGHT) -> None:
    """`title` is what a screen reader calls it, and must be unique on the page."""
    audit.shown(title, rows)
    markup.mount(as_data(rows, columns, title=title, height=height), f"table-{title}")


def worklist(
    rows: pd.DataFrame,
    columns: Sequence[Column],
    *,
    title: str,
    ids: str,
    key: str,
    height: int = HEIGHT,
    on_action: markup.OnAction | None = None,
    pickable: bool = True,
) -> str | None:
    """Returns the picked row's id while it is in `rows`. Set `st.session_state[key]` to pick from Python."""
    audit.shown(title, rows)
    markup.mount(
        as_data(rows, columns, title=title, height=height, ids=ids, pickable=pickable), key, on_action
    )
    picked = st.session_state.get(key)
    return picked if picked in rows[ids].astype(str).tolist() else None


def as_data(
    rows: pd.DataFrame,
    columns: Sequence[Column],
    *,
    title: str,
    height: int = HEIGHT,
    ids: str = "",
    pickable: bool = False,
) -> markup.Table:
    """What the browser builds the table from. A row whose `dropped` is true is greyed."""
    described = {
        "title": title,
        "height": height,
        "pickable": pickable,
        "keys": [str(key) for key in rows[ids].tolist()] if ids else [None] * len(rows),
        "dropped": np.flatnonzero(rows["dropped"].eq(True)).tolist() if ids and "dropped" in rows else [],
        "columns": [
            {"title": one.title, "kind": one.kind, "classes": one.classes, "tones": dict(one.tones or {})}
            | _cells(rows, one)
            for one in columns
        ],
    }
    return markup.Table(json.dumps(described, ensure_ascii=False, separators=(",", ":")))


def _cells(rows: pd.DataFrame, column: Column) -> dict[str, list[Any]]:
    """Row for row, the `value` in words and, where needed, a line `below`, what to `sort` by, and a `bar`."""
    values = _values(rows[column.field])
    parts = {"value": _written(values, _WRITERS.get(column.kind, _text), column)}
    if column.below:
        lines = [line or None for line in _values(rows[column.below])]
        parts["below"] = _written(lines, _each if column.kind == "buttons" else _text, column)
    if column.sort_by or column.kind in ("number", "chance", "day", "time"):
        orders = _values(rows[column.sort_by]) if column.sort_by else values
        parts["sort"] = ["" if order is None else str(order) for order in orders]
    if column.kind == "chance":
        parts["bar"] = [None if value is None else round(100 * value) for value in values]
    return parts


def _written(values: list[Any], write: Callable[[Any, Column], object], column: Column) -> list[Any]:
    return [None if value is None else write(value, column) for value in values]


def _values(column: pd.Series) -> list[Any]:
    return np.where(column.isna(), np.array(None), column.to_numpy(object)).tolist()


def _each(value: Any, _: Column) -> list[str]:
    return [str(text) for text in ([value] if isinstance(value, str) else value) if text]


def _text(value: Any, column: Column) -> str:
    if isinstance(value, str):
        return value
    return "; ".join(_each(value, column)) if pd.api.types.is_list_like(value) else str(value)


_WRITERS: dict[str, Callable[[Any, Column], str | list[str]]] = {
    "number": lambda value, column: format(value, column.spec),
    "chance": lambda value, _: wording.chance(value),
    "day": lambda value, _: wording.day(value),
    "time": lambda value, _: wording.time(value),
    "chips": _each,
    "buttons": _each,
}


def filled(rows: pd.DataFrame, columns: Sequence[Column]) -> list[Column]:
    """Without the empty columns. A list with buttons keeps those that working it will fill."""
    kept = ("chips", "buttons") if any(column.kind == "buttons" for column in columns) else ()
    return [
        column
        for column in columns
        if column.kind in kept
        or any(value is not None and str(value) for value in _values(rows[column.field]))
    ]


def plain_columns(rows: pd.DataFrame) -> list[Column]:
    """Columns for a table whose own column names are fit to show."""
    return [_plain_column(str(name), values) for name, values in rows.items()]


def _plain_column(name: str, values: pd.Series) -> Column:
    if pd.api.types.is_datetime64_any_dtype(values):
        return Column(name, name, "day")
    if not pd.api.types.is_numeric_dtype(values) or pd.api.types.is_bool_dtype(values):
        return Column(name, name)
    whole, small = (values.dropna() % 1 == 0).all(), values.abs().max() < 2
    return Column(name, name, "number", spec=",.0f" if whole else ".3f" if small else ",.1f")
