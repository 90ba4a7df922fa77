"""`hospflow simulate`."""

import logging
from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import Annotated

import typer

from hospflow_core.errors import HospFlowError
from hospflow_core.tables import TABLES

log = logging.getLogger(__name__)

MORNING = time(5, 30)


def simulate(
    folder: Annotated[Path, typer.Argument(help="Where to write the CSV files.", file_okay=False)],
    beds: Annotated[int, typer.Option(help="Staffed beds. Units and clinics grow with them.")] = 120,
    days: Annotated[int, typer.Option(help="Days of history, up to this morning.")] = 540,
    seed: Annotated[int, typer.Option(help="Another seed gives another hospital.")] = 0,
    abstracts: Annotated[
        int | None, typer.Option(help="How many abstracts. Default: one a discharge.")
    ] = None,
    notes: Annotated[int | None, typer.Option(help="Keep only the latest so many notes.")] = None,
    nights: Annotated[
        int,
        typer.Option(
            help="Write the last so many nights' exports, each in a folder, with mistakes mended later."
        ),
    ] = 1,
    changes: Annotated[
        bool, typer.Option("--changes", help="After the first night, only what changed.")
    ] = False,
    busy: Annotated[
        bool, typer.Option("--busy", help="End on days with more emergencies than beds.")
    ] = False,
    at: Annotated[
        datetime | None,
        typer.Option(formats=["%H:%M"], metavar="HH:MM", help="When the export is taken. Default: 05:30."),
    ] = None,
    hl7: Annotated[
        Path | None, typer.Option(dir_okay=False, help="Write what happens after the export here, as HL7.")
    ] = None,
    until: Annotated[
        datetime | None,
        typer.Option(formats=["%H:%M"], metavar="HH:MM", help="When the HL7 ends. Default: 05:30 tomorrow."),
    ] = None,
    unreliable: Annotated[bool, typer.Option("--unreliable", help="Resend and swap a few messages.")] = False,
    pilot: Annotated[
        list[str] | None,
        typer.Option(metavar="UNIT", help="A unit whose stays get shorter. Repeat for several."),
    ] = None,
    go_live: Annotated[
        datetime | None,
        typer.Option(formats=["%Y-%m-%d"], metavar="DATE", help="When they do. Default: half-way through."),
    ] = None,
    days_saved: Annotated[float, typer.Option(help="By how much, on average.")] = 0.5,
) -> None:
    """Write a made-up hospital's exports."""
    from hospflow_core.simulate import Pilot, Plan, simulate_messages, simulate_nights
    from hospflow_core.simulate import simulate as write_exports

    today, is_nightly = date.today(), nights != 1 or changes
    if at and is_nightly:
        raise HospFlowError("--at is for one export, so leave out --nights and --changes.")
    if (until or unreliable) and not hl7:
        raise HospFlowError("--until and --unreliable need --hl7.")
    if go_live and not pilot:
        raise HospFlowError("--go-live needs --pilot.")
    began = go_live.date() if go_live else today - timedelta(days=days // 2)
    gain = Pilot(tuple(pilot), began, days_saved) if pilot else None
    plan = Plan(beds, days, seed, today, abstracts, notes, pilot=gain, busy=busy)
    start, end = _moment(today, at, 0), _moment(today, until, 1)
    _refuse_to_write_over(folder, is_nightly, hl7)
    log.info("Making up a hospital with %s beds and %s days of history", f"{beds:,}", f"{days:,}")
    messages = simulate_messages(plan, start, end, unreliable=unreliable) if hl7 else []
    if is_nightly:
        simulate_nights(folder, plan, nights, changes=changes)
    else:
        write_exports(folder, plan, start)
    if hl7:
        hl7.write_bytes(b"\n".join(message.content for message in messages))
        log.info("Wrote %s: %s messages", hl7.name, f"{len(messages):,}")


def _moment(today: date, clock: datetime | None, days_on: int) -> datetime:
    """That time today, or else the morning so many days on."""
    if clock:
        return datetime.combine(today, clock.time())
    return datetime.combine(today + timedelta(days=days_on), MORNING)


def _refuse_to_write_over(folder: Path, is_nightly: bool, hl7: Path | None) -> None:
    from hospflow_core.simulate.plan import PLAN_FILE
    from hospflow_core.simulate.segments import HEADER

    present = [f"{name}.csv" for name in TABLES if any(folder.glob(f"{'*/' * is_nightly}{name}.csv"))]
    if present and not (folder / PLAN_FILE).exists():
        raise HospFlowError(f"{folder} already holds {present[0]}, which may be real. Name another folder.")
    if hl7 and hl7.exists():
        with hl7.open("rb") as file:
            if not HEADER.encode().startswith(file.read(len(HEADER))):
                raise HospFlowError(f"{hl7} exists, and may be real. Name another file.")
