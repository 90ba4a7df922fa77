"""Saving a model as JSON and its libraries' own formats. Nothing here loads a pickle.

A model is derived data: what is saved holds only for the code that saved it, and any other is retrained.
"""

import hashlib
import json
import sys
from collections.abc import Callable, Iterator
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
import pandas as pd

PACKAGE = "hospflow_core"
# Beyond those that skops trusts by default. None runs code as it loads.
TRUSTED = [
    "numpy.dtype",
    "sklearn.compose._column_transformer.make_column_selector",
    "sklearn.impute._iterative.IterativeImputer",
    "sklearn.impute._iterative._ImputerTriplet",
    "sklearn.model_selection._split.KFold",
    "sklearn.tree._tree.Tree",
    f"{PACKAGE}.learning.preprocessing.ColumnTypes",
    f"{PACKAGE}.learning.preprocessing.PiecewiseLinear",
]


def _save_skops(estimator: object, file: Path) -> None:
    import skops.io  # slow to import, and a backtest stores nothing

    skops.io.dump(estimator, file)


def _load_skops(file: Path) -> object:
    import skops.io

    return skops.io.load(file, trusted=TRUSTED)


# By the library that an object comes from: its file ending, and how to write and read it.
FORMATS: dict[str, tuple[str, Callable[[Any, Path], object], Callable[[Path], object]]] = {
    "numpy": (".npy", lambda array, file: np.save(file, array, allow_pickle=False), np.load),
    "pandas": (".parquet", lambda rows, file: rows.to_parquet(file), pd.read_parquet),
    "builtins": (".bin", lambda blob, file: file.write_bytes(blob), Path.read_bytes),
    "sklearn": (".skops", _save_skops, _load_skops),
    "lightgbm": (
        ".txt",
        lambda booster, file: file.write_bytes(booster.model_to_string().encode()),
        lambda file: lightgbm.Booster(model_str=file.read_bytes().decode()),
    ),
}


def save(model: object, folder: Path) -> None:
    """Saves each attribute whose name has no leading underscore.

    It may be plain data, a time, one of `FORMATS`, or another of this package's objects. Patients' ids
    belong in data frames, where an erasure finds them.
    """
    (folder / "model.json").write_text(json.dumps(_plain(model, folder, count())), encoding="utf-8")


def load(folder: Path) -> object:
    def revive(node: dict[str, Any]) -> object:
        match node:
            case {"@class": [module, name], **attributes}:
                kind = getattr(sys.modules[module], name)  # loading imports nothing
                if not kind.__module__.startswith(f"{PACKAGE}."):
                    raise TypeError(name)
                model = object.__new__(kind)
                vars(model).update(attributes)
                return model
            case {"@file": name, "library": library}:
                return FORMATS[library][2](folder / Path(name).name)
            case {"@time": text}:
                return datetime.fromisoformat(text)
            case {"@items": items}:
                return dict(items)
        return node

    return json.loads((folder / "model.json").read_bytes(), object_hook=revive)


def checksum(folder: Path) -> str:
    """Of all files but the tables, which an erasure rewrites."""
    files = sorted(
        file for file in folder.iterdir() if file.suffix in {".json", *(kind[0] for kind in FORMATS.values())}
    )
    return hashlib.sha256(
        b"".join(file.read_bytes() for file in files if file.suffix != ".parquet")
    ).hexdigest()[:16]


def _plain(value: Any, folder: Path, numbers: Iterator[int]) -> object:
    match value:
        case np.generic():
            return value.item()
        case None | str() | int() | float():
            return value
        case datetime():
            return {"@time": value.isoformat()}
        case list() | tuple():
            return [_plain(item, folder, numbers) for item in value]
        case dict():  # as pairs, so that a key from a hospital's file cannot pass for one of the tags
            return {"@items": [[key, _plain(item, folder, numbers)] for key, item in value.items()]}
    kind = type(value)
    library = kind.__module__.partition(".")[0]
    if library == PACKAGE:
        kept = {name: _plain(item, folder, numbers) for name, item in vars(value).items() if name[0] != "_"}
        return {"@class": [kind.__module__, kind.__name__]} | kept
    ending, write, _ = FORMATS[library]
    name = f"{next(numbers)}{ending}"
    write(value, folder / name)
    return {"@file": name, "library": library}
