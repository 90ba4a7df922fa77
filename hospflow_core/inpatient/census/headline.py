"""The forecast in words. The page, the printed brief and the Today page all say it from here."""

import pandas as pd

from hospflow_core.inpatient.census.board import BedBoard
from hospflow_core.inpatient.census.outlook import Outlook, named
from hospflow_core.inpatient.census.published import PUBLISHED
from hospflow_core.inpatient.census.trouble import Trouble, clock, shortfall, troubles, waited
from hospflow_core.workspace import wording
from hospflow_core.workspace.cache import cached
from hospflow_core.workspace.results import ALL_UNITS, Headline
from hospflow_core.workspace.stays import NO_UNIT
from hospflow_core.workspace.viewer import Viewer
from hospflow_core.workspace.wording import chance, counted

NAMED, ALSO_NAMED = 2, 3  # other places, in a sentence and in the headline; the tables have them all


@cached
def headline(viewer: Viewer) -> Headline | None:
    """The soonest trouble: now, in the coming hours, or on one of the 14 nights. One more line has the others.

    A ward within a level of care is named only while no kind of bed is in trouble.
    """
    outlook, board = Outlook.of(viewer), BedBoard.of(viewer)
    if outlook is None:
        return None
    # The hours are newer than the morning's forecast, so they speak for the nights that they cover.
    later = outlook.after(board.times.max()) if board and len(board.times) else outlook
    found, pinch = troubles(board) if board else [], later.pinch()
    if _is_short(pinch) and named(pinch["unit"]) not in {one.place for one in found}:
        figure = f"{counted(pinch['short'], 'bed')} short {night(pinch['night'], later.tonight)}"
        found.append(Trouble(figure, sentence(later), named(pinch["unit"]), bool(board and board.has_levels)))
    first, *others = (
        [one for one in found if not one.is_part] or found or [_no_trouble(outlook, later, board)]
    )
    also = _also(others) if found or first.sentence == sentence(later) else sentence(later)
    return Headline(first.figure, first.sentence, (also,) if also else ())


def _also(others: list[Trouble]) -> str:
    said = [f"{one.place} ({one.figure})" for one in others[:ALSO_NAMED]]
    said += [f"and {len(others) - ALSO_NAMED} more"] * (len(others) > ALSO_NAMED)
    return f"Also: {'; '.join(said)}." if said else ""


def _no_trouble(outlook: Outlook, later: Outlook, board: BedBoard | None) -> Trouble:
    first = outlook.nights_to_come.query("unit == @ALL_UNITS").iloc[0]
    likely = (
        f"{first['p50']:,} {'tonight' if first['night'] == outlook.tonight else wording.day(first['night'])}"
    )
    if board is None or board.places["open"].isna().all() or not board.times.max() > board.now:
        return Trouble(likely, sentence(later))
    said = f"No shortage now, and none likely by {clock(board.times.max(), board.now)}."
    return Trouble("No shortage", said)


def position(board: BedBoard) -> str:
    """The hospital's patients. Today's discharges are the huddle's own figure."""
    hospital = board.hospital
    queue = f"{hospital['waiting']:,} waiting for one" if hospital["waiting"] else "nobody waiting"
    longest = (
        f" (the longest {waited(hospital['waiting_since'], board.as_of)})" if hospital["waiting"] else ""
    )
    said = f"{counted(hospital['occupied'], 'patient')} in a bed, {queue}{longest}."
    if board.discharges:
        said += f" {board.discharges.sentence(board.now)}."
    return said


@cached
def about_nights(viewer: Viewer, unit: str) -> tuple[str, ...]:
    """For the tightest unit, the sentence speaks for the whole hospital."""
    outlook = Outlook.of(viewer)
    assert outlook is not None
    said = sentence(outlook, None if unit == outlook.pinch()["unit"] else unit)
    return said, also_short(outlook, unit), last_night(outlook, unit), without_figures(outlook)


def sentence(outlook: Outlook, unit: str | None = None) -> str:
    """Which unit runs short, when and by how many, with its 80% range."""
    row = outlook.pinch(unit)
    name, when = named(row["unit"]), night(row["night"], outlook.tonight)
    if pd.isna(row["staffed"]):
        return f"{name}: busiest {when}, with about {counted(row['p50'], 'patient')} ({row['p10']} to {row['p90']})."
    if _is_short(row):
        return f"{name}: {shortfall(row['short'], row['p10'] - row['room'], row['p90'] - row['room'], when)}."
    scope, closest = (f"{name}: no", when) if unit else ("No", f"is {name} {when}")
    return (
        f"{scope} shortage likely in {counted(outlook.nights_to_come['night'].nunique(), 'night')}. "
        f"Closest {closest} ({chance(row['overflow'])} chance): "
        f"{row['p50']:,} ({row['p10']:,} to {row['p90']:,}) in {counted(row['room'], 'bed')}."
    )


def also_short(outlook: Outlook, unit: str | None = None) -> str:
    """What `sentence` leaves out: a worse night later, and the other units' first short nights."""
    spoken, rows = outlook.pinch(unit), outlook.nights_to_come
    rows = rows.assign(short=rows["p50"] - rows["room"]).query("short > 0")
    worse = rows[(rows["unit"] == spoken["unit"]) & (rows["short"] > spoken.get("short", 0))]
    said = [
        f"Worst {night(row.night, outlook.tonight)}: {row.short:,.0f} short."
        for row in worse.nlargest(1, "short").itertuples()
    ]
    others = rows[~rows["unit"].isin([spoken["unit"], ALL_UNITS])].drop_duplicates("unit")
    if len(others):
        first = (f"{row.unit} {night(row.night, outlook.tonight)}" for row in others.head(NAMED).itertuples())
        more = f" and {len(others) - NAMED} more" if len(others) > NAMED else ""
        said.append(f"{'Also likely' if _is_short(spoken) else 'Likely'} short: {', '.join(first)}{more}.")
    return " ".join(said)


def last_night(outlook: Outlook, unit: str = ALL_UNITS) -> str:
    """How yesterday's forecast did."""
    row = outlook.recent[outlook.recent["unit"] == unit].iloc[-1]
    when = f"on the night of {wording.day(row['night'])}" if outlook.days_late else "last midnight"
    counted_then = f"{named(unit)} {when}: {row['census']:,}."
    if pd.isna(row["p50"]):
        return counted_then
    made = "that day's" if outlook.days_late else "yesterday's"
    forecast = f"{made if row['source'] == PUBLISHED else f'a replay of {made}'} forecast".capitalize()
    return f"{counted_then} {forecast} said {row['p50']:,.0f} ({row['p10']:,.0f} to {row['p90']:,.0f})."


def without_figures(outlook: Outlook) -> str:
    """Wards that can raise no warning, where others can."""
    rows = outlook.unit_table().set_index("unit").drop(ALL_UNITS)
    missing = rows.index[rows["staffed"].isna() & (rows.index != NO_UNIT) & (rows["mean"] >= 0.5)]
    if missing.empty or rows["staffed"].isna().all():
        return ""
    return f"No staffed beds are given for {_some(missing)}, so no shortage can be foreseen there."


def _some(units: pd.Index) -> str:
    return ", ".join(units[:NAMED]) + (f" and {len(units) - NAMED} more" if len(units) > NAMED else "")


def night(when: pd.Timestamp, tonight: pd.Timestamp) -> str:
    names = {-1: "last night", 0: "tonight", 1: "tomorrow night"}
    return names.get((when - tonight).days, f"on the night of {wording.day(when)}")


def _is_short(row: pd.Series) -> bool:
    return bool(row["p50"] > row["room"])
