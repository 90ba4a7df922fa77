from dataclasses import replace
from datetime import datetime

import pandas as pd
import pytest

from hospflow_core.access.erasure import erase
from hospflow_core.errors import HospFlowError
from hospflow_core.intake import import_frames, undo_import
from hospflow_core.scheduling.published import GAPS
from hospflow_core.workspace import results, work
from hospflow_core.workspace.manifest import Version
from tests.access import rows

WHEN = "2026-02-01 10:00"


def export(patient, stay, visit):
    """A row about the patient in every table that can hold one, and one that will be set aside."""
    tables = {
        "patients": [{"patient_id": patient, "name": f"Name of {patient}"}],
        "stays": [{"stay_id": stay, "patient_id": patient, "admitted_at": WHEN, "discharged_at": WHEN}],
        "moves": [{"stay_id": stay, "moved_at": WHEN, "unit": "A"}],
        "events": [
            {"stay_id": stay, "occurred_at": at, "kind": "lab", "name": "Na"} for at in (WHEN, "never")
        ],
        "abstracts": [{"abstract_id": stay, "nights": 0}],
        "codes": [{"stay_id": stay, "system": "icd10", "code": "I50"}],
        "notes": [{"note_id": f"n-{stay}", "stay_id": stay, "written_at": WHEN, "text": f"About {patient}"}],
        "planned_admissions": [{"planned_id": f"plan-{stay}", "planned_for": WHEN, "stay_id": stay}],
        "appointments": [
            {"appointment_id": visit, "patient_id": patient, "starts_at": WHEN, "status": "attended"}
        ],
        "waitlist": [{"patient_id": patient, "clinic": "Eyes", "added_at": WHEN}],
        "scores": [
            {"vendor": "V", "task": task, "subject_id": subject, "score": 1, "scored_at": WHEN}
            for task, subject in (("no-show", visit), ("discharge", stay))
        ],
    }
    return {name: pd.DataFrame(table) for name, table in tables.items()}


def import_all(workspace, *exports):
    return import_frames(workspace, {name: pd.concat([one[name] for one in exports]) for name in exports[0]})


def files_naming(workspace, word):
    def text(file):
        return pd.read_parquet(file).to_csv().encode() if file.suffix == ".parquet" else file.read_bytes()

    files = [file for file in workspace.root.rglob("*.*") if not file.name.startswith("work.sqlite")]
    return sorted(file.name for file in files if word.encode() in text(file))


def publish(workspace):
    with workspace.change() as change:
        folder = change.new_folder("models/no-show")
        pd.DataFrame({"stay_id": ["gone-stay", "kept-stay"]}).to_parquet(folder / "0.parquet")
        version = Version(folder=change.relative(folder), method="test", tables=[], imports=0)
        change.manifest["models"]["no-show"] = [version]
        visits = pd.DataFrame(
            {"appointment_id": ["gone-visit", "kept-visit"], "reasons": [["a"], ["b", "c"]]}
        )
        for day in (1, 2):
            results.publish(
                change,
                "no-show",
                datetime(2026, 2, day),
                version,
                {replace(results.COMING_VISITS, columns=""): visits},
            )


