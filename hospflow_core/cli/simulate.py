"""`hospflow simulate`."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from hospflow_core.errors import HospFlowError
from hospflow_core.tables import TABLES

log = logging.getLogger(__name__)

MARKER = ".made-up"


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
) -> None:
    """Write a made-up hospital's exports."""
    from hospflow_core.simulate import Plan, simulate_nights
    from hospflow_core.simulate import simulate as write_exports

    plan = Plan(beds=beds, days=days, seed=seed, abstracts=abstracts, notes=notes)
    present = [f"{name}.csv" for name in TABLES if any(folder.glob(f"{'*/' * (nights != 1)}{name}.csv"))]
    if present and not (folder / MARKER).exists():
        raise HospFlowError(f"{folder} already holds {present[0]}, which may be real. Name another folder.")
    log.info("Making up a hospital with %s beds and %s days of history", f"{beds:,}", f"{days:,}")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / MARKER).touch()
        if nights == 1 and not changes:
            write_exports(folder, plan)
        else:
            simulate_nights(folder, plan, nights, changes=changes)
    except OSError as error:
        raise HospFlowError(f"Cannot write to {folder}: {error.strerror or error}.") from error
