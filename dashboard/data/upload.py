"""From uploaded files to an import: match, settle, preview, import, refresh."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from pathlib import Path
from zoneinfo import available_timezones

import streamlit as st

from dashboard import tables
from dashboard.data import matches, memory, reports
from dashboard.data.picking import pick
from dashboard.data.reports import IMPORTED
from dashboard.words import plain
from hospflow_core.errors import HospFlowError
from hospflow_core.intake import saving, uploads
from hospflow_core.intake.conventions import QuestionError
from hospflow_core.intake.profiles import DATE_ORDERS, STARTERS, Profile, load_profile, profile_files
from hospflow_core.workspace.roles import Permission
from hospflow_core.workspace.settings import Site
from hospflow_core.workspace.viewer import Viewer

USUAL_NAME = "nightly"
UPLOAD, ROUND, PREVIEWED = "data-upload", "data-round", "data-previewed"


def show(viewer: Viewer) -> None:
    if viewer.workspace.manifest()["demo"]:
        st.info(
            "The demo needs no sign-in, so it takes no real data. To import your own files, run "
            "`hospflow user add NAME --role analyst --workspace FOLDER`, then `hospflow serve --workspace FOLDER`."
        )
        reports.unlocks(viewer)
        return
    files, choice = st.columns([3, 1])
    with files:
        folder = _uploaded(viewer)
    with choice:
        name, base = _base_profile(viewer)
    if folder:
        st.session_state.pop(IMPORTED, None)
        _steps(viewer, folder, name, base)
    elif IMPORTED in st.session_state:
        st.success(st.session_state[IMPORTED])
        reports.refresh_button(viewer, "refresh-imported")
    if not folder:
        reports.unlocks(viewer)


def _uploaded(viewer: Viewer) -> Path | None:
    files = st.file_uploader(
        "Export files: CSV, gzip, Excel, Parquet, FHIR or HL7",
        accept_multiple_files=True,
        key=f"data-files-{st.session_state.get(ROUND, 0)}",
    )
    ids, folder = st.session_state.get(UPLOAD, ([], None))
    if ids != [file.file_id for file in files] or (folder and not folder.exists()):
        memory.forget()
        if folder:
            uploads.discard(folder)
        folder = uploads.keep(viewer, ((file.name, file.getvalue()) for file in files)) if files else None
        st.session_state[UPLOAD] = [file.file_id for file in files], folder
    return folder


def _base_profile(viewer: Viewer) -> tuple[str, Profile]:
    """The chosen profile, with its name if it is the workspace's own."""
    known = profile_files(viewer.workspace.root)
    own = [name for name, path in known.items() if path.parent != STARTERS]
    options = [*own, *(name for name in known if name not in own and name != "fhir")]
    name = pick("Start from a profile", options, own[0] if own else None, none="None", key=f"data-from-{own}")
    profile = load_profile(viewer.workspace.root, name or None)
    if profile.unverified:
        st.caption("Not verified against a live system: check every match.")
    return name if name in own else "", profile


def _steps(viewer: Viewer, folder: Path, name: str, base: Profile) -> None:
    sheets = memory.once(("sheets", base), lambda: uploads.inspect(viewer, folder, base))
    starters = [sheet.starter for sheet in sheets if sheet.starter and not sheet.fitting]
    if starters and not base.files:
        st.info(
            f"These columns fit the **{starters[0]}** profile, which knows their codes. Try starting from it."
        )
    confirmed = []
    for sheet in sheets:
        chosen = []
        if sheet.refusal:
            st.error(plain(f"{sheet.name}: {sheet.refusal}"))
        elif sheet.samples:
            known = matches.known_tables(sheet)
            is_open = len(sheets) == 1 or not known
            fills = "" if is_open else f" → {', '.join(known)}"
            with st.expander(plain(sheet.name + fills), expanded=is_open, icon=":material/table:"):
                chosen = matches.confirm(viewer, sheet, base, f"data-{hash(repr((sheet, base)))}")
        confirmed.append((sheet, chosen))
    profile, paths = saving.amended(base, confirmed)
    if paths and not any(matches.unmatched(mapping) for _, chosen in confirmed for mapping in chosen):
        _preview_and_import(viewer, paths, _settled(viewer, profile), name)


def _settled(viewer: Viewer, profile: Profile) -> Profile:
    def ask(label: str, options: Iterable[str], given: str, none: str) -> str:
        return pick(label, options, given, none=none, key=f"data-{label}-{given}", width=250)

    with st.container(horizontal=True):
        order = ask("Order of dates", DATE_ORDERS, profile.date_order, "As the values show")
        marks = {".": "point, as in 1.5", ",": "comma, as in 1,5"}
        mark = ask("Decimal mark", marks, profile.decimal_mark, "As the values show")
        zone = ask("Time zone of the files", _zones(), profile.time_zone, "The hospital's own")
        own = profile.hospital_time_zone
        if not viewer.workspace.settings(Site).time_zone:
            own = ask("Time zone of the hospital", _zones(), own, "This server's")
    return replace(profile, date_order=order, decimal_mark=mark, time_zone=zone, hospital_time_zone=own)


@cache
def _zones() -> list[str]:
    return sorted(available_timezones())


def _preview_and_import(viewer: Viewer, paths: list[Path], profile: Profile, name: str) -> None:
    state = repr((paths, profile))
    if st.button(
        "Check and preview", type="secondary" if st.session_state.get(PREVIEWED) == state else "primary"
    ):
        st.session_state[PREVIEWED] = state
        st.rerun()
    if st.session_state.get(PREVIEWED) != state:
        return
    try:
        with st.spinner("Checking every row"):
            previews = memory.once(state, lambda: uploads.preview(viewer, paths, profile))
        for place, (report, rows) in enumerate(previews):
            said = f"**{plain(report.file)}**: {report.kept:,} of {report.read:,} rows go into {plain(report.table)}"
            with st.expander(said, expanded=len(previews) == 1, type="compact"):
                tables.table(rows, tables.plain_columns(rows), title=f"Preview {place + 1}")
            for line in report.details():
                st.warning(plain(line))
        _import(viewer, paths, profile, name)
    except QuestionError as question:
        st.warning(plain(f"{question.file}: {question.asked}") + " Choose above, then check again.")
    except HospFlowError as error:
        st.error(plain(error))


def _import(viewer: Viewer, paths: list[Path], profile: Profile, started_from: str) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input(
            "Save these matches as the profile",
            started_from or USUAL_NAME,
            width=250,
            disabled=not profile.files,
        )
        is_clicked = st.button("Import", type="primary")
        if name != started_from and (viewer.workspace.root / "profiles" / f"{name}.toml").exists():
            st.caption(plain(f"They will be added to those that {name} already has."))
        if not is_clicked:
            return
    with st.spinner("Importing"):
        uploads.take(viewer, paths, profile, name, started_from)
    again = f" Next time: `hospflow import FILES --profile {name}`." if profile.files else ""
    lists = viewer.may(Permission.HUDDLE) or viewer.may(Permission.SCHEDULE)
    roles = "" if lists else " The pages that list patients need the case-manager or scheduler role."
    st.session_state[IMPORTED] = (
        f"Imported. Read the **Data report**, and refresh to fill the pages.{roles}{again}"
    )
    st.session_state[ROUND] = st.session_state.get(ROUND, 0) + 1
    st.rerun()
