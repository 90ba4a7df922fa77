"""How well "Ready and waiting" fills at a site that exports notes and no plan events: `python benchmarks/ready.py`.

A model wrote and labelled these notes. Each goes through import and refresh.
"""

import tempfile
from datetime import datetime
from pathlib import Path

import pandas as pd

from hospflow_core import pipeline
from hospflow_core.inpatient.delays import waiting
from hospflow_core.intake import import_frames
from hospflow_core.workspace import Workspace
from hospflow_core.workspace.roles import STAFF_ROLES
from hospflow_core.workspace.viewer import Viewer

READY = [
    "Board round: MFFD, NOK aware, social worker chasing funding panel.",
    "Day 9. Cellulitis resolved, off abx. Medically ready; needs subacute rehab, 4 referrals out.",
    "Hospitalist addendum: pt is stable for discharge. Delay is due to lack of a payer source.",
    "NCTR. P1. Care agency can start Thursday.",
    "S: no complaints\nO: VSS\nA: hip fx s/p ORIF, recovered\nP: medically cleared for SNF, auth pending",
    "Consultant WR - fit for discharge, awaiting hoist and bed delivery.",
    "Remains in house only for placement. No acute issues overnight.",
    "Pt med stable, awaiting group home bed. Guardian updated.",
    "Medically optimised since Tuesday. Family meeting re 24h care on Friday.",
    "Discharge readiness: Ready now\nDisposition: Skilled nursing facility",
    "She has completed treatment and can leave as soon as the nursing home has a room.",
    "OK to d/c per Dr. Rao. Ambulance could not come today, rebooked for the morning.",
    "Patient is medically appropriate for discharge, appeal filed with the QIO.",
    "Clinically ready for discharge, waiting on interim bed.",
    "No longer meets inpatient criteria. Son has not returned calls.",
    "med ready -> waiting on LTACH",
    "He is well and does not need to be in hospital. Housing officer to visit.",
    "Medically cleared, awaiting inpatient psychiatry bed.",
    "Ready for discharge; home oxygen has not been delivered yet.",
    "Designated ALC on 2 March. Application to long-term care submitted.",
]
NOT_READY = [
    "Board round: not MFFD, CRP rising, for CT today.",
    "Day 3. Improving. Anticipate readiness for discharge in 1-2 days; will need subacute rehab.",
    "Hospitalist: clinically stable. Continue IV ceftriaxone pending cultures.",
    "CM: met with pt, choice list given. Will send referrals once medically stable.",
    "S: feels better\nO: 2L NC\nA: COPD exacerbation\nP: wean O2, possible d/c tomorrow",
    "Consultant WR - home when off oxygen.",
    "PT: safe for discharge home with walker from a mobility standpoint.",
    "Pre-op evaluation: medically optimized for surgery, low cardiac risk.",
    "Wife says he is ready to come home. Still febrile.",
    "Discharge readiness: Anticipated in 5+ days\nDisposition: Skilled nursing facility",
    "She should be fit for discharge early next week.",
    "Stable for transfer to telemetry.",
    "SNF has accepted; bed held until patient is medically ready.",
    "Discharge cancelled, new chest pain.",
    "Cardiology signing off, no objection to discharge when primary team is ready.",
    "Awaiting SNF bed. Started on IV diuretics overnight for new hypoxia.",
    "Aim home Friday with package of care.",
    "Nursing: comfortable night, eating well, hoping to go home soon.",
    "Ready for discharge teaching on insulin.",
    "Can be discharged if repeat hemoglobin is stable.",
]


def main() -> None:
    notes = pd.DataFrame({"text": READY + NOT_READY, "written_at": "2026-03-05 10:00"})
    notes["note_id"] = notes["stay_id"] = [f"s{number}" for number in notes.index]
    stays = notes[["stay_id"]].assign(patient_id=notes["stay_id"], admitted_at="2026-03-01 09:00")
    past = {
        "stay_id": "past",
        "patient_id": "past",
        "admitted_at": "2026-02-01",
        "discharged_at": "2026-02-09",
    }
    with tempfile.TemporaryDirectory() as folder:
        workspace = Workspace.create(Path(folder) / "workspace")
        import_frames(workspace, {"stays": pd.concat([stays, pd.DataFrame([past])]), "notes": notes})
        pipeline.refresh(workspace, ["discharge"], datetime(2026, 3, 6, 5, 30))
        listed = notes["stay_id"].isin(waiting.ready(Viewer(workspace, "benchmark", STAFF_ROLES))["stay_id"])
    is_ready = notes["text"].isin(READY)
    print(f"Ready, and listed: {(listed & is_ready).sum()} of {len(READY)}")
    print(f"Not ready, but listed: {(listed & ~is_ready).sum()} of {len(NOT_READY)}")
    for text in notes["text"][listed != is_ready]:
        print("Missed:" if text in READY else "Wrongly listed:", repr(text))


if __name__ == "__main__":
    main()
