"""The shared table's script, on its own."""

from types import SimpleNamespace

import pandas as pd
import streamlit as st

from dashboard import markup, tables

MOUNT = """async ([script, html]) => {
  const { default: mount } = await import(URL.createObjectURL(new Blob([script], { type: "text/javascript" })))
  window.clicks = []
  mount({ parentElement: document.body, data: { html }, setTriggerValue: (_, click) => clicks.push(click) })
}"""


def test_a_long_list_loses_no_row_and_is_sorted_and_picked_as_a_whole(visit):
    rows = pd.DataFrame({"stay": [f"<s{number}>" for number in range(200)], "nights": range(200)})
    columns = [tables.Column("Stay", "stay"), tables.Column("Nights", "nights", "number")]
    page = visit("about:blank")
    page.set_content(
        '<style>.scroll { overflow: auto; max-height: var(--height) }</style><div class="root"></div>'
    )
    page.evaluate(
        MOUNT,
        [
            markup.asset("markup.js"),
            tables.html(rows, columns, title="Stays", height=300, ids="stay", pickable=True),
        ],
    )
    listed = page.locator("tr[data-key]")
    assert listed.count() < 200

    page.get_by_role("button", name="Nights").dblclick()
    listed.first.click()
    page.keyboard.press("ArrowDown")
    assert page.evaluate("clicks") == [{"key": "<s199>"}, {"key": "<s198>"}]

    page.wait_for_function(
        "() => (document.querySelector('.scroll').scrollTop = 1e6) && document.querySelectorAll('td').length == 400"
    )
    assert listed.locator("td:first-child").all_inner_texts() == list(rows["stay"][::-1])
    page.get_by_role("button", name="Nights").click()
    assert listed.locator("td:first-child").all_inner_texts() == list(rows["stay"])


def test_a_click_that_arrives_after_its_view_has_gone_does_nothing(monkeypatch):
    mounted, acted, state = {}, [], {}
    monkeypatch.setattr(st, "session_state", state)
    monkeypatch.setattr(st.components.v2, "component", lambda *_, **__: mounted.update)
    markup.mount("", "calls", lambda *action: acted.append(action))
    mounted["on_clicked_change"]()
    state[mounted["key"]] = SimpleNamespace(clicked={"action": "Claim", "key": "ann"})
    mounted["on_clicked_change"]()
    assert acted == [("Claim", "ann")]
