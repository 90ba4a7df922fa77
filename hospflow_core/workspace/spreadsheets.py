"""Tables as files that people open in a spreadsheet, where their text must stay text."""

import io
from typing import Any

import pandas as pd

# A signed number is no formula, and an id such as -12 must come back as it went in.
_FORMULA = r"^\s*(?:[=@\t\r]|[+-](?![\d.]*$))"


def csv_bytes(rows: pd.DataFrame) -> bytes:
    """UTF-8, with an apostrophe before any text that a spreadsheet would run."""
    flat = _flat(rows)
    for name in flat.select_dtypes("str"):
        flat[name] = _defused(flat[name])
    flat.columns = _defused(flat.columns.to_series().astype("str"))
    return flat.to_csv(index=False, lineterminator="\r\n").encode()


def xlsx_bytes(sheets: dict[str, pd.DataFrame]) -> bytes:
    """A workbook whose text cells are typed as text, so that ids keep their zeros and nothing runs."""
    file = io.BytesIO()
    options = {"strings_to_formulas": False, "strings_to_urls": False, "in_memory": True}
    with pd.ExcelWriter(file, engine="xlsxwriter", engine_kwargs={"options": options}) as workbook:
        for title, rows in sheets.items():
            sheet = workbook.book.add_worksheet(title[:31])
            sheet.add_write_handler(str, _write_text)  # or else "{=…}" becomes an array formula
            _flat(rows).to_excel(workbook, sheet_name=sheet.name, index=False, freeze_panes=(1, 0))
            sheet.autofit()
    return file.getvalue()


def _write_text(sheet: Any, row: int, column: int, text: str, style: Any = None) -> int:
    return (
        sheet.write_string(row, column, text, style) if text else sheet.write_blank(row, column, None, style)
    )


def _flat(rows: pd.DataFrame) -> pd.DataFrame:
    """Lists, such as a patient's barriers, become one text each."""
    loose = [name for name, kind in rows.dtypes.items() if kind in ("object", "category")]
    texts = {
        name: rows[name].astype(object).map(_one_text, na_action="ignore").astype("str") for name in loose
    }
    return rows.assign(**texts)


def _one_text(value: Any) -> str:
    return "; ".join(map(str, value)) if pd.api.types.is_list_like(value) else str(value)


def _defused(texts: pd.Series) -> pd.Series:
    if not texts.str.contains("^[^0-9A-Za-z]", na=False).any():  # a far quicker test, which most columns pass
        return texts
    return texts.mask(texts.str.contains(_FORMULA, na=False), "'" + texts)