def test_an_erased_patient_is_in_no_file_and_no_table_but_the_audit_log(workspace):
    gone, kept = export("gone", "gone-stay", "gone-visit"), export("kept", "kept-stay", "kept-visit")
    import_all(workspace, gone, kept)
    import_all(workspace, export("gone", "gone-again", "gone-later"), kept)
    publish(workspace)
    rows.fill(workspace, "gone")
    rows.fill(workspace, "kept")
    assert len(results.latest(workspace, results.COMING_VISITS)) == 2  # and so cached
    assert {"set_aside.csv", "0.parquet", "visits.parquet"} <= set(files_naming(workspace, "gone"))
    others = files_naming(workspace, "kept")

    erase(workspace, "gone", "it")

    assert files_naming(workspace, "gone") == []
    assert set(files_naming(workspace, "kept")) == set(others)
    assert results.latest(workspace, results.COMING_VISITS)["reasons"].map(list).tolist() == [["b", "c"]]
    state = workspace.manifest()
    assert state["publications"]["no-show"][0]["model"] == state["models"]["no-show"][0]["folder"]
    assert sum(part["rows"] for part in state["facts"]["scores"]) == 2
    for name, saved in rows.everything(workspace).items():
        if saved and "patient_id" in saved[0] and name not in work.AUDIT_TABLES:
            assert [row["patient_id"] for row in saved] == ["kept"]
    assert rows.audit_lines(workspace)[-1] == ("it", "erase", "gone")
    undo_import(workspace)
    assert workspace.facts().query("FROM stays")["stay_id"].tolist() == ["kept-stay"]


def test_an_erased_patient_stays_out_of_later_imports_with_their_new_stays(hospital):
    workspace, kept = hospital(), export("kept", "kept-stay", "kept-visit")
    import_all(workspace, export("gone", "gone-stay", "gone-visit"), kept)
    erase(workspace, "gone", "it")
    import_all(
        workspace, export("gone", "gone-stay", "gone-visit"), export("gone", "gone-new", "gone-next"), kept
    )
    import_frames(workspace, {"notes": pd.concat([export("gone", "gone-new", "")["notes"], kept["notes"]])})
    assert files_naming(workspace, "gone") == []


def test_another_patients_stay_with_the_same_number_is_kept(hospital):
    workspace = hospital()
    import_all(workspace, export("1", "2", "3"), export("2", "3", "1"))
    erase(workspace, "1", "it")
    facts = workspace.facts(datetime(2027, 1, 1))
    assert facts.query("FROM notes")["stay_id"].tolist() == ["3"]
    assert facts.query("FROM appointments")["appointment_id"].tolist() == ["1"]
    assert facts.query("SELECT task, subject_id FROM scores ORDER BY 1").to_numpy().tolist() == [
        ["discharge", "3"],
        ["no-show", "1"],
    ]


def test_a_gap_that_format_1_published_no_longer_names_the_visit_that_left_it(hospital):
    workspace = hospital()
    import_all(
        workspace, export("gone", "gone-stay", "gone-visit"), export("kept", "kept-stay", "kept-visit")
    )
    gaps = pd.DataFrame({"gap_id": ["visit gone-visit", "visit kept-visit"]})
    with workspace.change() as change:
        version = Version(
            folder=change.relative(change.new_folder("models/no-show")), method="test", tables=[]
        )
        results.publish(change, "no-show", workspace.now(), version, {replace(GAPS, columns="gap_id"): gaps})

    erase(workspace, "gone", "it")

    assert files_naming(workspace, "gone") == []
    assert results.latest(workspace, GAPS)["gap_id"].tolist() == ["visit kept-visit"]


def test_no_work_is_left_in_the_bytes_of_the_database(hospital):
    workspace = hospital(patients=[{"patient_id": "gone"}])
    table = next(table for table in rows.RECORDS if "patient_id" in table.c)
    with rows.work.engine(workspace).begin() as connection:
        connection.execute(table.insert().values(rows.sample(table, "no ride home") | {"patient_id": "gone"}))
    erase(workspace, "gone", "it")
    assert not any(b"no ride home" in file.read_bytes() for file in workspace.root.glob("work.sqlite*"))


def test_an_unknown_id_changes_nothing_and_erasing_twice_is_harmless(hospital):
    workspace = hospital(patients=[{"patient_id": "p1", "record_number": "007"}, {"patient_id": "p2"}])
    before = workspace.manifest()
    with pytest.raises(HospFlowError, match="not the record number"):
        erase(workspace, "007", "it")
    assert workspace.manifest() == before
    assert erase(workspace, "p1", "it") == {"facts": 1}
    assert erase(workspace, "p1", "it") == {}
