"""Confirming one file's table, its columns and the meaning of its codes."""

from dataclasses import replace

import streamlit as st

from dashboard.data.memory import once
from dashboard.data.picking import pick
from dashboard.words import plain
from hospflow_core.intake import names, proposals, uploads
from hospflow_core.intake.matching import table_named
from hospflow_core.intake.profiles import Field, Mapping, Profile
from hospflow_core.intake.proposals import Sheet
from hospflow_core.tables import CODE_SYSTEMS, EXTRA_PREFIX, TABLES, Column, Type
from hospflow_core.workspace.viewer import Viewer

ACROSS = 5
NO_VALUE = "(leave empty)"


def confirm(viewer: Viewer, sheet: Sheet, profile: Profile, key: str) -> list[Mapping]:
    """The file's mappings as they stand on the page; none if it is left out."""
    fitted = sheet.fitting[0].table if sheet.fitting else None
    proposed = fitted or once(("table", key), lambda: proposals.propose_table(sheet.name, sheet.samples))
    with st.container(horizontal=True, vertical_alignment="bottom"):
        table = pick("Table", TABLES.keys(), proposed, none="Not imported", key=f"{key}-table", width=245)
        st.caption("Check each match against its sample values, then preview at the foot of the page.")
    if not table:
        return []
    first, *rest = sheet.fitting if table == fitted else [proposals.propose_mapping(table, sheet.samples)]
    key = f"{key}-{table}"
    mapping = _further_columns(sheet, replace(first, columns=_columns(sheet, first, key)), key)
    if missing := unmatched(mapping):
        st.warning(f"Choose a column for {plain(', '.join(missing))}.")
        return [mapping]
    for column in TABLES[table].columns:
        field = mapping.columns.get(column.name)
        if column.choices and field and not field.constant:
            values = _values(viewer, sheet, profile, mapping, column, key)
            mapping = replace(mapping, columns=mapping.columns | {column.name: replace(field, values=values)})
    if rest:
        st.caption(
            f"The profile also fills {plain(', '.join(other.table for other in rest))} from this file."
        )
    return [mapping, *rest]


def known_tables(sheet: Sheet) -> list[str]:
    """What a file fills with nothing guessed: by the profile, or by having a table's own name and columns."""
    if sheet.fitting:
        return [mapping.table for mapping in sheet.fitting]
    name = table_named(sheet.name)
    if not name:
        return []
    columns = TABLES[name].columns
    is_own = {c.name for c in columns if c.required} <= set(sheet.samples) <= {c.name for c in columns}
    return [name] if is_own else []


def unmatched(mapping: Mapping) -> list[str]:
    """The required columns that have no match yet."""
    return [c.name for c in TABLES[mapping.table].columns if c.required and c.name not in mapping.columns]


def _columns(sheet: Sheet, mapping: Mapping, key: str) -> dict[str, Field]:
    columns = sorted(TABLES[mapping.table].columns, key=lambda column: not column.required)
    chosen = {}
    for start in range(0, len(columns), ACROSS):
        for cell, column in zip(st.columns(ACROSS), columns[start : start + ACROSS], strict=False):
            with cell.container(gap=None):
                if field := _column(sheet, mapping, column, f"{key}-{column.name}"):
                    chosen[column.name] = field
    return chosen | {name: field for name, field in mapping.columns.items() if name.startswith(EXTRA_PREFIX)}


def _column(sheet: Sheet, mapping: Mapping, column: Column, key: str) -> Field | None:
    given = mapping.columns.get(column.name)
    options = {header: Field([header]) for header in sheet.samples}
    constants = CODE_SYSTEMS if column.name == "system" else column.choices if column.required else ()
    options |= {f"Always {choice}": Field(constant=choice) for choice in constants}
    if column.name == "abstract_id":
        options["Made from each row"] = Field(fingerprint=True)
    default = _option_for(given, sheet, mapping)
    if given and default:
        options[default] = given
    label = plain(column.name) + " (required)" * column.required
    picked = pick(label, list(options), default, none="—", key=key)
    st.caption(plain(" · ".join(sheet.samples.get(picked, []))) or "&nbsp;")
    return options[picked] if picked else None


def _option_for(field: Field | None, sheet: Sheet, mapping: Mapping) -> str | None:
    if field is None:
        return None
    if not field.headers:
        return f"Always {field.constant}" if field.constant else "As the profile works it out"
    written = {names.squeezed(header): header for header in reversed(sheet.samples)}
    found = [written[name] for name in map(names.squeezed, field.headers) if name in written]
    is_made = any(mapping.makes(header) for header in field.headers)
    return found[0] if found else "As the profile works it out" if is_made else None


def _further_columns(sheet: Sheet, mapping: Mapping, key: str) -> Mapping:
    table, columns, headers = TABLES[mapping.table], dict(mapping.columns), list(sheet.samples)
    times = [c.name for c in table.columns if c.type is Type.TIME and c.name in columns]
    if not times:
        return mapping

    def header_for(label: str, given: str) -> str:
        same = (header for header in headers if given and names.squeezed(header) == names.squeezed(given))
        return pick(label, headers, next(same, None), none="—", key=f"{key}-{label}", width=245)

    is_used = any(columns[name].clock for name in times) or bool(mapping.line)
    with st.expander("Separate times of day, and local inputs", expanded=is_used, type="compact"):
        with st.container(horizontal=True):
            for name in times:
                columns[name] = replace(
                    columns[name], clock=header_for(f"Time of {plain(name)}", columns[name].clock)
                )
            line = (
                header_for("Line number, for notes over several rows", mapping.line)
                if table.name == "notes"
                else ""
            )
        if table.takes_extras:
            added = st.multiselect(
                "Local inputs: columns that you vouch were known at admission or booking",
                [header for header in headers if names.plain(header) and names.plain(header) not in columns],
                key=f"{key}-extras",
            )
            columns |= {EXTRA_PREFIX + names.plain(header): Field([header]) for header in added}
    return replace(mapping, columns=columns, line=line)


def _values(
    viewer: Viewer, sheet: Sheet, profile: Profile, mapping: Mapping, column: Column, key: str
) -> dict[str, str]:
    field = mapping.columns[column.name]
    codes = once(
        (key, column.name, field), lambda: uploads.codes(viewer, sheet, profile, mapping, column.name)
    )
    if len(codes) > uploads.MOST_CODES:
        st.warning(
            f"The column for {plain(column.name)} has too many different values to be codes. Choose another."
        )
        return field.values
    options, values = [*column.choices, *[NO_VALUE] * (not column.required)], dict(field.values)
    is_open = any(code.meaning is None for code in codes)
    with (
        st.expander(f"What each value of {plain(column.name)} means", expanded=is_open),
        st.container(horizontal=True),
    ):
        for code in codes:
            meaning = NO_VALUE if code.meaning == "" else code.meaning or ""
            label, code_key = f"{plain(code.written[:40])} ({code.rows:,})", f"{key}-{field}-{code.written}"
            picked = pick(label, options, meaning, none="Unknown", key=f"{code_key}-{column.name}", width=200)
            if picked != meaning:
                values = {old: new for old, new in values.items() if old.lower() != code.written.lower()}
                values |= {code.written: "" if picked == NO_VALUE else picked} if picked else {}
    return values
