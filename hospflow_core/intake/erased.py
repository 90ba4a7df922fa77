"""Keeping erased patients out of later imports. The manifest lists their ids as digests."""

from __future__ import annotations

from hospflow_core.intake.validation import Validated
from hospflow_core.workspace.facts import literal

OWNED = {"stays": "stay_id", "appointments": "appointment_id"}


def leave_out_erased(files: list[Validated], erased: dict[str, list[str]]) -> None:
    """Leave out their rows, and add to `erased` any of their stays and visits that it did not list."""
    if not any(erased.values()):
        return
    for validated in files:
        own = OWNED.get(validated.table.name)
        if own and "patient_id" in validated.staged.columns:
            theirs = f"{_listed('patient_id', erased.get('patient_id', []))} AND {own} IS NOT NULL"
            found = validated.scratch.rows(
                f"SELECT sha256({own}) FROM {validated.staged.rows} WHERE {theirs}"
            )
            erased[own] = sorted({*erased.get(own, []), *(digest for (digest,) in found)})
    for validated in files:
        theirs = " OR ".join(
            _listed(name, erased[name]) for name in erased if name in validated.staged.columns
        )
        if validated.table.name == "appointments" and "patient_id" in validated.columns:
            # A group's patients share its id.
            patients = _listed("patient_id", erased.get("patient_id", []))
            theirs = f"if(patient_id IS NULL, {theirs or 'false'}, {patients})"
        if validated.table.name == "abstracts":  # sites often number an abstract by its stay
            theirs = _listed("abstract_id", erased.get("stay_id", []))
        if validated.table.name == "scores":
            visit, stay = (
                _listed("subject_id", erased.get(own, [])) for own in ("appointment_id", "stay_id")
            )
            theirs = f"if(task = 'no-show', {visit}, {stay})"
        if theirs:
            validated.drop_erased(theirs)


def _listed(column: str, digests: list[str]) -> str:
    return f"sha256({column}) IN (SELECT unnest([{', '.join(map(literal, digests))}]::VARCHAR[]))"
