"""The one table: sortable, readable by keyboard and screen reader, and picked by id, never by position."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any, Literal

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
    markup.mount(html(rows, columns, title=title, height=height), f"table-{title}")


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
    markup.mount(html(rows, columns, title=title, height=height, ids=ids, pickable=pickable), key, on_action)
    picked = st.session_state.get(key)
    return picked if picked in rows[ids].astype(str).tolist() else None


def html(
    rows: pd.DataFrame,
    columns: Sequence[Column],
    *,
    title: str,
    height: int = HEIGHT,
    ids: str = "",
    pickable: bool = False,
) -> str:
    keys = [escape(str(key)) for key in rows[ids].tolist()] if ids else [""] * len(rows)
    head = "".join(
        f'<th scope="col" class="{column.classes}"><button>{escape(column.title)}</button></th>'
        for column in columns
    )
    body = "".join(
        (f'<tr data-key="{key}">' if pickable else "<tr>") + "".join(cells) + "</tr>"
        for key, *cells in zip(keys, *(_cells(rows, column, keys) for column in columns), strict=True)
    )
    return (
        f'<div class="scroll" style="--height: {height}px" role="region" aria-label="{escape(title)}" tabindex="0">'
        f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div>"
    )


def _cells(rows: pd.DataFrame, column: Column, keys: list[str]) -> Iterable[str]:
    values, none = _values(rows[column.field]), [None] * len(rows)
    lines = _values(rows[column.below]) if column.below else none
    by_value = column.kind in ("number", "chance", "day", "time")
    orders = _values(rows[column.sort_by]) if column.sort_by else values if by_value else none
    write, classes = _WRITERS.get(column.kind, _text), column.classes
    for key, value, line, order in zip(keys, values, lines, orders, strict=True):
        sort = "" if order is None else f' data-sort="{escape(str(order))}"'
        second = _second_line(line, column, key) if line else ""
        yield f'<td class="{classes}"{sort}>{"" if value is None else write(value, column, key)}{second}</td>'


def _second_line(line: Any, column: Column, key: str) -> str:
    if column.kind == "buttons":
        return f'<div class="choose">{_WRITERS["buttons"](line, column, key)}</div>'
    return f"<small>{escape(str(line))}</small>"


def _values(column: pd.Series) -> list[Any]:
    return [
        None if missing else value
        for value, missing in zip(column.tolist(), column.isna().tolist(), strict=True)
    ]


def _each(value: Any) -> list[str]:
    return [str(text) for text in ([value] if isinstance(value, str) else value) if text]


def _text(value: Any, column: Column, key: str) -> str:
    return escape("; ".join(_each(value)) if pd.api.types.is_list_like(value) else str(value))


_WRITERS: dict[str, Callable[[Any, Column, str], str]] = {
    "number": lambda value, column, _: format(value, column.spec),
    "chance": lambda value, *_: (
        f'{escape(wording.chance(value))}<span class="bar"><i style="width:{value:.0%}"></i></span>'
    ),
    "rendered": lambda value, *_: value,
    "day": lambda value, *_: wording.day(value),
    "time": lambda value, *_: wording.time(value),
    "chips": lambda value, column, _: "".join(
        f'<span class="chip {(column.tones or {}).get(text, "")}">{escape(text)}</span>'
        for text in _each(value)
    ),
    "buttons": lambda value, _, key: "".join(
        f'<button data-action="{escape(text)}" data-on="{key}">{escape(text)}</button>'
        for text in _each(value)
    ),
}


def filled(rows: pd.DataFrame, columns: Sequence[Column]) -> list[Column]:
    """Without the empty columns. A list with buttons keeps those that working it will fill."""
    kept = ("chips", "buttons") if any(column.kind == "buttons" for column in columns) else ()
    return [
        column
        for column in columns
        if column.kind in kept or (rows[column.field].dropna().astype("str") != "").any()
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
