"""Nights in any order leave the tables that the last full extract leaves alone."""

import random
from datetime import date

import pandas as pd
import pytest

from hospflow_core.intake import import_files, take_drop_folder
from hospflow_core.simulate import Plan, simulate_nights
from hospflow_core.tables import TABLES
from hospflow_core.workspace import Workspace
from hospflow_core.workspace.facts import END_OF_TIME

pytestmark = pytest.mark.slow

PLAN, NIGHTS = Plan(beds=30, days=60, seed=5, today=date(2026, 2, 10), notes=300), 4


@pytest.fixture(scope="module")
def nights(tmp_path_factory):
    return {
        kind: simulate_nights(tmp_path_factory.mktemp(kind), PLAN, NIGHTS, changes=kind == "changes")
        for kind in ("full", "changes")
    }


def tables(workspace):
    facts = workspace.facts(END_OF_TIME)
    return {name: facts.query(f"FROM {name} ORDER BY ALL") for name in TABLES if facts.has(name)}


@pytest.fixture(scope="module")
def expected(nights, tmp_path_factory):
    workspace = Workspace.create(tmp_path_factory.mktemp("last"))
    import_files(workspace, nights["full"][-1:])
    return tables(workspace)


def assert_same(workspace, expected):
    found = tables(workspace)
    assert found.keys() == expected.keys()
    for name, rows in expected.items():
        differing = pd.concat([found[name].assign(side="found"), rows.assign(side="expected")])
        differing = differing.drop_duplicates(list(rows), keep=False)
        assert differing.empty and len(found[name]) == len(rows), f"{name}\n{differing.to_string()}"
    assert not workspace.facts().query("FROM stays WHERE discharged_at IS NULL").empty


def test_the_nights_hold_every_kind_of_mistake(nights):
    def rows(kind, table):
        return pd.concat(pd.read_csv(night / f"{table}.csv", dtype=str) for night in nights[kind])

    for table in ("stays", "moves", "events", "appointments"):
        assert (rows("changes", table)["deleted"] == "yes").any()
    assert rows("changes", "patients")["merged_into"].notna().any()
    for table, key, column in [
        ("stays", "stay_id", "payer"),
        ("appointments", "appointment_id", "starts_at"),
    ]:
        assert rows("full", table).groupby(key)[column].nunique().max() == 2


@pytest.mark.parametrize(("kind", "seed"), [("full", 1), ("changes", 3)])
def test_nights_repeated_delayed_or_shuffled(nights, expected, tmp_path, kind, seed):
    draw, workspace = random.Random(seed), Workspace.create(tmp_path)
    arrivals = draw.sample(nights[kind], NIGHTS) + draw.sample(nights[kind][:-1], 1)
    together = draw.randrange(NIGHTS)
    for folders in [
        *zip(arrivals[:together]),
        arrivals[together : together + 2],
        *zip(arrivals[together + 2 :]),
    ]:
        import_files(workspace, folders)
    assert_same(workspace, expected)


@pytest.mark.parametrize("kind", ["full", "changes"])
def test_no_ordinary_night_is_held_back_or_late(nights, expected, tmp_path, kind):
    workspace = Workspace.create(tmp_path)
    for night in nights[kind]:
        report = take_drop_folder(workspace, night)
        assert not report.held_back and not any("behind" in notice for notice in report.notices)
        judged = {file.extract for file in report.files if file.table in ("stays", "appointments")}
        assert judged == {"" if night == nights[kind][0] else kind}
    assert_same(workspace, expected)
