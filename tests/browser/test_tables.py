"""The scripts for tables and for live updates, with no server."""

from types import SimpleNamespace

import pandas as pd
import pytest
import streamlit as st
from playwright.sync_api import expect

from dashboard import markup, tables

MOUNT = """async ([script, data]) => {
  window.mount ??= (await import(URL.createObjectURL(new Blob([script], { type: "text/javascript" })))).default
  window.clicks ??= []
  window.triggers ??= []
  const setTriggerValue = (name, click) => (triggers.push(name), clicks.push(click))
  mount({ parentElement: document.body, data, setTriggerValue })
}"""
COLUMNS = [tables.Column("Stay", "stay"), tables.Column("Nights", "nights", "number")]
FORM = """<button popovertarget="add">Add</button>
<form popover id="add" data-submit="add" data-on="[]"><input name="what" aria-label="What"></form>
<details id="more"><summary>More</summary>Evidence</details>"""


@pytest.fixture
def page(visit):
    blank = visit("about:blank")
    blank.set_content(f'<style>{markup.asset("markup.css")}</style><div class="root"></div>')
    return blank


def send(page, **data):
    page.evaluate(MOUNT, [markup.asset(*markup.SCRIPTS), data])


def send_rows(page, rows, columns=COLUMNS, title="Stays"):
    send(page, table=tables.as_data(rows, columns, title=title, height=300, ids="stay", pickable=True))


def stays(numbers):
    return pd.DataFrame({"stay": [f"<s{number}>" for number in numbers], "nights": numbers})


def test_news_changes_a_list_under_neither_the_eye_nor_the_hand(page):
    columns = [*COLUMNS, tables.Column("Call", "call", "buttons")]
    send_rows(page, stays(range(2, 100)).assign(call="Claim"), columns)
    button = page.locator('[data-on="<s25>"]')
    button.focus()
    button.evaluate("button => (button.isTheSame = true)")
    stood = button.bounding_box()

    news = stays(range(100)).assign(call="Claim", dropped=lambda rows: rows["nights"] == 24)
    send_rows(page, news.replace({"nights": {25: 77}}), columns)
    expect(page.locator('[data-key="<s25>"]')).to_have_text("<s25>77Claim")
    expect(page.locator(".dropped")).to_contain_text("<s24>")
    expect(button).to_be_focused()
    assert button.evaluate("button => button.isTheSame")
    assert button.bounding_box()["y"] == pytest.approx(stood["y"], abs=1)

    send_rows(page, news[::-1], columns)
    expect(button).to_be_focused()
    send_rows(page, news, columns, "Another unit")
    assert page.evaluate("document.querySelector('.scroll').scrollTop") == 0


def test_news_between_a_press_and_its_release_does_not_take_the_click(page):
    columns = [*COLUMNS, tables.Column("Call", "call", "buttons")]
    send_rows(page, stays([1, 2]).assign(call="Claim"), columns)
    page.locator('[data-on="<s1>"]').hover()
    page.mouse.down()
    send_rows(page, stays([2, 1]).assign(call="Claim"), columns)
    page.mouse.up()
    expect(page.locator("td:first-child")).to_have_text(["<s2>", "<s1>"])
    assert page.evaluate("clicks") == [{"action": "Claim", "key": "<s1>"}]


def test_a_sorted_list_holds_its_order_while_somebody_works(page):
    def order():
        return page.locator("td:first-child").all_inner_texts()

    send_rows(page, stays([3, 1, 2]))
    page.get_by_role("button", name="Nights").click()
    page.evaluate("globalThis.hospflowLive = { holding: true }")
    send_rows(page, stays([3, 1, 2, 0]).assign(nights=[3, 9, 2, 0]))
    assert order() == ["<s1>", "<s2>", "<s3>", "<s0>"]
    page.evaluate("hospflowLive.holding = false")
    send_rows(page, stays([3, 1, 2, 0]).assign(nights=[3, 10, None, 0]))
    assert order() == ["<s0>", "<s3>", "<s1>", "<s2>"]


@pytest.mark.parametrize("news", [f"<p>Two</p><div>{FORM}</div>", f"<div>Two</div><section>{FORM}</section>"])
def test_typing_and_open_folds_outlast_news(page, news):
    send(page, html=f"<p>One</p><div>{FORM}</div>")
    page.get_by_text("More").click()
    page.get_by_role("button", name="Add").click()
    expect(page.get_by_label("What")).to_be_focused()
    page.keyboard.type("ride")
    page.keyboard.press("Home")
    send(page, html=news)
    page.keyboard.type("no ")
    page.keyboard.press("Enter")
    assert page.evaluate("clicks") == [{"action": "add", "key": '[{"what":"no ride"}]'}]
    expect(page.locator(".root")).to_contain_text("Two")
    expect(page.get_by_text("Evidence")).to_have_attribute("open", "")


def test_a_long_list_loses_no_row_and_is_sorted_and_picked_as_a_whole(page):
    rows = stays(range(200))
    send_rows(page, rows)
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


def test_a_held_list_takes_its_new_order_once_nobody_has_moved_for_45_seconds(page):
    page.clock.install()
    page.set_content(f'<div data-test-script-state="notRunning">{markup.render("live.html")}</div>')
    page.evaluate("void (window.fetch = async () => ({ json: async () => ({ version: 'new' }) }))")

    def asked_for(version, wait):
        page.evaluate(MOUNT, [markup.asset("live.js"), {"version": version, "held": True}])
        page.clock.run_for(wait)
        return set(page.evaluate("triggers.splice(0)"))

    assert asked_for("old", "00:05") == {"news"}
    assert asked_for("new", "00:30") == set()
    page.keyboard.press("Shift")
    assert asked_for("new", "00:30") == set()
    assert asked_for("new", "00:20") == {"reorder"}
