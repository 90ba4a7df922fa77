"""Formulas in profiles: SQL expressions over one row's cells, which can reach nothing else."""

from __future__ import annotations

import json
from collections.abc import Iterator
from functools import cache
from typing import Any

import duckdb

from hospflow_core.errors import HospFlowError
from hospflow_core.workspace.facts import literal

FUNCTIONS = frozenset(
    """
    + - * / // % || ~~ !~~ ~~* !~~* abs round floor ceil trunc greatest least nullif
    lower upper trim ltrim rtrim left right substr substring length replace concat concat_ws split_part
    as_code contains starts_with ends_with regexp_matches regexp_replace regexp_extract
    try_strptime strftime date_trunc date_diff year month day make_date to_days to_hours to_minutes
    row_number lag lead min max
    """.split()  # noqa: SIM905
)
_PARTS = frozenset(
    {"COLUMN_REF", "CONSTANT", "FUNCTION", "WINDOW", "CASE", "CAST", "TYPE"}
    | {"OPERATOR", "COMPARISON", "CONJUNCTION", "BETWEEN"}
)
LONGEST = 4000


def inputs(formula: str) -> frozenset[str]:
    """The columns that a formula reads. Anything but a plain expression is refused."""
    return frozenset(
        ".".join(part["column_names"]).lower() for part in _checked(formula) if "column_names" in part
    )


def attempted(formula: str, around: str = "{}") -> str:
    """SQL that gives NULL for a row on which the formula fails. DuckDB cannot do that for a window."""
    sql = around.format(enclosed(formula))
    return sql if has_window(formula) else f"try({sql})"


def has_window(formula: str) -> bool:
    return any(part["class"] == "WINDOW" for part in _checked(formula))


@cache
def _checked(formula: str) -> list[dict[str, Any]]:
    if len(formula) > LONGEST:
        raise HospFlowError(f"A formula may have up to {LONGEST:,} characters.")
    node, bare = _parsed(f"SELECT {enclosed(formula)}"), _parsed(f"SELECT {formula}")
    empty = _parsed("SELECT 1") | {"select_list": None}
    if any(len(n["select_list"]) != 1 or n | {"select_list": None} != empty for n in (node, bare)):
        raise HospFlowError(f"The formula `{formula}` must be one expression.")
    parts = list(_parts(node["select_list"]))
    for part in parts:
        function = part.get("function_name", "+").lower()
        if part["class"] not in _PARTS or function not in FUNCTIONS:
            used = function if part["class"] in _PARTS else part["class"].lower()
            raise HospFlowError(f"The formula `{formula}` uses {used}, which a profile may not.")
    return parts


def enclosed(formula: str) -> str:
    return f"({formula}\n)"  # the line end closes a trailing comment


@cache
def _parser() -> duckdb.DuckDBPyConnection:
    return duckdb.connect(config={"enable_external_access": False, "threads": 1})


@cache
def _parsed(sql: str) -> dict[str, Any]:
    with _parser().cursor() as cursor:
        tree = json.loads(cursor.execute(f"SELECT json_serialize_sql({literal(sql)})").fetchall()[0][0])
    if tree["error"] or len(tree["statements"]) != 1 or "select_list" not in tree["statements"][0]["node"]:
        raise HospFlowError(f"A formula is not one valid expression: {sql.removeprefix('SELECT ').strip()}")
    return tree["statements"][0]["node"]


def _parts(tree: object) -> Iterator[dict[str, Any]]:
    if isinstance(tree, dict):
        if "class" in tree:
            yield tree
        tree = list(tree.values())
    if isinstance(tree, list):
        for branch in tree:
            yield from _parts(branch)
