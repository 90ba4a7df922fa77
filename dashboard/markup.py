"""Our own HTML, from Jinja templates that escape every value, in the app's theme.

An element with `data-key` can be picked. A `button` with `data-action`, and optionally `data-on`, acts.
So does a popover `form` with `data-submit`, which adds its fields to the JSON list in its `data-on`.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import jinja2
import streamlit as st

from dashboard import paths
from dashboard.failures import refusals
from hospflow_core.workspace import wording

OnAction = Callable[[str, str], object]  # the action, and what it is on
SCRIPTS = ("morph.js", "table.js", "markup.js")


class Table(str):
    """A table's columns and rows as JSON, from `tables.py`. Text is quick for the browser to compare."""


_templates = jinja2.Environment(
    loader=jinja2.FileSystemLoader(paths.HERE / "templates"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.filters |= {
    word.__name__: word for word in (wording.day, wording.time, wording.chance, wording.counted, wording.span)
}


@cache
def asset(*names: str) -> str:
    return "\n".join((paths.ASSETS / name).read_text(encoding="utf-8") for name in names)


def render(template: str, **values: Any) -> str:
    return _templates.get_template(template).render(**values)


def show(template: str, *, key: str | None = None, on_action: OnAction | None = None, **values: Any) -> None:
    """`key` is needed only where one run shows a template twice."""
    mount(render(template, **values), key or template, on_action)


def mount(content: str | Table, key: str, on_action: OnAction | None = None) -> None:
    """Show escaped HTML, or a table. A pick is kept in `st.session_state[key]`."""
    widget = f"markup-{key}".replace("__", "-")

    def on_click() -> None:
        state = st.session_state.get(widget)  # none, when a late click finds its view gone
        match state and state.clicked:
            case {"action": str(action), **rest} if on_action:
                with refusals():
                    on_action(action, str(rest.get("key", "")))
            case {"key": str(picked)}:
                st.session_state[key] = picked

    component = st.components.v2.component(
        "markup", html='<div class="root"></div>', css=asset("markup.css"), js=asset(*SCRIPTS)
    )
    data = {"table" if isinstance(content, Table) else "html": content, "selected": st.session_state.get(key)}
    component(key=widget, data=data, on_clicked_change=on_click)
