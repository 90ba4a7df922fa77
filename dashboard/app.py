"""The entry script: it declares the pages, and runs the one that was asked for."""

from contextlib import nullcontext

import streamlit as st

from dashboard import account, charts, live, paths, session
from dashboard.navigation import PAGES, Page, landing
from dashboard.server import health, pulse
from dashboard.words import plain
from hospflow_core.workspace import cache, settings
from hospflow_core.workspace.roles import Permission

st.set_page_config(page_icon=str(paths.ASSETS / "icon.svg"), layout="wide")
st.logo(str(paths.ASSETS / "logo.svg"), size="large")
st.html(paths.ASSETS / "app.css")

viewer = session.viewer()


def declared(page: Page) -> st.Page:
    if page.needs is None or viewer.may(page.needs):
        return st.Page(
            page.file,
            title=page.title,
            icon=page.icon,
            url_path=page.path,
            visibility="visible" if page.is_offered(viewer) else "hidden",
        )

    def refuse() -> None:
        viewer.audit("refused", f"{page.title} page")
        st.error(f"Your role may not {page.needs}.", icon=":material/lock:")

    return st.Page(refuse, title=page.title, url_path=page.path, visibility="hidden")


def land() -> None:
    st.switch_page(pages[landing(session.viewer())])


pages = {page: declared(page) for page in PAGES}
home = st.Page(land, title="HospFlow", default=True, visibility="hidden")
asked_for = st.navigation([home, *pages.values()], position="top")
if account.corner(viewer.workspace.manifest()["demo"]):
    st.switch_page(home)
if viewer.may(Permission.DATA) and (mistake := settings.mistake(viewer.workspace.root)):
    advice = "The pages keep the earlier settings, but imports and refreshes will fail until it is put right."
    st.warning(plain(f"{mistake} {advice}"), icon=":material/warning:")
is_live = any(page.live and page.path == asked_for.url_path for page in PAGES)
updating = live.updating(viewer.workspace) if is_live else nullcontext()
with health.watching(asked_for.title), pulse.running(), updating, cache.checking_once():
    asked_for.run()
if any(page.charts and page.is_offered(viewer) for page in PAGES):
    charts.preload()
