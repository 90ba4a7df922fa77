"""The papers' models on the public data sets, as Markdown tables.

python benchmarks/compare.py DATA_FOLDER
"""

import sys
import tempfile
from pathlib import Path

import pandas as pd

from hospflow_core.evidence.report import Report, reports
from hospflow_core.notebook import Hospital
from hospflow_core.workspace.roles import Role
from hospflow_core.workspace.viewer import Viewer

FILES = {
    "vitoria": "vitoria/KaggleV2-May-2016.csv",
    "hdhi": "hdhi/HDHI Admission data.csv",
    "sparcs": "sparcs/2015-respiratory.csv.gz",
}
# HDHI gives its comorbidities as flags. LACE reads codes, and without them is too easy to beat.
HDHI_CODES = {
    "heart_failure": "I509",
    "dm": "E119",
    "ckd": "N189",
    "stemi": "I213",
    "cva_infract": "I639",
    "cva_bleed": "I619",
}


def code_comorbidities(hospital: Hospital) -> None:
    stays = hospital.table("stays").rename(columns={"admitted_at": "recorded_at"})
    codes = [
        stays.loc[stays[f"extra_{flag}"] == "1", ["stay_id", "recorded_at"]].assign(system="icd10", code=code)
        for flag, code in HDHI_CODES.items()
    ]
    hospital.import_frames(codes=pd.concat(codes))


def show(report: Report) -> None:
    league = report.league().fillna({"against": "in use"})
    measures = [name for name in ("AUROC", "Brier", "R²", "Mean error") if name in league]
    title = f"{report.outcome.title}, {league['cases'].max():,} cases"
    print(f"\n| {title} | {' | '.join(measures)} | Against the one in use |")
    print("| --- " * (len(measures) + 2) + "|")
    for row in league.to_dict("records"):
        figures = (f"{row[name]:.3f}" if name != "Mean error" else f"{row[name]:.2f}" for name in measures)
        print(f"| {row['method']} | {' | '.join(figures)} | {row['against'].lower()} |", flush=True)
    for classes in report.extras().values():
        print(classes.round(3).to_string(index=False))


for profile, file in FILES.items():
    with tempfile.TemporaryDirectory() as folder:
        hospital = Hospital(folder)
        hospital.import_files(Path(sys.argv[1], file), profile=profile)
        if profile == "hdhi":
            code_comorbidities(hospital)
        hospital.train(compare=True)
        hospital.refresh()
        for report in reports(Viewer(hospital.workspace, "benchmark", frozenset([Role.ANALYST]))).values():
            show(report)
