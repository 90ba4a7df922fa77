"""One day of the made-up hospital: as exports at any moment, and as HL7 through the feed."""

import shutil
from dataclasses import replace
from datetime import date, datetime, time

import pandas as pd
import pytest

from hospflow_core.errors import HospFlowError
from hospflow_core.intake import import_files
from hospflow_core.simulate import Plan, simulate, simulate_messages
from hospflow_core.tables import TABLES
from hospflow_core.workspace import Workspace
from hospflow_core.workspace.facts import END_OF_TIME
from tests.hl7_feed import take_messages

PLAN = Plan(beds=80, days=60, seed=2, today=date(2026, 2, 10), notes=100, busy=True)
MORNING, NOON, NIGHT = datetime(2026, 2, 10, 5, 30), datetime(2026, 2, 10, 12), datetime(2026, 2, 11, 5, 30)
# The tables that HL7 carries, each with the columns that it does not
CARRIED = {
    "patients": ["do_not_contact", "distance_km", "rural", "deprivation_index"],
    "stays": [],
    "moves": [],
    "events": ["event_id"],  # the other way round: only the messages number their orders
    "notes": [],
    "bed_requests": [],
    "planned_admissions": [],
    "appointments": ["provider_years", "mode"],
}


@pytest.fixture(scope="module")
def days(tmp_path_factory):
    folders = {at: tmp_path_factory.mktemp("export") for at in (MORNING, NOON, NIGHT)}
    for at, folder in folders.items():
        simulate(folder, PLAN, at)
    return folders


@pytest.fixture(scope="module")
def imported_at(days, tmp_path_factory):
    workspaces = {at: Workspace.create(tmp_path_factory.mktemp("imported")) for at in days}
    for at, workspace in workspaces.items():
        import_files(workspace, [days[at]])
    return workspaces


def assert_same(found, expected, tables):
    for name, left_out in tables.items():
        columns = [one for one in TABLES[name].stored if one.removesuffix("_missing") not in left_out]
        own, other = (facts.query(f"SELECT {', '.join(columns)} FROM {name}") for facts in (found, expected))
        own, other = (
            rows.replace("\r\n", "\n", regex=True) if name == "notes" else rows for rows in (own, other)
        )
        differing = pd.concat([own.assign(side="found"), other.assign(side="expected")])
        differing = differing.drop_duplicates(columns, keep=False).sort_values(list(TABLES[name].key))
        assert differing.empty and len(own) == len(other) > 0, f"{name}\n{differing.head(12).to_string()}"


@pytest.mark.parametrize("earlier", [MORNING, NOON])
def test_a_later_export_says_the_same_of_an_earlier_moment(imported_at, earlier):
    tables = {
        name: [] for name in ("moves", "events", "notes", "codes", "bed_requests", "planned_admissions")
    }
    tables |= {"stays": ["unit", "bed"], "beds": []}  # an export has only a stay's last place
    assert_same(imported_at[NIGHT].facts(earlier), imported_at[earlier].facts(earlier), tables)


def test_an_export_outside_the_last_day_is_refused(tmp_path):
    with pytest.raises(HospFlowError, match="2026-02-10"):
        simulate(tmp_path, PLAN, NIGHT.replace(minute=31))


def test_a_day_of_messages_leaves_that_nights_tables(days, imported_at, tmp_path):
    workspace = Workspace.open(shutil.copytree(imported_at[MORNING].root, tmp_path / "fed"))
    messages = simulate_messages(PLAN, MORNING, NIGHT, unreliable=True)
    kinds = {message.content.split(b"|")[8].decode() for message in messages}
    assert kinds >= {f"ADT^A{number:02}" for number in (1, 2, 3, 5, 14, 15, 27)}
    assert {kind[:3] for kind in kinds} == {"ADT", "ORU", "ORM", "RAS", "MDM", "SIU"}
    assert len({message.content for message in messages}) < len(messages)

    for start in range(0, len(messages), 400):
        replies = take_messages(workspace, [message.content for message in messages[start : start + 400]])
        assert all(b"MSA|AA|" in reply for reply in replies)
    expected = imported_at[NIGHT].facts(END_OF_TIME)
    assert_same(workspace.facts(END_OF_TIME), expected, CARRIED)

    import_files(workspace, [days[NIGHT]])
    everything = {name: [] for name in TABLES if expected.has(name)} | {"events": CARRIED["events"]}
    assert_same(workspace.facts(END_OF_TIME), expected, everything)


def test_messages_are_the_same_however_the_day_is_cut():
    small = replace(PLAN, beds=15)
    cut = datetime.combine(PLAN.today, time(10, 7))
    halves = simulate_messages(small, MORNING, cut) + simulate_messages(small, cut, NOON)
    whole = simulate_messages(small, MORNING, NOON)
    assert halves == whole and len(whole) > 50
