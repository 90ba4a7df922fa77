"""The forecast in words. The page, the printed brief and the Today page all say it from here."""

import pandas as pd

from hospflow_core.inpatient.census.outlook import Outlook, named
from hospflow_core.inpatient.census.published import PUBLISHED
from hospflow_core.workspace import wording
from hospflow_core.workspace.cache import cached
from hospflow_core.workspace.results import ALL_UNITS, Headline
from hospflow_core.workspace.stays import NO_UNIT
from hospflow_core.workspace.viewer import Viewer
from hospflow_core.workspace.wording import chance, counted

NAMED = 2  # other units; the heat map has them all


@cached
def headline(viewer: Viewer) -> Headline | None:
    outlook = Outlook.of(viewer)
    if outlook is None:
        return None
    pinch, hospital = outlook.pinch(), outlook.unit_table().set_index("unit").loc[ALL_UNITS]
    beds = "" if pd.isna(hospital["staffed"]) or hospital["uncounted"] else f" of {hospital['staffed']:,.0f}"
    first = outlook.nights_to_come.query("unit == @ALL_UNITS").iloc[0]
    likely = (
        f"{first['p50']:,} {'tonight' if first['night'] == outlook.tonight else wording.day(first['night'])}"
    )
    figure = f"{counted(pinch['short'], 'bed')} short" if _is_short(pinch) else likely
    now = (
        f"{hospital['occupied']:,}{beds} beds occupied; "
        f"{hospital['expected_in']:,.0f} expected in and {hospital['expected_out']:,.0f} out "
        f"{wording.day(outlook.first_night, outlook.tonight)}."
    )
    return Headline(
        figure, sentence(outlook), tuple(filter(None, (now, about_total(outlook), last_night(outlook))))
    )


@cached
def top_lines(viewer: Viewer, unit: str) -> tuple[str, ...]:
    """For the tightest unit, the sentence speaks for the whole hospital."""
    outlook = Outlook.of(viewer)
    assert outlook is not None
    said = sentence(outlook, None if unit == outlook.pinch()["unit"] else unit)
    return said, also_short(outlook, unit), last_night(outlook, unit), about_total(outlook)


def sentence(outlook: Outlook, unit: str | None = None) -> str:
    """Which unit runs short, when and by how many, with its 80% range."""
    row = outlook.pinch(unit)
    name, when = named(row["unit"]), night(row["night"], outlook.tonight)
    if pd.isna(row["staffed"]):
        return f"{name}: busiest {when}, with about {counted(row['p50'], 'patient')} ({row['p10']} to {row['p90']})."
    fewest, most = row["p10"] - row["room"], row["p90"] - row["room"]
    if _is_short(row):
        low = f"{-fewest:,.0f} free" if fewest < 0 else f"{fewest:,.0f}"
        ending = " short" if fewest < 0 else ""
        return f"{name}: likely {counted(row['short'], 'bed')} short {when} ({low} to {most:,.0f}{ending})."
    scope, closest = (f"{name}: no", when) if unit else ("No", f"is {name} {when}")
    least, likely, greatest = (
        f"{max(row[name] - row['uncounted'], 0):,.0f}" for name in ("p10", "p50", "p90")
    )
    return (
        f"{scope} shortage likely in {counted(outlook.nights_to_come['night'].nunique(), 'night')}. "
        f"Closest {closest} ({chance(row['overflow'])} chance): "
        f"{likely} ({least} to {greatest}) in {counted(row['staffed'], 'bed')}."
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
    which = f" on the night of {wording.day(row['night'])}" if outlook.days_late else ""
    counted_then = f"{named(unit)} at midnight{which}: {row['census']:,}."
    if pd.isna(row["p50"]):
        return counted_then
    made = "that day's" if outlook.days_late else "yesterday's"
    forecast = f"{made if row['source'] == PUBLISHED else f'a replay of {made}'} forecast".capitalize()
    return f"{counted_then} {forecast} said {row['p50']:,.0f} ({row['p10']:,.0f} to {row['p90']:,.0f})."


def about_total(outlook: Outlook) -> str:
    """Patients whom the hospital's staffed beds leave out, and beds in it that no patient has used."""
    rows = outlook.unit_table().set_index("unit")
    if pd.isna(rows.at[ALL_UNITS, "staffed"]):
        return ""
    said = []
    no_figure = rows.index[
        rows["staffed"].isna() & (rows.index != NO_UNIT) & (rows["mean"] + rows["occupied"] >= 0.5)
    ]
    if len(no_figure) or rows.at[ALL_UNITS, "uncounted"]:
        said.append(
            f"No staffed beds are given for {_some(no_figure) or 'some units'}, "
            "so the hospital's warning leaves out the patients there."
        )
    if len(empty := rows.index[rows["is_empty"] & (rows["staffed"] > 0)]):
        beds = counted(rows.loc[empty, "staffed"].sum(), "bed")
        said.append(f"The total includes {beds} on {_some(empty)}, with no patient yet.")
    return " ".join(said)


def _some(units: pd.Index) -> str:
    return ", ".join(units[:NAMED]) + (f" and {len(units) - NAMED} more" if len(units) > NAMED else "")


def night(when: pd.Timestamp, tonight: pd.Timestamp) -> str:
    names = {-1: "last night", 0: "tonight", 1: "tomorrow night"}
    return names.get((when - tonight).days, f"on the night of {wording.day(when)}")


def _is_short(row: pd.Series) -> bool:
    return bool(row["p50"] > row["room"])
