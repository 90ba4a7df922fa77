"""Finding one patient's rows in any stored table, and copying the file without them."""

import csv
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

ID_COLUMNS = ("patient_id", "stay_id", "appointment_id")


def tables_under(path: Path) -> list[Path]:
    """Facts, predictions and models' cases are Parquet; the rows that an import set aside are CSV."""
    files = path.rglob("*") if path.is_dir() else [path]
    return [file for file in files if file.suffix in (".parquet", ".csv")]


def hidden_in(part: Path) -> int:
    """How many rows of a table's part are withdrawn or excluded."""
    marks = pq.read_table(part, columns=["withdrawn", "excluded"], partitioning=None)
    return len(marks) - pc.coalesce(*marks.columns).null_count


@dataclass
class Traces:
    ids: dict[str, set[str]]  # by id column

    @classmethod
    def of(cls, patient_ids: set[str], files: list[Path]) -> "Traces":
        """The patient, under each of their ids, and each stay and appointment that any of these files gives them."""
        ids: dict[str, set[str]] = {name: set() for name in ID_COLUMNS} | {"patient_id": set(patient_ids)}
        for file in files:
            if "patient_id" in (names := _columns(file, (*ID_COLUMNS, "resolved_appointment_id"))):
                for rows in _batches(file, names):
                    theirs = rows.filter(_among(rows["patient_id"], patient_ids))
                    for name in names:
                        ids[name.removeprefix("resolved_")] |= {
                            str(one) for one in theirs[name].to_pylist() if one
                        }
        return cls(ids)

    @property
    def gaps(self) -> set[str]:
        """Format 1's publications name the gap that a cancellation leaves after its appointment."""
        return {f"visit {one}" for one in self.ids["appointment_id"]}

    def count(self, file: Path) -> int:
        names = _columns(file, (*ID_COLUMNS, "abstract_id", "gap_id", "subject_id", "task"))
        return sum(pc.sum(self._theirs(rows)).as_py() or 0 for rows in _batches(file, names)) if names else 0

    def copy_without(self, file: Path, copy: Path) -> None:
        if file.suffix == ".csv":
            writer = pa.csv.CSVWriter(copy, _schema(file))
        else:
            writer = pq.ParquetWriter(copy, _schema(file), compression="zstd")
        with writer:
            for rows in _batches(file):
                writer.write_batch(rows.filter(pc.invert(self._theirs(rows))))

    def _theirs(self, rows: pa.RecordBatch) -> pa.Array:
        """Ids of different kinds can look alike, so each column is held only against its own kind."""
        names, found = set(rows.schema.names), pa.repeat(False, len(rows))
        for name in self.ids.keys() & names:
            theirs = _among(rows[name], self.ids[name])
            if name == "appointment_id" and "patient_id" in names:  # a group shares its id
                theirs = pc.and_(theirs, pc.equal(pc.fill_null(rows["patient_id"].cast(pa.string()), ""), ""))
            found = pc.or_(found, theirs)
        if "abstract_id" in names:  # an abstract names no patient, but many sites give it its stay's number
            found = pc.or_(found, _among(rows["abstract_id"], self.ids["stay_id"]))
        if "gap_id" in names:
            found = pc.or_(found, _among(rows["gap_id"], self.gaps))
        if {"subject_id", "task"} <= names:  # another product's scores
            visit, stay = (
                _among(rows["subject_id"], self.ids[kind]) for kind in ("appointment_id", "stay_id")
            )
            found = pc.or_(found, pc.if_else(_among(rows["task"], {"no-show"}), visit, stay))
        return found


def _among(values: pa.Array, wanted: set[str]) -> pa.Array:
    # In a CSV, an id that a spreadsheet would take for a formula has a quote before it.
    spellings = pa.array([*wanted, *(f"'{one}" for one in wanted)], pa.large_string())
    return pc.is_in(pc.utf8_trim_whitespace(values.cast(pa.large_string())), spellings)


def _columns(file: Path, wanted: tuple[str, ...]) -> list[str]:
    return [name for name in _schema(file).names if name in wanted]


def _schema(file: Path) -> pa.Schema:
    if file.suffix == ".parquet":
        return pq.read_schema(file)
    with file.open(encoding="utf-8-sig", newline="") as stream:
        return pa.schema((name, pa.string()) for name in next(csv.reader(stream)))


def _batches(file: Path, columns: list[str] | None = None) -> Iterator[pa.RecordBatch]:
    if file.suffix == ".parquet":
        with pq.ParquetFile(file) as stored:
            yield from stored.iter_batches(columns=columns)
    else:
        as_text = pa.csv.ConvertOptions(column_types=_schema(file), include_columns=columns)
        with pa.csv.open_csv(file, None, pa.csv.ParseOptions(newlines_in_values=True), as_text) as stored:
            yield from stored
