"""A cached answer is never stale, and never reaches a viewer who may not see it."""

from datetime import date, datetime

import pytest

from hospflow_core.errors import NotAllowedError
from hospflow_core.inpatient.census.staffing import CORRECTIONS
from hospflow_core.workspace import Workspace
from hospflow_core.workspace.cache import cached, checking_once
from hospflow_core.workspace.roles import Permission, Role
from hospflow_core.workspace.settings import Site


@pytest.fixture
def viewer(hospital, viewer_of):
    return viewer_of(hospital())


def counting(read):
    """`read`, cached, and a list that grows each time it really runs."""
    runs = []
    return cached(lambda viewer, *more: runs.append(1) or read(viewer, *more)), runs


def staff(viewer, unit, beds):
    viewer.record(
        Permission.STAFFING, CORRECTIONS, unit=unit, beds=beds, first_night=date(2026, 1, 1), note=""
    )


def beds_on(viewer, unit):
    return viewer.records(Permission.TOTALS, CORRECTIONS, CORRECTIONS.c.unit == unit)["beds"].tolist()


def test_a_colleagues_record_shows_at_once_and_another_units_costs_nothing(viewer, viewer_of):
    beds, runs = counting(beds_on)
    colleague = viewer_of(viewer.workspace, user="sam")
    assert beds(viewer, "East") == []
    staff(colleague, "West", 9)
    assert (beds(colleague, "East"), len(runs)) == ([], 1)
    staff(colleague, "East", 12)
    assert beds(viewer, "East") == [12]


def test_within_a_pages_run_ones_own_record_shows_at_once(viewer):
    beds, runs = counting(beds_on)
    with checking_once():
        assert [beds(viewer, "East") for _ in range(3)] == [[], [], []]
        staff(viewer, "East", 12)
        assert [beds(viewer, "East") for _ in range(3)] == [[12], [12], [12]]
    assert len(runs) == 2


def test_an_answer_that_mixes_old_and_new_is_not_kept(viewer):
    name = cached(lambda one: one.workspace.settings(Site).name)
    both = cached(lambda one: (one.workspace.settings(Site).name, name(one)))
    name(viewer)
    with checking_once():
        name(viewer)
        (viewer.workspace.root / "settings.toml").write_text('[site]\nname = "St Elsewhere"')
        both(viewer)
    assert both(viewer) == ("St Elsewhere", "St Elsewhere")


def test_an_erased_row_goes_even_if_a_new_one_takes_its_place(viewer, monkeypatch):
    beds = cached(beds_on)
    for minute, count in enumerate((12, 9)):
        monkeypatch.setattr(Workspace, "_clock", lambda _, minute=minute: datetime(2026, 2, 10, 9, minute))
        with viewer.work(Permission.STAFFING) as connection:
            connection.execute(CORRECTIONS.delete())
        staff(viewer, "East", count)
        assert beds(viewer, "East") == [count]


def test_an_answer_built_on_another_goes_stale_with_it(viewer):
    beds = cached(beds_on)
    total = cached(lambda viewer: sum(beds(viewer, "East")))
    beds(viewer, "East")  # so that `total` never reads the database itself
    assert total(viewer) == 0
    staff(viewer, "East", 12)
    assert total(viewer) == 12


def test_new_settings_and_a_new_manifest_show_at_once(viewer):
    seen = cached(lambda one: (one.workspace.settings(Site).name, one.workspace.manifest()["exported"]))
    assert seen(viewer) == ("", None)
    (viewer.workspace.root / "settings.toml").write_text('[site]\nname = "St Elsewhere"')
    assert seen(viewer) == ("St Elsewhere", None)
    with viewer.workspace.change() as change:
        change.manifest["exported"] = "2026-02-10T05:30:00"
    assert seen(viewer) == ("St Elsewhere", "2026-02-10T05:30:00")


def test_an_answer_that_read_the_clock_lasts_out_its_minute(viewer, monkeypatch):
    told, seen = cached(lambda one: f"{one.workspace.now():%H:%M:%S}"), []
    for minute, second in ((7, 1), (7, 59), (8, 0)):
        now = datetime(2026, 2, 10, 9, minute, second)
        monkeypatch.setattr(Workspace, "_clock", lambda _, now=now: now)
        seen.append(told(viewer))
    assert seen == ["09:07:01", "09:07:01", "09:08:00"]


def test_an_answer_that_read_the_date_lasts_until_midnight(viewer, monkeypatch):
    (told, runs), seen = counting(lambda one: one.workspace.today().day), []
    for moment in ("2026-02-10 00:00", "2026-02-10 23:59", "2026-02-11 00:00"):
        monkeypatch.setattr(Workspace, "_clock", lambda _, moment=moment: datetime.fromisoformat(moment))
        seen.append(told(viewer))
    assert (seen, len(runs)) == ([10, 10, 11], 2)


def test_answers_are_not_shared_across_roles_or_units(viewer, viewer_of):
    beds, units = cached(beds_on), cached(lambda one: sorted(one.units))
    assert (beds(viewer, "East"), units(viewer)) == ([], [])
    assert units(viewer_of(viewer.workspace, units=["East"])) == ["East"]
    with pytest.raises(NotAllowedError):
        beds(viewer_of(viewer.workspace, Role.SCHEDULER), "East")


def test_one_callers_edit_reaches_no_other(viewer):
    staff(viewer, "East", 12)
    rows = cached(lambda one: one.records(Permission.TOTALS, CORRECTIONS))
    edited = rows(viewer)
    edited.loc[0, "beds"] = 0
    assert rows(viewer)["beds"].tolist() == [12]
